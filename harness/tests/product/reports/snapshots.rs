//! Taking, reviewing and accepting snapshots without cargo.

use super::{Desk, assert_says};

const FILE: &str = "snaps/cam/status.snap";

fn desk_with_snapshot() -> Desk {
    let desk = Desk::new();
    assert_says(&desk.run(1, "", "--snapshots snaps"), "snapshots missing");
    assert_eq!(desk.expect(0, "snapshots accept snaps"), "1 snapshot accepted\n");
    desk
}

#[test]
fn a_change_is_shown_and_then_rejected_or_accepted() {
    let desk = desk_with_snapshot();
    desk.run(0, "", "--snapshots snaps");
    let accepted = desk.read(FILE);

    assert_says(&desk.run(1, "PAYLOAD=awake", "--snapshots snaps"), r#"payload "awake""#);
    assert_says(&desk.expect(0, "snapshots show snaps"), "61 77 61 6b 65");
    assert_eq!(desk.expect(0, "snapshots reject snaps will"), "0 snapshots rejected\n");
    assert_eq!(desk.expect(0, "snapshots reject snaps status"), "1 snapshot rejected\n");
    assert_eq!(desk.read(FILE), accepted);

    desk.run(0, "PAYLOAD=awake", "--snapshots snaps --snapshot-mode accept");
    desk.run(1, "", "--snapshots snaps");
    desk.run(0, "PAYLOAD=awake", "--snapshots snaps");
    assert!(!desk.path(&format!("{FILE}.new")).exists());
}

#[test]
fn ci_never_writes_among_the_snapshots() {
    let desk = desk_with_snapshot();
    let accepted = desk.read(FILE);
    desk.run(1, "CI=true PAYLOAD=awake", "--snapshots snaps --out job");
    desk.run(2, "CI=true PAYLOAD=awake", "--snapshots snaps --snapshot-mode accept");
    desk.expect(2, "CI=true snapshots accept snaps --from job/snapshots");
    assert_eq!((desk.read(FILE), desk.path("snaps/cam").read_dir().unwrap().count()), (accepted, 1));

    desk.expect(0, "snapshots accept snaps --from job/snapshots");
    desk.run(0, "PAYLOAD=awake", "--snapshots snaps");
}

#[test]
fn a_filtered_run_keeps_the_other_cases() {
    let desk = desk_with_snapshot();
    desk.run(0, "PAYLOAD=awake", "--snapshots snaps --snapshot-mode accept --case status@3.1.1,qos=0");
    desk.run(0, "", "--snapshots snaps --case status@3.1.1,qos=1");
    desk.run(1, "", "--snapshots snaps --case status@3.1.1,qos=0");
}

#[test]
fn a_snapshot_saved_on_windows_still_matches() {
    let desk = desk_with_snapshot();
    desk.write(FILE, &format!("\u{feff}{}", desk.read(FILE).trim_end().replace('\n', "\r\n")));
    desk.run(0, "", "--snapshots snaps");
}
