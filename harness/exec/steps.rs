//! Runs steps in order, holds each to its timers, and credits or charges the rules that it checks.

use std::time::{Duration, Instant};

use super::Stage;
use super::outcome::{Miss, Observed, Outcome, Stop};
use super::peer::Seen;
use crate::error::Location;
use crate::model::{Happening, Verdict};
use crate::scenario::action::{Action, Part};
use crate::scenario::{Assertion, Case, Mismatch, Options, Step, StepBody, duration, is_true, iterations};
use crate::wire::Value;

/// Clocks and queues are not exact, so a timer this early still counts as on time.
const EARLY_TOLERANCE: Duration = Duration::from_millis(50);

/// The step that is running.
pub struct Current {
    pub order: usize,
    pub at: Location,
    pub options: Options,
    pub saves: bool,
    pub began: Instant,
    /// What its timers count from.
    pub origin: Instant,
}

impl Current {
    pub fn before_any(case: &Case) -> Self {
        let now = Instant::now();
        Self {
            order: 0,
            at: case.scenario.at.clone(),
            options: Options::default(),
            saves: false,
            began: now,
            origin: now,
        }
    }
}

fn text(value: &Value) -> String {
    String::from_utf8_lossy(&value.as_bytes().unwrap_or_default()).into_owned()
}

impl Stage<'_> {
    /// When the running step gives up on what it awaits.
    pub(super) fn deadline(&self) -> Instant {
        let options = &self.current.options;
        match options.within {
            Some(within) => {
                self.current.origin + within + self.timing.grace(self.case.scenario.subject, options.grace)
            }
            None => self
                .patient_deadline()
                .max(self.current.origin + options.after.unwrap_or_default() + self.timing.patience()),
        }
    }

    /// For a wait that no timer of the protocol bounds.
    pub(super) fn patient_deadline(&self) -> Instant {
        Instant::now() + self.timing.patience() + self.timing.scaled(self.allowance)
    }

    /// How long the running step has waited, for messages.
    pub(super) fn waited(&self) -> String {
        format!("{:.1} s", self.current.origin.elapsed().as_secs_f64())
    }

    pub(super) async fn run_steps(&mut self, steps: &[Step]) -> Outcome<()> {
        for step in steps {
            let now = Instant::now();
            self.current = Current {
                order: step.order,
                at: step.at.clone(),
                options: Options::default(),
                saves: step.save.is_some(),
                began: now,
                origin: now,
            };
            if !step.applies(&self.scope)? {
                step.pass_over(&mut self.scope);
                continue;
            }
            self.current.options = step.options(&self.scope, self.case.scenario.subject)?;
            if let Some(since) = &self.current.options.since {
                let never_ran = || {
                    Stop::Unsure(Miss::new(
                        "no time to count from",
                        format!("a step saved as `{since}`"),
                        "none has run",
                    ))
                };
                self.current.origin = self.marks.get(since).ok_or_else(never_ran)?.0;
            }
            if let StepBody::Group { each, steps } = &step.body {
                self.save(step, Observed::NOTHING);
                match each {
                    None => Box::pin(self.run_steps(steps)).await?,
                    Some((name, values)) => {
                        for value in iterations(&values.eval(&self.scope)?)? {
                            self.scope.set(name, value);
                            Box::pin(self.run_steps(steps)).await?;
                        }
                    }
                }
                continue;
            }
            let outcome = self.perform(&step.body).await;
            self.settle(step, outcome)?;
        }
        self.halt.take().map_or(Ok(()), Err)
    }

    fn settle(&mut self, step: &Step, outcome: Outcome) -> Outcome<()> {
        let checks = self.current.options.checks.clone();
        self.record.cite(&checks);
        let (miss, came) = match outcome {
            Ok(observed) => {
                let untimely = self.time(&observed);
                self.save(step, observed);
                let Some(miss) = untimely else {
                    self.record.passed.extend(checks);
                    return Ok(());
                };
                (miss, true)
            }
            Err(Stop::Differed(miss)) => {
                let last = self.last_taken.take().unwrap_or(Observed::NOTHING);
                self.save(step, last);
                (miss, true)
            }
            Err(Stop::Missed(miss)) => (miss, false),
            Err(stop) => return Err(stop),
        };
        if checks.is_empty() {
            return Err(Stop::Unsure(miss));
        }
        match self.charge(miss) {
            _ if matches!(step.body, StepBody::Assert(_)) => Ok(()),
            Verdict::Warn if came => Ok(()),
            verdict => Err(Stop::Judged(verdict)),
        }
    }

    /// Records how long it took, and tells if that was out of bounds.
    fn time(&mut self, observed: &Observed) -> Option<Miss> {
        let options = &self.current.options;
        let took = observed.at.unwrap_or_else(Instant::now).saturating_duration_since(self.current.origin);
        let milliseconds = |period: Duration| (period.as_secs_f64() * 1e4).round() / 10.0;
        let mut keep_worst = |name: String, period| {
            let worst = self.record.measurements.entry(name).or_insert(0.0);
            *worst = worst.max(milliseconds(period));
        };
        options.measure.iter().for_each(|name| keep_worst(format!("{name}_ms"), took));
        observed.at?;
        if let Some(late) = options.within.and_then(|within| took.checked_sub(within)) {
            keep_worst("late_ms".into(), late);
        }
        let seen = format!("after {} ms", took.as_millis());
        let miss = match (options.after, options.within) {
            (Some(after), _) if took + EARLY_TOLERANCE < after => {
                Miss::new("too early", format!("not before {after:?}"), seen)
            }
            // Only what had come before the step began can be judged late here; anything else met the deadline.
            (_, Some(within))
                if observed.at > Some(self.deadline()) && observed.at < Some(self.current.began) =>
            {
                Miss::new("too late", format!("within {within:?}, and the grace"), seen)
            }
            _ => return None,
        };
        Some(miss.at(observed.event))
    }

    fn save(&mut self, step: &Step, observed: Observed) {
        let Some(name) = &step.save else { return };
        let at = observed.at.unwrap_or(self.current.began);
        let value = match observed.value {
            Value::Null => self.stamp(Value::map([]), at),
            value => self.stamp(value, at),
        };
        self.marks.insert(name.clone(), (at, observed.event));
        self.scope.set(name, value);
    }

    /// Adds `at` to a map.
    pub(super) fn stamp(&self, mut value: Value, at: Instant) -> Value {
        if let Value::Map(map) = &mut value {
            map.insert(
                "at".into(),
                (at.saturating_duration_since(self.record.began).as_millis() as u64).into(),
            );
        }
        value
    }

    async fn perform(&mut self, body: &StepBody) -> Outcome {
        match body {
            StepBody::Act { actor, part, what } => {
                let action = Action::evaluate(*part, what, &mut self.scope)?;
                self.current.options.imply(&action, self.case.version, self.case.scenario.subject);
                return self.act(actor, *part, action).await;
            }
            StepBody::Wait(period) => self.sleep(duration(&period.eval(&self.scope)?)?).await?,
            StepBody::Assert(assertions) => {
                assertions.iter().try_for_each(|assertion| self.assert(assertion))?
            }
            StepBody::Let(definitions) => {
                definitions.iter().try_for_each(|(name, value)| self.scope.define(name, value))?
            }
            StepBody::Run(name) => self.run_command(&text(&name.eval(&self.scope)?)).await?,
            StepBody::Record(figures) => {
                for (name, figure) in figures {
                    let figure = text(&figure.eval(&self.scope)?)
                        .parse::<f64>()
                        .ok()
                        .filter(|figure| figure.is_finite());
                    self.record.measurements.extend(figure.map(|figure| (name.clone(), figure)));
                }
            }
            StepBody::Skip(reason) => return Err(Stop::Skip(text(&reason.eval(&self.scope)?))),
            StepBody::Group { .. } => {}
        }
        Ok(Observed::NOTHING)
    }

    fn assert(&self, assertion: &Assertion) -> Outcome<()> {
        let (value, text) = (assertion.value.eval(&self.scope)?, &assertion.text);
        let miss = match assertion.matcher(&self.scope)? {
            None if is_true(&value) => return Ok(()),
            None => Miss::new(format!("{text} is false"), text, "it is false"),
            Some(matcher) => match matcher.check(&value) {
                Ok(()) => return Ok(()),
                Err(mismatch) => {
                    let path = [text.as_str(), &mismatch.path].join(".").trim_end_matches('.').to_owned();
                    if let Some(marked) = self.mark_saved_field(&path, &mismatch) {
                        return Err(Stop::Missed(marked));
                    }
                    Miss::new(
                        format!("wrong {path}"),
                        format!("{path}: {}", mismatch.expected),
                        format!("{path}: {}", mismatch.seen),
                    )
                }
            },
        };
        Err(Stop::Missed(miss))
    }

    /// If the path leads into a saved packet, the miss with that field's bytes marked.
    fn mark_saved_field(&self, path: &str, mismatch: &Mismatch) -> Option<Miss> {
        let (name, field) = path.split_once('.')?;
        let event = self.marks.get(name)?.1?;
        let Happening::Packet { connection, frame, .. } = &self.record.timeline[event].what else {
            return None;
        };
        let version = self.record.connections[*connection].mqtt;
        let seen = Seen::new(frame.bytes.clone(), version, event, self.current.began);
        Some(Miss::wrong_field(&seen, &Mismatch { path: field.to_owned(), ..mismatch.clone() }))
    }

    async fn act(&mut self, actor: &str, part: Part, action: Action) -> Outcome {
        match action {
            Action::Device(action) => return self.drive(action).await,
            Action::Connect(draft) => return self.connect(actor, &draft).await,
            Action::Open { websocket } => return self.open(actor, websocket).await,
            Action::Accept(draft) => return self.accept(&draft).await,
            Action::Tls(settings) => return self.use_tls(settings),
            Action::Fault(fault) => return self.fault(actor, part, &fault).await,
            Action::Expect(expectation) => return self.expect(actor, part, &expectation).await,
            Action::Reject(rejection) => return self.reject(actor, part, &rejection).await,
            _ => {}
        }
        let id = self.connection_of(actor, part).await?;
        match action {
            Action::Send { packets, text_frame } => self.send(id, actor, &packets, text_frame).await,
            Action::Exchange(draft) => self.exchange(id, actor, &draft).await,
            Action::Receive(receipt) => self.receive(id, actor, &receipt).await,
            Action::Await(pattern) => self.await_match(id, &pattern).await.map(|seen| self.observed(&seen)),
            Action::Collect(pattern, until) => self.collect(id, actor, &pattern, &until).await,
            Action::Disconnect(draft) => self.disconnect(id, actor, &draft).await,
            Action::Grant(fields) => self.grant(id, &fields).await,
            _ => Ok(Observed::NOTHING),
        }
    }
}
