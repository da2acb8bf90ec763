//! What the camera needs of the hardware. No call may block.

/// The TCP connection was refused, closed or reset.
#[derive(Clone, Copy, Debug)]
pub struct Closed;

pub trait Board {
    /// The board's type, as `hello` reports it.
    const NAME: &'static str;

    /// Milliseconds since boot.
    fn now(&self) -> u64;

    /// A number that differs from call to call and from boot to boot.
    fn random(&mut self) -> u32;

    /// Writes one whole line to the console.
    fn print(&mut self, line: &[u8]);

    /// Begins the one TCP connection. If that fails, `is_open` says so.
    fn open(&mut self, host: &str, port: u16);

    /// False while the handshake goes on.
    fn is_open(&mut self) -> Result<bool, Closed>;

    /// Returns how many of the bytes it took: 0 while there is no room.
    fn send(&mut self, bytes: &[u8]) -> Result<usize, Closed>;

    /// Returns how many bytes it gave: 0 while none have come.
    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, Closed>;

    /// Ends the connection, if there is one, with a FIN after all that was sent.
    fn close(&mut self);
}
