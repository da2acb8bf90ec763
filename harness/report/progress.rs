//! What the user sees while a run goes on: a bar on a terminal, plain lines elsewhere.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::terminal::{DIM, Verbosity, paint, print, style};
use crate::analysis::account::Scene;
use crate::analysis::faults;
use crate::model::text::{counted, duration, printable};
use crate::model::{CaseResult, Plan, Subject, Verdict};

/// Off a terminal, so that a CI job neither looks hung nor is ended for its silence.
const SIGN_OF_LIFE: Duration = Duration::from_secs(15);
/// Symptoms that are announced as they appear; the rest wait for the summary.
const MOST_ANNOUNCED: usize = 20;

pub struct Progress {
    verbosity: Verbosity,
    bar: ProgressBar,
    planned: usize,
    done: usize,
    failed: usize,
    announced: HashSet<String>,
    last_line: Instant,
}

impl Progress {
    pub fn new(verbosity: Verbosity) -> Self {
        let (bar, announced, last_line) = (ProgressBar::hidden(), HashSet::new(), Instant::now());
        Self { verbosity, bar, planned: 0, done: 0, failed: 0, announced, last_line }
    }

    pub fn started(&mut self, plan: &Plan) {
        self.planned = plan.cases;
        if plan.cases == 0 || self.verbosity <= Verbosity::Quiet {
            return;
        }
        let filter = plan.filter.iter().map(|filter| format!(" ({})", printable(filter)));
        let forecast =
            plan.expected_duration.map(|it| format!(", about {}", duration(it.as_millis() as u64)));
        self.line(format!("Running {}{}", counted(plan.cases, "case"), filter.chain(forecast).join("")));
        let look = ProgressStyle::with_template("{elapsed:>4} [{bar:24}] {pos}/{len} {prefix}{wide_msg}");
        self.bar = ProgressBar::new(plan.cases as u64)
            .with_style(look.expect("a fixed template").progress_chars("=> "));
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(250));
        }
    }

    pub fn subject(&mut self, subject: &Subject) {
        let about =
            [&subject.software, &subject.firmware_version].into_iter().flatten().chain([&subject.address]);
        let about = about.filter(|fact| !fact.is_empty()).join(", ");
        self.line(format!("Judging {} {}", printable(&subject.name), paint(DIM, &format!("({about})"))));
    }

    pub fn doing(&mut self, text: &str) {
        if self.bar.is_hidden() {
            self.line(paint(DIM, text))
        } else {
            self.bar.set_message(printable(text).into_owned())
        }
    }

    pub fn note(&mut self, text: &str) {
        self.line(format!("{} {}", paint(DIM, "note:"), printable(text)));
    }

    pub fn case(&mut self, case: &CaseResult) {
        self.done += 1;
        let went_wrong = case.is_failure() || case.verdict == Verdict::Error;
        if went_wrong {
            self.failed += 1;
            self.bar.set_prefix(format!("{} not passed  ", self.failed));
        }
        self.bar.inc(1);
        self.bar.set_message(printable(&case.id).into_owned());

        let worst = faults(case).find(|finding| finding.verdict == case.verdict);
        let why = worst.map(|finding| Scene::of(case, finding).sentence()).or(case.reason.clone());
        let why = why.as_ref().and_then(|text| text.lines().next()).unwrap_or_default();
        let kind = worst.map_or_else(|| why.to_owned(), |finding| finding.symptom.id());
        let is_news = went_wrong && self.announced.len() < MOST_ANNOUNCED && self.announced.insert(kind);
        if is_news || self.verbosity == Verbosity::Verbose {
            let verdict = paint(style(case.verdict), &format!("{:>12}", case.verdict.as_str()));
            let why = if why.is_empty() { duration(case.duration_ms) } else { why.to_owned() };
            self.line(format!("{verdict} {}  {}", printable(&case.id), paint(DIM, &why)));
        } else if self.bar.is_hidden() && self.done < self.planned && self.last_line.elapsed() > SIGN_OF_LIFE
        {
            self.line(format!("{} of {} done, {} not passed", self.done, self.planned, self.failed));
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn line(&mut self, text: String) {
        self.last_line = Instant::now();
        if self.verbosity > Verbosity::Quiet {
            self.bar.suspend(|| print(&(text + "\n")));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
