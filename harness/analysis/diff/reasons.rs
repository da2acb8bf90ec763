//! Why a comparison is red, in one plain sentence for each thing.

use itertools::Itertools;

use super::{ChangeKind, CompareOptions, Diff};
use crate::analysis::causes::Cause;
use crate::model::Verdict;
use crate::model::text::counted;

/// What it means to break the built-in rules whose scenarios work their verdict out by an `assert`.
const IN_PLAIN_WORDS: [(&str, &str); 10] = [
    (
        "promise tls-verifies-the-broker",
        "it does not check the broker's certificate, and connects to an impostor",
    ),
    ("advice backs-off", "it retries without a back-off"),
    ("advice lengthens-its-pauses", "it retries without a back-off"),
    ("advice does-not-hammer", "it retries at once, again and again, without a back-off"),
    ("advice adds-jitter", "its retries have no jitter, so a fleet would come back all at once"),
    ("advice has-a-will", "it leaves no will"),
    ("advice keeps-alive", "it has no keep-alive"),
    ("advice sends-sni", "it does not name the server that it wants (SNI)"),
    (
        "advice disconnects-before-sleep",
        "it goes to sleep without DISCONNECT, so each sleep sets off its will",
    ),
    ("advice resubscribes", "it does not subscribe again when the broker has lost its session"),
];

fn in_words(cause: &Cause) -> String {
    let is_broken = |(rule, _): &&(&str, &str)| cause.rules.iter().any(|(own, _)| own.as_str() == *rule);
    let has_own_words =
        cause.rules.iter().any(|(rule, _)| rule.as_str() == "advice delivers-its-offline-queue");
    match IN_PLAIN_WORDS.iter().find(is_broken) {
        _ if cause.verdict == Verdict::Inconclusive => {
            format!("\"{}\" cannot be judged: {}", cause.title, cause.symptom)
        }
        Some((_, words)) => (*words).to_owned(),
        None if has_own_words => format!("{}: {}", cause.symptom, cause.seen),
        None => format!("{}, in \"{}\"", cause.symptom, cause.title),
    }
}

/// `is_close_call` tells the warnings that noise may have brought about.
pub(super) fn of(
    diff: &Diff,
    options: &CompareOptions,
    is_close_call: impl Fn(&Cause) -> bool,
) -> Vec<String> {
    let changes =
        |kind: ChangeKind| diff.changes.iter().filter(move |it| it.kind == kind).map(|it| it.text.clone());
    let mut reasons =
        Vec::from_iter(diff.newly_failing.iter().map(|it| format!("new failure: {}", in_words(it))));
    if options.fail_on_breaking {
        reasons.extend(changes(ChangeKind::Breaking).map(|text| format!("breaking: {text}")));
    }
    if options.fail_on_warnings {
        let clear = diff.new_warnings.iter().filter(|cause| !is_close_call(cause));
        let warnings = clear.map(in_words).chain(changes(ChangeKind::Warning));
        reasons.extend(warnings.map(|text| format!("new warning: {text}")));
    }
    for loss in &diff.no_longer_tested {
        reasons.push(format!("no longer tested: {} ({})", counted(loss.ids.len(), "check"), loss.reason));
    }
    if options.fail_on_bytes && !diff.bytes.is_empty() {
        reasons.push(format!("bytes: {} on the wire", counted(diff.bytes.len(), "change")));
    }
    reasons.into_iter().unique().collect()
}
