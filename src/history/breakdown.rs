//! Past calls are grouped here, and nowhere else: by day, project, session and model.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::ledger::sum::{Sum, SumEntry};
use crate::terms::Cost;

/// The name that stands in place of a model for all requests to Jev, which are not calls.
pub const JEV: &str = "jev";
/// The name of a model, a project or a session that no record or log names.
pub const UNKNOWN: &str = "UNKNOWN";

/// A [`Sum`] for each combination of day, project, session and model. Every table of spending is a
/// [regrouping](Self::by) of these sums.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<(BreakdownKey, Sum)>", into = "Vec<(BreakdownKey, Sum)>")]
pub struct Breakdown(BTreeMap<BreakdownKey, Sum>);

/// What the entries of one sum in a [`Breakdown`] have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BreakdownKey {
    pub day: Date,
    pub project: String,
    /// The id of the user's own thread, or [`UNKNOWN`]. A task with no call of the main agent's is put under the
    /// thread of its first call. It is empty in the sums of `report summary`, which does not tell sessions apart.
    pub session: String,
    /// The model that served the calls, or a stand-in such as [`JEV`].
    pub model: String,
}

/// Where a [`SumEntry`] belongs in a [`Breakdown`]: its project, its session, and the time zone that decides its day.
#[derive(Clone, Copy)]
pub struct Attribution<'a> {
    pub project: &'a str,
    pub session: &'a str,
    pub zone: &'a TimeZone,
}

impl Breakdown {
    /// Adds an entry, and gives the model under which it was put. An entry that cost nothing and generated nothing is
    /// left out, and gives `None`.
    pub fn add<'e>(&mut self, at: Timestamp, entry: SumEntry<'e>, attribution: Attribution<'_>) -> Option<&'e str> {
        let sum = Sum::from_iter([entry]);
        if sum.calls == 0 && sum.cost == Cost::ZERO {
            return None;
        }
        let model = match entry {
            SumEntry::Call(call) => call.served_model().unwrap_or(UNKNOWN),
            SumEntry::Question(_) => JEV,
            SumEntry::Amount(_) => UNKNOWN,
        };
        let Attribution { project, session, zone } = attribution;
        let key = BreakdownKey {
            day: day_of(at, zone),
            project: project.into(),
            session: session.into(),
            model: model.into(),
        };
        self.0.entry(key).or_default().merge(sum);
        Some(model)
    }

    pub fn merge(&mut self, other: Self) {
        merge_maps(&mut self.0, other.0, Sum::merge);
    }

    /// Regroups the sums into one for each group, where `group_of` gives a key's group, such as its day or its model.
    pub fn by<Group: Ord>(&self, group_of: impl Fn(&BreakdownKey) -> Group) -> BTreeMap<Group, Sum> {
        let mut sums = BTreeMap::new();
        merge_maps(&mut sums, self.0.iter().map(|(key, sum)| (group_of(key), *sum)), Sum::merge);
        sums
    }

    pub fn total(&self) -> Sum {
        let mut total = Sum::default();
        for sum in self.0.values() {
            total.merge(*sum);
        }
        total
    }
}

/// JSON has only text for keys, so a breakdown is kept as a list.
impl From<Breakdown> for Vec<(BreakdownKey, Sum)> {
    fn from(breakdown: Breakdown) -> Self {
        breakdown.0.into_iter().collect()
    }
}

impl From<Vec<(BreakdownKey, Sum)>> for Breakdown {
    fn from(sums: Vec<(BreakdownKey, Sum)>) -> Self {
        Self(sums.into_iter().collect())
    }
}

pub fn day_of(time: Timestamp, zone: &TimeZone) -> Date {
    time.to_zoned_datetime(zone.clone()).date()
}

/// Merges each value of `more` into the one under the same key in `sums`, starting from the default where there is
/// none.
pub fn merge_maps<K: Ord, V: Default>(
    sums: &mut BTreeMap<K, V>,
    more: impl IntoIterator<Item = (K, V)>,
    add: impl Fn(&mut V, V),
) {
    for (key, value) in more {
        add(sums.entry(key).or_default(), value);
    }
}
