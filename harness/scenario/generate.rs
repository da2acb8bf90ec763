//! Byte values that are described, not spelled out: `hex`, `pattern`, `pad`, `text` with `times`, and `join`.

use bytes::Bytes;
use indexmap::IndexMap;

use super::payloads::write_json;
use crate::error::InputError;
use crate::wire::Value;

pub(super) const MAX_BYTES: usize = 64 << 20;
/// The keys of each map that describes bytes.
const DESCRIPTIONS: [&[&str]; 6] =
    [&["hex"], &["join"], &["pattern"], &["pattern", "seed"], &["pad", "to"], &["text", "times"]];

/// The agent protocol's pattern: counting words, so that a byte out of place shows where it came from.
pub fn pattern(length: usize, seed: u8) -> Bytes {
    let mut bytes = vec![0; length.next_multiple_of(4)];
    for (word, number) in bytes.as_chunks_mut().0.iter_mut().zip(u32::from(seed) << 22..) {
        *word = number.to_be_bytes();
    }
    bytes.truncate(length);
    bytes.into()
}

/// Hex with or without spaces, commas, colons, `0x` and `\x`.
pub fn parse_hex(text: &str) -> Result<Bytes, InputError> {
    let spaced = text.to_lowercase().replace("0x", " ").replace("\\x", " ").replace([',', ':'], " ");
    let words = spaced.split_whitespace().map(|word| {
        hex::decode(word).map_err(|_| {
            InputError::new(format!("`{}` is not hex with two digits a byte", word.escape_debug()))
        })
    });
    Ok(words.collect::<Result<Vec<_>, _>>()?.concat().into())
}

pub(super) fn concatenate(parts: &[Value]) -> Result<Value, InputError> {
    if parts.iter().any(Value::is_unknown) {
        return Ok(Value::Unknown);
    }
    let parts = parts.iter().map(bytes).collect::<Result<Vec<_>, _>>()?;
    within_limit(parts.iter().map(Bytes::len).sum())?;
    Ok(Bytes::from(parts.concat()).into())
}

/// The bytes that the map describes or, if it is no such description, the map. With `blank`, long bytes are zeros.
pub(super) fn resolve(map: IndexMap<String, Value>, blank: bool) -> Result<Value, InputError> {
    let has_keys = |keys: &&[&str]| keys.len() == map.len() && keys.iter().all(|key| map.contains_key(*key));
    if !DESCRIPTIONS.iter().any(has_keys) {
        return Ok(Value::Map(map));
    } else if !map.values().all(Value::is_fully_known) {
        return Ok(Value::Unknown);
    }
    let pair = |first: &str, second: &str| map.get(first).zip(map.get(second)).filter(|_| map.len() == 2);
    let only = |key: &str| map.get(key).filter(|_| map.len() == 1);
    let generated = if let Some(hex) = only("hex") {
        parse_hex(&String::from_utf8_lossy(&bytes(hex)?))?
    } else if let Some(parts) = only("join") {
        let mut parts = parts.clone();
        write_json(&mut parts)?;
        return concatenate(parts.items());
    } else if let Some((length, seed)) = pair("pattern", "seed").or(only("pattern").zip(Some(&Value::Int(0))))
    {
        let seed = u8::try_from(count(seed)?).map_err(|_| InputError::new("a pattern's seed is 0 to 255"))?;
        if blank { vec![0; count(length)?].into() } else { pattern(count(length)?, seed) }
    } else if let Some((text, length)) = pair("pad", "to") {
        let (mut text, length) = (bytes(text)?.to_vec(), count(length)?);
        if text.len() > length {
            return Err(InputError::new(format!(
                "the text has {} bytes, so it cannot be padded to {length}",
                text.len()
            )));
        }
        text.resize(length, b'x');
        text.into()
    } else if let Some((text, times)) = pair("text", "times") {
        let (text, times) = (bytes(text)?, count(times)?);
        within_limit(text.len().saturating_mul(times))?;
        text.repeat(times).into()
    } else {
        return Ok(Value::Map(map));
    };
    Ok(generated.into())
}

/// Resolves the descriptions among its parts, at any depth. What a subject sent is data, whatever its keys.
pub(super) fn resolve_parts(value: &mut Value) -> Result<(), InputError> {
    let parts: Vec<&mut Value> = match value {
        Value::Map(map) => map.values_mut().collect(),
        Value::List(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    for part in parts {
        resolve_parts(part)?;
        if let Value::Map(map) = part
            && !map.values().flat_map(Value::items).any(Value::is_from_json)
        {
            *part = resolve(std::mem::take(map), false)?;
        }
    }
    Ok(())
}

fn bytes(value: &Value) -> Result<Bytes, InputError> {
    value
        .as_bytes()
        .ok_or_else(|| InputError::new(format!("text or bytes are needed here, and the value is {value}")))
}

fn count(value: &Value) -> Result<usize, InputError> {
    let count = value.as_int().and_then(|number| usize::try_from(number).ok());
    within_limit(count.ok_or_else(|| InputError::new(format!("a count is needed here, not {value}")))?)
}

/// About the memory that it takes. Names that are built from names can double it with each line.
pub(super) fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::Bytes(bytes) | Value::Spelled(bytes, _) => bytes.len(),
            Value::List(items) => items.iter().map(weight).sum(),
            Value::Map(map) => map.iter().map(|(key, item)| key.len() + weight(item)).sum(),
            _ => 0,
        }
}

pub(super) fn within_limit(length: usize) -> Result<usize, InputError> {
    match length {
        0..=MAX_BYTES => Ok(length),
        _ => Err(InputError::new(format!(
            "a value has at most {} MiB, and this one {length} bytes",
            MAX_BYTES >> 20
        ))),
    }
}
