//! Watches a shipped image boot once, to learn what it does. Its cases then adapt to that.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use itertools::Itertools;

use super::worker::BoardWorker;
use crate::error::RigError;
use crate::model::{CaseResult, Happening, Verdict};
use crate::scenario::Suite;
use crate::wire::{self, Body, Connect, Packet, Side, Value, Version, property};

/// What it publishes before the stimulus is what it says on connecting; what it publishes after can be asked for.
const BEFORE_STIMULUS: Duration = Duration::from_millis(1500);

impl BoardWorker {
    async fn boot(&mut self, steps: &str) -> Result<CaseResult, RigError> {
        let limit = humantime::format_duration(self.device.board().boot_timeout());
        let text = format!(
            "{{ title: boot, subject: device, mode: release, mqtt: 3.1.1, steps: [device: connect, {{ broker: accept, within: {limit} }}, {steps}] }}"
        );
        let suite = Suite::from_text("boot", &text).map_err(|error| RigError::new(error.to_string()))?;
        let result = self.play_unchecked(&suite.cases[0], self.network.timing, None).await?;
        if result.verdict == Verdict::Error {
            return Err(RigError::new(result.reason.unwrap_or_default()));
        }
        if packets(&result).any(|(_, packet)| packet.connect().is_some()) {
            return Ok(result);
        }
        if let Some(lack) = result.reason.filter(|_| result.verdict == Verdict::Skipped) {
            let cure = "put a TLS proxy that speaks what the firmware offers before the harness, or update the firmware";
            return Err(RigError::new(format!("no case can be played: {lack}")).cure(cure));
        }
        let seen = result.findings.first().map_or("", |finding| &finding.seen);
        Err(RigError::new(format!("no CONNECT from the firmware reached {}: {seen}", self.address())).cure(
            "check that the name that it dials leads here (`release.dns`), `release.port` and `release.client_id`, the firewall, \
             the board's network, and `boot_timeout`",
        ))
    }

    /// Whether the firmware, started afresh, still reaches the harness.
    pub(super) async fn call_in(&mut self) -> Result<(), RigError> {
        self.boot("").await.map(drop)
    }

    pub(super) async fn observe(&mut self) -> Result<(), RigError> {
        let pause = self.network.timing.scaled(BEFORE_STIMULUS);
        let result =
            self.boot(&format!("wait: {0}ms, device: publish, wait: {0}ms", pause.as_millis())).await?;
        let seen = packets(&result).collect_vec();
        let Some((connected, connect)) = seen.iter().find(|(_, packet)| packet.connect().is_some()) else {
            return Ok(());
        };
        let Some(fields) = connect.connect() else { return Ok(()) };
        let subscriptions = seen
            .iter()
            .flat_map(|(_, packet)| if let Body::Subscribe(list) = &packet.body { &list[..] } else { &[] });
        let subscriptions = subscriptions.unique_by(|subscription| &subscription.filter).collect_vec();
        let best = subscriptions.iter().rev().max_by_key(|subscription| subscription.qos());
        let provoked =
            seen.iter().filter(|(at, packet)| *at >= *connected + pause && packet.message().is_some());
        let provoked = provoked.map(|(_, packet)| packet).max_by_key(|packet| packet.qos());
        // A 5.0 client may start clean after a boot, and still keep its session from then on.
        let lasting = match fields.version() {
            Version::V311 => !fields.has(Connect::CLEAN),
            Version::V5 => connect.number(property::SESSION_EXPIRY) > Some(0),
        };
        let shown = [
            ("will", fields.will.is_some()),
            ("session", lasting),
            ("keepalive", fields.keepalive > 0),
            ("login", fields.user.is_some()),
            ("subscribes", best.is_some()),
            ("qos1", best.is_some_and(|best| best.qos() >= 1)),
            ("qos2", best.is_some_and(|best| best.qos() >= 2)),
            ("publishes", provoked.is_some()),
            ("publishes_qos1", provoked.is_some_and(|packet| packet.qos() == 1)),
            ("publishes_qos2", provoked.is_some_and(|packet| packet.qos() == 2)),
            ("tls", self.device.board().release.as_ref().is_some_and(|release| release.tls.is_some())),
        ];
        let shown =
            shown.into_iter().filter(|(_, shown)| *shown).map(|(name, _)| name.to_owned()).collect_vec();
        let facts = Arc::make_mut(&mut self.facts);
        facts.capabilities.extend(shown.iter().cloned());
        facts.device = Value::map([
            ("connect", connect.to_value()),
            ("keepalive", fields.keepalive.into()),
            (
                "filters",
                Value::List(
                    subscriptions.iter().map(|subscription| subscription.filter.clone().into()).collect(),
                ),
            ),
            ("topic", best.map(|best| topic_matching(&best.filter)).into()),
            ("event_topic", provoked.map(|packet| packet.get("topic")).into()),
        ]);
        (self.subject.mqtt, self.subject.capabilities, self.boot_time) =
            (vec![fields.version()], shown, *connected);
        self.subject.firmware_version = self.announced_version(&result, &seen);
        Ok(())
    }

    /// The first match of the rig's `release.version`, in a console line or a payload.
    fn announced_version(&self, boot: &CaseResult, seen: &[(Duration, Packet)]) -> Option<String> {
        let pattern = &self.device.board().release.as_ref()?.version.as_ref()?.0;
        let lines = boot.timeline.iter().filter_map(|event| {
            if let Happening::Console { text } = &event.what { Some(text.into()) } else { None }
        });
        let payloads =
            seen.iter().filter_map(|(_, packet)| Some(String::from_utf8_lossy(packet.message()?.1)));
        lines.chain(payloads).find_map(|text| {
            pattern.captures(&text).and_then(|found| Some(found.get(1).or(found.get(0))?.as_str().to_owned()))
        })
    }
}

fn packets(result: &CaseResult) -> impl Iterator<Item = (Duration, Packet)> {
    result.timeline.iter().filter_map(|event| match &event.what {
        Happening::Packet { connection, from: Side::Client, frame } => Some((
            Duration::from_micros(event.at_us),
            wire::decode(&frame.bytes, result.connections[*connection].mqtt).packet,
        )),
        _ => None,
    })
}

fn topic_matching(filter: &[u8]) -> Bytes {
    let levels = filter.split(|byte| *byte == b'/').skip(if filter.starts_with(b"$share/") { 2 } else { 0 });
    levels
        .map(|level| if matches!(level, b"+" | b"#") { b"mqtt-hil" } else { level })
        .collect_vec()
        .join(&b'/')
        .into()
}
