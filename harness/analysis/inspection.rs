//! Holds a client's packets to a contract and to the limits of cloud services, and samples them for `learn`.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use itertools::Itertools;

use super::breach::Breach;
use super::cloud::{ClientState, Service};
use super::contract::Contract;
use super::infer::{Message, MessageReader, Sampler, Seen};
use crate::error::InputError;
use crate::model::text::some_of;
use crate::model::{
    CaseResult, Evidence, Finding, Frame, Happening, Inspector, Inspectors, Judge, Mode, Report, Requirement,
    RequirementKind, Samples, Symptom, Verdict,
};
use crate::spec::{Role, Rule};
use crate::wire::{self, Body, Kind, Packet, Side, Version};

const CONTRACT: &str = "contract";
/// Of one connection. Each symptom is charged once.
const MOST_FINDINGS: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct TermsOptions {
    pub contract: Option<PathBuf>,
    /// Each the name of a built-in profile, or a file.
    pub profiles: Vec<String>,
}

impl TermsOptions {
    pub fn is_empty(&self) -> bool {
        self.contract.is_none() && self.profiles.is_empty()
    }
}

/// What a run's clients are held to beyond the standard, and what that has come to so far.
#[derive(Default)]
pub struct Terms {
    contract: Option<Contract>,
    services: Vec<Service>,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    sampler: Sampler,
    channels: HashSet<usize>,
    /// The contract and the services that have had something to judge, by name.
    applied: HashSet<String>,
    met_an_agent: bool,
}

/// Whose will the packets of a connection are.
#[derive(Clone)]
enum Setting {
    /// Nobody arranged them.
    Observed,
    /// The client is an application of its own mind, and the harness is its broker.
    Shipped { ns: String },
    /// The harness told the client what to send, so little is the client's own choice.
    Commanded { ns: String, most_filters: usize },
}

impl Terms {
    pub fn open(options: &TermsOptions) -> Result<Arc<Self>, InputError> {
        Ok(Arc::new(Self {
            contract: options.contract.as_deref().map(Contract::read).transpose()?,
            services: options.profiles.iter().unique().map(|name| Service::open(name)).try_collect()?,
            tally: Mutex::default(),
        }))
    }

    /// For connections that are only observed.
    pub fn inspectors(self: &Arc<Self>) -> Inspectors {
        let terms = self.clone();
        Arc::new(move || Box::new(terms.inspection(Setting::Observed)))
    }

    /// Judges what a device sent in a case, by its timeline.
    pub fn inspect(self: &Arc<Self>, case: &mut CaseResult, mode: Mode) {
        if !case.is_judged() {
            return;
        }
        let ns = case.normalise.ns.clone();
        let setting = match mode {
            Mode::Release => Setting::Shipped { ns },
            Mode::Agent => {
                let commands = case.timeline.iter().filter(|it| matches!(it.what, Happening::Command { .. }));
                let filters =
                    commands.filter_map(|it| it.what.text()).map(|text| text.matches(" filter=").count());
                self.tally().met_an_agent = true;
                Setting::Commanded { ns, most_filters: filters.max().unwrap_or(0) }
            }
        };
        let mut inspections: HashMap<usize, Inspection> = HashMap::new();
        for (event, it) in case.timeline.iter().enumerate() {
            let Happening::Packet { connection, from: Side::Client, frame } = &it.what else { continue };
            let Some(link) = case.connections.get(*connection).filter(|it| it.subject == Some(Side::Client))
            else {
                continue;
            };
            let inspection =
                inspections.entry(*connection).or_insert_with(|| self.inspection(setting.clone()));
            for mut finding in inspection.frame(Side::Client, &frame.bytes, frame.length, link.mqtt) {
                if !case.findings.iter().any(|known| known.symptom == finding.symptom) {
                    finding.evidence.iter_mut().for_each(|evidence| evidence.event = event);
                    case.verdict = case.verdict.max(finding.verdict);
                    case.findings.push(finding);
                }
            }
        }
        let kept = inspections.values().flat_map(|inspection| inspection.kept(Side::Client)).sorted().dedup();
        case.monitored.extend(kept.filter(|rule| !case.findings.iter().any(|it| it.rules.contains(rule))));
    }

    /// What was not judged, in words.
    pub fn notes(&self) -> Vec<String> {
        let (tally, mut notes) = (self.tally(), Vec::new());
        if let Some(contract) = &self.contract {
            let seen = contract.addresses().enumerate().filter(|(at, _)| tally.channels.contains(at));
            let seen: HashSet<&str> = seen.map(|(_, address)| address).collect();
            let unseen =
                contract.addresses().filter(|address| !seen.contains(address)).unique().collect_vec();
            if !unseen.is_empty() {
                notes.push(format!(
                    "no message came for these channels of the contract: {}",
                    some_of(&unseen, 10)
                ));
            }
            notes.extend(
                contract
                    .passed_over
                    .iter()
                    .map(|part| format!("of the contract, this is not judged: {part}")),
            );
        }
        if tally.met_an_agent && self.names().next().is_some() {
            notes.push(
                "an agent sends what the harness commands, so only the contract's own topics, and filters that the client \
                 itself put into one SUBSCRIBE, were judged; release mode judges all"
                    .into(),
            );
        }
        notes
    }

    /// A contract or a profile that had nothing to judge becomes a requirement that is not met.
    pub fn conclude(&self, report: &mut Report) {
        report.samples = self.take_samples();
        let tally = self.tally();
        for name in self.names().filter(|name| !tally.applied.contains(*name)) {
            let required = Requirement::new(RequirementKind::Rule, Rule::promise(name).as_str(), None);
            if !report.requirements.iter().any(|known| known.asks_the_same(&required)) {
                report.requirements.push(required);
            }
        }
    }

    pub fn take_samples(&self) -> Samples {
        std::mem::take(&mut self.tally().sampler).into_samples()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.contract
            .iter()
            .map(|_| CONTRACT)
            .chain(self.services.iter().map(|service| service.name.as_str()))
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn inspection(self: &Arc<Self>, setting: Setting) -> Inspection {
        Inspection {
            terms: self.clone(),
            setting,
            reader: MessageReader::default(),
            client: ClientState::default(),
            rules: Default::default(),
            charged: HashSet::new(),
        }
    }
}

/// A report that has none, being older or that of a killed run, has them taken from its timelines.
pub fn samples(mut report: Report) -> Samples {
    if !report.samples.is_empty() || report.customer_edition {
        return report.samples;
    }
    let terms = Arc::new(Terms::default());
    for mut case in std::mem::take(&mut report.cases).into_iter().filter(|case| case.role == Role::Device) {
        let mode = report.subject(&case.subject).and_then(|subject| subject.mode);
        terms.inspect(&mut case, mode.unwrap_or(Mode::Release));
    }
    terms.take_samples()
}

struct Inspection {
    terms: Arc<Terms>,
    setting: Setting,
    reader: MessageReader,
    client: ClientState,
    /// By side: the rules that applied, and whether each was kept.
    rules: [BTreeMap<Rule, bool>; 2],
    charged: HashSet<(Side, Symptom)>,
}

impl Inspector for Inspection {
    fn packet(&mut self, from: Side, frame: &Bytes, version: Version) -> Vec<Finding> {
        self.frame(from, frame, frame.len(), version)
    }

    fn kept(&self, side: Side) -> Vec<Rule> {
        self.rules[side as usize].iter().filter(|(_, kept)| **kept).map(|(rule, _)| rule.clone()).collect()
    }
}

impl Inspection {
    fn is_sampled(&self, from: Side, frame: &[u8]) -> bool {
        let kind = Kind::of_first_byte(frame.first().copied().unwrap_or(0));
        let is_own = from == Side::Client && !matches!(self.setting, Setting::Commanded { .. });
        is_own && matches!(kind, Kind::Connect | Kind::Publish | Kind::Subscribe) && {
            let sampler = &mut self.terms.tally().sampler;
            !sampler.is_repeat(frame) && sampler.takes(kind)
        }
    }

    /// `bytes` may be only the start of a packet of that `length`.
    fn frame(&mut self, from: Side, bytes: &Bytes, length: usize, version: Version) -> Vec<Finding> {
        let is_sampled = self.is_sampled(from, bytes);
        if !is_sampled && self.terms.names().next().is_none() {
            return Vec::new();
        }
        let (terms, frame) = (self.terms.clone(), &Frame { length, ..Frame::whole(bytes.clone()) });
        // A broken packet is the monitor's affair.
        let decoded = wire::decode(&frame.bytes, version);
        if decoded.flaw.is_some() && frame.bytes.len() == frame.length {
            return Vec::new();
        }
        let seen =
            Seen { event: 0, connection: 0, from, by_subject: true, version, frame, packet: decoded.packet };
        let message = self.reader.read(&seen).filter(|message| !self.is_harnesses(&message.topic));
        if is_sampled {
            terms.tally().sampler.add(&seen.packet, message.as_ref());
        }
        let mut charges = Vec::new();
        if let Some(breaches) =
            terms.contract.as_ref().and_then(|it| self.by_contract(it, &seen, message.as_ref()))
        {
            // A broker only passes on what a client that may be out of sight has sent.
            let verdict = if from == Side::Client { Verdict::Fail } else { Verdict::Warn };
            charges.push((CONTRACT, breaches.into_iter().map(|breach| (verdict, breach)).collect()));
        }
        if from == Side::Client && !terms.services.is_empty() {
            let measures = match self.setting {
                Setting::Commanded { most_filters, .. } => ClientState::bundling(&seen.packet, most_filters),
                _ => self.client.measures(&seen, message.as_ref()),
            };
            let judged =
                terms.services.iter().map(|it| Some((it.name.as_str(), it.judge(&measures, &self.client)?)));
            charges.extend(judged.flatten());
        }
        charges.into_iter().flat_map(|(name, breaches)| self.charge(name, breaches, &seen)).collect()
    }

    fn is_harnesses(&self, topic: &str) -> bool {
        match &self.setting {
            Setting::Observed => false,
            Setting::Shipped { ns } | Setting::Commanded { ns, .. } => !ns.is_empty() && topic.contains(ns),
        }
    }

    /// None if the contract had nothing to say.
    fn by_contract(
        &self,
        contract: &Contract,
        seen: &Seen,
        message: Option<&Message>,
    ) -> Option<Vec<Breach>> {
        let is_commanded = matches!(self.setting, Setting::Commanded { .. });
        let mut judged = match (seen.from, message, &seen.packet) {
            (Side::Client, Some(message), _) => vec![contract.judge_message(message, seen.version)],
            (Side::Server, Some(message), _) => vec![contract.judge_delivery(message, seen.version)],
            (Side::Client, _, Packet { body: Body::Subscribe(list), .. }) if !is_commanded => list
                .iter()
                .map(|it| contract.judge_subscription(&String::from_utf8_lossy(&it.filter), it.qos()))
                .collect(),
            _ => return None,
        };
        // A subscription that merely overlaps some channel earns nothing.
        let may_be_unlisted = seen.from == Side::Client && !is_commanded;
        judged.retain(|it| it.channel.is_some() || may_be_unlisted && !it.breaches.is_empty());
        self.terms.tally().channels.extend(judged.iter().filter_map(|it| it.channel));
        (!judged.is_empty()).then(|| judged.into_iter().flat_map(|it| it.breaches).collect())
    }

    fn charge(&mut self, name: &str, breaches: Vec<(Verdict, Breach)>, seen: &Seen) -> Vec<Finding> {
        let rules = &mut self.rules[seen.from as usize];
        if let Entry::Vacant(unseen) = rules.entry(Rule::promise(name)) {
            unseen.insert(true);
            self.terms.tally().applied.insert(name.into());
        }
        let mut findings = Vec::new();
        for (verdict, Breach { symptom, expected, seen: saw, source, field }) in breaches {
            let rule = if verdict == Verdict::Warn { Rule::advice(name) } else { Rule::promise(name) };
            rules.insert(rule.clone(), false);
            // Warnings leave room for a failure.
            let room = if verdict == Verdict::Warn { MOST_FINDINGS / 2 } else { MOST_FINDINGS };
            if self.charged.len() < room && self.charged.insert((seen.from, symptom.clone())) {
                let bytes = wire::range_of(&wire::explain(&seen.frame.bytes, seen.version).fields, field);
                findings.push(Finding {
                    verdict,
                    rules: vec![rule],
                    judge: Judge::Monitor,
                    source,
                    step: None,
                    symptom,
                    expected,
                    seen: saw,
                    evidence: Some(Evidence { event: 0, bytes }),
                });
            }
        }
        findings
    }
}
