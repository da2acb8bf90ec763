//! The HTML pages: one run's report, runs side by side, and a diff. Each is one file that needs no network.

mod cases;
mod matrix;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use sha2::{Digest, Sha256};

use crate::analysis::causes::Cause;
use crate::analysis::combine::{Loaded, labels};
use crate::analysis::diff::{Compared, Diff};
use crate::analysis::overview::{self, Facts};
use crate::model::Report;
use crate::model::text::printable;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(include_str!("filters.js"), include_str!("case.js"));
const TEMPLATES: [(&str, &str); 5] = [
    ("base.html", include_str!("base.html")),
    ("parts.html", include_str!("parts.html")),
    ("report.html", include_str!("report.html")),
    ("side-by-side.html", include_str!("side-by-side.html")),
    ("diff.html", include_str!("diff.html")),
];

pub fn report(report: &Report, causes: &[Cause]) -> String {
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
        matrix => Serde(matrix::tables(&[("", report)])),
    };
    render("report.html", view, &cases::data(report))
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
        matrix => Serde(matrix::tables(&columns)),
    };
    render("side-by-side.html", view, "null")
}

pub fn diff(diff: &Diff) -> String {
    let view = context! {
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

fn render(name: &str, view: Value, data: &str) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("hex", |byte: u8| format!("{byte:02x}"));
    environment
        .add_filter("query", |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).join(""));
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
