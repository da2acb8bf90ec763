//! Reads the record of an earlier run.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::evidence;
use super::outcome::judge;
use crate::error::InputError;
use crate::input::read_bytes;
use crate::model::{CaseResult, JournalEntry, KeptEvidence, REPORT_FORMAT, Report};

const MAX_REPORT_BYTES: u64 = 1 << 30;

/// Reads a report.json, or the output folder of a run. For a run that was killed, that is its journal.
pub fn load(path: &Path) -> Result<Report, InputError> {
    let file = if path.is_dir() { path.join(Report::FILE) } else { path.to_owned() };
    if !file.exists() && path.join(JournalEntry::FILE).exists() {
        return replay(&path.join(JournalEntry::FILE));
    }
    let refuse = |message: String| InputError::new(message).at(file.display().to_string(), 0);
    let bytes = read_bytes(&file, MAX_REPORT_BYTES)
        .map_err(|error| error.help("give the folder that a run had as --out"))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;

    #[derive(Deserialize)]
    struct Format {
        format: u32,
        packed: Option<String>,
    }
    let unreadable = |error| refuse(format!("this is not a report of mqtt-hil: {error}"));
    let Format { format, packed } = serde_json::from_str(&text).map_err(unreadable)?;
    if format != REPORT_FORMAT {
        return Err(refuse(format!("the report has format {format}, which this version cannot read"))
            .help("install a newer mqtt-hil"));
    }
    let mut report: Report = serde_json::from_str(&text).map_err(unreadable)?;
    if report.evidence == KeptEvidence::Failures {
        let packed = packed.ok_or_else(|| refuse("its `packed` field has been removed".into()))?;
        evidence::unpack(&mut report, &packed, MAX_REPORT_BYTES)
            .map_err(|error| refuse(format!("its `packed` field is damaged: {error}")))?;
    }
    if report.runs.is_empty() { Err(refuse("the report holds no run".into())) } else { Ok(report) }
}

fn replay(path: &Path) -> Result<Report, InputError> {
    let refuse = |line: u32, message: String| InputError::new(message).at(path.display().to_string(), line);
    let bytes = fs::read(path).map_err(|error| refuse(0, format!("cannot read it: {error}")))?;
    let (mut head, mut cases) = (None, Vec::new());
    // A last line without its end was being written when the run died.
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    for (line, number) in lines.zip(1..) {
        match serde_json::from_slice(line)
            .map_err(|error| refuse(number, format!("it is damaged: {error}")))?
        {
            JournalEntry::Head(report) => head = Some(report.into_owned()),
            JournalEntry::Case(case) => cases.push(case.into_owned()),
        }
    }
    let mut report =
        head.filter(|head| head.runs.len() == 1).ok_or_else(|| refuse(0, "it holds no run".into()))?;
    let run = &mut report.runs[0];
    let ends = cases.iter().map(|case: &CaseResult| {
        (case.started.duration_since(run.started).as_millis().max(0) as u64).saturating_add(case.duration_ms)
    });
    run.duration_ms = ends.max().unwrap_or(0);
    report.cases = cases;
    judge(&mut report);
    Ok(report)
}
