//! What is known of one captured connection, and what all the connections of a capture share.

use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use foldhash::HashMap;

use super::connection_index::ConnectionIndex;
use super::stream::End;
use super::transcript::{Transcript, Viewer};
use crate::wire::Side;

const MAX_SERVERS: usize = 4096;
const TLS_PORT: u16 = 8883;

pub struct Context<'a> {
    pub index: ConnectionIndex,
    pub viewer: Viewer<'a>,
    /// Ports on which everything is taken to be MQTT.
    pub ports: &'a [u16],
    /// Addresses that have been sent a CONNECT, and whether it was plain.
    pub servers: HashMap<SocketAddr, bool>,
    /// Connections that may or may not be MQTT.
    pub encrypted: usize,
    pub begun_earlier: usize,
    /// Connections to a broker that ended within TLS's handshake or WebSocket's.
    pub never_opened: usize,
}

pub struct Link {
    pub addresses: [SocketAddr; 2],
    pub began: Duration,
    pub client: Option<End>,
    /// The capture holds the TCP handshake.
    pub saw_call: bool,
    /// The client behind a load balancer.
    pub proxied: Option<SocketAddr>,
    pub tls: bool,
    pub websocket: bool,
    /// The handshake of TLS or WebSocket mentions it.
    pub names_mqtt: bool,
    pub transcript: Option<Box<Transcript>>,
}

impl Link {
    pub fn new(addresses: [SocketAddr; 2], began: Duration) -> Self {
        let (saw_call, tls, websocket, names_mqtt) = Default::default();
        Self {
            addresses,
            began,
            client: None,
            saw_call,
            proxied: None,
            tls,
            websocket,
            names_mqtt,
            transcript: None,
        }
    }

    pub fn side(&self, end: End) -> Option<Side> {
        self.client.map(|client| if end == client { Side::Client } else { Side::Server })
    }

    /// The end that is known to serve MQTT in some form. A client's own port says nothing.
    pub fn known_server(&self, context: &Context) -> Option<End> {
        (0..2).filter(|&end| self.client != Some(end)).find(|&end| {
            let address = self.addresses[end];
            context.ports.contains(&address.port())
                || address.port() == TLS_PORT
                || context.servers.contains_key(&address)
        })
    }

    /// Whether it is reported even if none of it can be read.
    pub fn is_probably_mqtt(&self, context: &Context) -> bool {
        self.transcript.is_some() || self.names_mqtt || self.known_server(context).is_some()
    }

    /// Whether a client that opens with anything but a CONNECT is at fault.
    pub fn must_be_mqtt(&self, context: &Context) -> bool {
        let Some(server) = self.client.map(|client| self.addresses[1 - client]) else { return false };
        match (self.tls, self.websocket) {
            (_, true) => self.names_mqtt,
            _ if context.ports.contains(&server.port()) => true,
            (true, _) => server.port() == TLS_PORT,
            _ => context.servers.get(&server) == Some(&true),
        }
    }

    pub fn note_connect(&mut self, client: End, context: &mut Context) {
        self.client = Some(client);
        if context.servers.len() < MAX_SERVERS {
            context.servers.insert(self.addresses[1 - client], !self.tls && !self.websocket);
        }
    }

    /// Opening it settles which end is the client: failing all else, the one with the higher port.
    pub fn transcript(&mut self, context: &mut Context) -> &mut Transcript {
        if self.transcript.is_none() {
            let higher = usize::from(self.addresses[1].port() > self.addresses[0].port());
            let client =
                self.client.or(self.known_server(context).map(|server| 1 - server)).unwrap_or(higher);
            let (from, to) = (self.addresses[client], self.addresses[1 - client]);
            let proxied = self.proxied;
            let route = Box::new(fmt::from_fn(move |f| match proxied {
                Some(origin) => write!(f, "{origin} by way of {from} to {to}"),
                None => write!(f, "{from} to {to}"),
            }));
            let transport =
                [["tcp", "ws"], ["tls", "wss"]][usize::from(self.tls)][usize::from(self.websocket)];
            self.client = Some(client);
            self.transcript = Some(context.index.open(route, transport, self.began).into());
        }
        self.transcript.as_mut().expect("just opened")
    }
}
