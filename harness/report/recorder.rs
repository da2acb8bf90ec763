//! Takes a run's events as they come, and ends with its report, its files and its exit status.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Instant;
use std::{fs, io};

use super::args::OutputArgs;
use super::document::{Report, Run};
use super::gate::Gate;
use super::journal::{self, Entry, Journal};
use super::outputs::{self, cannot_write};
use super::pcapng::{self, Capture};
use super::progress::Progress;
use super::redact::Redactor;
use super::snapshot::Snapshots;
use super::terminal::{self, Verbosity};
use super::trim::trim;
use crate::error::{Error, Exit, InputError};
use crate::model::{CaseResult, Ending, Mask, RunEvent, Subject};
use crate::spec::Role;

const MOST_NOTES: usize = 100;

pub struct Recorder {
    out: PathBuf,
    verbosity: Verbosity,
    masks: Vec<Mask>,
    gate: Gate,
    redactor: Option<Redactor>,
    snapshots: Option<Snapshots>,
    journal: Journal,
    capture: Option<Capture>,
    captured: Vec<Role>,
    progress: Progress,
    began: Instant,
    /// Its cases join it at the end.
    head: Report,
    cases: Vec<CaseResult>,
    ending: Ending,
    /// The first write that failed. The run goes on, and `finish` reports it.
    trouble: io::Result<()>,
}

impl Recorder {
    /// Checks the files that the options name, and clears the outputs of an earlier run.
    pub fn new(args: &OutputArgs, secrets: Vec<String>) -> Result<Self, Error> {
        Self::capturing(args, secrets, &[Role::Broker, Role::Device])
    }

    /// Writes only the cases of these roles to the pcapng; with none, it leaves that file alone.
    pub fn capturing(args: &OutputArgs, secrets: Vec<String>, roles: &[Role]) -> Result<Self, Error> {
        let gate = Gate::open(&args.gate)?;
        let snapshots = Snapshots::open(args)?;
        let open = || -> io::Result<_> {
            fs::create_dir_all(&args.out)?;
            let journal = Journal::create(&args.out)?;
            outputs::clear(&args.out)?;
            let capture = (!roles.is_empty()).then(|| Capture::create(&args.out.join(pcapng::FILE)));
            Ok((journal, capture.transpose()?))
        };
        let (journal, capture) = open().map_err(|error| {
            InputError::new(format!("cannot write to {}: {error}", args.out.display()))
                .help("choose another folder with --out")
        })?;
        let mut head = Report::begin();
        gate.impose(&mut head);
        let verbosity = args.verbosity();
        let mut recorder = Self {
            out: args.out.clone(),
            verbosity,
            masks: args.gate.compare.masks.clone(),
            gate,
            redactor: (!args.show_secrets).then(|| Redactor::new(&secrets)),
            snapshots,
            journal,
            capture,
            captured: roles.into(),
            progress: Progress::new(verbosity),
            began: Instant::now(),
            head,
            cases: Vec::new(),
            ending: Ending::Interrupted,
            trouble: Ok(()),
        };
        recorder.save_head();
        Ok(recorder)
    }

    pub fn event(&mut self, event: RunEvent) {
        match event {
            RunEvent::Started(mut plan) => {
                if let Some(redactor) = &self.redactor {
                    redactor.command(&mut plan.command);
                    redactor.command(&mut plan.repeat_command);
                }
                self.progress.started(&plan);
                self.run().plan = plan;
            }
            RunEvent::Subject(subject) => self.subject(subject),
            RunEvent::Progress(text) => return self.progress.doing(&self.redacted(text)),
            RunEvent::Note(text) => {
                let text = self.redacted(text);
                if self.run().notes.len() >= MOST_NOTES || self.run().notes.contains(&text) {
                    return;
                }
                self.progress.note(&text);
                self.run().notes.push(text);
            }
            RunEvent::CaseFinished(case) => return self.case(*case),
            RunEvent::RigFault(fault) => {
                let text = self.redacted(fault.to_string());
                self.run().rig_faults.push(text);
            }
            RunEvent::Ended(ending) => return self.ending = ending,
        }
        self.save_head();
    }

    /// Without an `Ended` event, the run counts as interrupted.
    pub fn finish(mut self) -> Result<(Report, Exit), Error> {
        self.progress.clear();
        let mut report = self.head;
        report.runs[0].ending = self.ending;
        report.runs[0].duration_ms = self.began.elapsed().as_millis() as u64;
        report.cases = self.cases;
        if let Some(snapshots) = self.snapshots.take() {
            report.unmet_snapshots = snapshots.settle(&report, self.verbosity)?;
        }
        let diff = self.gate.judge(&mut report);
        let written = outputs::write(&report, diff.as_ref(), &self.out);
        terminal::conclude(&report, diff.as_ref(), written.is_ok().then_some(&self.out), self.verbosity);
        written?;
        let removed = fs::remove_file(self.out.join(journal::FILE));
        self.trouble.and(removed).map_err(|error| cannot_write(&self.out, error))?;
        let exit = report.outcome.exit();
        Ok((report, exit))
    }

    fn run(&mut self) -> &mut Run {
        &mut self.head.runs[0]
    }

    fn redacted(&self, mut text: String) -> String {
        self.redactor.iter().for_each(|redactor| redactor.text(&mut text));
        text
    }

    /// A subject that is announced again has learnt more of itself.
    fn subject(&mut self, mut subject: Subject) {
        self.redactor.iter().for_each(|redactor| redactor.subject(&mut subject));
        match self.head.subjects.iter_mut().find(|known| known.name == subject.name) {
            Some(known) => *known = subject,
            None => {
                self.progress.subject(&subject);
                self.run().subjects.push(subject.name.clone());
                self.head.subjects.push(subject);
                self.head.subjects.sort_by(|a, b| (a.role, &a.name).cmp(&(b.role, &b.name)));
            }
        }
    }

    fn case(&mut self, mut case: CaseResult) {
        self.redactor.iter_mut().for_each(|redactor| redactor.case(&mut case));
        case.normalise.masks.extend(self.masks.iter().cloned());
        let capture = self.capture.as_mut().filter(|_| self.captured.contains(&case.role));
        let captured = capture.map_or(Ok(()), |capture| capture.add(&case));
        if let Some(snapshots) = &mut self.snapshots {
            snapshots.add(&case, self.head.subject(&case.subject));
        }
        trim(&mut case);
        let journalled = self.journal.append(&Entry::Case(Cow::Borrowed(&case)));
        self.keep_trouble(captured.and(journalled));
        self.progress.case(&case);
        self.cases.push(case);
    }

    fn save_head(&mut self) {
        let saved = self.journal.append(&Entry::Head(Cow::Borrowed(&self.head)));
        self.keep_trouble(saved);
    }

    fn keep_trouble(&mut self, outcome: io::Result<()>) {
        if self.trouble.is_ok() {
            self.trouble = outcome;
        }
    }
}
