//! Recognises the layers of a connection as they turn up, and passes its bytes through them down to MQTT.

use std::mem::{replace, take};

use super::keylog::KeyLog;
use super::link::{Context, Link};
use super::session::Session;
use super::shortfall::Shortfall;
use super::sniff::{self, Opening};
use super::stream::{End, Gap, Moment, Piece};
use super::tls::{self, Tls};
use super::websocket::{self, Stop, WebSocket};

pub enum Layer {
    /// The first bytes, and who sent them.
    Undecided(End, Vec<u8>),
    Tls(Box<(Tls, Layer)>),
    WebSocket(Box<(WebSocket, Layer)>),
    Mqtt(Box<Session>),
    /// MQTT, of which nothing more can be read.
    Unread(Shortfall),
    Foreign,
}

impl Default for Layer {
    fn default() -> Self {
        Self::Undecided(0, Vec::new())
    }
}

impl Layer {
    pub fn held(&self) -> usize {
        match self {
            Self::Undecided(_, start) => start.len(),
            Self::Tls(layer) => layer.0.held() + layer.1.held(),
            Self::WebSocket(layer) => layer.0.held() + layer.1.held(),
            Self::Mqtt(session) => session.held(),
            Self::Unread(_) | Self::Foreign => 0,
        }
    }

    pub fn is_read(&self) -> bool {
        !matches!(self, Self::Unread(_) | Self::Foreign)
    }

    pub fn take(
        &mut self,
        from: End,
        moment: Moment,
        piece: Piece,
        link: &mut Link,
        context: &mut Context,
        log: &mut KeyLog,
    ) {
        let size = match piece {
            Piece::Data(bytes) => bytes.len() as u64,
            Piece::Gap(gap) => gap.bytes,
            Piece::TextFrame | Piece::Closed(_) => 0,
        };
        let inner = match self {
            Self::Mqtt(session) => {
                if let (Piece::Data(segment), true) = (piece, session.has_found_nothing())
                    && self.recognise_midway(from, segment, link, context)
                {
                    return self.take(from, moment, piece, link, context, log);
                }
                if let Self::Mqtt(session) = self
                    && !session.take(from, moment, piece, link, context)
                {
                    *self = Self::Foreign;
                }
                return;
            }
            Self::Tls(layer) => {
                let (tls, inner) = &mut **layer;
                let opened = tls.take(from, piece, log, &mut |from, piece| {
                    inner.take(from, moment, piece, link, context, &mut KeyLog::default())
                });
                link.names_mqtt |= !link.websocket && tls.names_mqtt();
                if let Err(why) = opened {
                    return self.give_up(why, size, link, context);
                }
                inner
            }
            Self::WebSocket(layer) => {
                let (websocket, inner) = &mut **layer;
                let unwrapped = websocket.take(from, piece, &mut |from, piece| {
                    inner.take(from, moment, piece, link, context, log)
                });
                link.names_mqtt = websocket.names_mqtt();
                match unwrapped {
                    Ok(()) => inner,
                    Err(Stop::Unreadable(why)) => return self.give_up(why, size, link, context),
                    Err(Stop::NoUpgrade) => {
                        inner.finish(link, context);
                        context.never_opened += usize::from(link.names_mqtt && link.transcript.is_none());
                        return *self = Self::Foreign;
                    }
                }
            }
            Self::Undecided(..) => return self.decide(from, moment, piece, link, context, log),
            Self::Unread(why) => return link.transcript(context).omit(*why, size, context.viewer),
            Self::Foreign => return,
        };
        if !inner.is_read() {
            *self = take(inner);
        }
    }

    fn decide(
        &mut self,
        from: End,
        moment: Moment,
        piece: Piece,
        link: &mut Link,
        context: &mut Context,
        log: &mut KeyLog,
    ) {
        let Self::Undecided(speaker, start) = self else { return };
        let (opening, later) = match piece {
            Piece::Data(bytes) if start.is_empty() || *speaker == from => {
                *speaker = from;
                start.extend_from_slice(bytes);
                (sniff::opening(start), None)
            }
            Piece::Data(_) | Piece::Gap(_) => (Opening::Other, Some(piece)),
            Piece::TextFrame | Piece::Closed(_) => return,
        };
        if opening == Opening::TooShort {
            return;
        }
        let (speaker, mut start) = (*speaker, take(start));
        let is_bare = !link.tls && !link.websocket;
        let has_start = !is_bare || link.saw_call || link.proxied.is_some();
        match (opening, later) {
            (Opening::Connect, _) => {
                link.note_connect(speaker, context);
                *self = Self::Mqtt(Session::new().into());
            }
            (Opening::Proxy { size, client }, _) if is_bare && link.proxied.is_none() => {
                (link.client, link.proxied) = (Some(speaker), client.or(Some(link.addresses[speaker])));
                start.drain(..size);
            }
            (Opening::TlsHello, _) if is_bare => {
                (link.client, link.tls) = (Some(speaker), true);
                *self = Self::Tls((Tls::new(speaker), Self::default()).into());
            }
            (Opening::Http, _) if !link.websocket => {
                (link.client, link.websocket) = (Some(speaker), true);
                *self = Self::WebSocket((WebSocket::new(speaker), Self::default()).into());
            }
            (_, Some(Piece::Gap(gap))) if has_start => *self = Self::Mqtt(Session::joined(gap.why).into()),
            _ if !has_start => *self = Self::Mqtt(Session::joined(Shortfall::Midway).into()),
            _ if link.must_be_mqtt(context) => *self = Self::Mqtt(Session::new().into()),
            _ => *self = Self::Foreign,
        }
        if !start.is_empty() {
            self.take(speaker, moment, Piece::Data(&start), link, context, log);
        }
        if let Some(piece) = later {
            self.take(from, moment, piece, link, context, log);
        }
    }

    /// Returns whether the segment shows a further layer, whose start is missing.
    fn recognise_midway(
        &mut self,
        from: End,
        segment: &[u8],
        link: &mut Link,
        context: &mut Context,
    ) -> bool {
        if link.websocket {
            return false;
        }
        if !link.tls && tls::record_size(segment).is_some() {
            (link.tls, *self) = (true, Self::default());
            self.give_up(Shortfall::NoHandshake, 0, link, context);
        } else if let Some(by_client) = websocket::carries_mqtt(segment) {
            let client = if by_client { from } else { 1 - from };
            (link.client, link.websocket) = (link.client.or(Some(client)), true);
            let mut inner = take(self);
            // What has been searched so far was not bare MQTT.
            for end in 0..2 {
                let gap = Gap::about(0, Shortfall::Midway);
                inner.take(end, Moment::default(), gap, link, context, &mut KeyLog::default());
            }
            *self = Self::WebSocket((WebSocket::joined(client), inner).into());
        } else {
            return false;
        }
        true
    }

    /// Nothing more is read, beginning with the last `bytes`.
    pub fn give_up(&mut self, why: Shortfall, bytes: u64, link: &mut Link, context: &mut Context) {
        if !self.is_read() {
            return;
        }
        let mut layer = replace(self, Self::Foreign);
        loop {
            layer = match layer {
                Self::Tls(layer) => layer.1,
                Self::WebSocket(layer) => layer.1,
                Self::Mqtt(mut session) => break session.finish(why, link, context),
                _ => break,
            }
        }
        if link.is_probably_mqtt(context) {
            link.transcript(context).omit(why, bytes, context.viewer);
            *self = Self::Unread(why);
        } else {
            context.encrypted += usize::from(link.tls);
        }
    }

    /// The capture holds no more of this connection.
    pub fn finish(&mut self, link: &mut Link, context: &mut Context) {
        match self {
            Self::Tls(layer) => {
                let (tls, inner) = &mut **layer;
                let opened = tls.finish(&mut |from, piece| {
                    inner.take(from, Moment::default(), piece, link, context, &mut KeyLog::default())
                });
                match opened {
                    Ok(()) => inner.finish(link, context),
                    Err((why, bytes)) => self.give_up(why, bytes, link, context),
                }
            }
            Self::WebSocket(layer) => layer.1.finish(link, context),
            Self::Mqtt(session) => session.finish(Shortfall::EndsInside, link, context),
            Self::Undecided(_, start) if !start.is_empty() => {
                let bytes = start.len() as u64;
                self.give_up(Shortfall::EndsInside, bytes, link, context)
            }
            Self::Undecided(..) => {
                context.never_opened +=
                    usize::from((link.tls || link.websocket) && link.is_probably_mqtt(context))
            }
            Self::Unread(_) | Self::Foreign => {}
        }
    }
}
