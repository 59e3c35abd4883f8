//! What a verification examines: the files that the [`Work`] changed, and the [`Commands`] that it ran.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::backlog::WorkStanding;
use super::tracked_task::TrackedTask;
use crate::checkpoint::change::Change;
use crate::checkpoint::delta::Delta;
use crate::codex::log::{EntryKind, Excerpt, ExecutedCommand, LogEntry, ToolWork};
use crate::conversation::Job;
use crate::platform::text::shortened;
use crate::terms::secrets;

/// The work that one verification examines: this task's checkpoint, after those of its thread that have yet to pass.
/// The user's uncommitted changes, and whatever changed between two tasks, are not part of it.
pub struct Work {
    /// All of the work as one change, with the diff that the judge reads.
    pub change: Change,
    /// What this task itself has changed.
    pub own: Delta,
    /// What each earlier task changed, oldest first.
    pub earlier: Vec<Delta>,
    /// Whether this task changed something, or an earlier one is still [`WorkStanding::Unsettled`]. An
    /// earlier task that failed, or whose verification the user cancelled, does not count.
    pub has_new_work: bool,
    /// Whether another task of ours may have made a part of the change.
    pub is_shared: bool,
    /// Whether some of the earlier work has failed.
    pub follows_a_fail: bool,
    /// When the oldest of these tasks began.
    pub began: Timestamp,
}

impl Work {
    /// Takes the task's checkpoint, and joins it to the thread's earlier work. If some of that has no checkpoint, as
    /// after a kill, the change is not whole, and a judge cannot pass it.
    pub async fn read(tracked: &mut TrackedTask, job: &Job, log: &Excerpt, scratch: &Path) -> Result<Self> {
        // The task is marked as unfinished now, so that the mark remains if this verification is cancelled.
        let own = tracked.take_checkpoint(log, WorkStanding::VerificationUnfinished, true).await?;
        let earlier = tracked.backlog.earlier_work(&tracked.thread, &tracked.task, job.inherits_work);
        let deltas: Vec<_> = earlier.deltas.iter().chain([&own]).collect();
        let mut change = Change::of(&own.root, &deltas, scratch).await?;
        change.is_whole &= earlier.is_whole;
        Ok(Self {
            has_new_work: !own.is_empty() || earlier.standings.contains(&WorkStanding::Unsettled),
            follows_a_fail: earlier.standings.contains(&WorkStanding::Failed),
            began: earlier.began.unwrap_or(tracked.began),
            is_shared: tracked.is_shared,
            change,
            own,
            earlier: earlier.deltas,
        })
    }

    /// The paths that the earlier tasks changed.
    pub fn earlier_files(&self) -> Vec<String> {
        self.earlier.iter().flat_map(Delta::files).map(|path| path.to_string_lossy().into_owned()).collect()
    }

    /// What each task changed, oldest first, ending with this task's.
    pub fn deltas(&self) -> Vec<&Delta> {
        self.earlier.iter().chain([&self.own]).collect()
    }
}

/// The room that all commands share in the judge's input. Each gets an equal part, within the two bounds below.
const BYTES_IN_ALL: usize = 60_000;
const MOST_BYTES_EACH: usize = 4_000;
const LEAST_BYTES_EACH: usize = 120;

/// The commands that the agent and its sub-agents ran, in order. They show what no diff does, such as a push or a
/// migration. The list is `None` unless Codex's logs hold them all.
#[derive(Default)]
pub struct Commands(Option<Vec<ExecutedCommand>>);

impl Commands {
    /// Picks the commands out of the entries of Codex's logs.
    pub fn among(entries: Option<&[LogEntry]>) -> Self {
        let command = |entry: &LogEntry| match &entry.kind {
            EntryKind::ToolEnded { work: ToolWork::Command(executed), .. } => Some(executed.clone()),
            _ => None,
        };
        Self(entries.map(|entries| entries.iter().filter_map(command).collect()))
    }

    /// The distinct commands, with their exit codes. Running the same command again, with the same result, does not
    /// change this set.
    pub fn distinct(&self) -> BTreeSet<(&str, Option<i32>)> {
        self.0.iter().flatten().map(|executed| (executed.script.as_str(), executed.exit_code)).collect()
    }

    /// The commands as masked JSON, or null if they are not known. The more there are, the shorter each is cut, so that
    /// none has to be left out.
    pub fn for_the_judge(&self) -> Value {
        let Some(all) = &self.0 else { return Value::Null };
        let room = (BYTES_IN_ALL / all.len().max(1)).clamp(LEAST_BYTES_EACH, MOST_BYTES_EACH);
        let shown = |executed: &ExecutedCommand| {
            // Mask before cutting: a credential that is cut in two would no longer be recognised.
            json!({"command": shortened(&secrets::redacted(&executed.script), room), "exit_code": executed.exit_code})
        };
        all.iter().map(shown).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_commands_hides_none_of_them() {
        let executed = |script: String| ExecutedCommand { script, exit_code: Some(0), seems_to_read: false };
        let mut all: Vec<_> = (0..400).map(|_| executed("echo and so on; ".repeat(500))).collect();
        all.insert(200, executed("git push".into()));
        let shown = Commands(Some(all)).for_the_judge();
        assert_eq!(shown[200]["command"], "git push");
        assert!(shown.to_string().len() < 2 * BYTES_IN_ALL);
    }
}
