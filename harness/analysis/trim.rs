//! Cuts a case down to what a report keeps, once the capture and the snapshot have had all of it.

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::model::{CaseResult, Event, Frame, Happening};
use crate::wire::{self, Version};

const WHOLE_FRAME: usize = 512;
const EVIDENCE_FRAME: usize = 4096;
/// JSON is kept longer, so that a diff can compare it field by field.
pub const WHOLE_JSON: usize = 16 << 10;
pub const PAYLOAD_START: usize = 64;
const LONGEST_LINE: usize = 1024;
/// Of a long timeline: so many events at each end, and a tenth of that around each finding.
const EVENTS_AT_EACH_END: usize = 150;

pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn trim(case: &mut CaseResult) {
    shorten_timeline(case);
    for (at, event) in case.timeline.iter_mut().enumerate() {
        match &mut event.what {
            Happening::Packet { connection, frame, .. } | Happening::Fragment { connection, frame, .. } => {
                let evidence = case.findings.iter().filter_map(|finding| finding.evidence.as_ref());
                let marked =
                    evidence.filter(|it| it.event == at).filter_map(|it| Some(it.bytes.as_ref()?.start));
                let least =
                    marked.filter(|&start| start < EVIDENCE_FRAME).max().map_or(0, |start| start + 48);
                cut(frame, case.connections.get(*connection).map_or(case.mqtt, |link| link.mqtt), least);
            }
            Happening::Console { text }
            | Happening::Command { text }
            | Happening::Agent { text }
            | Happening::Action { text } => shorten(text),
            Happening::Open { .. } | Happening::Close { .. } => {}
        }
    }
    case.findings.iter_mut().flat_map(|finding| [&mut finding.expected, &mut finding.seen]).for_each(shorten);
    case.timeline.shrink_to_fit();
}

fn shorten(text: &mut String) {
    if text.len() > LONGEST_LINE {
        *text = format!("{}… ({} bytes)", &text[..text.floor_char_boundary(LONGEST_LINE)], text.len());
    }
}

fn cut(frame: &mut Frame, version: Version, least: usize) {
    let mut keep = frame.bytes.len();
    if keep > WHOLE_FRAME && keep == frame.length {
        let packet = wire::decode(&frame.bytes, version).packet;
        let payload =
            packet.message().map(|(_, payload)| payload).filter(|it| keep - it.len() <= WHOLE_FRAME);
        let wanted = match payload {
            Some(json) if json.len() <= WHOLE_JSON && json.trim_ascii_start().starts_with(b"{") => keep,
            Some(payload) => keep - payload.len() + PAYLOAD_START,
            None => WHOLE_FRAME,
        };
        if wanted.max(least) < keep {
            keep = wanted.max(least);
            frame.payload_sha256 = payload.map(|payload| digest(payload));
        }
    }
    // A copy, because even a short frame holds on to the whole buffer that it was read into.
    frame.bytes = Bytes::copy_from_slice(&frame.bytes[..keep]);
}

fn shorten_timeline(case: &mut CaseResult) {
    let length = case.timeline.len();
    if length <= 3 * EVENTS_AT_EACH_END {
        return;
    }
    let cited: Vec<usize> = case.findings.iter().filter_map(|it| Some(it.evidence.as_ref()?.event)).collect();
    let is_kept = |at: usize| {
        at.min(length - 1 - at) < EVENTS_AT_EACH_END
            || cited.iter().any(|event| event.abs_diff(at) <= EVENTS_AT_EACH_END / 10)
    };
    let (mut left_out, mut was_traffic) = (0, false);
    for (at, event) in std::mem::take(&mut case.timeline).into_iter().enumerate() {
        if !is_kept(at) {
            left_out += 1;
            was_traffic |= matches!(event.what, Happening::Packet { .. } | Happening::Fragment { .. });
            continue;
        }
        if left_out > 0 {
            let text =
                format!("{} events left out; the pcapng has every packet", std::mem::take(&mut left_out));
            case.timeline.push(Event { at_us: event.at_us, what: Happening::Action { text } });
        }
        let evidence = case.findings.iter_mut().filter_map(|finding| finding.evidence.as_mut());
        for (evidence, _) in evidence.zip(&cited).filter(|(_, was)| **was == at) {
            evidence.event = case.timeline.len();
        }
        case.timeline.push(event);
    }
    // Which packets were kept depends on timing.
    case.normalise.racy |= was_traffic;
}
