//! A tree of topic levels: finds the filters that match a name, and the names that match a filter.
//!
//! Nodes live in one vector and nothing recurses, because a topic may have 65,536 levels.

use std::collections::BTreeMap;

const ROOT: usize = 0;

/// Roughly what one level of a stored topic costs, beyond its text.
const NODE_BYTES: usize = 400;

/// An upper estimate of the memory that storing `path` takes.
pub fn cost(path: &str) -> usize {
    2 * path.len() + NODE_BYTES * path.split('/').count()
}

pub struct Tree<T> {
    nodes: Vec<Node<T>>,
    free: Vec<usize>,
}

struct Node<T> {
    parent: usize,
    children: BTreeMap<Box<str>, usize>,
    value: Option<T>,
}

impl<T> Node<T> {
    fn under(parent: usize) -> Self {
        Self { parent, children: BTreeMap::new(), value: None }
    }
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Self { nodes: vec![Node::under(ROOT)], free: Vec::new() }
    }
}

impl<T> Tree<T> {
    /// The place of `path`'s value, made if need be.
    pub fn slot(&mut self, path: &str) -> &mut Option<T> {
        let mut at = ROOT;
        for level in path.split('/') {
            at = self.child(at, level).unwrap_or_else(|| self.grow(at, level));
        }
        &mut self.nodes[at].value
    }

    pub fn get_mut(&mut self, path: &str) -> Option<&mut T> {
        let at = self.find(path)?;
        self.nodes[at].value.as_mut()
    }

    /// Removes `path`'s value, and the levels that led to nothing else.
    pub fn remove(&mut self, path: &str) {
        let Some(mut at) = self.find(path) else { return };
        self.nodes[at].value = None;
        for level in path.rsplit('/') {
            let node = &self.nodes[at];
            if node.value.is_some() || !node.children.is_empty() {
                break;
            }
            self.free.push(at);
            at = node.parent;
            self.nodes[at].children.remove(level);
        }
    }

    /// In a tree of filters, visits the value of each that matches the topic `name`.
    pub fn visit_filters(&mut self, name: &str, mut visit: impl FnMut(&mut T)) {
        let mut found = Vec::new();
        let mut reached = vec![ROOT];
        for (depth, level) in name.split('/').enumerate() {
            let wild = !hidden(depth, level);
            let mut next = Vec::new();
            for at in reached {
                next.extend(self.child(at, level));
                if wild {
                    next.extend(self.child(at, "+"));
                    found.extend(self.child(at, "#"));
                }
            }
            reached = next;
        }
        // `a/#` also matches `a`.
        found.extend(reached.iter().filter_map(|&at| self.child(at, "#")));
        for at in found.into_iter().chain(reached) {
            if let Some(value) = &mut self.nodes[at].value {
                visit(value);
            }
        }
    }

    /// In a tree of names, the value of each that `filter` matches.
    pub fn names(&self, filter: &str) -> Vec<&T> {
        let mut reached = vec![ROOT];
        for (depth, level) in filter.split('/').enumerate() {
            match level {
                "+" => reached = self.below(&reached, depth),
                "#" => {
                    let mut layer = self.below(&reached, depth);
                    while !layer.is_empty() {
                        reached.extend(&layer);
                        layer = self.below(&layer, depth + 1);
                    }
                }
                _ => reached = reached.iter().filter_map(|&at| self.child(at, level)).collect(),
            }
        }
        reached.iter().filter_map(|&at| self.nodes[at].value.as_ref()).collect()
    }

    /// The children of `layer` that a wildcard at `depth` matches.
    fn below(&self, layer: &[usize], depth: usize) -> Vec<usize> {
        let children = layer.iter().flat_map(|&at| &self.nodes[at].children);
        children.filter(|(level, _)| !hidden(depth, level)).map(|(_, &at)| at).collect()
    }

    fn child(&self, at: usize, level: &str) -> Option<usize> {
        self.nodes[at].children.get(level).copied()
    }

    fn find(&self, path: &str) -> Option<usize> {
        path.split('/').try_fold(ROOT, |at, level| self.child(at, level))
    }

    fn grow(&mut self, parent: usize, level: &str) -> usize {
        let at = self.free.pop().unwrap_or(self.nodes.len());
        match self.nodes.get_mut(at) {
            Some(reused) => reused.parent = parent,
            None => self.nodes.push(Node::under(parent)),
        }
        self.nodes[parent].children.insert(level.into(), at);
        at
    }
}

/// No wildcard matches a first level that starts with `$` (4.7.2).
fn hidden(depth: usize, level: &str) -> bool {
    depth == 0 && level.starts_with('$')
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("a/b", "a/b", true)]
    #[case("a/b", "A/b", false)]
    #[case("a/b", "a/b/", false)]
    #[case("a/#", "a", true)]
    #[case("a/#", "a/b/c", true)]
    #[case("a/#", "ab", false)]
    #[case("a/+", "a", false)]
    #[case("a/+", "a/", true)]
    #[case("a/+", "a/b/c", false)]
    #[case("+/+", "/a", true)]
    #[case("+", "/a", false)]
    #[case("+/#", "a", true)]
    #[case("#", "/", true)]
    #[case("#", "$SYS/a", false)]
    #[case("+/a", "$SYS/a", false)]
    #[case("$SYS/#", "$SYS/a", true)]
    #[case("#", "a/$b", true)]
    #[case("a/+", "a/$b", true)]
    fn both_searches_match_as_the_standard_says(
        #[case] filter: &str,
        #[case] name: &str,
        #[case] matches: bool,
    ) {
        let (mut filters, mut names) = (Tree::default(), Tree::default());
        *filters.slot(filter) = Some(());
        *names.slot(name) = Some(());
        let mut visits = 0;
        filters.visit_filters(name, |()| visits += 1);
        assert_eq!((visits, names.names(filter).len()), (matches.into(), matches.into()));
    }

    #[test]
    fn removal_frees_only_the_levels_that_nothing_else_needs() {
        let deepest = "/".repeat(65_535);
        let mut tree = Tree::default();
        *tree.slot("/") = Some(1);
        *tree.slot(&deepest) = Some(2);
        assert_eq!(tree.names("#"), [&1, &2]);
        tree.remove(&deepest);
        assert_eq!(tree.names("#"), [&1]);
        assert_eq!(tree.nodes.len() - tree.free.len(), 3);
    }
}
