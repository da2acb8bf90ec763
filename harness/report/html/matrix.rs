//! The statement matrix and the coverage cards, laid out for the templates.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;

use super::news::News;
use crate::analysis::account::Scene;
use crate::analysis::statements::Coverage;
use crate::model::{CaseResult, Finding, Report, RuleResult, RuleVerdict, Verdict};
use crate::spec::{Level, Role, Rule, catalogue};
use crate::wire::Version;

#[derive(Serialize)]
pub struct Card<'a> {
    run: &'a str,
    role: Role,
    mqtt: Version,
    judged: usize,
    applicable: usize,
    counts: Vec<(RuleVerdict, usize)>,
    cells: Vec<(&'a str, RuleVerdict)>,
    /// How many of the rules without a number have each verdict.
    others: Vec<(RuleVerdict, usize)>,
}

pub fn coverage<'a>(run: &'a str, report: &'a Report) -> Vec<Card<'a>> {
    let cards = Coverage::of(report).map(|coverage| Card {
        run,
        role: coverage.role,
        mqtt: coverage.mqtt,
        judged: coverage.judged(),
        applicable: coverage.applicable(),
        counts: RuleVerdict::ALL[..6].iter().map(|&verdict| (verdict, coverage.count(verdict))).collect(),
        cells: (coverage.statements.iter().map(|statement| (statement.id.as_str(), statement.verdict)))
            .filter(|(_, verdict)| *verdict != RuleVerdict::NotApplicable)
            .collect(),
        others: {
            let own =
                report.other_rules.iter().filter(|it| (it.role, it.mqtt) == (coverage.role, coverage.mqtt));
            let counts = own.counts_by(|rule| rule.verdict);
            RuleVerdict::ALL
                .into_iter()
                .filter_map(|verdict| Some((verdict, *counts.get(&verdict)?)))
                .collect()
        },
    });
    cards.collect()
}

/// One version's statements, with a column for each run and role.
#[derive(Serialize)]
pub struct Table<'a> {
    mqtt: Version,
    columns: Vec<(&'a str, Role)>,
    chapters: Vec<(String, Vec<Row<'a>>)>,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    summary: &'a str,
    level: Option<Level>,
    cells: Vec<Option<&'a RuleResult>>,
    /// One for each cell.
    leads: Vec<Option<Lead<'a>>>,
    /// Two runs gave one role different verdicts.
    differs: bool,
}

/// The way from a statement that did not pass to the cases that gave it its verdict.
#[derive(Serialize)]
struct Lead<'a> {
    /// Of the first of them.
    sentence: String,
    case: &'a str,
    subject: &'a str,
    cases: usize,
    is_new: bool,
}

impl<'a> Lead<'a> {
    fn of(report: &'a Report, result: &RuleResult, news: &News) -> Option<Self> {
        let decides = |finding: &&Finding| {
            finding.verdict.as_str() == result.verdict.as_str()
                && finding.rules.iter().any(|it| it.as_str() == result.id)
        };
        let bears =
            |case: &&CaseResult| (case.role, case.mqtt) == (result.role, result.mqtt) && case.is_judged();
        let cases = report.cases.iter().filter(bears);
        let found = cases.filter_map(|case| Some((case, case.findings.iter().find(decides)?))).collect_vec();
        let &(case, finding) = found.first()?;
        Some(Self {
            sentence: Scene::of(case, finding).sentence(),
            case: &case.id,
            subject: &case.subject,
            cases: found.len(),
            is_new: found.iter().all(|(case, _)| news.has_rule(case, &result.id)),
        })
    }
}

/// `news` is given for the page of one run, which has the cases to lead to.
pub fn tables<'a>(runs: &[(&'a str, &'a Report)], news: Option<&News>) -> Vec<Table<'a>> {
    Version::ALL
        .into_iter()
        .map(|mqtt| table(runs, mqtt, news))
        .filter(|table| !table.columns.is_empty())
        .collect()
}

fn table<'a>(runs: &[(&'a str, &'a Report)], mqtt: Version, news: Option<&News>) -> Table<'a> {
    let (mut columns, mut results) = (Vec::new(), Vec::new());
    for (role, &(label, report)) in [Role::Broker, Role::Device].into_iter().cartesian_product(runs) {
        let own = report
            .statements
            .iter()
            .chain(&report.other_rules)
            .filter(|it| (it.role, it.mqtt) == (role, mqtt));
        let by_id: HashMap<&str, &RuleResult> = own.map(|result| (result.id.as_str(), result)).collect();
        if !by_id.is_empty() {
            columns.push((label, role));
            results.push(by_id);
        }
    }
    let row = |id, summary, level| {
        let cells: Vec<Option<&RuleResult>> = results.iter().map(|by_id| by_id.get(id).copied()).collect();
        let verdicts = columns.iter().zip(&cells).map(|((_, role), cell)| (role, cell.map(|it| it.verdict)));
        let differs = !verdicts.dedup().map(|(role, _)| role).all_unique();
        let lead =
            |cell: &Option<&RuleResult>| Lead::of(runs[0].1, cell.filter(|it| it.cases.found > 0)?, news?);
        Row { id, summary, level, leads: cells.iter().map(lead).collect(), cells, differs }
    };
    let mut chapters: Vec<(String, Vec<Row>)> = Vec::new();
    let chapter = |statement: &catalogue::Statement| catalogue::chapter(mqtt, &statement.section);
    for statements in catalogue::statements(mqtt).chunk_by(|a, b| chapter(a).starts == chapter(b).starts) {
        let catalogue::Chapter { starts, title } = chapter(&statements[0]);
        let rows = statements.iter().map(|it| row(it.id.as_str(), it.summary.as_str(), Some(it.level)));
        chapters.push((format!("{starts} {title}"), rows.collect()));
    }

    let unnumbered = results.iter().flat_map(HashMap::keys).filter(|id| catalogue::find(mqtt, id).is_none());
    let others = unnumbered.sorted().dedup().map(|&id| {
        // Such a rule has no words of its own, so the case that did worst by it lends its title.
        let cases = runs.iter().flat_map(|(_, report)| &report.cases).filter(|case| case.mqtt == mqtt);
        let names = |rules: &[Rule]| rules.iter().any(|rule| rule.as_str() == id);
        let standings = cases.filter_map(|case| {
            let found = case.findings.iter().filter(|it| names(&it.rules)).map(|it| it.verdict).max();
            let cited = if case.is_judged() { Verdict::Pass } else { Verdict::Skipped };
            Some((found.or(names(&case.cites).then_some(cited))?, case.title.as_str()))
        });
        row(id, standings.min_by_key(|(verdict, _)| Reverse(*verdict)).map_or("", |(_, title)| title), None)
    });
    let others = others.collect_vec();
    if !others.is_empty() {
        chapters.push(("Rules without a number, promises and advice".into(), others));
    }
    Table { mqtt, columns, chapters }
}
