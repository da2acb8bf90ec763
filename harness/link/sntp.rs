//! Tells a board the time, which it needs before it can check a certificate.

use std::io;
use std::net::SocketAddr;
use std::time::{SystemTime, UNIX_EPOCH};

use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;

pub const PORT: u16 = 123;
const PACKET: usize = 48;
const CLIENT: u8 = 3;
const SERVER: u8 = 4;
const SECONDS_FROM_1900_TO_1970: u64 = 2_208_988_800;

/// It answers with this host's clock until the handle is dropped.
pub async fn serve(address: SocketAddr) -> io::Result<AbortOnDropHandle<()>> {
    let socket = UdpSocket::bind(address).await?;
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        let mut request = [0; 512];
        loop {
            if let Ok((length, from)) = socket.recv_from(&mut request).await
                && let Some(reply) = answer(&request[..length], SystemTime::now())
            {
                let _ = socket.send_to(&reply, from).await;
            }
        }
    })))
}

fn answer(request: &[u8], now: SystemTime) -> Option<Vec<u8>> {
    let request = request.first_chunk::<PACKET>().filter(|request| request[0] & 0b111 == CLIENT)?;
    let now = now.duration_since(UNIX_EPOCH).ok()?;
    // The seconds wrap in 2036, as NTP means them to.
    let seconds = (now.as_secs() + SECONDS_FROM_1900_TO_1970) << 32;
    let now = (seconds | ((u64::from(now.subsec_nanos()) << 32) / 1_000_000_000)).to_be_bytes();
    let (version, stratum, poll, precision) =
        (request[0] & 0b11_1000, 1, request[2], (-10_i8).cast_unsigned());
    let (delay_and_dispersion, clients_time) = ([0; 8], &request[40..]);
    let head = [version | SERVER, stratum, poll, precision];
    Some([&head[..], &delay_and_dispersion, b"LOCL", &now, clients_time, &now, &now].concat())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_client_gets_the_time_and_its_own_stamp_back_and_a_server_gets_nothing() {
        let request = [&[0x1b][..], &[0; 39], b"my stamp"].concat();
        let reply = answer(&request, UNIX_EPOCH + Duration::from_millis(500)).unwrap();
        assert_eq!((reply.len(), reply[0], &reply[24..32]), (48, 0x1c, &b"my stamp"[..]));
        assert_eq!(reply[40..], [0x83, 0xaa, 0x7e, 0x80, 0x80, 0, 0, 0]);
        assert_eq!((answer(&reply, UNIX_EPOCH), answer(&request[..47], UNIX_EPOCH)), (None, None));
    }
}
