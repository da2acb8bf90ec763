//! All of a case's connections. Each byte that crosses one is recorded, and shown to the monitor. Nothing here waits.

mod behind_tap;
mod foreign;
mod incoming;
mod leftovers;
mod outgoing;
mod received;
mod state;
mod succession;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::io;
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_util::task::AbortOnDropHandle;

use self::behind_tap::BrokerBehind;
pub use self::behind_tap::fault_behind_tap;
use self::foreign::Interests;
pub use self::leftovers::Leftovers;
pub use self::received::{Received, acknowledgement, wrong_field};
pub use self::state::{Closure, ConnectionState, ReplyPolicy};
use super::clock::Clock;
use super::ledger::Ledger;
use super::timeline::Timeline;
use crate::link::{Arrival, Dialler, Link, Meter, Transport};
use crate::scenario::Farewell;
use crate::spec::Rule;
use crate::spec::monitor::{Monitor, Violation};
use crate::wire::{Side, Version};

/// The actor that plays the broker towards a device.
pub const BROKER: &str = "broker";

/// How long a dial keeps its place in the queue while the broker has yet to answer.
const DIAL_TURN: Duration = Duration::from_millis(200);

/// Where connections write what crosses them, and what the monitor makes of it.
pub struct CaseRecord {
    pub timeline: Timeline,
    pub ledger: Ledger,
}

/// Indexed by the ids that it gives out.
pub struct Connections {
    clock: Clock,
    /// The case's.
    version: Version,
    all: Vec<ConnectionState>,
    /// Each actor's present connection.
    by_actor: HashMap<String, usize>,
    /// The device's connections that no step has taken yet.
    unclaimed: VecDeque<usize>,
    /// The broker that faces a device keeps it from one connection to the next.
    device_policy: ReplyPolicy,
    /// The pattern that tells the device's client id from a stranger's.
    device_client_id: Option<String>,
    sender: mpsc::Sender<Arrival>,
    arrivals: mpsc::Receiver<Arrival>,
    /// Holds a place among the connections that the broker has yet to accept.
    dial_place: Option<AbortOnDropHandle<()>>,
    largest_write: usize,
    leftovers: Leftovers,
    behind: BrokerBehind,
    interests: Interests,
    /// How the device ends a wake, if it sleeps.
    farewell: Option<Farewell>,
}

impl Connections {
    pub fn new(clock: Clock, version: Version, device_client_id: Option<String>) -> Self {
        let (sender, arrivals) = mpsc::channel(32);
        Self {
            clock,
            version,
            all: Vec::new(),
            by_actor: HashMap::new(),
            unclaimed: VecDeque::new(),
            device_policy: ReplyPolicy::default(),
            device_client_id,
            sender,
            arrivals,
            dial_place: None,
            largest_write: 0,
            leftovers: Leftovers::default(),
            behind: BrokerBehind::default(),
            interests: Interests::default(),
            farewell: None,
        }
    }

    fn add(
        &mut self,
        side: Side,
        opening: impl Future<Output = io::Result<Transport>> + Send + 'static,
    ) -> usize {
        let id = self.all.len();
        let link = Link::spawn(id, opening, self.sender.clone());
        self.all.push(ConnectionState::new(link, side, self.version, self.clock.now()));
        id
    }

    fn enter(
        &mut self,
        id: usize,
        actor: &str,
        transport: &str,
        with_subject: bool,
        timeline: &mut Timeline,
    ) {
        let state = &mut self.all[id];
        let subject = with_subject.then_some(state.side.other());
        state.recorded_as = Some(timeline.open(actor, state.version, transport, subject));
        state.monitor = with_subject.then(|| Monitor::new(state.version));
    }

    /// Opens an actor's next connection to a broker, which is judged if it is the subject.
    pub fn dial(
        &mut self,
        actor: &str,
        dialler: Arc<dyn Dialler>,
        limit: Duration,
        with_subject: bool,
        timeline: &mut Timeline,
    ) -> usize {
        let transport = dialler.transport();
        let opening = dialling(dialler, limit);
        let id = match with_subject {
            true => self.add(Side::Client, metered(opening, timeline.share.clone())),
            false => self.add(Side::Client, opening),
        };
        self.enter(id, actor, transport, with_subject, timeline);
        self.by_actor.insert(actor.to_owned(), id);
        id
    }

    /// Takes a connection from the device.
    pub fn accept(
        &mut self,
        opening: impl Future<Output = io::Result<Transport>> + Send + 'static,
        transport: &str,
        timeline: &mut Timeline,
    ) -> usize {
        let id = self.add(Side::Server, metered(opening, timeline.share.clone()));
        self.all[id].policy = self.device_policy.clone();
        self.unclaimed.push_back(id);
        self.enter(id, "device", transport, true, timeline);
        id
    }

    /// Passes what crosses a device's connection on to a real broker, and back.
    pub fn tap(&mut self, near: usize, dialler: Arc<dyn Dialler>, limit: Duration) {
        let far = self.add(Side::Client, dialling(dialler, limit));
        (self.all[near].partner, self.all[far].partner) = (Some(far), Some(near));
    }

    /// Keeps the place until the broker answers. A task of its own gives it up otherwise, since the case may be
    /// waiting for another by then.
    pub fn hold_dial_place(&mut self, place: OwnedSemaphorePermit) {
        self.dial_place = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(DIAL_TURN).await;
            drop(place);
        })));
    }

    pub fn release_dial_place(&mut self) {
        self.dial_place = None;
    }

    pub fn of(&self, actor: &str) -> Option<usize> {
        self.by_actor.get(actor).copied()
    }

    pub fn unclaimed(&self) -> &VecDeque<usize> {
        &self.unclaimed
    }

    /// Makes the device's first connection that is `ready` the broker's, and passes over the older ones.
    pub fn claim(&mut self, ready: impl Fn(&ConnectionState) -> bool) -> Option<usize> {
        let at = self.unclaimed.iter().position(|&id| ready(&self.all[id]))?;
        let id = self.unclaimed.drain(..=at).next_back()?;
        self.by_actor.insert(BROKER.to_owned(), id);
        Some(id)
    }

    pub fn take_unclaimed(&mut self) -> VecDeque<usize> {
        std::mem::take(&mut self.unclaimed)
    }

    /// The broker has no connection, and no faults for the next one.
    pub fn start_broker_afresh(&mut self) {
        self.by_actor.remove(BROKER);
        self.device_policy = ReplyPolicy::default();
    }

    pub fn device_link_has_ended(&self) -> bool {
        self.of(BROKER).is_some_and(|id| !self.all[id].is_open()) && self.unclaimed.is_empty()
    }

    /// The harness is about to stop or interrupt the device, so a packet that it leaves unfinished is no fault.
    pub fn excuse_unfinished_packets(&mut self) {
        self.all.iter_mut().for_each(|state| state.cut_off = true);
    }

    /// The worst that any link did. A device that the harness stopped leaves losses of our own making.
    pub fn link_delay(&self) -> Duration {
        let witnesses = self.all.iter().filter(|state| !state.cut_off);
        witnesses.map(|state| state.link.statistics().delay()).max().unwrap_or_default()
    }

    pub fn bytes_moved(&self) -> u64 {
        self.all.iter().filter(|state| !state.leaving).map(|state| state.link.statistics().bytes_moved).sum()
    }

    pub fn largest_write(&self) -> usize {
        self.largest_write
    }

    pub fn take_leftovers(&mut self) -> Leftovers {
        std::mem::take(&mut self.leftovers)
    }

    /// The rules that the monitor saw kept. An id means another statement in the other version, so a connection
    /// of that version earns nothing.
    pub fn monitored(&self) -> impl Iterator<Item = Rule> {
        self.all.iter().flat_map(|state| {
            let monitor = state.monitor.as_ref().filter(|monitor| monitor.version() == self.version);
            monitor.map(|monitor| monitor.held(state.side.other())).unwrap_or_default()
        })
    }

    /// Feeds the monitor, and charges what it holds against the subject.
    fn judge(
        &mut self,
        id: usize,
        event: usize,
        ledger: &mut Ledger,
        feed: impl FnOnce(&mut Monitor, &mut dyn FnMut(Violation)),
    ) {
        let state = &mut self.all[id];
        let Some(monitor) = &mut state.monitor else { return };
        let mut violations = Vec::new();
        feed(monitor, &mut |violation| violations.push(violation));
        for mut violation in violations.into_iter().filter(|violation| violation.by != state.side) {
            if monitor.version() != self.version {
                violation.rules.clear();
            }
            ledger.charge_violation(violation, event);
        }
    }
}

async fn dialling(dialler: Arc<dyn Dialler>, limit: Duration) -> io::Result<Transport> {
    tokio::time::timeout(limit, dialler.dial()).await?
}

async fn metered(
    opening: impl Future<Output = io::Result<Transport>>,
    meter: Arc<dyn Meter>,
) -> io::Result<Transport> {
    opening.await.inspect(|transport| transport.meter_with(meter))
}

impl Index<usize> for Connections {
    type Output = ConnectionState;

    fn index(&self, id: usize) -> &ConnectionState {
        &self.all[id]
    }
}

impl IndexMut<usize> for Connections {
    fn index_mut(&mut self, id: usize) -> &mut ConnectionState {
        &mut self.all[id]
    }
}
