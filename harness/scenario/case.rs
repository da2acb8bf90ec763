//! One scenario under one version, with one row from each dimension of its matrix.

use std::fmt::Write;
use std::sync::Arc;

use itertools::Itertools;

use super::expr::is_true;
use super::file::Scenario;
use super::options::{settings, word};
use super::scope::{Facts, NS_LENGTH, Scope};
use super::template::Template;
use crate::error::InputError;
use crate::model::Mask;
use crate::wire::{Value, Version};

const MAX_CASES: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub scenario: Arc<Scenario>,
    pub version: Version,
    rows: Vec<usize>,
}

impl Case {
    pub fn expand(scenario: Scenario) -> Result<Vec<Self>, InputError> {
        let scenario = Arc::new(scenario);
        let (mut cases, mut total) = (Vec::new(), 0usize);
        for &version in &scenario.versions {
            let choices = scenario.matrix.iter().map(|dimension| {
                let rows = dimension.rows.iter();
                rows.positions(|row| {
                    row.only_under.is_none_or(|only| only == version) && row.value.under(version).is_some()
                })
                .collect_vec()
            });
            let choices = choices.collect_vec();
            total = total.saturating_add(
                choices.iter().fold(1, |product: usize, rows| product.saturating_mul(rows.len())),
            );
            if total > MAX_CASES {
                return Err(InputError::new(format!("the matrix makes more than {MAX_CASES} cases"))
                    .located(&scenario.at));
            }
            for rows in choices.into_iter().multi_cartesian_product() {
                let mut id = format!("{}@{version}", scenario.id);
                for (dimension, &row) in scenario.matrix.iter().zip(&rows) {
                    let _ = write!(id, ",{}={}", dimension.name, dimension.rows[row].label);
                }
                let case = Self { id, scenario: scenario.clone(), version, rows };
                if case.is_wanted()? {
                    cases.push(case);
                }
            }
        }
        Ok(cases)
    }

    fn is_wanted(&self) -> Result<bool, InputError> {
        let Some(when) = &self.scenario.when else { return Ok(true) };
        let scope = self.rehearsal_scope(None)?;
        let wanted = is_true(&when.eval(&scope)?);
        if scope.take_guessed() {
            let error = InputError::new("a scenario's `when` is decided before the subject is known");
            return Err(error.help("use `needs`, or a `skip` step with `when`").located(&self.scenario.at));
        }
        Ok(wanted)
    }

    /// The names that the first step can use.
    pub fn scope(&self, ns: &str, facts: Arc<Facts>) -> Result<Scope, InputError> {
        self.fill(Scope::new(self.version, Some(facts)), ns)
    }

    pub(super) fn rehearsal_scope(&self, facts: Option<Arc<Facts>>) -> Result<Scope, InputError> {
        let mut scope = Scope::new(self.version, facts);
        scope.rehearsal = true;
        self.fill(scope, &"n".repeat(NS_LENGTH))
    }

    fn fill(&self, mut scope: Scope, ns: &str) -> Result<Scope, InputError> {
        scope.set("ns", Value::text(ns));
        for (dimension, &row) in self.scenario.matrix.iter().zip(&self.rows) {
            let row = &dimension.rows[row];
            scope.define(&dimension.name, &row.value)?;
            scope.set(&format!("{}.name", dimension.name), Value::text(&row.label));
        }
        self.scenario.definitions.iter().try_for_each(|(name, template)| scope.define(name, template))?;
        Ok(scope)
    }

    /// With `$ns` left as it is written, so that it is the same in every run.
    pub fn title(&self) -> Result<String, InputError> {
        let title = match &self.scenario.title {
            Template::Constant(title) => title.clone(),
            template => template.eval(&self.rehearsal_scope(None)?)?,
        };
        Ok(word("title", &title)?.replace(&"n".repeat(NS_LENGTH), "$ns"))
    }

    pub fn needs(&self, scope: &Scope) -> Result<Vec<String>, InputError> {
        self.words("needs", self.scenario.needs.as_ref(), scope)
    }

    pub fn lacks(&self, scope: &Scope) -> Result<Vec<String>, InputError> {
        self.words("lacks", self.scenario.lacks.as_ref(), scope)
    }

    fn words(
        &self,
        key: &str,
        template: Option<&Template>,
        scope: &Scope,
    ) -> Result<Vec<String>, InputError> {
        let value = template.map_or(Ok(Value::Null), |template| template.eval(scope))?;
        let words = value.items().iter().flat_map(Value::items).map(|item| word(key, item));
        words.try_collect().map_err(|error: InputError| error.located(&self.scenario.at))
    }

    /// The options of the reference broker that this case wants for itself.
    pub fn reference(&self) -> Result<Option<Value>, InputError> {
        let options =
            self.scenario.reference.as_ref().map(|template| template.eval(&self.rehearsal_scope(None)?));
        Ok(options.transpose()?.filter(|options| !options.is_null()))
    }

    pub fn masks(&self, scope: &Scope) -> Result<Vec<Mask>, InputError> {
        let value = self.scenario.masks.as_ref().map_or(Ok(Value::Null), |template| template.eval(scope))?;
        let mask = |item: &Value| {
            settings("masks", item, &["topic", "json"])?;
            let json = item.member("json").items().iter().map(|path| word("json", path)).try_collect()?;
            Ok(Mask { topic: word("topic", &item.member("topic"))?, json })
        };
        value
            .items()
            .iter()
            .map(mask)
            .try_collect()
            .map_err(|error: InputError| error.located(&self.scenario.at))
    }
}

const MAX_HELD: usize = 256 << 20;

impl Scope {
    /// A value that rests on one not yet known is itself not known.
    pub fn define(&mut self, name: &str, template: &Template) -> Result<(), InputError> {
        self.take_guessed();
        let value = template.eval(self);
        match self.take_guessed() {
            true => self.set_unknown(name),
            false => self.set(name, value?),
        }
        if self.held > MAX_HELD {
            let limit = MAX_HELD >> 20;
            return Err(InputError::new(format!(
                "with `{name}`, the case's values take more than {limit} MiB"
            )));
        }
        Ok(())
    }
}
