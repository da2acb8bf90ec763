//! Tells when `+` and `#` in an expected topic are meant as they stand.
//!
//! Such a topic is a filter. But a case that has itself sent that very text as a topic name is about the forbidden
//! name, and means it literally. `{ filter: … }` and `{ literal: … }` leave nothing to tell.

use bytes::Bytes;

use super::action::{Action, DeviceAction};
use super::draft::{Draft, Outgoing};
use super::expectation::{DeviceExpectation, Expectation, Receipt};
use super::matcher::{Matcher, TOPIC_FIELDS, is_wildcard};
use super::pattern::Pattern;
use super::scope::Scope;
use crate::wire::Value;

impl Action {
    /// Notes the forbidden names that it sends, and expects literally those that were sent before.
    pub(super) fn settle_wildcards(&mut self, scope: &mut Scope) {
        match self {
            Self::Send { packets, .. } => packets.iter().for_each(|packet| note_outgoing(packet, scope)),
            Self::Reject(rejection) => note_outgoing(&rejection.bad, scope),
            Self::Exchange(draft)
            | Self::Connect(draft)
            | Self::Device(
                DeviceAction::Request { draft, .. }
                | DeviceAction::Picture(draft)
                | DeviceAction::OnMessage(draft)
                | DeviceAction::Online(draft),
            ) => note_draft(draft, scope),
            Self::Expect(expectation) => settle_expectation(expectation, scope),
            Self::Device(DeviceAction::Expect(expectation)) => settle_device_expectation(expectation, scope),
            Self::Await(pattern) | Self::Collect(pattern, _) => settle_pattern(pattern, scope),
            Self::Receive(Receipt::InOrder(patterns) | Receipt::AnyOrder(patterns)) => {
                patterns.iter_mut().for_each(|pattern| settle_pattern(pattern, scope))
            }
            _ => {}
        }
    }
}

fn note_outgoing(packet: &Outgoing, scope: &mut Scope) {
    match packet {
        Outgoing::Packet(draft) => note_draft(draft, scope),
        Outgoing::Raw(bytes) => note(bytes.clone(), scope),
    }
}

fn note_draft(draft: &Draft, scope: &mut Scope) {
    draft.fields.iter().for_each(|(name, value)| note_field(name, value, scope));
}

fn note_field(name: &str, value: &Value, scope: &mut Scope) {
    match (value, value.as_text()) {
        (Value::Map(fields), _) => fields.iter().for_each(|(name, value)| note_field(name, value, scope)),
        (_, Some(topic)) if TOPIC_FIELDS.contains(&name) => note(on_the_wire(topic).into(), scope),
        _ => {}
    }
}

fn note(bytes: Bytes, scope: &mut Scope) {
    if bytes.iter().any(is_wildcard) {
        scope.sent_with_wildcards.insert(bytes);
    }
}

/// With its length before it, so that it can be found in raw bytes too, and not inside a longer topic.
fn on_the_wire(topic: &[u8]) -> Vec<u8> {
    [&(topic.len() as u16).to_be_bytes(), topic].concat()
}

fn settle_expectation(expectation: &mut Expectation, scope: &Scope) {
    match expectation {
        Expectation::Packet(pattern) | Expectation::Next(pattern) => settle_pattern(pattern, scope),
        Expectation::AllOf(patterns) => {
            patterns.iter_mut().for_each(|pattern| settle_pattern(pattern, scope))
        }
        Expectation::AnyOf(choices) => {
            choices.iter_mut().for_each(|choice| settle_expectation(choice, scope))
        }
        _ => {}
    }
}

fn settle_device_expectation(expectation: &mut DeviceExpectation, scope: &Scope) {
    match expectation {
        DeviceExpectation::Message(pattern) => settle_pattern(pattern, scope),
        DeviceExpectation::Messages(all) => {
            all.due.iter_mut().chain(&mut all.perhaps).for_each(|pattern| settle_pattern(pattern, scope))
        }
        DeviceExpectation::AnyOf(choices) => {
            choices.iter_mut().for_each(|choice| settle_device_expectation(choice, scope))
        }
        _ => {}
    }
}

fn settle_pattern(pattern: &mut Pattern, scope: &Scope) {
    pattern.fields.iter_mut().for_each(|(_, matcher)| settle_matcher(matcher, scope));
}

pub(super) fn settle_matcher(matcher: &mut Matcher, scope: &Scope) {
    if let Matcher::Wildcards(filter) = matcher {
        let name = on_the_wire(filter);
        if scope.sent_with_wildcards.iter().any(|sent| sent.windows(name.len()).any(|window| window == name))
        {
            *matcher = Matcher::Equals(filter.clone().into());
        }
    }
    matcher.parts_mut().into_iter().for_each(|(_, part)| settle_matcher(part, scope));
}
