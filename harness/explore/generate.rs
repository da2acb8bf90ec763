//! Draws sessions from a seed, and steers them towards what no earlier one has done.
//!
//! Every other session first takes a known way to a state that is seldom seen. Each uses only some kinds of move and varies only some axes, so that it goes deep rather than wide.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use indexmap::IndexMap;
use itertools::Itertools;

use super::model::{Model, Session, digest};
use super::moves::{Axis, Move, MoveKind};
use super::offer::Offer;
use super::script::Pace;

const MOST_MOVES: usize = 16;
/// Of which the most novel is tried first.
const CANDIDATES: usize = 3;
/// After a way to a rare state.
const MOST_FURTHER_MOVES: usize = 5;
const MOST_WAYS: usize = 4096;
/// A kind of move with a smaller share takes long. It is no part of a way, and a session has one at most.
const QUICK_SHARE: u8 = 20;
/// A kind of move is drawn more often than its share until it has been made about so many times.
const FIRST_USES: u32 = 2;

/// How often the sessions have done each thing. It is bounded by the model's states and moves.
#[derive(Default)]
pub struct Coverage {
    states: HashMap<u64, u32>,
    /// A kind of move in a state.
    transitions: HashMap<u64, u32>,
    pairs: HashMap<u64, u32>,
    picks: HashMap<u64, u32>,
    kinds: HashMap<u64, u32>,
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
        count(&mut self.kinds, digest(next.kind));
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
    fn draw(random: &mut Rng, coverage: &Coverage) -> Self {
        let is_untried =
            |kind: &MoveKind<M>| coverage.kinds.get(&digest(kind.name)).is_none_or(|uses| *uses < FIRST_USES);
        let share =
            |kind: &MoveKind<M>| if is_untried(kind) { kind.share.max(QUICK_SHARE) } else { kind.share };
        let kinds = M::MOVES.iter().filter(|kind| random.u8(..100) < share(kind)).collect();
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
    /// For each offer, the shortest known way to each state.
    ways: Vec<IndexMap<u64, Vec<Move>>>,
    pub coverage: Coverage,
}

impl Generator {
    pub fn new(seed: u64, offers: Vec<Arc<Offer>>) -> Self {
        let ways = vec![IndexMap::new(); offers.len()];
        Self { random: Rng::with_seed(seed), ways, offers, drawn: 0, coverage: Coverage::default() }
    }

    /// The offer that it is for, and its moves.
    pub fn draw<M: Model>(&mut self) -> (&Offer, Vec<Move>) {
        // 5.0 has more to explore, and gets two turns in three.
        let turn = (self.drawn % 3).min(self.offers.len() - 1);
        let (offer, ways, random) = (&self.offers[turn], &mut self.ways[turn], &mut self.random);
        self.drawn += 1;
        let theme = Theme::<M>::draw(random, &self.coverage);
        let (way, length) = match random.bool() && !ways.is_empty() {
            true => {
                let some = (0..CANDIDATES).filter_map(|_| ways.get_index(random.usize(..ways.len())));
                let rarest = some.min_by_key(|(state, _)| self.coverage.states.get(*state).copied());
                let way = rarest.map(|(_, way)| way.clone()).unwrap_or_default();
                let length = way.len() + random.usize(1..=MOST_FURTHER_MOVES);
                (way, length)
            }
            false => (Vec::new(), random.usize(3..=MOST_MOVES)),
        };
        let mut session = Session::<M>::of(&way, offer, Pace::Brisk(Duration::ZERO));
        let is_quick =
            |made: &Move| M::MOVES.iter().any(|kind| kind.name == made.kind && kind.share > QUICK_SHARE);
        for _ in 0..length * 4 {
            let (state, moves) = (digest((offer.version, session.model.state())), &session.script.moves);
            let is_shorter =
                ways.get(&state).map_or(ways.len() < MOST_WAYS, |known| moves.len() < known.len());
            if is_shorter && moves.len() <= MOST_MOVES && moves.iter().all(is_quick) {
                ways.insert(state, moves.clone());
            }
            if moves.len() >= length {
                break;
            }
            let previous = moves.last().map_or("", |last| last.kind);
            let has_slow = !moves.iter().all(is_quick);
            let candidates = (0..CANDIDATES)
                .filter_map(|_| theme.draw_move(random))
                .filter(|next| !has_slow || is_quick(next));
            let mut candidates = candidates
                .map(|next| (self.coverage.novelty(state, previous, &next), next))
                .sorted_by(|(a, _), (b, _)| b.total_cmp(a));
            if let Some((_, next)) = candidates.find(|(_, next)| session.play(next).is_some()) {
                self.coverage.note(state, previous, &next);
            }
        }
        session.close();
        (offer, session.script.moves)
    }
}
