//! The camera's one TCP connection, on smoltcp. It has no route, so it reaches its own subnet only.

use core::net::Ipv4Addr;

use smoltcp::iface::{Config, Interface, PollResult, SocketHandle, SocketSet, SocketStorage};
use smoltcp::phy::Device;
use smoltcp::socket::tcp::{Socket, SocketBuffer, State};
use smoltcp::time::Instant;
use smoltcp::wire::{EthernetAddress, IpCidr};

use crate::camera::Closed;

const MAC: EthernetAddress = EthernetAddress([0x52, 0x54, 0, 0x12, 0x34, 0x56]);
const ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 15);
/// The host's loopback, as QEMU shows it to the board.
pub const BROKER: &str = "10.0.2.2";

/// Earlier connections finish closing while the next is in use.
const SOCKETS: usize = 4;
/// Five full segments: no more than the Ethernet controller holds.
const WINDOW: usize = 7300;

pub struct Buffers<'a> {
    sockets: [SocketStorage<'a>; SOCKETS],
    bytes: [([u8; WINDOW], [u8; 2 * WINDOW]); SOCKETS],
}

impl Buffers<'_> {
    pub fn new() -> Self {
        Self { sockets: [SocketStorage::EMPTY; SOCKETS], bytes: [([0; WINDOW], [0; 2 * WINDOW]); SOCKETS] }
    }
}

pub struct Network<'a, D> {
    device: D,
    interface: Interface,
    sockets: SocketSet<'a>,
    /// In the order in which they were last opened, the latest first.
    handles: [SocketHandle; SOCKETS],
    is_in_use: bool,
    last_port: u16,
}

impl<'a, D: Device> Network<'a, D> {
    pub fn new(mut device: D, buffers: &'a mut Buffers<'a>, random: u32) -> Self {
        let mut config = Config::new(MAC.into());
        config.random_seed = random.into();
        let mut interface = Interface::new(config, &mut device, Instant::ZERO);
        interface.update_ip_addrs(|addresses| addresses.extend([IpCidr::new(ADDRESS.into(), 24)]));
        let mut sockets = SocketSet::new(&mut buffers.sockets[..]);
        let handles = buffers.bytes.each_mut().map(|(incoming, outgoing)| {
            let mut socket =
                Socket::new(SocketBuffer::new(&mut incoming[..]), SocketBuffer::new(&mut outgoing[..]));
            socket.set_nagle_enabled(false);
            socket.set_ack_delay(None);
            sockets.add(socket)
        });
        // The peer may still hold connections from before a reset, so their ports are best avoided.
        Self { device, interface, sockets, handles, is_in_use: false, last_port: (random >> 16) as u16 }
    }

    /// Says whether a frame came or went.
    pub fn poll(&mut self, now: u64) -> bool {
        for &closing in &self.handles[self.is_in_use.into()..] {
            let _ = self.sockets.get_mut::<Socket>(closing).recv(|unread| (unread.len(), ()));
        }
        let now = Instant::from_millis(now as i64);
        self.interface.poll(now, &mut self.device, &mut self.sockets) == PollResult::SocketStateChanged
    }

    pub fn open(&mut self, host: &str, port: u16) {
        self.close();
        let Ok(host) = host.parse::<Ipv4Addr>() else { return };
        self.handles.rotate_right(1);
        self.last_port = self.last_port.wrapping_add(1) | 0x8000;
        let socket = self.sockets.get_mut::<Socket>(self.handles[0]);
        socket.abort();
        self.is_in_use = socket.connect(self.interface.context(), (host, port), self.last_port).is_ok();
    }

    pub fn socket(&mut self) -> Result<&mut Socket<'a>, Closed> {
        if self.is_in_use { Ok(self.sockets.get_mut(self.handles[0])) } else { Err(Closed) }
    }

    /// A connection that has ended counts as open until its last bytes are read.
    pub fn is_open(&mut self) -> Result<bool, Closed> {
        let socket = self.socket()?;
        match socket.state() {
            State::Closed if !socket.can_recv() => Err(Closed),
            state => Ok(state != State::SynSent),
        }
    }

    pub fn close(&mut self) {
        if let Ok(socket) = self.socket() {
            socket.close();
        }
        self.is_in_use = false;
    }
}
