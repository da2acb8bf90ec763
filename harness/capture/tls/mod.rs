//! Opens the records of a TLS 1.2 or 1.3 connection, with secrets from a key log.

mod cipher;
mod hello;
mod keys;

use std::mem::take;

use self::cipher::Suite;
use self::hello::{ClientHello, ServerHello};
use self::keys::Keys;
use super::keylog::{KeyLog, Label};
use super::shortfall::Shortfall;
use super::stream::{End, Gap, Outlet, Piece, read_on};
use crate::wire::Side;

const HEADER: usize = 5;
const LARGEST_BODY: usize = (1 << 14) + 2048;
/// Nothing, under CCM with its short tag.
const SMALLEST_RECORD: u64 = 14;
const CHANGE_CIPHER_SPEC: u8 = 20;
const HANDSHAKE: u8 = 22;
const APPLICATION_DATA: u8 = 23;
/// More than a handshake takes, with its certificates or its early data.
const LARGEST_HANDSHAKE: usize = 256 << 10;
/// After a gap, so many records may fail to open before the search is given up.
const MOST_MISSES: u8 = 4;

pub struct Tls {
    client: End,
    client_hello: Option<ClientHello>,
    server_hello: Option<ServerHello>,
    /// The ticket that a TLS 1.2 server has issued.
    ticket: Vec<u8>,
    /// The client's records from before the server has said whether it takes early data.
    early: Option<Vec<u8>>,
    /// Why a record that does not open is not read.
    if_misfit: Shortfall,
    client_has_spoken: bool,
    /// By side.
    directions: [Direction; 2],
}

#[derive(Default)]
struct Direction {
    /// The start of a record, and of a handshake message.
    record: Vec<u8>,
    message: Vec<u8>,
    keys: Keys,
    /// Bytes that did not open, and that may have been the handshake's.
    unopened: usize,
    /// While the start of a record is sought: why, and how many have failed to open.
    lost: Option<(Shortfall, u8)>,
}

/// The size of the record that these bytes begin, if they do.
pub fn record_size(bytes: &[u8]) -> Option<usize> {
    let [20..=24, 3, 0..=4, high, low, ..] = *bytes else { return None };
    Some(HEADER + usize::from(u16::from_be_bytes([high, low]))).filter(|size| size - HEADER <= LARGEST_BODY)
}

impl Tls {
    pub fn new(client: End) -> Self {
        Self {
            client,
            client_hello: None,
            server_hello: None,
            ticket: Vec::new(),
            early: None,
            if_misfit: Shortfall::WrongKey,
            client_has_spoken: false,
            directions: Default::default(),
        }
    }

    pub fn names_mqtt(&self) -> bool {
        self.client_hello.as_ref().is_some_and(|hello| hello.names_mqtt)
    }

    pub fn held(&self) -> usize {
        let unfinished =
            self.directions.iter().map(|direction| direction.record.len() + direction.message.len());
        let tickets = self.ticket.len() + self.client_hello.as_ref().map_or(0, |hello| hello.ticket.len());
        unfinished.sum::<usize>() + tickets + self.early.as_ref().map_or(0, Vec::len)
    }

    /// After an error, nothing more can be read.
    pub fn take(&mut self, from: End, piece: Piece, log: &mut KeyLog, out: Outlet) -> Result<(), Shortfall> {
        let side = if from == self.client { Side::Client } else { Side::Server };
        match piece {
            Piece::Data(bytes) => {
                let mut record = take(&mut self.directions[side as usize].record);
                read_on(&mut record, bytes, |bytes| self.records(side, bytes, log, out))?;
                self.directions[side as usize].record = record;
            }
            Piece::Gap(gap) => self.lose(side, gap.bytes, gap.why, log, out)?,
            Piece::Closed(_) | Piece::TextFrame => {
                self.drop_unfinished(side, out);
                out(from, piece);
            }
        }
        Ok(())
    }

    /// Fails, with their number, if bytes have remained unopened.
    pub fn finish(&mut self, out: Outlet) -> Result<(), (Shortfall, u64)> {
        [Side::Client, Side::Server].into_iter().for_each(|side| self.drop_unfinished(side, out));
        match self.directions.iter().map(|direction| direction.unopened as u64).sum() {
            0 => Ok(()),
            bytes => Err((self.if_misfit, bytes)),
        }
    }

    fn end(&self, side: Side) -> End {
        if side == Side::Client { self.client } else { 1 - self.client }
    }

    fn drop_unfinished(&mut self, side: Side, out: Outlet) {
        let direction = &mut self.directions[side as usize];
        let (record, why) =
            (take(&mut direction.record), direction.lost.map_or(Shortfall::EndsInside, |it| it.0));
        if !record.is_empty() {
            self.tell_of_gap(side, record.len(), why, out);
        }
    }

    /// Returns how many bytes it has dealt with.
    fn records(
        &mut self,
        side: Side,
        bytes: &[u8],
        log: &mut KeyLog,
        out: Outlet,
    ) -> Result<usize, Shortfall> {
        let (mut rest, mut plain) = (bytes, Vec::new());
        while rest.len() >= HEADER {
            let lost = self.directions[side as usize].lost;
            if let Some((why, _)) = lost {
                let begins =
                    |bytes: &[u8]| bytes[..3] == [APPLICATION_DATA, 3, 3] && record_size(bytes).is_some();
                let skipped = rest.windows(HEADER).position(begins).unwrap_or(rest.len() + 1 - HEADER);
                if skipped > 0 {
                    self.directions[side as usize].keys.may_have_missed(1 + skipped as u64 / SMALLEST_RECORD);
                    self.tell_of_gap(side, skipped, why, out);
                    rest = &rest[skipped..];
                    continue;
                }
            }
            let size = record_size(rest);
            if size.is_some_and(|size| size > rest.len()) {
                break;
            }
            if let Some(size) = size
                && self.record(side, &rest[..size], &mut plain, log, out)?
            {
                self.directions[side as usize].lost = None;
                rest = &rest[size..];
                continue;
            }
            rest = &rest[1..];
            match lost {
                Some((why, MOST_MISSES)) => return Err(why),
                Some((why, misses)) => self.directions[side as usize].lost = Some((why, misses + 1)),
                None => self.lose(side, 1, Shortfall::Damaged, log, out)?,
            }
        }
        Ok(bytes.len() - rest.len())
    }

    /// Returns false for one that should have opened, and did not.
    fn record(
        &mut self,
        side: Side,
        record: &[u8],
        plain: &mut Vec<u8>,
        log: &mut KeyLog,
        out: Outlet,
    ) -> Result<bool, Shortfall> {
        let is_tls13 = self.server_hello.as_ref().map(|hello| hello.is_tls13);
        let has_keys = !self.directions[side as usize].keys.is_empty();
        match (record[0], is_tls13, &mut self.early) {
            (CHANGE_CIPHER_SPEC, Some(false), _) => self.install_keys(side, false, log)?,
            (_, Some(false), _) if has_keys => return self.open(side, record, plain, out),
            (HANDSHAKE, ..) => self.handshake(side, &record[HEADER..])?,
            (APPLICATION_DATA, _, Some(early)) if side == Side::Client && early.len() < LARGEST_HANDSHAKE => {
                early.extend_from_slice(record)
            }
            (APPLICATION_DATA, Some(true), _) => {
                if !has_keys {
                    self.install_keys(side, false, log)?;
                }
                let opened = self.open(side, record, plain, out)?;
                if let Some(early) = self.early.take() {
                    self.settle_early_data(&early, hello::accepts_early_data(plain), log, out)?;
                }
                return Ok(opened);
            }
            (APPLICATION_DATA, ..) => return Err(Shortfall::NoHandshake),
            _ => {}
        }
        Ok(true)
    }

    fn open(
        &mut self,
        side: Side,
        record: &[u8],
        plain: &mut Vec<u8>,
        out: Outlet,
    ) -> Result<bool, Shortfall> {
        let is_tls13 = self.server_hello.as_ref().is_some_and(|hello| hello.is_tls13);
        let direction = &mut self.directions[side as usize];
        let Some(kind) = direction.keys.open(record, plain) else {
            if direction.keys.has_carried() || direction.lost.is_some() {
                return Ok(false);
            }
            // The log need not hold the secrets of the handshake, nor of early data that was turned down.
            direction.unopened += record.len();
            let may_be_handshake = is_tls13 && direction.unopened < LARGEST_HANDSHAKE;
            if side == Side::Server {
                self.tell_of_gap(side, 0, self.if_misfit, out);
            }
            return if may_be_handshake { Ok(true) } else { Err(self.if_misfit) };
        };
        direction.unopened = 0;
        match kind {
            APPLICATION_DATA if !plain.is_empty() => {
                // The server answers something, so what did not open was more than the client's handshake.
                if self.directions[Side::Client as usize].unopened > 0 {
                    self.tell_of_gap(Side::Client, 0, self.if_misfit, out);
                }
                self.client_has_spoken |= side == Side::Client;
                out(self.end(side), Piece::Data(plain));
            }
            // A renegotiation.
            HANDSHAKE if !is_tls13 => self.handshake(side, plain)?,
            _ => {}
        }
        Ok(true)
    }

    /// What the server turns down, the client sends again. It must not count twice.
    fn settle_early_data(
        &mut self,
        early: &[u8],
        accepted: Option<bool>,
        log: &mut KeyLog,
        out: Outlet,
    ) -> Result<(), Shortfall> {
        if accepted.ok_or(Shortfall::NoKey)? {
            self.install_keys(Side::Client, true, log)?;
            self.records(Side::Client, early, log, out)?;
        }
        Ok(())
    }

    fn handshake(&mut self, side: Side, bytes: &[u8]) -> Result<(), Shortfall> {
        let mut message = take(&mut self.directions[side as usize].message);
        read_on(&mut message, bytes, |all| {
            let mut rest = all;
            while let Some((&[kind, a, b, c], after)) = rest.split_first_chunk() {
                let size = u32::from_be_bytes([0, a, b, c]) as usize;
                if size > LARGEST_HANDSHAKE {
                    return Err(Shortfall::Damaged);
                }
                let Some((body, after)) = after.split_at_checked(size) else { break };
                self.message(side, kind, body)?;
                rest = after;
            }
            Ok(all.len() - rest.len())
        })?;
        self.directions[side as usize].message = message;
        Ok(())
    }

    fn message(&mut self, side: Side, kind: u8, body: &[u8]) -> Result<(), Shortfall> {
        match (side, kind) {
            (Side::Client, 1) => {
                let hello = self.client_hello.insert(ClientHello::parse(body).ok_or(Shortfall::Damaged)?);
                self.early = hello.offers_early_data.then(Vec::new);
            }
            (Side::Server, 2) => {
                let why = if matches!(body, [3, 0..=2, ..]) { Shortfall::OldTls } else { Shortfall::Damaged };
                if !self.server_hello.insert(ServerHello::parse(body).ok_or(why)?).is_tls13 {
                    self.early = None;
                }
            }
            // After its lifetime and its length.
            (Side::Server, 4) => self.ticket = body.get(6..).unwrap_or_default().into(),
            _ => {}
        }
        Ok(())
    }

    fn install_keys(&mut self, side: Side, with_early: bool, log: &mut KeyLog) -> Result<(), Shortfall> {
        let (client, server) =
            self.client_hello.as_ref().zip(self.server_hello.as_ref()).ok_or(Shortfall::NoHandshake)?;
        let suite = Suite::by_id(server.suite)?;
        let mut secret = |label| log.secret(client.random, label);
        self.directions[side as usize].keys = if server.is_tls13 {
            let (handshake, traffic) = match side {
                Side::Client => (Label::ClientHandshake, Label::ClientTraffic),
                Side::Server => (Label::ServerHandshake, Label::ServerTraffic),
            };
            let traffic = secret(traffic).ok_or(Shortfall::NoKey)?;
            let early = with_early.then(|| secret(Label::Early).ok_or(Shortfall::NoKey)).transpose()?;
            Keys::tls13(suite, &[early, secret(handshake)], &traffic)
        } else {
            let logged = secret(Label::Master);
            // Some libraries log nothing for a session that they resume.
            let resumed = || {
                self.if_misfit = Shortfall::NoKey;
                [&server.session_id, &client.ticket, &client.session_id]
                    .iter()
                    .find_map(|name| log.session(name))
            };
            let master = logged.or_else(resumed).ok_or(Shortfall::NoKey)?;
            if side == Side::Server {
                log.remember_session(&server.session_id, &master);
                log.remember_session(&take(&mut self.ticket), &master);
            }
            Keys::tls12(suite.tls12_key(&master, &client.random, server, side))
        };
        Ok(())
    }

    fn lose(
        &mut self,
        side: Side,
        bytes: u64,
        why: Shortfall,
        log: &mut KeyLog,
        out: Outlet,
    ) -> Result<(), Shortfall> {
        // A whole flight may share one record with the ServerHello.
        if let (None, [HANDSHAKE, _, _, _, _, start @ ..]) =
            (&self.server_hello, &self.directions[side as usize].record[..])
        {
            let start = start.to_vec();
            self.handshake(side, &start)?;
        }
        if self.server_hello.is_none() || self.early.is_some() {
            return Err(why);
        }
        if self.directions[side as usize].keys.is_empty() {
            self.install_keys(side, false, log)?;
        }
        let direction = &mut self.directions[side as usize];
        let bytes = bytes + take(&mut direction.record).len() as u64;
        direction.message.clear();
        direction.keys.may_have_missed(1 + bytes / SMALLEST_RECORD);
        direction.lost = Some((why, direction.lost.map_or(0, |(_, misses)| misses)));
        self.tell_of_gap(side, bytes as usize, why, out);
        Ok(())
    }

    /// In MQTT the client speaks first, so until it has, the server's bytes can only be the handshake's.
    fn tell_of_gap(&mut self, side: Side, bytes: usize, why: Shortfall, out: Outlet) {
        self.client_has_spoken |= side == Side::Client;
        if self.client_has_spoken {
            out(self.end(side), Gap::about(bytes as u64, why));
        }
    }
}
