//! Runs a broker's cases many at once, has their failures confirmed, and finds the case that killed it if it dies.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use itertools::Itertools;
use tokio::sync::{Mutex, Semaphore};
use tokio::task::JoinSet;

use super::RunControl;
use super::attempts::{Attempts, Next, Unfinished};
use super::broker::BrokerSubject;
use super::confirmation::{Confirmation, Ruling, Wave, joined};
use super::crowd::Crowd;
use super::farewell::with_farewell;
use super::sentinel::Sentinel;
use super::strays::Strays;
use super::suspects::{Hearing, Suspects, acquitted, needs_confirming, unconfirmed};
use super::timekeeping::play_on_time;
use crate::error::RigError;
use crate::exec::unplayed;
use crate::model::text::counted;
use crate::model::{CaseResult, Finding, Judge, RunEvent, Symptom, Verdict};
use crate::rig::RunningRig;
use crate::scenario::Case;

const MAX_DEATHS: usize = 200;

pub struct BrokerScheduler {
    subject: Arc<BrokerSubject>,
    control: Arc<RunControl>,
    /// Present if the rig started the broker, and so can start it again.
    owner: Option<Arc<Mutex<RunningRig>>>,
    /// A result counts once it has later found the broker alive, since to a case that expects a close, a crash looks
    /// like a pass.
    sentinel: Sentinel,
    /// A stack. After a death the cases that were running are run again, in halves, until one kills the broker.
    batches: Vec<Vec<Attempts>>,
    crowd: Crowd,
    suspects: Suspects,
    confirmation: Confirmation,
    strays: Strays,
}

struct Death {
    running: Vec<(Attempts, CaseResult)>,
    /// The one case was run by itself on purpose.
    by_itself: bool,
    /// Cases that have ended since were running too.
    has_company: bool,
}

impl BrokerScheduler {
    pub fn new(
        subject: Arc<BrokerSubject>,
        control: Arc<RunControl>,
        owner: Option<Arc<Mutex<RunningRig>>>,
    ) -> Self {
        Self {
            sentinel: Sentinel::new(subject.clone()),
            batches: Vec::new(),
            crowd: Crowd::new(control.jobs),
            suspects: Suspects::default(),
            confirmation: Confirmation::new(subject.clone(), control.timing),
            strays: Strays::default(),
            subject,
            control,
            owner,
        }
    }

    /// An abort ends it at once, whatever it is waiting for.
    pub async fn run(mut self, cases: Vec<Case>, may_disturb: bool) {
        let unfinished = Unfinished::default();
        self.plan(cases, may_disturb, &unfinished);
        self.control.abort.clone().run_until_cancelled(self.run_all()).await;
        self.batches.clear();
        let held =
            self.suspects.release_all().map(|(attempts, result)| attempts.end_with(unconfirmed(result)));
        held.for_each(|result| self.control.finish(result));
        unfinished.gather().await.into_iter().for_each(|result| self.control.finish(result));
        if let cases @ 2.. = self.strays.cases() {
            self.note(format!(
                "other cases' messages strayed into {cases} cases; the first is charged with it"
            ));
        }
    }

    fn plan(&mut self, cases: Vec<Case>, may_disturb: bool, unfinished: &Unfinished) {
        let (mut alone, mut together) = (Vec::new(), Vec::new());
        for case in cases {
            if !self.subject.versions.contains(&case.version) {
                self.skip(&case, format!("the broker does not speak MQTT {}", case.version));
            } else if !case.scenario.disturbing || self.subject.is_reference() {
                together.push(unfinished.attempts_at(case));
            } else if may_disturb || self.owner.is_some() {
                alone.push(vec![unfinished.attempts_at(case)]);
            } else {
                self.skip(&case, "would disturb other clients; pass --disturbing".into());
            }
        }
        together.sort_by_cached_key(|attempts| Reverse(attempts.case.expected_waits()));
        self.batches = alone.into_iter().rev().chain([together]).collect();
    }

    async fn run_all(&mut self) {
        let mut deaths = 0;
        loop {
            let is_due = self.batches.is_empty() || self.must_confirm() || self.confirmation.has_begun();
            let outcome = if is_due && self.suspects.count() > 0 {
                self.confirm().await
            } else if let Some(batch) = self.batches.pop() {
                self.run_batch(batch.into()).await
            } else {
                return;
            };
            let Err(Death { mut running, by_itself, has_company }) = outcome else { continue };
            deaths += 1;
            self.confirmation.drop_head_start();
            let farewell = match &self.owner {
                Some(owner) => owner.lock().await.broker_farewell().await,
                None => None,
            };
            let revived = self.revive().await;
            if running.len() == 1 && (by_itself || revived.is_err() && !has_company) {
                let (attempts, result) = running.remove(0);
                self.control.finish(attempts.end_with(with_farewell(convicted(result), farewell)));
            }
            match revived {
                Ok(()) if deaths > MAX_DEATHS => {
                    let error = RigError::new(format!("the broker has died more than {MAX_DEATHS} times"));
                    return self.give_up(error, running);
                }
                Ok(()) => {
                    let mut first = running.into_iter().map(|(attempts, _)| attempts).collect_vec();
                    self.batches.extend([first.split_off(first.len() / 2), first]);
                }
                Err(error) => return self.give_up(error, running),
            }
        }
    }

    fn skip(&self, case: &Case, reason: String) {
        self.control.finish(unplayed(case, &self.subject.name, Verdict::Skipped, reason));
    }

    fn note(&self, text: String) {
        self.control.events.send(RunEvent::Note(text));
    }

    /// No further case may join the crowd before the suspects have been heard.
    fn must_confirm(&self) -> bool {
        self.suspects.count() > 0 && self.crowd.is_in_doubt()
            || self.control.fail_fast && self.suspects.any_is_grave()
    }

    /// What it does not begin goes back on the stack.
    async fn run_batch(&mut self, mut queue: VecDeque<Attempts>) -> Result<(), Death> {
        let all_turns = self.crowd.most_working;
        let (by_itself, turns) = (queue.len() == 1, Arc::new(Semaphore::new(all_turns)));
        if queue.len().min(self.crowd.most_open) > 1 {
            self.sentinel.take_post().await;
        }
        let (mut running, mut has_company, mut overloaded) = (JoinSet::new(), false, false);
        loop {
            let goes_on = !queue.is_empty() && !self.control.is_ending();
            let may_begin =
                goes_on && running.len() < self.crowd.most_open && !overloaded && !self.must_confirm();
            if !may_begin && running.is_empty() {
                self.batches.extend(goes_on.then(|| queue.into()));
                return Ok(());
            }
            let first = tokio::select! {
                biased;
                Ok(turn) = turns.clone().acquire_owned(), if may_begin => {
                    let Some(attempts) = queue.pop_front() else { continue };
                    let (subject, timing) = (self.subject.clone(), self.control.timing);
                    has_company = !running.is_empty();
                    running.spawn(async move {
                        let playing = Box::pin(play_on_time(&subject, &attempts.case, timing, Some(turn)));
                        let result = attempts.watch(playing).await;
                        (attempts, result)
                    });
                    self.crowd.note_open(running.len());
                    let Some(finished) = running.try_join_next() else { continue };
                    finished
                }
                Some(finished) = running.join_next() => finished,
            };
            let finished = std::iter::once(first).chain(std::iter::from_fn(|| running.try_join_next()));
            let mut finished = finished.map(joined).collect_vec();
            let lives = match running.is_empty() {
                true => self.sentinel.is_whole().await,
                false => self.sentinel.is_alive().await,
            };
            if !lives {
                finished.extend(std::mem::take(&mut running).join_all().await);
                overloaded = has_company && self.sentinel.was_only_slow().await;
                if !overloaded {
                    let (skipped, running): (Vec<_>, _) =
                        finished.into_iter().partition(|(_, result)| result.timeline.is_empty());
                    self.batches
                        .push(skipped.into_iter().map(|(attempts, _)| attempts).chain(queue).collect());
                    return Err(Death { running, by_itself, has_company });
                }
                self.crowd.thin();
                self.note_thinning("stopped answering for a while");
            }
            for (attempts, result) in finished {
                if has_company && self.strays.spoil_pass(&result) {
                    self.batches.insert(0, vec![attempts]);
                    continue;
                }
                if result.verdict == Verdict::Pass {
                    self.confirmation.note_pass(&attempts.case, &result);
                }
                if has_company && needs_confirming(&result) {
                    self.crowd.note_suspect(&result);
                    self.suspects.hold(attempts, result);
                    continue;
                }
                if let Some(attempts) = self.count_in(attempts, result) {
                    queue.push_front(attempts);
                }
            }
            if queue.is_empty() && !running.is_empty() && turns.available_permits() == all_turns {
                for suspect in self.suspects.due(false) {
                    let case = &self.suspects.attempts(suspect).case;
                    self.confirmation.offer_head_start(suspect, case, running.len(), self.crowd.most_open);
                }
            }
        }
    }

    fn note_thinning(&self, why: &str) {
        let most = counted(self.crowd.most_open, "case");
        self.note(format!("the broker {why}, so the run went on with {most} at a time"));
    }

    /// Settles every suspect, and thins the crowd if many of them pass without it.
    async fn confirm(&mut self) -> Result<(), Death> {
        let (suspects, mut acquittals) = (self.suspects.count(), 0);
        self.control.events.send(RunEvent::Progress(format!("confirming {}", counted(suspects, "finding"))));
        let (mut again, mut alone) = (Vec::new(), Vec::new());
        let outcome = loop {
            let was_wary = self.confirmation.is_wary();
            let case_of = |suspect| self.suspects.attempts(suspect).case.clone();
            let wave = if let Some(suspect) = alone.pop() {
                self.confirmation.run_alone(suspect, case_of(suspect)).await
            } else {
                let due = self.suspects.due(was_wary).into_iter().map(|it| (it, case_of(it))).collect();
                self.confirmation.run_wave(due, self.crowd.most_open).await
            };
            if wave.reruns.is_empty() {
                for (attempts, result) in self.suspects.release_all() {
                    again.extend(self.count_in(attempts, result));
                }
                break Ok(());
            }
            if !self.sentinel.is_whole().await {
                let by_itself = wave.reruns.len() == 1;
                let running =
                    wave.reruns.into_iter().map(|it| (self.suspects.remove(it.suspect).0, it.result));
                break Err(Death { running: running.collect(), by_itself, has_company: !by_itself });
            }
            for (ruling, suspect, second) in self.rulings(wave, was_wary) {
                let settle: fn(CaseResult, CaseResult) -> CaseResult = match ruling {
                    Ruling::StandsIfSeenAlone if !self.suspects.was_seen_alone(suspect) => {
                        if !alone.iter().any(|&other| self.suspects.share_a_charge(suspect, other)) {
                            alone.push(suspect);
                        }
                        continue;
                    }
                    Ruling::Stands | Ruling::StandsIfSeenAlone => |first, _| first,
                    Ruling::Replaced => |_, second| second,
                    Ruling::Acquitted => acquitted,
                    Ruling::StandsForItsCharge => {
                        self.suspects.confirm_charge(suspect);
                        continue;
                    }
                    Ruling::AgainAlone => {
                        alone.push(suspect);
                        continue;
                    }
                    Ruling::Again => continue,
                };
                let (attempts, first) = self.suspects.remove(suspect);
                acquittals += usize::from(matches!(ruling, Ruling::Acquitted));
                again.extend(self.count_in(attempts, settle(first, second)));
            }
        };
        self.batches.extend((!again.is_empty()).then_some(again));
        if self.crowd.review(suspects, acquittals) && self.batches.iter().any(|batch| batch.len() > 1) {
            self.note_thinning(&format!("failed {acquittals} cases only among others"));
        }
        outcome
    }

    fn rulings(&mut self, wave: Wave, was_wary: bool) -> Vec<(Ruling, usize, CaseResult)> {
        let hearings = wave.reruns.iter().map(|it| self.suspects.hear(it.suspect, &it.result)).collect_vec();
        for (rerun, &hearing) in wave.reruns.iter().zip(&hearings) {
            if wave.alone && hearing == Hearing::Same {
                self.suspects.note_seen_alone(rerun.suspect);
            }
            self.confirmation.note_hearing(
                &self.suspects.attempts(rerun.suspect).case,
                &wave,
                rerun,
                hearing,
            );
        }
        let rule = |(rerun, hearing)| self.confirmation.rule(&wave, rerun, hearing, was_wary);
        let rulings = wave.reruns.iter().zip(hearings).map(rule).collect_vec();
        rulings.into_iter().zip(wave.reruns).map(|(ruling, it)| (ruling, it.suspect, it.result)).collect()
    }

    /// Returns the case if it is to be repeated.
    fn count_in(&mut self, attempts: Attempts, mut result: CaseResult) -> Option<Attempts> {
        self.strays.charge_once(&mut result);
        match attempts.add(result, &self.control) {
            Next::Again(attempts) => Some(attempts),
            Next::Done(result) => {
                self.control.finish(*result);
                None
            }
        }
    }

    async fn revive(&mut self) -> Result<(), RigError> {
        self.note("the broker died during the run".into());
        if let Some(owner) = &self.owner {
            owner.lock().await.restart_broker().await?;
        }
        self.sentinel.await_return(self.control.timing).await
    }

    fn give_up(&mut self, error: RigError, running: Vec<(Attempts, CaseResult)>) {
        let batches = std::mem::take(&mut self.batches);
        let unjudged = !running.is_empty() || batches.iter().any(|batch| !batch.is_empty());
        for (attempts, mut result) in running {
            result.void("the broker died while this case and others were running".into());
            self.control.finish(attempts.end_with(result));
        }
        for attempts in batches.into_iter().flatten() {
            let last = unplayed(&attempts.case, &self.subject.name, Verdict::Error, "the broker had died");
            self.control.finish(attempts.end_with(last));
        }
        if unjudged {
            self.control.events.send(RunEvent::RigFault(error));
        }
    }
}

/// A close that was a crash proves nothing, so the case keeps none of its passes.
pub(super) fn convicted(mut result: CaseResult) -> CaseResult {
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
