//! What `--shadow` found out: Jev's choices, and an estimate of what following them would have cost.

use std::collections::BTreeMap;

use serde::Serialize;

use super::estimate::{AS_ADVISED, AS_RAN, LeftOut};
use super::ledger::{Ledger, Terms};
use super::range::Range;
use super::recorded;
use crate::history::run::{Mode, Report};
use crate::platform::text::{counted, joined};
use crate::terms::{Pair, Usd};

pub struct Shadows<'a> {
    terms: Terms<'a>,
    ledgers: BTreeMap<Mode, Ledger<'a>>,
    tasks: usize,
    choices: BTreeMap<Pair, usize>,
}

#[derive(Serialize)]
pub struct ShadowAnswer {
    tasks: usize,
    /// How many calls each would have served.
    choices: BTreeMap<Pair, usize>,
    estimated_as_advised_usd: Option<Range<Usd>>,
    /// By the same model of the cache, so that the two can be compared.
    estimated_as_ran_usd: Option<Range<Usd>>,
}

impl<'a> Shadows<'a> {
    pub fn new(terms: Terms<'a>) -> Self {
        Self { terms, ledgers: BTreeMap::new(), tasks: 0, choices: BTreeMap::new() }
    }

    pub fn add(&mut self, mut report: Report) {
        report.tasks.retain(|task| task.mode == Mode::Shadow);
        self.tasks += report.tasks.len();
        for call in report.tasks.iter().flat_map(|task| &task.calls) {
            if let Some(choice) = call.jev.as_ref().and_then(|jev| jev.fallback.clone().or(jev.choice.clone())) {
                *self.choices.entry(choice).or_default() += 1;
            }
        }
        recorded::add_run(&report, &mut self.ledgers, self.terms, &mut LeftOut::default());
    }

    /// `None` if Jev was never heard in shadow.
    pub fn answer(mut self) -> Option<ShadowAnswer> {
        let group = self.ledgers.remove(&Mode::Shadow).and_then(|ledger| ledger.group(""));
        let range = |route| group.as_ref()?.route(route)?.cost_range_usd;
        (!self.choices.is_empty()).then(|| ShadowAnswer {
            tasks: self.tasks,
            estimated_as_advised_usd: range(AS_ADVISED),
            estimated_as_ran_usd: range(AS_RAN),
            choices: self.choices,
        })
    }
}

impl ShadowAnswer {
    pub fn sentence(&self) -> String {
        let choices = joined(self.choices.iter().map(|(pair, calls)| format!("{pair} ×{calls}")), ", ");
        let cost = match self.estimated_as_advised_usd.zip(self.estimated_as_ran_usd) {
            Some((advised, ran)) => format!("ESTIMATED cost {advised} in place of {ran}, if that work had passed"),
            None => "What that would have cost is UNKNOWN".into(),
        };
        format!("In {}, Jev would have chosen {choices}. {cost}.", counted(self.tasks, "task"))
    }
}
