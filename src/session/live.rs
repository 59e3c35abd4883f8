//! What a run knows of its threads and tasks.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::{BoxFuture, Shared};

use super::exchange::Exchange;
use crate::jev::question;
use crate::protocol::State;
use crate::routing::edit::{Editor, Unsupported};
use crate::routing::escalation::Escalation;
use crate::routing::gates::Route;
use crate::routing::mandate::Mandates;
use crate::routing::state::{Forecast, View};
use crate::routing::transcript::Transcript;
use crate::terms::{Pair, Reason, Step};

/// A thread that is forgotten is learnt again from its next call, all but who wrote what.
const MOST_THREADS: usize = 32;

pub struct Live {
    pub threads: HashMap<String, Thread>,
    pub tasks: Vec<Task>,
    pub mandates: Mandates,
    pub refused: BTreeSet<Pair>,
    pub unsupported: Unsupported,
    pub calls_begun: u32,
    /// Every turn that made a call, side chats included.
    pub turns: HashSet<String>,
    /// The task that the judge's calls count toward.
    pub judged: u32,
    /// How many of the run's notices the TUI has shown.
    pub notices_shown: usize,
}

#[derive(Default)]
pub struct Thread {
    pub transcript: Transcript,
    pub editor: Editor,
    /// What the last call that the upstream took on ran on.
    pub current: Option<Pair>,
    pub first_host: Option<Pair>,
    pub has_had_a_turn: bool,
    /// The decision for a call that has not completed, which a retry takes up.
    pub unfinished: Option<(Route, Step)>,
    pub asked_ahead: Vec<(Forecast, Exchange)>,
    last_call: u32,
}

#[derive(Default)]
pub struct Task {
    pub turn: Option<String>,
    pub thread: Option<String>,
    pub private: bool,
    pub escalation: Escalation,
    pub jev_is_down: bool,
    pub timeouts_in_a_row: u8,
    pub completed_calls: usize,
    pub left_host: bool,
    pub used_tools: bool,
    /// A file that changed later than this was not changed by the task.
    pub worked_until: Option<SystemTime>,
    /// Whether a Sol has worked on it since it was last verified.
    pub by_sol: bool,
    /// Whether verification has dealt with all that it changed.
    pub settled: bool,
    pub busy_subagents: HashSet<String>,
    /// Resolves once the files have been snapshotted.
    pub ready: Option<Shared<BoxFuture<'static, ()>>>,
}

impl Thread {
    /// One that was built ahead is used as it is, which keeps a long history off the call's path.
    pub fn state(&self, options: &[Pair], view: View) -> Result<Arc<State>, Reason> {
        let branches = question::branches(options);
        let came_true = |(forecast, exchange): &&(Forecast, Exchange)| {
            !view.rate_last_stretch
                && exchange.state.branches.keys().eq(branches.keys())
                && self.transcript.fulfils(*forecast)
        };
        match self.asked_ahead.iter().find(came_true) {
            Some((_, Exchange { state, .. })) => {
                debug_assert_eq!(self.transcript.state(branches, view).as_ref(), Ok(&**state));
                Ok(state.clone())
            }
            None => self.transcript.state(branches, view).map(Arc::new),
        }
    }
}

impl Live {
    pub fn new(mandates: Mandates) -> Self {
        Self {
            threads: HashMap::new(),
            tasks: Vec::new(),
            mandates,
            refused: BTreeSet::new(),
            unsupported: Unsupported::default(),
            calls_begun: 0,
            turns: HashSet::new(),
            judged: 0,
            notices_shown: 0,
        }
    }

    pub fn thread(&mut self, id: &str) -> &mut Thread {
        if self.threads.len() >= MOST_THREADS && !self.threads.contains_key(id) {
            let idlest = self.threads.iter().min_by_key(|(_, thread)| (thread.has_had_a_turn, thread.last_call));
            idlest.map(|(id, _)| id.clone()).and_then(|id| self.threads.remove(&id));
        }
        let thread = self.threads.entry(id.to_owned()).or_default();
        thread.last_call = self.calls_begun;
        thread
    }

    pub fn task_of_turn(&self, turn: Option<&str>) -> Option<u32> {
        let found = self.tasks.iter().rposition(|task| turn.is_some() && task.turn.as_deref() == turn);
        found.map(|index| index as u32)
    }

    /// Calls that serve no turn count toward the newest task, or toward the first to come.
    pub fn newest_task(&self) -> u32 {
        self.tasks.len().saturating_sub(1) as u32
    }

    pub fn task(&mut self, number: u32) -> Option<&mut Task> {
        self.tasks.get_mut(number as usize)
    }

    pub fn next_call_number(&mut self) -> u32 {
        self.calls_begun += 1;
        self.calls_begun - 1
    }
}
