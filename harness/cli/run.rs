//! `mqtt-hil run`.

use clap::CommandFactory;
use tokio_util::sync::CancellationToken;

use crate::app::request::{Invocation, Request};
use crate::app::run::execute;
use crate::error::{Error, Exit};

pub type Args = Request;

/// The options that repeating one case still needs. The others select cases, or place or judge outputs.
#[rustfmt::skip]
const KEPT: [&str; 15] = [
    "broker", "device", "rig", "firmware", "listen", "advertise", "websocket", "ca", "cert", "key", "user", "password",
    "disturbing", "time_scale", "lock_wait",
];

pub fn main(request: Args) -> Result<Exit, Error> {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect();
    let invocation = Invocation { for_one_case: for_one_case(&arguments), arguments };
    super::block_on(async {
        let (stop, interruption) = (CancellationToken::new(), super::interruption()?);
        let on_signal = stop.clone();
        tokio::spawn(async move {
            interruption.await;
            on_signal.cancel();
        });
        Ok(execute(&request, &invocation, stop).await?.1)
    })
}

fn for_one_case(arguments: &[String]) -> Vec<String> {
    let mut words = vec!["run".to_owned()];
    let command = super::Cli::command();
    let matches = command.clone().no_binary_name(true).try_get_matches_from(arguments);
    let Some((run, given)) = command
        .find_subcommand("run")
        .zip(matches.as_ref().ok().and_then(|all| all.subcommand_matches("run")))
    else {
        return words;
    };
    for option in run
        .get_arguments()
        .filter(|option| option.is_positional() || KEPT.contains(&option.get_id().as_str()))
    {
        let id = option.get_id().as_str();
        if given.value_source(id) == Some(clap::parser::ValueSource::CommandLine) {
            words.extend(option.get_long().map(|long| format!("--{long}")));
            let values =
                given.get_raw(id).into_iter().flatten().filter(|_| option.get_action().takes_values());
            words.extend(values.map(|value| value.to_string_lossy().into_owned()));
        }
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_command_for_one_case_keeps_the_subject_and_drops_the_selection() {
        let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let given = words("run mine --tag=smoke --out o --rig=r.yaml --shard 1/2 -v --disturbing");
        assert_eq!(super::for_one_case(&given), words("run mine --rig r.yaml --disturbing"));
    }
}
