//! Puts an ELF, HEX or BIN image on the chip, unless it is there.

use std::io::Cursor;
use std::path::Path;

use itertools::Itertools;
use object::Object;
use probe_rs::config::MemoryRegion;
use probe_rs::flashing::{
    BinLoader, BinOptions, DownloadOptions, ElfLoader, FileDownloadError, FlashError, FlashLoader,
    FlashProgress, HexLoader, ImageLoader, ProgressEvent, ProgressOperation,
};
use probe_rs::{Architecture, Session};

use super::causes;
use crate::device::Progress;
use crate::error::RigError;
use crate::rig::Firmware;

pub const ELF_MAGIC: &[u8] = b"\x7fELF";

pub fn read(file: &Path) -> Result<Vec<u8>, RigError> {
    std::fs::read(file).map_err(|error| {
        RigError::new(format!("cannot read {}: {error}", file.display())).cure("build the firmware first")
    })
}

/// The image, placed in the chip's memory map.
pub fn load(session: &mut Session, firmware: &Firmware) -> Result<FlashLoader, RigError> {
    let name = firmware.file.display();
    let mut bytes = read(&firmware.file)?;
    let extension = firmware.file.extension().unwrap_or_default().to_ascii_lowercase();
    let format: Box<dyn ImageLoader> = if bytes.starts_with(ELF_MAGIC) {
        check_architecture(&bytes, session).map_err(|why| {
            RigError::new(format!("{name} is {why}"))
                .cure("check `chip`, and the target that the image is built for")
        })?;
        Box::new(ElfLoader(Default::default()))
    } else if extension == "hex" || extension == "ihex" {
        bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec();
        Box::new(HexLoader)
    } else if extension == "dfu" || extension == "uf2" {
        return Err(RigError::new(format!("{name} is packed for a bootloader"))
            .cure("give the probe the ELF, HEX or BIN file, or flash this one with a command"));
    } else if firmware.address.is_some() {
        Box::new(BinLoader(BinOptions { base_address: firmware.address, skip: 0 }))
    } else {
        // A guess would overwrite the bootloader of a board that has one.
        return Err(RigError::new(format!(
            "{name} is neither ELF nor HEX, so it does not say where it goes"
        ))
        .cure("give the rig's `firmware` an `address`"));
    };

    let mut loader = session.target().flash_loader();
    match loader.load_image(session, &mut Cursor::new(bytes), format, None) {
        Ok(()) if loader.data().next().is_some() => Ok(loader),
        Err(FileDownloadError::Flash(FlashError::NoSuitableNvm { range, .. })) => {
            let target = session.target();
            let memory =
                target.memory_map.iter().filter(|region| !matches!(region, MemoryRegion::Generic(_)));
            let memory = memory.map(|region| format!("{:#x?}", region.address_range())).join(", ");
            let chip = &target.name;
            Err(RigError::new(format!("{name} does not fit: it needs {range:#x?}, and {chip} has {memory}"))
                .cure("check `chip`, the image's `address` and its linker script"))
        }
        outcome => {
            let why = outcome.err().map_or("it holds no data".into(), |error| causes(&error));
            Err(RigError::new(format!("{name} is not a usable image: {why}")).cure("build or fetch it again"))
        }
    }
}

fn check_architecture(elf: &[u8], session: &Session) -> Result<(), String> {
    use object::Architecture as Elf;
    let built_for =
        object::File::parse(elf).map_err(|error| format!("a damaged ELF file: {error}"))?.architecture();
    match (session.architecture(), built_for) {
        (Architecture::Arm, Elf::Arm | Elf::Aarch64)
        | (Architecture::Riscv, Elf::Riscv32 | Elf::Riscv64)
        | (Architecture::Xtensa, Elf::Xtensa) => Ok(()),
        _ => Err(format!("built for {built_for:?}, and cannot run on {}", session.target().name)),
    }
}

/// Says whether it had to.
pub fn write(session: &mut Session, image: &FlashLoader, progress: &Progress) -> Result<bool, RigError> {
    let failed = |error: FlashError| match error {
        FlashError::Verify => {
            RigError::new("verifying the image failed: the chip does not hold what was written")
                .cure("check `chip`, the chip's write protection and its power; then try a lower `speed`")
        }
        error => RigError::new(format!("flashing failed: {}", causes(&error)))
            .cure("check `chip` and the board's power; then try `under_reset: true` or a lower `speed`"),
    };
    match image.verify(session, &mut FlashProgress::empty()) {
        Ok(()) => {
            progress("the board already holds the image");
            return Ok(false);
        }
        Err(FlashError::Verify) => {}
        Err(error) => return Err(failed(error)),
    }
    let mut options = DownloadOptions::default();
    options.verify = true;
    // Only the image's sectors are erased, and what else they hold is put back: it may be a bootloader.
    options.do_chip_erase = false;
    options.keep_unwritten_bytes = true;
    let mut meter = Meter::default();
    options.progress = FlashProgress::new(|event| meter.tell(event).iter().for_each(|text| progress(text)));
    image.commit(session, options).map_err(failed)?;
    progress(&format!(
        "wrote and verified {} bytes",
        image.data().map(|(_, bytes)| bytes.len()).sum::<usize>()
    ));
    Ok(true)
}

/// The bytes done and to do, of each kind of work.
#[derive(Default)]
struct Meter([(u64, u64); 4]);

impl Meter {
    /// A line for each quarter, so that a log is not flooded.
    fn tell(&mut self, event: ProgressEvent) -> Option<String> {
        match event {
            ProgressEvent::AddProgressBar { operation, total } => {
                self.0[operation as usize].1 += total?;
                None
            }
            ProgressEvent::Progress { operation, size, .. } => {
                let (done, total) = &mut self.0[operation as usize];
                let before = (*done * 4).checked_div(*total)?;
                *done += size;
                let quarters = *done * 4 / *total;
                let work = match operation {
                    ProgressOperation::Fill => "saving the rest of its sectors",
                    ProgressOperation::Erase => "erasing",
                    ProgressOperation::Program => "writing",
                    ProgressOperation::Verify => "verifying",
                };
                (quarters > before && before < 4).then(|| format!("{work}: {}%", 25 * quarters.min(4)))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_is_told_by_quarters() {
        let (mut meter, operation) = (Meter::default(), ProgressOperation::Erase);
        meter.tell(ProgressEvent::AddProgressBar { operation, total: Some(1000) });
        let step = ProgressEvent::Progress { operation, size: 100, time: Default::default() };
        let lines: Vec<_> = (0..10).filter_map(|_| meter.tell(step.clone())).collect();
        assert_eq!(lines, ["erasing: 25%", "erasing: 50%", "erasing: 75%", "erasing: 100%"]);
    }
}
