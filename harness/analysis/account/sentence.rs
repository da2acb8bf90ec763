//! What the subject did, in one sentence.

use super::scene::Scene;
use crate::model::text::counted;
use crate::model::{Awaited, Closing, Cue, Happening, SetUp, Symptom, field_words};
use crate::spec::Role;
use crate::spec::monitor::Check;
use crate::wire::{Kind, Version, reason};

/// A value or an error that is longer is left to the details.
const LONGEST_VALUE: usize = 60;

impl Scene<'_> {
    pub fn sentence(&self) -> String {
        let mut sentence = self.about_the_scenario().unwrap_or_else(|| {
            let deed = self.deed();
            format!("The {} {deed}{}", self.case.role, self.circumstance(&deed))
        });
        if let Some(error) =
            self.reported_error().filter(|error| self.shows_error() && !sentence.contains(error))
        {
            sentence += &format!("; it reported “{}”", shortened(error));
        }
        let unjudged = match &self.finding.symptom {
            Symptom::InSetUp { part: SetUp::Marker, .. } => {
                ", as the harness checked that messages get through"
            }
            Symptom::InSetUp { part: SetUp::Control, .. } => ", on a connection that did nothing wrong",
            Symptom::InSetUp { part: SetUp::ValidTwin, .. } => ", before any bad packet was sent",
            Symptom::InSetUp { part: SetUp::AfterSilence, .. } => ", after a quiet period",
            _ => "",
        };
        format!("{sentence}{unjudged}.")
    }

    fn shows_error(&self) -> bool {
        match self.symptom() {
            Symptom::Hangs { .. } => false,
            Symptom::CallFails { .. } | Symptom::WrongValue { .. } => true,
            symptom => symptom.is_absence(),
        }
    }

    /// For what is not the subject's doing.
    fn about_the_scenario(&self) -> Option<String> {
        use Symptom::*;
        Some(match self.symptom() {
            UnusableValues => "A step of the scenario could not use the values that it was given".into(),
            NoTimeOrigin => "A step of the scenario counts time from a step that did not run".into(),
            AlreadyGranted => "A step of the scenario answers a request that was already answered".into(),
            NothingToCheck => "A step of the scenario claims a check, but nothing in it can fail".into(),
            NotReached => "The case ended before this check".into(),
            RefusedBehindTap => "The broker behind the device did not accept it".into(),
            Other { words } => words.clone(),
            _ => return None,
        })
    }

    fn deed(&self) -> String {
        use Symptom::*;
        let offence = self.offence().unwrap_or("a bad packet");
        match self.symptom() {
            _ if let Some((_, partial)) = self.partial_packet() => {
                let kind = Kind::of_first_byte(partial.bytes.first().copied().unwrap_or(0));
                format!(
                    "sent {} that begin like {}, but make no whole packet",
                    counted(partial.length, "byte"),
                    a(kind)
                )
            }
            Monitor { check } => self.broken_check(*check),
            Missing { awaited } => self.omission(*awaited),
            ClosedBefore { awaited: Awaited::Packet(kind) } => match self.request_for(*kind) {
                Some(request) => format!("closed the connection in place of answering {request} with {kind}"),
                None => format!("closed the connection where {} was due", a(*kind)),
            },
            ClosedBefore { .. } => "closed a connection that should have stayed open".into(),
            Unwanted { packet: Kind::Publish } if self.case.role == Role::Broker => {
                "delivered a message that was not due".into()
            }
            Unwanted { packet } => format!("sent {} that was not due", a(*packet)),
            OutOfTurn { came, due } => format!("sent {} where {} was due", a(*came), a(*due)),
            Malformed { packet } => format!("sent a malformed {packet}"),
            PacketField { packet: Kind::Connect, path }
                if path == "type" && offence.contains("certificate") =>
            {
                format!("accepted {offence}, and sent its CONNECT")
            }
            PacketField { packet, path } if path == "type" => format!("sent {} that was not due", a(*packet)),
            PacketField { packet, path } => format!("sent {} {}", a(*packet), self.difference(*packet, path)),
            BadPacketAccepted if self.finding.seen.contains("CONNACK") => format!("accepted {offence}"),
            BadPacketAccepted => format!("stayed connected after {offence}"),
            BadPacketAcknowledged => format!("acknowledged {offence} before it closed the connection"),
            UnrelatedClose => "closed the connection for a reason other than the bad packet".into(),
            Oversized => "began a packet of more than 64 MiB".into(),
            Flood => "flooded the harness with packets or lines".into(),
            TextFrame => "sent a WebSocket text frame".into(),
            TooEarly => format!("acted too early{}", self.times()),
            TooLate => format!("acted too late{}", self.times()),
            NoConnection => "did not connect".into(),
            NotOpened => "did not let a connection open".into(),
            UnwantedConnection => "made a connection that was not due".into(),
            ConnectionField { path } if path == "handshake" && self.offence.is_some() => {
                format!("accepted {offence}")
            }
            ConnectionField { path } if path == "handshake" && self.finding.seen.contains(": false") => {
                "did not complete the TLS handshake".into()
            }
            ConnectionField { path } => {
                format!("opened a connection {}", self.difference(Kind::Connect, path))
            }
            BrokerDied if self.finding.evidence.is_none() => "crashed or froze, and served no one".into(),
            Crash | BrokerDied => "crashed".into(),
            StopsAnswering => "stopped answering".into(),
            Hangs { call } => format!("hung in `{call}`"),
            CallDoesNotReturn { call } => format!("did not return from `{call}`"),
            CallFails { call } => format!("failed a `{call}` that should have worked"),
            CallSucceeds { call } => format!("reported success for a `{call}` that should have failed"),
            ReplyField { path } => {
                format!("gave the application a result {}", self.difference(Kind::Connack, path))
            }
            NoMessage => "did not hand a message to the application".into(),
            UnwantedMessage => self.handed_over(),
            MessageField { path } => {
                format!("handed the application a message {}", self.difference(Kind::Publish, path))
            }
            LossNotReported if self.peer_close().is_some() => "told the application nothing".into(),
            LossNotReported => "did not tell the application that the connection was lost".into(),
            NoConsoleLine => "did not print the line that was due on its console".into(),
            ForeignMessage => "delivered a message to a client that had not subscribed to it".into(),
            OnlyInCrowd => "failed a case among other clients that it passes alone".into(),
            NoOrdinarySession => "did not get through an ordinary session".into(),
            NeedsKeepalive => "dropped a connection whose keep-alive was 0".into(),
            QueueLoses => "lost messages that it had to keep while it was offline".into(),
            QueueRepeats => "sent a message from its offline queue twice".into(),
            QueueOutOfOrder => "sent its offline queue out of order".into(),
            UnlistedTopic { topic } => format!("used the topic `{topic}`, which its contract does not have"),
            UnlistedFilter { filter } => {
                format!("subscribed to `{filter}`, which its contract does not have")
            }
            ContractField { part, channel } => {
                format!("broke its contract for `{channel}` with a wrong `{part}`")
            }
            ContractLacks { part, channel } => {
                format!("broke its contract for `{channel}` by leaving out `{part}`")
            }
            ServiceLimit { service, limit } => format!("went beyond a limit of {service}: {limit}"),
            WrongValue { path } => self.wrong_value(path),
            Untrue { .. } => self.falls_short(),
            other => format!("showed a fault: {other}"),
        }
    }

    /// What provoked it, unless the deed has said so.
    fn circumstance(&self, deed: &str) -> String {
        if self.symptom().is_by_inspection() {
            return String::new();
        }
        if let Some((_, call)) = self.cue(Cue::BadArgument) {
            return format!(", when the application gave `{call}` a bad argument");
        }
        let peer = if self.case.role == Role::Device { "the broker" } else { "the client" };
        match (&self.offence, self.peer_close()) {
            (Some(offence), _) if deed.contains(&offence.words) => String::new(),
            (Some(offence), _) => format!(" after {}", offence.words),
            (None, Some((how, inside))) => {
                let how = if how == Closing::Fin { "closed" } else { "reset" };
                format!(" after {peer} {how} the connection{}", if inside { " inside a packet" } else { "" })
            }
            _ => String::new(),
        }
    }

    fn broken_check(&self, check: Check) -> String {
        let kind = match self.evidence() {
            Some(Happening::Packet { frame, .. }) => {
                frame.bytes.first().map(|&byte| Kind::of_first_byte(byte))
            }
            _ => None,
        };
        match (check, kind) {
            (Check::Unfinished, _) => "closed the connection inside a packet".into(),
            (Check::DupOnResend, _) => "resent a message without its DUP flag".into(),
            (Check::NoResend, _) => "resent a message on the same connection".into(),
            (Check::FirstQos1 | Check::FirstQos2, _) => {
                "set the DUP flag on a message that it sent for the first time".into()
            }
            (Check::NoDupAtQos0, _) => "set the DUP flag on a QoS 0 message".into(),
            (Check::ReceiveMaximum, _) => {
                "had more messages in flight than the receiver's Receive Maximum".into()
            }
            (Check::PacketSize, Some(kind)) => {
                format!("sent {} above the receiver's Maximum Packet Size", a(kind))
            }
            (Check::RefusesMalformed, _) => {
                format!("accepted {}", self.offence().unwrap_or("a malformed CONNECT"))
            }
            _ if let Some(bad) = self.offence().filter(|bad| bad.ends_with(&format!("({check})"))) => {
                format!("passed on {bad}")
            }
            (_, Some(kind)) if check.to_string().starts_with(&format!("{kind} ")) => {
                format!("sent a {check}")
            }
            (Check::Layout, Some(kind)) => format!("sent {} whose fields do not fit its length", a(kind)),
            (Check::Utf8, Some(kind)) => format!("sent {} with ill-formed UTF-8", a(kind)),
            (_, Some(kind)) => format!("sent an invalid {kind} ({check})"),
            (_, None) if matches!(self.evidence(), Some(Happening::Fragment { .. })) => {
                format!("sent bytes that make no packet ({check})")
            }
            (_, None) => format!("broke a rule of the protocol ({check})"),
        }
    }

    fn omission(&self, awaited: Awaited) -> String {
        match awaited {
            Awaited::Packet(kind @ (Kind::Publish | Kind::Pubrel)) if self.was_unacknowledged(kind) => {
                format!("did not resend an unacknowledged {kind} on the next connection")
            }
            Awaited::Packet(Kind::Publish) if self.will_connection().is_some() => {
                "did not publish a client's will".into()
            }
            Awaited::Packet(Kind::Publish) if self.case.role == Role::Broker => {
                "did not deliver a message".into()
            }
            Awaited::Packet(kind) => match self.request_for(kind) {
                Some(request) => format!("did not answer {request} with {kind}"),
                None => format!("did not send the {kind} that was due"),
            },
            Awaited::Close => match &self.offence {
                Some(offence) => format!("stayed connected after {}", offence.words),
                None => "kept a connection open that it should have closed".into(),
            },
            Awaited::AnyPacket => "fell silent for too long".into(),
            Awaited::Handshake => "did not complete the handshake".into(),
            _ => "stopped serving a connection that was still open".into(),
        }
    }

    /// The peer's latest packet that this kind answers.
    fn request_for(&self, answer: Kind) -> Option<String> {
        let request = match answer {
            Kind::Connack => Kind::Connect,
            Kind::Puback | Kind::Pubrec => Kind::Publish,
            Kind::Pubrel => Kind::Pubrec,
            Kind::Pubcomp => Kind::Pubrel,
            Kind::Suback => Kind::Subscribe,
            Kind::Unsuback => Kind::Unsubscribe,
            Kind::Pingresp => Kind::Pingreq,
            _ => return None,
        };
        let asked = self.crossings().rfind(|it| !it.by_subject && it.packet.kind == request)?.packet;
        Some(if request == Kind::Publish && asked.dup() { "a repeated PUBLISH".into() } else { a(request) })
    }

    /// The values after the field's name in `expected` and `seen`, if they are there and short.
    fn values(&self) -> Option<(&str, &str)> {
        let (field, expected) = self.finding.expected.split_once(": ")?;
        let seen = self.finding.seen.strip_prefix(field)?.strip_prefix(": ")?;
        let in_packet = self.evidence_packet().map(|packet| format!(", in {}", packet.kind));
        let seen = in_packet.and_then(|end| seen.split_once(&end)).map_or(seen, |(value, _)| value);
        (expected.len().max(seen.len()) <= LONGEST_VALUE && seen != "another").then_some((expected, seen))
    }

    /// Fit to follow a packet's name.
    fn difference(&self, kind: Kind, path: &str) -> String {
        let field = field_words(path);
        let shown = |value| {
            if path.starts_with("code") { code_words(self.case.mqtt, kind, value) } else { value.into() }
        };
        match self.values() {
            Some(("true", "false" | "absent")) => format!("without its {field} set"),
            Some(("false", "true")) => format!("with its {field} set, which should be clear"),
            Some((_, "absent")) => format!("without the {field} that was due"),
            Some(("absent", _)) => format!("with an unwanted {field}"),
            Some((expected, seen)) if expected.starts_with("not ") => {
                format!("whose {field} is {}", shown(seen))
            }
            Some((expected, seen)) => {
                format!("whose {field} is {}, where {} was due", shown(seen), shown(expected))
            }
            None => format!("with the wrong {field}"),
        }
    }

    fn times(&self) -> String {
        let (expected, seen) = (&self.finding.expected, &self.finding.seen);
        if seen.is_empty() { String::new() } else { format!(" ({seen}; due {expected})") }
    }

    fn handed_over(&self) -> String {
        let what = match self.peer_close() {
            _ if self.is_intact() => "a message that it should have withheld",
            Some((_, true)) => "a cut-off message",
            _ => "a message that was never sent in that form",
        };
        format!("handed the application {what}")
    }

    /// An `assert` on something other than a packet. Its evidence, if any, is the event that the value came from.
    fn wrong_value(&self, path: &str) -> String {
        let field = path.split_once('.').map_or("", |(_, field)| field);
        let call = self.latest_call().map_or("a call".into(), |(_, call)| format!("`{call}`"));
        match (self.evidence(), field) {
            (Some(Happening::Agent { text }), "type") => match text.split(' ').next() {
                Some("message") => self.handed_over(),
                Some("ok") if self.cue(Cue::BadArgument).is_some() => "reported success".into(),
                Some("ok") => format!("reported success from {call}, where an error was due"),
                Some("error") => format!("reported an error from {call}"),
                _ => "gave up on its connection".into(),
            },
            (Some(Happening::Agent { .. }), _) if self.given_message().is_some() => {
                format!("handed the application a message {}", self.difference(Kind::Publish, field))
            }
            (Some(Happening::Agent { .. }), "poll_error") => "cannot poll for messages on this board".into(),
            (Some(Happening::Agent { .. }), _) => {
                format!("gave the application a result {}", self.difference(Kind::Connack, field))
            }
            (Some(Happening::Close { .. }), "type") => "closed the connection where an answer was due".into(),
            (Some(Happening::Close { .. }), "code") => self.close_with_wrong_code(),
            _ => self.falls_short(),
        }
    }

    fn close_with_wrong_code(&self) -> String {
        let is_closed =
            |on| matches!(self.evidence(), Some(Happening::Close { connection, .. }) if *connection == on);
        let mut answers =
            self.crossings().filter(|it| is_closed(it.connection) && it.packet.kind == Kind::Connack);
        let was_accepted = answers.any(|it| it.packet.code == Some(0));
        let kind = if was_accepted { Kind::Disconnect } else { Kind::Connack };
        let words = |value| code_words(self.case.mqtt, kind, value);
        match self.values() {
            Some((due, "absent")) => {
                format!("closed the connection without the {kind} with code {}", words(due))
            }
            Some(("absent", seen)) => format!("sent a {kind} with code {} before it closed", words(seen)),
            Some((due, seen)) => format!("closed with code {}, where {} was due", words(seen), words(due)),
            None => "closed the connection with the wrong reason code".into(),
        }
    }

    /// Only the scenario knows what its own values mean, so its title has to tell.
    fn falls_short(&self) -> String {
        let values = self.values().filter(|_| !matches!(self.symptom(), Symptom::Untrue { .. }));
        let what = match self.symptom() {
            Symptom::WrongValue { path }
                if let Some((_, field)) = path.split_once('.')
                    && field != "length" =>
            {
                format!("the {} was", field_words(field))
            }
            _ => "it came to".into(),
        };
        let values = values.map(|(expected, seen)| format!(": {what} {seen}, where {expected} was due"));
        format!("did not live up to “{}”{}", self.case.title, values.unwrap_or_default())
    }
}

fn a(kind: Kind) -> String {
    let article = if matches!(kind, Kind::Auth | Kind::Unsubscribe | Kind::Unsuback) { "an" } else { "a" };
    format!("{article} {kind}")
}

/// Each number in the text as a code in hex, with its name.
fn code_words(version: Version, kind: Kind, text: &str) -> String {
    let is_bound = text.starts_with("at ");
    let word = |word: &str| match word.parse::<u8>() {
        Ok(code) => match reason::name(version, kind, code).filter(|_| !is_bound) {
            Some(name) => format!("{code:#04x} ({name})"),
            None => format!("{code:#04x}"),
        },
        Err(_) => word.to_owned(),
    };
    itertools::join(text.split(' ').map(word), " ")
}

fn shortened(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_VALUE + 20);
    if end < text.len() { format!("{}…", &text[..end]) } else { text.to_owned() }
}
