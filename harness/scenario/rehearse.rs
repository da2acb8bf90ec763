//! Walks a case's steps with no subject, to find its mistakes, the rules that it cites and the time that it may take.

use std::sync::Arc;
use std::time::Duration;

use super::action::{Action, Part};
use super::case::Case;
use super::expectation::{Expectation, Until};
use super::expr::Expr;
use super::matcher::Matcher;
use super::options::{Options, duration, word};
use super::scope::{Facts, Scope};
use super::step::{Step, StepBody, iterations};
use crate::error::InputError;
use crate::spec::{Role, Rule};
use crate::wire::Value;

/// Later turns of a loop are taken to be like these.
const REHEARSED_TURNS: usize = 16;
const MAX_REHEARSED_STEPS: usize = 20_000;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// Each rule, with the `order` of the step that checks it.
    pub checks: Vec<(usize, Rule)>,
    /// The time that it lets pass, whatever the subject does.
    pub waits: Duration,
    /// The sum of its `within`s, which a subject may take or not.
    pub timers: Duration,
}

impl Outline {
    pub fn cites(&self) -> Vec<Rule> {
        use itertools::Itertools;
        self.checks.iter().map(|(_, rule)| rule).unique().cloned().collect()
    }
}

impl Case {
    /// How long it waits for time to pass. Most scenarios plainly never do, and are not rehearsed for this.
    pub fn expected_waits(&self) -> Duration {
        let outline = self.scenario.may_wait.then(|| self.rehearse(None).ok());
        outline.flatten().map(|outline| outline.waits + outline.timers).unwrap_or_default()
    }

    pub fn rehearse(&self, facts: Option<Arc<Facts>>) -> Result<Outline, InputError> {
        let image =
            facts.as_ref().map(|facts| &facts.device).filter(|device| !device.member("connect").is_null());
        let keepalive = image.map(|image| image.member("keepalive"));
        let scope = self.rehearsal_scope(facts)?;
        let mut rehearsal = Rehearsal {
            scope,
            keepalive,
            subject: self.scenario.subject,
            outline: Outline::default(),
            clients: Vec::new(),
            steps_taken: 0,
        };
        self.title()?;
        rehearsal.unless_guessed(|this| self.needs(&this.scope).and(self.lacks(&this.scope)))?;
        rehearsal.unless_guessed(|this| self.masks(&this.scope))?;
        rehearsal.steps(&self.scenario.steps)?;
        Ok(rehearsal.outline)
    }
}

struct Rehearsal {
    scope: Scope,
    /// That of a shipped image, whose CONNECT has been seen before any case.
    keepalive: Option<Value>,
    subject: Role,
    outline: Outline,
    clients: Vec<String>,
    steps_taken: usize,
}

impl Rehearsal {
    /// A complaint about a stand-in for a value not yet known is dropped. One about a misspelt name stands.
    fn unless_guessed<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, InputError>,
    ) -> Result<Option<T>, InputError> {
        self.scope.take_guessed();
        match work(self) {
            Err(error) if self.scope.take_guessed() && !error.message.starts_with("unknown ") => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn steps(&mut self, steps: &[Step]) -> Result<(), InputError> {
        steps.iter().try_for_each(|step| self.step(step).map_err(|error| error.located(&step.at)))
    }

    fn step(&mut self, step: &Step) -> Result<(), InputError> {
        self.steps_taken += 1;
        let applies = self.unless_guessed(|this| step.applies(&this.scope))?;
        if applies == Some(false) && !self.scope.take_guessed() {
            step.pass_over(&mut self.scope);
            return Ok(());
        }
        let mut options =
            self.unless_guessed(|this| step.options(&this.scope, this.subject))?.unwrap_or_default();
        if let Some(name) = &options.since {
            Expr::name(name).eval(&self.scope)?;
        }
        match &step.body {
            StepBody::Let(definitions) => {
                definitions.iter().try_for_each(|(name, template)| self.scope.define(name, template))?
            }
            StepBody::Group { each: None, steps } => self.steps(steps)?,
            StepBody::Group { each: Some((name, values)), steps } => {
                let values = self.unless_guessed(|this| iterations(&values.eval(&this.scope)?))?;
                match values.filter(|_| !self.scope.take_guessed()) {
                    Some(values) => self.turns(name, values, steps)?,
                    None => {
                        self.scope.set_unknown(name);
                        self.steps(steps)?;
                    }
                }
            }
            body => drop(self.unless_guessed(|this| this.simple(body, &mut options))?),
        }
        self.outline.waits += options.after.unwrap_or_default();
        self.outline.timers +=
            options.within.unwrap_or_default().saturating_sub(options.after.unwrap_or_default());
        for rule in options.checks {
            let check = (step.order, rule);
            self.outline.checks.extend((!self.outline.checks.contains(&check)).then_some(check));
        }
        if let Some(name) = &step.save {
            self.scope.set_unknown(name);
            // Only a CONNECT has that field, so whatever is asked for it is one.
            if let Some(keepalive) = &self.keepalive {
                self.scope.set(&format!("{name}.keepalive"), keepalive.clone());
            }
        }
        Ok(())
    }

    fn turns(&mut self, name: &str, values: Vec<Value>, steps: &[Step]) -> Result<(), InputError> {
        let (before, all, mut taken) = (self.outline.waits, values.len(), 0);
        for value in values.into_iter().take(REHEARSED_TURNS) {
            self.scope.set(name, value);
            self.steps(steps)?;
            taken += 1;
            if self.steps_taken > MAX_REHEARSED_STEPS {
                break;
            }
        }
        let each = (self.outline.waits - before) / taken.max(1);
        self.outline.waits =
            before + each.saturating_mul(all as u32).min(Duration::from_secs(u32::MAX.into()));
        Ok(())
    }

    fn simple(&mut self, body: &StepBody, options: &mut Options) -> Result<(), InputError> {
        let scope = &self.scope;
        match body {
            StepBody::Act { actor, part, what } => {
                let action = Action::parse(*part, &what.eval(scope)?, scope.version)?;
                return self.act(actor, *part, &action, options);
            }
            StepBody::Wait(period) => self.outline.waits += duration(&period.eval(scope)?)?,
            StepBody::Assert(assertions) => {
                for assertion in assertions {
                    assertion.value.eval(scope)?;
                    assertion
                        .matcher
                        .iter()
                        .try_for_each(|matcher| Matcher::parse(&matcher.eval(scope)?).map(drop))?;
                }
            }
            StepBody::Run(text) | StepBody::Skip(text) => drop(word("this step", &text.eval(scope)?)?),
            StepBody::Record(figures) => {
                figures.iter().try_for_each(|(_, figure)| figure.eval(scope).map(drop))?
            }
            StepBody::Let(_) | StepBody::Group { .. } => {}
        }
        Ok(())
    }

    fn act(
        &mut self,
        actor: &str,
        part: Part,
        action: &Action,
        options: &mut Options,
    ) -> Result<(), InputError> {
        options.imply(action, self.scope.version, self.subject);
        let dials = match action {
            Action::Reject(rejection) => rejection.twin.kind == crate::wire::Kind::Connect,
            _ => matches!(action, Action::Connect(_) | Action::Open { .. }),
        };
        if part == Part::Client && !self.clients.iter().any(|client| client == actor) {
            if !dials {
                let error =
                    InputError::unknown("connected actor", actor, self.clients.iter().map(String::as_str));
                let help = error.help.clone().unwrap_or_else(|| format!("begin with `- {actor}: connect`"));
                return Err(error.help(help));
            }
            self.clients.push(actor.to_owned());
        }
        if !options.checks.is_empty() && !action.can_fail() {
            let error = InputError::new("this step cannot fail, so it checks nothing");
            return Err(error.help("put `checks` on the step that expects the outcome"));
        }
        if let Action::Expect(
            Expectation::Silence(period) | Expectation::Open(period) | Expectation::NoConnection(period),
        )
        | Action::Collect(_, Until::Elapsed(period)) = action
        {
            self.outline.waits += *period;
        }
        if let Action::Expect(Expectation::Traffic(period)) = action {
            // Its period and its `within` run side by side, as with `after`.
            options.after = options.after.max(Some(*period));
        }
        action.validate(options.answer.as_ref(), self.scope.version)
    }
}
