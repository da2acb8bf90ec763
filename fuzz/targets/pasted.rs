//! Text as it is pasted into `decode`.
#![no_main]

use mqtt_hil::app::pasted::{Notation, bytes, unwrapped};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    for notation in [Notation::Untold, Notation::Hex, Notation::Decimal, Notation::Base64] {
        let _ = bytes(&text, notation);
    }
    // Whatever the bytes, their dump gives them back or is refused.
    let line = |(number, row): (usize, &[u8])| {
        let shown = |&byte: &u8| if (32..127).contains(&byte) { char::from(byte) } else { '.' };
        let hex: String = row.iter().map(|byte| format!("{byte:02x} ")).collect();
        format!("{:04x}  {hex:<48}  {}\n", number * 16, row.iter().map(shown).collect::<String>())
    };
    let dump: String = data.chunks(16).enumerate().map(line).collect();
    if let Ok(read) = bytes(&dump, Notation::Untold) {
        assert_eq!(Some(read), unwrapped(data.to_vec().into()).ok(), "{dump}");
    }
});
