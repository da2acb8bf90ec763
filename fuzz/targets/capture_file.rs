//! A pcap or pcapng file, from its header down to the verdicts.
#![no_main]

use mqtt_hil::capture;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(capture) = capture::open(file) {
        capture::check(capture, &[1883], &mut |_, _, _| {}, &mut drop);
    }
});
