//! Waiting for packets and closes on a connection.

use super::Stage;
use super::answer::acknowledgement;
use super::outcome::{Miss, Observed, Outcome, Stop};
use super::peer::{Ending, Seen};
use crate::model::Closing;
use crate::scenario::Pattern;
use crate::scenario::action::Part;
use crate::scenario::expectation::{Expectation, Receipt, Until};
use crate::wire::{Kind, Side, Value};

impl Stage<'_> {
    pub(super) fn observed(&self, seen: &Seen) -> Observed {
        let value = if self.current.saves { seen.packet.to_value() } else { Value::Null };
        Observed::new(value, seen.at, seen.event)
    }

    pub(super) fn observed_all(&self, all: &[Seen]) -> Observed {
        let values =
            all.iter().filter(|_| self.current.saves).map(|seen| self.stamp(seen.packet.to_value(), seen.at));
        let last = all.iter().max_by_key(|seen| seen.at);
        Observed {
            value: Value::List(values.collect()),
            at: last.map(|seen| seen.at),
            event: last.map(|seen| seen.event),
        }
    }

    pub(super) async fn expect(&mut self, actor: &str, part: Part, expectation: &Expectation) -> Outcome {
        let id = match expectation {
            Expectation::Connection(matcher) => return self.expect_connection(matcher).await,
            Expectation::NoConnection(period) => return self.expect_no_connection(*period).await,
            Expectation::Packet(pattern) | Expectation::Next(pattern)
                if part == Part::Broker && pattern.kind == Kind::Connect =>
            {
                let id = self.ungreeted_connection().await?;
                self.peers[id].greeted = true;
                id
            }
            _ => self.connection_of(actor, part).await?,
        };
        match expectation {
            Expectation::Packet(pattern) => {
                self.take_match(id, pattern).await.map(|seen| self.observed(&seen))
            }
            Expectation::Next(pattern) => {
                let seen = self
                    .take_first(id, pattern, |seen| !seen.is_ping() || seen.packet.kind == pattern.kind)
                    .await?;
                self.hold_to(&seen, pattern).map(|()| self.observed(&seen))
            }
            Expectation::AllOf(patterns) => {
                self.take_all(id, patterns, false).await.map(|all| self.observed_all(&all))
            }
            Expectation::AnyOf(choices) => self.any_of(id, expectation, choices).await,
            Expectation::Close => self.any_of(id, expectation, std::slice::from_ref(expectation)).await,
            Expectation::Silence(period) => self.silence(id, *period).await,
            Expectation::Open(period) => self.stays_open(id, *period).await,
            Expectation::Traffic(period) => self.traffic(id, *period).await,
            Expectation::Nothing(marker) => self.nothing(id, actor, marker, |seen| !seen.is_ping()).await,
            Expectation::Connection(_) | Expectation::NoConnection(_) => Ok(Observed::NOTHING),
        }
    }

    /// The oldest unread packet that `wanted` takes. `expected` names it if none comes.
    pub(super) async fn take_first(
        &mut self,
        id: usize,
        expected: &Pattern,
        wanted: impl Fn(&Seen) -> bool,
    ) -> Outcome<Seen> {
        let facing = self.peers[id].side == Side::Server;
        let look = |stage: &mut Self| match stage.peers[id].take(&wanted) {
            Some(seen) => Some(Ok(Some(seen))),
            None if facing && let Some(stop) = stage.declined() => Some(Err(stop)),
            None => stage.peers[id].is_silent().then_some(Ok(None)),
        };
        let found = match facing {
            true => self.wait_on_client(self.deadline(), look).await?,
            false => self.wait_for(self.deadline(), look).await?,
        };
        if let Some(seen) = found.transpose()?.flatten() {
            return Ok(seen);
        }
        // A device that cannot do what it was asked may close before its reply says so.
        if facing && self.peers[id].is_silent() {
            self.await_excuse().await?;
        }
        Err(Stop::Missed(self.absence(id, &expected.kind.to_string(), expected)))
    }

    /// Says what happened in place of the thing that did not come.
    pub(super) fn absence(&self, id: usize, name: &str, expected: impl ToString) -> Miss {
        let peer = &self.peers[id];
        let unread = peer.inbox.iter().rfind(|seen| !seen.is_ping());
        let instead =
            unread.map(|seen| format!("; unread: {}", seen.packet)).unwrap_or_default() + &self.last_reply();
        match (peer.their_close, &peer.opened) {
            (Some(Ending { event, .. }), Some((_, Err(why)))) => {
                Miss::new("the connection did not open", expected, why).at(Some(event))
            }
            (Some(Ending { how, event, .. }), _) => {
                let ended = if how == Closing::Reset { "reset" } else { "closed" };
                Miss::new(
                    format!("closed before {name}"),
                    expected,
                    format!("the connection was {ended}{instead}"),
                )
                .at(Some(event))
            }
            (None, _) => {
                Miss::new(format!("no {name}"), expected, format!("none within {}{instead}", self.waited()))
                    .at(unread.map(|seen| seen.event))
            }
        }
    }

    pub(super) fn hold_to(&mut self, seen: &Seen, pattern: &Pattern) -> Outcome<()> {
        let miss = match (&seen.flaw, pattern.check(&seen.packet)) {
            (None, Ok(())) => return Ok(()),
            _ if seen.packet.kind != pattern.kind => Miss::new(
                format!("{} before {}", seen.packet.kind, pattern.kind),
                pattern,
                seen.packet.to_string(),
            )
            .at(Some(seen.event)),
            (Some(flaw), _) => {
                Miss::new(format!("malformed {}", pattern.kind), pattern, flaw).at(Some(seen.event))
            }
            (None, Err(mismatch)) => Miss::wrong_field(seen, &mismatch),
        };
        self.last_taken = Some(self.observed(seen));
        Err(Stop::Differed(miss))
    }

    /// The oldest unread packet of the pattern's type, which must match.
    pub(super) async fn take_match(&mut self, id: usize, pattern: &Pattern) -> Outcome<Seen> {
        let seen = self.take_first(id, pattern, |seen| seen.packet.kind == pattern.kind).await?;
        self.hold_to(&seen, pattern).map(|()| seen)
    }

    pub(super) async fn await_match(&mut self, id: usize, pattern: &Pattern) -> Outcome<Seen> {
        let found =
            self.take_first(id, pattern, |seen| seen.flaw.is_none() && pattern.accepts(&seen.packet)).await;
        // The packet that matches the most leading fields tells best what was wrong.
        let matched = |seen: &&Seen| {
            pattern
                .fields
                .iter()
                .take_while(|(name, matcher)| matcher.accepts(&seen.packet.get(name)))
                .count()
        };
        let nearest =
            self.peers[id].inbox.iter().filter(|seen| seen.packet.kind == pattern.kind).max_by_key(matched);
        match (found, nearest.filter(|seen| matched(seen) > 0)) {
            (Err(Stop::Missed(miss)), Some(seen)) => Err(Stop::Missed(
                pattern.check(&seen.packet).err().map_or(miss, |mismatch| Miss::wrong_field(seen, &mismatch)),
            )),
            (found, _) => found,
        }
    }

    /// The acknowledgement with that id. Others may be for earlier packets, and the monitor judges those.
    pub(super) async fn take_ack(&mut self, id: usize, kind: Kind, packet_id: Option<u16>) -> Outcome<Seen> {
        match packet_id {
            Some(packet_id) => self.await_match(id, &Pattern::any(kind).with("id", packet_id)).await,
            None => self.take_match(id, &Pattern::any(kind)).await,
        }
    }

    async fn take_all(&mut self, id: usize, patterns: &[Pattern], complete: bool) -> Outcome<Vec<Seen>> {
        let mut all: Vec<Option<Seen>> = vec![None; patterns.len()];
        while let Some(first) = all.iter().position(Option::is_none) {
            let open = |index: &usize| all[*index].is_none();
            let kinds: Vec<Kind> = (0..all.len()).filter(open).map(|index| patterns[index].kind).collect();
            let seen =
                self.take_first(id, &patterns[first], |seen| kinds.contains(&seen.packet.kind)).await?;
            let of_kind =
                (0..all.len()).filter(open).filter(|index| patterns[*index].kind == seen.packet.kind);
            // The most exacting pattern that fits, so that a loose one is kept for what only it can take.
            let rank =
                |index: &usize| (patterns[*index].accepts(&seen.packet), patterns[*index].fields.len());
            let best = of_kind.rev().max_by_key(rank).unwrap_or(first);
            self.hold_to(&seen, &patterns[best])?;
            if complete {
                self.complete(id, &seen).await?;
            }
            all[best] = Some(seen);
        }
        Ok(all.into_iter().flatten().collect())
    }

    /// Acknowledges a PUBLISH, and for QoS 2 sees its exchange through.
    pub(super) async fn complete(&mut self, id: usize, publish: &Seen) -> Outcome<()> {
        self.acknowledge(id, publish);
        if publish.packet.kind == Kind::Publish && publish.packet.qos() == 2 {
            let release = self.take_ack(id, Kind::Pubrel, publish.packet.id).await?;
            self.acknowledge(id, &release);
        }
        Ok(())
    }

    pub(super) fn acknowledge(&mut self, id: usize, seen: &Seen) {
        if let Some(answer) =
            acknowledgement(&seen.packet, seen.version).filter(|_| !seen.answered && self.peers[id].is_open())
        {
            self.transmit(id, answer.encode());
        }
    }

    pub(super) async fn receive(&mut self, id: usize, actor: &str, receipt: &Receipt) -> Outcome {
        let patterns = match receipt {
            Receipt::Nothing(marker) => {
                return self.nothing(id, actor, marker, |seen| seen.packet.kind == Kind::Publish).await;
            }
            Receipt::AnyOrder(patterns) => {
                return self.take_all(id, patterns, true).await.map(|all| self.observed_all(&all));
            }
            Receipt::InOrder(patterns) => patterns,
        };
        let mut all = Vec::new();
        for pattern in patterns {
            let seen = self.take_first(id, pattern, |seen| seen.packet.kind == Kind::Publish).await?;
            let held = self.hold_to(&seen, pattern);
            let completed = self.complete(id, &seen).await;
            held.and(completed)?;
            all.push(seen);
        }
        Ok(if let [only] = &all[..] { self.observed(only) } else { self.observed_all(&all) })
    }

    pub(super) async fn collect(
        &mut self,
        id: usize,
        actor: &str,
        pattern: &Pattern,
        until: &Until,
    ) -> Outcome {
        let wanted = |seen: &Seen| seen.flaw.is_none() && pattern.accepts(&seen.packet);
        let all = match until {
            Until::Marker(marker) => self.gather_until_marker(id, actor, marker, &wanted, true).await?,
            Until::Elapsed(period) => {
                let (end, mut all) = (self.current.origin + *period, Vec::new());
                while let Some(seen) = self
                    .idle_until(end, |stage| stage.peers[id].take(|seen| seen.at <= end && wanted(seen)))
                    .await?
                {
                    if seen.packet.kind == Kind::Publish {
                        self.complete(id, &seen).await?;
                    }
                    all.push(seen);
                }
                all
            }
        };
        Ok(Observed::untimed(self.observed_all(&all).value))
    }

    async fn any_of(&mut self, id: usize, whole: &Expectation, choices: &[Expectation]) -> Outcome {
        let patterns: Vec<&Pattern> = choices
            .iter()
            .filter_map(|choice| if let Expectation::Packet(pattern) = choice { Some(pattern) } else { None })
            .collect();
        let quiet = choices
            .iter()
            .find_map(|choice| if let Expectation::Silence(period) = choice { Some(*period) } else { None });
        let may_close = choices.iter().any(|choice| matches!(choice, Expectation::Close));
        let look = |stage: &mut Self| match stage.peers[id]
            .take(|seen| patterns.iter().any(|pattern| pattern.kind == seen.packet.kind))
        {
            Some(seen) => Some(Some(seen)),
            None => stage.peers[id].is_silent().then_some(None),
        };
        let end = quiet.map_or_else(|| self.deadline(), |period| self.current.origin + period);
        let found = match quiet.is_none() && self.peers[id].side == Side::Server {
            true => self.wait_on_client(end, look).await?,
            false => self.wait_for(end, look).await?,
        };
        let observed = match (found, self.peers[id].their_close) {
            (Some(Some(seen)), _) => {
                let mut of_kind = patterns.iter().filter(|pattern| pattern.kind == seen.packet.kind);
                let best = of_kind.clone().find(|pattern| pattern.accepts(&seen.packet)).or(of_kind.next());
                if let Some(Err(Stop::Differed(miss))) = best.map(|pattern| self.hold_to(&seen, pattern)) {
                    return Err(Stop::Differed(if choices.len() > 1 {
                        Miss { expected: whole.to_string(), ..miss }
                    } else {
                        miss
                    }));
                }
                self.observed(&seen)
            }
            (_, Some(Ending { how, at, event })) if may_close => {
                Observed::new(self.peers[id].close_value(how), at, event)
            }
            (None, _) if quiet.is_some() => Observed::untimed(Value::map([("type", Value::text("silence"))])),
            _ => {
                let name = patterns.first().map_or("close".to_owned(), |pattern| pattern.kind.to_string());
                return Err(Stop::Missed(self.absence(id, &name, whole)));
            }
        };
        if may_close {
            self.on_credit.extend(self.current.options.checks.iter().cloned());
        }
        Ok(observed)
    }
}

pub fn unwanted(seen: &Seen, expected: impl ToString) -> Miss {
    Miss::new(format!("unwanted {}", seen.packet.kind), expected, seen.packet.to_string())
        .at(Some(seen.event))
}
