//! The expressions inside `$(…)`: numbers, text, names and a few functions.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;

use super::decimal;
use super::generate::concatenate;
use super::scope::Scope;
use crate::error::InputError;
use crate::wire::Value;

/// Bounds the recursion of parsing and of evaluating.
const MAX_TOKENS: usize = 256;
const FUNCTIONS: [&str; 6] = ["min", "max", "round", "seconds", "if", "has"];

/// From the loosest binding to the tightest. Bit operators bind tighter than comparisons, as in Rust.
const LEVELS: [&[&str]; 8] = [
    &["or"],
    &["and"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["|"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const COMPARISON: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Value),
    Name(String, Vec<String>),
    Not(Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    Call(&'static str, Vec<Expr>),
}

pub fn is_true(value: &Value) -> bool {
    match (value, value.as_int()) {
        (_, Some(number)) => number != 0,
        (Value::Null, _) => false,
        (Value::Bytes(bytes) | Value::Spelled(bytes, _), _) => !bytes.is_empty(),
        (Value::List(items), _) => !items.is_empty(),
        _ => true,
    }
}

impl Expr {
    pub fn parse(text: &str) -> Result<Self, InputError> {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"'[^']*'|\$?[0-9A-Za-z_.]+|[=!<>]=|<<|>>|[^ \t\r\n]").expect("a valid pattern")
        });
        let tokens: Vec<&str> =
            TOKEN.find_iter(text).take(MAX_TOKENS + 1).map(|token| token.as_str()).collect();
        if tokens.len() > MAX_TOKENS {
            return Err(InputError::new(format!("an expression has at most {MAX_TOKENS} parts")));
        }
        let mut rest = &tokens[..];
        let expr = binary(&mut rest, 0)?;
        rest.first().map_or(Ok(expr), |token| Err(unexpected(token)))
    }

    pub(super) fn name(dotted: &str) -> Self {
        let mut parts = dotted.split('.').map(str::to_owned);
        Self::Name(parts.next().unwrap_or_default(), parts.collect())
    }

    /// Unknown, if it hangs on a value that is.
    pub fn eval(&self, scope: &Scope) -> Result<Value, InputError> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Name(name, path) => scope.lookup(name, path),
            Self::Not(inner) => {
                Ok(truth_of(&inner.eval(scope)?).map_or(Value::Unknown, |truth| (!truth).into()))
            }
            Self::Binary(operator @ ("and" | "or"), left, right) => match truth_of(&left.eval(scope)?) {
                None => right.check_names(scope).map(|()| Value::Unknown),
                Some(truth) if truth == (*operator == "or") => Ok(truth.into()),
                Some(_) => Ok(truth_of(&right.eval(scope)?).map_or(Value::Unknown, Value::Bool)),
            },
            Self::Binary(operator, left, right) => apply(operator, left.eval(scope)?, right.eval(scope)?),
            Self::Call(function, arguments) => match (*function, &arguments[..]) {
                ("if", [test, then, otherwise]) => match truth_of(&test.eval(scope)?) {
                    Some(true) => then.eval(scope),
                    Some(false) => otherwise.eval(scope),
                    None => {
                        then.check_names(scope).and(otherwise.check_names(scope)).map(|()| Value::Unknown)
                    }
                },
                ("has", [capability]) => scope.has(&capability.eval(scope)?),
                _ => {
                    let values = arguments
                        .iter()
                        .map(|argument| argument.eval(scope))
                        .collect::<Result<Vec<_>, _>>()?;
                    compute(function, &values)
                }
            },
        }
    }

    /// For a branch that a run may take or not: whatever its values, it cannot use a name that nothing defines.
    fn check_names(&self, scope: &Scope) -> Result<(), InputError> {
        self.names().into_iter().try_for_each(|name| scope.check_name(name))
    }

    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Name(name, _) => vec![name],
            Self::Not(inner) => inner.names(),
            Self::Binary(_, left, right) => [left.names(), right.names()].concat(),
            Self::Call(_, arguments) => arguments.iter().flat_map(Self::names).collect(),
        }
    }
}

fn compute(function: &str, values: &[Value]) -> Result<Value, InputError> {
    match (function, values) {
        ("min" | "max", _) | ("round", [_] | [_, _]) | ("seconds", [_])
            if values.iter().any(Value::is_unknown) =>
        {
            Ok(Value::Unknown)
        }
        ("min" | "max", _) => extreme(function, values),
        ("round", [number]) => decimal::round(number, &Value::Int(0)),
        ("round", [number, places]) => decimal::round(number, places),
        ("seconds", [time]) => {
            let moment = time.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
            let no_time =
                || InputError::new(format!("`seconds` needs a time with its offset from UTC, not {time}"));
            Ok(moment.ok_or_else(no_time)?.as_second().into())
        }
        _ => Err(InputError::new(format!("`{function}` has the wrong number of arguments"))),
    }
}

/// An absent limit is no limit, so nulls are passed over.
fn extreme(function: &str, values: &[Value]) -> Result<Value, InputError> {
    let given = values.iter().filter(|value| !value.is_null());
    if let Some(whole) = given.clone().map(Value::as_int).collect::<Option<Vec<_>>>() {
        return Ok(if function == "min" { whole.into_iter().min() } else { whole.into_iter().max() }.into());
    }
    let numbers = given.map(|value| decimal::required(function, value)).collect::<Result<Vec<_>, _>>()?;
    let extreme = numbers.into_iter().reduce(if function == "min" { f64::min } else { f64::max });
    Ok(extreme.and_then(decimal::value_of).into())
}

fn truth_of(value: &Value) -> Option<bool> {
    (!value.is_unknown()).then(|| is_true(value))
}

fn integer(operator: &str, value: &Value) -> Result<i64, InputError> {
    value.as_int().ok_or_else(|| InputError::new(format!("`{operator}` needs a whole number, not {value}")))
}

fn apply(operator: &str, left: Value, right: Value) -> Result<Value, InputError> {
    if !left.is_fully_known() || !right.is_fully_known() {
        return Ok(Value::Unknown);
    }
    let numbers = left.as_int().zip(right.as_int());
    match operator {
        "==" | "!=" if numbers.is_none() && decimal::is_certain(&left) && decimal::is_certain(&right) => {
            return Ok(((left.as_number() == right.as_number()) == (operator == "==")).into());
        }
        "==" => return Ok(left.equals(&right).into()),
        "!=" => return Ok((!left.equals(&right)).into()),
        // The subject chose the type, so this is a test that it fails, and no mistake in the scenario.
        "<" | "<=" | ">" | ">=" if left.is_from_json() || right.is_from_json() => {
            let order = left.as_number().zip(right.as_number()).and_then(|(a, b)| a.partial_cmp(&b));
            let holds = |order| match order {
                Ordering::Less => operator.starts_with('<'),
                Ordering::Equal => operator.ends_with('='),
                Ordering::Greater => operator.starts_with('>'),
            };
            return Ok(order.is_some_and(holds).into());
        }
        "+" if numbers.is_none() && !decimal::can_add(&left, &right) => return concatenate(&[left, right]),
        "|" | "&" | "<<" | ">>" => {}
        _ if numbers.is_none() => return decimal::apply(operator, &left, &right),
        _ => {}
    }
    let (a, b) = (integer(operator, &left)?, integer(operator, &right)?);
    let shift = u32::try_from(b).ok();
    let result = match operator {
        "<" => return Ok((a < b).into()),
        "<=" => return Ok((a <= b).into()),
        ">" => return Ok((a > b).into()),
        ">=" => return Ok((a >= b).into()),
        "|" => Some(a | b),
        "&" => Some(a & b),
        "<<" => shift.and_then(|bits| a.checked_shl(bits)),
        ">>" => shift.and_then(|bits| a.checked_shr(bits)),
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        _ => a.checked_rem(b),
    };
    result.map(Value::Int).ok_or_else(|| InputError::new(format!("{a} {operator} {b} has no value")))
}

fn unexpected(token: &str) -> InputError {
    InputError::new(format!("`{}` is out of place in this expression", token.escape_debug()))
}

fn eat(rest: &mut &[&str], token: &str) -> bool {
    let found = rest.first() == Some(&token);
    *rest = &rest[usize::from(found)..];
    found
}

fn binary(rest: &mut &[&str], level: usize) -> Result<Expr, InputError> {
    let Some(operators) = LEVELS.get(level) else { return operand(rest) };
    let mut left = binary(rest, level + 1)?;
    while let Some(operator) = operators.iter().find(|operator| eat(rest, operator)) {
        left = Expr::Binary(operator, Box::new(left), Box::new(binary(rest, level + 1)?));
    }
    Ok(left)
}

fn operand(rest: &mut &[&str]) -> Result<Expr, InputError> {
    let cut_off = || {
        InputError::new("the expression ends too early").help("inside { } or [ ], quote one that has a comma")
    };
    let token = *rest.split_off_first().ok_or_else(cut_off)?;
    let close = |rest: &mut &[&str], expr| match eat(rest, ")") {
        true => Ok(expr),
        false => Err(rest.first().map_or_else(cut_off, |token| unexpected(token))),
    };
    let word = token.trim_start_matches('$');
    match token {
        "(" => binary(rest, 0).and_then(|inner| close(rest, inner)),
        "not" => Ok(Expr::Not(Box::new(binary(rest, COMPARISON)?))),
        "-" => Ok(Expr::Binary("-", Box::new(Expr::Literal(Value::Int(0))), Box::new(operand(rest)?))),
        "null" => Ok(Expr::Literal(Value::Null)),
        "true" | "false" => Ok(Expr::Literal((token == "true").into())),
        _ if token.len() > 1 && token.starts_with('\'') => {
            Ok(Expr::Literal(Value::written(&token[1..token.len() - 1], true)))
        }
        _ if token.starts_with(|first: char| first.is_ascii_digit()) => {
            let text = Value::written(token, false);
            Ok(Expr::Literal(text.as_int().map_or(text, Value::Int)))
        }
        _ if !word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') => {
            Err(unexpected(token))
        }
        _ if eat(rest, "(") => {
            let function = FUNCTIONS.into_iter().find(|known| *known == token);
            let function = function.ok_or_else(|| InputError::unknown("function", token, FUNCTIONS))?;
            let mut arguments = vec![binary(rest, 0)?];
            while eat(rest, ",") {
                arguments.push(binary(rest, 0)?);
            }
            close(rest, Expr::Call(function, arguments))
        }
        _ => Ok(Expr::name(word)),
    }
}
