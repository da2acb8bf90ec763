//! What the models hold a subject to. Each demand gives a found scenario its name, its title and its `checks`.

use crate::model::Symptom;
use crate::wire::Version;

#[derive(Debug, PartialEq)]
pub struct Demand {
    pub name: &'static str,
    pub title: &'static str,
    /// Under 3.1.1, and under 5.0.
    rules: [&'static str; 2],
}

impl Demand {
    pub fn rule(&self, version: Version) -> &'static str {
        self.rules[usize::from(version == Version::V5)]
    }
}

macro_rules! demands {
    ($list:ident: $($constant:ident = $name:literal, $old:literal, $new:literal, $title:literal;)*) => {
        $(pub static $constant: Demand = Demand { name: $name, title: $title, rules: [$old, $new] };)*
        pub static $list: &[&Demand] = &[$(&$constant),*];
    };
}

demands! { OF_BOTH:
    RESENDS = "resend", "MQTT-4.4.0-1", "MQTT-4.4.0-1",
        "What is unacknowledged is sent again, as it was and in order, when the session resumes";
    MARKS_RESEND = "resend-dup", "MQTT-3.3.1-1", "MQTT-3.3.1-1", "A message that is sent again has DUP";
    RELEASES = "release", "MQTT-4.3.3-1", "MQTT-4.3.3-4", "A PUBREC is answered by a PUBREL with its id";
    ACKNOWLEDGES = "acknowledgement", "MQTT-3.3.4-1", "MQTT-3.3.4-1",
        "A message is acknowledged as its QoS demands";
    COMPLETES = "completion", "MQTT-4.3.3-2", "MQTT-4.3.3-11", "A PUBREL is answered by a PUBCOMP with its id";
    GOES_ON_SENDING = "held-back", "section 4.3", "section 4.9",
        "A message that had to wait is sent once the earlier ones are acknowledged";
    DROPS_SESSION = "old-session", "MQTT-3.1.2-6", "MQTT-3.1.2-4", "Nothing of a session that has ended is sent";
}

demands! { OF_DEVICES:
    CONNECTS = "connect", "section 3.1", "section 3.1", "The client connects each time that it is asked to";
    CONNECTS_AS_ASKED = "connect-fields", "section 3.1.3", "section 3.1.3",
        "Each CONNECT holds all that the application gave";
    PUBLISHES = "publish", "section 3.3", "section 3.3", "A message goes out as the application gave it";
    SUBSCRIBES = "subscribe", "section 3.8", "section 3.8", "A SUBSCRIBE goes out as the application gave it";
    UNSUBSCRIBES = "unsubscribe", "section 3.10", "section 3.10",
        "An UNSUBSCRIBE goes out as the application gave it";
    PINGS = "ping", "section 3.12", "section 3.12", "A PINGREQ goes out when the application asks for one";
    SUCCEEDS = "call", "promise calls-succeed", "promise calls-succeed",
        "A call succeeds once the broker has answered it";
    HANDS_OVER = "handover", "section 4.5", "section 4.5",
        "The application is handed each message whole, in order, and as often as its QoS allows";
    SENDS_NO_MORE = "extra-packet", "section 4.3", "section 4.3", "No message is sent that is not owed";
    CLOSES = "disconnect", "MQTT-3.14.4-1", "MQTT-3.14.4-2", "The client closes after its DISCONNECT";
    KEEPS_ALIVE = "keep-alive", "MQTT-3.1.2-23", "MQTT-3.1.2-20", "An idle connection is kept alive";
    KEEPS_HEAP = "heap", "promise keeps-its-heap", "promise keeps-its-heap",
        "The free heap does not shrink with use";
    ANSWERS_IN_CALLBACK = "callback", "promise callback-may-publish", "promise callback-may-publish",
        "What the application publishes from its message callback goes out";
    COMES_BACK = "reconnect", "promise reconnects", "promise reconnects",
        "The firmware connects again after its link has ended";
    REPORTS_EVENT = "event", "promise reports-events", "promise reports-events",
        "The firmware publishes its event on each stimulus";
}

demands! { OF_BROKERS:
    ACCEPTS = "connect", "MQTT-3.1.4-4", "MQTT-3.1.4-5", "A valid CONNECT is accepted";
    TELLS_OF_SESSION = "session-present", "section 3.2.2.2", "section 3.2.2.1.1",
        "Session Present tells whether a session was stored";
    TAKES_OVER = "takeover", "MQTT-3.1.4-2", "MQTT-3.1.4-3", "A new connection closes the client's older one";
    REJECTS = "violation", "MQTT-3.1.0-2", "MQTT-3.1.0-2", "A second CONNECT closes the connection";
    GRANTS = "suback", "MQTT-3.8.4-1", "MQTT-3.8.4-1", "A SUBSCRIBE is granted";
    CONFIRMS_REMOVAL = "unsuback", "MQTT-3.10.4-4", "MQTT-3.10.4-4", "An UNSUBSCRIBE is acknowledged";
    ANSWERS_PING = "ping", "MQTT-3.12.4-1", "MQTT-3.12.4-1", "The connection stays open, and a PINGREQ is answered";
    DELIVERS = "delivery", "MQTT-4.5.0-1", "MQTT-4.5.0-1",
        "A message reaches each matching subscription, whole and in order";
    QUEUES = "queue", "MQTT-3.1.2-5", "MQTT-4.5.0-1", "A message for a stored session is delivered when it resumes";
    RETAINS = "retained", "MQTT-3.3.1-6", "MQTT-3.3.1-9",
        "A new subscription is sent the latest retained message of each topic";
    MAY_RETAIN = "retained-qos-0", "MQTT-3.3.1-7", "MQTT-3.3.1-5",
        "A retained message of QoS 0 displaces the one before it";
    PUBLISHES_WILL = "will", "MQTT-3.1.2-8", "MQTT-3.1.2-8", "The will is published when it is due";
    KEEPS_QOS = "delivery-qos", "MQTT-3.8.4-6", "MQTT-3.8.4-8",
        "A message is delivered at the lower of its own QoS and the granted one";
    SETS_RETAIN = "delivery-retain", "section 3.3.1.3", "section 3.3.1.3",
        "A delivered message has the retain flag that its subscription calls for";
    OWNS_DUP = "delivery-dup", "MQTT-3.3.1-3", "MQTT-3.3.1-3", "A first delivery has no DUP";
    FORWARDS_PROPERTIES = "delivery-properties", "section 3.3.2", "section 3.3.2.3",
        "A delivered message has its own properties, and its subscription's identifier";
    SENDS_ONLY_WHAT_IS_OWED = "extra-message", "section 3.3.5", "section 3.3.4",
        "A client is sent only what its subscriptions call for";
    DELIVERS_ONCE = "duplicate", "section 4.3", "section 4.3",
        "A message that has been acknowledged is not delivered again";
    DROPS_WILL = "dropped-will", "MQTT-3.1.2-10", "MQTT-3.1.2-10", "A will that was withdrawn is not published";
    DELAYS_WILL = "delayed-will", "section 3.1.2.5", "MQTT-3.1.3-9",
        "A will is not published within its delay, nor once the session has resumed";
    REPLACES_RETAINED = "old-retained", "section 3.3.1.3", "section 3.3.1.3",
        "A retained message that was replaced or cleared is not sent";
    DROPS_EXPIRED = "expired", "section 3.3.5", "MQTT-3.3.2-5", "A message that has expired is not delivered";
}

/// A broker's wrong field says better which rule is broken than the step that met it.
pub fn for_delivered_field(symptom: &Symptom, met: &'static Demand) -> &'static Demand {
    let Symptom::PacketField { path, .. } = symptom else { return met };
    match path.split('.').next().unwrap_or_default() {
        "session_present" => &TELLS_OF_SESSION,
        "qos" => &KEEPS_QOS,
        "retain" => &SETS_RETAIN,
        "dup" if *met == RESENDS => &MARKS_RESEND,
        "dup" => &OWNS_DUP,
        "properties" => &FORWARDS_PROPERTIES,
        _ => met,
    }
}
