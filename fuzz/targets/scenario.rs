//! A scenario file, through parsing, expansion and validation.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = mqtt_hil::scenario::Suite::from_text("fuzz", text);
});
