//! The few events that led to a finding, each in a line.

use itertools::Itertools;
use serde::Serialize;

use super::scene::Scene;
use super::{Harm, MarkKind};
use crate::model::text::counted;
use crate::model::{Closing, Cue, Frame, Happening};
use crate::wire::{self, Decoded, Side};

const LATEST_EVENTS: usize = 6;
const LAST_OUTPUT: usize = 6;
const LONGEST_LINE: usize = 150;

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    /// Empty in a line that stands for events left out.
    pub time: String,
    pub text: String,
    pub mark: Option<MarkKind>,
}

/// A packet in a line, also if it is broken or the report holds only its start.
pub fn packet_label(frame: &Frame, decoded: &Decoded) -> String {
    match (&decoded.flaw, decoded.packet.to_string()) {
        (_, label) if frame.bytes.len() < frame.length => {
            format!("{} ({} bytes)", label.split(" payload=").next().unwrap_or_default(), frame.length)
        }
        (Some(flaw), _) => format!("{}: {flaw}", decoded.packet.kind),
        (None, label) => label,
    }
}

impl Scene<'_> {
    pub fn lead_up(&self) -> Vec<Line> {
        let marks = self.marks();
        let is_console = |at: &usize| matches!(self.events[*at].what, Happening::Console { .. });
        let is_telling =
            |at: &usize| !is_console(at) && Cue::Unfinished.read(&self.events[*at].what).is_none();
        let backwards = (0..self.events.len()).rev();
        let has_last_words = matches!(self.harm(), Some(Harm::Crash | Harm::Hang));
        let output = backwards.clone().filter(is_console).take(if has_last_words { LAST_OUTPUT } else { 0 });
        // An end of a connection explains much of what follows it, and so does what was sent last before it.
        let ended = backwards.clone().find(|&at| matches!(self.events[at].what, Happening::Close { .. }));
        let ending = ended.into_iter().flat_map(|end| (0..=end).rev().filter(is_telling).take(2));
        let shown = (backwards.filter(is_telling).take(LATEST_EVENTS))
            .chain(output)
            .chain(ending)
            .chain(marks.iter().map(|mark| mark.event))
            .chain(self.cue(Cue::BadArgument).into_iter().flat_map(|(at, _)| [at, at + 1]))
            .filter(|&at| at < self.case.timeline.len());
        let (mut lines, mut next) = (Vec::new(), None);
        for at in shown.sorted().dedup() {
            let skipped = next.map_or(0, |next| (next..at.min(self.events.len())).filter(is_telling).count());
            if skipped > 0 {
                let text = format!("({})", counted(skipped, "more event"));
                lines.push(Line { time: String::new(), text, mark: None });
            }
            let event = &self.case.timeline[at];
            let mut text = self.describe(&event.what);
            if text.len() > LONGEST_LINE {
                text = format!("{}…", &text[..text.floor_char_boundary(LONGEST_LINE)]);
            }
            let is_shown = |kind: &MarkKind| *kind != MarkKind::Due || self.due.is_some();
            let mark = marks.iter().find(|mark| mark.event == at).map(|mark| mark.kind).filter(is_shown);
            lines.push(Line { time: format!("{:.1} ms", event.at_us as f64 / 1e3), text, mark });
            next = Some(at + 1);
        }
        lines
    }

    fn describe(&self, what: &Happening) -> String {
        let client = |connection: usize| self.case.connections.get(connection).map_or("", |link| &link.name);
        let way = |connection: usize, from: Side| match from {
            Side::Client => format!("{} → broker", client(connection)),
            Side::Server => format!("broker → {}", client(connection)),
        };
        match what {
            Happening::Open { connection } => {
                format!("{}: opens a connection", way(*connection, Side::Client))
            }
            Happening::Packet { connection, from, frame } => {
                let decoded = wire::decode(&frame.bytes, self.version(*connection));
                format!("{}: {}", way(*connection, *from), packet_label(frame, &decoded))
            }
            Happening::Fragment { connection, from, frame } => {
                let start =
                    frame.bytes.iter().take(12).format_with(" ", |byte, f| f(&format_args!("{byte:02x}")));
                let more = if frame.length > 12 { " …" } else { "" };
                format!(
                    "{}: no whole packet, {} ({start}{more})",
                    way(*connection, *from),
                    counted(frame.length, "byte")
                )
            }
            Happening::Close { connection, by, how } => {
                let how = if *how == Closing::Fin { "closes (FIN)" } else { "resets (RST)" };
                format!("{}: {how}", way(*connection, *by))
            }
            Happening::Console { text } => format!("output: {text}"),
            Happening::Command { text } => format!("application calls: {text}"),
            Happening::Agent { text } => format!("application is told: {text}"),
            Happening::Action { text } => text.clone(),
        }
    }
}
