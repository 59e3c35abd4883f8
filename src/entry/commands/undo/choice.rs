//! Decides which tasks an `undo` means when the user has not simply named them.

use anyhow::{Context, Result, bail, ensure};

use super::preview::list_paths;
use crate::checkpoint::checkpoints::{CheckpointLabel, LabelKind};
use crate::checkpoint::delta::Delta;
use crate::checkpoint::series::Series;
use crate::codex::launch::program::codex_home;
use crate::codex::log::LogFiles;
use crate::entry::commands::project_checkpoints::{ProjectCheckpoints, SelectedTasks};
use crate::history::run::{RunReport, TaskMode};
use crate::history::turns::reverted_tasks;
use crate::ledger::store::Store;
use crate::ledger::store::queries::TaskFilter;
use crate::platform::environment::Environment;
use crate::platform::home::Home;
use crate::platform::trace::OrLog;
use crate::terms::TaskId;

/// Selects the tasks of an undo that did not finish, which come before any others.
///
/// If the user has `named` a task, this applies only to an undo of several tasks that includes it. An unfinished undo
/// of that task alone needs no special case, since undoing the task finishes it.
pub fn unfinished(project: &ProjectCheckpoints, named: Option<&CheckpointLabel>) -> Result<Option<SelectedTasks>> {
    let is_meant =
        |undo: &CheckpointLabel| named.is_none_or(|named| !undo.earlier_tasks.is_empty() && undo.takes_in(&named.task));
    let Some(undo) = project.labels()?.into_iter().find(|label| label.kind == LabelKind::Undoing && is_meant(label))
    else {
        return Ok(None);
    };
    project.together(project.last_attempts()?.into_iter().filter(|attempt| undo.takes_in(&attempt.task)).collect())
}

/// Selects the task for a bare `undo`: the newest task of the latest session that is not undone, and whose undo has
/// something to do. The very latest task is also selected if its undo would only say what it cannot put back.
pub fn next_in_the_session(home: &Home, project: &ProjectCheckpoints) -> Result<Option<SelectedTasks>> {
    let latest = project.latest()?;
    for label in project.last_attempts()?.into_iter().filter(|label| label.thread == latest.thread) {
        let selection = project.alone(label)?;
        let SelectedTasks { label, series: Series { delta, .. } } = &selection;
        if project.all.is_undone(&label.task)? {
            continue;
        }
        let restoration = project.all.plan_undo(label, delta)?;
        // The user should hear of what cannot be put back, before an older task goes in its place.
        let leaves_something_out = !restoration.spared.is_empty()
            || delta.edits.iter().any(|edit| edit.is_a_change() && !edit.can_be_restored());
        if !restoration.is_idle() || (leaves_something_out && *label == latest) {
            refuse_if_ambiguous(home, project, label, delta)?;
            return Ok(Some(selection));
        }
    }
    Ok(None)
}

/// Selects the tasks for `undo --reverted`: those whose turns Codex has taken out of the conversation, and whose
/// changes are still to be undone.
pub fn reverted_turns(home: &Home, project: &ProjectCheckpoints) -> Result<SelectedTasks> {
    // Codex names the thread to a command that is typed after a `!`.
    let thread = match Environment::default().get("CODEX_THREAD_ID") {
        Some(id) => id.into(),
        None => project.latest()?.thread,
    };
    let tasks = reverted_tasks(&home.store_file(), LogFiles::of_thread(&codex_home()?, &thread))?;
    let attempts = project.last_attempts()?.into_iter().filter(|label| tasks.contains(&label.task));
    project.still_to_undo(attempts)?.context("no turn that Codex reverted in this session has a change left to undo")
}

/// Stops a bare `undo` where the `chosen` checkpoint is probably not what the user means.
fn refuse_if_ambiguous(
    home: &Home,
    project: &ProjectCheckpoints,
    chosen: &CheckpointLabel,
    delta: &Delta,
) -> Result<()> {
    let task = &chosen.task;
    if let Some(off) = later_task_with_routing_off(home, project, chosen).or_log("cannot read the later runs").flatten()
    {
        bail!(
            "nothing was written, because the latest task, {off}, ran with --off and has no checkpoint\n\
             For the task before it: route-codex undo {task}"
        );
    }
    ensure!(
        !delta.seems_only_read,
        "nothing was written, because task {task} seems only to have read, so these may be your own edits: {}\n\
         To undo them all the same: route-codex undo {task}\n{}",
        list_paths(delta.files()),
        way_further_back(project, chosen)?
    );
    Ok(())
}

/// The latest task here that ran with routing off after the `chosen` checkpoint, and so has none of its own.
fn later_task_with_routing_off(
    home: &Home,
    project: &ProjectCheckpoints,
    chosen: &CheckpointLabel,
) -> Result<Option<TaskId>> {
    let Some(store) = Store::open_existing(&home.store_file())? else { return Ok(None) };
    let folder = project.root.to_string_lossy().into_owned();
    let later_here = TaskFilter { since: Some(chosen.closed_at), project: Some(folder), ..TaskFilter::default() };
    let mut found = None;
    let _unreadable = store.each(&later_here, |run| {
        if found.is_none() {
            let off = RunReport::from(run).tasks.into_iter().rfind(|task| task.mode == TaskMode::Off);
            found = off.map(|task| task.record.id);
        }
    })?;
    Ok(found)
}

/// A line with the command that undoes the task before `from`. Empty if there is no such task.
pub fn way_further_back(project: &ProjectCheckpoints, from: &CheckpointLabel) -> Result<String> {
    let earlier = project.latest_before(from.closed_at, Some(&from.task))?;
    Ok(earlier.map_or(String::new(), |earlier| format!("For the task before it: route-codex undo {}\n", earlier.task)))
}
