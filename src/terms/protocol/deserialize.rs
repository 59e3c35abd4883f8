//! Reads the protocol's fields more strictly than serde would by itself, and in bounded memory, since a decider service
//! takes them from the network.

use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// The most branches in a request, which is far more than fit in Jev's window. Without a bound, a body of nothing but
/// branches would take thirteen times its size in memory.
const MOST_BRANCHES: usize = 10_000;
/// The most steps in one round. A longer list would take tens of megabytes more while it grew.
const MOST_STEPS: usize = 100_000;

/// A struct that is read from a JSON object only. serde by itself would also take an array of its fields.
pub struct ObjectOnly<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ObjectOnly<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_map(ObjectVisitor(PhantomData))
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ObjectVisitor<T> {
    type Value = ObjectOnly<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(fields)).map(ObjectOnly)
    }
}

/// Reads a list of structs, each as an [`ObjectOnly`].
pub fn objects_only<'de, D: Deserializer<'de>, T: Deserialize<'de>>(source: D) -> Result<Vec<T>, D::Error> {
    Ok(Vec::<ObjectOnly<T>>::deserialize(source)?.into_iter().map(|ObjectOnly(fields)| fields).collect())
}

/// Reads the branches in their order, and refuses a repeated id or more than [`MOST_BRANCHES`].
pub fn unique_branches<'de, D: Deserializer<'de>>(source: D) -> Result<IndexMap<String, String>, D::Error> {
    struct BranchesVisitor;

    impl<'de> Visitor<'de> for BranchesVisitor {
        type Value = IndexMap<String, String>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object of branch descriptions")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut branches = IndexMap::new();
            while let Some((id, description)) = entries.next_entry()? {
                if branches.insert(id, description).is_some() {
                    return Err(A::Error::custom("duplicate branch id"));
                }
                if branches.len() > MOST_BRANCHES {
                    return Err(A::Error::custom("too many branches"));
                }
            }
            Ok(branches)
        }
    }

    source.deserialize_map(BranchesVisitor)
}

/// Reads a round's steps, and refuses more than [`MOST_STEPS`]. No list keeps spare capacity, which for short steps
/// would be most of the memory that they take.
pub fn compact_steps<'de, D: Deserializer<'de>, T: Deserialize<'de>>(source: D) -> Result<Vec<Vec<T>>, D::Error> {
    struct StepsVisitor<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for StepsVisitor<T> {
        type Value = Vec<Vec<T>>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a list of steps")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let mut steps = Vec::new();
            while let Some(mut step) = list.next_element::<Vec<T>>()? {
                if steps.len() == MOST_STEPS {
                    return Err(A::Error::custom("too many steps in one round"));
                }
                step.shrink_to_fit();
                steps.push(step);
            }
            steps.shrink_to_fit();
            Ok(steps)
        }
    }

    source.deserialize_seq(StepsVisitor(PhantomData))
}

/// Reads an optional field that may be left out, but may not be null.
pub fn never_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(source: D) -> Result<Option<T>, D::Error> {
    T::deserialize(source).map(Some)
}
