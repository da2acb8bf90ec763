use itertools::Itertools;
use rstest::rstest;

use super::Service;
use crate::analysis::contract::tests::packet;
use crate::analysis::inspection::{Terms, TermsOptions};
use crate::model::Symptom;
use crate::wire::{Body, Kind, Packet, Side, Subscription, Version};

const USER: &str = "hub.azure-devices.net/cam/?api-version=2021-04-12";

fn connect(id: &str, user: &str, keepalive: u16) -> Packet {
    let mut packet = Packet::new(Kind::Connect, Version::V311);
    let Body::Connect(connect) = &mut packet.body else { unreachable!() };
    connect.flags |= crate::wire::Connect::USER;
    (connect.client_id, connect.user) = (Some(id.to_owned().into()), Some(user.to_owned().into()));
    connect.keepalive = keepalive;
    packet
}

fn subscribe(numbers: std::ops::Range<usize>) -> Packet {
    let list = numbers.map(|n| Subscription { filter: format!("a/{n}").into(), options: 1 }).collect();
    Packet { body: Body::Subscribe(list), ..Packet::new(Kind::Subscribe, Version::V311) }
}

fn verdict(profile: &str, packets: impl IntoIterator<Item = Packet>) -> String {
    let terms = Terms::open(&TermsOptions { contract: None, profiles: vec![profile.into()] }).unwrap();
    let mut inspector = terms.inspectors()();
    let findings =
        packets.into_iter().flat_map(|it| inspector.packet(Side::Client, &it.encode(), Version::V311));
    let mut words = findings.map(|finding| match &finding.symptom {
        Symptom::ServiceLimit { limit, .. } if finding.expected.contains("(https://") => {
            format!("{} {limit}", finding.verdict.as_str())
        }
        _ => panic!("{finding:?}"),
    });
    words.join("; ")
}

#[rstest]
#[case("aws-iot", "publish a 1r x".into(), "")]
#[case("aws-iot", "publish a 2 x".into(), "fail a message at QoS 2")]
#[case("aws-iot", "subscribe a 2".into(), "fail a subscription at QoS 2")]
#[case("aws-iot", "publish 1/2/3/4/5/6/7/8 0".into(), "")]
#[case("aws-iot", "subscribe 1/2/3/4/5/6/7/8/# 0".into(), "fail too deep a topic")]
#[case("aws-iot", "publish $aws/rules/r/1/2/3/4/5/6/7/8 0".into(), "")]
#[case("aws-iot", "publish $SYS/a 0".into(), "fail a reserved topic")]
#[case("aws-iot", format!("publish {} 0 {}", "t".repeat(256), "p".repeat(131_072)), "")]
#[case("aws-iot", format!("publish {} 0", "t".repeat(257)), "fail too long a topic")]
#[case("aws-iot", format!("publish t 0 {}", "p".repeat(131_073)), "fail too large a payload")]
#[case("azure-iot-hub", "publish devices/cam/messages/events/$.ct=text%2Fcsv 1 x".into(), "")]
#[case("azure-iot-hub", "publish devices/other/messages/events/ 1".into(), "fail a topic that the hub does not have")]
#[case("azure-iot-hub", "publish $iothub/twin/GET/?$rid=1 2r".into(), "fail a message at QoS 2; warn a retained message")]
#[case("azure-iot-hub", "subscribe devices/cam/messages/devicebound/# 2".into(), "warn a subscription at QoS 2")]
#[case("azure-iot-hub", "subscribe cam/command 1".into(), "fail a filter that the hub does not have")]
fn each_limit_holds_at_its_edge(#[case] profile: &str, #[case] line: String, #[case] expected: &str) {
    assert_eq!(verdict(profile, [connect("cam", USER, 60), packet(&line, Version::V311)]), expected);
}

#[rstest]
#[case("aws-iot", connect(&"c".repeat(128), "", 1200), "")]
#[case("aws-iot", connect(&"c".repeat(129), "", 29), "fail too long a client id; warn a keep-alive out of range")]
#[case("azure-iot-hub", connect("cam/lens", "hub/cam/lens/?api-version=2021-04-12", 1177), "")]
#[case(
    "azure-iot-hub",
    connect("other", USER, 1178),
    "fail a user name of another form; warn a keep-alive out of range"
)]
fn limits_of_connect(#[case] profile: &str, #[case] packet: Packet, #[case] expected: &str) {
    assert_eq!(verdict(profile, [packet]), expected);
}

#[test]
fn filters_count_by_packet_and_by_connection() {
    assert_eq!(verdict("aws-iot", [subscribe(0..8), subscribe(8..12)]), "");
    assert_eq!(verdict("aws-iot", [subscribe(0..12)]), "fail too many filters in one SUBSCRIBE");
    assert_eq!(verdict("aws-iot", (0..60).map(|n| subscribe(n % 50..n % 50 + 1))), "");
    assert_eq!(verdict("aws-iot", (0..51).map(|n| subscribe(n..n + 1))), "fail too many subscriptions");
}

#[rstest]
#[case("of: qos, max: 1, source: other", "unknown source `other`")]
#[case("of: qos, source: s", "takes `min` or `max`")]
#[case("of: topic, max: 1, source: s", "takes `forms`")]
#[case("of: colour, max: 1, source: s", "colour")]
fn a_limit_that_could_not_fail_is_refused(#[case] keys: &str, #[case] expected: &str) {
    let text = format!(
        "name: mine\nsources: {{ s: a page }}\nlimits:\n- {{ name: n, allowed: a, otherwise: o, {keys} }}"
    );
    let error = Service::parse("mine.yaml", &text).err().unwrap().to_string();
    assert!(error.starts_with("mine.yaml:4: ") && error.contains(expected), "{error}");
}

#[test]
fn under_command_only_the_clients_own_bundling_is_measured() {
    let is_measured =
        |most_commanded| !super::ClientState::bundling(&subscribe(0..12), most_commanded).is_empty();
    assert_eq!([1, 11, 12].map(is_measured), [true, true, false]);
}
