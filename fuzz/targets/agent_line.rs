//! A console line, as it is and with the checksum that lets it reach the parser.
#![no_main]

use mqtt_hil::device::agent::{self, Heard, Hello};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut sealed = [b"@", input].concat();
    sealed.extend(format!(" *{:08x}", crc32fast::hash(&sealed)).bytes());
    for text in [input, &sealed] {
        if let Heard::Agent { line, .. } = agent::decode(text) {
            let _ = (Hello::parse(&line), line.to_string());
        }
    }
});
