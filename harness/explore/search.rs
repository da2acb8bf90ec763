//! Plays one session after another, as many at once as the subject takes, and hands over those that fail.

use std::collections::{BTreeMap, VecDeque};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Instant, timeout_at};

use super::cause::{Causes, Found, StoredSession};
use super::generate::Generator;
use super::investigate::Hearing;
use super::model::{Model, Session, digest};
use super::moves::Move;
use super::offer::Offer;
use super::script::{Pace, Script};
use super::survey::{Survey, survey};
use super::trial::{self, Outcome};
use crate::error::RigError;
use crate::model::{CaseResult, Finding, Mode, Symptom, Verdict};
use crate::run::Stage;
use crate::spec::Role;
use crate::wire::Version;

/// While searching and shrinking, a step waits this many ordinary sessions long, and no less than `LEAST_PATIENCE`.
const PATIENCE_IN_SESSIONS: u32 = 3;
const LEAST_PATIENCE: Duration = Duration::from_millis(200);
const BRISK_PAUSE: Duration = Duration::from_millis(5);
const CAREFUL_PAUSE: Duration = Duration::from_millis(300);
const LAST_SHRINKING: Duration = Duration::from_secs(10);
/// Sessions in a row that the rig may spoil.
const MOST_RIG_FAULTS: usize = 5;
const FIRST_CROWD: usize = 16;
const STRAY: &str =
    "the broker has sent one session's message to another, which no one scenario can show; `run` judges that";
const MOST_REASONS: usize = 20;

#[derive(Clone, Default)]
pub struct Bounds {
    pub seed: u64,
    pub versions: Vec<Version>,
    pub time: Option<Duration>,
    pub sessions: Option<u64>,
    /// Played before any that is drawn.
    pub first: Vec<StoredSession>,
}

/// How far the search has come.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    pub sessions: u64,
    pub moves: u64,
    pub states: usize,
    /// Kinds of move in those states.
    pub transitions: usize,
    pub pairs: usize,
    /// Sessions that ran into a fault that had been found already.
    pub repeats: u64,
    /// Sessions that failed, and passed when they were played again.
    pub unconfirmed: u64,
    /// Sessions that ended early through no fault, by the reason.
    pub cut_short: BTreeMap<String, u64>,
    /// Of all the sessions that were drawn. The same seed, subject and number of sessions give the same.
    pub digest: u64,
}

pub enum News<'a> {
    /// A version's ordinary session, unless it has a fault to shrink.
    Ordinary(Box<CaseResult>),
    Progress(&'a Tally),
    Shrinking {
        symptom: String,
        steps: usize,
    },
    Found(Box<Found>),
    Note(String),
}

/// A session, by its place among all.
#[derive(Clone)]
pub struct Drawn {
    pub number: u64,
    pub version: Version,
    pub moves: Vec<Move>,
}

pub struct Search<'a, M> {
    pub stage: Arc<Stage>,
    pub offers: BTreeMap<Version, Arc<Offer>>,
    pub causes: Causes,
    pub tally: Tally,
    pub tell: &'a mut (dyn FnMut(News) + Send),
    pub seed: u64,
    pub patience: Duration,
    pub brisk_pause: Duration,
    /// How many sessions run at once. It grows while they pass, and halves when one passes only alone.
    pub crowd: usize,
    careful_pause: Duration,
    running: JoinSet<(Result<Outcome, RigError>, Drawn)>,
    /// Faults that wait out the whole patience of `run`, while the search goes on.
    pub confirming: JoinSet<Result<Hearing, RigError>>,
    generator: Generator,
    /// To be played before the next is drawn.
    queue: VecDeque<Drawn>,
    /// The latest that were begun, one of which may have killed a broker.
    recent: VecDeque<Drawn>,
    undrawn: u64,
    deadline: Option<Instant>,
    rig_faults: usize,
    model: PhantomData<M>,
}

fn joined<T>(task: Result<T, JoinError>) -> T {
    task.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

impl<'a, M: Model> Search<'a, M> {
    pub async fn run(
        stage: Arc<Stage>,
        bounds: &Bounds,
        tell: &'a mut (dyn FnMut(News) + Send),
    ) -> Result<(), RigError> {
        let deadline = bounds.time.and_then(|time| Instant::now().checked_add(time));
        let (mut offers, mut working, mut queue, mut slowest) =
            (BTreeMap::new(), Vec::new(), VecDeque::new(), 0);
        for &version in &bounds.versions {
            let Survey { offer, ordinary } = survey::<M>(&stage, version).await?;
            let offer = Arc::new(offer);
            offers.insert(version, offer.clone());
            let is_own = |finding: &Finding| {
                finding.verdict == Verdict::Fail && finding.symptom != Symptom::ForeignMessage
            };
            if ordinary.findings.iter().any(is_own) {
                let mut session = Session::<M>::begin(&offer, Pace::Brisk(Duration::ZERO));
                session.close();
                queue.push_back(Drawn { number: 0, version, moves: session.script.moves });
                working.push(offer);
                continue;
            }
            if matches!(ordinary.verdict, Verdict::Pass | Verdict::Warn | Verdict::Fail) {
                slowest = slowest.max(ordinary.duration_ms);
                working.push(offer);
            } else {
                tell(News::Note(format!(
                    "MQTT {version} is not explored, since its ordinary session does not work"
                )));
            }
            tell(News::Ordinary(Box::new(ordinary)));
        }
        for stored in bounds.first.iter().filter(|stored| offers.contains_key(&stored.mqtt)) {
            let moves = stored.moves.iter().filter_map(|text| Move::parse(text, M::MOVES)).collect();
            queue.push_back(Drawn { number: 0, version: stored.mqtt, moves });
        }
        let (ordinary, timing) = (Duration::from_millis(slowest), stage.timing());
        // A shipped image's boot is most of its session, and says nothing of how fast it answers.
        let round_trips = if M::MODE == Mode::Release { Duration::ZERO } else { ordinary };
        let mut search = Self {
            undrawn: if working.is_empty() { 0 } else { bounds.sessions.unwrap_or(u64::MAX) },
            generator: Generator::new(bounds.seed, working),
            patience: (ordinary * PATIENCE_IN_SESSIONS)
                .max(timing.scaled(LEAST_PATIENCE))
                .min(timing.patience()),
            brisk_pause: timing.scaled(BRISK_PAUSE),
            careful_pause: timing.scaled(CAREFUL_PAUSE).max(Duration::from_secs(round_trips.as_secs())),
            crowd: FIRST_CROWD,
            seed: bounds.seed,
            causes: Causes::default(),
            tally: Tally::default(),
            recent: VecDeque::new(),
            running: JoinSet::new(),
            confirming: JoinSet::new(),
            rig_faults: 0,
            model: PhantomData,
            stage,
            offers,
            tell,
            queue,
            deadline,
        };
        search.until_done().await
    }

    fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// A fault that is met at the last moment still gets a little while to be shrunk.
    pub fn may_shrink(&self) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() < deadline + LAST_SHRINKING)
    }

    pub fn script(&self, version: Version, moves: &[Move], is_careful: bool) -> Script {
        let pace = if is_careful { Pace::Careful(self.careful_pause) } else { Pace::Brisk(self.brisk_pause) };
        Session::<M>::of(moves, &self.offers[&version], pace).finish()
    }

    async fn until_done(&mut self) -> Result<(), RigError> {
        loop {
            let mut suspects = self.play_until_one_fails().await?;
            if self.stage.revive().await? {
                (self.tell)(News::Note("the broker died, and was started again".into()));
                self.find_killer(self.recent.clone()).await?;
            } else if suspects.is_empty() {
                while let Some(hearing) = self.confirming.join_next().await {
                    self.conclude(joined(hearing)?);
                }
                return Ok(());
            } else {
                self.investigate(suspects.remove(0)).await?;
            }
            // The others may have failed for the same cause, and are then steered clear of it.
            self.queue.extend(suspects);
            (self.tell)(News::Progress(&self.tally));
        }
    }

    fn next_session(&mut self) -> Option<Drawn> {
        if self.is_out_of_time() {
            return None;
        }
        let mut next = self.queue.pop_front().or_else(|| {
            self.undrawn = self.undrawn.checked_sub(1)?;
            let (offer, moves) = self.generator.draw::<M>();
            let (version, tally) = (offer.version, &mut self.tally);
            [tally.states, tally.transitions, tally.pairs] = self.generator.coverage.counts();
            (tally.sessions, tally.moves) = (tally.sessions + 1, tally.moves + moves.len() as u64);
            tally.digest = digest((tally.digest, &moves));
            Some(Drawn { number: tally.sessions, version, moves })
        })?;
        self.causes.steer_clear(next.version, &mut next.moves, next.number as usize);
        if self.recent.len() > 2 * self.crowd {
            self.recent.pop_front();
        }
        self.recent.push_back(next.clone());
        Some(next)
    }

    /// Returns the sessions that failed in a new way, the earliest first; none once a bound is reached.
    async fn play_until_one_fails(&mut self) -> Result<Vec<Drawn>, RigError> {
        let (mut suspects, mut quiet_from) = (Vec::new(), None);
        loop {
            while suspects.is_empty()
                && self.running.len() < self.crowd.min(self.stage.width())
                && let Some(drawn) = self.next_session()
            {
                let (stage, patience) = (self.stage.clone(), self.patience);
                let (offer, pace) = (self.offers[&drawn.version].clone(), Pace::Brisk(self.brisk_pause));
                self.running.spawn(async move {
                    let script = Session::<M>::of(&drawn.moves, &offer, pace).finish();
                    // Among many, a session is slower than it was alone.
                    let crowding = if M::ROLE == Role::Broker { 6 } else { 1 };
                    (trial::play(&stage, &script, Some(patience * crowding)).await, drawn)
                });
            }
            // A session that outlasts this only waits for a timer, and disturbs no other.
            let next = match quiet_from.filter(|_| M::ROLE == Role::Broker) {
                Some(quiet) => timeout_at(quiet, self.running.join_next()).await.ok().flatten(),
                None => self.running.join_next().await,
            };
            let Some((outcome, drawn)) = next.map(joined) else { break };
            while let Some(hearing) = self.confirming.try_join_next() {
                self.conclude(joined(hearing)?);
            }

            if self.is_suspect(outcome?)? {
                suspects.push(drawn);
                quiet_from.get_or_insert(Instant::now() + self.patience);
            }
            (self.tell)(News::Progress(&self.tally));
        }
        suspects.sort_by_key(|drawn| drawn.number);
        Ok(suspects)
    }

    fn is_suspect(&mut self, outcome: Outcome) -> Result<bool, RigError> {
        let reason = match outcome {
            Outcome::Judged(failures) => {
                if failures.iter().any(|failure| failure.symptom == Symptom::ForeignMessage) {
                    (self.tell)(News::Note(STRAY.into()));
                }
                let is_new = failures.iter().any(|failure| self.causes.is_worth_a_look(failure));
                self.tally.repeats += u64::from(!is_new && !failures.is_empty());
                self.rig_faults = 0;
                self.crowd = (self.crowd + 1).min(self.stage.width());
                return Ok(is_new);
            }
            Outcome::CutShort(reason) => reason,
            Outcome::RigFault(reason) => {
                self.rig_faults += 1;
                if self.rig_faults > MOST_RIG_FAULTS + self.stage.width() {
                    return Err(RigError::new(format!("the rig spoils every session: {reason}")));
                } else if M::ROLE == Role::Broker {
                    return Ok(true);
                }
                reason
            }
        };
        let (reasons, reason) = (&mut self.tally.cut_short, reason.lines().next().unwrap_or_default());
        let has_room = reasons.len() < MOST_REASONS || reasons.contains_key(reason);
        *reasons.entry(if has_room { reason } else { "other reasons" }.to_owned()).or_default() += 1;
        Ok(false)
    }
}
