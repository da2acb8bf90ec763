//! Brokers with limits, and brokers with faults that look like limits: the reference broker behind a filter.

use std::collections::HashMap;
use std::sync::LazyLock;

use rstest::rstest;

use super::broker::{ANY_LOOPBACK_PORT, BrokerSubject, Target};
use crate::broker::{Broker, Options};
use crate::exec::{Conditions, Timing};
use crate::link::relay::{self, Action, Effect, Event, Filter, Relay};
use crate::link::{Acceptor, Endpoint};
use crate::model::{CaseResult, Closing, Symptom, Verdict};
use crate::rig::BrokerSpec;
use crate::scenario::{Case, Suite};
use crate::wire::{self, Body, Kind, Packet, Side, Version};

static SUITE: LazyLock<Vec<Case>> = LazyLock::new(|| Suite::load(&[]).unwrap().cases);

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Dropped,
    Closes,
}

/// Whether a client's packet meets the fate.
type Trigger = fn(&Packet) -> bool;

struct Gatekeeper(Trigger, Fate, HashMap<usize, Version>);

impl Filter for Gatekeeper {
    fn on(&mut self, connection: usize, event: Event, out: &mut Vec<Action>) {
        if let Event::Packet { from: Side::Client, frame } = &event {
            let version = self.2.entry(connection).or_insert(Version::V311);
            let packet = wire::decode(frame, *version).packet;
            *version = packet.connect().map_or(*version, |connect| connect.version());
            if self.0(&packet) {
                let close = |to| Action {
                    connection,
                    after: Default::default(),
                    to,
                    what: Effect::Close(Closing::Reset),
                };
                return out.extend(
                    [Side::Client, Side::Server].map(close).into_iter().filter(|_| self.1 == Fate::Closes),
                );
            }
        }
        out.extend(relay::forward(connection, event));
    }
}

/// What the report says was learned, and the results of the built-in cases whose ids begin so.
async fn judge(trigger: Trigger, fate: Fate, ids: &[&str]) -> (String, Vec<CaseResult>) {
    let broker = Broker::without_listener(Options::default());
    let upstream = Endpoint::tcp(broker.listen(ANY_LOOPBACK_PORT, Acceptor::default()).unwrap());
    let relay =
        Relay::start(ANY_LOOPBACK_PORT, upstream, Box::new(Gatekeeper(trigger, fate, HashMap::new())))
            .unwrap();
    let target =
        Target::new(BrokerSpec { url: format!("mqtt://{}", relay.address()), ..BrokerSpec::default() });
    let timing = Timing::default();
    let mut subject = BrokerSubject::reach(target.unwrap(), timing, &Default::default()).await.unwrap();
    let is_wanted = |case: &&Case| {
        ids.iter().any(|id| case.id.strip_prefix("broker/").is_some_and(|own| own.starts_with(id)))
    };
    let mut cases: Vec<Case> = SUITE.iter().filter(is_wanted).cloned().collect();
    subject.learn(&mut cases, true, timing).await;
    cases.retain(|case| subject.versions.contains(&case.version));
    let played = cases.iter().map(|case| subject.play(case, Conditions::live(timing), None, None));
    let results = futures_util::future::join_all(played).await;
    (subject.subject().learned.join("\n"), results)
}

fn with_verdict(results: &[CaseResult], wanted: impl Fn(Verdict) -> bool) -> Vec<&str> {
    results.iter().filter(|result| wanted(result.verdict)).map(|result| &*result.id).collect()
}

fn is_red(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Fail | Verdict::Inconclusive | Verdict::Error)
}

fn keepalive(packet: &Packet) -> Option<u16> {
    packet.connect().map(|connect| connect.keepalive)
}

fn payload(packet: &Packet) -> usize {
    packet.message().map_or(0, |(_, payload)| payload.len())
}

fn topic(packet: &Packet) -> &[u8] {
    match &packet.body {
        Body::Publish { topic, .. } => topic,
        Body::Subscribe(subscriptions) => &subscriptions[0].filter,
        Body::Unsubscribe(filters) => &filters[0],
        _ => b"",
    }
}

fn size(packet: &Packet) -> usize {
    packet.encode().len()
}

fn asks_for_qos2(packet: &Packet) -> bool {
    match &packet.body {
        Body::Subscribe(subscriptions) => subscriptions[0].qos() == 2,
        _ => packet.kind == Kind::Publish && packet.qos() == 2,
    }
}

const ACCEPTED: &str = "3.1-connect/opening/accepted";
const LENGTHS: &str = "2-format/length/publish@3.1.1";
const WHOLE: &str = "3.3-publish/payload/whole@3.1.1";

#[rstest]
#[case::needs_a_keepalive(|it: &Packet| keepalive(it) == Some(0), Fate::Closes, ACCEPTED, "keep-alives of 1 to 65535 s")]
#[case::keepalive_range(|it: &Packet| keepalive(it).is_some_and(|s| !(30..=1200).contains(&s)), Fate::Closes, ACCEPTED, "keep-alives of 30 to 1200 s")]
#[case::payload(|it: &Packet| payload(it) > 1000, Fate::Dropped, LENGTHS, "payloads of up to 1000 bytes")]
#[case::packet(|it: &Packet| size(it) > 5000, Fate::Closes, LENGTHS, "packets of up to 5000 bytes")]
#[case::topic(|it: &Packet| topic(it).len() > 256, Fate::Closes, "2-format/length/subscribe", "topics of up to 256 bytes")]
#[case::levels(|it: &Packet| it.kind == Kind::Publish && topic(it).split(|byte| *byte == b'/').count() > 8, Fate::Dropped, "4.7-topics/literal/depth", "topics of up to 8 levels")]
#[case::qos2(asks_for_qos2, Fate::Closes, WHOLE, "no qos2")]
#[case::retain(|it: &Packet| it.kind == Kind::Publish && it.retain(), Fate::Closes, "3.3-publish/payload/stored@3.1.1", "no retain")]
#[case::wildcards(|it: &Packet| topic(it).iter().any(|byte| b"+#".contains(byte)), Fate::Closes, "4.7-topics/matching/levels@3.1.1,path=live", "no wildcards")]
#[tokio::test]
async fn a_limit_is_learned_and_fails_nothing(
    #[case] trigger: Trigger,
    #[case] fate: Fate,
    #[case] id: &str,
    #[case] says: &str,
) {
    let (learned, results) = judge(trigger, fate, &[id]).await;
    assert!(learned.contains(says), "{learned}");
    assert_eq!(with_verdict(&results, is_red), [""; 0], "{learned}");
    for verdict in [Verdict::Pass, Verdict::Skipped] {
        assert!(results.iter().any(|result| result.verdict == verdict), "{verdict:?}: {learned}");
    }
}

#[rstest]
#[case::two_length_bytes(|it: &Packet| size(it) > 2 + 127, LENGTHS, "length=128,")]
#[case::three_length_bytes(|it: &Packet| size(it) > 3 + 16_383, LENGTHS, "length=16384,")]
#[case::one_length(|it: &Packet| size(it) == 3 + 128, LENGTHS, "length=128,")]
#[case::a_band_of_sizes(|it: &Packet| (10_000..30_000).contains(&size(it)), LENGTHS, "length=16384,")]
#[case::long_subscribe(|it: &Packet| it.kind == Kind::Subscribe && size(it) > 2 + 127, "2-format/length/subscribe", "length=128")]
#[case::signed_keepalive(|it: &Packet| keepalive(it) > Some(32_767), ACCEPTED, "keepalive=65535")]
#[case::qos2_granted(|it: &Packet| it.kind == Kind::Publish && it.qos() == 2, WHOLE, "qos=2")]
#[case::qos2_unannounced(asks_for_qos2, "3.2-connack/features/qos-announced", "qos=2")]
#[case::plain_client_id(|it: &Packet| it.connect().and_then(|connect| connect.client_id.as_ref()).is_some_and(|id| id.len() > 22), "3.1-connect/client-id/length", "length=23")]
#[tokio::test]
async fn a_fault_is_not_taken_for_a_limit(#[case] trigger: Trigger, #[case] id: &str, #[case] fails: &str) {
    let (learned, results) = judge(trigger, Fate::Closes, &[id]).await;
    let red = with_verdict(&results, is_red);
    assert!(red.iter().any(|id| id.contains(fails)), "{red:?}: {learned}");
}

#[tokio::test]
async fn a_broker_without_limits_has_none_learned() {
    let (learned, results) = judge(|_| false, Fate::Closes, &[ACCEPTED, "ordinary-session"]).await;
    assert_eq!((&*learned, with_verdict(&results, |verdict| verdict != Verdict::Pass)), ("", Vec::new()));
}

#[rstest]
#[case("no way", Verdict::Skipped)]
#[case("noway", Verdict::Inconclusive)]
#[tokio::test(start_paused = true)]
async fn only_a_filter_with_an_odd_character_may_be_turned_down(
    #[case] filter: &str,
    #[case] verdict: Verdict,
) {
    let steps = format!("[a: connect, a: {{ subscribe: {filter} }}]");
    let text = format!(
        "{{ title: t, subject: broker, mqtt: 3.1.1, reference: {{ deny: ['no'] }}, steps: {steps} }}"
    );
    let case = Suite::from_text("t", &text).unwrap().cases.remove(0);
    let broker = BrokerSubject::in_memory().await.unwrap();
    assert_eq!(broker.play(&case, Conditions::live(Timing::default()), None, None).await.verdict, verdict);
}

#[tokio::test]
async fn a_version_that_is_lost_is_named() {
    let is_five = |packet: &Packet| packet.connect().is_some_and(|connect| connect.level == 5);
    assert!(judge(is_five, Fate::Closes, &[ACCEPTED]).await.0.starts_with("MQTT 5 is not judged"));
}

#[rstest]
#[case::forbidden_topics(Kind::Subscribe, Verdict::Inconclusive, "--topic-prefix")]
#[case::no_ping(Kind::Pingreq, Verdict::Fail, "PINGREQ is not answered")]
#[tokio::test]
async fn a_broken_session_is_one_finding(#[case] kind: Kind, #[case] verdict: Verdict, #[case] says: &str) {
    let trigger: Trigger = match kind {
        Kind::Subscribe => |packet| packet.kind == Kind::Subscribe,
        _ => |packet| packet.kind == Kind::Pingreq,
    };
    let (learned, results) = judge(trigger, Fate::Closes, &["2-format/length/subscribe@3.1.1"]).await;
    assert!(learned.contains(says), "{learned}");
    assert_eq!(
        with_verdict(&results, |verdict| verdict != Verdict::Skipped),
        ["broker/ordinary-session@3.1.1"]
    );
    let ordinary = results.last().unwrap();
    assert_eq!(
        (ordinary.verdict, ordinary.findings[0].symptom == Symptom::NoOrdinarySession),
        (verdict, kind == Kind::Subscribe)
    );
}
