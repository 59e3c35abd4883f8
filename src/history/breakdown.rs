//! The one way in which past calls are grouped.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::ledger::sum::{Entry, Sum};
use crate::terms::Cost;

/// Stands among the models for all requests to Jev, which are not calls.
pub const JEV: &str = "jev";
/// Stands for a model, a project or a session that nothing names.
pub const UNKNOWN: &str = "UNKNOWN";

/// A sum for each day, project, session and model. Every table of spending is a [regrouping](Self::by) of it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<(Group, Sum)>", into = "Vec<(Group, Sum)>")]
pub struct Breakdown(BTreeMap<Group, Sum>);

/// What the entries of one sum in a [`Breakdown`] have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Group {
    pub day: Date,
    pub project: String,
    /// The id of the user's own thread. It is empty where sessions are not told apart.
    pub session: String,
    pub model: String,
}

/// Whose spending an entry is, and the time zone in which its day is told.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub project: &'a str,
    pub session: &'a str,
    pub zone: &'a TimeZone,
}

impl Breakdown {
    /// Gives the model under which the entry was put. One that cost nothing and generated nothing is left out.
    pub fn add<'e>(&mut self, at: Timestamp, entry: Entry<'e>, origin: Origin<'_>) -> Option<&'e str> {
        let sum = Sum::from_iter([entry]);
        if sum.calls == 0 && sum.cost == Cost::ZERO {
            return None;
        }
        let model = match entry {
            Entry::Call(call) => call.served_model().unwrap_or(UNKNOWN),
            Entry::Question(_) => JEV,
            Entry::Amount(_) => UNKNOWN,
        };
        let Origin { project, session, zone } = origin;
        let group =
            Group { day: day_of(at, zone), project: project.into(), session: session.into(), model: model.into() };
        self.0.entry(group).or_default().merge(sum);
        Some(model)
    }

    pub fn merge(&mut self, other: Self) {
        merge_maps(&mut self.0, other.0, Sum::merge);
    }

    /// The sums of the groups that have the same name.
    pub fn by<Name: Ord>(&self, name: impl Fn(&Group) -> Name) -> BTreeMap<Name, Sum> {
        let mut sums = BTreeMap::new();
        merge_maps(&mut sums, self.0.iter().map(|(group, sum)| (name(group), *sum)), Sum::merge);
        sums
    }

    pub fn total(&self) -> Sum {
        self.by(|_| ()).into_values().next().unwrap_or_default()
    }
}

/// JSON has only text for keys, so a breakdown is kept as a list.
impl From<Breakdown> for Vec<(Group, Sum)> {
    fn from(breakdown: Breakdown) -> Self {
        breakdown.0.into_iter().collect()
    }
}

impl From<Vec<(Group, Sum)>> for Breakdown {
    fn from(sums: Vec<(Group, Sum)>) -> Self {
        Self(sums.into_iter().collect())
    }
}

pub fn day_of(time: Timestamp, zone: &TimeZone) -> Date {
    time.to_zoned_datetime(zone.clone()).date()
}

pub fn merge_maps<K: Ord, V: Default>(
    sums: &mut BTreeMap<K, V>,
    more: impl IntoIterator<Item = (K, V)>,
    add: impl Fn(&mut V, V),
) {
    more.into_iter().for_each(|(key, value)| add(sums.entry(key).or_default(), value));
}
