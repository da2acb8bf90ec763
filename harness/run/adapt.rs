//! Plays a client's cases by its habits. What takes long to learn is learned only when a case turns on it.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use itertools::Itertools;
use tokio::sync::OnceCell;

use super::client_session::{SessionFault, at_root};
use super::habits::{Habits, whole_seconds};
use super::timekeeping::TimedTrial;
use super::worker::BoardWorker;
use crate::error::RigError;
use crate::exec::Timing;
use crate::link::relay::Filter;
use crate::model::{CaseResult, Happening, Judge, RunEvent, Symptom, Verdict};
use crate::scenario::{Case, Suite};
use crate::wire::{self, Version, property};

/// For a client that cannot keep 1 s. Timers that tick every 2, 5 or 10 s can all keep this.
const COARSE_KEEPALIVE: u16 = 10;
/// A client that states no timeout gets this long, once for each symptom, before it is said to have none.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Two gaps, since a coarse timer may tick soon after the CONNECT by chance.
static ONE_SECOND: LazyLock<Suite> = LazyLock::new(|| {
    let text = "{ title: keep-alive, subject: device, steps: [device: { online: { keepalive: 1 } }, \
                { broker: { expect: { traffic: 1500ms } }, within: 1s, grace: 500ms }] }";
    Suite::from_text("keep-alive", text).expect("a fixed scenario")
});

/// Shared by the boards of one kind.
#[derive(Default)]
pub struct Learning {
    sessions: OnceCell<()>,
    least_keepalive: OnceCell<()>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    habits: Option<Habits>,
    faults: Vec<SessionFault>,
    /// The versions whose fault has been a case's result, and those whose fault has cost a case.
    reported: HashSet<Version>,
    costly: HashSet<Version>,
    /// Waiting longer does not help with these.
    endless: HashSet<Symptom>,
}

impl Learning {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn details(&self) -> BTreeMap<String, String> {
        let known = self.known();
        let mut details = known.habits.as_ref().map(Habits::details).unwrap_or_default();
        for fault in known.faults.iter().filter(|fault| fault.obstacle.is_some()) {
            details.insert(format!("ordinary session, MQTT {}", fault.result.mqtt), "does not work".into());
        }
        details
    }

    /// The faults that bear on the selected cases, though their own case was not among those.
    pub fn unreported(&self) -> Vec<CaseResult> {
        let known = self.known();
        let due = known.faults.iter().filter(|fault| {
            let version = &fault.result.mqtt;
            !known.reported.contains(version) && (fault.obstacle.is_none() || known.costly.contains(version))
        });
        due.map(|fault| fault.result.clone()).collect()
    }
}

impl BoardWorker {
    /// `versions` are all that the run judges. An error means that the board is lost to this run.
    pub(super) async fn play_adapted(
        &mut self,
        case: &Case,
        versions: &[Version],
        timing: Timing,
    ) -> Result<CaseResult, RigError> {
        let network = self.network.clone();
        if network.is_release() {
            return self.play_shipped(case, timing).await;
        }
        let learning = &network.learning;
        learning.sessions.get_or_try_init(|| self.learn_sessions(versions, timing)).await?;
        let own = learning.known().faults.iter().map(|it| &it.result).find(|it| it.id == case.id).cloned();
        if let Some(result) = own {
            learning.known().reported.insert(case.version);
            return Ok(result);
        }
        let needs = case.scope("", self.facts.clone()).and_then(|scope| case.needs(&scope));
        if needs.is_ok_and(|needs| needs.iter().any(|need| need == "keepalive")) {
            self.learn_least_keepalive(case.version, timing).await?;
        }
        let mut habits = self.habits(case.version);
        let mut result = self.play_with(case, &habits, timing).await?;
        if !result.findings.is_empty() && had_short_keepalive(&result) {
            self.learn_least_keepalive(case.version, timing).await?;
            let before = std::mem::replace(&mut habits, self.habits(case.version));
            if habits.least_keepalive > before.least_keepalive.max(Some(1)) {
                result = self.play_with(case, &habits, timing).await?;
            }
        }
        if !self.is_excused(&mut result) {
            result = self.wait_out_timeout(case, habits, timing, result).await?;
        }
        Ok(result)
    }

    pub(super) async fn play_with(
        &mut self,
        case: &Case,
        habits: &Habits,
        timing: Timing,
    ) -> Result<CaseResult, RigError> {
        habits.add_to(Arc::make_mut(&mut self.facts));
        self.play_on_time(case, habits.timing(timing), self.is_over_a_link()).await
    }

    /// Once, with the patience that is given, and by what has been learned so far.
    pub(super) async fn play_by_habits(
        &mut self,
        case: &Case,
        timing: Timing,
        filter: Option<Box<dyn Filter>>,
    ) -> Result<CaseResult, RigError> {
        if !self.network.is_release() {
            self.habits(case.version).add_to(Arc::make_mut(&mut self.facts));
        }
        self.play(case, timing, filter).await
    }

    pub(super) async fn play_on_time(
        &mut self,
        case: &Case,
        timing: Timing,
        repeat_a_missed_timer: bool,
    ) -> Result<CaseResult, RigError> {
        let mut trial = TimedTrial::new(timing, repeat_a_missed_timer);
        loop {
            let result = Box::pin(self.play(case, trial.timing(), None)).await?;
            if let Some(result) = trial.settle(case, result) {
                return Ok(result);
            }
        }
    }

    pub(super) fn note(&self, text: String) {
        self.network.events.send(RunEvent::Note(text));
    }

    fn stated_habits(&self) -> Habits {
        Habits::stated(self.device.hello(), self.network.spec.limits.keepalive)
    }

    fn habits(&self, version: Version) -> Habits {
        let known = self.network.learning.known();
        let mut habits = known.habits.clone().unwrap_or_else(|| self.stated_habits());
        let fault = known.faults.iter().find(|fault| fault.result.mqtt == version && fault.is_never_online);
        habits.never_online = fault.map(SessionFault::skip_reason);
        habits
    }

    fn change_habits(&self, change: impl FnOnce(&mut Habits)) {
        change(self.network.learning.known().habits.get_or_insert_with(|| self.stated_habits()));
    }

    fn is_excused(&self, result: &mut CaseResult) -> bool {
        let mut known = self.network.learning.known();
        let excused = known.faults.iter().any(|fault| fault.excuse(result));
        known.costly.extend(excused.then_some(result.mqtt));
        excused
    }

    async fn learn_sessions(&mut self, versions: &[Version], timing: Timing) -> Result<(), RigError> {
        let (mut habits, mut faults) = (self.stated_habits(), Vec::new());
        for &version in versions {
            faults.extend(self.try_ordinary_session(version, &mut habits, timing).await?);
        }
        let mut known = self.network.learning.known();
        (known.habits, known.faults) = (Some(habits), faults);
        Ok(())
    }

    /// A client that misses 1 s is judged at a keep-alive that any timer can keep, and fails only there.
    async fn learn_least_keepalive(&mut self, version: Version, timing: Timing) -> Result<(), RigError> {
        let (network, habits) = (self.network.clone(), self.habits(version));
        let case = ONE_SECOND.cases.iter().find(|case| case.version == version);
        let Some(case) = case.filter(|_| habits.least_keepalive.is_none() && self.facts.has("keepalive"))
        else {
            return Ok(());
        };
        let learn = async {
            let mut result = self.play_with(case, &habits, timing).await?;
            let is_broken = network.learning.known().faults.iter().any(|fault| fault.excuse(&mut result));
            let missed = result.findings.iter().any(|finding| finding.judge == Judge::Step);
            let declined = result.verdict == Verdict::Skipped && result.connections.is_empty();
            if is_broken || !(missed || declined) {
                return Ok(());
            }
            self.change_habits(|habits| habits.least_keepalive = Some(COARSE_KEEPALIVE));
            self.note(format!(
                "the client does not keep a keep-alive of 1 s, so it is judged at {COARSE_KEEPALIVE} s; --keepalive sets another"
            ));
            Ok::<(), RigError>(())
        };
        network.learning.least_keepalive.get_or_try_init(|| learn).await.copied()
    }

    /// What looks like a hang may be a timeout longer than our wait. It is one only if the client is seen to come back.
    async fn wait_out_timeout(
        &mut self,
        case: &Case,
        habits: Habits,
        timing: Timing,
        first: CaseResult,
    ) -> Result<CaseResult, RigError> {
        let Some(symptom) = stuck(&first).cloned() else { return Ok(first) };
        if self.stated_habits().timeout.is_some() || self.network.learning.known().endless.contains(&symptom)
        {
            return Ok(first);
        }
        let longest = timing.scaled(LONGEST_TIMEOUT);
        let patient = Habits { timeout: Some(longest), ..habits.clone() };
        patient.add_to(Arc::make_mut(&mut self.facts));
        let second = self.play_on_time(case, patient.timing(timing), false).await?;
        let silence = longest_silence(&second);
        if stuck(&second) == Some(&symptom) {
            if Duration::from_millis(second.duration_ms) >= longest {
                self.network.learning.known().endless.insert(symptom);
            }
            return Ok(first);
        }
        if second.verdict == Verdict::Error || silence < timing.patience() {
            return Ok(first);
        }
        let timeout = Duration::from_secs(whole_seconds(silence)).max(silence.min(Duration::from_secs(1)));
        let known = self.habits(case.version).timeout;
        self.change_habits(|habits| habits.timeout = habits.timeout.max(Some(timeout)));
        if known.is_none() {
            self.note(format!(
                "the client gives up only after {} s, so waits are that long; its agent can state this as `timeout`",
                whole_seconds(timeout)
            ));
        }
        Ok(second)
    }
}

fn stuck(result: &CaseResult) -> Option<&Symptom> {
    result.findings.iter().map(|finding| at_root(&finding.symptom)).find(|symptom| {
        matches!(
            symptom,
            Symptom::Hangs { .. }
                | Symptom::CallDoesNotReturn { .. }
                | Symptom::LossNotReported
                | Symptom::StopsAnswering
        )
    })
}

/// Between two lines of the agent's.
fn longest_silence(result: &CaseResult) -> Duration {
    let lines = result.timeline.iter().filter(|event| matches!(event.what, Happening::Agent { .. }));
    let times = std::iter::once(0).chain(lines.map(|event| event.at_us));
    Duration::from_micros(times.tuple_windows().map(|(before, after)| after - before).max().unwrap_or(0))
}

fn had_short_keepalive(result: &CaseResult) -> bool {
    result.timeline.iter().any(|event| {
        let Happening::Packet { connection, frame, .. } = &event.what else { return false };
        let packet = wire::decode(&frame.bytes, result.connections[*connection].mqtt).packet;
        let asked = packet.connect().map(|connect| connect.keepalive.into());
        let seconds = asked.or(packet.number(property::SERVER_KEEPALIVE));
        seconds.is_some_and(|seconds| (1..COARSE_KEEPALIVE.into()).contains(&seconds))
    })
}
