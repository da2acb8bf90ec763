//! Words for how much of some observed traffic was judged.

use crate::model::text::counted;
use crate::model::{Extent, Omission, Verdict};

/// Each with its tone and its label.
pub fn notices(extent: &Extent) -> Vec<(Verdict, &'static str, String)> {
    let (packets, connections) =
        (counted(extent.packets as usize, "packet"), counted(extent.connections, "connection"));
    if extent.omissions.is_empty() {
        let whole = (Verdict::Pass, "judged in full", format!("{packets} in {connections}"));
        return (extent.connections > 0).then_some(whole).into_iter().collect();
    }
    let mut text = packets;
    let unjudged = extent.omissions.iter().fold(0_u64, |sum, omission| sum.saturating_add(omission.bytes));
    if unjudged > 0 {
        text +=
            &format!(", with {} of at least {} bytes", extent.bytes, extent.bytes.saturating_add(unjudged));
    }
    if extent.packets_without_history > 0 {
        text +=
            &format!("; {} of them only by the rules that need no history", extent.packets_without_history);
    }
    text += &format!("; {} of {connections} in full", extent.whole_connections);
    let omissions =
        extent.omissions.iter().map(|omission| (Verdict::Warn, "not judged", explained(omission)));
    (extent.packets > 0)
        .then_some((Verdict::Warn, "judged in part", text))
        .into_iter()
        .chain(omissions)
        .collect()
}

fn explained(Omission { why, connections, bytes }: &Omission) -> String {
    match (*connections, *bytes) {
        (0, _) => why.clone(),
        (_, 0) => format!("part of {}: {why}", counted(*connections, "connection")),
        _ => {
            format!("{} of {}: {why}", counted(*bytes as usize, "byte"), counted(*connections, "connection"))
        }
    }
}
