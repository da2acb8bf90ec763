//! Walks a scenario as far as its fault, and writes each step as Python.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use itertools::Itertools;

use super::fault::{Fault, Sign, raised_by};
use super::live::{Values, reads_announced};
use super::{Written, python, unfit};
use crate::model::{CaseResult, Finding, Setting, Verdict};
use crate::scenario::action::Action;
use crate::scenario::{
    Assertion, Case, Draft, Expr, Facts, Options, Rows, Step, StepBody, Template, duration, is_true,
    iterations,
};
use crate::spec::Role;
use crate::wire::{Kind, Value, Version};

const MOST_LINES: usize = 600;
const MOST_BYTES: usize = 48 << 10;
/// A loop of up to so many turns reads better written out.
const FEW_TURNS: usize = 2;

/// The part of a script that is the case's own.
#[derive(Default)]
pub struct Steps {
    pub lines: Vec<String>,
    /// Clears what the steps leave on a broker.
    pub tidy: Option<String>,
    /// What a device's application must do, in order.
    pub told: Vec<String>,
    pub needs: Vec<String>,
    pub disturbing: bool,
    pub patience: Duration,
}

/// What is known of an actor's present connection.
#[derive(Default)]
pub struct LinkState {
    pub last_id: u16,
    pub has_written: bool,
    pub has_marker_subscription: bool,
    /// It has sent part of a packet, so that a ping would be read as the rest.
    pub is_out_of_step: bool,
}

pub struct Writer<'a> {
    pub case: &'a Case,
    pub recorded: &'a CaseResult,
    pub setting: &'a Setting,
    pub facts: Arc<Facts>,
    pub values: Values,
    pub links: HashMap<String, LinkState>,
    pub retained: BTreeSet<Bytes>,
    pub markers: usize,
    /// How many loops of the script's are open.
    pub loops: usize,
    /// What the application has been asked to do, with no sign yet that it has.
    pub asked: Option<String>,
    /// Of the step that is being written: its options, the variable that it saves to, and its finding.
    pub options: Options,
    pub save: Option<String>,
    pub failed: Option<&'a Finding>,
    pub steps: Steps,
    fault: &'a Fault<'a>,
    /// The findings' steps, by their order.
    targets: Vec<(usize, &'a Finding)>,
    writes_loops: bool,
    depth: usize,
    /// How many loops of the scenario's are open, written out or not.
    repeating: usize,
    work: usize,
}

/// A script that asks the broker for its limits fits any broker, and one with loops is short. Not every case allows it.
pub fn write(case: &Case, recorded: &CaseResult, setting: &Setting, fault: &Fault) -> Written<Steps> {
    let attempt = |asks_broker, writes_loops| {
        Writer::new(case, recorded, setting, fault, asks_broker, writes_loops)?.write()
    };
    attempt(true, true)
        .or_else(|_| attempt(true, false))
        .or_else(|_| attempt(false, true))
        .or_else(|_| attempt(false, false))
}

fn from_json(json: &serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::String(text) => Value::written(text, false),
        Json::Array(items) => Value::List(items.iter().map(from_json).collect()),
        Json::Object(map) => Value::map(map.iter().map(|(key, value)| (key.as_str(), from_json(value)))),
        other => other.as_bool().map(Value::Bool).or(other.as_i64().map(Value::Int)).into(),
    }
}

fn every_step(steps: &[Step]) -> Vec<&Step> {
    let mut all = Vec::new();
    for step in steps {
        all.push(step);
        if let StepBody::Group { steps, .. } = &step.body {
            all.extend(every_step(steps));
        }
    }
    all
}

fn step_of<'s>(steps: &'s [Step], finding: &Finding) -> Option<&'s Step> {
    let line = finding.source.as_ref()?.line;
    let on_line = every_step(steps).into_iter().filter(|step| step.at.line == line).collect_vec();
    let is_at_column = |step: &&Step| finding.step.as_ref().is_some_and(|text| text.column == step.column);
    on_line.iter().copied().exactly_one().ok().or_else(|| on_line.iter().copied().rfind(is_at_column))
}

impl<'a> Writer<'a> {
    fn new(
        case: &'a Case,
        recorded: &'a CaseResult,
        setting: &'a Setting,
        fault: &'a Fault<'a>,
        asks_broker: bool,
        writes_loops: bool,
    ) -> Written<Self> {
        let value = |name: &str| setting.values.get(name).map(from_json).unwrap_or_default();
        let capabilities = setting.capabilities.iter().cloned().collect();
        let (broker, device, rig) = (value("broker"), value("device"), value("rig"));
        let facts = Arc::new(Facts { capabilities, broker, device, rig, ..Facts::default() });
        let scope = case.scope_at(
            recorded.started,
            &format!("{}{}", setting.topic_prefix, recorded.normalise.ns),
            facts.clone(),
        )?;
        // A broker is found dead only after the case, so any of its steps may have killed it.
        let is_broker_dead = fault.sign == Sign::Death && case.scenario.subject == Role::Broker;
        let order_of = |finding: &Finding| match is_broker_dead {
            true => Some(usize::MAX),
            false => step_of(&case.scenario.steps, finding).map(|step| step.order),
        };
        let targets = fault.findings.iter().map(|&finding| Some((order_of(finding)?, finding)));
        let Some(targets) = targets.collect() else { return unfit("its fault belongs to none of its steps") };
        Ok(Self {
            case,
            recorded,
            setting,
            facts,
            values: Values::new(scope, asks_broker && case.version == Version::V5),
            links: HashMap::new(),
            retained: BTreeSet::new(),
            markers: 0,
            loops: 0,
            asked: None,
            options: Options::default(),
            save: None,
            failed: None,
            steps: Steps { patience: Duration::from_millis(setting.patience_ms), ..Steps::default() },
            fault,
            targets,
            writes_loops,
            depth: 0,
            repeating: 0,
            work: 0,
        })
    }

    pub fn faces_device(&self) -> bool {
        self.case.scenario.subject == Role::Device
    }

    fn write(mut self) -> Written<Steps> {
        let scenario = &self.case.scenario;
        if scenario.tap {
            return unfit("it needs a real broker behind the device");
        }
        if self.faces_device() && self.recorded.connections.iter().any(|link| link.transport != "tcp") {
            return unfit("the device speaks TLS or WebSocket in it, and a script serves only plain TCP");
        }
        if let Some(lack) = self.case.lacks(&self.values.scope)?.first().filter(|_| !self.faces_device()) {
            return unfit(format!(
                "it holds only for a broker without {lack}, which a script cannot make sure of"
            ));
        }
        self.steps.needs = self.case.needs(&self.values.scope)?;
        self.steps.disturbing = scenario.disturbing;
        for (name, template) in &scenario.definitions {
            if self.values.is_live(template) {
                self.assign(name, template)?;
            }
        }
        if self.fault.sign == Sign::Death && !self.faces_device() {
            self.line("# The broker must be alive to begin with.");
            self.greet_and_leave()?;
            self.block("with contextlib.suppress(Missing, OSError):".into(), |it| it.walk(&scenario.steps))?;
        } else {
            self.walk(&scenario.steps)?;
        }
        match self.fault.sign {
            Sign::Step if self.steps.lines.iter().any(|line| line.trim().starts_with("with fault(")) => {}
            Sign::Step => return unfit("the step that failed is not one that a script can judge"),
            Sign::Packet(_) => self.line("pause(0.5)"),
            Sign::Death => self.look_for_life(self.fault.findings[0])?,
        }
        self.ask_for_limits()?;
        self.write_tidy()?;
        if self.steps.lines.iter().any(|line| python::StandIns::are_in(line.as_bytes())) {
            return unfit("a step uses an answer in a way that a script cannot");
        }
        Ok(self.steps)
    }

    /// Where the case rests on the limits that a broker announces, the script first asks for them.
    fn ask_for_limits(&mut self) -> Written {
        let sets = self.case.scenario.matrix.iter().flat_map(|dimension| &dimension.sets);
        let rows = sets.flat_map(|set| match &set.rows {
            Rows::Listed(rows) => rows.iter().collect(),
            Rows::Named(rows) => rows.iter().map(|(_, row)| row).collect(),
            Rows::Range(_) => Vec::new(),
        });
        let is_in_matrix = rows.into_iter().any(reads_announced);
        let mut limits =
            if let Value::Map(map) = &self.facts.broker { map.clone() } else { Default::default() };
        limits.retain(|name, _| name != "user" && name != "password");
        let are_fixed = (is_in_matrix || !self.values.asks_broker) && !limits.is_empty();
        let is_read = self.steps.lines.iter().any(|line| line.contains("announced") && !line.contains("# "));
        if self.case.version != Version::V5 || !is_read && !are_fixed {
            return Ok(());
        }
        let (rest, probe) = (std::mem::take(&mut self.steps.lines), self.values.actor("probe"));
        self.line("# The case rests on the limits that the broker announces.");
        (self.options, self.save, self.failed) = (Options::default(), Some("announced".into()), None);
        self.links.remove("probe");
        self.connect("probe", &Draft::plain(Kind::Connect))?;
        self.line("announced = announced[\"properties\"]");
        self.line(format!("leave({probe})"));
        if are_fixed {
            let limits = self.values.stand_ins.value("", &Value::Map(limits))?;
            self.line(format!("check({{\"maximum_qos\": 2, **announced}}, {limits})"));
        }
        self.steps.lines.extend(rest);
        Ok(())
    }

    fn write_tidy(&mut self) -> Written {
        let topics = std::mem::take(&mut self.retained);
        if topics.is_empty() || self.faces_device() {
            return Ok(());
        }
        let (_, connect) = self.packet("tidy", &Draft::plain(Kind::Connect))?;
        let mut clears = Vec::new();
        for topic in topics.into_iter().filter(|topic| !python::StandIns::are_in(topic)) {
            let clear = Draft::plain(Kind::Publish).with("topic", topic).with("retain", true);
            clears.push(self.packet("tidy", &clear)?.1);
        }
        self.steps.tidy = Some(format!("clear_retained({connect}, [{}])", clears.join(", ")));
        Ok(())
    }

    pub fn line(&mut self, code: impl AsRef<str>) {
        self.steps.lines.push("    ".repeat(self.depth) + code.as_ref());
    }

    pub fn block(&mut self, head: String, body: impl FnOnce(&mut Self) -> Written) -> Written {
        self.line(head);
        self.depth += 1;
        let before = self.steps.lines.len();
        body(self)?;
        if self.steps.lines[before..].iter().all(|line| line.trim_start().starts_with('#')) {
            self.line("pass");
        }
        self.depth -= 1;
        Ok(())
    }

    /// The part of a step that the subject is judged by. In any other part, a surprise means that we cannot tell.
    pub fn judged(&mut self, body: impl FnOnce(&mut Self) -> Written) -> Written {
        match self.failed.and_then(|finding| raised_by(&finding.symptom)) {
            Some(raised) => self.block(format!("with fault({raised}):"), body),
            None => body(self),
        }
    }

    fn walk(&mut self, steps: &'a [Step]) -> Written {
        let last = self.targets.iter().map(|(order, _)| *order).max().unwrap_or(0);
        for step in steps {
            if step.order > last && self.repeating == 0 {
                break;
            }
            self.work += 1;
            let size = self.steps.lines.iter().map(String::len).sum::<usize>();
            if self.steps.lines.len() > MOST_LINES || size > MOST_BYTES || self.work > 10 * MOST_LINES {
                return unfit("a script of it would be too long to read");
            }
            match &step.when {
                Some(when) if self.values.is_live(when) => {
                    self.make_variables(step)?;
                    let head = format!("if {}:", self.values.python(when)?);
                    let unconditional = Step { when: None, ..step.clone() };
                    if unconditional.applies(&self.values.scope)? {
                        self.block(head, |writer| writer.step(step))?;
                    }
                }
                _ if step.applies(&self.values.scope)? => self.step(step)?,
                _ => step.pass_over(&mut self.values.scope),
            }
        }
        Ok(())
    }

    /// Whatever a step that may not run, or runs many times, gives a value must be a variable before it.
    fn make_variables(&mut self, step: &Step) -> Written {
        for inner in every_step(std::slice::from_ref(step)) {
            let defined = if let StepBody::Let(each) = &inner.body { &each[..] } else { &[] };
            for name in inner.save.iter().chain(defined.iter().map(|(name, _)| name)) {
                if !self.values.is_variable(name) {
                    let value =
                        Expr::Name(name.clone(), Vec::new()).eval(&self.values.scope).unwrap_or_default();
                    let value = self.values.stand_ins.value("", &value)?;
                    let variable = self.values.variable(name);
                    self.line(format!("{variable} = {value}"));
                }
            }
        }
        Ok(())
    }

    fn assign(&mut self, name: &str, template: &Template) -> Written {
        self.values.define(name, template)?.into_iter().for_each(|line| self.line(line));
        Ok(())
    }

    fn step(&mut self, step: &'a Step) -> Written {
        let target = self.targets.iter().find(|(order, _)| *order == step.order).map(|(_, finding)| *finding);
        self.failed = target.filter(|_| self.fault.sign == Sign::Step);
        let has_checks = step.options.iter().any(|(name, _)| name == "checks");
        match &step.body {
            StepBody::Group { each, steps } => return self.group(step, each.as_ref(), steps),
            StepBody::Let(each) => return each.iter().try_for_each(|(name, value)| self.assign(name, value)),
            // Neither can end the case.
            StepBody::Record(_) => return Ok(()),
            StepBody::Assert(_) if has_checks && self.failed.is_none() => return Ok(()),
            _ => {}
        }
        for line in step.text().lines().take(4) {
            self.line(python::comment(line.trim().trim_start_matches("- ")));
        }
        if let Some(finding) = self.failed {
            let (expected, seen) = (&finding.expected, &finding.seen);
            self.line(python::comment(&format!("THE FAULT. Expected {expected}; seen {seen}")));
        }
        let mut fixed = Step { options: Vec::new(), ..step.clone() };
        for (name, value) in step.options.iter().filter(|(name, _)| name != "checks" && name != "measure") {
            fixed.options.push((name.clone(), self.values.fixed(value)?));
        }
        self.options = fixed.options(&self.values.scope, self.case.scenario.subject)?;
        let only_warned = self.recorded.findings.iter().any(|finding| {
            finding.verdict == Verdict::Warn
                && step_of(&self.case.scenario.steps, finding).is_some_and(|it| it.order == step.order)
        });
        let tolerated = match self.fault.sign {
            Sign::Death if target.is_some() => Some("Missing, Wrong, OSError"),
            _ => (only_warned && self.failed.is_none()).then_some("Wrong"),
        };
        match tolerated {
            Some(raised) => self.block(format!("with contextlib.suppress({raised}):"), |it| it.perform(step)),
            None => self.perform(step),
        }
    }

    fn perform(&mut self, step: &Step) -> Written {
        let action = match &step.body {
            StepBody::Act { part, what, .. } => {
                let what = self.values.fixed(what)?;
                Some(Action::evaluate(*part, &what, &mut self.values.scope)?)
            }
            _ => None,
        };
        self.save = step.save.as_ref().map(|name| self.values.variable(name));
        match (&step.body, action) {
            (_, Some(Action::Device(action))) => return self.drive(&action, step.save.as_deref()),
            (StepBody::Act { actor, .. }, Some(action)) => return self.act(actor, &action),
            _ => self.save_moment(),
        }
        match &step.body {
            StepBody::Wait(period) if !self.values.is_live(period) => {
                let period = duration(&period.eval(&self.values.scope)?)?;
                self.line(format!("pause({})", period.as_secs_f64()));
            }
            StepBody::Assert(each) => self.judged(|it| each.iter().try_for_each(|one| it.assert(one)))?,
            StepBody::Skip(reason) => {
                let reason = reason.eval(&self.values.scope)?;
                let why = format!("The fault does not show here: {}", reason.as_str().unwrap_or_default());
                self.line(format!("finish(0, {})", python::text(&why)));
            }
            StepBody::Run(_) => return unfit("it runs a command of the rig"),
            _ => return unfit("it has a step that only the harness can take"),
        }
        Ok(())
    }

    fn assert(&mut self, assertion: &Assertion) -> Written {
        let matcher = assertion.matcher.as_ref().map(|matcher| self.values.fixed(matcher)).transpose()?;
        let is_live = |it: &Template| self.values.is_live(it);
        if self.failed.is_some() && !is_live(&assertion.value) && !assertion.matcher.iter().any(is_live) {
            let value = assertion.value.eval(&self.values.scope)?;
            if !assertion.matcher(&self.values.scope)?.map_or(is_true(&value), |it| it.accepts(&value)) {
                return unfit("its assertion fails whatever the subject answers");
            }
        }
        let seen = self.values.python(&assertion.value)?;
        let field = assertion.text.rsplit('.').next().unwrap_or_default();
        let wanted = match (Assertion { matcher, ..assertion.clone() }).matcher(&self.values.scope)? {
            Some(matcher) => self.values.stand_ins.matcher(field, &matcher)?,
            None => "bool".into(),
        };
        self.line(format!("check({seen}, {wanted})"));
        Ok(())
    }

    fn group(&mut self, step: &Step, each: Option<&(String, Template)>, steps: &'a [Step]) -> Written {
        self.save = step.save.as_ref().map(|name| self.values.variable(name));
        self.save_moment();
        let Some((name, values)) = each else { return self.walk(steps) };
        self.repeating += 1;
        let turns = match self.values.is_live(values) {
            true => None,
            false => Some(iterations(&values.eval(&self.values.scope)?)?),
        };
        match turns.filter(|turns| turns.size_hint().0 <= FEW_TURNS || !self.writes_loops) {
            Some(turns) => {
                for turn in turns {
                    self.assign(name, &Template::Constant(turn))?;
                    self.walk(steps)?;
                }
            }
            None => {
                self.make_variables(step)?;
                let (values, variable) = (self.values.python(values)?, self.values.variable(name));
                self.loops += 1;
                self.block(format!("for {variable} in span({values}):"), |writer| writer.walk(steps))?;
                self.loops -= 1;
            }
        }
        self.repeating -= 1;
        Ok(())
    }
}
