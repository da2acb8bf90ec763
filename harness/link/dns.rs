//! A DNS responder that leads a shipped image's broker and time server to the harness. It forwards nothing.

use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;
use wildmatch::WildMatch;

use crate::error::RigError;

/// Short, so that a board does not keep the answer into its life outside the rig.
const TIME_TO_LIVE: u32 = 5;

/// Such as pool.ntp.org, time.google.com, ntp1.aliyun.com and time-a-g.nist.gov.
static TIME_SERVER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(^|[.-])(s?ntps?|time|clock)[0-9]*([.-]|$)").expect("a valid pattern"));

/// The names that are answered. Any other is refused.
#[derive(Clone, Debug, Default)]
pub struct Zone {
    /// Names with wildcards. The first that fits counts.
    pub hosts: Vec<(String, IpAddr)>,
    /// Where the usual names of time servers lead.
    pub time_server: Option<IpAddr>,
    pub switch: NameSwitch,
}

/// Lets a case take a zone's names away for a while.
#[derive(Clone, Debug, Default)]
pub struct NameSwitch(Arc<AtomicBool>);

/// No name exists until this is dropped.
pub struct Withdrawal<'a>(&'a AtomicBool);

impl NameSwitch {
    pub fn withdraw(&self) -> Withdrawal<'_> {
        self.0.store(true, Ordering::Relaxed);
        Withdrawal(&self.0)
    }
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

impl Zone {
    fn address_of(&self, name: &str) -> Option<IpAddr> {
        let fits =
            |pattern: &str| WildMatch::new_case_insensitive(pattern.trim_end_matches('.')).matches(name);
        let listed = self.hosts.iter().find(|(pattern, _)| fits(pattern)).map(|(_, address)| *address);
        listed.or(self.time_server.filter(|_| TIME_SERVER.is_match(name)))
    }
}

/// It answers until the handle is dropped.
pub async fn serve(address: SocketAddr, zone: Zone) -> Result<AbortOnDropHandle<()>, RigError> {
    let socket = UdpSocket::bind(address).await.map_err(|error| {
        let cure =
            "port 53 needs root or CAP_NET_BIND_SERVICE, and an address on which no other resolver listens";
        RigError::new(format!("cannot answer DNS on {address}: {error}")).cure(cure)
    })?;
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        let mut query = [0; 1500];
        loop {
            if let Ok((length, from)) = socket.recv_from(&mut query).await
                && let Some(reply) = answer(&query[..length], &zone)
            {
                let _ = socket.send_to(&reply, from).await;
            }
        }
    })))
}

fn answer(query: &[u8], zone: &Zone) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok().filter(|query| !query.has_flags(PacketFlag::RESPONSE))?;
    let question = query.questions.first()?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::AUTHORITATIVE_ANSWER | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    let data = match (question.qtype, zone.address_of(&question.qname.to_string())) {
        _ if zone.switch.0.load(Ordering::Relaxed) => {
            *reply.rcode_mut() = RCODE::NameError;
            None
        }
        (_, None) => {
            *reply.rcode_mut() = RCODE::Refused;
            None
        }
        (QTYPE::TYPE(TYPE::A), Some(IpAddr::V4(address))) => Some(RData::A(address.into())),
        (QTYPE::TYPE(TYPE::AAAA), Some(IpAddr::V6(address))) => Some(RData::AAAA(address.into())),
        _ => None,
    };
    reply
        .answers
        .extend(data.map(|data| ResourceRecord::new(question.qname.clone(), CLASS::IN, TIME_TO_LIVE, data)));
    reply.build_bytes_vec().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zone() -> Zone {
        let hosts = [("mqtt.example.com", 7), ("*.example.org.", 8)];
        let hosts = hosts.map(|(name, last)| (name.to_owned(), [192, 0, 2, last].into())).into();
        Zone { hosts, time_server: Some([192, 0, 2, 9].into()), ..Zone::default() }
    }

    #[rstest::rstest]
    #[case("pool.ntp.org", Some(9))]
    #[case("2.debian.POOL.NTP.org", Some(9))]
    #[case("time1.google.com", Some(9))]
    #[case("time-a-g.nist.gov", Some(9))]
    #[case("ntp.example.org", Some(8))]
    #[case("realtime.example.com", None)]
    fn a_time_server_is_known_by_its_name(#[case] name: &str, #[case] last: Option<u8>) {
        assert_eq!(zone().address_of(name), last.map(|last| [192, 0, 2, last].into()));
    }

    fn ask(name: &[u8], record_type: u8) -> Vec<u8> {
        let query = [b"\x12\x34\x01\x00\x00\x01\0\0\0\0\0\0", name, &[0, 0, record_type, 0, 1]].concat();
        answer(&query, &zone()).unwrap()
    }

    #[test]
    fn a_listed_name_leads_to_the_harness_and_no_other_does() {
        let listed = ask(b"\x04MQTT\x07example\x03com", 1);
        assert_eq!(
            (&listed[..2], listed[7], &listed[listed.len() - 4..]),
            (&[0x12, 0x34][..], 1, &[192, 0, 2, 7][..])
        );
        let no_ipv6 = ask(b"\x04mqtt\x07example\x03com", 28);
        assert_eq!((no_ipv6[3] & 0x0f, no_ipv6[7]), (0, 0));
        let other = ask(b"\x03www\x07example\x03com", 1);
        assert_eq!((other[3] & 0x0f, other[7]), (5, 0));
    }
}
