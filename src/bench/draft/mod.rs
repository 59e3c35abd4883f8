//! `bench tasks --from-git` drafts a task file from a repository's commits, and tries each task before it keeps it.
//!
//! [`Draft::run`] goes through the commits, newest first:
//!
//! 1. [`commits`] makes a [`BenchTask`] of a commit that changed both code and tests. Its message is the prompt, its
//!    parent the start, its tests the hidden files, and the rest of it the reference fix.
//! 2. [`Draft`] finds the commands that tested the project, and fetched its dependencies, at that commit.
//! 3. [`AcceptanceRunner`] tries the task, which is kept only if its tests fail before the commit and pass with it.
//!
//! No model is called. The result is the text of a file for [`compare`](super::compare).

mod commits;

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use self::commits::CommitHistory;
use super::compare::acceptance::{AcceptanceRunner, TaskSoundness};
use super::compare::tasks::{BenchTask, TaskFile};
use crate::platform::text::counted;
use crate::platform::{console, files, system};
use crate::terms::ecosystems::managers;
use crate::verification::usual_test_command;

/// How many commits in a row may be left out before drafting stops. By then the fault is the machine's or the history's
/// age, and older commits will fare no better.
const MOST_MISSES: usize = 15;

/// The comment at the top of a drafted task file.
const HEADER: &str =
    "# Tasks for `route-codex bench compare`, drafted from commits. Each failed before its commit, and passed with it.
# Read the prompts: a message may give the answer away, or leave out a name that the hidden tests need.
";

/// Drafts a task file from one repository's commits.
pub struct Draft<'a> {
    pub acceptance: &'a AcceptanceRunner,
    /// The repository, or a folder inside it. Only commits that touch this folder are looked at.
    pub folder: &'a Path,
    /// A setup command to use in place of the one that a lock file suggests.
    pub setup: Option<String>,
    /// The most tasks to draft.
    pub limit: usize,
}

impl Draft<'_> {
    /// Drafts the tasks, and gives the text of a task file. It fails if no commit makes a task.
    pub async fn run(&self) -> Result<String> {
        let history = CommitHistory::read(self.folder).await?;
        let mut text = HEADER.to_owned();
        let mut kept = 0;
        let mut misses = 0;
        for commit in &history.commits {
            let Some(mut task) = history.task(commit).await? else { continue };
            if let Err(why) = self.add_commands_and_try(&mut task, &history.subfolder).await {
                console::say(format!("{}: left out: {why:#}", task.id));
                misses += 1;
                if misses == MOST_MISSES {
                    console::say(format!("stopped, because {misses} commits in a row were left out"));
                    break;
                }
                continue;
            }
            let id = task.id.clone();
            let entry = format!("\n{}", toml::to_string(&TaskFile { task: vec![task] })?);
            if (text.len() + entry.len()) as u64 > files::TEXT_LIMIT {
                console::say("stopped, because a task file may hold at most 1 MB");
                break;
            }
            console::say(format!("{id}: {}", TaskSoundness::Sound));
            text += &entry;
            kept += 1;
            misses = 0;
            if kept == self.limit {
                break;
            }
        }
        ensure!(
            kept > 0,
            "no commit in {} makes a task: it has to change both code and test files, and its tests have to fail \
            before it and pass with it; if they need something installed, give --setup",
            self.folder.display()
        );
        console::say(format!("drafted {}; read the prompts before you spend on them", counted(kept, "task")));
        Ok(text)
    }

    /// Gives the task the commands that the project had at the time, and tries it as `--check` would.
    async fn add_commands_and_try(&self, task: &mut BenchTask, subfolder: &Path) -> Result<()> {
        task.setup.clone_from(&self.setup);
        let (check, fetch) = self.commands(task, subfolder).await?;
        task.checks = vec![check];
        task.setup = task.setup.take().or(fetch);
        match self.acceptance.examine(task).await {
            TaskSoundness::Sound => Ok(()),
            soundness => bail!("it {soundness}"),
        }
    }

    /// Finds the command that tests the finished work, and the one that fetches its dependencies, if a lock file in or
    /// above the tested folder suggests one.
    async fn commands(&self, task: &BenchTask, subfolder: &Path) -> Result<(String, Option<String>)> {
        let copy = self.acceptance.prepare(task).await?;
        copy.write_reference().await?;
        copy.write_hidden().await?;
        let check = usual_test_command(&copy.root.join(subfolder)).context("no test command was found")?;
        let tested = check.folder.as_deref().unwrap_or(&copy.root);
        let mut folders = tested.ancestors().take_while(|folder| folder.starts_with(&copy.root));
        let fetch = folders.find_map(|folder| {
            let mut in_use = managers().filter(|manager| folder.join(manager.lock_file).exists());
            Some((folder, in_use.find_map(|manager| manager.fetch_command)?))
        });
        let fetch = fetch.map(|(folder, fetch)| run_from(&copy.root, folder, fetch)).transpose()?;
        Ok((run_from(&copy.root, tested, &check.run)?, fetch))
    }
}

/// Turns a command that belongs in `folder` into one that can be started in `start`, by a relative `cd`. Both folders
/// are in the same repository.
pub(super) fn run_from(start: &Path, folder: &Path, command: &str) -> Result<String> {
    let shared = start.ancestors().find(|above| folder.starts_with(above)).unwrap_or(start);
    let up = start.strip_prefix(shared)?.iter().map(|_| "..".as_ref());
    let way: PathBuf = up.chain(folder.strip_prefix(shared)?).collect();
    Ok(match &*way.to_string_lossy() {
        "" => command.to_owned(),
        way => format!("{} && {command}", system::command_line(["cd", &format!(".{MAIN_SEPARATOR}{way}")])?),
    })
}
