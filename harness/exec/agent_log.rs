//! The commands that a device was given in this case, and all that it has said and no step has taken.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::stop::{Deviation, Observed, Stop};
use crate::model::Symptom;
use crate::wire::Value;

/// A reply or an event.
#[derive(Clone)]
pub struct DeviceLine {
    pub value: Value,
    pub at: Instant,
    pub event: usize,
}

impl DeviceLine {
    pub fn text(&self, key: &str) -> String {
        String::from_utf8_lossy(&self.value.member(key).as_bytes().unwrap_or_default()).into_owned()
    }

    pub fn is(&self, verb: &str) -> bool {
        self.value.member("type").as_str() == Some(verb)
    }

    pub fn lacks_memory(&self) -> bool {
        self.is("error") && self.text("kind") == "memory"
    }

    pub fn observed(&self) -> Observed {
        Observed::new(self.value.clone(), self.at, self.event)
    }
}

struct Call {
    seq: u32,
    verb: &'static str,
    /// The scenario knows that the client may decline it, so an error skips nothing.
    may_fail: bool,
    /// Its `hello` leaves the client no reason to decline it.
    is_ordinary: bool,
    reply: Option<DeviceLine>,
}

/// Empty in a case without a device.
#[derive(Default)]
pub struct AgentLog {
    calls: Vec<Call>,
    unread: VecDeque<DeviceLine>,
    /// The client takes commands while earlier ones are unanswered.
    takes_several: bool,
    /// The case is about something that the client lacks, so it is meant to decline.
    expects_declining: bool,
    /// A step has sent it something that it may be unable to hold, to see what it does then.
    expects_overflow: bool,
    has_lacked_memory: bool,
}

impl AgentLog {
    pub fn new(takes_several: bool, expects_declining: bool) -> Self {
        Self { takes_several, expects_declining, ..Self::default() }
    }

    pub fn note_call(&mut self, seq: u32, verb: &'static str, may_fail: bool) {
        self.calls.push(Call { seq, verb, may_fail, is_ordinary: false, reply: None });
    }

    /// `seq` is 0 for what is no reply.
    pub fn note_line(&mut self, seq: u32, line: DeviceLine) {
        self.has_lacked_memory |= line.lacks_memory();
        match self.calls.iter_mut().rfind(|call| call.seq == seq) {
            Some(call) => call.reply = Some(line),
            None => self.unread.push_back(line),
        }
    }

    /// Any call of the case was declined for it.
    pub fn has_lacked_memory(&self) -> bool {
        self.has_lacked_memory
    }

    pub fn expect_overflow(&mut self) {
        self.expects_overflow = true;
    }

    pub fn expects_overflow(&self) -> bool {
        self.expects_overflow
    }

    pub fn let_latest_fail(&mut self) {
        self.calls.last_mut().into_iter().for_each(|call| call.may_fail = true);
    }

    pub fn insist_on_latest(&mut self) {
        self.calls.last_mut().into_iter().for_each(|call| call.is_ordinary = true);
    }

    /// Makes the call before it the latest again.
    pub fn forget_latest(&mut self) {
        self.calls.pop();
    }

    pub fn forget_calls(&mut self) {
        self.calls.clear();
    }

    pub fn latest_verb(&self) -> Option<&'static str> {
        self.calls.last().map(|call| call.verb)
    }

    pub fn latest_reply(&self) -> Option<&DeviceLine> {
        self.calls.last()?.reply.as_ref()
    }

    pub fn latest_error(&self) -> Option<&DeviceLine> {
        self.latest_reply().filter(|reply| reply.is("error"))
    }

    /// The latest call, if it has not returned.
    pub fn unanswered(&self) -> Option<&'static str> {
        self.latest_verb().filter(|_| self.latest_reply().is_none())
    }

    /// The call in which a client that blocks still is.
    pub fn blocked_in(&self) -> Option<&'static str> {
        self.unanswered().filter(|_| !self.takes_several)
    }

    /// A client that cleanly declines a valid request breaks no rule, so the case is skipped. Were that so for an
    /// ordinary one, a broken adapter could skip the whole suite.
    pub fn declined(&self) -> Option<Stop> {
        let call = self.calls.last().filter(|call| !call.may_fail && !self.expects_declining)?;
        let (kind, text) = self.latest_error().map(|error| (error.text("kind"), error.text("text")))?;
        if call.is_ordinary && matches!(kind.as_str(), "invalid" | "unsupported") {
            let expected =
                format!("an ordinary `{}` to be taken, as `hello` has all that it needs", call.verb);
            let symptom = Symptom::CallFails { call: call.verb.into() };
            return Some(Stop::Unsure(Deviation::new(symptom, expected, self.failure()?)));
        }
        matches!(kind.as_str(), "invalid" | "unsupported" | "memory")
            .then(|| Stop::Skip(format!("the client declines this `{}` as {kind}: {text}", call.verb)))
    }

    /// When the client reported a failure or a lost link that no step has taken, and was asked nothing since.
    pub fn gave_up_at(&self) -> Option<Instant> {
        let reply = self.calls.last().filter(|call| !call.may_fail && call.verb != "app")?.reply.as_ref()?;
        let mut later = self.unread.iter().rev().take_while(|line| line.at >= reply.at);
        Some(if reply.is("error") { reply.at } else { later.find(|line| line.is("lost"))?.at })
    }

    /// The latest call's error in words, if it has failed.
    pub fn failure(&self) -> Option<String> {
        let (verb, error) = self.latest_verb().zip(self.latest_error())?;
        Some(format!("`{verb}` ended in an error ({}): {}", error.text("kind"), error.text("text")))
    }

    /// The same as the end of a sentence about what was seen.
    pub fn and_failure(&self) -> String {
        self.failure().map(|failure| format!("; {failure}")).unwrap_or_default()
    }

    pub fn take(&mut self, wanted: impl Fn(&DeviceLine) -> bool) -> Option<DeviceLine> {
        self.unread.remove(self.unread.iter().position(wanted)?)
    }

    pub fn take_message(&mut self, wanted: impl Fn(&Value) -> bool) -> Option<DeviceLine> {
        self.take(|line| line.is("message") && wanted(&line.value))
    }

    /// The client's word that its connection has ended: an event, or the error of its latest call.
    pub fn take_loss(&mut self) -> Option<DeviceLine> {
        let failed = self.latest_error().filter(|error| error.text("kind") != "interrupted").cloned();
        self.take(|line| line.is("lost")).or(failed)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn line(verb: &str, kind: &str) -> DeviceLine {
        let value = Value::map([("type", Value::text(verb)), ("kind", Value::text(kind))]);
        DeviceLine { value, at: Instant::now(), event: 0 }
    }

    #[rstest]
    #[case("memory", false, true)]
    #[case("invalid", false, true)]
    #[case("invalid", true, false)]
    #[case("lost", false, false)]
    fn only_a_clean_refusal_of_a_valid_request_skips(
        #[case] kind: &str,
        #[case] may_fail: bool,
        #[case] skips: bool,
    ) {
        let mut log = AgentLog::default();
        log.note_call(7, "publish", may_fail);
        log.note_line(7, line("error", kind));
        assert_eq!(log.declined().is_some(), skips);
    }

    #[rstest]
    #[case("invalid", false)]
    #[case("unsupported", false)]
    #[case("memory", true)]
    fn an_ordinary_request_is_skipped_only_for_memory(#[case] kind: &str, #[case] skips: bool) {
        let mut log = AgentLog::default();
        log.note_call(7, "connect", false);
        log.insist_on_latest();
        log.note_line(7, line("error", kind));
        assert_eq!(log.declined().map(|stop| matches!(stop, Stop::Skip(_))), Some(skips));
    }

    #[rstest]
    fn a_reply_frees_only_its_own_call(#[values(false, true)] takes_several: bool) {
        let mut log = AgentLog::new(takes_several, false);
        log.note_call(1, "connect", false);
        log.note_call(2, "publish", false);
        log.note_line(1, line("ok", ""));
        assert_eq!(log.blocked_in(), (!takes_several).then_some("publish"));
        log.note_line(2, line("ok", ""));
        assert_eq!(log.blocked_in(), None);
    }

    #[test]
    fn a_loss_that_a_step_has_taken_is_no_longer_giving_up() {
        let mut log = AgentLog::default();
        log.note_call(1, "connect", false);
        log.note_line(1, line("ok", ""));
        log.note_line(0, line("lost", ""));
        assert!(log.gave_up_at().is_some());
        assert!(log.take_loss().is_some());
        assert_eq!(log.gave_up_at(), None);
    }
}
