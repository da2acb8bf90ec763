//! Crashes on purpose, for the harness's own tests: `~` on the console is a panic, and `^` a bad read.

pub fn watch(input: &[u8]) {
    assert!(!input.contains(&b'~'), "the lens fell off");
    if input.contains(&b'^') {
        read_from_nowhere();
    }
}

#[inline(never)]
fn read_from_nowhere() {
    // SAFETY: nothing is mapped there, so the read ends in a fault and not in a value.
    unsafe { (0x7000_0000 as *const u32).read_volatile() };
}
