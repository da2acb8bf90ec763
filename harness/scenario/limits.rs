//! Where a subject parts from what the suite takes for granted, as the rig tells or as was learned.

use std::ops::RangeInclusive;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::InputError;

/// Leaves room for a case's own levels in the smallest packets that the suite builds.
const MAX_PREFIX: usize = 64;

/// What a subject takes. A case that needs more is skipped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// The keep-alive, in seconds, of each connection whose scenario names none.
    pub keepalive: Option<u16>,
    /// The levels under which all topics must lie, such as `tenant/`.
    pub topic_prefix: Option<String>,
    /// The largest whole packet, in bytes.
    pub max_packet: Option<u32>,
    /// The largest payload, in bytes.
    pub max_payload: Option<u32>,
    /// The longest topic or filter, in bytes.
    pub max_topic: Option<u32>,
    /// The most levels in a topic or filter.
    pub max_levels: Option<u32>,
    /// The longest client id, in bytes.
    pub max_client_id: Option<u32>,
    /// Capabilities that it lacks without saying so.
    #[serde(skip)]
    pub lacks: Vec<String>,
    /// The keep-alives that it accepts, if not all.
    #[serde(skip)]
    pub keepalives: Option<RangeInclusive<u16>>,
}

impl Limits {
    /// Refuses what cannot be meant, and ends the prefix with a slash.
    pub fn checked(mut self) -> Result<Self, InputError> {
        self.topic_prefix.take_if(|prefix| prefix.is_empty());
        if let Some(prefix) = &mut self.topic_prefix {
            if prefix.contains(['+', '#']) || prefix.contains(char::is_control) {
                return Err(InputError::new("a topic prefix has no wildcard or control character")
                    .help("for the filter `tenant/#`, write `tenant/`"));
            }
            if !prefix.ends_with('/') {
                prefix.push('/');
            }
            if prefix.len() > MAX_PREFIX {
                return Err(InputError::new(format!("a topic prefix has at most {MAX_PREFIX} bytes")));
            }
        }
        if self.sizes().iter().any(|(size, ..)| *size == Some(0)) {
            return Err(InputError::new("a size limit cannot be 0").help("leave it out for no limit"));
        }
        Ok(self)
    }

    /// These limits, and those of `under` where these are silent.
    pub fn over(&self, under: &Self) -> Self {
        Self {
            keepalive: self.keepalive.or(under.keepalive),
            topic_prefix: self.topic_prefix.clone().or(under.topic_prefix.clone()),
            max_packet: self.max_packet.or(under.max_packet),
            max_payload: self.max_payload.or(under.max_payload),
            max_topic: self.max_topic.or(under.max_topic),
            max_levels: self.max_levels.or(under.max_levels),
            max_client_id: self.max_client_id.or(under.max_client_id),
            lacks: self.lacks.iter().chain(&under.lacks).unique().cloned().collect(),
            keepalives: self.keepalives.clone().or(under.keepalives.clone()),
        }
    }

    pub fn prefix(&self) -> &str {
        self.topic_prefix.as_deref().unwrap_or_default()
    }

    pub fn is_lacking(&self, capability: &str) -> bool {
        self.lacks.iter().any(|lacked| lacked == capability || (lacked == "qos1" && capability == "qos2"))
    }

    fn sizes(&self) -> [(Option<u32>, &'static str, &'static str); 5] {
        [
            (self.max_packet, "packets", "bytes"),
            (self.max_payload, "payloads", "bytes"),
            (self.max_topic, "topics", "bytes"),
            (self.max_levels, "topics", "levels"),
            (self.max_client_id, "client ids", "bytes"),
        ]
    }

    /// One phrase for each limit.
    pub fn in_words(&self) -> Vec<String> {
        let others = [
            self.keepalives
                .as_ref()
                .map(|range| format!("keep-alives of {} to {} s", range.start(), range.end())),
            self.keepalive.map(|seconds| format!("a keep-alive of {seconds} s where a case names none")),
            self.topic_prefix.as_ref().map(|prefix| format!("topics under {prefix}")),
            (!self.lacks.is_empty()).then(|| format!("no {}", self.lacks.join(", no "))),
        ];
        let sizes = self.sizes().map(|(size, what, unit)| Some(format!("{what} of up to {} {unit}", size?)));
        others.into_iter().chain(sizes).flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("tenant", Some("tenant/"))]
    #[case("a/b/", Some("a/b/"))]
    #[case("", Some(""))]
    #[case("tenant/#", None)]
    #[case("tenant/\r", None)]
    fn a_prefix_is_whole_levels(#[case] typed: &str, #[case] meant: Option<&str>) {
        let limits = Limits { topic_prefix: Some(typed.into()), ..Limits::default() }.checked().ok();
        assert_eq!(limits.as_ref().map(Limits::prefix), meant);
    }
}
