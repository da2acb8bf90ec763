//! What the harness does by itself when a packet arrives: acknowledging it, or passing it through a tap.

use bytes::Bytes;

use super::Stage;
use crate::model::Closing;
use crate::wire::{Body, Kind, Packet, Side, Version};

/// The answer that grants or accepts all that the packet asks.
pub fn acknowledgement(packet: &Packet, version: Version) -> Option<Packet> {
    let kind = match (packet.kind, packet.qos()) {
        (Kind::Publish, 1) => Kind::Puback,
        (Kind::Publish, 2) => Kind::Pubrec,
        (Kind::Pubrec, _) if packet.code.unwrap_or(0) < 0x80 => Kind::Pubrel,
        (Kind::Pubrel, _) => Kind::Pubcomp,
        (Kind::Subscribe, _) => Kind::Suback,
        (Kind::Unsubscribe, _) => Kind::Unsuback,
        (Kind::Pingreq, _) => Kind::Pingresp,
        _ => return None,
    };
    let mut answer = Packet { id: packet.id, ..Packet::new(kind, version) };
    match &packet.body {
        Body::Subscribe(subscriptions) => {
            answer.body = Body::Codes(subscriptions.iter().map(|one| one.qos().min(2)).collect())
        }
        Body::Unsubscribe(filters) if version == Version::V5 => {
            answer.body = Body::Codes(vec![0; filters.len()])
        }
        _ => {}
    }
    Some(answer)
}

impl Stage<'_> {
    /// Returns whether the packet is now taken care of.
    pub(super) fn answer(&mut self, id: usize, packet: &Packet) -> bool {
        let peer = &self.peers[id];
        let willing = peer.manner.serve || packet.kind == Kind::Pingreq && peer.side == Side::Server;
        let Some(answer) = acknowledgement(packet, peer.version) else { return false };
        if peer.manner.withhold.contains(&answer.kind) {
            return false;
        }
        if peer.partner.is_some() {
            return true;
        }
        let answers = willing && peer.is_in_step() && !peer.leaving;
        if answers {
            self.transmit(id, answer.encode());
        }
        answers
    }

    /// The leg of a tap that is recorded, and that holds its faults.
    fn near_leg(&self, id: usize) -> Option<(usize, usize)> {
        let partner = self.peers[id].partner?;
        Some((partner, if self.peers[id].side == Side::Server { id } else { partner }))
    }

    pub(super) fn pass_on(&mut self, id: usize, packet: &Packet, frame: Bytes) {
        let Some((partner, near)) = self.near_leg(id) else { return };
        self.note_litter(packet);
        if self.peers[near].manner.withhold.contains(&packet.kind) {
            self.record.action(format!("the tap withheld a {}", packet.kind));
        } else if !self.peers[near].mute && self.peers[partner].our_close.is_none() {
            self.peers[partner].version = self.peers[near].version;
            self.transmit(partner, frame);
        }
    }

    pub(super) fn pass_on_close(&mut self, id: usize, how: Closing) {
        if let Some((partner, _)) = self.near_leg(id).filter(|(_, near)| !self.peers[*near].mute) {
            self.hang_up(partner, how);
        }
    }
}
