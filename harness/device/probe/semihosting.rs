//! Answers a core that has halted for a semihosting call. It gets a log and the time, and none of this host's files.

use std::num::NonZeroU32;

use probe_rs::Core;
use probe_rs::semihosting::SemihostingCommand as Call;

use crate::device::Sink;

/// The name under which firmware opens its standard streams.
const TERMINAL: &str = ":tt";
const TERMINAL_HANDLE: NonZeroU32 = NonZeroU32::MIN;
const ENOSYS: i32 = 88;
const MAX_LINE: usize = 4096;

#[derive(Default)]
pub struct Semihosting {
    line: Vec<u8>,
    /// The last line that looks like a panic's message.
    pub last_words: Option<String>,
}

impl Semihosting {
    /// Lets the core go on, unless the firmware has ended: then it says how.
    pub fn answer(
        &mut self,
        call: Call,
        core: &mut Core,
        sink: &Sink,
    ) -> Result<Option<String>, probe_rs::Error> {
        match call {
            Call::ExitSuccess => return Ok(Some("the firmware exited".into())),
            Call::ExitError(how) => return Ok(Some(format!("the firmware exited ({how})"))),
            Call::WriteConsole(text) => self.log(text.read(core)?.as_bytes(), sink),
            Call::Open(file) if file.path(core)? == TERMINAL => {
                file.respond_with_handle(core, TERMINAL_HANDLE)?
            }
            Call::Write(text) if text.file_handle() == TERMINAL_HANDLE.get() => {
                self.log(&text.read(core)?, sink);
                text.write_status(core, 0)?;
            }
            Call::Close(file) => file.success(core)?,
            Call::Time(time) => time.write_current_time(core)?,
            Call::Errno(errno) => errno.write_errno(core, ENOSYS)?,
            _ => core.write_core_reg(core.registers().argument_register(0).id(), u32::MAX)?,
        }
        core.run().map(|()| None)
    }

    fn log(&mut self, text: &[u8], sink: &Sink) {
        for piece in text.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            if piece.ends_with(b"\n") || self.line.len() >= MAX_LINE {
                self.end_line(sink);
            }
        }
    }

    pub fn end_line(&mut self, sink: &Sink) {
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned();
        sink.log(&line);
        if let Some(start) = line.find("panicked at") {
            self.last_words = Some(line[start..].trim_end().to_owned());
        }
    }
}
