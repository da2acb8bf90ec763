//! The public API: a run, built up as its command line would be.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use crate::app::recorder::OutputOptions;
use crate::app::request::{Invocation, Request};
use crate::app::run::execute;
use crate::error::{Error, Exit};
use crate::model::{Report, Verdict};
use crate::wire::Version;

/// A run of scenarios against a subject. With no subject it judges the reference broker and the virtual camera,
/// and with no scenarios it runs the built-in suite.
///
/// ```
/// let out = tempfile::tempdir()?;
/// let results = mqtt_hil::Run::new(out.path()).device("virtual:camera").case("device/tour").execute()?;
/// results.assert_passed();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Run(Request);

/// What a run found. Its reports are in the output folder.
#[derive(Debug)]
pub struct Results {
    reports: Vec<Report>,
    exit: Exit,
    out: PathBuf,
}

impl Run {
    /// A run that writes its reports to the folder `out`.
    pub fn new(out: impl AsRef<Path>) -> Self {
        Self(Request::new(OutputOptions { quiet: true, ..OutputOptions::new(out.as_ref()) }))
    }

    /// Adds a scenario file, or a folder of them.
    pub fn scenarios(mut self, path: impl AsRef<Path>) -> Self {
        self.0.selection.paths.push(path.as_ref().into());
        self
    }

    /// As `--with-suite`.
    pub fn with_suite(mut self) -> Self {
        self.0.selection.with_suite = true;
        self
    }

    /// As `--contract`.
    pub fn contract(mut self, file: impl AsRef<Path>) -> Self {
        self.0.output.terms.contract = Some(file.as_ref().into());
        self
    }

    /// As `--profile`; each call adds a service.
    pub fn profile(mut self, service: &str) -> Self {
        self.0.output.terms.profiles.push(service.into());
        self
    }

    /// As `--rig`.
    pub fn rig(mut self, file: impl AsRef<Path>) -> Self {
        self.0.subjects.rig = Some(file.as_ref().into());
        self
    }

    /// As `--firmware`.
    pub fn firmware(mut self, image: impl AsRef<Path>) -> Self {
        self.0.subjects.firmware = Some(image.as_ref().into());
        self
    }

    /// As `--broker`.
    pub fn broker(mut self, url: &str) -> Self {
        self.0.subjects.broker = Some(url.into());
        self
    }

    /// As `--device`, such as `openmv:/dev/ttyACM0`.
    pub fn device(mut self, address: &str) -> Self {
        self.0.subjects.device = Some(address.into());
        self
    }

    /// As `--keepalive`.
    pub fn keepalive(mut self, seconds: u16) -> Self {
        self.0.subjects.limits.keepalive = Some(seconds);
        self
    }

    /// As `--topic-prefix`.
    pub fn topic_prefix(mut self, levels: &str) -> Self {
        self.0.subjects.limits.topic_prefix = Some(levels.into());
        self
    }

    /// As `--lacks`; each call adds a capability.
    pub fn lacks(mut self, capability: &str) -> Self {
        self.0.subjects.limits.lacks.push(capability.into());
        self
    }

    /// As `--mqtt`.
    pub fn mqtt(mut self, version: Version) -> Self {
        self.0.selection.mqtt = Some(version);
        self
    }

    /// As `--case`; each call adds to the selection.
    pub fn case(mut self, pattern: &str) -> Self {
        self.0.selection.cases.push(pattern.into());
        self
    }

    /// As `--tag`; each call adds to the selection.
    pub fn tag(mut self, tag: &str) -> Self {
        self.0.selection.tags.push(tag.into());
        self
    }

    /// As `--waivers`.
    pub fn waivers(mut self, file: impl AsRef<Path>) -> Self {
        self.0.output.gate.waivers = Some(file.as_ref().into());
        self
    }

    /// As `--snapshots`.
    pub fn snapshots(mut self, folder: impl AsRef<Path>) -> Self {
        self.0.output.snapshots = Some(folder.as_ref().into());
        self
    }

    /// Runs to the end, on threads of its own, so it may be called from any test. A subject's failures and a rig's
    /// faults are in the results; an error means that the run could not begin, or could not write its reports.
    pub fn execute(&self) -> Result<Results, Error> {
        let run = || crate::app::block_on(execute(&self.0, &Invocation::default(), CancellationToken::new()));
        let outcome = std::thread::scope(|scope| scope.spawn(run).join());
        let (reports, exit) = outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(Results { reports, exit, out: self.0.output.out.clone() })
    }
}

impl Results {
    /// The status with which the program would have exited.
    pub fn exit(&self) -> Exit {
        self.exit
    }

    /// Each case's id and verdict.
    pub fn cases(&self) -> impl Iterator<Item = (&str, Verdict)> {
        self.reports.iter().flat_map(|report| &report.cases).map(|case| (case.id.as_str(), case.verdict))
    }

    /// Panics, naming the cases at fault, unless the program would have exited with 0.
    #[track_caller]
    pub fn assert_passed(&self) {
        let cases = self.reports.iter().flat_map(|report| &report.cases);
        let at_fault =
            cases.filter(|case| case.is_failure() && !case.waived || case.verdict == Verdict::Error);
        let faults = self
            .reports
            .iter()
            .flat_map(|report| &report.runs)
            .flat_map(|run| run.rig_faults.iter().cloned());
        let lines: String = at_fault
            .map(|case| format!("{:?}: {}", case.verdict, case.id))
            .chain(faults)
            .map(|line| format!("\n  {line}"))
            .collect();
        assert!(
            self.exit == Exit::Passed,
            "the run ended as {:?}; its reports are in {}{lines}",
            self.exit,
            self.out.display()
        );
    }
}
