//! Puts a script together: its heading, its steps, and the parts of runtime.py that those use.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::fault::{Fault, Sign};
use super::python;
use super::writer::Steps;
use crate::model::{CaseResult, Recipe};
use crate::spec::{Role, catalogue};
use crate::wire::Version;
use crate::wire::property::{self, Type};

/// A statement at the top level of runtime.py.
struct Part {
    name: String,
    text: String,
}

const MAIN: &str = "__name__";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern")
}

static PARTS: LazyLock<Vec<Part>> = LazyLock::new(|| {
    let start =
        regex(r"(?m)^(?:@.*\n)?(?:(?:import|from \w+ import|def|class|if) (\w+)|([A-Z]+)(?::.*)? = )");
    let source = include_str!("runtime.py").replace('\r', "");
    let starts = start.captures_iter(&source).collect_vec();
    let ends = starts.iter().skip(1).map(|next| next.get_match().start()).chain([source.len()]);
    let part = |(found, end): (&regex::Captures, usize)| Part {
        name: found.iter().flatten().last().map_or("", |name| name.as_str()).to_owned(),
        text: source[found.get_match().start()..end].trim_end().to_owned(),
    };
    starts.iter().zip(ends).map(part).collect()
});

pub fn defines(name: &str) -> bool {
    PARTS.iter().any(|part| part.name == name)
}

/// The names that code reads: not those in comments or strings, nor attributes or keywords of calls.
fn names_in(code: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| regex(r##""""[^"]*"""|"(?:\\.|[^"\\\n])*"|#.*|\.\w+|\w+=[^=]??|([A-Za-z_]\w*)"##));
    TOKEN.captures_iter(code).filter_map(|found| Some(found.get(1)?.as_str()))
}

pub fn assemble(case: &CaseResult, fault: &Fault, steps: &Steps) -> String {
    let indented = steps.lines.iter().map(|line| format!("    {line}")).join("\n");
    let mut own = vec![format!("def steps() -> None:\n{indented}")];
    if let Sign::Packet(test) = &fault.sign {
        let why = python::comment(&format!(
            "THE FAULT. Expected {}; seen {}",
            fault.findings[0].expected, fault.findings[0].seen
        ));
        own.push(format!(
            "def is_the_fault(link: Link, frame: bytes) -> bool:\n    {why}\n    return {test}"
        ));
    }
    own.extend(steps.tidy.iter().map(|call| format!("def tidy() -> None:\n    {call}")));
    let own = own.join("\n\n\n");
    let code = own.lines().filter(|line| !line.trim_start().starts_with('#')).join("\n");

    let (is_device, is_v5) = (case.role == Role::Device, case.mqtt == Version::V5);
    let named_properties = is_v5 && (is_device || code.contains("\"properties\""));
    let has = |word: &str| match word {
        "device" => is_device,
        "broker" => !is_device,
        "v5" => is_v5,
        "named_properties" => named_properties,
        "other_properties" => is_v5 && !named_properties,
        "tls" => uses_tls(case),
        "watch" => matches!(fault.sign, Sign::Packet(_)),
        "answers" => is_device || code.contains(".serving") || code.contains(".withheld"),
        "muted" => is_device || code.contains(".muted"),
        "tidy" => steps.tidy.is_some(),
        "lists" => code.contains('['),
        other => code.contains(other),
    };
    let text_of = |part: &Part| match part.name.as_str() {
        "RECORDED" => format!("RECORDED = {}", python::bytes(case.normalise.ns.as_bytes())),
        "PATIENCE" => format!("PATIENCE = {}  # seconds to wait for an answer", steps.patience.as_secs_f64()),
        "PROPERTIES" => property_table(),
        "steps" | "tidy" | "is_the_fault" => String::new(),
        _ => {
            let lines = part.text.lines().filter_map(|line| match line.rsplit_once("  # if ") {
                Some((line, word)) => has(word).then_some(line),
                None => Some(line),
            });
            lines.map(|line| line.split("  # noqa").next().unwrap_or(line)).join("\n")
        }
    };
    let texts = PARTS.iter().map(text_of).collect_vec();
    let mut used = BTreeSet::new();
    let mut wanted = names_in(&code).chain([MAIN, "annotations"]).collect_vec();
    while let Some(name) = wanted.pop() {
        if let Some(at) = PARTS.iter().position(|part| part.name == name).filter(|&at| used.insert(at)) {
            wanted.extend(names_in(&texts[at]));
        }
    }
    let used = used.into_iter().map(|at| texts[at].as_str()).filter(|text| !text.is_empty());
    let (imports, rest): (Vec<_>, Vec<_>) =
        used.partition(|it| it.starts_with("import") || it.starts_with("from"));
    let (constants, functions): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|it| it.starts_with(char::is_uppercase));
    let (modules, names): (Vec<_>, Vec<_>) = imports.into_iter().partition(|it| it.starts_with("import"));
    let modules = modules.iter().map(|line| line.trim_start_matches("import ")).join(", ");
    let imports = format!("{}\nimport {modules}", names.join("\n"));
    format!(
        "{}\n\n{}\n\n\n{own}\n\n\n# Below is only the plumbing.\n{}\n\n\n{}\n",
        heading(case, fault, steps, &code),
        imports,
        constants.join("\n"),
        functions.join("\n\n").replace("\n\n\n", "\n\n")
    )
}

fn uses_tls(case: &CaseResult) -> bool {
    case.connections.iter().any(|link| link.transport == "tls")
}

/// Each property's name, and its form: a number of so many bytes, a `v`ariable byte integer, or a `s`tring.
fn property_table() -> String {
    let entries = property::ALL.iter().map(|property| {
        let form = match property.value_type {
            Type::Byte => "1",
            Type::TwoBytes => "2",
            Type::FourBytes => "4",
            Type::Varint => "v",
            Type::Text | Type::Binary | Type::Pair => "s",
        };
        format!("{}: (\"{}\", \"{form}\"),", property.id, property.name)
    });
    let rows = entries.chunks(3).into_iter().map(|mut row| row.join(" ")).join("\n    ");
    format!("PROPERTIES = {{\n    {rows}\n}}")
}

fn heading(case: &CaseResult, fault: &Fault, steps: &Steps, code: &str) -> String {
    // Python takes an encoding from the first two lines, so they hold nothing of anyone else's.
    let mut lines = vec!["Shows a fault that mqtt-hil found. It needs only Python 3.8 or later.".to_owned()];
    lines.extend(["".into(), case.title.clone(), format!("Case {}, on {}.", case.id, case.subject)]);
    for rule in fault.findings.iter().flat_map(|finding| &finding.rules).unique() {
        let summary = catalogue::find(case.mqtt, &rule.to_string()).map(|it| format!(": {}", it.summary));
        lines.push(format!("MQTT {}, {rule}{}", case.mqtt, summary.unwrap_or_default()));
    }
    lines.extend(["".into(), "    python3 SCRIPT HOST PORT".into(), "".into()]);
    lines.push(
        "It exits with 1 if the fault shows, with 0 if it does not, and with 2 if it cannot tell.".into(),
    );
    if case.role == Role::Device {
        lines.push(
            "It plays the broker at HOST and PORT. Keep the client's loop running, and when it says so:"
                .into(),
        );
        lines.extend(steps.told.iter().zip(1..).map(|(what, number)| format!("  {number}. {what}")));
    }
    let secrets = regex(&format!(r#"secret\("({}|{}\d+)"\)"#, Recipe::PASSWORD, Recipe::SECRET));
    let secrets = secrets.captures_iter(code).map(|found| found[1].to_owned()).unique().join(", ");
    let over_websocket = case.connections.iter().any(|link| link.transport.starts_with("ws"));
    let notes = [
        (!secrets.is_empty(), format!("It holds no secret. Give it these in the environment: {secrets}.")),
        (
            uses_tls(case),
            "It speaks TLS: set SSL_CERT_FILE, MQTT_CERT and MQTT_KEY as needed, or MQTT_PLAIN=1.".into(),
        ),
        (over_websocket, "The run was over WebSocket; give the script a port for plain MQTT.".into()),
        (
            !steps.needs.is_empty(),
            format!("It tells only of a {} that has: {}.", case.role, steps.needs.join(", ")),
        ),
        (
            steps.disturbing,
            "It uses fixed topics or client ids, or floods: keep it from a broker in use.".into(),
        ),
        (case.flaky, "The fault did not show in every attempt, so try it several times.".into()),
    ];
    lines.extend(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note));
    format!("#!/usr/bin/env python3\n{}", lines.iter().map(|line| python::comment(line)).join("\n"))
}
