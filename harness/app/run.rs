//! `mqtt-hil run`: from a request to its reports.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::recorder::Recorder;
use super::request::{Invocation, Request, Subjects};
use super::runtime::{block_on, interruption};
use super::selection::select;
use crate::error::{Error, Exit, InputError, RigError};
use crate::exec::{BrokerAccess, Timing};
use crate::model::{Ending, Events, Mode, Plan, Report, RunEvent};
use crate::rig::{self, BrokerSpec, DeviceSpec, Rig, RunningRig, Secret, Settings};
use crate::run::{
    BoardScheduler, BrokerScheduler, BrokerSubject, DeviceNetwork, RunControl, Selected, Target,
    reference_options,
};
use crate::scenario::{Case, Limits};
use crate::spec::Role;
use crate::wire::Version;

/// What one report is about.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub broker: bool,
    /// An index into the devices.
    pub device: Option<usize>,
}

pub(super) struct Session<'a> {
    request: &'a Request,
    invocation: &'a Invocation,
    selected: Selected,
    rig: Option<Rig>,
    settings: Settings,
    /// The command line's.
    limits: Limits,
    devices: Vec<DeviceSpec>,
    running: Option<Arc<Mutex<RunningRig>>>,
    stop: CancellationToken,
    deadline: Option<tokio::time::Instant>,
}

/// Runs to the end, or until Ctrl-C, SIGTERM or SIGHUP.
pub fn until_interrupted(request: &Request, invocation: &Invocation) -> Result<Exit, Error> {
    block_on(async {
        let (stop, interruption) = (CancellationToken::new(), interruption()?);
        let on_signal = stop.clone();
        tokio::spawn(async move {
            interruption.await;
            on_signal.cancel();
        });
        Ok(execute(request, invocation, stop).await?.1)
    })
}

/// One report, or one for each kind of device if the rig has several. `stop` ends the run as Ctrl-C does.
pub async fn execute(
    request: &Request,
    invocation: &Invocation,
    stop: CancellationToken,
) -> Result<(Vec<Report>, Exit), Error> {
    let selected = select(&request.selection)?;
    if !request.selection.paths.is_empty() {
        selected.cases.iter().try_for_each(|case| reference_options(case).map(drop))?;
    }
    let mut session = Session::new(request, invocation, selected, stop)?;
    let (mut reports, mut exit) = (Vec::new(), Exit::Passed);
    let with_cases: Vec<Scope> = session
        .scopes()
        .into_iter()
        .filter(|scope| session.cases(*scope).iter().any(|cases| !cases.is_empty()))
        .collect();
    if with_cases.is_empty() {
        return Err(session.nothing_to_run().into());
    }
    for scope in with_cases {
        let (report, own_exit) = session.report_on(scope).await?;
        reports.push(report);
        exit = exit.max(own_exit);
    }
    Ok((reports, exit))
}

impl<'a> Session<'a> {
    pub fn new(
        request: &'a Request,
        invocation: &'a Invocation,
        selected: Selected,
        stop: CancellationToken,
    ) -> Result<Self, Error> {
        // Hundreds of cases are open at once. Where the limit cannot be raised, --jobs is the way round.
        crate::os::raise_open_file_limit(65_536);
        let Subjects { broker, device, rig, .. } = &request.subjects;
        let limits = request.subjects.limits.clone().checked()?;
        let rig = rig.as_ref().map(Rig::load).transpose()?;
        let settings = rig.as_ref().map(|rig| rig.settings.clone()).unwrap_or_default();
        let by_default = broker.is_none() && device.is_none() && rig.is_none();
        let devices = match (&rig, device.as_deref().or(by_default.then_some("virtual:camera"))) {
            (_, Some(address)) => vec![crate::device::usb::device_named(address)?],
            (rig, None) => rig.iter().flat_map(|rig| rig.devices.clone()).collect(),
        };
        if devices.is_empty() && !request.output.terms.is_empty() {
            let error =
                InputError::new("--contract and --profile judge a client, and this run has only a broker");
            return Err(error.help("to judge that broker's clients, use `mqtt-hil watch` or `check`").into());
        }
        let deadline =
            request.pacing.time_limit.and_then(|limit| tokio::time::Instant::now().checked_add(limit));
        Ok(Self {
            request,
            invocation,
            selected,
            rig,
            settings,
            limits,
            devices,
            running: None,
            stop,
            deadline,
        })
    }

    pub fn scopes(&self) -> Vec<Scope> {
        let Subjects { broker, device, rig, .. } = &self.request.subjects;
        let by_default = broker.is_none() && device.is_none() && rig.is_none();
        match self.devices.len() {
            0 => vec![Scope { broker: true, device: None }],
            kinds => (0..kinds).map(|kind| Scope { broker: by_default, device: Some(kind) }).collect(),
        }
    }

    /// The broker's cases and the device's.
    fn cases(&self, scope: Scope) -> [Vec<Case>; 2] {
        let mode = scope.device.map(|kind| {
            if self.devices[kind].board().mode == rig::Mode::Release { Mode::Release } else { Mode::Agent }
        });
        let of = |wanted: &dyn Fn(&Case) -> bool| {
            self.selected.cases.iter().filter(|case| wanted(case)).cloned().collect()
        };
        [
            of(&|case| scope.broker && case.scenario.subject == Role::Broker),
            of(&|case| {
                case.scenario.subject == Role::Device
                    && mode.is_some_and(|mode| case.scenario.modes.contains(&mode))
            }),
        ]
    }

    fn nothing_to_run(&self) -> InputError {
        match self.selected.cases.first().map(|case| &case.scenario) {
            None => InputError::new("no case is selected")
                .help("`mqtt-hil list` takes the same selection; cases tagged `long` need --long"),
            Some(scenario) => {
                let mode = if scenario.modes == [Mode::Release] { " in release mode" } else { "" };
                InputError::new(format!(
                    "no selected case is for this subject: {} is for a {}{mode}",
                    scenario.id, scenario.subject
                ))
            }
        }
    }

    /// The rig's broker, with what the command line says laid over it.
    fn target(&self) -> Result<Option<Target>, InputError> {
        let given = &self.request.subjects;
        let mut spec = match (&given.broker, self.settings.broker.clone()) {
            (None, None) => return Ok(None),
            (None, Some(spec)) => spec,
            (Some(url), spec) => BrokerSpec { url: url.clone(), ..spec.unwrap_or_default() },
        };
        spec.websocket = given.websocket.clone().or(spec.websocket);
        (spec.ca, spec.cert, spec.key) =
            (given.ca.clone().or(spec.ca), given.cert.clone().or(spec.cert), given.key.clone().or(spec.key));
        (spec.user, spec.password) =
            (given.user.clone().or(spec.user), given.password.clone().map(Secret).or(spec.password));
        if self.devices.is_empty() {
            let values = spec.values.keys().chain(self.settings.values.keys());
            let known = || {
                spec.capabilities
                    .iter()
                    .chain(values.clone())
                    .map(String::as_str)
                    .chain(BrokerAccess::CAPABILITIES)
            };
            if let Some(name) = self.limits.lacks.iter().find(|name| !known().any(|known| known == *name)) {
                return Err(InputError::unknown("capability", name, known()));
            }
            spec.limits = self.limits.over(&spec.limits);
        }
        Target::new(spec).map(Some)
    }

    /// Where a rig has several kinds of device, each has a folder of its own.
    pub fn folder_of(&self, scope: Scope, base: &Path) -> PathBuf {
        match scope.device.filter(|_| self.devices.len() > 1) {
            Some(kind) => base.join(self.devices[kind].name()),
            None => base.to_owned(),
        }
    }

    pub fn timing(&self) -> Timing {
        let scale = self.request.pacing.time_scale.or(self.settings.timing.scale).unwrap_or(1.0);
        Timing { scale, grace: self.settings.timing.grace.map(|span| span.0), ..Timing::default() }
    }

    /// The rig, if it has started the broker and so can start it again.
    pub fn broker_owner(&self) -> Option<Arc<Mutex<RunningRig>>> {
        self.running
            .clone()
            .filter(|_| self.settings.broker.as_ref().is_some_and(|spec| spec.start.is_some()))
    }

    pub fn recorder(&self, scope: Scope) -> Result<Recorder, Error> {
        let mut output = self.request.output.clone();
        output.gate.require.extend(self.settings.require.statements.iter().cloned());
        output.gate.require_firmware =
            output.gate.require_firmware.or(self.settings.require.firmware.clone());
        output.out = self.folder_of(scope, &output.out);
        output.gate.baseline = output.gate.baseline.map(|baseline| self.folder_of(scope, &baseline));
        let secrets = self.rig.iter().flat_map(|rig| &rig.secrets).map(|secret| secret.0.clone());
        Recorder::new(&output, secrets.chain(self.target()?.and_then(|target| target.password())).collect())
    }

    async fn report_on(&mut self, scope: Scope) -> Result<(Report, Exit), Error> {
        let mut recorder = self.recorder(scope)?;
        let (sender, events) = mpsc::channel();
        let (finish, finished) = mpsc::channel::<()>();
        let recording = tokio::task::spawn_blocking(move || {
            for event in events {
                let is_last = matches!(event, RunEvent::Ended(_));
                recorder.event(event);
                if is_last {
                    break;
                }
            }
            finished.recv().is_ok().then(|| recorder.finish())
        });
        let pacing = &self.request.pacing;
        let control = Arc::new(RunControl {
            events: Events::to(sender),
            timing: self.timing(),
            repeat: pacing.repeat.unwrap_or(1),
            retries: pacing.retries,
            jobs: pacing.most_at_once(),
            fail_fast: pacing.fail_fast,
            ending: OnceLock::new(),
            abort: CancellationToken::new(),
        });
        let (stop, deadline) = (self.stop.clone(), self.deadline);
        let time_is_up = async {
            match deadline {
                Some(deadline) => tokio::time::sleep_until(deadline).await,
                None => std::future::pending().await,
            }
        };
        let watch = async {
            control.abandon(tokio::select! {
                () = stop.cancelled() => Ending::Interrupted,
                () = time_is_up => Ending::TimeLimit,
            });
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = self.judge(scope, &control) => outcome,
            never = watch => never,
        };
        if let Err(Error::Rig(error)) = &outcome {
            control.events.send(RunEvent::RigFault(error.clone()));
        }
        control.events.send(RunEvent::Ended(control.ending.get().copied().unwrap_or(Ending::Complete)));
        if let Err(error @ Error::Input(_)) = outcome {
            return Err(error);
        }
        let _ = finish.send(());
        let recorded = recording.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        recorded.unwrap_or_else(|| Err(RigError::new("the report was not written").into()))
    }

    pub fn plan(&self, cases: usize, expected_duration: Option<Duration>) -> RunEvent {
        RunEvent::Started(Plan {
            command: self.invocation.arguments.clone(),
            repeat_command: self.invocation.for_one_case.clone(),
            filter: self.request.selection.in_words(),
            suite: self.selected.suite_digest.clone(),
            rig: self.rig.as_ref().map(|rig| rig.digest.clone()),
            shard: self.selected.shard.clone(),
            cases,
            expected_duration,
        })
    }

    async fn judge(&mut self, scope: Scope, control: &Arc<RunControl>) -> Result<(), Error> {
        let [mut broker_cases, mut device_cases] = self.cases(scope);
        let reached = control
            .abort
            .run_until_cancelled(self.reach(scope, control, &mut broker_cases, device_cases.len()))
            .await;
        let Some(Ok((broker, boards))) = reached else {
            control.events.send(self.plan(0, None));
            return reached.transpose().map(drop);
        };
        // A version that the subject does not speak is left out; only if it was asked for by name is it skipped.
        let asked = self.request.selection.mqtt;
        let judged = |spoken: &[Version]| asked.map_or(spoken.to_vec(), |version| vec![version]);
        let mut subjects = Vec::new();
        let offered = [
            (&mut broker_cases, Some(broker.subject())),
            (&mut device_cases, boards.as_ref().map(|boards| boards.subject.clone())),
        ];
        for (cases, subject) in offered
            .into_iter()
            .filter_map(|(cases, subject)| Some((cases, subject?)))
            .filter(|(cases, _)| !cases.is_empty())
        {
            let mut versions = judged(&subject.mqtt);
            if cases.iter().all(|case| !versions.contains(&case.version)) {
                versions = vec![cases[0].version];
            }
            cases.retain(|case| versions.contains(&case.version));
            subjects.push(crate::model::Subject { mqtt: versions, ..subject });
        }
        let forecast = boards.as_ref().and_then(|boards| boards.forecast(&device_cases));
        control.events.send(self.plan(broker_cases.len() + device_cases.len(), forecast));
        subjects.iter().for_each(|subject| control.events.send(RunEvent::Subject(subject.clone())));

        let brokers = BrokerScheduler::new(broker, control.clone(), self.broker_owner())
            .run(broker_cases, self.request.subjects.disturbing);
        let devices = async {
            if let Some((boards, announced)) = boards.zip(subjects.pop()) {
                boards.run(device_cases, announced).await;
            }
        };
        tokio::join!(brokers, devices);
        Ok(())
    }

    async fn reach(
        &mut self,
        scope: Scope,
        control: &Arc<RunControl>,
        broker_cases: &mut Vec<Case>,
        device_cases: usize,
    ) -> Result<(Arc<BrokerSubject>, Option<BoardScheduler>), Error> {
        let mut broker = self.reach_broker(scope, &control.events, control.timing).await?;
        broker.learn(broker_cases, self.request.selection.has_built_in_suite(), control.timing).await;
        let broker = Arc::new(broker);
        let Some(kind) = scope.device.filter(|_| device_cases > 0) else { return Ok((broker, None)) };
        let network = self.device_network(kind, broker.clone(), &control.events, control.timing).await?;
        Ok((broker, Some(BoardScheduler::open(network.into(), control.clone(), device_cases).await?)))
    }

    /// Starts the rig first.
    pub async fn reach_broker(
        &mut self,
        scope: Scope,
        events: &Events,
        timing: Timing,
    ) -> Result<BrokerSubject, Error> {
        if let Some(rig) = self.rig.as_ref().filter(|_| self.running.is_none()) {
            events.send(RunEvent::Progress("starting the rig".into()));
            let running = rig.start().await?;
            (self.settings, self.devices) = (running.settings.clone(), running.devices.clone());
            self.running = Some(Arc::new(Mutex::new(running)));
        }
        Ok(match self.target()? {
            Some(target) => BrokerSubject::reach(target, timing, &self.settings.values).await?,
            None if scope.broker => BrokerSubject::reference().await?.keeping_to(&self.limits),
            None => BrokerSubject::reference().await?,
        })
    }

    pub async fn device_network(
        &self,
        kind: usize,
        behind: Arc<BrokerSubject>,
        events: &Events,
        timing: Timing,
    ) -> Result<DeviceNetwork, Error> {
        let (given, progress) = (&self.request.subjects, events.clone());
        let spec =
            DeviceSpec { limits: self.limits.over(&self.devices[kind].limits), ..self.devices[kind].clone() };
        let mut network = DeviceNetwork::new(spec, behind);
        network.options.firmware = given.firmware.clone();
        network.options.lock_wait = self.request.pacing.lock_wait.unwrap_or(network.options.lock_wait);
        network.options.progress = Arc::new(move |text| progress.send(RunEvent::Progress(text.to_owned())));
        network.listen = given.listen.or(self.settings.listen);
        network.advertise = given.advertise.clone().or(self.settings.advertise.clone());
        (network.values, network.timing, network.events) =
            (self.settings.values.clone(), timing, events.clone());
        network.prepare().await?;
        Ok(network)
    }
}
