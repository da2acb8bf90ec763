//! Puts a dead broker's exit status and last output into the case that killed it.

use crate::model::{CaseResult, Event, Evidence, Happening};
use crate::rig::child::unquote;

pub fn with_farewell(mut result: CaseResult, farewell: Option<String>) -> CaseResult {
    let (Some(farewell), Some(finding)) = (farewell, result.findings.first_mut()) else { return result };
    let (how, lines) = unquote(&farewell);
    let at_us = result.timeline.last().map_or(0, |event| event.at_us);
    let output = lines.map(|line| Happening::Console { text: line.to_owned() });
    let end = Happening::Action { text: how.to_owned() };
    result.timeline.extend(output.chain([end]).map(|what| Event { at_us, what }));
    finding.seen = format!("{how} during this case, which ran alone");
    finding.evidence = Some(Evidence { event: result.timeline.len() - 1, bytes: None });
    result
}
