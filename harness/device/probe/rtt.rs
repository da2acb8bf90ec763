//! RTT: the console's bytes both ways, and defmt logs.

use std::ops::Range;
use std::time::{Duration, Instant};

use defmt_decoder::{DecodeError, StreamDecoder, Table};
use probe_rs::Core;
use probe_rs::config::MemoryRegion;
use probe_rs::rtt::{ChannelMode, Error, Rtt, ScanRegion, UpChannel};

use crate::device::Sink;
use crate::error::RigError;

/// Without a symbol the control block is searched for, this much RAM at a time so that orders are not held up.
const SCAN_STEP: u64 = 8 << 10;
/// How often to look whether a reboot that the probe did not cause has set RTT up anew.
const CHECK_EVERY: Duration = Duration::from_millis(200);
/// Input for firmware that does not read is dropped past this, as a UART would drop it.
const MAX_UNSENT: usize = 64 << 10;

pub struct Channels<'a> {
    address: Option<u64>,
    has_symbol: bool,
    /// What the search has yet to read of RAM, last first.
    unscanned: Vec<Range<u64>>,
    is_console: bool,
    table: Option<&'a Table>,
    attached: Option<Attached<'a>>,
    /// What was attached when the control block stopped making sense, until it does again.
    interrupted: Option<Attached<'a>>,
    next_check: Instant,
    unsent: Vec<u8>,
    /// The last log that looks like a panic's message.
    pub last_words: Option<String>,
}

struct Attached<'a> {
    rtt: Rtt,
    /// The up channels that are read, each with the mode that the firmware chose.
    modes: Vec<(usize, ChannelMode)>,
    decoder: Option<Box<dyn StreamDecoder + Send + Sync + 'a>>,
}

impl Attached<'_> {
    /// Fails if the channels have lost the mode that the harness gave them: after a reboot, or because the RAM of
    /// a sleeping chip reads as zeros.
    fn check(&mut self, core: &mut Core) -> Result<(), Error> {
        for &(index, _) in &self.modes {
            if self.rtt.up_channels()[index].mode(core)? != ChannelMode::BlockIfFull {
                return Err(Error::ControlBlockNotFound);
            }
        }
        Ok(())
    }

    /// Whether `new` is this same control block, and not one that a reboot has made.
    fn has_survived_as(&mut self, new: &Attached, core: &mut Core) -> bool {
        let all_block =
            |modes: &[(usize, ChannelMode)]| modes.iter().all(|(_, mode)| *mode == ChannelMode::BlockIfFull);
        // Where the firmware chooses that mode itself, only a read pointer that is where we left it tells.
        let mut is_in_step =
            |&(index, _): &(usize, _)| self.rtt.up_channels()[index].peek(core, &mut []).is_ok();
        all_block(&new.modes) && (!all_block(&self.modes) || self.modes.iter().all(&mut is_in_step))
    }
}

fn unreadable() -> RigError {
    RigError::new("the probe could not read RTT for a while, so lines of the console may be lost").cure(
        "a chip that sleeps may hide its RAM: keep its debug clocks on in sleep (DBGMCU on an STM32), or use a serial console",
    )
}

fn is_defmt(channel: &UpChannel) -> bool {
    channel.name() == Some("defmt")
}

impl<'a> Channels<'a> {
    /// None if there is nothing to read: neither the console nor logs.
    pub fn new(address: Option<u64>, is_console: bool, table: Option<&'a Table>) -> Option<Self> {
        (is_console || (address.is_some() && table.is_some())).then(|| Self {
            address,
            has_symbol: address.is_some(),
            unscanned: Vec::new(),
            is_console,
            table,
            attached: None,
            interrupted: None,
            next_check: Instant::now(),
            unsent: Vec::new(),
            last_words: None,
        })
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if self.unsent.len() < MAX_UNSENT {
            self.unsent.extend(bytes);
        }
    }

    /// For a core that is halted at its reset: RAM keeps the old control block, with the old output.
    pub fn forget(&mut self, core: &mut Core) -> Result<(), probe_rs::Error> {
        (self.attached, self.interrupted, self.last_words) = (None, None, None);
        self.unsent.clear();
        self.unscanned.clear();
        self.address.map_or(Ok(()), |address| clear(core, address))
    }

    /// For a halted core with a new image: a search must not find the control block of the old one.
    pub fn forget_old_image(&mut self, core: &mut Core) -> Result<(), probe_rs::Error> {
        if self.has_symbol {
            return Ok(());
        }
        self.address = None;
        for piece in pieces_of_ram(core) {
            if let Some(address) = of_the_probe(Rtt::find_control_block(core, &ScanRegion::range(piece)))? {
                clear(core, address)?;
            }
        }
        self.forget(core)
    }

    fn find(&mut self, core: &mut Core) -> Result<u64, Error> {
        if let Some(address) = self.address {
            return Ok(address);
        }
        if self.unscanned.is_empty() {
            self.unscanned = pieces_of_ram(core);
            self.unscanned.reverse();
        }
        let piece = self.unscanned.pop().ok_or(Error::NoControlBlockLocation)?;
        Rtt::find_control_block(core, &ScanRegion::range(piece))
    }

    /// A silence of the console says nothing of the firmware while this fails.
    pub fn health(&self) -> Result<(), RigError> {
        if self.is_console && self.interrupted.is_some() { Err(unreadable()) } else { Ok(()) }
    }

    /// Moves what there is, and says whether there was anything.
    pub fn exchange(&mut self, core: &mut Core, sink: &Sink) -> Result<bool, probe_rs::Error> {
        let moved = self.try_exchange(core, sink);
        if moved.is_err() && self.attached.is_some() {
            self.interrupted = self.attached.take();
        }
        Ok(of_the_probe(moved)? == Some(true))
    }

    /// Attaches, for the first time or after the firmware has rebooted or its RAM was out of reach.
    fn reattach(&mut self, core: &mut Core, sink: &Sink) -> Result<(), Error> {
        let mut new = self.attach(core)?;
        if let Some(mut old) = self.interrupted.take() {
            if !old.has_survived_as(&new, core) {
                sink.remark("the firmware has set RTT up anew");
            } else {
                // What `new` took for the firmware's choice is our own.
                new.modes = old.modes;
                if self.is_console {
                    sink.fault(unreadable())
                } else {
                    sink.remark("defmt logs may be missing here")
                }
            }
        }
        self.attached = Some(new);
        Ok(())
    }

    fn try_exchange(&mut self, core: &mut Core, sink: &Sink) -> Result<bool, Error> {
        match &mut self.attached {
            None => self.reattach(core, sink)?,
            // A write that goes by pointers which are not real would damage the channel.
            Some(attached) if Instant::now() >= self.next_check || !self.unsent.is_empty() => {
                self.next_check = Instant::now() + CHECK_EVERY;
                attached.check(core)?;
            }
            Some(_) => {}
        }
        let moved = self.transfer(core, sink)?;
        // What was moved is real only if the RAM was still there at the end.
        self.attached.as_mut().filter(|_| moved).map_or(Ok(()), |attached| attached.check(core))?;
        Ok(moved)
    }

    fn transfer(&mut self, core: &mut Core, sink: &Sink) -> Result<bool, Error> {
        let Some(Attached { rtt, decoder, .. }) = &mut self.attached else { return Ok(false) };
        let mut moved = false;
        if let Some(channel) = rtt.down_channel(0).filter(|_| !self.unsent.is_empty()) {
            let taken = channel.write(core, &self.unsent)?;
            moved |= self.unsent.drain(..taken).len() > 0;
        }
        let mut buffer = [0; 8192];
        if let Some(channel) = rtt.up_channels().iter_mut().find(|it| self.is_console && !is_defmt(it)) {
            let count = channel.read(core, &mut buffer)?;
            if count > 0 {
                sink.bytes(&buffer[..count]);
                moved = true;
            }
        }
        if let (Some(channel), Some(decoder)) =
            (rtt.up_channels().iter_mut().find(|it| is_defmt(it)), decoder)
        {
            let count = channel.read(core, &mut buffer)?;
            moved |= count > 0;
            decoder.received(&buffer[..count]);
            let can_recover = self.table.is_some_and(|table| table.encoding().can_recover());
            for text in std::iter::from_fn(|| next_log(decoder.as_mut(), can_recover)) {
                text.lines().for_each(|line| sink.log(line));
                if let Some(start) = text.find("panicked at") {
                    self.last_words = Some(text[start..].replace('\n', " "));
                }
            }
        }
        Ok(moved)
    }

    /// The channels that are read wait for room from now on, so that no line is cut.
    fn attach(&mut self, core: &mut Core) -> Result<Attached<'a>, Error> {
        let address = self.find(core)?;
        let mut rtt = Rtt::attach_at(core, address)?;
        self.address = Some(address);
        let channels = rtt.up_channels();
        let console = channels.iter().position(|channel| self.is_console && !is_defmt(channel));
        let logs = channels.iter().position(|channel| self.table.is_some() && is_defmt(channel));
        let mut modes = Vec::new();
        for index in console.into_iter().chain(logs) {
            modes.push((index, channels[index].mode(core)?));
            channels[index].set_mode(core, ChannelMode::BlockIfFull)?;
        }
        Ok(Attached { rtt, modes, decoder: self.table.map(Table::new_stream_decoder) })
    }

    /// Firmware must not be left waiting for a reader that has gone.
    pub fn detach(&mut self, core: &mut Core) {
        if let Some(mut attached) = self.attached.take().or(self.interrupted.take()) {
            for (index, mode) in attached.modes {
                let _ = attached.rtt.up_channels()[index].set_mode(core, mode);
            }
        }
    }
}

/// They overlap, so that the control block's mark is whole in one of them.
fn pieces_of_ram(core: &Core) -> Vec<Range<u64>> {
    let regions = core.memory_regions().filter_map(MemoryRegion::as_ram_region).filter(|ram| !ram.is_alias);
    let pieces = |ram: Range<u64>| {
        let starts = ram.clone().step_by(SCAN_STEP as usize);
        starts.map(move |start| start..ram.end.min(start + SCAN_STEP + Rtt::RTT_ID.len() as u64))
    };
    regions.flat_map(|ram| pieces(ram.range.clone())).collect()
}

fn clear(core: &mut Core, address: u64) -> Result<(), probe_rs::Error> {
    of_the_probe(Rtt::clear_control_block(core, &ScanRegion::Exact(address))).map(drop)
}

fn next_log(decoder: &mut dyn StreamDecoder, can_recover: bool) -> Option<String> {
    match decoder.decode() {
        Ok(frame) => Some(frame.display(false).to_string()),
        Err(DecodeError::Malformed) if can_recover => {
            Some("[mqtt-hil] a defmt log does not match the ELF file".into())
        }
        Err(_) => None,
    }
}

/// Keeps the probe's errors. The others are about what the firmware has in its RAM.
fn of_the_probe<T>(outcome: Result<T, Error>) -> Result<Option<T>, probe_rs::Error> {
    match outcome {
        Err(Error::Probe(error)) => Err(error),
        outcome => Ok(outcome.ok()),
    }
}
