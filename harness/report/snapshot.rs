//! Snapshots of the bytes on the wire, in insta's `.snap` and `.snap.new` files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use similar::{ChangeTag, TextDiff};

use super::files::{cannot_write, save_text};
use super::terminal::{self, BOLD, DIM, Verbosity, paint, style};
use crate::analysis::profile::Profile;
use crate::analysis::steady::Steady;
use crate::analysis::traffic::{self, Json, NormalisedPacket, Part};
use crate::error::{Error, InputError};
use crate::input::read_text;
use crate::model::text::{counted, file_name, natural_order, printable, shell_line};
use crate::model::{CaseResult, Mode, Report, Subject, UnmetSnapshot, Verdict};
use crate::spec::Role;
use crate::wire::Side;

/// The folder, among a run's outputs, that takes the `.snap.new` files when CI is set.
pub const PENDING_IN_CI: &str = "snapshots";
/// Takes the place of a scenario's name for a device in release mode.
const APPLICATION: &str = "application";
const HEX_COLUMN: usize = 47;
const MOST_SHOWN: usize = 5;

/// What to do about snapshots that differ or are missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SnapshotMode {
    #[default]
    Review,
    /// As `Review`, but scenarios that have no snapshot are passed over.
    Existing,
    Accept,
}

/// The text of each case, by its id.
type Sections = BTreeMap<String, String>;

/// A stored section may have either form. New ones are written in the steady one.
#[derive(Default)]
struct Forms<T> {
    steady: T,
    literal: T,
}

pub struct Snapshots {
    folder: PathBuf,
    pending: PathBuf,
    mode: SnapshotMode,
    /// By subject and scenario.
    taken: BTreeMap<(String, String), BTreeMap<String, Forms<String>>>,
    /// By subject and version.
    applications: BTreeMap<(String, String), Forms<Profile>>,
}

pub fn in_ci() -> bool {
    std::env::var_os("CI").is_some_and(|value| !matches!(value.to_str(), Some("" | "0" | "false")))
}

pub fn refuse_in_ci() -> Result<(), InputError> {
    let refusal = InputError::new("snapshots are never rewritten when CI is set");
    if in_ci() { Err(refusal.help("review and accept them on your own machine")) } else { Ok(()) }
}

impl Snapshots {
    pub fn open(folder: &Path, mode: SnapshotMode, out: &Path) -> Result<Self, InputError> {
        if mode == SnapshotMode::Accept {
            refuse_in_ci()?;
        }
        if !folder.is_dir() && (folder.exists() || mode == SnapshotMode::Existing) {
            return Err(InputError::new(format!("{} is not a folder of snapshots", folder.display())));
        }
        files(folder, ".snap").iter().try_for_each(|file| read(file).map(drop))?;
        Ok(Self {
            folder: folder.into(),
            pending: if in_ci() { out.join(PENDING_IN_CI) } else { folder.into() },
            mode,
            taken: BTreeMap::new(),
            applications: BTreeMap::new(),
        })
    }

    pub fn add(&mut self, case: &CaseResult, subject: Option<&Subject>) {
        if !case.is_judged() || case.was_cut_short() {
            return;
        }
        if subject.is_some_and(|subject| subject.mode == Some(Mode::Release)) {
            let key = (case.subject.clone(), format!("{APPLICATION}@{}", case.mqtt));
            let Forms { steady, literal } = self.applications.entry(key).or_default();
            steady.add_streams(&traffic::steady_streams(case, &[], Json::ByField, Some(Steady::Counters)));
            literal.add(case, &[]);
        } else if !case.normalise.racy {
            let sections = self.taken.entry((case.subject.clone(), case.scenario.clone())).or_default();
            let steady = Some(if case.role == Role::Broker { Steady::Times } else { Steady::Ids });
            let forms = Forms { steady: annotate(case, steady), literal: annotate(case, None) };
            sections.insert(printable(&case.id).into_owned(), forms);
        }
    }

    /// Compares, writes what the mode asks for, and shows what differs.
    pub fn settle(mut self, report: &Report, verbosity: Verbosity) -> Result<Vec<UnmetSnapshot>, Error> {
        for ((subject, id), profile) in &self.applications {
            self.taken.entry((subject.clone(), APPLICATION.into())).or_default().insert(
                id.clone(),
                Forms { steady: habits(&profile.steady), literal: habits(&profile.literal) },
            );
        }
        let (mut unmet, mut shown, mut accepted) = (Vec::new(), String::new(), 0);
        for ((subject, scenario), taken) in &self.taken {
            let name = Path::new(&file_name(subject)).join(file_name(scenario) + ".snap");
            let (file, pending) =
                (self.folder.join(&name), self.pending.join(name).with_added_extension("new"));
            let missing = !file.exists();
            let old = if missing { Sections::new() } else { sections(&read(&file)?) };
            let is_stored = |id: &String| {
                old.get(id).is_some_and(|it| [&taken[id].steady, &taken[id].literal].contains(&it))
            };
            let cases: Vec<String> = taken.keys().filter(|id| !is_stored(id)).cloned().collect();
            // A filtered run, or a shard, leaves the other cases of the file as they are.
            let mut new = old.clone();
            new.extend(cases.iter().map(|id| (id.clone(), taken[id].steady.clone())));
            let text = format!(
                "---\nsource: mqtt-hil\ndescription: {}\n---\n{}",
                serde_json::json!(scenario),
                body(&new)
            );

            if pending.exists() {
                fs::remove_file(&pending).map_err(|error| cannot_write(&pending, error))?;
            }
            if cases.is_empty() || missing && self.mode == SnapshotMode::Existing {
                continue;
            }
            if self.mode == SnapshotMode::Accept && report.is_complete() {
                save_text(&file, &text)?;
                accepted += 1;
                continue;
            }
            save_text(&pending, &text)?;
            if !missing && (unmet.len() < MOST_SHOWN || verbosity == Verbosity::Verbose) {
                let most_lines = if verbosity == Verbosity::Verbose { usize::MAX } else { 30 };
                shown += &format!("\n{}", difference(&file, &body(&old), &body(&new), most_lines));
            }
            unmet.push(UnmetSnapshot { file: file.display().to_string(), missing, cases });
        }
        if accepted > 0 {
            shown += &format!("\nWrote {} in {}\n", counted(accepted, "snapshot"), self.folder.display());
        }
        if !unmet.is_empty() {
            let mut folders = vec![self.folder.to_string_lossy()];
            if self.pending != self.folder {
                folders.extend(["--from".into(), self.pending.to_string_lossy()]);
            }
            shown += &format!("\nTo review: mqtt-hil snapshots show {}\n", shell_line(folders));
        }
        if verbosity > Verbosity::Quiet {
            terminal::print(&shown);
        }
        Ok(unmet)
    }
}

fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().ends_with(ending))
        .map(|it| it.into_path())
        .collect()
}

/// The `.snap.new` files below a folder.
pub fn pending(folder: &Path) -> Vec<PathBuf> {
    files(folder, ".snap.new")
}

/// A snapshot's text, without its header.
pub fn read(file: &Path) -> Result<String, InputError> {
    let text = read_text(file)?;
    let mut lines = text.lines().map(str::trim_end);
    if lines.next() != Some("---") || !lines.any(|line| line == "---") {
        return Err(InputError::new("this is not a snapshot: it has no header between two lines of `---`")
            .at(file.display().to_string(), 1));
    }
    Ok(lines.map(|line| format!("{line}\n")).collect())
}

fn sections(body: &str) -> Sections {
    let text = format!("\n{body}");
    let each = text.split("\n## ").skip(1).map(|section| section.split_once('\n').unwrap_or((section, "")));
    each.map(|(id, text)| (id.to_owned(), text.trim_matches('\n').to_owned())).collect()
}

fn body(sections: &Sections) -> String {
    let ordered = sections.iter().sorted_by_cached_key(|(id, _)| natural_order(id));
    ordered.map(|(id, text)| format!("## {id}\n{text}\n")).join("\n")
}

/// One case as annotated hex.
fn annotate(case: &CaseResult, steady: Option<Steady>) -> String {
    let mut lines = Vec::new();
    for stream in traffic::steady_streams(case, &[], Json::WhereNeeded, steady) {
        let arrow = if stream.from == Side::Client { "->" } else { "<-" };
        let judged = if stream.by_subject {
            format!(" (sent by the {})", Role::of(stream.from))
        } else {
            String::new()
        };
        lines.push(format!("{} {arrow} broker{judged}", printable(&stream.connection)));
        lines.extend(stream.packets.iter().flat_map(packet_lines));
        if stream.further_packets > 0 {
            lines.push(format!("  and {} more", counted(stream.further_packets, "packet")));
        }
    }
    if lines.is_empty() { "no packets".into() } else { lines.join("\n") }
}

/// Fields share a line while they fit.
fn packet_lines(packet: &NormalisedPacket) -> Vec<String> {
    let mut rows: Vec<(String, Vec<String>)> = Vec::new();
    for part in &packet.parts {
        let note = meaning(part);
        match rows.last_mut() {
            Some((hex, notes))
                if hex.len() + 2 + part.hex.len() <= HEX_COLUMN
                    && notes.iter().map(String::len).sum::<usize>() + note.len() <= 60 =>
            {
                *hex += &format!("  {}", part.hex);
                notes.push(note);
            }
            _ => {
                let words: Vec<&str> = part.hex.split(' ').collect();
                let notes = [note].into_iter().chain(std::iter::repeat(String::new()));
                rows.extend(words.chunks(15).zip(notes).map(|(words, note)| (words.join(" "), vec![note])));
            }
        }
    }
    let lines = rows.into_iter().enumerate().map(|(at, (hex, notes))| {
        let notes = notes.iter().filter(|note| !note.is_empty()).join(", ");
        let indent = if at == 0 { "" } else { "  " };
        format!("  {hex:HEX_COLUMN$}  {indent}{notes}").trim_end().to_owned()
    });
    lines.collect()
}

fn meaning(part: &Part) -> String {
    if part.is_length() {
        return String::new();
    }
    let name = part.name.replace("properties.", "");
    if part.bits.is_empty() {
        return format!("{name} {}", part.value).trim_end().to_owned();
    }
    let set = part.bits.iter().filter(|(_, value)| value != "0").map(|(name, value)| {
        let is_number = ["qos", "flags", "reserved", "handling"].iter().any(|ending| name.ends_with(ending));
        if is_number { format!("{name}={value}") } else { name.clone() }
    });
    (name == "header").then(|| part.value.clone()).into_iter().chain(set).join(" ")
}

fn habits(profile: &Profile) -> String {
    let packets = profile.0.iter().flat_map(|(name, habit)| {
        let fields = habit
            .fields
            .iter()
            .map(|(field, value)| format!("  {field} {}", value.as_deref().unwrap_or("(varies)")));
        [name.clone()].into_iter().chain(fields)
    });
    if profile.0.is_empty() { "no packets".into() } else { packets.format("\n").to_string() }
}

/// The changed lines of a snapshot, each run of them under the name of its case.
pub fn difference(file: &Path, old: &str, new: &str, most_lines: usize) -> String {
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    let new_lines: Vec<&str> = new.lines().collect();
    let mut lines = Vec::new();
    for group in diff.grouped_ops(2) {
        let before = new_lines.iter().take(group[0].new_range().start);
        lines.extend(
            before.rev().find(|line| line.starts_with("## ")).map(|case| paint(DIM, &format!(" {case} …"))),
        );
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let look = match change.tag() {
                ChangeTag::Delete => style(Verdict::Fail),
                ChangeTag::Insert => style(Verdict::Pass),
                ChangeTag::Equal => anstyle::Style::new(),
            };
            lines.push(paint(look, format!("{}{}", change.tag(), change.value()).trim_end()));
        }
    }
    if lines.len() > most_lines {
        let more = lines.drain(most_lines..).count();
        lines.push(format!("and {} more", counted(more, "line")));
    }
    format!("{}\n{}\n", paint(BOLD, &format!("snapshot {}", file.display())), lines.join("\n"))
}
