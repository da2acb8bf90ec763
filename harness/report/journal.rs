//! The journal: results written line by line as they come, so that a killed run loses no finished case.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::document::Report;
use crate::error::InputError;
use crate::model::CaseResult;

pub const FILE: &str = "journal.jsonl";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::large_enum_variant, reason = "only one exists at a time")]
pub enum Entry<'a> {
    /// The report without its cases. Each replaces the one before.
    Head(Cow<'a, Report>),
    Case(Cow<'a, CaseResult>),
}

/// It is locked while its run lives, so two runs cannot share an output folder.
pub struct Journal(File);

impl Journal {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(folder.join(FILE))?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another run is writing there"));
        }
        file.set_len(0)?;
        Ok(Self(file))
    }

    pub fn append(&mut self, entry: &Entry) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        self.0.write_all(&line)
    }
}

pub fn replay(path: &Path) -> Result<Report, InputError> {
    let refuse = |line: u32, message: String| InputError::new(message).at(path.display().to_string(), line);
    let bytes = fs::read(path).map_err(|error| refuse(0, format!("cannot read it: {error}")))?;
    let (mut head, mut cases) = (None, Vec::new());
    // A last line without its end was being written when the run died.
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    for (line, number) in lines.zip(1..) {
        match serde_json::from_slice(line)
            .map_err(|error| refuse(number, format!("it is damaged: {error}")))?
        {
            Entry::Head(report) => head = Some(report.into_owned()),
            Entry::Case(case) => cases.push(case.into_owned()),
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
    report.judge();
    Ok(report)
}
