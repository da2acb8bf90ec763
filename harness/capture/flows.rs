//! Sorts a capture's segments into connections, in bounded memory.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read;
use std::net::SocketAddr;
use std::time::Duration;

use itertools::Itertools;

use super::connection_index::ConnectionIndex;
use super::file::{Capture, Ending};
use super::flow::{Context, Flow};
use super::segment::{self, Segment, UnknownLink};
use super::transcript::Viewer;
use crate::model::CaseResult;

const TIMELINE_ROOM: usize = 512 << 10;
const MAX_OPEN: usize = 20_000;
const MAX_HELD: usize = 32 << 20;

/// The lower address first.
type Key = [SocketAddr; 2];

/// Judges every MQTT connection in a pcap or pcapng stream, and hands over each case as its connection ends.
/// Returns what there is to say about the capture itself.
pub fn check(
    capture: Capture<impl Read>,
    ports: &[u16],
    viewer: Viewer,
    cases: &mut dyn FnMut(CaseResult),
) -> Vec<String> {
    let index = ConnectionIndex::new(TIMELINE_ROOM);
    let context = Context { index, viewer, ports, servers: HashSet::new(), encrypted: 0, begun_earlier: 0 };
    let mut flows = Flows { context, open: HashMap::new(), ended: Default::default(), held: 0, cases };
    let mut unknown_links = BTreeSet::new();
    let ending = capture.read(|frame| match segment::parse(frame.link, frame.bytes) {
        Ok(Some(segment)) => flows.push(frame.at, &segment),
        Ok(None) => {}
        Err(UnknownLink) if unknown_links.len() < 8 => {
            unknown_links.insert(format!("{:?}", frame.link));
        }
        Err(UnknownLink) => {}
    });
    for key in flows.keys_by(|flow| flow.last_seen) {
        flows.end(key);
    }

    let Context { index, encrypted, begun_earlier, .. } = flows.context;
    index.finish().for_each(flows.cases);
    let notes = [
        match ending {
            Ending::Whole => None,
            Ending::CutOff => {
                Some("The file is cut off in the middle of a frame; what comes before was read.".into())
            }
            Ending::Damaged(how) => Some(format!("The file is damaged ({how}); what comes before was read.")),
        },
        (!unknown_links.is_empty()).then(|| {
            format!(
                "Frames of a link type that is not supported were left out: {}.",
                unknown_links.iter().join(", ")
            )
        }),
        (encrypted > 0).then(|| format!("Encrypted connections, which may or may not be MQTT: {encrypted}.")),
        (begun_earlier > 0).then(|| {
            format!(
                "Connections whose start the capture lacks, which may or may not be MQTT: {begun_earlier}."
            )
        }),
    ];
    notes.into_iter().flatten().collect()
}

struct Flows<'a, 'b> {
    context: Context<'a>,
    open: HashMap<Key, Flow>,
    /// Two generations of connections that have ended, whose stragglers must not be taken for new ones.
    ended: [HashSet<Key>; 2],
    held: usize,
    cases: &'b mut dyn FnMut(CaseResult),
}

impl Flows<'_, '_> {
    fn push(&mut self, at: Duration, segment: &Segment) {
        let from = usize::from(segment.from > segment.to);
        let key = [segment.from.min(segment.to), segment.from.max(segment.to)];
        let (is_call, has_news) =
            (segment.syn && segment.ack.is_none(), segment.syn || !segment.payload.is_empty());
        if is_call && self.open.get(&key).is_some_and(|flow| !flow.began_with(from, segment)) {
            self.end(key);
        }
        let flow = match self.open.get_mut(&key) {
            Some(flow) => flow,
            None if is_call || has_news && !self.ended.iter().any(|set| set.contains(&key)) => {
                self.open.entry(key).or_insert(Flow::new(key, at))
            }
            None => return,
        };
        self.held -= flow.held();
        flow.push(from, at, segment, &mut self.context);
        self.held += flow.held();
        if flow.is_over() {
            self.end(key);
        }
        if self.held > MAX_HELD {
            self.shed_bytes();
        }
        if self.open.len() > MAX_OPEN {
            self.shed_flows();
        }
    }

    fn end(&mut self, key: Key) {
        let Some(flow) = self.open.remove(&key) else { return };
        self.held -= flow.held();
        if let Some(transcript) = flow.finish(&mut self.context) {
            self.context.index.close(transcript).into_iter().for_each(&mut self.cases);
        }
        if self.ended[0].len() >= MAX_OPEN {
            self.ended.swap(0, 1);
            self.ended[0].clear();
        }
        self.ended[0].insert(key);
    }

    fn shed_bytes(&mut self) {
        let mut keys = self.keys_by(Flow::held);
        while let Some(flow) =
            keys.pop().and_then(|key| self.open.get_mut(&key)).filter(|_| self.held > MAX_HELD / 2)
        {
            self.held -= flow.held();
            let why = format!(
                "over {} MiB of the capture waited for missing bytes; what follows is not judged",
                MAX_HELD >> 20
            );
            flow.give_up(&why, &mut self.context);
        }
    }

    fn shed_flows(&mut self) {
        let why = format!("over {MAX_OPEN} connections were open at once; what follows is not judged");
        for key in self.keys_by(|flow| (flow.is_judged(), flow.last_seen)).into_iter().take(MAX_OPEN / 4) {
            if let Some(flow) = self.open.get_mut(&key).filter(|flow| flow.is_judged()) {
                self.held -= flow.held();
                flow.give_up(&why, &mut self.context);
            }
            self.end(key);
        }
    }

    /// In the same order on every run.
    fn keys_by<T: Ord>(&self, rank: impl Fn(&Flow) -> T) -> Vec<Key> {
        self.open.iter().map(|(&key, flow)| (rank(flow), key)).sorted().map(|(_, key)| key).collect()
    }
}
