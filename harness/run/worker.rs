//! One board, with its way to the harness checked, playing one case after another.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::broker::ANY_LOOPBACK_PORT;
use super::door::{Sign, turn_away};
use super::site::{Entrance, Site};
use super::stage::{self, Seat, Setting, void};
use super::timing::Timing;
use crate::device::agent::Line;
use crate::device::{Device, DeviceEvent};
use crate::error::RigError;
use crate::link::Endpoint;
use crate::link::relay::{Filter, Relay};
use crate::report::{CaseResult, Happening, Hardware, Judge, Subject, Verdict};
use crate::rig::Console;
use crate::rig::child::quote;
use crate::scenario::{Case, Facts};
use crate::wire::Value;

/// Short, since cases wait for it; long enough for a link with jitter.
const AGENT_KEEPALIVE: u16 = 2;

pub struct Worker {
    pub(super) site: Arc<Site>,
    pub(super) device: Device,
    pub(super) subject: Subject,
    pub(super) facts: Arc<Facts>,
    /// How long it takes from its start to its CONNECT, in release mode.
    pub(super) boot_time: Duration,
    entrance: Entrance,
    callers: mpsc::Receiver<TcpStream>,
    /// No case has used it since it was last made ready.
    ready: bool,
}

impl Worker {
    pub async fn open(site: Arc<Site>) -> Result<Self, RigError> {
        let device = Device::open(&site.spec, &site.options).await?;
        Self::adopt(site, device).await
    }

    pub(super) async fn adopt(site: Arc<Site>, mut device: Device) -> Result<Self, RigError> {
        let subject = device.subject();
        let (entrance, sign) =
            match Self::entrance(&site, &mut device, subject.hardware == Some(Hardware::Board)).await {
                Ok(found) => found,
                Err(error) => {
                    device.close().await;
                    return Err(error);
                }
            };
        let (facts, callers) = (facts_of(&site, &device).into(), entrance.door.route(sign));
        let mut worker =
            Self { site, device, subject, facts, boot_time: Duration::ZERO, entrance, callers, ready: false };
        let reached =
            if worker.site.is_release() { worker.observe().await } else { worker.dial_back().await };
        match reached {
            Ok(()) => Ok(worker),
            Err(error) => {
                worker.close().await;
                Err(error)
            }
        }
    }

    async fn entrance(site: &Site, device: &mut Device, real: bool) -> Result<(Entrance, Sign), RigError> {
        if site.is_release() {
            let release = device.board().release.clone().unwrap_or_default();
            let client_id = release.client_id.clone().filter(|_| release.tls.is_none());
            return Ok((
                site.entrance(real, release.peer, Some(release.port())).await?,
                Sign { peer: release.peer, client_id },
            ));
        }
        let mut address = None;
        if real {
            address = ask(device, "status", &[], site.timing)
                .await?
                .text("address")
                .and_then(|text| text.parse::<IpAddr>().ok());
        }
        Ok((site.entrance(real, address, None).await?, Sign::default()))
    }

    /// Has the agent open a plain connection to the harness. From then on, only that address is taken for the board.
    async fn dial_back(&mut self) -> Result<(), RigError> {
        let Entrance { door, host, .. } = &self.entrance;
        self.callers.close();
        self.callers = door.route(Sign::default());
        let port = door.address.port();
        let keys = [("host".to_owned(), host.clone().into()), ("port".to_owned(), port.to_string().into())];
        let reply = ask(&mut self.device, "dial", &keys, self.site.timing).await;
        let why = match &reply {
            Ok(line) if line.verb == "ok" => {
                match timeout(self.site.timing.patience(), self.callers.recv()).await {
                    Ok(Some(tcp)) => {
                        self.callers.close();
                        self.callers = door.route(Sign {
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
        let listening = door.address;
        Err(RigError::new(format!("the device cannot reach the harness at {host}:{port} (listening on {listening}): {why}")).cure(
            "put both on one network; give --listen ADDR:PORT an address that the board can reach and a port that the firewall \
             lets in; behind NAT, in a container or in a VM, give --advertise the address that the board must dial",
        ))
    }

    /// An error means that the board is lost to this run.
    pub async fn make_ready(&mut self) -> Result<(), RigError> {
        if !self.ready {
            self.device.prepare().await?;
            while let Some(tcp) = (!self.site.is_release()).then(|| self.callers.try_recv().ok()).flatten() {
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
        let mut result = self.play_unchecked(case, timing, filter).await?;
        // Bytes that are wrong speak for themselves. Anything that merely failed to happen may be the link's doing.
        let wrong_bytes = |finding: &crate::report::Finding| {
            finding.evidence.as_ref().is_some_and(|evidence| evidence.bytes.is_some())
        };
        let in_doubt = result.findings.iter().any(|finding| {
            finding.judge == Judge::Step && finding.symptom != "not reached" && !wrong_bytes(finding)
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
        } else if in_doubt && !matches!(self.device.board().console, Some(Console::Virtual(_))) {
            self.make_ready().await?;
            let reached = if self.site.is_release() { self.call_in().await } else { self.dial_back().await };
            if let Err(error) = reached {
                void(&mut result, error.to_string());
            }
        }
        Ok(result)
    }

    pub(super) async fn play_unchecked(
        &mut self,
        case: &Case,
        timing: Timing,
        filter: Option<Box<dyn Filter>>,
    ) -> Result<CaseResult, RigError> {
        self.make_ready().await?;
        let Entrance { door, host, credentials } = &self.entrance;
        let relay = filter.map(|filter| Relay::start(ANY_LOOPBACK_PORT, Endpoint::tcp(door.address), filter));
        let relay =
            relay.transpose().map_err(|error| RigError::new(format!("cannot start a relay: {error}")))?;
        let port = relay.as_ref().map_or(door.address, Relay::address).port();
        let setting = Setting {
            subject: &self.subject.name,
            facts: self.facts.clone(),
            timing: if self.site.is_release() { timing.for_release() } else { timing },
            broker: case.scenario.tap.then_some(&self.site.behind.access),
            detour: None,
            seat: Some(Seat {
                device: &mut self.device,
                callers: &mut self.callers,
                host,
                port,
                credentials,
            }),
            turn: None,
        };
        self.ready = false;
        let mut result = stage::play(case, setting).await;
        self.ready = result.timeline.is_empty() && result.verdict == Verdict::Skipped;
        result.board = (self.site.spec.slots.len() > 1 && !self.device.board().is_hosted())
            .then(|| self.device.board().label.clone());
        Ok(result)
    }

    pub(super) fn address(&self) -> std::net::SocketAddr {
        self.entrance.door.address
    }

    pub async fn close(self) {
        self.device.close().await;
    }
}

async fn ask(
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
fn facts_of(site: &Site, device: &Device) -> Facts {
    let mut facts =
        Facts { broker: site.behind.facts.broker.clone(), device: Value::map([]), ..Facts::default() };
    let abilities = ["reset", "halt", "power", "console"]
        .into_iter()
        .chain(device.board().commands.keys().map(String::as_str));
    facts.capabilities.extend(abilities.filter(|ability| device.can(ability)).map(str::to_owned));
    facts.add_values(site.values.iter().map(|(name, value)| (name.clone(), Value::text(value))));
    if let Some(hello) = device.hello() {
        facts.capabilities.extend(hello.caps.iter().cloned().chain(["agent".to_owned()]));
        facts.device = Value::map([
            ("keepalive", AGENT_KEEPALIVE.into()),
            ("max_payload", hello.max_payload.into()),
            ("max_incoming", hello.max_incoming.into()),
            ("max_string", hello.max_string.into()),
        ]);
    }
    facts
}
