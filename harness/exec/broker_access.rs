//! The way to a broker: its addresses and login, what it says it can do, and clearing up on it.

use std::io;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::Semaphore;

use super::connections::Leftovers;
use super::control_client::ControlClient;
use super::stop::{StepResult, Stop};
use crate::error::RigError;
use crate::link::Dialler;
use crate::scenario::{Draft, Facts};
use crate::wire::{Kind, Packet, Value, Version, reason};

/// Well under Mosquitto's listen backlog of 100.
const DIALS_AT_ONCE: usize = 48;
/// Tried in this order, until one is accepted.
const KEEPALIVES: [u16; 4] = [0, 60, 5, 600];

#[derive(Clone)]
pub struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
}

impl Login {
    pub fn made_up() -> Self {
        Self { user: Some("mqtthil".into()), password: Some("made-up".into()) }
    }

    pub fn add_to(&self, connect: Draft) -> Draft {
        connect
            .with("user", self.user.clone().map(Value::text))
            .with("password", self.password.clone().map(Value::text))
    }
}

pub struct BrokerAccess {
    pub dialler: Arc<dyn Dialler>,
    websocket: Option<Arc<dyn Dialler>>,
    pub login: Option<Login>,
    pub(super) gate: Arc<Semaphore>,
    patience: Duration,
    /// Makes the client ids of the harness's own connections.
    random: Mutex<fastrand::Rng>,
    /// Of the harness's own connections, for each version: the one that the probe found to be accepted.
    keepalives: [AtomicU16; 2],
}

/// What connecting has shown.
#[derive(Default)]
pub struct Greeting {
    pub versions: Vec<Version>,
    /// The other versions, each with what came of trying it.
    pub refused: Vec<(Version, String)>,
    pub facts: Facts,
}

/// How one case reaches the broker.
pub struct BrokerRoute<'a> {
    pub access: &'a BrokerAccess,
    /// Where clients dial instead, plain and by WebSocket, when a relay stands before the broker.
    pub detour: Option<[Arc<dyn Dialler>; 2]>,
}

impl BrokerRoute<'_> {
    pub(super) fn dialler(&self, websocket: bool) -> StepResult<Arc<dyn Dialler>> {
        match (&self.detour, websocket) {
            (Some(detour), _) => Ok(detour[usize::from(websocket)].clone()),
            (None, false) => Ok(self.access.dialler.clone()),
            (None, true) => self.access.websocket.clone().ok_or_else(|| Stop::needs("websocket")),
        }
    }
}

impl BrokerAccess {
    /// Those that the probe can find.
    #[rustfmt::skip]
    pub const CAPABILITIES: [&str; 13] = [
        "qos1", "qos2", "retain", "wildcards", "shared", "subscription_ids", "topic_alias", "packet_limit",
        "server_keepalive", "anonymous", "any_login", "login", "websocket",
    ];

    pub fn new(
        dialler: Arc<dyn Dialler>,
        websocket: Option<Arc<dyn Dialler>>,
        login: Option<Login>,
        patience: Duration,
        seed: u64,
    ) -> Self {
        let websocket = websocket.or_else(|| dialler.is_websocket().then(|| dialler.clone()));
        let (gate, random) = (Arc::new(Semaphore::new(DIALS_AT_ONCE)), fastrand::Rng::with_seed(seed).into());
        Self { dialler, websocket, login, gate, patience, random, keepalives: Default::default() }
    }

    pub fn route(&self) -> BrokerRoute<'_> {
        BrokerRoute { access: self, detour: None }
    }

    pub fn keepalive(&self, version: Version) -> u16 {
        self.keepalives[version as usize].load(Ordering::Relaxed)
    }

    pub fn new_client_id(&self) -> String {
        format!("mqtthil{:012x}", self.random.lock().unwrap_or_else(PoisonError::into_inner).u64(..1 << 48))
    }

    /// With a clean session. Returns the CONNACK too, which may refuse.
    pub async fn connect_as(
        &self,
        version: Version,
        mut draft: Draft,
        login: Option<&Login>,
    ) -> io::Result<(ControlClient, Packet)> {
        draft.fields.entry("client_id".into()).or_insert_with(|| Value::text(self.new_client_id()));
        draft.fields.entry("keepalive".into()).or_insert(self.keepalive(version).into());
        let connect = login
            .map_or(draft.clone(), |login| login.add_to(draft))
            .build(version)
            .map_err(io::Error::other)?;
        let _place = self.gate.acquire().await;
        let mut client = ControlClient::dial(&*self.dialler, version, self.patience).await?;
        let connack = client.ask(&connect, Kind::Connack).await?;
        Ok((client, connack))
    }

    /// With the rig's login, and where the draft has none, a new client id and a keep-alive that is accepted.
    pub async fn greet(&self, version: Version, draft: Draft) -> io::Result<(ControlClient, Packet)> {
        self.connect_as(version, draft, self.login.as_ref()).await
    }

    pub async fn connect(&self, version: Version) -> io::Result<ControlClient> {
        Ok(self.greet(version, Draft::plain(Kind::Connect)).await?.0)
    }

    async fn accepts(&self, version: Version, login: Option<&Login>) -> bool {
        let Ok((client, connack)) = self.connect_as(version, Draft::plain(Kind::Connect), login).await else {
            return false;
        };
        client.leave().await;
        connack.code == Some(0)
    }

    /// The CONNACK that accepts, or why the first attempt got none.
    async fn find_keepalive(&self, version: Version, keepalives: &[u16]) -> Result<Packet, String> {
        let mut first = None;
        for &seconds in keepalives {
            let draft = Draft::plain(Kind::Connect).with("keepalive", seconds);
            let (why, may_be_keepalive) = match self.greet(version, draft).await {
                Ok((client, connack)) if connack.code == Some(0) => {
                    self.keepalives[version as usize].store(seconds, Ordering::Relaxed);
                    client.leave().await;
                    return Ok(connack);
                }
                Ok((_, connack)) => {
                    let name = connack.code.and_then(|code| {
                        // A broker without 5.0 answers in the words of 3.1.1.
                        [version, Version::V311]
                            .into_iter()
                            .find_map(|of| reason::name(of, Kind::Connack, code))
                    });
                    // A wrong password is not tried again, lest it lock the account.
                    let names_other_cause =
                        matches!(connack.code, Some(0x01 | 0x04 | 0x05 | 0x84 | 0x86 | 0x87));
                    (format!("CONNACK says: {}", name.unwrap_or("no")), !names_other_cause)
                }
                Err(error) => (error.to_string(), ControlClient::is_close(&error)),
            };
            first.get_or_insert(why);
            if !may_be_keepalive {
                break;
            }
        }
        Err(first.unwrap_or_default())
    }

    /// Finds the versions that it speaks, and the capabilities that it announces: without 5.0, all of them.
    pub async fn probe(&self, keepalive: Option<u16>) -> Result<Greeting, RigError> {
        let (mut versions, mut announced, mut refused) = (Vec::new(), Value::map([]), Vec::new());
        let keepalives = if keepalive.is_some() { keepalive.as_slice() } else { &KEEPALIVES };
        for version in Version::ALL {
            match self.find_keepalive(version, keepalives).await {
                Ok(connack) => {
                    versions.push(version);
                    announced = connack.get("properties");
                }
                Err(why) => refused.push((version, why)),
            }
        }
        let Some(&version) = versions.first() else {
            let cure = "check the URL, that the broker runs, the login (--user, MQTT_HIL_PASSWORD), --keepalive and, for TLS, --ca";
            let (url, (_, refusal)) = (self.dialler.url(), &refused[0]);
            return Err(RigError::new(format!("no MQTT connection to {url}: {refusal}")).cure(cure));
        };
        let number = |name: &str| announced.member(name).as_int();
        let maximum_qos = number("maximum_qos").unwrap_or(2);
        let made_up = Login::made_up();
        let any_login = self.accepts(version, Some(&made_up)).await;
        let offers = [
            ("qos1", maximum_qos >= 1),
            ("qos2", maximum_qos >= 2),
            ("retain", number("retain_available") != Some(0)),
            ("wildcards", number("wildcards_available") != Some(0)),
            ("shared", number("shared_available") != Some(0)),
            ("subscription_ids", number("subscription_ids_available") != Some(0)),
            ("topic_alias", number("topic_alias_maximum") > Some(0)),
            ("packet_limit", number("maximum_packet_size").is_some()),
            ("server_keepalive", number("server_keepalive").is_some()),
            ("anonymous", self.login.is_none() || self.accepts(version, None).await),
            ("any_login", any_login),
            ("login", self.login.is_some() && !any_login),
            ("websocket", self.websocket.is_some()),
        ];
        if let Value::Map(map) = &mut announced {
            let login = self.login.clone().unwrap_or(made_up);
            map.insert("maximum_qos".into(), maximum_qos.into());
            map.insert("user".into(), login.user.map(Value::text).into());
            map.insert("password".into(), login.password.map(Value::text).into());
        }
        let capabilities =
            offers.into_iter().filter(|(_, offered)| *offered).map(|(name, _)| name.to_owned()).collect();
        Ok(Greeting {
            versions,
            refused,
            facts: Facts { capabilities, broker: announced, ..Facts::default() },
        })
    }

    /// Ends the sessions first, since that can publish a retained will. What cannot be cleared was never stored.
    pub(super) async fn clear(&self, version: Version, Leftovers { sessions, retained }: Leftovers) {
        let well_formed = |text: &Bytes| {
            !text.is_empty() && str::from_utf8(text).is_ok_and(|text| !text.contains(char::is_control))
        };
        for client_id in sessions.into_iter().filter(well_formed) {
            if let Ok((client, _)) =
                self.greet(version, Draft::plain(Kind::Connect).with("client_id", client_id)).await
            {
                client.leave().await;
            }
        }
        let mut topics = retained
            .into_iter()
            .filter(|topic| well_formed(topic) && !topic.iter().any(|byte| b"+#".contains(byte)))
            .peekable();
        if topics.peek().is_some()
            && let Ok(mut client) = self.connect(version).await
        {
            for topic in topics {
                let erase = Draft::plain(Kind::Publish).with("topic", topic).with("retain", true);
                if let Ok(erase) = erase.build(version) {
                    let _ = client.send(&erase).await;
                }
            }
            let _ = client.ping().await;
            client.leave().await;
        }
    }
}
