//! `mqtt-hil explore`: from a request to the scenarios that it finds, and a report of them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::findings::{Findings, Searched};
use super::request::{Invocation, Request};
use super::run::{Scope, Session};
use super::runtime::{block_on, interruption};
use crate::error::{Error, Exit, InputError};
use crate::explore::{Bounds, News, Tally, explore};
use crate::model::text::{counted, duration};
use crate::model::{Ending, Events, RunEvent, Subject};
use crate::run::{Selected, Stage};
use crate::spec::Role;

const USUAL_TIME: Duration = Duration::from_secs(60);
const BETWEEN_PROGRESS_LINES: Duration = Duration::from_secs(5);

pub struct Options {
    pub seed: Option<u64>,
    pub sessions: Option<u64>,
    pub waivers: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
}

pub fn execute(request: &Request, invocation: &Invocation, options: &Options) -> Result<Exit, Error> {
    block_on(async {
        let (stop, interruption) = (CancellationToken::new(), interruption()?);
        let on_signal = stop.clone();
        tokio::spawn(async move {
            interruption.await;
            on_signal.cancel();
        });
        let mut session = Session::new(request, invocation, Selected::default(), stop.clone())?;
        let is_wanted = |role: &Role| request.selection.role.is_none_or(|only| only == *role);
        let roles = |scope: Scope| {
            let present = [scope.broker.then_some(Role::Broker), scope.device.map(|_| Role::Device)];
            present.into_iter().flatten().filter(is_wanted).collect_vec()
        };
        let scopes = session.scopes().into_iter().map(|scope| (scope, roles(scope))).collect_vec();
        let subjects: u32 = scopes.iter().map(|(_, roles)| roles.len() as u32).sum();
        if subjects == 0 {
            return Err(InputError::new("no subject has that role").help("leave out --role").into());
        }
        let time = request.pacing.time_limit.or(options.sessions.is_none().then_some(USUAL_TIME));
        let bounds = Bounds {
            seed: options.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            time: time.map(|time| time / subjects),
            sessions: options.sessions,
            ..Bounds::default()
        };
        let mut exit = Exit::Passed;
        for (scope, roles) in scopes {
            let mut exploration =
                Exploration { session: &mut session, request, scope, bounds: &bounds, stop: &stop };
            exit = exit.max(exploration.report_on(&roles, options).await?);
        }
        Ok(exit)
    })
}

/// What one report is about.
struct Exploration<'a, 'b> {
    session: &'a mut Session<'b>,
    request: &'a Request,
    scope: Scope,
    bounds: &'a Bounds,
    stop: &'a CancellationToken,
}

impl Exploration<'_, '_> {
    async fn report_on(&mut self, roles: &[Role], options: &Options) -> Result<Exit, Error> {
        let folder = |base: &Path| self.session.folder_of(self.scope, base);
        let (out, baseline) = (folder(&self.request.output.out), options.baseline.as_deref().map(folder));
        let mut findings = Findings::open(&out, options.waivers.as_deref(), baseline.as_deref())?;
        let mut recorder = self.session.recorder(self.scope)?;
        findings.clear()?;
        let (sender, received) = mpsc::channel();
        let recording = tokio::task::spawn_blocking(move || {
            for event in received {
                let is_last = matches!(event, RunEvent::Ended(_));
                recorder.event(event);
                if is_last {
                    break;
                }
            }
            recorder
        });
        let events = Events::to(sender);
        let mut plan = self.session.plan(0, None);
        if let RunEvent::Started(plan) = &mut plan {
            plan.filter = Some(format!("explore --seed {}", self.bounds.seed));
            plan.repeat_command.push(out.join(Findings::NEW).display().to_string());
        }
        events.send(plan);
        let mut outcome = Ok(());
        for &role in roles {
            if outcome.is_ok() && !self.stop.is_cancelled() {
                outcome = self.search(role, &events, &mut findings).await;
            }
        }
        if let Err(Error::Rig(error)) = &outcome {
            events.send(RunEvent::RigFault(error.clone()));
        }
        events.send(RunEvent::Ended(if self.stop.is_cancelled() {
            Ending::Interrupted
        } else {
            Ending::Complete
        }));
        let mut recorder =
            recording.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        if let Err(error @ Error::Input(_)) = outcome {
            return Err(error);
        }
        recorder.conclude_search(findings.finish(self.bounds.seed)?);
        Ok(recorder.finish()?.1)
    }

    async fn open(&mut self, role: Role, events: &Events) -> Result<Stage, Error> {
        let (timing, jobs) = (self.session.timing(), self.request.pacing.most_at_once());
        let broker = self.session.reach_broker(self.scope, events, timing).await?;
        Ok(match self.scope.device.filter(|_| role == Role::Device) {
            None => Stage::of_broker(broker, self.session.broker_owner(), timing, jobs).await,
            Some(kind) => {
                let network = self.session.device_network(kind, broker.into(), events, timing).await?;
                Stage::of_boards(network.into(), jobs).await?
            }
        })
    }

    async fn search(&mut self, role: Role, events: &Events, findings: &mut Findings) -> Result<(), Error> {
        let (stop, began) = (self.stop, Instant::now());
        let Some(stage) = stop.run_until_cancelled(self.open(role, events)).await.transpose()? else {
            return Ok(());
        };
        let (subject, stage) = (stage.subject().clone(), Arc::new(stage));
        let asked = self.request.selection.mqtt;
        let versions =
            subject.mqtt.iter().copied().filter(|it| asked.is_none_or(|only| only == *it)).collect_vec();
        if let Some(version) = asked.filter(|_| versions.is_empty()) {
            stage.close().await;
            return Err(InputError::new(format!("the {role} does not speak MQTT {version}")).into());
        }
        if subject.capabilities.iter().any(|capability| capability == "sleeps") {
            stage.close().await;
            let error = InputError::new("this firmware sleeps, and a session needs it to stay awake");
            return Err(error
                .help("explore its client through an agent, or a build that stays awake")
                .into());
        }
        events.send(RunEvent::Subject(Subject { mqtt: versions.clone(), ..subject.clone() }));
        events.send(RunEvent::Progress(format!("Exploring with --seed {}", self.bounds.seed)));
        let bounds = Bounds { versions, first: findings.earlier_sessions(role), ..self.bounds.clone() };
        let (mut tally, mut last_line, mut trouble) = (Tally::default(), Instant::now(), Ok(()));
        let mut tell = |news: News| match news {
            News::Ordinary(result) => events.send(RunEvent::CaseFinished(result)),
            News::Note(text) => events.send(RunEvent::Note(text)),
            News::Shrinking { symptom, steps } => {
                events.send(RunEvent::Progress(format!("shrinking a session of {steps} steps: {symptom}")))
            }
            News::Found(found) => {
                if let Err(error) = findings.keep(*found, began.elapsed(), events) {
                    trouble = Err(error);
                }
            }
            News::Progress(latest) => {
                tally.clone_from(latest);
                if last_line.elapsed() >= BETWEEN_PROGRESS_LINES {
                    last_line = Instant::now();
                    events.send(RunEvent::Progress(in_words(&tally, began.elapsed())));
                }
            }
        };
        let outcome = stop.run_until_cancelled(explore(stage.clone(), &bounds, &mut tell)).await;
        let elapsed = began.elapsed();
        stage.close().await;
        events.send(RunEvent::Note(format!("{}: {}", subject.name, in_words(&tally, elapsed))));
        for (reason, count) in &tally.cut_short {
            events.send(RunEvent::Note(format!(
                "{} ended early: {reason}",
                counted(*count as usize, "session")
            )));
        }
        findings.searched.push(Searched { subject: subject.name, seconds: elapsed.as_secs_f64(), tally });
        Ok(outcome.unwrap_or(Ok(())).and(trouble)?)
    }
}

fn in_words(tally: &Tally, elapsed: Duration) -> String {
    let Tally { sessions, states, transitions, pairs, .. } = tally;
    let asides = [(tally.repeats, "met a known fault"), (tally.unconfirmed, "failed and then passed")];
    format!(
        "{} in {} ({:.1} a second): {states} states, {transitions} moves from them, {pairs} pairs of moves{}",
        counted(*sessions as usize, "session"),
        duration(elapsed.as_millis() as u64),
        *sessions as f64 / elapsed.as_secs_f64(),
        asides
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("; {count} {what}"))
            .join(""),
    )
}
