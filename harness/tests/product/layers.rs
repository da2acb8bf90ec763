//! Holds the source to its layers: a part of harness/ imports only from its own row and the rows above it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use rstest::rstest;

const ROWS: &[&[&str]] = &[
    &["error", "os", "input"],
    &["wire", "spec"],
    &["model"],
    &["scenario"],
    &["link"],
    &["broker", "rig", "device"],
    &["exec"],
    &["run", "explore", "capture"],
    &["defect"],
    &["analysis"],
    &["report"],
    &["app"],
    &["api"],
    &["cli"],
];
/// In these parts, the files form no circle either.
const ORDERED_WITHIN: [&str; 3] = ["analysis", "report", "app"];

const CLAP: [&str; 2] = ["clap", "clap_complete"];
/// A path with one of these in it, or a `cfg` with one, exists only on some hosts.
#[rustfmt::skip]
const HOST_SPECIFIC: [&str; 17] = [
    "unix", "windows", "linux", "macos", "target_os", "target_family", "libc", "nix", "rustix", "UnixStream",
    "UnixListener", "UnixDatagram", "TTYPort", "AsRawFd", "RawFd", "OwnedFd", "AsFd",
];

type Segments = Vec<String>;

/// A path in the source, and the module in which it is written.
struct Mention {
    module: Segments,
    path: Segments,
}

fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

fn is_word(token: Option<&TokenTree>, wanted: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(word)) if word == wanted)
}

/// Finds every path in some tokens, those in macros and attributes too. `prefix` is what stands before a `{…}` list.
fn scan(tokens: TokenStream, module: &[String], prefix: &[String], found: &mut Vec<Mention>) {
    let tokens = tokens.into_iter().collect_vec();
    let mut path = prefix.to_vec();
    for (at, token) in tokens.iter().enumerate() {
        let before = |places: usize| tokens.get(at.checked_sub(places)?);
        let goes_on = is_punct(tokens.get(at + 1), ':') && is_punct(tokens.get(at + 2), ':');
        match token {
            TokenTree::Ident(word) if goes_on => {
                path.push(word.to_string());
                continue;
            }
            TokenTree::Punct(punct) if punct.as_char() == ':' => continue,
            TokenTree::Ident(word)
                if word != "as" && !is_word(before(1), "as") || path.len() > prefix.len() =>
            {
                path.push(word.to_string());
                found.push(Mention { module: module.into(), path });
            }
            TokenTree::Group(_) if is_word(before(1), "pub") => {}
            // Tests may be for some hosts only.
            TokenTree::Group(group)
                if is_word(before(1), "all")
                    && group.stream().into_iter().any(|it| is_word(Some(&it), "test")) => {}
            TokenTree::Group(group) if is_word(before(2), "mod") && group.delimiter() == Delimiter::Brace => {
                scan(group.stream(), &[module, &[tokens[at - 1].to_string()]].concat(), &[], found);
            }
            TokenTree::Group(group)
                if is_word(before(1), "cfg")
                    || is_word(before(2), "cfg")
                    || is_word(before(1), "cfg_attr") =>
            {
                scan(group.stream(), module, &["cfg".into()], found);
            }
            TokenTree::Group(group) => scan(group.stream(), module, &path, found),
            // `path::*` and `path::<T>`.
            _ if path.len() > prefix.len() || is_punct(Some(token), '*') => {
                found.push(Mention { module: module.into(), path });
            }
            _ => {}
        }
        path = prefix.to_vec();
    }
}

fn mentions(file: &str, text: &str) -> Vec<Mention> {
    let module = file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map_into().collect_vec();
    let mut found = Vec::new();
    scan(text.parse().unwrap_or_else(|error| panic!("{file}: {error}")), &module, &[], &mut found);
    found
}

impl Mention {
    /// The path from the crate's root, if it begins with `crate`, `super` or `self::`.
    fn absolute(&self) -> Option<Segments> {
        let mut absolute = match self.path.first()?.as_str() {
            "crate" | "super" | "self" => self.module.clone(),
            _ => return None,
        };
        for segment in &self.path {
            match segment.as_str() {
                "crate" => absolute.clear(),
                "super" => drop(absolute.pop()),
                "self" => {}
                _ => absolute.push(segment.clone()),
            }
        }
        Some(absolute)
    }

    fn names_any(&self, names: &[&str]) -> bool {
        // A word alone is a local name, and so is a last segment such as the method in `slice::windows`.
        let is_cfg = self.path.first().is_some_and(|first| first == "cfg");
        let is_local = self.path.len() == 1 || self.absolute().is_some();
        let is_named = |(at, segment): (usize, &String)| {
            names.contains(&segment.as_str()) && (is_cfg || segment != "windows" || at + 1 < self.path.len())
        };
        !is_local && self.path.iter().enumerate().any(is_named)
    }
}

fn row(part: &str) -> Option<usize> {
    ROWS.iter().position(|row| row.contains(&part))
}

fn reaches(imports: &BTreeSet<(String, String)>, from: &str, to: &str) -> bool {
    let (mut reached, mut next) = (vec![from], 0);
    while let Some(&current) = reached.get(next) {
        for (_, imported) in imports.iter().filter(|(importer, _)| importer == current) {
            if !reached.contains(&imported.as_str()) {
                reached.push(imported);
            }
        }
        next += 1;
    }
    reached.contains(&to)
}

/// All that is out of place in these files, which are given by their paths below harness/.
fn violations(files: &BTreeMap<String, String>) -> Vec<String> {
    // What lib.rs exports again belongs to the part that it comes from.
    let exported: BTreeMap<String, String> = mentions("lib.rs", &files["lib.rs"])
        .into_iter()
        .filter(|mention| mention.path.len() > 1)
        .map(|Mention { path, .. }| (path[path.len() - 1].clone(), path[0].clone()))
        .collect();
    let (mut found, mut imports) = (BTreeSet::new(), BTreeSet::new());
    for (file, text) in files {
        let part = file.split(['/', '.']).next().unwrap_or_default();
        if matches!(part, "lib" | "main" | "tests") {
            continue;
        }
        let Some(own_row) = row(part) else {
            found.insert(format!("{part} is in no row"));
            continue;
        };
        for mention in mentions(file, text) {
            let written = mention.path.join("::");
            let is_test = mention.module.iter().any(|name| name == "tests");
            if part != "cli" && mention.names_any(&CLAP) {
                found.insert(format!("{file}: only cli knows {written}"));
            }
            if part != "os" && !is_test && mention.names_any(&HOST_SPECIFIC) {
                found.insert(format!("{file}: only os knows {written}"));
            }
            let Some(target) = mention.absolute() else { continue };
            let Some(first) = target.first() else {
                found.insert(format!("{file}: the whole crate is imported, which hides what is used"));
                continue;
            };
            let other = exported.get(first).unwrap_or(first);
            if row(other).is_none_or(|row| row > own_row) {
                found.insert(format!("{file}: {other} is not above {part}"));
            } else if other != part {
                imports.insert((part.to_owned(), other.clone()));
            } else if let ([_, from, ..], [_, to, ..]) = (&mention.module[..], &target[..])
                && ORDERED_WITHIN.contains(&part)
                && from != to
                && !is_test
            {
                imports.insert((format!("{part}/{from}"), format!("{part}/{to}")));
            }
        }
    }
    let circular = imports.iter().filter(|(from, to)| reaches(&imports, to, from));
    found.extend(circular.map(|(from, to)| format!("{from} imports {to} in a circle")));
    found.into_iter().collect()
}

#[test]
fn the_source_keeps_to_its_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("harness");
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).map(|path| {
        let name = path.strip_prefix(&root).unwrap().iter().map(|name| name.to_string_lossy()).join("/");
        (name, std::fs::read_to_string(path).unwrap())
    });
    let found = violations(&files.collect());
    assert!(found.is_empty(), "see docs/architecture.md\n{}", found.join("\n"));
}

/// The violations of a small, clean crate with one file added.
fn with_file(file: &str, text: &str) -> String {
    let files = [
        ("lib.rs", "pub use api::{Results, Run}; pub use error::Error;"),
        ("rig/mod.rs", "use crate::device::Port;"),
        ("broker/mod.rs", "use crate::rig::Rig;"),
        ("report/html.rs", "use super::files::save;"),
        (file, text),
    ];
    violations(&files.map(|(file, text)| (file.to_owned(), text.to_owned())).into()).join("\n")
}

#[rstest]
#[case("model/a.rs", "use crate::report::Page;", "report is not above model")]
#[case("model/a.rs", "use crate::{wire::Packet, report::{self, Page}};", "report is not above model")]
#[case("model/a.rs", "use crate::report as r;", "report is not above model")]
#[case("model/a.rs", "use super::super::report::*;", "report is not above model")]
#[case("model/a.rs", "use super::{super::report::Page};", "report is not above model")]
#[case("model/mod.rs", "use super::report;", "report is not above model")]
#[case("model/mod.rs", "mod inner { use super::super::report; }", "report is not above model")]
#[case("model/a.rs", "fn f() { println!(\"{}\", crate::report::name()); }", "report is not above model")]
#[case("model/a.rs", "struct S { page: crate::report::Page }", "report is not above model")]
#[case("model/a.rs", "fn f(it: u8) { it as crate::report::Width; }", "report is not above model")]
#[case("model/a.rs", "use crate::Results;", "api is not above model")]
#[case("model/a.rs", "use crate::*;", "the whole crate")]
#[case("model/a.rs", "use crate::{self as root};", "the whole crate")]
#[case("api.rs", "fn f() { crate::cli::main(); }", "cli is not above api")]
#[case("device/a.rs", "use crate::rig::Rig;", "device imports rig in a circle")]
#[case("device/a.rs", "use crate::broker::Broker;", "device imports broker in a circle")]
#[case("report/files.rs", "use super::html::page;", "report/files imports report/html in a circle")]
#[case("extras/mod.rs", "", "extras is in no row")]
#[case("spec/a.rs", "#[derive(Clone, clap::ValueEnum)] enum Role {}", "only cli knows clap")]
#[case("app/a.rs", "use std::os::{unix::fs::symlink};", "only os knows std::os::unix")]
#[case("app/a.rs", "fn f() { rustix::fs::sync(); }", "only os knows rustix")]
#[case("app/a.rs", "#[cfg(not(windows))] fn f() {}", "only os knows cfg::windows")]
#[case("app/a.rs", "#[cfg(all(not(test), unix))] fn f() {}", "only os knows cfg::unix")]
#[case("app/a.rs", "const IS_UNIX: bool = cfg!(unix);", "only os knows cfg::unix")]
fn each_kind_of_violation_is_found(#[case] file: &str, #[case] text: &str, #[case] complaint: &str) {
    let found = with_file(file, text);
    assert!(found.contains(complaint), "{found}");
}

#[rstest]
#[case("model/a.rs", "use crate::{Error, wire::Packet}; pub(crate) struct S; pub(super) fn f(&self) {}")]
#[case("model/a.rs", "// crate::report\nconst TEXT: &str = \"crate::report\";")]
#[case("model/mod.rs", "mod tests { use super::*; use std::os::unix::fs::symlink; }")]
#[case("model/a.rs", "#[cfg(all(test, unix))] mod tests {}")]
#[case("wire/a.rs", "fn f(bytes: &[u8]) { bytes.windows(2); }")]
#[case("os/a.rs", "#[cfg(unix)] use rustix::fs::access;")]
#[case("cli/a.rs", "use clap::Parser; use crate::app;")]
fn what_is_in_place_is_let_be(#[case] file: &str, #[case] text: &str) {
    assert_eq!(with_file(file, text), "");
}
