//! Stand-ins for what lies beyond the harness: a server that follows a script, and a link that delays or drops.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use bytes::Bytes;
use mqtt_hil::wire::{self, Framer, Kind, Packet, Version};
use tempfile::TempDir;

use crate::program::{Peer, free_ports, mqtt_hil};

/// Writes a file into the folder, and returns its path as an argument.
pub fn file(folder: &TempDir, name: &str, text: &str) -> String {
    let path: PathBuf = folder.path().join(name);
    fs::write(&path, text).unwrap();
    path.to_str().unwrap().to_owned()
}

/// `mqtt-hil broker` as a process of its own, and its port.
pub fn broker_process(arguments: &[&str]) -> (Peer, u16) {
    let [port] = free_ports();
    let mut peer = Peer::start(mqtt_hil().args(["broker", "--listen", &port.to_string()]).args(arguments));
    peer.wait_for_port(port);
    (peer, port)
}

/// A server that accepts any CONNECT, and hands each packet to `react`. It hangs up when that returns false.
/// Returns its URL.
pub fn scripted_broker(react: impl Fn(&Packet, &mut TcpStream) -> bool + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, react) = (format!("mqtt://{}", listener.local_addr().unwrap()), Arc::new(react));
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let react = react.clone();
            thread::spawn(move || {
                let (mut framer, mut version, mut chunk) =
                    (Framer::new(usize::MAX), Version::V311, [0; 4096]);
                while let Ok(length @ 1..) = stream.read(&mut chunk) {
                    framer.push(&chunk[..length]);
                    while let Some(frame) = framer.next_frame().unwrap_or(Some(Bytes::new())) {
                        let packet = wire::decode(&frame, version).packet;
                        if let Some(connect) = packet.connect() {
                            version = connect.version();
                            let _ = stream.write_all(&Packet::new(Kind::Connack, version).encode());
                        }
                        if frame.is_empty() || packet.kind == Kind::Disconnect || !react(&packet, &mut stream)
                        {
                            return;
                        }
                    }
                }
            });
        }
    });
    url
}

pub fn answer_ping(packet: &Packet, stream: &mut TcpStream) -> bool {
    packet.kind != Kind::Pingreq || stream.write_all(b"\xd0\x00").is_ok()
}

#[derive(Clone, Copy, Default)]
pub struct Conditions {
    /// Each piece is held for up to this long; order is kept.
    pub jitter: Duration,
    /// Bytes that, when a client sends them, take the link down.
    pub poison: Option<&'static [u8]>,
    /// Going down closes every connection, as a crash does. Otherwise they fall silent, as on a lost WiFi link.
    pub closes: bool,
    /// When it comes back, if ever.
    pub back_after: Option<Duration>,
}

struct Wire {
    conditions: Conditions,
    down: AtomicBool,
    open: Mutex<Vec<TcpStream>>,
}

/// Carries connections from `near` to `far`.
pub fn link(near: SocketAddr, far: SocketAddr, conditions: Conditions) {
    let listener = TcpListener::bind(near).unwrap();
    let wire = Arc::new(Wire { conditions, down: AtomicBool::new(false), open: Mutex::default() });
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            if wire.down.load(Ordering::SeqCst) {
                wire.open.lock().unwrap().extend((!conditions.closes).then_some(client));
            } else if let Ok(server) = TcpStream::connect(far) {
                let copy = |stream: &TcpStream| stream.set_nodelay(true).and(stream.try_clone()).unwrap();
                wire.open
                    .lock()
                    .unwrap()
                    .extend([&client, &server].into_iter().filter(|_| conditions.closes).map(copy));
                wire.carry(copy(&client), copy(&server));
                wire.carry(server, client);
            }
        }
    });
}

impl Wire {
    fn carry(self: &Arc<Self>, mut from: TcpStream, mut to: TcpStream) {
        let (wire, (sender, pieces)) = (self.clone(), mpsc::channel::<(Instant, Vec<u8>)>());
        thread::spawn(move || {
            let (mut chunk, mut random) = ([0; 16384], fastrand::Rng::with_seed(7));
            while let Ok(length @ 1..) = from.read(&mut chunk) {
                if wire
                    .conditions
                    .poison
                    .is_some_and(|poison| chunk[..length].windows(poison.len()).any(|part| part == poison))
                {
                    wire.go_down();
                }
                if !wire.down.load(Ordering::SeqCst) {
                    let _ = sender.send((
                        Instant::now() + wire.conditions.jitter.mul_f64(random.f64()),
                        chunk[..length].to_vec(),
                    ));
                }
            }
        });
        thread::spawn(move || {
            for (due, piece) in pieces {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                let _ = to.write_all(&piece);
            }
            let _ = to.shutdown(Shutdown::Both);
        });
    }

    fn go_down(self: &Arc<Self>) {
        self.down.store(true, Ordering::SeqCst);
        self.open.lock().unwrap().drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
        if let Some(pause) = self.conditions.back_after {
            let wire = self.clone();
            thread::spawn(move || {
                thread::sleep(pause);
                wire.down.store(false, Ordering::SeqCst);
            });
        }
    }
}
