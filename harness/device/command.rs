//! Runs a rig's commands, any of which may want the console's port for itself.

use super::Device;
use crate::error::RigError;
use crate::rig::Argv;

impl Device {
    /// Its output goes to the timeline, but is never taken for the board's own. The board's lock stays ours.
    pub(super) async fn run_rig_command(&mut self, argv: &Argv) -> Result<(), RigError> {
        self.run_rig_command_with(argv, &[]).await
    }

    pub(super) async fn run_rig_command_with(
        &mut self,
        argv: &Argv,
        more: &[String],
    ) -> Result<(), RigError> {
        let closes = self.board.closes_console_for(argv);
        let argv = &argv.with(more.iter().map(String::as_str));
        self.hand_over_console(closes, true).await;
        let note = |line: &str| self.sink.remark(&format!("{}: {line}", argv.program()));
        let outcome = self.board.launch(argv).run(self.board.command_timeout(), note).await;
        self.hand_over_console(closes, false).await;
        outcome
    }

    async fn hand_over_console(&mut self, closes: bool, away: bool) {
        match &mut self.console {
            Some(console) if closes => console.lend(away).await,
            Some(console) => console.share(away).await,
            None => {}
        }
    }
}
