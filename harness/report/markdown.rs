//! The Markdown forms of a run and of a diff, short enough for a comment on a pull request.

use itertools::Itertools;

use super::diagnostic::{list, one_line};
use super::terminal::{Verbosity, plain};
use crate::analysis::causes::{self, Cause};
use crate::analysis::diff::Diff;
use crate::analysis::overview::{self, Facts, Notice};
use crate::analysis::statements::Coverage;
use crate::model::text::printable;
use crate::model::{Report, RuleVerdict, Verdict};

const MOST_KNOWN: usize = 40;

/// A code span, in which nothing is markup, a link or a mention.
fn code(text: &str) -> String {
    let text = printable(text);
    let fence = "`".repeat(longest_fence(&text) + 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn block(painted: &str) -> String {
    let text = plain(painted);
    let fence = "`".repeat(longest_fence(&text).max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text.trim_matches('\n'))
}

fn longest_fence(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

fn notices(notices: &[Notice]) -> String {
    notices.iter().map(|notice| format!("- **{}**: {}\n", notice.label, code(&notice.text))).collect()
}

fn facts(facts: Facts) -> String {
    let label =
        |name: &str| name.replace(|character: char| !character.is_alphanumeric() && character != '-', " ");
    facts.iter().map(|(name, value)| format!("{} {}", label(name), code(value))).join(", ")
}

/// The worst findings, in a sentence each.
pub fn top_findings(causes: &[Cause]) -> String {
    let item = |(cause, number): (&Cause, usize)| {
        let harm = cause.harm.map_or(cause.verdict.as_str(), |harm| harm.label());
        let rules = cause.rules.iter().map(|(rule, _)| format!(", {}", code(rule.as_str()))).join("");
        let (sentence, takes, title) =
            (prose(&cause.sentence), cause.provocation.label(), prose(&cause.title));
        format!("{number}. {sentence} (**{harm}**, {takes}{rules})  \n   Scenario: {title}\n")
    };
    let items: String = causes::top(causes).into_iter().zip(1..).map(item).collect();
    if items.is_empty() { items } else { format!("## Worst first\n\n{items}") }
}

/// A sentence as running text if it is all plain words, and otherwise as a code span: it may quote a subject.
fn prose(sentence: &str) -> String {
    let is_plain = |word: &str| {
        let word = word.trim_matches(['(', ')', ',', '.', ';', '“', '”']).trim_end_matches(':');
        let word = word.strip_prefix('`').and_then(|call| call.strip_suffix('`')).unwrap_or(word);
        word.chars().all(|character| character.is_alphanumeric() || "-'".contains(character))
    };
    if sentence.split(' ').all(is_plain) { sentence.to_owned() } else { code(sentence) }
}

fn join(parts: Vec<String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).join("\n")
}

/// With a baseline, what is new comes first, and each known finding gets one line at the end.
pub fn summary(report: &Report, causes: &[Cause], diff: Option<&Diff>) -> String {
    let headline = overview::headline(report);
    let subjects = report.subjects.iter().map(|subject| {
        format!(
            "- The {} {}: {}\n",
            subject.role,
            code(&subject.name),
            facts(overview::subject_facts(subject))
        )
    });
    let runs = report.runs.iter().map(|run| format!("- The run: {}\n", facts(overview::run_facts(run))));
    let mut parts = vec![
        format!("# MQTT conformance of {}\n", code(&overview::title(report))),
        format!("**{}.** {}.\n", headline.title, headline.text),
        notices(&overview::notices(report)),
        diff.map(since_baseline).unwrap_or_default(),
        top_findings(causes),
        "## What was judged\n".into(),
        subjects.chain(runs).collect(),
    ];
    if !report.statements.is_empty() {
        let mut table =
            format!("| Role | MQTT | {} |\n", RuleVerdict::ALL.map(RuleVerdict::as_str).join(" | "));
        table += &format!("|---|---|{}\n", "--:|".repeat(RuleVerdict::ALL.len()));
        for coverage in Coverage::of(report) {
            let counts = RuleVerdict::ALL.iter().map(|&verdict| coverage.count(verdict)).join(" | ");
            table += &format!("| {} | {} | {counts} |\n", coverage.role, coverage.mqtt);
        }
        parts.extend(["## Statements\n".into(), table]);
    }
    match diff {
        Some(diff) => parts.push(other_findings(causes, diff)),
        None if causes.is_empty() => {}
        None => parts.extend(["## Findings\n".into(), block(&list(causes, Verbosity::Normal))]),
    }
    join(parts)
}

fn since_baseline(diff: &Diff) -> String {
    let (title, text, old) = (diff.headline.title, &diff.headline.text, code(&diff.old.label));
    let mut parts = vec![format!("## Since the baseline\n\n**{title}.** {text}. The baseline is {old}.\n")];
    for (title, body) in super::diff::parts(diff, Verbosity::Normal) {
        parts.extend([format!("### {title}\n"), block(&body)]);
    }
    parts.push(notices(&diff.notices));
    join(parts)
}

/// Those that the comparison has not shown.
fn other_findings(causes: &[Cause], diff: &Diff) -> String {
    let shown = diff.newly_failing.iter().chain(&diff.new_warnings).chain(&diff.newly_waived);
    let is_shown = |cause: &&Cause| {
        let same = shown.clone().filter(|it| (&it.subject, &it.symptom) == (&cause.subject, &cause.symptom));
        cause.cases.iter().all(|id| same.clone().any(|it| it.cases.contains(id)))
    };
    let (faults, known): (Vec<_>, Vec<_>) =
        causes.iter().filter(|cause| !is_shown(cause)).partition(|cause| cause.verdict == Verdict::Error);
    let section = |title: &str, causes: Vec<&Cause>| {
        let more = causes.len().checked_sub(MOST_KNOWN + 1).map(|more| format!("and {} more\n", more + 1));
        let lines = causes.iter().take(MOST_KNOWN).map(|cause| one_line(cause)).chain(more).join("");
        if lines.is_empty() { lines } else { format!("## {title}\n\n{}", block(&lines)) }
    };
    join(vec![section("Rig faults", faults), section("Also in the baseline", known)])
}

pub fn diff(diff: &Diff) -> String {
    let mut parts = vec![
        format!("# MQTT conformance: {}\n", diff.headline.title.to_lowercase()),
        format!("From {} to {}: {}.\n", code(&diff.old.label), code(&diff.new.label), diff.headline.text),
        notices(&diff.notices),
    ];
    for (title, body) in super::diff::parts(diff, Verbosity::Normal) {
        parts.extend([format!("## {title}\n"), block(&body)]);
    }
    join(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_run_as_text() {
        assert_eq!(prose("The device hung in `publish`."), "The device hung in `publish`.");
        for quoting in
            ["It reported “@all”.", "It reported “www.a.example”.", "It reported <b>.", "It sent [a](b)."]
        {
            assert_eq!(prose(quoting), format!("`{quoting}`"));
        }
    }

    #[test]
    fn text_cannot_leave_its_fence() {
        assert_eq!(code("a`` <b>\n# c"), "``` a`` <b>\\n# c ```");
        assert_eq!(block("```\n<b>"), "````text\n```\n<b>\n````\n");
    }
}
