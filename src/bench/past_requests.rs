//! Tasks from the user's own past: the first request of a session, on the commit that it started from.

use std::path::Path;

use anyhow::{Result, ensure};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::compare::tasks::BenchTask;
use super::draft::run_from;
use crate::checkpoint::git::run_in;
use crate::codex::launch::config::{is_repository, project_root};
use crate::codex::log::{EntryKind, Log, LoggedThread, ThreadOrigin, ToolWork};
use crate::codex::wire::items::Item;
use crate::platform::files::RealPath;
use crate::platform::text::joined;
use crate::routing::disclosure::{Disclosure, Filter, Said};
use crate::session::privacy::Histories;
use crate::session::project::Projects;
use crate::terms::protocol::Content;
use crate::terms::{ThreadId, Usage, secrets};
use crate::verification::usual_test_command;

pub const HEADER: &str =
    "# Tasks for `route-codex bench compare`, from your own past requests. A judge grades them.\n\n";

pub struct PastRequests<'a> {
    pub projects: &'a Projects,
    pub seed: u64,
    pub limit: usize,
}

#[derive(Default)]
struct FirstTurn {
    said: Vec<Said>,
    agents_md: Vec<std::sync::Arc<str>>,
    /// Whether the request came with an image, or with data on stdin.
    is_more_than_words: bool,
    has_patched: bool,
    calls: Vec<Usage>,
}

impl PastRequests<'_> {
    /// At random, by nothing but the seed and the session's id. If `drawn` names any, just those.
    pub async fn draw(&self, drawn: &[String]) -> Result<Vec<BenchTask>> {
        let (mut threads, _) = LoggedThread::all_in(&self.projects.codex_home);
        threads.retain(|thread| drawn.is_empty() || drawn.contains(&task_id(&thread.id)));
        threads.sort_by_key(|thread| xxh3_64_with_seed(thread.id.as_str().as_bytes(), self.seed));
        let histories = Histories::new(self.projects);
        let mut tasks = Vec::new();
        for thread in &threads {
            tasks.extend(self.task_of(thread, &histories).await);
            if tasks.len() == self.limit {
                break;
            }
        }
        ensure!(
            tasks.len() >= drawn.len(),
            "a session of this comparison is gone, or has become private; --fresh starts again"
        );
        ensure!(
            !tasks.is_empty(),
            "no past session makes a task: its first request has to have changed files, at a commit that is still \
             there, and not be private; `route-codex bench tasks` has other tasks"
        );
        Ok(tasks)
    }

    async fn task_of(&self, thread: &LoggedThread, histories: &Histories<'_>) -> Option<BenchTask> {
        let log = Log::open(thread.files.clone())
            .filter(|log| log.origin == ThreadOrigin::User && log.forked_from.is_none())?;
        let (commit, folder) = (log.commit.clone()?, log.cwd.as_ref()?.real_path().ok()?);
        let root = Some(project_root(&folder)).filter(|root| is_repository(root))?;
        let inner = folder.strip_prefix(root).ok()?;
        // An editor's attachments are not the user's words, and would reach Jev as if they were.
        let disclosure = if log.is_from_editor { Disclosure::ProseFromEditor } else { Disclosure::Prose };
        let turn = Some(FirstTurn::of(log)).filter(|turn| turn.has_patched && !turn.is_more_than_words)?;
        let words = Filter::new(disclosure, turn.agents_md.iter().map(|text| &**text)).shown(&turn.said);
        let prompt = joined(words.iter().filter_map(Content::as_text), "\n\n");
        if prompt.trim().is_empty() || secrets::holds_secret(&prompt) {
            return None;
        }
        let start = format!("{commit}:{}", inner.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"));
        run_in(root, &["cat-file", "-e", "--end-of-options", &start]).await.ok()?;
        histories.disclosure_of(&thread.id, &thread.files).ok()?;
        Some(BenchTask {
            id: task_id(&thread.id),
            prompt,
            repository: Some(root.to_str()?.into()),
            commit: Some(commit),
            folder: Some(inner.to_owned()).filter(|inner| inner != Path::new("")),
            checks: self.checks_in(&folder),
            judged: true,
            logged_calls: turn.calls,
            ..BenchTask::default()
        })
    }

    /// The project's own, or else its usual tests.
    fn checks_in(&self, folder: &Path) -> Vec<String> {
        let mut checks = self.projects.at(folder).map(|rules| rules.checks).unwrap_or_default();
        if checks.is_empty() {
            checks.extend(usual_test_command(folder));
        }
        checks.iter().filter_map(|check| run_from(folder, check.folder.as_deref()?, &check.run).ok()).collect()
    }
}

/// The end of a session's id, since its start is only the time.
fn task_id(thread: &ThreadId) -> String {
    thread.as_str().rsplit('-').next().unwrap_or_default().to_owned()
}

impl FirstTurn {
    fn of(log: Log) -> Self {
        let mut turn = Self::default();
        let mut is_answered = false;
        for entry in log {
            match entry.kind {
                EntryKind::TurnBegins(_) if is_answered => break,
                EntryKind::Call { usage, .. } => turn.calls.push(usage),
                EntryKind::ToolEnded { work: ToolWork::Patch(_), .. } => turn.has_patched = true,
                EntryKind::Item(json) => match Item::parse(&json) {
                    Item::User { words, piped, media, .. } if !is_answered => {
                        turn.is_more_than_words |= piped.is_some() || !media.is_empty();
                        turn.said.extend(Said::in_message(&words));
                    }
                    Item::Context { agents_md, .. } => turn.agents_md.extend(agents_md),
                    // Older logs have no other word of a patch.
                    Item::ToolCall { names, .. } => {
                        turn.has_patched |= names.iter().any(|name| name == "apply_patch");
                        is_answered = true;
                    }
                    item => is_answered |= item.output_key().is_some(),
                },
                _ => {}
            }
        }
        turn
    }
}
