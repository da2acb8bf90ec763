//! The search, for each rule that a defect declares, for a case that catches it.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use futures_util::future::try_join_all;
use itertools::Itertools;
use tokio::sync::OnceCell;

use super::bench::Bench;
use super::file::Defect;
use super::plant::Plant;
use crate::error::{Error, InputError};
use crate::model::{CaseResult, Finding, Mode, Verdict};
use crate::scenario::{Case, Outline};
use crate::spec::{Rule, monitor};
use crate::wire::Version;

/// Cases are tried in growing batches, so that an early witness costs little and a late one little time.
const BATCHES: [usize; 4] = [2, 6, 24, 96];

/// What came of one declared rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detection {
    NoCase,
    NeverActed,
    Skipped { case: String, why: String },
    Mistake(String),
    Unnoticed { case: String },
    StoppedEarly { case: String, why: String },
    ControlFailed { case: String, why: String },
    TooBlunt { case: String, also: Vec<Rule> },
    Caught { case: String },
}

pub struct Proof {
    pub defect: Arc<Defect>,
    /// In the order of the defect's `fails`.
    pub detections: Vec<Detection>,
}

impl Proof {
    pub fn is_complete(&self) -> bool {
        self.detections.iter().all(Detection::is_caught)
    }
}

struct Candidate {
    case: Case,
    cites: Vec<Rule>,
    /// The case without any defect.
    control: OnceCell<CaseResult>,
}

/// A case that ran with the defect planted.
struct Trial {
    result: CaseResult,
    acted: bool,
    mistake: Option<InputError>,
}

pub struct Prover {
    bench: Bench,
    /// In the order in which they are worth trying.
    candidates: Vec<Candidate>,
}

impl Prover {
    pub fn new(bench: Bench, cases: Vec<(Case, Outline)>) -> Self {
        // Quick cases first, and among them one from each scenario before a second from any.
        let mut taken = HashMap::<(String, Version), usize>::new();
        let playable = cases.into_iter().filter(|(case, _)| case.scenario.modes.contains(&Mode::Agent));
        let ranked = playable.map(|(case, outline)| {
            let turn = taken.entry((case.scenario.id.clone(), case.version)).or_default();
            *turn += 1;
            let rank = (case.scenario.is_long(), outline.waits.as_secs(), *turn);
            (rank, Candidate { cites: outline.cites(), case, control: OnceCell::new() })
        });
        let candidates = ranked.sorted_by_key(|(rank, _)| *rank).map(|(_, candidate)| candidate).collect();
        Self { bench, candidates }
    }

    pub async fn prove(&self, defect: Arc<Defect>) -> Result<Proof, Error> {
        let mut search = Search {
            prover: self,
            defect: &defect,
            tried: HashSet::new(),
            detections: vec![Detection::NoCase; defect.fails.len()],
        };
        let of_subject = self.candidates.iter().filter(|candidate| {
            (candidate.case.scenario.subject, candidate.case.version) == (defect.role, defect.version)
        });
        for (index, rule) in defect.fails.iter().enumerate() {
            let citing = of_subject.clone().filter(|candidate| candidate.cites.contains(rule));
            search.try_cases(index, citing.collect(), false).await?;
        }
        let judged = monitor::judged(defect.version, defect.role);
        for (index, rule) in defect.fails.iter().enumerate() {
            // The monitor does not list the sections that it cites.
            if judged.contains(rule) || rule.as_str().starts_with("section ") {
                search.try_cases(index, of_subject.clone().collect(), true).await?;
            }
        }
        Ok(Proof { detections: search.detections, defect })
    }

    async fn control<'a>(&self, candidate: &'a Candidate) -> Result<&'a CaseResult, Error> {
        candidate.control.get_or_try_init(|| self.bench.run(&candidate.case, || None)).await
    }
}

struct Search<'a> {
    prover: &'a Prover,
    defect: &'a Arc<Defect>,
    tried: HashSet<&'a str>,
    detections: Vec<Detection>,
}

impl<'a> Search<'a> {
    /// Tries cases until one catches the rule at `index`. With `screen`, only those in which the defect would act.
    async fn try_cases(
        &mut self,
        index: usize,
        mut cases: Vec<&'a Candidate>,
        screen: bool,
    ) -> Result<(), Error> {
        cases.retain(|candidate| !self.tried.contains(candidate.case.id.as_str()));
        let mut rest = &cases[..];
        for round in 0.. {
            if rest.is_empty() || self.detections[index].is_caught() {
                break;
            }
            // A long case is begun only once every quick one has failed to catch it.
            let alike =
                rest.iter().take_while(|it| it.case.scenario.is_long() == rest[0].case.scenario.is_long());
            let size = alike.take(BATCHES[round.min(BATCHES.len() - 1)]).count();
            let batch = rest.split_off(..size).unwrap_or_default();
            self.tried.extend(batch.iter().map(|candidate| candidate.case.id.as_str()));
            for detections in
                try_join_all(batch.iter().map(|candidate| self.try_case(candidate, screen))).await?
            {
                for (best, detection) in self.detections.iter_mut().zip(detections) {
                    if detection.rank() > best.rank() {
                        *best = detection;
                    }
                }
            }
        }
        Ok(())
    }

    /// What this case shows of each declared rule.
    async fn try_case(&self, candidate: &Candidate, screen: bool) -> Result<Vec<Detection>, Error> {
        let defect = self.defect;
        if screen {
            let control = self.prover.control(candidate).await?;
            if control.verdict != Verdict::Pass || !Plant::new(defect.alteration.clone()).would_act(control) {
                return Ok(vec![Detection::NeverActed; defect.fails.len()]);
            }
        }
        let mut trace = Arc::default();
        let plant = || {
            let plant = Plant::new(defect.alteration.clone());
            trace = plant.trace();
            Some(plant)
        };
        let result = self.prover.bench.run(&candidate.case, plant).await?;
        let trial =
            Trial { result, acted: trace.acted.get().is_some(), mistake: trace.mistake.get().cloned() };
        let mut detections: Vec<_> = defect.fails.iter().map(|rule| trial.detection(rule, defect)).collect();
        if detections.iter().any(Detection::is_caught) {
            let control = self.prover.control(candidate).await?;
            if control.verdict != Verdict::Pass {
                let failed =
                    Detection::ControlFailed { case: control.id.clone(), why: first_trouble(control) };
                detections.fill(failed);
            }
        }
        Ok(detections)
    }
}

impl Trial {
    fn detection(&self, rule: &Rule, defect: &Defect) -> Detection {
        let case = self.result.id.clone();
        let broken = |finding: &&Finding| matches!(finding.verdict, Verdict::Fail | Verdict::Warn);
        let findings = self.result.findings.iter().filter(broken);
        let is_caught = findings.clone().any(|finding| finding.rules.contains(rule));
        let failed =
            findings.filter(|finding| finding.verdict == Verdict::Fail).flat_map(|finding| &finding.rules);
        let undeclared =
            failed.filter(|rule| needs_declaring(rule, defect.version) && !defect.fails.contains(rule));
        let also: Vec<Rule> = undeclared.unique().cloned().collect();
        match (self.result.verdict, &self.mistake) {
            (Verdict::Skipped, _) => Detection::Skipped { case, why: first_trouble(&self.result) },
            (_, Some(mistake)) if !self.acted => Detection::Mistake(mistake.to_string()),
            _ if !self.acted => Detection::NeverActed,
            (Verdict::Pass, _) => Detection::Unnoticed { case },
            (verdict, _) if !is_caught || verdict == Verdict::Error => {
                Detection::StoppedEarly { case, why: first_trouble(&self.result) }
            }
            _ if !also.is_empty() => Detection::TooBlunt { case, also },
            _ => Detection::Caught { case },
        }
    }
}

/// Every rejection also checks the general rule to close, so no defect about one could avoid failing it.
fn needs_declaring(rule: &Rule, version: Version) -> bool {
    let general = if version == Version::V5 { "MQTT-4.13.1-1" } else { "MQTT-4.8.0-1" };
    rule.statement_id().is_some_and(|id| id != general)
}

pub(super) fn first_trouble(result: &CaseResult) -> String {
    let Some(finding) = result.findings.first() else { return result.reason.clone().unwrap_or_default() };
    let at = finding.source.as_ref().map(|source| format!("{source}: ")).unwrap_or_default();
    let rules = if finding.rules.is_empty() { "set-up".to_owned() } else { finding.rules.iter().join(", ") };
    format!("{at}{rules}: expected {}; saw {}", finding.expected, finding.seen)
}

impl Detection {
    pub fn is_caught(&self) -> bool {
        matches!(self, Self::Caught { .. })
    }

    /// How near it came. Of two equally near, the first one tried is kept.
    fn rank(&self) -> u8 {
        match self {
            Self::NoCase => 0,
            Self::Skipped { .. } => 1,
            Self::NeverActed => 2,
            Self::Mistake(_) => 3,
            Self::Unnoticed { .. } => 4,
            Self::StoppedEarly { .. } => 5,
            Self::ControlFailed { .. } => 6,
            Self::TooBlunt { .. } => 7,
            Self::Caught { .. } => 8,
        }
    }
}

impl fmt::Display for Detection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCase => write!(f, "no case checks it"),
            Self::Skipped { case, why } => write!(f, "its cases are skipped, such as {case}: {why}"),
            Self::NeverActed => write!(f, "the defect acts in none of the cases that could catch it"),
            Self::Mistake(mistake) => write!(f, "a rule of the defect could not be applied: {mistake}"),
            Self::Unnoticed { case } => write!(f, "the defect acts in {case}, which still passes"),
            Self::StoppedEarly { case, why } => write!(f, "{case} goes wrong in another way: {why}"),
            Self::ControlFailed { case, why } => {
                write!(f, "{case} does not pass even without the defect: {why}")
            }
            Self::TooBlunt { case, also } => {
                write!(f, "{case} also fails {}, which the defect does not declare", also.iter().join(", "))
            }
            Self::Caught { case } => write!(f, "caught by {case}"),
        }
    }
}
