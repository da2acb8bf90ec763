//! Joins the client to the board's socket and clock.

use core::ops::Range;

use super::board::{Board, Closed};
use super::client::{Client, Connect, Error, Listener, Token};

const BUFFER: usize = 4096;

pub struct Link {
    pub client: Client,
    incoming: [u8; BUFFER],
    /// The part of `incoming` that the client has yet to take.
    unread: Range<usize>,
}

impl Default for Link {
    fn default() -> Self {
        Self { client: Client::default(), incoming: [0; BUFFER], unread: 0..0 }
    }
}

impl Link {
    pub fn connect(
        &mut self,
        board: &mut impl Board,
        (host, port): (&str, u16),
        token: Token,
        connect: &Connect,
    ) -> Result<(), Error> {
        self.client.connect(token, connect, board.now())?;
        self.unread = 0..0;
        board.open(host, port);
        Ok(())
    }

    /// Moves at most one buffer each way, and says whether anything happened.
    pub fn poll<B: Board>(&mut self, board: &mut B, hear: &mut impl Hear<B>) -> bool {
        if !self.client.is_active() {
            return false;
        }
        let moved = self.transfer(board, hear);
        let now = board.now();
        let listener: Listener = &mut |event| hear.hear(board, event);
        match moved {
            Ok(_) => self.client.tick(now, listener),
            Err(Closed) => self.client.closed("the connection was refused, closed or reset", listener),
        }
        if !self.client.is_active() {
            board.close();
            return true;
        }
        moved.unwrap_or(true)
    }

    fn transfer<B: Board>(&mut self, board: &mut B, hear: &mut impl Hear<B>) -> Result<bool, Closed> {
        if !board.is_open()? {
            return Ok(false);
        }
        let now = board.now();
        let mut sent = Ok(0);
        if self.client.has_output() {
            let mut outgoing = [0; BUFFER];
            let length = self.client.peek(&mut outgoing);
            sent = board.send(&outgoing[..length]);
            self.client.advance(sent.unwrap_or(0), now, &mut |event| hear.hear(board, event));
        }
        // Reading on while acknowledgements can leave might meet the end of the stream before they have.
        if sent.is_ok_and(|count| count > 0) && self.client.owes_answer() {
            return Ok(true);
        }
        if self.unread.is_empty() {
            self.unread = 0..board.receive(&mut self.incoming)?;
        }
        let bytes = &self.incoming[self.unread.clone()];
        let taken = self.client.receive(bytes, now, &mut |event| hear.hear(board, event));
        self.unread.start += taken;
        // What the broker said before it closed is heard first.
        Ok(taken > 0 || sent? > 0)
    }
}

/// Whoever has the client: the agent or the application.
pub trait Hear<B: Board> {
    fn hear(&mut self, board: &mut B, event: super::client::Event);
}
