//! The plainer sessions to try in place of one that fails, the boldest first.

use std::collections::HashSet;

use itertools::Itertools;

use super::message::SIZE;
use super::model::{Model, digest};
use super::moves::Move;
use super::script::Script;

/// Fewer steps are better, and then plainer moves.
pub fn cost(script: &Script) -> (usize, usize, usize) {
    let picks = script.moves.iter().flat_map(|it| &it.picks).map(|(_, pick)| usize::from(*pick) + 1).sum();
    (script.lines.len(), script.moves.len(), picks)
}

pub enum Proposal {
    /// Plainer moves that make the very same steps, and so need no trial.
    Same(Script),
    Try(Vec<Script>),
    Done,
}

#[derive(Default)]
pub struct Shrinker {
    stand_ins: &'static [&'static str],
    /// The axes that few sessions vary. Most faults need none of them, and some make a session slow.
    ornaments: Vec<&'static str>,
    /// The steps that were tried, and did not fail.
    passed: HashSet<u64>,
    /// Where in the list of candidates it goes on. Those before were tried on a session much like this one.
    place: usize,
    /// How many it proposed last, and for which session.
    last: Option<(usize, u64)>,
}

fn steps_of(script: &Script) -> u64 {
    digest(script.scenario("session", "A session").to_string())
}

impl Shrinker {
    pub fn new<M: Model>() -> Self {
        let axes = M::MOVES.iter().flat_map(|kind| kind.axes).filter(|axis| axis.share < 50);
        Self { stand_ins: M::STAND_INS, ornaments: axes.map(|axis| axis.name).collect(), ..Self::default() }
    }

    pub fn note_pass(&mut self, script: &Script) {
        self.passed.insert(steps_of(script));
    }

    /// Up to `most` sessions that cost less than `best`, which fails in its move `failing`.
    pub fn next(
        &mut self,
        best: &Script,
        failing: usize,
        most: usize,
        write: impl Fn(&[Move]) -> Script,
    ) -> Proposal {
        let own = steps_of(best);
        // After a success, the list has closed up over the candidate that was taken.
        if let Some((taken, _)) = self.last.take().filter(|(_, session)| *session != own) {
            self.place = self.place.saturating_sub(taken);
        }
        let all = candidates(&best.moves, self.stand_ins);
        let in_turn = (0..all.len()).map(|at| (self.place + at) % all.len()).collect_vec();
        let in_turn = in_turn.into_iter().map(|at| (Some(at), &all[at][..]));
        let needed = best.moves.get(..=failing).unwrap_or(&best.moves);
        let without = |axes: &[&'static str]| {
            let plain = |it: &Move| axes.iter().fold(it.clone(), |it, axis| it.picking(axis, 0));
            needed.iter().map(plain).collect_vec()
        };
        let last_alone = needed[needed.len().saturating_sub(1)..].to_vec();
        let first = [last_alone, without(&self.ornaments), without(&[SIZE.axis.name]), without(&[])];
        let (mut scripts, mut seen) = (Vec::new(), HashSet::new());
        for (at, moves) in first.iter().map(|moves| (None, &moves[..])).chain(in_turn) {
            let script = write(moves);
            if script.lines.is_empty() || cost(&script) >= cost(best) {
                continue;
            }
            let steps = steps_of(&script);
            if steps == own {
                return Proposal::Same(script);
            } else if !self.passed.contains(&steps) && seen.insert(steps) {
                scripts.push(script);
                self.place = at.map_or(self.place, |at| at + 1);
            }
            if scripts.len() == most {
                break;
            }
        }
        self.last = Some((scripts.len(), own));
        if scripts.is_empty() { Proposal::Done } else { Proposal::Try(scripts) }
    }
}

fn candidates(moves: &[Move], stand_ins: &[&'static str]) -> Vec<Vec<Move>> {
    let without =
        |from: usize, count: usize| [&moves[..from], &moves[(from + count).min(moves.len())..]].concat();
    let with = |at: usize, changed: Move| [&moves[..at], &[changed], &moves[at + 1..]].concat();
    let all = |change: &dyn Fn(&Move) -> Option<Move>| moves.iter().filter_map(change).collect_vec();
    let mut found = Vec::new();

    let sizes =
        std::iter::successors(Some(moves.len() / 2), |size| Some(size / 2)).take_while(|size| *size > 1);
    for size in sizes {
        found.extend((0..moves.len()).step_by(size).map(|from| without(from, size)));
    }
    for kind in moves.iter().map(|it| it.kind).duplicates() {
        found.push(all(&|it| (it.kind != kind).then(|| it.clone())));
    }
    found.extend((0..moves.len()).map(|at| without(at, 1)));

    let picks =
        || moves.iter().enumerate().flat_map(|(at, it)| it.picks.iter().map(move |pick| (at, it, *pick)));
    for axis in picks().map(|(.., (axis, _))| axis).unique() {
        found.push(all(&|it| Some(it.clone().picking(axis, 0))));
    }
    found.extend(picks().map(|(at, it, (axis, _))| with(at, it.clone().picking(axis, 0))));
    for (at, kind) in (0..moves.len()).cartesian_product(stand_ins) {
        found.push(with(at, Move::plain(kind)));
    }
    // The first move also chooses the kind of session, which a plainer one can do as well.
    if let Some(first) = moves.first() {
        found.extend(stand_ins.iter().map(|kind| with(0, Move { kind, ..first.clone() })));
    }
    // A move that is there only for one of its picks may leave that to the next.
    for at in 1..moves.len() {
        let heir = moves[at - 1]
            .picks
            .iter()
            .fold(moves[at].clone(), |heir, (axis, pick)| heir.picking(axis, *pick));
        found.push([&moves[..at - 1], &[heir], &moves[at + 1..]].concat());
    }
    // What one move sets up, the next may have to undo.
    found.extend((1..moves.len()).map(|at| without(at - 1, 2)));
    for (at, it, (axis, pick)) in picks().filter(|(.., (_, pick))| *pick > 1) {
        let lower = [1, pick / 2, pick * 3 / 4, pick - 1].into_iter().unique();
        found.extend(lower.map(|pick| with(at, it.clone().picking(axis, pick))));
    }
    found
}
