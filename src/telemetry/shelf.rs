//! Numbered records, of which all but the latest are kept compressed, so that a long run's memory stays level.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Packing this many is quick enough for a call's path, and they repeat enough to shrink well.
const PER_BUNDLE: usize = 64;

pub struct Shelf<T> {
    /// A record here replaces one of the same number in a bundle, as one in a later bundle does.
    loose: BTreeMap<u32, T>,
    bundles: Vec<Box<[u8]>>,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { loose: BTreeMap::new(), bundles: Vec::new() }
    }
}

impl<T: Clone + Serialize + DeserializeOwned> Shelf<T> {
    pub fn insert(&mut self, number: u32, record: T) {
        self.loose.insert(number, record);
        if self.loose.len() >= 2 * PER_BUNDLE {
            let oldest: Vec<(u32, T)> = std::iter::from_fn(|| self.loose.pop_first()).take(PER_BUNDLE).collect();
            self.bundles.push(pack(&oldest));
        }
    }

    /// One past the highest number, which is always loose, since the lowest are packed first.
    pub fn next_number(&self) -> u32 {
        self.loose.last_key_value().map_or(0, |(highest, _)| highest + 1)
    }

    pub fn get_mut(&mut self, number: u32) -> Option<&mut T> {
        if !self.loose.contains_key(&number) {
            let mut packed = self.bundles.iter().rev().flat_map(|bundle| unpack(bundle));
            self.loose.extend(packed.find(|(packed, _)| *packed == number));
        }
        self.loose.get_mut(&number)
    }

    pub fn all(&self) -> BTreeMap<u32, T> {
        let mut all = BTreeMap::new();
        all.extend(self.bundles.iter().flat_map(|bundle| unpack(bundle)).chain(self.loose.clone()));
        all
    }
}

fn pack<T: Serialize>(records: &[(u32, T)]) -> Box<[u8]> {
    let json = serde_json::to_vec(records).expect("a record's keys are strings");
    // Copied, because the compressor's buffer is as large as its input.
    zstd::bulk::compress(&json, 1).expect("any bytes compress").as_slice().into()
}

fn unpack<T: DeserializeOwned>(bundle: &[u8]) -> Vec<(u32, T)> {
    let json = zstd::decode_all(bundle).expect("`pack` compressed it");
    serde_json::from_slice(&json).expect("`pack` wrote it")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, ..crate::seeded() })]

        #[test]
        fn it_holds_what_a_map_would(steps in prop::collection::vec((0..400u32, any::<bool>(), any::<u8>()), 600..900)) {
            let (mut shelf, mut map) = (Shelf::default(), BTreeMap::new());
            for (number, is_new, value) in steps {
                if is_new {
                    shelf.insert(number, value);
                    map.insert(number, value);
                } else {
                    let replace = |record: &mut u8| std::mem::replace(record, value);
                    prop_assert_eq!(shelf.get_mut(number).map(replace), map.get_mut(&number).map(replace));
                }
                prop_assert_eq!(shelf.next_number(), map.keys().max().map_or(0, |highest| highest + 1));
            }
            prop_assert!(shelf.bundles.len() > 1);
            prop_assert_eq!(shelf.all(), map);
        }
    }
}
