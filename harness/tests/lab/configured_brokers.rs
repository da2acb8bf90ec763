//! Mosquitto as people configure it: what it turns down is skipped, and nothing new is held against it.

use crate::support::{Mosquitto, Run, run};

fn learned(run: &Run) -> String {
    run.report()["subjects"][0]["learned"].to_string()
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_size_limit_that_drops_silently_fails_nothing() {
    let broker = Mosquitto::start_with("message_size_limit 1000\n");
    let cases = ["2-format/length/publish", "2-format/length/connect", "3.3-publish/payload"];
    let cases = cases.map(|case| format!("--case=broker/{case}"));
    let run = run(&[&["--broker", &broker.url][..], &cases.each_ref().map(String::as_str)].concat());
    assert_eq!(run.status, 0, "{run}");
    assert!(run.cases("pass").contains("broker/2-format/length/publish@3.1.1,length=128,qos=0"), "{run}");
    let says = "payloads of up to 1000 bytes";
    assert!(learned(&run).contains(says) && run.output.contains(says), "{run}");
}
