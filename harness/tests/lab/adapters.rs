//! The agents in places that the published reports do not take them to.

use crate::support::{lab, run};

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_c_agent_serves_lwip_on_a_cortex_m_over_rtt() {
    let cases = ["tour/basics/nine-bytes-in", "3.3-publish/send/flags", "2-format/stream/split-answers"];
    let cases = cases.map(|case| format!("--case=device/{case}"));
    let run = run(
        &[&["--rig", "fixtures/rigs/qemu-lwip.yaml"][..], &cases.each_ref().map(String::as_str)].concat()
    );
    assert_eq!(Vec::from_iter(run.cases("fail")), ["device/2-format/stream/split-answers@3.1.1"], "{run}");
    assert!(run.status == 1 && run.cases("pass").len() >= 4, "{run}");
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_python_agent_drives_an_asyncio_client() {
    let python = lab("amqtt/bin/python");
    let agent =
        [python.to_str().unwrap(), "firmware/micropython/agent/hil_host.py", "fixtures/lab/amqtt_client.py"];
    let device = format!("process:{}", shell_words::join(agent));
    let run = run(&[
        "--device",
        &device,
        "--case",
        "device/3.3-publish/send/flags",
        "--case",
        "device/3.3-publish/receive/answers",
    ]);
    assert!(run.status == 0 && run.cases("pass").len() >= 6, "{run}");
}
