//! One scenario under one version, with one row from each dimension of its matrix.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use itertools::{Itertools, izip};
use jiff::Timestamp;

use super::arguments::{Reading, Settings, each_known, known, word};
use super::expr::is_true;
use super::matrix::Row;
use super::scope::{Facts, NS_LENGTH, Scope};
use super::template::Template;
use super::tree::{Dimension, Scenario};
use crate::error::InputError;
use crate::model::Mask;
use crate::wire::{Value, Version};

const MAX_CASES: usize = 100_000;
/// `$ns` where no run has given one.
const CHECKING_NS: &str = "nnnnnnnnnnnn";
const _: () = assert!(CHECKING_NS.len() == NS_LENGTH);

#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub scenario: Arc<Scenario>,
    pub version: Version,
    /// The rows of each dimension.
    matrix: Arc<[Vec<Row>]>,
    /// Which of them are this case's.
    rows: Vec<usize>,
}

impl Case {
    pub fn expand(scenario: Scenario) -> Result<Vec<Self>, InputError> {
        let scenario = Arc::new(scenario);
        let matrix: Arc<[Vec<Row>]> = scenario.matrix.iter().map(Dimension::expand).try_collect()?;
        let deciding = names_behind_when(&scenario, &matrix);
        let (mut cases, mut total) = (Vec::new(), 0usize);
        for &version in &scenario.versions {
            let choices = matrix
                .iter()
                .map(|rows| rows.iter().positions(|row| row.exists_under(version)).collect_vec());
            let choices = choices.collect_vec();
            total = total.saturating_add(
                choices.iter().fold(1, |product: usize, rows| product.saturating_mul(rows.len())),
            );
            if total > MAX_CASES {
                return Err(InputError::new(format!("the matrix makes more than {MAX_CASES} cases"))
                    .located(&scenario.at));
            }
            for rows in choices.into_iter().multi_cartesian_product() {
                let id = format!("{}@{version}", scenario.id);
                let mut case = Self { id, scenario: scenario.clone(), version, matrix: matrix.clone(), rows };
                for (name, row) in named_rows(&scenario, &matrix, &case.rows) {
                    let _ = write!(case.id, ",{name}={}", row.label);
                }
                if case.is_wanted(&deciding)? {
                    cases.push(case);
                }
            }
        }
        Ok(cases)
    }

    /// It runs for every combination of the matrix, so only the names that decide are given their values.
    fn is_wanted(&self, deciding: &HashSet<&str>) -> Result<bool, InputError> {
        let Some(when) = &self.scenario.when else { return Ok(true) };
        let scope =
            self.fill(Scope::for_checking(self.version, None), CHECKING_NS, |name| deciding.contains(name))?;
        // Again with every name, so that the help can suggest any of them.
        let wanted = when.eval(&scope).or_else(|_| when.eval(&self.scope_for_checking(None)?))?;
        if wanted.is_unknown() {
            let error = InputError::new("a scenario's `when` is decided before the subject is known");
            return Err(error.help("use `needs`, or a `skip` step with `when`").located(&self.scenario.at));
        }
        Ok(is_true(&wanted))
    }

    /// The names that the first step can use, for a caller to whom `$now` makes no difference.
    pub fn scope(&self, ns: &str, facts: Arc<Facts>) -> Result<Scope, InputError> {
        self.scope_at(Timestamp::UNIX_EPOCH, ns, facts)
    }

    pub fn scope_at(&self, now: Timestamp, ns: &str, facts: Arc<Facts>) -> Result<Scope, InputError> {
        let mut scope = Scope::new(self.version, Some(facts));
        scope.now = Some(now);
        self.fill(scope, ns, |_| true)
    }

    pub(super) fn scope_for_checking(&self, facts: Option<Arc<Facts>>) -> Result<Scope, InputError> {
        self.fill(Scope::for_checking(self.version, facts), CHECKING_NS, |_| true)
    }

    fn fill(&self, mut scope: Scope, ns: &str, wanted: impl Fn(&str) -> bool) -> Result<Scope, InputError> {
        scope.set("ns", Value::text(ns));
        scope.set("ns.name", Value::text(ns.rsplit_once('/').map_or(ns, |(_, name)| name)));
        for (name, row) in
            named_rows(&self.scenario, &self.matrix, &self.rows).filter(|(name, _)| wanted(name))
        {
            scope.define(name, &row.value)?;
            scope.set(&format!("{name}.name"), Value::text(&row.label));
        }
        let mut definitions = self.scenario.definitions.iter().filter(|(name, _)| wanted(name));
        definitions.try_for_each(|(name, template)| scope.define(name, template))?;
        Ok(scope)
    }

    /// With `$ns` and what only a run gives left as they are written, so that it is the same in every run.
    pub fn title(&self) -> Result<String, InputError> {
        let title = match &self.scenario.title {
            Template::Constant(title) => title.clone(),
            template => template.eval_as_far_as_known(&self.scope_for_checking(None)?)?,
        };
        Ok(word("title", &title)?.replace(CHECKING_NS, "$ns"))
    }

    pub fn needs(&self, scope: &Scope) -> Result<Vec<String>, InputError> {
        self.words("needs", self.scenario.needs.as_ref(), scope)
    }

    /// Whether `needs` names this capability, whatever the subject.
    pub fn asks_for(&self, capability: &str) -> bool {
        let needs =
            self.scenario.needs.as_ref().and_then(|_| self.needs(&self.scope_for_checking(None).ok()?).ok());
        needs.is_some_and(|needs| needs.iter().any(|need| need == capability))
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
        let words = value.items().iter().flat_map(Value::items).filter(|item| !item.is_unknown());
        let words = words.map(|item| word(key, item));
        words.try_collect().map_err(|error: InputError| error.located(&self.scenario.at))
    }

    /// The options of the reference broker that this case wants for itself.
    pub fn reference(&self) -> Result<Option<Value>, InputError> {
        let options =
            self.scenario.reference.as_ref().map(|template| template.eval(&self.scope_for_checking(None)?));
        match options.transpose()? {
            Some(options) if !options.is_fully_known() => {
                Err(InputError::new("`reference` is decided before the subject is known")
                    .located(&self.scenario.at))
            }
            options => Ok(options.filter(|options| !options.is_null())),
        }
    }

    pub fn masks(&self, scope: &Scope) -> Result<Vec<Mask>, InputError> {
        let value = self.scenario.masks.as_ref().map_or(Ok(Value::Null), |template| template.eval(scope))?;
        let mask = |item: &Value| {
            Settings::parse("masks", item, &["topic", "json"])?;
            let json = each_known(&item.member("json"), |path| word("json", path))?;
            Reading::Ok(Mask { topic: word("topic", known(&item.member("topic"))?)?, json })
        };
        each_known(&value, mask).map_err(|error| error.located(&self.scenario.at))
    }
}

/// The names that the scenario's `when` reads, itself or through others.
fn names_behind_when<'a>(scenario: &'a Scenario, matrix: &'a [Vec<Row>]) -> HashSet<&'a str> {
    let mut names: HashSet<&str> = scenario.when.iter().flat_map(Template::names).collect();
    for (name, value) in scenario.definitions.iter().rev() {
        if names.contains(name.as_str()) {
            names.extend(value.names());
        }
    }
    for (dimension, rows) in scenario.matrix.iter().zip(matrix).rev() {
        if names.contains(dimension.name.as_str()) {
            names.extend(rows.iter().flat_map(|row| row.value.names()));
        }
    }
    names
}

fn named_rows<'a>(
    scenario: &'a Scenario,
    matrix: &'a [Vec<Row>],
    chosen: &'a [usize],
) -> impl Iterator<Item = (&'a str, &'a Row)> {
    izip!(&scenario.matrix, matrix, chosen).map(|(dimension, rows, &row)| (&*dimension.name, &rows[row]))
}
