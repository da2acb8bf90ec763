//! Evaluates a step: whether it applies, its options and its assertions.

use super::expr::is_true;
use super::matcher::Matcher;
use super::options::Options;
use super::payloads::BYTE_FIELDS;
use super::scope::Scope;
use super::tree::{Assertion, Step, StepBody};
use super::wildcards::settle_matcher;
use crate::error::InputError;
use crate::spec::Role;

impl Step {
    /// While a case is checked, true also if only a run can tell.
    pub fn applies(&self, scope: &Scope) -> Result<bool, InputError> {
        let for_this_version =
            !matches!(&self.body, StepBody::Act { what, .. } if what.under(scope.version).is_none());
        Ok(for_this_version
            && self.when.as_ref().map_or(Ok(true), |when| when.eval(scope).map(|value| is_true(&value)))?)
    }

    /// A step that does not apply leaves null under the names that it would have saved, unless they have a value.
    pub fn pass_over(&self, scope: &mut Scope) {
        self.for_each_name(&mut |name| scope.declare(name));
    }

    /// The names that it saves or defines, in a group too.
    pub(super) fn for_each_name(&self, visit: &mut impl FnMut(&str)) {
        self.save.iter().for_each(|name| visit(name));
        match &self.body {
            StepBody::Group { steps, .. } => steps.iter().for_each(|step| step.for_each_name(visit)),
            StepBody::Let(definitions) => definitions.iter().for_each(|(name, _)| visit(name)),
            _ => {}
        }
    }

    pub fn options(&self, scope: &Scope, subject: Role) -> Result<Options, InputError> {
        let values = self.options.iter().map(|(name, template)| Ok((name.as_str(), template.eval(scope)?)));
        Options::parse(values.collect::<Result<_, InputError>>()?, scope.version, subject)
    }
}

impl Assertion {
    /// None for an expression, which must be true.
    pub fn matcher(&self, scope: &Scope) -> Result<Option<Matcher>, InputError> {
        let Some(template) = &self.matcher else { return Ok(None) };
        let (wanted, field) = (template.eval(scope)?, self.text.rsplit('.').next().unwrap_or_default());
        if self.text.split('.').skip(1).any(|part| part == "json") {
            let mut matcher = Matcher::parse(&wanted)?;
            matcher.expect_arrays();
            return Ok(Some(matcher));
        }
        let mut matcher =
            Matcher::parse(&template.with_files(wanted, BYTE_FIELDS.contains(&field), scope)?)?;
        matcher.expect_filters(field)?;
        settle_matcher(&mut matcher, scope);
        Ok(Some(matcher))
    }
}
