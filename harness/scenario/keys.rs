//! The keys of a scenario and of a step, each with what it does. The parser and the schema both read these tables.

pub(super) type Keys = [(&'static str, &'static str)];

pub(super) const OF_SCENARIO: &Keys = &[
    ("title", "One line that says what is expected."),
    ("subject", "What is judged."),
    ("steps", "What each actor does, in order."),
    ("name", "Tells apart the scenarios of one file."),
    ("mqtt", "The versions. Default: both."),
    ("tags", "Words for --tag."),
    ("matrix", "One case for each combination of these values."),
    ("let", "Named values."),
    ("when", "Keeps only the combinations for which this is true."),
    ("needs", "Capabilities that the subject must have."),
    ("lacks", "Capabilities that the subject must not have."),
    ("disturbing", "Whether it would disturb a broker that others use."),
    ("reference", "Options for a reference broker of this case's own."),
    ("mode", "How a device is driven. Default: agent."),
    ("tap", "Puts a real broker behind the `broker` actor."),
    ("snapshot", "False if the order of packets is legally racy."),
    ("masks", "Payloads that vary from run to run."),
    ("format", "The version of this language."),
];

/// These stand where an actor's name would.
pub(super) const WITHOUT_ACTOR: &Keys = &[
    ("wait", "Waits this long."),
    ("assert", "Matches saved values, or tests an expression."),
    ("let", "Names values."),
    ("steps", "A group of steps, for `when` or `for`; or those of another file, by `{ file: PATH }`."),
    ("run", "Runs a command that the rig names; in a list, with further arguments."),
    ("record", "Records figures in the report."),
    ("skip", "Skips the case, for this reason."),
];

/// These go beside an actor or an `assert`.
pub(super) const OPTIONS: &Keys = &[
    ("checks", "The rules that this step proves. Without it, the step is set-up."),
    ("should", "Whether a failure only warns."),
    ("answer", "Fields that the acknowledgement must match."),
    ("within", "A timer that the subject must meet."),
    ("after", "The earliest that it may happen."),
    ("since", "The saved step from which `within` and `after` count."),
    ("grace", "How late that timer may be."),
    ("measure", "Records the time taken under this name."),
    ("split", "Writes the bytes in pieces of this size, or cut at these offsets."),
    ("gap", "The pause between pieces."),
    ("invalid", "The step goes beyond the subject's limits, or has a bad argument, on purpose."),
];

/// These say whether and how often a step runs, and what it leaves behind.
pub(super) const CONTROLS: &Keys = &[
    ("as", "Saves what the step saw or sent under this name."),
    ("when", "Runs the step only if this is true."),
    ("for", "Repeats a group of steps for each value."),
];

pub(super) fn names(keys: &'static Keys) -> impl Iterator<Item = &'static str> {
    keys.iter().map(|(name, _)| *name)
}

pub(super) fn has(keys: &'static Keys, name: &str) -> bool {
    names(keys).any(|known| known == name)
}
