//! Reports what was seen of the cases that were running when a run was cut short, such as a soak.

use tokio::sync::mpsc;

use super::RunControl;
use super::attempts::Attempts;
use crate::exec::Salvage;
use crate::model::CaseResult;

pub struct Unfinished {
    sender: mpsc::UnboundedSender<CaseResult>,
    results: mpsc::UnboundedReceiver<CaseResult>,
}

/// Sends what there is of its case, if it is dropped before that has ended.
struct Watch {
    attempts: Option<Attempts>,
    salvage: Salvage,
    sender: mpsc::UnboundedSender<CaseResult>,
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(result) =
            self.attempts.take().and_then(|attempts| attempts.cut_short(self.salvage.take()))
        {
            let _ = self.sender.send(result);
        }
    }
}

impl Watch {
    async fn over<F: Future>(mut self, playing: F) -> F::Output {
        let outcome = self.salvage.watch(playing).await;
        self.attempts = None;
        outcome
    }
}

impl Default for Unfinished {
    fn default() -> Self {
        let (sender, results) = mpsc::unbounded_channel();
        Self { sender, results }
    }
}

impl Unfinished {
    /// `playing` is the next of these attempts.
    pub fn watch<F: Future>(
        &self,
        attempts: Attempts,
        playing: F,
    ) -> impl Future<Output = F::Output> + use<F> {
        let watch =
            Watch { attempts: Some(attempts), salvage: Salvage::default(), sender: self.sender.clone() };
        watch.over(Box::pin(playing))
    }

    /// Waits until all that it watches has ended or been dropped.
    pub async fn report(self, control: &RunControl) {
        let Self { sender, mut results } = self;
        drop(sender);
        while let Some(result) = results.recv().await {
            if control.abort.is_cancelled() {
                control.finish(result);
            }
        }
    }
}
