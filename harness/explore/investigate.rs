//! From a session that has failed to a finding: it must fail again, is shrunk, and must then fail as `run` plays it.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::cause::{Found, StoredSession, scenario};
use super::model::{Model, Session};
use super::moves::Move;
use super::offer::Offer;
use super::script::{Load, Pace, Script};
use super::search::{Drawn, News, Search};
use super::shrink::{Proposal, Shrinker, cost};
use super::trial::{self, Failure, Outcome, Signature};
use crate::error::RigError;
use crate::model::{Awaited, CaseResult, Symptom, Verdict};
use crate::scenario::{Case, Suite};
use crate::wire::Kind;

/// Before it is played as `run` would, a found scenario has to fail this often, and may pass once.
const CONFIRMATIONS: usize = 2;
/// Candidates that are tried at once, where the subject takes that.
const MOST_AT_ONCE: usize = 16;
/// A subject that closes on fewer open messages than this is held to it.
const LEAST_CAPACITY: usize = 4;

/// A session that fails, and how.
struct Specimen {
    script: Script,
    failure: Failure,
    /// All the ways in which it fails.
    signatures: Vec<Signature>,
}

impl Specimen {
    fn of(script: Script, outcome: &Outcome, is_wanted: impl Fn(&Failure) -> bool) -> Option<Self> {
        let failure = outcome.failures().iter().find(|failure| is_wanted(failure))?.clone();
        Some(Self {
            script,
            failure,
            signatures: outcome.failures().iter().map(Failure::signature).collect(),
        })
    }
}

/// A fault with the result of its scenario, played with all the patience that `run` has.
pub struct Hearing {
    found: Found,
    script: Script,
    failure: Failure,
}

impl Failure {
    /// A step's failure may turn into another while it shrinks, so that a cause ends up in its plainest form.
    fn leads_to(&self, other: &Self) -> bool {
        match self.is_monitors || self.symptom == Symptom::BrokerDied {
            true => other.symptom == self.symptom,
            false => !other.is_monitors,
        }
    }
}

impl<M: Model> Search<'_, M> {
    async fn play_alone(&self, script: &Script) -> Result<Outcome, RigError> {
        let outcome = trial::play(&self.stage, script, Some(self.patience)).await?;
        if !self.stage.revive().await? {
            return Ok(outcome);
        }
        let (line, origin) = (script.lines.len().saturating_sub(1), script.moves.len());
        let symptom = Symptom::BrokerDied;
        Ok(Outcome::Judged(vec![Failure {
            symptom,
            demand: None,
            is_monitors: false,
            line,
            origin,
            load: None,
        }]))
    }

    async fn play_all(&self, scripts: &[Script]) -> Result<Vec<Outcome>, RigError> {
        if scripts.len() > 1 {
            let plays = scripts.iter().map(|script| trial::play(&self.stage, script, Some(self.patience)));
            let outcomes = try_join_all(plays).await?;
            if !self.stage.revive().await? {
                return Ok(outcomes);
            }
        }
        let mut outcomes = Vec::new();
        for script in scripts {
            outcomes.push(self.play_alone(script).await?);
        }
        Ok(outcomes)
    }

    async fn fails(
        &self,
        script: Script,
        is_wanted: impl Fn(&Failure) -> bool,
    ) -> Result<Option<Specimen>, RigError> {
        let outcome = self.play_alone(&script).await?;
        Ok(Specimen::of(script, &outcome, is_wanted))
    }

    pub(super) async fn find_killer(
        &mut self,
        suspects: impl IntoIterator<Item = Drawn>,
    ) -> Result<(), RigError> {
        for drawn in suspects {
            let script = self.script(drawn.version, &drawn.moves, false);
            if !self.may_shrink() {
                break;
            } else if let Some(killer) = self.fails(script, |it| it.symptom == Symptom::BrokerDied).await? {
                return self.pursue(killer, drawn.number).await;
            }
        }
        Err(RigError::new("the broker died, and no session kills it alone").cure("run again with --jobs 1"))
    }

    pub(super) async fn investigate(&mut self, drawn: Drawn) -> Result<(), RigError> {
        for _ in 0..2 {
            let script = self.script(drawn.version, &drawn.moves, false);
            if let Some(specimen) = self.fails(script, |failure| self.causes.is_worth_a_look(failure)).await?
            {
                return self.pursue(specimen, drawn.number).await;
            }
        }
        self.tally.unconfirmed += 1;
        self.crowd = self.crowd.div_ceil(2);
        Ok(())
    }

    async fn pursue(&mut self, first: Specimen, number: u64) -> Result<(), RigError> {
        let (symptom, steps) = (first.failure.symptom.to_string(), first.script.steps());
        (self.tell)(News::Shrinking { symptom, steps });
        self.causes.note_look(&first.failure);
        let Specimen { script, failure, .. } = self.shrink(first).await?;
        if self.causes.explain(&script, &failure) {
            self.tally.repeats += 1;
            self.causes.avoid(&script, &failure);
            return Ok(());
        }
        if self.is_a_legal_limit(&script, &failure).await? {
            return Ok(());
        }
        self.stage.refresh().await?;
        let careful = self.script(script.version, &script.moves, true);
        let Some(specimen) = self.fails(careful, |other| failure.leads_to(other)).await? else {
            // The subject needs longer than the brisk pauses for what it does not acknowledge.
            self.brisk_pause = (self.brisk_pause * 2).min(self.patience / 4);
            self.causes.avoid(&script, &failure);
            self.tally.unconfirmed += 1;
            return Ok(());
        };
        match self.causes.explain(&specimen.script, &specimen.failure) {
            true => self.causes.avoid(&script, &failure),
            false => self.confirm(specimen, number).await?,
        }
        Ok(())
    }

    async fn shrink(&self, mut best: Specimen) -> Result<Specimen, RigError> {
        let first = best.failure.clone();
        let at_once =
            if first.symptom == Symptom::BrokerDied { 1 } else { self.stage.width().min(MOST_AT_ONCE) };
        let mut shrinker = Shrinker::new::<M>();
        while self.may_shrink() {
            let write = |moves: &[Move]| self.script(best.script.version, moves, false);
            let scripts = match shrinker.next(&best.script, best.failure.origin, at_once, write) {
                Proposal::Done => break,
                Proposal::Same(script) => {
                    best.failure.origin = script.lines[best.failure.line].origin;
                    best.script = script;
                    continue;
                }
                Proposal::Try(scripts) => scripts,
            };
            let mut smaller = Vec::new();
            for (outcome, script) in self.play_all(&scripts).await?.into_iter().zip(scripts) {
                match Specimen::of(script.clone(), &outcome, |other| first.leads_to(other)) {
                    Some(specimen) => smaller.push(specimen),
                    None => shrinker.note_pass(&script),
                }
            }
            let Some(next) = smaller.into_iter().min_by_key(|specimen| cost(&specimen.script)) else {
                continue;
            };
            // Another failure may be no more than a slow moment, for which the fault must not be given up.
            let is_alike = |other: &Failure| other.signature() == next.failure.signature();
            if is_alike(&best.failure) || self.fails(next.script.clone(), is_alike).await?.is_some() {
                best = next;
            } else {
                shrinker.note_pass(&next.script);
            }
        }
        Ok(best)
    }

    /// A subject may send only a few messages before it waits, and hold only a few. If that is all that has happened,
    /// later sessions keep within its limit.
    async fn is_a_legal_limit(&mut self, script: &Script, failure: &Failure) -> Result<bool, RigError> {
        let (version, offer) = (script.version, Offer::clone(&self.offers[&script.version]));
        let is_unsent = matches!(
            failure.symptom,
            Symptom::Missing {
                awaited: Awaited::Packet(Kind::Publish | Kind::Pubrel | Kind::Subscribe | Kind::Unsubscribe)
            }
        );
        let (offer, habit) = match failure.load {
            Some(Load::Unacknowledged(window @ 1..)) if is_unsent => {
                let offer = Arc::new(Offer { window, ..offer });
                let mut lenient = Session::<M>::of(&script.moves, &offer, Pace::Brisk(self.brisk_pause));
                lenient.close();
                if self.fails(lenient.finish(), |other| other.symptom == failure.symptom).await?.is_some() {
                    return Ok(false);
                }
                (offer, format!("waits once it has {window} unacknowledged"))
            }
            Some(Load::Open(open))
                if open > LEAST_CAPACITY
                    && offer.announces("receive_maximum").is_none()
                    && matches!(failure.symptom, Symptom::ClosedBefore { .. }) =>
            {
                (
                    Arc::new(Offer { capacity: open - 1, ..offer }),
                    format!("closes when {open} messages are open"),
                )
            }
            _ => return Ok(false),
        };
        self.offers.insert(version, offer);
        self.causes.forget_look(failure);
        (self.tell)(News::Note(format!(
            "MQTT {version}: the subject {habit}, which it may; sessions keep to that"
        )));
        Ok(true)
    }

    async fn confirm(
        &mut self,
        Specimen { script, failure, signatures }: Specimen,
        number: u64,
    ) -> Result<(), RigError> {
        let name = self.causes.name_for(M::ROLE, &failure);
        let (scenario, steps) = scenario(&script, &failure, &name);
        let text = format!(
            "{} --seed {}, in session {number}: {}\n{scenario}",
            Found::FIRST_WORDS,
            self.seed,
            failure.symptom
        );
        let suite = Suite::from_text(&format!("found/{name}.yaml"), &text);
        let case =
            suite.map_err(|error| RigError::new(format!("a found scenario cannot be read: {error}")))?;
        let (case, symptom) = (case.cases[0].clone(), failure.symptom.clone());
        if !self.fails_repeatedly(&case, &symptom).await? {
            self.tally.unconfirmed += 1;
            return Ok(());
        }
        self.causes.add(&name, &script, &failure, signatures);
        let moves = script.moves.iter().map(|it| it.to_string()).collect();
        let (session, stage) = (StoredSession { mqtt: script.version, moves }, self.stage.clone());
        let hear =
            move |result| Hearing { found: Found { name, text, steps, session, result }, script, failure };
        if stage.width() == 1 || symptom == Symptom::BrokerDied {
            self.conclude(hear(stage.play_alone(&case, None).await?));
        } else {
            self.confirming.spawn(async move { stage.play(&case, None).await.map(hear) });
        }
        Ok(())
    }

    async fn fails_repeatedly(&self, case: &Case, symptom: &Symptom) -> Result<bool, RigError> {
        let (mut failed, mut passed) = (0, 0);
        while failed < CONFIRMATIONS && passed < 2 {
            match shows(&self.stage.play_alone(case, Some(self.patience)).await?, symptom) {
                true => failed += 1,
                false => passed += 1,
            }
        }
        Ok(failed == CONFIRMATIONS)
    }

    pub(super) fn conclude(&mut self, Hearing { found, script, failure }: Hearing) {
        if shows(&found.result, &failure.symptom) {
            return (self.tell)(News::Found(Box::new(found)));
        }
        // The subject is only slower than the search has allowed for.
        self.causes.withdraw(&script, &failure);
        self.tally.unconfirmed += 1;
        self.patience = (self.patience * 2).min(self.stage.timing().patience());
    }
}

fn shows(result: &CaseResult, symptom: &Symptom) -> bool {
    result.findings.iter().any(|finding| finding.verdict == Verdict::Fail && finding.symptom == *symptom)
}
