use itertools::Itertools;
use rstest::rstest;

use super::{Notation, bytes};

const PACKET: &[u8] = b"\x30\x07\x00\x03a/bok";

#[rstest]
#[case("30 07 00 03 61 2f 62 6f 6b")]
#[case("30070003612F626F6B\r\n")]
#[case("30:07:00:03:61:2f:62:6f:6b")]
#[case("30-07-00-03-61-2F-62-6F-6B")]
#[case("30\u{a0}07 00 03\n61 2f 62 6f 6b")]
#[case("[0x30, 0x7, 0x0, 0x3, 0x61, 0x2f, 0x62, 0x6f, 0x6b]")]
#[case("uint8_t packet[9] = {\n  0x30, 0x07, 0x00, 0x03, 0x61, 0x2f, 0x62, 0x6f, 0x6b,\n};")]
#[case("\"\\x30\\x07\\x00\\x03\" \\\n\"\\x61\\x2f\\x62\\x6f\\x6b\"")]
#[case(r"b'0\x07\x00\x03a/bok'")]
#[case(r"bytearray(b'0\x07\x00\x03a/bok')")]
#[case(r"0\x07\x00\x03a/bok")]
#[case("0000   30 07 00 03 61 2f 62 6f 6b                        0...a/bok")]
#[case("00000000: 3007 0003 612f 626f 6b                   0...a/bok")]
#[case("\t0x0030:  3007 0003 612f 626f 6b                   0...a/bok")]
#[case("00000000  30 07 00 03 61 2f 62 6f  6b                       |0...a/bok|\n00000009")]
#[case("0000 30 07 00 03 61 2f 62 6f 6b")]
#[case("0000 30 07 00 03 61 2f 62 6f 6b 0...a/bok")]
#[case("000000 30 07 00 03 61 2f 62 6f 6b\n000009")]
#[case("0000000 30 07 00 03 61 2f 62 6f  >0...a/bo<\n0000010 6b  >k<\n0000011")]
#[case("b'30070003612f626f6b'")]
#[case("bytes.fromhex('30 07 00 03 61 2f 62 6f 6b')")]
#[case("['0x30', '0x7', '0x0', '0x3', '0x61', '0x2f', '0x62', '0x6f', '0x6b']")]
#[case("[30, 07, 00, 03, 61, 2f, 62, 6f, 6b]")]
#[case("<Buffer 30 07 00 03 61 2f 62 6f 6b>")]
#[case("30 07 00 03 'a' '/' 'b' 'o' 'k'")]
#[case("30 07 00 03 ‘a’ ‘/’ ‘b’ \"ok\"")]
#[case("{ 0x30, 7, 0, 3, 'a', '/', 'b', 'o', 'k' }")]
#[case(
    "char peer0_0[] = { /* Packet 12 */\n0x30, 0x07, 0x00, 0x03, /* 0... */\n0x61, 0x2f, 0x62, 0x6f, 0x6b };"
)]
#[case(
    "unsigned char p[] = {\n  0x30, 0x07, 0x00, 0x03, 0x61, 0x2f, 0x62, 0x6f, 0x6b\n};\nunsigned int p_len = 9;"
)]
#[case(r#""0\7\0\3a/bok""#)]
#[case(r"data = b'0\x07\x00\x03' b'a/bok'")]
#[case(r"\x30\x07\x00\x03a/bok")]
fn every_form_gives_the_same_bytes(#[case] text: &str) {
    assert_eq!(bytes(text, Notation::Untold).unwrap(), PACKET);
}

#[test]
fn the_text_column_is_not_taken_for_hex() {
    let dump =
        "0000   61 62 20 63 64 20 65 66 20 61 62 20 63 64 20 65   ab cd ef ab cd e\n0010   61 62      ab";
    assert_eq!(bytes(dump, Notation::Untold).unwrap(), "ab cd ef ab cd eab");
}

#[rstest]
#[case("30 7", "`7` is not hex")]
#[case(r"b'\x3'", "not a known escape")]
#[case("0000  30 07\n*\n0020  00", "breaks off at `*`")]
#[case("[48, 14, 00, 10]", "decimal")]
#[case("Uint8Array(4) [ 64, 2, 0, 1 ]", "decimal")]
#[case("48 10 00 03 97 47 98 49 50 51 52 53", "decimal")]
#[case("0000000 0730 0300 2f61 6f62 006b\n0000009", "words")]
#[case(" 0730 0300 2f61 6f62 006b", "words")]
#[case(" 02e0 0000", "words")]
#[case("00000000: 03000730 6f622f61       6b           0...a/bok", "does not agree")]
#[case("<Buffer 30 07 00 ... 6 more bytes>", "cut short")]
#[case("MAcAA2EvYm9r", "is not hex")]
#[case("b'MAcAA2EvYm9r'", "plain text")]
#[case(r"got: 0\x07\x00\x03a/bok", "where the packet begins")]
#[case("30 04 00 02 'ab'", "text or hex")]
#[case("17 03 03 00 02 aa bb", "TLS")]
#[case("82 82 01 02 03 04 c1 02", "WebSocket")]
#[case("00 30 07 00 03 61 2f 62 6f 6b", "offset")]
#[case("0x20001a34 30 07 00 03 61 2f 62 6f 6b", "address")]
#[case("12:30:45 30 07 00 03 61 2f 62 6f 6b", "time of day")]
#[case("00110000 00000111 00000000", "words")]
#[case("11000000 00000001", "binary")]
fn a_mistake_is_named(#[case] text: &str, #[case] message: &str) {
    assert!(bytes(text, Notation::Untold).unwrap_err().message.contains(message));
}

#[rstest]
#[case(Notation::Base64, "MAcAA2Ev\r\nYm9r")]
#[case(Notation::Base64, "b'MAcAA2EvYm9r'")]
#[case(Notation::Decimal, "48 7 0 3 97 47 98 111 107")]
#[case(Notation::Decimal, r#"{"type":"Buffer","data":[48,7,0,3,97,47,98,111,107]}"#)]
#[case(Notation::Decimal, "0000000  48   7   0   3  97  47  98 111 107\n0000011")]
#[case(Notation::Hex, "[30, 7, 0, 3, 61, 2f, 62, 6f, 6b]")]
fn a_flag_settles_the_notation(#[case] notation: Notation, #[case] text: &str) {
    assert_eq!(bytes(text, notation).unwrap(), PACKET);
}

#[test]
fn a_signed_byte_is_read_as_java_means_it() {
    assert_eq!(bytes("[-64, 0]", Notation::Decimal).unwrap(), b"\xc0\x00"[..]);
}

#[test]
fn the_headers_of_a_network_frame_are_passed_over() {
    let mut frame = Vec::new();
    let headers = etherparse::PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4([10, 0, 0, 1], [10, 0, 0, 2], 64);
    headers.tcp(50_000, 1883, 1, 512).write(&mut frame, PACKET).unwrap();
    for from in [0, 14] {
        assert_eq!(bytes(&hex::encode(&frame[from..]), Notation::Untold).unwrap(), PACKET);
    }
    let cut = bytes(&hex::encode(&frame[..frame.len() - 1]), Notation::Untold);
    assert!(cut.unwrap_err().message.contains("cut short"));
}

/// Payloads that look like hex, like offsets and like text columns.
#[test]
fn a_dump_of_any_packet_is_read_exactly() {
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..2000 {
        let alphabet: &[u8] = [&b"ab 01"[..], b"\0\xab |.><*:", b"3 0"][random.usize(..3)];
        let payload = (0..random.usize(..40)).map(|_| alphabet[random.usize(..alphabet.len())]).collect_vec();
        let packet = [&[0x30, payload.len() as u8 + 3, 0, 1, b't'][..], &payload].concat();
        let (group, colon, has_text) = [(1, "", false), (1, "", true), (2, ":", true)][random.usize(..3)];
        let line = |(number, row): (usize, &[u8])| {
            let shown = |&byte: &u8| if (32..127).contains(&byte) { char::from(byte) } else { '.' };
            let text: String = row.iter().filter(|_| has_text).map(shown).collect();
            format!("{:06x}{colon} {:<48}  {text}", number * 16, row.chunks(group).map(hex::encode).join(" "))
        };
        let dump = packet.chunks(16).enumerate().map(line).join("\n");
        assert_eq!(bytes(&dump, Notation::Untold).expect(&dump), packet, "{dump}");
    }
}
