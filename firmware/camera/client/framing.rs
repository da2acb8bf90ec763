//! Cuts the incoming bytes into packets. All is buffered but a PUBLISH's payload, which streams past.

use super::super::list::List;
use super::packet::*;
use super::{Client, Event, Listener, Phase, State};

#[derive(Default)]
pub(super) struct Inbox {
    fixed: List<u8, 5>,
    /// The remaining length, once its last byte has come.
    length: Option<usize>,
    held: List<u8, 20_480>,
    /// Set when `held` is a PUBLISH's whole variable header.
    payload: Option<Payload>,
}

#[derive(Clone, Copy)]
struct Payload {
    seen: usize,
    /// False for a QoS 2 message that the application has had.
    is_new: bool,
}

impl Client {
    /// False while so many acknowledgements wait to be sent that no more could be queued.
    pub fn wants_input(&self) -> bool {
        self.state.connection.shorts.room() > 2
    }

    /// Handles bytes from the broker, and returns how many it took.
    pub fn receive(&mut self, bytes: &[u8], now: u64, listener: Listener) -> usize {
        let mut rest = bytes;
        while !rest.is_empty() && self.wants_input() {
            if !matches!(self.state.connection.phase, Phase::Connecting | Phase::Connected) {
                return bytes.len();
            }
            self.state.connection.last_heard = now;
            if self.inbox.payload.is_some() {
                // A PINGRESP cannot overtake a long message.
                self.state.await_pingresp(now);
            }
            if let Err(fault) = self.inbox.step(&mut rest, &mut self.state, now, listener) {
                self.state.give_up(fault, now, listener);
            }
        }
        bytes.len() - rest.len()
    }
}

impl Inbox {
    pub(super) fn clear(&mut self) {
        self.fixed.clear();
        self.held.clear();
        (self.length, self.payload) = (None, None);
    }

    /// Takes at least one byte, and handles the packet if that completes it.
    fn step(
        &mut self,
        input: &mut &[u8],
        state: &mut State,
        now: u64,
        listener: Listener,
    ) -> Result<(), Fault> {
        if self.length.is_none() {
            self.length = self.read_fixed_header(input, state)?;
        }
        let (Some(length), first_byte) = (self.length, self.fixed[0]) else { return Ok(()) };
        let is_publish = first_byte >> 4 == PUBLISH;

        while self.payload.is_none() {
            let wanted = if is_publish { self.publish_header_length(state.is_v5())? } else { length };
            require(wanted <= length, Fault::CUT_SHORT)?;
            let missing = wanted - self.held.len();
            if missing == 0 && is_publish {
                self.payload =
                    Some(Payload { seen: 0, is_new: state.publish_begins(first_byte, &self.held)? });
            } else if missing == 0 {
                state.handle(first_byte >> 4, &self.held, now, listener)?;
                self.clear();
                return Ok(());
            } else if input.is_empty() {
                return Ok(());
            } else {
                require(missing <= self.held.room(), Fault::BEYOND_MEMORY)?;
                let _ = self.held.extend(take(input, missing));
            }
        }

        let Some(payload) = &mut self.payload else { return Ok(()) };
        let bytes = take(input, length - self.held.len() - payload.seen);
        if payload.is_new {
            listener(Event::Payload { offset: payload.seen, bytes });
        }
        payload.seen += bytes.len();
        if self.held.len() + payload.seen == length {
            state.publish_ends(first_byte, &self.held, payload.is_new, listener)?;
            self.clear();
        }
        Ok(())
    }

    fn read_fixed_header(&mut self, input: &mut &[u8], state: &State) -> Result<Option<usize>, Fault> {
        let _ = self.fixed.extend(take(input, 1));
        state.check_first_byte(self.fixed[0])?;
        let length = match Reader(&self.fixed[1..]).varint(state.is_v5()) {
            Err(Fault::CUT_SHORT) => return Ok(None),
            length => length? as usize,
        };
        require(self.fixed.len() + length <= state.connection.ours.packet_size, Fault::TOO_LARGE)?;
        let longest = match self.fixed[0] >> 4 {
            PINGRESP => 0,
            PUBLISH | SUBACK => MAX_LENGTH,
            _ if state.is_v5() => MAX_LENGTH,
            _ => 2,
        };
        require(length <= longest, Fault::malformed("a packet is too long for its type"))
            .and(Ok(Some(length)))
    }

    /// The length of a PUBLISH's variable header, as far as the bytes so far tell.
    fn publish_header_length(&self, v5: bool) -> Result<usize, Fault> {
        let Ok(topic) = Reader(&self.held).number(2) else { return Ok(2) };
        let before_properties = 2 + topic as usize + if self.fixed[0] & 0b0110 != 0 { 2 } else { 0 };
        let Some(rest) = self.held.get(before_properties..).filter(|_| v5) else {
            return Ok(before_properties);
        };
        let mut reader = Reader(rest);
        match reader.varint(true) {
            Err(Fault::CUT_SHORT) => Ok(self.held.len() + 1),
            properties => Ok(self.held.len() - reader.0.len() + properties? as usize),
        }
    }
}

fn take<'a>(input: &mut &'a [u8], at_most: usize) -> &'a [u8] {
    input.split_off(..at_most.min(input.len())).unwrap_or_default()
}
