//! The numbered statements of both standards, read from `scenarios/catalogue`.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use super::Role;
use crate::wire::Version;

/// How strongly the standard asks for something. Breaking a `Must` fails; the others warn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Must,
    Should,
    May,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statement {
    pub id: String,
    pub section: String,
    pub level: Level,
    /// A rule for what clients send also binds the broker, which has to refuse what breaks it.
    pub binds: Vec<Role>,
    pub summary: String,
    /// Why a bound role's conduct cannot be seen from outside.
    #[serde(default)]
    pub unseen: BTreeMap<Role, String>,
    /// Roles that must both not send the thing and close on receiving it.
    #[serde(default)]
    pub halves: Vec<Role>,
}

/// A run of sections that reports show under one heading: one file of the catalogue.
#[derive(Debug)]
pub struct Chapter {
    pub title: String,
    /// Its first section; it runs up to the next chapter's.
    pub starts: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    title: String,
    starts: String,
    statements: Vec<Statement>,
}

struct Catalogue {
    chapters: Vec<Chapter>,
    statements: Vec<Statement>,
    by_id: HashMap<String, usize>,
}

impl Catalogue {
    fn of(version: Version) -> &'static Self {
        static V311: LazyLock<Catalogue> =
            LazyLock::new(|| Catalogue::load(&include_dir!("$CARGO_MANIFEST_DIR/scenarios/catalogue/3.1.1")));
        static V5: LazyLock<Catalogue> =
            LazyLock::new(|| Catalogue::load(&include_dir!("$CARGO_MANIFEST_DIR/scenarios/catalogue/5")));
        match version {
            Version::V311 => &V311,
            Version::V5 => &V5,
        }
    }

    fn load(folder: &Dir) -> Self {
        let mut files: Vec<File> = folder
            .files()
            .map(|file| {
                serde_yaml::from_slice(file.contents())
                    .unwrap_or_else(|error| panic!("built-in catalogue {}: {error}", file.path().display()))
            })
            .collect();
        files.sort_by_cached_key(|file| section_order(&file.starts));

        let (mut chapters, mut statements) = (Vec::new(), Vec::new());
        for file in files {
            chapters.push(Chapter { title: file.title, starts: file.starts });
            statements.extend(file.statements);
        }
        let by_id = statements.iter().enumerate().map(|(at, statement)| (statement.id.clone(), at)).collect();
        Self { chapters, statements, by_id }
    }
}

/// Every statement of a version, in the order of the standard.
pub fn statements(version: Version) -> &'static [Statement] {
    &Catalogue::of(version).statements
}

pub fn find(version: Version, id: &str) -> Option<&'static Statement> {
    let catalogue = Catalogue::of(version);
    catalogue.by_id.get(id).map(|&at| &catalogue.statements[at])
}

/// The chapter that a section such as `3.1.2.5` lies in.
pub fn chapter(version: Version, section: &str) -> &'static Chapter {
    let chapters = &Catalogue::of(version).chapters;
    let section = section_order(section);
    chapters.iter().rfind(|chapter| section_order(&chapter.starts) <= section).unwrap_or(&chapters[0])
}

/// A key that sorts 3.9 before 3.10.
fn section_order(section: &str) -> Vec<u32> {
    section.split('.').map_while(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(Version::V311, 141)]
    #[case(Version::V5, 251)]
    fn holds_each_statement_once_and_in_its_place(#[case] version: Version, #[case] count: usize) {
        assert_eq!(statements(version).len(), count);
        assert_eq!(Catalogue::of(version).by_id.len(), count);
        assert!(statements(version).is_sorted_by_key(|statement| section_order(&statement.section)));
        for statement in statements(version) {
            let Statement { id, section, binds, unseen, halves, .. } = statement;
            assert_eq!(section_order(section)[0], section_order(&id["MQTT-".len()..])[0], "{id}");
            assert!(!binds.is_empty(), "{id}");
            assert!(unseen.keys().chain(halves).all(|role| binds.contains(role)), "{id}");
        }
    }

    #[test]
    fn an_id_means_different_things_in_each_version() {
        assert_eq!(find(Version::V311, "MQTT-3.1.2-24").unwrap().section, "3.1.2.10");
        assert_eq!(find(Version::V5, "MQTT-3.1.2-24").unwrap().section, "3.1.2.11.4");
        assert!(find(Version::V311, "MQTT-4.13.1-1").is_none());
    }

    #[rstest]
    #[case("3.1.2.5", "CONNECT")]
    #[case("3.9.3", "SUBSCRIBE and SUBACK")]
    #[case("3.10", "UNSUBSCRIBE and UNSUBACK")]
    #[case("4.13.1", "Errors")]
    fn sections_lie_in_chapters(#[case] section: &str, #[case] title: &str) {
        assert_eq!(chapter(Version::V5, section).title, title);
    }
}
