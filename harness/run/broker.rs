//! A broker as a subject: the reference one, or any other.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;

use crate::broker::{Broker, Options};
use crate::error::{InputError, RigError};
use crate::exec::{self, BrokerAccess, BrokerRoute, CaseContext, Conditions, Login, Timing, unplayed};
use crate::link::relay::{Filter, Relay};
use crate::link::tls::ClientFiles;
use crate::link::{Acceptor, Dialler, Endpoint};
use crate::model::{CaseResult, Subject, Verdict};
use crate::rig::BrokerSpec;
use crate::scenario::{Case, Facts, Limits};
use crate::spec::Role;
use crate::wire::{Value, Version};

pub(super) const ANY_LOOPBACK_PORT: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

pub struct BrokerSubject {
    pub(super) name: String,
    pub(super) access: BrokerAccess,
    pub(super) versions: Vec<Version>,
    pub(super) facts: Arc<Facts>,
    reference: Option<(Broker, Medium)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Medium {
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

    async fn reference_with(options: Options, medium: Medium) -> Result<Self, RigError> {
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
        let (versions, mut facts) =
            if refuses_all { (Version::ALL.to_vec(), Facts::default()) } else { access.probe().await? };
        facts.capabilities.insert("reference".into());
        facts.add_values(values.into_iter().map(|(name, value)| (name.to_owned(), value)));
        Ok(Self {
            name: "reference-broker".into(),
            access,
            versions,
            facts: facts.into(),
            reference: Some((broker, medium)),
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
        let (versions, mut facts) = access.probe().await?;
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
        })
    }

    pub fn keeping_to(mut self, limits: &Limits) -> Self {
        Arc::make_mut(&mut self.facts).keep_to(limits);
        self
    }

    pub(super) fn is_reference(&self) -> bool {
        self.reference.is_some()
    }

    pub fn subject(&self) -> Subject {
        let address = if self.is_reference() { "in process" } else { self.access.dialler.url() };
        Subject {
            mqtt: self.versions.clone(),
            software: self.is_reference().then(|| format!("mqtt-hil {}", env!("CARGO_PKG_VERSION"))),
            capabilities: self.facts.capabilities.iter().cloned().collect(),
            ..Subject::new(&self.name, Role::Broker, address)
        }
    }

    /// With a filter, every connection of the case goes through a relay in which it runs.
    pub async fn play(
        &self,
        case: &Case,
        conditions: Conditions,
        filter: Option<Box<dyn Filter>>,
        turn: Option<OwnedSemaphorePermit>,
    ) -> CaseResult {
        let attempt = async {
            let own = self.own_broker_for(case).await?;
            let subject = own.as_ref().unwrap_or(self);
            let relay =
                filter.map(|filter| Relay::start(ANY_LOOPBACK_PORT, subject.access.dialler.clone(), filter));
            let relay =
                relay.transpose().map_err(|error| RigError::new(format!("cannot start a relay: {error}")))?;
            let detour = relay.as_ref().map(|relay| {
                [Endpoint::tcp(relay.address()), Endpoint::websocket(relay.websocket_address())].map(shared)
            });
            let (facts, broker) =
                (subject.facts.clone(), Some(BrokerRoute { access: &subject.access, detour }));
            let context = CaseContext { subject: &self.name, facts, conditions, broker, device: None, turn };
            Ok(exec::play(case, context).await)
        };
        attempt
            .await
            .unwrap_or_else(|error: RigError| unplayed(case, &self.name, Verdict::Error, error.to_string()))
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
