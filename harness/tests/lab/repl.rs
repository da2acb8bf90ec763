//! Loading the agent into a MicroPython board, in each state that a board is found in.

use std::fs;
use std::path::Path;
use std::time::Duration;

use mqtt_hil::device::agent::Line;
use mqtt_hil::device::{Device, DeviceEvent, OpenOptions};
use mqtt_hil::error::RigError;
use mqtt_hil::rig::Rig;
use tempfile::TempDir;

use crate::support::{StandIn, lab, repo};

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

async fn open(board: &StandIn, kind: &str, settings: &str) -> Result<Device, RigError> {
    let console = format!("{{ serial: {} }}", board.port);
    let text = format!(
        "format: 1\ndevices: [{{ name: b, kind: {kind}, console: {console}, micropython: {{ {settings} }} }}]"
    );
    let rig = Rig::load(folder(&[("rig.yaml", &text)]).path().join("rig.yaml")).unwrap();
    Device::open(&rig.devices[0], &OpenOptions::default()).await
}

async fn next_event<T>(device: &mut Device, wanted: impl Fn(DeviceEvent) -> Option<T>) -> T {
    loop {
        let (_, event) = tokio::time::timeout(Duration::from_secs(60), device.event()).await.unwrap();
        assert!(matches!(event, DeviceEvent::Console(_) | DeviceEvent::Agent(_)), "{event:?}");
        if let Some(found) = wanted(event) {
            return found;
        }
    }
}

async fn reply(device: &mut Device, seq: u32) -> Line {
    next_event(device, |event| {
        if let DeviceEvent::Agent(line) = event { (line.seq == seq).then_some(line) } else { None }
    })
    .await
}

fn drop_in() -> String {
    format!("file: {}", repo("firmware/micropython/mqtt.py").display())
}

fn module(device: &Device) -> &Path {
    Path::new(device.hello().unwrap().module.as_deref().unwrap())
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn the_agent_takes_over_from_main_py_from_an_old_agent_and_after_a_reset() {
    let files = folder(&[("main.py", "import time\nwhile True:\n    time.sleep(0.01)\n")]);
    let board = StandIn::start(&[files.path(), &repo("firmware/micropython")]);

    // Dropped, not closed: its agent and its copy of the module stay behind, as after a killed run.
    let first = open(&board, "openmv", &drop_in()).await.unwrap();
    assert_eq!(module(&first), "mqtt.py (in RAM)");
    drop(first);

    let mut second = open(&board, "openmv", "").await.unwrap();
    assert_eq!(module(&second), repo("firmware/micropython/mqtt.py"));
    second.reset().await.unwrap();
    let seq = second.command("status", &[]).await.unwrap();
    assert!(reply(&mut second, seq).await.number("heap").is_some());
    second.close().await;
    assert_eq!(fs::read_dir(files.path()).unwrap().count(), 1, "nothing is written to the board");
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn the_stand_in_hears_ctrl_c_after_a_crash_has_wiped_its_terminal() {
    let files = TempDir::new().unwrap();
    let crashed = files.path().join("crashed");
    let crash_once = format!(
        "test -e {0} || {{ stty intr undef -isig min 0; touch {0}; kill -KILL $PPID; }}",
        crashed.display()
    );
    let main = format!("import os, time\nos.system({crash_once:?})\nwhile True:\n    time.sleep(0.01)\n");
    fs::write(files.path().join("main.py"), main).unwrap();
    let mut board = StandIn::start(&[files.path()]);
    board.peer.wait_until("its crash", || crashed.exists());

    let device = open(&board, "openmv", &drop_in()).await.unwrap();
    assert_eq!(module(&device), "mqtt.py (in RAM)");
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn a_board_without_mqtt_is_driven_through_umqtt_unless_it_is_an_openmv() {
    let board = StandIn::start(&[&lab("umqtt")]);
    let error = open(&board, "openmv", "").await.err().unwrap().to_string();
    assert!(error.contains("no module named 'mqtt'") && error.contains("name its `module`"), "{error}");
    let device = open(&board, "micropython", "").await.unwrap();
    assert_eq!(device.hello().unwrap().client, "umqtt.simple");
    assert!(!device.hello().unwrap().has("will"));
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn a_users_adapter_loads_with_its_modules_and_outlives_a_hung_call() {
    let client = "\u{feff}def connect():\r\n    print('spinning')\r\n    while True:\r\n        pass\r\n";
    let adapter = "from hil_agent import Adapter\nfrom vendor.client import connect\n\
                   class Client(Adapter):\n    client_name = 'spinner'\n    \
                   def connect(self, args, again):\n        connect()\n";
    let files = folder(&[("client.py", client), ("adapter.py", adapter)]);
    let at = files.path().display();
    let settings = format!("adapter: {at}/adapter.py, modules: {{ vendor.client: {at}/client.py }}");
    let board = StandIn::start(&[]);
    let mut device = open(&board, "micropython", &settings).await.unwrap();
    assert_eq!(device.hello().unwrap().client, "spinner");

    let seq = device.command("connect", &[("mqtt".into(), "3.1.1".into())]).await.unwrap();
    next_event(&mut device, |event| (event == DeviceEvent::Console("spinning".into())).then_some(())).await;
    assert!(device.interrupt().await.unwrap());
    assert_eq!(reply(&mut device, seq).await.text("kind").unwrap(), "interrupted");
    let seq = device.command("reset", &[]).await.unwrap();
    assert_eq!(reply(&mut device, seq).await.verb, "ok");
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn a_module_that_does_not_compile_is_named_with_its_line() {
    let files = folder(&[("broken.py", "a = 1\nb = = 2\n")]);
    let settings = format!("file: {}/broken.py", files.path().display());
    let error = open(&StandIn::start(&[]), "openmv", &settings).await.err().unwrap().message;
    assert!(error.contains("broken.py") && error.contains("SyntaxError: invalid syntax (line 2)"), "{error}");
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn wifi_is_joined_with_credentials_that_stay_data_and_stay_secret() {
    let board = StandIn::start(&[&repo("fixtures/lab/stand-in/openmv"), &repo("firmware/micropython")]);
    let none = open(&board, "openmv", "").await.err().unwrap().to_string();
    assert!(none.contains("has no network") && none.contains("MQTT_HIL_WIFI_SSID"), "{none}");

    let wrong = open(&board, "openmv", "wifi: { ssid: lab, key: hunter2 }").await.err().unwrap().to_string();
    assert!(wrong.contains("could not join") && !wrong.contains("hunter2"), "{wrong}");

    let right = r#"wifi: { ssid: "Café 'guest'", key: "a\\\"b'c\x04);raise SystemExit#" }"#;
    open(&board, "openmv", right).await.unwrap().close().await;

    // The network is up now, and is used as it is.
    let device = open(&board, "openmv", "").await.unwrap();
    let hello = device.hello().unwrap();
    let identity = [&hello.firmware, &hello.board, &hello.serial].map(|value| value.as_deref().unwrap());
    assert_eq!(identity, ["0.0.0-stand-in", "STAND-IN", "0123456789AB"]);
}
