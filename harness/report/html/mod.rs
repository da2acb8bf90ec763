//! The HTML pages: one run's report, runs side by side, a history and a diff. Each is one file that needs no network.

mod cases;
mod links;
mod matrix;
mod news;
mod plot;

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

pub use self::links::REPORT;
use self::news::News;
use self::plot::Plot;
use crate::analysis::causes::{self, Cause};
use crate::analysis::combine::{Loaded, labels};
use crate::analysis::diff::{Compared, Diff};
use crate::analysis::history::{History, Track};
use crate::analysis::overview::{self, Facts};
use crate::model::text::printable;
use crate::model::{Report, RuleVerdict};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    include_str!("filters.js"),
    include_str!("case.js"),
    include_str!("copy.js"),
    include_str!("address.js")
);
/// What is escaped in the part of an address after its `#`.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'/')
    .remove(b'@')
    .remove(b',')
    .remove(b'=');
const TEMPLATES: [(&str, &str); 6] = [
    ("base.html", include_str!("base.html")),
    ("parts.html", include_str!("parts.html")),
    ("report.html", include_str!("report.html")),
    ("side-by-side.html", include_str!("side-by-side.html")),
    ("history.html", include_str!("history.html")),
    ("diff.html", include_str!("diff.html")),
];

pub fn report(report: &Report, causes: &[Cause], diff: Option<&Diff>) -> String {
    let news = News::of(diff);
    let number = |top: &Cause| causes.iter().position(|cause| std::ptr::eq(cause, top));
    let subjects =
        report.subjects.iter().map(|it| (it.role, &it.name, overview::subject_facts(it))).collect_vec();
    let runs = report.runs.iter().map(|run| (overview::run_facts(run), &run.notes)).collect_vec();
    let view = context! {
        title => overview::title(report),
        headline => Serde(overview::headline(report)),
        notices => Serde(overview::notices(report)),
        customer_edition => report.customer_edition,
        subjects => Serde(subjects),
        runs => Serde(runs),
        coverage => Serde(matrix::coverage("", report)),
        causes => Serde(causes),
        top => Serde(causes::top(causes).into_iter().filter_map(number).collect_vec()),
        has_baseline => diff.is_some(),
        news => Serde(causes.iter().map(|cause| news.label(cause)).collect_vec()),
        matrix => Serde(matrix::tables(&[("", report)], Some(&news))),
    };
    render("report.html", view, &cases::data(report, &news))
}

pub fn side_by_side(runs: &[Loaded]) -> String {
    let labels = labels(runs);
    let columns = labels.iter().zip(runs).map(|(label, (_, report))| (label.as_str(), report)).collect_vec();
    let compared = runs.iter().map(|(_, report)| Compared::of(report)).collect_vec();
    let view = context! {
        title => labels.join(", "),
        labels => Serde(&labels),
        facts => Serde(fact_rows(&compared.iter().map(|run| &run.facts).collect_vec())),
        runs => Serde(&compared),
        coverage => Serde(columns.iter().flat_map(|(label, report)| matrix::coverage(label, report)).collect_vec()),
        matrix => Serde(matrix::tables(&columns, None)),
    };
    render("side-by-side.html", view, "null")
}

/// `page` is where it will be saved, from where it links to the runs' own reports.
pub fn history(history: &History, runs: &[Loaded], page: &Path) -> String {
    let labels = history.releases.iter().map(|release| release.label.clone()).collect_vec();
    let total = |tracks: &[Track], verdict: RuleVerdict| {
        let count =
            |at: usize| Some(tracks.iter().filter(|track| track.states[at] == verdict).count() as f64);
        Plot::of(&labels, &(0..labels.len()).map(count).collect_vec(), &[])
    };
    let totals = [
        ("Findings that fail", total(&history.findings, RuleVerdict::Fail)),
        ("Statements that fail", total(&history.statements, RuleVerdict::Fail)),
        ("Statements that pass", total(&history.statements, RuleVerdict::Pass)),
    ];
    let plots = history.measurements.iter().map(|series| Plot::of(&labels, &series.values, &series.changes));
    let view = context! {
        title => labels.first().into_iter().chain(labels.last()).dedup().join(" to "),
        labels => Serde(&labels),
        history => Serde(history),
        totals => Serde(totals),
        plots => Serde(plots.collect_vec()),
        pages => Serde(runs.iter().map(|(run, _)| links::to_report(page, run)).collect_vec()),
    };
    render("history.html", view, "null")
}

/// `runs` are the old and the new one as the user named them, and `page` is where it will be saved.
pub fn diff(diff: &Diff, runs: [&Path; 2], page: &Path) -> String {
    let short = runs.map(|run| run.file_name().map_or(run, Path::new));
    let names = if short[0] == short[1] { runs } else { short };
    let view = context! {
        names => Serde(names.map(|name| name.display().to_string())),
        pages => Serde(runs.map(|run| links::to_report(page, run))),
        title => format!("{} against {}", diff.new.label, diff.old.label),
        diff => Serde(diff),
        facts => Serde(fact_rows(&[&diff.old.facts, &diff.new.facts])),
    };
    render("diff.html", view, "null")
}

/// Each fact's name, and its value in each run.
fn fact_rows<'a>(runs: &[&'a Facts]) -> Vec<(&'a String, Vec<String>)> {
    let value =
        |facts: &Facts, name| facts.iter().filter(|it| it.0 == name).map(|it| &it.1).unique().join("; ");
    let names = runs.iter().flat_map(|facts| facts.iter().map(|(name, _)| name)).unique();
    names.map(|name| (name, runs.iter().map(|facts| value(facts, name.clone())).collect())).collect()
}

/// A sentence with what it has in backticks as code.
fn prose(sentence: &str) -> Value {
    let escaped = minijinja::HtmlEscape(sentence).to_string();
    let is_paired = escaped.matches('`').count().is_multiple_of(2);
    let part = |(at, text)| if at % 2 == 1 { format!("<code>{text}</code>") } else { str::to_owned(text) };
    Value::from_safe_string(if is_paired {
        escaped.split('`').enumerate().map(part).collect()
    } else {
        escaped
    })
}

fn render(name: &str, view: Value, data: &str) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("hex", |byte: u8| format!("{byte:02x}"));
    environment.add_filter("query", |text: &str| utf8_percent_encode(text, ESCAPED).to_string());
    environment.add_filter("prose", prose);
    // Browsers hash a script after they have made its line ends plain.
    let script = SCRIPT.replace('\r', "");
    environment
        .add_global("script_hash", Value::from_safe_string(BASE64_STANDARD.encode(Sha256::digest(&script))));
    environment.add_global("style", Value::from_safe_string(STYLE.into()));
    environment.add_global("harness", env!("CARGO_PKG_VERSION"));
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).expect("a built-in template");
    }
    let page = environment.get_template(name).and_then(|template| template.render(view));
    let page = page.unwrap_or_else(|error| panic!("built-in template: {error:#}"));
    let page = page.lines().map(str::trim).filter(|line| !line.is_empty()).map(printable).join("\n");
    let data = data.replace('<', "\\u003c");
    format!(
        "{page}\n<script id=\"data\" type=\"application/json\">{data}</script>\n<script>{script}</script>\n"
    )
}
