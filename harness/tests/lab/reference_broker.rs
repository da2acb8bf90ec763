//! Mosquitto's own clients against `mqtt-hil broker`.

use std::fs::{self, File};
use std::process::Command;

use rstest::rstest;
use tempfile::TempDir;

use crate::support::{Peer, mqtt_hil, write_certificates};

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn mosquitto_clients_exchange_messages(
    #[values("mqttv311", "mqttv5")] version: &str,
    #[values("mqtt", "mqtts")] scheme: &str,
) {
    let folder = TempDir::new().unwrap();
    let file = |name: &str| folder.path().join(name);
    write_certificates(folder.path());
    fs::write(file("options.yaml"), "users: { cam: secret }").unwrap();
    let arguments = "broker --listen 0 --tls 0 --cert server.pem --key server.key --options options.yaml";
    let mut broker = Peer::start(
        mqtt_hil()
            .current_dir(&folder)
            .args(arguments.split(' '))
            .stdout(File::create(file("urls")).unwrap()),
    );
    let urls = || fs::read_to_string(file("urls")).unwrap();
    broker.wait_until("its URLs", || urls().matches('\n').count() == 2);
    let urls = urls();
    let port = urls.lines().find_map(|url| url.strip_prefix(&format!("{scheme}://127.0.0.1:"))).unwrap();

    let client = |program: &str, arguments: &str| {
        let mut command = Command::new(program);
        command.current_dir(&folder).args(["-h", "127.0.0.1", "-p", port, "-V", version, "-u", "cam"]);
        command.args(if scheme == "mqtts" { &["--cafile", "ca.pem"][..] } else { &[] });
        let done = command.args(arguments.split(' ')).output().expect("run fixtures/lab/install");
        (done.status.success(), String::from_utf8(done.stdout).unwrap())
    };
    let subscriber = "-P secret -i panel -c -q 2 -t yard/+ -F %t,%p,%q,%r -W 60";
    assert!(!client("mosquitto_pub", "-P wrong -t yard/motion -m 0").0);
    assert!(client("mosquitto_sub", &format!("{subscriber} -E")).0);
    for message in
        ["-t yard/motion -m 1 -q 1", "-t yard/status -m online -q 2 -r", "-t shed/motion -m 2 -q 1"]
    {
        assert!(client("mosquitto_pub", &format!("-P secret {message}")).0);
    }
    // The session's two queued messages, then the retained one for the new SUBSCRIBE.
    let (succeeded, received) = client("mosquitto_sub", &format!("{subscriber} -C 3"));
    assert!(succeeded);
    assert_eq!(received, "yard/motion,1,1,0\nyard/status,online,2,0\nyard/status,online,2,1\n");
}
