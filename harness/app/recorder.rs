//! Takes a run's events as they come, and ends with its report, its files and its exit status.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;
use std::{fs, io};

use crate::analysis::gate::{Gate, GateOptions};
use crate::analysis::inspection::{Terms, TermsOptions};
use crate::analysis::recipes::KeptScenarios;
use crate::analysis::redact::Redactor;
use crate::analysis::trim::Kept;
use crate::error::{Error, Exit, InputError};
use crate::model::{
    CaseResult, Ending, Extent, Inspectors, JournalEntry, KeptEvidence, Mask, Report, Run, RunEvent, Subject,
    Waiver,
};
use crate::report::files::cannot_write;
use crate::report::folder::{OutputFolder, place};
use crate::report::journal::Journal;
use crate::report::pcapng::{self, Capture};
use crate::report::progress::Progress;
use crate::report::snapshot::{SnapshotMode, Snapshots};
use crate::report::terminal::Verbosity;
use crate::report::{outputs, summary};
use crate::spec::Role;

const MOST_NOTES: usize = 100;

/// The options of every command that records a run.
#[derive(Clone, Debug)]
pub struct OutputOptions {
    pub out: PathBuf,
    pub verbose: bool,
    pub quiet: bool,
    /// Prints nothing at all, for a program that reads the report itself.
    pub silent: bool,
    pub show_secrets: bool,
    pub evidence: KeptEvidence,
    pub snapshots: Option<PathBuf>,
    pub snapshot_mode: SnapshotMode,
    pub gate: GateOptions,
    pub terms: TermsOptions,
}

impl OutputOptions {
    /// As if only `--out` had been given.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            verbose: false,
            quiet: false,
            silent: false,
            show_secrets: false,
            evidence: KeptEvidence::All,
            snapshots: None,
            snapshot_mode: SnapshotMode::default(),
            gate: GateOptions::default(),
            terms: TermsOptions::default(),
        }
    }

    fn verbosity(&self) -> Verbosity {
        match (self.silent, self.quiet) {
            (true, _) => Verbosity::Silent,
            (_, true) => Verbosity::Quiet,
            _ => Verbosity::of(self.verbose),
        }
    }
}

pub struct Recorder {
    folder: OutputFolder,
    kept: Kept,
    verbosity: Verbosity,
    masks: Vec<Mask>,
    gate: Gate,
    terms: Arc<Terms>,
    redactor: Option<Redactor>,
    scenarios: KeptScenarios,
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
    pub fn new(options: &OutputOptions, secrets: Vec<String>) -> Result<Self, Error> {
        Self::capturing(options, secrets, &[Role::Broker, Role::Device])
    }

    /// Writes only the cases of these roles to the pcapng; with none, it leaves that file alone.
    pub fn capturing(options: &OutputOptions, secrets: Vec<String>, roles: &[Role]) -> Result<Self, Error> {
        let gate = Gate::open(&options.gate)?;
        let terms = Terms::open(&options.terms)?;
        let snapshots = (options.snapshots.as_ref())
            .map(|folder| Snapshots::open(folder, options.snapshot_mode, &options.out))
            .transpose()?;
        let folder = OutputFolder::new(&options.out, options.gate.baseline.as_deref());
        let open = || -> io::Result<_> {
            let out = folder.path();
            fs::create_dir_all(&out)?;
            place(&out, Report::FILE)?;
            let journal = Journal::create(&out)?;
            outputs::clear(&out)?;
            let capture = (!roles.is_empty()).then(|| Capture::create(&place(&out, pcapng::FILE)?));
            Ok((journal, capture.transpose()?))
        };
        let (journal, capture) = open().map_err(|error| {
            InputError::new(format!("cannot write to {}: {error}", options.out.display()))
                .help("choose another folder with --out")
        })?;
        let mut head = Report::begin(jiff::Timestamp::now());
        head.evidence = options.evidence;
        gate.impose(&mut head);
        let verbosity = options.verbosity();
        let mut recorder = Self {
            folder,
            kept: Kept::default(),
            verbosity,
            masks: options.gate.compare.masks.clone(),
            gate,
            terms,
            redactor: (!options.show_secrets).then(|| Redactor::new(&secrets)),
            scenarios: KeptScenarios::default(),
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

    /// For connections that are observed, whose timelines may not hold every packet.
    pub fn inspectors(&self) -> Inspectors {
        self.terms.inspectors()
    }

    pub fn extent(&mut self, extent: Extent) {
        self.run().extent = Some(extent);
    }

    /// A search knows only at its end how many cases it has, and which of them are waived.
    pub fn conclude_search(&mut self, waivers: Vec<Waiver>) {
        self.run().plan.cases = self.cases.len();
        self.head.waivers = waivers.into_iter().map(Into::into).collect();
    }

    /// Without an `Ended` event, the run counts as interrupted.
    pub fn finish(mut self) -> Result<(Report, Exit), Error> {
        self.terms.notes().into_iter().for_each(|note| self.event(RunEvent::Note(note)));
        self.terms.conclude(&mut self.head);
        self.redactor.iter().for_each(|redactor| redactor.samples(&mut self.head.samples));
        self.progress.clear();
        let mut report = self.head;
        report.runs[0].ending = self.ending;
        report.runs[0].duration_ms = self.began.elapsed().as_millis() as u64;
        report.runs[0].notes.extend(self.capture.as_ref().and_then(Capture::note));
        report.cases = self.cases;
        self.redactor.iter().for_each(|redactor| redactor.look_back(&mut report));
        if let Some(snapshots) = self.snapshots.take() {
            report.unmet_snapshots = snapshots.settle(&report, self.verbosity)?;
        }
        let diff = self.gate.judge(&mut report);
        let out = self.folder.path();
        let written = outputs::write(&report, diff.as_ref(), &out).and_then(|()| {
            let removed = fs::remove_file(out.join(JournalEntry::FILE));
            self.trouble.and(removed).map_err(|error| cannot_write(&out, error))?;
            self.folder.settle(&report)
        });
        summary::conclude(&report, diff.as_ref(), written.as_deref().ok(), self.verbosity);
        written?;
        let exit = report.outcome.exit();
        Ok((report, exit))
    }

    /// For what is printed beside the record. None under `--show-secrets`.
    pub fn redactor(&self) -> Option<Redactor> {
        self.redactor.clone()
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
        if let Some(mode) = self.head.subject(&case.subject).and_then(|subject| subject.mode) {
            self.terms.inspect(&mut case, mode);
        }
        self.scenarios.keep_once(&mut case);
        self.redactor.iter().for_each(|redactor| redactor.case(&mut case));
        case.normalise.masks.extend(self.masks.iter().cloned());
        let is_wanted = self.captured.contains(&case.role) && self.head.evidence.covers(&case);
        let capture = self.capture.as_mut().filter(|_| is_wanted);
        let captured = capture.map_or(Ok(()), |capture| capture.add(&case));
        if let Some(snapshots) = &mut self.snapshots {
            snapshots.add(&case, self.head.subject(&case.subject));
        }
        self.kept.trim(&mut case);
        let journalled = self.journal.append(&JournalEntry::Case(Cow::Borrowed(&case)));
        self.keep_trouble(captured.and(journalled));
        self.progress.case(&case);
        self.cases.push(case);
    }

    fn save_head(&mut self) {
        let saved = self.journal.append(&JournalEntry::Head(Cow::Borrowed(&self.head)));
        self.keep_trouble(saved);
    }

    fn keep_trouble(&mut self, outcome: io::Result<()>) {
        if self.trouble.is_ok() {
            self.trouble = outcome;
        }
    }
}
