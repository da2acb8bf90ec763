use std::net::Ipv4Addr;

use bytes::Bytes;
use rstest::rstest;
use tokio::sync::mpsc;

use super::relay::{Action, Event, Filter, Relay, forward};
use super::*;
use crate::model::Closing;

struct Transparent;

impl Filter for Transparent {
    fn on(&mut self, connection: usize, event: Event, out: &mut Vec<Action>) {
        out.extend(forward(connection, event));
    }
}

#[rstest]
#[tokio::test]
async fn frames_and_the_manner_of_closing_cross_a_relay(
    #[values(false, true)] websocket: bool,
    #[values(Closing::Fin, Closing::Reset)] closing: Closing,
) {
    let listener = bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let upstream = Endpoint::tcp(listener.local_addr().unwrap());
    let relay = Relay::start((Ipv4Addr::LOCALHOST, 0).into(), upstream, Box::new(Transparent)).unwrap();
    let endpoint = relay.diallers()[usize::from(websocket)].clone();
    let client = Link::spawn(0, async move { endpoint.dial().await }, mpsc::channel(8).0);
    let (sender, mut arrivals) = mpsc::channel(8);
    let _server = Link::spawn(1, Acceptor::default().accept(listener.accept().await.unwrap().0), sender);

    client.write(Bytes::from_static(b"\xc0"));
    client.write(Bytes::from_static(b"\x00\xe0\x00"));
    assert!(matches!(arrivals.recv().await.unwrap().signal, Signal::Ready(_)));
    for expected in [b"\xc0\x00", b"\xe0\x00"] {
        assert!(
            matches!(arrivals.recv().await.unwrap().signal, Signal::Frame(frame) if frame == expected[..])
        );
    }
    client.close(closing);
    assert!(matches!(arrivals.recv().await.unwrap().signal, Signal::Closed { how, .. } if how == closing));
}

#[test]
fn a_url_gives_its_login_and_keeps_none() {
    let (endpoint, user, password) = Endpoint::parse("mqtt://cam:p%40ss@[::1]", &Default::default()).unwrap();
    assert_eq!(
        (endpoint.url(), user.as_deref(), password.as_deref()),
        ("mqtt://[::1]", Some("cam"), Some("p@ss"))
    );
    let refusal = Endpoint::parse("cam:hunter2@localhost:1883", &Default::default()).unwrap_err().to_string();
    assert!(refusal.contains("mqtt://HOST") && !refusal.contains("hunter2"), "{refusal}");
}
