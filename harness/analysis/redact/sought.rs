//! Secrets that are known by their value. Adding one, and trying one place in a text, cost a look-up in a sorted set,
//! so the time grows with the input and not with its square.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::readings::readings;

/// A shorter secret would match all over; it is hidden only where its place marks it as one.
const SHORTEST: usize = 4;
/// So much of a secret's start is taken for it where the text was cut short.
const SHORTEST_START: usize = 3;
/// Of all the secrets and their base64 together. Past this, a password is hidden only in its own place.
const MOST_BYTES: usize = 256 << 20;
/// A spelling inside another, such as JSON in a quote, is looked for in texts up to this size.
const LONGEST_NESTED: usize = 64 << 10;
const FILTER_BITS: u32 = 20;
/// What marks a quote that was cut short.
const CUT: &str = "…";

#[derive(Default)]
pub struct Secrets {
    forms: BTreeSet<Box<[u8]>>,
    held: usize,
    longest: usize,
    /// Set for the hash of each form's first bytes, which rules out most places at once.
    filter: Vec<u64>,
}

fn slot(start: [u8; SHORTEST]) -> (usize, u64) {
    let hash = u32::from_le_bytes(start).wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

impl Secrets {
    pub fn len(&self) -> usize {
        self.forms.len()
    }

    pub fn add(&mut self, secret: &[u8]) {
        let is_sought = !secret.eq_ignore_ascii_case(b"password") && secret.iter().any(|&byte| byte != b'*');
        if !is_sought || self.held > MOST_BYTES || !self.insert(secret) {
            return;
        }
        if secret.contains(&b' ') {
            self.insert(
                &secret.iter().map(|&byte| if byte == b' ' { b'+' } else { byte }).collect::<Vec<_>>(),
            );
        }
        // Inside longer data it begins at any of three places in a group. The characters that it shares are left out.
        for before in 0..3 {
            let shifted = [&[0; 2][..before], secret].concat();
            let own = (before * 8).div_ceil(6)..shifted.len() * 8 / 6;
            let standard = STANDARD_NO_PAD.encode(&shifted);
            self.insert(standard[own.clone()].as_bytes());
            if standard.contains(['+', '/']) {
                self.insert(URL_SAFE_NO_PAD.encode(&shifted)[own].as_bytes());
            }
        }
    }

    fn insert(&mut self, form: &[u8]) -> bool {
        let Some(&start) = form.first_chunk() else { return false };
        if !self.forms.insert(form.into()) {
            return false;
        }
        self.filter.resize(1 << (FILTER_BITS - 6), 0);
        let (word, bit) = slot(start);
        self.filter[word] |= bit;
        (self.held, self.longest) = (self.held + form.len(), self.longest.max(form.len()));
        true
    }

    /// Where secrets lie, however they are spelled. The ranges may overlap.
    pub fn find(&self, bytes: &[u8], is_cut: bool) -> Vec<Range<usize>> {
        if self.forms.is_empty() {
            return Vec::new();
        }
        let depth = if bytes.len() <= LONGEST_NESTED { 2 } else { 1 };
        let mut found = self.find_spelled(bytes, is_cut, depth);
        let mut start = 0;
        for (cut, _) in str::from_utf8(bytes).unwrap_or_default().match_indices(CUT) {
            let quote = bytes[start..cut].strip_suffix(b"\"").unwrap_or(&bytes[start..cut]);
            let in_quote = self.find_spelled(quote, true, depth);
            found.extend(in_quote.into_iter().map(|range| start + range.start..start + range.end));
            start = cut + CUT.len();
        }
        found
    }

    fn find_spelled(&self, bytes: &[u8], is_cut: bool, depth: u8) -> Vec<Range<usize>> {
        let mut found = self.find_plain(bytes, is_cut);
        if depth > 0 {
            for reading in readings(bytes, is_cut) {
                let inner = self.find_spelled(&reading.bytes, reading.is_cut, depth - 1);
                found.extend(inner.into_iter().map(|range| reading.origin(range)));
            }
        }
        found
    }

    fn find_plain(&self, bytes: &[u8], is_cut: bool) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        let near_cut = if is_cut { bytes.len().saturating_sub(self.longest) } else { usize::MAX };
        for at in 0..(bytes.len() + 1).saturating_sub(SHORTEST_START) {
            let rest = &bytes[at..];
            if rest
                .first_chunk()
                .map(|&start| slot(start))
                .is_some_and(|(word, bit)| self.filter[word] & bit == 0)
            {
                continue;
            }
            let is_start = at >= near_cut && self.begins_a_form(rest);
            let Some(length) = is_start.then_some(rest.len()).or_else(|| self.longest_at(rest)) else {
                continue;
            };
            match found.last_mut() {
                Some(last) if last.end >= at => last.end = last.end.max(at + length),
                _ => found.push(at..at + length),
            }
        }
        found
    }

    fn begins_a_form(&self, start: &[u8]) -> bool {
        let from = (Bound::Included(start), Bound::Unbounded);
        self.forms.range::<[u8], _>(from).next().is_some_and(|form| form.starts_with(start))
    }

    /// The length of the longest form with which the bytes begin.
    fn longest_at(&self, mut bytes: &[u8]) -> Option<usize> {
        while bytes.len() >= SHORTEST {
            let before =
                self.forms.range::<[u8], _>((Bound::Unbounded, Bound::Included(bytes))).next_back()?;
            if bytes.starts_with(before) {
                return Some(before.len());
            }
            // Any form that fits is also a start of this one.
            bytes = &bytes[..before.iter().zip(bytes).take_while(|(a, b)| a == b).count()];
        }
        None
    }
}
