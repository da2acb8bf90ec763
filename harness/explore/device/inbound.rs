//! The broker's messages to a client: which answers it owes, and what it must hand to its application.

use super::Policy;
use crate::explore::demand::{ACKNOWLEDGES, COMPLETES};
use crate::explore::fields::{Fields, Written, fields, one_or_all_of, one_or_list};
use crate::explore::message::Message;
use crate::explore::moves::{Choice, Move, Played, flag, only_if};
use crate::explore::script::{Line, Load, Script};
use crate::scenario::Template;

/// The exchange is left unfinished, for later moves to go on with.
pub const HOLD: Choice<bool> = flag("hold", 85);
/// Among those that are open, from the oldest on.
pub const WHICH: Choice<usize> = Choice::new("which", 70, &[0, 1, 2, usize::MAX]);
/// The DUP flag is not the usual one.
pub const DUP: Choice<bool> = flag("dup", 25);
pub const BURST: Choice<usize> = Choice::new("burst", 100, &[2, 3, 5, 9, 17, 33]);
/// Where a write is cut. 0 leaves it whole, and the last cuts off its last byte.
pub const SPLIT: Choice<usize> = Choice::new("split", 25, &[0, 1, 2, 3, 5, usize::MAX]);

#[derive(Clone, Copy, PartialEq)]
pub enum Id {
    /// The lowest that is free, so that ids are used again at once.
    Lowest,
    Next,
    /// The same as the last in its low bits.
    Above(u16),
    Highest,
}

pub const ID: Choice<Id> = Choice::new(
    "id",
    45,
    &[Id::Lowest, Id::Next, Id::Above(64), Id::Above(256), Id::Above(0x8000), Id::Highest],
);

#[derive(Clone, Copy, PartialEq, Hash)]
enum Stage {
    Sent,
    /// Its PUBREC has come.
    Received,
    /// Its PUBREL is sent.
    Released,
}

#[derive(Clone)]
struct Exchange {
    id: u16,
    message: Message,
    stage: Stage,
}

#[derive(Clone, Default)]
pub struct Inbound {
    capacity: usize,
    last_id: u16,
    /// Packets that go out in one write, when something else has to happen.
    unsent: Vec<Template>,
    /// The acknowledgements that are owed, and that no step has taken yet.
    answers: Vec<(&'static str, u16)>,
    exchanges: Vec<Exchange>,
    /// What the application must be handed once, and what it may be.
    pub due: Vec<Message>,
    pub perhaps: Vec<Message>,
    /// A client may hand over on the PUBLISH or on the PUBREL, and here those orders differ.
    pub is_out_of_order: bool,
    pub has_had_qos2: bool,
    /// The id of the latest PUBCOMP, on this connection and on the one before, while it is not used again.
    completed: Option<u16>,
    pub completed_earlier: Option<u16>,
}

/// Cuts the step's write as the move says. `length` is the least that it has.
pub fn split(line: &mut Line, picks: &Move, length: usize) {
    match picks.get(&SPLIT) {
        0 => {}
        usize::MAX => drop(line.with("split", vec![length - 1])),
        offset => drop(line.with("split", vec![offset])),
    }
}

impl Inbound {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, ..Self::default() }
    }

    pub fn is_idle(&self) -> bool {
        self.exchanges.is_empty() && self.unsent.is_empty()
    }

    pub fn state(&self) -> impl std::hash::Hash + use<> {
        self.exchanges.iter().take(2).map(|it| (it.message.qos, it.stage)).collect::<Vec<_>>()
    }

    fn free_id(&mut self, picks: &Move) -> u16 {
        let first = match picks.get(&ID) {
            Id::Lowest => 1,
            Id::Next => self.last_id.wrapping_add(1),
            Id::Above(by) => self.last_id.max(1).wrapping_add(by),
            Id::Highest => u16::MAX,
        };
        let is_free = |id: &u16| *id != 0 && self.exchanges.iter().all(|open| open.id != *id);
        self.last_id = (first..=u16::MAX).chain(1..first).find(is_free).unwrap_or(1);
        for completed in [&mut self.completed, &mut self.completed_earlier] {
            completed.take_if(|id| *id == self.last_id);
        }
        self.last_id
    }

    pub fn deliver(
        &mut self,
        message: Message,
        fields: Fields,
        picks: &Move,
        is_blocked: bool,
        policy: &mut Policy,
        script: &mut Script,
    ) -> Played {
        let is_left_open = picks.get(&HOLD) || is_blocked;
        if !is_blocked && (!is_left_open || self.exchanges.iter().any(|it| it.stage == Stage::Released)) {
            self.write(script);
            self.take_answers(script);
        }
        only_if(message.qos == 0 || self.exchanges.len() < self.capacity)?;
        self.has_had_qos2 |= message.qos == 2;
        let id = (message.qos > 0).then(|| self.free_id(picks));
        // A broker's first PUBLISH may have been lost, so DUP says nothing about what the client has seen.
        let fields = fields.with("id", id).with("dup", (id.is_some() && picks.get(&DUP)).then_some(true));
        let length = message.packet_length(script.version);
        if !is_left_open {
            let line = script.act("broker", "publish", fields);
            split(line, picks, length);
            if id.is_some() {
                line.checks(&ACKNOWLEDGES).under(Load::Open(self.exchanges.len() + 1));
            }
            self.is_out_of_order |= message.qos == 2 && !self.exchanges.is_empty();
            self.completed = id.filter(|_| message.qos == 2).or(self.completed);
            self.due.push(message);
            return Some(());
        }
        if message.qos == 2 {
            policy.acknowledge_by_hand(script);
        }
        self.send(fields.packet("publish"), picks, length, script);
        match id {
            None => self.due.push(message),
            Some(id) => {
                self.answers.push((if message.qos == 1 { "puback" } else { "pubrec" }, id));
                self.exchanges.push(Exchange { id, message, stage: Stage::Sent });
            }
        }
        Some(())
    }

    /// Joins the packet to the next write, or writes it in pieces at once.
    pub fn send(&mut self, packet: Template, picks: &Move, length: usize, script: &mut Script) {
        if picks.get(&SPLIT) == 0 {
            return self.unsent.push(packet);
        }
        self.write(script);
        split(script.act("broker", "send", packet), picks, length);
    }

    pub fn write(&mut self, script: &mut Script) {
        if !self.unsent.is_empty() {
            script.act("broker", "send", one_or_list(std::mem::take(&mut self.unsent)));
        }
    }

    pub fn take_answers(&mut self, script: &mut Script) {
        let answers = std::mem::take(&mut self.answers);
        if answers.is_empty() {
            return;
        }
        let patterns = answers.iter().map(|(kind, id)| fields! { id: *id }.packet(kind)).collect();
        let only_completes = answers.iter().all(|(kind, _)| *kind == "pubcomp");
        script
            .act("broker", "expect", one_or_all_of(patterns))
            .checks(if only_completes { &COMPLETES } else { &ACKNOWLEDGES })
            .under(Load::Open(self.exchanges.len()));
        for (kind, id) in answers {
            self.completed = (kind == "pubcomp").then_some(id).or(self.completed);
            let Some(at) = self.exchanges.iter().position(|open| open.id == id) else { continue };
            match (kind, self.exchanges[at].stage) {
                ("pubrec", Stage::Sent) => self.exchanges[at].stage = Stage::Received,
                ("pubrec", _) => {}
                _ => self.due.push(self.exchanges.remove(at).message),
            }
        }
    }

    fn unreleased(&self, picks: &Move) -> Option<usize> {
        let is_open = |open: &Exchange| open.message.qos == 2 && open.stage != Stage::Released;
        let open = (0..self.exchanges.len()).filter(|&at| is_open(&self.exchanges[at])).collect::<Vec<_>>();
        open.get(picks.get(&WHICH)).or(open.last()).copied()
    }

    pub fn repeat(&mut self, picks: &Move, script: &mut Script) -> Played {
        let Exchange { id, message, .. } = &self.exchanges[self.unreleased(picks)?];
        let packet = message.fields().with("id", *id).with("dup", !picks.get(&DUP)).packet("publish");
        let length = message.packet_length(script.version);
        self.answers.push(("pubrec", *id));
        self.send(packet, picks, length, script);
        Some(())
    }

    pub fn release(&mut self, picks: &Move, is_blocked: bool, script: &mut Script) -> Played {
        if self.exchanges[self.unreleased(picks)?].stage == Stage::Sent {
            only_if(!is_blocked)?;
            self.write(script);
            self.take_answers(script);
        }
        let at = self.unreleased(picks)?;
        self.is_out_of_order |= self.exchanges[..at].iter().any(|it| it.stage != Stage::Released);
        let Exchange { id, stage, .. } = &mut self.exchanges[at];
        let id = *id;
        *stage = Stage::Released;
        self.answers.push(("pubcomp", id));
        self.send(fields! { id: id }.packet("pubrel"), picks, 4, script);
        Some(())
    }

    /// As a broker does whose connection ended before the PUBCOMP reached it.
    pub fn release_again(&mut self, script: &mut Script) -> Played {
        let id = self.completed_earlier.take()?;
        self.unsent.push(fields! { id: id }.packet("pubrel"));
        self.answers.push(("pubcomp", id));
        self.write(script);
        self.take_answers(script);
        Some(())
    }

    pub fn release_all(&mut self, script: &mut Script) {
        while self.release(&Move::plain("release"), false, script).is_some() {}
        self.write(script);
        self.take_answers(script);
    }

    pub fn forget_handovers(&mut self) {
        (self.due, self.perhaps, self.is_out_of_order) = Default::default();
    }

    /// The link has ended, and whatever was not answered may never have been read.
    pub fn lose_link(&mut self, is_lasting: bool) {
        self.answers.clear();
        self.completed_earlier = self.completed.take().or(self.completed_earlier).filter(|_| is_lasting);
        self.perhaps.extend(self.due.extract_if(.., |message| message.qos == 0));
        let unanswered = self.exchanges.iter().filter(|open| open.message.qos == 1 || !is_lasting);
        self.perhaps.extend(unanswered.map(|open| open.message.clone()));
        if !is_lasting {
            self.exchanges.clear();
        }
    }

    pub fn has_resends(&self) -> bool {
        self.exchanges.iter().any(|open| open.stage != Stage::Received)
    }

    /// As a broker does when the session resumes.
    pub fn resend(&mut self) {
        for Exchange { id, message, stage } in &self.exchanges {
            let (packet, answer) = match (stage, message.qos) {
                (Stage::Received, _) => continue,
                (Stage::Released, _) => (fields! { id: *id }.packet("pubrel"), "pubcomp"),
                (Stage::Sent, qos) => {
                    let fields = message.fields().with("id", *id).with("dup", true);
                    (fields.packet("publish"), if qos == 1 { "puback" } else { "pubrec" })
                }
            };
            self.unsent.extend(packet.written());
            self.answers.push((answer, *id));
        }
    }
}
