//! A broker as a subject: the reference one, or any other.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::sync::OwnedSemaphorePermit;

use super::learn::{Lesson, ORDINARY_SESSION, learn, ordinary_session_case};
use crate::broker::{Broker, Options};
use crate::error::{InputError, RigError};
use crate::exec::{
    self, BrokerAccess, BrokerRoute, CaseContext, Conditions, Greeting, Login, Room, Share, Timing, unplayed,
};
use crate::link::relay::{Filter, Relay};
use crate::link::tls::ClientFiles;
use crate::link::{Acceptor, Dialler, Endpoint};
use crate::model::{CaseResult, Subject, Verdict};
use crate::rig::BrokerSpec;
use crate::scenario::{Case, Facts, Limits, SessionPart};
use crate::spec::Role;
use crate::wire::{Value, Version};

pub(super) const ANY_LOOPBACK_PORT: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// Where only a note hangs on the ordinary session, a broker that answers little is not waited for long.
const BRIEF_PATIENCE: Duration = Duration::from_secs(1);

pub struct BrokerSubject {
    pub(super) name: String,
    pub(super) access: BrokerAccess,
    pub(super) versions: Vec<Version>,
    pub(super) facts: Arc<Facts>,
    /// For its own traffic, or for that of a device in front of it.
    pub(super) room: Arc<Room>,
    reference: Option<(Broker, Medium)>,
    /// For each version that was learned, the lesson, and the facts as it leaves them.
    lessons: BTreeMap<Version, (Lesson, Arc<Facts>)>,
    /// The versions in which it takes no connection, and why.
    refused: Vec<(Version, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    Loopback,
    Memory,
}

fn shared(endpoint: Endpoint) -> Arc<dyn Dialler> {
    Arc::new(endpoint)
}

/// A broker's settings, checked, and not yet dialled.
pub struct Target {
    spec: BrokerSpec,
    endpoint: Endpoint,
    websocket: Option<Endpoint>,
    login: Option<Login>,
}

impl Target {
    pub fn new(spec: BrokerSpec) -> Result<Self, InputError> {
        let files = ClientFiles { ca: spec.ca.clone(), cert: spec.cert.clone(), key: spec.key.clone() };
        let (endpoint, user, password) = Endpoint::parse(&spec.url, &files)?;
        let websocket = match &spec.websocket {
            Some(url) if url.starts_with("wss:") => Some(Endpoint::parse(url, &files)?.0),
            Some(url) if url.starts_with("ws:") => Some(Endpoint::parse(url, &ClientFiles::default())?.0),
            Some(_) => {
                return Err(InputError::new("the broker's WebSocket URL must start with ws:// or wss://"));
            }
            None => None,
        };
        let login = Login {
            user: spec.user.clone().or(user),
            password: spec.password.clone().map(|secret| secret.0).or(password),
        };
        if login.user.is_none() && login.password.is_some() {
            return Err(InputError::new("the broker has a password, but no user").help("give --user"));
        }
        Ok(Self { login: login.user.is_some().then_some(login), spec, endpoint, websocket })
    }

    pub fn password(&self) -> Option<String> {
        self.login.as_ref()?.password.clone()
    }
}

impl BrokerSubject {
    pub async fn reference() -> Result<Self, RigError> {
        Self::reference_with(Options::default(), Medium::Loopback).await
    }

    /// The reference broker with no socket, for a runtime whose clock is paused.
    pub async fn in_memory() -> Result<Self, RigError> {
        Self::reference_with(Options::default(), Medium::Memory).await
    }

    pub async fn reference_with(options: Options, medium: Medium) -> Result<Self, RigError> {
        let cannot = |error| RigError::new(format!("cannot start the reference broker: {error}"));
        let login = options
            .users
            .first_key_value()
            .map(|(user, password)| Login { user: Some(user.clone()), password: Some(password.clone()) });
        // What a rig would tell of any other broker.
        let mut values = vec![("auth_method", Value::text("echo"))];
        values.extend(options.deny.first().map(|prefix| ("denied_topic", Value::text(prefix))));
        let refuses_all = options.redirect.is_some();
        let broker = Broker::without_listener(options);
        let listen = |websocket: bool| -> Result<Arc<dyn Dialler>, RigError> {
            if medium == Medium::Memory {
                return Ok(Arc::new(broker.listen_in_memory(websocket)));
            }
            let acceptor = Acceptor { websocket: websocket.then(Default::default), ..Acceptor::default() };
            let address = broker.listen(ANY_LOOPBACK_PORT, acceptor).map_err(cannot)?;
            Ok(Arc::new(if websocket { Endpoint::websocket(address) } else { Endpoint::tcp(address) }))
        };
        let access =
            BrokerAccess::new(listen(false)?, Some(listen(true)?), login, Timing::default().patience * 4, 0);
        let Greeting { versions, refused, mut facts } = match refuses_all {
            true => Greeting { versions: Version::ALL.to_vec(), ..Greeting::default() },
            false => access.probe(None).await?,
        };
        facts.capabilities.insert("reference".into());
        facts.add_values(values.into_iter().map(|(name, value)| (name.to_owned(), value)));
        Ok(Self {
            name: "reference-broker".into(),
            access,
            versions,
            facts: facts.into(),
            reference: Some((broker, medium)),
            lessons: BTreeMap::new(),
            room: Room::new(),
            refused,
        })
    }

    pub async fn reach(
        target: Target,
        timing: Timing,
        values: &indexmap::IndexMap<String, String>,
    ) -> Result<Self, RigError> {
        let Target { spec, mut endpoint, websocket, login } = target;
        let pinned = tokio::time::timeout(timing.patience() * 2, endpoint.pin())
            .await
            .unwrap_or_else(|elapsed| Err(elapsed.into()));
        pinned.map_err(|error| {
            RigError::new(format!("cannot reach {}: {error}", endpoint.url()))
                .cure("check the URL, and that the broker runs")
        })?;
        let access = BrokerAccess::new(
            shared(endpoint),
            websocket.map(shared),
            login,
            timing.patience(),
            fastrand::u64(..),
        );
        let Greeting { versions, refused, mut facts } = access.probe(spec.limits.keepalive).await?;
        facts.capabilities.extend(spec.capabilities);
        facts.add_values(
            values.iter().chain(&spec.values).map(|(name, value)| (name.clone(), Value::text(value))),
        );
        facts.keep_to(&spec.limits);
        Ok(Self {
            name: spec.name.unwrap_or_else(|| "broker".into()),
            access,
            versions,
            facts: facts.into(),
            reference: None,
            lessons: BTreeMap::new(),
            room: Room::new(),
            refused,
        })
    }

    pub fn keeping_to(mut self, limits: &Limits) -> Self {
        Arc::make_mut(&mut self.facts).keep_to(limits);
        self
    }

    /// Learns each version that the cases use; the reference broker announces all that there is to learn.
    ///
    /// If the ordinary session does not work, the built-in suite gains the one case that says so, and skips those that
    /// would fail for the same cause. A user's own scenarios are played as they are written.
    pub async fn learn(&mut self, cases: &mut Vec<Case>, is_built_in: bool, timing: Timing) {
        let is_used = |version: &Version| cases.iter().any(|case| case.version == *version);
        self.refused.retain(|(version, _)| is_used(version));
        let versions = self
            .versions
            .iter()
            .copied()
            .filter(|version| is_used(version) && !self.is_reference())
            .collect_vec();
        let patience = if is_built_in { timing.patience() } else { BRIEF_PATIENCE };
        let lessons =
            join_all(versions.iter().map(|&version| learn(&self.access, version, &self.facts, patience)))
                .await;
        for (version, lesson) in versions.into_iter().zip(lessons) {
            let mut facts = Facts::clone(&self.facts);
            facts.keep_to(&lesson.limits);
            if is_built_in && !lesson.troubles.is_empty() {
                facts.not_working = lesson.troubles.iter().map(|(part, _)| *part).collect();
                if !cases.iter().any(|case| case.scenario.id == ORDINARY_SESSION && case.version == version) {
                    cases.extend(ordinary_session_case(version));
                }
            }
            facts
                .not_working
                .extend((is_built_in && lesson.shuts_out_others).then_some(SessionPart::OtherLogins));
            self.lessons.insert(version, (lesson, facts.into()));
        }
    }

    pub(super) fn facts_under(&self, version: Version) -> Arc<Facts> {
        self.lessons.get(&version).map_or(&self.facts, |(_, facts)| facts).clone()
    }

    fn facts_for(&self, case: &Case) -> Arc<Facts> {
        let mut facts = self.facts_under(case.version);
        if case.scenario.id == ORDINARY_SESSION {
            Arc::make_mut(&mut facts).not_working.clear();
        }
        facts
    }

    /// What was told and learned; what holds for both versions is said once.
    fn limits_in_words(&self) -> Vec<String> {
        let told = self.facts.limits.in_words();
        let told = (!told.is_empty()).then(|| format!("told: {}", told.join("; ")));
        let refused =
            self.refused.iter().map(|(version, why)| format!("MQTT {version} is not judged: {why}"));
        let lessons =
            self.lessons.iter().map(|(version, (lesson, _))| (version, lesson.in_words())).collect_vec();
        let learned = lessons.iter().flat_map(|(_, words)| words).unique().map(|fact| {
            let mut versions =
                lessons.iter().filter(|(_, words)| words.contains(fact)).map(|(version, _)| version);
            format!("MQTT {}: {fact}", versions.join(" and "))
        });
        refused.chain(told).chain(learned).collect()
    }

    pub(super) fn is_reference(&self) -> bool {
        self.reference.is_some()
    }

    pub fn subject(&self) -> Subject {
        let address = if self.is_reference() { "in process" } else { self.access.dialler.url() };
        let is_had = |name: &&String| {
            self.lessons.is_empty() || self.lessons.values().any(|(_, facts)| facts.has(name))
        };
        Subject {
            mqtt: self.versions.clone(),
            software: self.is_reference().then(|| format!("mqtt-hil {}", env!("CARGO_PKG_VERSION"))),
            capabilities: self.facts.capabilities.iter().filter(is_had).cloned().collect(),
            learned: self.limits_in_words(),
            ..Subject::new(&self.name, Role::Broker, address)
        }
    }

    /// With a filter, every connection of the case goes through a relay in which it runs.
    pub async fn play(
        &self,
        case: &Case,
        conditions: Conditions,
        mut filter: Option<Box<dyn Filter>>,
        mut turn: Option<OwnedSemaphorePermit>,
    ) -> CaseResult {
        let (mut share, can_repeat) = (self.room.share(), filter.is_none());
        loop {
            let result = self.play_within(share.clone(), case, conditions, filter.take(), turn.take()).await;
            match share.larger().await {
                Some(larger) if can_repeat => share = larger,
                _ => return result,
            }
        }
    }

    async fn play_within(
        &self,
        share: Arc<Share>,
        case: &Case,
        conditions: Conditions,
        filter: Option<Box<dyn Filter>>,
        turn: Option<OwnedSemaphorePermit>,
    ) -> CaseResult {
        let attempt = async {
            let own = self.own_broker_for(case).await?;
            let subject = own.as_ref().unwrap_or(self);
            let relay = filter.map(|filter| subject.relay(filter)).transpose()?;
            let detour = relay.as_ref().map(Relay::diallers);
            let (facts, broker) =
                (subject.facts_for(case), Some(BrokerRoute { access: &subject.access, detour }));
            let context =
                CaseContext { subject: &self.name, facts, conditions, broker, device: None, turn, share };
            let mut result = exec::play(case, context).await;
            if let Some((lesson, _)) =
                self.lessons.get(&case.version).filter(|_| case.scenario.id == ORDINARY_SESSION)
            {
                lesson.explain(&mut result);
            }
            Ok(result)
        };
        attempt
            .await
            .unwrap_or_else(|error: RigError| unplayed(case, &self.name, Verdict::Error, error.to_string()))
    }

    fn relay(&self, filter: Box<dyn Filter>) -> Result<Relay, RigError> {
        let upstream = self.access.dialler.clone();
        match self.reference {
            Some((_, Medium::Memory)) => Ok(Relay::in_memory(upstream, filter)),
            _ => Relay::start(ANY_LOOPBACK_PORT, upstream, filter)
                .map_err(|error| RigError::new(format!("cannot start a relay: {error}"))),
        }
    }

    async fn own_broker_for(&self, case: &Case) -> Result<Option<Self>, RigError> {
        let Some((_, medium)) = self.reference else { return Ok(None) };
        match reference_options(case).map_err(|error| RigError::new(error.to_string()))? {
            None if !case.scenario.disturbing => Ok(None),
            options => Self::reference_with(options.unwrap_or_default(), medium)
                .await
                .map(|own| Some(own.keeping_to(&self.facts.limits))),
        }
    }
}

pub fn reference_options(case: &Case) -> Result<Option<Options>, InputError> {
    let wrong = |error| InputError::new(format!("`reference`: {error}")).located(&case.scenario.at);
    case.reference()?.map(|options| serde_json::from_value(options.to_json()).map_err(wrong)).transpose()
}
