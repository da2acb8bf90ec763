//! What a cloud service would refuse. Each service is a file of limits, and each limit names its source.

mod measure;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;
use serde::Deserialize;

pub use self::measure::ClientState;
use self::measure::{Measure, Measured, Quantity};
use super::breach::Breach;
use crate::error::{InputError, Location};
use crate::input::{read_text, yaml};
use crate::model::{Symptom, Verdict};
use crate::wire::quoted;

const BUILT_IN: [(&str, &str); 2] =
    [("aws-iot", include_str!("aws-iot.yaml")), ("azure-iot-hub", include_str!("azure-iot-hub.yaml"))];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    pub name: String,
    /// By the name that limits know them by.
    sources: BTreeMap<String, String>,
    limits: Vec<Limit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Limit {
    /// What is wrong with a packet beyond it. It is part of the symptom, so it never changes.
    name: String,
    of: Measure,
    min: Option<usize>,
    max: Option<usize>,
    /// The text must match one of these. A group named `client_id` must equal the client's id.
    #[serde(default)]
    forms: Vec<Pattern>,
    /// The start of a topic that does not count.
    without: Option<Pattern>,
    /// What is allowed, in words.
    allowed: String,
    /// What the service does otherwise.
    otherwise: String,
    /// The service goes on, though not as the client asked.
    #[serde(default)]
    warns: bool,
    source: String,
    #[serde(skip)]
    at: Option<Location>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&text).map(Self)
    }
}

impl Service {
    /// A built-in one by its name, or a file.
    pub fn open(name: &str) -> Result<Self, InputError> {
        match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => Self::parse(&format!("harness/analysis/cloud/{name}.yaml"), text),
            None if name.contains(['.', '/']) => Self::parse(name, &read_text(Path::new(name))?),
            None => Err(InputError::unknown("profile", name, BUILT_IN.map(|(known, _)| known))),
        }
    }

    fn parse(file: &str, text: &str) -> Result<Self, InputError> {
        let file = file.into();
        let mut service: Self = yaml::deserialize(&file, text)?;
        let is_word = |c: char| c.is_alphanumeric() || "-_".contains(c);
        if service.name.is_empty() || !service.name.chars().all(is_word) || service.limits.is_empty() {
            return Err(
                InputError::new("a profile needs a `name` of one word, and some `limits`").at(file, 0)
            );
        }
        let documents = yaml::parse(&file, text)?;
        let entries = documents.iter().flat_map(|root| root.entries("a profile")).flatten();
        let nodes = entries.filter(|entry| entry.key == "limits").flat_map(|entry| entry.value.items());
        for (limit, node) in service.limits.iter_mut().zip(nodes) {
            if !service.sources.contains_key(&limit.source) {
                let known = service.sources.keys().map(String::as_str);
                return Err(InputError::unknown("source", &limit.source, known).located(&node.at));
            }
            let (has_range, has_forms) = (limit.min.or(limit.max).is_some(), !limit.forms.is_empty());
            if (has_forms, has_range) != (limit.of.is_text(), !limit.of.is_text()) {
                return Err(node.error(if limit.of.is_text() {
                    "a limit of text takes `forms`, and no `min` or `max`"
                } else {
                    "a limit of a number takes `min` or `max`, and no `forms`"
                }));
            }
            limit.at = Some(node.at.clone());
        }
        Ok(service)
    }

    /// None if no limit applies to any of them.
    pub fn judge(&self, measures: &[Measured], client: &ClientState) -> Option<Vec<(Verdict, Breach)>> {
        let mut breaches: Option<Vec<_>> = None;
        for limit in &self.limits {
            for measured in measures.iter().filter(|measured| measured.measure == limit.of) {
                let breach = limit.exceeded_by(measured, client).map(|seen| Breach {
                    symptom: Symptom::ServiceLimit { service: self.name.clone(), limit: limit.name.clone() },
                    expected: format!(
                        "{}; otherwise {} ({})",
                        limit.allowed, limit.otherwise, self.sources[&limit.source]
                    ),
                    seen,
                    source: limit.at.clone(),
                    field: measured.field,
                });
                let verdict = if limit.warns { Verdict::Warn } else { Verdict::Fail };
                breaches.get_or_insert_default().extend(breach.map(|breach| (verdict, breach)));
            }
        }
        breaches
    }
}

impl Limit {
    /// What was seen, if it is beyond the limit.
    fn exceeded_by(&self, measured: &Measured, client: &ClientState) -> Option<String> {
        let is_beyond = |number: usize| {
            self.min.is_some_and(|min| number < min) || self.max.is_some_and(|max| number > max)
        };
        let text = match &measured.quantity {
            Quantity::Number(number) => return is_beyond(*number).then(|| self.of.in_words(*number)),
            Quantity::Text(text) => text,
        };
        let exempt =
            self.without.as_ref().and_then(|start| start.0.find(text)).filter(|found| found.start() == 0);
        let (counted, shown) = (&text[exempt.map_or(0, |found| found.end())..], quoted(text.as_bytes()));
        let number = match self.of {
            Measure::TopicLevels => counted.split('/').count(),
            Measure::TopicBytes => counted.len(),
            _ => {
                let is_own = |id: regex::Match| client.id().is_none_or(|own| own == id.as_str());
                let fits = |form: &Pattern| {
                    form.0.captures(counted).is_some_and(|it| it.name("client_id").is_none_or(is_own))
                };
                return (!self.forms.iter().any(fits)).then_some(shown);
            }
        };
        is_beyond(number).then(|| format!("{} in {shown}", self.of.in_words(number)))
    }
}
