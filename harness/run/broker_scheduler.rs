//! Runs a broker's cases many at once, and finds the one that killed it if it dies.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tokio::sync::{Mutex, Semaphore};
use tokio::task::JoinSet;

use super::RunControl;
use super::attempts::{Attempts, Next};
use super::broker::BrokerSubject;
use super::timekeeping::play_on_time;
use crate::error::RigError;
use crate::exec::{ControlClient, unplayed};
use crate::model::{CaseResult, Finding, Judge, RunEvent, Symptom, Verdict};
use crate::rig::RunningRig;
use crate::scenario::Case;

/// With about three connections each, this stays under a broker's usual limit of 1,024 open files.
const MAX_OPEN_CASES: usize = 280;
/// Cases that are exchanging packets, not waiting for time to pass. More would only make each of them slower.
const MAX_WORKING_CASES: usize = 24;
const MAX_DEATHS: usize = 200;
/// For a broker that something else, such as systemd, starts again.
const RETURN_WITHIN: Duration = Duration::from_secs(3);

pub struct BrokerScheduler {
    subject: Arc<BrokerSubject>,
    control: Arc<RunControl>,
    /// Present if the rig started the broker, and so can start it again.
    owner: Option<Arc<Mutex<RunningRig>>>,
    /// A connection of the harness's own. A result counts once a later ping on it has been answered, since to a
    /// case that expects a close, a crash looks like a pass.
    sentinel: Option<ControlClient>,
}

/// The cases that were running when the broker died, and those that had not begun.
struct Death {
    suspects: Vec<(Attempts, CaseResult)>,
    unstarted: Vec<Attempts>,
}

impl BrokerScheduler {
    pub fn new(
        subject: Arc<BrokerSubject>,
        control: Arc<RunControl>,
        owner: Option<Arc<Mutex<RunningRig>>>,
    ) -> Self {
        Self { subject, control, owner, sentinel: None }
    }

    /// An abort ends it at once, whatever it is waiting for.
    pub async fn run(self, cases: Vec<Case>, may_disturb: bool) {
        self.control.abort.clone().run_until_cancelled(self.run_all(cases, may_disturb)).await;
    }

    async fn run_all(mut self, cases: Vec<Case>, may_disturb: bool) {
        let (mut alone, mut together) = (Vec::new(), Vec::new());
        for case in cases {
            if !self.subject.versions.contains(&case.version) {
                self.skip(&case, format!("the broker does not speak MQTT {}", case.version));
            } else if !case.scenario.disturbing || self.subject.is_reference() {
                together.push(case);
            } else if may_disturb || self.owner.is_some() {
                alone.push(vec![Attempts::new(case)]);
            } else {
                self.skip(&case, "would disturb other clients; pass --disturbing".into());
            }
        }
        together.sort_by_cached_key(|case| Reverse(case.expected_waits()));
        // A stack. After a death the suspects are run again, in halves, until one kills the broker by itself.
        let mut batches =
            alone.into_iter().rev().chain([together.into_iter().map(Attempts::new).collect()]).collect_vec();
        let mut deaths = 0;
        while let Some(batch) = batches.pop() {
            let confirms = batch.len() == 1;
            let Some(Death { mut suspects, unstarted }) = self.run_batch(batch.into()).await else {
                continue;
            };
            deaths += 1;
            let revived = self.revive().await;
            batches.push(unstarted);
            if suspects.len() == 1 && (confirms || revived.is_err()) {
                self.control.finish(convicted(suspects.remove(0).1));
            }
            match revived {
                Ok(()) if deaths > MAX_DEATHS => {
                    let error = RigError::new(format!("the broker has died more than {MAX_DEATHS} times"));
                    return self.give_up(error, suspects, batches);
                }
                Ok(()) => {
                    let mut first = suspects.into_iter().map(|(attempts, _)| attempts).collect_vec();
                    batches.extend([first.split_off(first.len() / 2), first]);
                }
                Err(error) => return self.give_up(error, suspects, batches),
            }
        }
    }

    fn skip(&self, case: &Case, reason: String) {
        self.control.finish(unplayed(case, &self.subject.name, Verdict::Skipped, reason));
    }

    async fn run_batch(&mut self, mut queue: VecDeque<Attempts>) -> Option<Death> {
        let turns = Arc::new(Semaphore::new(MAX_WORKING_CASES));
        let (mut running, most) = (JoinSet::new(), self.control.jobs.unwrap_or(MAX_OPEN_CASES));
        loop {
            let may_begin = !queue.is_empty() && running.len() < most && !self.control.is_ending();
            if !may_begin && running.is_empty() {
                return None;
            }
            let first = tokio::select! {
                biased;
                Ok(turn) = turns.clone().acquire_owned(), if may_begin => {
                    let (attempts, subject, timing) = (queue.pop_front()?, self.subject.clone(), self.control.timing);
                    running.spawn(async move {
                        let result = play_on_time(&subject, &attempts.case, timing, Some(turn)).await;
                        (attempts, result)
                    });
                    let Some(finished) = running.try_join_next() else { continue };
                    finished
                }
                Some(finished) = running.join_next() => finished,
            };
            let finished = std::iter::once(first).chain(std::iter::from_fn(|| running.try_join_next()));
            let mut finished = finished
                .map(|joined| joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())))
                .collect_vec();
            if !self.is_alive().await {
                finished.extend(running.join_all().await);
                let (skipped, suspects): (Vec<_>, _) =
                    finished.into_iter().partition(|(_, result)| result.timeline.is_empty());
                return Some(Death {
                    suspects,
                    unstarted: skipped.into_iter().map(|(attempts, _)| attempts).chain(queue).collect(),
                });
            }
            for (attempts, result) in finished {
                match attempts.add(result, &self.control) {
                    Next::Again(attempts) => queue.push_front(attempts),
                    Next::Done(result) => self.control.finish(*result),
                }
            }
        }
    }

    async fn is_alive(&mut self) -> bool {
        if self.subject.is_reference() {
            return true;
        }
        if let Some(sentinel) = &mut self.sentinel
            && sentinel.ping().await.is_ok()
        {
            return true;
        }
        self.sentinel = self.subject.access.connect(self.subject.versions[0]).await.ok();
        self.sentinel.is_some()
    }

    async fn revive(&mut self) -> Result<(), RigError> {
        self.control.events.send(RunEvent::Note("the broker died during the run".into()));
        if let Some(owner) = &self.owner {
            owner.lock().await.restart_broker().await?;
        }
        let deadline = Instant::now() + self.control.timing.scaled(RETURN_WITHIN);
        while !self.is_alive().await {
            if Instant::now() >= deadline {
                let cure = "to find the case that kills it, let a rig start the broker (`broker.start`), or run with --jobs 1";
                return Err(RigError::new("the broker stopped answering, and did not come back").cure(cure));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    fn give_up(&self, error: RigError, suspects: Vec<(Attempts, CaseResult)>, batches: Vec<Vec<Attempts>>) {
        let unjudged = !suspects.is_empty() || batches.iter().any(|batch| !batch.is_empty());
        for (_, mut result) in suspects {
            result.void("the broker died while this case and others were running".into());
            self.control.finish(result);
        }
        for attempts in batches.into_iter().flatten() {
            self.control.finish(unplayed(
                &attempts.case,
                &self.subject.name,
                Verdict::Error,
                "the broker had died",
            ));
        }
        if unjudged {
            self.control.events.send(RunEvent::RigFault(error));
        }
    }
}

/// A close that was a crash proves nothing, so the case keeps none of its passes.
fn convicted(mut result: CaseResult) -> CaseResult {
    (result.verdict, result.reason, result.passed) = (Verdict::Fail, None, Vec::new());
    let finding = Finding {
        verdict: Verdict::Fail,
        rules: Vec::new(),
        judge: Judge::Step,
        source: result.source.clone(),
        symptom: Symptom::BrokerDied,
        step: None,
        expected: "the broker to go on serving other clients".into(),
        seen: "it stopped answering during this case, which ran alone".into(),
        evidence: None,
    };
    let unsure = Finding {
        verdict: Verdict::Inconclusive,
        rules: result.cites.clone(),
        symptom: Symptom::NotReached,
        ..finding.clone()
    };
    result.findings = [finding].into_iter().chain((!unsure.rules.is_empty()).then_some(unsure)).collect();
    result
}
