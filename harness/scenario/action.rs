//! What an actor does in a step, once the step's values are known.

use std::time::Duration;

use super::arguments::{Reading, Settings, choice, count, known, truth, word};
use super::draft::{Draft, Outgoing};
use super::expectation::{DeviceExpectation, Expectation, Receipt, Until};
use super::pattern::Pattern;
use crate::error::InputError;
use crate::spec::Role;
use crate::wire::{Kind, Value, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Client,
    /// The harness's end of a device's connection.
    Broker,
    Device,
}

impl Part {
    pub fn of(actor: &str, subject: Role) -> Self {
        match (subject, actor) {
            (Role::Device, "device") => Self::Device,
            (Role::Device, "broker") => Self::Broker,
            _ => Self::Client,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    Send {
        packets: Vec<Outgoing>,
        text_frame: bool,
    },
    /// Sends a PUBLISH, SUBSCRIBE, UNSUBSCRIBE or PINGREQ and sees its exchange through.
    Exchange(Draft),
    Expect(Expectation),
    Receive(Receipt),
    Await(Pattern),
    Collect(Pattern, Until),
    Reject(Rejection),
    Fault(Fault),
    Connect(Draft),
    Open {
        websocket: bool,
    },
    Disconnect(Draft),
    Accept(Draft),
    Grant(Value),
    Tls(TlsSettings),
    WebSocket,
    Device(DeviceAction),
}

#[derive(Clone, Debug)]
pub struct Rejection {
    pub twin: Draft,
    pub bad: Outgoing,
    pub is_violation: bool,
}

#[derive(Clone, Debug)]
pub enum Fault {
    Reset,
    Close,
    Mute,
    Stall,
    Throttle(usize),
    Delay(Duration),
    Serve(bool),
    Withhold(Vec<Kind>),
    Refuse,
    Outage(Outage),
    Resume,
}

/// A way in which a device finds no broker, and gets no connection at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    ClosedPort,
    NoAnswer,
    UnknownName,
}

impl Outage {
    pub(super) const NAMES: [&str; 3] = ["closed_port", "no_answer", "unknown_name"];

    pub(super) fn read(value: &Value) -> Result<Self, InputError> {
        let all = [Self::ClosedPort, Self::NoAnswer, Self::UnknownName];
        choice("outage", &word("outage", value)?, &Vec::from_iter(Self::NAMES.into_iter().zip(all)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TlsSettings {
    pub certificate: Certificate,
    /// The minor version of TLS 1.x, where only one is offered.
    pub minor_version: Option<u8>,
    pub client_certificate: bool,
    pub cut: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Certificate {
    #[default]
    Valid,
    Expired,
    WrongName,
    UnknownCa,
}

#[derive(Clone, Debug)]
pub enum DeviceAction {
    /// Asks the client for that packet.
    Request {
        draft: Draft,
        text: bool,
        count: Option<usize>,
    },
    Picture(Draft),
    /// Has the message callback publish that from now on.
    OnMessage(Draft),
    Status,
    App {
        keepalive: Option<usize>,
    },
    Online(Draft),
    Routine,
    Outage,
    Expect(DeviceExpectation),
    Console(String),
    Reset,
    Halt,
    Start,
}

impl Action {
    /// Builds each packet that it names, to find the fields that are wrong.
    pub(super) fn build_packets(&self, version: Version) -> Result<(), InputError> {
        let build = |draft: &Draft| draft.build(version).map(drop);
        let outgoing =
            |packet: &Outgoing| if let Outgoing::Packet(draft) = packet { build(draft) } else { Ok(()) };
        match self {
            Self::Send { packets, .. } => packets.iter().try_for_each(outgoing),
            Self::Exchange(draft) | Self::Connect(draft) | Self::Disconnect(draft) | Self::Accept(draft) => {
                build(draft)
            }
            Self::Device(
                DeviceAction::Request { draft, .. }
                | DeviceAction::Picture(draft)
                | DeviceAction::OnMessage(draft)
                | DeviceAction::Online(draft),
            ) => build(draft),
            Self::Reject(rejection) => build(&rejection.twin).and_then(|()| outgoing(&rejection.bad)),
            Self::Grant(fields) => build(&Draft::new(Kind::Suback, fields)?),
            _ => Ok(()),
        }
    }

    /// Whether an acknowledgement comes of it, which `answer` can describe.
    pub fn is_answered(&self) -> bool {
        match self {
            Self::Exchange(draft) if draft.kind == Kind::Publish => {
                let number = |name: &str| draft.fields.get(name).and_then(Value::as_int);
                number("flags")
                    .map(|flags| flags >> 1 & 3)
                    .or(number("qos"))
                    .is_some_and(|qos| matches!(qos, 1 | 2))
            }
            other => matches!(other, Self::Exchange(_) | Self::Connect(_)),
        }
    }

    /// Whether the subject shows anything in it. Narrower than `can_fail`, by which stored files are accepted.
    pub fn gives_evidence(&self) -> bool {
        match self {
            Self::Exchange(_) => self.is_answered(),
            Self::Collect(..) => false,
            other => other.can_fail(),
        }
    }

    /// Whether its outcome depends on the subject, so that it can check a rule.
    pub(super) fn can_fail(&self) -> bool {
        match self {
            Self::Device(action) => matches!(
                action,
                DeviceAction::Expect(_)
                    | DeviceAction::Online(_)
                    | DeviceAction::Routine
                    | DeviceAction::Outage
            ),
            _ => !matches!(
                self,
                Self::Send { .. } | Self::Fault(_) | Self::Disconnect(_) | Self::Tls(_) | Self::WebSocket
            ),
        }
    }
}

impl Rejection {
    pub(super) const NAMES: [&str; 4] = ["twin", "with", "bad", "violation"];

    pub(super) fn read(settings: &Settings, part: Part) -> Reading<Self> {
        let incomplete = || InputError::new("`reject` needs a valid `twin`, and either `with` or `bad`");
        let twin = Draft::parse(known(settings.get("twin").ok_or_else(incomplete)?)?)?;
        if twin.kind == Kind::Disconnect || twin.kind == Kind::Connack && part == Part::Broker {
            let error = InputError::new(format!("a {} cannot be a twin on the same connection", twin.kind));
            let help =
                "send the valid one on an earlier connection, then `send` the bad one and `expect: close`";
            return Err(error.help(help).into());
        }
        let bad = match (settings.get("with"), settings.get("bad")) {
            (Some(changes), None | Some(Value::Unknown)) => Outgoing::Packet(twin.changed(changes)?),
            // With no change known, the twin is all that can be checked.
            (None, Some(Value::Unknown)) => Outgoing::Packet(twin.clone()),
            (None | Some(Value::Unknown), Some(bad)) => Outgoing::parse(bad)?,
            _ => return Err(incomplete().into()),
        };
        Ok(Self { twin, bad, is_violation: settings.read("violation", truth)?.unwrap_or(true) })
    }
}

impl TlsSettings {
    pub(super) const NAMES: [&str; 4] = ["certificate", "version", "client_certificate", "cut"];

    pub(super) fn read(settings: &Settings) -> Result<Self, InputError> {
        let certificates = [
            ("valid", Certificate::Valid),
            ("expired", Certificate::Expired),
            ("wrong_name", Certificate::WrongName),
            ("unknown_ca", Certificate::UnknownCa),
        ];
        let certificate =
            settings.read("certificate", word)?.map(|name| choice("certificate", &name, &certificates));
        let version = settings
            .read("version", word)?
            .map(|name| choice("TLS version", &name, &[("1.2", 2), ("1.3", 3)]));
        Ok(Self {
            certificate: certificate.transpose()?.unwrap_or_default(),
            minor_version: version.transpose()?,
            client_certificate: settings.read("client_certificate", truth)?.unwrap_or(false),
            cut: settings.read("cut", count)?,
        })
    }
}
