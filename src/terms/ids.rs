//! The ids of runs, threads, turns and tasks. Each is text with a type of its own, so that one cannot be passed for
//! another.

use std::sync::Arc;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(&self.0)
            }
        }

        impl ToSql for $name {
            fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
                self.as_str().to_sql(assign)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str().map(Self::from)
            }
        }
    };
}

id_type! {
    /// Codex's id for a thread, which is one history. `codex resume` takes the same id.
    ThreadId
}

id_type! {
    /// Codex's id for one turn of a thread: a message of the user's, and the agent's work on it.
    TurnId
}

id_type! {
    /// Our id for a run, which is one launch of route-codex. A prefix is enough on the command line. It never holds a
    /// dash, which [`TaskId::run`] relies on.
    RunId
}

id_type! {
    /// Our id for a task, as reports show it and `undo` takes it: its run's id, a dash, and its number from 1.
    TaskId
}

impl TaskId {
    /// The id of a run's task. `index` counts the run's tasks from 0.
    pub fn in_run(run: &RunId, index: u32) -> Self {
        format!("{run}-{}", index + 1).into()
    }

    /// The id of the run that the task was part of.
    pub fn run(&self) -> RunId {
        self.0.split_once('-').map_or(self.as_str(), |(run, _number)| run).into()
    }

    /// Whether this is the first task of its run.
    pub fn is_first(&self) -> bool {
        self.0.ends_with("-1")
    }

    /// The id as `log` shows it, with only the start of the run's id.
    pub fn short(&self) -> String {
        self.0.split_once('-').map_or(self.to_string(), |(run, number)| format!("{run:.6}-{number}"))
    }
}
