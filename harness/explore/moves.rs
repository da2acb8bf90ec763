//! A session is a list of moves. A move is a kind and some picks, each from a list whose first value is the plainest.

use std::fmt;

use super::script::Script;

/// One way in which a kind of move varies.
#[derive(Clone, Copy)]
pub struct Axis {
    pub name: &'static str,
    pub values: u8,
    /// In how many of 100 sessions it varies at all.
    pub share: u8,
}

/// An axis with its values, from the plainest on.
pub struct Choice<T: 'static> {
    pub axis: Axis,
    values: &'static [T],
}

impl<T> Choice<T> {
    pub const fn new(name: &'static str, share: u8, values: &'static [T]) -> Self {
        Self { axis: Axis { name, values: values.len() as u8, share }, values }
    }
}

pub const fn flag(name: &'static str, share: u8) -> Choice<bool> {
    Choice::new(name, share, &[false, true])
}

/// None if the move is not possible now, or if the standard leaves open what would follow from it.
pub type Played = Option<()>;

pub fn only_if(holds: bool) -> Played {
    holds.then_some(())
}

pub struct MoveKind<M> {
    pub name: &'static str,
    /// How often it is drawn, against the other kinds.
    pub weight: u32,
    /// In how many of 100 sessions it is drawn at all.
    pub share: u8,
    pub axes: &'static [Axis],
    pub play: fn(&mut M, &Move, &mut Script) -> Played,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    pub kind: &'static str,
    /// By axis, those that are not the plainest.
    pub picks: Vec<(&'static str, u8)>,
}

impl Move {
    pub fn plain(kind: &'static str) -> Self {
        Self { kind, picks: Vec::new() }
    }

    pub fn with<T: PartialEq>(self, choice: &Choice<T>, value: T) -> Self {
        let pick = choice.values.iter().position(|known| *known == value).unwrap_or(0);
        self.picking(choice.axis.name, pick as u8)
    }

    pub fn picking(mut self, axis: &'static str, pick: u8) -> Self {
        self.picks.retain(|(name, _)| *name != axis);
        self.picks.extend((pick > 0).then_some((axis, pick)));
        self.picks.sort_unstable();
        self
    }

    pub fn pick(&self, axis: &str) -> u8 {
        self.picks.iter().find(|(name, _)| *name == axis).map_or(0, |(_, pick)| *pick)
    }

    pub fn get<T: Copy>(&self, choice: &Choice<T>) -> T {
        choice.values[usize::from(self.pick(choice.axis.name))]
    }

    /// From its printed form. None if this release has no such move.
    pub fn parse<M>(text: &str, kinds: &[MoveKind<M>]) -> Option<Self> {
        let mut words = text.split(' ');
        let name = words.next()?;
        let kind = kinds.iter().find(|kind| kind.name == name)?;
        words.try_fold(Self::plain(kind.name), |parsed, word| {
            let (name, pick) = word.split_once('=')?;
            let axis = kind.axes.iter().find(|axis| axis.name == name)?;
            Some(parsed.picking(axis.name, pick.parse().ok().filter(|pick| *pick < axis.values)?))
        })
    }

    /// Whether it is this move, or a more extreme one.
    fn includes(&self, plainer: &Self) -> bool {
        self.kind == plainer.kind && plainer.picks.iter().all(|(axis, pick)| self.pick(axis) >= *pick)
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind)?;
        self.picks.iter().try_for_each(|(axis, pick)| write!(f, " {axis}={pick}"))
    }
}

/// The places of the first moves that make up `pattern`, in its order, if the session has them all.
pub fn find_pattern(session: &[Move], pattern: &[Move]) -> Option<Vec<usize>> {
    let mut moves = session.iter().enumerate();
    pattern.iter().map(|wanted| moves.find(|(_, it)| it.includes(wanted)).map(|(at, _)| at)).collect()
}
