//! The programs that rigs run: mpremote, esptool and dfu-util.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use mqtt_hil::device::{Device, OpenOptions};
use mqtt_hil::rig::Rig;
use tempfile::TempDir;

use crate::bench::{self, Bench};
use crate::support::{StandIn, lab, repo};

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn mpremote_resets_a_board_whose_agent_is_running() {
    let (board, folder) = (StandIn::start(&[&repo("firmware/micropython")]), TempDir::new().unwrap());
    let (port, mpremote) = (&board.port, lab("serial-tools/bin/mpremote"));
    // The stand-in's soft reset is not a board's, so `resume` leaves that out.
    let rig = format!(
        "format: 1\ndevices:\n  - name: cam\n    kind: micropython\n    console: {{ serial: {port:?} }}\n    \
         reset: {{ run: [{mpremote:?}, connect, {port:?}, resume, reset] }}\n"
    );
    fs::write(folder.path().join("rig.yaml"), rig).unwrap();
    let spec = Rig::load(folder.path().join("rig.yaml")).unwrap().devices.remove(0);
    let mut device = Device::open(&spec, &OpenOptions::default()).await.unwrap();
    device.reset().await.unwrap();
    device.prepare().await.unwrap();
}

#[tokio::test]
#[ignore = "needs the lab: fixtures/lab/run"]
async fn esptool_gets_as_far_as_looking_for_its_chip() {
    let (bench, esptool) = (Bench::new(), lab("serial-tools/bin/esptool"));
    let settings = format!(
        "commands: {{ identify: [{esptool:?}, -p, $board.at/tty, --before, no-reset, --connect-attempts, 1, chip-id] }}"
    );
    let spec = Rig::load(bench::rig(bench.folder.path(), &[&bench], &settings)).unwrap().devices.remove(0);
    let mut device = Device::open(&spec, &OpenOptions::default()).await.unwrap();
    let error = device.run("identify").await.unwrap_err().message;
    assert!(error.contains("Failed to connect to Espressif device"), "{error}");
    // Its last frame is still in the agent's line.
    device.write_console("").await.unwrap();
    device.prepare().await.unwrap();
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn dfu_flash_gives_up_on_a_bootloader_that_has_no_dfu() {
    let folder = TempDir::new().unwrap();
    let [uhubctl, image] = ["uhubctl", "image.bin"].map(|name| folder.path().join(name));
    fs::write(&uhubctl, "#!/bin/sh\necho \"hub: $6\"\n").unwrap();
    fs::set_permissions(&uhubctl, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(&image, [0; 64]).unwrap();
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let mut script = Command::new(repo("fixtures/rigs/dfu-flash"));
    // No host has such a bus.
    let done =
        script.args(["999-9", "9", "2"]).arg(image).env("PATH", path).env("DFU_WAIT", "2").output().unwrap();
    let said = String::from_utf8_lossy(&done.stdout);
    assert_eq!(done.status.code(), Some(1), "{said}");
    assert!(said.starts_with("hub: off\nhub: on\n"), "{said}");
    assert!(said.contains("Waiting for device") && said.contains("older than OpenMV 4.6"), "{said}");
}
