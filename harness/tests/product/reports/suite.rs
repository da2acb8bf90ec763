//! The built-in suite against the reference broker and the virtual camera, with insta's snapshots of its core.

use std::panic::catch_unwind;
use std::path::Path;

use mqtt_hil::model::Verdict;
use mqtt_hil::report::snapshot;
use rstest::rstest;

use super::{Desk, fixture};

#[rstest]
fn every_case_passes(#[values("broker", "device")] role: &str, #[values("3.1.1", "5")] mqtt: &str) {
    let desk = Desk::new();
    let output = desk.expect(0, &format!("run --role {role} --mqtt {mqtt} --out out"));
    assert_eq!(desk.report("out").count(Verdict::Warn), 0, "{output}");
}

fn names(folder: &Path) -> Vec<String> {
    let files = folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> =
        files.filter_map(|file| Some(file.strip_suffix(".snap")?.to_owned())).collect();
    names.sort();
    names
}

#[rstest]
#[case("broker", "reference-broker")]
#[case("device", "virtual-camera")]
fn the_core_sends_the_bytes_of_its_snapshots(#[case] role: &str, #[case] subject: &str) {
    let desk = Desk::new();
    desk.expect(0, &format!("run --role {role} --tag core --snapshots taken --snapshot-mode accept"));
    let (taken, kept) = (desk.path("taken").join(subject), fixture("snapshots").join(subject));
    let differs = |name: &String| {
        let bytes = snapshot::read(&taken.join(format!("{name}.snap"))).unwrap();
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(&kept);
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        // Going on after a mismatch leaves a .snap.new for each, to review in one go.
        catch_unwind(std::panic::AssertUnwindSafe(|| {
            settings.bind(|| insta::assert_snapshot!(name.as_str(), bytes))
        }))
        .is_err()
    };
    assert_eq!(names(&taken).into_iter().filter(differs).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(names(&kept), names(&taken), "a snapshot is left of a scenario that has none now");
}
