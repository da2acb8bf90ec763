//! What has passed on a case's connections, as the names that a defect's rules can use.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use crate::scenario::Scope;
use crate::wire::{self, Body, Connect, Kind, Packet, Side, Value, Version, property, topic};

#[rustfmt::skip]
pub const NAMES: [&str; 12] = [
    "packet", "connect", "connack", "sent", "received", "request", "previous", "origin", "subscriptions",
    "subscription", "connection", "now",
];

/// A packet as it arrived.
pub struct Seen {
    pub packet: Packet,
    pub frame: Bytes,
    connection: usize,
    pub from: Side,
    at: u64,
    flawed: bool,
}

struct Link {
    version: Version,
    open: bool,
    /// The connection on which its client id first appeared; itself, for a client without one.
    client: usize,
    previous: Option<usize>,
    connect: Option<Arc<Seen>>,
    latest: BTreeMap<(bool, Kind), Arc<Seen>>,
}

/// One filter of a SUBSCRIBE, for as long as it holds.
struct Subscribed {
    client: usize,
    filter: Bytes,
    fields: Value,
}

pub struct History {
    subject: Side,
    version: Version,
    links: BTreeMap<usize, Link>,
    packets: Vec<Arc<Seen>>,
    subscribed: Vec<Subscribed>,
}

impl History {
    pub fn new(subject: Side, version: Version) -> Self {
        Self { subject, version, links: BTreeMap::new(), packets: Vec::new(), subscribed: Vec::new() }
    }

    pub fn open(&mut self, connection: usize) {
        let (version, latest) = (self.version, BTreeMap::new());
        let link = Link { version, open: true, client: connection, previous: None, connect: None, latest };
        self.links.entry(connection).or_insert(link);
    }

    /// True for the end that closes first.
    pub fn close(&mut self, connection: usize) -> bool {
        self.links.get_mut(&connection).is_some_and(|link| std::mem::replace(&mut link.open, false))
    }

    /// Reads a frame. A first CONNECT settles at once whose connection this is; the rest waits for `record`.
    pub fn arrive(&mut self, connection: usize, from: Side, frame: &Bytes, at: u64) -> Arc<Seen> {
        let wire::Decoded { packet, flaw, .. } = wire::decode(frame, self.version(connection));
        let seen =
            Arc::new(Seen { packet, frame: frame.clone(), connection, from, at, flawed: flaw.is_some() });
        if let Some(connect) = seen.packet.connect() {
            let previous = self
                .links
                .iter()
                .rfind(|(_, link)| link.client_id().is_some_and(|id| Some(id) == connect.client_id.as_ref()));
            let previous = previous.map(|(&number, link)| (number, link.client));
            if let Some(link) = self.links.get_mut(&connection).filter(|link| link.connect.is_none()) {
                link.version = if matches!(connect.level, 4 | 5) { connect.version() } else { link.version };
                link.connect = Some(seen.clone());
                link.previous = previous.map(|(number, _)| number);
                link.client = previous.map_or(connection, |(_, client)| client);
            }
        }
        seen
    }

    pub fn record(&mut self, seen: Arc<Seen>) {
        let client = self.client(seen.connection);
        let mut forget =
            |filter: &Bytes| self.subscribed.retain(|held| held.client != client || held.filter != filter);
        match &seen.packet.body {
            Body::Connack { flags: 0 } if seen.packet.code == Some(0) => {
                self.subscribed.retain(|held| held.client != client)
            }
            Body::Unsubscribe(filters) => filters.iter().for_each(forget),
            Body::Subscribe(entries) => {
                entries.iter().for_each(|entry| forget(&entry.filter));
                for (entry, fields) in entries.iter().zip(seen.packet.get("filters").items()) {
                    let shared = entry.filter.starts_with(b"$share/");
                    let more = [("properties", seen.packet.get("properties")), ("shared", shared.into())];
                    self.subscribed.push(Subscribed {
                        client,
                        filter: entry.filter.clone(),
                        fields: with(fields.clone(), more),
                    });
                }
            }
            _ => {}
        }
        if let Some(link) = self.links.get_mut(&seen.connection) {
            link.latest.insert((seen.from == self.subject, seen.packet.kind), seen.clone());
        }
        self.packets.push(seen);
    }

    pub fn version(&self, connection: usize) -> Version {
        self.links.get(&connection).map_or(self.version, |link| link.version)
    }

    /// The same number for all the connections of one client id.
    pub fn client(&self, connection: usize) -> usize {
        self.links.get(&connection).map_or(connection, |link| link.client)
    }

    /// Whether no packet has been recorded on it yet.
    pub fn is_fresh(&self, connection: usize) -> bool {
        self.links.get(&connection).is_none_or(|link| link.latest.is_empty())
    }

    /// Those that are open and past their CONNACK. Whether another is open yet is a matter of timing.
    pub fn established(&self) -> impl Iterator<Item = usize> {
        let is_answered = |link: &Link| link.latest.keys().any(|(_, kind)| *kind == Kind::Connack);
        self.links.iter().filter(move |(_, link)| link.open && is_answered(link)).map(|(&number, _)| number)
    }

    pub fn scope(&self, connection: usize, seen: Option<&Seen>, now: u64) -> Scope {
        let link = self.links.get(&connection);
        let latest = |by_subject: bool| {
            let of_side =
                link.into_iter().flat_map(|link| &link.latest).filter(|((by, _), _)| *by == by_subject);
            Value::map(of_side.map(|((_, kind), seen)| (kind.name(), seen.value())))
        };
        let connack = link.and_then(|link| link.latest.get(&(self.subject == Side::Server, Kind::Connack)));
        let subscriptions = seen.map_or(Vec::new(), |seen| self.subscriptions(seen));
        let mut scope = Scope::new(self.version(connection), None);
        scope.set("packet", seen.map(Seen::value).into());
        scope.set("connect", link.and_then(|link| link.connect.as_deref()).map(Seen::value).into());
        scope.set("connack", connack.map(|connack| connack.value()).into());
        scope.set("sent", latest(true));
        scope.set("received", latest(false));
        scope.set("request", seen.and_then(|seen| self.request(seen)).into());
        scope.set("previous", link.and_then(|link| self.previous(link)).into());
        scope.set("origin", seen.and_then(|seen| self.origin(seen)).into());
        scope.set("subscription", subscriptions.last().cloned().into());
        scope.set("subscriptions", Value::List(subscriptions));
        scope.set("connection", connection.into());
        scope.set("now", now.into());
        scope
    }

    fn request(&self, answer: &Seen) -> Option<Value> {
        let kind = match answer.packet.kind {
            Kind::Puback | Kind::Pubrec => Kind::Publish,
            Kind::Pubrel => Kind::Pubrec,
            Kind::Pubcomp => Kind::Pubrel,
            Kind::Suback => Kind::Subscribe,
            Kind::Unsuback => Kind::Unsubscribe,
            _ => return None,
        };
        let client = self.client(answer.connection);
        let request = self.packets.iter().rfind(|seen| {
            (seen.packet.kind, seen.packet.id) == (kind, answer.packet.id)
                && seen.from != answer.from
                && self.client(seen.connection) == client
        });
        request.map(|request| request.value())
    }

    fn previous(&self, link: &Link) -> Option<Value> {
        let previous = self.links.get(&link.previous?)?;
        Some(with(previous.connect.as_ref()?.value(), [("open", previous.open.into())]))
    }

    fn origin(&self, delivery: &Seen) -> Option<Value> {
        let (topic, payload) = delivery.packet.message().filter(|_| delivery.from == Side::Server)?;
        self.packets.iter().rev().filter(|seen| seen.from == Side::Client).find_map(|seen| {
            let will = seen.will_as_publish();
            let origin = will.as_ref().unwrap_or(seen);
            let (its_topic, its_payload) = origin.packet.message()?;
            // Under an alias the topic is empty.
            let same =
                its_payload == payload && (its_topic == topic || its_topic.is_empty() || topic.is_empty());
            let client_id = self.links.get(&seen.connection)?.client_id().cloned();
            same.then(|| {
                with(origin.value(), [("will", will.is_some().into()), ("client_id", client_id.into())])
            })
        })
    }

    fn subscriptions(&self, seen: &Seen) -> Vec<Value> {
        let Some((name, _)) = seen.packet.message() else { return Vec::new() };
        let client = self.client(seen.connection);
        let matching = self.subscribed.iter().filter(|held| {
            let shared = held
                .filter
                .strip_prefix(b"$share/")
                .and_then(|rest| rest.splitn(2, |&byte| byte == b'/').nth(1));
            held.client == client && topic::matches(shared.unwrap_or(&held.filter), name)
        });
        matching.map(|held| held.fields.clone()).collect()
    }
}

impl Link {
    fn client_id(&self) -> Option<&Bytes> {
        self.connect.as_ref()?.packet.connect()?.client_id.as_ref().filter(|id| !id.is_empty())
    }
}

impl Seen {
    /// Its fields say all that its bytes do.
    pub fn is_well_formed(&self) -> bool {
        !self.flawed && self.packet.encode() == self.frame
    }

    fn value(&self) -> Value {
        let more = [
            ("size", self.frame.len().into()),
            ("bytes", self.frame.clone().into()),
            ("at", self.at.into()),
            ("connection", self.connection.into()),
        ];
        with(self.packet.to_value(), more)
    }

    fn will_as_publish(&self) -> Option<Self> {
        let connect = self.packet.connect()?;
        let mut will = connect.will.clone()?;
        will.properties.iter_mut().for_each(|properties| properties.remove(property::WILL_DELAY));
        let packet = Packet {
            flags: connect.will_qos() << 1 | u8::from(connect.has(Connect::WILL_RETAIN)),
            id: (connect.will_qos() > 0).then_some(1),
            properties: will.properties,
            body: Body::Publish { topic: will.topic, payload: will.payload },
            ..Packet::new(Kind::Publish, connect.version())
        };
        Some(Self { frame: packet.encode(), packet, ..*self })
    }
}

fn with<const N: usize>(mut value: Value, more: [(&str, Value); N]) -> Value {
    if let Value::Map(map) = &mut value {
        map.extend(more.map(|(name, value)| (name.to_owned(), value)));
    }
    value
}
