//! Secrets are planted at any offset, in each encoding and place, and no output may show a part of one.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use fastrand::Rng;
use itertools::Itertools;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use super::*;
use crate::analysis::redact::Redactor;
use crate::analysis::{customer, load};
use crate::report::outputs;
use crate::report::repro::Reproductions;
use crate::wire::quoted;

/// The filler is dots, and nothing else in a report has a run of these letters.
const LETTERS: &[u8] = b"QWXZJKqwxzjk";
/// So many letters in a row are a leak.
const TELLING: usize = 5;

/// Two runs of letters, around characters that each encoding treats in its own way.
fn secret(random: &mut Rng) -> String {
    let odd = ["", " ", "/", "\"", "\\", "é", "%", "+", "'", "😀", "?>~"][random.usize(..11)];
    let mut letters = || (0..random.usize(6..20)).map(|_| char::from(LETTERS[random.usize(..12)])).join("");
    format!("{}{odd}{}", letters(), letters())
}

const ENCODINGS: [fn(&str) -> String; 12] = [
    |text| text.into(),
    |text| hex::encode(text),
    |text| hex::encode_upper(text),
    |text| text.bytes().map(|byte| format!("{byte:02X}")).join(" "),
    |text| text.bytes().map(|byte| format!("{byte:#04x}")).join(", "),
    |text| STANDARD.encode(text),
    |text| STANDARD.encode(format!("cam:{text}")),
    |text| URL_SAFE_NO_PAD.encode(format!("yard:{text}!")),
    |text| percent_encode(text.as_bytes(), NON_ALPHANUMERIC).to_string(),
    |text| serde_json::to_string(text).unwrap(),
    |text| text.as_bytes().escape_ascii().to_string(),
    |text| text.bytes().map(|byte| format!("\\x{byte:02x}")).join(""),
];

/// Each puts a text that holds the secret into a run.
const PLACES: [fn(&mut MadeUpRun, CaseResult, String) -> CaseResult; 10] = [
    |_, case, mut text| {
        let rest = text.split_off(text.floor_char_boundary(text.len() - 12));
        case.with(Happening::Console { text }).with(Happening::Console { text: rest })
    },
    |_, case, text| case.with(Happening::Console { text }),
    |_, case, text| case.with(Happening::Agent { text }),
    |_, case, text| case.sending(publish(&[("topic", "a"), ("payload", &text)])),
    |_, case, text| case.sending(publish(&[("topic", "a"), ("payload", &(text + &".".repeat(600)))])),
    |_, case, text| case.sending(publish(&[("topic", &text)])),
    |_, case, text| {
        let mut case = case.sending(publish(&[("topic", "a")])).failing(DUP, "a fault");
        case.findings[0].seen = format!("payload: {}, in PUBLISH", quoted(text.as_bytes()));
        case
    },
    |_, case, text| case.unjudged(Verdict::Error, &text),
    |run, case, text| {
        let subject = &mut run.subject;
        subject.serials.push(text.clone());
        for told in [&mut subject.software, &mut subject.board, &mut subject.firmware_version] {
            told.get_or_insert_default().push_str(&text);
        }
        case
    },
    |run, case, text| {
        run.plan.command.push(text);
        case
    },
];

/// The files of the run and of its customer's edition, and what the terminal and `repro` would show.
fn everything(run: &MadeUpRun) -> String {
    let mut report = load(&run.args.out).unwrap();
    let reproductions = Reproductions::new(&report);
    let mut shown = report.cases.iter().filter_map(|case| reproductions.scenario(case).ok()).join("\n");
    shown += &report.cases.iter().flat_map(|it| it.findings.iter().map(|finding| &finding.seen)).join("\n");
    customer::abridge(&mut report);
    let edition = run.folder.path().join("customer");
    std::fs::create_dir(&edition).unwrap();
    outputs::write(&report, None, &edition).unwrap();
    for file in walkdir::WalkDir::new(run.folder.path()).into_iter().flatten() {
        shown += &String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default());
    }
    shown
}

/// What would give a part of the secret away, in that encoding: as text, and as the hex of a packet.
fn traces(secret: &str, encode: fn(&str) -> String) -> Vec<String> {
    let (own, other) = (encode(secret), encode(&"0".repeat(secret.len())));
    let common = own.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let size = (TELLING * own.len()).div_ceil(secret.len());
    let pieces = own.as_bytes()[common..].windows(size.min(own.len() - common));
    pieces.flat_map(|piece| [String::from_utf8_lossy(piece).into_owned(), hex::encode(piece)]).collect()
}

fn assert_absent(traces: &[String], shown: &str) {
    if let Some(found) = aho_corasick::AhoCorasick::new(traces).unwrap().find(shown) {
        let around = shown.floor_char_boundary(found.start().saturating_sub(150))..found.end();
        panic!("{} shows in: {}", traces[found.pattern()], &shown[around]);
    }
}

#[test]
fn no_output_shows_a_known_secret() {
    let (mut random, mut run) = (Rng::with_seed(5), MadeUpRun::new());
    let (mut cases, mut sought) = (Vec::new(), Vec::new());
    for (number, (place, encode, _)) in itertools::iproduct!(PLACES, ENCODINGS, 0..4).enumerate() {
        let secret = secret(&mut random);
        // Quotes and payloads are cut at 64 bytes, packets at 512 and lines at 1,024.
        let offset = [64, 64, 64, 512, 1024][random.usize(..5)] - random.usize(..=64);
        let text = format!("{}{} ...", ".".repeat(offset), encode(&secret));
        cases.push(place(&mut run, case(&format!("c{number}"), &[]), text));
        sought.extend(traces(&secret, encode));
        run.secrets.push(secret);
    }
    run.run(cases.clone());
    assert_absent(&sought, &everything(&run));

    // The same search does find them where they are left in.
    let mut open = MadeUpRun::new();
    open.args.show_secrets = true;
    open.run(cases[..4].to_vec());
    assert!(sought.iter().any(|trace| open.output("report.json").contains(trace)));
}

#[test]
fn a_password_on_the_wire_leaves_the_cases_before_it_too() {
    let (mut random, run) = (Rng::with_seed(6), MadeUpRun::new());
    let (mut cases, mut logins, mut sought) = (Vec::new(), Vec::new(), Vec::new());
    for (number, encode) in ENCODINGS.iter().cycle().take(48).enumerate() {
        let secret = secret(&mut random);
        let payload = format!("{}{}{}", ".".repeat(random.usize(..70)), encode(&secret), ".".repeat(600));
        cases.push(
            case(&format!("a{number}"), &[]).sending(publish(&[("topic", "a"), ("payload", &payload)])),
        );
        let connect = packet(Kind::Connect, Version::V311, &[("user", "cam"), ("password", &secret)]);
        logins.push(case(&format!("b{number}"), &[]).sending(connect));
        sought.extend(traces(&secret, *encode));
    }
    run.run([cases, logins].concat());
    // The capture is written as the run goes, and cannot take anything back.
    std::fs::remove_file(run.args.out.join("capture.pcapng")).unwrap();
    assert_absent(&sought, &everything(&run));
}

#[test]
fn a_secret_that_was_never_told_is_known_by_its_name() {
    let lines = [
        r#"{"user": "cam", "password": "QWXZJ\"KQWXZ"}"#,
        r#"{'Password':b'QWXZJ KQWXZ'}"#,
        r#"got "{\"token\": \"QWXZJKQWXZ\"}""#,
        "wifi psk: QWXZJKQWXZ",
        "api_key = QWXZJKQWXZ",
        "GET /mqtt?jwt=QWXZJ.KQWXZ&v=1",
        "wss://host/mqtt?X-Amz-Date=1&X-Amz-Signature=QWXZJKQWXZ",
        "wss://host/mqtt?t=QWXZJKQWXZQWXZJKQWXZQWXZJ",
        "Authorization: Bearer QWXZJ.KQWXZ",
    ];
    for text in lines {
        let mut case = case("a", &[]).with(Happening::Console { text: text.into() });
        Redactor::default().case(&mut case);
        let shown = case.timeline[0].what.text().unwrap();
        assert!(shown.contains("***") && !shown.contains("QWXZ"), "{shown}");
    }
}

#[test]
fn an_error_outside_a_run_shows_no_token() {
    let said = crate::analysis::redact::without_tokens("cannot reach ws://u:QWXZ@host/?v=4&sig=QWXZ now");
    assert_eq!(said, "cannot reach ws://u:***@host/?v=4&sig=*** now");
}

#[test]
fn what_is_no_secret_stays() {
    let text = "password: as given; ws://host/mqtt?v=4 \"eyJ\" 65 79 4a, and eyJhbGc";
    let mut shown = text.to_owned();
    Redactor::new(&["eyJhbGciOiJIUzI1NiJ9".into()]).text(&mut shown);
    assert_eq!(shown, text);
}
