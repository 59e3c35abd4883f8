//! Describes what an undo or a redo will do, for the user to read before agreeing to it.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::checkpoint::checkpoints::CheckpointLabel;
use crate::checkpoint::content::FileState;
use crate::checkpoint::delta::{Delta, FileEdit};
use crate::checkpoint::refs;
use crate::checkpoint::restore::RestorePlan;
use crate::checkpoint::undo::Restoration;
use crate::ledger::lines::words::local_time;
use crate::platform::text::joined;
use crate::platform::trace::OrLog;
use crate::report::render::sheet::Sheet;

/// The preview of an undo: the files that it will write, and all that it will not take back.
pub async fn of_undo(label: &CheckpointLabel, change: &Delta, restoration: &Restoration<'_>) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.heading(format!("Undo {}, of {}", name_tasks(label), local_time(label.closed_at)));
    sheet.command("in", &label.root.to_string_lossy());
    list_steps(&mut sheet, &restoration.plan);
    list_limits(&mut sheet, change, restoration);
    note_other_branch(&mut sheet, change).await;
    sheet.blank();
    sheet
}

/// The preview of a redo: the files that it will write.
pub fn of_redo(undo: &CheckpointLabel, plan: &RestorePlan) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.heading(format!("Redo {}", name_tasks(undo)));
    sheet.command("in", &undo.root.to_string_lossy());
    list_steps(&mut sheet, plan);
    sheet
}

/// Names the tasks that a label covers, as in "task 2da5dcc1b16a-1", or "3 tasks, from 2da5dcc1b16a-1 on".
fn name_tasks(label: &CheckpointLabel) -> String {
    match label.earlier_tasks.last() {
        None => format!("task {}", label.task),
        Some(first) => format!("{} tasks, from {first} on", label.earlier_tasks.len() + 1),
    }
}

/// Adds a line for each file that will be restored or deleted, with what becomes of any later edit to it.
fn list_steps(sheet: &mut Sheet, plan: &RestorePlan) {
    for FileEdit { path, after, .. } in &plan.steps.edits {
        let remark = match (plan.merged.contains(path), plan.conflicts.contains(path)) {
            (true, _) => ", keeping your later edit",
            (_, true) => ", losing your later edit",
            _ => "",
        };
        sheet.field(
            if *after == FileState::Absent { "delete" } else { "restore" },
            format!("{}{remark}", path.display()),
        );
    }
}

/// Adds a paragraph for each kind of thing that the undo will not take back, and one for files that may not be the
/// agent's.
fn list_limits(sheet: &mut Sheet, change: &Delta, Restoration { plan, spared, .. }: &Restoration<'_>) {
    let spared = spared.iter().map(|(path, why)| format!("{} ({why})", path.display()));
    let unrestorable = change.edits.iter().filter(|edit| !edit.can_be_restored()).map(FileEdit::with_its_omission);
    let blocked = plan.blocked.iter().map(|path| format!("{} (something else is in its place)", path.display()));
    let steps: HashSet<_> = plan.steps.edits.iter().map(|step| &step.path).collect();
    let is_a_step = |edit: &&FileEdit| steps.contains(&edit.path);
    let unproven = change.edits.iter().filter(|edit| !edit.is_proven).filter(is_a_step).map(|edit| &edit.path);
    let commits = change.commits.iter().map(|id| id.get(..10).unwrap_or(id));
    for (what, list) in [
        ("Left alone", joined(spared, ", ")),
        ("Cannot be restored", joined(unrestorable.chain(blocked), ", ")),
        ("Not proven to be the agent's; a command may have written it, or you", list_paths(unproven)),
        ("The task made commits, which stay", joined(commits, ", ")),
        ("Refs that moved, and stay where they are", joined(change.moved_refs.iter().map(|moved| &moved.name), ", ")),
    ] {
        if !list.is_empty() {
            sheet.blank();
            sheet.paragraph(0, format!("{what}: {list}"));
        }
    }
}

/// Adds a warning if `HEAD` is not where it was when the task ended.
async fn note_other_branch(sheet: &mut Sheet, change: &Delta) {
    let Some(then) = &change.head else { return };
    let Some(now) = refs::head_at(&change.root).await.or_log("cannot tell the branch") else { return };
    if now != *then {
        let [then, now] = [then, &now].map(|head| match head.strip_prefix("refs/heads/") {
            Some(branch) => format!("the branch {branch}"),
            None => format!("the commit {head:.10}"),
        });
        sheet.blank();
        sheet.paragraph(0, format!("The task ended on {then}, and you are now on {now}."));
    }
}

/// Joins paths with commas, for a sentence.
pub fn list_paths<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    joined(paths.map(|path| path.display()), ", ")
}
