//! All that is particular to Arm's MPS2 AN500 board: its timer, UART and LAN9118 Ethernet controller.

use core::cell::Cell;

use smoltcp::phy::{self, DeviceCapabilities, Medium};
use smoltcp::time::Instant;

const TICKS_PER_MS: u32 = 25_000;

#[derive(Clone, Copy)]
struct Register(usize);

impl Register {
    fn get(self) -> u32 {
        // SAFETY: each `Register` in this file is the address of one.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    fn set(self, value: u32) {
        // SAFETY: as above.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }
}

const TIMER_CONTROL: Register = Register(0x4000_0000);
const TIMER_VALUE: Register = Register(0x4000_0004);
const TIMER_RELOAD: Register = Register(0x4000_0008);
const UART_DATA: Register = Register(0x4000_4000);
const UART_STATE: Register = Register(0x4000_4004);
const UART_CONTROL: Register = Register(0x4000_4008);
const UART_INTERRUPT_CLEAR: Register = Register(0x4000_400c);
const UART_DIVISOR: Register = Register(0x4000_4010);
const LAN_RX_DATA: Register = Register(0xa000_0000);
const LAN_TX_DATA: Register = Register(0xa000_0020);
const LAN_RX_STATUS: Register = Register(0xa000_0040);
const LAN_TX_CONFIG: Register = Register(0xa000_0070);
const LAN_RX_FIFO: Register = Register(0xa000_007c);
const LAN_MAC_COMMAND: Register = Register(0xa000_00a4);
const LAN_MAC_DATA: Register = Register(0xa000_00a8);
const SYSTICK_CONTROL: Register = Register(0xe000_e010);
const SYSTICK_RELOAD: Register = Register(0xe000_e014);
const NVIC_ENABLE: Register = Register(0xe000_e100);
const NVIC_UNPEND: Register = Register(0xe000_e280);
const INTERRUPT_CONTROL: Register = Register(0xe000_ed04);

const UART_RX_INTERRUPT: u32 = 1 << 0;

pub fn start() -> (Clock, Ethernet) {
    // Interrupts only end a `sleep`; no handler runs.
    cortex_m::interrupt::disable();
    SYSTICK_RELOAD.set(TICKS_PER_MS - 1);
    SYSTICK_CONTROL.set(0b111);
    TIMER_RELOAD.set(u32::MAX);
    TIMER_CONTROL.set(1);

    UART_DIVISOR.set(TICKS_PER_MS * 1000 / 115_200);
    UART_CONTROL.set(0b1011); // Transmit, receive, and interrupt on receive.
    NVIC_ENABLE.set(UART_RX_INTERRUPT);

    LAN_MAC_DATA.set(1 << 18 | 1 << 3 | 1 << 2); // Promiscuous, transmit, receive.
    LAN_MAC_COMMAND.set(1 << 31 | 1);
    LAN_TX_CONFIG.set(0b110); // On, whether or not its statuses are read.
    (Clock { last: TIMER_VALUE.get().into(), ticks: 0.into() }, Ethernet)
}

/// Waits for the next millisecond, or for a byte on the UART.
pub fn sleep() {
    cortex_m::asm::wfi();
    INTERRUPT_CONTROL.set(1 << 25);
    UART_INTERRUPT_CLEAR.set(0b10);
    NVIC_UNPEND.set(UART_RX_INTERRUPT);
}

/// Widens the timer, which counts down and wraps every 171 s.
pub struct Clock {
    last: Cell<u32>,
    ticks: Cell<u64>,
}

impl Clock {
    pub fn milliseconds(&self) -> u64 {
        let now = TIMER_VALUE.get();
        self.ticks.update(|ticks| ticks + u64::from(self.last.replace(now).wrapping_sub(now)));
        self.ticks.get() / u64::from(TICKS_PER_MS)
    }
}

/// This camera's own settings. They outlive a reset.
pub struct Provisioning {
    /// Stands in for the random number generator that the board lacks.
    pub seed: u32,
    pub port: u16,
    pub mqtt: u32,
    pub boots: u32,
}

impl Provisioning {
    /// Also counts this boot.
    pub fn read() -> Self {
        unsafe extern "C" {
            static PROVISIONING: u32;
        }
        let [seed, port, mqtt, boots] =
            [0, 4, 8, 12].map(|at| Register(&raw const PROVISIONING as usize + at));
        boots.set(boots.get().wrapping_add(1));
        Self { seed: seed.get(), port: port.get() as u16, mqtt: mqtt.get(), boots: boots.get() }
    }
}

pub struct Uart;

impl Uart {
    pub fn write(&self, bytes: &[u8]) {
        for &byte in bytes {
            while UART_STATE.get() & 0b01 != 0 {}
            UART_DATA.set(byte.into());
        }
    }

    pub fn read(&self, buffer: &mut [u8]) -> usize {
        let arrived = core::iter::from_fn(|| (UART_STATE.get() & 0b10 != 0).then(|| UART_DATA.get() as u8));
        buffer.iter_mut().zip(arrived).map(|(place, byte)| *place = byte).count()
    }
}

impl core::fmt::Write for Uart {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        self.write(text.as_bytes());
        Ok(())
    }
}

const LONGEST_FRAME: usize = 1514;

pub struct Ethernet;

/// A frame that waits in the controller, by its length with the checksum.
pub struct Arrived(usize);

impl phy::Device for Ethernet {
    type RxToken<'a> = Arrived;
    type TxToken<'a> = Ethernet;

    fn receive(&mut self, _: Instant) -> Option<(Arrived, Ethernet)> {
        let waiting = LAN_RX_FIFO.get() >> 16 & 0xff;
        (waiting > 0).then(|| (Arrived(LAN_RX_STATUS.get() as usize >> 16 & 0x3fff), Ethernet))
    }

    fn transmit(&mut self, _: Instant) -> Option<Ethernet> {
        Some(Ethernet)
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        capabilities.medium = Medium::Ethernet;
        capabilities.max_transmission_unit = LONGEST_FRAME;
        capabilities
    }
}

impl phy::RxToken for Arrived {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        let mut frame = [[0; 4]; LONGEST_FRAME.div_ceil(4)];
        for index in 0..self.0.div_ceil(4) {
            let word = LAN_RX_DATA.get().to_le_bytes();
            frame.get_mut(index).into_iter().for_each(|place| *place = word);
        }
        read(&frame.as_flattened()[..self.0.saturating_sub(4).min(LONGEST_FRAME)])
    }
}

impl phy::TxToken for Ethernet {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, write: F) -> R {
        const FIRST_AND_LAST_SEGMENT: u32 = 0x3000;
        let mut frame = [[0; 4]; LONGEST_FRAME.div_ceil(4)];
        let result = write(&mut frame.as_flattened_mut()[..length]);
        LAN_TX_DATA.set(FIRST_AND_LAST_SEGMENT | length as u32);
        LAN_TX_DATA.set(length as u32);
        frame[..length.div_ceil(4)].iter().for_each(|&word| LAN_TX_DATA.set(u32::from_le_bytes(word)));
        result
    }
}
