//! Every planted defect is caught. It is here for the optimised build, not for a peer.

use crate::support::mqtt_hil;

#[test]
#[ignore = "needs the lab's optimised build: fixtures/lab/run"]
fn no_planted_defect_survives() {
    let done = mqtt_hil().arg("prove").output().unwrap();
    let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.success() && output.contains(" 0 survived"), "{output}");
}
