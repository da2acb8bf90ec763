//! What kind of broker the reference broker is: its logins, features and limits.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

/// The logins, features and limits of the reference broker.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// User names and their passwords. With any, every client must log in; with none, any login is accepted.
    pub users: BTreeMap<String, String>,
    /// Topic names and filters that start with one of these are not authorized.
    pub deny: Vec<String>,
    /// The highest QoS that is accepted and granted.
    #[serde(deserialize_with = "qos")]
    #[schemars(range(max = 2))]
    pub max_qos: u8,
    /// Whether messages can be retained.
    pub retain: bool,
    /// Whether filters can hold wildcards.
    pub wildcards: bool,
    /// Whether 5.0 subscriptions can be shared.
    pub shared: bool,
    /// Whether 5.0 subscriptions can have identifiers.
    pub subscription_ids: bool,
    /// Whether clients can publish to topics that start with `$`, other than `$SYS`.
    pub dollar_topics: bool,
    /// Whether overlapping subscriptions each get a copy of a message, rather than one between them.
    pub copy_per_subscription: bool,
    /// Whether a client with an empty id is given one, rather than refused.
    pub assign_client_ids: bool,
    /// Whether only the client ids that every broker must accept are: up to 23 letters and digits.
    pub plain_client_ids: bool,
    /// The keep-alive, in seconds, that 5.0 clients are told to use instead of their own.
    pub server_keepalive: Option<u16>,
    /// The longest session expiry, in seconds, that 5.0 clients are granted.
    pub max_session_expiry: Option<u32>,
    /// How many unacknowledged messages a 5.0 client may send.
    pub receive_maximum: NonZeroU16,
    /// The largest packet that is accepted, in bytes.
    pub max_packet_size: Option<NonZeroU32>,
    /// The highest topic alias that is accepted, and that is sent.
    pub topic_alias_maximum: u16,
    /// Refuses every client, and sends those of 5.0 to this server.
    pub redirect: Option<String>,
    /// How many bytes of messages may wait for one session. Further messages are dropped for it.
    pub max_queued_bytes: usize,
    /// How many bytes sessions, subscriptions, messages and unfinished packets may take in all.
    pub max_memory: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            users: BTreeMap::new(),
            deny: Vec::new(),
            max_qos: 2,
            retain: true,
            wildcards: true,
            shared: true,
            subscription_ids: true,
            dollar_topics: false,
            copy_per_subscription: false,
            assign_client_ids: true,
            plain_client_ids: false,
            server_keepalive: None,
            max_session_expiry: None,
            receive_maximum: const { NonZeroU16::new(64).unwrap() },
            max_packet_size: None,
            topic_alias_maximum: 16,
            redirect: None,
            max_queued_bytes: 64 << 20,
            max_memory: 512 << 20,
        }
    }
}

impl Options {
    pub(super) fn denies(&self, topic: &str) -> bool {
        self.deny.iter().any(|prefix| topic.starts_with(prefix))
    }

    pub(super) fn may_publish(&self, topic: &str) -> bool {
        let reserved = if self.dollar_topics { "$SYS" } else { "$" };
        !topic.starts_with(reserved) && !self.denies(topic)
    }
}

fn qos<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
    match u8::deserialize(deserializer)? {
        qos @ 0..=2 => Ok(qos),
        other => Err(de::Error::invalid_value(de::Unexpected::Unsigned(other.into()), &"0, 1 or 2")),
    }
}
