//! `explore` finds nothing on a legal variant, and finds a planted defect.

use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;
use rstest::rstest;
use tempfile::TempDir;

use mqtt_hil::broker::Options;
use mqtt_hil::defect::variant::{self, Variant};
use mqtt_hil::exec::Timing;
use mqtt_hil::explore::{Bounds, Found, News, explore};
use mqtt_hil::model::Verdict;
use mqtt_hil::rig::DeviceSpec;
use mqtt_hil::run::{BrokerSubject, DeviceNetwork, Medium, Stage};
use mqtt_hil::scenario::Suite;
use mqtt_hil::spec::Role;
use mqtt_hil::wire::Version;

async fn stage(role: Role, options: Options, medium: Medium) -> Stage {
    let broker = BrokerSubject::reference_with(options, medium).await.unwrap();
    if role == Role::Broker {
        return Stage::of_broker(broker, None, Timing::default(), None).await;
    }
    let camera = DeviceSpec::from_address("virtual:camera").unwrap();
    Stage::of_boards(DeviceNetwork::new(camera, broker.into()).into(), Some(4)).await.unwrap()
}

async fn search(variant: &Variant, medium: Medium, sessions: u64) -> Vec<Found> {
    let stage = stage(variant.role, variant.reference.clone().unwrap_or_default(), medium).await;
    let (stage, versions) = (Arc::new(stage.filtered(variant.filters())), vec![variant.version]);
    let (mut found, mut played) = (Vec::new(), 0);
    let mut tell = |news: News| match news {
        News::Found(fault) => found.push(*fault),
        News::Progress(tally) => played = tally.sessions,
        _ => {}
    };
    let bounds =
        Bounds { seed: variant.name.len() as u64, versions, sessions: Some(sessions), ..Bounds::default() };
    explore(stage.clone(), &bounds, &mut tell).await.unwrap();
    stage.close().await;
    assert!(played == sessions || !found.is_empty(), "{}: {played} sessions", variant.name);
    found
}

/// `MQTT_HIL_SESSIONS` makes it a longer trial.
async fn wronged(role: Role, medium: Medium, usual_sessions: u64) -> String {
    let sessions = std::env::var("MQTT_HIL_SESSIONS").map_or(usual_sessions, |count| count.parse().unwrap());
    let variants = variant::load(&[]).unwrap();
    let try_variant = async |variant: &Variant| {
        let found = search(variant, medium, sessions).await;
        found.iter().map(|found| format!("{}@{}\n{}", variant.name, variant.version, found.text)).join("")
    };
    let chosen =
        variants.iter().filter(|it| it.role == role && it.needs_sockets == (medium == Medium::Loopback));
    let mut texts = Vec::new();
    for some in chosen.collect_vec().chunks(7) {
        texts.extend(join_all(some.iter().map(|variant| try_variant(variant))).await);
    }
    assert!(!texts.is_empty());
    texts.concat()
}

#[tokio::test(start_paused = true)]
async fn no_variant_of_a_broker_is_wronged() {
    let found = wronged(Role::Broker, Medium::Memory, 3).await;
    assert!(found.is_empty(), "{found}");
}

#[rstest]
#[tokio::test(flavor = "multi_thread")]
async fn no_variant_on_sockets_is_wronged(#[values(Role::Broker, Role::Device)] role: Role) {
    let found = wronged(role, Medium::Loopback, 2).await;
    assert!(found.is_empty(), "{found}");
}

#[tokio::test(start_paused = true)]
async fn a_defect_is_found_as_a_short_scenario_that_passes_without_it() {
    let (rule, name) =
        ("{ sends: { publish: { retain: true } }, set: { retain: false } }", "broker-delivery-retain");
    let text =
        format!("{{ subject: broker, variants: {{ it: {{ allowed_by: section 4.2, rules: [{rule}] }} }} }}");
    let folder = TempDir::new().unwrap();
    let planted = variant::load(&[crate::wiring::file(&folder, "it.yaml", &text).into()])
        .unwrap()
        .into_iter()
        .find(|it| it.version == Version::V311)
        .unwrap();
    let found = search(&planted, Medium::Memory, 10).await;
    let all = found.iter().map(|found| &found.text).join("");
    let [only] = &found[..] else { panic!("{all}") };
    assert!(only.name.starts_with(name) && only.steps <= 10, "{}\n{all}", only.name);
    let case = Suite::from_text("found.yaml", &only.text).unwrap().cases.remove(0);
    let sound = stage(Role::Broker, Options::default(), Medium::Memory).await;
    assert_eq!(
        (only.result.verdict, sound.play(&case, None).await.unwrap().verdict),
        (Verdict::Fail, Verdict::Pass)
    );
}
