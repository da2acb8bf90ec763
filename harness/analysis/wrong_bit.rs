//! One flag that a subject gets wrong breaks many rules, in many words. This tells that it is the same flag.

use crate::model::{CaseResult, Finding, Happening, Symptom};
use crate::spec::monitor::Check;
use crate::wire::{self, Kind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrongBit {
    packet: Kind,
    /// The field that its byte is.
    byte: String,
    mask: u8,
    is_set: bool,
}

impl WrongBit {
    pub fn of(case: &CaseResult, finding: &Finding) -> Option<Self> {
        let evidence = finding.evidence.as_ref()?;
        let Happening::Packet { connection, frame, .. } = &case.timeline.get(evidence.event)?.what else {
            return None;
        };
        let at = evidence.bytes.as_ref().filter(|bytes| bytes.len() == 1)?.start;
        let (value, decoded) =
            (*frame.bytes.get(at)?, wire::explain(&frame.bytes, case.connections.get(*connection)?.mqtt));
        let in_byte = || decoded.fields.iter().filter(|field| field.range == (at..at + 1));
        let named = |name: &str| in_byte().find(|field| field.name == name)?.bits;
        let mask = match &finding.symptom {
            Symptom::Monitor { check } => match check {
                Check::NoDupAtQos0 | Check::FirstQos1 | Check::FirstQos2 | Check::DupOnResend => {
                    named("dup")?
                }
                Check::CleanHasNoSession | Check::RefusalHasNoSession => named("session_present")?,
                Check::NoWillRetain => named("will.retain")?,
                Check::ConnectReserved => 1,
                Check::Flags => value & 0x0f ^ decoded.packet.kind.fixed_flags(),
                _ => return None,
            },
            Symptom::PacketField { path, .. } if path.ends_with("flags") => {
                let expected: u8 = finding.expected.rsplit(' ').next()?.parse().ok()?;
                expected ^ if at == 0 { value & 0x0f } else { value }
            }
            Symptom::PacketField { path, .. } => named(path)?,
            _ => return None,
        };
        let byte = in_byte().next().filter(|_| mask.count_ones() == 1)?.name.clone();
        Some(Self { packet: decoded.packet.kind, byte, mask, is_set: value & mask != 0 })
    }
}
