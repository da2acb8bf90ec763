//! The customer's edition of a report.

use super::account::Scene;
use crate::model::{CaseResult, Cue, Event, Frame, Happening, Report, Verdict};
use crate::wire::{self, Version};

/// Leaves out consoles, payloads and waiver reasons, and all free text that may quote them.
pub fn abridge(report: &mut Report) {
    const LEFT_OUT: &str = "(left out of this edition)";
    report.customer_edition = true;
    report.samples = Default::default();
    report.waivers.iter_mut().for_each(|used| used.waiver.reason = LEFT_OUT.into());
    for run in &mut report.runs {
        run.notes.clear();
        run.rig_faults.fill(LEFT_OUT.into());
    }
    for case in &mut report.cases {
        case.recipe = Default::default();
        if case.verdict != Verdict::Skipped {
            case.reason.iter_mut().for_each(|reason| *reason = LEFT_OUT.into());
        }
        let provoked_by = offence(case);
        for event in case.timeline.iter_mut().filter(|event| Cue::Due.read(&event.what).is_some()) {
            event.what = Cue::Due.note(LEFT_OUT);
        }
        let cues = [Cue::Due, Cue::Unfinished, Cue::Misbehaviour, Cue::BadArgument];
        let is_traffic =
            |what: &Happening| what.text().is_none() || cues.iter().any(|cue| cue.read(what).is_some());
        for finding in &mut case.findings {
            finding.step = None;
            finding.expected.clear();
            finding.seen.clear();
            finding
                .evidence
                .take_if(|it| !case.timeline.get(it.event).is_some_and(|event| is_traffic(&event.what)));
            if let Some(evidence) = &mut finding.evidence {
                evidence.event =
                    case.timeline[..evidence.event].iter().filter(|it| is_traffic(&it.what)).count();
            }
        }
        case.timeline.retain(|event| is_traffic(&event.what));
        let mut broken = Vec::new();
        for event in &mut case.timeline {
            if let Happening::Packet { connection, from, frame }
            | Happening::Fragment { connection, from, frame } = &mut event.what
            {
                let version = case.connections.get(*connection).map_or(case.mqtt, |link| link.mqtt);
                // After a wrong length, what looks like the next packet may be the rest of a payload.
                if drop_payload(frame, version, broken.contains(&(*connection, *from))) {
                    broken.push((*connection, *from));
                }
            }
        }
        // What is left of the packets may no longer show that the peer was at fault first.
        if let Some(words) = provoked_by.filter(|_| offence(case).is_none()) {
            case.timeline.insert(0, Event { at_us: 0, what: Cue::Misbehaviour.note(&words) });
            case.findings.iter_mut().filter_map(|it| it.evidence.as_mut()).for_each(|it| it.event += 1);
        }
    }
}

fn offence(case: &CaseResult) -> Option<String> {
    Scene::of(case, case.findings.first()?).offence().map(str::to_owned)
}

/// Returns whether the packet is unreadable.
fn drop_payload(frame: &mut Frame, version: Version, after_broken: bool) -> bool {
    let fields = wire::explain(&frame.bytes, version).fields;
    let private = ["payload", "will.payload", "trailing", "unreadable"];
    let first = fields.iter().find(|field| private.contains(&field.name.as_str()));
    frame.bytes.truncate(if after_broken { 2 } else { first.map_or(usize::MAX, |field| field.range.start) });
    frame.payload_sha256 = None;
    first.is_some_and(|field| !field.name.ends_with("payload"))
}
