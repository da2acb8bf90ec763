//! A step as written: who acts, and the templates of what it does.

use super::action::{Action, Part};
use super::expr::{Expr, is_true};
use super::options::{self, Options};
use super::scope::Scope;
use super::template::Template;
use crate::error::{InputError, Location};
use crate::input::yaml::{Content, Entry, Node};
use crate::spec::{Role, Rule};
use crate::wire::{Value, Version};

const WITHOUT_ACTOR: [&str; 7] = ["wait", "assert", "let", "steps", "run", "record", "skip"];
const OTHER_KEYS: [&str; 3] = ["as", "when", "for"];
const RESERVED_NAMES: [&str; 6] = ["ns", "mqtt", "level", "broker", "device", "rig"];
const MAX_ITERATIONS: usize = 100_000;
/// With `$ns`, it fills the 23 characters that every broker must take as a client id.
const MAX_ACTOR_LENGTH: usize = 11;

#[derive(Clone, Debug)]
pub struct Step {
    /// Its place among all the scenario's steps, those in groups included.
    pub order: usize,
    pub at: Location,
    pub body: StepBody,
    pub save: Option<String>,
    when: Option<Template>,
    options: Vec<(String, Template)>,
}

#[derive(Clone, Debug)]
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

#[derive(Clone, Debug)]
pub struct Assertion {
    pub text: String,
    pub value: Template,
    /// None for an expression, which must be true.
    pub matcher: Option<Template>,
}

/// Reads steps, numbering them as it goes.
pub(super) struct StepReader {
    pub subject: Role,
    pub tap: bool,
    pub count: usize,
}

impl StepReader {
    pub fn steps(&mut self, node: &Node) -> Result<Vec<Step>, InputError> {
        match &node.content {
            Content::List(items) if !items.is_empty() => items.iter().map(|item| self.step(item)).collect(),
            _ => Err(node.error("`steps` must be a list, with `- ` before each step")),
        }
    }

    fn step(&mut self, node: &Node) -> Result<Step, InputError> {
        let entries = node
            .entries("a step")
            .map_err(|error| error.help("write `- ACTOR: VERB`, with a space after the colon"))?;
        let is_option = |entry: &&Entry| options::NAMES.contains(&entry.key.as_str());
        let find = |key: &str| entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
        let mut mains =
            entries.iter().filter(|entry| !is_option(entry) && !OTHER_KEYS.contains(&entry.key.as_str()));
        let main = mains.next().ok_or_else(|| {
            node.error("this step has options, but nobody acts").help("remove the `- ` before it")
        })?;
        if let Some(extra) = mains.next() {
            return Err(InputError::unknown(
                "step option",
                &extra.key,
                options::NAMES.into_iter().chain(OTHER_KEYS),
            )
            .located(&extra.at));
        }
        let order = self.count;
        self.count += 1;
        let template = || Template::compile(&main.value);
        let body = match main.key.as_str() {
            "wait" => StepBody::Wait(template()?),
            "assert" => StepBody::Assert(assertions(&main.value)?),
            "let" => StepBody::Let(definitions(&main.value, "`let`")?),
            "steps" => StepBody::Group {
                each: find("for").map(loop_variable).transpose()?,
                steps: self.steps(&main.value)?,
            },
            "run" => StepBody::Run(template()?),
            "record" => StepBody::Record(Template::compile_entries(main.value.entries("`record`")?)?),
            "skip" => StepBody::Skip(template()?),
            actor => StepBody::Act { actor: actor.to_owned(), part: self.part(main)?, what: template()? },
        };
        let misplaced = match &body {
            StepBody::Group { .. } => entries.iter().find(is_option),
            StepBody::Act { .. } | StepBody::Assert(_) => entries.iter().find(|entry| entry.key == "for"),
            _ => entries.iter().find(|entry| is_option(entry) || entry.key == "for"),
        };
        if let Some(entry) = misplaced {
            return Err(InputError::new(format!("`{}` means nothing beside `{}`", entry.key, main.key))
                .located(&entry.at));
        }
        Ok(Step {
            order,
            at: main.at.clone(),
            body,
            save: find("as").map(|name| new_name(name.text("`as`")?, &name.at)).transpose()?,
            when: find("when").map(Template::compile).transpose()?,
            options: Template::compile_entries(entries.iter().filter(is_option))?,
        })
    }

    fn part(&self, entry: &Entry) -> Result<Part, InputError> {
        let name = entry.key.as_str();
        let part = Part::of(name, self.subject);
        let error = if part == Part::Client && self.subject == Role::Device && !self.tap {
            let error =
                InputError::unknown("actor", name, WITHOUT_ACTOR.into_iter().chain(["device", "broker"]));
            let help =
                format!("{}; other clients need `tap: true`", error.help.as_deref().unwrap_or_default());
            error.help(help)
        } else if name.len() > MAX_ACTOR_LENGTH || !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            InputError::new(format!(
                "an actor's name has up to {MAX_ACTOR_LENGTH} letters and digits, unlike `{}`",
                name.escape_debug()
            ))
        } else {
            return Ok(part);
        };
        Err(error.located(&entry.at))
    }
}

impl Step {
    pub fn applies(&self, scope: &Scope) -> Result<bool, InputError> {
        let for_this_version =
            !matches!(&self.body, StepBody::Act { what, .. } if what.under(scope.version).is_none());
        Ok(for_this_version
            && self.when.as_ref().map_or(Ok(true), |when| when.eval(scope).map(|value| is_true(&value)))?)
    }

    /// A step that does not apply leaves null under the names that it would have saved, unless they have a value.
    pub fn pass_over(&self, scope: &mut Scope) {
        self.save.iter().for_each(|name| scope.declare(name));
        match &self.body {
            StepBody::Group { steps, .. } => steps.iter().for_each(|step| step.pass_over(scope)),
            StepBody::Let(definitions) => definitions.iter().for_each(|(name, _)| scope.declare(name)),
            _ => {}
        }
    }

    pub fn options(&self, scope: &Scope, subject: Role) -> Result<Options, InputError> {
        let values = self.options.iter().map(|(name, template)| Ok((name.as_str(), template.eval(scope)?)));
        Options::parse(values.collect::<Result<_, InputError>>()?, scope.version, subject)
    }
}

impl Options {
    /// Adds what the verb itself implies: a rejection also checks the general rule to close.
    pub fn imply(&mut self, action: &Action, version: Version, subject: Role) {
        let Action::Reject(rejection) = action else { return };
        let general = match (version, subject) {
            (Version::V311, _) => Rule::statement("MQTT-4.8.0-1"),
            (Version::V5, Role::Broker) => Rule::statement("MQTT-4.13.1-1"),
            (Version::V5, Role::Device) => {
                self.should.get_or_insert(true);
                Rule::section("4.13.1")
            }
        };
        let only_advice = !self.checks.is_empty() && self.checks.iter().all(Rule::is_advice);
        if rejection.is_violation && !only_advice && !self.checks.contains(&general) {
            self.checks.push(general);
        }
    }
}

/// The values of a list, or of a range such as `1..5`.
pub fn iterations(value: &Value) -> Result<Vec<Value>, InputError> {
    let Some((first, last)) = value.as_str().and_then(|text| text.split_once("..")) else {
        return Ok(value.items().to_vec());
    };
    match [first, last].map(|end| Value::text(end.trim()).as_int()) {
        [Some(first), Some(last)] if last.saturating_sub(first) < MAX_ITERATIONS as i64 => {
            Ok((first..=last).map(Value::Int).collect())
        }
        _ => {
            Err(InputError::new(format!("{value} is not a range of at most {MAX_ITERATIONS} whole numbers")))
        }
    }
}

pub(super) fn new_name(name: &str, at: &Location) -> Result<String, InputError> {
    let well_formed = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match name {
        _ if !well_formed => {
            let rule = "a name starts with a small letter, and has only letters, digits and `_`";
            Err(InputError::new(format!("`{}` cannot be a name", name.escape_debug())).help(rule).located(at))
        }
        _ if RESERVED_NAMES.contains(&name) || name == "share" => {
            Err(InputError::new(format!("the name `{name}` is taken")).located(at))
        }
        _ => Ok(name.to_owned()),
    }
}

pub fn definitions(node: &Node, what: &str) -> Result<Vec<(String, Template)>, InputError> {
    node.entries(what)?
        .iter()
        .map(|entry| Ok((new_name(&entry.key, &entry.at)?, Template::compile(&entry.value)?)))
        .collect()
}

fn loop_variable(node: &Node) -> Result<(String, Template), InputError> {
    let [only] = definitions(node, "`for`")?
        .try_into()
        .map_err(|_| node.error("`for` takes one name and its values"))?;
    Ok(only)
}

pub fn assertions(node: &Node) -> Result<Vec<Assertion>, InputError> {
    let mut assertions = Vec::new();
    for item in node.items() {
        match &item.content {
            Content::Text(text) if text.starts_with('$') => {
                assertions.push(Assertion {
                    text: text.clone(),
                    value: Template::compile(item)?,
                    matcher: None,
                });
            }
            _ => {
                for entry in
                    item.entries("`assert`").map_err(|error| error.help("an expression is written $(…)"))?
                {
                    let path = Expr::parse(&entry.key).map_err(|error| error.located(&entry.at))?;
                    let value = Template::Text(entry.at.clone(), vec![path]);
                    assertions.push(Assertion {
                        text: entry.key.clone(),
                        value,
                        matcher: Some(Template::compile(&entry.value)?),
                    });
                }
            }
        }
    }
    if assertions.is_empty() { Err(node.error("`assert` asserts nothing")) } else { Ok(assertions) }
}
