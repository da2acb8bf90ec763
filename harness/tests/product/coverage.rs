//! The catalogue, the scenarios, the monitor and the planted defects are in step.

use itertools::Itertools;
use mqtt_hil::defect::coverage::{self, CoverageStatus, Entry};
use mqtt_hil::scenario::Suite;
use mqtt_hil::spec::Role;
use mqtt_hil::wire::Version;

fn entries() -> Vec<Entry> {
    let outlines = coverage::outlines(Suite::load(&[]).unwrap().cases).unwrap();
    coverage::entries(&outlines, &mqtt_hil::defect::load(&[]).unwrap())
}

fn out_of_step(entry: &Entry) -> Option<&'static str> {
    match entry.status() {
        CoverageStatus::Unproven => Some("is checked, but has no defect"),
        CoverageStatus::Unchecked => Some("has neither a check nor a reason"),
        CoverageStatus::Covered if entry.unseen().is_some() => Some("is checked, but said to be unseen"),
        CoverageStatus::Unseen if !entry.defects.is_empty() => Some("has a defect, but no check"),
        CoverageStatus::Covered | CoverageStatus::Unseen => None,
    }
}

#[test]
fn each_statement_has_a_check_and_a_defect_or_the_reason_why_it_cannot_be_seen() {
    let entries = entries();
    let faults = entries.iter().filter_map(|entry| {
        Some(format!("{} ({}, {}) {}", entry.statement.id, entry.role, entry.version, out_of_step(entry)?))
    });
    assert_eq!(faults.collect_vec(), [""; 0]);

    let covered = entries.iter().filter(|entry| entry.status() == CoverageStatus::Covered);
    let covered = covered.counts_by(|entry| (entry.role, entry.version));
    for (role, at_least) in [(Role::Broker, [110, 190]), (Role::Device, [55, 95])] {
        for (version, at_least) in Version::ALL.into_iter().zip(at_least) {
            assert!(covered[&(role, version)] >= at_least, "{role}, {version}: {covered:?}");
        }
    }
}
