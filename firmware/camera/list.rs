//! A vector of fixed capacity, since the camera has no allocator.

use core::fmt;
use core::ops::{Deref, DerefMut, Range};

/// There is no room for what was to be added.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Full;

#[derive(Clone, Copy)]
pub struct List<T, const N: usize> {
    items: [T; N],
    len: usize,
}

impl<T: Copy + Default, const N: usize> Default for List<T, N> {
    fn default() -> Self {
        Self { items: [T::default(); N], len: 0 }
    }
}

impl<T: Copy, const N: usize> List<T, N> {
    pub fn room(&self) -> usize {
        N - self.len
    }

    pub fn push(&mut self, item: T) -> Result<(), Full> {
        self.extend(&[item])
    }

    /// Appends all of `items`, or none.
    pub fn extend(&mut self, items: &[T]) -> Result<(), Full> {
        self.items.get_mut(self.len..self.len + items.len()).ok_or(Full)?.copy_from_slice(items);
        self.len += items.len();
        Ok(())
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.items.copy_within(range.end..self.len, range.start);
        self.len -= range.len();
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl<T, const N: usize> Deref for List<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..self.len]
    }
}

impl<T, const N: usize> DerefMut for List<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len]
    }
}

impl<const N: usize> List<u8, N> {
    pub fn format(text: fmt::Arguments) -> Result<Self, Full> {
        let mut list = Self::default();
        fmt::write(&mut list, text).map_err(|_| Full)?;
        Ok(list)
    }

    /// For a list that `format` made.
    pub fn as_str(&self) -> &str {
        str::from_utf8(self).unwrap_or_default()
    }
}

impl<const N: usize> fmt::Write for List<u8, N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.extend(text.as_bytes()).map_err(|_| fmt::Error)
    }
}
