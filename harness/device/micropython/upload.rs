//! Gets source to a board intact: in pieces that its input holds, each checked, and sent again if it is damaged.

use std::time::Duration;

use tokio::time::Instant;

use super::repl::{MIN_CAPACITY, Repl, silence};
use super::{Trouble, UNLOAD, bytes, minify};
use crate::error::RigError;

const RECEIVER: &str = include_str!("../../../firmware/micropython/agent/hil_receiver.py");
/// A check is the piece as one number, modulo this prime: not every board has a CRC, but all have long integers.
const MODULUS: u64 = 1_073_741_789;
const TRIES: u32 = 12;
/// After this many failures running, the board's input is taken to be smaller than it said.
const SHRINK_AFTER: u32 = 5;
/// How long a prompt answer is waited for at first.
const MOMENT: Duration = Duration::from_millis(250);
/// What the receiver answers for a piece that raised an exception.
const RAISED: u8 = 9;

/// The digit that the code returned (0 for None), or the traceback of what it raised.
pub type Delivery = Result<u8, String>;

/// A board on which hil_receiver.py waits for pieces.
pub struct Upload<'r, 'd> {
    repl: Repl<'r, 'd>,
    step: u64,
}

fn check(piece: &[u8], step: u64) -> u64 {
    (piece.iter().fold(0, |sum, byte| (sum << 8 | u64::from(*byte)) % MODULUS) + step) % MODULUS
}

fn hopeless() -> Trouble {
    let error = RigError::new("the agent cannot be loaded: the console damages too much of it");
    Trouble::Console(
        error.cure("check the cable and the baud rate, and that no other program reads the port"),
    )
}

impl<'r, 'd> Upload<'r, 'd> {
    pub async fn begin(mut repl: Repl<'r, 'd>) -> Result<Self, Trouble> {
        let source = minify::whole(RECEIVER);
        let expected = check(source.as_bytes(), 0).to_string();
        let code = format!(
            "_hil={{}};_p={}\nexec(_p,_hil);print(int.from_bytes(_p,'big')%{MODULUS});_p=_hil['take']",
            bytes(source.as_bytes())
        );
        let (patience, mut raised) = (repl.patience, None);
        for attempt in 1..=TRIES {
            repl.patience = MOMENT * 4 * attempt;
            let outcome = match repl.run(UNLOAD).await {
                Ok(Ok(_)) => repl.run(&code).await,
                failed => failed,
            };
            repl.patience = patience;
            match outcome {
                Ok(Ok(printed)) if printed == expected => return Ok(Self { repl, step: 0 }),
                // Damage does not raise the same exception three times running.
                Ok(Err(traceback)) if raised == Some((traceback.clone(), 2)) => {
                    return Err(super::raised("the agent's loader")(traceback).into());
                }
                Ok(Err(traceback)) => {
                    let times =
                        raised.filter(|(last, _)| *last == traceback).map_or(1, |(_, times)| times + 1);
                    raised = Some((traceback, times));
                }
                _ => {}
            }
            // Only Ctrl-C ends a paste that is short of a byte.
            repl.raw.take();
            repl.interrupt().await.map_err(Trouble::Console)?;
        }
        Err(hopeless())
    }

    /// Runs statements among the receiver's globals.
    pub async fn run(&mut self, code: &str) -> Result<Delivery, Trouble> {
        self.apply(code, "exec(drain(),globals())", Duration::ZERO).await
    }

    /// Sends the source, then evaluates a short `action`, in which `drain()` gives it. That may take `longer`.
    pub async fn apply(&mut self, source: &str, action: &str, longer: Duration) -> Result<Delivery, Trouble> {
        let mut rest = source.as_bytes();
        while !rest.is_empty() {
            let mut room = self.repl.capacity.saturating_sub(self.command(b"+").len() + 9);
            let fits = |byte: &&u8| {
                let size = if **byte == b'"' { 1 } else { byte.escape_ascii().len() };
                room.checked_sub(size).map(|left| room = left).is_some()
            };
            let (piece, after) = rest.split_at(rest.iter().take_while(fits).count());
            match self.piece(&[b"+", piece].concat(), Duration::ZERO).await? {
                Some(Ok(_)) => rest = after,
                Some(raised) => return Ok(raised),
                None if self.repl.capacity > MIN_CAPACITY => {
                    self.repl.capacity = (self.repl.capacity / 2 - 1).max(MIN_CAPACITY)
                }
                None => return Err(hopeless()),
            }
        }
        self.piece(format!("!{action}").as_bytes(), longer).await?.ok_or_else(hopeless)
    }

    fn command(&self, piece: &[u8]) -> String {
        format!("_p({},{},{})\x04", self.step, check(piece, self.step), bytes(piece))
    }

    /// None if the board is known not to have taken it, several times running.
    async fn piece(&mut self, piece: &[u8], longer: Duration) -> Result<Option<Delivery>, Trouble> {
        let (command, receipt) = (self.command(piece), format!("<{}=", check(piece, self.step)));
        let mut may_have_taken = false;
        for attempt in 1..=TRIES {
            let moment = MOMENT * attempt;
            let said = self.exchange(&command, moment, longer).await.map_err(Trouble::Console)?;
            let answer = said.split_once(&receipt).map(|(printed, rest)| (printed, rest.as_bytes()));
            match answer {
                Some((printed, [digit @ b'0'..=b'9', again, b'>', rest @ ..]))
                    if digit == again && rest.ends_with(b"\x04>") =>
                {
                    self.repl.raw.log(printed.trim_start_matches("OK").as_bytes());
                    self.step += 1;
                    let traceback = String::from_utf8_lossy(&rest[..rest.len() - 2]).replace('\x04', "");
                    return match digit - b'0' {
                        // A damaged byte was taken for Ctrl-C.
                        RAISED if traceback.contains("KeyboardInterrupt") => Err(hopeless()),
                        RAISED => Ok(Some(Err(traceback.trim().to_owned()))),
                        digit => Ok(Some(Ok(digit))),
                    };
                }
                _ if answer.is_none() && said.contains("MemoryError") => {
                    return Ok(Some(Err("MemoryError".into())));
                }
                _ => may_have_taken |= said.contains('<') && said.contains('=') && !said.contains("Error"),
            }
            self.repl.recover(moment * 2).await.map_err(Trouble::Console)?;
            if attempt == SHRINK_AFTER
                && !may_have_taken
                && piece[0] == b'+'
                && !self.has_taken(moment).await?
            {
                return Ok(None);
            }
        }
        Err(hopeless())
    }

    /// Whether the receiver may be past the current step. A piece that it has taken cannot be cut anew.
    async fn has_taken(&mut self, moment: Duration) -> Result<bool, Trouble> {
        let said = self.exchange("print([_hil['step']]*2)\x04", moment, Duration::ZERO).await;
        Ok(!said.map_err(Trouble::Console)?.contains(&format!("[{0}, {0}]", self.step)))
    }

    /// What the board says to one command, up to its prompt or until it falls silent.
    async fn exchange(
        &mut self,
        command: &str,
        moment: Duration,
        longer: Duration,
    ) -> Result<String, RigError> {
        let raw = &mut *self.repl.raw;
        raw.take();
        raw.write(command.as_bytes()).await?;
        let mut said = Vec::new();
        // `OK` comes at once. Two Ctrl-D follow when the code has run, and both are seldom lost.
        if raw.hears(moment).await {
            said = raw.read_until(b"\x04", self.repl.patience + longer).await.ok_or_else(silence)?;
            said.extend(raw.read_until(b"\x04>", moment).await.unwrap_or_default());
        }
        Ok(String::from_utf8_lossy(&said).into_owned())
    }

    /// Starts the agent, and returns how much the board's input holds.
    pub async fn start(mut self, code: &str) -> Result<usize, Trouble> {
        for attempt in 1..=TRIES {
            let (raw, deadline) = (&mut *self.repl.raw, Instant::now() + MOMENT * 4 * attempt);
            raw.take();
            raw.write(format!("{code}\x04").as_bytes()).await.map_err(Trouble::Console)?;
            match raw.read_until_any(b"\n\x04", deadline - Instant::now()).await {
                Some(said) if said.ends_with(b"\n") => return Ok(self.repl.capacity),
                // `ready` has lost its end.
                None if raw.take().len() > "OK".len() => return Ok(self.repl.capacity),
                _ => self.repl.recover(MOMENT * 2 * attempt).await.map_err(Trouble::Console)?,
            }
        }
        Err(hopeless())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_is_what_python_computes() {
        // (int.from_bytes(b"+import sys\n", "big") + 7) % 1073741789
        assert_eq!(check(b"+import sys\n", 7), 501415613);
    }
}
