//! Adapter for minimq, an MQTT 5.0 client for `no_std`, as a process. It reads and writes its lines as the camera does.

#[path = "../../../camera"]
#[expect(dead_code, reason = "the camera uses the rest")]
mod camera {
    pub mod agent {
        pub mod line;
    }
    pub mod board;
    pub mod data;
    pub mod list;
}
mod host;

use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use camera::agent::line::Line;
use host::{Order, Socket, TURN, say, wait};
use minimq::{
    Buffers, ConfigBuilder, ConfigError, Connection, Disconnect, Error, Op, PeerError, PubError, Publication,
    QoS, Session, SubscriptionOptions, TopicFilter, Will,
};

const BUFFER: usize = 3 << 20;
const CONNECT_WITHIN: Duration = Duration::from_secs(3);
const SEND_WITHIN: Duration = Duration::from_secs(60);

struct Failure {
    kind: &'static str,
    text: String,
    code: Option<u8>,
}

impl Failure {
    fn new(kind: &'static str, text: impl ToString) -> Self {
        Self { kind, text: text.to_string(), code: None }
    }

    fn tell(&self, sequence: u32) {
        let mut line = Line::new(sequence, "error");
        line.text("kind", self.kind).text("text", &self.text);
        self.code.map(|code| line.plain("code", code));
        say(&mut line);
    }
}

impl From<Error<io::Error>> for Failure {
    fn from(error: Error<io::Error>) -> Self {
        match error {
            Error::Peer(PeerError::Rejected(code)) => {
                Self { code: Some(code.into()), ..Self::new("refused", error) }
            }
            Error::InvalidRequest => Self::new("invalid", error),
            Error::Resource(_) | Error::NotReady => Self::new("memory", error),
            _ => Self::new("lost", error),
        }
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::new("invalid", error)
    }
}

fn text(bytes: Option<&[u8]>) -> Result<&str, Failure> {
    str::from_utf8(bytes.unwrap_or_default())
        .map_err(|_| Failure::new("unsupported", "a str is always UTF-8"))
}

fn qos(number: u32) -> Result<QoS, Failure> {
    QoS::try_from(number as u8).map_err(|_| Failure::new("unsupported", "there is no such QoS"))
}

fn within<F: Future>(limit: Duration, future: F) -> Result<F::Output, Failure> {
    wait(limit, future).ok_or_else(|| Failure::new("lost", "timed out"))
}

fn configure<'a>(order: &'a Order, buffers: Buffers<'a>) -> Result<ConfigBuilder<'a>, Failure> {
    let (user, password) = (order.bytes("user"), order.bytes("password"));
    if order.number("clean") == 0 || order.number("tls") == 1 || user.is_some() != password.is_some() {
        return Err(Failure::new("unsupported", "a session begins clean, and a login has both parts"));
    }
    let mut config = ConfigBuilder::new(buffers)
        .client_id(text(order.bytes("client_id"))?)?
        .keepalive_interval(order.number("keepalive") as u16);
    if let Some(password) = password {
        config = config.auth(text(user)?, password)?;
    }
    if let Some(topic) = order.bytes("will_topic") {
        let will = Will::new(text(Some(topic))?, order.bytes("will_payload").unwrap_or_default(), &[])?;
        let will = will.qos(qos(order.number("will_qos"))?);
        config = config.will(if order.number("will_retain") == 1 { will.retained() } else { will })?;
    }
    Ok(config)
}

type Link<'s, 'b> = Connection<'s, 'b, Socket>;

/// A command whose packet awaits its acknowledgement, with the times that it is yet to be repeated.
struct Job(Order, Option<Op>, u32);

fn request(link: &mut Link, order: &Order) -> Result<Option<Op>, Failure> {
    let values =
        |key: &'static str| order.words.iter().filter(move |(name, _)| name == key).map(|(_, it)| &it[..]);
    let filters = values("filter").map(|filter| text(Some(filter))).collect::<Result<Vec<_>, _>>()?;
    match &*order.verb {
        "subscribe" => {
            let mut wanted = Vec::new();
            for (filter, level) in filters.iter().zip(values("qos")) {
                let options = SubscriptionOptions::default().maximum_qos(qos(host::number(level))?);
                wanted.push(TopicFilter::new(filter).options(options));
            }
            Ok(Some(within(SEND_WITHIN, link.subscribe(&wanted, &[]))??))
        }
        "unsubscribe" => Ok(Some(within(SEND_WITHIN, link.unsubscribe(&filters, &[]))??)),
        "disconnect" => {
            let reason = Disconnect::with_reason((order.number("code") as u8).into());
            Ok(within(SEND_WITHIN, link.disconnect_with(reason))?.map(|()| None)?)
        }
        _ => {
            let message =
                Publication::bytes(text(order.bytes("topic"))?, order.bytes("payload").unwrap_or_default());
            let message = message.qos(qos(order.number("qos"))?);
            let message = if order.number("retain") == 1 { message.retain() } else { message };
            within(SEND_WITHIN, link.publish(message))?.map_err(|error| match error {
                PubError::Session(error) => error.into(),
                PubError::Payload(_) => Failure::new("memory", "the payload does not fit"),
            })
        }
    }
}

/// Returns the job if it must wait on.
fn advance(link: &mut Link, Job(order, mut awaited, mut left): Job) -> Option<Job> {
    while awaited.as_ref().is_none_or(|op| !link.is_pending(op)) {
        if left == 0 {
            say(&mut Line::new(order.sequence, "ok"));
            return None;
        }
        left -= 1;
        awaited = request(link, &order).inspect_err(|failure| failure.tell(order.sequence)).ok()?;
    }
    Some(Job(order, awaited, left))
}

/// Gives the client a turn, and returns whether it had anything to do.
fn poll(link: &mut Link) -> Result<bool, Failure> {
    let Some(outcome) = wait(Duration::ZERO, link.poll()) else { return Ok(false) };
    if let Some(message) = outcome? {
        let mut line = Line::new(0, "message");
        line.text("topic", message.topic()).bytes("payload", message.payload());
        say(line.plain("qos", message.qos() as u8).plain("retain", u8::from(message.retained())));
    }
    Ok(true)
}

/// Serves one connection. Returns the command that ended it, if one did.
fn connect(order: &Order, orders: &Receiver<Order>) -> Result<Option<Order>, Failure> {
    let (mut incoming, mut outgoing) = (vec![0; BUFFER], vec![0; 2 * BUFFER]);
    let mut session = Session::new(configure(order, Buffers::new(&mut incoming, &mut outgoing))?);
    let socket = Socket::dial(order).map_err(|error| Failure::new("lost", error))?;
    let mut link = within(CONNECT_WITHIN, session.connect(socket))??;
    say(&mut Line::new(order.sequence, "ok"));
    let (mut jobs, mut is_busy) = (Vec::new(), false);
    while link.is_connected() {
        match orders.recv_timeout(if is_busy { Duration::ZERO } else { TURN }) {
            Ok(order) if matches!(&*order.verb, "connect" | "reset") => return Ok(Some(order)),
            Ok(order) if is_request(&order) => {
                let times = order.number("count").max(1);
                jobs.extend(advance(&mut link, Job(order, None, times)));
                continue;
            }
            Ok(order) => answer(&order),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
        }
        match poll(&mut link) {
            Ok(progress) => is_busy = progress,
            // A refusal belongs to the request that it has ended.
            Err(failure) if link.is_connected() => {
                let has_ended = |job: &mut Job| job.1.as_ref().is_some_and(|op| !link.is_pending(op));
                jobs.extract_if(.., has_ended).for_each(|job| failure.tell(job.0.sequence));
            }
            Err(failure) if jobs.is_empty() => say(Line::new(0, "lost").text("text", &failure.text)),
            Err(failure) => {
                jobs.drain(..).for_each(|job| Failure::new("lost", &failure.text).tell(job.0.sequence))
            }
        }
        jobs = jobs.into_iter().filter_map(|job| advance(&mut link, job)).collect();
    }
    jobs.iter().for_each(|job| Failure::new("lost", "disconnected").tell(job.0.sequence));
    Ok(None)
}

fn is_request(order: &Order) -> bool {
    matches!(&*order.verb, "publish" | "subscribe" | "unsubscribe" | "disconnect")
}

/// For a command that needs no connection, or finds none.
fn answer(order: &Order) {
    let mut ok = Line::new(order.sequence, "ok");
    match &*order.verb {
        "hello" => say(ok
            .plain("agent", 1)
            .text("client", "minimq")
            .text("version", "0.13.5")
            .text("mqtt", "5")
            .text("caps", "qos1,qos2,will,login,keepalive,auto_ping,unsubscribe,multi_filter,inflight,text,binary,message_flags")
            .plain("max_incoming", BUFFER - (1 << 17))
            .text("adds", "calls poll between commands, and gives connect 3 s")
            .text("adds", "drops the connection, and with it the socket, once the client says that it is dead")),
        "dial" => match Socket::dial(order) {
            Ok(_) => say(&mut ok),
            Err(error) => Failure::new("lost", error).tell(order.sequence),
        },
        "reset" | "status" => say(&mut ok),
        _ if is_request(order) => Failure::new("lost", "there is no connection").tell(order.sequence),
        verb => Failure::new("unsupported", verb).tell(order.sequence),
    }
}

fn main() {
    let (orders, mut next) = (host::orders(), None);
    say(&mut Line::new(0, "ready"));
    while let Some(order) = next.take().or_else(|| orders.recv().ok()) {
        if order.verb == "connect" {
            next =
                connect(&order, &orders).inspect_err(|failure| failure.tell(order.sequence)).ok().flatten();
        } else {
            answer(&order);
        }
    }
}
