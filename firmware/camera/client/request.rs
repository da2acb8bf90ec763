//! What an application asks of the client: each request is checked, then queued as a packet.

use super::super::data::Data;
use super::super::list::{Full, List};
use super::outbox::{Body, Entry, Writer};
use super::packet::*;
use super::property::*;
use super::{CONNACK_WAIT_MS, Client, Connection, Error, Limits, Phase, State, Token, Version, text};

#[derive(Clone, Copy, Default)]
pub struct Message<'a> {
    pub topic: Data<'a>,
    pub payload: Data<'a>,
    pub qos: u8,
    pub retain: bool,
    pub properties: &'a [Property<'a>],
}

#[derive(Default)]
pub struct Connect<'a> {
    pub version: Version,
    pub client_id: Data<'a>,
    pub clean: bool,
    pub keepalive: u16,
    pub user: Option<Data<'a>>,
    pub password: Option<Data<'a>>,
    pub will: Option<Message<'a>>,
    pub properties: &'a [Property<'a>],
}

#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub filter: Data<'a>,
    pub qos: u8,
    pub no_local: bool,
    pub retain_as_published: bool,
    pub retain_handling: u8,
}

impl From<Full> for Error {
    fn from(_: Full) -> Self {
        Self::Memory
    }
}

pub(super) fn demand(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise)) }
}

fn check_properties(version: Version, packet: u8, properties: &[Property]) -> Result<(), Error> {
    demand(version == Version::V5 || properties.is_empty(), "properties need MQTT 5.0")?;
    properties.check(packet).map_err(|fault| Error::Invalid(fault.why))?;
    let strings_are_valid = properties.iter().all(|property| match property.value {
        Value::Bytes(bytes) => property.kind.form == Form::Binary || text::is_string(bytes),
        Value::Pair(key, value) => text::is_string(key) && text::is_string(value),
        Value::Number(_) => true,
    });
    demand(strings_are_valid, "a property is not a valid string")
}

impl Message<'_> {
    fn check(&self, version: Version, packet: u8) -> Result<(), Error> {
        check_properties(version, packet, self.properties)?;
        demand(self.qos <= 2, "the QoS is over 2")?;
        let by_alias = self.topic.is_empty() && self.properties.has(TOPIC_ALIAS);
        demand(by_alias || (text::is_string(self.topic) && text::is_topic(self.topic)), "not a topic name")?;
        demand(!self.properties.has(SUBSCRIPTION_ID), "a client publishes no subscription identifier")?;
        let is_text = self.properties.number(PAYLOAD_FORMAT) == Some(1);
        demand(!is_text || self.payload.all_chars(|_| true), "the payload is not the UTF-8 that it claims")
    }
}

impl Connect<'_> {
    fn check(&self) -> Result<(), Error> {
        check_properties(self.version, CONNECT, self.properties)?;
        demand(text::is_string(self.client_id), "the client identifier is not a valid string")?;
        demand(self.user.is_none_or(text::is_string), "the user name is not a valid string")?;
        demand(self.password.is_none_or(text::fits_a_field), "the password is too long")?;
        if let Some(will) = self.will {
            will.check(self.version, WILL)?;
            demand(text::fits_a_field(will.payload), "the will is too long")?;
        }
        if self.version == Version::V311 {
            demand(self.clean || !self.client_id.is_empty(), "a session needs a client identifier")?;
            demand(self.user.is_some() || self.password.is_none(), "a password needs a user name")?;
        }
        Ok(())
    }

    fn write(&self, client_id: Data, writer: &mut Writer) {
        let v5 = self.version == Version::V5;
        let will = self.will.map_or(0, |will| u8::from(will.retain) << 5 | will.qos << 3 | 1 << 2);
        let login = u8::from(self.user.is_some()) << 7 | u8::from(self.password.is_some()) << 6;
        writer.field(b"MQTT"[..].into());
        writer.byte(if v5 { 5 } else { 4 });
        writer.byte(login | will | u8::from(self.clean) << 1);
        writer.short(self.keepalive);
        if v5 {
            writer.properties(self.properties, &[]);
        }
        writer.field(client_id);
        if let Some(will) = self.will {
            if v5 {
                writer.properties(will.properties, &[]);
            }
            writer.field(will.topic);
            writer.field(will.payload);
        }
        self.user.into_iter().chain(self.password).for_each(|field| writer.field(field));
    }
}

impl Client {
    /// Begins a connection; the owner then opens the socket.
    pub fn connect(&mut self, token: Token, connect: &Connect, now: u64) -> Result<(), Error> {
        demand(!self.is_active(), "already connected")?;
        connect.check()?;
        let asked = connect.properties;
        let mut auth_method = None;
        if let Some(method) = asked.bytes(AUTH_METHOD) {
            let mut kept = List::default();
            demand(method.len() <= kept.room(), "the authentication method is too long")?;
            method.for_each_chunk(|chunk| _ = kept.extend(chunk));
            auth_method = Some(kept);
        }

        let state = &mut self.state;
        let owner = (connect.version, connect.client_id.len(), connect.client_id.crc());
        if connect.clean || state.session.owner != owner {
            state.session.owner = owner;
            state.discard_session();
        }
        let assigned = &state.session.assigned_id[..];
        let client_id = if assigned.is_empty() { connect.client_id } else { assigned.into() };
        let entry = Entry::new(first_byte(CONNECT), 0, None);
        state.outbox.push(entry, None, &|writer| connect.write(client_id, writer))?;

        state.version = connect.version;
        state.connection = Connection {
            phase: Phase::Connecting,
            phase_ends: now + CONNACK_WAIT_MS,
            clean: connect.clean,
            session_expiry: asked.number(SESSION_EXPIRY).unwrap_or(0),
            wants_problem_information: asked.number(REQUEST_PROBLEM_INFORMATION) != Some(0),
            wants_response_information: asked.number(REQUEST_RESPONSE_INFORMATION) == Some(1),
            auth_method,
            handshake: Some(token),
            ours: Limits::new(asked),
            keepalive_ms: u64::from(connect.keepalive) * 1000,
            ..Connection::default()
        };
        self.inbox.clear();
        Ok(())
    }

    pub fn publish(&mut self, token: Token, message: &Message) -> Result<(), Error> {
        let state = self.state.connected()?;
        message.check(state.version, PUBLISH)?;
        state.connection.theirs.check_publish(message.qos, message.retain)?;
        let id = if message.qos > 0 { state.unused_id() } else { 0 };
        let v5 = state.is_v5();
        let write = |writer: &mut Writer, topic, without: &[u8]| {
            writer.field(topic);
            if id != 0 {
                writer.short(id);
            }
            if v5 {
                writer.properties(message.properties, without);
            }
            writer.raw(message.payload);
        };
        let entry = Entry::new(PUBLISH << 4 | message.qos << 1 | u8::from(message.retain), id, Some(token));
        let as_given: Body = &|writer| write(writer, message.topic, &[]);
        let Some(alias) = message.properties.number(TOPIC_ALIAS) else { return state.queue(entry, as_given) };

        demand(
            (1..=state.connection.theirs.topic_alias).contains(&alias),
            "the topic alias is out of range",
        )?;
        state.check_size(as_given)?;
        let (alias, aliases) = (alias as u16, &state.connection.aliases_out);
        let topic = match message.topic.is_empty() {
            true => aliases.topic(alias).ok_or(Error::Invalid("the topic alias is not set"))?.into(),
            false => Some(message.topic).filter(|&topic| aliases.has_room(alias, topic)).ok_or(Full)?,
        };
        state.outbox.push(entry, Some(as_given), &|writer| write(writer, topic, &[TOPIC_ALIAS]))?;
        if !message.topic.is_empty() {
            state.connection.aliases_out.set(alias, message.topic)?;
        }
        Ok(())
    }

    pub fn subscribe(
        &mut self,
        token: Token,
        filters: &[Filter],
        properties: &[Property],
    ) -> Result<(), Error> {
        let state = self.state.connected()?;
        let broker = state.connection.theirs;
        let has_id = properties.has(SUBSCRIPTION_ID);
        demand(!has_id || broker.subscription_ids, "the broker has no subscription identifiers")?;
        for each in filters {
            demand(each.qos <= 2 && each.retain_handling <= 2, "a subscription option is out of range")?;
            demand(state.is_v5() || each.options() == each.qos, "subscription options need MQTT 5.0")?;
            demand(broker.wildcards || !text::has_wildcard(each.filter), "the broker has no wildcards")?;
            if state.is_v5() && text::is_shared(each.filter) {
                demand(broker.shared, "the broker has no shared subscriptions")?;
                demand(!each.no_local, "a shared subscription cannot be no-local")?;
            }
        }
        state.queue_filters(SUBSCRIBE, token, filters, properties)
    }

    /// Only the `filter` of each is used.
    pub fn unsubscribe(
        &mut self,
        token: Token,
        filters: &[Filter],
        properties: &[Property],
    ) -> Result<(), Error> {
        self.state.connected()?.queue_filters(UNSUBSCRIBE, token, filters, properties)
    }

    pub fn ping(&mut self, token: Token) -> Result<(), Error> {
        self.state.connected()?.queue(Entry::new(first_byte(PINGREQ), 0, Some(token)), &|_| ())
    }

    /// Ends the connection after the packets that can be sent now.
    pub fn disconnect(&mut self, token: Token, code: u8, properties: &[Property]) -> Result<(), Error> {
        let state = self.state.connected()?;
        check_properties(state.version, DISCONNECT, properties)?;
        demand(code == 0 || (state.is_v5() && client_may_disconnect_with(code)), "not a client's reason")?;
        demand(!properties.has(SERVER_REFERENCE), "only a broker refers to another")?;
        let prolongs = properties.number(SESSION_EXPIRY).unwrap_or(0) > 0;
        demand(
            !prolongs || state.connection.session_expiry > 0,
            "the session was to end with the connection",
        )?;
        state.queue_with_reason(Entry::new(first_byte(DISCONNECT), 0, Some(token)), code, properties)
    }

    /// Begins a re-authentication, with the method of the CONNECT.
    pub fn reauthenticate(&mut self, token: Token, data: Option<Data>) -> Result<(), Error> {
        let state = self.state.connected()?;
        demand(state.connection.handshake.is_none(), "an authentication is under way")?;
        state.queue_auth(REAUTHENTICATE, data)?;
        state.connection.handshake = Some(token);
        Ok(())
    }

    /// Answers a challenge.
    pub fn respond(&mut self, data: Option<Data>) -> Result<(), Error> {
        demand(self.state.connection.handshake.is_some(), "no authentication is under way")?;
        self.state.queue_auth(CONTINUE_AUTHENTICATION, data)
    }
}

impl Filter<'_> {
    fn options(&self) -> u8 {
        self.retain_handling << 4
            | u8::from(self.retain_as_published) << 3
            | u8::from(self.no_local) << 2
            | self.qos
    }
}

impl State {
    fn connected(&mut self) -> Result<&mut Self, Error> {
        if self.connection.phase == Phase::Connected { Ok(self) } else { Err(Error::Lost("not connected")) }
    }

    fn unused_id(&mut self) -> u16 {
        loop {
            let id = self.session.last_id.checked_add(1).unwrap_or(1);
            self.session.last_id = id;
            if self.outbox.entries.iter().all(|entry| entry.id != id) {
                return id;
            }
        }
    }

    fn check_size(&self, body: Body) -> Result<(), Error> {
        let fits = Writer::measure_packet(body) <= self.connection.theirs.packet_size;
        demand(fits, "the packet is over the maximum packet size")
    }

    fn queue(&mut self, entry: Entry, body: Body) -> Result<(), Error> {
        self.check_size(body)?;
        Ok(self.outbox.push(entry, None, body)?)
    }

    fn queue_filters(
        &mut self,
        kind: u8,
        token: Token,
        filters: &[Filter],
        properties: &[Property],
    ) -> Result<(), Error> {
        check_properties(self.version, kind, properties)?;
        demand(!filters.is_empty(), "no topic filter")?;
        let v5 = self.is_v5();
        for &Filter { filter, .. } in filters {
            demand(text::is_string(filter) && text::is_filter(filter), "not a topic filter")?;
            demand(!v5 || !text::is_shared(filter) || text::has_share_name(filter), "not a shared filter")?;
        }
        let mut entry = Entry::new(first_byte(kind), self.unused_id(), Some(token));
        entry.filters = filters.len().try_into().map_err(|_| Full)?;
        self.queue(entry, &|writer| {
            writer.short(entry.id);
            if v5 {
                writer.properties(properties, &[]);
            }
            for each in filters {
                writer.field(each.filter);
                if kind == SUBSCRIBE {
                    writer.byte(each.options());
                }
            }
        })
    }

    fn queue_auth(&mut self, code: u8, data: Option<Data>) -> Result<(), Error> {
        let method = self.connection.auth_method.ok_or(Error::Invalid("connected without a method"))?;
        let mut properties = List::<_, 2>::default();
        for (id, bytes) in [(AUTH_METHOD, Some(method[..].into())), (AUTH_DATA, data)] {
            if let Some(property) = bytes.and_then(|bytes| Property::new(id, Value::Bytes(bytes))) {
                properties.push(property)?;
            }
        }
        check_properties(self.version, AUTH, &properties)?;
        self.queue_with_reason(Entry::new(first_byte(AUTH), 0, None), code, &properties)
    }

    /// Diagnostics are left out where they would make the packet too large for the broker.
    fn queue_with_reason(&mut self, entry: Entry, code: u8, properties: &[Property]) -> Result<(), Error> {
        let mut attempt = |without: &[u8]| {
            let bare = properties.iter().all(|property| without.contains(&property.kind.id));
            self.queue(entry, &|writer| {
                if code != 0 || !bare {
                    writer.byte(code);
                }
                if !bare {
                    writer.properties(properties, without);
                }
            })
        };
        attempt(&[]).or_else(|_| attempt(&[REASON_STRING, USER]))
    }
}
