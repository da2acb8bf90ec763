//! The camera's own application: status, motion events, pictures and commands. See docs/camera.md.

use core::fmt::Arguments;

use super::board::Board;
use super::client::property::{Property, SESSION_EXPIRY, Value};
use super::client::{Answer, Client, Connect, Error, Event, Filter, Message, Token, Version};
use super::data::{Data, Digest};
use super::link::{Hear, Link};
use super::list::{Full, List};
use super::picture;

pub struct Settings<'a> {
    pub host: &'a str,
    pub port: u16,
    pub client_id: &'a str,
    /// The first levels of every topic.
    pub prefix: &'a str,
    pub keepalive: u16,
    pub version: Version,
}

impl Settings<'static> {
    pub const FACTORY: Self = Self {
        host: "127.0.0.1",
        port: 1883,
        client_id: "camera",
        prefix: "camera",
        keepalive: 2,
        version: Version::V311,
    };
}

const FRAME_MS: u64 = 500;
const MOTION_MS: u64 = 30_000;
/// The first and the longest wait before a reconnect.
const BACK_OFF_MS: (u64, u64) = (250, 30_000);
const SESSION_EXPIRY_S: u32 = 3600;

const CONNECTING: Token = 1;
const SUBSCRIBING: Token = 2;
const PUBLISHING: Token = 3;

pub type Name = List<u8, 128>;
type Text = List<u8, 320>;

/// Something to publish as soon as there is a connection and room.
#[derive(Clone, Copy, Default)]
enum Job {
    #[default]
    Status,
    Motion {
        number: u32,
        at: u64,
        score: u32,
    },
    Picture {
        scene: u32,
    },
    Answer {
        command: &'static str,
    },
}

pub struct App {
    host: Name,
    port: u16,
    client_id: Name,
    prefix: Name,
    keepalive: u16,
    version: Version,
    firmware: Name,
    boot: u32,
    connects: u32,
    failures: u32,
    /// None while a connection is up or being made.
    reconnect_at: Option<u64>,
    is_subscribed: bool,
    must_subscribe: bool,
    must_announce: bool,
    jobs: List<Job, 32>,
    payload: Digest,
    frames: u32,
    next_frame: u64,
    motions: u32,
    next_motion: u64,
}

pub fn name(text: &str) -> Result<Name, Full> {
    Name::format(format_args!("{text}"))
}

fn log(board: &mut impl Board, text: Arguments) {
    if let Ok(line) = Text::format(format_args!("{text}\n")) {
        board.print(&line);
    }
}

impl App {
    pub fn start(board: &mut impl Board, firmware: &str, settings: &Settings) -> Result<Self, Full> {
        let now = board.now();
        let app = Self {
            host: name(settings.host)?,
            port: settings.port,
            client_id: name(settings.client_id)?,
            prefix: name(settings.prefix)?,
            keepalive: settings.keepalive,
            version: settings.version,
            firmware: name(firmware)?,
            boot: board.random(),
            connects: 0,
            failures: 0,
            reconnect_at: Some(now),
            is_subscribed: false,
            must_subscribe: false,
            must_announce: false,
            jobs: List::default(),
            payload: Digest::default(),
            frames: 0,
            next_frame: now + FRAME_MS,
            motions: 0,
            next_motion: now + MOTION_MS,
        };
        log(board, format_args!("camera {firmware} started"));
        Ok(app)
    }

    pub fn console(&mut self, board: &mut impl Board, line: &[u8]) {
        if !line.is_empty() && self.obey(board, line).is_none() {
            log(board, format_args!("commands: motion, snap, status, ping"));
        }
    }

    /// Returns the command's name, if it is one.
    fn obey(&mut self, board: &mut impl Board, text: &[u8]) -> Option<&'static str> {
        let command =
            ["motion", "snap", "status", "ping"].into_iter().find(|name| name.as_bytes() == text)?;
        match command {
            "motion" => self.notice_motion(board),
            "snap" => self.queue(Job::Picture { scene: board.random() }),
            "status" => self.queue(Job::Status),
            _ => {}
        }
        Some(command)
    }

    fn notice_motion(&mut self, board: &mut impl Board) {
        self.motions += 1;
        self.queue(Job::Motion { number: self.motions, at: board.now(), score: 10 + board.random() % 90 });
        log(board, format_args!("motion {} seen", self.motions));
    }

    /// The oldest job gives way when the broker has been away for long.
    fn queue(&mut self, job: Job) {
        if self.jobs.room() == 0 {
            self.jobs.remove(0..1);
        }
        let _ = self.jobs.push(job);
    }

    /// Returns when to be called again.
    pub fn poll(&mut self, board: &mut impl Board, link: &mut Link) -> u64 {
        let now = board.now();
        if now >= self.next_frame {
            (self.frames, self.next_frame) = (self.frames + 1, now + FRAME_MS);
            let broker = if link.client.is_connected() { "online" } else { "offline" };
            log(board, format_args!("frame {} {broker}", self.frames));
        }
        if now >= self.next_motion {
            self.next_motion = now + MOTION_MS;
            self.notice_motion(board);
        }
        if self.reconnect_at.take_if(|at| *at <= now).is_some()
            && let Err(error) = self.connect(board, link)
        {
            self.back_off(board, error);
        }
        if link.client.is_connected() {
            self.work(board, &mut link.client);
        }
        self.next_frame.min(self.reconnect_at.unwrap_or(u64::MAX))
    }

    fn topic(&self, leaf: &str) -> Result<Text, Full> {
        let mut topic = Text::default();
        [&self.prefix[..], b"/", leaf.as_bytes()].iter().try_for_each(|part| topic.extend(part))?;
        Ok(topic)
    }

    fn connect(&self, board: &mut impl Board, link: &mut Link) -> Result<(), Error> {
        let v5 = self.version == Version::V5;
        let expiry = Property::new(SESSION_EXPIRY, Value::Number(SESSION_EXPIRY_S)).filter(|_| v5);
        let status = self.topic("status")?;
        let offline = br#"{"state":"offline"}"#[..].into();
        let connect = Connect {
            version: self.version,
            client_id: self.client_id[..].into(),
            // 5.0 forbids taking up a session of which a reboot has lost our half.
            clean: v5 && self.connects == 0,
            keepalive: self.keepalive,
            will: Some(Message {
                topic: status[..].into(),
                payload: offline,
                qos: 1,
                retain: true,
                properties: &[],
            }),
            properties: expiry.as_slice(),
            ..Connect::default()
        };
        link.connect(board, (self.host.as_str(), self.port), CONNECTING, &connect)
    }

    /// Doubles the wait, and moves it by up to a quarter so that a fleet does not return at once.
    fn back_off(&mut self, board: &mut impl Board, error: Error) {
        let (first, longest) = BACK_OFF_MS;
        let nominal = longest.min(first << self.failures.min(16));
        let wait = nominal * 3 / 4 + u64::from(board.random()) % (nominal / 2);
        self.failures += 1;
        self.reconnect_at = Some(board.now() + wait);
        match error {
            Error::Refused(code) => {
                log(board, format_args!("offline: refused with code {code}; retry in {wait} ms"))
            }
            Error::Invalid(why) | Error::Lost(why) => {
                log(board, format_args!("offline: {why}; retry in {wait} ms"))
            }
            Error::Memory => log(board, format_args!("offline: out of memory; retry in {wait} ms")),
        }
    }

    fn work(&mut self, board: &mut impl Board, client: &mut Client) {
        // The subscription comes first, so that whoever sees the status can send a command.
        if self.must_subscribe {
            self.must_subscribe = self.subscribe(client) == Err(Error::Memory);
        }
        if self.must_announce {
            self.must_announce = self.publish(board, client, Job::Status) == Err(Error::Memory);
        }
        while let Some(&job) = self.jobs.first() {
            match self.publish(board, client, job) {
                Err(Error::Memory) => return,
                Err(Error::Invalid(why)) => log(board, format_args!("not published: {why}")),
                _ => {}
            }
            self.jobs.remove(0..1);
        }
    }

    fn subscribe(&self, client: &mut Client) -> Result<(), Error> {
        let topic = self.topic("command")?;
        client.subscribe(
            SUBSCRIBING,
            &[Filter { filter: topic[..].into(), qos: 2, ..Filter::default() }],
            &[],
        )
    }

    fn publish(&self, board: &mut impl Board, client: &mut Client, job: Job) -> Result<(), Error> {
        let (firmware, boot, connects) = (self.firmware.as_str(), self.boot, self.connects);
        let (leaf, json) = match job {
            Job::Status => {
                let (uptime, heap) = (board.now(), client.free_memory());
                let json = format_args!(
                    r#"{{"state":"online","firmware":"{firmware}","boot":"{boot:08x}","uptime_ms":{uptime},"connects":{connects},"heap":{heap}}}"#
                );
                ("status", Text::format(json)?)
            }
            Job::Motion { number, at, score } => (
                "motion",
                Text::format(format_args!(r#"{{"event":{number},"uptime_ms":{at},"score":{score}}}"#))?,
            ),
            Job::Answer { command } => {
                let ok = command != UNKNOWN;
                ("answer", Text::format(format_args!(r#"{{"command":"{command}","ok":{ok}}}"#))?)
            }
            Job::Picture { .. } => ("picture", Text::default()),
        };
        let payload: Data =
            if let Job::Picture { scene } = job { picture::take(scene).into() } else { json[..].into() };
        let topic = self.topic(leaf)?;
        let retain = matches!(job, Job::Status);
        client.publish(
            PUBLISHING,
            &Message { topic: topic[..].into(), payload, qos: 1, retain, properties: &[] },
        )
    }
}

const UNKNOWN: &str = "unknown";

impl<B: Board> Hear<B> for App {
    fn hear(&mut self, board: &mut B, event: Event) {
        match event {
            Event::Outcome(_, Ok(Answer::Connected { session_present })) => {
                (self.connects, self.failures) = (self.connects + 1, 0);
                self.is_subscribed &= session_present;
                (self.must_subscribe, self.must_announce) = (!self.is_subscribed, true);
                log(board, format_args!("online"));
            }
            Event::Outcome(_, Ok(Answer::Granted(_))) => self.is_subscribed = true,
            Event::Outcome(CONNECTING, Err(error)) => self.back_off(board, error),
            Event::Outcome(_, Err(Error::Refused(code))) => {
                log(board, format_args!("refused with code {code}"))
            }
            // Each request that was waiting reports the same loss.
            Event::Outcome(_, Err(Error::Lost(why))) | Event::Lost(why) if self.reconnect_at.is_none() => {
                self.back_off(board, Error::Lost(why));
            }
            Event::Payload { offset, bytes } => self.payload.add(offset, bytes),
            Event::Message(message)
                if self.topic("command").is_ok_and(|topic| topic[..] == *message.topic) =>
            {
                let text = self.payload.start;
                let command = self.obey(board, text.trim_ascii()).unwrap_or(UNKNOWN);
                self.queue(Job::Answer { command });
            }
            _ => {}
        }
    }
}
