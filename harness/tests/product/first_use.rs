//! `init`, `doctor`, `completions`, and the rigs in the docs and examples.

use std::fs;
use std::path::Path;
use std::process::Command;

use mqtt_hil::rig::Rig;
use tempfile::{NamedTempFile, TempDir};

use crate::bench::{self, Bench, CONTROLS};

/// The exit status and all output of the program, run in `folder`.
fn mqtt_hil(folder: &Path, args: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mqtt-hil"));
    command.current_dir(folder).env("MQTT_HIL_LOCKS", folder.join("locks")).env("LAB_TOKEN", "s3cr3t-t0ken");
    let done = command.args(args).output().unwrap();
    (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

#[test]
fn init_writes_a_rig_that_works_and_overwrites_nothing() {
    let folder = TempDir::new().unwrap();
    assert_eq!(mqtt_hil(folder.path(), &["init"]).0, 0);
    let (status, output) = mqtt_hil(folder.path(), &["doctor", "--rig", "rig.yaml"]);
    assert!(status == 0 && output.contains("it reaches the harness") && !output.contains('\x1b'), "{output}");
    let (status, output) = mqtt_hil(folder.path(), &["run", "--rig", "rig.yaml", "scenarios"]);
    assert_eq!(status, 0, "{output}");
    fs::write(folder.path().join("rig.yaml"), "mine").unwrap();
    assert!(mqtt_hil(folder.path(), &["init"]).1.contains("kept"));
    assert_eq!(fs::read_to_string(folder.path().join("rig.yaml")).unwrap(), "mine");
}

#[test]
fn doctor_tries_every_control_of_every_board_and_gives_the_cure() {
    let (good, folder) = (Bench::new(), TempDir::new().unwrap());
    let broken = Bench::new();
    fs::write(broken.folder.path().join("control"), "echo \"hub refuses $LAB_TOKEN\"; exit 1").unwrap();
    bench::rig(folder.path(), &[&broken, &good], &format!("{CONTROLS}\nenv: {{ TOKEN: $env.LAB_TOKEN }}"));
    let (status, output) = mqtt_hil(folder.path(), &["doctor", "--rig", "rig.yaml"]);
    assert_eq!(status, 3, "{output}");
    assert!(
        output.contains("hub refuses ***") && output.contains("help: run the command by hand"),
        "{output}"
    );
    assert_eq!(good.state().orders, ["on", "flash", "reset", "reset", "off", "on"]);
}

#[test]
fn doctor_notices_a_device_that_cannot_reach_the_harness() {
    let folder = TempDir::new().unwrap();
    // Nothing listens on the IPv6 loopback address.
    let args = ["doctor", "--device", "virtual:camera", "--listen", "127.0.0.1", "--advertise", "::1"];
    let (status, output) = mqtt_hil(folder.path(), &args);
    assert!(
        status == 3 && output.contains("cannot reach the harness") && output.contains("firewall"),
        "{output}"
    );
}

#[test]
fn a_mistake_in_a_rig_is_reported_before_anything_runs() {
    let folder = TempDir::new().unwrap();
    let rig = "\u{feff}format: 1\r\nstart: [{ run: [touch, ran] }]\r\ndevices:\r\n  - name: a\r\n    consol: rtt\r\n";
    fs::write(folder.path().join("rig.yaml"), rig).unwrap();
    let expected = "error: rig.yaml:5: unknown key `consol`\n  help: did you mean `console`?\n";
    assert_eq!(mqtt_hil(folder.path(), &["doctor", "--rig", "rig.yaml"]), (2, expected.into()));
    assert!(!folder.path().join("ran").exists());
}

#[test]
fn bash_takes_the_completions() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("script"), mqtt_hil(folder.path(), &["completions", "bash"]).1).unwrap();
    let ask = ". ./script; COMP_WORDS=(mqtt-hil doc); COMP_CWORD=1; \
               $(complete -p mqtt-hil | sed 's/.*-F //') doc mqtt-hil; echo $COMPREPLY";
    let done = Command::new("bash").args(["-c", ask]).current_dir(folder.path()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&done.stdout), "doctor\n");
}

#[test]
fn the_rigs_in_the_docs_and_examples_load() {
    let (repo, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), NamedTempFile::new().unwrap());
    let variable = regex::Regex::new(r"\$env\.\w+").unwrap();
    let load_copy = |text: &str| {
        // Whatever comes from the environment, the path of a file will do for it.
        fs::write(&scratch, &*variable.replace_all(text, scratch.path().to_str().unwrap())).unwrap();
        Rig::load(&scratch).unwrap_or_else(|error| panic!("{error}\n{text}"))
    };
    let files = fs::read_dir(repo.join("fixtures/rigs")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "yaml")) {
        let text = fs::read_to_string(&file).unwrap();
        let from_anywhere = text.replace(" ../", &format!(" {}/../", file.parent().unwrap().display()));
        drop(if variable.is_match(&text) { load_copy(&from_anywhere) } else { Rig::load(file).unwrap() });
    }
    let pages =
        ["docs/rigs.md", "docs/lab.md"].map(|page| fs::read_to_string(repo.join(page)).unwrap()).concat();
    let blocks = pages.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let rigs: Vec<Rig> = blocks.map(load_copy).collect();
    assert!(rigs.len() >= 5);
}
