//! Which of a case's findings a script looks for, and how it knows them.

use itertools::Itertools;

use super::{Written, python, unfit};
use crate::model::{CaseResult, Finding, Happening, Judge, Symptom, Verdict};
use crate::spec::monitor;
use crate::wire::{self, Side};

pub struct Fault<'a> {
    pub findings: Vec<&'a Finding>,
    pub sign: Sign,
}

#[derive(PartialEq)]
pub enum Sign {
    /// The steps of the findings fail.
    Step,
    /// A packet comes for which this Python expression holds.
    Packet(String),
    /// The subject stops working.
    Death,
}

pub fn choose(case: &CaseResult) -> Written<Fault<'_>> {
    match case.verdict {
        Verdict::Pass => return unfit("it passed, so there is no fault to show"),
        Verdict::Skipped => return unfit("it was skipped"),
        Verdict::Error => return unfit("the rig failed, so nothing is known of the subject"),
        _ => {}
    }
    let has = |symptom: Symptom| case.findings.iter().any(|finding| finding.symptom == symptom);
    if has(Symptom::OnlyInCrowd) || has(Symptom::ForeignMessage) {
        return unfit("it fails only among other clients, which a script does not have");
    }
    let of = |verdict: Verdict| {
        let judged = move |it: &&Finding| it.verdict == verdict && it.symptom != Symptom::NotReached;
        case.findings.iter().filter(judged)
    };
    let by_step = |verdict: Verdict| {
        let findings = of(verdict).filter(|it| it.judge == Judge::Step && raised_by(&it.symptom).is_some());
        let findings = findings.collect_vec();
        (!findings.is_empty()).then_some(Fault { findings, sign: Sign::Step })
    };
    let alone = |finding, sign| Fault { findings: vec![finding], sign };
    let death = || of(case.verdict).find(|it| is_death(&it.symptom)).map(|it| alone(it, Sign::Death));
    let by_packet = || of(case.verdict).find_map(|it| Some(alone(it, Sign::Packet(recognise(case, it)?))));
    by_step(case.verdict).or_else(death).or_else(by_packet).map(Ok).unwrap_or_else(|| {
        let symptom = of(case.verdict).map(|finding| finding.symptom.to_string()).next().unwrap_or_default();
        unfit(format!("only the harness can judge its fault: {symptom}"))
    })
}

/// The exceptions by which a step of the script fails in that way. None if no step of a script can tell.
pub fn raised_by(symptom: &Symptom) -> Option<&'static str> {
    use Symptom::*;
    Some(match symptom {
        Missing { .. } | ClosedBefore { .. } | NoConnection | BadPacketAccepted => "Missing",
        Unwanted { .. } | OutOfTurn { .. } | UnwantedConnection | TooEarly | Untrue { .. } => "Wrong",
        WrongValue { .. } | BadPacketAcknowledged => "Wrong",
        // A step that passes over packets which do not match reports the nearest.
        PacketField { .. } | TooLate => "Missing, Wrong",
        CallDoesNotReturn { .. } | CallFails { .. } | CallSucceeds { .. } | ReplyField { .. } => "Wrong",
        NoMessage | UnwantedMessage | MessageField { .. } | LossNotReported | NoConsoleLine => "Wrong",
        _ => return None,
    })
}

fn is_death(symptom: &Symptom) -> bool {
    matches!(symptom, Symptom::Crash | Symptom::StopsAnswering | Symptom::Hangs { .. } | Symptom::BrokerDied)
}

/// A test of `link` and `frame` that holds for the packet which the monitor faulted, and for no faultless one.
fn recognise(case: &CaseResult, finding: &Finding) -> Option<String> {
    let (Symptom::Monitor { check }, Some(evidence)) = (&finding.symptom, &finding.evidence) else {
        return None;
    };
    let Happening::Packet { connection, from, frame } = &case.timeline.get(evidence.event)?.what else {
        return None;
    };
    let (link, bytes) = (case.connections.get(*connection)?, &frame.bytes);
    if bytes.is_empty() || link.subject != Some(*from) {
        return None;
    }
    let marked = evidence.bytes.clone().unwrap_or(0..bytes.len());
    let id = wire::range_of(&wire::explain(bytes, link.mqtt).fields, "id");
    let is_id_marked = id.as_ref().is_some_and(|id| *id == marked);
    let mut tests = Vec::new();
    if !monitor::lone_packet(bytes, link.mqtt, *from).iter().any(|violation| violation.check == *check) {
        // It is wrong for what came before it. Ids are the subject's choice, and what is in flight a matter of time.
        let is_whole =
            !case.timeline.iter().filter_map(|it| it.what.text()).any(|it| it.contains("left out"));
        if is_id_marked || check.name().starts_with("Id") || check.name() == "ReceiveMaximum" || !is_whole {
            return None;
        }
        let history = case.timeline[..=evidence.event].iter().filter_map(|event| match &event.what {
            Happening::Packet { connection: on, from: by, frame } if (on, by) == (connection, from) => {
                frame.bytes.first().copied()
            }
            _ => None,
        });
        if *from == Side::Server {
            tests.push(format!("link.name == {}", python::text(link.name.split('#').next()?)));
        }
        tests.push(format!("link.history == {}", python::binary(&history.collect_vec())));
    }
    let known = bytes.get(..marked.end).filter(|known| !known.windows(4).any(|four| four == b"****"))?;
    match id.filter(|id| !is_id_marked && id.end <= known.len()) {
        Some(id) => {
            tests.push(format!("frame.startswith({})", python::bytes(&known[..id.start])));
            if id.end < known.len() {
                tests.push(format!("frame[{}:].startswith({})", id.end, python::bytes(&known[id.end..])));
            }
        }
        None => tests.push(format!("frame.startswith({})", python::bytes(known))),
    }
    Some(tests.join(" and "))
}
