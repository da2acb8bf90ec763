//! The parts of a running case, and the one loop that its connections and its device feed, so that one timeline
//! orders everything. What a step does with them is in `verbs`.

use std::future::pending;
use std::time::Duration;

use futures_util::future::OptionFuture;
use itertools::Itertools;
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::agent_log::{AgentLog, DeviceLine};
use super::agent_words::value_of;
use super::broker_access::BrokerRoute;
use super::clock::Clock;
use super::connections::{CaseRecord, Connections, Received};
use super::console_log::ConsoleLog;
use super::current_step::CurrentStep;
use super::device_session::{Admission, DeviceInput, DeviceSession};
use super::ledger::Ledger;
use super::limits::SubjectLimits;
use super::namespace::Namespace;
use super::pulse::Pulse;
use super::stop::{Deviation, StepResult, Stop};
use super::timeline::Timeline;
use super::unfinished::Loop;
use super::waking::{Follow, Waking};
use super::{CaseContext, Conditions};
use crate::device::DeviceEvent;
use crate::error::RigError;
use crate::link::Arrival;
use crate::link::listener::turn_away;
use crate::model::{CaseResult, Closing, Disturbance, Happening, Symptom, Verdict};
use crate::scenario::{Case, Scope};
use crate::wire::Value;

/// A case that has heard nothing for this long is waiting for a timer, and lets another begin.
const IDLE: Duration = Duration::from_millis(100);
/// A client that has told the application of a failure gets this long to do anything more about it.
const AFTER_GIVING_UP: Duration = Duration::from_millis(750);
/// After its DISCONNECT, a device gets this long to be the first to close.
const BEFORE_OUR_CLOSE: Duration = Duration::from_millis(500);
/// Every client has room for a packet of this size.
const SMALL_PACKET: usize = 256;
/// A transfer moves if this many bytes cross within that time, which pings alone never do.
const PROGRESS: u64 = 1024;
const PROGRESS_WITHIN: Duration = Duration::from_secs(2);
const MAX_UNCLAIMED: usize = 256;

pub struct CaseRunner<'a> {
    pub case: &'a Case,
    pub clock: Clock,
    pub ns: Namespace,
    pub scope: Scope,
    pub limits: SubjectLimits,
    pub step: CurrentStep,
    pub record: CaseRecord,
    pub connections: Connections,
    pub agent: AgentLog,
    pub waking: Waking,
    /// What the device published during `online`, for as long as a step may still ask for it.
    pub births: Vec<Received>,
    pub console: ConsoleLog,
    /// Those that are running, the outermost first.
    pub loops: Vec<Loop>,
    pub broker: Option<BrokerRoute<'a>>,
    device: Option<DeviceSession<'a>>,
    turn: Option<OwnedSemaphorePermit>,
    pulse: Pulse,
    /// Set by the loop when something ends the case, whatever step is running.
    halt: Option<Stop>,
}

enum Input {
    Link(Arrival),
    Device(DeviceInput),
    /// The device has sent DISCONNECT on this connection, and leaves the close to us.
    CloseDue(usize),
    SleeperDue,
}

impl<'a> CaseRunner<'a> {
    pub fn new(
        case: &'a Case,
        context: CaseContext<'a>,
        ns: Namespace,
        scope: Scope,
        limits: SubjectLimits,
    ) -> Self {
        let CaseContext { conditions: Conditions { timing, clock, .. }, broker, device, turn, share, .. } =
            context;
        let mut timeline = Timeline::new(clock);
        timeline.share = share;
        let device = device.map(DeviceSession::new);
        let mut step = CurrentStep::before_any(clock, timing, case.scenario.subject);
        if device.as_ref().is_some_and(DeviceSession::accepts_tls) {
            step.allow_for_handshake();
        }
        let client_id = device.as_ref().and_then(DeviceSession::client_id);
        let mut connections = Connections::new(clock, case.version, client_id);
        if let Some(sleep) = limits.facts().sleep {
            step.allow(sleep.to_wake * 2);
            connections.expect_sleep(sleep.farewell);
        }
        Self {
            case,
            clock,
            ns,
            scope,
            step,
            connections,
            waking: Waking::default(),
            record: CaseRecord { timeline, ledger: Ledger::new(case.scenario.at.clone()) },
            agent: AgentLog::new(limits.facts().has("inflight"), limits.case_is_about_a_lack()),
            births: Vec::new(),
            console: ConsoleLog::default(),
            loops: Vec::new(),
            limits,
            broker,
            device,
            turn,
            pulse: Pulse::start(clock),
            halt: None,
        }
    }

    pub fn conclude(mut self, stop: Option<Stop>, result: &mut CaseResult) {
        self.console.record_last_lines(&mut self.record.timeline);
        let CaseRecord { timeline, mut ledger } = self.record;
        ledger.pass_monitored(self.connections.monitored());
        let rules_from = |first: usize| {
            let outline = self.case.rehearse(Some(self.limits.facts().clone())).unwrap_or_default();
            outline
                .checks
                .into_iter()
                .filter(|(order, _)| *order >= first)
                .map(|(_, rule)| rule)
                .unique()
                .collect()
        };
        ledger.conclude(stop, self.step.order(), rules_from, result);
        timeline.write_to(result);
        result.lacked_memory = self.agent.has_lacked_memory();
        if result.verdict > Verdict::Pass {
            result.disturbance =
                Disturbance { harness: self.pulse.longest_stall(), link: self.connections.link_delay() };
        }
    }

    pub fn has_device(&self) -> bool {
        self.device.is_some()
    }

    pub fn is_release(&self) -> bool {
        self.device.as_ref().is_some_and(DeviceSession::is_release)
    }

    pub fn session(&mut self) -> StepResult<&mut DeviceSession<'a>> {
        self.device.as_mut().ok_or_else(|| Stop::needs("a device"))
    }

    pub fn route(&self) -> StepResult<&BrokerRoute<'a>> {
        self.broker.as_ref().ok_or_else(|| RigError::new("no broker stands behind the device").into())
    }

    pub fn check_halt(&mut self) -> StepResult<()> {
        self.halt.take().map_or(Ok(()), Err)
    }

    /// Takes in what has already arrived, so that the record has it before what we do next.
    pub fn catch_up(&mut self) {
        self.connections.arrived().into_iter().for_each(|arrival| self.take_in(Input::Link(arrival)));
    }

    /// Runs the loop until `look` finds something, or gives None at the deadline. That is put off for as long as
    /// a large transfer moves.
    pub async fn wait_for<T>(
        &mut self,
        mut deadline: Instant,
        mut look: impl FnMut(&mut Self) -> Option<T>,
    ) -> StepResult<Option<T>> {
        let Some(limit) = self.step.transfer_limit() else { return self.run_until(deadline, look).await };
        loop {
            let before = self.connections.bytes_moved();
            let found = self.run_until(deadline, &mut look).await?;
            if found.is_some() || deadline >= limit || self.connections.bytes_moved() < before + PROGRESS {
                return Ok(found);
            }
            deadline = limit.min(self.step.in_about(PROGRESS_WITHIN));
        }
    }

    async fn run_until<T>(
        &mut self,
        mut deadline: Instant,
        mut look: impl FnMut(&mut Self) -> Option<T>,
    ) -> StepResult<Option<T>> {
        let mut may_extend = true;
        loop {
            self.check_halt()?;
            let follow = self.waking.follow;
            if follow == Follow::All || follow == Follow::Wakes && self.connections.device_is_asleep() {
                self.connections.accept_successor(&mut self.record);
            }
            if let Some(found) = look(self) {
                return Ok(Some(found));
            }
            if self.step.is_long() && self.record.ledger.has_just_failed(&self.step.options.checks) {
                self.record.timeline.action("the step's rule is broken, so it waits no longer");
                return Err(Stop::Judged(Verdict::Fail));
            }
            let (now, share) = (self.clock.now(), self.record.timeline.share.clone());
            share.check()?;
            if now >= deadline {
                // On a busy host the timer and the data are both late, and the data may be just behind.
                let lag = now - deadline;
                if !std::mem::take(&mut may_extend) || lag < Duration::from_millis(5) {
                    return Ok(None);
                }
                deadline = now + lag.min(Duration::from_secs(1));
            }
            let wake = if self.turn.is_some() { deadline.min(now + IDLE) } else { deadline };
            tokio::select! {
                biased;
                input = tokio::time::timeout_at(wake, self.next_input()) => match input {
                    Ok(input) => self.take_in(input),
                    Err(_) => self.turn = None,
                },
                () = share.filled() => {}
            }
        }
    }

    /// Returns whether the condition came to hold before the deadline.
    pub async fn wait_until(&mut self, deadline: Instant, holds: impl Fn(&Self) -> bool) -> StepResult<bool> {
        Ok(self.wait_for(deadline, |run| holds(run).then_some(())).await?.is_some())
    }

    /// Waits for something that the client under test has to do.
    pub async fn wait_on_client<T>(
        &mut self,
        deadline: Instant,
        mut look: impl FnMut(&mut Self) -> Option<T>,
    ) -> StepResult<Option<T>> {
        let or_giving_up =
            |run: &mut Self| look(run).map(Some).or_else(|| run.agent.gave_up_at().map(|_| None));
        match self.wait_for(deadline, or_giving_up).await? {
            Some(None) => self.wait_for(self.cut_short(deadline), look).await,
            found => Ok(found.flatten()),
        }
    }

    /// Nothing is gained by waiting out a deadline for a client that has given up.
    pub fn cut_short(&self, deadline: Instant) -> Instant {
        let last_chance =
            |at: Instant| at.max(self.step.began()) + self.step.timing().scaled(AFTER_GIVING_UP);
        self.agent.gave_up_at().map_or(deadline, |at| deadline.min(last_chance(at)))
    }

    /// Lets time pass, unless `look` finds something first.
    pub async fn idle_until<T>(
        &mut self,
        end: Instant,
        look: impl FnMut(&mut Self) -> Option<T>,
    ) -> StepResult<Option<T>> {
        self.turn = None;
        self.run_until(end, look).await
    }

    pub async fn sleep(&mut self, period: Duration) -> StepResult<()> {
        self.idle_until(self.clock.now() + period, |_| None::<()>).await.map(drop)
    }

    /// Keeps the connections served while something else is done.
    pub async fn meanwhile<T>(&mut self, work: impl Future<Output = T>) -> T {
        tokio::pin!(work);
        loop {
            tokio::select! {
                biased;
                outcome = &mut work => return outcome,
                input = self.next_input() => self.take_in(input),
            }
        }
    }

    /// Records the console lines that have come and are unread.
    pub fn read_device_log(&mut self) {
        let log = self
            .session()
            .and_then(DeviceSession::device)
            .map(|device| device.take_log())
            .unwrap_or_default();
        log.into_iter()
            .for_each(|(at, line)| self.take_in(Input::Device(DeviceInput::Event(at.into(), line))));
    }

    async fn next_input(&mut self) -> Input {
        let (waiting, pause) =
            (self.connections.awaiting_our_close(), self.step.timing().scaled(BEFORE_OUR_CLOSE));
        let close_due = async {
            let (since, id) = waiting?;
            tokio::time::sleep_until(since + pause).await;
            Some(id)
        };
        let sleeper_due = OptionFuture::from(self.connections.sleeper_is_due().map(tokio::time::sleep_until));
        let from_device = async {
            match &mut self.device {
                Some(session) => session.next_input().await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            Some(arrival) = self.connections.next_arrival() => Input::Link(arrival),
            input = from_device => Input::Device(input),
            Some(id) = close_due => Input::CloseDue(id),
            Some(()) = sleeper_due => Input::SleeperDue,
        }
    }

    fn take_in(&mut self, input: Input) {
        let outcome = match input {
            Input::Link(arrival) => self.connections.take_in(arrival, &mut self.record),
            Input::Device(DeviceInput::Caller(tcp)) => self.admit(tcp),
            Input::Device(DeviceInput::Event(at, event)) => self.hear(at, event),
            Input::SleeperDue => {
                self.connections.attend_to_sleeper(&mut self.record);
                Ok(())
            }
            Input::CloseDue(id) => {
                self.connections.hang_up(id, Closing::Fin, &mut self.record);
                Ok(())
            }
        };
        match outcome {
            // The rig's fault may be what caused whatever else went wrong.
            Err(fault @ Stop::Rig(_)) => self.halt = Some(fault),
            Err(stop) => drop(self.halt.get_or_insert(stop)),
            Ok(()) => {}
        }
    }

    fn admit(&mut self, tcp: TcpStream) -> StepResult<()> {
        let room = self.record.timeline.make_room(4096);
        let wanted = room.is_ok() && self.connections.unclaimed().len() < MAX_UNCLAIMED;
        match self.session()?.admission() {
            Admission::Accept(acceptor) if wanted => {
                let transport = acceptor.transport();
                let id = self.connections.accept(acceptor.accept(tcp), transport, &mut self.record.timeline);
                if self.case.scenario.tap {
                    self.connections.tap(id, self.route()?.dialler(false)?, self.step.timing().dial_limit());
                }
            }
            Admission::Refuse if wanted => {
                self.record.timeline.action("the device dials, and is refused");
                turn_away(tcp);
            }
            _ => turn_away(tcp),
        }
        room
    }

    fn hear(&mut self, at: Instant, event: DeviceEvent) -> StepResult<()> {
        let timeline = &mut self.record.timeline;
        let (seq, value, what) = match event {
            DeviceEvent::RigFault(error) => return Err(error.into()),
            DeviceEvent::Crashed(how) => {
                self.console.record_last_lines(timeline);
                let event =
                    timeline.add(at, Happening::Action { text: format!("the firmware crashed: {how}") });
                let crash = Deviation::new(Symptom::Crash, "the firmware to keep running", how);
                return Err(Stop::Broke(crash.at(Some(event))));
            }
            DeviceEvent::Console(text) => {
                self.console.hear(at, text, timeline);
                return Ok(());
            }
            DeviceEvent::Agent(line) => {
                (line.seq, value_of(&line), Happening::Agent { text: line.to_string() })
            }
        };
        timeline.make_room(value.member("text").as_bytes().map_or(0, |text| text.len()))?;
        let mut line = DeviceLine { value, at, event: timeline.add(at, what) };
        if line.is("message") {
            self.record.ledger.note_serving();
        }
        // Out of memory over a few bytes, it has misread them; that is an error to it, not a limit of its own.
        let misread = line.is("overflow") && self.connections.largest_write() <= SMALL_PACKET;
        if let (true, Value::Map(map)) = (misread, &mut line.value) {
            map.insert("type".into(), Value::text("lost"));
        }
        let on_purpose = self.step.options.invalid || self.agent.expects_overflow();
        let beyond_memory = (line.is("overflow") && !on_purpose).then(|| line.text("text"));
        self.agent.note_line(seq, line);
        beyond_memory.map_or(Ok(()), |text| {
            Err(Stop::Skip(format!("the message is beyond the client's memory: {text}")))
        })
    }
}
