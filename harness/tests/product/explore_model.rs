//! The models, the generator and the shrinker of `explore`, with no subject.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use rstest::rstest;

use mqtt_hil::explore::broker::BrokerModel;
use mqtt_hil::explore::cause::Causes;
use mqtt_hil::explore::demand::{OF_BOTH, OF_BROKERS, OF_DEVICES};
use mqtt_hil::explore::device::{DeviceModel, ReleaseModel};
use mqtt_hil::explore::generate::Generator;
use mqtt_hil::explore::model::{Model, Session};
use mqtt_hil::explore::moves::{Move, find_pattern};
use mqtt_hil::explore::offer::{Copies, Offer};
use mqtt_hil::explore::script::{Pace, Script};
use mqtt_hil::explore::shrink::{Proposal, Shrinker};
use mqtt_hil::explore::trial::Failure;
use mqtt_hil::model::Symptom;
use mqtt_hil::scenario::{Facts, Suite, add_rules};
use mqtt_hil::spec::Role;
use mqtt_hil::wire::{Value, Version};

const AGENT: &str = "agent qos1 qos2 will login keepalive session ping unsubscribe multi_filter inflight text binary \
                     message_flags properties heap callback";
const RELEASE: &str = "qos1 qos2 session subscribes publishes publishes_qos2";
const BROKER: &str = "qos1 qos2 retain wildcards shared subscription_ids";
const CAREFUL: Pace = Pace::Careful(Duration::from_millis(300));

fn offer(version: Version, capabilities: &str) -> Arc<Offer> {
    let capabilities = capabilities.split_whitespace().map(str::to_owned).collect();
    let facts = Arc::new(Facts { capabilities, ..Facts::default() });
    let announced = Value::map([("topic_alias_maximum", 2u8.into())]);
    Arc::new(Offer { copies: Some(Copies::One), ..Offer::new(version, facts, announced) })
}

fn sessions<M: Model>(seed: u64, capabilities: &str, count: usize) -> Vec<Script> {
    let mut generator = Generator::new(seed, Version::ALL.map(|version| offer(version, capabilities)).into());
    let draw = |_| {
        let (offer, moves) = generator.draw::<M>();
        Session::<M>::of(&moves, &Arc::new(offer.clone()), CAREFUL).finish()
    };
    (0..count).map(draw).collect()
}

fn text(script: &Script) -> String {
    script.scenario("session", "A session").to_string()
}

fn moves<M: Model>(list: &str) -> Vec<Move> {
    list.split(", ").map(|text| Move::parse(text, M::MOVES).unwrap()).collect()
}

fn written<M: Model>(version: Version, capabilities: &str, list: &str) -> Script {
    Session::<M>::of(&moves::<M>(list), &offer(version, capabilities), CAREFUL).finish()
}

#[test]
fn each_demand_cites_a_rule_that_binds_its_subject() {
    for (role, own) in [(Role::Device, OF_DEVICES), (Role::Broker, OF_BROKERS)] {
        for (demand, version) in own.iter().chain(OF_BOTH).cartesian_product(Version::ALL) {
            add_rules(&mut Vec::new(), &Value::text(demand.rule(version)), version, role).unwrap();
        }
        assert!(own.iter().chain(OF_BOTH).map(|demand| demand.name).all_unique());
    }
}

#[test]
fn every_session_is_a_scenario_that_can_be_read() {
    let all = [
        sessions::<DeviceModel>(1, AGENT, 150),
        sessions::<ReleaseModel>(1, RELEASE, 50),
        sessions::<BrokerModel>(1, BROKER, 150),
    ];
    for text in all.iter().flatten().map(text) {
        Suite::from_text("session.yaml", &text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    }
}

#[test]
fn a_seed_decides_the_sessions() {
    let [first, again, other] =
        [7, 7, 8].map(|seed| sessions::<BrokerModel>(seed, BROKER, 20).iter().map(text).join(""));
    assert_eq!(first, again);
    assert_ne!(first, other);
}

#[test]
fn a_subject_is_asked_only_for_what_it_has() {
    let device = sessions::<DeviceModel>(2, "agent", 100).iter().map(text).join("");
    let broker = sessions::<BrokerModel>(2, "", 100).iter().map(text).join("");
    for lacking in
        ["qos: 1", "qos: 2", "will: {", "user: operator", "clean: false", "unsubscribe", "pattern", "status"]
    {
        assert!(!device.contains(lacking), "{lacking}");
    }
    for lacking in ["qos: 1", "qos: 2", "retain: true", "#", "+", "$share", "subscription_id"] {
        assert!(!broker.contains(lacking), "{lacking}");
    }
}

#[rstest]
#[case::qos_0_for_a_client_that_is_away("subscribe session=1, leave, publish qos=2")]
#[case::a_retained_message_of_qos_0_that_may_be_dropped("publish qos=2 retain=1, subscribe")]
#[case::a_subscription_under_an_unreleased_message("begin, subscribe")]
#[case::a_session_that_ends_with_an_unreleased_message("subscribe, begin, leave client=1")]
#[case::a_will_to_its_own_session("connect session=1 will=1, subscribe, leave")]
fn a_move_is_declined_where_the_standard_leaves_the_outcome_open(#[case] list: &str) {
    let script = written::<BrokerModel>(Version::V311, BROKER, list);
    assert_eq!(script.moves, moves::<BrokerModel>(list.rsplit_once(", ").unwrap().0));
}

#[rstest]
#[case::never_answered("deliver hold=1, cut abrupt=1, check-messages", "all_of: [], perhaps: [{")]
#[case::answered("deliver hold=1, cut, check-messages", "messages: [{")]
#[case::never_released("deliver hold=1 qos=1, cut, check-messages", "all_of: [], perhaps: [{")]
#[case::released_later("deliver hold=1 qos=1 lasting=1, cut, check-messages", "messages: [{")]
fn a_client_must_hand_over_only_what_it_is_known_to_have(#[case] list: &str, #[case] expected: &str) {
    let text = text(&written::<DeviceModel>(Version::V311, "agent qos1 qos2 session", list));
    assert!(text.contains(expected), "{text}");
}

#[test]
fn shrinking_leaves_only_what_the_fault_needs() {
    let write =
        |moves: &[Move]| Session::<DeviceModel>::of(moves, &offer(Version::V311, AGENT), CAREFUL).finish();
    let fails = |script: &Script| {
        ["session_present: true", "retain: true"].iter().all(|it| text(script).contains(it))
    };
    let all = sessions::<DeviceModel>(3, AGENT, 100).into_iter().map(|it| write(&it.moves));
    let failing = all.filter(|script| script.moves.len() >= 10 && fails(script)).take(2).collect_vec();
    assert_eq!(failing.len(), 2);
    for mut best in failing {
        let mut shrinker = Shrinker::new::<DeviceModel>();
        loop {
            match shrinker.next(&best, best.moves.len(), 1, write) {
                Proposal::Done => break,
                Proposal::Same(script) => best = script,
                Proposal::Try(scripts) if fails(&scripts[0]) => best = scripts[0].clone(),
                Proposal::Try(scripts) => shrinker.note_pass(&scripts[0]),
            }
        }
        assert!(fails(&best) && best.moves.len() <= 4, "{:?}", best.moves);
    }
}

#[rstest]
fn later_sessions_are_steered_clear_of_a_known_fault(#[values(0, 1, 2, 3)] turn: usize) {
    let known = written::<DeviceModel>(Version::V311, AGENT, "publish hold=1, cut");
    let failure =
        Failure { symptom: Symptom::Crash, demand: None, is_monitors: false, line: 0, origin: 0, load: None };
    let mut causes = Causes::default();
    causes.add("crash", &known, &failure, Vec::new());
    let session =
        moves::<DeviceModel>("deliver, publish hold=1 qos=1, ping, cut ending=1, publish hold=1, cut");
    let [mut same, mut other] = [session.clone(), session.clone()];
    causes.steer_clear(Version::V311, &mut same, turn);
    causes.steer_clear(Version::V5, &mut other, turn);
    assert!(find_pattern(&same, &known.moves).is_none() && same.len() >= 4);
    assert_eq!(other, session);
}
