//! Every planted defect is caught, and every legal variant accepted. They are here for the optimised build, not for a peer.

use crate::support::mqtt_hil;

#[test]
#[ignore = "needs the lab's optimised build: fixtures/lab/run"]
fn no_planted_defect_survives() {
    let done = mqtt_hil().arg("prove").output().unwrap();
    let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.success() && output.contains(" 0 survived"), "{output}");
}

#[test]
#[ignore = "needs the lab's optimised build: fixtures/lab/run"]
fn no_case_wrongs_a_legal_variant() {
    let done = mqtt_hil().args(["prove", "--variants"]).output().unwrap();
    let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.success() && output.contains(" accepted, 0 not"), "{output}");
}
