//! The oracle: a model of a session that knows what the subject owes after each move, and writes that as steps.
//!
//! It has no I/O and no clock. Where the standard allows several outcomes, its steps accept each of them; where they
//! could not, it declines the move.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::moves::{Move, MoveKind, Played, only_if};
use super::offer::Offer;
use super::script::{Pace, Script};
use crate::model::Mode;
use crate::spec::Role;

pub trait Model: Clone + Send + Sync + 'static {
    const ROLE: Role;
    const MODE: Mode = Mode::Agent;
    const MOVES: &'static [MoveKind<Self>];
    /// Kinds whose plainest move may do all that a fault needs of a longer one.
    const STAND_INS: &'static [&'static str];

    fn new(offer: Arc<Offer>) -> Self;

    /// The same for states that differ only in names and sizes.
    fn state(&self) -> u64;

    /// The moves that collect all that is still owed, and show that an ordinary session works.
    fn closing_moves(&self) -> Vec<Move>;

    /// Writes what the last move has left to be joined with the next.
    fn finish(&mut self, _script: &mut Script) {}

    /// Whether the state allows such a move at all.
    fn admits(&self, _next: &Move) -> bool {
        true
    }
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A session as far as it has been written.
pub struct Session<M> {
    pub model: M,
    pub script: Script,
}

impl<M: Model> Session<M> {
    pub fn begin(offer: &Arc<Offer>, pace: Pace) -> Self {
        Self { model: M::new(offer.clone()), script: Script::new(M::ROLE, M::MODE, offer.version, pace) }
    }

    /// A move that the model declines leaves no trace.
    pub fn play(&mut self, next: &Move) -> Played {
        let kind = M::MOVES.iter().find(|kind| kind.name == next.kind).filter(|_| self.model.admits(next))?;
        only_if(next.picks.iter().all(|(name, _)| kind.axes.iter().any(|axis| axis.name == *name)))?;
        let (mut model, mark) = (self.model.clone(), self.script.mark());
        let played = (kind.play)(&mut model, next, &mut self.script);
        match played {
            Some(()) => {
                self.model = model;
                self.script.moves.push(next.clone());
            }
            None => self.script.roll_back(mark),
        }
        played
    }

    pub fn close(&mut self) {
        for closing in self.model.closing_moves() {
            self.play(&closing);
        }
    }

    pub fn finish(mut self) -> Script {
        self.model.finish(&mut self.script);
        self.script
    }

    /// Of those moves that the model takes.
    pub fn of(moves: &[Move], offer: &Arc<Offer>, pace: Pace) -> Self {
        let mut session = Self::begin(offer, pace);
        for next in moves {
            session.play(next);
        }
        session
    }
}
