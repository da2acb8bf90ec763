//! Draws sessions from a seed, and steers them towards what no earlier one has done.
//!
//! Each session uses only some kinds of move and varies only some axes, so that it goes deep rather than wide.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use itertools::Itertools;

use super::model::{Model, Session, digest};
use super::moves::{Axis, Move, MoveKind};
use super::offer::Offer;
use super::script::Pace;

const MOST_MOVES: usize = 16;
/// Of which the most novel is tried first.
const CANDIDATES: usize = 3;

/// How often the sessions have done each thing. It is bounded by the model's states and moves.
#[derive(Default)]
pub struct Coverage {
    states: HashMap<u64, u32>,
    /// A kind of move in a state.
    transitions: HashMap<u64, u32>,
    pairs: HashMap<u64, u32>,
    picks: HashMap<u64, u32>,
}

impl Coverage {
    /// The states, the moves from them, and the pairs of moves that were seen.
    pub fn counts(&self) -> [usize; 3] {
        [self.states.len(), self.transitions.len(), self.pairs.len()]
    }

    fn novelty(&self, state: u64, previous: &str, next: &Move) -> f64 {
        let rarity =
            |seen: &HashMap<u64, u32>, key| 1.0 / f64::from(1 + seen.get(&key).copied().unwrap_or(0));
        let picks = next.picks.iter().map(|pick| rarity(&self.picks, digest((next.kind, pick))));
        rarity(&self.transitions, digest((state, next.kind)))
            + rarity(&self.pairs, digest((previous, next.kind)))
            + picks.fold(0.0, f64::max)
    }

    fn note(&mut self, state: u64, previous: &str, next: &Move) {
        let count = |seen: &mut HashMap<u64, u32>, key| {
            let times = seen.entry(key).or_default();
            *times = times.saturating_add(1).min(u32::MAX - 1);
        };
        count(&mut self.states, state);
        count(&mut self.transitions, digest((state, next.kind)));
        count(&mut self.pairs, digest((previous, next.kind)));
        next.picks.iter().for_each(|pick| count(&mut self.picks, digest((next.kind, pick))));
    }
}

/// What one session draws from.
struct Theme<M: 'static> {
    kinds: Vec<&'static MoveKind<M>>,
    /// The axes that vary, each with the value that it keeps coming back to.
    favourites: HashMap<&'static str, u8>,
}

impl<M: Model> Theme<M> {
    fn draw(random: &mut Rng) -> Self {
        let kinds = M::MOVES.iter().filter(|kind| random.u8(..100) < kind.share).collect();
        let axes = M::MOVES.iter().flat_map(|kind| kind.axes).unique_by(|axis| axis.name);
        let favourite =
            |axis: &Axis| (random.u8(..100) < axis.share).then(|| (axis.name, random.u8(1..axis.values)));
        Self { kinds, favourites: axes.filter_map(favourite).collect() }
    }

    fn draw_move(&self, random: &mut Rng) -> Option<Move> {
        let total: u32 = self.kinds.iter().map(|kind| kind.weight).sum();
        let mut left = random.u32(..total.max(1));
        let kind =
            self.kinds.iter().find(|kind| left.checked_sub(kind.weight).map(|rest| left = rest).is_none())?;
        Some(kind.axes.iter().fold(Move::plain(kind.name), |drawn, axis| {
            let Some(&favourite) = self.favourites.get(axis.name) else { return drawn };
            let pick = if random.bool() { favourite } else { random.u8(..axis.values) };
            drawn.picking(axis.name, pick)
        }))
    }
}

/// Its sessions follow from the seed and the offers alone, never from how the subject took earlier ones.
pub struct Generator {
    random: Rng,
    offers: Vec<Arc<Offer>>,
    drawn: usize,
    pub coverage: Coverage,
}

impl Generator {
    pub fn new(seed: u64, offers: Vec<Arc<Offer>>) -> Self {
        Self { random: Rng::with_seed(seed), offers, drawn: 0, coverage: Coverage::default() }
    }

    /// The offer that it is for, and its moves.
    pub fn draw<M: Model>(&mut self) -> (&Offer, Vec<Move>) {
        let (offer, random) = (&self.offers[self.drawn % self.offers.len()], &mut self.random);
        self.drawn += 1;
        let (theme, length) = (Theme::<M>::draw(random), random.usize(3..=MOST_MOVES));
        let mut session = Session::<M>::begin(offer, Pace::Brisk(Duration::ZERO));
        for _ in 0..length * 4 {
            let state = digest((offer.version, session.model.state()));
            let previous = session.script.moves.last().map_or("", |last| last.kind);
            let candidates = (0..CANDIDATES).filter_map(|_| theme.draw_move(random));
            let mut candidates = candidates
                .map(|next| (self.coverage.novelty(state, previous, &next), next))
                .sorted_by(|(a, _), (b, _)| b.total_cmp(a));
            if let Some((_, next)) = candidates.find(|(_, next)| session.play(next).is_some()) {
                self.coverage.note(state, previous, &next);
            }
            if session.script.moves.len() >= length {
                break;
            }
        }
        session.close();
        (offer, session.script.moves)
    }
}
