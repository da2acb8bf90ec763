//! `prove --variants` accepts what is lawful, and only that.

use itertools::Itertools;
use mqtt_hil::spec::Role;
use rstest::rstest;
use tempfile::TempDir;

use crate::program::{mqtt_hil, repo};

#[rstest]
#[case("rules: [{ sends: any, lag: 3s }]", 0, "1 accepted, 0 not")]
#[case("reference: { receive_maximum: 1 }", 0, "1 accepted, 0 not")]
#[case("rules: [{ sends: publish, set: { dup: true } }]", 1, "fail broker/4.3-delivery/sender/first@5")]
#[case("rules: [{ sends: suback, drop: true }]", 1, "inconclusive broker/4.3-delivery/sender/first@5")]
#[case("rules: [{ sends: auth, lag: 1s }]", 1, "never acted")]
#[case("reference: { dollar_topics: true }", 1, "never acted")]
#[case("reference: { max_qoss: 1 }", 2, "mine.yaml:3")]
#[case("mqtt: 3.1.1, rules: [{ sends: any, lag: 1s }]", 2, "`allowed_by` nothing")]
fn a_variant_is_accepted_if_it_acts_and_no_case_wrongs_it(
    #[case] variant: &str,
    #[case] status: i32,
    #[case] words: &str,
) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("mine.yaml");
    let text =
        format!("subject: broker\nvariants:\n  it: {{ allowed_by: {{ 5: section 4.2 }}, {variant} }}\n");
    std::fs::write(&file, text).unwrap();
    let scenarios = repo("scenarios/broker/4.3-delivery/sender.yaml");
    let done = mqtt_hil()
        .args(["prove", "--variants"])
        .arg(file)
        .arg("--scenarios")
        .arg(scenarios)
        .output()
        .unwrap();
    let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.code() == Some(status) && output.contains(words), "{output}");
}

#[test]
fn both_roles_have_many_built_in_variants() {
    let variants = mqtt_hil::defect::variant::load(&[]).unwrap();
    let counts =
        variants.iter().unique_by(|variant| (variant.role, &variant.name)).counts_by(|variant| variant.role);
    assert!(counts[&Role::Broker] >= 20 && counts[&Role::Device] >= 10, "{counts:?}");
}
