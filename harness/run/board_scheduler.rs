//! Shares a device's cases among its boards. A board that is lost is set aside, and its case goes to another.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::RunControl;
use super::attempts::{Attempts, Next, Unfinished};
use super::confirmation::joined;
use super::device_network::DeviceNetwork;
use super::worker::BoardWorker;
use crate::error::RigError;
use crate::exec::unplayed;
use crate::model::{CaseResult, RunEvent, Subject, Verdict};
use crate::scenario::{Case, Facts};
use crate::wire::{Value, Version};

/// What a case of a shipped image takes besides its boot and its timers.
const RELEASE_OVERHEAD: Duration = Duration::from_secs(2);

enum News {
    Opened(Result<BoardWorker, RigError>),
    /// With no result if the run was abandoned.
    Played(BoardWorker, Attempts, Option<Result<Box<CaseResult>, RigError>>),
}

pub struct BoardScheduler {
    control: Arc<RunControl>,
    network: Arc<DeviceNetwork>,
    pub subject: Subject,
    judged_versions: Vec<Version>,
    /// Those of them that it speaks, and that a case is for.
    played_versions: Arc<[Version]>,
    idle: Vec<BoardWorker>,
    tasks: JoinSet<News>,
    playing: usize,
}

impl BoardScheduler {
    /// Returns as soon as one board is ready. The others join when they are.
    pub async fn open(
        network: Arc<DeviceNetwork>,
        control: Arc<RunControl>,
        cases: usize,
    ) -> Result<Self, RigError> {
        let mut tasks = JoinSet::new();
        let wanted =
            if network.spec.board().is_hosted() { cases * control.repeat as usize } else { usize::MAX };
        for _ in 0..network.spec.instances().min(wanted).min(control.jobs.unwrap_or(usize::MAX)).max(1) {
            let network = network.clone();
            tasks.spawn(async move { News::Opened(BoardWorker::open(network).await) });
        }
        let mut failures = Vec::new();
        while let Some(News::Opened(opened)) = tasks.join_next().await.map(joined) {
            match opened {
                Ok(worker) => {
                    failures.iter().for_each(|error| {
                        control.events.send(RunEvent::Note(format!("a board is left out: {error}")))
                    });
                    return Ok(Self {
                        control,
                        network,
                        subject: worker.subject.clone(),
                        judged_versions: Vec::new(),
                        played_versions: Arc::default(),
                        idle: vec![worker],
                        tasks,
                        playing: 0,
                    });
                }
                Err(error) => failures.push(error),
            }
        }
        Err(failures.into_iter().next().unwrap_or_else(|| RigError::new("the rig has no board")))
    }

    /// For a shipped image, whose own timers set the pace.
    pub fn forecast(&self, cases: &[Case]) -> Option<Duration> {
        let worker = self.idle.first().filter(|worker| worker.network.is_release())?;
        let facts = &worker.facts;
        let runs = |case: &&Case| {
            let needs = case.scope("", facts.clone()).and_then(|scope| case.needs(&scope));
            needs.is_ok_and(|needs| needs.iter().all(|need| facts.has(need)))
        };
        // Timers that follow from its keep-alive will run their course. The others are only upper bounds.
        let mut hasty = Facts::clone(facts);
        if let Value::Map(device) = &mut hasty.device {
            device.insert("keepalive".into(), Value::Int(0));
        }
        let hasty = Arc::new(hasty);
        let waits = |case: &Case| {
            let [own, bounds] =
                [facts, &hasty].map(|facts| case.rehearse(Some(facts.clone())).unwrap_or_default());
            own.waits + own.timers.saturating_sub(bounds.timers)
        };
        let total: Duration =
            cases.iter().filter(runs).map(|case| waits(case) + worker.boot_time + RELEASE_OVERHEAD).sum();
        Some(total * self.control.repeat / (1 + self.tasks.len() as u32))
    }

    /// `announced` is the subject as the report has it, with only the versions that are judged.
    pub async fn run(mut self, mut cases: Vec<Case>, announced: Subject) {
        self.judged_versions = announced.mqtt;
        if !self.tasks.is_empty() {
            let facts = self.idle.first().map(|worker| &worker.facts);
            cases.sort_by_cached_key(|case| Reverse(case.expected_waits_on(facts.cloned())));
        }
        let (spoken, foreign): (Vec<Case>, _) =
            cases.into_iter().partition(|case| self.subject.mqtt.contains(&case.version));
        for case in foreign {
            let reason = format!("the device does not speak MQTT {}", case.version);
            self.control.finish(unplayed(&case, &self.subject.name, Verdict::Skipped, reason));
        }
        let is_played = |version: &Version| spoken.iter().any(|case| case.version == *version);
        self.played_versions = Version::ALL.into_iter().filter(is_played).collect();
        let unfinished = Unfinished::default();
        let mut queue: VecDeque<_> = spoken.into_iter().map(|case| unfinished.attempts_at(case)).collect();
        let mut last_loss = None;
        loop {
            if self.control.is_ending() {
                queue.clear();
            }
            while !self.idle.is_empty()
                && let Some(attempts) = queue.pop_front()
            {
                self.begin(attempts);
            }
            if queue.is_empty() && self.playing == 0 {
                break;
            }
            let news = tokio::select! {
                news = self.tasks.join_next() => news,
                () = self.control.abort.cancelled(), if self.playing == 0 => break,
            };
            match news.map(joined) {
                Some(news) => last_loss = self.take(news, &mut queue).await.err().or(last_loss),
                None => {
                    let error = last_loss.unwrap_or_else(|| RigError::new("no board is left"));
                    for attempts in queue.drain(..) {
                        let why = "no board is left to run it";
                        let last = unplayed(&attempts.case, &self.subject.name, Verdict::Error, why);
                        self.control.finish(attempts.end_with(last));
                    }
                    self.control.events.send(RunEvent::RigFault(error));
                    break;
                }
            }
        }
        drop(queue);
        unfinished.gather().await.into_iter().for_each(|result| self.control.finish(result));
        self.tell_what_was_learned();
        self.close().await;
    }

    fn tell_what_was_learned(&mut self) {
        self.network.learning.unreported().into_iter().for_each(|result| self.control.finish(result));
        let details = self.network.learning.details();
        if !details.is_empty() {
            self.subject.learned.extend(details.iter().map(|(habit, value)| format!("{habit}: {value}")));
            self.subject.details.extend(details);
            self.announce();
        }
    }

    fn announce(&self) {
        let subject = Subject { mqtt: self.judged_versions.clone(), ..self.subject.clone() };
        self.control.events.send(RunEvent::Subject(subject));
    }

    pub async fn close(mut self) {
        self.tasks.abort_all();
        while let Some(joined) = self.tasks.join_next().await {
            if let Ok(News::Opened(Ok(worker))) = joined {
                self.idle.push(worker);
            }
        }
        futures_util::future::join_all(self.idle.into_iter().map(BoardWorker::close)).await;
    }

    fn begin(&mut self, attempts: Attempts) {
        let (Some(mut worker), control) = (self.idle.pop(), self.control.clone()) else { return };
        self.playing += 1;
        let versions = self.played_versions.clone();
        self.tasks.spawn(async move {
            let playing = Box::pin(worker.play_adapted(&attempts.case, &versions, control.timing));
            let played = control.abort.run_until_cancelled(attempts.watch(playing)).await;
            News::Played(worker, attempts, played.map(|played| played.map(Box::new)))
        });
    }

    /// An error tells of a board that is lost.
    async fn take(&mut self, news: News, queue: &mut VecDeque<Attempts>) -> Result<(), RigError> {
        let (worker, error) = match news {
            News::Opened(Ok(worker)) => match self.admit(&worker) {
                Ok(()) => {
                    self.idle.push(worker);
                    return Ok(());
                }
                Err(error) => (Some(worker), error),
            },
            News::Opened(Err(error)) => (None, error),
            News::Played(worker, attempts, played) => {
                self.playing -= 1;
                match played.transpose() {
                    Ok(result) => {
                        match result.map(|result| attempts.add(*result, &self.control)) {
                            Some(Next::Again(attempts)) => queue.push_front(attempts),
                            Some(Next::Done(result)) => self.control.finish(*result),
                            None => {}
                        }
                        self.idle.push(worker);
                        return Ok(());
                    }
                    Err(error) => {
                        queue.push_front(attempts.lost_board());
                        (Some(worker), error)
                    }
                }
            }
        };
        let why = error.to_string().lines().map(str::trim).collect::<Vec<_>>().join("; ");
        self.control.events.send(RunEvent::Note(format!("a board is left out: {why}")));
        if let Some(worker) = worker {
            worker.close().await;
        }
        Err(error)
    }

    /// Boards that share the suite must run the same thing, or the report would describe none of them.
    fn admit(&mut self, worker: &BoardWorker) -> Result<(), RigError> {
        let identity = |subject: &Subject| {
            (subject.software.clone(), subject.firmware_version.clone(), subject.mqtt.clone())
        };
        if identity(&worker.subject) != identity(&self.subject) {
            return Err(RigError::new(format!(
                "{} runs other firmware than the first board",
                worker.device.board().label
            )));
        }
        let unknown =
            worker.subject.serials.iter().filter(|serial| !self.subject.serials.contains(serial)).cloned();
        let unknown: Vec<String> = unknown.collect();
        if !unknown.is_empty() {
            self.subject.serials.extend(unknown);
            self.announce();
        }
        Ok(())
    }
}
