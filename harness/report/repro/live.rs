//! Values that hang on what the subject answers. They become Python variables; all others are worked out here.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::python::{self, StandIns};
use super::{Written, script, unfit};
use crate::scenario::{Expr, Scope, Template};

const RESERVED: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield \
    all any bool bytes float int isinstance item len max min next range v sent came announced";

pub struct Values {
    pub scope: Scope,
    pub stand_ins: StandIns,
    /// `$broker` has what the broker announces to the script, not what it announced in the run.
    pub asks_broker: bool,
    live: HashSet<String>,
    /// Maps and lists in the scope, of which only some parts are live.
    partly_live: HashSet<String>,
    /// Saved from a device's agent or console, which a script does not have.
    unseen: HashSet<String>,
    /// For actors and for values, which may share a name.
    identifiers: HashMap<(bool, String), String>,
}

/// Whether it reads a limit of `$broker`'s, which another broker has otherwise.
fn is_announced(name: &str, path: &[String]) -> bool {
    name == "broker" && path.first().is_some_and(|part| part != "user" && part != "password")
}

pub fn reads_announced(template: &Template) -> bool {
    expressions(template).into_iter().any(|expr| reads(expr, &is_announced))
}

fn reads(expr: &Expr, wanted: &dyn Fn(&str, &[String]) -> bool) -> bool {
    match expr {
        Expr::Name(name, path) => wanted(name, path),
        Expr::Not(inner) => reads(inner, wanted),
        Expr::Binary(_, left, right) => reads(left, wanted) || reads(right, wanted),
        Expr::Call(_, arguments) => arguments.iter().any(|argument| reads(argument, wanted)),
        _ => false,
    }
}

fn expressions(template: &Template) -> Vec<&Expr> {
    match template {
        Template::Text(text) => text.parts().iter().collect(),
        Template::List(items) => items.iter().flat_map(expressions).collect(),
        Template::Map(_, entries) => entries.iter().flat_map(|(_, value)| expressions(value)).collect(),
        Template::ByVersion(choices) => choices.iter().flat_map(|(_, value)| expressions(value)).collect(),
        _ => Vec::new(),
    }
}

impl Values {
    pub fn new(scope: Scope, asks_broker: bool) -> Self {
        let (stand_ins, live, partly_live, unseen, identifiers) = Default::default();
        Self { scope, stand_ins, asks_broker, live, partly_live, unseen, identifiers }
    }

    pub fn actor(&mut self, name: &str) -> String {
        self.identifier(true, name)
    }

    /// From now on the name is a variable of the script.
    pub fn variable(&mut self, name: &str) -> String {
        self.partly_live.remove(name);
        self.live.insert(name.to_owned());
        self.identifier(false, name)
    }

    /// Gives a name its value, and returns the lines of Python that this takes. A map keeps its shape, so that it
    /// can still be a packet's fields.
    pub fn define(&mut self, name: &str, template: &Template) -> Written<Vec<String>> {
        let is_live = self.is_live(template);
        let has_shape =
            matches!(template.under(self.scope.version), Some(Template::Map(..) | Template::List(_)));
        if self.is_variable(name) || is_live && !has_shape {
            let value = self.python(template)?;
            return Ok(vec![format!("{} = {value}", self.variable(name))]);
        }
        let first = self.stand_ins.count();
        let fixed = self.fixed(template)?;
        self.scope.define(name, &fixed)?;
        self.partly_live.remove(name);
        self.partly_live.extend(is_live.then(|| name.to_owned()));
        let end = self.stand_ins.count();
        // Each part is worked out now, since what it reads may change before it is used.
        let assign = |at: usize| {
            let variable = self.identifier(false, &format!("{name} {at}"));
            format!("{variable} = {}", self.stand_ins.replace(at, variable.clone()))
        };
        Ok((first..end).map(assign).collect())
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.live.contains(name)
    }

    pub fn note_unseen(&mut self, name: &str) {
        self.live.insert(name.to_owned());
        self.unseen.insert(name.to_owned());
    }

    fn identifier(&mut self, is_actor: bool, name: &str) -> String {
        let key = (is_actor, name.to_owned());
        if !self.identifiers.contains_key(&key) {
            let mut word = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            if !word.starts_with(|first: char| first.is_ascii_alphabetic()) {
                word.insert(0, 'n');
            }
            while RESERVED.split(' ').any(|reserved| reserved == word)
                || script::defines(&word)
                || self.identifiers.values().contains(&word)
            {
                word.push('_');
            }
            self.identifiers.insert(key.clone(), word);
        }
        self.identifiers[&key].clone()
    }

    pub fn is_live(&self, template: &Template) -> bool {
        expressions(template).into_iter().any(|expr| self.reads_live(expr))
    }

    fn reads_live(&self, expr: &Expr) -> bool {
        reads(expr, &|name, path| {
            self.live.contains(name)
                || self.partly_live.contains(name)
                || self.asks_broker && is_announced(name, path)
        })
    }

    /// The template with a stand-in for each live text in it, so that the language can evaluate it as usual.
    pub fn fixed(&mut self, template: &Template) -> Written<Template> {
        Ok(match template {
            _ if !self.is_live(template) => template.clone(),
            Template::List(items) => Template::List(items.iter().map(|item| self.fixed(item)).try_collect()?),
            Template::Map(at, entries) => {
                if entries.iter().any(|(key, _)| ["hex", "pattern", "pad", "times"].contains(&key.as_str())) {
                    return unfit("the size of a value hangs on an answer");
                }
                if entries.iter().any(|(key, _)| key == "json") {
                    return unfit("it puts an answer into JSON, by rules that only the harness has");
                }
                let entries = entries.iter().map(|(key, value)| Ok((key.clone(), self.fixed(value)?)));
                Template::Map(at.clone(), entries.collect::<Written<_>>()?)
            }
            Template::ByVersion(choices) => {
                let own = choices.iter().filter(|(version, _)| *version == self.scope.version).collect_vec();
                let own = own.into_iter().map(|(version, value)| Ok((*version, self.fixed(value)?)));
                Template::ByVersion(own.collect::<Written<_>>()?)
            }
            _ if matches!(expressions(template)[..], [Expr::Name(name, _)] if self.partly_live.contains(name)) => {
                template.clone()
            }
            _ => {
                let parts: Vec<String> =
                    expressions(template).into_iter().map(|part| self.expr(part, "")).try_collect()?;
                Template::Constant(self.stand_ins.add(match &parts[..] {
                    [only] => only.clone(),
                    _ => parts.iter().map(|part| format!("raw({part})")).join(" + "),
                }))
            }
        })
    }

    pub fn python(&mut self, template: &Template) -> Written<String> {
        let value = self.fixed(template)?.eval(&self.scope)?;
        self.stand_ins.value("", &value)
    }

    /// `field` names what it is compared with.
    fn expr(&mut self, expr: &Expr, field: &str) -> Written<String> {
        if !self.reads_live(expr) {
            return self.stand_ins.value(field, &expr.eval(&self.scope)?);
        }
        Ok(match expr {
            Expr::Name(name, _) if self.partly_live.contains(name) => {
                self.stand_ins.value(field, &expr.eval(&self.scope)?)?
            }
            Expr::Name(name, _) if self.unseen.contains(name) => {
                return unfit("it works with what the device's agent reported, and a script has no agent");
            }
            Expr::Name(_, path) if path.iter().any(|part| part == "json") => {
                return unfit("it reads into JSON, by rules that only the harness has");
            }
            Expr::Name(name, path) if !self.live.contains(name) && path[0] == "maximum_qos" => {
                "announced.get(\"maximum_qos\", 2)".into()
            }
            Expr::Name(name, path) => {
                let root = if self.live.contains(name) { self.variable(name) } else { "announced".into() };
                let part =
                    |part: &String| part.parse::<usize>().map_or(python::text(part), |at| at.to_string());
                if path.is_empty() {
                    root
                } else {
                    format!("get({root}, {})", path.iter().map(part).join(", "))
                }
            }
            Expr::Not(inner) => format!("(not {})", self.expr(inner, "")?),
            Expr::Binary(operator, left, right) => {
                let field_of = |expr: &Expr| match expr {
                    Expr::Name(_, path) => path.last().cloned().unwrap_or_default(),
                    _ => String::new(),
                };
                let (a, b) = (self.expr(left, &field_of(right))?, self.expr(right, &field_of(left))?);
                let whole = |text: &str| text.parse::<i64>().map_or(format!("int({text})"), |_| text.into());
                match *operator {
                    "==" => format!("fits({a}, {b})"),
                    "!=" => format!("(not fits({a}, {b}))"),
                    "and" | "or" => format!("bool({a} {operator} {b})"),
                    "/" => format!("int({} / {})", whole(&a), whole(&b)),
                    _ => format!("({} {operator} {})", whole(&a), whole(&b)),
                }
            }
            Expr::Call(function, arguments) => {
                let each: Vec<String> = arguments.iter().map(|it| self.expr(it, field)).try_collect()?;
                match (*function, &each[..]) {
                    ("if", [test, then, otherwise]) => format!("({then} if {test} else {otherwise})"),
                    ("min" | "max", _) => format!("{function}(known({}), default=None)", each.join(", ")),
                    _ => return unfit(format!("it gives an answer to `{function}`, which a script lacks")),
                }
            }
            Expr::Literal(value) => self.stand_ins.value(field, value)?,
        })
    }
}
