//! A long wait ends once its outcome is known.

use tempfile::TempDir;

use crate::program::mqtt_hil;
use crate::wiring::file;

/// No PUBACK can answer id 0, so the call never returns.
#[test]
fn a_wait_of_an_hour_ends_when_the_monitor_fails_its_rule() {
    let folder = TempDir::new().unwrap();
    let scenario = "title: Ids\nsubject: device\nmqtt: 3.1.1\nsteps:\n  - device: online\n  \
                    - device: { publish: { topic: $ns/a, qos: 1, count: 20 } }\n  \
                    - device: { expect: ok }\n    within: 3600s\n    checks: MQTT-2.3.1-1\n";
    let defect = "subject: device\ndefects:\n  wraps-to-0:\n    fails: { 3.1.1: MQTT-2.3.1-1 }\n    \
                  rules: [{ sends: { publish: { id: 10 } }, set: { id: 0 } }]\n";
    let files = [("--scenarios", "ids.yaml", scenario), ("--defects", "defect.yaml", defect)];
    let options = files.map(|(option, name, text)| format!("{option}={}", file(&folder, name, text)));
    let done = mqtt_hil().arg("prove").args(options).output().unwrap();
    let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(output.contains("1 caught, 0 survived"), "{output}");
}
