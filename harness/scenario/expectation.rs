//! What `expect`, `receive` and `collect` wait for.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use itertools::Itertools;
use regex::bytes::Regex;

use super::arguments::{Reading, Settings, count, duration, each_known, known, word};
use super::draft::tagged;
use super::matcher::{Matcher, regex};
use super::pattern::Pattern;
use crate::error::InputError;
use crate::wire::{Kind, Value, Version};

/// Of a connection.
#[derive(Clone, Debug)]
pub enum Expectation {
    Packet(Pattern),
    Next(Pattern),
    Close,
    /// Of packets, a close and silence only.
    AnyOf(Vec<Expectation>),
    AllOf(Vec<Pattern>),
    Silence(Duration),
    Open(Duration),
    Traffic(Duration),
    Nothing(Marker),
    Connection(Matcher),
    NoConnection(Duration),
}

/// The message whose arrival shows that nothing else is on its way.
#[derive(Clone, Debug, Default)]
pub struct Marker {
    pub from: Option<String>,
    pub topic: Option<Bytes>,
    pub qos: u8,
    pub quiet: Option<Duration>,
}

#[derive(Clone, Debug)]
pub enum Receipt {
    InOrder(Vec<Pattern>),
    AnyOrder(Vec<Pattern>),
    Nothing(Marker),
}

#[derive(Clone, Debug)]
pub enum Until {
    Elapsed(Duration),
    Marker(Marker),
}

/// Of a device's agent or console.
#[derive(Clone, Debug)]
pub enum DeviceExpectation {
    /// `ok` is None where either will do.
    Reply {
        ok: Option<bool>,
        fields: Matcher,
    },
    Message(Pattern),
    Messages(Handover),
    Nothing,
    Lost,
    Console(Regex),
    AnyOf(Vec<DeviceExpectation>),
}

/// All that a client may hand to its application.
#[derive(Clone, Debug)]
pub struct Handover {
    pub due: Vec<Pattern>,
    pub is_in_order: bool,
    /// Each of these may come once, at any place.
    pub perhaps: Vec<Pattern>,
}

impl Handover {
    fn parse(value: &Value, version: Version) -> Result<Self, InputError> {
        let patterns = |list: &Value| each_known(list, |fields| Pattern::new(Kind::Publish, fields, version));
        if let Value::List(_) = value {
            return Ok(Self { due: patterns(value)?, is_in_order: true, perhaps: Vec::new() });
        }
        Settings::parse("messages", value, &["all_of", "perhaps"])?;
        let [due, perhaps] = ["all_of", "perhaps"].map(|name| patterns(&value.member(name)));
        Ok(Self { due: due?, is_in_order: false, perhaps: perhaps? })
    }
}

fn split(value: &Value) -> Result<(&str, &Value), InputError> {
    tagged(value).ok_or_else(|| {
        InputError::new(format!("one thing to expect is needed here, not {value}"))
            .help("a packet's fields go inside its type: { publish: { topic: a } }")
    })
}

impl Expectation {
    /// Beside the types of packet.
    #[rustfmt::skip]
    pub(super) const FORMS: [&str; 10] = [
        "next", "close", "any_of", "all_of", "silence", "open", "traffic", "nothing", "connection", "no_connection",
    ];

    pub(super) fn parse(value: &Value, version: Version) -> Reading<Self> {
        let (form, argument) = split(value)?;
        let period = || Reading::Ok(duration(known(argument)?)?);
        Ok(match form {
            "next" => Self::Next(Pattern::parse(known(argument)?, version)?),
            "close" => Self::Close,
            "any_of" => {
                let choices = each_known(argument, |choice| Self::parse(choice, version))?;
                let can_be_chosen =
                    |choice: &Self| matches!(choice, Self::Packet(_) | Self::Close | Self::Silence(_));
                if argument.items().is_empty() || !choices.iter().all(can_be_chosen) {
                    return Err(
                        InputError::new("`any_of` takes a list of packets, `close` and `silence`").into()
                    );
                }
                Self::AnyOf(choices)
            }
            "all_of" => Self::AllOf(each_known(argument, |item| Pattern::parse(item, version))?),
            "silence" => Self::Silence(period()?),
            "open" => Self::Open(period()?),
            "traffic" => Self::Traffic(period()?),
            "nothing" => Self::Nothing(Marker::parse(argument)?),
            "connection" => {
                let names = ["handshake", "version", "server_name", "client_certificate", "subprotocol"];
                let fields = Value::Map(Settings::parse(form, argument, &names)?.0);
                Self::Connection(Matcher::Fields(Matcher::fields(&fields)?))
            }
            "no_connection" => Self::NoConnection(period()?),
            _ if Kind::named(form).is_some() => Self::Packet(Pattern::parse(value, version)?),
            _ => {
                let forms = Kind::NAMES.into_iter().chain(Self::FORMS);
                return Err(InputError::unknown("thing to expect", form, forms).into());
            }
        })
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Packet(pattern) | Self::Next(pattern) => write!(f, "{pattern}"),
            Self::Close => f.write_str("a close"),
            Self::AnyOf(choices) => write!(f, "{}", choices.iter().format(", or ")),
            Self::AllOf(patterns) => write!(f, "{}", patterns.iter().format(", and ")),
            Self::Silence(period) => write!(f, "silence for {period:?}"),
            Self::Open(period) => write!(f, "the connection to stay open for {period:?}"),
            Self::Traffic(_) => f.write_str("a packet of any type"),
            Self::Nothing(_) => f.write_str("nothing before the marker"),
            Self::Connection(_) => f.write_str("a connection"),
            Self::NoConnection(period) => write!(f, "no connection for {period:?}"),
        }
    }
}

impl Marker {
    pub(super) const SETTINGS: [&str; 4] = ["from", "topic", "qos", "quiet"];

    pub(super) fn parse(value: &Value) -> Result<Self, InputError> {
        let settings = Settings::parse("nothing", value, &Self::SETTINGS)?;
        Ok(Self {
            from: settings.read("from", word)?,
            topic: settings.read("topic", word)?.map(Bytes::from),
            qos: settings.read("qos", count)?.unwrap_or(0).min(2) as u8,
            quiet: settings.read("quiet", |_, quiet| duration(quiet))?,
        })
    }
}

impl Receipt {
    pub(super) fn parse(value: &Value, version: Version) -> Result<Self, InputError> {
        let patterns = |list: &[Value]| {
            list.iter().map(|fields| Pattern::new(Kind::Publish, fields, version)).try_collect()
        };
        match (tagged(value), value) {
            (Some(("nothing", marker)), _) => Marker::parse(marker).map(Self::Nothing),
            (Some(("all_of", list)), _) => patterns(list.items()).map(Self::AnyOrder),
            (_, Value::List(list)) => patterns(list).map(Self::InOrder),
            _ => patterns(std::slice::from_ref(value)).map(Self::InOrder),
        }
    }
}

impl DeviceExpectation {
    pub(super) const FORMS: [&str; 9] =
        ["ok", "error", "done", "message", "messages", "nothing", "lost", "console", "any_of"];

    pub(super) fn parse(value: &Value, version: Version) -> Reading<Self> {
        let (form, argument) = split(value)?;
        Ok(match form {
            "ok" | "error" | "done" => Self::Reply {
                ok: (form != "done").then_some(form == "ok"),
                fields: Matcher::Fields(Matcher::fields(argument)?),
            },
            "message" => Self::Message(Pattern::new(Kind::Publish, argument, version)?),
            "messages" => Self::Messages(Handover::parse(argument, version)?),
            "nothing" => Self::Nothing,
            "lost" => Self::Lost,
            "console" => Self::Console(regex(known(argument)?)?),
            "any_of" => {
                let choices = each_known(argument, |choice| Self::parse(choice, version))?;
                if argument.items().is_empty()
                    || choices
                        .iter()
                        .any(|choice| matches!(choice, Self::Nothing | Self::Messages(_) | Self::AnyOf(_)))
                {
                    let message = "`any_of` takes a list of replies, messages, `lost` and console lines";
                    return Err(InputError::new(message).into());
                }
                Self::AnyOf(choices)
            }
            _ => return Err(InputError::unknown("thing to expect of a device", form, Self::FORMS).into()),
        })
    }
}

impl fmt::Display for DeviceExpectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reply { ok: Some(true), .. } => f.write_str("the call to succeed"),
            Self::Reply { ok: Some(false), .. } => f.write_str("the call to report an error"),
            Self::Reply { ok: None, .. } => f.write_str("the call to return"),
            Self::Message(pattern) => write!(f, "the application to be given {pattern}"),
            Self::Messages(_) => f.write_str("these messages for the application, and no other"),
            Self::Nothing => f.write_str("no message for the application"),
            Self::Lost => f.write_str("the client to report the lost connection"),
            Self::Console(regex) => write!(f, "a console line matching /{regex}/"),
            Self::AnyOf(choices) => write!(f, "{}", choices.iter().format(", or ")),
        }
    }
}
