//! A DNS responder that leads a shipped image's broker name to the harness, and refuses every other name.

use std::net::{IpAddr, SocketAddr};

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;

use crate::error::RigError;
use crate::rig::Dns;

/// Short, so that a board does not keep the answer into its life outside the rig.
const TIME_TO_LIVE: u32 = 5;

/// It answers until the handle is dropped.
pub async fn serve(settings: &Dns, harness: IpAddr) -> Result<AbortOnDropHandle<()>, RigError> {
    let address = SocketAddr::new(settings.listen.ip, settings.listen.port.unwrap_or(53));
    let socket = UdpSocket::bind(address).await.map_err(|error| {
        let cure =
            "port 53 needs root or CAP_NET_BIND_SERVICE, and an address on which no other resolver listens";
        RigError::new(format!("cannot answer DNS on {address}: {error}")).cure(cure)
    })?;
    let names = settings.names.clone();
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        let mut query = [0; 1500];
        loop {
            if let Ok((length, from)) = socket.recv_from(&mut query).await
                && let Some(reply) = answer(&query[..length], &names, harness)
            {
                let _ = socket.send_to(&reply, from).await;
            }
        }
    })))
}

fn answer(query: &[u8], names: &[String], harness: IpAddr) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok().filter(|query| !query.has_flags(PacketFlag::RESPONSE))?;
    let question = query.questions.first()?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::AUTHORITATIVE_ANSWER | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    let asked = question.qname.to_string();
    let data = match (question.qtype, harness) {
        _ if !names.iter().any(|name| name.trim_end_matches('.').eq_ignore_ascii_case(&asked)) => {
            *reply.rcode_mut() = RCODE::Refused;
            None
        }
        (QTYPE::TYPE(TYPE::A), IpAddr::V4(address)) => Some(RData::A(address.into())),
        (QTYPE::TYPE(TYPE::AAAA), IpAddr::V6(address)) => Some(RData::AAAA(address.into())),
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

    fn ask(name: &[u8], record_type: u8) -> Vec<u8> {
        let query = [b"\x12\x34\x01\x00\x00\x01\0\0\0\0\0\0", name, &[0, 0, record_type, 0, 1]].concat();
        answer(&query, &["mqtt.example.com".into()], [192, 0, 2, 7].into()).unwrap()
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
        let other = ask(b"\x03ntp\x07example\x03com", 1);
        assert_eq!((other[3] & 0x0f, other[7]), (5, 0));
    }
}
