//! Packets and violations as lines for a terminal.

use std::time::Duration;

use anstyle::AnsiColor;
use itertools::Itertools;

use super::transcript::Observation;
use crate::model::text::printable;
use crate::model::{Closing, Finding, Verdict};
use crate::spec::monitor::Violation;
use crate::spec::{Level, Rule};
use crate::wire::{self, Body, Connect, Packet, Side, quoted};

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
                        described(packet)
                    },
                )
            }
            Observation::Closed { by, how: Closing::Fin } => (by, "closes".into()),
            Observation::Closed { by, how: Closing::Reset } => (by, "resets".into()),
            Observation::Omitted(why) => {
                return format!("{seconds:10.3} #{connection:<3} not judged: {why}\n");
            }
            Observation::Violation(violation) => return violation_lines(violation, 23),
            Observation::Finding(Finding { verdict, rules, symptom, expected, seen, .. }) => {
                let [symptom, expected, seen] =
                    [&symptom.to_string(), expected, seen].map(|it| printable(it).into_owned());
                return fault_lines(*verdict == Verdict::Fail, rules, [&symptom, &expected, &seen], 23);
            }
        };
        let sender = if side == Side::Client { "client" } else { "broker" };
        format!("{seconds:10.3} #{connection:<3} {sender} {what}\n")
    }
}

/// As a message shows it, with its further filters and its will.
fn described(packet: &Packet) -> String {
    let mut line = packet.to_string();
    match &packet.body {
        Body::Subscribe(list) => line.extend(
            list.iter().skip(1).map(|one| format!(" filter={} qos={}", quoted(&one.filter), one.qos())),
        ),
        Body::Connect(connect) if let Some(will) = &connect.will => {
            let retain = if connect.has(Connect::WILL_RETAIN) { " will.retain" } else { "" };
            let (topic, qos, payload) = (quoted(&will.topic), connect.will_qos(), quoted(&will.payload));
            line += &format!(" will.topic={topic} will.qos={qos}{retain} will.payload={payload}");
        }
        _ => {}
    }
    line
}

pub fn violation_lines(violation: &Violation, indent: usize) -> String {
    let Violation { level, rules, check, expected, seen, .. } = violation;
    fault_lines(*level == Level::Must, rules, [&check.to_string(), expected, seen], indent)
}

fn fault_lines(fails: bool, rules: &[Rule], [symptom, expected, seen]: [&str; 3], indent: usize) -> String {
    let (word, colour) = if fails { ("fail", AnsiColor::Red) } else { ("warn", AnsiColor::Yellow) };
    let (style, margin, rules) = (colour.on_default().bold(), " ".repeat(indent), rules.iter().join(", "));
    format!(
        "{margin}{style}{word}{style:#} {rules}: {symptom}\n{margin}     expected {expected}; seen {seen}\n"
    )
}
