//! Packets and violations as lines for a terminal.

use std::time::Duration;

use anstyle::AnsiColor;
use itertools::Itertools;

use super::transcript::Observation;
use crate::model::Closing;
use crate::spec::Level;
use crate::spec::monitor::Violation;
use crate::wire::{self, Side};

/// Times count from the first thing seen.
#[derive(Default)]
pub struct LiveView {
    began: Option<Duration>,
}

impl LiveView {
    /// Whole lines, with colours. They hold no password.
    pub fn lines(&mut self, connection: usize, at: Duration, observation: Observation) -> String {
        let seconds = at.saturating_sub(*self.began.get_or_insert(at)).as_secs_f64();
        let (side, what) = match observation {
            Observation::Packet { from, frame, version } => {
                let decoded = wire::decode(frame, version);
                let packet = &decoded.packet;
                (
                    from,
                    if decoded.flaw.is_some() {
                        format!("{} (malformed)", packet.kind)
                    } else {
                        packet.to_string()
                    },
                )
            }
            Observation::Closed { by, how: Closing::Fin } => (by, "closes".into()),
            Observation::Closed { by, how: Closing::Reset } => (by, "resets".into()),
            Observation::Violation(violation) => return violation_lines(violation, 23),
        };
        let sender = if side == Side::Client { "client" } else { "broker" };
        format!("{seconds:10.3} #{connection:<3} {sender} {what}\n")
    }
}

pub fn violation_lines(violation: &Violation, indent: usize) -> String {
    let Violation { rules, check: symptom, expected, seen, .. } = violation;
    let (word, colour) =
        if violation.level == Level::Must { ("fail", AnsiColor::Red) } else { ("warn", AnsiColor::Yellow) };
    let (style, margin, rules) = (colour.on_default().bold(), " ".repeat(indent), rules.iter().join(", "));
    format!(
        "{margin}{style}{word}{style:#} {rules}: {symptom}\n{margin}     expected {expected}; seen {seen}\n"
    )
}
