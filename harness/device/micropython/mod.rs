//! Puts the agent into the RAM of an OpenMV camera or another MicroPython board. Nothing is written to the board.

mod repl;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;

use self::repl::Repl;
use super::Raw;
use crate::error::RigError;
use crate::input::read_text;
use crate::rig::{Board, Kind, WIFI_KEY_VARIABLE};

const LOADER: &str = include_str!("../../../firmware/micropython/agent/hil_loader.py");
/// In the order in which they import each other.
const AGENT: [(&str, &str); 5] = [
    ("hil_lines", include_str!("../../../firmware/micropython/agent/hil_lines.py")),
    ("hil_agent", include_str!("../../../firmware/micropython/agent/hil_agent.py")),
    ("hil_board", include_str!("../../../firmware/micropython/agent/hil_board.py")),
    (UMQTT, include_str!("../../../firmware/adapters/umqtt_simple.py")),
    (OPENMV, include_str!("../../../firmware/adapters/openmv.py")),
];
const UMQTT: &str = "umqtt_simple";
const OPENMV: &str = "openmv";
const RIGS_ADAPTER: &str = "hil_adapter";

/// Source goes over in pieces of this size, so that a small heap can parse each.
const PIECE: usize = 2048;
/// How long joining a network may take.
const JOIN: Duration = Duration::from_secs(30);
const BRIEFLY: Duration = Duration::from_secs(2);

const SSID_VARIABLE: &str = "MQTT_HIL_WIFI_SSID";
const ETHERNET_VARIABLE: &str = "MQTT_HIL_ETHERNET";

/// Takes the board from any state to a running agent, with its network up.
pub async fn load(raw: &mut Raw<'_>, board: &Board) -> Result<(), RigError> {
    let settings = &board.micropython;
    let choices = choices(board);
    let mut repl = Repl::enter(raw, board.boot_timeout()).await?;

    let clients = choices.iter().filter_map(|(client, _)| client.map(text)).join(",");
    let boot = format!("_hil={{}}\nexec({},_hil)\n_hil['forget']([{clients}])", bytes(LOADER.as_bytes()));
    repl.run(&boot).await?.map_err(raised("the agent's loader"))?;
    for (name, source) in AGENT {
        install(&mut repl, name, name, source).await?;
    }
    join(&mut repl, board).await?;

    let client = settings.file.as_ref().map(|file| (settings.module.as_deref().unwrap_or("mqtt"), file));
    let adapter = settings.adapter.as_ref().map(|file| (RIGS_ADAPTER, file));
    let modules = settings.modules.iter().map(|(name, file)| (name.as_str(), file));
    for (name, file) in modules.chain(client).chain(adapter).collect_vec() {
        install_file(&mut repl, name, file).await?;
    }

    let pairs = choices
        .iter()
        .map(|(client, adapter)| format!("({},'{adapter}')", client.map_or("None".into(), text)));
    let prepare = format!("_hil['agent']=_hil['prepare']([{}])", pairs.format(","));
    repl.run(&prepare).await?.map_err(|traceback| {
        raised("the MQTT client")(traceback)
            .cure("name its `module` in the rig's `micropython` section, or a `file` to load as that module")
    })?;
    repl.start("_hil.pop('agent').serve()").await?;
    repl.text_until(b"@0 ready").await?;
    repl.text_until(b"\n").await.map(drop)
}

/// Restarts the board as its reset button would. Its port may vanish for a while.
pub async fn hard_reset(raw: &mut Raw<'_>) -> Result<(), RigError> {
    Repl::enter(raw, BRIEFLY * 2).await?;
    // The board is gone before it can answer.
    raw.write(b"import machine;machine.reset()\x04").await
}

/// Ends the agent, frees its RAM, and leaves the board at the ordinary prompt.
pub async fn leave(raw: &mut Raw<'_>) -> Result<(), RigError> {
    let mut repl = Repl::enter(raw, BRIEFLY).await?;
    repl.run("if '_hil' in globals():\n _hil['forget']([])\n del _hil")
        .await?
        .map_err(raised("unloading"))?;
    repl.leave().await
}

/// The client modules to try, each with its adapter. An adapter of the rig's may import its client itself.
fn choices(board: &Board) -> Vec<(Option<&str>, &'static str)> {
    let settings = &board.micropython;
    match settings.module.as_deref() {
        module if settings.adapter.is_some() => vec![(module, RIGS_ADAPTER)],
        Some(module) if module.starts_with("umqtt") => vec![(Some(module), UMQTT)],
        Some(module) => vec![(Some(module), OPENMV)],
        None if board.kind == Kind::OpenMv => vec![(Some("mqtt"), OPENMV)],
        None => vec![(Some("mqtt"), OPENMV), (Some("umqtt.simple"), UMQTT)],
    }
}

async fn install_file(repl: &mut Repl<'_, '_>, name: &str, file: &Path) -> Result<(), RigError> {
    let source = read_text(file).map_err(|error| RigError::new(error.to_string()))?;
    let origin = format!("{} (in RAM)", file.file_name().unwrap_or_default().display());
    install(repl, name, &origin, &source).await
}

async fn install(repl: &mut Repl<'_, '_>, name: &str, origin: &str, source: &str) -> Result<(), RigError> {
    for piece in source.as_bytes().chunks(PIECE) {
        repl.run(&format!("_hil['pieces'].append({})", bytes(piece))).await?.map_err(raised(origin))?;
    }
    repl.run(&format!("_hil['install']({},{})", text(name), text(origin))).await?.map_err(raised(origin))?;
    Ok(())
}

async fn join(repl: &mut Repl<'_, '_>, board: &Board) -> Result<(), RigError> {
    let variable =
        |name| env::var_os(name).map(OsString::into_encoded_bytes).filter(|value| !value.is_empty());
    let settings = &board.micropython;
    let (ssid, key) = match &settings.wifi {
        Some(wifi) => (Some(wifi.ssid.clone().into_bytes()), wifi.key.clone().map(|key| key.0.into_bytes())),
        None if settings.ethernet => (None, None),
        None => (variable(SSID_VARIABLE), variable(WIFI_KEY_VARIABLE)),
    };
    let ethernet = settings.ethernet || variable(ETHERNET_VARIABLE).is_some_and(|value| value != b"0");
    let [ssid, key] = [ssid, key].map(|value| value.map_or("None".into(), |value| bytes(&value)));
    let arguments = format!("{ssid},{key},{},{}", u8::from(ethernet), JOIN.as_millis());
    let code = format!("__import__('hil_board').join({arguments})");
    let printed = repl.run_for(&code, JOIN).await?.map_err(raised("joining the network"))?;
    match printed.lines().last() {
        Some("up") => Ok(()),
        Some("none") => Err(RigError::new("the board has no network").cure(format!(
            "set {SSID_VARIABLE} and {WIFI_KEY_VARIABLE}, or {ETHERNET_VARIABLE}=1, or `wifi` or `ethernet` in the rig"
        ))),
        _ => Err(RigError::new("the board could not join the network")
            .cure("check the network's name and key, or the cable, and that it has a DHCP server")),
    }
}

fn raised(what: &str) -> impl Fn(String) -> RigError {
    move |traceback| {
        let error =
            RigError::new(format!("{what} raised an exception on the board: {}", summary(&traceback)));
        match traceback.contains("MemoryError") {
            true => error.cure("reset the board, and keep its main.py from starting: the heap is too full"),
            false => error,
        }
    }
}

/// The exception, and the innermost place of a traceback.
fn summary(traceback: &str) -> String {
    let mut lines = traceback.lines().rev().map(|line| line.trim().replace(char::is_control, " "));
    let exception = lines.next().unwrap_or_default();
    match lines.next().as_deref().and_then(|place| place.split(", ").nth(1)) {
        Some(line) => format!("{exception} ({line})"),
        None => exception,
    }
}

/// A Python literal of printable ASCII, so that no value can end it or reach the REPL as a control key.
fn bytes(value: &[u8]) -> String {
    format!("b'{}'", value.escape_ascii())
}

fn text(value: &str) -> String {
    bytes(value.as_bytes()) + ".decode()"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_data() {
        assert_eq!(text("');\\\x04\né"), r"b'\');\\\x04\n\xc3\xa9'.decode()");
    }

    #[test]
    fn a_traceback_is_cut_to_its_cause() {
        let traceback = "Traceback (most recent call last):\r\n  File \"<stdin>\", line 1, in <module>\r\n  \
                         File \"<string>\", line 7\r\nSyntaxError: invalid\x1b syntax";
        assert_eq!(summary(traceback), "SyntaxError: invalid  syntax (line 7)");
        assert_eq!(summary("MemoryError:"), "MemoryError:");
    }
}
