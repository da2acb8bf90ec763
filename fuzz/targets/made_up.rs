//! Captures made from a fuzzer's bytes.
#![allow(dead_code, reason = "each target uses a part")]

use std::time::Duration;

use mqtt_hil::capture::{self, Settings, replay};
use mqtt_hil::model::CaseResult;
use mqtt_hil::scenario::Suite;
use mqtt_hil::spec::Role;
use pcap_file::DataLink;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriter};

/// Each is a byte of its own, a length, and so many bytes.
pub fn records(mut input: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[own, length], rest) = input.split_first_chunk()?;
        let record;
        (record, input) = rest.split_at(rest.len().min(length.into()));
        Some((own, record))
    })
}

pub fn pcap(link: DataLink, frames: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let header = PcapHeader { datalink: link, ..PcapHeader::default() };
    let mut file = PcapWriter::with_header(Vec::new(), header).unwrap();
    for frame in frames {
        file.write_packet(&PcapPacket::new(Duration::ZERO, frame.len() as u32, frame).unwrap()).unwrap();
    }
    file.into_inner()
}

pub fn check(file: &[u8], keylog: &str) -> Vec<CaseResult> {
    let Ok(capture) = capture::open(file) else { return Vec::new() };
    let (mut settings, mut cases) = (Settings { ports: vec![1883], ..Settings::default() }, Vec::new());
    settings.secrets.add(keylog);
    let extent = capture::check(capture, settings, &mut |_, _, _| {}, &mut |case| cases.push(case)).extent;
    assert!(extent.whole_connections == extent.connections || !extent.omissions.is_empty());
    cases
}

pub fn assert_scenarios_load(cases: &[CaseResult]) {
    for pair in cases.as_chunks().0 {
        for subject in [Role::Broker, Role::Device] {
            let text = replay::scenario(pair, subject).0.to_string();
            if let Err(error) = Suite::from_text("replay.yaml", &text) {
                panic!("{error:?}\n{text}");
            }
        }
    }
}
