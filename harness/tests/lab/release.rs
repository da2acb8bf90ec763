//! Long runs of the camera's contract, and OpenMV's promises.

use crate::support::run;

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_asyncio_camera_survives_a_soak_and_its_heap_is_recorded() {
    let run = run(&[
        "scenarios/contracts/camera.yaml",
        "--rig",
        "fixtures/rigs/micropython-release.yaml",
        "--tag",
        "long",
    ]);
    assert_eq!((run.status, run.cases("pass").len()), (0, 1), "{run}");
    assert!(run.report()["cases"][0]["measurements"]["heap_last_bytes"].as_f64() > Some(0.0));
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_drop_in_keeps_openmvs_promises_and_a_client_without_a_timed_resend_does_not() {
    let drop_in = run(&["scenarios/contracts/openmv.yaml", "--rig", "fixtures/rigs/micropython.yaml"]);
    assert_eq!((drop_in.status, drop_in.cases("skipped").len()), (0, 0), "{drop_in}");
    let camera = run(&["scenarios/contracts/openmv.yaml", "--device", "virtual:camera"]);
    assert_eq!(camera.cases("fail"), ["contracts/openmv/timed-resend@3.1.1".to_owned()].into(), "{camera}");
}
