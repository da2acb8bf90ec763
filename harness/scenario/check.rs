//! Walks a case's steps with no subject, to find its mistakes, the rules that it cites and the time that it may take.
//!
//! What only a run will give is [`Value::Unknown`] here, and is checked when its step is reached. All else is checked
//! now, the known parts of a step that has unknown ones included.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::action::{Action, Part};
use super::arguments::{command_line, duration, word};
use super::case::Case;
use super::expectation::{Expectation, Until};
use super::expr::Expr;
use super::generate::weight;
use super::matrix::{Turns, iterations};
use super::options::Options;
use super::pattern::Pattern;
use super::scope::{Facts, Scope};
use super::shared::used_at;
use super::template::Template;
use super::tree::{Step, StepBody};
use super::verbs::Call;
use crate::error::InputError;
use crate::spec::{Role, Rule};
use crate::wire::{Kind, Value};

/// Later turns of a loop are taken to be like these.
const CHECKED_TURNS: usize = 16;
const MAX_CHECKED_STEPS: usize = 20_000;
/// A step that makes a large value counts as one more for each so many bytes.
const BYTES_PER_STEP: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// Each rule, with the `order` of the step that checks it.
    pub checks: Vec<(usize, Rule)>,
    /// The time that it lets pass, whatever the subject does. A period that is not yet known adds nothing.
    pub waits: Duration,
    /// The sum of its `within`s, which a subject may take or not.
    pub timers: Duration,
}

impl Outline {
    pub fn cites(&self) -> Vec<Rule> {
        self.checks.iter().map(|(_, rule)| rule).unique().cloned().collect()
    }
}

impl Case {
    /// How long it waits for time to pass. Most scenarios plainly never do, and are not rehearsed for this.
    pub fn expected_waits(&self) -> Duration {
        self.expected_waits_on(None)
    }

    /// The same with the timers that follow from a subject's facts, such as its keep-alive.
    pub fn expected_waits_on(&self, facts: Option<Arc<Facts>>) -> Duration {
        let outline = self.scenario.may_wait.then(|| self.rehearse(facts).ok());
        outline.flatten().map(|outline| outline.waits + outline.timers).unwrap_or_default()
    }

    pub fn has_timers(&self) -> bool {
        self.scenario.may_wait
    }

    /// Checks the case, with the facts of its subject if they are known by now.
    pub fn rehearse(&self, facts: Option<Arc<Facts>>) -> Result<Outline, InputError> {
        let image =
            facts.as_ref().map(|facts| &facts.device).filter(|device| !device.member("connect").is_null());
        let keepalive = image.map(|image| image.member("keepalive"));
        let scope = self.scope_for_checking(facts)?;
        self.title()?;
        self.needs(&scope)?;
        self.lacks(&scope)?;
        self.masks(&scope)?;
        let mut checker = Checker {
            scope,
            keepalive,
            subject: self.scenario.subject,
            outline: Outline::default(),
            clients: Vec::new(),
            steps_taken: 0,
        };
        checker.steps(&self.scenario.steps)?;
        Ok(checker.outline)
    }
}

struct Checker {
    scope: Scope,
    /// That of a shipped image, whose CONNECT has been seen before any case.
    keepalive: Option<Value>,
    subject: Role,
    outline: Outline,
    /// Those that have dialled, or may have.
    clients: Vec<String>,
    steps_taken: usize,
}

impl Checker {
    fn steps(&mut self, steps: &[Step]) -> Result<(), InputError> {
        steps.iter().try_for_each(|step| self.step(step).map_err(|error| error.located(&step.at)))
    }

    fn step(&mut self, step: &Step) -> Result<(), InputError> {
        self.steps_taken += 1;
        if !step.applies(&self.scope)? {
            step.pass_over(&mut self.scope);
            return Ok(());
        }
        let mut options = step.options(&self.scope, self.subject)?;
        if let Some(name) = &options.since {
            Expr::name(name).eval(&self.scope)?;
        }
        self.body(&step.body, &mut options).map_err(|error| match &step.body {
            StepBody::Group { steps, .. } if steps.iter().any(|inner| inner.at.file != step.at.file) => {
                used_at(error, &step.at)
            }
            _ => error,
        })?;
        self.outline.waits += options.after.unwrap_or_default();
        self.outline.timers +=
            options.within.unwrap_or_default().saturating_sub(options.after.unwrap_or_default());
        for rule in options.checks {
            let check = (step.order, rule);
            self.outline.checks.extend((!self.outline.checks.contains(&check)).then_some(check));
        }
        if let Some(name) = &step.save {
            self.scope.set(name, Value::Unknown);
            // Only a CONNECT has that field, so whatever is asked for it is one.
            if let Some(keepalive) = &self.keepalive {
                self.scope.set(&format!("{name}.keepalive"), keepalive.clone());
            }
        }
        Ok(())
    }

    fn body(&mut self, body: &StepBody, options: &mut Options) -> Result<(), InputError> {
        match body {
            StepBody::Act { actor, part, what } => self.act(actor, *part, what, options)?,
            StepBody::Wait(period) => {
                let period = self.if_known(period)?.as_ref().map(duration).transpose()?;
                self.outline.waits += period.unwrap_or_default();
            }
            StepBody::Assert(assertions) => {
                for assertion in assertions {
                    assertion.value.eval(&self.scope)?;
                    assertion.matcher(&self.scope)?;
                }
            }
            StepBody::Let(definitions) => {
                for (name, template) in definitions {
                    let value = template.eval(&self.scope)?;
                    self.steps_taken += weight(&value) / BYTES_PER_STEP;
                    self.scope.set_within_limit(name, value)?;
                }
            }
            StepBody::Group { each: None, steps } => self.steps(steps)?,
            StepBody::Group { each: Some((name, values)), steps } => {
                steps.iter().for_each(|step| step.for_each_name(&mut |name| self.scope.foresee(name)));
                self.turns(name, iterations(&values.eval(&self.scope)?)?, steps)?;
            }
            StepBody::Run(command) => drop(command_line(&command.eval(&self.scope)?)?),
            StepBody::Skip(text) => {
                self.if_known(text)?.map(|text| word("this step", &text)).transpose()?;
            }
            StepBody::Record(figures) => {
                figures.iter().try_for_each(|(_, figure)| figure.eval(&self.scope).map(drop))?
            }
        }
        Ok(())
    }

    fn if_known(&self, template: &Template) -> Result<Option<Value>, InputError> {
        Ok(Some(template.eval(&self.scope)?).filter(|value| !value.is_unknown()))
    }

    /// A list that is not yet known makes one turn, with an unknown value.
    fn turns(&mut self, name: &str, values: Turns, steps: &[Step]) -> Result<(), InputError> {
        let (before, all, mut taken) = (self.outline.waits, values.size_hint().0, 0);
        for value in values.take(CHECKED_TURNS) {
            self.scope.set(name, value);
            self.steps(steps)?;
            taken += 1;
            if self.steps_taken > MAX_CHECKED_STEPS {
                break;
            }
        }
        let each = (self.outline.waits - before) / taken.max(1);
        self.outline.waits =
            before + each.saturating_mul(all as u32).min(Duration::from_secs(u32::MAX.into()));
        Ok(())
    }

    fn act(
        &mut self,
        actor: &str,
        part: Part,
        what: &Template,
        options: &mut Options,
    ) -> Result<(), InputError> {
        let what = what.eval_arguments(&self.scope)?;
        if what.is_unknown() {
            return self.connected(actor, part, true);
        }
        let version = self.scope.version;
        let call = Call::parse(part, &what, version)?;
        let action = call.action()?;
        let dials = match &action {
            Some(Action::Reject(rejection)) => rejection.twin.kind == Kind::Connect,
            _ => call.verb.dials,
        };
        self.connected(actor, part, dials)?;
        // An idle option stops nothing from running, and format 1 lets one pass beside a value from the run.
        let refuses_idle_options = what.is_fully_known();
        match (&options.answer, call.verb.answer) {
            (Some(answer), Some(kind)) => drop(Pattern::new(kind, answer, version)?),
            (Some(_), None) if refuses_idle_options => {
                let message = "`answer` goes with `connect`, `subscribe`, `unsubscribe` or `publish`";
                return Err(InputError::new(message));
            }
            _ => {}
        }
        let Some(action) = action else { return Ok(()) };
        if refuses_idle_options && !options.checks.is_empty() && !action.can_fail() {
            let error = InputError::new("this step cannot fail, so it checks nothing");
            return Err(error.help("put `checks` on the step that expects the outcome"));
        }
        options.imply(&action, version, self.subject);
        match action {
            Action::Expect(
                Expectation::Silence(period) | Expectation::Open(period) | Expectation::NoConnection(period),
            )
            | Action::Collect(_, Until::Elapsed(period)) => self.outline.waits += period,
            // Its period and its `within` run side by side, as with `after`.
            Action::Expect(Expectation::Traffic(period)) => options.after = options.after.max(Some(period)),
            _ => {}
        }
        action.build_packets(version)
    }

    /// A client's first step must dial.
    fn connected(&mut self, actor: &str, part: Part, dials: bool) -> Result<(), InputError> {
        if part != Part::Client || self.clients.iter().any(|client| client == actor) {
            return Ok(());
        }
        if !dials {
            let error =
                InputError::unknown("connected actor", actor, self.clients.iter().map(String::as_str));
            let help = error.help.clone().unwrap_or_else(|| format!("begin with `- {actor}: connect`"));
            return Err(error.help(help));
        }
        self.clients.push(actor.to_owned());
        Ok(())
    }
}
