//! The agent: runs the harness's commands on the client, and reports what the client did.

mod arguments;
mod ledger;
mod line;

use super::app::{App, Settings};
use super::board::{Board, Closed};
use super::client::property::{AUTH_DATA, Properties, Value};
use super::client::{Answer, Connect, Delivery, Error, Event, Token};
use super::data::{Data, Digest, Stream};
use super::link::{Hear, Link};
use super::list::List;
use super::{Firmware, LONGEST_LINE, picture};
pub use ledger::{Ledger, Numbered};
use line::{Command, Line};

const CAPABILITIES: &str = "qos1,qos2,will,login,keepalive,session,auto_ping,ping,unsubscribe,multi_filter,\
                            inflight,text,binary,message_flags,properties,auth,picture,app,heap,callback";
const MESSAGE_KEYS: [&str; 4] = ["topic", "payload", "qos", "retain"];
const WILL_KEYS: [&str; 4] = ["will_topic", "will_payload", "will_qos", "will_retain"];
const LARGEST_PAYLOAD: u32 = 268_435_455;
const DIAL_WAIT_MS: u64 = 5_000;
/// No command has this number, and none waits for the outcome.
const REPLY: Token = 0;

#[derive(Default)]
pub struct Agent {
    payload: Digest,
    /// The `dial` that is under way, and when it is given up.
    dial: Option<(Token, u64)>,
    series: Option<Series>,
    /// The pictures whose outcome is still to come.
    pictures: List<(Token, Stream), 32>,
    challenge: Option<List<u8, 256>>,
    /// The `on_message` command, and how many messages are still to be answered with it.
    reply: List<u8, 256>,
    replies_due: u32,
    /// The client tells of a lost link only those who wait. If replies alone did, it is still to be reported.
    untold_loss: Option<&'static str>,
    has_told_loss: bool,
}

/// A `publish` with a `count`.
struct Series {
    token: Token,
    line: List<u8, LONGEST_LINE>,
    left: u32,
    is_due: bool,
}

impl Firmware {
    pub(super) fn command(&mut self, board: &mut Numbered<impl Board>, line: &[u8]) {
        let Some(agent) = &mut self.agent else { return };
        let mut scratch = [0; LONGEST_LINE];
        let command = Command::parse(line, &mut scratch);
        let Some(command) = board.admit(command.as_ref()) else { return };
        let mut ok = Line::new(command.sequence, "ok");
        match command.verb {
            "hello" => hello(
                ok.plain("agent", if board.ledger.is_numbering() { 2 } else { 1 }),
                board,
                self.firmware.as_str(),
            )
            .print(board),
            "status" => ok.plain("heap", self.link.client.free_memory()).print(board),
            "reset" => {
                board.close();
                (self.link, self.app, *agent) = (Link::default(), None, Agent::default());
                ok.print(board);
            }
            _ if self.app.is_some() => refuse(board, command, "failed", "the application has the client"),
            "app" => {
                agent.hang_up(board, &mut self.link);
                match start_app(board, command, self.firmware.as_str()) {
                    Ok(app) => {
                        (self.link, self.app) = (Link::default(), Some(app));
                        ok.print(board);
                    }
                    Err(error) => report_error(board, command.sequence, error),
                }
            }
            _ => {
                if let Err(error) = agent.request(board, &mut self.link, command, line) {
                    report_error(board, command.sequence, error);
                }
            }
        }
    }
}

fn hello<'a, B: Board>(line: &'a mut Line, _: &B, firmware: &str) -> &'a mut Line {
    line.plain("client", "mqtt-hil-camera").plain("version", env!("CARGO_PKG_VERSION"));
    line.text("firmware", firmware)
        .text("board", B::NAME)
        .plain("mqtt", "3.1.1,5")
        .plain("caps", CAPABILITIES);
    line.plain("max_payload", LARGEST_PAYLOAD)
        .plain("max_incoming", LARGEST_PAYLOAD)
        .plain("max_string", 65_535);
    line.text("adds", "publishes for a message callback as soon as that has returned");
    line.text("adds", "answers an authentication challenge with its own data")
}

fn start_app(board: &mut impl Board, command: &Command, firmware: &str) -> Result<App, Error> {
    let (host, port) = command.address()?;
    let settings = Settings {
        host,
        port,
        client_id: command.name("client_id")?,
        prefix: command.name("prefix")?,
        keepalive: command.number("keepalive")?,
        version: command.version()?,
    };
    Ok(App::start(board, firmware, &settings)?)
}

impl Agent {
    pub fn start(board: &mut impl Board) -> Self {
        Line::new(0, "ready").print(board);
        Self::default()
    }

    /// Hands a command to the client. Unless it fails at once, its reply comes with the outcome.
    fn request(
        &mut self,
        board: &mut impl Board,
        link: &mut Link,
        command: &Command,
        line: &[u8],
    ) -> Result<(), Error> {
        let token = command.sequence;
        let properties = &command.properties("p.")?[..];
        match command.verb {
            "connect" if command.flag("tls")? => refuse(board, command, "unsupported", "no TLS"),
            "connect" => {
                let will_properties = command.properties("w.")?;
                let will = command.get("will_topic").map(|_| command.message(WILL_KEYS, &will_properties));
                let connect = Connect {
                    version: command.version()?,
                    client_id: command.need("client_id")?,
                    clean: command.flag("clean")?,
                    keepalive: command.number("keepalive")?,
                    user: command.get("user"),
                    password: command.get("password"),
                    will: will.transpose()?,
                    properties,
                };
                self.hang_up(board, link);
                link.connect(board, command.address()?, token, &connect)?;
            }
            "dial" => {
                let (host, port) = command.address()?;
                self.hang_up(board, link);
                board.open(host, port);
                self.dial = Some((token, board.now() + DIAL_WAIT_MS));
            }
            "publish" => {
                let left = command.number::<u32>("count")?.saturating_sub(1);
                if left > 0 && self.series.is_some() {
                    return Err(Error::Memory);
                }
                link.client.publish(token, &command.message(MESSAGE_KEYS, properties)?)?;
                if left > 0 {
                    let mut series = Series { token, line: List::default(), left, is_due: false };
                    series.line.extend(line)?;
                    self.series = Some(series);
                }
            }
            "on_message" => {
                command.message(MESSAGE_KEYS, &[])?;
                self.reply.clear();
                self.reply.extend(line)?;
                Line::new(token, "ok").print(board);
            }
            "picture" => {
                let picture = picture::take(board.random());
                let mut message = command.message(MESSAGE_KEYS, properties)?;
                message.payload = picture.into();
                self.pictures.push((token, picture))?;
                link.client.publish(token, &message).inspect_err(|_| _ = self.take_picture(token))?;
            }
            "subscribe" => link.client.subscribe(token, &command.filters()?, properties)?,
            "unsubscribe" => link.client.unsubscribe(token, &command.filters()?, properties)?,
            "ping" => link.client.ping(token)?,
            "disconnect" => link.client.disconnect(token, command.number("code")?, properties)?,
            "auth" => link.client.reauthenticate(token, properties.bytes(AUTH_DATA))?,
            _ => refuse(board, command, "unsupported", "no such verb"),
        }
        Ok(())
    }

    /// Frees the board's one socket for a command that needs it.
    fn hang_up(&mut self, board: &mut impl Board, link: &mut Link) {
        link.client.closed("a new connection replaces it", &mut |event| {
            if !matches!(event, Event::Lost(_)) {
                self.hear(board, event);
            }
        });
        self.untold_loss = None;
        if let Some((token, _)) = self.dial.take() {
            report_error(board, token, Error::Lost("a new connection replaces it"));
        }
        board.close();
    }

    /// Goes on with what an event has called for, and returns when to be called again.
    pub fn poll(&mut self, board: &mut impl Board, link: &mut Link) -> Option<u64> {
        if let Some(challenge) = self.challenge.take() {
            // Without an answer the handshake times out, and its command reports that.
            let _ = link.client.respond(Some(Data::from(&challenge[..])).filter(|data| !data.is_empty()));
        }
        if let (Some(why), false) = (self.untold_loss.take(), core::mem::take(&mut self.has_told_loss)) {
            self.hear(board, Event::Lost(why));
        }
        self.send_replies(link);
        if let Some(series) = self.series.as_mut().filter(|series| series.is_due) {
            (series.is_due, series.left) = (false, series.left - 1);
            let mut scratch = [0; LONGEST_LINE];
            let command = Command::parse(&series.line, &mut scratch)?;
            let token = series.token;
            let published = command.properties("p.").and_then(|properties| {
                link.client.publish(token, &command.message(MESSAGE_KEYS, &properties)?)
            });
            if let Err(error) = published {
                self.hear(board, Event::Outcome(token, Err(error)));
            }
        }

        let (token, until) = self.dial?;
        match board.is_open() {
            Ok(false) if board.now() < until => return Some(until),
            Ok(true) => Line::new(token, "ok").print(board),
            Ok(false) => report_error(board, token, Error::Lost("no answer")),
            Err(Closed) => report_error(board, token, Error::Lost("refused or unreachable")),
        }
        board.close();
        self.dial = None;
        None
    }

    /// The client cannot be called while it calls its listener.
    fn send_replies(&mut self, link: &mut Link) {
        while self.replies_due > 0 {
            let mut scratch = [0; LONGEST_LINE];
            let Some(command) = Command::parse(&self.reply, &mut scratch) else { return };
            match command.message(MESSAGE_KEYS, &[]).and_then(|message| link.client.publish(REPLY, &message))
            {
                // An acknowledgement will make room.
                Err(Error::Memory) => return,
                _ => self.replies_due -= 1,
            }
        }
    }

    fn take_picture(&mut self, token: Token) -> Option<Data<'static>> {
        let index = self.pictures.iter().position(|&(waiting, _)| waiting == token)?;
        let picture = self.pictures[index].1;
        self.pictures.remove(index..index + 1);
        Some(picture.into())
    }

    fn outcome(&mut self, board: &mut impl Board, token: Token, outcome: Result<Answer, Error>) {
        match &mut self.series {
            Some(series) if series.token == token && series.left > 0 && outcome.is_ok() => {
                series.is_due = true;
                return;
            }
            Some(series) if series.token == token => self.series = None,
            _ => {}
        }
        self.has_told_loss |= matches!(outcome, Err(Error::Lost(_)));
        let picture = self.take_picture(token);
        let mut ok = Line::new(token, "ok");
        match outcome {
            Err(error) => return report_error(board, token, error),
            Ok(Answer::Connected { session_present }) => {
                _ = ok.plain("session_present", u8::from(session_present))
            }
            Ok(Answer::Granted(codes)) => codes.iter().for_each(|code| _ = ok.plain("granted", code)),
            Ok(Answer::Done) => {}
        }
        if let Some(picture) = picture {
            ok.plain("length", picture.len()).plain("crc", format_args!("{:08x}", picture.crc()));
        }
        ok.print(board);
    }

    fn message(&self, board: &mut impl Board, message: Delivery) {
        let mut line = Line::new(0, "message");
        line.bytes("topic", message.topic).digest("payload", &self.payload).plain("qos", message.qos);
        line.plain("retain", u8::from(message.retain)).plain("dup", u8::from(message.dup));
        for property in message.properties.each() {
            let key = format_args!("p.{}", property.kind.name);
            match property.value {
                Value::Number(number) => line.plain(key, number),
                Value::Bytes(bytes) => line.bytes(key, bytes.head),
                Value::Pair(name, value) => line.bytes(key, name.head).bytes("p.user_value", value.head),
            };
        }
        line.print(board);
    }
}

impl<B: Board> Hear<B> for Agent {
    fn hear(&mut self, board: &mut B, event: Event) {
        match event {
            Event::Outcome(REPLY, Err(Error::Lost(why))) => self.untold_loss = Some(why),
            Event::Outcome(REPLY, _) => {}
            Event::Outcome(token, outcome) => self.outcome(board, token, outcome),
            Event::Payload { offset, bytes } => self.payload.add(offset, bytes),
            Event::Message(message) => {
                self.message(board, message);
                self.replies_due += u32::from(!self.reply.is_empty());
            }
            Event::Challenge(data) => {
                let mut kept = List::default();
                self.challenge = kept.extend(data).ok().map(|()| kept);
            }
            Event::Overflow(why) => Line::new(0, "overflow").text("text", why).print(board),
            Event::Lost(why) => Line::new(0, "lost").text("text", why).print(board),
        }
    }
}

fn refuse(board: &mut impl Board, command: &Command, kind: &str, why: &str) {
    Line::new(command.sequence, "error").plain("kind", kind).text("text", why).print(board);
}

fn report_error(board: &mut impl Board, token: Token, error: Error) {
    let mut line = Line::new(token, "error");
    match error {
        Error::Invalid(why) => line.plain("kind", "invalid").text("text", why),
        Error::Memory => line.plain("kind", "memory"),
        Error::Refused(code) => line.plain("kind", "refused").plain("code", code),
        Error::Lost(why) => line.plain("kind", "lost").text("text", why),
    }
    .print(board);
}
