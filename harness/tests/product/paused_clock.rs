//! Whole cases against the reference broker, in memory and on a paused clock.

use std::time::Duration;

use rstest::rstest;

use mqtt_hil::exec::{Clock, Conditions, Timing};
use mqtt_hil::model::{CaseResult, Happening, Symptom, Verdict};
use mqtt_hil::run::BrokerSubject;
use mqtt_hil::scenario::{Case, Suite};
use mqtt_hil::spec::Role;

fn case(steps: &str) -> Case {
    let text = format!("title: t\nsubject: broker\nmqtt: 3.1.1\nsteps:\n{steps}");
    Suite::from_text("test.yaml", &text).unwrap().cases.remove(0)
}

async fn play(broker: &BrokerSubject, case: &Case, seed: u64) -> CaseResult {
    let clock = Clock::starting_at(jiff::Timestamp::UNIX_EPOCH);
    broker.play(case, Conditions { timing: Timing::default(), clock, seed }, None, None).await
}

async fn play_steps(steps: &str) -> CaseResult {
    play(&BrokerSubject::in_memory().await.unwrap(), &case(steps), 1).await
}

/// Every case as report.json has it, times and bytes included.
fn play_suite(cases: &[&Case], seed: u64) -> Vec<(Verdict, String)> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let (broker, mut seeds) = (BrokerSubject::in_memory().await.unwrap(), fastrand::Rng::with_seed(seed));
        let mut results = Vec::new();
        for case in cases {
            let mut result = play(&broker, case, seeds.u64(..)).await;
            shorten_frames(&mut result);
            results.push((result.verdict, serde_json::to_string(&result).unwrap()));
        }
        results
    })
}

/// Long frames are compared by their checksum, to spare the test's memory.
fn shorten_frames(result: &mut CaseResult) {
    for event in &mut result.timeline {
        if let Happening::Packet { frame, .. } = &mut event.what
            && frame.length > 256
        {
            frame.bytes = crc32fast::hash(&frame.bytes).to_be_bytes().to_vec().into();
        }
    }
}

#[test]
fn the_broker_suite_passes_in_memory_and_one_seed_gives_the_same_bytes() {
    let suite = Suite::load(&[]).unwrap();
    let is_wanted =
        |case: &&Case| case.scenario.subject == Role::Broker && !case.scenario.tags.contains(&"long".into());
    let cases: Vec<&Case> = suite.cases.iter().filter(is_wanted).collect();
    let [first, second] = std::thread::scope(|threads| {
        [(); 2].map(|()| threads.spawn(|| play_suite(&cases, 7))).map(|thread| thread.join().unwrap())
    });
    for ((verdict, first), (_, second)) in first.iter().zip(&second) {
        assert!(*verdict <= Verdict::Pass, "{first}");
        assert_eq!(first, second);
    }
    assert!(first.iter().filter(|(verdict, _)| *verdict == Verdict::Pass).count() > 3000);
    assert_ne!(play_suite(&cases[..1], 8)[0], first[0]);
}

/// The reference broker closes a keep-alive of 100 s after exactly 150 s, and a broker's grace is 8 s.
#[rstest]
#[case("within: 150s", None, None)]
#[case("within: 143s", None, Some(7000.0))]
#[case("within: 141s", Some("missing:close"), None)]
#[case("within: 149s, grace: 500ms", Some("missing:close"), None)]
#[case("within: 200s, after: 150s", None, None)]
#[case("within: 200s, after: 151s", Some("too-early"), None)]
#[tokio::test(start_paused = true)]
async fn timers_are_exact(#[case] timer: &str, #[case] symptom: Option<&str>, #[case] late_ms: Option<f64>) {
    let result = play_steps(&format!(
        "  - {{ a: {{ connect: {{ keepalive: 100 }} }}, as: start }}\n  \
         - {{ a: {{ expect: close }}, since: start, {timer}, checks: MQTT-3.1.2-24 }}"
    ))
    .await;
    assert_eq!(result.findings.first().map(|finding| finding.symptom.id()).as_deref(), symptom);
    assert_eq!(
        result.measurements.get("late_ms").copied().filter(|late| *late > 1.0).map(f64::floor),
        late_ms
    );
}

#[tokio::test(start_paused = true)]
async fn a_failure_carries_its_step_and_takes_exactly_its_patience() {
    let result = play_steps("  - a: connect\n  - checks: promise p\n    a: { expect: suback }").await;
    let finding = &result.findings[0];
    let step = finding.step.as_ref().unwrap();
    assert_eq!(finding.symptom, Symptom::named("missing:SUBACK"));
    assert_eq!(
        (finding.source.as_ref().unwrap().line, step.column, &*step.text),
        (7, 5, "    a: { expect: suback }")
    );
    assert_eq!(Duration::from_millis(result.duration_ms), Timing::default().patience);
}
