//! What the boards of one kind share: where the harness listens for them, its certificates, and its DNS and time.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use if_addrs::{IfAddr, Interface};
use indexmap::IndexMap;
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::adapt::Learning;
use super::broker::BrokerSubject;
use crate::device::OpenOptions;
use crate::error::{Error, RigError};
use crate::exec::Timing;
use crate::link::credentials::Credentials;
use crate::link::listener::DeviceListener;
use crate::link::{dns, sntp};
use crate::model::{Events, RunEvent};
use crate::rig::{DeviceSpec, Dns, Listen, Mode};

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

pub struct DeviceNetwork {
    pub(super) spec: DeviceSpec,
    pub options: OpenOptions,
    /// The broker behind a tap.
    pub(super) behind: Arc<BrokerSubject>,
    pub listen: Option<Listen>,
    pub advertise: Option<String>,
    pub values: IndexMap<String, String>,
    pub(super) learning: Learning,
    pub timing: Timing,
    pub events: Events,
    names: dns::NameSwitch,
    shared: Mutex<Shared>,
}

#[derive(Default)]
struct Shared {
    /// For shipped images, by the port that they dial.
    listeners: HashMap<u16, Arc<DeviceListener>>,
    agents: u16,
    credentials: Option<Arc<Credentials>>,
    /// Of DNS and SNTP.
    responders: Vec<AbortOnDropHandle<()>>,
}

/// One board's way in.
pub(super) struct BoardEndpoint {
    pub listener: Arc<DeviceListener>,
    pub host: String,
    pub credentials: Arc<Credentials>,
}

impl DeviceNetwork {
    pub fn new(spec: DeviceSpec, behind: Arc<BrokerSubject>) -> Self {
        Self {
            spec,
            options: OpenOptions::default(),
            behind,
            listen: None,
            advertise: None,
            values: IndexMap::new(),
            learning: Learning::default(),
            timing: Timing::default(),
            events: Events::default(),
            names: dns::NameSwitch::default(),
            shared: Mutex::default(),
        }
    }

    pub(super) fn is_release(&self) -> bool {
        self.spec.board().mode == Mode::Release
    }

    /// If the harness is the resolver of one board alone.
    pub(super) fn name_switch(&self) -> Option<&dns::NameSwitch> {
        let resolves = self.spec.board().release.as_ref().is_some_and(|release| release.dns.is_some());
        (resolves && self.spec.slots.len() == 1).then_some(&self.names)
    }

    /// Comes before the first board is flashed or started, since the firmware may need the CA that it writes.
    pub async fn prepare(&self) -> Result<(), Error> {
        if let Some(tls) = self
            .spec
            .board()
            .release
            .as_ref()
            .and_then(|release| release.tls.as_ref())
            .filter(|_| self.is_release())
        {
            let host = self
                .advertise
                .clone()
                .or(self.listen.map(|listen| listen.ip.to_string()))
                .unwrap_or_else(|| LOOPBACK.to_string());
            self.shared.lock().await.credentials =
                Some(Credentials::of_rig(tls, self.spec.board().tls, &host)?.into());
        }
        Ok(())
    }

    /// `board` is the board's own address, where known; `port` the one that a shipped image dials.
    pub(super) async fn endpoint(
        &self,
        real: bool,
        board: Option<IpAddr>,
        port: Option<u16>,
    ) -> Result<BoardEndpoint, RigError> {
        let interfaces = || {
            if_addrs::get_if_addrs()
                .map_err(|error| RigError::new(format!("cannot list this machine's addresses: {error}")))
        };
        let usual = || if real { address_towards(&interfaces()?, board) } else { Ok(LOOPBACK) };
        let advertised = self.advertise.as_ref().and_then(|host| host.parse::<IpAddr>().ok());
        let is_own = |ip: &IpAddr| {
            ip.is_loopback()
                || interfaces().is_ok_and(|all| all.iter().any(|interface| interface.ip() == *ip))
        };
        let ip = self.listen.map(|listen| listen.ip).or(advertised.filter(is_own)).map_or_else(usual, Ok)?;
        let reachable =
            if ip.is_unspecified() && advertised.is_none() { usual() } else { Ok(advertised.unwrap_or(ip)) };
        let host = self.advertise.clone().map_or_else(|| reachable.clone().map(|ip| ip.to_string()), Ok)?;

        let mut shared = self.shared.lock().await;
        let fixed = self.listen.and_then(|listen| listen.port).filter(|port| *port != 0);
        let listener = match port.map(|port| fixed.unwrap_or(port)) {
            Some(port) if let Some(listener) = shared.listeners.get(&port) => listener.clone(),
            Some(port) => {
                let listener =
                    Arc::new(DeviceListener::open(SocketAddr::new(ip, port), self.events.clone())?);
                shared.listeners.entry(port).or_insert(listener).clone()
            }
            // Agents are told their port, so each board has its own: from a fixed one, they count up.
            None => {
                let port = fixed.map_or(0, |first| first.saturating_add(shared.agents));
                shared.agents += 1;
                Arc::new(DeviceListener::open(SocketAddr::new(ip, port), self.events.clone())?)
            }
        };
        let wanted_dns = self.spec.board().release.as_ref().and_then(|release| release.dns.as_ref());
        if let Some(settings) = wanted_dns.filter(|_| shared.responders.is_empty() && self.is_release()) {
            shared.responders = self.respond(settings, ip, reachable?).await?;
        }
        let credentials = match &shared.credentials {
            Some(credentials) => credentials.clone(),
            None => {
                let made = Credentials::made_up(self.spec.board().tls, &host)
                    .map_err(|error| RigError::new(error.message))?;
                shared.credentials.insert(made.into()).clone()
            }
        };
        Ok(BoardEndpoint { listener, host, credentials })
    }

    /// The board knows the harness, which listens on `own`, as `reachable`.
    async fn respond(
        &self,
        settings: &Dns,
        own: IpAddr,
        reachable: IpAddr,
    ) -> Result<Vec<AbortOnDropHandle<()>>, RigError> {
        let hosts = settings
            .hosts
            .clone()
            .into_iter()
            .chain(settings.names.iter().map(|name| (name.clone(), reachable)));
        let tells_time = settings.ntp != Some(false);
        let zone = dns::Zone {
            hosts: hosts.collect(),
            time_server: tells_time.then_some(reachable),
            switch: self.names.clone(),
        };
        let address = SocketAddr::new(settings.listen.ip, settings.listen.port.unwrap_or(53));
        let mut responders = vec![dns::serve(address, zone).await?];
        if tells_time {
            let address = SocketAddr::new(own, settings.ntp_port.unwrap_or(sntp::PORT));
            match sntp::serve(address).await {
                Ok(responder) => responders.push(responder),
                Err(error) => {
                    let trouble = format!("cannot tell the time on {address}: {error}");
                    if settings.ntp.is_some() || settings.ntp_port.is_some() {
                        let cure = "port 123 needs root or CAP_NET_BIND_SERVICE, and no other time server on that address";
                        return Err(RigError::new(trouble).cure(cure));
                    }
                    // The board may need no time, or this host's own time server may be what has the port.
                    self.events.send(RunEvent::Note(trouble));
                }
            }
        }
        Ok(responders)
    }
}

/// This machine's one address on the board's network or, if the board's is not known, on any.
fn address_towards(interfaces: &[Interface], board: Option<IpAddr>) -> Result<IpAddr, RigError> {
    let networks = interfaces.iter().filter_map(|interface| match &interface.addr {
        IfAddr::V4(own) => Some((own.ip, own.netmask)),
        IfAddr::V6(_) => None,
    });
    choose(networks.collect(), board)
}

fn choose(mut networks: Vec<(Ipv4Addr, Ipv4Addr)>, board: Option<IpAddr>) -> Result<IpAddr, RigError> {
    networks.retain(|&(own, mask)| match board {
        Some(IpAddr::V4(board)) => own & mask == board & mask,
        _ => !own.is_loopback(),
    });
    let network = board.map_or("a network".to_owned(), |board| format!("the network of the board ({board})"));
    match &networks[..] {
        [(own, _)] => Ok((*own).into()),
        [] => Err(RigError::new(format!("this machine has no address on {network}"))
            .cure("put both on one network, or give --listen and, if the board must dial another address, --advertise")),
        several => {
            let addresses = itertools::join(several.iter().map(|(own, _)| own), ", ");
            Err(RigError::new(format!("this machine has several addresses on {network}: {addresses}")).cure("choose one with --listen"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_address_is_the_one_on_the_boards_network() {
        let mask = Ipv4Addr::new(255, 255, 255, 0);
        let networks = vec![
            (Ipv4Addr::LOCALHOST, mask),
            (Ipv4Addr::new(192, 0, 2, 1), mask),
            (Ipv4Addr::new(198, 51, 100, 1), mask),
        ];
        assert_eq!(choose(networks.clone(), Some([198, 51, 100, 77].into())), Ok([198, 51, 100, 1].into()));
        assert!(
            choose(networks.clone(), Some([203, 0, 113, 5].into()))
                .unwrap_err()
                .message
                .contains("no address")
        );
        assert!(choose(networks.clone(), None).unwrap_err().message.contains("192.0.2.1, 198.51.100.1"));
        assert_eq!(choose(networks[..2].to_vec(), None), Ok([192, 0, 2, 1].into()));
    }
}
