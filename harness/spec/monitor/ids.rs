//! A set of two-byte numbers that never takes more than 8 KiB.

#[derive(Default)]
pub struct Ids(Vec<u64>);

impl Ids {
    pub fn insert(&mut self, id: u16) {
        let word = usize::from(id / 64);
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (id % 64);
    }

    pub fn contains(&self, id: u16) -> bool {
        self.0.get(usize::from(id / 64)).is_some_and(|word| word & 1 << (id % 64) != 0)
    }
}
