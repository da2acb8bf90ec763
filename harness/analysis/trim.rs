//! Cuts a case down to what a report keeps, once the capture and the snapshot have had all of it.

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::model::{CaseResult, Frame, Happening};
use crate::wire::{self, Version};

const WHOLE_FRAME: usize = 512;
const EVIDENCE_FRAME: usize = 4096;
/// JSON is kept longer, so that a diff can compare it field by field.
pub const WHOLE_JSON: usize = 16 << 10;
pub const PAYLOAD_START: usize = 64;
const LONGEST_LINE: usize = 1024;
/// Of a long timeline: so many events at each end, and a tenth of that around each finding.
const EVENTS_AT_EACH_END: usize = 150;
/// The bytes that make a trimmed case heavy, and those that all such cases may have together.
const HEAVY_CASE: usize = 16 << 10;
const HEAVY_CASES: usize = 32 << 20;

pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// What a report has kept so far of its heavy cases.
#[derive(Default)]
pub struct Kept(usize);

impl Kept {
    /// Trims the case. Once the report is full, a heavy one keeps little more than its evidence.
    pub fn trim(&mut self, case: &mut CaseResult) {
        trim(case);
        let weight = case.weight();
        if weight > HEAVY_CASE && self.0 >= HEAVY_CASES {
            case.abridge();
            trim(case);
        } else if weight > HEAVY_CASE {
            self.0 += weight;
        }
    }
}

pub fn trim(case: &mut CaseResult) {
    case.leave_out_events(EVENTS_AT_EACH_END, "the pcapng has every packet");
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
    if keep < frame.length {
        keep = keep.min(WHOLE_FRAME.max(least));
    } else if keep > WHOLE_FRAME {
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
