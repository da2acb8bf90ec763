//! Why the broker turns something down, as a 5.0 reason code and in words.

pub const SUCCESS: u8 = 0x00;
pub const NO_SUBSCRIBERS: u8 = 0x10;
pub const NO_SUBSCRIPTION: u8 = 0x11;
pub const CONTINUE_AUTHENTICATION: u8 = 0x18;
pub const REAUTHENTICATE: u8 = 0x19;
/// The lowest code of a failure, and the only one in a 3.1.1 SUBACK.
pub const FAILURE: u8 = 0x80;
pub const MALFORMED: u8 = 0x81;
pub const PROTOCOL_ERROR: u8 = 0x82;
pub const BAD_VERSION: u8 = 0x84;
pub const BAD_CLIENT_ID: u8 = 0x85;
pub const BAD_LOGIN: u8 = 0x86;
pub const NOT_AUTHORIZED: u8 = 0x87;
pub const BAD_AUTH_METHOD: u8 = 0x8c;
pub const KEEPALIVE_TIMEOUT: u8 = 0x8d;
pub const TAKEN_OVER: u8 = 0x8e;
pub const ID_IN_USE: u8 = 0x91;
pub const ID_NOT_FOUND: u8 = 0x92;
pub const RECEIVE_MAXIMUM_EXCEEDED: u8 = 0x93;
pub const BAD_ALIAS: u8 = 0x94;
pub const TOO_LARGE: u8 = 0x95;
pub const QUOTA_EXCEEDED: u8 = 0x97;
pub const BAD_PAYLOAD_FORMAT: u8 = 0x99;
pub const NO_RETAIN: u8 = 0x9a;
pub const NO_SUCH_QOS: u8 = 0x9b;
pub const USE_ANOTHER_SERVER: u8 = 0x9c;
pub const NO_SHARING: u8 = 0x9e;
pub const NO_SUBSCRIPTION_IDS: u8 = 0xa1;
pub const NO_WILDCARDS: u8 = 0xa2;

pub const OUT_OF_MEMORY: Refusal = Refusal { code: QUOTA_EXCEEDED, why: "the broker is at its memory limit" };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub code: u8,
    pub why: &'static str,
}

impl Refusal {
    /// The return code of a 3.1.1 CONNACK. Without one the broker just closes (MQTT-3.2.2-6).
    pub fn connack_311(self) -> Option<u8> {
        match self.code {
            BAD_VERSION => Some(1),
            BAD_CLIENT_ID => Some(2),
            QUOTA_EXCEEDED | USE_ANOTHER_SERVER => Some(3),
            BAD_LOGIN => Some(4),
            NOT_AUTHORIZED => Some(5),
            _ => None,
        }
    }
}

/// Refuses with `code` unless `holds`.
pub fn require(holds: bool, code: u8, why: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal { code, why }) }
}
