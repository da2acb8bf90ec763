//! Failures shown as a compiler shows errors.

use itertools::Itertools;

use super::terminal::{BOLD, DIM, Verbosity, paint, style};
use crate::analysis::account::{self, Line};
use crate::analysis::causes::{Cause, Excerpt};
use crate::analysis::overview::Notice;
use crate::model::text::{counted, printable, some_of};
use crate::model::{StepText, Verdict};

/// Causes beyond these get one line each.
const MOST_IN_FULL: usize = 20;
const MOST_LINES: usize = 60;

fn heading(cause: &Cause) -> String {
    let marks = [cause.flaky.then_some("flaky "), cause.waiver.as_ref().map(|_| "waived ")];
    let mut label = marks.into_iter().flatten().chain([cause.verdict.as_str()]).join("");
    if !cause.rules.is_empty() {
        label += &format!("[{}]", cause.rules.iter().map(|(rule, _)| rule).format(", "));
    }
    let tone = if cause.waiver.is_some() { Verdict::Warn } else { cause.verdict };
    format!("{}: {}", paint(style(tone), &label), paint(BOLD, &cause.sentence))
}

pub fn one_line(cause: &Cause) -> String {
    format!("{} {}\n", heading(cause), paint(DIM, &format!("in {}", some_of(&cause.cases, 1))))
}

pub fn diagnostic(cause: &Cause, cases_shown: usize) -> String {
    let mut lines = vec![heading(cause)];
    let column = cause.step.as_ref().map(|step| format!(":{}", step.column)).unwrap_or_default();
    lines.extend(
        cause.source.iter().map(|source| format!("  {} {}{column}", paint(DIM, "-->"), printable(source))),
    );
    let mut row = |label: &str, painted: &str| {
        if !painted.is_empty() {
            lines.push(format!("{} {painted}", paint(DIM, &format!("{label:>10} |"))));
        }
    };
    if cause.kind.is_some() {
        row("kind", &account::kind(cause.harm, cause.provocation));
    }
    row("scenario", &printable(&cause.title));
    for (at, line) in cause.step.iter().flat_map(step_rows).enumerate() {
        row(if at == 0 { "step" } else { "" }, &line);
    }
    row("subject", &printable(&format!("{}, MQTT {}", cause.subject, cause.mqtt)));
    for (rule, summary) in &cause.rules {
        row("rule", &summary.map(|summary| format!("{rule}: {summary}")).unwrap_or_default());
    }
    for (label, text) in [("expected", &cause.expected), ("seen", &cause.seen)] {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        labels.zip(text.lines()).for_each(|(label, line)| row(label, &printable(line)));
    }
    for (at, line) in cause.lead_up.iter().enumerate() {
        row(if at == 0 { "lead-up" } else { "" }, &lead_up_row(line));
    }
    if let Some(excerpt) = &cause.excerpt {
        row(if excerpt.provokes { "provoked" } else { "packet" }, &printable(&excerpt.title));
        hex_rows(excerpt).iter().for_each(|line| row("", line));
    }
    row("also fails", &printable(&some_of(&cause.knock_on, 8)));
    if let Some((mqtt, rules)) = &cause.other_version {
        row(&format!("in {mqtt}"), &printable(&some_of(rules, 8)));
    }
    let label = if cause.cases.len() == 1 { "case".into() } else { counted(cause.cases.len(), "case") };
    for (at, id) in cause.cases.iter().take(cases_shown).enumerate() {
        row(if at == 0 { &label } else { "" }, &printable(id));
    }
    if cause.cases.len() > cases_shown {
        row("", &format!("and {} more", cause.cases.len() - cases_shown));
    }
    if !cause.sentence.starts_with(&cause.symptom) {
        row("symptom", &printable(&cause.symptom));
    }
    row("waived", &printable(cause.waiver.as_deref().unwrap_or_default()));
    row("repeat", &printable(cause.repeat.as_deref().unwrap_or_default()));
    lines.join("\n") + "\n"
}

fn lead_up_row(line: &Line) -> String {
    let time = paint(DIM, &format!("{:>10}", line.time));
    match line.mark {
        Some(_) => format!("{time} {}", paint(style(Verdict::Fail), &format!("> {}", line.text))),
        None => format!("{time}   {}", printable(&line.text)),
    }
}

/// The step's lines without their common indentation, and a caret under its actor or keyword.
fn step_rows(step: &StepText) -> Vec<String> {
    let lines = step.text.lines().filter(|line| !line.trim().is_empty());
    let indent = lines.clone().map(|line| line.len() - line.trim_start_matches(' ').len()).min().unwrap_or(0);
    let mut rows = lines.map(|line| printable(&line[indent..]).into_owned()).collect_vec();
    let before: String =
        step.text.chars().take(step.column.saturating_sub(1) as usize).skip(indent).collect();
    let caret = " ".repeat(printable(&before).chars().count()) + &paint(style(Verdict::Fail), "^");
    rows.insert(rows.len().min(1), caret);
    rows
}

fn hex_rows(excerpt: &Excerpt) -> Vec<String> {
    let red = style(Verdict::Fail);
    let (mut rows, mut field) = (Vec::new(), excerpt.field.as_str());
    for (bytes, start) in excerpt.bytes.chunks(16).zip((excerpt.offset..).step_by(16)) {
        let is_marked = |column: usize| excerpt.marked.contains(&(start + column));
        let hex = bytes.iter().enumerate().map(|(column, byte)| {
            if is_marked(column) { paint(red, &format!("{byte:02x}")) } else { format!("{byte:02x}") }
        });
        let text: String =
            bytes.iter().map(|&byte| if byte.is_ascii_graphic() { byte.into() } else { '.' }).collect();
        let gap = " ".repeat(3 * (16 - bytes.len()));
        rows.push(format!("{start:04x}  {}{gap}  {}", hex.format(" "), paint(DIM, &text)));
        let carets = (0..bytes.len()).map(|column| if is_marked(column) { "^^" } else { "  " }).join(" ");
        if carets.contains('^') {
            let underline = format!("      {} {}", carets.trim_end(), std::mem::take(&mut field));
            rows.push(paint(red, underline.trim_end()));
        }
    }
    rows
}

/// Failures in full, and warnings and waived failures in a line each.
pub fn list(causes: &[Cause], verbosity: Verbosity) -> String {
    if verbosity == Verbosity::Verbose {
        return causes.iter().map(|cause| format!("\n{}", diagnostic(cause, usize::MAX))).collect();
    }
    let is_grave = |cause: &&Cause| cause.waiver.is_none() && (cause.verdict > Verdict::Warn || cause.flaky);
    let in_full = causes.iter().take(MOST_IN_FULL).take_while(is_grave).count();
    let mut text: String =
        causes[..in_full].iter().map(|cause| format!("\n{}", diagnostic(cause, 3))).collect();
    let rest = &causes[in_full..];
    if !rest.is_empty() {
        text.push('\n');
        text.extend(rest.iter().take(MOST_LINES).map(one_line));
    }
    if rest.len() > MOST_LINES {
        text += &format!("and {} more, which --verbose and the report show\n", rest.len() - MOST_LINES);
    }
    text
}

pub fn notice(notice: &Notice) -> String {
    let label = paint(style(notice.tone), notice.label);
    format!("{label}: {}\n", notice.text.lines().map(printable).format("\n  "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::terminal::plain;

    #[test]
    fn the_caret_stands_under_the_actor() {
        let step = StepText { column: 7, text: "    - cam:\n        expect: \u{1b}close".into() };
        let rows = step_rows(&step).iter().map(|row| plain(row)).collect_vec();
        assert_eq!(rows, ["- cam:", "  ^", r"    expect: \u{1b}close"]);
    }
}
