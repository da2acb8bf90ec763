//! The client's side of RFC 2217: a serial port behind Telnet. No I/O.

const SE: u8 = 240;
const SB: u8 = 250;
const WILL: u8 = 251;
const WONT: u8 = 252;
const DO: u8 = 253;
const DONT: u8 = 254;
const IAC: u8 = 255;

const BINARY: u8 = 0;
const SUPPRESS_GO_AHEAD: u8 = 3;
const COM_PORT: u8 = 44;

pub const GREETING: [u8; 15] = [
    IAC,
    WILL,
    BINARY,
    IAC,
    DO,
    BINARY,
    IAC,
    WILL,
    SUPPRESS_GO_AHEAD,
    IAC,
    DO,
    SUPPRESS_GO_AHEAD,
    IAC,
    WILL,
    COM_PORT,
];

pub struct Telnet {
    baud: u32,
    state: State,
    /// Whether the server has agreed to RFC 2217, and the port's settings have been handed out.
    pub agreed: bool,
}

#[derive(Clone, Copy)]
enum State {
    Data,
    Command,
    Option(u8),
    Subnegotiation,
    SubnegotiationCommand,
}

/// What some bytes from the server come to.
#[derive(Debug, Default, PartialEq)]
pub struct Received {
    pub data: Vec<u8>,
    pub answer: Vec<u8>,
}

pub fn escape(data: &[u8]) -> Vec<u8> {
    data.iter().flat_map(|&byte| std::iter::repeat_n(byte, if byte == IAC { 2 } else { 1 })).collect()
}

impl Telnet {
    pub fn new(baud: u32) -> Self {
        Self { baud, state: State::Data, agreed: false }
    }

    pub fn receive(&mut self, bytes: &[u8]) -> Received {
        let mut received = Received::default();
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (State::Data, IAC) => State::Command,
                (State::Data, _) | (State::Command, IAC) => {
                    received.data.push(byte);
                    State::Data
                }
                (State::Command, WILL..=DONT) => State::Option(byte),
                (State::Command, SB) => State::Subnegotiation,
                (State::Command, _) | (State::SubnegotiationCommand, SE) => State::Data,
                (State::Option(verb), option) => {
                    received.answer.extend(self.negotiate(verb, option));
                    State::Data
                }
                (State::Subnegotiation, IAC) => State::SubnegotiationCommand,
                (State::Subnegotiation | State::SubnegotiationCommand, _) => State::Subnegotiation,
            };
        }
        received
    }

    fn negotiate(&mut self, verb: u8, option: u8) -> Vec<u8> {
        match (verb, option) {
            (DO, COM_PORT) if !self.agreed => {
                self.agreed = true;
                // The speed; 8 data bits; no parity; 1 stop bit; no flow control; DTR on.
                let speed = self.baud.to_be_bytes();
                let settings: [(u8, &[u8]); 6] =
                    [(1, &speed), (2, &[8]), (3, &[1]), (4, &[1]), (5, &[1]), (5, &[8])];
                let request =
                    |(code, value)| [&[IAC, SB, COM_PORT, code], &escape(value)[..], &[IAC, SE]].concat();
                settings.into_iter().flat_map(request).collect()
            }
            (_, BINARY | SUPPRESS_GO_AHEAD | COM_PORT) | (WONT | DONT, _) => Vec::new(),
            (DO, _) => vec![IAC, WONT, option],
            _ => vec![IAC, DONT, option],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_separated_from_negotiation_at_any_split() {
        let stream =
            [b'a', IAC, IAC, IAC, WILL, 1, IAC, SB, COM_PORT, 107, IAC, IAC, IAC, SE, IAC, 241, b'b'];
        for cut in 0..stream.len() {
            let mut telnet = Telnet::new(9600);
            let (first, second) = (telnet.receive(&stream[..cut]), telnet.receive(&stream[cut..]));
            assert_eq!([first.data, second.data].concat(), [b'a', 255, b'b']);
            assert_eq!([first.answer, second.answer].concat(), [IAC, DONT, 1]);
        }
    }

    #[test]
    fn the_port_is_set_up_once_the_server_agrees() {
        let mut telnet = Telnet::new(0x0001_ff00);
        let answer = telnet.receive(&[IAC, DO, COM_PORT]).answer;
        assert_eq!(answer[..11], [IAC, SB, COM_PORT, 1, 0, 1, 255, 255, 0, IAC, SE]);
        assert_eq!(telnet.receive(&[IAC, DO, COM_PORT]), Received::default());
    }
}
