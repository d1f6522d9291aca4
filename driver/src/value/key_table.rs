//! The hash table behind joins, grouping and DISTINCT.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Column, NO_ROW, int_key};
use crate::error::Result;

/// Distinct byte strings, numbered from 0 in order of arrival.
#[derive(Debug, Default)]
pub struct KeyTable {
    slots: HashTable<Slot>,
    /// The keys that are longer than eight bytes.
    arena: Vec<u8>,
    hasher: RandomState,
    /// Each word's number, from the word `least` on, once the keys are known to be words that lie close together.
    dense: Vec<u32>,
    least: u64,
}

#[derive(Debug, Clone, Copy)]
struct Slot {
    /// A short key itself, or where a long one starts in the arena.
    word: u64,
    len: u32,
    number: u32,
}

impl KeyTable {
    pub fn with_capacity(keys: usize) -> Self {
        Self { slots: HashTable::with_capacity(keys), ..Self::default() }
    }

    /// Makes room for that many keys in all.
    pub fn reserve(&mut self, keys: usize) {
        self.slots.reserve(keys.saturating_sub(self.len()), |slot| slot.hash(&self.hasher, &self.arena));
    }

    /// The key's number, and whether the key is new.
    #[inline]
    pub fn intern(&mut self, key: &[u8]) -> (u32, bool) {
        let (hash, found) = self.look_up(key);
        if let Some(number) = found {
            return (number, false);
        }
        let Self { slots, arena, hasher, dense, .. } = self;
        dense.clear();
        let word = pack(key).unwrap_or_else(|| {
            arena.extend_from_slice(key);
            (arena.len() - key.len()) as u64
        });
        let number = slots.len() as u32;
        slots.insert_unique(hash, Slot { word, len: key.len() as u32, number }, |slot| slot.hash(hasher, arena));
        (number, true)
    }

    #[inline(always)]
    pub fn find(&self, key: &[u8]) -> Option<u32> {
        self.look_up(key).1
    }

    /// The number of each integer's key or [`NO_ROW`], if the table is [compact](Self::compact).
    pub fn find_integers(&self, integers: &Column) -> Result<Option<Vec<u32>>> {
        if self.dense.is_empty() {
            return Ok(None);
        }
        let mut numbers = vec![NO_ROW; integers.len()];
        for (number, value) in numbers.iter_mut().zip(integers.iter()) {
            if let Some(value) = value {
                *number = u32::try_from(u64::from_be_bytes(int_key(value)?).wrapping_sub(self.least)).unwrap_or(NO_ROW);
            }
        }
        // In a loop of their own, the processor waits for many places at once.
        numbers.iter_mut().for_each(|number| *number = self.dense.get(*number as usize).copied().unwrap_or(NO_ROW));
        Ok(Some(numbers))
    }

    /// Adds an array of the keys, where they are integers with few gaps. It stays in the processor's cache longer than
    /// a hash table.
    pub fn compact(&mut self) {
        const MOST_PLACES_A_KEY: u64 = 8;
        let words = || self.slots.iter().map(|slot| slot.word);
        let (Some(least), Some(most)) = (words().min(), words().max()) else { return };
        let most_places = (MOST_PLACES_A_KEY * self.len() as u64).min(NO_ROW.into());
        if most - least < most_places && self.slots.iter().all(|slot| slot.len == 8) {
            (self.least, self.dense) = (least, vec![NO_ROW; (most - least) as usize + 1]);
            self.slots.iter().for_each(|slot| self.dense[(slot.word - least) as usize] = slot.number);
        }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// The bytes that it would hold while it grew to take `more` keys.
    pub fn size_with(&self, more: usize) -> usize {
        let grows = self.len() + more > self.slots.capacity();
        self.size() + if grows { 2 * self.slots.allocation_size() } else { 0 }
    }

    /// Bytes allocated.
    pub fn size(&self) -> usize {
        self.slots.allocation_size() + self.arena.capacity() + size_of_val(&self.dense[..])
    }

    #[inline]
    fn look_up(&self, key: &[u8]) -> (u64, Option<u32>) {
        let packed = pack(key);
        let hash = packed.map_or_else(|| self.hasher.hash_one(key), |word| self.hasher.hash_one(word));
        let same = |slot: &Slot| {
            slot.len as usize == key.len()
                && packed.map_or_else(|| slot.long_key(&self.arena) == key, |word| slot.word == word)
        };
        (hash, self.slots.find(hash, same).map(|slot| slot.number))
    }
}

impl Slot {
    fn hash(&self, hasher: &RandomState, arena: &[u8]) -> u64 {
        if self.len <= 8 { hasher.hash_one(self.word) } else { hasher.hash_one(self.long_key(arena)) }
    }

    #[inline]
    fn long_key<'a>(&self, arena: &'a [u8]) -> &'a [u8] {
        &arena[self.word as usize..][..self.len as usize]
    }
}

#[inline]
fn pack(key: &[u8]) -> Option<u64> {
    match key.try_into() {
        Ok(word) => Some(u64::from_be_bytes(word)),
        Err(_) => (key.len() < 8).then(|| key.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))),
    }
}
