//! A small plot of one figure over the releases, laid out for the template.

use itertools::Itertools;
use serde::Serialize;

use crate::analysis::history::Change;

const WIDTH: f64 = 180.0;
const HEIGHT: f64 = 32.0;

#[derive(Serialize)]
pub struct Plot {
    points: Vec<Point>,
    /// Where 0 lies. The scale includes it, so that noise looks like noise.
    zero: f64,
    /// The first value and the last.
    range: String,
}

#[derive(Serialize)]
struct Point {
    x: f64,
    y: f64,
    title: String,
    moved: bool,
}

impl Plot {
    pub fn of(labels: &[String], values: &[Option<f64>], changes: &[Change]) -> Self {
        let tenths = |number: f64| (number * 10.0).round() / 10.0;
        let measured =
            values.iter().enumerate().filter_map(|(at, value)| Some((at, (*value)?))).collect_vec();
        let (low, high) =
            measured.iter().fold((0f64, 0f64), |(low, high), it| (low.min(it.1), high.max(it.1)));
        let y = |value: f64| tenths(HEIGHT - HEIGHT * (value - low) / (high - low).max(f64::MIN_POSITIVE));
        let point = |&(at, value): &(usize, f64)| Point {
            x: tenths(WIDTH * at as f64 / (values.len().max(2) - 1) as f64),
            y: y(value),
            title: format!("{}: {}", labels[at], tenths(value)),
            moved: changes.iter().any(|change| change.release == at),
        };
        let ends = measured.first().into_iter().chain(measured.last()).map(|(_, value)| tenths(*value));
        Self { points: measured.iter().map(point).collect(), zero: y(0.0), range: ends.dedup().join(" → ") }
    }
}
