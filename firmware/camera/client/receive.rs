//! Checks each packet from the broker, and does what it calls for.

use super::outbox::Entry;
use super::packet::*;
use super::property::*;
use super::{Answer, Delivery, Error, Event, Limits, Listener, Phase, State, text};

impl State {
    pub(super) fn check_first_byte(&self, byte: u8) -> Result<(), Fault> {
        let (kind, qos) = (byte >> 4, byte >> 1 & 3);
        require(kind != 0 && (kind != AUTH || self.is_v5()), Fault::malformed("a reserved packet type"))?;
        let flags_are_valid = match kind {
            PUBLISH => qos < 3 && (qos > 0 || byte & DUP == 0),
            _ => byte == first_byte(kind),
        };
        require(flags_are_valid, Fault::malformed("a packet's flags are not allowed"))?;
        let is_expected = match kind {
            CONNECT | SUBSCRIBE | UNSUBSCRIBE | PINGREQ => false,
            DISCONNECT if !self.is_v5() => false,
            AUTH => self.connection.auth_method.is_some() && self.connection.handshake.is_some(),
            _ => (kind == CONNACK) == (self.connection.phase == Phase::Connecting),
        };
        require(is_expected, Fault::protocol("a packet that a broker may not send now"))
    }

    /// Any packet but a PUBLISH.
    pub(super) fn handle(
        &mut self,
        kind: u8,
        body: &[u8],
        now: u64,
        listener: Listener,
    ) -> Result<(), Fault> {
        let mut reader = Reader(body);
        match kind {
            CONNACK => self.connack(reader, listener)?,
            SUBACK | UNSUBACK => self.filters_answered(kind, reader, listener)?,
            PINGRESP => self.pingresp(now, listener),
            AUTH => self.auth(reader, listener)?,
            DISCONNECT => {
                let (_, properties) = self.read_reason(kind, reader)?;
                require(!properties.has(SESSION_EXPIRY), Fault::protocol("a broker set the session expiry"))?;
                self.end(Error::Lost("the broker sent DISCONNECT"), listener);
            }
            _ => {
                let id = reader.packet_id()?;
                let (code, _) = self.read_reason(kind, reader)?;
                match kind {
                    PUBREL => self.released(id),
                    _ => self.acknowledged(kind, id, code, listener)?,
                }
            }
        }
        Ok(())
    }

    fn read_properties<'a>(&self, kind: u8, reader: &mut Reader<'a>) -> Result<Received<'a>, Fault> {
        let properties = if self.is_v5() { Received::read(reader, kind)? } else { Received::default() };
        let may_explain =
            self.connection.wants_problem_information || matches!(kind, PUBLISH | CONNACK | DISCONNECT);
        let explains = properties.has(REASON_STRING) || properties.has(USER);
        require(may_explain || !explains, Fault::protocol("problem information was declined"))
            .and(Ok(properties))
    }

    /// The end of a packet whose reason code and properties may each be left out.
    fn read_reason<'a>(&self, kind: u8, mut reader: Reader<'a>) -> Result<(u8, Received<'a>), Fault> {
        let code = reader.byte().unwrap_or(0);
        self.check_code(kind, code)?;
        let properties = match reader.0 {
            [] => Received::default(),
            _ => self.read_properties(kind, &mut reader)?,
        };
        reader.end().and(Ok((code, properties)))
    }

    fn check_code(&self, kind: u8, code: u8) -> Result<(), Fault> {
        let is_defined =
            if self.is_v5() { broker_may_give(kind, code) } else { matches!(code, 0..=2 | FAILURE) };
        require(is_defined, Fault::protocol("a reason code is not defined for its packet"))
    }

    fn check_auth_method(&self, properties: Received) -> Result<(), Fault> {
        let same = properties.bytes(AUTH_METHOD).map(|it| it.head) == self.auth_method().map(|it| it.head);
        require(same, Fault::protocol("the authentication method is not that of the CONNECT"))
    }

    fn connack(&mut self, mut reader: Reader, listener: Listener) -> Result<(), Fault> {
        let (flags, code) = (reader.byte()?, reader.byte()?);
        require(flags <= 1, Fault::malformed("a reserved CONNACK flag is set"))?;
        // A broker without 5.0 refuses in its own version.
        let is_short_refusal = code != 0 && reader.0.is_empty();
        let mut properties = Received::default();
        if self.is_v5() && !is_short_refusal {
            self.check_code(CONNACK, code)?;
            properties = self.read_properties(CONNACK, &mut reader)?;
        }
        reader.end()?;
        if code != 0 {
            self.end(Error::Refused(code), listener);
            return Ok(());
        }

        let session_present = flags == 1;
        // Under 3.1.1 a client that has lost its half may still take up the broker's.
        let may_be_present = if self.is_v5() { self.session.exists } else { !self.connection.clean };
        require(
            may_be_present || !session_present,
            Fault::protocol("the broker has a session that we lack"),
        )?;
        let unasked = properties.has(RESPONSE_INFORMATION) && !self.connection.wants_response_information;
        require(!unasked, Fault::protocol("response information was not asked for"))?;
        self.check_auth_method(properties)?;

        let mut assigned_id = self.session.assigned_id;
        if let Some(id) = properties.bytes(ASSIGNED_CLIENT_ID).filter(|_| self.session.owner.1 == 0) {
            assigned_id.clear();
            assigned_id.extend(id.head).map_err(|_| Fault::BEYOND_MEMORY)?;
        }
        match (session_present, self.is_v5()) {
            (true, _) => {}
            (false, true) => self.discard_session(),
            // MQTT-4.4.0-1 of 3.1.1 has the client resend whatever the broker remembers.
            (false, false) => self.session.received = Default::default(),
        }
        (self.session.exists, self.session.assigned_id) = (true, assigned_id);

        let limits = Limits::new(properties);
        self.retain_packets(|entry| {
            let is_retained = entry.kind() == PUBLISH && entry.first_byte & 1 == 1;
            entry.id == 0
                || (limits.check_publish(entry.qos(), is_retained).is_ok()
                    && entry.len() <= limits.packet_size)
        });
        self.connection.theirs = limits;
        if let Some(seconds) = properties.number(SERVER_KEEP_ALIVE) {
            self.connection.keepalive_ms = u64::from(seconds) * 1000;
        }
        self.connection.phase = Phase::Connected;
        if let Some(token) = self.connection.handshake.take() {
            listener(Event::Outcome(token, Ok(Answer::Connected { session_present })));
        }
        Ok(())
    }

    fn auth(&mut self, reader: Reader, listener: Listener) -> Result<(), Fault> {
        let is_bare = reader.0.is_empty();
        let (code, properties) = self.read_reason(AUTH, reader)?;
        if !is_bare {
            self.check_auth_method(properties)?;
        }
        if code == CONTINUE_AUTHENTICATION {
            listener(Event::Challenge(properties.bytes(AUTH_DATA).unwrap_or_default().head));
            return Ok(());
        }
        require(
            self.connection.phase == Phase::Connected,
            Fault::protocol("only a CONNACK accepts a CONNECT"),
        )?;
        if let Some(token) = self.connection.handshake.take() {
            listener(Event::Outcome(token, Ok(Answer::Done)));
        }
        Ok(())
    }

    fn pingresp(&mut self, now: u64, listener: Listener) {
        self.connection.pings_unanswered = self.connection.pings_unanswered.saturating_sub(1);
        self.await_pingresp(now);
        let asked = self.outbox.entries.iter().position(|entry| entry.sent && entry.kind() == PINGREQ);
        if let Some(index) = asked.filter(|&index| Some(index) != self.partly_sent()) {
            self.finish(index, Ok(Answer::Done), listener);
        }
    }

    /// The packet that an acknowledgement can be meant for. One for anything else is stale and ignored.
    fn awaiting(&self, id: u16) -> Option<(usize, Entry)> {
        let index =
            self.outbox.entries.iter().position(|it| it.id == id && (it.sent || it.kind() == PUBREL))?;
        (Some(index) != self.partly_sent()).then(|| (index, self.outbox.entries[index]))
    }

    fn finish(&mut self, index: usize, outcome: Result<Answer, Error>, listener: Listener) {
        if let Some(token) = self.outbox.remove(index).token {
            listener(Event::Outcome(token, outcome));
        }
    }

    fn filters_answered(&mut self, kind: u8, mut reader: Reader, listener: Listener) -> Result<(), Fault> {
        let id = reader.packet_id()?;
        self.read_properties(kind, &mut reader)?;
        let codes = reader.0;
        let has_codes = kind == SUBACK || self.is_v5();
        require(!has_codes || !codes.is_empty(), Fault::protocol("an answer has no reason code"))?;
        codes.iter().try_for_each(|&code| self.check_code(kind, code))?;
        let Some((index, request)) = self.awaiting(id) else { return Ok(()) };
        require(request.kind() + 1 == kind, WRONG_ANSWER)?;
        let one_each = !has_codes || codes.len() == usize::from(request.filters);
        require(one_each, Fault::protocol("the reason codes are not one for each filter"))?;
        let outcome = match codes.iter().find(|&&code| code >= FAILURE) {
            Some(&code) => Err(Error::Refused(code)),
            None => Ok(if kind == SUBACK { Answer::Granted(codes) } else { Answer::Done }),
        };
        self.finish(index, outcome, listener);
        Ok(())
    }

    /// A PUBACK, PUBREC or PUBCOMP.
    fn acknowledged(&mut self, kind: u8, id: u16, code: u8, listener: Listener) -> Result<(), Fault> {
        let failed = code >= FAILURE;
        let Some((index, entry)) = self.awaiting(id) else {
            if kind == PUBREC && !failed && self.outbox.entries.iter().all(|entry| entry.id != id) {
                self.acknowledge(PUBREL, id, ID_NOT_FOUND);
            }
            return Ok(());
        };
        match (kind, entry.kind(), entry.qos()) {
            (PUBREC, PUBLISH, 2) if !failed => {
                // Moving to the back keeps the PUBRELs in the order of their PUBRECs. The PUBLISH made room.
                self.outbox.remove(index);
                let release = Entry::new(first_byte(PUBREL), id, entry.token);
                let _ = self.outbox.push(release, None, &|writer| writer.short(id));
            }
            (PUBREC, PUBREL, _) if entry.sent && !failed => self.acknowledge(PUBREL, id, 0),
            (PUBREC, PUBREL, _) => {}
            (PUBACK, PUBLISH, 1) | (PUBREC, PUBLISH, 2) | (PUBCOMP, PUBREL, _) => {
                self.finish(
                    index,
                    if failed { Err(Error::Refused(code)) } else { Ok(Answer::Done) },
                    listener,
                );
            }
            _ => return Err(WRONG_ANSWER),
        }
        Ok(())
    }

    fn released(&mut self, id: u16) {
        let code = if self.session.received.contains(id) { 0 } else { ID_NOT_FOUND };
        self.session.received.set(id, false);
        self.connection.unreleased = self.connection.unreleased.saturating_sub(1);
        self.acknowledge(PUBCOMP, id, code);
    }

    fn acknowledge(&mut self, kind: u8, id: u16, code: u8) {
        let length = if code != 0 && self.is_v5() { 3 } else { 2 };
        let [high, low] = id.to_be_bytes();
        self.queue_short(&[first_byte(kind), length, high, low, code][..2 + usize::from(length)]);
    }

    fn read_publish<'a>(&self, first_byte: u8, header: &'a [u8]) -> Result<(u16, Delivery<'a>), Fault> {
        let mut reader = Reader(header);
        let qos = first_byte >> 1 & 3;
        let topic = reader.string()?;
        let id = if qos > 0 { reader.packet_id()? } else { 0 };
        let properties = self.read_properties(PUBLISH, &mut reader)?;
        Ok((id, Delivery { topic, qos, retain: first_byte & 1 != 0, dup: first_byte & DUP != 0, properties }))
    }

    /// Checks a PUBLISH's variable header, and says whether the application is to have the message.
    pub(super) fn publish_begins(&mut self, first_byte: u8, header: &[u8]) -> Result<bool, Fault> {
        let (id, Delivery { topic, qos, properties, .. }) = self.read_publish(first_byte, header)?;
        let it = &mut self.connection;
        let alias = properties.number(TOPIC_ALIAS);
        require(alias.is_none_or(|alias| (1..=it.ours.topic_alias).contains(&alias)), Fault::BAD_ALIAS)?;
        match (alias.map(|alias| alias as u16), topic) {
            (Some(alias), []) => {
                require(it.aliases_in.topic(alias).is_some(), Fault::protocol("an unset alias"))?
            }
            (alias, topic) => {
                require(text::is_topic(topic.into()), Fault::protocol("a topic is empty or has a wildcard"))?;
                if let Some(alias) = alias {
                    it.aliases_in.set(alias, topic.into()).map_err(|_| Fault::BEYOND_MEMORY)?;
                }
            }
        }
        let is_new = qos < 2 || !self.session.received.contains(id);
        let unsent_acks = it.shorts.iter().filter(|packet| packet[0] >> 4 == PUBACK).count();
        require(qos == 0 || !is_new || it.unreleased + unsent_acks < it.ours.in_flight, Fault::TOO_MANY)?;
        Ok(is_new)
    }

    pub(super) fn publish_ends(
        &mut self,
        first_byte: u8,
        header: &[u8],
        is_new: bool,
        listener: Listener,
    ) -> Result<(), Fault> {
        let (id, mut delivery) = self.read_publish(first_byte, header)?;
        match delivery.qos {
            0 => {}
            1 => self.acknowledge(PUBACK, id, 0),
            _ => {
                self.session.received.set(id, true);
                self.connection.unreleased += usize::from(is_new);
                self.acknowledge(PUBREC, id, 0);
            }
        }
        if let Some(alias) = delivery.properties.number(TOPIC_ALIAS) {
            delivery.topic = self.connection.aliases_in.topic(alias as u16).unwrap_or_default();
        }
        if is_new {
            listener(Event::Message(delivery));
        }
        Ok(())
    }
}

const WRONG_ANSWER: Fault = Fault::protocol("an acknowledgement is of the wrong type for its identifier");
