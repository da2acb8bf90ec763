//! Variant files, built in or on disk, to validated variants.

use std::path::PathBuf;
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use itertools::Itertools;

use super::file::{Alteration, Keys, entries_of, read_all, refuse_namesakes, under, versions};
use super::plant::Plant;
use crate::broker::Options;
use crate::error::{InputError, Location};
use crate::input::yaml::{Entry, Node};
use crate::run::Filters;
use crate::scenario::{Scope, Template, truth};
use crate::spec::{Role, Rule};
use crate::wire::{Value, Version};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios/variants");

const KEYS: [&str; 8] =
    ["allowed_by", "mqtt", "rules", "reference", "sockets", "per_connection", "per_client", "per_case"];

/// A change to a conforming subject that the standard allows, under one version.
#[derive(Debug)]
pub struct Variant {
    pub name: String,
    pub at: Location,
    pub role: Role,
    pub version: Version,
    pub allowed_by: Vec<Rule>,
    pub(super) alteration: Arc<Alteration>,
    pub reference: Option<Options>,
    /// It is played over TCP and in real time, as every device is.
    pub needs_sockets: bool,
}

impl Variant {
    /// Makes it in the link of each case. None if its options alone make it.
    pub fn filters(&self) -> Option<Filters> {
        let alteration = Some(self.alteration.clone()).filter(|alteration| !alteration.is_empty())?;
        Some(Box::new(move || Box::new(Plant::new(alteration.clone()))))
    }
}

/// With no paths, the built-in variants.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Variant>, InputError> {
    let variants = read_all(paths, &BUILT_IN, "variant", parse)?;
    refuse_namesakes("variant", variants.iter().map(|it| ((&*it.name, it.role, it.version), &it.at)))?;
    Ok(variants)
}

pub(super) fn parse(file: &str, text: &str) -> Result<Vec<Variant>, InputError> {
    entries_of(file, text, "variant", |entry, role| {
        let each = versions(entry, "variant", &KEYS)?.into_iter();
        let variants: Vec<_> =
            each.filter_map(|version| variant(entry, role, version).transpose()).try_collect()?;
        match variants.is_empty() {
            true => Err(InputError::new("the variant is `allowed_by` nothing")
                .help("cite the section that allows it")),
            false => Ok(variants),
        }
    })
}

/// None if nothing allows it in this version.
fn variant(entry: &Entry, role: Role, version: Version) -> Result<Option<Variant>, InputError> {
    let Some(node) = under(&entry.value, version) else { return Ok(None) };
    let keys = Keys::of(&node, "variant", &KEYS)?;
    let allowed_by = keys.cited("allowed_by", version, role)?;
    if allowed_by.is_empty() {
        return Ok(None);
    }
    let alteration = Alteration { spares_malformed: true, ..Alteration::read(&keys, role, version)? };
    let reference = keys.find("reference").map(|node| options(node, version)).transpose()?;
    let sockets = keys.find("sockets").map(|node| truth("sockets", &Value::text(node.text("`sockets`")?)));
    let needs_sockets = sockets.transpose()?.unwrap_or(false) || role == Role::Device;
    if reference.is_some() && needs_sockets {
        return Err(InputError::new("`reference` is for a broker's variant without `sockets`"));
    } else if reference.is_none() && alteration.is_empty() {
        return Err(InputError::new(format!(
            "the variant has no `rules` and no `reference` for MQTT {version}"
        )));
    }
    let (name, at, alteration) = (entry.key.clone(), entry.at.clone(), Arc::new(alteration));
    Ok(Some(Variant { name, at, role, version, allowed_by, alteration, reference, needs_sockets }))
}

fn options(node: &Node, version: Version) -> Result<Options, InputError> {
    let value = Template::compile(node)?.eval(&Scope::new(version, None))?;
    serde_json::from_value(value.to_json()).map_err(|error| node.error(format!("`reference`: {error}")))
}
