//! Records the cases of `check` and `watch`, whose subjects are whoever turns up.

use super::recorder::{OutputOptions, Recorder};
use super::traffic_view::TrafficView;
use crate::capture::subject_name;
use crate::error::{Error, Exit};
use crate::model::{CaseResult, Ending, Extent, Inspectors, Plan, RunEvent, Subject};
use crate::spec::Role;

pub struct TrafficRecorder {
    recorder: Recorder,
    /// By role.
    subjects: [Subject; 2],
}

impl TrafficRecorder {
    /// `addresses` are the brokers' and the clients'. Both roles' cases hold the same packets, so only
    /// those of `captured` go into the pcapng.
    pub fn new(
        options: &OutputOptions,
        command: Vec<String>,
        [brokers, clients]: [String; 2],
        captured: Option<Role>,
    ) -> Result<Self, Error> {
        let mut recorder = Recorder::capturing(options, Vec::new(), captured.as_slice())?;
        recorder.event(RunEvent::Started(Plan { command, ..Plan::default() }));
        let subject = |role, address| Subject::new(subject_name(role), role, address);
        let subjects = [subject(Role::Broker, brokers), subject(Role::Device, clients)];
        subjects.iter().for_each(|subject| recorder.event(RunEvent::Subject(subject.clone())));
        Ok(Self { recorder, subjects })
    }

    pub fn view(&self, prints: bool) -> TrafficView {
        TrafficView::new(self.recorder.redactor(), prints)
    }

    pub fn case(&mut self, case: CaseResult) {
        let subject = &mut self.subjects[case.role as usize];
        if !subject.mqtt.contains(&case.mqtt) {
            subject.mqtt.push(case.mqtt);
            subject.mqtt.sort();
            self.recorder.event(RunEvent::Subject(subject.clone()));
        }
        self.recorder.event(RunEvent::CaseFinished(Box::new(case)));
    }

    pub fn inspectors(&self) -> Inspectors {
        self.recorder.inspectors()
    }

    pub fn note(&mut self, text: String) {
        self.recorder.event(RunEvent::Note(text));
    }

    pub fn finish(mut self, extent: Extent, if_empty: &str) -> Result<Exit, Error> {
        self.recorder.extent(extent);
        if self.subjects.iter().all(|subject| subject.mqtt.is_empty()) {
            self.note(if_empty.into());
        }
        self.recorder.event(RunEvent::Ended(Ending::Complete));
        Ok(self.recorder.finish()?.1)
    }
}
