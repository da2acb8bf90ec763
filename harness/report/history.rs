//! A history as text: what each release changed.

use itertools::Itertools;

use super::diagnostic::notice;
use super::terminal::{BOLD, DIM, paint};
use crate::analysis::history::{Change, History};
use crate::model::text::{printable, some_of};

/// Of each kind, for each release. The page has them all.
const MOST_SHOWN: usize = 10;

pub fn releases(history: &History) -> String {
    let mut text = String::new();
    for (at, release) in history.releases.iter().enumerate() {
        let here =
            |changes: &[Change]| changes.iter().find(|change| change.release == at).map(|it| it.what.clone());
        let findings =
            history.findings.iter().filter_map(|it| Some(format!("{}: {}", here(&it.changes)?, it.name)));
        let statements = history.statements.iter().filter_map(|it| Some((here(&it.changes)?, &it.name)));
        let statements = statements.into_group_map().into_iter().sorted();
        let statements = statements.map(|(what, ids)| format!("{what}: {}", some_of(&ids, MOST_SHOWN)));
        let moves = history.measurements.iter();
        let moves =
            moves.filter_map(|it| Some(format!("{}: {} in {}", it.name, here(&it.changes)?, it.case)));
        let about = format!("{}, {}: {}", release.title, release.date, release.headline.title);
        text += &format!("{} {}\n", paint(BOLD, &release.label), paint(DIM, &about));
        for lines in [findings.collect_vec(), statements.collect(), moves.collect()] {
            text.extend(lines.iter().take(MOST_SHOWN).map(|line| format!("  {}\n", printable(line))));
            text.extend(
                (lines.len() > MOST_SHOWN).then(|| format!("  and {} more\n", lines.len() - MOST_SHOWN)),
            );
        }
    }
    text.extend(history.notices.iter().map(notice));
    text
}
