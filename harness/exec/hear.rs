//! What the device says on its console, and the steps that wait for it.

use std::time::{Duration, Instant};

use super::Stage;
use super::arguments::{Arguments, value_of};
use super::outcome::{Miss, Observed, Outcome, Stop};
use crate::device::DeviceEvent;
use crate::model::Happening;
use crate::scenario::expectation::DeviceExpectation;
use crate::scenario::{Mismatch, Pattern};
use crate::wire::Value;

/// A reply may trail the bytes or the close that the same call caused.
const REPLY_LAG: Duration = Duration::from_millis(500);

/// Every client has room for a packet of this size.
const SMALL_PACKET: usize = 256;

/// A client that has told the application of a failure gets this long to do anything more about it.
const AFTER_GIVING_UP: Duration = Duration::from_millis(750);

pub struct Call {
    pub seq: u32,
    pub verb: &'static str,
    /// The scenario knows that the client may decline it, so an error skips nothing.
    pub may_fail: bool,
    pub reply: Option<Heard>,
}

/// A reply, an event, or a console line, whose `type` is `console`.
#[derive(Clone)]
pub struct Heard {
    pub value: Value,
    pub at: Instant,
    pub event: usize,
}

impl Heard {
    fn text(&self, key: &str) -> String {
        String::from_utf8_lossy(&self.value.member(key).as_bytes().unwrap_or_default()).into_owned()
    }

    fn is(&self, verb: &str) -> bool {
        self.value.member("type").as_str() == Some(verb)
    }

    fn observed(&self) -> Observed {
        Observed::new(self.value.clone(), self.at, self.event)
    }

    fn differs(&self, what: &str, mismatch: &Mismatch) -> Miss {
        let Mismatch { path, expected, seen, .. } = mismatch;
        Miss::new(
            format!("{what} with another {path}"),
            format!("{path}: {expected}"),
            format!("{path}: {seen}"),
        )
        .at(Some(self.event))
    }
}

impl Stage<'_> {
    pub(super) fn hear(&mut self, at: Instant, event: DeviceEvent) {
        let (seq, value, what) = match event {
            DeviceEvent::RigFault(error) => return self.halt = Some(Stop::Rig(error)),
            DeviceEvent::Crashed(how) => {
                let event =
                    self.record.add(at, Happening::Action { text: format!("the firmware crashed: {how}") });
                self.halt.get_or_insert(Stop::Broke(
                    Miss::new("crash", "the firmware to keep running", how).at(Some(event)),
                ));
                return;
            }
            DeviceEvent::Console(text) => {
                let own = text.starts_with("[mqtt-hil]");
                let value = Value::map([
                    ("type", Value::text(if own { "remark" } else { "console" })),
                    ("text", Value::text(&text)),
                ]);
                (0, value, Happening::Console { text })
            }
            DeviceEvent::Agent(line) => {
                (line.seq, value_of(&line), Happening::Agent { text: line.to_string() })
            }
        };
        if !self.has_room(value.member("text").as_bytes().map_or(0, |text| text.len())) {
            return;
        }
        let mut heard = Heard { value, at, event: self.record.add(at, what) };
        self.shown_alive |= heard.is("message");
        // Out of memory over a few bytes, it has misread them; that is an error to it, not a limit of its own.
        if let (true, Value::Map(map)) =
            (heard.is("overflow") && self.largest_sent <= SMALL_PACKET, &mut heard.value)
        {
            map.insert("type".into(), Value::text("lost"));
        }
        if heard.is("overflow") && !self.current.options.invalid {
            self.halt.get_or_insert(Stop::Skip(format!(
                "the message is beyond the client's memory: {}",
                heard.text("text")
            )));
        }
        let Some(driven) = &mut self.driven else { return };
        match driven.calls.iter_mut().rfind(|call| call.seq == seq) {
            Some(call) => call.reply = Some(heard),
            None => driven.heard.push_back(heard),
        }
    }

    fn latest_call(&self) -> Option<&Call> {
        self.driven.as_ref()?.calls.last()
    }

    /// The call in which a client that blocks still is.
    pub(super) fn blocked_in(&self) -> Option<&'static str> {
        self.latest_call()
            .filter(|call| call.reply.is_none() && !self.facts.has("inflight"))
            .map(|call| call.verb)
    }

    /// On a live connection a client may be waiting for an answer that the scenario withholds, which is no fault.
    pub(super) fn hang(&self) -> Option<Miss> {
        let verb = self.blocked_in().filter(|_| self.link_has_ended())?;
        let expected = "the call to return once its connection has ended";
        Some(Miss::new(format!("hangs in {verb}"), expected, "it had not returned when the wait ended"))
    }

    /// A client that cleanly declines a valid request breaks no rule, so the case is skipped.
    pub(super) fn declined(&self) -> Option<Stop> {
        let call = self.latest_call().filter(|call| !call.may_fail)?;
        let reply = call.reply.as_ref().filter(|reply| reply.is("error"))?;
        let kind = reply.text("kind");
        let declines = matches!(kind.as_str(), "invalid" | "unsupported" | "memory") && self.lacks.is_empty();
        declines.then(|| {
            Stop::Skip(format!("the client declines this `{}` as {kind}: {}", call.verb, reply.text("text")))
        })
    }

    /// When the client reported a failure or a lost link that no step has taken, and was asked nothing since.
    fn gave_up_at(&self) -> Option<Instant> {
        let call = self.latest_call().filter(|call| !call.may_fail && call.verb != "app")?;
        let reply = call.reply.as_ref()?;
        let mut events = self.driven.as_ref()?.heard.iter().rev().take_while(|heard| heard.at >= reply.at);
        let report = if reply.is("error") { reply } else { events.find(|heard| heard.is("lost"))? };
        Some(report.at.max(self.current.began))
    }

    /// Nothing is gained by waiting out a deadline for a client that has given up.
    pub(super) fn cut_short(&self, deadline: Instant) -> Instant {
        self.gave_up_at().map_or(deadline, |at| deadline.min(at + self.timing.scaled(AFTER_GIVING_UP)))
    }

    /// Waits for something that the client under test has to do.
    pub(super) async fn wait_on_client<T>(
        &mut self,
        deadline: Instant,
        mut look: impl FnMut(&mut Self) -> Option<T>,
    ) -> Outcome<Option<T>> {
        let or_giving_up =
            |stage: &mut Self| look(stage).map(Some).or_else(|| stage.gave_up_at().map(|_| None));
        match self.wait_for(deadline, or_giving_up).await? {
            Some(None) => self.wait_for(self.cut_short(deadline), look).await,
            found => Ok(found.flatten()),
        }
    }

    pub(super) async fn await_excuse(&mut self) -> Outcome<()> {
        let replied =
            |stage: &mut Self| stage.latest_call().is_none_or(|call| call.reply.is_some()).then_some(());
        self.wait_for(Instant::now() + self.timing.scaled(REPLY_LAG), replied).await?;
        self.declined().map_or(Ok(()), Err)
    }

    /// The end of a sentence about what was seen, if the latest call has failed.
    pub(super) fn last_reply(&self) -> String {
        let failed = self
            .latest_call()
            .and_then(|call| Some((call.verb, call.reply.as_ref().filter(|reply| reply.is("error"))?)));
        failed.map_or_else(String::new, |(verb, reply)| {
            format!("; `{verb}` ended in an error ({}): {}", reply.text("kind"), reply.text("text"))
        })
    }

    fn take_heard(&mut self, wanted: impl Fn(&Heard) -> bool) -> Option<Heard> {
        let heard = &mut self.driven.as_mut()?.heard;
        heard.remove(heard.iter().position(wanted)?)
    }

    pub(super) fn take_message(&mut self, wanted: impl Fn(&Value) -> bool) -> Option<Heard> {
        self.take_heard(|heard| heard.is("message") && wanted(&heard.value))
    }

    pub(super) async fn expect_of_device(&mut self, expectation: &DeviceExpectation) -> Outcome {
        let choices = match expectation {
            DeviceExpectation::AnyOf(choices) => &choices[..],
            single => std::slice::from_ref(single),
        };
        if self.is_release() && !choices.iter().any(|choice| matches!(choice, DeviceExpectation::Console(_)))
        {
            let only_waits = self.current.options.checks.is_empty() && !self.current.saves;
            return if only_waits { Ok(Observed::NOTHING) } else { Err(Stop::Skip("needs an agent".into())) };
        }
        self.require(matches!(expectation, DeviceExpectation::Console(_)), "console")?;
        if let DeviceExpectation::Nothing = expectation {
            return self.no_message().await;
        }
        let look = |stage: &mut Self| {
            let mut found = choices.iter().filter_map(|choice| stage.look_for(choice));
            let first = found.next()?;
            Some(if first.is_ok() { first } else { found.find(Result::is_ok).unwrap_or(first) })
        };
        let found = match expectation {
            DeviceExpectation::Message(_) => self.wait_on_client(self.deadline(), look).await?,
            _ => self.wait_for(self.deadline(), look).await?,
        };
        if let Some(outcome) = found {
            return outcome;
        }
        if let Some(hang) = self.hang().filter(|_| !matches!(expectation, DeviceExpectation::Console(_))) {
            return Err(Stop::Broke(hang));
        }
        let symptom = match choices[0] {
            DeviceExpectation::Message(_) => "no message for the application".to_owned(),
            DeviceExpectation::Lost => "lost connection not reported".to_owned(),
            DeviceExpectation::Console(_) => "no such console line".to_owned(),
            _ => format!("`{}` does not return", self.latest_call().map_or("the call", |call| call.verb)),
        };
        Err(Stop::Missed(Miss::new(
            symptom,
            expectation,
            format!("nothing within {}{}", self.waited(), self.last_reply()),
        )))
    }

    fn look_for(&mut self, expectation: &DeviceExpectation) -> Option<Outcome> {
        match expectation {
            DeviceExpectation::Reply { ok, fields } => {
                let call = self.latest_call()?;
                let (verb, reply) = (call.verb, call.reply.clone()?);
                if *ok == Some(true)
                    && let Some(skip) = self.declined()
                {
                    return Some(Err(skip));
                }
                self.driven.as_mut()?.calls.last_mut()?.may_fail |= *ok != Some(true);
                let miss = match fields.check(&reply.value) {
                    _ if *ok == Some(true) && !reply.is("ok") => {
                        Miss::new(format!("`{verb}` fails"), expectation, self.last_reply().split_off(2))
                    }
                    _ if *ok == Some(false) && reply.is("ok") => {
                        Miss::new(format!("`{verb}` succeeds"), expectation, "it reported success")
                    }
                    Ok(()) => return Some(Ok(reply.observed())),
                    Err(mismatch)
                        if reply.value.member(&mismatch.path).is_null() && !mismatch.path.contains('.') =>
                    {
                        return Some(Err(Stop::Skip(format!("the agent does not report {}", mismatch.path))));
                    }
                    Err(mismatch) => reply.differs("a reply", &mismatch),
                };
                self.last_taken = Some(reply.observed());
                Some(Err(Stop::Differed(miss.at(Some(reply.event)))))
            }
            DeviceExpectation::Message(pattern) => {
                self.take_message(|_| true).map(|message| self.hold_message(&message, pattern))
            }
            DeviceExpectation::Lost => {
                let failed = self
                    .latest_call()
                    .and_then(|call| call.reply.clone())
                    .filter(|reply| reply.is("error") && reply.text("kind") != "interrupted");
                self.take_heard(|heard| heard.is("lost")).or(failed).map(|heard| Ok(heard.observed()))
            }
            DeviceExpectation::Console(regex) => {
                // Lines are read in order, and one that came before `since` is stale.
                let not_before = self.current.options.since.as_ref().map(|_| self.current.origin);
                let line =
                    std::iter::from_fn(|| self.take_heard(|heard| heard.is("console"))).find(|line| {
                        Some(line.at) >= not_before && regex.is_match(line.text("text").as_bytes())
                    })?;
                let (mut observed, text) = (line.observed(), line.text("text"));
                if let (Value::Map(map), Some(groups)) =
                    (&mut observed.value, regex.captures(text.as_bytes()))
                {
                    let group = |name: &str| {
                        groups.name(name).map(|found| bytes::Bytes::copy_from_slice(found.as_bytes())).into()
                    };
                    map.extend(regex.capture_names().flatten().map(|name| (name.to_owned(), group(name))));
                }
                Some(Ok(observed))
            }
            DeviceExpectation::Nothing | DeviceExpectation::AnyOf(_) => None,
        }
    }

    fn hold_message(&mut self, message: &Heard, pattern: &Pattern) -> Outcome {
        for (name, _) in &pattern.fields {
            self.require(name == "properties", "properties")?;
            if message.value.member(name).is_null() {
                return Err(Stop::Skip(format!("the agent does not report a message's {name}")));
            }
        }
        self.last_taken = Some(message.observed());
        pattern
            .check_value(&message.value)
            .map(|()| message.observed())
            .map_err(|mismatch| Stop::Differed(message.differs("a message", &mismatch)))
    }

    async fn no_message(&mut self) -> Outcome {
        self.catch_up();
        let usable =
            |stage: &Self| stage.actors.get("broker").copied().filter(|&id| stage.peers[id].is_in_step());
        let mut shown = Ok(());
        if let Some(id) = usable(self) {
            shown = self.show_working(id).await;
        }
        if usable(self).is_none() && matches!(shown, Ok(()) | Err(Stop::Missed(_))) {
            shown = self.hear_out().await;
        }
        match self.take_message(|_| true) {
            Some(message) => {
                let seen =
                    format!("{} on {}", message.value.member("payload"), message.value.member("topic"));
                Err(Stop::Missed(
                    Miss::new("unwanted message", DeviceExpectation::Nothing, seen).at(Some(message.event)),
                ))
            }
            None => shown.map(|()| Observed::NOTHING).map_err(|stop| stop.in_set_up("the marker")),
        }
    }

    /// With no connection to carry a marker, the agent's answer to a later command shows that it has had its say.
    async fn hear_out(&mut self) -> Outcome<()> {
        self.sleep(self.timing.scaled(REPLY_LAG / 2)).await?;
        self.call("status", &Arguments::default()).await.map(drop)
    }

    /// A command of the harness's own. It waits for the reply, and leaves the scenario's latest call the latest.
    pub(super) async fn call(&mut self, verb: &'static str, keys: &Arguments) -> Outcome<Heard> {
        self.command(verb, keys).await?;
        let reply =
            self.wait_for(self.patient_deadline(), |stage| stage.latest_call()?.reply.clone()).await?;
        let silent = || Stop::Broke(Miss::new("stops answering", format!("an answer to `{verb}`"), "none"));
        let reply = reply.ok_or_else(silent)?;
        self.driven()?.calls.pop();
        Ok(reply)
    }
}
