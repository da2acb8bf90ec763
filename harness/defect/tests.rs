use rstest::rstest;

use super::file::parse;
use super::plant::Plant;
use crate::input::yaml;
use crate::link::relay::{Effect, Event};
use crate::model::Closing;
use crate::scenario::{Scope, Template, build};
use crate::wire::{Side, Version, decode};

/// Plays lines of `CONNECTION > PACKET` (from the client) and `CONNECTION < PACKET` through a broker's defect under
/// 5.0, and gives what crosses the link for the last of them.
fn last_crossing(defect: &str, traffic: &[&str]) -> Vec<String> {
    let text = format!("subject: broker\ndefects:\n  it: {{ mqtt: 5, fails: section 1, {defect} }}");
    let mut plant = Plant::new(parse("test", &text).unwrap().remove(0).alteration);
    let mut out = Vec::new();
    for line in traffic {
        let (connection, from) =
            (line[..1].parse().unwrap(), if &line[2..3] == ">" { Side::Client } else { Side::Server });
        let node = yaml::parse(&"test".into(), &line[4..]).unwrap().remove(0);
        let value = Template::compile(&node).unwrap().eval(&Scope::new(Version::V5, None)).unwrap();
        let event = match value.as_str() {
            Some("reset") => Event::Closed { by: from, how: Closing::Reset },
            Some("fin") => Event::Closed { by: from, how: Closing::Fin },
            _ => Event::Packet { from, frame: build(&value, Version::V5).unwrap() },
        };
        plant.handle(0, connection, Event::Open, &mut out);
        out.clear();
        plant.handle(0, connection, event, &mut out);
    }
    assert_eq!(plant.trace().mistake.get(), None);
    let show = |action: &crate::link::relay::Action| {
        let what = match &action.what {
            Effect::Send(frame) => decode(frame, Version::V5).packet.to_string().replace('"', ""),
            Effect::Close(how) => format!("{how:?}"),
            other => format!("{other:?}"),
        };
        let late = if action.after.is_zero() { String::new() } else { format!(" after {:?}", action.after) };
        format!("{} {} {what}{late}", action.connection, if action.to == Side::Server { ">" } else { "<" })
    };
    out.iter().map(show).collect()
}

const CONNECT: &str = "0 > connect: { client_id: cam, will: { topic: status, payload: gone, qos: 1 } }";

#[rstest]
#[case::another_packet("{ sends: puback, drop: true }", &["0 < pingresp"], &["0 < PINGRESP"])]
#[case::another_direction("{ sends: puback, drop: true }", &["0 > puback"], &["0 > PUBACK id=1"])]
#[case::drop("{ sends: puback, drop: true }", &["0 < puback"], &[])]
#[case::set_and_repeat("{ sends: puback, set: { id: $(packet.id + 1) }, repeat: 1 }", &["0 < puback"], &["0 < PUBACK id=2"; 2])]
#[case::replace("{ sends: puback, replace: [pingresp, $packet] }", &["0 < puback"], &["0 < PINGRESP", "0 < PUBACK id=1"])]
#[case::delay("{ sends: puback, once: true, delay: 1s }", &["0 < puback"], &["0 < PUBACK id=1 after 1s"])]
#[case::lag("{ sends: puback, lag: 1s }", &["0 < puback"], &["0 < Lag(1s)", "0 < PUBACK id=1"])]
#[case::gather("{ sends: puback, gather: 1s }", &["0 < puback"], &["0 < Gather", "0 < PUBACK id=1", "0 < Release after 1s"])]
#[case::once("{ sends: puback, once: true, delay: 1s }", &["0 < puback"; 2], &["0 < PUBACK id=1"])]
#[case::feed_before_close("{ receives: reset, feed: disconnect }", &["0 > reset"], &["0 > DISCONNECT", "0 > Reset"])]
#[case::another_close("{ receives: reset, feed: disconnect }", &["0 > fin"], &["0 > Fin"])]
#[case::second_close("{ sends: close, drop: true }", &["0 > fin", "0 < fin"], &["0 < Fin"])]
#[case::close("{ receives: pingreq, drop: true, close: fin }", &["0 > pingreq"], &["0 < Fin", "0 > Fin"])]
#[case::others("{ sends: puback, send: pingresp, on: others }", &[CONNECT, "0 < connack", "1 < puback"], &["1 < PUBACK id=1", "0 < PINGRESP"])]
#[case::others_not_yet_accepted("{ sends: puback, send: pingresp, on: others }", &[CONNECT, "1 < puback"], &["1 < PUBACK id=1"])]
#[case::previous(
    "{ receives: connect, when: $previous.open, drop: true, close: reset, on: $previous.connection }",
    &[CONNECT, "1 > connect: { client_id: other }", "2 > connect: { client_id: cam }"],
    &["0 < Reset", "0 > Reset"],
)]
#[case::will_as_origin(
    "{ sends: publish, when: $origin.will, replace: $origin, with: { topic: $origin.client_id } }",
    &[CONNECT, "1 < publish: { topic: status, payload: gone }"],
    &["1 < PUBLISH topic=cam qos=1 id=1 payload=gone"],
)]
#[case::request(
    "{ sends: suback, set: { code: $request.qos } }",
    &["0 > subscribe: { id: 7, filter: a, qos: 2 }", "0 > subscribe: { id: 8, filter: a }", "0 < suback: { id: 7 }"],
    &["0 < SUBACK id=7 codes=[2]"],
)]
#[case::subscriptions(
    "{ sends: publish, set: { payload: $(subscriptions.length)$subscription.filter } }",
    &["0 > subscribe: [a/b, $share/g/a/+, c, a/#]", "0 > unsubscribe: a/#", "0 < publish: { topic: a/b }"],
    &["0 < PUBLISH topic=a/b qos=0 payload=2$share/g/a/+"],
)]
fn a_rule_does_what_it_says(#[case] rule: &str, #[case] traffic: &[&str], #[case] crossing: &[&str]) {
    assert_eq!(last_crossing(&format!("rules: [{rule}]"), traffic), crossing);
}

#[rstest]
#[case("per_connection", 1)]
#[case("per_client", 2)]
#[case("per_case", 3)]
fn memory_is_shared_as_declared(#[case] reach: &str, #[case] connects: u16) {
    let rules = "{ receives: connect, add: { seen: x } }, { sends: puback, set: { id: $seen.length } }";
    let traffic =
        [CONNECT, "1 > connect: { client_id: other }", "2 > connect: { client_id: cam }", "2 < puback"];
    let crossing = last_crossing(&format!("{reach}: {{ seen: [] }}, rules: [{rules}]"), &traffic);
    assert_eq!(crossing, [format!("2 < PUBACK id={connects}")]);
}

#[rstest]
#[case(&[CONNECT, "0 > publish: { topic: a/+ }"], &[])]
#[case(&[CONNECT, "0 > publish: { topic: a, qos: 3 }"], &["0 > PUBLISH topic=a qos=3 id=1 payload="])]
#[case(&["0 > connect: { will: { topic: a/+ } }"], &["0 > CONNECT client_id= clean keepalive=0"])]
fn only_the_tolerated_violation_is_kept_from_the_subject(
    #[case] traffic: &[&str],
    #[case] crossing: &[&str],
) {
    assert_eq!(last_crossing("tolerates: MQTT-4.7.0-1", traffic), crossing);
}

#[rstest]
#[case("{ sends: pubak, drop: true }", "did you mean `puback`?")]
#[case("{ sends: puback, dropp: true }", "did you mean `drop`?")]
#[case("{ sends: puback, set: { topic: $packet.id } }", "unknown PUBACK field `topic`")]
#[case("{ sends: puback, when: $(ns == 1), drop: true }", "unknown name `ns`")]
#[case("{ sends: puback, remember: { n: 1 } }", "declare it")]
#[case("{ sends: close, set: { id: 1 } }", "needs a packet")]
#[case("{ sends: puback }", "does nothing")]
#[case("{ drop: true }", "either `sends` or `receives`")]
fn a_mistake_is_reported_with_its_line(#[case] rule: &str, #[case] message: &str) {
    let text =
        format!("subject: broker\ndefects:\n  it:\n    fails: MQTT-3.3.1-1\n    rules:\n      - {rule}");
    let error = parse("test", &text).unwrap_err().to_string();
    assert!(error.starts_with("test:6: ") && error.contains(message), "{error}");
}

#[test]
fn the_examples_of_the_manual_load() {
    let blocks = include_str!("../../docs/defects.md").split("```yaml").skip(1);
    let (variants, defects): (Vec<_>, Vec<_>) =
        blocks.map(|block| block.split("```").next().unwrap()).partition(|text| text.contains("variants:"));
    assert!(defects.iter().map(|text| parse("docs", text).unwrap().len()).sum::<usize>() > 10);
    assert!(
        variants.iter().map(|text| super::variant::parse("docs", text).unwrap().len()).sum::<usize>() > 2
    );
}
