//! A capture file of any kind, from its header down to the verdicts.
#![no_main]

mod made_up;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    made_up::check(file, "");
});
