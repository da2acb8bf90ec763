//! The steps that a model writes for a session, and the ordinary scenario that they make.

use std::time::Duration;

use itertools::Itertools;

use super::demand::Demand;
use super::fields::{Absent, Fields, Written, text};
use super::moves::{Move, Played};
use crate::model::Mode;
use crate::scenario::{Assertion, Scenario, Step, StepBody, Template};
use crate::spec::Role;
use crate::wire::Version;

/// How a session gets past what no packet acknowledges, such as a reset that the subject has to notice.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// With short pauses and other cheap signs. What fails so is only a suspect.
    Brisk(Duration),
    /// With pauses that leave no doubt. A found scenario is written so.
    Careful(Duration),
}

/// What a subject had to cope with when a step was taken. It may legally have less room than that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// It has to send a message while so many others are unacknowledged.
    Unacknowledged(usize),
    /// It has to take so many messages that are not yet completed.
    Open(usize),
}

#[derive(Clone)]
pub struct Line {
    step: Step,
    /// The move that wrote it.
    pub origin: usize,
    pub demand: Option<&'static Demand>,
    pub load: Option<Load>,
    /// No later step rests on it.
    is_aside: bool,
    /// The first line of its loop, and how often that runs.
    repeat: Option<(usize, usize)>,
}

impl Line {
    pub fn checks(&mut self, demand: &'static Demand) -> &mut Self {
        self.demand = Some(demand);
        self
    }

    pub fn saved_as(&mut self, name: &str) -> &mut Self {
        self.step.save = Some(name.to_owned());
        self
    }

    pub fn with(&mut self, option: &str, value: impl Written) -> &mut Self {
        self.step.options.extend(value.written().map(|value| (option.to_owned(), value)));
        self
    }

    pub fn under(&mut self, load: Load) -> &mut Self {
        self.load = Some(load);
        self
    }

    pub fn aside(&mut self) -> &mut Self {
        self.is_aside = true;
        self
    }
}

#[derive(Clone)]
pub struct Script {
    pub role: Role,
    mode: Mode,
    pub version: Version,
    pace: Pace,
    pub moves: Vec<Move>,
    pub lines: Vec<Line>,
    /// For a message's number, why it must not come (again). The last entry holds.
    bans: Vec<(u32, &'static Demand)>,
}

pub struct Mark(usize, usize);

impl Script {
    pub fn new(role: Role, mode: Mode, version: Version, pace: Pace) -> Self {
        Self { role, mode, version, pace, moves: Vec::new(), lines: Vec::new(), bans: Vec::new() }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.lines.len(), self.bans.len())
    }

    pub fn roll_back(&mut self, Mark(lines, bans): Mark) {
        self.lines.truncate(lines);
        self.bans.truncate(bans);
    }

    pub fn is_careful(&self) -> bool {
        matches!(self.pace, Pace::Careful(_))
    }

    fn add(&mut self, step: Step) -> &mut Line {
        let origin = self.moves.len();
        self.lines.push_mut(Line { step, origin, demand: None, load: None, is_aside: false, repeat: None })
    }

    pub fn act(&mut self, actor: &str, verb: &str, arguments: impl Written) -> &mut Line {
        let what = match arguments.written() {
            Some(arguments) => Template::map([(verb, arguments)]),
            None => text(verb),
        };
        let mut step = Step::act(actor, verb, verb);
        if let StepBody::Act { what: own, .. } = &mut step.body {
            *own = what;
        }
        self.add(step)
    }

    pub fn wait(&mut self, period: Duration) {
        self.add(Step::new(StepBody::Wait(text(&humantime::format_duration(period).to_string()))));
    }

    /// Gives the subject time for something that it will not acknowledge.
    pub fn pause(&mut self, at_least: Duration) {
        let (Pace::Brisk(period) | Pace::Careful(period)) = self.pace;
        self.wait(period.max(at_least));
    }

    /// Matches fields of the packet that was saved under that name.
    pub fn assert(&mut self, saved: &str, fields: Fields) -> &mut Line {
        let assertions = fields.0.into_iter().map(|(field, matcher)| {
            let path = format!("{saved}.{field}");
            Assertion { value: text(&format!("${path}")), text: path, matcher: Some(matcher) }
        });
        self.add(Step::new(StepBody::Assert(assertions.collect())))
    }

    pub fn assert_that(&mut self, expression: &str) -> &mut Line {
        let written = format!("$({expression})");
        let assertion = Assertion { value: text(&written), text: written, matcher: None };
        self.add(Step::new(StepBody::Assert(vec![assertion])))
    }

    pub fn skip_if(&mut self, expression: &str, reason: &str) {
        let mut step = Step::new(StepBody::Skip(text(reason)));
        step.when = Some(text(&format!("$({expression})")));
        self.add(step);
    }

    /// The steps that `body` writes run that many times, with `$n` counting from 1.
    pub fn repeat(&mut self, times: usize, body: impl FnOnce(&mut Self) -> Played) -> Played {
        let first = self.lines.len();
        body(self)?;
        let repeat = (times > 1).then_some((first, times));
        self.lines[first..].iter_mut().for_each(|line| line.repeat = repeat);
        Some(())
    }

    pub fn ban(&mut self, message: u32, why: &'static Demand) {
        self.bans.push((message, why));
    }

    pub fn why_banned(&self, message: u32) -> Option<&'static Demand> {
        self.bans.iter().rfind(|(number, _)| *number == message).map(|(_, why)| *why)
    }

    /// Only the lines that lead up to that one, which alone checks anything.
    pub fn up_to(&self, last: usize, demand: &'static Demand) -> Self {
        let in_its_loop = |line: &Line| line.repeat.is_some() && line.repeat == self.lines[last].repeat;
        let mut lines = Vec::new();
        for (at, line) in self.lines.iter().enumerate() {
            if at == last {
                lines.push(Line { demand: Some(demand), ..line.clone() });
            } else if !line.is_aside && (at < last || in_its_loop(line)) {
                lines.push(Line { demand: None, ..line.clone() });
            }
        }
        Self { lines, ..self.clone() }
    }

    /// For a fault that no step checks: up to the first check after it has shown, and without the asides before.
    pub fn around(&self, failing: usize) -> Self {
        let is_last = |at: &usize| {
            self.lines[*at].demand.is_some() && !self.lines[*at].is_aside && self.lines[*at].repeat.is_none()
        };
        let last = (failing..self.lines.len()).find(is_last).unwrap_or(self.lines.len());
        let lines = self
            .lines
            .iter()
            .enumerate()
            .filter(|(at, line)| *at <= last && (*at >= failing || !line.is_aside));
        let mut script = Self { lines: lines.map(|(_, line)| line.clone()).collect(), ..self.clone() };
        // What a call sends may come after its reply.
        let last = script.lines.last().map(|line| &line.step.body);
        if matches!(last, Some(StepBody::Act { actor, .. }) if actor == "device") {
            script.pause(Duration::ZERO);
        }
        script
    }

    pub fn without_unused_names(mut self) -> Self {
        let text = self.scenario("session", "A session").to_string();
        for line in &mut self.lines {
            line.step.save.take_if(|name| !text.contains(&format!("{name}.")));
        }
        self
    }

    /// A loop counts, and so does each step in it.
    pub fn steps(&self) -> usize {
        self.lines.len() + self.lines.iter().filter_map(|line| line.repeat).dedup().count()
    }

    /// Each step has its line's place, from 1, for the line of its file.
    pub fn scenario(&self, id: &str, title: &str) -> Scenario {
        let step = |(at, line): (usize, &Line)| {
            let mut step = line.step.clone();
            step.at.line = at as u32 + 1;
            let rule = line.demand.map(|demand| text(demand.rule(self.version)));
            step.options.extend(rule.map(|rule| ("checks".to_owned(), rule)));
            step
        };
        let mut steps = Vec::new();
        for (repeat, lines) in &self.lines.iter().enumerate().chunk_by(|(_, line)| line.repeat) {
            match repeat {
                None => steps.extend(lines.map(step)),
                Some((_, times)) => steps.push(Step::new(StepBody::Group {
                    each: Some(("n".to_owned(), text(&format!("1..{times}")))),
                    steps: lines.map(step).collect(),
                })),
            }
        }
        let mut scenario = Scenario::new(id, title, self.role, steps);
        scenario.title = text(title);
        (scenario.versions, scenario.modes, scenario.racy) = (vec![self.version], vec![self.mode], true);
        scenario
    }
}

/// The value, or that the field is absent.
pub fn or_absent(value: impl Written) -> Option<Template> {
    value.written().or_else(|| Absent.written())
}
