//! The words that releases have had for each symptom, so that waivers and baselines in those words keep matching.

use std::sync::LazyLock;

use super::symptom::Symptom;

/// An id and its words, where each `{}` stands for a detail. Rows are only ever added, and the first that fits wins.
static ROWS: LazyLock<Vec<(&str, &str)>> =
    LazyLock::new(|| include_str!("wordings.tsv").lines().filter_map(|row| row.split_once('\t')).collect());

const IN_SET_UP: &str = "set-up:";

pub fn look_up(words: &str) -> Option<Symptom> {
    let in_set_up = ROWS.iter().filter(|(id, _)| id.starts_with(IN_SET_UP)).find_map(|(id, wording)| {
        let inner = look_up_plain(words.strip_prefix(wording.strip_suffix("{}")?)?)?;
        Symptom::from_id(&id.replace("{}", &inner.id()))
    });
    in_set_up.or_else(|| look_up_plain(words))
}

fn look_up_plain(words: &str) -> Option<Symptom> {
    let exact = ROWS.iter().find(|(_, wording)| *wording == words).and_then(|(id, _)| Symptom::from_id(id));
    exact.or_else(|| {
        ROWS.iter().filter(|(id, _)| !id.starts_with(IN_SET_UP)).find_map(|(id, wording)| {
            let (start, rest) = wording.split_once("{}")?;
            let (between, end) = rest.rsplit_once("{}").map_or((None, rest), |(text, end)| (Some(text), end));
            let details = words.strip_prefix(start)?.strip_suffix(end)?;
            let details = between.map_or(details.to_owned(), |text| details.replacen(text, ":", 1));
            Symptom::from_id(&format!("{}{details}", id.split_once("{}")?.0))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::monitor::Check;

    fn filled(template: &str, last: &str) -> String {
        let (front, end) = template.rsplit_once("{}").unwrap_or((template, ""));
        let detail = if template.contains("{}") { last } else { "" };
        format!("{}{detail}{end}", front.replace("{}", "PUBACK"))
    }

    #[test]
    fn each_row_leads_to_its_id_and_so_do_the_present_words() {
        for (id, wording) in ROWS.iter() {
            let last = if id.starts_with(IN_SET_UP) { "crash" } else { "PUBREL" };
            let symptom = look_up(&filled(wording, last)).unwrap_or_else(|| panic!("{wording}"));
            assert_eq!(symptom.id(), filled(id, last));
            // These two no longer show the scenario's names, so their words fit many.
            if !matches!(symptom, Symptom::Untrue { .. } | Symptom::WrongValue { .. }) {
                assert_eq!(look_up(&symptom.to_string()), Some(symptom), "add its new words to wordings.tsv");
            }
        }
    }

    #[test]
    fn each_check_of_the_monitor_has_a_row() {
        for &check in Check::ALL.iter().filter(|check| !check.to_string().is_empty()) {
            assert_eq!(look_up(&check.to_string()), Some(Symptom::Monitor { check }));
        }
    }
}
