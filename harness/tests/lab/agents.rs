//! The C and Python agents read and write the same lines as the harness.

use std::fs::{self, File};
use std::process::Command;

use bytes::Bytes;
use mqtt_hil::device::agent::{self, Heard, Line};
use rstest::rstest;
use tempfile::TempDir;

use crate::support::{lab, repo};

fn c(folder: &TempDir) -> Command {
    let program = folder.path().join("echo");
    let built = Command::new("cc")
        .current_dir(repo(""))
        .args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover"])
        .args(["-Ifirmware/c", "firmware/c/hil_agent.c", "fixtures/lab/echo/echo.c", "-o"])
        .arg(&program)
        .status();
    assert!(built.unwrap().success());
    Command::new(program)
}

fn cpython(_: &TempDir) -> Command {
    let mut command = Command::new(lab("venv/bin/python"));
    command.args(["firmware/micropython/agent/hil_host.py", "fixtures/lab/echo/echo.py"]);
    command
}

fn micropython(_: &TempDir) -> Command {
    let mut command = Command::new(lab("micropython/bin/micropython"));
    command.env("MICROPYPATH", "firmware/micropython/agent:fixtures/lab/echo");
    command.args([
        "-c",
        "import echo,hil_agent,hil_board;hil_agent.Agent(echo.Client,hil_board.Board()).serve()",
    ]);
    command
}

/// What the agent says to this input, after `ready`.
fn answers(agent: fn(&TempDir) -> Command, input: &[u8]) -> Vec<Line> {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("input");
    fs::write(&file, input).unwrap();
    let done = agent(&folder).current_dir(repo("")).stdin(File::open(file).unwrap()).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    let text = String::from_utf8(done.stdout).unwrap();
    let mut lines = text.lines().map(|text| match agent::decode(text.as_bytes()) {
        Heard::Agent { line, .. } => line,
        other => panic!("{other:?}: {text}"),
    });
    assert_eq!(lines.next().unwrap().verb, "ready");
    lines.collect()
}

fn command(seq: u32, verb: &str, key: &str, value: &Bytes) -> String {
    agent::encode(seq, verb, &[(key.into(), value.clone())]).unwrap()
}

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn every_form_of_value_comes_back(#[values(c, cpython, micropython)] agent: fn(&TempDir) -> Command) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut payloads: Vec<Bytes> = vec![Bytes::new(), (0..=255).collect(), "a=b %x9 %p4.1 *@".into()];
    for length in [32, 33, 34, 35, 255, 256, 257, 70_001] {
        payloads.push(mqtt_hil::scenario::pattern(length, random.u8(..)));
        payloads.push(format!("é/%{}", "x".repeat(length)).into());
    }
    payloads.push(mqtt_hil::scenario::pattern(40, 255));
    payloads.extend((0..50).map(|_| (0..random.usize(..300)).map(|_| random.u8(..)).collect::<Bytes>()));

    let mut input = command(1, "connect", "mqtt", &"3.1.1".into()).replace('\n', "\r\n");
    input.extend(payloads.iter().map(|payload| command(999_999_999, "publish", "payload", payload)));
    let lines = answers(agent, input.as_bytes());
    assert_eq!(lines.len(), 1 + 2 * payloads.len());
    for (pair, payload) in lines[1..].chunks(2).zip(&payloads) {
        assert!(pair[0].get("payload").unwrap().matches(payload), "{payload:?} came back as {}", pair[0]);
        assert_eq!((pair[1].seq, pair[1].verb.as_str()), (999_999_999, "ok"));
    }
}

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_damaged_command_is_not_run(#[values(c, cpython, micropython)] agent: fn(&TempDir) -> Command) {
    let good = command(7, "dance", "step", &"left".into());
    let mut damaged: Vec<String> =
        (0..good.len() - 1).map(|at| [&good[..at], &good[at + 1..]].concat()).collect();
    let long = format!("@7 dance step={}", "y".repeat(2000));
    for body in ["@", "@7", "@x dance", "@7 dance step", "7 dance", &long] {
        damaged.push(format!("{body} *{:08x}\n", crc32fast::hash(body.as_bytes())));
    }
    let lines = answers(agent, (damaged.concat() + "\n\n" + &good).as_bytes());
    let (last, rest) = lines.split_last().unwrap();
    assert_eq!(
        rest.iter().map(|line| line.verb.as_str()).collect::<Vec<_>>(),
        vec!["garbled"; damaged.len()]
    );
    assert_eq!((last.seq, last.text("kind").unwrap().as_str()), (7, "unsupported"));
}

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn numbered_lines_are_repeated_and_commands_taken_only_in_order(
    #[values(c, cpython, micropython)] agent: fn(&TempDir) -> Command,
) {
    let sync = [("at", "77"), ("from", "41"), ("to", "43")].map(|(key, value)| (key.into(), value.into()));
    let mut input =
        command(1, "hello", "numbered", &"1".into()) + &command(2, "connect", "mqtt", &"3.1.1".into());
    // More than the C agent keeps, and then one that leaves a number out.
    input.extend((3..=23).chain([25]).map(|seq| command(seq, "publish", "payload", &seq.to_string().into())));
    let lines = answers(agent, (input + &agent::encode(0, "sync", &sync).unwrap()).as_bytes());
    let (numbered, [garbled, first, second, synced]) = lines.split_last_chunk().unwrap();
    assert!(numbered.iter().map(|line| line.number("n").unwrap()).eq(0..44));
    assert_eq!((garbled.verb.as_str(), first, second), ("garbled", &numbered[41], &numbered[42]));
    assert!(synced.to_string().starts_with("synced at=77 last=23 next=44 oldest="), "{synced}");
}
