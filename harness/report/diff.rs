//! A diff as text, for the terminal and for Markdown.

use itertools::Itertools;

use super::diagnostic::{list, notice, one_line};
use super::terminal::{BOLD, DIM, Verbosity, paint, style};
use crate::analysis::diff::{ChangeKind, Diff};
use crate::model::Verdict;
use crate::model::text::{printable, some_of};

const REASONS: &str = "What is worse";

/// The title and text of each part that has something to say.
pub fn parts(diff: &Diff, verbosity: Verbosity) -> Vec<(&'static str, String)> {
    let (most_lines, most_ids) =
        if verbosity == Verbosity::Verbose { (usize::MAX, usize::MAX) } else { (40, 2) };
    let lines = |mut lines: Vec<String>| {
        let more = lines.drain(most_lines.min(lines.len())..).count();
        lines.into_iter().chain((more > 0).then(|| format!("and {more} more\n"))).join("")
    };
    let within = |ids: &[String]| match ids {
        [] => String::new(),
        _ => paint(DIM, &format!(" in {}", some_of(ids, most_ids))),
    };
    let losses = diff.no_longer_tested.iter().map(|loss| {
        format!(
            "{}: {}\n",
            paint(style(Verdict::Fail), &loss.reason),
            printable(&some_of(&loss.ids, most_ids))
        )
    });
    let bytes = diff.bytes.iter().map(|change| {
        let (old, new) = (paint(style(Verdict::Fail), &change.old), paint(style(Verdict::Pass), &change.new));
        let place = format!("{} {}", change.packet, change.field);
        format!("{}: {old} -> {new}{}\n", printable(place.trim_end()), within(&change.cases))
    });
    let timings = diff.timings.iter().map(|shift| {
        let case = within(std::slice::from_ref(&shift.case));
        format!("{}: {:.0} -> {:.0}{case}\n", printable(&shift.name), shift.old, shift.new)
    });
    let sentence = |text: &String| format!("- {}\n", printable(text));
    // What makes it worse is said once, among the reasons.
    let changes = |kind| {
        let is_reason = |text: &String| diff.reasons.iter().any(|reason| reason.ends_with(text));
        let listed = diff.changes.iter().filter(|change| change.kind == kind && !is_reason(&change.text));
        lines(listed.map(|change| sentence(&change.text)).collect())
    };
    let parts = [
        (REASONS, lines(diff.reasons.iter().map(sentence).collect())),
        ("Breaking changes, which count with --fail-on breaking", changes(ChangeKind::Breaking)),
        ("Costlier wakes, which count with --fail-on warnings", changes(ChangeKind::Warning)),
        ("Newly failing", list(&diff.newly_failing, verbosity)),
        ("No longer tested", lines(losses.collect())),
        ("New warnings", list(&diff.new_warnings, verbosity)),
        ("New, but waived", list(&diff.newly_waived, verbosity)),
        ("Fixed", lines(diff.fixed.iter().map(one_line).collect())),
        ("Additions", changes(ChangeKind::Compatible)),
        ("Changed on the wire", lines(bytes.collect())),
        ("Measurements that moved", lines(timings.collect())),
    ];
    parts.into_iter().filter(|(_, body)| !body.is_empty()).collect()
}

/// All of it for the terminal.
pub fn sections(diff: &Diff, verbosity: Verbosity) -> String {
    let mut text = String::new();
    // On a terminal, the end is what is read first.
    for (title, body) in parts(diff, verbosity).into_iter().sorted_by_key(|(title, _)| *title == REASONS) {
        text += &format!("\n{}\n{}", paint(BOLD.underline(), title), body.trim_start_matches('\n'));
    }
    text.push('\n');
    text.extend(diff.notices.iter().map(notice));
    let title = paint(style(diff.headline.tone), diff.headline.title);
    text + &format!("{title}. {}.\n", diff.headline.text)
}
