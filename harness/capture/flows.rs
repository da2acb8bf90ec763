//! Sorts a capture's segments into connections, in bounded memory.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::connection_index::ConnectionIndex;
use super::feed::{self, Entry};
use super::file::{Capture, Ending};
use super::flow::Flow;
use super::keylog::KeyLog;
use super::link::Context;
use super::segment::{Segment, Unusable};
use super::shortfall::Shortfall;
use super::transcript::Viewer;
use crate::model::text::counted;
use crate::model::{CaseResult, Extent, Inspectors, Omission};

const TIMELINE_ROOM: usize = 512 << 10;
const MAX_OPEN: usize = 20_000;
const MAX_HELD: usize = 32 << 20;

/// The lower address first.
type Key = [SocketAddr; 2];

#[derive(Default)]
pub struct Settings {
    /// Ports on which everything is taken to be MQTT.
    pub ports: Vec<u16>,
    pub secrets: KeyLog,
    /// The capture is a file, and no pipe whose packets somebody may be waiting to see.
    pub is_stored: bool,
    /// The number of a connection whose cases are wanted, with as much of its timeline as a scenario can hold.
    pub in_full: Option<usize>,
    pub inspectors: Option<Inspectors>,
}

/// What there is to say about the capture itself.
pub struct Summary {
    pub extent: Extent,
    pub notes: Vec<String>,
}

/// Judges every MQTT connection in a pcap or pcapng stream, and hands over each case as its connection ends.
pub fn check(
    capture: Capture,
    settings: Settings,
    viewer: Viewer,
    cases: &mut dyn FnMut(CaseResult),
) -> Summary {
    let context = Context {
        index: ConnectionIndex::new(TIMELINE_ROOM, settings.in_full, settings.inspectors.clone()),
        viewer,
        ports: &settings.ports,
        servers: Default::default(),
        encrypted: 0,
        begun_earlier: 0,
        never_opened: 0,
    };
    let (open, ended, held) = Default::default();
    let mut flows = Flows { context, secrets: settings.secrets, open, ended, held, cases };
    let (mut unknown_links, mut headless) = (BTreeSet::new(), 0);
    let take = |entry: Entry| match entry {
        Entry::Secrets(text) => _ = flows.secrets.add(&text),
        Entry::Segment(at, segment) => flows.push(at, &segment),
        Entry::Unusable(_, Unusable::Headless) => headless += 1,
        Entry::Unusable(link, Unusable::UnknownLink) if unknown_links.len() < 8 => {
            _ = unknown_links.insert(format!("{link:?}"))
        }
        Entry::Unusable(_, Unusable::UnknownLink) => {}
    };
    let ending = if settings.is_stored { feed::read_ahead(capture, take) } else { feed::read(capture, take) };
    for key in flows.keys_by(|flow| flow.last_seen) {
        flows.end(key);
    }

    let Context { index, encrypted, begun_earlier, never_opened, .. } = flows.context;
    let (others, mut extent) = index.finish();
    others.into_iter().for_each(flows.cases);
    let of_the_file = [
        match ending {
            Ending::Whole => None,
            Ending::CutOff => Some("the file is cut off in the middle of a frame".into()),
            Ending::Damaged(how) => Some(format!("the file is damaged, and was read up to there ({how})")),
        },
        (headless > 0)
            .then(|| format!("the snap length cuts the TCP header of {}", counted(headless, "frame"))),
        (!unknown_links.is_empty()).then(|| {
            format!("frames are of a link type that is not supported: {}", unknown_links.iter().join(", "))
        }),
    ];
    extent.omissions.extend(of_the_file.into_iter().flatten().map(|why| Omission {
        why,
        connections: 0,
        bytes: 0,
    }));
    let counts = [
        (
            "Encrypted connections that need --keylog and their handshake, and may or may not be MQTT",
            encrypted,
        ),
        ("Connections whose start the capture lacks, and in which no MQTT was found", begun_earlier),
        (
            "Connections to a broker that ended in the handshake of TLS or WebSocket, or just after",
            never_opened,
        ),
    ];
    let notes =
        counts.iter().filter(|(_, count)| *count > 0).map(|(what, count)| format!("{what}: {count}."));
    Summary { extent, notes: notes.collect() }
}

struct Flows<'a, 'b> {
    context: Context<'a>,
    secrets: KeyLog,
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
        let (is_call, has_news) = (segment.opens, segment.syn || segment.payload.len() + segment.missing > 0);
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
        flow.push(from, at, segment, &mut self.context, &mut self.secrets);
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
        if let Some(transcript) = flow.finish(&mut self.context, &mut self.secrets) {
            self.context.index.close(*transcript).into_iter().for_each(&mut self.cases);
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
            let before = flow.held();
            flow.pass_gaps(&mut self.context, &mut self.secrets);
            if flow.held() > before / 2 {
                flow.give_up(Shortfall::TooManyBytes, &mut self.context);
            }
            self.held = self.held - before + flow.held();
        }
    }

    fn shed_flows(&mut self) {
        for key in self.keys_by(|flow| (flow.is_live(), flow.last_seen)).into_iter().take(MAX_OPEN / 4) {
            if let Some(flow) = self.open.get_mut(&key).filter(|flow| flow.is_live()) {
                self.held -= flow.held();
                flow.pass_gaps(&mut self.context, &mut self.secrets);
                flow.give_up(Shortfall::TooManyConnections, &mut self.context);
            }
            self.end(key);
        }
    }

    /// In the same order on every run.
    fn keys_by<T: Ord>(&self, rank: impl Fn(&Flow) -> T) -> Vec<Key> {
        self.open.iter().map(|(&key, flow)| (rank(flow), key)).sorted().map(|(_, key)| key).collect()
    }
}
