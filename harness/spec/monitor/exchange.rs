//! Packet ids in flight: each request, its acknowledgements, resends, their order, and the Receive Maximum.
//!
//! An acknowledgement frees its id as soon as the monitor sees it, which is never later than the sender can. A
//! resend may cross an acknowledgement and draw a second one, so an id that was ever resent is excused from then on.

use std::collections::BTreeMap;

use super::checks::Check::{self, *};
use super::ids::Ids;
use super::judge::{HEADER, Judge, Place};
use crate::wire::{Body, Kind, Packet, Version};

const ID: Place = Place::Field("id");
const ID_NOT_FOUND: u8 = 0x92;

#[derive(Default)]
pub struct Exchanges {
    /// By the side that chose the ids.
    ledgers: [Ledger; 2],
    unanswered_pings: u64,
}

#[derive(Default)]
struct Ledger {
    flights: BTreeMap<u16, Flight>,
    used: Ids,
    excused: Ids,
    /// PUBLISH packets of this connection that count against the Receive Maximum.
    unacknowledged: u32,
    /// PUBCOMPs for an earlier connection's messages, each of which section 4.9 adds to the quota.
    extra_quota: u32,
    /// The latest PUBLISH to be finished: its id, its digest, and whether it was refused.
    finished: Option<(u16, u32, bool)>,
    /// Counts the packets that asked for an answer.
    turns: u64,
    /// For PUBACK, PUBREC and PUBREL: the turn last answered, and how many turns there were by then.
    answered: [(u64, u64); 3],
}

struct Flight {
    awaits: Kind,
    turn: u64,
    /// Tells a resend from a new packet. None for a message that was published on an earlier connection.
    digest: Option<u32>,
    /// The QoS asked for with each filter.
    filters: Box<[u8]>,
    /// It began with a resend whose acknowledgement may already have gone by, so its sender may count it as done.
    doubtful: bool,
}

impl Exchanges {
    /// `resumed` is whether the packet's sender may hold ids from an earlier connection.
    pub fn follow(
        &mut self,
        judge: &mut Judge,
        packet: &Packet,
        resumed: bool,
        receive_maximum: Option<u32>,
    ) {
        if packet.kind == Kind::Pingreq {
            self.unanswered_pings += 1;
        } else if packet.kind == Kind::Pingresp {
            judge.require(self.unanswered_pings > 0, &[PingAsked], HEADER, || "no PINGREQ is waiting".into());
            self.unanswered_pings = self.unanswered_pings.saturating_sub(1);
        }
        let Some(id) = packet.id else { return };
        let owner = match packet.kind {
            Kind::Publish | Kind::Pubrel | Kind::Subscribe | Kind::Unsubscribe => judge.by,
            _ => judge.by.other(),
        };
        let ledger = &mut self.ledgers[owner as usize];
        match &packet.body {
            Body::Publish { .. } if packet.qos() == 3 => {}
            Body::Publish { topic, payload } => {
                let digest = crc32fast::hash(topic).rotate_left(1) ^ crc32fast::hash(payload);
                if ledger.publish(judge, packet, id, digest, resumed) {
                    ledger.count_against(judge, receive_maximum);
                }
            }
            Body::Subscribe(list) => {
                ledger.request(judge, id, Kind::Suback, list.iter().map(|one| one.qos()).collect())
            }
            Body::Unsubscribe(list) => ledger.request(judge, id, Kind::Unsuback, vec![0; list.len()].into()),
            _ => ledger.answer(judge, packet, id, resumed),
        }
    }
}

impl Ledger {
    fn open(&mut self, id: u16, awaits: Kind, digest: Option<u32>, filters: Box<[u8]>, doubtful: bool) {
        self.turns += 1;
        self.used.insert(id);
        self.flights.insert(id, Flight { awaits, turn: self.turns, digest, filters, doubtful });
    }

    fn forget_if_doubtful(&mut self, id: u16) {
        if let Some(flight) = self.flights.get(&id).filter(|flight| flight.doubtful) {
            self.unacknowledged -= u32::from(flight.digest.is_some());
            self.flights.remove(&id);
        }
    }

    /// Returns whether it puts a new message in flight.
    fn publish(&mut self, judge: &mut Judge, packet: &Packet, id: u16, digest: u32, resumed: bool) -> bool {
        let (awaits, free, first) = match packet.qos() {
            1 => (Kind::Puback, IdFreeQos1, FirstQos1),
            _ => (Kind::Pubrec, IdFreeQos2, FirstQos2),
        };
        let again = || format!("id {id} again");
        self.forget_if_doubtful(id);
        if let Some(flight) = self.flights.get(&id) {
            let same_qos = match flight.awaits {
                Kind::Pubrel | Kind::Pubcomp => awaits == Kind::Pubrec,
                awaited => awaited == awaits,
            };
            let is_resend = same_qos && flight.digest.map_or(packet.dup(), |earlier| earlier == digest);
            if !is_resend {
                judge.broken(&[IdFree, free], ID, || format!("id {id} still awaits its {}", flight.awaits));
            } else if flight.awaits == Kind::Pubcomp {
                judge.broken(&[NoResendOfReleased], ID, again);
            } else if judge
                .require(packet.dup(), &[DupOnResend], HEADER, || format!("id {id} again, with DUP 0"))
            {
                judge.broken(&[NoResend], HEADER, again);
            }
            self.excused.insert(id);
            return false;
        }

        let doubtful = packet.dup() && (self.used.contains(id) || self.excused.contains(id));
        if packet.dup() {
            self.excused.insert(id);
            match self.finished.filter(|finished| (finished.0, finished.1) == (id, digest)) {
                Some((.., true)) => judge.broken(&[NoResendOfRefused], ID, again),
                Some(_) => judge.broken(&[NoResend], HEADER, again),
                // In 3.1.1 it can be a timed resend that crossed its acknowledgement.
                None if resumed || judge.version == Version::V311 && self.used.contains(id) => false,
                None => {
                    judge.broken(&[first], HEADER, || format!("DUP 1 on id {id}, which is not in flight"))
                }
            };
        } else {
            judge.held(&[IdFree, free, first]);
        }
        self.open(id, awaits, Some(digest), Box::default(), doubtful);
        true
    }

    fn count_against(&mut self, judge: &mut Judge, receive_maximum: Option<u32>) {
        self.unacknowledged += 1;
        let count = self.unacknowledged;
        if let Some(limit) = receive_maximum.filter(|limit| count > limit.saturating_add(self.extra_quota)) {
            let checks: &[Check] =
                if self.finished.is_none() { &[ReceiveMaximum, InitialQuota] } else { &[ReceiveMaximum] };
            judge.broken(checks, ID, || format!("{count} in flight, and the limit is {limit}"));
        }
    }

    fn request(&mut self, judge: &mut Judge, id: u16, awaits: Kind, filters: Box<[u8]>) {
        // Without the first byte, in which legacy 3.1 marks a resend.
        let digest = Some(crc32fast::hash(&judge.frame[1..]));
        self.forget_if_doubtful(id);
        let Some(flight) = self.flights.get(&id) else {
            judge.held(&[IdFree]);
            return self.open(id, awaits, digest, filters, false);
        };
        self.excused.insert(id);
        if flight.digest != digest || judge.version == Version::V5 {
            judge.broken(&[IdFree], ID, || format!("id {id} still awaits its {}", flight.awaits));
        }
    }

    fn answer(&mut self, judge: &mut Judge, packet: &Packet, id: u16, resumed: bool) {
        let kind = packet.kind;
        let check = match kind {
            Kind::Puback => PubackId,
            Kind::Pubrec => PubrecId,
            Kind::Pubrel => PubrelId,
            Kind::Pubcomp => PubcompId,
            Kind::Suback => SubackId,
            _ => UnsubackId,
        };
        let Some(flight) = self.flights.get_mut(&id).filter(|flight| flight.awaits == kind) else {
            return self.unawaited(judge, packet, id, check, resumed);
        };
        judge.held(&[check]);
        let (turn, refused) = (flight.turn, packet.code.is_some_and(|code| code >= 0x80));
        match (kind, &packet.body) {
            (_, Body::Codes(codes)) => {
                if !self.excused.contains(id) {
                    one_code_for_each(judge, kind, codes, &flight.filters);
                }
                self.flights.remove(&id);
            }
            (Kind::Pubrec, _) if !refused => {
                self.turns += 1;
                (flight.awaits, flight.turn) = (Kind::Pubrel, self.turns);
            }
            (Kind::Pubrel, _) => flight.awaits = Kind::Pubcomp,
            _ => {
                match flight.digest {
                    Some(digest) => {
                        self.unacknowledged -= 1;
                        self.finished = Some((id, digest, refused && kind != Kind::Pubcomp));
                    }
                    None => self.extra_quota = self.extra_quota.saturating_add(1),
                }
                self.flights.remove(&id);
            }
        }
        if matches!(kind, Kind::Puback | Kind::Pubrec) {
            judge.held(&[AckType]);
        }
        self.in_order(judge, kind, id, turn);
    }

    fn in_order(&mut self, judge: &mut Judge, kind: Kind, id: u16, turn: u64) {
        let (slot, check) = match kind {
            _ if self.excused.contains(id) => return,
            Kind::Puback => (0, PubackOrder),
            Kind::Pubrec => (1, PubrecOrder),
            Kind::Pubrel => (2, PubrelOrder),
            _ => return,
        };
        let (last, turns_then) = std::mem::replace(&mut self.answered[slot], (turn, self.turns));
        // Order applies only where both were waiting at once.
        if turn <= turns_then {
            judge.require(turn > last, &[check], ID, || format!("id {id} after one that came later"));
        }
    }

    fn unawaited(&mut self, judge: &mut Judge, packet: &Packet, id: u16, check: Check, resumed: bool) {
        let kind = packet.kind;
        let awaits = self.flights.get(&id).map(|flight| flight.awaits);
        let from_earlier = resumed && kind.is_publish_ack();
        let excused = self.excused.contains(id) || kind.is_publish_ack() && packet.code == Some(ID_NOT_FOUND);
        let early = |awaited: Kind| move || format!("id {id} awaits its {awaited}");
        match (awaits, kind) {
            _ if excused => false,
            (Some(awaited @ (Kind::Puback | Kind::Pubrec)), Kind::Puback | Kind::Pubrec) => {
                judge.broken(&[AckType], HEADER, early(awaited))
            }
            (Some(awaited @ Kind::Pubrec), Kind::Pubrel | Kind::Pubcomp)
            | (Some(awaited @ Kind::Pubrel), Kind::Pubcomp) => {
                judge.broken(&[AckInTurn], HEADER, early(awaited))
            }
            (Some(Kind::Pubcomp), Kind::Pubrel) => judge.broken(&[NoResend], ID, || format!("id {id} again")),
            _ if from_earlier => false,
            (Some(Kind::Pubrel | Kind::Pubcomp), Kind::Pubrec) => {
                judge.broken(&[AckOnce], ID, || format!("id {id} again"))
            }
            (None, Kind::Pubrel) if matches!(self.finished, Some((last, _, true)) if last == id) => {
                judge.broken(&[NoReleaseOfRefused], ID, || format!("id {id} was refused"))
            }
            // 3.1.1 allows a timed PUBREL, which can cross its PUBCOMP.
            (None, Kind::Pubrel) if self.used.contains(id) => {
                judge.broken(&[NoResend], ID, || format!("id {id} again"))
            }
            (None, _) if self.used.contains(id) => {
                judge.broken(&[AckOnce], ID, || format!("id {id} is already finished"))
            }
            _ => judge.broken(&[check], ID, || format!("id {id}, which nothing awaits")),
        };
        // Whatever this draws from the peer is not the peer's fault.
        self.excused.insert(id);
        if awaits.is_none() && kind == Kind::Pubrel {
            self.open(id, Kind::Pubcomp, None, Box::default(), self.used.contains(id));
        }
    }
}

fn one_code_for_each(judge: &mut Judge, kind: Kind, codes: &[u8], filters: &[u8]) {
    let check = if kind == Kind::Suback { SubackCount } else { UnsubackCount };
    let seen = || format!("{} codes for {} filters", codes.len(), filters.len());
    if judge.require(codes.len() == filters.len(), &[check], Place::Field("length"), seen)
        && kind == Kind::Suback
    {
        for ((&granted, &asked), at) in codes.iter().zip(filters).zip(judge.frame.len() - codes.len()..) {
            judge.require(granted <= asked || granted > 2, &[GrantedQos], Place::Range(at..at + 1), || {
                format!("QoS {granted}, and {asked} was asked for")
            });
        }
    }
}
