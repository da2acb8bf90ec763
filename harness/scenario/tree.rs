//! The syntax tree of a scenario. Two trees are equal if they say the same, wherever they were written.
//!
//! To make one in code, give [`Scenario::new`] some [`Step::act`]s. `to_string` prints it, and `Suite::from_text` of
//! that text checks it and gives cases whose steps have their place in it.

use super::action::Part;
use super::source::StepSource;
use super::template::{Template, nowhere};
use crate::error::Location;
use crate::model::Mode;
use crate::spec::Role;
use crate::wire::{Value, Version};

#[derive(Clone, Debug)]
pub struct Scenario {
    /// The stem of its file's path, and then its `name`.
    pub id: String,
    pub at: Location,
    pub name: Option<String>,
    pub title: Template,
    pub subject: Role,
    pub versions: Vec<Version>,
    pub modes: Vec<Mode>,
    pub tags: Vec<String>,
    pub disturbing: bool,
    pub tap: bool,
    pub racy: bool,
    pub needs: Option<Template>,
    pub lacks: Option<Template>,
    pub reference: Option<Template>,
    pub masks: Option<Template>,
    pub matrix: Vec<Dimension>,
    pub definitions: Vec<(String, Template)>,
    pub when: Option<Template>,
    pub steps: Vec<Step>,
    /// False if it plainly never waits for time to pass.
    pub(super) may_wait: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub name: String,
    /// One for every version, or one for each.
    pub sets: Vec<RowSet>,
}

#[derive(Clone, Debug)]
pub struct RowSet {
    pub at: Location,
    pub only_under: Option<Version>,
    pub rows: Rows,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rows {
    Listed(Vec<Template>),
    Named(Vec<(String, Template)>),
    Range(Template),
}

#[derive(Clone, Debug)]
pub struct Step {
    /// Its place among all the scenario's steps, those in groups included.
    pub order: usize,
    /// The line of its actor or keyword.
    pub at: Location,
    /// Where in that line, in characters from 1. For a step made in code, 0.
    pub column: u32,
    pub source: StepSource,
    pub body: StepBody,
    pub save: Option<String>,
    pub when: Option<Template>,
    pub options: Vec<(String, Template)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepBody {
    Act { actor: String, part: Part, what: Template },
    Wait(Template),
    Assert(Vec<Assertion>),
    Let(Vec<(String, Template)>),
    Group { each: Option<(String, Template)>, steps: Vec<Step> },
    Run(Template),
    Record(Vec<(String, Template)>),
    Skip(Template),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assertion {
    /// The path or the expression, as written.
    pub text: String,
    pub value: Template,
    /// None for an expression, which must be true.
    pub matcher: Option<Template>,
}

impl Scenario {
    /// The tag of a scenario that is played only when asked for.
    pub const LONG: &str = "long";

    pub fn is_long(&self) -> bool {
        self.tags.iter().any(|tag| tag == Self::LONG)
    }

    /// With every other key at its default. It numbers the steps, and gives each actor its part for this subject.
    pub fn new(id: &str, title: &str, subject: Role, mut steps: Vec<Step>) -> Self {
        number(&mut steps, subject, &mut 0);
        Self {
            id: id.to_owned(),
            at: nowhere(),
            name: None,
            title: title.into(),
            subject,
            versions: Version::ALL.to_vec(),
            modes: vec![Mode::Agent],
            tags: Vec::new(),
            disturbing: false,
            tap: false,
            racy: false,
            needs: None,
            lacks: None,
            reference: None,
            masks: None,
            matrix: Vec::new(),
            definitions: Vec::new(),
            when: None,
            steps,
            may_wait: true,
        }
    }
}

fn number(steps: &mut [Step], subject: Role, count: &mut usize) {
    for step in steps {
        step.order = *count;
        *count += 1;
        match &mut step.body {
            StepBody::Act { actor, part, .. } => *part = Part::of(actor, subject),
            StepBody::Group { steps, .. } => number(steps, subject, count),
            _ => {}
        }
    }
}

impl Step {
    pub fn new(body: StepBody) -> Self {
        let source = StepSource::new("".into(), 1..=1);
        Self { order: 0, at: nowhere(), column: 0, source, body, save: None, when: None, options: Vec::new() }
    }

    /// `ACTOR: { VERB: ARGUMENTS }`; with null for the arguments, `ACTOR: VERB`.
    pub fn act(actor: &str, verb: &str, arguments: impl Into<Template>) -> Self {
        let what = match arguments.into() {
            Template::Constant(Value::Null) => verb.into(),
            arguments => Template::map([(verb, arguments)]),
        };
        Self::new(StepBody::Act { actor: actor.to_owned(), part: Part::Client, what })
    }

    /// Adds `checks`, `within` or another option.
    pub fn with(mut self, option: &str, value: impl Into<Template>) -> Self {
        self.options.push((option.to_owned(), value.into()));
        self
    }

    pub fn saved_as(self, name: &str) -> Self {
        Self { save: Some(name.to_owned()), ..self }
    }

    /// The lines of its file from its actor or keyword to the end of the arguments.
    pub fn text(&self) -> String {
        self.source.text()
    }
}

/// Compares the fields before the `;`. It names the others too, so that a new field cannot be forgotten.
macro_rules! equal_by {
    ($type:ident: $($compared:ident),*; $($ignored:ident),*) => {
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                let Self { $($compared,)* $($ignored: _,)* } = self;
                $(*$compared == other.$compared)&&*
            }
        }
    };
}

equal_by!(Scenario: id, name, title, subject, versions, modes, tags, disturbing, tap, racy, needs, lacks, reference,
    masks, matrix, definitions, when, steps; at, may_wait);
equal_by!(RowSet: only_under, rows; at);
equal_by!(Step: order, body, save, when, options; at, column, source);
