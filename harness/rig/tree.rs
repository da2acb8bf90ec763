//! Finding the way in a rig file's YAML tree.

use crate::error::Location;
use crate::input::yaml::{Content, Entry, Node};

fn entry<'a>(node: &'a Node, key: &str) -> Option<&'a Entry> {
    node.entries("").ok()?.iter().find(|entry| entry.key == key)
}

/// The place of the key at a path such as `release.tls`, or of the nearest key that leads there.
pub fn place<'a>(mut node: &'a Node, path: &str) -> &'a Location {
    let mut place = &node.at;
    for key in path.split('.') {
        let Some(entry) = entry(node, key) else { break };
        (place, node) = (&entry.at, &entry.value);
    }
    place
}

/// Takes the value of a key out of a map, and leaves the key with none.
pub fn take(node: &mut Node, key: &str) -> Option<Node> {
    let Content::Map(entries) = &mut node.content else { return None };
    let value = &mut entries.iter_mut().find(|entry| entry.key == key)?.value;
    Some(Node {
        at: value.at.clone(),
        content: std::mem::replace(&mut value.content, Content::Null),
        ..*value
    })
}

pub fn get<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    entry(node, key).map(|entry| &entry.value)
}
