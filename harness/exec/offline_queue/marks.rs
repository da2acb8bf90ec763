//! Every number in a message that might count or time it. Which of them does is told by how it behaves, not by its name.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

/// By where each stands.
pub type Marks = BTreeMap<String, f64>;

const LONGEST_TEXT: usize = 4096;

/// The events that a message may stand for: itself, and each object of a list in it. Each has the name of its kind.
pub fn events_in(topic: &str, payload: &[u8]) -> Vec<(String, Marks)> {
    let has_digit = |level: &str| level.bytes().any(|byte| byte.is_ascii_digit());
    let kind = topic.split('/').map(|level| if has_digit(level) { "+" } else { level }).join("/");
    let (mut own, mut listed) = (Marks::new(), Vec::new());
    for (at, level) in topic.split('/').enumerate() {
        of_text(format!("topic level {}", at + 1), level, &mut own);
    }
    match (serde_json::from_slice(payload), str::from_utf8(payload)) {
        (Ok(json), _) => of_json("", &json, &mut own, &mut listed),
        (_, Ok(text)) if text.len() <= LONGEST_TEXT => {
            for (at, word) in text.split([' ', ',', ';', '|', '&', '\t', '\n']).enumerate() {
                of_text(format!("word {}", at + 1), word, &mut own);
            }
        }
        _ => {}
    }
    let listed = listed.into_iter().map(|(path, marks)| (format!("{kind} {path}"), marks));
    [(kind.clone(), own)].into_iter().chain(listed).collect()
}

fn of_json(path: &str, value: &Value, marks: &mut Marks, listed: &mut Vec<(String, Marks)>) {
    let name = || if path.is_empty() { "payload".to_owned() } else { format!("`{path}`") };
    let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match value {
        Value::Number(number) => marks.extend(number.as_f64().map(|number| (name(), number))),
        Value::String(text) => of_text(name(), text, marks),
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| of_json(&below(key), field, marks, listed))
        }
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                if item.is_object() {
                    let mut inner = Marks::new();
                    of_json("", item, &mut inner, listed);
                    listed.push((format!("{path}[]"), inner));
                } else {
                    of_json(&below(&at.to_string()), item, marks, listed);
                }
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

/// The digits of `evt-12`, `12:30:59` or `20260101_120000`, read as one number, keep its order.
fn of_text(name: String, text: &str, marks: &mut Marks) {
    if text.len() > 64 {
        return;
    }
    if let Ok(number) = u64::from_str_radix(text.trim_start_matches("0x"), 16) {
        marks.insert(format!("{name}, in hex"), number as f64);
    }
    let time = text.parse::<jiff::Timestamp>().or_else(|_| format!("{text}Z").parse()).ok();
    let number = (text.parse::<f64>().ok().filter(|number| number.is_finite()))
        .or(time.map(|time| time.as_duration().as_secs_f64()))
        .or_else(|| text.chars().filter(char::is_ascii_digit).collect::<String>().parse().ok());
    marks.extend(number.map(|number| (name, number)));
}
