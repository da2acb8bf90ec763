//! The topic aliases of one direction of one connection.

use super::super::data::Data;
use super::super::list::{Full, List};

#[derive(Default)]
pub struct Aliases {
    /// Each alias with the length of its topic, in the order of `topics`.
    known: List<(u16, u16), 32>,
    topics: List<u8, 2048>,
}

impl Aliases {
    pub fn topic(&self, alias: u16) -> Option<&[u8]> {
        self.find(alias).map(|(_, place)| &self.topics[place])
    }

    pub fn has_room(&self, alias: u16, topic: Data) -> bool {
        match self.topic(alias) {
            Some(old) => topic.len() <= self.topics.room() + old.len(),
            None => topic.len() <= self.topics.room() && self.known.room() > 0,
        }
    }

    pub fn set(&mut self, alias: u16, topic: Data) -> Result<(), Full> {
        if !self.has_room(alias, topic) {
            return Err(Full);
        }
        if let Some((index, place)) = self.find(alias) {
            self.known.remove(index..index + 1);
            self.topics.remove(place);
        }
        topic.for_each_chunk(|chunk| _ = self.topics.extend(chunk));
        self.known.push((alias, topic.len() as u16))
    }

    fn find(&self, wanted: u16) -> Option<(usize, core::ops::Range<usize>)> {
        let index = self.known.iter().position(|&(alias, _)| alias == wanted)?;
        let start = self.known[..index].iter().map(|&(_, length)| usize::from(length)).sum();
        Some((index, start..start + usize::from(self.known[index].1)))
    }
}
