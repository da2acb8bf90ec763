//! `--evidence failures`: what a report keeps of the cases that passed.
//!
//! Comparisons still need their packets, and statements the rules that the monitor saw kept. Packed together these
//! take a small part of their room.

use std::io::{BufWriter, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::model::{CaseResult, Connection, Event, Happening, KeptEvidence, Report, Verdict};
use crate::spec::Rule;

type Packed = (Vec<Rule>, Vec<Connection>, Vec<Event>);

impl KeptEvidence {
    pub fn covers(self, case: &CaseResult) -> bool {
        self == Self::All || case.verdict != Verdict::Pass || case.flaky
    }
}

/// The report without the evidence that it does not keep, and what is packed of that.
pub fn pack(report: &Report) -> std::io::Result<(Report, String)> {
    let mut lean = report.clone();
    let take = |case: &mut CaseResult| -> Packed {
        case.timeline.retain(|event| !matches!(event.what, Happening::Console { .. }));
        (
            std::mem::take(&mut case.monitored),
            std::mem::take(&mut case.connections),
            std::mem::take(&mut case.timeline),
        )
    };
    let taken: Vec<_> =
        lean.cases.iter_mut().filter(|case| !report.evidence.covers(case)).map(take).collect();
    let mut packer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
    serde_json::to_writer(&mut packer, &taken)?;
    Ok((lean, BASE64_STANDARD.encode(packer.into_inner()?.finish()?)))
}

pub fn unpack(report: &mut Report, packed: &str, most_bytes: u64) -> Result<(), Box<dyn std::error::Error>> {
    let mut json = Vec::new();
    GzDecoder::new(&BASE64_STANDARD.decode(packed)?[..]).take(most_bytes).read_to_end(&mut json)?;
    let (taken, kept): (Vec<Packed>, _) = (serde_json::from_slice(&json)?, report.evidence);
    let cases: Vec<_> = report.cases.iter_mut().filter(|case| !kept.covers(case)).collect();
    if cases.len() != taken.len() {
        return Err(format!("it is of {} cases, but {} passed", taken.len(), cases.len()).into());
    }
    for (case, parts) in cases.into_iter().zip(taken) {
        (case.monitored, case.connections, case.timeline) = parts;
    }
    Ok(())
}
