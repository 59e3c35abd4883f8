//! `diff`: a task's change, as a patch.

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use clap::Args;

use super::checkpoints::Here;
use crate::platform::home::{Home, Scratch};
use crate::platform::text::printable;
use crate::platform::{console, token};
use crate::snapshot::delta::Edit;
use crate::snapshot::patch::{Form, patch};

#[derive(Debug, Args)]
pub struct DiffArguments {
    /// A task's, such as 2da5dcc1b16a-1, or with .1 its first attempt's [default: the latest here that changed a file]
    id: Option<String>,
    /// Only count the lines
    #[arg(long)]
    stat: bool,
}

pub async fn diff(home: &Home, DiffArguments { id, stat }: DiffArguments) -> Result<()> {
    let here = Here::open(home)?;
    if id.is_none()
        && let Some(task) = here.task_at_work_here()?
    {
        console::say(format!("task {task} is still at work, so this is the last checkpoint before now"));
    }
    let (_, delta) = here.attempt(id.as_deref())?;
    let (known, unknown): (Vec<_>, Vec<_>) = delta.edits.into_iter().partition(Edit::can_be_restored);
    let scratch = Scratch::create(home, &token::short_id())?;
    let patch = patch(&known, if stat { Form::Stat } else { Form::ToApply }, scratch.path()).await?;
    if console::is_a_terminal() {
        console::page(&String::from_utf8_lossy(&patch).lines().map(coloured).collect::<String>())?;
    } else {
        console::bytes(&patch)?;
    }
    for edit in unknown {
        console::say(format!("not in the patch: {}", edit.with_its_omission()));
    }
    Ok(())
}

/// A file's own escape codes must not reach the terminal.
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
