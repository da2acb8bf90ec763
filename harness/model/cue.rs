//! The harness's notes in a timeline that reports go by. Their opening words are part of the format.

use super::timeline::Happening;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// A step gave up waiting here, for what the note goes on to name.
    Due,
    /// The next event holds what the subject had sent of a packet when the case ended.
    Unfinished,
    /// The peer does a wrong that no packet shows, which the note goes on to name.
    Misbehaviour,
    /// The next command has a bad argument. The note goes on to name the call.
    BadArgument,
}

impl Cue {
    fn opening(self) -> &'static str {
        match self {
            Self::Due => "due by now: ",
            Self::Unfinished => "still unfinished when the case ended:",
            Self::Misbehaviour => "on purpose, the harness uses ",
            Self::BadArgument => "on purpose, the application passes a bad argument to ",
        }
    }

    pub fn note(self, rest: &str) -> Happening {
        Happening::Action { text: [self.opening(), rest].concat() }
    }

    /// The rest of the note, if the event is such a one.
    pub fn read(self, what: &Happening) -> Option<&str> {
        let Happening::Action { text } = what else { return None };
        text.strip_prefix(self.opening())
    }
}
