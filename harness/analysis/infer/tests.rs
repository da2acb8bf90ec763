use itertools::Itertools;
use rstest::rstest;
use serde_json::{Value, json};

use super::*;

#[rstest]
#[case("image/3fa9c1/0", "image/{id}/{id2}")]
#[case("image/123456/17", "image/{id}/{id2}")]
#[case("image/fedcba/17", "image/{id}/{id2}")]
#[case("cams/cam-3FA9C1/status", "cams/cam-{id}/status")]
#[case("shots/img_0012.jpg", "shots/img_{id}.jpg")]
#[case("shots/img0012", "shots/img{id}")]
#[case("jobs/550e8400-e29b-41d4-beef-446655440000/get", "jobs/{id}/get")]
#[case("seen/aa:bb:cc:0d:ee:ff", "seen/{id}")]
#[case("clip/2026-01-02T03:04:05.678Z/01ARZ3NDEKTSV4RRFFQ69G5FAV", "clip/{id}/{id2}")]
#[case("$iothub/twin/GET/?$rid=12", "$iothub/twin/GET/?$rid={id}")]
#[case("kamera/küche-12/bild", "kamera/küche-{id}/bild")]
fn an_id_becomes_a_parameter(#[case] topic: &str, #[case] expected: &str) {
    let pattern = TopicPattern::of(topic);
    assert_eq!(pattern.to_string(), expected);
    assert_eq!(pattern.values(topic).map(|values| values.len()), Some(pattern.parameters().len()));
    assert!(crate::wire::topic::matches(pattern.filter().as_bytes(), topic.as_bytes()));
}

#[rstest]
fn a_name_stays(
    #[values(
        "api/v2/feed",
        "spBv1.0/plant/NDATA",
        "esp32/bme280/i2c/adc1/ds18b20",
        "a//+/#",
        "e/$.ct=text%2Fcsv",
        ""
    )]
    topic: &str,
) {
    assert_eq!(TopicPattern::of(topic).to_string(), topic);
}

#[rstest]
#[case("s/shot1 s/shot2 s/shot3 s/last", "s/last s/shot{id}")]
#[case("s/img0999 s/img1000", "s/img{id}")]
#[case("s/3fa9/a s/beef/a s/info/a", "s/info/a s/{id}/a")]
#[case("s/x7Kq2Z s/Pm4tRw s/9zLk3q s/qwhtzk", "s/{id}")]
#[case("api/v1 api/v2 api/v3", "api/v1 api/v2 api/v3")]
#[case(
    "ha/battery/config ha/uptime/config ha/motion/config ha/signal/config",
    "ha/battery/config ha/motion/config ha/signal/config ha/uptime/config"
)]
fn topics_seen_together_show_more(#[case] topics: &str, #[case] expected: &str) {
    let patterns = TopicPatterns::infer(topics.split(' '));
    let found = topics.split(' ').map(|topic| patterns.of(topic).to_string());
    assert_eq!(found.sorted().dedup().join(" "), expected);
}

#[test]
fn random_ids_have_one_pattern() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let topic =
            format!("cam-{:06x}/image/{:08X}/{}", random.u32(..1 << 24), random.u32(..), random.u16(..));
        assert_eq!(TopicPattern::of(&topic).to_string(), "cam-{id}/image/{id2}/{id3}", "{topic}");
    }
}

#[rstest]
#[case("when", json!("2026-01-02T03:04:05Z"), Some(Varying::Time))]
#[case("", json!(1_767_323_045_123_u64), Some(Varying::Time))]
#[case("uptime_s", json!(3), Some(Varying::Time))]
#[case("takenAt", json!(3), Some(Varying::Time))]
#[case("seq", json!(3), Some(Varying::Counter))]
#[case("picture", json!("image/3fa9c1"), Some(Varying::Id))]
#[case("time_zone", json!("UTC"), None)]
#[case("version", json!("1.4.2"), None)]
#[case("free_bytes", json!(2_000_000_000), None)]
#[case("battery", json!(87), None)]
fn values_that_vary(#[case] key: &str, #[case] value: Value, #[case] expected: Option<Varying>) {
    assert_eq!(varying(key, &value), expected);
}

#[test]
fn a_shape_knows_what_is_always_there() {
    let mut shape = Shape::default();
    shape.add(&json!({"v": 3, "wifi": {"rssi": -60}, "boxes": [{"x": 1}], "tags": {"3fa9c1": true}}));
    shape.add(&json!({"v": 3.5, "wifi": null, "boxes": [], "note": null}));
    let fields = shape.fields();
    let mut lines = fields.iter().map(|(path, it)| {
        format!("{path}{} {}", if it.always { "" } else { "?" }, it.types.iter().format("|"))
    });
    assert_eq!(
        lines.join(", "),
        "boxes array, boxes.*? object, boxes.*.x number, note? null, tags? object, tags.*? boolean, v number, \
         wifi object|null, wifi.rssi number"
    );
    let schema = shape.schema();
    assert_eq!(schema["required"], json!(["boxes", "v", "wifi"]));
    assert_eq!(schema["properties"]["note"], json!({}));
    assert_eq!(schema["properties"]["tags"]["additionalProperties"], json!({"type": "boolean"}));
}
