//! The table of verbs. The parser, the checker and the JSON Schema all come from it.

use itertools::Itertools;

use super::action::{Action, DeviceAction, Fault, Outage, Part, Rejection, TlsSettings};
use super::arguments::{Reading, Settings, count, duration, each_known, if_known, known, line, truth, word};
use super::draft::{Draft, Outgoing, tagged};
use super::expectation::{DeviceExpectation, Expectation, Marker, Receipt, Until};
use super::pattern::Pattern;
use super::scope::Scope;
use super::template::Template;
use crate::error::InputError;
use crate::wire::{Kind, Value, Version};

pub(super) struct Verb {
    pub name: &'static str,
    pub actors: &'static [Part],
    pub takes: Takes,
    /// One sentence, which an editor shows.
    pub does: &'static str,
    /// Whether it can be a client's first step.
    pub dials: bool,
    /// The packet that the option `answer` describes.
    pub answer: Option<Kind>,
}

/// What a verb's arguments are, and how they become its action.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    Nothing(fn() -> Action),
    /// The fields of a packet that the actor sends.
    Fields(Kind, fn(Draft) -> Action),
    /// The fields of a packet that the device's client is asked to send.
    Request(Kind),
    /// A map with these keys.
    Settings(&'static [&'static str], fn(Settings, &Call) -> Reading<Action>),
    Other(Shape, fn(&Call) -> Reading<Action>),
}

/// What an editor should suggest for arguments that have a reader of their own.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Scalar,
    Words(&'static [&'static str]),
    Packets,
    Fields(Kind),
    Expectation,
    DeviceExpectation,
}

const CLIENT: &[Part] = &[Part::Client];
const BROKER: &[Part] = &[Part::Broker];
const CONNECTION: &[Part] = &[Part::Client, Part::Broker];
const DEVICE: &[Part] = &[Part::Device];

/// What a request to the device takes beside the fields of its packet.
pub(super) const REQUEST_SETTINGS: [&str; 2] = ["text", "count"];
const BEYOND_AN_API: [&str; 9] =
    ["id", "dup", "flags", "length", "trailing", "truncate", "connect_flags", "level", "protocol"];

#[rustfmt::skip]
pub(super) static VERBS: &[Verb] = &[
    verb("connect", CLIENT, "Connects, and expects to be accepted.",
        Takes::Fields(Kind::Connect, Action::Connect)).dials().answered_by(Kind::Connack),
    verb("open", CLIENT, "Opens a connection and sends nothing.",
        Takes::Other(Shape::Words(&["websocket"]), open)).dials(),
    verb("subscribe", CLIENT, "Subscribes, and expects the grant.",
        Takes::Fields(Kind::Subscribe, Action::Exchange)).answered_by(Kind::Suback),
    verb("unsubscribe", CLIENT, "Unsubscribes, and expects the UNSUBACK.",
        Takes::Fields(Kind::Unsubscribe, Action::Exchange)).answered_by(Kind::Unsuback),
    verb("ping", CLIENT, "Pings, and expects the PINGRESP.",
        Takes::Fields(Kind::Pingreq, Action::Exchange)).answered_by(Kind::Pingresp),
    verb("disconnect", CLIENT, "Sends DISCONNECT and closes.",
        Takes::Fields(Kind::Disconnect, Action::Disconnect)),

    verb("accept", BROKER, "Takes the device's next CONNECT, and answers with this CONNACK.",
        Takes::Fields(Kind::Connack, Action::Accept)),
    verb("grant", BROKER, "Acknowledges the device's SUBSCRIBE or UNSUBSCRIBE.",
        Takes::Other(Shape::Fields(Kind::Suback), |call| Ok(Action::Grant(call.arguments.clone())))),
    verb("refuse", BROKER, "Resets each new connection at once.",
        Takes::Nothing(|| Action::Fault(Fault::Refuse))),
    verb("outage", BROKER, "Closes the port, leaves calls unanswered, or gives a name that does not resolve.",
        Takes::Other(Shape::Words(&Outage::NAMES), |call| Ok(Action::Fault(Fault::Outage(Outage::read(call.arguments)?))))),
    verb("tls", BROKER, "Speaks TLS on later connections.",
        Takes::Settings(&TlsSettings::NAMES, |settings, _| Ok(Action::Tls(TlsSettings::read(&settings)?)))),
    verb("websocket", BROKER, "Speaks WebSocket on later connections.", Takes::Nothing(|| Action::WebSocket)),

    verb("send", CONNECTION, "Sends a packet, or a list of them in one write, and waits for nothing.",
        Takes::Other(Shape::Packets, |call| send(call, false))),
    verb("send_text", CONNECTION, "Sends a packet in a WebSocket text frame.",
        Takes::Other(Shape::Packets, |call| send(call, true))),
    verb("publish", CONNECTION, "Publishes, and completes the QoS exchange.",
        Takes::Fields(Kind::Publish, Action::Exchange)).answered_by(Kind::Puback),
    verb("expect", CONNECTION, "Takes the oldest unread packet or event of that type, which must match.",
        Takes::Other(Shape::Expectation, expect)),
    verb("receive", CONNECTION, "Expects a PUBLISH, and completes its exchange.",
        Takes::Other(Shape::Fields(Kind::Publish), |call| Ok(Action::Receive(call.read(Receipt::parse)?)))),
    verb("await", CONNECTION, "Waits for a packet that matches, passing over the others.",
        Takes::Other(Shape::Packets, |call| Ok(Action::Await(call.read(Pattern::parse)?)))),
    verb("collect", CONNECTION, "Gathers every packet that matches, for a time or until a marker.",
        Takes::Other(Shape::Packets, collect)),
    verb("reject", CONNECTION, "Sends a valid twin, then the bad packet, and expects a close.",
        Takes::Settings(&Rejection::NAMES, |settings, call| Rejection::read(&settings, call.part).map(Action::Reject)))
        .dials(),
    verb("reset", CONNECTION, "Ends the connection by a TCP reset.",
        Takes::Nothing(|| Action::Fault(Fault::Reset))),
    verb("close", CONNECTION, "Ends the connection by FIN.",
        Takes::Nothing(|| Action::Fault(Fault::Close))),
    verb("mute", CONNECTION, "Sends nothing more.",
        Takes::Nothing(|| Action::Fault(Fault::Mute))),
    verb("stall", CONNECTION, "Stops reading.",
        Takes::Nothing(|| Action::Fault(Fault::Stall))),
    verb("throttle", CONNECTION, "Reads this many bytes each millisecond.",
        Takes::Other(Shape::Scalar, |call| Ok(Action::Fault(Fault::Throttle(count("throttle", call.arguments)?.max(1)))))),
    verb("delay", CONNECTION, "Delays everything that this end writes.",
        Takes::Other(Shape::Scalar, |call| Ok(Action::Fault(Fault::Delay(duration(call.arguments)?))))),
    verb("serve", CONNECTION, "Acknowledges whatever arrives from now on.",
        Takes::Other(Shape::Scalar, serve)),
    verb("withhold", CONNECTION, "Leaves out automatic or tapped packets of these types.",
        Takes::Other(Shape::Words(&Kind::NAMES), withhold)),
    verb("resume", CONNECTION, "Ends mute, stall, throttle, delay, withhold, refuse and outage.",
        Takes::Nothing(|| Action::Fault(Fault::Resume))),

    verb("connect", DEVICE, "Has the device connect.", Takes::Request(Kind::Connect)),
    verb("publish", DEVICE, "Has the device publish.", Takes::Request(Kind::Publish)),
    verb("picture", DEVICE, "Has the device publish a picture.", Takes::Settings(&["topic", "qos"], picture)),
    verb("on_message", DEVICE, "Has the device publish this from inside its callback, for each message that it is handed.",
        Takes::Settings(&["topic", "payload", "qos", "retain"], on_message)),
    verb("subscribe", DEVICE, "Has the device subscribe.", Takes::Request(Kind::Subscribe)),
    verb("unsubscribe", DEVICE, "Has the device unsubscribe.", Takes::Request(Kind::Unsubscribe)),
    verb("ping", DEVICE, "Has the device ping.", Takes::Request(Kind::Pingreq)),
    verb("disconnect", DEVICE, "Has the device disconnect.", Takes::Request(Kind::Disconnect)),
    verb("auth", DEVICE, "Has the device authenticate again.", Takes::Request(Kind::Auth)),
    verb("status", DEVICE, "Asks the agent for its free heap and the state of its network.",
        Takes::Nothing(|| Action::Device(DeviceAction::Status))),
    verb("app", DEVICE, "Starts the firmware's own application.", Takes::Settings(&["keepalive"], app)),
    verb("online", DEVICE, "Has the device connect and subscribe, and serves it.",
        Takes::Fields(Kind::Connect, |draft| Action::Device(DeviceAction::Online(draft)))),
    verb("routine", DEVICE, "Serves a shipped image through a boot, a stimulus and, if it sleeps, some wakes.",
        Takes::Nothing(|| Action::Device(DeviceAction::Routine))),
    verb("outage", DEVICE, "Makes events while the broker is away, and expects them afterwards, once and in order.",
        Takes::Nothing(|| Action::Device(DeviceAction::Outage))),
    verb("expect", DEVICE, "Takes the device's next reply, message or console line, which must match.",
        Takes::Other(Shape::DeviceExpectation, expect_of_device)),
    verb("console", DEVICE, "Writes a line to the device's console.",
        Takes::Other(Shape::Scalar, |call| Ok(Action::Device(DeviceAction::Console(line("console", call.arguments)?))))),
    verb("reset", DEVICE, "Resets the device.", Takes::Nothing(|| Action::Device(DeviceAction::Reset))),
    verb("halt", DEVICE, "Stops the device's processor.", Takes::Nothing(|| Action::Device(DeviceAction::Halt))),
    verb("start", DEVICE, "Starts the device in the rig's way.", Takes::Nothing(|| Action::Device(DeviceAction::Start))),
];

const fn verb(name: &'static str, actors: &'static [Part], does: &'static str, takes: Takes) -> Verb {
    Verb { name, actors, takes, does, dials: false, answer: None }
}

impl Verb {
    const fn dials(self) -> Self {
        Self { dials: true, ..self }
    }

    const fn answered_by(self, kind: Kind) -> Self {
        Self { answer: Some(kind), ..self }
    }
}

/// A verb with its arguments, as one actor uses it.
pub(super) struct Call<'a> {
    pub verb: &'static Verb,
    part: Part,
    arguments: &'a Value,
    version: Version,
}

impl<'a> Call<'a> {
    /// From `VERB` or `{ VERB: ARGUMENTS }`.
    pub fn parse(part: Part, value: &'a Value, version: Version) -> Result<Self, InputError> {
        let (name, arguments) = tagged(value).ok_or_else(|| {
            InputError::new(format!("an actor takes one verb, not {value}"))
                .help("options such as `checks` and `as` go on their own line, level with the actor")
        })?;
        let verbs = VERBS.iter().filter(|verb| verb.actors.contains(&part));
        let verb = verbs.clone().find(|verb| verb.name == name).ok_or_else(|| {
            let whose = match part {
                Part::Client => "verb for a client",
                Part::Broker => "verb for the broker",
                Part::Device => "verb for the device",
            };
            InputError::unknown(whose, name, verbs.map(|verb| verb.name))
        })?;
        Ok(Self { verb, part, arguments, version })
    }

    /// None if it hangs on a value that only a run will give.
    pub fn action(&self) -> Result<Option<Action>, InputError> {
        if_known(known(self.arguments).and_then(|arguments| match self.verb.takes {
            Takes::Nothing(action) if arguments.is_null() => Ok(action()),
            Takes::Nothing(_) => Err(InputError::new(format!("`{}` takes nothing", self.verb.name)).into()),
            Takes::Fields(kind, action) => Ok(action(Draft::new(kind, arguments)?)),
            Takes::Request(kind) => Ok(request(Draft::new(kind, arguments)?)?),
            Takes::Settings(names, read) => read(Settings::parse(self.verb.name, arguments, names)?, self),
            Takes::Other(_, read) => read(self),
        }))
    }

    fn read<T>(&self, reader: fn(&Value, Version) -> T) -> T {
        reader(self.arguments, self.version)
    }
}

impl Action {
    /// What an actor is to do, now that its step has been reached.
    pub fn evaluate(part: Part, what: &Template, scope: &mut Scope) -> Result<Self, InputError> {
        let value = what.eval_arguments(scope)?;
        let action = Call::parse(part, &value, scope.version)?.action()?;
        let mut action =
            action.ok_or_else(|| InputError::new("this step uses a value that is known only in a run"))?;
        action.settle_wildcards(scope);
        Ok(action)
    }
}

fn open(call: &Call) -> Reading<Action> {
    match call.arguments {
        Value::Null => Ok(Action::Open { websocket: false }),
        way if way.as_str() == Some("websocket") => Ok(Action::Open { websocket: true }),
        other => Err(InputError::new(format!("`open` takes `websocket` or nothing, not {other}")).into()),
    }
}

fn send(call: &Call, text_frame: bool) -> Reading<Action> {
    if call.arguments.is_null() {
        return Err(InputError::new("`send` needs a packet").into());
    }
    Ok(Action::Send { packets: each_known(call.arguments, Outgoing::parse)?, text_frame })
}

fn expect(call: &Call) -> Reading<Action> {
    match call.read(Expectation::parse)? {
        Expectation::Connection(_) | Expectation::NoConnection(_) if call.part == Part::Client => {
            Err(InputError::new("only the broker that faces a device is dialled").into())
        }
        expectation => Ok(Action::Expect(expectation)),
    }
}

fn collect(call: &Call) -> Reading<Action> {
    let names = Kind::NAMES.into_iter().chain(Marker::SETTINGS).chain(["for"]).collect_vec();
    Settings::parse("collect", call.arguments, &names)?;
    let Value::Map(map) = call.arguments else {
        return Err(InputError::new("`collect` needs a packet").into());
    };
    let (packet, rest): (Vec<_>, Vec<_>) =
        map.clone().into_iter().partition(|(key, _)| Kind::named(key).is_some());
    let pattern = Pattern::parse(&Value::Map(packet.into_iter().collect()), call.version)?;
    let until = match map.get("for") {
        Some(period) => Until::Elapsed(duration(known(period)?)?),
        None => Until::Marker(Marker::parse(&Value::Map(rest.into_iter().collect()))?),
    };
    Ok(Action::Collect(pattern, until))
}

fn serve(call: &Call) -> Reading<Action> {
    Ok(Action::Fault(Fault::Serve(call.arguments.is_null() || truth("serve", call.arguments)?)))
}

fn withhold(call: &Call) -> Reading<Action> {
    if call.arguments.is_null() {
        return Err(InputError::new("`withhold` needs a packet type").into());
    }
    let kind = |value: &Value| {
        let name = word("withhold", value)?;
        Kind::named(&name).ok_or_else(|| InputError::unknown("packet type", &name, Kind::NAMES))
    };
    Ok(Action::Fault(Fault::Withhold(each_known(call.arguments, kind)?)))
}

fn request(mut draft: Draft) -> Result<Action, InputError> {
    let given = REQUEST_SETTINGS.iter().filter_map(|name| draft.fields.shift_remove_entry(*name));
    let settings = Settings(given.filter(|(_, value)| !value.is_null()).collect());
    let (text, count) = (settings.read("text", truth)?.unwrap_or(false), settings.read("count", count)?);
    let is_set = |name: &&&str| draft.fields.get(**name).is_some_and(|value| !value.is_unknown());
    if let Some(name) = BEYOND_AN_API.iter().find(is_set) {
        return Err(InputError::new(format!(
            "`{name}` is the client's to choose, so a command cannot set it"
        )));
    }
    Ok(Action::Device(DeviceAction::Request { draft, text, count }))
}

fn picture(settings: Settings, _: &Call) -> Reading<Action> {
    Ok(Action::Device(DeviceAction::Picture(Draft::new(Kind::Publish, &Value::Map(settings.0))?)))
}

fn on_message(settings: Settings, _: &Call) -> Reading<Action> {
    Ok(Action::Device(DeviceAction::OnMessage(Draft::new(Kind::Publish, &Value::Map(settings.0))?)))
}

fn app(settings: Settings, _: &Call) -> Reading<Action> {
    Ok(Action::Device(DeviceAction::App { keepalive: settings.read("keepalive", count)? }))
}

fn expect_of_device(call: &Call) -> Reading<Action> {
    Ok(Action::Device(DeviceAction::Expect(call.read(DeviceExpectation::parse)?)))
}
