//! Real brokers and clients fail exactly the statements that their reports in `reports/` list.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use rstest::rstest;

use crate::pages::follow_every_red_square;
use crate::support::{Run, repo, run};

/// `fixtures/lab/write-reports` writes what follows it; what precedes it is the review.
const FIGURES: &str = "## Figures";

fn statement_ids(text: &str) -> BTreeSet<String> {
    let id = Regex::new(r"MQTT-[0-9.]+-[0-9]+").unwrap();
    id.find_iter(text).map(|found| found.as_str().to_owned()).collect()
}

fn review_and_figures(name: &str) -> (String, String) {
    let text = fs::read_to_string(repo(&format!("reports/{name}.md"))).unwrap();
    let (review, figures) = text.split_once(FIGURES).unwrap();
    (review.to_owned(), figures.to_owned())
}

/// Outside what it quotes, no finding has a path, a name with an underscore, or a symptom's id.
fn assert_plain_words(run: &Run) {
    let quotation = Regex::new(r#"“.*”|`[^`]*`|"[^"]*""#).unwrap();
    let internal = Regex::new(r"[a-z][._:][a-z]|\$|showed a fault").unwrap();
    for fault in run.report()["faults"].as_array().unwrap() {
        let sentence = fault["sentence"].as_str().unwrap();
        assert!(
            sentence.starts_with("The ") && !internal.is_match(&quotation.replace_all(sentence, "")),
            "{sentence}"
        );
    }
}

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_failures_are_those_of_the_report(
    #[values(
        "mosquitto",
        "aedes",
        "nats",
        "paho-mqtt",
        "paho-c",
        "minimqtt",
        "umqtt",
        "lwip",
        "coremqtt",
        "mqtt-js",
        "minimq",
        "rumqttd"
    )]
    name: &str,
) {
    let run = run(&["--rig", &format!("fixtures/rigs/{name}.yaml"), "--time-scale", "1.5"]);
    assert_eq!(run.status, 1, "{run}");
    assert_plain_words(&run);
    // umqtt.simple stands in for its descendant, OpenMV's module.
    if matches!(name, "mosquitto" | "umqtt") {
        follow_every_red_square(run.out.path());
    }
    let (_, figures) = review_and_figures(name);
    for (mqtt, label) in [("3.1.1", "Failed in 3.1.1:"), ("5", "Failed in 5.0:")] {
        let listed = figures.split("\n\n").find_map(|paragraph| paragraph.strip_prefix(label));
        assert_eq!(run.statements(mqtt, "fail"), statement_ids(listed.unwrap_or_default()), "{label}\n{run}");
    }
}

#[rstest]
fn each_failed_statement_is_explained(
    #[values(
        "mosquitto",
        "aedes",
        "nats",
        "rumqttd",
        "amqtt",
        "openmv",
        "mqtt-py",
        "paho-mqtt",
        "paho-c",
        "minimqtt",
        "umqtt",
        "lwip",
        "coremqtt",
        "mqtt-js",
        "minimq"
    )]
    name: &str,
) {
    let (review, figures) = review_and_figures(name);
    let unexplained = &statement_ids(&figures) - &statement_ids(&review);
    assert!(unexplained.is_empty(), "reports/{name}.md says nothing of {unexplained:?}");
}
