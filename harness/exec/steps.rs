//! Runs steps in order, holds each to its timers, and credits or charges the rules that it checks.

use itertools::Itertools;

use super::assertion::assert;
use super::device_session::Operation;
use super::runner::CaseRunner;
use super::stop::{Deviation, Observed, StepResult, Stop};
use super::unfinished::Loop;
use super::verbs::{self, birth};
use crate::model::{Symptom, Verdict};
use crate::scenario::action::Action;
use crate::scenario::{Step, StepBody, command_line, duration, iterations};
use crate::wire::Value;

pub async fn run(runner: &mut CaseRunner<'_>, steps: &[Step]) -> StepResult<()> {
    for step in steps {
        runner.step.begin(step.order, step.save.is_some());
        runner.record.ledger.enter_step(step);
        runner.scope.now = Some(runner.clock.date());
        if !step.applies(&runner.scope)? {
            step.pass_over(&mut runner.scope);
            continue;
        }
        runner.step.apply(step.options(&runner.scope, runner.case.scenario.subject)?)?;
        let StepBody::Group { each, steps } = &step.body else {
            verbs::wakes::require_topic(runner, step)?;
            let outcome = perform(runner, &step.body).await;
            let outcome = verbs::wakes::end_step(runner, outcome);
            settle(runner, step, outcome)?;
            continue;
        };
        save(runner, step, Observed::NOTHING);
        match each {
            None => Box::pin(run(runner, steps)).await?,
            Some((name, values)) => {
                let (values, depth) = (iterations(&values.eval(&runner.scope)?)?, runner.loops.len());
                runner.loops.push(Loop { order: step.order, done: 0, turns: values.size_hint().0 });
                for value in values {
                    runner.record.timeline.check_length()?;
                    runner.scope.set(name, value);
                    Box::pin(run(runner, steps)).await?;
                    runner.loops[depth].done += 1;
                    // Its steps may wait for nothing, and only a case that waits can be stopped.
                    tokio::task::yield_now().await;
                }
                runner.loops.pop();
            }
        }
    }
    runner.check_halt()
}

fn settle(run: &mut CaseRunner, step: &Step, outcome: StepResult) -> StepResult<()> {
    run.record.ledger.cite(&run.step.options.checks);
    if let Err(Stop::Missed(deviation) | Stop::Unsure(deviation) | Stop::Broke(deviation)) = &outcome {
        run.record.timeline.note_if_due(deviation);
    }
    let (deviation, came) = match outcome {
        Ok(observed) => {
            let untimely = run.step.time(&observed, &mut run.record.ledger);
            save(run, step, observed);
            let Some(deviation) = untimely else {
                run.record.ledger.pass(&run.step.options.checks);
                return Ok(());
            };
            (deviation, true)
        }
        Err(Stop::Differed(deviation, observed)) => {
            save(run, step, *observed);
            (deviation, true)
        }
        Err(Stop::Missed(deviation)) => (deviation, false),
        Err(stop) => return Err(stop),
    };
    if run.step.options.checks.is_empty() {
        return Err(Stop::Unsure(deviation));
    }
    match run.record.ledger.charge(&run.step.options, deviation) {
        _ if matches!(step.body, StepBody::Assert(_)) => Ok(()),
        Verdict::Warn if came => Ok(()),
        verdict => Err(Stop::Judged(verdict)),
    }
}

fn save(run: &mut CaseRunner, step: &Step, observed: Observed) {
    let Some(name) = &step.save else { return };
    let at = run.step.save(name, &observed);
    let value = if observed.value.is_null() { Value::map([]) } else { observed.value };
    run.scope.set(name, run.record.timeline.stamp(value, at));
}

fn text(value: &Value) -> String {
    String::from_utf8_lossy(&value.as_bytes().unwrap_or_default()).into_owned()
}

/// A step in which the subject shows nothing earns no rule. Stored files have such steps, so this only warns.
fn disown_idle_options(run: &mut CaseRunner, gives_evidence: bool, is_answered: bool) {
    let options = &mut run.step.options;
    let unearned = if gives_evidence { Vec::new() } else { std::mem::take(&mut options.checks) };
    let (expected, seen) = if !unearned.is_empty() {
        let advice = "nothing in this step can fail; put `checks` on the step that expects the outcome";
        (format!("evidence for {}", unearned.iter().join(", ")), advice)
    } else if options.answer.is_some() && !is_answered {
        ("an acknowledgement to hold to `answer`".to_owned(), "nothing acknowledges this step")
    } else {
        return;
    };
    run.record.ledger.find(
        Verdict::Warn,
        Vec::new(),
        Deviation::new(Symptom::NothingToCheck, expected, seen),
    );
}

async fn perform(run: &mut CaseRunner<'_>, body: &StepBody) -> StepResult {
    if !matches!(body, StepBody::Act { .. } | StepBody::Assert(_)) {
        disown_idle_options(run, false, false);
    }
    match body {
        StepBody::Act { actor, part, what } => {
            let action = Action::evaluate(*part, what, &mut run.scope)?;
            disown_idle_options(run, action.gives_evidence(), action.is_answered());
            run.step.options.imply(&action, run.case.version, run.case.scenario.subject);
            verbs::wakes::prepare_for(run, *part, &action).await?;
            let loan = birth::lend(run, *part, &action);
            let outcome = verbs::act(run, actor, *part, action).await;
            return birth::take_back(run, loan, outcome);
        }
        StepBody::Wait(period) => {
            run.births.clear();
            verbs::wakes::let_wakes_pass(run);
            run.sleep(duration(&period.eval(&run.scope)?)?).await?
        }
        StepBody::Assert(assertions) => assertions.iter().try_for_each(|assertion| assert(run, assertion))?,
        StepBody::Let(definitions) => {
            definitions.iter().try_for_each(|(name, value)| run.scope.define(name, value))?
        }
        StepBody::Run(command) => {
            let (name, arguments) = command_line(&command.eval(&run.scope)?)?;
            run.births.clear();
            verbs::operate(run, Operation::Run(&name, &arguments)).await?
        }
        StepBody::Record(figures) => {
            for (name, figure) in figures {
                if let Some(figure) =
                    text(&figure.eval(&run.scope)?).parse().ok().filter(|it: &f64| it.is_finite())
                {
                    run.record.ledger.record(name.clone(), figure);
                }
            }
        }
        StepBody::Skip(reason) => return Err(Stop::Skip(text(&reason.eval(&run.scope)?))),
        StepBody::Group { .. } => {}
    }
    Ok(Observed::NOTHING)
}
