//! What a conversation may see beyond itself while it handles one event.

use jiff::Timestamp;

use super::messages::{Effect, TaskNumber};
use super::rules::Rules;
use crate::ledger::records::Record;
use crate::routing::upstream::UpstreamHealth;

pub struct Context<'a> {
    pub rules: &'a Rules,
    pub now: Timestamp,
    /// All that one thread can learn from another.
    pub upstream: &'a mut UpstreamHealth,
    pub numbers: &'a mut Numbers,
    pub effects: Vec<Effect>,
}

impl Context<'_> {
    pub fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn record(&mut self, record: Record) {
        self.emit(Effect::Record(record.into()));
    }

    pub fn notice(&mut self, text: impl ToString) {
        self.emit(Effect::Notice(text.to_string()));
    }
}

/// Records are numbered through the whole run.
#[derive(Default)]
pub struct Numbers {
    pub tasks: Counter,
    pub calls: Counter,
    pub questions: Counter,
}

impl Numbers {
    /// Calls that serve no turn count toward this task, which may be the first to come.
    pub fn newest_task(&self) -> TaskNumber {
        TaskNumber(self.tasks.0.saturating_sub(1))
    }
}

#[derive(Default)]
pub struct Counter(u32);

impl Counter {
    pub fn next(&mut self) -> u32 {
        self.0 += 1;
        self.0 - 1
    }

    pub fn is_unused(&self) -> bool {
        self.0 == 0
    }
}
