//! What follows a good start of PROXY, TLS, WebSocket or MQTT, with gaps anywhere; and the scenarios made of it.
#![no_main]

mod made_up;

use etherparse::{PacketBuilder, TcpHeader};
use pcap_file::DataLink;

const PORTS: [u16; 2] = [50_000, 1883];
const UPGRADE: [&[u8]; 2] = [
    b"GET / HTTP/1.1\r\nUpgrade: websocket\r\nSec-WebSocket-Protocol: mqtt\r\n\r\n",
    b"HTTP/1.1 101 OK\r\n\r\n",
];
const MQTT: [[&[u8]; 2]; 3] = [
    [b"\x10\x0d\0\x04MQTT\x04\x02\0\0\0\x01c", b"\x20\x02\0\0"],
    [b"\x10\x0e\0\x04MQTT\x05\x02\0\0\0\0\x01c", b"\x20\x03\0\0\0"],
    [b"\x10\x0f\0\x06MQIsdp\x03\x02\0\0\0\x01c", b"\x20\x02\0\0"],
];
/// Each with the server's extensions: GCM, ChaCha20, CCM-8, CBC without and with encrypt-then-MAC, and two of TLS 1.3.
const SUITES: [(u16, &[u8]); 7] = [
    (0xc02b, b""),
    (0xcca9, b""),
    (0xc0ae, b""),
    (0xc009, b""),
    (0xc024, b"\0\x16\0\0"),
    (0x1301, b"\0\x2b\0\x02\x03\x04"),
    (0x1305, b"\0\x2b\0\x02\x03\x04"),
];

fn hello(kind: u8, choices: &[u8], extensions: &[u8]) -> Vec<u8> {
    let body = [&[3, 3][..], &[0; 33], choices, &[0, extensions.len() as u8], extensions].concat();
    [&[22, 3, 3, 0, body.len() as u8 + 4, kind, 0, 0, body.len() as u8][..], &body].concat()
}

fn start(choice: usize) -> [Vec<u8>; 2] {
    match choice {
        0..3 => MQTT[choice].map(Vec::from),
        3 => UPGRADE.map(Vec::from),
        4 => [b"PROXY ".into(), Vec::new()],
        5 => [b"\r\n\r\n\0\r\nQUIT\n".into(), Vec::new()],
        6..13 => {
            let (suite, extensions) = SUITES[choice - 6];
            let [high, low] = suite.to_be_bytes();
            let early_data = if suite == 0x1305 { &b"\0\x2a\0\0"[..] } else { b"" };
            [hello(1, &[0, 2, high, low, 1, 0], early_data), hello(2, &[high, low, 0], extensions)]
        }
        _ => Default::default(),
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let start = start(usize::from(choice % 16));
    // Bit 0 names the sender, bit 1 loses the segment, bit 2 is FIN and bit 3 is SYN. The last choice has no SYN.
    let handshake = [(8, &b""[..]), (9, b"")].into_iter().filter(|_| choice % 16 != 15);
    let later = made_up::records(input).map(|(own, bytes)| (own & 7, bytes));
    let mut next = [0_u32; 2];
    let frame = |(own, payload): (u8, &[u8])| {
        let from = usize::from(own & 1);
        let mut tcp = TcpHeader::new(PORTS[from], PORTS[1 - from], next[from], 1000);
        (tcp.ack, tcp.acknowledgment_number, tcp.fin, tcp.syn) =
            (own != 8, next[1 - from], own & 4 != 0, own >= 8);
        next[from] += payload.len() as u32 + u32::from(tcp.fin || tcp.syn);
        let mut frame = Vec::new();
        PacketBuilder::ipv4([127, 0, 0, 1], [127, 0, 0, 1], 64)
            .tcp_header(tcp)
            .write(&mut frame, payload)
            .unwrap();
        (own & 2 == 0).then_some(frame)
    };
    let frames = handshake.chain([(0, &start[0][..]), (1, &start[1])]).chain(later).filter_map(frame);
    let labels = ["CLIENT_RANDOM", "CLIENT_TRAFFIC_SECRET_0", "SERVER_TRAFFIC_SECRET_0"];
    let keylog = labels.map(|label| format!("{label} {0} {0}\n", "0".repeat(64))).concat();
    made_up::assert_scenarios_load(&made_up::check(&made_up::pcap(DataLink::RAW, frames), &keylog));
});
