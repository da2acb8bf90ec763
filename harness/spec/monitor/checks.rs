//! Everything that the monitor checks, with the rules that each check stands for.
//!
//! A row is: the sides that it judges, its level, its symptom, what was expected, and its rules in 3.1.1 and in 5.0.
//! A check with no rule in a version does not exist there. Rules are written:
//!
//! | Form | Meaning |
//! |---|---|
//! | `3.1.2-3` | A statement. It fails with the check, and passes when the check held. |
//! | `~3.1.2-3` | A statement that asks for more than one connection shows. It can only fail here. |
//! | `3.1.4` | A section, for a rule without an id. `3.*` is the section of the packet at hand. |
//! | `c:…`, `s:…` | For the client only, for the server only. |

use std::fmt;
use std::sync::LazyLock;

use crate::spec::{Level, Rule};
use crate::wire::{Kind, Side, Version};

pub struct Row {
    sides: &'static [Side],
    pub level: Level,
    pub symptom: &'static str,
    pub expected: &'static str,
    rules: [&'static str; 2],
}

const CLIENT: &[Side] = &[Side::Client];
const SERVER: &[Side] = &[Side::Server];
const BOTH: &[Side] = &[Side::Client, Side::Server];

macro_rules! checks {
    ($($name:ident: $sides:ident $level:ident $symptom:literal, $expected:literal, $v311:literal, $v5:literal;)*) => {
        /// Its name is part of a symptom's id, and so is never changed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Check { $($name,)* }

        impl Check {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn name(self) -> &'static str {
                [$(stringify!($name),)*][self as usize]
            }
        }

        static ROWS: &[Row] = &[$(Row {
            sides: $sides, level: Level::$level, symptom: $symptom, expected: $expected, rules: [$v311, $v5],
        },)*];
    };
}

checks! {
    // The frame and its header.
    Framing: BOTH Must "endless remaining length", "a remaining length of at most four bytes", "2.2.3", "2.1.4";
    Unfinished: CLIENT Should "closed inside a packet", "as many bytes as the remaining length declares", "2.2.3", "2.1.4";
    Layout: BOTH Must "malformed packet", "fields that fill the remaining length exactly", "3.*", "3.*";
    ShortestVarint: BOTH Must "padded variable byte integer", "the fewest bytes that hold the value", "", "1.5.5-1";
    ShortestLength: BOTH Should "padded remaining length", "the fewest bytes that hold the length", "2.2.3", "";
    KnownType: BOTH Must "reserved packet type", "a packet type that the standard defines", "2.2.1", "2.1.2";
    Direction: BOTH Must "packet in the wrong direction", "a packet type that this side may send", "2.2.1", "2.1.2";
    Flags: BOTH Must "wrong header flags", "the flags prescribed for the packet type", "2.2.2-1", "2.1.3-1";
    IdNotZero: BOTH Must "packet id 0 or none", "a packet id from 1 to 65,535", "2.3.1-1", "c:2.2.1-3 s:2.2.1-4";

    // Further statements that a check on flags, strings or codes breaks in one particular packet or field.
    PubrelFlags: BOTH Must "", "", "3.6.1-1", "3.6.1-1";
    SubscribeFlags: CLIENT Must "", "", "3.8.1-1", "3.8.1-1";
    UnsubscribeFlags: CLIENT Must "", "", "3.10.1-1", "3.10.1-1";
    DisconnectFlags: CLIENT Must "", "", "3.14.1-1", "";
    AuthFlags: BOTH Must "", "", "", "3.15.1-1";
    ClientIdText: CLIENT Must "", "", "3.1.3-4", "3.1.3-4";
    WillTopicText: CLIENT Must "", "", "3.1.3-10", "3.1.3-11";
    UserText: CLIENT Must "", "", "3.1.3-11", "3.1.3-12";
    TopicText: BOTH Must "", "", "3.3.2-1", "3.3.2-1";
    SubscribeText: CLIENT Must "", "", "3.8.3-1", "3.8.3-1";
    UnsubscribeText: CLIENT Must "", "", "3.10.3-1", "3.10.3-1";
    ResponseTopicText: BOTH Must "", "", "", "3.3.2-13";
    ContentTypeText: BOTH Must "", "", "", "3.3.2-19";
    PairText: BOTH Must "", "", "", "1.5.7-1";
    TopicNull: BOTH Must "", "", "4.7.3-2", "4.7.3-2";
    PublishWildcard: BOTH Must "", "", "3.3.2-2", "3.3.2-2";
    ResponseWildcard: BOTH Must "", "", "", "3.3.2-14";
    ConnackCode: SERVER Must "", "", "~3.2.2-6", "3.2.2-8";
    PubackCode: BOTH Must "", "", "", "3.4.2-1";
    PubrecCode: BOTH Must "", "", "", "3.5.2-1";
    PubrelCode: BOTH Must "", "", "", "3.6.2-1";
    PubcompCode: BOTH Must "", "", "", "3.7.2-1";
    SubackCode: SERVER Must "", "", "3.9.3-2", "3.9.3-2 ~3.8.4-7";
    UnsubackCode: SERVER Must "", "", "", "3.11.3-2";
    DisconnectCode: BOTH Must "", "", "", "3.14.2-1";
    AuthCode: BOTH Must "", "", "", "3.15.2-1";

    // Strings, topics and codes.
    Utf8: BOTH Must "ill-formed UTF-8", "well-formed UTF-8", "1.5.3-1", "1.5.4-1";
    NoNull: BOTH Must "U+0000 in a string", "a string without U+0000", "1.5.3-2", "1.5.4-2";
    NoControls: CLIENT Should "control character in a string", "no control character or non-character", "1.5.3", "1.5.4";
    NoWildcard: BOTH Must "wildcard in a topic name", "a topic name without + or #", "4.7.1-1", "4.7.0-1";
    NotEmpty: BOTH Must "empty topic", "a topic name or filter of at least one character", "4.7.3-1", "4.7.3-1";
    HashLast: CLIENT Must "misplaced # in a filter", "# as the whole last level", "4.7.1-2", "4.7.1-1";
    PlusAlone: CLIENT Must "misplaced + in a filter", "+ as a whole level", "4.7.1-3", "4.7.1-2";
    ShareName: CLIENT Must "empty share name", "a share name after $share/", "", "4.8.2-1";
    ShareForm: CLIENT Must "malformed shared filter", "$share/NAME/FILTER, with no wildcard in NAME", "", "4.8.2-2";
    KnownCode: BOTH Must "undefined code", "a code defined for this packet", "3.*", "3.*";
    OwnCode: BOTH Should "code meant for the other side", "a code that this side sends", "", "3.*";

    // CONNECT.
    ProtocolName: CLIENT Must "wrong protocol name", "the protocol name MQTT", "3.1.2.1", "3.1.2-1";
    ProtocolLevel: CLIENT Must "unknown protocol level", "protocol level 4 or 5", "3.1.2.2", "3.1.2.2";
    ConnectReserved: CLIENT Must "reserved connect flag set", "bit 0 of the connect flags clear", "3.1.2-3", "3.1.2-3";
    NoWillQos: CLIENT Must "will QoS without a will", "will QoS 0", "3.1.2-13 3.1.2-11", "3.1.2-11";
    NoWillRetain: CLIENT Must "will retain without a will", "will retain 0", "3.1.2-15 3.1.2-11", "3.1.2-13";
    WillQos: CLIENT Must "will QoS 3", "will QoS 0, 1 or 2", "3.1.2-14", "3.1.2-12";
    PasswordNeedsUser: CLIENT Must "password without a user name", "the user name flag set too", "3.1.2-22", "";
    ClientIdPresent: CLIENT Must "no client id", "a client id field", "3.1.3-3", "3.1.3-3";
    EmptyIdIsClean: CLIENT Must "empty client id with clean session 0", "clean session 1", "3.1.3-7", "";
    WillPresent: CLIENT Must "will flag without a will", "all the fields of the will", "3.1.2-9", "3.1.2-9";
    UserPresent: CLIENT Must "user name flag without a user name", "a user name", "3.1.2-19", "3.1.2-17";
    PasswordPresent: CLIENT Must "password flag without a password", "a password", "3.1.2-21", "3.1.2-19";
    WillAbsent: CLIENT Must "will without its flag", "no will fields", "3.1.2-11", "~3.1.3-1";
    UserAbsent: CLIENT Must "user name without its flag", "no user name", "3.1.2-18", "3.1.2-16";
    PasswordAbsent: CLIENT Must "password without its flag", "no password", "3.1.2-20", "3.1.2-18";
    OnlyFlaggedFields: CLIENT Must "fields without their flags", "only the fields that the flags announce", "~3.1.3-1", "~3.1.3-1";

    // PUBLISH, SUBSCRIBE and UNSUBSCRIBE.
    Qos: BOTH Must "QoS 3", "QoS 0, 1 or 2", "3.3.1-4", "3.3.1-4";
    NoDupAtQos0: BOTH Must "DUP at QoS 0", "DUP 0", "3.3.1-2 4.3.1-1", "3.3.1-2 4.3.1-1";
    SomeSubscription: CLIENT Must "SUBSCRIBE without a filter", "at least one filter", "3.8.3-3", "3.8.3-2";
    SomeUnsubscription: CLIENT Must "UNSUBSCRIBE without a filter", "at least one filter", "3.10.3-2", "3.10.3-2";
    OptionsReserved: CLIENT Must "reserved subscription option set", "the reserved bits clear", "3.8.3-4", "3.8.3-5";
    OptionsRange: CLIENT Must "subscription option of 3", "0, 1 or 2", "3.8.3-4", "3.8.3.1";
    SharedNotLocal: CLIENT Must "No Local on a shared subscription", "No Local 0", "", "3.8.3-4";

    // Properties.
    PropertyLength: BOTH Must "no property length", "a property length, 0 if there are none", "", "2.2.2-1";
    PropertyAllowed: BOTH Must "property not allowed here", "only properties defined for this packet", "", "2.2.2.2";
    PropertyOnce: BOTH Must "repeated property", "the property at most once", "", "3.*";
    PropertyOnceAdvised: BOTH Should "repeated message property", "the property at most once", "", "3.3.2.3";
    PropertyRange: BOTH Must "property out of range", "a value that the property can take", "", "3.*";
    AuthDataNeedsMethod: CLIENT Must "authentication data without a method", "an authentication method", "", "3.1.2.11.10";
    PayloadFormat: CLIENT Must "payload is not the UTF-8 that it claims", "well-formed UTF-8", "", "3.3.2.3.2";
    AliasNotZero: BOTH Must "topic alias 0", "a topic alias from 1", "", "3.3.2-8";
    NoSubscriptionId: CLIENT Must "subscription identifier from a client", "PUBLISH without one", "", "3.3.4-6";
    NoExpiryFromServer: SERVER Must "session expiry in a broker's DISCONNECT", "DISCONNECT without it", "", "3.14.2-2";

    // Opening and ending the conversation.
    ConnectFirst: CLIENT Must "first packet is not CONNECT", "CONNECT", "3.1.0-1", "3.1.0-1";
    ConnectOnce: CLIENT Must "second CONNECT", "one CONNECT per connection", "3.1.0-2", "3.1.0-2";
    ConnackFirst: SERVER Must "packet before CONNACK", "CONNACK first", "3.2.0-1", "3.2.0-1";
    ConnackOnce: SERVER Must "second CONNACK", "one CONNACK per connection", "3.2", "3.2.0-2";
    ConnackReserved: SERVER Must "reserved CONNACK flag set", "bits 7 to 1 clear", "3.2.2.1", "3.2.2-1";
    RefusesMalformed: SERVER Must "malformed CONNECT accepted", "the connection closed", "~3.1.4-1", "~3.1.4-1";
    CleanHasNoSession: SERVER Must "session present after a clean start", "session present 0", "3.2.2-1", "3.2.2-2";
    RefusalHasNoSession: SERVER Must "session present in a refusal", "session present 0", "3.2.2-4", "3.2.2-6";
    ClosesAfterRefusal: SERVER Must "packet after a refusing CONNACK", "the connection closed", "3.2.2-5", "3.2.2-7";
    AssignsId: SERVER Must "no assigned client id", "an Assigned Client Identifier", "", "~3.2.2-16 ~3.1.3-7";
    NoResponseInfo: SERVER Must "response information not asked for", "CONNACK without it", "", "3.1.2-28";
    NoProblemInfo: SERVER Must "problem information not asked for", "no reason string or user property", "", "3.1.2-29";
    DisconnectAfterConnack: SERVER Must "DISCONNECT without an accepting CONNACK", "CONNACK first", "", "3.14.0-1";
    SilentAfterDisconnect: BOTH Must "packet after DISCONNECT", "nothing more", "c:3.14.4-2", "3.14.4-1";
    ExpiryStaysZero: CLIENT Must "session expiry raised from 0", "no session expiry above 0", "", "3.14.2.2.2";
    PingAsked: SERVER Should "PINGRESP without PINGREQ", "one PINGRESP for each PINGREQ", "3.13", "3.13";

    // Enhanced authentication.
    OnlyAuthBeforeConnack: CLIENT Must "packet during authentication", "only AUTH or DISCONNECT before CONNACK", "", "3.1.2-30";
    AuthContinues: BOTH Must "wrong code during authentication", "AUTH 0x18", "", "s:4.12.0-2 c:4.12.0-3";
    SameMethod: BOTH Must "authentication method changed", "the method of the CONNECT", "", "4.12.0-5";
    SameMethodAgain: CLIENT Must "", "", "", "4.12.1-1";
    NoAuthUnasked: BOTH Must "authentication without a method in CONNECT", "no AUTH and no method", "", "s:4.12.0-6 c:4.12.0-7";

    // Limits that the receiver announced.
    PacketSize: BOTH Must "packet above the Maximum Packet Size", "a packet within the receiver's limit", "", "s:~3.1.2-24 c:~3.2.2-15";
    ConnackReason: SERVER Must "", "", "", "~3.2.2-19";
    ConnackUser: SERVER Must "", "", "", "~3.2.2-20";
    PubackReason: BOTH Must "", "", "", "~3.4.2-2";
    PubackUser: BOTH Must "", "", "", "~3.4.2-3";
    PubrecReason: BOTH Must "", "", "", "~3.5.2-2";
    PubrecUser: BOTH Must "", "", "", "~3.5.2-3";
    PubrelReason: BOTH Must "", "", "", "~3.6.2-2";
    PubrelUser: BOTH Must "", "", "", "~3.6.2-3";
    PubcompReason: BOTH Must "", "", "", "~3.7.2-2";
    PubcompUser: BOTH Must "", "", "", "~3.7.2-3";
    SubackReason: SERVER Must "", "", "", "~3.9.2-1";
    SubackUser: SERVER Must "", "", "", "~3.9.2-2";
    UnsubackReason: SERVER Must "", "", "", "~3.11.2-1";
    UnsubackUser: SERVER Must "", "", "", "~3.11.2-2";
    DisconnectReason: BOTH Must "", "", "", "~3.14.2-3";
    DisconnectUser: BOTH Must "", "", "", "~3.14.2-4";
    AuthReason: BOTH Must "", "", "", "~3.15.2-2";
    AuthUser: BOTH Must "", "", "", "~3.15.2-3";
    MaximumQos: CLIENT Must "QoS above the Maximum QoS", "a QoS that the broker offers", "", "~3.2.2-11";
    RetainAvailable: CLIENT Must "retain flag though unavailable", "retain 0", "", "~3.2.2-14";
    FeatureAvailable: CLIENT Should "subscription feature though unavailable", "only what CONNACK offers", "", "3.2.2.3";
    NoAlias: BOTH Must "topic alias though none is allowed", "no topic alias", "", "s:3.1.2-27 c:3.2.2-18";
    AliasMaximum: BOTH Must "topic alias above the maximum", "an alias within the receiver's limit", "", "s:3.1.2-26 s:3.3.2-11 c:3.2.2-17 c:3.3.2-9";
    AliasKnown: BOTH Must "topic alias never set", "a topic name with the alias's first use", "", "3.3.4";
    ReceiveMaximum: BOTH Must "Receive Maximum exceeded", "no more messages in flight than the receiver allows", "", "s:~3.3.4-9 c:~3.3.4-7 ~4.9.0-2";
    InitialQuota: BOTH Must "", "", "", "~4.9.0-1";

    // Requests and their acknowledgements.
    IdFree: BOTH Must "packet id reused in flight", "an id that is not in flight", "c:2.3.1-2 s:~2.3.1-4", "c:2.2.1-3 s:2.2.1-4";
    IdFreeQos1: BOTH Must "", "", "~4.3.2-1", "4.3.2-1";
    IdFreeQos2: BOTH Must "", "", "~4.3.3-1", "4.3.3-1";
    FirstQos1: BOTH Must "DUP on a first QoS 1 PUBLISH", "DUP 0", "~4.3.2-1 s:~3.3.1-3", "4.3.2-2 s:~3.3.1-3";
    FirstQos2: BOTH Must "DUP on a first QoS 2 PUBLISH", "DUP 0", "~4.3.3-1 s:~3.3.1-3", "4.3.3-2 s:~3.3.1-3";
    DupOnResend: BOTH Must "resent without DUP", "DUP 1", "~3.3.1-1", "~3.3.1-1";
    NoResend: BOTH Must "resent on the same connection", "a resend only when a session resumes", "", "~4.4.0-1";
    NoResendOfRefused: BOTH Must "refused PUBLISH resent", "no resend", "", "~4.4.0-2";
    NoReleaseOfRefused: BOTH Must "PUBREL after a refusing PUBREC", "no PUBREL", "", "4.3.3";
    NoResendOfReleased: BOTH Must "PUBLISH resent after PUBREL", "no resend", "~4.3.3-1", "~4.3.3-6";
    PubackId: BOTH Must "PUBACK for an unknown id", "the id of a PUBLISH", "2.3.1-6 ~4.3.2-2", "2.2.1-5 4.3.2-4";
    PubrecId: BOTH Must "PUBREC for an unknown id", "the id of a PUBLISH", "2.3.1-6 ~4.3.3-2", "2.2.1-5 4.3.3-8";
    PubrelId: BOTH Must "PUBREL for an unknown id", "the id of a PUBREC", "2.3.1-6 ~4.3.3-1", "2.2.1-5 4.3.3-4";
    PubcompId: BOTH Must "PUBCOMP for an unknown id", "the id of a PUBREL", "~4.3.3-2", "2.2.1-5 4.3.3-11";
    SubackId: SERVER Must "SUBACK for an unknown id", "the id of a SUBSCRIBE", "2.3.1-7 3.8.4-2", "2.2.1-6 3.8.4-2";
    UnsubackId: SERVER Must "UNSUBACK for an unknown id", "the id of an UNSUBSCRIBE", "2.3.1-7 3.10.4-4", "2.2.1-6 ~3.10.4-5";
    AckType: BOTH Must "wrong acknowledgement for the QoS", "PUBACK at QoS 1, PUBREC at QoS 2", "3.3.4-1", "3.3.4-1";
    AckInTurn: BOTH Must "QoS 2 step skipped", "PUBLISH, PUBREC, PUBREL, PUBCOMP in turn", "4.3.3", "4.3.3";
    AckOnce: BOTH Should "repeated acknowledgement", "one acknowledgement for each packet", "3.*", "3.*";
    PubackOrder: CLIENT Must "PUBACKs out of order", "the order of the PUBLISH packets", "4.6.0-2", "4.6.0-2";
    PubrecOrder: CLIENT Must "PUBRECs out of order", "the order of the PUBLISH packets", "4.6.0-3", "4.6.0-3";
    PubrelOrder: CLIENT Must "PUBRELs out of order", "the order of the PUBREC packets", "4.6.0-4", "4.6.0-4";
    SubackCount: SERVER Must "wrong number of SUBACK codes", "one code for each filter", "3.8.4-5", "3.8.4-6";
    UnsubackCount: SERVER Must "wrong number of UNSUBACK codes", "one code for each filter", "", "3.11.3-2";
    GrantedQos: SERVER Must "QoS granted above the request", "at most the QoS asked for", "3.8.3", "3.8.3.1";
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.row().symptom)
    }
}

impl Check {
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn binds(self, version: Version, side: Side) -> bool {
        let row = self.row();
        row.sides.contains(&side) && !row.rules[version as usize].is_empty()
    }

    pub fn citations(self, version: Version, side: Side) -> impl Iterator<Item = &'static Citation> {
        // Parsed once: a capture asks for them at the end of each of its connections.
        static PARSED: LazyLock<Vec<[[Vec<Citation>; 2]; 2]>> = LazyLock::new(|| {
            let sides = [Side::Client, Side::Server];
            let parse = |check: &Check| {
                Version::ALL.map(|version| sides.map(|side| check.parse_citations(version, side).collect()))
            };
            Check::ALL.iter().map(parse).collect()
        });
        PARSED[self as usize][version as usize][side as usize].iter()
    }

    fn parse_citations(self, version: Version, side: Side) -> impl Iterator<Item = Citation> {
        let (own, other) = if side == Side::Client { ("c:", "s:") } else { ("s:", "c:") };
        let rules = if self.binds(version, side) { self.row().rules[version as usize] } else { "" };
        rules.split_whitespace().filter(move |rule| !rule.starts_with(other)).map(move |rule| {
            let rule = rule.trim_start_matches(own);
            let number = rule.trim_start_matches('~');
            let statement = number.contains('-').then(|| Rule::statement(&format!("MQTT-{number}")));
            Citation { number, statement, in_part: rule.starts_with('~') }
        })
    }

    /// Whether a client library breaks it by merely passing on what its application gave it.
    pub fn may_be_an_argument(self) -> bool {
        use Check::*;
        matches!(
            self,
            Utf8 | NoNull
                | NoControls
                | NoWildcard
                | NotEmpty
                | HashLast
                | PlusAlone
                | ShareName
                | ShareForm
                | KnownCode
                | OwnCode
                | WillQos
                | PasswordNeedsUser
                | EmptyIdIsClean
                | Qos
                | SomeSubscription
                | SomeUnsubscription
                | OptionsRange
                | SharedNotLocal
                | PropertyAllowed
                | PropertyOnce
                | PropertyOnceAdvised
                | PropertyRange
                | AuthDataNeedsMethod
                | PayloadFormat
                | AliasNotZero
                | NoSubscriptionId
                | ExpiryStaysZero
                | PacketSize
                | MaximumQos
                | RetainAvailable
                | FeatureAvailable
                | NoAlias
                | AliasMaximum
                | AliasKnown
        )
    }

    /// Whether MQTT 3.1 asks for it too. That leaves reserved bits unused, has no Session Present, lets PUBREL,
    /// SUBSCRIBE and UNSUBSCRIBE be resent with DUP, and says less about order.
    pub fn binds_legacy(self) -> bool {
        use Check::*;
        #[rustfmt::skip]
        let is_newer = matches!(self,
            ShortestLength | Flags | PubrelFlags | SubscribeFlags | UnsubscribeFlags | DisconnectFlags | NoControls
            | ConnectReserved | NoWillQos | NoWillRetain | EmptyIdIsClean | UserPresent | PasswordPresent
            | NoDupAtQos0 | OptionsReserved | ConnectOnce | ConnackFirst | ConnackReserved | RefusesMalformed
            | CleanHasNoSession | RefusalHasNoSession | ClosesAfterRefusal | SilentAfterDisconnect
            | PubackOrder | PubrecOrder | PubrelOrder
        );
        !is_newer
    }

    /// Whether, once it is broken, the standard no longer says how the peer should go on acknowledging.
    pub fn upsets_the_peer(self) -> bool {
        use Check::*;
        self.row().level == Level::Must
            && !matches!(
                self,
                FirstQos1
                    | FirstQos2
                    | DupOnResend
                    | NoResend
                    | PubackOrder
                    | PubrecOrder
                    | PubrelOrder
                    | GrantedQos
            )
    }
}

pub struct Citation {
    pub number: &'static str,
    statement: Option<Rule>,
    in_part: bool,
}

impl Citation {
    pub fn statement(&self) -> Option<Rule> {
        self.statement.clone()
    }

    /// Whether the check's holding is enough to pass the statement.
    pub fn settles(&self) -> bool {
        !self.in_part && self.statement.is_some()
    }

    pub fn section(&self, packet: Kind) -> Rule {
        Rule::section(&self.number.replace('*', &(packet as u8).to_string()))
    }
}
