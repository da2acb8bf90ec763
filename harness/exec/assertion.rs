//! The `assert` step. What it reports speaks of what the subject did, and shows the values that it went by.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::connections::wrong_field;
use super::runner::CaseRunner;
use super::stop::{Deviation, StepResult, Stop};
use crate::model::{Symptom, field_words};
use crate::scenario::{Assertion, Expr, Mismatch, is_true};
use crate::wire::{Kind, Value};

pub fn assert(run: &CaseRunner, assertion: &Assertion) -> StepResult<()> {
    let (value, text) = (assertion.value.eval(&run.scope)?, &assertion.text);
    let Some(matcher) = assertion.matcher(&run.scope)? else {
        return if is_true(&value) { Ok(()) } else { Err(Stop::Missed(untrue(run, text))) };
    };
    matcher.check(&value).map_err(|mismatch| {
        let path = [text.as_str(), &mismatch.path].join(".").trim_end_matches('.').to_owned();
        Stop::Missed(
            mark_saved_field(run, &path, &mismatch).unwrap_or_else(|| wrong_value(run, path, mismatch)),
        )
    })
}

/// If the path leads into a saved packet, the deviation with that field's bytes marked.
fn mark_saved_field(run: &CaseRunner, path: &str, mismatch: &Mismatch) -> Option<Box<Deviation>> {
    let (name, field) = path.split_once('.')?;
    let event = run.step.saved_event(name)?;
    let (frame, version) = run.record.timeline.packet(event)?;
    Some(wrong_field(&frame, version, event, &Mismatch { path: field.to_owned(), ..mismatch.clone() }))
}

fn value_of(run: &CaseRunner, path: &str) -> Option<Value> {
    Expr::parse(path).ok().filter(|expr| matches!(expr, Expr::Name(..)))?.eval(&run.scope).ok()
}

fn wrong_value(run: &CaseRunner, path: String, Mismatch { expected, seen, .. }: Mismatch) -> Box<Deviation> {
    let (name, field) = path.split_once('.').unwrap_or((&path, ""));
    let event = run.step.saved_event(name);
    let (what, seen) = match value_of(run, name) {
        Some(Value::List(items)) if items.iter().all(|item| !item.member("type").is_null()) => match field {
            "length" => ("number of packets".to_owned(), format!("{seen}{}", listed(&items))),
            "" => ("packets".to_owned(), format!("{}{}", items.len(), listed(&items))),
            _ => (format!("packet {}", field_words(field)), seen),
        },
        _ if field.is_empty() => ("value".to_owned(), seen),
        _ => (field_words(field), seen),
    };
    Deviation::new(Symptom::WrongValue { path }, format!("{what}: {expected}"), format!("{what}: {seen}"))
        .at(event)
}

/// The first few of the packets that a step has gathered.
fn listed(packets: &[Value]) -> String {
    let brief = |packet: &Value| {
        let kind = packet.member("type").as_str().and_then(Kind::named).map(|kind| kind.to_string());
        let fields = ["topic", "payload"].map(|name| (name, packet.member(name)));
        let fields = fields.iter().filter(|(_, value)| !value.is_null());
        kind.into_iter().chain(fields.map(|(name, value)| format!("{name}={value}"))).join(" ")
    };
    let more = if packets.len() > 3 { ", …" } else { "" };
    let first = packets.iter().take(3).map(brief).join(", ");
    if packets.is_empty() { first } else { format!(" ({first}{more})") }
}

fn untrue(run: &CaseRunner, text: &str) -> Box<Deviation> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"'[^']*'|[0-9A-Za-z_.]+").expect("a fixed pattern"));
    let paths = WORD.find_iter(text).map(|word| word.as_str()).unique();
    let values = paths.filter_map(|path| Some((path, value_of(run, path)?))).collect_vec();
    let event = values.iter().filter_map(|(path, _)| run.step.saved_event(path.split('.').next()?)).max();
    let shown = values.iter().map(|(path, value)| match path.rsplit('.').next() {
        Some("password" | "auth_data") => format!("{path} is hidden"),
        _ => format!("{path} is {value}"),
    });
    let seen =
        if values.is_empty() { "it is false".into() } else { format!("it is false: {}", shown.format(", ")) };
    Deviation::new(Symptom::Untrue { assertion: text.to_owned() }, text, seen).at(event)
}
