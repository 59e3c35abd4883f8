//! Makes tasks from the user's own past: each is the first request of a session, on the commit that the
//! session started from.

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
use crate::routing::disclosure::{Disclosure, DisclosureFilter, Said};
use crate::session::privacy::PastInspector;
use crate::session::project::Projects;
use crate::terms::protocol::Content;
use crate::terms::{PATCH_TOOL, ThreadId, Usage, secrets};
use crate::verification::usual_test_command;

/// The comment at the top of a task file that is made from past requests.
pub const HEADER: &str =
    "# Tasks for `route-codex bench compare`, from your own past requests. A judge grades them.\n\n";

/// Draws tasks for a comparison, at random, from the requests that the user has made in Codex's logged sessions.
pub struct PastRequests<'a> {
    /// The source of Codex's home, and of each project's checks and privacy rules.
    pub projects: &'a Projects,
    /// The seed of the random draw.
    pub seed: u64,
    /// The most tasks to draw.
    pub limit: usize,
}

/// What a session's log says of its first turn.
#[derive(Default)]
struct FirstTurn {
    /// What the user said before the first answer.
    said: Vec<Said>,
    /// The instructions from `AGENTS.md` files that came with the turn.
    agents_md: Vec<std::sync::Arc<str>>,
    /// Whether the request came with an image, or with data on stdin.
    is_more_than_words: bool,
    has_patched: bool,
    /// The usage of each call of the turn.
    calls: Vec<Usage>,
}

impl PastRequests<'_> {
    /// Draws tasks at random, in an order that depends only on the seed and each session's id. If `drawn_before` names
    /// the tasks of a comparison that is being resumed, it draws just those, and fails if one is missing.
    pub async fn draw(&self, drawn_before: &[String]) -> Result<Vec<BenchTask>> {
        let (mut threads, _) = LoggedThread::all_in(&self.projects.codex_home);
        threads.retain(|thread| drawn_before.is_empty() || drawn_before.contains(&task_name(&thread.id)));
        threads.sort_by_key(|thread| xxh3_64_with_seed(thread.id.as_str().as_bytes(), self.seed));
        let past = PastInspector::new(self.projects);
        let mut tasks = Vec::new();
        for thread in &threads {
            tasks.extend(self.task_of(thread, &past).await);
            if tasks.len() == self.limit {
                break;
            }
        }
        ensure!(
            tasks.len() >= drawn_before.len(),
            "a session of this comparison is gone, or has become private; --fresh starts again"
        );
        ensure!(
            !tasks.is_empty(),
            "no past session makes a task: its first request has to have changed files, at a commit that is still \
             there, and not be private; `route-codex bench tasks` has other tasks"
        );
        Ok(tasks)
    }

    /// Makes a judged task of a session's first request.
    ///
    /// The session must be the user's own, no fork, never private, and begun at a commit that is still there. The
    /// request must be only words, hold no secret, and have led to a patch. `None` otherwise.
    async fn task_of(&self, thread: &LoggedThread, past: &PastInspector<'_>) -> Option<BenchTask> {
        let log = Log::open(thread.files.clone())?;
        if log.origin != ThreadOrigin::User || log.forked_from.is_some() {
            return None;
        }
        let (commit, folder) = (log.commit.clone()?, log.cwd.as_ref()?.real_path().ok()?);
        let root = project_root(&folder);
        if !is_repository(root) {
            return None;
        }
        let inner = folder.strip_prefix(root).ok()?;
        // An editor's attachments are not the user's words, and would reach Jev as if they were.
        let disclosure = if log.is_from_editor { Disclosure::ProseFromEditor } else { Disclosure::Prose };
        let turn = FirstTurn::of(log);
        if !turn.has_patched || turn.is_more_than_words {
            return None;
        }
        let words = DisclosureFilter::new(disclosure, turn.agents_md.iter().map(|text| &**text)).shown(&turn.said);
        let prompt = joined(words.iter().filter_map(Content::as_text), "\n\n");
        if prompt.trim().is_empty() || secrets::holds_secret(&prompt) {
            return None;
        }
        let start = format!("{commit}:{}", inner.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"));
        let start_exists = run_in(root, &["cat-file", "-e", "--end-of-options", &start]).await.is_ok();
        if !start_exists || past.disclosure_of(&thread.id, &thread.files).is_err() {
            return None;
        }
        Some(BenchTask {
            id: task_name(&thread.id),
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

    /// The checks for a task that starts in `folder`: the project's own, or else its usual tests.
    fn checks_in(&self, folder: &Path) -> Vec<String> {
        let mut checks = self.projects.at(folder).map(|rules| rules.checks).unwrap_or_default();
        if checks.is_empty() {
            checks.extend(usual_test_command(folder));
        }
        checks.iter().filter_map(|check| run_from(folder, check.folder.as_deref()?, &check.run).ok()).collect()
    }
}

/// Names a task by the end of its session's id, since the start of an id is only the time.
fn task_name(thread: &ThreadId) -> String {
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
                    // In older logs, the tool's name is the only sign of a patch.
                    Item::ToolCall { names, .. } => {
                        turn.has_patched |= names.iter().any(|name| name == PATCH_TOOL);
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
