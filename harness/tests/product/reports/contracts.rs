//! `init --release`, `learn`, `--contract` and `--profile` on the virtual camera.

use std::fs;

use super::{Desk, assert_says};

const RUN: &str = "run --rig rig.yaml scenarios";

fn shipped_camera() -> Desk {
    let desk = Desk::new();
    fs::remove_file(desk.path("rig.yaml")).unwrap();
    desk.expect(0, "init --release");
    desk
}

#[test]
fn a_learned_contract_passes_its_camera_and_fails_another() {
    let desk = shipped_camera();
    desk.expect(0, &format!("{RUN} --out good"));
    let contract = desk.expect(0, "learn good");
    assert_says(&contract, "address: camera/answer");
    desk.write("contract.yaml", &contract);
    desk.expect(0, &format!("{RUN} --contract contract.yaml --require 'promise contract'"));

    // A report from before there were samples has its timelines.
    let mut older = desk.report("good");
    older.samples = Default::default();
    desk.write("older.json", &serde_json::to_string(&older).unwrap());
    assert_eq!(desk.expect(0, "learn older.json"), contract);

    desk.write("contract.yaml", &contract.replace("uptime_ms", "uptime_s"));
    let failed = desk.expect(1, &format!("{RUN} --contract contract.yaml --out bad"));
    ["uptime_s", "contract.yaml:", "--contract contract.yaml"].iter().for_each(|it| assert_says(&failed, it));
    assert_says(&desk.expect(1, "check good/capture.pcapng --contract contract.yaml"), "uptime_s");
    desk.expect(0, &format!("{RUN} --contract contract.yaml --baseline bad"));
    desk.expect(0, "waive bad --reason renamed --waivers waivers.yaml");
    desk.expect(0, &format!("{RUN} --contract contract.yaml --waivers waivers.yaml"));
    assert_says(&desk.expect(1, &format!("{RUN} --profile aws-iot")), "a subscription at QoS 2");
}

#[test]
fn a_contract_that_judged_nothing_is_not_green() {
    let desk = Desk::new();
    desk.write("contract.yaml", "asyncapi: 3.0.0\nchannels: { status: { address: '{camera}/status' } }");
    let output = desk.run(1, "", "--contract contract.yaml --out agent");
    assert_says(&output, "required that promise contract passes");
    assert_says(&output, "an agent sends what the harness commands");
    assert_says(&desk.expect(2, "learn agent"), "release mode");
    assert_says(&desk.expect(2, "run --broker mqtt://127.0.0.1:1 --profile aws-iot"), "judge a client");
    assert_says(&desk.run(2, "", "--profile aws-it"), "did you mean `aws-iot`?");
}

#[test]
fn what_the_harness_commands_is_not_held_against_a_client() {
    let desk = Desk::new();
    desk.write(
        "commanded.yaml",
        "title: t\nsubject: device\nmqtt: 3.1.1\nsteps:\n- device: online\n\
         - device: { publish: { topic: $ns/1/2/3/4/5/6/7/8/9, qos: 1 } }\n\
         - { broker: { await: publish }, checks: promise publishes }",
    );
    desk.expect(0, "run commanded.yaml --rig rig.yaml --profile aws-iot");
}
