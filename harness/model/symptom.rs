//! The kind of a fault. Waivers, baselines and causes go by it, so its id never changes, though its words may.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{field_words, wordings};
use crate::spec::monitor::Check;
use crate::wire::Kind;

/// One row for each kind: its details, the first part of its id, and its words.
macro_rules! symptoms {
    ($($name:ident $({ $($detail:ident: $type:ty),+ })? = $id:literal, $words:literal;)*) => {
        /// Free of anything that varies between runs.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(from = "StoredSymptom", into = "StoredSymptom")]
        pub enum Symptom { $($name $({ $($detail: $type),+ })?,)* }

        impl Symptom {
            /// The kind, then each detail after a colon: `missing:PUBACK`.
            pub fn id(&self) -> String {
                match self {
                    $(Self::$name $({ $($detail),+ })? => [$id.to_owned() $($(, Detail::id($detail))+)?].join(":"),)*
                }
            }

            pub fn from_id(id: &str) -> Option<Self> {
                let (kind, details) = id.split_once(':').map_or((id, None), |(kind, rest)| (kind, Some(rest)));
                match (kind, details) {
                    $(($id, _) => symptoms!(@parse details, $name $($($detail)+)?),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for Symptom {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                if let Some(words) = self.without_paths() {
                    return f.write_str(&words);
                }
                match self {
                    $(Self::$name $({ $($detail),+ })? => write!(f, $words $($(, $detail = $detail)+)?),)*
                }
            }
        }
    };
    (@parse $details:ident, $name:ident) => { $details.is_none().then_some(Self::$name) };
    (@parse $details:ident, $name:ident $only:ident) => { Some(Self::$name { $only: Detail::from_id($details?)? }) };
    (@parse $details:ident, $name:ident $first:ident $second:ident) => {{
        let (first, second) = $details?.split_once(':')?;
        Some(Self::$name { $first: Detail::from_id(first)?, $second: Detail::from_id(second)? })
    }};
}

// A change of words needs a row in wordings.tsv, beside the rows that are there.
symptoms! {
    // On the wire.
    Monitor { check: Check } = "monitor", "{check}";
    Missing { awaited: Awaited } = "missing", "no {awaited}";
    ClosedBefore { awaited: Awaited } = "closed-before", "closed before {awaited}";
    Unwanted { packet: Kind } = "unwanted", "unwanted {packet}";
    OutOfTurn { came: Kind, due: Kind } = "out-of-turn", "{came} before {due}";
    Malformed { packet: Kind } = "malformed", "malformed {packet}";
    PacketField { packet: Kind, path: String } = "packet-field", "{packet} with another {path}";
    BadPacketAccepted = "bad-packet-accepted", "bad packet accepted";
    BadPacketAcknowledged = "bad-packet-acknowledged", "bad packet acknowledged";
    UnrelatedClose = "unrelated-close", "closed for another reason";
    Oversized = "oversized", "oversized packet";
    Flood = "flood", "flood";
    TextFrame = "text-frame", "WebSocket text frame";
    TooEarly = "too-early", "too early";
    TooLate = "too-late", "too late";

    // Of connections.
    NoConnection = "no-connection", "no connection";
    NotOpened = "not-opened", "the connection did not open";
    UnwantedConnection = "unwanted-connection", "unwanted connection";
    ConnectionField { path: String } = "connection-field", "a connection with another {path}";
    RefusedBehindTap = "refused-behind-tap", "refused behind the tap";
    BrokerDied = "broker-died", "the broker died";

    // Of a device and its client.
    Crash = "crash", "crash";
    StopsAnswering = "stops-answering", "stops answering";
    Hangs { call: String } = "hangs", "hangs in {call}";
    CallDoesNotReturn { call: String } = "call-does-not-return", "`{call}` does not return";
    CallFails { call: String } = "call-fails", "`{call}` fails";
    CallSucceeds { call: String } = "call-succeeds", "`{call}` succeeds";
    ReplyField { path: String } = "reply-field", "a reply with another {path}";
    NoMessage = "no-message", "no message for the application";
    UnwantedMessage = "unwanted-message", "unwanted message";
    MessageField { path: String } = "message-field", "a message with another {path}";
    LossNotReported = "loss-not-reported", "lost connection not reported";
    NoConsoleLine = "no-console-line", "no such console line";
    QueueLoses = "queue-loses", "the offline queue loses messages";
    QueueRepeats = "queue-repeats", "the offline queue sends a message twice";
    QueueOutOfOrder = "queue-out-of-order", "the offline queue is sent out of order";

    // Of the subject as a whole.
    ForeignMessage = "foreign-message", "a PUBLISH with no subscription";
    OnlyInCrowd = "only-in-crowd", "fails only among other clients";
    NoOrdinarySession = "no-ordinary-session", "an ordinary session does not work";
    NeedsKeepalive = "needs-keepalive", "drops the link when its keep-alive is 0";

    // Against a contract, or the limits of a service.
    UnlistedTopic { topic: String } = "unlisted-topic", "contract: a message on the unlisted topic {topic}";
    UnlistedFilter { filter: String } = "unlisted-filter", "contract: a subscription to the unlisted {filter}";
    ContractField { part: String, channel: String } = "contract-field", "contract: wrong {part} on {channel}";
    ContractLacks { part: String, channel: String } = "contract-lacks", "contract: no {part} on {channel}";
    ServiceLimit { service: String, limit: String } = "service-limit", "limit of {service}: {limit}";

    // Of a scenario's own steps.
    Untrue { assertion: String } = "untrue", "{assertion} is false";
    WrongValue { path: String } = "wrong-value", "wrong {path}";
    UnusableValues = "unusable-values", "the step cannot use its values";
    NoTimeOrigin = "no-time-origin", "no time to count from";
    AlreadyGranted = "already-granted", "already granted";
    NothingToCheck = "nothing-to-check", "the step has nothing to check";
    NotReached = "not-reached", "not reached";
    CutShort = "cut-short", "cut short";
    InSetUp { part: SetUp, symptom: Box<Symptom> } = "set-up", "{part}: {symptom}";

    // From a file, in words that this release does not know.
    Other { words: String } = "other", "{words}";
}

impl Symptom {
    /// By its id, or by the words that any release has had for it.
    pub fn named(name: &str) -> Self {
        Self::from_id(name)
            .or_else(|| wordings::look_up(name))
            .unwrap_or_else(|| Self::Other { words: name.to_owned() })
    }

    /// Whether a user means this one by `name`, which may have been wrapped or pasted from a page.
    pub fn is_called(&self, name: &str) -> bool {
        let spaced = |text: &str| itertools::join(text.split_whitespace(), " ");
        spaced(&Self::named(&spaced(name)).id()) == spaced(&self.id())
            || spaced(name) == spaced(&self.to_string())
    }

    /// Its words if they name no other symptom, and otherwise its id.
    pub fn exact_name(&self) -> String {
        let words = self.to_string();
        if Self::named(&words) == *self { words } else { self.id() }
    }

    /// Words in place of a row's, where those would show a path or a name that only the scenario knows.
    fn without_paths(&self) -> Option<String> {
        let worded = |path: &str| path.contains(['.', '_']).then(|| field_words(path));
        Some(match self {
            Self::Untrue { .. } => "a condition does not hold".into(),
            Self::WrongValue { path } => match path.split_once('.') {
                Some((_, field)) => format!("unexpected {}", field_words(field)),
                None => "unexpected value".into(),
            },
            Self::PacketField { packet, path } if path == "type" => format!("{packet} where it was not due"),
            Self::PacketField { packet, path } => format!("{packet} with another {}", worded(path)?),
            Self::ConnectionField { path } => format!("a connection with another {}", worded(path)?),
            Self::ReplyField { path } => format!("a reply with another {}", worded(path)?),
            Self::MessageField { path } => format!("a message with another {}", worded(path)?),
            _ => return None,
        })
    }

    /// Something that was due did not happen.
    pub fn is_absence(&self) -> bool {
        use Symptom::*;
        match self {
            InSetUp { symptom, .. } => symptom.is_absence(),
            Missing { .. } | ClosedBefore { .. } | Hangs { .. } | CallDoesNotReturn { .. } => true,
            BadPacketAccepted | NoConnection | StopsAnswering | NoMessage | LossNotReported
            | NoConsoleLine => true,
            _ => false,
        }
    }

    /// Whether a contract or a service's limit found it. Such a packet stops no case, and may come in any.
    pub fn is_by_inspection(&self) -> bool {
        matches!(
            self,
            Self::UnlistedTopic { .. }
                | Self::UnlistedFilter { .. }
                | Self::ContractField { .. }
                | Self::ContractLacks { .. }
                | Self::ServiceLimit { .. }
        )
    }

    /// The part that a scenario or a file supplied, which may hold a secret.
    pub fn free_text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Untrue { assertion: text }
            | Self::WrongValue { path: text }
            | Self::UnlistedTopic { topic: text }
            | Self::UnlistedFilter { filter: text }
            | Self::Other { words: text } => Some(text),
            Self::PacketField { path, .. } | Self::ReplyField { path } | Self::MessageField { path } => {
                Some(path)
            }
            Self::InSetUp { symptom, .. } => symptom.free_text_mut(),
            _ => None,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct StoredSymptom {
    /// The kind of fault in a few words.
    symptom: String,
    /// The same in every release, whatever the words. Reports without it go by their words.
    #[serde(default)]
    symptom_id: Option<String>,
}

impl From<Symptom> for StoredSymptom {
    fn from(symptom: Symptom) -> Self {
        Self { symptom: symptom.to_string(), symptom_id: Some(symptom.id()) }
    }
}

impl From<StoredSymptom> for Symptom {
    fn from(stored: StoredSymptom) -> Self {
        stored.symptom_id.and_then(|id| Self::from_id(&id)).unwrap_or_else(|| Self::named(&stored.symptom))
    }
}

trait Detail: Sized {
    fn id(&self) -> String;
    fn from_id(id: &str) -> Option<Self>;
}

impl Detail for String {
    fn id(&self) -> String {
        self.clone()
    }

    fn from_id(id: &str) -> Option<Self> {
        Some(id.to_owned())
    }
}

impl Detail for Kind {
    fn id(&self) -> String {
        self.to_string()
    }

    fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.to_string() == id)
    }
}

impl Detail for Check {
    fn id(&self) -> String {
        self.name().to_owned()
    }

    fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|check| check.name() == id)
    }
}

impl Detail for Box<Symptom> {
    fn id(&self) -> String {
        Symptom::id(self)
    }

    fn from_id(id: &str) -> Option<Self> {
        // One level is all that a step makes, and a file must not nest them without end.
        (!id.starts_with("set-up:")).then(|| Symptom::from_id(id))?.map(Box::new)
    }
}

/// A closed set of details, each with its id and its words. `Packet` adds the packet types to it.
macro_rules! details {
    ($(#[$doc:meta])* $set:ident $(+ $packet:ident)? { $($name:ident = $id:literal, $words:literal;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $set { $($packet(Kind),)? $($name,)* }

        impl Detail for $set {
            fn id(&self) -> String {
                match self { $(Self::$packet(kind) => kind.id(),)? $(Self::$name => $id.to_owned(),)* }
            }

            fn from_id(id: &str) -> Option<Self> {
                match id {
                    $($id => Some(Self::$name),)*
                    _ => None $(.or(Kind::from_id(id).map(Self::$packet)))?,
                }
            }
        }

        impl fmt::Display for $set {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $(Self::$packet(kind) => kind.fmt(f),)? $(Self::$name => f.write_str($words),)* }
            }
        }
    };
}

details! {
    /// What a step waited for.
    Awaited + Packet {
        AnyPacket = "packet", "packet";
        Close = "close", "close";
        Handshake = "handshake", "handshake";
        SignOfLife = "sign-of-life", "sign of life";
        BadPacket = "bad-packet", "the bad packet";
        EndOfSilence = "end-of-silence", "the silence was over";
        EndOfPeriod = "end-of-period", "its time";
        Online = "online", "it was online";
    }
}

details! {
    /// The part of a step that only prepares its check.
    SetUp {
        Marker = "marker", "the marker";
        Control = "control", "the control";
        ValidTwin = "valid-twin", "the valid twin";
        AfterSilence = "after-silence", "after the silence";
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("no PUBACK", "missing:PUBACK")]
    #[case("no connection", "no-connection")]
    #[case("no client id", "monitor:ClientIdPresent")]
    #[case("wrong header flags", "monitor:Flags")]
    #[case("PUBACK before CONNACK", "out-of-turn:PUBACK:CONNACK")]
    #[case("packet before CONNACK", "monitor:ConnackFirst")]
    #[case("the marker: closed before PUBLISH", "set-up:marker:closed-before:PUBLISH")]
    #[case("something new", "other:something new")]
    fn words_and_id_name_the_same_symptom(#[case] words: &str, #[case] id: &str) {
        let symptom = Symptom::named(words);
        assert_eq!((symptom.id().as_str(), symptom.to_string().as_str()), (id, words));
        assert_eq!(Symptom::named(id), symptom);
    }

    #[rstest]
    #[case("wrong told.type", "wrong-value:told.type", "unexpected outcome")]
    #[case("wrong flying", "wrong-value:flying", "unexpected value")]
    #[case("CONNECT with another type", "packet-field:CONNECT:type", "CONNECT where it was not due")]
    #[case("$(a == 'no: b') is false", "untrue:$(a == 'no: b')", "a condition does not hold")]
    #[case(
        "PUBLISH with another properties.user",
        "packet-field:PUBLISH:properties.user",
        "PUBLISH with another User Property"
    )]
    fn a_path_is_not_shown_and_still_names_its_symptom(
        #[case] old: &str,
        #[case] id: &str,
        #[case] words: &str,
    ) {
        let symptom = Symptom::named(old);
        assert_eq!([symptom.id(), symptom.exact_name(), symptom.to_string()], [id, id, words]);
        assert!([old, id, words].iter().all(|name| symptom.is_called(name)));
    }

    #[test]
    fn a_stored_id_outweighs_stored_words() {
        let read = |json| serde_json::from_str::<Symptom>(json).unwrap();
        assert_eq!(read(r#"{"symptom": "later words", "symptom_id": "crash"}"#), Symptom::Crash);
        assert_eq!(read(r#"{"symptom": "crash"}"#), Symptom::Crash);
        assert_eq!(read(r#"{"symptom": "new", "symptom_id": "later-kind"}"#).to_string(), "new");
    }

    #[test]
    fn nesting_is_bounded() {
        let name = "the marker: ".repeat(100_000) + "crash";
        assert!(matches!(Symptom::named(&name), Symptom::Other { .. }));
        assert_eq!(Symptom::from_id(&("set-up:marker:".repeat(100_000) + "crash")), None);
    }
}
