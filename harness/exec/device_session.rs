//! A case's hold on its device: whether it runs, and how its calls to the harness are taken.

use std::future::pending;

use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::agent_words::Arguments;
use super::stop::{StepResult, Stop};
use crate::device::{Device, DeviceEvent};
use crate::error::RigError;
use crate::link::Acceptor;
use crate::link::credentials::Credentials;
use crate::link::dns::{NameSwitch, Withdrawal};
use crate::link::listener::{DeviceListener, ShutPort, turn_away};
use crate::link::websocket::Quirks;
use crate::rig::Boot;
use crate::scenario::action::{Outage, TlsSettings};

/// A device that is ready for a case, and the way in which it reaches the harness.
pub struct AttachedDevice<'a> {
    pub device: &'a mut Device,
    pub listener: &'a DeviceListener,
    pub names: Option<&'a NameSwitch>,
    pub callers: &'a mut mpsc::Receiver<TcpStream>,
    /// What the agent is told to dial.
    pub host: &'a str,
    pub port: u16,
    pub credentials: &'a Credentials,
}

/// What the harness does to a device from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation<'a> {
    Start,
    Reset,
    Halt,
    /// A rig's command, and arguments to add to it.
    Run(&'a str, &'a [String]),
}

impl Operation<'_> {
    fn boots(self) -> bool {
        matches!(self, Self::Start | Self::Reset | Self::Run("power_on" | "power_cycle" | "power", _))
    }

    pub async fn perform(self, device: &mut Device) -> Result<(), RigError> {
        match self {
            Self::Start => device.start().await,
            Self::Reset => device.reset().await,
            Self::Halt => device.halt().await,
            Self::Run(name, arguments) => device.run_with(name, arguments).await,
        }
    }
}

pub enum DeviceInput {
    Caller(TcpStream),
    Event(Instant, DeviceEvent),
}

pub enum Admission {
    Accept(Acceptor),
    /// A step has the broker refuse connections.
    Refuse,
    /// The caller is the firmware as it ran before this case started it.
    Ignore,
}

pub struct DeviceSession<'a> {
    /// Away during an operation.
    device: Option<&'a mut Device>,
    listener: &'a DeviceListener,
    shut_port: Option<ShutPort<'a>>,
    names: Option<&'a NameSwitch>,
    withdrawal: Option<Withdrawal<'a>>,
    has_unknown_name: bool,
    callers: &'a mut mpsc::Receiver<TcpStream>,
    host: &'a str,
    port: u16,
    credentials: &'a Credentials,
    release: bool,
    /// Starting a shipped image boots it afresh, and does not merely wait for it.
    restartable: bool,
    stale: bool,
    started: bool,
    stopped: bool,
    refusing: bool,
    acceptor: Acceptor,
    tls: Option<TlsSettings>,
    has_credentials: bool,
    websocket: bool,
}

impl<'a> DeviceSession<'a> {
    pub fn new(attached: AttachedDevice<'a>) -> Self {
        let AttachedDevice { device, listener, names, callers, host, port, credentials } = attached;
        let release = device.hello().is_none();
        let boot = device.board().release.as_ref().and_then(|settings| settings.start.as_ref());
        let restartable = release && boot.map_or(device.can("reset"), |boot| *boot != Boot::Wait);
        Self {
            websocket: device.board().websocket,
            device: Some(device),
            listener,
            shut_port: None,
            names,
            withdrawal: None,
            has_unknown_name: false,
            callers,
            host,
            port,
            credentials,
            release,
            restartable,
            stale: restartable,
            started: false,
            stopped: false,
            refusing: false,
            acceptor: credentials.usual(),
            tls: None,
            has_credentials: false,
        }
    }

    pub fn device(&mut self) -> StepResult<&mut Device> {
        self.device.as_deref_mut().ok_or_else(|| RigError::new("the device is busy").into())
    }

    /// It is a shipped image, with no agent.
    pub fn is_release(&self) -> bool {
        self.release
    }

    pub fn has_started(&self) -> bool {
        self.started
    }

    /// It is halted, or its power or network may be off, so it cannot be expected to answer.
    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    /// The pattern that tells a shipped image's connections from strangers'.
    pub fn client_id(&self) -> Option<String> {
        self.device.as_ref().filter(|_| self.release)?.board().release.as_ref()?.client_id.clone()
    }

    /// The keys that tell an agent where to dial.
    pub fn address(&self) -> Arguments {
        let mut keys = Arguments::default();
        // Longer than DNS allows, so that a resolver gives up at once and no query leaves the rig.
        let unknown = || "no-such-broker.".repeat(17) + "invalid";
        let host = if self.has_unknown_name { unknown() } else { self.host.to_owned() };
        keys.word("host", host).word("port", self.port);
        keys
    }

    /// Cancel-safe.
    pub async fn next_input(&mut self) -> DeviceInput {
        let event = async {
            match &mut self.device {
                Some(device) => device.event().await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            Some(tcp) = self.callers.recv() => DeviceInput::Caller(tcp),
            (at, event) = event => DeviceInput::Event(at.into(), event),
        }
    }

    pub fn admission(&self) -> Admission {
        match (self.stale, self.refusing) {
            (true, _) => Admission::Ignore,
            (false, true) => Admission::Refuse,
            (false, false) => {
                let lenient = Quirks { needs_no_subprotocol: true, ..Quirks::default() };
                Admission::Accept(Acceptor {
                    websocket: self.websocket.then_some(lenient),
                    ..self.acceptor.clone()
                })
            }
        }
    }

    pub fn set_refusing(&mut self, refusing: bool) {
        self.refusing = refusing;
    }

    pub fn begin_outage(&mut self, outage: Outage) -> StepResult<()> {
        self.end_outage();
        match outage {
            Outage::UnknownName if self.release => {
                let names = self.names.ok_or_else(|| Stop::needs("`dns` in the rig, for one board"))?;
                self.withdrawal = Some(names.withdraw());
            }
            Outage::UnknownName => self.has_unknown_name = true,
            _ if self.listener.is_shared() => return Err(Stop::needs("a port that no other board dials")),
            Outage::ClosedPort => self.shut_port = Some(self.listener.close_port()?),
            Outage::NoAnswer => self.shut_port = Some(self.listener.ignore_calls()?),
        }
        Ok(())
    }

    pub fn end_outage(&mut self) {
        (self.shut_port, self.withdrawal, self.has_unknown_name) = (None, None, false);
    }

    pub fn use_tls(&mut self, settings: TlsSettings) -> StepResult<()> {
        self.acceptor = self.credentials.acceptor(&settings).map_err(Stop::Skip)?;
        self.tls = Some(settings);
        Ok(())
    }

    pub fn use_websocket(&mut self) {
        self.websocket = true;
    }

    pub fn wants_websocket(&self) -> bool {
        self.websocket
    }

    pub fn accepts_tls(&self) -> bool {
        self.acceptor.tls.is_some()
    }

    /// A step has asked for TLS.
    pub fn wants_tls(&self) -> bool {
        self.tls.is_some()
    }

    /// The certificates and keys that the agent has yet to be given since it booted.
    pub fn missing_credentials(&mut self) -> Result<Vec<(&'static str, Vec<u8>)>, RigError> {
        match &self.tls {
            Some(tls) if !std::mem::replace(&mut self.has_credentials, true) => {
                self.credentials.for_agent(tls.client_certificate)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Takes connections as before any step.
    pub fn accept_as_usual(&mut self) {
        self.end_outage();
        (self.refusing, self.tls, self.acceptor) = (false, None, self.credentials.usual());
    }

    pub fn restarts(&self, operation: Operation) -> bool {
        operation.boots() && (operation != Operation::Start || self.restartable || self.stopped)
    }

    /// If the old run can be stopped first, any caller from then on is the new one. Otherwise callers are ignored
    /// until the restart is over; a board takes longer than that to join its network.
    pub async fn end_old_run(&mut self) -> StepResult<()> {
        let runs_by_itself = self.release && !self.stopped;
        let device = self.device()?;
        let (hosted, can_halt) = (device.board().is_hosted(), device.can("halt"));
        if runs_by_itself && can_halt && !hosted {
            device.halt().await?;
        }
        while let Ok(tcp) = self.callers.try_recv() {
            turn_away(tcp);
        }
        (self.stale, self.has_credentials) = (self.release && !hosted && !can_halt, false);
        Ok(())
    }

    /// The device goes away for an operation, so that its connections can be served meanwhile.
    pub fn lend(&mut self) -> Option<&'a mut Device> {
        self.device.take()
    }

    pub fn take_back(&mut self, device: &'a mut Device, after: Operation) {
        self.device = Some(device);
        self.started |= after.boots();
        self.stale &= !after.boots();
        self.stopped = matches!(after, Operation::Halt | Operation::Run("power_off", _))
            || self.stopped && !after.boots();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::OpenOptions;
    use crate::rig::DeviceSpec;

    #[tokio::test]
    async fn a_halted_device_is_restarted_and_given_its_credentials_again() {
        let spec = DeviceSpec::from_address("virtual:camera").unwrap();
        let device = &mut Device::open(&spec, &OpenOptions::default()).await.unwrap();
        let (callers, credentials) =
            (&mut mpsc::channel(1).1, &Credentials::made_up(Default::default(), "127.0.0.1").unwrap());
        let listener = &DeviceListener::open(([127, 0, 0, 1], 0).into(), Default::default()).unwrap();
        let mut session = DeviceSession::new(AttachedDevice {
            device,
            listener,
            names: None,
            callers,
            host: "",
            port: 0,
            credentials,
        });
        session.use_tls(TlsSettings::default()).unwrap();
        assert_eq!([(); 2].map(|()| session.missing_credentials().unwrap().len()), [1, 0]);
        assert!(!session.restarts(Operation::Start));

        let device = session.lend().unwrap();
        assert!(session.device().is_err());
        session.take_back(device, Operation::Halt);
        assert!(session.is_stopped() && session.restarts(Operation::Start));
        session.end_old_run().await.unwrap();
        assert_eq!(session.missing_credentials().unwrap().len(), 1);

        session.set_refusing(true);
        assert!(matches!(session.admission(), Admission::Refuse));
        session.accept_as_usual();
        assert!(matches!(session.admission(), Admission::Accept(Acceptor { tls: None, .. })));
    }
}
