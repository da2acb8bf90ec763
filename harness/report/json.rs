//! report.json: the record, and the findings as the other outputs word and order them.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::account::{Harm, Provocation};
use crate::analysis::causes::Cause;
use crate::analysis::evidence;
use crate::model::{KeptEvidence, Report, Verdict};
use crate::spec::Rule;
use crate::wire::Version;

/// The results of a run, as report.json holds them.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Report")]
pub struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    /// Each fault once, the worst first.
    #[serde(skip_serializing_if = "Option::is_none")]
    faults: Option<Vec<Fault<'a>>>,
    /// With `evidence` at `failures`: what mqtt-hil needs of the passing cases to compare runs. Not for other readers.
    #[serde(skip_serializing_if = "Option::is_none")]
    packed: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Fault<'a> {
    verdict: Verdict,
    /// What the subject did in the first of its cases.
    sentence: &'a str,
    provocation: Provocation,
    harm: Option<Harm>,
    subject: &'a str,
    mqtt: Version,
    rules: Vec<&'a Rule>,
    waived: bool,
    cases: &'a [String],
}

pub fn write(report: &Report, causes: &[Cause], file: impl Write) -> io::Result<()> {
    let faults = causes.iter().filter(|cause| cause.verdict != Verdict::Error).map(|cause| Fault {
        verdict: cause.verdict,
        sentence: &cause.sentence,
        provocation: cause.provocation,
        harm: cause.harm,
        subject: &cause.subject,
        mqtt: cause.mqtt,
        rules: cause.rules.iter().map(|(rule, _)| rule).collect(),
        waived: cause.waiver.is_some(),
        cases: &cause.cases,
    });
    let lean = (report.evidence != KeptEvidence::All).then(|| evidence::pack(report)).transpose()?;
    let (report, packed) =
        lean.as_ref().map_or((report, None), |(lean, packed)| (lean, Some(packed.as_str())));
    Ok(serde_json::to_writer(file, &Document { report, faults: Some(faults.collect()), packed })?)
}
