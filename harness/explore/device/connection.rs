//! A client's connections: how they begin and end, and what of its session outlives them.

use std::time::Duration;

use super::inbound::{HOLD, SPLIT, split};
use super::{DeviceModel, Link, OWN_TOPIC};
use crate::explore::demand::{
    CLOSES, CONNECTS, CONNECTS_AS_ASKED, DROPS_SESSION, KEEPS_ALIVE, RESENDS, SUCCEEDS,
};
use crate::explore::fields::{Fields, fields};
use crate::explore::message::Name;
use crate::explore::moves::{Choice, Move, Played, flag, only_if};
use crate::explore::script::{Script, or_absent};
use crate::wire::Version;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Reset,
    Fin,
    /// The application disconnects.
    Disconnect,
    /// A reset, inside a packet that has so many bytes still to come.
    InsidePacket(usize),
    BeforePingresp,
    /// The broker sends DISCONNECT.
    Dismissal,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    None,
    Unavailable,
    Reset,
    InsideConnack,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    User,
    Password,
    WillTopic,
    WillPayload,
    ClientId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keepalive {
    Usual,
    Seconds(u16),
    /// So short that the session can wait for it.
    Brief,
}

pub const LASTING: Choice<bool> = flag("lasting", 80);
/// The broker has lost the session.
pub const FORGOTTEN: Choice<bool> = flag("forgotten", 25);
/// A message that was queued comes in one write with the CONNACK.
pub const QUEUED: Choice<bool> = flag("queued", 40);
/// Its QoS and retain flag.
pub const WILL: Choice<Option<(u8, bool)>> =
    Choice::new("will", 45, &[None, Some((0, false)), Some((1, true)), Some((2, false))]);
/// None, a user, or a user and a password.
pub const LOGIN: Choice<u8> = Choice::new("login", 40, &[0, 1, 2]);
pub const LONG_FIELD: Choice<Option<Field>> = Choice::new(
    "field",
    35,
    &[
        None,
        Some(Field::User),
        Some(Field::Password),
        Some(Field::WillTopic),
        Some(Field::WillPayload),
        Some(Field::ClientId),
    ],
);
pub const FIELD_LENGTH: Choice<usize> = Choice::new("bytes", 100, &[33, 65, 129, 257, 513, 1025, 4097]);
pub const KEEPALIVE: Choice<Keepalive> = Choice::new(
    "keepalive",
    20,
    &[
        Keepalive::Usual,
        Keepalive::Seconds(60),
        Keepalive::Seconds(300),
        Keepalive::Seconds(u16::MAX),
        Keepalive::Brief,
    ],
);
pub const QUOTA: Choice<Option<usize>> = Choice::new("quota", 40, &[None, Some(1), Some(2)]);
/// Both ends take two topic aliases.
pub const ALIASES: Choice<bool> = flag("aliases", 30);
#[rustfmt::skip]
pub const ENDING: Choice<Ending> = Choice::new("ending", 70, &[
    Ending::Reset, Ending::Fin, Ending::Disconnect, Ending::InsidePacket(10), Ending::InsidePacket(usize::MAX),
    Ending::BeforePingresp, Ending::Dismissal,
]);
/// The answers that the client owes are not waited for.
pub const ABRUPT: Choice<bool> = flag("abrupt", 30);
pub const REFUSAL: Choice<Refusal> = Choice::new(
    "refusal",
    60,
    &[Refusal::None, Refusal::Unavailable, Refusal::Reset, Refusal::InsideConnack],
);

/// For a client to read a few bytes, or to notice that its link has ended.
pub const A_MOMENT: Duration = Duration::from_millis(20);
const CUT_PAYLOAD: usize = 200;

/// The broker's part in an attempt that fails, from the CONNECT on.
pub fn turn_down(refusal: Refusal, script: &mut Script) {
    let is_v5 = script.version == Version::V5;
    match refusal {
        Refusal::None | Refusal::Unavailable => {
            script.act(
                "broker",
                "send",
                fields! { code: if is_v5 { "0x88" } else { "3" } }.packet("connack"),
            );
            script.act("broker", "close", ());
        }
        Refusal::Reset => drop(script.act("broker", "reset", ())),
        Refusal::InsideConnack => {
            script.act("broker", "send", fields! { unsent: 1 }.packet("connack"));
            script.act("broker", "close", ());
        }
    }
}

/// Ends the link inside a message to the device.
pub fn cut_inside_packet(missing: usize, script: &mut Script) {
    // All that is left of the longest cut is the first byte, and the first of the length.
    let packet = match missing {
        usize::MAX => fields! { hex: "30 80" },
        _ => {
            let payload = fields! { pad: "cut", to: CUT_PAYLOAD };
            fields! { publish: fields! { topic: OWN_TOPIC, payload: payload, unsent: missing } }
        }
    };
    script.act("broker", "send", packet);
    script.wait(A_MOMENT);
    script.act("broker", "reset", ());
}

impl DeviceModel {
    /// What the application asks for, and what the CONNECT must then hold.
    fn connect_fields(&mut self, picks: &Move) -> Option<[Fields; 2]> {
        let (offer, long) = (self.offer.clone(), picks.get(&LONG_FIELD));
        let name = |stem, field| {
            Name::padded(stem, if long == Some(field) { picks.get(&FIELD_LENGTH) } else { 0 }, &offer)
        };
        only_if(long.is_none() || offer.takes_string(picks.get(&FIELD_LENGTH)))?;
        if self.settings.is_none()
            && long == Some(Field::ClientId)
            && offer.facts.limits.max_client_id.is_none()
        {
            self.client_id = Some(name("cam", Field::ClientId));
        }
        let has_long_will = matches!(long, Some(Field::WillTopic | Field::WillPayload));
        let will = picks.get(&WILL).or(has_long_will.then_some((0, false))).filter(|_| offer.has("will"));
        let will = will.map(|(qos, retain)| {
            fields! {
                topic: name("$ns/will", Field::WillTopic),
                payload: name("gone", Field::WillPayload),
                qos: qos.min(offer.highest_qos()),
                retain: retain && !offer.lacks("retain"),
            }
        });
        let login = match long {
            _ if !offer.has("login") => 0,
            Some(Field::User | Field::Password) => 2,
            _ => picks.get(&LOGIN),
        };
        let user = (login > 0).then(|| name("operator", Field::User));
        let password = (login > 1).then(|| name("made-up", Field::Password));
        let keepalive = match picks.get(&KEEPALIVE) {
            _ if !offer.has("keepalive") => None,
            Keepalive::Usual => None,
            Keepalive::Seconds(seconds) => Some(seconds.to_string()),
            Keepalive::Brief => Some("$device.least_keepalive".to_owned()),
        };
        let is_lasting = self.wants_lasting(picks);
        let properties = fields! {
            session_expiry: (is_lasting && offer.is_v5()).then_some(300),
            topic_alias_maximum: (picks.get(&ALIASES) && self.sets_properties()).then_some(2),
        };
        let asked = fields! {
            client_id: self.client_id,
            clean: is_lasting.then_some(false),
            keepalive: keepalive.clone(),
            will: will.clone(),
            user: user,
            password: password,
            properties: properties,
        };
        let held = fields! {
            client_id: self.client_id,
            clean: !is_lasting,
            keepalive: keepalive,
            will: or_absent(will),
            user: or_absent(user),
            password: or_absent(password),
        };
        Some([asked, held])
    }

    fn wants_lasting(&self, picks: &Move) -> bool {
        picks.get(&LASTING) && self.offer.has("session") && (!self.offer.is_v5() || self.sets_properties())
    }

    /// Connects as last time, if the client is not connected.
    pub(super) fn online(&mut self, picks: &Move, script: &mut Script) -> Played {
        if self.link.is_some() {
            return Some(());
        }
        let first = || {
            let plain = Move::plain("connect").with(&LASTING, picks.get(&LASTING));
            plain
                .with(&QUEUED, picks.get(&QUEUED))
                .with(&QUOTA, picks.get(&QUOTA))
                .with(&ALIASES, picks.get(&ALIASES))
        };
        let settings = self.settings.clone().unwrap_or_else(first);
        self.connect(&settings.with(&FORGOTTEN, false), script)
    }

    pub(super) fn connect(&mut self, picks: &Move, script: &mut Script) -> Played {
        if self.link.is_some() {
            self.cut(&Move::plain("cut"), script)?;
        }
        let ([asked, held], is_lasting) = (self.connect_fields(picks)?, self.wants_lasting(picks));
        let resumes = is_lasting && self.is_lasting && !picks.get(&FORGOTTEN);
        let is_forgotten = is_lasting && self.is_lasting && !resumes;
        let had_flights = !self.flights.is_empty();
        if !resumes {
            // 3.1.1 does not say that a client forgets what the broker has; nor 5.0 what an expired session leaves.
            only_if(!is_forgotten || self.offer.is_v5() || self.inbound.is_idle())?;
            self.has_orphans =
                is_lasting && (self.has_orphans || had_flights && (is_forgotten || self.offer.is_v5()));
            self.inbound.lose_link(false);
            (self.flights, self.subscribed, self.filters) = Default::default();
        }
        if self.policy.withholds_grants
            || self.has_orphans && self.policy.withholds_acknowledgements && !resumes
        {
            self.policy.resume(script);
        }
        if !self.flights.is_empty() || !self.inbound.is_idle() {
            self.policy.acknowledge_by_hand(script);
        }
        let link = Link {
            quota: picks.get(&QUOTA).filter(|_| self.offer.is_v5() && !self.has_orphans),
            takes_aliases: picks.get(&ALIASES) && self.sets_properties(),
            is_noisy: self.has_orphans,
            has_strays: self.has_orphans,
            ..Link::default()
        };
        let limits =
            fields! { receive_maximum: link.quota, topic_alias_maximum: link.takes_aliases.then_some(2) };
        let connack = fields! { session_present: resumes.then_some(true), properties: limits };
        let drops_flights = had_flights && !resumes && !self.has_orphans;
        (self.link, self.is_lasting, self.settings) = (Some(link), is_lasting, Some(picks.clone()));
        // A 5.0 client that is told of no session may close, and so may not be held to anything here.
        let may_close = is_forgotten && self.offer.is_v5();
        if connack.0.is_empty() && picks.get(&SPLIT) == 0 && !drops_flights || may_close {
            self.link = Some(Link { quota: None, takes_aliases: false, ..self.link.take()? });
            script.act("device", "online", asked).saved_as("hello").demand =
                (!may_close).then_some(&CONNECTS);
            script.assert("hello", held).checks(&CONNECTS_AS_ASKED).aside();
            (self.policy.serves, self.subscribed[0]) = (true, true);
            return Some(());
        }
        script.act("device", "connect", asked);
        let has_queued = picks.get(&QUEUED) && self.subscribed[0];
        if resumes && self.flights.is_empty() && (has_queued || self.inbound.has_resends()) {
            script.act("broker", "expect", "connect").saved_as("hello").checks(&CONNECTS);
            script.assert("hello", held).checks(&CONNECTS_AS_ASKED).aside();
            self.inbound.send(connack.packet("connack"), &Move::plain("connect"), 0, script);
            self.inbound.resend();
            if has_queued {
                self.deliver(&Move::plain("deliver").with(&HOLD, true), script)?;
            }
            self.inbound.write(script);
            script.act("device", "expect", "ok").checks(&SUCCEEDS);
            return Some(());
        }
        let length = if self.offer.is_v5() { 5 } else { 4 };
        split(script.act("broker", "accept", connack).saved_as("hello").checks(&CONNECTS), picks, length);
        script.assert("hello", held).checks(&CONNECTS_AS_ASKED).aside();
        if !std::mem::replace(&mut self.policy.serves, true) {
            script.act("broker", "serve", ());
        }
        self.take_publications(&RESENDS, script)?;
        let accepted = script.act("device", "expect", "ok").checks(&SUCCEEDS);
        if !self.flights.is_empty() {
            accepted.aside();
        }
        self.connected_at = Some(script.lines.len() - 1);
        if drops_flights {
            script.act("broker", "receive", "nothing").checks(&DROPS_SESSION).aside();
            script.act("device", "expect", "done").aside();
        }
        self.inbound.resend();
        Some(())
    }

    pub(super) fn cut(&mut self, picks: &Move, script: &mut Script) -> Played {
        let link = self.link.clone()?;
        let ending = match picks.get(&ENDING) {
            Ending::Dismissal if !self.offer.is_v5() => Ending::Fin,
            ending => ending,
        };
        let is_by_call = matches!(ending, Ending::Disconnect | Ending::BeforePingresp);
        match picks.get(&ABRUPT) && !is_by_call {
            true => self.inbound.write(script),
            false => self.catch_up(script),
        }
        // An acknowledgement that the client has not read would rightly be asked for again.
        if link.is_unsynced && self.is_lasting {
            script.pause(Duration::ZERO);
        }
        let is_told = !self.has_only_older_calls();
        match ending {
            Ending::Reset => drop(script.act("broker", "reset", ())),
            Ending::Fin => drop(script.act("broker", "close", ())),
            Ending::InsidePacket(missing) => cut_inside_packet(missing, script),
            Ending::Dismissal => {
                script.act("broker", "send", fields! { code: "0x8b" }.packet("disconnect"));
                script.act("broker", "close", ());
            }
            Ending::BeforePingresp => {
                only_if(self.offer.has("ping") && self.latest_call.is_none() && is_told)?;
                script.act("broker", "withhold", "pingresp");
                script.act("device", "ping", ());
                script.act("broker", "expect", "pingreq");
                script.act("broker", "reset", ());
                self.policy.resume(script);
            }
            Ending::Disconnect => {
                // A client may linger until its messages are acknowledged.
                only_if(self.flights.is_empty() && self.request.is_none())?;
                script.act("device", "disconnect", ());
                script.act("broker", "expect", "close").checks(&CLOSES);
                script.act("device", "expect", "done");
            }
        }
        match ending {
            Ending::Disconnect => {}
            _ if is_told => drop(script.act("device", "expect", "lost")),
            _ => script.pause(A_MOMENT * 3),
        }
        self.link = None;
        self.inbound.lose_link(self.is_lasting);
        self.lose_calls()
    }

    /// An attempt to connect as last time, which fails.
    pub(super) fn refuse(&mut self, picks: &Move, script: &mut Script) -> Played {
        if self.link.is_some() {
            self.cut(&Move::plain("cut"), script)?;
        }
        let [asked, _] =
            self.connect_fields(&self.settings.clone().unwrap_or_else(|| Move::plain("connect")))?;
        self.settings.get_or_insert_with(|| Move::plain("connect"));
        script.act("device", "connect", asked);
        script.act("broker", "expect", "connect").checks(&CONNECTS);
        turn_down(picks.get(&REFUSAL), script);
        script.act("device", "expect", "done");
        Some(())
    }

    /// Lets a keep-alive and a half pass.
    pub(super) fn idle(&mut self, picks: &Move, script: &mut Script) -> Played {
        only_if(self.settings.as_ref()?.get(&KEEPALIVE) == Keepalive::Brief && self.offer.has("keepalive"))?;
        self.ready_for_call(picks, script)?;
        only_if(self.flights.is_empty() && self.request.is_none())?;
        script
            .act("broker", "expect", fields! { traffic: "$(device.least_keepalive * 1200)ms" })
            .with("within", "$(device.least_keepalive)s")
            .checks(&KEEPS_ALIVE);
        Some(())
    }
}
