//! Plays the suite on a legal variant, and gathers the cases that wrong it.

use std::sync::Arc;

use futures_util::future::try_join_all;
use itertools::Itertools;
use tokio::sync::{OnceCell, Semaphore};

use super::bench::Bench;
use super::plant::{Plant, Trace};
use super::prove::first_trouble;
use super::variant::Variant;
use crate::error::{Error, InputError, RigError};
use crate::exec::{Clock, Conditions, Timing};
use crate::link::relay::Filter;
use crate::model::{CaseResult, Happening, Mode, Verdict};
use crate::run::{BrokerSubject, Medium};
use crate::scenario::Case;

/// How many rows of a scenario's matrix one variant is tried on. Each variant takes other rows.
const ROWS: usize = 4;
/// Few of these cases only wait, as a defect's do, so fewer are open at once than the bench allows.
const MAX_LIVE_CASES: usize = 64;

/// What came of one variant.
pub struct Survey {
    pub variant: Arc<Variant>,
    /// The cases that it could touch and that were judged, and those of them that warned.
    pub judged: usize,
    pub warned: usize,
    pub skipped: usize,
    /// Each case that failed or was inconclusive, with its first finding.
    pub wronged: Vec<(String, Verdict, String)>,
    pub mistake: Option<InputError>,
    rules_acted: bool,
    options_acted: bool,
}

impl Survey {
    fn new(variant: Arc<Variant>) -> Self {
        let (rules_acted, options_acted) = (variant.alteration.is_empty(), variant.reference.is_none());
        let (wronged, mistake) = (Vec::new(), None);
        Self { variant, judged: 0, warned: 0, skipped: 0, wronged, mistake, rules_acted, options_acted }
    }

    pub fn has_acted(&self) -> bool {
        self.rules_acted && self.options_acted && self.judged > 0
    }

    pub fn is_clean(&self) -> bool {
        self.has_acted() && self.wronged.is_empty() && self.mistake.is_none()
    }

    fn add(&mut self, mut result: CaseResult, trace: &Trace) {
        let acted = trace.acted.get().is_some();
        self.rules_acted |= acted;
        self.mistake = self.mistake.take().or_else(|| trace.mistake.get().cloned());
        match result.verdict {
            Verdict::Skipped => return self.skipped += 1,
            Verdict::Pass | Verdict::Warn if !acted && self.variant.reference.is_none() => return,
            Verdict::Pass => {}
            Verdict::Warn => self.warned += 1,
            verdict => {
                result.findings.retain(|finding| finding.verdict != Verdict::Warn);
                self.wronged.push((result.id.clone(), verdict, first_trouble(&result)));
            }
        }
        self.judged += 1;
    }
}

struct Candidate {
    case: Case,
    /// The case on sockets, without any variant.
    control: OnceCell<CaseResult>,
}

pub struct Surveyor {
    bench: Bench,
    /// By scenario and version.
    matrices: Vec<Vec<Candidate>>,
    rows: usize,
    cores: Semaphore,
    live_places: Semaphore,
}

impl Surveyor {
    pub fn new(bench: Bench, cases: Vec<Case>, all_cases: bool) -> Self {
        let playable = cases
            .into_iter()
            .filter(|case| case.scenario.modes.contains(&Mode::Agent) && !case.scenario.is_long());
        let matrices = playable.chunk_by(|case| (case.scenario.id.clone(), case.version));
        let candidate = |case| Candidate { case, control: OnceCell::new() };
        Self {
            bench,
            matrices: matrices.into_iter().map(|(_, cases)| cases.map(candidate).collect()).collect(),
            rows: if all_cases { usize::MAX } else { ROWS },
            live_places: Semaphore::new(MAX_LIVE_CASES),
            cores: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
        }
    }

    pub async fn survey(&self, variant: Arc<Variant>) -> Result<Survey, Error> {
        let sample = self.sample(&variant);
        if variant.needs_sockets {
            let trials =
                try_join_all(sample.iter().map(|candidate| self.try_live(candidate, &variant))).await?;
            let mut survey = Survey::new(variant);
            trials.into_iter().flatten().for_each(|(result, trace)| survey.add(result, &trace));
            return Ok(survey);
        }
        let cases = sample.into_iter().map(|candidate| candidate.case.clone()).collect_vec();
        let _core = self.cores.acquire().await;
        let task = tokio::task::spawn_blocking(move || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
            let runtime =
                runtime.map_err(|error| RigError::new(format!("cannot start a runtime: {error}")))?;
            runtime.block_on(survey_in_memory(variant, &cases))
        });
        Ok(task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))?)
    }

    /// The same on every run.
    fn sample(&self, variant: &Variant) -> Vec<&Candidate> {
        let mut random = fastrand::Rng::with_seed(crc32fast::hash(variant.name.as_bytes()).into());
        let fits = |Candidate { case, .. }: &Candidate| {
            // These get a broker of their own, which would not have the variant's options.
            let has_own_broker = case.scenario.disturbing || case.scenario.reference.is_some();
            (case.scenario.subject, case.version) == (variant.role, variant.version)
                && !(has_own_broker && variant.reference.is_some())
        };
        let matrices = self.matrices.iter().filter(|rows| rows.first().is_some_and(fits));
        matrices.flat_map(|rows| random.choose_multiple(rows, self.rows.min(rows.len()))).collect()
    }

    /// None if the variant cannot touch the case.
    async fn try_live(
        &self,
        candidate: &Candidate,
        variant: &Variant,
    ) -> Result<Option<(CaseResult, Arc<Trace>)>, Error> {
        let Candidate { case, control } = candidate;
        let _place = self.live_places.acquire().await;
        let control = control.get_or_try_init(|| self.bench.run(case, || None)).await?;
        // The relay cannot read what TLS hides.
        let is_hidden = control.connections.iter().any(|connection| connection.transport == "tls");
        if is_hidden || !Plant::new(variant.alteration.clone()).would_act(control) {
            return Ok(None);
        }
        let mut trace = Arc::default();
        let mut plant = || {
            let plant = Plant::new(variant.alteration.clone());
            trace = plant.trace();
            Some(plant)
        };
        let mut result = self.bench.run(case, &mut plant).await?;
        // In real time a busy host can fail any case once.
        if result.verdict > Verdict::Warn {
            result = self.bench.run(case, &mut plant).await?;
        }
        Ok(Some((result, trace)))
    }
}

/// On a paused clock, so that timers cost nothing and the host's load changes nothing.
async fn survey_in_memory(variant: Arc<Variant>, cases: &[Case]) -> Result<Survey, RigError> {
    let options = variant.reference.clone().unwrap_or_default();
    let (varied, usual) =
        (BrokerSubject::reference_with(options, Medium::Memory).await?, BrokerSubject::in_memory().await?);
    let mut survey = Survey::new(variant.clone());
    for (seed, case) in (0..).zip(cases) {
        let (result, trace) = play(&varied, &variant, case, seed).await;
        if !survey.options_acted {
            survey.options_acted = !frames(&result).eq(frames(&play(&usual, &variant, case, seed).await.0));
        }
        survey.add(result, &trace);
    }
    Ok(survey)
}

async fn play(broker: &BrokerSubject, variant: &Variant, case: &Case, seed: u64) -> (CaseResult, Arc<Trace>) {
    let plant = Plant::new(variant.alteration.clone());
    let trace = plant.trace();
    let filter = (!variant.alteration.is_empty()).then(|| Box::new(plant) as Box<dyn Filter>);
    let clock = Clock::starting_at(jiff::Timestamp::UNIX_EPOCH);
    (
        broker
            .play(case, Conditions { clock, seed, ..Conditions::live(Timing::default()) }, filter, None)
            .await,
        trace,
    )
}

fn frames(result: &CaseResult) -> impl Iterator<Item = &bytes::Bytes> {
    result.timeline.iter().filter_map(|event| match &event.what {
        Happening::Packet { frame, .. } => Some(&frame.bytes),
        _ => None,
    })
}
