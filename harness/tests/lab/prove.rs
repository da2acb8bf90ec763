//! Every planted defect is caught, and every legal variant accepted. They are here for their length, not for a peer.

use std::sync::Mutex;

use crate::support::mqtt_hil;

/// Unoptimised, each of them takes both cores.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

fn assert_proves(options: &[&str], outcome: &str) {
    let _turn = ONE_AT_A_TIME.lock();
    let done = mqtt_hil().arg("prove").args(options).output().unwrap();
    let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.success() && output.contains(outcome), "{output}");
}

#[test]
#[ignore = "takes minutes: fixtures/lab/run"]
fn no_planted_defect_survives() {
    assert_proves(&[], " 0 survived");
}

#[test]
#[ignore = "takes minutes: fixtures/lab/run"]
fn no_case_wrongs_a_legal_variant() {
    assert_proves(&["--variants"], " accepted, 0 not");
}
