//! A board on a bench: the virtual camera behind a pseudo-terminal, with a reset line, a power switch and a flasher,
//! and a hand that pulls the cable or wedges the firmware when a chosen command passes.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};

use mqtt_hil::device::camera_host::{Config, VirtualCamera, spawn};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios;
use tempfile::TempDir;

/// Hands an order to the bench, and returns once it has been carried out.
const ORDER: &str =
    "cd \"$(dirname \"$0\")\"; echo \"$1\" > next; mv next order; while [ -e order ]; do sleep 0.01; done\n";

/// All the settings of a rig that operate a bench whose folder is `$board.at`.
pub const CONTROLS: &str = "reset: { run: [sh, $board.at/control, reset] }
power: { off: [sh, $board.at/control, off], on: [sh, $board.at/control, on], pause: 10ms }
flash: { run: [sh, $board.at/control, flash, $firmware] }
firmware: { file: $board.at/image.bin }";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// The cable is pulled, and put back after this long.
    Unplug(Duration),
    /// The firmware locks up until it gets this order.
    Wedge(&'static str),
    /// The next line that the board writes loses a byte.
    Garble,
    Reboot,
}

pub struct Bench {
    pub folder: TempDir,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// Strikes when the harness has sent this verb that many more times.
    pub trap: Option<(&'static str, usize, Mishap)>,
    /// The orders that it has been given.
    pub orders: Vec<String>,
    /// The verbs that it has been sent, with their sequence numbers.
    pub commands: Vec<(u32, String)>,
    pub config: Config,
    link: PathBuf,
    /// The far end is held open, as a real port does not hang up when its user does.
    cable: Option<(File, OwnedFd)>,
    replug_at: Option<Instant>,
    camera: Option<(VirtualCamera, mpsc::Receiver<Vec<u8>>)>,
    wedged_until: Option<&'static str>,
    garble: bool,
    input: Vec<u8>,
}

impl Bench {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("control"), ORDER).unwrap();
        fs::write(folder.path().join("image.bin"), "abc").unwrap();
        let mut state = State { link: folder.path().join("tty"), ..State::default() };
        state.plug();
        state.boot();
        let state = Arc::new(Mutex::new(state));
        let weak = Arc::downgrade(&state);
        std::thread::spawn(move || {
            while weak.upgrade().map(|state| state.lock().unwrap().turn()).is_some() {
                std::thread::sleep(Duration::from_millis(2));
            }
        });
        Self { folder, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn port(&self) -> PathBuf {
        self.folder.path().join("tty")
    }
}

/// Writes a rig of these benches into `folder`, with further settings for the device.
pub fn rig(folder: &Path, benches: &[&Bench], settings: &str) -> PathBuf {
    let boards: Vec<_> =
        benches.iter().map(|bench| format!("{{ at: '{}' }}", bench.folder.path().display())).collect();
    let console = if settings.contains("console:") { "" } else { "console: { serial: $board.at/tty }" };
    let device = format!("name: cam\nboards: [{}]\n{console}\n{settings}", boards.join(", "));
    let path = folder.join("rig.yaml");
    fs::write(&path, format!("format: 1\ndevices:\n  - {}\n", device.replace('\n', "\n    "))).unwrap();
    path
}

impl State {
    fn plug(&mut self) {
        let near = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&near, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&near).and_then(|()| pty::unlockpt(&near)).unwrap();
        rustix::io::ioctl_fionbio(&near, true).unwrap();
        let name = pty::ptsname(&near, Vec::new()).unwrap();
        let far =
            rustix::fs::open(&name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
        let mut settings = termios::tcgetattr(&far).unwrap();
        settings.make_raw();
        termios::tcsetattr(&far, termios::OptionalActions::Now, &settings).unwrap();
        std::os::unix::fs::symlink(name.to_str().unwrap(), &self.link).unwrap();
        self.cable = Some((near.into(), far));
    }

    fn unplug(&mut self) {
        let _ = fs::remove_file(&self.link);
        (self.cable, self.camera) = (None, None);
    }

    fn boot(&mut self) {
        self.camera = None;
        if self.wedged_until.is_none() {
            let (output, lines) = mpsc::channel();
            output.send(b"bootloader 1.0\r\n".to_vec()).unwrap();
            let camera = spawn(&self.config, move |bytes| drop(output.send(bytes.to_vec()))).unwrap();
            self.camera = Some((camera, lines));
        }
    }

    pub fn strike(&mut self, mishap: Mishap) {
        match mishap {
            Mishap::Unplug(away) => {
                self.unplug();
                self.replug_at = Some(Instant::now() + away);
            }
            Mishap::Wedge(cure) => {
                self.wedged_until = Some(cure);
                self.camera.iter().for_each(|(camera, _)| camera.halt());
            }
            Mishap::Garble => self.garble = true,
            Mishap::Reboot => self.boot(),
        }
    }

    pub fn obey(&mut self, order: &str) {
        self.orders.push(order.to_owned());
        self.wedged_until.take_if(|cure| *cure == order);
        match order {
            "off" => self.unplug(),
            "on" if self.cable.is_some() => {}
            "on" if self.replug_at.is_none() => {
                self.replug_at = Some(Instant::now() + Duration::from_millis(50))
            }
            _ => self.boot(),
        }
    }

    fn turn(&mut self) {
        let order_file = self.link.with_file_name("order");
        if let Ok(order) = fs::read_to_string(&order_file) {
            self.obey(order.trim());
            let _ = fs::remove_file(order_file);
        }
        if self.replug_at.take_if(|at| *at <= Instant::now()).is_some()
            && self.link.with_file_name("").exists()
        {
            self.plug();
            self.boot();
        }
        let Some((cable, _)) = &mut self.cable else { return };
        for mut line in self.camera.iter().flat_map(|(_, lines)| lines.try_iter()) {
            if std::mem::take(&mut self.garble) {
                line.remove(line.len() / 2);
            }
            let _ = cable.write_all(&line);
        }
        let _ = cable.read_to_end(&mut self.input);
        while let Some(end) = self.input.iter().position(|byte| *byte == b'\n') {
            let line: Vec<u8> = self.input.drain(..=end).collect();
            self.pass(&line);
        }
    }

    fn pass(&mut self, line: &[u8]) {
        let text = String::from_utf8_lossy(line);
        let mut words = text.trim_start_matches('@').split(' ');
        if let (Some(Ok(seq @ 1..)), Some(verb)) = (words.next().map(str::parse), words.next()) {
            self.commands.push((seq, verb.to_owned()));
            match &mut self.trap {
                Some((bait, 1, mishap)) if *bait == verb => {
                    let mishap = *mishap;
                    self.trap = None;
                    self.strike(mishap);
                }
                Some((bait, left, _)) if *bait == verb => *left -= 1,
                _ => {}
            }
        }
        self.camera.iter().for_each(|(camera, _)| camera.write(line));
    }
}
