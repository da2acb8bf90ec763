//! What the files show, and what they must not.

use rstest::rstest;

use super::*;
use crate::analysis::{causes, customer};
use crate::report::{diagnostic, terminal};

const FILES: [&str; 5] = ["report.json", "junit.xml", "summary.md", "report.html", "capture.pcapng"];
const SECRET: &str = "hunter2 @é";

fn login() -> Bytes {
    packet(Kind::Connect, Version::V311, &[("client_id", "cam"), ("user", "yard"), ("password", SECRET)])
}

fn console(text: &str) -> Happening {
    Happening::Console { text: text.into() }
}

fn leaks(rehearsal: &MadeUpRun, text: &str) -> bool {
    let spaced = itertools::join(text.bytes().map(|byte| format!("{byte:02x}")), " ");
    let outputs = FILES.map(|file| rehearsal.output(file)).concat();
    [text, &hex::encode(text), &spaced].iter().any(|form| outputs.contains(form))
}

/// As a client does that counts characters instead of bytes.
fn login_with_short_length() -> CaseResult {
    let mut bytes = login().to_vec();
    bytes[1] -= SECRET.len() as u8;
    let rest = Frame::whole(bytes.split_off(bytes.len() - SECRET.len()).into());
    case("a", &[]).sending(bytes).with(Happening::Fragment { connection: 0, from: Side::Client, frame: rest })
}

fn login_without_flag() -> CaseResult {
    let mut bytes = login().to_vec();
    bytes[9] &= !crate::wire::Connect::PASSWORD;
    case("a", &[]).sending(bytes)
}

#[rstest]
#[case::connect(case("a", &[]).sending(login()))]
#[case::cut_connect(case("a", &[]).sending(login().slice(..login().len() - 1)))]
#[case::spilled(login_with_short_length())]
#[case::flag_missing(login_without_flag())]
#[case::auth_data(case("a", &[]).sending(packet(Kind::Connect, Version::V5, &[("properties.auth_data", SECRET)])))]
#[case::logged(case("a", &[]).with(console(&format!("using {SECRET}"))).sending(login()))]
#[case::published(case("a", &[]).sending(login()).sending(publish(&[("payload", SECRET)])))]
#[case::command(case("a", &[]).with(Happening::Command { text: "@1 connect password=hunter2%20 *0a1b2c3d".into() }))]
#[case::stored_key(case("a", &[]).with(Happening::Command { text: "@1 store name=key data=hunter2".into() }))]
#[case::quoted(case("a", &[]).with(Happening::Command { text: r#"store name="key" data="a\" hunter2""#.into() }))]
#[case::url(case("a", &[]).with(console("dialling mqtt://yard:hunter2@broker")))]
#[case::pem(case("a", &[]).with(console("-----BEGIN EC PRIVATE KEY-----")).with(console("hunter2")))]
fn a_password_appears_only_when_asked_for(#[case] case: CaseResult) {
    let mut rehearsal = MadeUpRun::new();
    for show_secrets in [false, true] {
        rehearsal.args.show_secrets = show_secrets;
        rehearsal.run(vec![case.clone().failing(DUP, "shown with its bytes")]);
        assert_eq!(leaks(&rehearsal, "hunter2"), show_secrets);
    }
}

#[test]
fn a_redacted_connect_keeps_its_length_and_its_other_fields() {
    let report = report(vec![case("a", &[]).sending(login())]);
    let Happening::Packet { frame, .. } = &report.cases[0].timeline[0].what else { panic!() };
    let stars = "*".repeat(SECRET.len());
    assert_eq!(
        frame.bytes,
        packet(Kind::Connect, Version::V311, &[("client_id", "cam"), ("user", "yard"), ("password", &stars)])
    );
}

#[test]
fn known_secrets_and_the_command_line_are_redacted() {
    let mut rehearsal = MadeUpRun::new();
    rehearsal.secrets = vec!["wifi key".into()];
    rehearsal.plan.command =
        ["run", "--password", "hunter2", "--broker=mqtt://u:hunter2@h:1"].map(Into::into).into();
    let (report, _) = rehearsal.run(vec![case("a", &[]).with(console("joining with wifi key, wifi%20key"))]);
    assert_eq!(report.runs[0].plan.command, ["run", "--password", "***", "--broker=mqtt://u:***@h:1"]);
    assert_eq!(report.cases[0].timeline[0].what.text(), Some("joining with ***, ***"));
}

#[test]
fn a_failure_reads_like_a_compiler_error() {
    let resent = publish(&[("topic", "a/b"), ("qos", "1"), ("payload", "ok")]);
    let report =
        report(vec![case("resend@3.1.1 qos=1", &[DUP]).sending(resent).failing(DUP, "no DUP\x1b[2J")]);
    let summary = &crate::spec::catalogue::find(Version::V311, DUP).unwrap().summary;
    let wanted = format!(
        r#"fail[MQTT-3.3.1-1]: no DUP\u{{1b}}[2J.
  --> cam.yaml:1
      kind | takes a conforming peer, and at most a faulty link
  scenario | A title
   subject | cam, MQTT 3.1.1
      rule | MQTT-3.3.1-1: {summary}
  expected | one thing
      seen | another
   lead-up |     0.0 ms > device → broker: PUBLISH topic="a/b" qos=1 id=1 payload="ok"
    packet | PUBLISH from the device, 11 bytes
           | 0000  32 09 00 03 61 2f 62 00 01 6f 6b                 2...a/b..ok
           |       ^^ header
      case | resend@3.1.1 qos=1
    repeat | mqtt-hil run --case 'resend@3.1.1 qos=1'
"#
    );
    assert_eq!(terminal::plain(&diagnostic::diagnostic(&causes::all(&report)[0], 3)), wanted);
}

#[test]
fn a_long_timeline_is_shortened_around_its_evidence() {
    let flood = |case: CaseResult| (0..2000).fold(case, |case, _| case.sending(vec![0xc0, 0]));
    let report = report(vec![flood(flood(case("a", &[])).sending(vec![0xc1, 0]).failing(DUP, "flags"))]);
    assert!(report.cases[0].timeline.len() < 400);
    assert_eq!(causes::all(&report)[0].excerpt.as_ref().unwrap().bytes, [0xc1, 0]);
}

#[test]
fn the_customers_edition_holds_no_console_payload_or_waiver_reason() {
    let rehearsal = MadeUpRun::new().with_waivers("- { symptom: no DUP, reason: private 1, cases: [a] }");
    let will = packet(Kind::Connect, Version::V311, &[("will.topic", "w"), ("will.payload", "private 2")]);
    let message = publish(&[("topic", "public"), ("payload", "private 3")]);
    let mut case =
        case("a", &[]).with(console("private 4")).sending(will).sending(message).failing(DUP, "no DUP");
    case.findings[0].seen = "private 3".into();
    let (mut report, _) = rehearsal.run(vec![case]);
    assert!((1..=4).all(|number| leaks(&rehearsal, &format!("private {number}"))));

    customer::abridge(&mut report);
    crate::report::outputs::write(&report, None, &rehearsal.args.out).unwrap();
    std::fs::write(rehearsal.args.out.join("capture.pcapng"), "").unwrap();
    assert!(!leaks(&rehearsal, "private"));
    assert!(causes::all(&report)[0].excerpt.as_ref().unwrap().bytes.ends_with(b"public"));
}
