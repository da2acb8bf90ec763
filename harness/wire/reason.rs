//! Return and reason codes: which packet may carry which, and what each means there.

use super::Kind::{self, *};
use super::Version;

#[rustfmt::skip]
const V311: &[(u8, &str, &[Kind])] = &[
    (0x00, "accepted", &[Connack]),
    (0x01, "unacceptable protocol version", &[Connack]),
    (0x02, "identifier rejected", &[Connack]),
    (0x03, "server unavailable", &[Connack]),
    (0x04, "bad user name or password", &[Connack]),
    (0x05, "not authorized", &[Connack]),
    (0x00, "granted QoS 0", &[Suback]),
    (0x01, "granted QoS 1", &[Suback]),
    (0x02, "granted QoS 2", &[Suback]),
    (0x80, "failure", &[Suback]),
];

#[rustfmt::skip]
const V5: &[(u8, &str, &[Kind])] = &[
    (0x00, "success", &[Connack, Puback, Pubrec, Pubrel, Pubcomp, Unsuback, Auth]),
    (0x00, "normal disconnection", &[Disconnect]),
    (0x00, "granted QoS 0", &[Suback]),
    (0x01, "granted QoS 1", &[Suback]),
    (0x02, "granted QoS 2", &[Suback]),
    (0x04, "disconnect with will message", &[Disconnect]),
    (0x10, "no matching subscribers", &[Puback, Pubrec]),
    (0x11, "no subscription existed", &[Unsuback]),
    (0x18, "continue authentication", &[Auth]),
    (0x19, "re-authenticate", &[Auth]),
    (0x80, "unspecified error", &[Connack, Puback, Pubrec, Suback, Unsuback, Disconnect]),
    (0x81, "malformed packet", &[Connack, Disconnect]),
    (0x82, "protocol error", &[Connack, Disconnect]),
    (0x83, "implementation specific error", &[Connack, Puback, Pubrec, Suback, Unsuback, Disconnect]),
    (0x84, "unsupported protocol version", &[Connack]),
    (0x85, "client identifier not valid", &[Connack]),
    (0x86, "bad user name or password", &[Connack]),
    (0x87, "not authorized", &[Connack, Puback, Pubrec, Suback, Unsuback, Disconnect]),
    (0x88, "server unavailable", &[Connack]),
    (0x89, "server busy", &[Connack, Disconnect]),
    (0x8a, "banned", &[Connack]),
    (0x8b, "server shutting down", &[Disconnect]),
    (0x8c, "bad authentication method", &[Connack, Disconnect]),
    (0x8d, "keep alive timeout", &[Disconnect]),
    (0x8e, "session taken over", &[Disconnect]),
    (0x8f, "topic filter invalid", &[Suback, Unsuback, Disconnect]),
    (0x90, "topic name invalid", &[Connack, Puback, Pubrec, Disconnect]),
    (0x91, "packet identifier in use", &[Puback, Pubrec, Suback, Unsuback]),
    (0x92, "packet identifier not found", &[Pubrel, Pubcomp]),
    (0x93, "receive maximum exceeded", &[Disconnect]),
    (0x94, "topic alias invalid", &[Disconnect]),
    (0x95, "packet too large", &[Connack, Disconnect]),
    (0x96, "message rate too high", &[Disconnect]),
    (0x97, "quota exceeded", &[Connack, Puback, Pubrec, Suback, Disconnect]),
    (0x98, "administrative action", &[Disconnect]),
    (0x99, "payload format invalid", &[Connack, Puback, Pubrec, Disconnect]),
    (0x9a, "retain not supported", &[Connack, Disconnect]),
    (0x9b, "QoS not supported", &[Connack, Disconnect]),
    (0x9c, "use another server", &[Connack, Disconnect]),
    (0x9d, "server moved", &[Connack, Disconnect]),
    (0x9e, "shared subscriptions not supported", &[Suback, Disconnect]),
    (0x9f, "connection rate exceeded", &[Connack, Disconnect]),
    (0xa0, "maximum connect time", &[Disconnect]),
    (0xa1, "subscription identifiers not supported", &[Suback, Disconnect]),
    (0xa2, "wildcard subscriptions not supported", &[Suback, Disconnect]),
];

/// None for a code that this packet may not carry.
pub fn name(version: Version, kind: Kind, code: u8) -> Option<&'static str> {
    let table = if version == Version::V5 { V5 } else { V311 };
    table.iter().find(|(known, _, kinds)| *known == code && kinds.contains(&kind)).map(|(_, name, _)| *name)
}
