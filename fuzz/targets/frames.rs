//! Frames of the link types whose headers are read here and not by a crate, Wireshark's exported PDUs above all.
#![no_main]

mod made_up;

use pcap_file::DataLink;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let links = [DataLink::PPP, DataLink::IEEE802_11_RADIOTAP, DataLink::IEEE802_11];
    let link = links.get(usize::from(choice)).copied().unwrap_or(DataLink::WIRESHARK_UPPER_PDU);
    let frame = |(own, record): (u8, &[u8])| {
        let [from, to] = if own & 1 == 0 { [1, 2] } else { [2, 1] };
        let tags = [0, 20, 0, 4, 10, 0, 0, from, 0, 21, 0, 4, 10, 0, 0, to, 0, 0, 0, 0];
        // All of the tags, those of the addresses before the fuzzer's own, or none.
        [&tags[..[20, 20, 16, 0][usize::from(own >> 1 & 3)]], record].concat()
    };
    made_up::check(&made_up::pcap(link, made_up::records(input).map(frame)), "");
});
