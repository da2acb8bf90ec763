//! Says why and where a core has stopped.

use std::ops::Range;
use std::time::Duration;

use itertools::Itertools;
use object::{Object, ObjectSymbol, SymbolKind};
use probe_rs::{Core, CoreStatus, HaltReason, MemoryInterface, RegisterId};

const CFSR: u64 = 0xe000_ed28;
const HARD_FAULT: u32 = 3;
const STACK_POINTER: RegisterId = RegisterId(13);
const LINK_REGISTER: RegisterId = RegisterId(14);
const PROGRAM_STATUS: RegisterId = RegisterId(16);
const PROCESS_STACK_POINTER: RegisterId = RegisterId(18);

/// The bits of CFSR.
const CAUSES: [(u32, &str); 15] = [
    (0, "a forbidden instruction fetch"),
    (1, "a forbidden data access"),
    (3, "a forbidden access while unstacking"),
    (4, "a forbidden access while stacking"),
    (8, "a bus error on an instruction fetch"),
    (9, "a bus error on a data access"),
    (10, "an imprecise bus error"),
    (11, "a bus error while unstacking"),
    (12, "a bus error while stacking"),
    (16, "an undefined instruction"),
    (17, "an invalid state"),
    (18, "an invalid exception return"),
    (19, "a disabled coprocessor"),
    (24, "an unaligned access"),
    (25, "a division by zero"),
];

/// The functions of the image.
#[derive(Default)]
pub struct Symbols(Vec<(Range<u64>, String)>);

impl Symbols {
    pub fn of(elf: &object::File) -> Self {
        let functions =
            elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text).filter_map(|symbol| {
                // The lowest bit only marks Thumb code.
                let start = symbol.address() & !1;
                Some((start..start.saturating_add(symbol.size()), symbol.name().ok()?.to_owned()))
            });
        Self(functions.collect())
    }

    fn locate(&self, address: u32) -> String {
        match self.0.iter().find(|(range, _)| range.contains(&address.into())) {
            Some((range, name)) => {
                format!(
                    "{:#}+{:#x} ({address:#010x})",
                    rustc_demangle::demangle(name),
                    u64::from(address) - range.start
                )
            }
            None => format!("{address:#010x}"),
        }
    }
}

pub fn describe(core: &mut Core, status: CoreStatus, symbols: &Symbols) -> Result<String, probe_rs::Error> {
    let pc = match status {
        CoreStatus::LockedUp => core.halt(Duration::from_millis(500))?.pc as u32,
        _ => core.read_core_reg(core.program_counter())?,
    };
    let is_cortex_m = core.core_type().is_cortex_m();
    let is_hard_fault = is_cortex_m && core.read_core_reg::<u32>(PROGRAM_STATUS)? & 0x1ff == HARD_FAULT;
    let what = match status {
        CoreStatus::LockedUp => "the core locked up",
        _ if is_hard_fault => "HardFault",
        CoreStatus::Halted(HaltReason::Breakpoint(_)) => "the core stopped at a breakpoint",
        _ => "the core stopped",
    };
    if !is_cortex_m || !(is_hard_fault || status == CoreStatus::LockedUp) {
        return Ok(format!("{what} in {}", symbols.locate(pc)));
    }

    // On entry to a handler the link register says on which stack the interrupted code's registers are.
    let link: u32 = core.read_core_reg(LINK_REGISTER)?;
    let stack: u32 =
        core.read_core_reg(if link & 0b100 != 0 { PROCESS_STACK_POINTER } else { STACK_POINTER })?;
    let mut frame = [0; 8];
    // After a stack overflow the frame cannot be read.
    let has_frame = link >> 24 == 0xff && core.read_32(stack.into(), &mut frame).is_ok();
    let (pc, link) = if has_frame { (frame[6], frame[5]) } else { (pc, link) };
    let mut text =
        format!("{what} in {}; LR {}, SP {stack:#010x}", symbols.locate(pc), symbols.locate(link & !1));

    let mut registers = [0; 5];
    // ARMv6-M has none of them.
    if core.read_32(CFSR, &mut registers).is_ok() {
        text += &explain(registers);
    }
    Ok(text)
}

fn explain([cfsr, hfsr, _, mmfar, bfar]: [u32; 5]) -> String {
    let is_set = |bit: u32| cfsr & 1 << bit != 0;
    let causes =
        CAUSES.iter().filter(|(bit, _)| is_set(*bit)).map(|(_, cause)| format!(": {cause}")).join("");
    let addresses =
        [(7, "MMFAR", mmfar), (15, "BFAR", bfar)].into_iter().filter(|(valid, ..)| is_set(*valid));
    let addresses = addresses.map(|(_, name, address)| format!(", {name} {address:#010x}")).join("");
    format!(", HFSR {hfsr:#010x}, CFSR {cfsr:#010x}{addresses}{causes}")
}
