//! The camera on a Cortex-M7: the main loop, with the console on both the UART and RTT.

#![no_std]
#![no_main]

#[path = "../../camera/mod.rs"]
mod camera;
#[cfg(feature = "crash")]
mod crash;
mod mps2;
mod network;

use core::fmt::Write;

use camera::{Board, Camera, Closed, Settings, Version};
use mps2::{Clock, Ethernet, Provisioning, Uart};
use network::Network;
use rtt_target::{ChannelMode, UpChannel};

const FIRMWARE: &str = match option_env!("CAMERA_VERSION") {
    Some(version) => version,
    None => env!("CARGO_PKG_VERSION"),
};

struct Hardware<'a> {
    clock: Clock,
    rtt: UpChannel,
    network: Network<'a, Ethernet>,
    random: u32,
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // The channels drop what nobody reads, until a probe asks them to wait for it.
    let channels = rtt_target::rtt_init! {
        up: {
            0: { size: 8192, mode: ChannelMode::NoBlockSkip, name: "console" }
            1: { size: 1024, mode: ChannelMode::NoBlockSkip, name: "defmt" }
        }
        down: {
            0: { size: 2048, name: "console" }
        }
    };
    rtt_target::set_defmt_channel(channels.up.1);
    let mut commands = channels.down.0;

    let (clock, ethernet) = mps2::start();
    let provisioning = Provisioning::read();
    defmt::info!("camera {=str} is up, boot {=u32}", FIRMWARE, provisioning.boots);
    let random = provisioning.seed.wrapping_add(provisioning.boots).wrapping_mul(0x9e37_79b1) | 1;
    let mut buffers = network::Buffers::new();
    let network = Network::new(ethernet, &mut buffers, random);
    let mut board = Hardware { clock, rtt: channels.up.0, network, random };

    let camera = if cfg!(feature = "release") {
        let version = if provisioning.mqtt == 5 { Version::V5 } else { Version::V311 };
        let settings =
            Settings { host: network::BROKER, port: provisioning.port, version, ..Settings::FACTORY };
        Camera::release(&mut board, FIRMWARE, &settings)
    } else {
        Camera::with_agent(&mut board, FIRMWARE)
    };
    let mut camera = camera.expect("the settings fit");

    let mut input = [0; 256];
    loop {
        let count = match commands.read(&mut input) {
            0 => Uart.read(&mut input),
            count => count,
        };
        #[cfg(feature = "crash")]
        crash::watch(&input[..count]);
        camera.input(&mut board, &input[..count]);

        let is_due = camera.poll(&mut board).is_some_and(|at| at <= board.now());
        let traffic = board.network.poll(board.now());
        if count == 0 && !is_due && !traffic {
            mps2::sleep();
        }
    }
}

impl Board for Hardware<'_> {
    const NAME: &'static str = "mps2-an500";

    fn now(&self) -> u64 {
        self.clock.milliseconds()
    }

    fn random(&mut self) -> u32 {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 17;
        self.random ^= self.random << 5;
        self.random
    }

    fn print(&mut self, line: &[u8]) {
        self.rtt.write(line);
        Uart.write(line);
    }

    fn open(&mut self, host: &str, port: u16) {
        self.network.open(host, port);
    }

    fn is_open(&mut self) -> Result<bool, Closed> {
        self.network.is_open()
    }

    fn send(&mut self, bytes: &[u8]) -> Result<usize, Closed> {
        self.network.socket()?.send_slice(bytes).map_err(|_| Closed)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, Closed> {
        self.network.socket()?.recv_slice(buffer).map_err(|_| Closed)
    }

    fn close(&mut self) {
        self.network.close();
    }
}

/// Ends in a HardFault, which is what a probe can see.
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    defmt::error!("{}", defmt::Display2Format(info));
    let _ = writeln!(Uart, "{info}");
    cortex_m::asm::udf()
}
