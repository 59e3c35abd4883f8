//! The numbers by which events, effects and records refer to the things of one run.

/// The session's handle for one request of Codex's. It stays the same however often we send that request upstream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallId(pub u32);

/// A task's position in its run, from 0. Users see a [`TaskId`](crate::terms::TaskId), which is made from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TaskNumber(pub u32);

/// The position, from 0, of a question among all that the run has put to Jev.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QuestionId(pub u32);

/// The handle of the snapshot of a task's start. It holds the number of that task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SnapshotId(pub u32);

/// The counters that number a run's records. All conversations share them, so that no two records get one number.
#[derive(Default)]
pub struct Numbers {
    pub tasks: Counter,
    /// Counts each sending, so a request that is sent twice has two records.
    pub calls: Counter,
    pub questions: Counter,
}

impl Numbers {
    /// The task that a call counts toward if it serves no turn. Before any task has begun, it is the first to come.
    pub fn newest_task(&self) -> TaskNumber {
        TaskNumber(self.tasks.0.saturating_sub(1))
    }
}

/// Hands out 0, 1, 2 and so on.
#[derive(Default)]
pub struct Counter(u32);

impl Counter {
    pub fn next(&mut self) -> u32 {
        let number = self.0;
        self.0 += 1;
        number
    }

    pub fn is_unused(&self) -> bool {
        self.0 == 0
    }
}
