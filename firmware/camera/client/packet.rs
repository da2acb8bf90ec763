//! Packet types and reason codes, and the reading of fields from a received packet.

pub const CONNECT: u8 = 1;
pub const CONNACK: u8 = 2;
pub const PUBLISH: u8 = 3;
pub const PUBACK: u8 = 4;
pub const PUBREC: u8 = 5;
pub const PUBREL: u8 = 6;
pub const PUBCOMP: u8 = 7;
pub const SUBSCRIBE: u8 = 8;
pub const SUBACK: u8 = 9;
pub const UNSUBSCRIBE: u8 = 10;
pub const UNSUBACK: u8 = 11;
pub const PINGREQ: u8 = 12;
pub const PINGRESP: u8 = 13;
pub const DISCONNECT: u8 = 14;
pub const AUTH: u8 = 15;

pub const DUP: u8 = 0b1000;
pub const MAX_LENGTH: usize = 268_435_455;

pub const FAILURE: u8 = 0x80;
pub const CONTINUE_AUTHENTICATION: u8 = 0x18;
pub const REAUTHENTICATE: u8 = 0x19;
pub const ID_NOT_FOUND: u8 = 0x92;

/// The first byte of any packet but a PUBLISH.
pub fn first_byte(kind: u8) -> u8 {
    kind << 4 | if matches!(kind, PUBREL | SUBSCRIBE | UNSUBSCRIBE) { 0b0010 } else { 0 }
}

/// Whether 5.0 defines that reason code for a packet of that type from a broker.
pub fn broker_may_give(kind: u8, code: u8) -> bool {
    match kind {
        CONNACK => {
            matches!(code, 0 | 0x80..=0x8a | 0x8c | 0x90 | 0x95 | 0x97 | 0x99..=0x9d | 0x9f)
        }
        PUBACK | PUBREC => matches!(code, 0 | 0x10 | 0x80 | 0x83 | 0x87 | 0x90 | 0x91 | 0x97 | 0x99),
        PUBREL | PUBCOMP => matches!(code, 0 | ID_NOT_FOUND),
        SUBACK => matches!(code, 0..=2 | 0x80 | 0x83 | 0x87 | 0x8f | 0x91 | 0x97 | 0x9e | 0xa1 | 0xa2),
        UNSUBACK => matches!(code, 0 | 0x11 | 0x80 | 0x83 | 0x87 | 0x8f | 0x91),
        DISCONNECT => matches!(code, 0 | 0x80..=0x83 | 0x87 | 0x89 | 0x8b..=0x90 | 0x93..=0xa2),
        _ => matches!(code, 0 | CONTINUE_AUTHENTICATION),
    }
}

pub fn client_may_disconnect_with(code: u8) -> bool {
    matches!(code, 0 | 0x04 | 0x80..=0x83 | 0x90 | 0x93..=0x99)
}

/// Why the client gives up on what the broker sent. Under 5.0 the code goes into its DISCONNECT.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub code: u8,
    pub why: &'static str,
}

impl Fault {
    pub const BEYOND_MEMORY: Self = Self { code: 0x83, why: "a packet's header is beyond the memory" };
    pub const TOO_MANY: Self = Self { code: 0x93, why: "more messages than the receive maximum" };
    pub const BAD_ALIAS: Self = Self { code: 0x94, why: "a topic alias is out of range" };
    pub const TOO_LARGE: Self = Self { code: 0x95, why: "a packet is over the maximum packet size" };
    pub const CUT_SHORT: Self = Self::malformed("a packet ends inside a field");

    pub const fn malformed(why: &'static str) -> Self {
        Self { code: 0x81, why }
    }

    pub const fn protocol(why: &'static str) -> Self {
        Self { code: 0x82, why }
    }
}

pub fn require(holds: bool, otherwise: Fault) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(otherwise) }
}

#[derive(Clone, Copy, Default)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..count).ok_or(Fault::CUT_SHORT)
    }

    /// A big-endian integer of that many bytes.
    pub fn number(&mut self, width: usize) -> Result<u32, Fault> {
        Ok(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    pub fn byte(&mut self) -> Result<u8, Fault> {
        Ok(self.take(1)?[0])
    }

    pub fn packet_id(&mut self) -> Result<u16, Fault> {
        let id = self.number(2)? as u16;
        require(id != 0, Fault::protocol("packet identifier 0")).and(Ok(id))
    }

    /// A variable byte integer. Only 5.0 demands the shortest form.
    pub fn varint(&mut self, shortest: bool) -> Result<u32, Fault> {
        let mut number = 0;
        for place in 0..4 {
            let byte = self.byte()?;
            number |= u32::from(byte & 0x7f) << (7 * place);
            if byte < 0x80 {
                let padded = shortest && byte == 0 && place > 0;
                return require(!padded, Fault::malformed("a length has a needless byte")).and(Ok(number));
            }
        }
        Err(Fault::malformed("a length has more than four bytes"))
    }

    pub fn binary(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.number(2)?;
        self.take(length as usize)
    }

    pub fn string(&mut self) -> Result<&'a [u8], Fault> {
        let bytes = self.binary()?;
        let valid = str::from_utf8(bytes).is_ok() && !bytes.contains(&0);
        require(valid, Fault::malformed("a string is ill-formed or holds U+0000")).and(Ok(bytes))
    }

    pub fn end(&self) -> Result<(), Fault> {
        require(self.0.is_empty(), Fault::malformed("a packet has bytes after its last field"))
    }
}
