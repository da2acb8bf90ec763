//! What an actor waits for, as lines of Python.

use std::time::Duration;

use itertools::Itertools;

use super::writer::Writer;
use super::{Written, python, unfit};
use crate::scenario::expectation::{Expectation, Marker, Receipt, Until};
use crate::scenario::{Draft, Pattern};
use crate::wire::Kind;

/// For the person who has to make the application act.
const AFTER_ASKING: Duration = Duration::from_secs(60);
/// A marker that may overtake is followed by this many seconds of quiet, and a device gets this long in place of one.
const QUIET: f64 = 0.3;
const DEVICE_QUIET: f64 = 1.0;

impl Writer<'_> {
    /// The seconds that are left of a period, which counts from the step's `since`.
    fn left_of(&mut self, period: Duration) -> String {
        match self.options.since.clone() {
            Some(name) => format!("{} - since({})", period.as_secs_f64(), self.values.variable(&name)),
            None => period.as_secs_f64().to_string(),
        }
    }

    fn latest(&self) -> Option<Duration> {
        let grace = self.options.grace.unwrap_or(Duration::from_millis(self.setting.grace_ms));
        self.options.within.map(|within| within + grace)
    }

    /// The seconds that the step waits, if that is not the usual time.
    pub fn seconds(&mut self) -> Option<String> {
        match (self.latest(), self.options.after) {
            _ if self.asked.is_some() => Some(AFTER_ASKING.as_secs().to_string()),
            (Some(latest), _) => Some(self.left_of(latest)),
            (None, Some(after)) => Some(format!("PATIENCE + {}", after.as_secs_f64())),
            (None, None) => None,
        }
    }

    /// The same, as a last argument.
    pub fn limit(&mut self) -> String {
        self.seconds().map(|seconds| format!(", seconds={seconds}")).unwrap_or_default()
    }

    /// A call that gives what the step sees, with the step's name for that and its timers.
    pub fn observe(&mut self, call: String) -> Written {
        let asked = self.asked.take();
        let timed =
            self.options.since.clone().filter(|_| self.options.after.is_some() || self.latest().is_some());
        let name = self.save.take().or(timed.is_some().then(|| "came".into()));
        let line = name.as_ref().map_or(call.clone(), |name| format!("{name} = {call}"));
        self.judged(|writer| {
            match asked.filter(|_| writer.failed.is_some()) {
                // An application that was never made to act must not pass for one that failed to.
                Some(asked) => {
                    let question = python::text(&format!("Nothing came. Was this done: {asked}?"));
                    writer.line("try:");
                    writer.line(format!("    {line}"));
                    writer.line("except Missing:");
                    writer.line(format!("    if not confirm({question}):"));
                    writer.line("        finish(2, \"Could not tell.\")");
                    writer.line("    raise");
                }
                None => writer.line(line),
            }
            if let Some((start, name)) = timed.zip(name) {
                let early =
                    writer.options.after.unwrap_or_default().saturating_sub(Duration::from_millis(50));
                let earliest = if writer.options.after.is_some() { early.as_secs_f64() } else { -1e6 };
                let latest = writer.latest().map_or(1e6, |latest| latest.as_secs_f64());
                let start = writer.values.variable(&start);
                writer.line(format!("on_time({name}, {start}, {earliest}, {latest})"));
            }
            Ok(())
        })
    }

    /// A call that watches for a time, and sees nothing.
    fn watch(&mut self, call: String) -> Written {
        self.save_moment();
        self.judged(|writer| {
            writer.line(call);
            Ok(())
        })
    }

    fn patterns<'p>(&self, patterns: impl IntoIterator<Item = &'p Pattern>) -> Written<Vec<String>> {
        patterns.into_iter().map(|pattern| self.values.stand_ins.pattern(pattern)).collect()
    }

    pub fn expect(&mut self, actor: &str, expectation: &Expectation) -> Written {
        match expectation {
            Expectation::NoConnection(period) => {
                let seconds = self.left_of(*period);
                return self.watch(format!("no_connection({seconds})"));
            }
            Expectation::Packet(pattern) | Expectation::Next(pattern)
                if self.faces_device() && pattern.kind == Kind::Connect =>
            {
                self.take_connection()?
            }
            _ => {}
        }
        let (link, limit) = (self.link(actor)?, self.limit());
        match expectation {
            Expectation::Packet(pattern) => {
                let (kind, fields) = (pattern.kind.name(), self.values.stand_ins.fields(&pattern.fields)?);
                self.observe(format!("expect({link}, \"{kind}\", {fields}{limit})"))
            }
            Expectation::Next(pattern) => {
                let any = match pattern.kind {
                    Kind::Pingreq | Kind::Pingresp => "{}",
                    _ => "is_no_ping",
                };
                let wanted = self.values.stand_ins.pattern(pattern)?;
                self.observe(format!("check(due({link}, {any}{limit}), {wanted})"))
            }
            Expectation::Close => self.expect_close(&link),
            Expectation::AnyOf(choices) => self.any_of(&link, choices, limit),
            Expectation::AllOf(patterns) => {
                let wanted = self.patterns(patterns)?.join(", ");
                self.observe(format!("expect_all({link}, [{wanted}], False{limit})"))
            }
            Expectation::Silence(period) => {
                let seconds = self.left_of(*period);
                self.watch(format!("absent({link}, is_no_ping, {seconds})"))?;
                self.watch(format!("stays_open({link}, 0)"))
            }
            Expectation::Open(period) => {
                let seconds = self.left_of(*period);
                self.save_moment();
                self.judged(|writer| {
                    writer.line(format!("stays_open({link}, {seconds})"));
                    writer.show_working(actor)
                })
            }
            Expectation::Traffic(period) => {
                let (seconds, gap) = (self.left_of(*period), self.latest().unwrap_or(self.steps.patience));
                self.watch(format!("keeps_talking({link}, {seconds}, {})", gap.as_secs_f64()))
            }
            Expectation::Nothing(marker) => self.nothing(actor, marker, "is_no_ping"),
            _ => unfit("it is about how a connection opens, which a script does not look into"),
        }
    }

    pub fn expect_close(&mut self, link: &str) -> Written {
        let limit = self.limit();
        self.observe(format!("closes({link}{limit})"))?;
        self.refuse_acknowledgement(link)
    }

    fn refuse_acknowledgement(&mut self, link: &str) -> Written {
        if self.was_acknowledged() { self.watch(format!("unacknowledged({link})")) } else { Ok(()) }
    }

    fn any_of(&mut self, link: &str, choices: &[Expectation], mut limit: String) -> Written {
        let mut wanted = Vec::new();
        for choice in choices {
            wanted.push(match choice {
                Expectation::Packet(pattern) => self.values.stand_ins.pattern(pattern)?,
                Expectation::Silence(period) => {
                    limit = format!(", seconds={}", self.left_of(*period));
                    "{\"type\": \"silence\"}".into()
                }
                _ => "{\"type\": \"close\"}".into(),
            });
        }
        self.observe(format!("expect_any({link}, [{}]{limit})", wanted.join(", ")))?;
        self.refuse_acknowledgement(link)
    }

    pub fn await_match(&mut self, actor: &str, pattern: &Pattern) -> Written {
        let (link, limit) = (self.link(actor)?, self.limit());
        let wanted = self.values.stand_ins.pattern(pattern)?;
        self.observe(format!("due({link}, {wanted}{limit})"))
    }

    pub fn receive(&mut self, actor: &str, receipt: &Receipt) -> Written {
        let (link, limit) = (self.link(actor)?, self.limit());
        match receipt {
            Receipt::Nothing(marker) => self.nothing(actor, marker, "{\"type\": \"publish\"}"),
            Receipt::AnyOrder(patterns) => {
                let wanted = self.patterns(patterns)?.join(", ");
                self.observe(format!("expect_all({link}, [{wanted}], True{limit})"))
            }
            Receipt::InOrder(patterns) => {
                let each: Vec<_> =
                    patterns.iter().map(|it| self.values.stand_ins.fields(&it.fields)).try_collect()?;
                let one =
                    |fields: &str| format!("complete({link}, expect({link}, \"publish\", {fields}{limit}))");
                self.observe(match &each[..] {
                    [only] => one(only),
                    _ => format!("[{} for item in [{}]]", one("item"), each.join(", ")),
                })
            }
        }
    }

    pub fn collect(&mut self, actor: &str, pattern: &Pattern, until: &Until) -> Written {
        let (link, wanted) = (self.link(actor)?, self.values.stand_ins.pattern(pattern)?);
        let end = match until {
            Until::Elapsed(period) => self.left_of(*period),
            Until::Marker(marker) => self.send_marker(actor, marker)?,
        };
        self.observe(format!("gather({link}, {wanted}, {end})"))
    }

    fn nothing(&mut self, actor: &str, marker: &Marker, counts: &str) -> Written {
        let link = self.link(actor)?;
        if self.faces_device() {
            return self.watch(format!("absent({link}, {counts}, {DEVICE_QUIET})"));
        }
        // What has come already is a fault even if the marker never does.
        if self.failed.is_some() {
            self.watch(format!("absent({link}, {counts}, 0)"))?;
        }
        let end = self.send_marker(actor, marker)?;
        self.watch(format!("check(gather({link}, {counts}, {end}), [])"))
    }

    /// Returns the arguments that tell `gather` when to stop.
    fn send_marker(&mut self, actor: &str, marker: &Marker) -> Written<String> {
        if self.faces_device() {
            return Ok(DEVICE_QUIET.to_string());
        }
        self.markers += 1;
        let payload = bytes::Bytes::from(format!("marker{}", self.markers));
        let own = format!("{}{}m/{actor}", self.setting.topic_prefix, self.recorded.normalise.ns);
        let topic = marker.topic.clone().unwrap_or_else(|| own.into());
        self.line("# A marker message shows when all that was on its way has come.");
        self.aside(|writer| {
            if marker.topic.is_none()
                && !std::mem::replace(&mut writer.state(actor).has_marker_subscription, true)
            {
                let subscribe = Draft::plain(Kind::Subscribe).with("filter", topic.clone());
                writer.exchange(actor, &subscribe.with("qos", marker.qos))?;
            }
            let publish = Draft::plain(Kind::Publish).with("topic", topic).with("payload", payload.clone());
            writer.exchange(marker.from.as_deref().unwrap_or(actor), &publish.with("qos", marker.qos))
        })?;
        let is_ordered = marker.from.is_some() && marker.topic.is_some();
        let quiet = marker.quiet.map_or(if is_ordered { 0.0 } else { QUIET }, |quiet| quiet.as_secs_f64());
        Ok(format!("{quiet}, {}", python::bytes(&payload)))
    }
}
