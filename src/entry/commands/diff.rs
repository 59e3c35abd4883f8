//! `diff` prints a task's change as a patch.

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use clap::Args;

use super::project_checkpoints::{ProjectCheckpoints, SelectedTasks};
use crate::checkpoint::delta::FileEdit;
use crate::checkpoint::git::RepositoryLayout;
use crate::checkpoint::patch::{PatchForm, patch};
use crate::checkpoint::series::Series;
use crate::platform::home::{Home, ScratchFolder};
use crate::platform::text::printable;
use crate::platform::trace::OrLog;
use crate::platform::{console, token};

/// The arguments of `diff`.
#[derive(Debug, Args)]
pub struct DiffArguments {
    /// A task, as `route-codex log` names it, such as 2da5dcc1b16a-1; add .1 for its first attempt alone [default: the latest here that changed a file]
    id: Option<String>,
    /// That task and all later ones in this project, as one patch
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    since: Option<String>,
    /// Only count the lines
    #[arg(long)]
    stat: bool,
}

/// Runs `diff`. A terminal gets the patch in colour, through the pager, and anything else gets its exact bytes.
pub async fn diff(home: &Home, DiffArguments { id, since, stat }: DiffArguments) -> Result<()> {
    let project = ProjectCheckpoints::open(home)?;
    if id.is_none()
        && let Some(task) = project.task_at_work_here()?
    {
        console::say(format!("task {task} is still at work, so this is the last checkpoint before now"));
    }
    let SelectedTasks { label, series: Series { delta, entangled } } = match (&since, &id) {
        (Some(first), _) => project.since(first)?,
        (_, Some(id)) => project.alone(project.named(id)?)?,
        _ => project.alone(project.latest()?)?,
    };
    for path in entangled {
        console::say(format!("{} was edited between the tasks, and the patch holds that edit too", path.display()));
    }
    if project.all.is_undone(&label.task)? {
        console::say(format!("task {} has been undone; this is what it had changed", label.task));
    }
    let (mut restorable, unrestorable): (Vec<_>, Vec<_>) = delta.edits.into_iter().partition(FileEdit::can_be_restored);
    // A path outside the project or in `.git` would make `git apply` refuse the whole patch, so such paths are left out
    // unless the patch is only to be read.
    let is_to_apply = !stat && !console::is_a_terminal();
    let is_outside = |edit: &mut FileEdit| edit.path.is_absolute() || edit.path.iter().any(|name| name == ".git");
    let outside: Vec<_> = restorable.extract_if(.., |edit| is_to_apply && is_outside(edit)).collect();
    let scratch = ScratchFolder::create(home, &token::short_id())?;
    let layout = RepositoryLayout::of(&label.root).await.or_log("cannot tell how the repository names its objects");
    let patch =
        patch(&restorable, if stat { PatchForm::Stat } else { PatchForm::ToApply(layout.as_ref()) }, scratch.path())
            .await?;
    if console::is_a_terminal() {
        console::page(&String::from_utf8_lossy(&patch).lines().map(coloured).collect::<String>())?;
    } else {
        console::bytes(&patch)?;
    }
    for edit in outside {
        console::say(format!("not in the patch: {} (outside the project)", edit.path.display()));
    }
    for edit in unrestorable {
        console::say(format!("not in the patch: {}", edit.with_its_omission()));
    }
    Ok(())
}

/// Colours one line of a patch. Its text is made printable, because a file's own escape codes must not reach the
/// terminal.
fn coloured(line: &str) -> String {
    let style = match line.as_bytes() {
        _ if ["diff ", "+++ ", "--- "].iter().any(|header| line.starts_with(header)) => Style::new().bold(),
        [b'@', ..] => AnsiColor::Cyan.on_default(),
        [b'+', ..] => AnsiColor::Green.on_default(),
        [b'-', ..] => AnsiColor::Red.on_default(),
        _ => Style::new(),
    };
    format!("{style}{}{style:#}\n", line.split('\t').map(printable).collect::<Vec<_>>().join("\t"))
}
