//! Puts the agent into the RAM of an OpenMV camera or another MicroPython board. Nothing is written to the board.

mod minify;
mod repl;
mod upload;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;

use self::repl::Repl;
use self::upload::Upload;
use super::Raw;
use crate::error::RigError;
use crate::input::read_text;
use crate::rig::{Board, Kind, WIFI_KEY_VARIABLE};

const LOADER: &str = include_str!("../../../firmware/micropython/agent/hil_loader.py");
const NETWORK: &str = include_str!("../../../firmware/micropython/agent/hil_network.py");
/// In the order in which they import each other.
const AGENT: [(&str, &str); 6] = [
    ("hil_lines", include_str!("../../../firmware/micropython/agent/hil_lines.py")),
    ("hil_console", include_str!("../../../firmware/micropython/agent/hil_console.py")),
    ("hil_agent", include_str!("../../../firmware/micropython/agent/hil_agent.py")),
    ("hil_board", include_str!("../../../firmware/micropython/agent/hil_board.py")),
    (UMQTT, include_str!("../../../firmware/adapters/umqtt_simple.py")),
    (OPENMV, include_str!("../../../firmware/adapters/openmv.py")),
];
/// Only for a file that names it, since asyncio takes much of a small board's heap.
const ASYNCIO: (&str, &str) =
    ("hil_asyncio", include_str!("../../../firmware/micropython/agent/hil_asyncio.py"));
const UMQTT: &str = "umqtt_simple";
const OPENMV: &str = "openmv";
const RIGS_ADAPTER: &str = "hil_adapter";

/// How long joining a network may take.
const JOIN: Duration = Duration::from_secs(30);
const BRIEFLY: Duration = Duration::from_secs(2);

const RESET_SHOWS: Duration = Duration::from_millis(400);
const RESET_TRIES: usize = 3;
/// Drops all that a run has put in RAM.
const UNLOAD: &str = "_hil=_p=__import__('sys').modules\n[_p.pop(n)for n in list(_p)if hasattr(_p[n],'in_ram')]\ndel _hil,_p\n";

const SSID_VARIABLE: &str = "MQTT_HIL_WIFI_SSID";
const ETHERNET_VARIABLE: &str = "MQTT_HIL_ETHERNET";

/// Why a board could not be loaded.
pub enum Trouble {
    /// The console failed, and another try may do.
    Console(RigError),
    Board(RigError),
}

impl From<RigError> for Trouble {
    fn from(error: RigError) -> Self {
        Self::Board(error)
    }
}

/// Takes the board from any state to a running agent, with its network up. Returns how much its input holds.
pub async fn load(raw: &mut Raw<'_>, board: &Board) -> Result<usize, Trouble> {
    let settings = &board.micropython;
    let choices = choices(board);
    let repl = Repl::enter(raw, board.boot_timeout()).await?;
    let soft_reset = repl.saw_soft_reset();
    let mut upload = Upload::begin(repl).await?;

    let clients = choices.iter().filter_map(|(client, _)| client.map(text)).join(",");
    let loader = format!("{}\nforget([{clients}])", minify::whole(LOADER));
    upload.run(&loader).await?.map_err(raised("the agent's loader"))?;
    for (name, source) in AGENT {
        install(&mut upload, name, name, source).await?;
    }
    join(&mut upload, board, soft_reset).await?;

    let client = settings.file.as_ref().map(|file| (settings.module.as_deref().unwrap_or("mqtt"), file));
    let adapter = settings.adapter.as_ref().map(|file| (RIGS_ADAPTER, file));
    let modules = settings.modules.iter().map(|(name, file)| (name.as_str(), file));
    for (name, file) in modules.chain(client).chain(adapter).collect_vec() {
        install_file(&mut upload, name, file).await?;
    }

    let pairs = choices
        .iter()
        .map(|(client, adapter)| format!("({},'{adapter}')", client.map_or("None".into(), text)));
    upload.run(&format!("prepare([{}])", pairs.format(","))).await?.map_err(|traceback| {
        let error = raised("the MQTT client")(traceback);
        let cure = "name its `module` in the rig's `micropython` section, or a `file` to load as that module";
        if error.cure.is_some() { error } else { error.cure(cure) }
    })?;
    // The loader goes, and its memory with it.
    upload.start("_p=_hil['agents'].pop();_hil.clear();_p.serve()").await
}

/// Restarts the board as its reset button would. Its port may vanish for a while.
pub async fn hard_reset(raw: &mut Raw<'_>) -> Result<(), RigError> {
    let losses = raw.losses();
    for attempt in 0..RESET_TRIES {
        match Repl::enter(raw, BRIEFLY * 2).await {
            Err(_) if attempt > 0 => break,
            entered => _ = entered?,
        }
        raw.write(b"import machine;machine.reset()\x04").await?;
        // A command that arrived damaged gets no `OK`, or the prompt again.
        let taken = raw.hears(RESET_SHOWS).await && raw.read_until(b"\x04>", RESET_SHOWS).await.is_none();
        if taken || raw.losses() != losses {
            return Ok(());
        }
        if attempt + 1 == RESET_TRIES {
            return Err(RigError::new("`machine.reset()` does not reset the board")
                .cure("give the device a `reset` command or `power`"));
        }
    }
    Ok(())
}

/// Ends the agent, frees its RAM, and leaves the board at the ordinary prompt.
pub async fn leave(raw: &mut Raw<'_>) -> Result<(), RigError> {
    let mut repl = Repl::enter(raw, BRIEFLY).await?;
    repl.run(UNLOAD).await?.map_err(raised("unloading"))?;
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

async fn install_file(upload: &mut Upload<'_, '_>, name: &str, file: &Path) -> Result<(), Trouble> {
    let source = read_text(file).map_err(|error| RigError::new(error.to_string()))?;
    let origin = format!("{} (in RAM)", file.file_name().unwrap_or_default().display());
    if source.contains(ASYNCIO.0) {
        install(upload, ASYNCIO.0, ASYNCIO.0, ASYNCIO.1).await?;
    }
    install(upload, name, &origin, &source).await
}

async fn install(upload: &mut Upload<'_, '_>, name: &str, origin: &str, source: &str) -> Result<(), Trouble> {
    define(upload, name, origin, source).await?;
    upload.run("install()").await?.map_err(raised(origin))?;
    Ok(())
}

async fn define(upload: &mut Upload<'_, '_>, name: &str, origin: &str, source: &str) -> Result<(), Trouble> {
    upload.run(&format!("begin({},{})", text(name), text(origin))).await?.map_err(raised(origin))?;
    for block in minify::blocks(source) {
        let action = format!("define(drain(),{})", block.lines_before);
        upload.apply(&block.text, &action, Duration::ZERO).await?.map_err(raised(origin))?;
    }
    Ok(())
}

async fn join(upload: &mut Upload<'_, '_>, board: &Board, soft_reset: bool) -> Result<(), Trouble> {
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
    define(upload, "hil_network", "hil_network", NETWORK).await?;
    let joined = upload.apply(&format!("join({arguments})"), "eval(drain(),scope)", JOIN).await?;
    let why =
        if soft_reset { "; stopping its main.py soft-reset it, which takes the network down" } else { "" };
    // The numbers of hil_network.py.
    let error = match joined.map_err(raised("joining the network"))? {
        0 => return Ok(()),
        2 => RigError::new(format!("the board has no network{why}")).cure(format!(
            "set {SSID_VARIABLE} and {WIFI_KEY_VARIABLE}, or {ETHERNET_VARIABLE}=1, or `wifi` or `ethernet` in the rig"
        )),
        _ => RigError::new("the board could not join the network")
            .cure("check the network's name and key, or the cable, and that it has a DHCP server"),
    };
    Err(error.into())
}

fn raised(what: &str) -> impl Fn(String) -> RigError {
    move |traceback| {
        let error =
            RigError::new(format!("{what} raised an exception on the board: {}", summary(&traceback)));
        match traceback.contains("MemoryError") {
            true => error.cure("the heap is too full: reset the board and keep its main.py from starting, or freeze the client or copy it to the board as .mpy"),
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
    format!("b'{}'", value.escape_ascii()).replace("\\\"", "\"")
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
