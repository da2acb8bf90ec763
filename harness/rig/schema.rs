//! The JSON Schema of a rig file, for editors.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::Settings;

pub fn schema() -> Schema {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(as_yaml_is_written));
    settings.into_generator().into_root_schema_for::<Settings>()
}

/// A rig takes `0123` or `true` where text is meant, and a `$variable` where a number or boolean is.
fn as_yaml_is_written(schema: &mut Schema) {
    let types: Vec<Value> = match schema.get("type") {
        _ if schema.get("const").is_some() || schema.get("enum").is_some() => return,
        Some(Value::Array(types)) => types.clone(),
        Some(single) => vec![single.clone()],
        None => return,
    };
    let has = |name: &str| types.iter().any(|own| own == name);
    let more = if has("string") {
        vec![json!("number"), json!("boolean")]
    } else if has("integer") || has("number") || has("boolean") {
        schema.insert("pattern".into(), json!(r"\$|^0x[0-9A-Fa-f_]+$"));
        schema.remove("format");
        vec![json!("string")]
    } else {
        return;
    };
    schema.insert("type".into(), [types, more].concat().into());
}
