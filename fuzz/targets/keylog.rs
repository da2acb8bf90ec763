//! A TLS key log.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    assert!(mqtt_hil::capture::KeyLog::default().add(&text) <= text.len() / 64);
});
