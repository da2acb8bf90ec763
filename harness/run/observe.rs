//! Watches a shipped image boot once, to learn what it does. Its cases then adapt to that.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use itertools::Itertools;

use super::shipped::{event_filter, in_words};
use super::worker::BoardWorker;
use crate::error::RigError;
use crate::exec::{BEFORE_STIMULUS, wake_log};
use crate::model::{CaseResult, Happening, Symptom, Verdict};
use crate::scenario::{Case, Suite};
use crate::wire::{self, Body, Connect, Packet, Side, Value, Version, property};

static ROUTINE: LazyLock<Suite> = LazyLock::new(|| {
    let text = include_str!("../../scenarios/device/release/routine.yaml");
    Suite::from_text("device/release/routine.yaml", text).expect("a scenario of the suite")
});

impl BoardWorker {
    async fn boot(&mut self, case: &Case) -> Result<CaseResult, RigError> {
        let result = self.play_unchecked(case, self.network.timing, None).await?;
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
        if result.findings.first().is_some_and(|finding| finding.symptom == Symptom::NotOpened) {
            let cure = "check `release.tls`: the firmware must trust its CA and expect its `server_name`, \
                and `client_ca` must have signed the firmware's own certificate";
            return Err(
                RigError::new(format!("the firmware dials, but its TLS handshake fails: {seen}")).cure(cure)
            );
        }
        Err(RigError::new(format!("no CONNECT from the firmware reached {}: {seen}", self.address())).cure(
            "check that the name that it dials leads here (`release.dns`), `release.port` and `release.client_id`, the firewall, \
             the board's network, and `boot_timeout`",
        ))
    }

    /// Whether the firmware, started afresh, still reaches the harness.
    pub(super) async fn call_in(&mut self) -> Result<(), RigError> {
        let limit =
            self.device.board().boot_timeout() + self.facts.sleep.map_or(Duration::ZERO, |it| it.to_wake);
        let text = format!(
            "{{ title: boot, subject: device, mode: release, mqtt: 3.1.1, steps: [device: connect, {{ broker: accept, within: {}ms }}] }}",
            limit.as_millis()
        );
        let suite = Suite::from_text("boot", &text).map_err(|error| RigError::new(error.to_string()))?;
        self.boot(&suite.cases[0]).await.map(drop)
    }

    pub(super) async fn observe(&mut self) -> Result<(), RigError> {
        let pause = self.network.timing.scaled(BEFORE_STIMULUS);
        let result = self.boot(&ROUTINE.cases[0]).await?;
        let seen = packets(&result).collect_vec();
        let wakes = wake_log::wakes(&result.timeline);
        let sleep = wake_log::sleep_shown_by(&wakes);
        let second_wake = sleep.and(wakes.get(1)).map(|wake| wake.dialled);
        let Some((connected, connect)) = seen.iter().find(|(_, packet)| packet.connect().is_some()) else {
            return Ok(());
        };
        let Some(fields) = connect.connect() else { return Ok(()) };
        let subscriptions = seen
            .iter()
            .take_while(|(at, _)| second_wake.is_none_or(|second| *at < second))
            .flat_map(|(_, packet)| if let Body::Subscribe(list) = &packet.body { &list[..] } else { &[] });
        let subscriptions = subscriptions.unique_by(|subscription| &subscription.filter).collect_vec();
        let best = subscriptions.iter().rev().max_by_key(|subscription| subscription.qos());
        let provoked_from =
            if sleep.is_some() { second_wake.unwrap_or_default() } else { *connected + pause };
        let messages = seen.iter().filter(|(_, packet)| packet.message().is_some());
        let (unasked, provoked): (Vec<_>, Vec<_>) = messages.partition(|(at, _)| *at < provoked_from);
        let usual = unasked.iter().filter_map(|(_, packet)| Some(packet.message()?.0)).collect_vec();
        // What a device that sleeps says in every wake is not its event.
        let is_news = |packet: &Packet| packet.message().is_some_and(|(topic, _)| !usual.contains(&topic));
        let provoked = provoked.iter().rev().map(|(_, packet)| packet);
        let provoked = provoked.max_by_key(|packet| (packet.qos(), is_news(packet)));
        let keeps_alive = |seconds: u16| {
            seconds > 0 && sleep.is_none_or(|sleep| sleep.linger > Duration::from_secs(seconds.into()) * 3)
        };
        // A 5.0 client may start clean after a boot, and still keep its session from then on.
        let lasting = match fields.version() {
            Version::V311 => !fields.has(Connect::CLEAN),
            Version::V5 => connect.number(property::SESSION_EXPIRY) > Some(0),
        };
        let shown = [
            ("will", fields.will.is_some()),
            ("session", lasting),
            ("keepalive", keeps_alive(fields.keepalive)),
            ("sleeps", sleep.is_some()),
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
        facts.sleep = sleep;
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
            (
                "event_topic",
                provoked.and_then(Packet::message).map(|(topic, _)| event_filter(topic, &usual)).into(),
            ),
        ]);
        (self.subject.mqtt, self.subject.capabilities, self.boot_time) =
            (vec![fields.version()], shown, *connected);
        self.subject.firmware_version = self.announced_version(&result, &seen);
        self.subject.details.extend(sleep.map(|sleep| ("sleeps".to_owned(), in_words(&sleep))));
        self.watched = Some(Box::new(result));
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
