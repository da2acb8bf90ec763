//! What diffs and snapshots see as a change, and what they do not.

use itertools::Itertools;
use rstest::rstest;

use super::*;
use crate::analysis::diff::{CompareOptions, Diff};
use crate::analysis::traffic::{self, Json};

fn diff(old: Vec<CaseResult>, new: Vec<CaseResult>) -> Diff {
    Diff::between(&report(old), &report(new), &CompareOptions::default())
}

fn changes(diff: &Diff) -> Vec<String> {
    diff.bytes.iter().map(|it| format!("{} {}: {} -> {}", it.packet, it.field, it.old, it.new)).collect()
}

fn good() -> CaseResult {
    case("a", &[DUP])
}

#[rstest]
#[case::same_failure(good().failing(DUP, "x"), good().failing(DUP, "x"), "No difference")]
#[case::new_failure(good(), good().failing(DUP, "x"), "Worse")]
#[case::other_symptom(good().failing(DUP, "x"), good().failing(DUP, "y"), "Worse")]
#[case::fixed(good().failing(DUP, "x"), good(), "Better")]
#[case::turned_flaky(good(), CaseResult { flaky: true, ..good() }, "Worse")]
#[case::now_skipped(good(), good().unjudged(Verdict::Skipped, "no"), "Worse")]
#[case::failure_now_absent(good().failing(DUP, "x"), case("b", &[DUP]), "Worse")]
#[case::check_removed(good(), case("a", &[]), "Worse")]
#[case::new_warning(good(), good().finding(Judge::Step, Verdict::Warn, &[DUP], "x"), "No worse")]
#[case::bytes_alone(good().sending(publish(&[])), good().sending(publish(&[("retain", "1")])), "No worse")]
#[case::rig_fault(good(), good().unjudged(Verdict::Error, "port lost"), "Rig fault")]
fn only_what_got_worse_fails(#[case] old: CaseResult, #[case] new: CaseResult, #[case] title: &str) {
    let diff = diff(vec![old], vec![new]);
    assert_eq!(diff.headline.title, title);
    assert_eq!(diff.fixed.is_empty(), title != "Better");
}

#[rstest]
#[case(1500.0, 1900.0, 0)]
#[case(3.0, 300.0, 0)]
#[case(1500.0, 3000.0, 1)]
fn a_timing_moves_only_beyond_noise(#[case] old: f64, #[case] new: f64, #[case] moved: usize) {
    let timed = |value| vec![CaseResult { measurements: [("close_ms".into(), value)].into(), ..good() }];
    assert_eq!(diff(timed(old), timed(new)).timings.len(), moved);
}

/// A QoS 1 message and its resend, after a ping.
fn resend(ns: &str, [id, second_id]: [&str; 2], payload: &str) -> Vec<CaseResult> {
    let topic = format!("{ns}/status");
    let first = [("topic", &*topic), ("qos", "1"), ("id", id), ("payload", payload)];
    let again = [&first[..], &[("dup", "1"), ("id", second_id)]].concat();
    let masks = vec![Mask { topic: "$ns/#".into(), json: vec!["uptime".into(), "faces.*.x".into()] }];
    let case = CaseResult { normalise: Normalise { ns: ns.into(), racy: false, masks }, ..good() };
    let case = if ns == "aaaa" { case.sending(vec![0xc0, 0]) } else { case };
    vec![case.sending(publish(&first)).sending(publish(&again))]
}

#[test]
fn names_ids_pings_and_masked_fields_may_vary() {
    let old = resend("aaaa", ["1", "1"], r#"{"uptime":9,"faces":[{"x":1}],"fw":"1"}"#);
    let new = resend("bbbb", ["700", "700"], r#"{"uptime":1000,"faces":[{"x":22}],"fw":"1"}"#);
    assert_eq!(diff(old, new).headline.title, "No difference");
}

#[test]
fn a_new_id_and_an_unmasked_field_are_named() {
    let old = resend("aaaa", ["1", "1"], r#"{"uptime":9,"fw":"1"}"#);
    let new = resend("bbbb", ["1", "2"], r#"{"uptime":10,"fw":"2"}"#);
    let wanted = [r#"PUBLISH "$ns/status" payload.fw: "1" -> "2""#, r#"PUBLISH "$ns/status" id: #1 -> #2"#];
    assert_eq!(changes(&diff(old, new)), wanted);
}

#[test]
fn a_resend_that_loses_its_dup_keeps_its_id() {
    let twice = |dup| {
        let first = [("qos", "1"), ("id", "9"), ("topic", "t")];
        vec![good().sending(publish(&first)).sending(publish(&[&first[..], &[("dup", dup)]].concat()))]
    };
    assert_eq!(changes(&diff(twice("1"), twice("0"))), [r#"PUBLISH "t" dup: 1 -> 0"#]);
}

#[test]
fn the_last_byte_of_a_long_payload_counts_though_the_report_drops_it() {
    let run = |ns, last| resend(ns, ["1", "1"], &("x".repeat(100_000) + last));
    let kept = report(run("aaaa", "a"));
    assert!(serde_json::to_string(&kept.cases).unwrap().len() < 2000);
    assert_eq!(diff(run("aaaa", "a"), run("bbbb", "a")).bytes.len(), 0);
    assert_eq!(diff(run("aaaa", "a"), run("bbbb", "b")).bytes.len(), 1);
}

#[test]
fn the_order_of_properties_may_vary() {
    let shapes = |properties: [(&str, &str); 2]| {
        let mut case = good().sending(packet(Kind::Publish, Version::V5, &properties));
        case.connections[0].mqtt = Version::V5;
        traffic::streams(&case, &[], Json::WhereNeeded).remove(0).packets
    };
    let (kind, reply) = (("properties.content_type", "a"), ("properties.response_topic", "b"));
    assert_eq!(shapes([kind, reply]), shapes([reply, kind]));
    assert_ne!(shapes([kind, reply]), shapes([kind, (reply.0, "c")]));
}

#[test]
fn an_application_is_compared_by_what_stays_the_same() {
    let run = |uptimes: std::ops::Range<u32>, retain| {
        let payloads =
            uptimes.map(|uptime| format!(r#"{{"state":"online","uptime":{uptime}}}"#)).collect_vec();
        let status = |payload| publish(&[("topic", "status"), ("retain", retain), ("payload", payload)]);
        let mut rehearsal = MadeUpRun::new();
        rehearsal.subject.mode = Some(Mode::Release);
        rehearsal.run(vec![payloads.iter().fold(good(), |case, payload| case.sending(status(payload)))]).0
    };
    let between = |old, new| changes(&Diff::between(&old, &new, &CompareOptions::default()));
    assert!(between(run(0..3, "1"), run(98..105, "1")).is_empty());
    assert_eq!(between(run(0..3, "1"), run(98..105, "0")), [r#"PUBLISH "status" retain: 1 -> 0"#]);
}
