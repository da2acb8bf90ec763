//! Bounds what a subject's traffic can take of a run's memory, however many cases are open.
//!
//! Each case may hold a little. For more it draws on a pool that all share. One that finds the pool empty is stopped
//! and played again once more is set aside for it, so a lack of ours costs the subject no verdict.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::stop::{Deviation, StepResult, Stop};
use super::timeline::{MAX_BYTES, flood};
use crate::error::RigError;
use crate::link::Meter;
use crate::model::{CaseResult, Happening, Symptom, Verdict};

const FREE: usize = 256 << 10;
const POOL: usize = 192 << 20;
/// All that a case may read, with what TLS and WebSocket add. A case that has drawn this needs no more.
const WHOLE: usize = MAX_BYTES + (8 << 20);
/// What a packet takes beside its bytes: as an event, decoded and unread, and its acknowledgement.
const PER_PACKET: usize = 768;
/// For the results that wait to be confirmed or recorded, of which a light one needs none.
const RESULTS: usize = 128 << 20;
const LIGHT_RESULT: usize = 64 << 10;
/// A subject floods if, in so many cases that went wrong, it sent that much more than it was given.
const FLOODS: usize = 3;
const UNASKED: usize = 32 << 20;
/// From then on, to wait for room would only be to watch the same flood in one case after another.
const AFTER_FLOODS: usize = 4 << 20;

/// One for each subject.
#[derive(Debug)]
pub struct Room {
    pool: Arc<Semaphore>,
    results: Arc<Semaphore>,
    floods: AtomicUsize,
    flooded: CancellationToken,
}

/// One case's part of it.
#[derive(Debug)]
pub struct Share {
    room: Arc<Room>,
    state: Mutex<State>,
    full: CancellationToken,
}

#[derive(Debug, Default)]
struct State {
    read: usize,
    packets: usize,
    /// What it may hold beyond `FREE`, and the part of the pool that stands for that.
    granted: usize,
    drawn: Option<OwnedSemaphorePermit>,
    refusal: Option<Refusal>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Refusal {
    Flood,
    AfterFloods,
    Crowded,
}

impl State {
    fn held(&self) -> usize {
        self.read + self.packets * PER_PACKET
    }

    fn draw(&mut self, permit: OwnedSemaphorePermit) {
        self.granted += permit.num_permits();
        match &mut self.drawn {
            Some(drawn) => drawn.merge(permit),
            none => *none = Some(permit),
        }
    }
}

impl Room {
    pub fn new() -> Arc<Self> {
        let [pool, results] = [POOL, RESULTS].map(|bytes| Arc::new(Semaphore::new(bytes)));
        Arc::new(Self { pool, results, floods: AtomicUsize::new(0), flooded: CancellationToken::new() })
    }

    pub fn share(self: &Arc<Self>) -> Arc<Share> {
        Arc::new(Share { room: self.clone(), state: Mutex::default(), full: CancellationToken::new() })
    }

    /// Outside the pool, for a real board: there are few, and their cases may take hours to play again.
    pub fn whole_share(self: &Arc<Self>) -> Arc<Share> {
        let share = self.share();
        share.state().granted = WHOLE;
        share
    }
}

impl Meter for Share {
    fn count(&self, bytes: usize) {
        self.hold(|state| state.read += bytes);
    }

    fn is_full(&self) -> bool {
        self.full.is_cancelled()
    }
}

impl Share {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn count_packet(&self) {
        self.hold(|state| state.packets += 1);
    }

    fn hold(&self, more: impl FnOnce(&mut State)) {
        let state = &mut *self.state();
        more(state);
        if state.refusal.is_none()
            && let Err(refusal) = self.cover(state)
        {
            state.refusal = Some(refusal);
            self.full.cancel();
        }
    }

    fn cover(&self, state: &mut State) -> Result<(), Refusal> {
        let lacking = state.held().saturating_sub(FREE).min(WHOLE).saturating_sub(state.granted);
        if state.read > WHOLE {
            return Err(Refusal::Flood);
        } else if lacking == 0 {
            return Ok(());
        }
        let is_flooded = self.room.flooded.is_cancelled();
        match self.room.pool.clone().try_acquire_many_owned(lacking as u32) {
            Ok(permit) if !is_flooded || state.held() <= AFTER_FLOODS => state.draw(permit),
            _ => return Err(if is_flooded { Refusal::AfterFloods } else { Refusal::Crowded }),
        }
        Ok(())
    }

    /// Ends when the case can read no more.
    pub(super) async fn filled(&self) {
        self.full.cancelled().await;
    }

    pub(super) fn check(&self) -> StepResult<()> {
        match self.state().refusal {
            None => Ok(()),
            Some(Refusal::Flood) => Err(flood()),
            Some(Refusal::AfterFloods) => {
                let seen = "more than there was room for, from a subject that has flooded other cases";
                Err(Stop::Unsure(Deviation::new(Symptom::Flood, "no more than the case asks for", seen)))
            }
            Some(Refusal::Crowded) => {
                Err(RigError::new("the open cases hold all the traffic that a run may")
                    .cure("lower --jobs")
                    .into())
            }
        }
    }

    /// If the case ended for want of room, waits for a share with which to play it again.
    pub async fn larger(self: Arc<Self>) -> Option<Arc<Self>> {
        let (refusal, wanted) = {
            let state = self.state();
            (state.refusal, WHOLE.min(4 * state.held()))
        };
        let larger = (refusal == Some(Refusal::Crowded)).then(|| self.room.share())?;
        drop(self);
        let Room { pool, flooded, .. } = &*larger.room;
        let reserving = pool.clone().acquire_many_owned(wanted as u32);
        if let Some(Ok(permit)) = flooded.run_until_cancelled(reserving).await {
            larger.state().draw(permit);
        }
        Some(larger)
    }

    /// A result may wait long for its turn. It stays whole only if there is room for that, and a flood never does.
    pub(super) fn settle(&self, result: &mut CaseResult, sent: usize) {
        let state = self.state();
        let is_flood = result.verdict > Verdict::Warn
            && state.held() > UNASKED + 4 * sent
            && matches!(state.refusal, None | Some(Refusal::Flood));
        if is_flood && self.room.floods.fetch_add(1, Ordering::Relaxed) + 1 >= FLOODS {
            self.room.flooded.cancel();
        }
        let weight = state.read + size_of_val(&result.timeline[..]);
        if weight <= LIGHT_RESULT {
            return;
        }
        match self.room.results.clone().try_acquire_many_owned(weight.min(RESULTS) as u32) {
            Ok(permit) if !is_flood && state.refusal.is_none() => hold_with(result, permit),
            _ => result.abridge(),
        }
    }
}

/// Ties the permit to a packet's bytes, so that it is given back wherever those are dropped or trimmed.
fn hold_with(result: &mut CaseResult, permit: OwnedSemaphorePermit) {
    struct Held {
        bytes: Bytes,
        _permit: OwnedSemaphorePermit,
    }
    impl AsRef<[u8]> for Held {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }
    let last = result.timeline.iter_mut().rev().find_map(|event| match &mut event.what {
        Happening::Packet { frame, .. } => Some(frame),
        _ => None,
    });
    if let Some(frame) = last {
        frame.bytes = Bytes::from_owner(Held { bytes: std::mem::take(&mut frame.bytes), _permit: permit });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::exec::tests::blank_result;
    use crate::model::{Event, Frame};
    use crate::wire::Side;

    fn having_read(room: &Arc<Room>, bytes: usize) -> Arc<Share> {
        let share = room.share();
        share.count(bytes);
        share
    }

    fn settled(share: &Share, verdict: Verdict) -> CaseResult {
        let frame = Frame::whole(vec![0; 5000].into());
        let what = Happening::Packet { connection: 0, from: Side::Server, frame };
        let mut result = CaseResult { verdict, timeline: vec![Event { at_us: 0, what }], ..blank_result() };
        share.settle(&mut result, 0);
        result
    }

    #[test]
    fn a_case_that_finds_no_room_is_no_failure_and_gets_more_once_others_end() {
        let room = Room::new();
        let (first, second) = (having_read(&room, 100 << 20), having_read(&room, 100 << 20));
        assert!(first.check().is_ok() && having_read(&room, FREE).check().is_ok());
        assert!(second.is_full() && matches!(second.check(), Err(Stop::Rig(_))));
        let mut waiting = Box::pin(second.larger());
        assert!((&mut waiting).now_or_never().is_none());
        assert!(first.larger().now_or_never().unwrap().is_none());

        let again = waiting.now_or_never().flatten().unwrap();
        again.count(WHOLE);
        assert!(again.check().is_ok());
        again.count(1);
        assert!(matches!(again.check(), Err(Stop::Broke(_))));
    }

    #[test]
    fn only_cases_that_go_wrong_show_a_subject_to_flood() {
        let room = Room::new();
        for (verdict, is_stopped) in [(Verdict::Pass, false), (Verdict::Fail, true)] {
            (0..FLOODS).for_each(|_| drop(settled(&having_read(&room, 60 << 20), verdict)));
            assert_eq!(matches!(having_read(&room, 5 << 20).check(), Err(Stop::Unsure(_))), is_stopped);
        }
    }

    #[test]
    fn results_stay_whole_while_there_is_room_for_them() {
        let room = Room::new();
        let next = || settled(&having_read(&room, 100 << 20), Verdict::Pass);
        let (whole, abridged) = (next(), next());
        assert!(!whole.normalise.racy && abridged.normalise.racy);
        drop(whole);
        assert!(!next().normalise.racy);
    }
}
