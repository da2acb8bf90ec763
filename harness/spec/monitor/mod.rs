//! The monitor: it is fed one connection's packets, and names each broken rule and who broke it.
//!
//! It judges only what that connection shows for certain, whichever way packets crossed in flight. Having no
//! clock, it never says that an answer or a close is missing; that takes a scenario.

mod checks;
mod connect;
mod conversation;
mod exchange;
mod form;
mod ids;
mod judge;
mod limits;
mod properties;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeSet;
use std::ops::Range;

use bytes::Bytes;

pub use self::checks::Check;
use self::checks::Citation;
use self::conversation::Conversation;
use self::exchange::Exchanges;
use self::judge::{HEADER, Judge, Place, Record};
use self::limits::Limits;
use super::{Level, Role, Rule};
use crate::wire::{self, Connect, Decoded, Kind, Packet, Side, Version};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub by: Side,
    /// Statements of the monitor's version, or one section.
    pub rules: Vec<Rule>,
    pub level: Level,
    /// The same for every instance of the fault.
    pub check: Check,
    pub expected: &'static str,
    /// Safe in a terminal, and free of secrets.
    pub seen: String,
    /// Within the packet that was just fed.
    pub bytes: Option<Range<usize>>,
    /// A client may have done this only because its application asked for it.
    pub from_argument: bool,
}

pub struct Monitor {
    version: Version,
    /// None until the client's CONNECT.
    conversation: Option<Conversation>,
    exchanges: Exchanges,
    ends: [End; 2],
    /// It judges legacy 3.1 and bridges too.
    takes_dialects: bool,
    /// It has been fed every packet so far.
    has_history: bool,
}

/// How each check went on a connection. Where two are equal, the same statements were held.
#[derive(PartialEq, Eq)]
pub struct Coverage(Version, [Record; 2]);

#[derive(Default)]
struct End {
    record: Record,
    /// What this end may send.
    limits: Limits,
    /// Its framing is lost, or it speaks something other than 3.1.1 and 5.0.
    unjudged: bool,
    closed: bool,
}

impl Monitor {
    /// The version serves until a CONNECT names its own.
    pub fn new(version: Version) -> Self {
        let (conversation, exchanges, ends) = Default::default();
        Self { version, conversation, exchanges, ends, takes_dialects: false, has_history: true }
    }

    /// For traffic that nobody arranged. It judges a bridge like any client, and legacy 3.1 by the rules that it
    /// shares with 3.1.1.
    pub fn observing() -> Self {
        Self { takes_dialects: true, ..Self::new(Version::V311) }
    }

    /// Packets are missing. From here on, each is judged only by the rules that it keeps or breaks all by itself.
    pub fn lose_history(&mut self, version: Version) {
        (self.version, self.has_history) = (version, false);
        self.exchanges = Exchanges::default();
    }

    pub fn has_history(&self) -> bool {
        self.has_history
    }

    pub fn is_legacy(&self) -> bool {
        self.ends[Side::Client as usize].record.legacy
    }

    /// Whether this side's next packet will be judged.
    pub fn judges(&self, side: Side) -> bool {
        let has_meaning = side == Side::Client || self.conversation.is_some() || !self.has_history;
        has_meaning && !self.ends[side as usize].unjudged
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// Judges one whole frame. Each kind of violation is reported once for each side.
    pub fn packet(&mut self, from: Side, frame: &Bytes, sink: &mut dyn FnMut(Violation)) {
        if self.ends[from as usize].unjudged {
            return;
        }
        let decoded = wire::decode(frame, self.version);
        if self.conversation.as_ref().is_some_and(|it| it.is_foreign_refusal(from, frame, self.version)) {
            return self.stop_judging();
        }
        if !self.has_history {
            return self.packet_alone(from, frame, &decoded, sink);
        }
        let Some(conversation) = &mut self.conversation else {
            return self.first_packet(from, frame, &decoded, sink);
        };

        let [end, peer] =
            self.ends.get_disjoint_mut([from as usize, from.other() as usize]).expect("two sides");
        let judge = &mut Judge { version: self.version, by: from, frame, record: &mut end.record, sink };
        let packet = &decoded.packet;
        if !form::readable(judge, &decoded) {
            (end.unjudged, end.record.upsetting) = (true, true);
            return;
        }
        if !form::judge(judge, &decoded) || !conversation.follow(judge, packet) {
            return;
        }
        end.limits.enforce(judge, packet);
        if packet.kind == Kind::Connack && !judge.record.upsetting && !conversation.pipelined {
            peer.limits = Limits::announced_by(packet);
        }

        // What a side does after its peer went wrong is followed, but neither held against it nor credited.
        let resumed =
            conversation.may_resume(from, self.version) || judge.record.legacy && !conversation.is_clean();
        let quota = end.limits.receive_maximum;
        if peer.record.upsetting {
            let (record, sink) = (&mut Record::default(), &mut |_| {});
            let unheard = &mut Judge { version: self.version, by: from, frame, record, sink };
            self.exchanges.follow(unheard, packet, resumed, quota);
        } else {
            self.exchanges.follow(judge, packet, resumed, quota);
        }
    }

    /// The client's next packet, though fed after the CONNACK, was sent before that reached it.
    pub fn client_did_not_wait(&mut self) {
        self.ends[Side::Client as usize].limits = Limits::default();
        self.conversation.iter_mut().for_each(|conversation| conversation.pipelined = true);
    }

    /// No further frame can be cut from this side's bytes. Only an endless length is its fault.
    pub fn lost_framing(&mut self, from: Side, bytes: &[u8], sink: &mut dyn FnMut(Violation)) {
        if wire::header(bytes).is_err() && self.judges(from) {
            self.judge_bytes(from, &bytes[..5], sink, |judge| {
                judge.broken(&[Check::Framing], Place::Range(1..5), || {
                    "four length bytes, and more to come".into()
                });
            });
        }
        let end = &mut self.ends[from as usize];
        (end.unjudged, end.record.upsetting) = (true, true);
    }

    /// `leftover` is the start of a packet that this side never finished.
    pub fn closed(&mut self, by: Side, leftover: &[u8], sink: &mut dyn FnMut(Violation)) {
        if !self.has_history {
            return;
        }
        let peer = &self.ends[by.other() as usize];
        let (first, provoked) = (!peer.closed, peer.record.upsetting);
        let conversation = self.conversation.take();
        let dismissed = conversation.as_ref().is_some_and(|conversation| conversation.ended_by(by.other()));
        self.judge_bytes(by, &leftover[..leftover.len().min(5)], sink, |judge| {
            if !leftover.is_empty() && first && !provoked && !dismissed {
                judge.broken(&[Check::Unfinished], Place::Range(0..leftover.len().min(5)), || {
                    match wire::header(leftover) {
                        Ok(Some(header)) => format!("{} of {} bytes", leftover.len(), header.frame_size()),
                        _ => "only part of the fixed header".into(),
                    }
                });
            }
            if let Some(conversation) = conversation.as_ref().filter(|_| leftover.is_empty()) {
                conversation.closed(judge, first);
            }
        });
        self.conversation = conversation;
        self.ends[by as usize].closed = true;
    }

    /// The statements that applied to this side's packets and that it kept throughout.
    pub fn held(&self, side: Side) -> Vec<Rule> {
        self.ends[side as usize].record.held(self.version, side)
    }

    pub fn coverage(&self) -> Coverage {
        Coverage(self.version, self.ends.each_ref().map(|end| end.record.clone()))
    }

    fn packet_alone(
        &mut self,
        from: Side,
        frame: &Bytes,
        decoded: &Decoded,
        sink: &mut dyn FnMut(Violation),
    ) {
        decoded.packet.connect().into_iter().for_each(|connect| self.note_dialect(connect));
        let end = &mut self.ends[from as usize];
        let judge = &mut Judge { version: self.version, by: from, frame, record: &mut end.record, sink };
        end.unjudged = !form::readable(judge, decoded);
        if !end.unjudged {
            form::judge(judge, decoded);
        }
    }

    fn note_dialect(&mut self, connect: &Connect) {
        self.ends.iter_mut().for_each(|end| end.record.legacy |= connect.protocol == "MQIsdp");
    }

    /// Until a CONNECT has named the version, nothing that the server says has a known meaning.
    fn first_packet(
        &mut self,
        from: Side,
        frame: &Bytes,
        decoded: &Decoded,
        sink: &mut dyn FnMut(Violation),
    ) {
        if from == Side::Server {
            let server = &mut self.ends[Side::Server as usize];
            (server.unjudged, server.record.upsetting) = (true, true);
            return;
        }
        let connect = decoded.packet.connect();
        let is_dialect = connect.is_some_and(connect::is_dialect);
        if is_dialect && !self.takes_dialects {
            return self.stop_judging();
        }
        if let Some(connect) = connect.filter(|connect| is_dialect || connect::is_standard(connect)) {
            self.version = connect.version();
            self.note_dialect(connect);
        }
        let [client, server] = &mut self.ends;
        let judge = &mut Judge { version: self.version, by: from, frame, record: &mut client.record, sink };
        judge.require(connect.is_some(), &[Check::ConnectFirst], HEADER, || "sent first".into());
        let Some(connect) = connect else { return self.stop_judging() };
        if !is_dialect && !connect::names_the_protocol(judge, connect, decoded) {
            return self.stop_judging();
        }

        let readable = form::readable(judge, decoded);
        if readable {
            form::judge(judge, decoded);
        }
        let valid = !client.record.upsetting;
        client.unjudged = !readable;
        if valid {
            server.limits = Limits::announced_by(&decoded.packet);
        }
        let malformed = !readable || connect::has_impossible_flags(connect, self.version);
        self.conversation = Some(Conversation::new(&decoded.packet, connect, valid, malformed));
    }

    fn stop_judging(&mut self) {
        self.ends.iter_mut().for_each(|end| end.unjudged = true);
    }

    fn judge_bytes(
        &mut self,
        by: Side,
        bytes: &[u8],
        sink: &mut dyn FnMut(Violation),
        act: impl FnOnce(&mut Judge),
    ) {
        let end = &mut self.ends[by as usize];
        if !end.unjudged {
            let frame = &Bytes::copy_from_slice(bytes);
            act(&mut Judge { version: self.version, by, frame, record: &mut end.record, sink });
        }
    }
}

/// What is wrong with a packet in itself, whatever came before it.
pub fn lone_packet(frame: &Bytes, version: Version, from: Side) -> Vec<Violation> {
    let mut violations = Vec::new();
    let sink = &mut |violation| violations.push(violation);
    if frame.first().is_some_and(|&byte| Kind::of_first_byte(byte) == Kind::Connect) {
        Monitor::new(version).packet(Side::Client, frame, sink);
    } else {
        let decoded = wire::decode(frame, version);
        let judge = &mut Judge { version, by: from, frame, record: &mut Record::default(), sink };
        if form::readable(judge, &decoded) {
            form::judge(judge, &decoded);
        }
    }
    violations
}

/// The side that alone may send this type of packet, if only one may.
pub fn only_sender(kind: Kind, version: Version) -> Option<Side> {
    match kind {
        Kind::Connect | Kind::Subscribe | Kind::Unsubscribe | Kind::Pingreq => Some(Side::Client),
        Kind::Disconnect if version == Version::V311 => Some(Side::Client),
        Kind::Connack | Kind::Suback | Kind::Unsuback | Kind::Pingresp => Some(Side::Server),
        _ => None,
    }
}

/// The statements that the monitor can fail.
pub fn judged(version: Version, role: Role) -> BTreeSet<Rule> {
    citations(version, role).filter_map(Citation::statement).collect()
}

/// Those of `judged` that it can also pass, with no scenario step to check them.
pub fn settled(version: Version, role: Role) -> BTreeSet<Rule> {
    citations(version, role).filter(|citation| citation.settles()).filter_map(Citation::statement).collect()
}

fn citations(version: Version, role: Role) -> impl Iterator<Item = &'static Citation> {
    Check::ALL.iter().flat_map(move |check| check.citations(version, role.side()))
}

fn has_property(packet: &Packet, id: u8) -> bool {
    packet.properties.as_ref().is_some_and(|properties| properties.all(id).next().is_some())
}
