//! Giving the device commands, and resetting, halting and starting it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use super::Stage;
use super::arguments::Arguments;
use super::hear::{Call, Heard};
use super::outcome::{Observed, Outcome, Stop};
use super::peer::Manner;
use crate::device::Device;
use crate::error::RigError;
use crate::link::Acceptor;
use crate::link::credentials::{Credentials, SERVER_NAME};
use crate::model::{Closing, Happening};
use crate::rig::{Boot, Stimulus};
use crate::scenario::Draft;
use crate::scenario::action::{DeviceAction, TlsSettings};
use crate::wire::{Kind, Value};

/// Fits a command line even if every byte is escaped.
const BLOB_PIECE: usize = 300;
const PICTURE_TIME: Duration = Duration::from_secs(10);
const TIME_PER_PUBLISH: Duration = Duration::from_millis(50);

/// A device that is ready for a case, and the way in which it reaches the harness.
pub struct AttachedDevice<'a> {
    pub device: &'a mut Device,
    pub callers: &'a mut mpsc::Receiver<TcpStream>,
    /// What the agent is told to dial.
    pub host: &'a str,
    pub port: u16,
    pub credentials: &'a Credentials,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Control<'a> {
    Start,
    Reset,
    Halt,
    Run(&'a str),
}

pub struct Driven<'a> {
    /// Away while the harness is doing something to it.
    pub device: Option<&'a mut Device>,
    pub callers: &'a mut mpsc::Receiver<TcpStream>,
    host: &'a str,
    port: u16,
    pub credentials: &'a Credentials,
    pub release: bool,
    /// The client id that tells its connections from strangers'.
    pub client_id: Option<String>,
    pub calls: Vec<Call>,
    pub heard: VecDeque<Heard>,
    /// Connections that no step has taken yet.
    pub waiting: VecDeque<usize>,
    pub manner: Manner,
    pub refusing: bool,
    /// Whoever dials now is the firmware as it ran before this case started it.
    pub stale: bool,
    /// Starting a shipped image boots it afresh, and does not merely wait for it.
    restartable: bool,
    pub acceptor: Acceptor,
    pub tls: Option<TlsSettings>,
    stored_tls: bool,
    started: bool,
    /// It is halted, or its power or network may be off, so it cannot be expected to answer.
    pub stopped: bool,
    /// Links below this id were open when the harness last stopped or interrupted it.
    cut_below: usize,
    pub given_invalid: bool,
}

impl<'a> Driven<'a> {
    pub fn new(seat: AttachedDevice<'a>) -> Self {
        let AttachedDevice { device, callers, host, port, credentials } = seat;
        let (release, settings) = (device.hello().is_none(), device.board().release.as_ref());
        let boot = settings.and_then(|settings| settings.start.as_ref());
        let restartable = release && boot.map_or(device.can("reset"), |boot| *boot != Boot::Wait);
        Self {
            release,
            restartable,
            client_id: settings.and_then(|settings| settings.client_id.clone()).filter(|_| release),
            stale: restartable,
            acceptor: credentials.usual(),
            device: Some(device),
            callers,
            host,
            port,
            credentials,
            calls: Vec::new(),
            heard: VecDeque::new(),
            waiting: VecDeque::new(),
            manner: Manner::default(),
            refusing: false,
            tls: None,
            stored_tls: false,
            started: false,
            stopped: false,
            cut_below: 0,
            given_invalid: false,
        }
    }

    pub fn has_cut(&self, link: usize) -> bool {
        link < self.cut_below
    }

    pub fn device(&mut self) -> Outcome<&mut Device> {
        self.device.as_deref_mut().ok_or_else(|| RigError::new("the device is busy").into())
    }
}

impl<'a> Stage<'a> {
    pub(super) fn driven(&mut self) -> Outcome<&mut Driven<'a>> {
        self.driven.as_mut().ok_or_else(|| Stop::Skip("needs a device".into()))
    }

    pub(super) fn is_release(&self) -> bool {
        self.driven.as_ref().is_some_and(|driven| driven.release)
    }

    pub(super) async fn drive(&mut self, action: DeviceAction) -> Outcome {
        match action {
            DeviceAction::Expect(expectation) => return self.expect_of_device(&expectation).await,
            DeviceAction::Online(draft) => return self.online(&draft).await,
            DeviceAction::Console(line) => self.type_line(&line).await?,
            DeviceAction::Reset => self.control(Control::Reset).await?,
            DeviceAction::Halt => self.control(Control::Halt).await?,
            DeviceAction::Start => self.control(Control::Start).await?,
            DeviceAction::Request { draft, text, count } => self.request(&draft, text, count).await?,
            DeviceAction::App { .. } if self.is_release() => {
                self.request(&Draft::plain(Kind::Connect), false, None).await?
            }
            DeviceAction::App { keepalive } => {
                self.require(true, "app")?;
                let mut keys = self.address()?;
                keys.word("client_id", format!("{}device", self.ns))
                    .word("keepalive", keepalive.unwrap_or(2));
                keys.word("prefix", &self.ns).word("mqtt", self.case.version);
                self.command("app", &keys).await?;
            }
            DeviceAction::Picture(draft) => {
                self.require(true, "picture")?;
                let packet = draft.build(self.case.version)?;
                self.be_fair_in_request(&packet, false)?;
                let mut keys = Arguments::asking_for(&packet).1;
                keys.0.retain(|(key, _)| key == "topic" || key == "qos");
                self.allowance += PICTURE_TIME;
                self.command("picture", &keys).await?;
            }
            DeviceAction::Status => self.command("status", &Arguments::default()).await?,
        }
        Ok(Observed::NOTHING)
    }

    pub(super) fn address(&mut self) -> Outcome<Arguments> {
        let (driven, mut keys) = (self.driven()?, Arguments::default());
        keys.word("host", driven.host).word("port", driven.port);
        Ok(keys)
    }

    /// Asks the client to send that packet. A shipped image is started, or stimulated, or left to itself.
    pub(super) async fn request(&mut self, draft: &Draft, text: bool, count: Option<usize>) -> Outcome<()> {
        if self.is_release() {
            return match draft.kind {
                Kind::Connect if !self.driven()?.started => self.control(Control::Start).await,
                Kind::Connect | Kind::Subscribe => Ok(()),
                Kind::Publish => self.stimulate().await,
                _ => Err(Stop::Skip("needs an agent".into())),
            };
        }
        let packet = self.with_defaults("device", draft).build(self.case.version)?;
        self.be_fair_in_request(&packet, text)?;
        let (verb, mut keys) = Arguments::asking_for(&packet);
        if packet.kind == Kind::Connect {
            keys.0.splice(0..0, self.address()?.0);
            if let Some(tls) = self.driven()?.tls.clone() {
                self.store_credentials(&tls).await?;
                keys.word("tls", 1).word("server_name", SERVER_NAME);
            }
        }
        if text {
            keys.word("text", 1);
        }
        if let Some(count) = count {
            keys.word("count", count);
            self.allowance += TIME_PER_PUBLISH.saturating_mul(count as u32);
        }
        self.allow_for(keys.0.iter().map(|(_, value)| value.len()).sum());
        self.command(verb, &keys).await
    }

    async fn store_credentials(&mut self, tls: &TlsSettings) -> Outcome<()> {
        if std::mem::replace(&mut self.driven()?.stored_tls, true) {
            return Ok(());
        }
        self.command("clock", Arguments::default().word("unix", jiff::Timestamp::now().as_second())).await?;
        // A host's clock is right already, and its agent may decline to set it.
        self.driven()?.calls.iter_mut().for_each(|call| call.may_fail = true);
        for (name, blob) in self.driven()?.credentials.for_agent(tls.client_certificate)? {
            for piece in blob.chunks(BLOB_PIECE) {
                self.command(
                    "store",
                    Arguments::default().word("name", name).bytes("data", &Bytes::copy_from_slice(piece)),
                )
                .await?;
            }
        }
        Ok(())
    }

    pub(super) async fn command(&mut self, verb: &'static str, keys: &Arguments) -> Outcome<()> {
        if self.is_release() {
            return Err(Stop::Skip("needs an agent".into()));
        }
        self.await_free().await?;
        self.catch_up();
        self.record.add(Instant::now(), Happening::Command { text: keys.shown(verb) });
        let invalid = self.current.options.invalid;
        let driven = self.driven()?;
        driven.given_invalid |= invalid;
        let seq = driven.device()?.command(verb, &keys.0).await?;
        driven.calls.push(Call { seq, verb, may_fail: invalid, reply: None });
        Ok(())
    }

    /// Waits until a client that blocks can take a command. One that never returns is interrupted.
    pub(super) async fn await_free(&mut self) -> Outcome<()> {
        let is_free = |stage: &mut Self| stage.blocked_in().is_none().then_some(());
        if self.wait_for(self.patient_deadline(), is_free).await?.is_some() {
            return Ok(());
        }
        let hang = self.hang();
        self.driven()?.device()?.health().await?;
        self.driven()?.cut_below = self.peers.len();
        let interrupted = self.driven()?.device()?.interrupt().await?;
        if interrupted {
            self.record.action("the harness interrupts the call");
        }
        let recovered = interrupted && self.wait_for(self.patient_deadline(), is_free).await?.is_some();
        match hang {
            Some(hang) if recovered => self.find(crate::model::Verdict::Fail, Vec::new(), hang),
            Some(hang) => return Err(Stop::Broke(hang)),
            None if recovered => {}
            None => return Err(Stop::Skip("the client blocks in a call, and cannot be interrupted".into())),
        }
        Ok(())
    }

    pub(super) fn link_has_ended(&self) -> bool {
        self.actors.get("broker").is_some_and(|&id| !self.peers[id].is_open())
            && self.driven.iter().all(|driven| driven.waiting.is_empty())
    }

    async fn type_line(&mut self, line: &str) -> Outcome<()> {
        self.require(true, "console")?;
        self.record.add(Instant::now(), Happening::Command { text: line.to_owned() });
        Ok(self.driven()?.device()?.write_console(line).await?)
    }

    async fn stimulate(&mut self) -> Outcome<()> {
        let board = self.driven()?.device()?.board();
        match board.release.as_ref().and_then(|release| release.stimulus.clone()) {
            None => Ok(()),
            Some(Stimulus::Console(line)) => self.type_line(&line).await,
            Some(Stimulus::Command(name)) => self.run_command(&name).await,
            Some(Stimulus::Publish { topic, payload }) => {
                let id = self.connection_of("broker", crate::scenario::action::Part::Broker).await?;
                let draft = Draft::plain(Kind::Publish)
                    .with("topic", Value::text(topic))
                    .with("payload", Value::text(payload));
                let publish = self.build(id, "broker", &draft)?;
                self.transmit(id, publish.encode());
                Ok(())
            }
        }
    }

    pub(super) async fn run_command(&mut self, name: &str) -> Outcome<()> {
        self.control(Control::Run(name)).await
    }

    async fn control(&mut self, control: Control<'_>) -> Outcome<()> {
        let (ability, text) = match control {
            Control::Start => (None, "starts the firmware".to_owned()),
            Control::Reset => (Some("reset"), "resets the device".to_owned()),
            Control::Halt => (Some("halt"), "halts the device".to_owned()),
            Control::Run(name) => (Some(name), format!("runs {name}")),
        };
        if let Some(ability) = ability
            && !self.driven()?.device()?.can(ability)
        {
            return Err(Stop::Skip(format!("needs {ability}")));
        }
        self.catch_up();
        self.record.action(format!("the harness {text}"));
        let links = self.peers.len();
        let driven = self.driven()?;
        let boots = matches!(
            control,
            Control::Start | Control::Reset | Control::Run("power_on" | "power_cycle" | "power")
        );
        let restarts = boots && (control != Control::Start || driven.restartable || driven.stopped);
        let Some(device) = driven.device.take() else { return Ok(()) };
        let mut outcome = Ok(());
        if restarts {
            // If the old run can be stopped first, any caller from here on is the new one. Otherwise callers are
            // turned away until the restart is over; a board takes longer than that to join its network.
            let stoppable = device.board().is_hosted() || device.can("halt");
            if stoppable && driven.release && !driven.stopped && !device.board().is_hosted() {
                outcome = device.halt().await;
            }
            while let Ok(tcp) = driven.callers.try_recv() {
                crate::link::listener::turn_away(tcp);
            }
            driven.stale = driven.release && !stoppable;
            (driven.calls, driven.stored_tls) = Default::default();
            let abandoned = std::mem::take(&mut driven.waiting);
            abandoned.into_iter().for_each(|id| self.hang_up(id, Closing::Reset));
        }
        self.driven()?.cut_below = links;
        let work = async {
            match control {
                Control::Start => device.start().await,
                Control::Reset => device.reset().await,
                Control::Halt => device.halt().await,
                Control::Run(name) => device.run(name).await,
            }
        };
        if outcome.is_ok() {
            outcome = self.meanwhile(work).await;
        } else {
            drop(work);
        }
        let driven = self.driven()?;
        driven.device = Some(device);
        driven.started |= boots;
        driven.stale &= !boots;
        driven.stopped =
            matches!(control, Control::Halt | Control::Run("power_off")) || driven.stopped && !boots;
        Ok(outcome?)
    }
}
