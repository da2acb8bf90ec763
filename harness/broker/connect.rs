//! The start and the end of a client's stay: CONNECT, AUTH and DISCONNECT.

use std::time::Duration;

use super::connection::{Connection, ConnectionId, State};
use super::core::Core;
use super::publish::Content;
use super::refusal::*;
use super::session::{ClientId, FOR_EVER, Session, Will};
use super::validate;
use crate::wire::PropertyValue::{Bytes, Number};
use crate::wire::{Body, Connect, Decoded, Kind, Packet, Properties, Version, property};

/// The one method of enhanced authentication: the client must send the challenge back. It secures nothing.
const METHOD: &str = "echo";
const CHALLENGE: &str = "challenge";

/// Roughly what an empty session costs.
const SESSION_BYTES: usize = 1024;

impl Core {
    pub(super) fn on_first_packet(&mut self, id: ConnectionId, decoded: Decoded) -> Result<(), Refusal> {
        let not_mqtt = Refusal { code: PROTOCOL_ERROR, why: "the first packet is not an MQTT CONNECT" };
        let connect =
            decoded.packet.connect().filter(|connect| connect.protocol == "MQTT").ok_or(not_mqtt)?;
        let level_is_missing = decoded.flaw.as_ref().is_some_and(|flaw| flaw.field == "level");
        require(!level_is_missing, MALFORMED, "the packet ends before its protocol level")?;
        require(matches!(connect.level, 4 | 5), BAD_VERSION, "the protocol level is neither 4 nor 5")?;

        let connection = self.connection(id);
        connection.version = connect.version();
        let size = decoded.packet.number(property::MAXIMUM_PACKET_SIZE).filter(|&size| size > 0);
        connection.max_packet_size = size.map_or(usize::MAX, |size| size as usize);
        validate::packet(&decoded, connection.version)?;
        connection.wants_problems = decoded.packet.number(property::REQUEST_PROBLEM_INFO) != Some(0);
        self.admit(connect, connect.version())?;

        let Some(method) = bytes_property(&decoded.packet, property::AUTH_METHOD) else {
            return self.accept(id, &decoded.packet);
        };
        require(method == METHOD.as_bytes(), BAD_AUTH_METHOD, "the only authentication method is `echo`")?;
        let connection = self.connection(id);
        connection.uses_challenge = true;
        connection.state = State::Authenticating(Box::new(decoded.packet));
        send_auth(connection, CONTINUE_AUTHENTICATION)
    }

    pub(super) fn on_auth(&mut self, id: ConnectionId, packet: &Packet) -> Result<(), Refusal> {
        let connection = self.connection(id);
        require(connection.uses_challenge, PROTOCOL_ERROR, "CONNECT named no authentication method")?;
        let method = bytes_property(packet, property::AUTH_METHOD);
        require(method.is_some(), PROTOCOL_ERROR, "AUTH names no method")?;
        require(method == Some(METHOD.as_bytes()), BAD_AUTH_METHOD, "the method is not that of CONNECT")?;
        let connect = match &connection.state {
            State::Authenticating(connect) => Some(connect.clone()),
            _ => None,
        };
        let challenged = connect.is_some() || connection.reauthenticating;
        let due = if challenged { CONTINUE_AUTHENTICATION } else { REAUTHENTICATE };
        require(packet.code == Some(due), PROTOCOL_ERROR, "that AUTH reason code is not the one due")?;
        connection.reauthenticating = !challenged;
        if !challenged {
            return send_auth(connection, CONTINUE_AUTHENTICATION);
        }
        let answer = bytes_property(packet, property::AUTH_DATA);
        require(answer == Some(CHALLENGE.as_bytes()), NOT_AUTHORIZED, "the answer is not the challenge")?;
        match connect {
            Some(connect) => self.accept(id, &connect),
            None => send_auth(connection, SUCCESS),
        }
    }

    pub(super) fn on_disconnect(
        &mut self,
        id: ConnectionId,
        client: &str,
        packet: &Packet,
    ) -> Result<(), Refusal> {
        let longest = self.options.max_session_expiry.unwrap_or(FOR_EVER);
        let session = self.session(client);
        if let Some(expiry) = packet.number(property::SESSION_EXPIRY) {
            let allowed = session.expiry > 0 || expiry == 0 || longest == 0;
            require(allowed, PROTOCOL_ERROR, "DISCONNECT sets a session expiry, and CONNECT had none")?;
            session.expiry = expiry.min(longest);
        }
        if packet.code.unwrap_or(SUCCESS) == SUCCESS {
            session.will = None;
        }
        self.close(id, None);
        Ok(())
    }

    pub(super) fn refuse_connect(&mut self, id: ConnectionId, refusal: Refusal) {
        let elsewhere = self.options.redirect.clone().filter(|_| refusal.code == USE_ANOTHER_SERVER);
        let connection = self.connection(id);
        let mut connack = Packet::new(Kind::Connack, connection.version);
        connack.code = match connection.version {
            Version::V311 => refusal.connack_311(),
            Version::V5 => Some(refusal.code).filter(|&code| code != KEEPALIVE_TIMEOUT),
        };
        if let Some((properties, server)) = connack.properties.as_mut().zip(elsewhere) {
            properties.push(property::SERVER_REFERENCE, Bytes(server.into()));
        }
        if connack.code.is_some() {
            connection.send_explained(connack, Some(refusal.why));
        }
    }

    /// Whether the options let this client in.
    fn admit(&self, connect: &Connect, version: Version) -> Result<(), Refusal> {
        let options = &self.options;
        require(options.redirect.is_none(), USE_ANOTHER_SERVER, "this broker takes no clients")?;
        let client = connect.client_id.as_deref().unwrap_or_default();
        let assignable = options.assign_client_ids && (version == Version::V5 || connect.has(Connect::CLEAN));
        require(!client.is_empty() || assignable, BAD_CLIENT_ID, "the client id is empty")?;
        let plain = client.len() <= 23 && client.iter().all(u8::is_ascii_alphanumeric);
        require(
            plain || !options.plain_client_ids,
            BAD_CLIENT_ID,
            "a client id is up to 23 letters and digits",
        )?;
        if options.users.is_empty() {
            return Ok(());
        }
        let user =
            connect.user.as_ref().ok_or(Refusal { code: NOT_AUTHORIZED, why: "a login is required" })?;
        let password = options.users.get(validate::text(user)?).map(String::as_bytes);
        let known = password.is_some() && password == connect.password.as_deref();
        require(known, BAD_LOGIN, "the user name or the password is wrong")
    }

    /// Everything that can fail comes first, so that a refused client disturbs no session.
    fn accept(&mut self, id: ConnectionId, packet: &Packet) -> Result<(), Refusal> {
        let connect = packet.connect().expect("only a CONNECT is accepted");
        let client = match connect.client_id.as_deref().unwrap_or_default() {
            b"" => self.unused_client_id(id),
            given => validate::text(given)?.into(),
        };
        let will = self.will(connect, &client)?;
        let charge = self.budget.charge(SESSION_BYTES + client.len()).ok_or(OUT_OF_MEMORY)?;
        let (mut connack, expiry) = self.negotiate(id, packet, connect, &client)?;

        if let Some(earlier) = self.sessions.get(&client).and_then(|session| session.connection) {
            self.close(
                earlier,
                Some(Refusal { code: TAKEN_OVER, why: "another connection has this client id" }),
            );
        }
        if connect.has(Connect::CLEAN) {
            self.end_session(&client);
        }
        self.cancel_session_timers(&client);
        connack.body = Body::Connack { flags: self.sessions.contains_key(&client).into() };
        let session = self.sessions.entry(client.clone()).or_insert_with(|| Session::new(charge));
        (session.connection, session.expiry, session.will) = (Some(id), expiry, will);
        let connection = self.connections.get_mut(&id).expect("the connection that is being read");
        connection.state = State::Connected(client.clone());
        connection.send(&connack);
        session.resume(connection);
        self.pump(&client);
        Ok(())
    }

    fn unused_client_id(&self, id: ConnectionId) -> ClientId {
        let mut random = fastrand::Rng::with_seed(id);
        loop {
            let client = format!("auto{:016x}", random.u64(..));
            if !self.sessions.contains_key(client.as_str()) {
                return client.into();
            }
        }
    }

    fn will(&self, connect: &Connect, client: &ClientId) -> Result<Option<Will>, Refusal> {
        let Some(will) = &connect.will else { return Ok(None) };
        let content = Content {
            topic: validate::text(&will.topic)?.into(),
            payload: &will.payload,
            qos: connect.will_qos(),
            retain: connect.has(Connect::WILL_RETAIN),
            properties: will.properties.as_ref(),
        };
        self.check_support(&content)?;
        let delay = will.properties.as_ref().and_then(|list| list.number(property::WILL_DELAY));
        Ok(Some(Will { message: self.message(content, client)?, delay: delay.unwrap_or(0) }))
    }

    /// Settles the connection's limits. Gives the CONNACK that states them, and the session expiry.
    fn negotiate(
        &mut self,
        id: ConnectionId,
        packet: &Packet,
        connect: &Connect,
        client: &str,
    ) -> Result<(Packet, u32), Refusal> {
        let options = &self.options;
        let connection = self.connections.get_mut(&id).expect("the connection that is being read");
        let keepalive = options.server_keepalive.filter(|_| connection.is_v5()).unwrap_or(connect.keepalive);
        connection.patience = (keepalive > 0).then(|| Duration::from_millis(1500 * u64::from(keepalive)));
        let mut connack = Packet::new(Kind::Connack, connection.version);
        if !connection.is_v5() {
            return Ok((connack, if connect.has(Connect::CLEAN) { 0 } else { FOR_EVER }));
        }

        let asked = packet.number(property::SESSION_EXPIRY).unwrap_or(0);
        let expiry = asked.min(options.max_session_expiry.unwrap_or(FOR_EVER));
        let lacks = |available: bool| (!available).then_some(Number(0));
        let is_assigned = connect.client_id.as_ref().is_none_or(|given| given.is_empty());
        let needed = [
            (property::SESSION_EXPIRY, (expiry != asked).then_some(Number(expiry))),
            (property::ASSIGNED_CLIENT_ID, is_assigned.then(|| Bytes(client.to_owned().into()))),
            (property::SERVER_KEEPALIVE, options.server_keepalive.map(|seconds| Number(seconds.into()))),
            (property::AUTH_METHOD, connection.uses_challenge.then(|| Bytes(METHOD.into()))),
            (property::MAXIMUM_QOS, (options.max_qos < 2).then_some(Number(options.max_qos.into()))),
            (property::MAXIMUM_PACKET_SIZE, options.max_packet_size.map(|size| Number(size.get()))),
            (property::RETAIN_AVAILABLE, lacks(options.retain)),
            (property::WILDCARDS_AVAILABLE, lacks(options.wildcards)),
            (property::SUBSCRIPTION_IDS_AVAILABLE, lacks(options.subscription_ids)),
            (property::SHARED_AVAILABLE, lacks(options.shared)),
        ];
        let aliases = options.topic_alias_maximum;
        let responses = Some(format!("response/{client}")).filter(|topic| {
            packet.number(property::REQUEST_RESPONSE_INFO) == Some(1)
                && topic.len() <= u16::MAX.into()
                && !validate::has_wildcard(topic)
        });
        let dispensable = [
            (property::RECEIVE_MAXIMUM, Some(Number(options.receive_maximum.get().into()))),
            (property::TOPIC_ALIAS_MAXIMUM, (aliases > 0).then_some(Number(aliases.into()))),
            (property::RESPONSE_INFO, responses.map(|topic| Bytes(topic.into()))),
        ];
        let mut spare = dispensable.iter().filter(|(_, value)| value.is_some()).count();
        for (id, value) in needed.into_iter().chain(dispensable) {
            value.into_iter().for_each(|value| connack.properties.get_or_insert_default().push(id, value));
        }
        while connack.encode().len() > connection.max_packet_size {
            require(spare > 0, TOO_LARGE, "CONNACK cannot be that small")?;
            spare -= 1;
            connack.properties.get_or_insert_default().0.pop();
        }

        let limit =
            |packet: &Packet| packet.number(property::RECEIVE_MAXIMUM).unwrap_or(u16::MAX.into()) as usize;
        (connection.send_maximum, connection.receive_maximum) = (limit(packet), limit(&connack));
        connection.incoming_alias_maximum = connack.number(property::TOPIC_ALIAS_MAXIMUM).unwrap_or(0);
        connection.outgoing_alias_maximum =
            packet.number(property::TOPIC_ALIAS_MAXIMUM).unwrap_or(0).min(aliases.into());
        Ok((connack, expiry))
    }
}

fn bytes_property(packet: &Packet, id: u8) -> Option<&[u8]> {
    packet.properties.as_ref()?.bytes(id).map(|bytes| &bytes[..])
}

fn send_auth(connection: &mut Connection, code: u8) -> Result<(), Refusal> {
    let mut properties = Properties::default();
    properties.push(property::AUTH_METHOD, Bytes(METHOD.into()));
    if code == CONTINUE_AUTHENTICATION {
        properties.push(property::AUTH_DATA, Bytes(CHALLENGE.into()));
    }
    let auth =
        Packet { code: Some(code), properties: Some(properties), ..Packet::new(Kind::Auth, Version::V5) };
    require(connection.send(&auth), TOO_LARGE, "AUTH cannot be that small")
}
