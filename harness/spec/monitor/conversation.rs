//! How a conversation opens and ends: CONNECT, authentication, CONNACK and DISCONNECT.

use bytes::Bytes;

use super::checks::Check::{self, *};
use super::has_property;
use super::judge::{HEADER, Judge, Place};
use crate::wire::{Body, Connect, Kind, Packet, Side, Version, property, quoted};

const CODE: Place = Place::Field("code");
const CONTINUE: u8 = 0x18;
const REAUTHENTICATE: u8 = 0x19;

pub struct Conversation {
    request: Request,
    answer: Answer,
    /// The client spoke before it can have read the CONNACK, so it may not know what that says.
    pub pipelined: bool,
    /// The server has sent AUTH 0x18, and the client has yet to answer.
    challenged: bool,
    disconnected: [bool; 2],
}

/// What the CONNECT asked for.
struct Request {
    /// If not, the server may have read it in any way, and is not held to it.
    valid: bool,
    /// Invalid in a way that the server has to notice.
    malformed: bool,
    clean: bool,
    anonymous: bool,
    expires_at_once: bool,
    wants_response_info: bool,
    wants_problem_info: bool,
    auth_method: Option<Bytes>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Awaited,
    Accepted { session_present: bool },
    Refused,
}

impl Conversation {
    pub fn new(packet: &Packet, connect: &Connect, valid: bool, malformed: bool) -> Self {
        let request = Request {
            valid,
            malformed,
            clean: connect.has(Connect::CLEAN),
            anonymous: connect.client_id.as_ref().is_some_and(Bytes::is_empty),
            expires_at_once: packet.number(property::SESSION_EXPIRY).unwrap_or(0) == 0,
            wants_response_info: packet.number(property::REQUEST_RESPONSE_INFO) == Some(1),
            wants_problem_info: packet.number(property::REQUEST_PROBLEM_INFO) != Some(0),
            // A copy, so as not to keep the whole read buffer alive.
            auth_method: auth_method(packet).map(|method| Bytes::copy_from_slice(method)),
        };
        Self {
            request,
            answer: Answer::Awaited,
            pipelined: false,
            challenged: false,
            disconnected: [false; 2],
        }
    }

    /// A server that lacks 5.0, or could not read the CONNECT as far as its version, refuses in the older format.
    pub fn is_foreign_refusal(&self, from: Side, frame: &[u8], version: Version) -> bool {
        (version, from, self.answer) == (Version::V5, Side::Server, Answer::Awaited)
            && matches!(*frame, [0x20, 2, 0, code @ 1..=5] if code == 1 || !self.request.valid)
    }

    /// Whether this side may still hold packet ids from an earlier connection.
    pub fn may_resume(&self, side: Side, version: Version) -> bool {
        match self.answer {
            Answer::Accepted { session_present: true } => true,
            // Only 5.0 tells a client to drop its half of a session that the server has lost.
            _ => side == Side::Client && !self.request.clean && (version == Version::V311 || self.pipelined),
        }
    }

    pub fn is_clean(&self) -> bool {
        self.request.clean
    }

    pub fn ended_by(&self, side: Side) -> bool {
        self.disconnected[side as usize] || side == Side::Server && self.answer == Answer::Refused
    }

    /// Returns false for a packet that has no place at this point.
    pub fn follow(&mut self, judge: &mut Judge, packet: &Packet) -> bool {
        if self.disconnected[judge.by as usize] {
            judge.broken(&[SilentAfterDisconnect], HEADER, || "sent after DISCONNECT".into());
            return false;
        }
        let in_place = match judge.by {
            Side::Client => self.client_sent(judge, packet),
            Side::Server => self.server_sent(judge, packet),
        };
        match packet.kind {
            Kind::Auth if self.request.valid => self.auth(judge, packet),
            Kind::Disconnect => self.disconnected[judge.by as usize] = true,
            _ => {}
        }
        in_place
    }

    /// `first` is whether the peer's end was still open.
    pub fn closed(&self, judge: &mut Judge, first: bool) {
        if self.disconnected[judge.by as usize] {
            judge.held(&[SilentAfterDisconnect]);
        }
        if judge.by == Side::Server && self.answer == Answer::Refused && first {
            judge.held(&[ClosesAfterRefusal]);
        }
    }

    fn client_sent(&mut self, judge: &mut Judge, packet: &Packet) -> bool {
        if !judge.require(packet.kind != Kind::Connect, &[ConnectOnce], HEADER, || "sent again".into()) {
            return false;
        }
        let authenticates = self.request.auth_method.is_some();
        if self.answer == Answer::Awaited {
            let belongs = matches!(packet.kind, Kind::Auth | Kind::Disconnect);
            self.pipelined |= packet.kind != Kind::Auth;
            if authenticates {
                judge.require(belongs, &[OnlyAuthBeforeConnack], HEADER, || "sent before CONNACK".into());
            }
        }
        if packet.kind == Kind::Disconnect {
            if !authenticates {
                judge.held(&[NoAuthUnasked]);
            }
            let expiry = packet.number(property::SESSION_EXPIRY).unwrap_or(0);
            if self.request.expires_at_once && expiry > 0 {
                let place = Place::Property(property::SESSION_EXPIRY);
                judge.broken(&[ExpiryStaysZero], place, || format!("session_expiry {expiry}"));
            }
        }
        true
    }

    fn server_sent(&mut self, judge: &mut Judge, packet: &Packet) -> bool {
        let misplaced = match (self.answer, packet.kind) {
            (Answer::Awaited, Kind::Connack) => {
                self.connack(judge, packet);
                return true;
            }
            (Answer::Awaited, Kind::Auth) => None,
            (_, Kind::Connack) => Some((ConnackOnce, "sent again")),
            (Answer::Awaited | Answer::Refused, Kind::Disconnect) => {
                Some((DisconnectAfterConnack, "sent to a client that was not accepted"))
            }
            (Answer::Awaited, _) => Some((ConnackFirst, "sent before CONNACK")),
            (Answer::Refused, _) => Some((ClosesAfterRefusal, "sent after the refusal")),
            (Answer::Accepted { .. }, kind) => {
                judge.held(if kind == Kind::Disconnect {
                    &[ConnackOnce, DisconnectAfterConnack]
                } else {
                    &[ConnackOnce]
                });
                None
            }
        };
        if let Some((check, seen)) = misplaced {
            judge.broken(&[check], HEADER, || seen.into());
            return false;
        }

        if self.request.valid
            && !self.request.wants_problem_info
            && !matches!(packet.kind, Kind::Publish | Kind::Disconnect | Kind::Pingresp)
        {
            for id in [property::REASON_STRING, property::USER] {
                judge.require(!has_property(packet, id), &[NoProblemInfo], Place::Property(id), || {
                    "it has some, though request_problem_info was 0".into()
                });
            }
        }
        true
    }

    fn connack(&mut self, judge: &mut Judge, packet: &Packet) {
        let Body::Connack { flags } = packet.body else { return };
        let (session_present, request) = (flags & 1 == 1, &self.request);
        let no_session = |judge: &mut Judge, check: Check| {
            judge.require(!session_present, &[check], Place::Field("ack_flags"), || {
                "session present 1".into()
            });
        };
        judge.held(&[ConnackFirst]);
        if packet.code != Some(0) {
            self.answer = Answer::Refused;
            return no_session(judge, RefusalHasNoSession);
        }
        self.answer = Answer::Accepted { session_present };
        self.challenged = false;
        if request.malformed {
            judge.broken(&[RefusesMalformed], CODE, || "it accepts the connection".into());
        }
        if !request.valid {
            return;
        }

        if request.clean {
            no_session(judge, CleanHasNoSession);
        }
        if request.anonymous {
            let assigned =
                packet.properties.as_ref().and_then(|list| list.bytes(property::ASSIGNED_CLIENT_ID));
            judge.require(assigned.is_some_and(|id| !id.is_empty()), &[AssignsId], CODE, || {
                "it accepts an empty client id and names none".into()
            });
        }
        if !request.wants_response_info {
            let id = property::RESPONSE_INFO;
            judge.require(!has_property(packet, id), &[NoResponseInfo], Place::Property(id), || {
                "it has response_info".into()
            });
        }
        let check = if request.auth_method.is_some() { SameMethod } else { NoAuthUnasked };
        self.same_method(judge, packet, &[check]);
    }

    fn auth(&mut self, judge: &mut Judge, packet: &Packet) {
        if self.request.auth_method.is_none() {
            judge.broken(&[NoAuthUnasked], HEADER, || "sent though CONNECT named no method".into());
            return;
        }
        let code = packet.code.unwrap_or(0);
        let must_continue = match judge.by {
            Side::Client => std::mem::take(&mut self.challenged),
            Side::Server => {
                self.challenged = code == CONTINUE;
                self.answer == Answer::Awaited
            }
        };
        if must_continue {
            judge.require(code == CONTINUE, &[AuthContinues], CODE, || format!("code {code:#04x}"));
        }
        match packet.code {
            // Section 3.15.2.1 lets a success leave everything out.
            None if judge.by == Side::Server => {}
            Some(REAUTHENTICATE) => self.same_method(judge, packet, &[SameMethod, SameMethodAgain]),
            _ => self.same_method(judge, packet, &[SameMethod]),
        }
    }

    fn same_method(&self, judge: &mut Judge, packet: &Packet, checks: &[Check]) {
        let (named, wanted) = (auth_method(packet), self.request.auth_method.as_ref());
        let show = |method: Option<&Bytes>| method.map_or("none".into(), |method| quoted(method));
        judge.require(named == wanted, checks, Place::Property(property::AUTH_METHOD), || {
            format!("the method is {}, and in CONNECT it was {}", show(named), show(wanted))
        });
    }
}

fn auth_method(packet: &Packet) -> Option<&Bytes> {
    packet.properties.as_ref()?.bytes(property::AUTH_METHOD)
}
