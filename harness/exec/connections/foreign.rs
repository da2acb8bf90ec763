//! Tells the messages of other cases, which a broker should never have sent here, from the case's own.

use std::collections::HashSet;

use bytes::Bytes;

use crate::exec::namespace::namespaces_in;
use crate::wire::{Body, Packet, topic};

/// What the case's clients have asked of the broker. It is kept for the case as a whole, since a session carries
/// subscriptions from one connection to the next.
#[derive(Default)]
pub struct Interests {
    filters: HashSet<Bytes>,
    namespaces: HashSet<Vec<u8>>,
}

impl Interests {
    pub fn note(&mut self, packet: &Packet) {
        let topics = match &packet.body {
            Body::Publish { topic, .. } => vec![topic],
            Body::Connect(connect) => connect.will.iter().map(|will| &will.topic).collect(),
            Body::Subscribe(subscriptions) => {
                let filters: Vec<_> = subscriptions.iter().map(|one| &one.filter).collect();
                self.filters.extend(filters.iter().copied().cloned());
                filters
            }
            _ => return,
        };
        self.namespaces.extend(topics.into_iter().flat_map(|topic| namespaces_in(topic)).map(<[u8]>::to_vec));
    }

    /// It is another case's, or the broker's report on itself, and no subscription of this case's matches it.
    pub fn is_foreign(&self, topic: &[u8]) -> bool {
        let mut filters = self.filters.iter().map(|filter| unshared(filter));
        // A first wildcard that takes in `$SYS` breaks a rule of its own, which is for a step to judge.
        let is_wild = |filter: &[u8]| matches!(filter.first(), Some(b'#' | b'+'));
        let is_others = namespaces_in(topic).next().is_some()
            || topic.starts_with(b"$SYS/") && !filters.clone().any(is_wild);
        is_others
            && !namespaces_in(topic).any(|name| self.namespaces.contains(name))
            && !filters.any(|filter| topic::matches(filter, topic))
    }
}

fn unshared(filter: &[u8]) -> &[u8] {
    let rest = filter.strip_prefix(b"$share/").and_then(|rest| rest.splitn(2, |&byte| byte == b'/').nth(1));
    rest.unwrap_or(filter)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::wire::{Kind, Subscription, Version};

    #[rstest]
    #[case("h00000000001/a", "h00000000002/a", true)]
    #[case("h00000000001/a", "tenant/h00000000002m/cam", true)]
    #[case("+/h00000000001", "x/h00000000002", true)]
    #[case::its_own_is_for_a_step_to_judge("h00000000001/a", "h00000000001/b", false)]
    #[case::no_namespace("h00000000001/a", "welcome", false)]
    #[case("h00000000001/a", "$SYS/uptime", true)]
    #[case("$SYS/#", "$SYS/uptime", false)]
    #[case("#", "$SYS/uptime", false)]
    #[case::subscribed("+/a", "h00000000002/a", false)]
    #[case::shared("$share/group/#", "h00000000002/a", false)]
    fn a_message_is_foreign_if_it_is_another_cases_and_unasked(
        #[case] filter: &'static str,
        #[case] topic: &str,
        #[case] foreign: bool,
    ) {
        let body = Body::Subscribe(vec![Subscription { filter: filter.into(), options: 0 }]);
        let mut interests = Interests::default();
        interests.note(&Packet { body, ..Packet::new(Kind::Subscribe, Version::V5) });
        assert_eq!(interests.is_foreign(topic.as_bytes()), foreign);
    }
}
