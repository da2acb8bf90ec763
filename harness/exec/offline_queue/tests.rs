use rstest::rstest;

use super::*;

type Format = fn(u64) -> (String, String);

/// Events 1 to 3 came live. Then these came in a burst, and 8 came live.
fn outage(format: Format, burst: &[u64], stimuli: Option<usize>) -> Outage {
    let arrivals = [(1, 1100), (2, 2200), (3, 3300)].into_iter().chain(burst.iter().map(|&n| (n, 9000)));
    let messages = arrivals.chain([(8, 11_000)]).enumerate().map(|(event, (n, ms))| {
        let (topic, payload) = format(n);
        Message { event, at: Duration::from_millis(ms), topic, payload: payload.into(), dup: false }
    });
    Outage { messages: messages.collect(), began: 3, stimuli }
}

fn symptoms(outage: &Outage) -> Result<Vec<Symptom>, &'static str> {
    judge(outage).map(|faults| faults.into_iter().map(|fault| fault.symptom).collect())
}

fn counter(n: u64) -> (String, String) {
    ("cam/event".into(), format!(r#"{{"rssi":{},"n":{n}}}"#, [0, 1, 2, 3, 9, 0, 5, 4, 7][n as usize]))
}

const FORMATS: [Format; 10] = [
    counter,
    |n| ("e".into(), format!(r#"{{"meta":{{"t":{}}}}}"#, 1_790_000_000_000 + n * 1100)),
    |n| ("e".into(), format!(r#"{{"when":"2026-12-31T23:59:5{n}.5+02:00"}}"#)),
    |n| ("e".into(), format!(r#"{{"id":"evt-{}"}}"#, n + 5)),
    |n| ("e".into(), format!(r#"{{"id":"{:04x}"}}"#, n + 6)),
    |n| ("e".into(), format!(r#"{{"events":[{{"up":{n}.25}}]}}"#)),
    |n| ("e".into(), format!("motion zone=2 at={}", n * 3)),
    |n| ("e".into(), n.to_string()),
    |n| (format!("image/{n}/0"), "picture".into()),
    |n| (if (4..8).contains(&n) { "cam/backlog" } else { "cam/live" }.into(), counter(n).1),
];

#[rstest]
fn any_counter_or_time_will_do(
    #[values(0, 1, 2, 3, 4, 5, 6, 7, 8, 9)] format: usize,
    #[values(
        (&[4, 5, 6, 7][..], None),
        (&[7, 6, 5, 4][..], Some(Symptom::QueueOutOfOrder)),
        (&[4, 5, 7, 6][..], Some(Symptom::QueueOutOfOrder)),
        (&[5, 6, 7][..], Some(Symptom::QueueLoses)),
        (&[4, 5, 6, 7, 4][..], Some(Symptom::QueueRepeats))
    )]
    flush: (&[u64], Option<Symptom>),
) {
    assert_eq!(symptoms(&outage(FORMATS[format], flush.0, Some(5))), Ok(Vec::from_iter(flush.1)));
}

#[test]
fn a_live_event_may_go_ahead_of_the_queue() {
    let mut outage = outage(|n| ("e".into(), n.to_string()), &[8, 4, 5, 6, 7], Some(6));
    outage.messages[8].payload = "9".into();
    assert_eq!(symptoms(&outage), Ok(vec![]));
}

#[test]
fn a_resend_is_no_repeat_and_merged_stimuli_are_no_loss() {
    let mut outage = outage(counter, &[4, 5, 6, 7, 7], Some(9));
    outage.messages[7].dup = true;
    assert_eq!(symptoms(&outage), Ok(vec![]));
}

#[test]
fn a_number_given_on_sending_does_not_hide_the_order_of_the_events() {
    let mut outage = outage(|n| ("e".into(), (n * 1000).to_string()), &[7, 6, 5, 4], Some(5));
    for message in &mut outage.messages {
        let time = String::from_utf8_lossy(&message.payload);
        message.payload = format!(r#"{{"seq":{},"time":{time}}}"#, message.event).into();
    }
    assert_eq!(symptoms(&outage), Ok(vec![Symptom::QueueOutOfOrder]));
}

#[test]
fn events_of_its_own_timer_are_followed_by_their_counter() {
    assert_eq!(symptoms(&outage(counter, &[4, 5, 6, 7], None)), Ok(vec![]));
    assert_eq!(symptoms(&outage(counter, &[4, 5, 7], None)), Ok(vec![Symptom::QueueLoses]));
}

#[test]
fn what_cannot_be_followed_is_skipped() {
    assert_eq!(symptoms(&outage(counter, &[7], Some(5))), Err(NO_QUEUE));
    assert!(
        !is_worth_longer(&outage(counter, &[7], Some(5)))
            && is_worth_longer(&outage(counter, &[4, 5], Some(5)))
    );
    let unmarked = outage(|_| ("motion".into(), "ON".into()), &[], Some(5));
    assert_eq!(can_be_followed(&unmarked.messages), Err(NO_MARK));
}

#[test]
fn the_pieces_of_one_live_event_are_no_queue() {
    let pieces = [1100, 2200, 3300, 11_000].into_iter().flat_map(|ms| ms..ms + 4).enumerate();
    let messages = pieces.map(|(event, ms)| {
        let (topic, payload) = ("cam/chunk".into(), ms.to_string().into());
        Message { event, at: Duration::from_millis(ms), topic, payload, dup: false }
    });
    assert_eq!(
        symptoms(&Outage { messages: messages.collect(), began: 12, stimuli: Some(5) }),
        Err(NO_QUEUE)
    );
}
