//! Arithmetic on numbers that are not both whole.

use crate::error::InputError;
use crate::wire::{Notation, Value};

/// Few enough that binary rounding does not show: `0.1 + 0.2` is `0.3`.
const MOST_PLACES: usize = 9;
const MOST_DIGITS: usize = 15;

/// Text such as `1.` or `inf` is no number, though Rust reads it as one.
pub(super) fn number(value: &Value) -> Option<f64> {
    let fraction = || {
        let text = value.as_str().filter(|text| text.ends_with(|last: char| last.is_ascii_digit()))?;
        text.parse().ok().filter(|number: &f64| number.is_finite() && !text.starts_with('.'))
    };
    value.as_int().map(|whole| whole as f64).or_else(fraction)
}

/// It was written or computed as a number, and is not just text that reads as one.
pub(super) fn is_certain(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Spelled(_, Notation::Bare | Notation::JsonLiteral))
        && value.as_number().is_some()
}

/// Whether `+` adds them. Versions such as `'1.2'` and `'3'` are joined.
pub(super) fn can_add(left: &Value, right: &Value) -> bool {
    let is_quoted = |value: &Value| matches!(value.notation(), Some(Notation::Quoted | Notation::JsonString));
    [left, right].into_iter().all(|value| number(value).is_some() && !is_quoted(value))
        && (is_certain(left) || is_certain(right))
}

pub(super) fn required(operator: &str, value: &Value) -> Result<f64, InputError> {
    number(value).ok_or_else(|| InputError::new(format!("`{operator}` needs a number, not {value}")))
}

pub(super) fn apply(operator: &str, left: &Value, right: &Value) -> Result<Value, InputError> {
    let (a, b) = (required(operator, left)?, required(operator, right)?);
    let result = match operator {
        "<" => return Ok((a < b).into()),
        "<=" => return Ok((a <= b).into()),
        ">" => return Ok((a > b).into()),
        ">=" => return Ok((a >= b).into()),
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        _ => a % b,
    };
    value_of(result).ok_or_else(|| InputError::new(format!("{a} {operator} {b} has no value")))
}

/// It keeps a decimal point, so that a later `/` keeps its remainder too.
pub(super) fn value_of(number: f64) -> Option<Value> {
    let places = MOST_DIGITS.saturating_sub(format!("{:.0}", number.abs()).len()).clamp(1, MOST_PLACES);
    // Adding zero takes the sign from a negative one.
    let rounded = format!("{number:.places$}").parse::<f64>().ok().filter(|it| it.is_finite())? + 0.0;
    let point = if rounded.fract() == 0.0 { ".0" } else { "" };
    Some(Value::written(&format!("{rounded}{point}"), false))
}

/// Halves go away from zero. With no places, the result is a whole number.
pub(super) fn round(value: &Value, places: &Value) -> Result<Value, InputError> {
    let places = places.as_int().filter(|places| (0..=MOST_PLACES as i64).contains(places));
    let places = places.ok_or_else(|| InputError::new(format!("`round` keeps 0 to {MOST_PLACES} places")))?;
    let scale = 10f64.powi(places as i32);
    // Through its text, since in binary 1.005 times 100 falls short of the half.
    let scaled = value_of(required("round", value)? * scale).as_ref().and_then(number).map(f64::round);
    let rounded = match places {
        0 => value.as_int().or_else(|| format!("{:.0}", scaled?).parse().ok()).map(Value::Int),
        _ => scaled.and_then(|scaled| value_of(scaled / scale)),
    };
    rounded.ok_or_else(|| InputError::new(format!("{value} is too large to round")))
}
