//! The schedule of a comparison is every task on every [`Arm`], some number of times, in a seeded random order.

use std::fmt;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::tasks::BenchTask;
use crate::routing::policy::Planner;
use crate::terms::Pair;

/// The name of [`Arm::Routed`].
pub const ROUTED: &str = "routed";
/// How the name of an [`Arm::WithPlanner`] begins.
pub const PLANNER_PREFIX: &str = "planner=";

/// One run that a comparison is to make.
pub struct ScheduledRun<'a> {
    pub task: &'a BenchTask,
    pub arm: Arm<'a>,
    pub key: RunKey,
}

/// One of the ways of running a task that are compared. Its `Display` is its name in the journal and the results.
#[derive(Clone, Copy)]
pub enum Arm<'a> {
    /// Plain Codex on one pair. We only relay and record its calls.
    Pinned(&'a Pair),
    /// A run that is routed and verified as the user's own runs are.
    Routed,
    /// A routed run with `--planner`.
    WithPlanner(&'a Planner),
}

/// What tells one run of a comparison from the others, so that a resumed comparison knows which it has made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunKey {
    /// The [`BenchTask::id`]: a name from the task file, and not a [`TaskId`](crate::terms::TaskId).
    #[serde(rename = "task")]
    pub task_name: String,
    /// The name of the [`Arm`].
    pub arm: String,
    /// Which repetition of this task on this arm the run is, from 1.
    pub repeat: u32,
}

/// Lists every run, in an order that depends only on the arguments.
///
/// Each repeat shuffles the tasks, and each task its arms. A task's arms run next to each other, so that a drift in the
/// upstream falls on all alike.
pub fn shuffled<'a>(tasks: &'a [BenchTask], mut arms: Vec<Arm<'a>>, repeats: u32, seed: u64) -> Vec<ScheduledRun<'a>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut tasks: Vec<&BenchTask> = tasks.iter().collect();
    let mut schedule = Vec::new();
    for repeat in 1..=repeats {
        tasks.shuffle(&mut random);
        for &task in &tasks {
            arms.shuffle(&mut random);
            for &arm in &arms {
                let key = RunKey { task_name: task.id.clone(), arm: arm.to_string(), repeat };
                schedule.push(ScheduledRun { task, arm, key });
            }
        }
    }
    schedule
}

impl<'a> Arm<'a> {
    /// The pair that the arm is pinned to. A routed arm has none.
    pub fn pin(self) -> Option<&'a Pair> {
        match self {
            Self::Pinned(pair) => Some(pair),
            Self::Routed | Self::WithPlanner(_) => None,
        }
    }
}

impl fmt::Display for Arm<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pinned(pair) => pair.fmt(formatter),
            Self::Routed => formatter.write_str(ROUTED),
            Self::WithPlanner(planner) => write!(formatter, "{PLANNER_PREFIX}{planner}"),
        }
    }
}
