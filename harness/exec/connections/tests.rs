//! Arrivals are fed by hand, so each test sees exactly one rule.

use bytes::Bytes;
use rstest::rstest;

use super::*;
use crate::exec::tests::{blank_result, ledger};
use crate::link::Signal;
use crate::model::{CaseResult, Closing, Happening, Verdict};
use crate::wire::Kind;

const CONNECT: &[u8] = b"\x10\x0f\0\x04MQTT\x04\x02\0\0\0\x03cam";
const CONNACK: &[u8] = b"\x20\x02\0\0";
const PUBLISH_QOS_1: &[u8] = b"\x32\x05\0\x01a\0\x07";

struct Desk(Connections, CaseRecord);

impl Desk {
    /// With one connection from a device, whose CONNECT has come.
    fn new(client_id: Option<&str>) -> Self {
        let clock = Clock::system();
        let record = CaseRecord { timeline: Timeline::new(clock), ledger: ledger() };
        let mut desk = Self(Connections::new(clock, Version::V311, client_id.map(Into::into)), record);
        desk.0.accept(std::future::pending(), "tcp", &mut desk.1.timeline);
        desk.feed(Signal::Frame(CONNECT.into()));
        desk
    }

    fn accepted() -> Self {
        let mut desk = Self::new(None);
        desk.0.claim(|_| true);
        desk.0.transmit(0, CONNACK.into(), &mut desk.1);
        desk
    }

    fn feed(&mut self, signal: Signal) {
        self.0.take_in(Arrival { link: 0, at: self.0.clock.now(), signal }, &mut self.1).unwrap();
    }

    fn result(self) -> CaseResult {
        let mut result = blank_result();
        self.1.ledger.conclude(None, 0, |_| Vec::new(), &mut result);
        self.1.timeline.write_to(&mut result);
        result
    }
}

#[rstest]
#[case("c*", true)]
#[case("door", false)]
#[tokio::test]
async fn a_stranger_is_never_claimed(#[case] client_id: &str, #[case] claimed: bool) {
    assert_eq!(Desk::new(Some(client_id)).0.claim(|_| true).is_some(), claimed);
}

#[rstest]
#[case(false, &[], false)]
#[case(true, &[], true)]
#[case(true, &[Kind::Puback], false)]
#[tokio::test]
async fn only_what_is_served_and_not_withheld_is_answered(
    #[case] serve: bool,
    #[case] withhold: &[Kind],
    #[case] answered: bool,
) {
    let mut desk = Desk::accepted();
    desk.0.change_policy(BROKER, true, |policy| (policy.serve, policy.withhold) = (serve, withhold.to_vec()));
    desk.feed(Signal::Frame(PUBLISH_QOS_1.into()));
    let last = desk.result().timeline.pop().unwrap().what;
    assert_eq!(
        matches!(last, Happening::Packet { frame, .. } if frame.bytes == b"\x40\x02\0\x07"[..]),
        answered
    );
}

#[rstest]
#[case(false, Verdict::Warn)]
#[case(true, Verdict::Pass)]
#[tokio::test]
async fn a_packet_that_the_harness_cut_off_is_no_fault(#[case] cut_off: bool, #[case] verdict: Verdict) {
    let mut desk = Desk::accepted();
    if cut_off {
        desk.0.excuse_unfinished_packets();
    }
    desk.feed(Signal::Closed { how: Closing::Fin, leftover: Bytes::from(&PUBLISH_QOS_1[..4]) });
    assert_eq!(desk.result().verdict, verdict);
}

#[tokio::test]
async fn our_own_bad_packet_is_recorded_and_not_charged() {
    let mut desk = Desk::accepted();
    desk.0.transmit(0, Bytes::from_static(b"\xd1"), &mut desk.1);
    assert!(!desk.0[0].is_in_step());
    desk.0.transmit(0, Bytes::from_static(b"\0"), &mut desk.1);
    assert!(desk.0[0].is_in_step());
    let result = desk.result();
    assert_eq!((result.verdict, result.timeline.len()), (Verdict::Pass, 4));
}

#[tokio::test]
async fn a_device_that_has_closed_its_half_is_owed_ours() {
    let mut desk = Desk::accepted();
    assert_eq!(desk.0.awaiting_our_close(), None);
    desk.feed(Signal::Closed { how: Closing::Fin, leftover: Bytes::new() });
    assert_eq!(desk.0.awaiting_our_close().map(|(_, id)| id), Some(0));
    desk.0.hang_up(0, Closing::Fin, &mut desk.1);
    assert_eq!(desk.0.awaiting_our_close(), None);
}
