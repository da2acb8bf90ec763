//! Each statement's verdict, from the cases that bear on it.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use crate::model::{CaseResult, Report, RuleResult, RuleVerdict, Tally, Verdict};
use crate::spec::Role;
use crate::spec::catalogue::{self, Statement};
use crate::wire::Version;

#[derive(Default)]
struct Evidence<'a> {
    tally: Tally,
    worst: Option<Verdict>,
    unwaived: bool,
    skip_reason: Option<&'a str>,
    rig_fault: bool,
}

type Ledger<'a> = HashMap<&'a str, Evidence<'a>>;

/// The numbered statements and the other rules, for the subjects whose name is `wanted`.
pub fn aggregate(report: &Report, wanted: impl Fn(&str) -> bool) -> (Vec<RuleResult>, Vec<RuleResult>) {
    let cases = || report.cases.iter().filter(|case| wanted(&case.subject));
    let subjects = report.subjects.iter().filter(|subject| wanted(&subject.name));
    let judged: BTreeSet<(Role, Version)> = subjects
        .flat_map(|subject| subject.mqtt.iter().map(|&mqtt| (subject.role, mqtt)))
        .chain(cases().map(|case| (case.role, case.mqtt)))
        .collect();

    let (mut numbered, mut others) = (Vec::new(), Vec::new());
    for (role, mqtt) in judged {
        let mut ledger = Ledger::new();
        cases()
            .filter(|case| (case.role, case.mqtt) == (role, mqtt))
            .for_each(|case| enter(&mut ledger, case));
        let result = |id: &str, evidence: Evidence, statement: Option<&Statement>| {
            let (verdict, reason) = verdict_of(&evidence, role, statement);
            let waived = evidence.worst >= Some(Verdict::Inconclusive) && !evidence.unwaived;
            RuleResult { mqtt, id: id.to_owned(), role, verdict, reason, waived, cases: evidence.tally }
        };
        for statement in catalogue::statements(mqtt) {
            let evidence = ledger.remove(statement.id.as_str()).unwrap_or_default();
            numbered.push(result(&statement.id, evidence, Some(statement)));
        }
        let rest = ledger.into_iter().sorted_by_key(|(id, _)| *id);
        others.extend(rest.map(|(id, evidence)| result(id, evidence, None)));
    }
    (numbered, others)
}

fn enter<'a>(ledger: &mut Ledger<'a>, case: &'a CaseResult) {
    if !case.is_judged() {
        for rule in &case.cites {
            let evidence = ledger.entry(rule.as_str()).or_default();
            if case.verdict == Verdict::Skipped {
                evidence.tally.skipped += 1;
                evidence.skip_reason = evidence.skip_reason.or(case.reason.as_deref());
            } else {
                evidence.tally.unreached += 1;
                evidence.rig_fault = true;
            }
        }
        return;
    }
    let mut found = Vec::new();
    for finding in &case.findings {
        for rule in &finding.rules {
            let evidence = ledger.entry(rule.as_str()).or_default();
            evidence.worst = evidence.worst.max(Some(finding.verdict));
            evidence.unwaived |= finding.verdict >= Verdict::Inconclusive && !case.waived;
            if !found.contains(&rule) {
                found.push(rule);
                evidence.tally.found += 1;
            }
        }
    }
    for rule in case.passed.iter().filter(|rule| !found.contains(rule)) {
        ledger.entry(rule.as_str()).or_default().tally.passed += 1;
    }
    for rule in case.monitored.iter().filter(|rule| !found.contains(rule)) {
        ledger.entry(rule.as_str()).or_default().tally.monitored += 1;
    }
    for rule in case.cites.iter().filter(|rule| !found.contains(rule) && !case.passed.contains(rule)) {
        ledger.entry(rule.as_str()).or_default().tally.unreached += 1;
    }
}

fn verdict_of(
    evidence: &Evidence,
    role: Role,
    statement: Option<&Statement>,
) -> (RuleVerdict, Option<String>) {
    match evidence.worst {
        Some(Verdict::Fail) => return (RuleVerdict::Fail, None),
        Some(Verdict::Inconclusive) => return (RuleVerdict::Inconclusive, None),
        Some(Verdict::Warn) => return (RuleVerdict::Warn, None),
        _ => {}
    }
    if statement.is_some_and(|statement| !statement.binds.contains(&role)) {
        return (RuleVerdict::NotApplicable, Some(format!("It does not bind a {role}.")));
    }
    // Steps check the receiving half of a statement, and the monitor the sending half.
    let halves = statement.is_some_and(|statement| statement.halves.contains(&role));
    let tally = &evidence.tally;
    let half_seen = match (tally.passed > 0, tally.monitored > 0) {
        (false, false) => None,
        (true, false) if halves => {
            Some("Only its receiving half was checked: the subject sent no such packet.")
        }
        (false, true) if halves => Some("Only its sending half was checked."),
        _ => return (RuleVerdict::Pass, None),
    };
    let (verdict, why) = if tally.passed > 0 {
        (RuleVerdict::Untested, None)
    } else if evidence.rig_fault {
        (RuleVerdict::Untested, Some("A rig fault stopped its cases."))
    } else if tally.skipped > 0 {
        (RuleVerdict::Skipped, evidence.skip_reason.or(Some("Its cases were skipped.")))
    } else if tally.unreached > 0 {
        (RuleVerdict::Untested, Some("Its cases ended without reaching the check."))
    } else {
        let unseen = statement.and_then(|statement| statement.unseen.get(&role));
        (
            RuleVerdict::Untested,
            unseen.map(String::as_str).or(half_seen.is_none().then_some("No case in this run checks it.")),
        )
    };
    (verdict, Some(half_seen.into_iter().chain(why).join(" ")))
}

/// The statements of one role and version.
pub struct Coverage<'a> {
    pub role: Role,
    pub mqtt: Version,
    pub statements: &'a [RuleResult],
}

impl<'a> Coverage<'a> {
    pub fn of(report: &'a Report) -> impl Iterator<Item = Self> {
        let groups = report.statements.chunk_by(|a, b| (a.role, a.mqtt) == (b.role, b.mqtt));
        groups.map(|statements| Self { role: statements[0].role, mqtt: statements[0].mqtt, statements })
    }

    pub fn count(&self, verdict: RuleVerdict) -> usize {
        self.statements.iter().filter(|statement| statement.verdict == verdict).count()
    }

    pub fn applicable(&self) -> usize {
        self.statements.len() - self.count(RuleVerdict::NotApplicable)
    }

    /// Those that passed, failed or warned.
    pub fn judged(&self) -> usize {
        [RuleVerdict::Pass, RuleVerdict::Fail, RuleVerdict::Warn]
            .map(|verdict| self.count(verdict))
            .iter()
            .sum()
    }
}
