//! One board, with its way to the harness checked, playing one case after another.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::broker::ANY_LOOPBACK_PORT;
use super::device_network::{BoardEndpoint, DeviceNetwork};
use super::habits::Habits;
use super::timekeeping::marks_bytes;
use crate::device::agent::Line;
use crate::device::{Device, DeviceEvent};
use crate::error::RigError;
use crate::exec::Timing;
use crate::exec::{self, AttachedDevice, CaseContext, Conditions, Share};
use crate::link::Endpoint;
use crate::link::listener::{DeviceSignature, turn_away};
use crate::link::relay::{Filter, Relay, Unchanged};
use crate::model::{CaseResult, Happening, Hardware, Judge, Subject, Symptom, Verdict};
use crate::rig::Console;
use crate::rig::child::quote;
use crate::scenario::{Case, Facts};
use crate::wire::Value;

pub struct BoardWorker {
    pub(super) network: Arc<DeviceNetwork>,
    pub(super) device: Device,
    pub(super) subject: Subject,
    pub(super) facts: Arc<Facts>,
    /// How long it takes from its start to its CONNECT, in release mode.
    pub(super) boot_time: Duration,
    /// Its watched boot, until that has served as the case of its routine.
    pub(super) watched: Option<Box<CaseResult>>,
    endpoint: BoardEndpoint,
    callers: mpsc::Receiver<TcpStream>,
    /// No case has used it since it was last made ready.
    ready: bool,
}

impl BoardWorker {
    pub async fn open(network: Arc<DeviceNetwork>) -> Result<Self, RigError> {
        let device = Device::open(&network.spec, &network.options).await?;
        Self::adopt(network, device).await
    }

    pub(super) async fn adopt(network: Arc<DeviceNetwork>, mut device: Device) -> Result<Self, RigError> {
        let mut subject = device.subject();
        subject.learned = network.spec.limits.in_words();
        subject.capabilities.retain(|capability| !network.spec.limits.is_lacking(capability));
        let (endpoint, signature) =
            match Self::endpoint(&network, &mut device, subject.hardware == Some(Hardware::Board)).await {
                Ok(found) => found,
                Err(error) => {
                    device.close().await;
                    return Err(error);
                }
            };
        let (facts, callers) = (facts_of(&network, &device).into(), endpoint.listener.route(signature));
        let mut worker = Self {
            network,
            device,
            subject,
            facts,
            boot_time: Duration::ZERO,
            watched: None,
            endpoint,
            callers,
            ready: false,
        };
        let reached =
            if worker.network.is_release() { worker.observe().await } else { worker.dial_back().await };
        match reached {
            Ok(()) => {
                worker.subject.agent_adds = worker.device.subject().agent_adds;
                Ok(worker)
            }
            Err(error) => {
                worker.close().await;
                Err(error)
            }
        }
    }

    async fn endpoint(
        network: &DeviceNetwork,
        device: &mut Device,
        real: bool,
    ) -> Result<(BoardEndpoint, DeviceSignature), RigError> {
        if network.is_release() {
            let release = device.board().release.clone().unwrap_or_default();
            let client_id =
                release.client_id.clone().filter(|_| release.tls.is_none() && !device.board().websocket);
            return Ok((
                network.endpoint(real, release.peer, Some(release.port())).await?,
                DeviceSignature { peer: release.peer, client_id },
            ));
        }
        let mut address = None;
        if real {
            address = ask(device, "status", &[], network.timing)
                .await?
                .text("address")
                .and_then(|text| text.parse::<IpAddr>().ok());
        }
        Ok((network.endpoint(real, address, None).await?, DeviceSignature::default()))
    }

    /// Has the agent open a plain connection to the harness. From then on, only that address is taken for the board.
    async fn dial_back(&mut self) -> Result<(), RigError> {
        let BoardEndpoint { listener, host, .. } = &self.endpoint;
        self.callers.close();
        self.callers = listener.route(DeviceSignature::default());
        let port = listener.address.port();
        let keys = [("host".to_owned(), host.clone().into()), ("port".to_owned(), port.to_string().into())];
        let reply = ask(&mut self.device, "dial", &keys, self.network.timing).await;
        let why = match &reply {
            Ok(line) if line.verb == "ok" => {
                match timeout(self.network.timing.patience(), self.callers.recv()).await {
                    Ok(Some(tcp)) => {
                        self.callers.close();
                        self.callers = listener.route(DeviceSignature {
                            peer: tcp.peer_addr().ok().map(|peer| peer.ip().to_canonical()),
                            client_id: None,
                        });
                        return Ok(());
                    }
                    _ => "something else answered there".to_owned(),
                }
            }
            Ok(line) => {
                line.text("text").or(line.text("kind")).unwrap_or_default().escape_debug().to_string()
            }
            Err(error) => error.message.clone(),
        };
        let listening = listener.address;
        Err(RigError::new(format!("the device cannot reach the harness at {host}:{port} (listening on {listening}): {why}")).cure(
            "put both on one network; give --listen ADDR:PORT an address that the board can reach and a port that the firewall \
             lets in; behind NAT, in a container or in a VM, give --advertise the address that the board must dial",
        ))
    }

    /// An error means that the board is lost to this run.
    pub async fn make_ready(&mut self) -> Result<(), RigError> {
        if !self.ready {
            self.device.prepare().await?;
            while let Some(tcp) = (!self.network.is_release()).then(|| self.callers.try_recv().ok()).flatten()
            {
                turn_away(tcp);
            }
        }
        self.ready = true;
        Ok(())
    }

    /// With a filter, the device dials a relay in which it runs. An error means that the board is lost to this run.
    pub async fn play(
        &mut self,
        case: &Case,
        timing: Timing,
        filter: Option<Box<dyn Filter>>,
    ) -> Result<CaseResult, RigError> {
        self.make_ready().await?;
        let harm = self.device.mishaps().harmful;
        let mut result = self.play_unchecked(case, timing, filter).await?;
        // Bytes that are wrong speak for themselves. Anything that merely failed to happen may be the link's doing.
        let in_doubt = result.findings.iter().any(|finding| {
            finding.judge == Judge::Step && finding.symptom != Symptom::NotReached && !marks_bytes(finding)
        });
        if result.verdict == Verdict::Error {
            // The case goes back into the queue, so what it met would otherwise be told nowhere.
            let met = result.reason.as_deref().and_then(|reason| reason.lines().next()).unwrap_or_default();
            let said = quote(result.timeline.iter().filter_map(|event| match &event.what {
                Happening::Console { text } => Some(text.as_str()),
                _ => None,
            }));
            let with_cause =
                |error: RigError| RigError { message: format!("{met}{said}\n  {}", error.message), ..error };
            self.make_ready().await.map_err(with_cause)?;
        } else if in_doubt && self.is_over_a_link() {
            // An agent that was blocked has been freed by this, and so has shown any line that was lost.
            self.make_ready().await?;
            if self.device.mishaps().harmful != harm {
                result.void("the console lost or delayed a line, which may be all that went wrong".into());
                return Ok(result);
            }
            let reached =
                if self.network.is_release() { self.call_in().await } else { self.dial_back().await };
            if let Err(error) = reached {
                result.void(error.to_string());
            }
        }
        Ok(result)
    }

    pub(super) async fn play_unchecked(
        &mut self,
        case: &Case,
        timing: Timing,
        mut filter: Option<Box<dyn Filter>>,
    ) -> Result<CaseResult, RigError> {
        let (room, can_repeat) =
            (&self.network.behind.room, self.device.board().is_hosted() && filter.is_none());
        let mut share = if can_repeat { room.share() } else { room.whole_share() };
        loop {
            let result = self.play_within(share.clone(), case, timing, filter.take()).await?;
            match share.larger().await {
                Some(larger) => share = larger,
                None => return Ok(result),
            }
        }
    }

    async fn play_within(
        &mut self,
        share: Arc<Share>,
        case: &Case,
        timing: Timing,
        filter: Option<Box<dyn Filter>>,
    ) -> Result<CaseResult, RigError> {
        self.make_ready().await?;
        let BoardEndpoint { listener, host, credentials } = &self.endpoint;
        let mut facts = self.facts.clone();
        // The virtual camera has a relay for its WebSocket, as a board may have a modem.
        let is_virtual = matches!(self.device.board().console, Some(Console::Virtual(_)));
        let relay = if is_virtual && !self.network.is_release() && case.asks_for("websocket") {
            Arc::make_mut(&mut facts).capabilities.extend(["websocket".to_owned()]);
            let filter = filter.unwrap_or_else(|| Box::new(Unchanged));
            let harness = Endpoint::websocket(listener.address).with_quirks(filter.websocket());
            Some(Relay::start(ANY_LOOPBACK_PORT, harness, filter))
        } else {
            filter.map(|filter| Relay::start(ANY_LOOPBACK_PORT, Endpoint::tcp(listener.address), filter))
        };
        let relay =
            relay.transpose().map_err(|error| RigError::new(format!("cannot start a relay: {error}")))?;
        let port = relay.as_ref().map_or(listener.address, Relay::address).port();
        let context = CaseContext {
            subject: &self.subject.name,
            facts,
            conditions: Conditions::live(if self.network.is_release() {
                timing.for_release()
            } else {
                timing
            }),
            broker: case.scenario.tap.then(|| self.network.behind.access.route()),
            device: Some(AttachedDevice {
                device: &mut self.device,
                listener,
                names: self.network.name_switch(),
                callers: &mut self.callers,
                host,
                port,
                credentials,
            }),
            turn: None,
            share,
        };
        self.ready = false;
        let mut result = exec::play(case, context).await;
        self.ready = result.timeline.is_empty() && result.verdict == Verdict::Skipped;
        result.board = (self.network.spec.slots.len() > 1 && !self.device.board().is_hosted())
            .then(|| self.device.board().label.clone());
        Ok(result)
    }

    pub(super) fn is_over_a_link(&self) -> bool {
        !matches!(self.device.board().console, Some(Console::Virtual(_)))
    }

    pub(super) fn address(&self) -> std::net::SocketAddr {
        self.endpoint.listener.address
    }

    pub async fn close(self) {
        self.device.close().await;
    }
}

/// For commands that can be repeated, as they are if the console damages them.
pub(super) async fn ask(
    device: &mut Device,
    verb: &str,
    keys: &[(String, bytes::Bytes)],
    timing: Timing,
) -> Result<Line, RigError> {
    for _ in 0..3 {
        let before = device.mishaps();
        match ask_once(device, verb, keys, timing).await {
            Err(_) if device.mishaps() != before => device.prepare().await?,
            outcome => return outcome,
        }
    }
    ask_once(device, verb, keys, timing).await
}

async fn ask_once(
    device: &mut Device,
    verb: &str,
    keys: &[(String, bytes::Bytes)],
    timing: Timing,
) -> Result<Line, RigError> {
    let seq = device.command(verb, keys).await?;
    let reply = async {
        loop {
            match device.event().await.1 {
                DeviceEvent::Agent(line) if line.seq == seq => return Ok(line),
                DeviceEvent::Crashed(how) => {
                    return Err(RigError::new(format!("the firmware crashed on `{verb}`: {how}")));
                }
                DeviceEvent::RigFault(error) => return Err(error),
                _ => {}
            }
        }
    };
    timeout(timing.patience() * 3, reply)
        .await
        .unwrap_or_else(|_| Err(RigError::new(format!("no answer to `{verb}`"))))
}

/// What the agent and the rig tell. A shipped image's own facts come from watching it.
fn facts_of(network: &DeviceNetwork, device: &Device) -> Facts {
    let mut facts =
        Facts { broker: network.behind.facts.broker.clone(), device: Value::map([]), ..Facts::default() };
    let abilities = ["reset", "halt", "power", "console"]
        .into_iter()
        .chain(device.board().commands.keys().map(String::as_str));
    facts.capabilities.extend(abilities.filter(|ability| device.can(ability)).map(str::to_owned));
    facts.capabilities.extend(device.board().websocket.then(|| "websocket".to_owned()));
    facts.add_values(network.values.iter().map(|(name, value)| (name.clone(), Value::text(value))));
    if let Some(hello) = device.hello() {
        facts.capabilities.extend(hello.caps.iter().cloned().chain(["agent".to_owned()]));
        facts.device = Value::map([
            ("publish_qos", hello.publish_qos.into()),
            ("max_payload", hello.max_payload.into()),
            ("max_incoming", hello.max_incoming.into()),
            ("max_string", hello.max_string.into()),
        ]);
        Habits::stated(Some(hello), network.spec.limits.keepalive).add_to(&mut facts);
    }
    facts.keep_to(&network.spec.limits);
    facts
}
