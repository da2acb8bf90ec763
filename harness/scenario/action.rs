//! What an actor does in a step, once the step's values are known.

use std::time::Duration;

use itertools::Itertools;

use super::draft::{Draft, Outgoing, tagged};
use super::expectation::{DeviceExpectation, Expectation, Marker, Receipt, Until};
use super::matcher::Pattern;
use super::options::{count, duration, settings, truth, word};
use crate::error::InputError;
use crate::spec::Role;
use crate::wire::{Kind, Value, Version};

#[rustfmt::skip]
pub const CONNECTION_VERBS: [&str; 16] = [
    "send", "publish", "expect", "receive", "await", "collect", "reject", "reset", "close", "mute", "stall",
    "throttle", "delay", "serve", "withhold", "resume",
];
pub const CLIENT_VERBS: [&str; 7] =
    ["connect", "open", "subscribe", "unsubscribe", "ping", "disconnect", "send_text"];
pub const BROKER_VERBS: [&str; 4] = ["accept", "grant", "refuse", "tls"];
#[rustfmt::skip]
pub const DEVICE_VERBS: [&str; 16] = [
    "connect", "publish", "picture", "subscribe", "unsubscribe", "ping", "disconnect", "auth", "status", "app",
    "online", "expect", "console", "reset", "halt", "start",
];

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
    Resume,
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
    Status,
    App {
        keepalive: Option<usize>,
    },
    Online(Draft),
    Expect(DeviceExpectation),
    Console(String),
    Reset,
    Halt,
    Start,
}

impl Action {
    pub fn parse(part: Part, value: &Value, version: Version) -> Result<Self, InputError> {
        let (verb, arguments) = tagged(value).ok_or_else(|| {
            InputError::new(format!("an actor takes one verb, not {value}"))
                .help("options such as `checks` and `as` go on their own line, level with the actor")
        })?;
        let (own, shared, whose): (&[&str], &[&str], _) = match part {
            Part::Client => (&CLIENT_VERBS, &CONNECTION_VERBS, "verb for a client"),
            Part::Broker => (&BROKER_VERBS, &CONNECTION_VERBS, "verb for the broker"),
            Part::Device => (&DEVICE_VERBS, &[], "verb for the device"),
        };
        if !own.contains(&verb) && !shared.contains(&verb) {
            return Err(InputError::unknown(whose, verb, own.iter().chain(shared).copied()));
        }
        if part == Part::Device {
            return DeviceAction::parse(verb, arguments, version).map(Self::Device);
        }
        let draft = |kind| Draft::new(kind, arguments);
        Ok(match verb {
            "send" | "send_text" if arguments.is_null() => {
                return Err(InputError::new("`send` needs a packet"));
            }
            "send" | "send_text" => Self::Send {
                packets: arguments.items().iter().map(Outgoing::parse).try_collect()?,
                text_frame: verb != "send",
            },
            "publish" => Self::Exchange(draft(Kind::Publish)?),
            "subscribe" => Self::Exchange(draft(Kind::Subscribe)?),
            "unsubscribe" => Self::Exchange(draft(Kind::Unsubscribe)?),
            "ping" => Self::Exchange(draft(Kind::Pingreq)?),
            "expect" => match Expectation::parse(arguments, version)? {
                Expectation::Connection(_) | Expectation::NoConnection(_) if part == Part::Client => {
                    return Err(InputError::new("only the broker that faces a device is dialled"));
                }
                expectation => Self::Expect(expectation),
            },
            "receive" => Self::Receive(Receipt::parse(arguments, version)?),
            "await" => Self::Await(Pattern::parse(arguments, version)?),
            "collect" => collect(arguments, version)?,
            "reject" => Self::Reject(Rejection::parse(arguments, part)?),
            "connect" => Self::Connect(draft(Kind::Connect)?),
            "open" if arguments.is_null() || arguments.as_str() == Some("websocket") => {
                Self::Open { websocket: !arguments.is_null() }
            }
            "open" => {
                return Err(InputError::new(format!("`open` takes `websocket` or nothing, not {arguments}")));
            }
            "disconnect" => Self::Disconnect(draft(Kind::Disconnect)?),
            "accept" => Self::Accept(draft(Kind::Connack)?),
            "grant" => Self::Grant(arguments.clone()),
            "tls" => Self::Tls(TlsSettings::parse(arguments)?),
            _ => Self::Fault(Fault::parse(verb, arguments)?),
        })
    }

    /// Builds each packet that it names, to find the fields that are wrong.
    pub(super) fn validate(&self, answer: Option<&Value>, version: Version) -> Result<(), InputError> {
        let build = |draft: &Draft| draft.build(version).map(drop);
        let outgoing =
            |packet: &Outgoing| if let Outgoing::Packet(draft) = packet { build(draft) } else { Ok(()) };
        match (self, answer) {
            (_, None) => {}
            (Self::Exchange(draft) | Self::Connect(draft), Some(answer)) => {
                drop(Pattern::new(Kind::ALL[draft.kind as usize + 1], answer, version)?);
            }
            _ => {
                return Err(InputError::new(
                    "`answer` goes with `connect`, `subscribe`, `unsubscribe` or `publish`",
                ));
            }
        }
        match self {
            Self::Send { packets, .. } => packets.iter().try_for_each(outgoing),
            Self::Exchange(draft) | Self::Connect(draft) | Self::Disconnect(draft) | Self::Accept(draft) => {
                build(draft)
            }
            Self::Device(
                DeviceAction::Request { draft, .. }
                | DeviceAction::Picture(draft)
                | DeviceAction::Online(draft),
            ) => build(draft),
            Self::Reject(rejection) => build(&rejection.twin).and_then(|()| outgoing(&rejection.bad)),
            Self::Grant(fields) => build(&Draft::new(Kind::Suback, fields)?),
            _ => Ok(()),
        }
    }

    /// Whether its outcome depends on the subject, so that it can check a rule.
    pub(super) fn can_fail(&self) -> bool {
        match self {
            Self::Device(action) => matches!(action, DeviceAction::Expect(_) | DeviceAction::Online(_)),
            _ => !matches!(self, Self::Send { .. } | Self::Fault(_) | Self::Disconnect(_) | Self::Tls(_)),
        }
    }
}

fn collect(arguments: &Value, version: Version) -> Result<Action, InputError> {
    let known: Vec<&str> = Kind::NAMES.into_iter().chain(Marker::SETTINGS).chain(["for"]).collect();
    settings("collect", arguments, &known)?;
    let Value::Map(map) = arguments else { return Err(InputError::new("`collect` needs a packet")) };
    let (packet, rest): (Vec<_>, Vec<_>) =
        map.clone().into_iter().partition(|(key, _)| Kind::named(key).is_some());
    let until = match map.get("for") {
        Some(period) => Until::Elapsed(duration(period)?),
        None => Until::Marker(Marker::parse(&Value::Map(rest.into_iter().collect()))?),
    };
    Ok(Action::Collect(Pattern::parse(&Value::Map(packet.into_iter().collect()), version)?, until))
}

impl Rejection {
    fn parse(arguments: &Value, part: Part) -> Result<Self, InputError> {
        let map = settings("reject", arguments, &["twin", "with", "bad", "violation"])?;
        let incomplete = || InputError::new("`reject` needs a valid `twin`, and either `with` or `bad`");
        let twin = Draft::parse(map.get("twin").ok_or_else(incomplete)?)?;
        if twin.kind == Kind::Disconnect || twin.kind == Kind::Connack && part == Part::Broker {
            return Err(InputError::new(format!("a {} cannot be a twin on the same connection", twin.kind))
                .help("send the valid one on an earlier connection, then `send` the bad one and `expect: close`"));
        }
        let bad = match (map.get("with"), map.get("bad")) {
            (Some(changes), None) => Outgoing::Packet(twin.changed(changes)?),
            (None, Some(bad)) => Outgoing::parse(bad)?,
            _ => return Err(incomplete()),
        };
        Ok(Self {
            twin,
            bad,
            is_violation: map.get("violation").map_or(Ok(true), |value| truth("violation", value))?,
        })
    }
}

impl Fault {
    fn parse(verb: &str, arguments: &Value) -> Result<Self, InputError> {
        let kind = |value: &Value| {
            let name = word(verb, value)?;
            Kind::named(&name).ok_or_else(|| InputError::unknown("packet type", &name, Kind::NAMES))
        };
        Ok(match verb {
            "throttle" => Self::Throttle(count(verb, arguments)?.max(1)),
            "delay" => Self::Delay(duration(arguments)?),
            "serve" => Self::Serve(arguments.is_null() || truth(verb, arguments)?),
            "withhold" if arguments.is_null() => {
                return Err(InputError::new("`withhold` needs a packet type"));
            }
            "withhold" => Self::Withhold(arguments.items().iter().map(kind).try_collect()?),
            _ if !arguments.is_null() => return Err(InputError::new(format!("`{verb}` takes nothing"))),
            "reset" => Self::Reset,
            "close" => Self::Close,
            "mute" => Self::Mute,
            "stall" => Self::Stall,
            "refuse" => Self::Refuse,
            _ => Self::Resume,
        })
    }
}

impl TlsSettings {
    fn parse(arguments: &Value) -> Result<Self, InputError> {
        let mut tls = Self::default();
        for (name, value) in
            &settings("tls", arguments, &["certificate", "version", "client_certificate", "cut"])?
        {
            match (name.as_str(), word(name, value)?.as_str()) {
                ("certificate", "valid") => {}
                ("certificate", "expired") => tls.certificate = Certificate::Expired,
                ("certificate", "wrong_name") => tls.certificate = Certificate::WrongName,
                ("certificate", "unknown_ca") => tls.certificate = Certificate::UnknownCa,
                ("certificate", other) => {
                    return Err(InputError::unknown(
                        "certificate",
                        other,
                        ["valid", "expired", "wrong_name", "unknown_ca"],
                    ));
                }
                ("version", "1.2") => tls.minor_version = Some(2),
                ("version", "1.3") => tls.minor_version = Some(3),
                ("version", other) => return Err(InputError::unknown("TLS version", other, ["1.2", "1.3"])),
                ("cut", _) => tls.cut = Some(count(name, value)?),
                _ => tls.client_certificate = truth(name, value)?,
            }
        }
        Ok(tls)
    }
}

impl DeviceAction {
    fn parse(verb: &str, arguments: &Value, version: Version) -> Result<Self, InputError> {
        Ok(match verb {
            "picture" => Self::Picture(Draft::new(
                Kind::Publish,
                &Value::Map(settings(verb, arguments, &["topic", "qos"])?),
            )?),
            "app" => {
                let map = settings(verb, arguments, &["keepalive"])?;
                Self::App {
                    keepalive: map.get("keepalive").map(|seconds| count("keepalive", seconds)).transpose()?,
                }
            }
            "online" => Self::Online(Draft::new(Kind::Connect, arguments)?),
            "expect" => Self::Expect(DeviceExpectation::parse(arguments, version)?),
            "console" => Self::Console(word(verb, arguments)?),
            "status" | "reset" | "halt" | "start" if !arguments.is_null() => {
                return Err(InputError::new(format!("`{verb}` takes nothing")));
            }
            "status" => Self::Status,
            "reset" => Self::Reset,
            "halt" => Self::Halt,
            "start" => Self::Start,
            _ => {
                let mut draft = Draft::new(Kind::named(verb).unwrap_or(Kind::Pingreq), arguments)?;
                let mut take = |name: &str| draft.fields.shift_remove(name).filter(|value| !value.is_null());
                let text = take("text").map_or(Ok(false), |value| truth("text", &value))?;
                let count = take("count").map(|value| count("count", &value)).transpose()?;
                let beyond_an_api = [
                    "id",
                    "dup",
                    "flags",
                    "length",
                    "trailing",
                    "truncate",
                    "connect_flags",
                    "level",
                    "protocol",
                ];
                if let Some(name) = beyond_an_api.iter().find(|name| draft.fields.contains_key(**name)) {
                    return Err(InputError::new(format!(
                        "`{name}` is the client's to choose, so a command cannot set it"
                    )));
                }
                Self::Request { draft, text, count }
            }
        })
    }
}
