//! The MQTT of one captured connection: cut into packets, and handed to its transcript.
//!
//! Where the CONNECT is missing, the first packets are held back until they have shown whether it is MQTT at all,
//! which version it is, and which end is the client.

use std::cmp::Ordering;
use std::time::Duration;

use bytes::Bytes;

use super::cutter::{Cut, Cutter};
use super::hunt::{self, Look};
use super::link::{Context, Link};
use super::shortfall::{Shortfall, Shortfalls};
use super::stream::{End, Gap, Moment, Piece};
use crate::model::Closing;
use crate::wire::{self, Kind, Side, Version};

const SAMPLE_PACKETS: usize = 16;
/// The most that a sample holds, and that is searched for MQTT on a port that is not known for it.
const SAMPLE_BYTES: usize = 256 << 10;
/// So many packets that are right in one version only settle it.
const CERTAIN: usize = 3;

pub struct Session {
    /// By end.
    cutters: [Cutter; 2],
    reader: Reader,
}

#[derive(Default)]
struct Reader {
    sample: Option<Box<Sample>>,
    /// How well the version is known: None before the first packet, and otherwise up to `CERTAIN`.
    certainty: Option<usize>,
    /// Only its port tells which end is the client.
    sides_are_guessed: bool,
    /// Where the CONNACK ends among the server's TCP bytes.
    connack_end: Option<i64>,
}

#[derive(Default)]
struct Sample {
    seen: Vec<(End, Duration, Seen)>,
    shortfalls: Shortfalls,
    packets: usize,
    held: usize,
    searched: usize,
}

enum Seen {
    Cut(Cut),
    TextFrame,
    Closed(Closing, Vec<u8>),
}

impl Session {
    pub fn new() -> Self {
        Self { cutters: Default::default(), reader: Reader::default() }
    }

    /// For one whose start is missing.
    pub fn joined(why: Shortfall) -> Self {
        let mut session = Self::new();
        let sample = session.reader.sample.insert(Box::default());
        sample.shortfalls.add(why, 0);
        for cutter in &mut session.cutters {
            cutter.gap(Gap { why, bytes: 0, exact: false }, None, &mut drop);
        }
        session
    }

    pub fn held(&self) -> usize {
        self.cutters[0].held() + self.cutters[1].held() + self.reader.sample.as_ref().map_or(0, |it| it.held)
    }

    pub fn has_found_nothing(&self) -> bool {
        self.reader.sample.as_ref().is_some_and(|sample| sample.packets == 0)
    }

    /// Returns false once it has turned out not to be MQTT.
    pub fn take(
        &mut self,
        from: End,
        moment: Moment,
        piece: Piece,
        link: &mut Link,
        context: &mut Context,
    ) -> bool {
        let (cutter, reader, sender) = (&mut self.cutters[from], &mut self.reader, link.side(from));
        if reader.sample.is_none() {
            let transcript = link.transcript(context);
            if sender == Some(Side::Client) && reader.connack_end.is_some_and(|end| moment.heard < end) {
                transcript.client_did_not_wait();
            }
        }
        let mut read = |seen| reader.read(from, moment, seen, link, context);
        match piece {
            Piece::Data(bytes) => cutter.push(bytes, sender, &mut |cut| read(Seen::Cut(cut))),
            Piece::Gap(gap) => cutter.gap(gap, sender, &mut |cut| read(Seen::Cut(cut))),
            Piece::TextFrame => read(Seen::TextFrame),
            Piece::Closed(how) => {
                let leftover = cutter.finish(sender, &mut |cut| read(Seen::Cut(cut)));
                read(Seen::Closed(how, leftover));
            }
        }
        let Some(sample) = &mut reader.sample else { return true };
        if let Piece::Data(bytes) = piece {
            sample.searched += bytes.len();
        }
        if sample.packets >= SAMPLE_PACKETS || sample.held > SAMPLE_BYTES {
            reader.settle(link, context)
        } else if sample.searched > SAMPLE_BYTES && !link.is_probably_mqtt(context) {
            self.finish(Shortfall::EndsInside, link, context);
            link.transcript.is_some()
        } else {
            true
        }
    }

    /// `why` is the reason that a packet is left unfinished.
    pub fn finish(&mut self, why: Shortfall, link: &mut Link, context: &mut Context) {
        for (from, cutter) in self.cutters.iter_mut().enumerate() {
            let (moment, sender) = (Moment { at: link.began, ..Moment::default() }, link.side(from));
            let mut read = |cut| self.reader.read(from, moment, Seen::Cut(cut), link, context);
            let leftover = cutter.finish(sender, &mut read);
            if !leftover.is_empty() {
                read(Cut::Omitted(why, leftover.len() as u64));
            }
        }
        self.reader.settle(link, context);
    }
}

impl Reader {
    fn read(&mut self, from: End, moment: Moment, seen: Seen, link: &mut Link, context: &mut Context) {
        let is_loss = matches!(seen, Seen::Cut(Cut::Omitted(why, _)) if why != Shortfall::AfterFault);
        if is_loss && self.certainty.is_none() {
            self.sample.get_or_insert_default();
        }
        if let Some(sample) = &mut self.sample {
            return sample.add(from, moment.at, seen);
        }
        let side = link.side(from).unwrap_or(Side::Server);
        let (transcript, at) = (link.transcript(context), moment.at);
        match seen {
            Seen::Cut(Cut::Packet(frame)) => {
                if self.is_in_doubt(&frame, side, transcript.version()) {
                    return transcript.omit(Shortfall::InDoubt, frame.len() as u64, context.viewer);
                }
                if self.connack_end.is_none()
                    && (side, Kind::of_first_byte(frame[0])) == (Side::Server, Kind::Connack)
                {
                    self.connack_end = Some(moment.sent);
                }
                transcript.packet(at, side, &frame, context.viewer);
            }
            Seen::Cut(Cut::Endless(bytes)) => transcript.lost_framing(at, side, &bytes, context.viewer),
            Seen::Cut(Cut::Omitted(why, bytes)) => {
                if is_loss {
                    transcript.lose_history(transcript.version());
                }
                transcript.omit(why, bytes, context.viewer);
            }
            Seen::TextFrame => transcript.text_frame(side),
            Seen::Closed(how, leftover) => transcript.closed(at, side, how, &leftover, context.viewer),
        }
    }

    /// Whether the packet would be at fault only because of a guess.
    fn is_in_doubt(&mut self, frame: &Bytes, side: Side, version: Version) -> bool {
        let certainty = self.certainty.get_or_insert(CERTAIN);
        let fares = if *certainty < CERTAIN { compare(frame, Some(side), version) } else { Ordering::Equal };
        *certainty += usize::from(fares.is_gt());
        let suits = |side| hunt::is_faultless(frame, version, Some(side));
        fares.is_lt() || self.sides_are_guessed && !suits(side) && suits(side.other())
    }

    /// Reads the sample. Returns false if it is not MQTT.
    fn settle(&mut self, link: &mut Link, context: &mut Context) -> bool {
        let Some(sample) = self.sample.take() else { return true };
        let is_named = |(_, frame): (End, &Bytes)| hunt::look(frame, None, false) == Look::Named;
        if sample.packets < 2 && !sample.frames().any(is_named) && !link.is_probably_mqtt(context) {
            context.begun_earlier += 1;
            return false;
        }
        if link.client.is_none() {
            link.client = link.known_server(context).map(|server| 1 - server).or_else(|| sample.client());
            self.sides_are_guessed = link.client.is_none();
        }
        let (version, certainty) = sample.version(link);
        self.certainty = Some(certainty);
        let transcript = link.transcript(context);
        transcript.lose_history(version);
        sample.shortfalls.0.iter().for_each(|&(why, bytes)| transcript.omit(why, bytes, context.viewer));
        for (from, at, seen) in sample.seen {
            self.read(from, Moment { at, ..Moment::default() }, seen, link, context);
        }
        true
    }
}

impl Sample {
    fn add(&mut self, from: End, at: Duration, seen: Seen) {
        self.held += size_of::<(End, Duration, Seen)>()
            + match &seen {
                Seen::Cut(Cut::Omitted(why, bytes)) => {
                    self.shortfalls.add(*why, *bytes);
                    return;
                }
                Seen::Cut(Cut::Packet(bytes) | Cut::Endless(bytes)) => bytes.len(),
                Seen::Closed(_, leftover) => leftover.len(),
                Seen::TextFrame => 0,
            };
        self.packets += usize::from(matches!(seen, Seen::Cut(Cut::Packet(_))));
        self.seen.push((from, at, seen));
    }

    fn frames(&self) -> impl Iterator<Item = (End, &Bytes)> {
        self.seen.iter().filter_map(|(from, _, seen)| match seen {
            Seen::Cut(Cut::Packet(frame)) => Some((*from, frame)),
            _ => None,
        })
    }

    /// By the packets that suit only one side.
    fn client(&self) -> Option<End> {
        let mut votes = [0; 2];
        for ((from, frame), version) in itertools::iproduct!(self.frames(), Version::ALL) {
            votes[from] += usize::from(hunt::is_faultless(frame, version, Some(Side::Client)));
            votes[1 - from] += usize::from(hunt::is_faultless(frame, version, Some(Side::Server)));
        }
        (votes[0] != votes[1]).then_some(usize::from(votes[1] > votes[0]))
    }

    /// The likelier version, and how certain it is.
    fn version(&self, link: &Link) -> (Version, usize) {
        let (mut lead_of_5, mut has_message) = (0, false);
        for (from, frame) in self.frames() {
            let packet = wire::decode(frame, Version::V311).packet;
            if let Some(connect) = packet.connect() {
                return (connect.version(), CERTAIN);
            }
            lead_of_5 += compare(frame, link.side(from), Version::V5) as isize;
            has_message |= packet.kind == Kind::Publish;
        }
        // Every 5.0 PUBLISH reads as one of 3.1.1, but few payloads begin like a list of properties. The packets
        // are counted towards the certainty when they are read.
        let is_5 = lead_of_5 > 0 || lead_of_5 == 0 && has_message;
        (
            if is_5 { Version::V5 } else { Version::V311 },
            if lead_of_5.unsigned_abs() >= CERTAIN { CERTAIN } else { 0 },
        )
    }
}

/// Whether the packet fares better in this version than in the other.
fn compare(frame: &Bytes, sender: Option<Side>, version: Version) -> Ordering {
    let other = if version == Version::V5 { Version::V311 } else { Version::V5 };
    let fares =
        |version| (wire::decode(frame, version).flaw.is_none(), hunt::is_faultless(frame, version, sender));
    fares(version).cmp(&fares(other))
}
