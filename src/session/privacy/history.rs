//! What a thread did before this process met it, going by our marks and by Codex's logs.
//!
//! A *mark* is an empty file which says that a thread once proved private. A thread's *kin* are its sub-agents and the
//! thread that it was forked from, and it is private if any of them is.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_128;

use super::places::PathInspector;
use crate::codex::log::{EntryKind, Log, LogFiles};
use crate::codex::wire::items::Item;
use crate::conversation::PrivacyContext;
use crate::platform::files;
use crate::routing::deny::PrivacyRefusal;
use crate::routing::disclosure::Disclosure;
use crate::session::project::Projects;
use crate::terms::ThreadId;

/// Tells whether a thread or its kin touched a denied path in the past, and marks the threads that prove private. It
/// keeps the list of Codex's logs, so one value should serve for many threads.
pub struct PastInspector<'a> {
    projects: &'a Projects,
    logs: OnceCell<LogFiles>,
    /// Which thread spawned which. Learning that opens every log, so it waits until a thread is seen to have spawned
    /// another.
    spawns: OnceCell<Vec<Spawned>>,
}

/// A thread, and a sub-agent that it spawned.
struct Spawned {
    parent: ThreadId,
    child: ThreadId,
}

impl<'a> PastInspector<'a> {
    pub fn new(projects: &'a Projects) -> Self {
        Self { projects, logs: OnceCell::new(), spawns: OnceCell::new() }
    }

    /// Marks a thread as private for good.
    pub(super) fn mark(&self, thread: &ThreadId) -> Result<()> {
        // The empty id stands for all calls that name no thread, and those have nothing in common.
        if thread.as_str().is_empty() { Ok(()) } else { files::write_private(&self.mark_file(thread), "") }
    }

    fn mark_file(&self, thread: &ThreadId) -> PathBuf {
        self.projects.private_threads.join(format!("{:032x}", xxh3_128(thread.as_str().as_bytes())))
    }

    /// Inspects a thread's past. It shares the privacy of its sub-agents, and of the thread that it was forked from.
    pub(super) fn inspect(&self, thread: &ThreadId, inspector: &mut PathInspector) -> Result<(), PrivacyRefusal> {
        self.inspect_family(thread, &self.logs().of(thread), inspector)
    }

    /// What Jev may be shown of a past thread, whose log is in these files.
    pub fn disclosure_of(&self, thread: &ThreadId, files: &[PathBuf]) -> Result<Disclosure, PrivacyRefusal> {
        let mut inspector = PathInspector::new(self.projects, PrivacyContext::default())?;
        self.inspect_family(thread, files, &mut inspector)?;
        Ok(inspector.cleared()?.disclosure)
    }

    fn inspect_family(
        &self,
        thread: &ThreadId,
        files: &[PathBuf],
        inspector: &mut PathInspector,
    ) -> Result<(), PrivacyRefusal> {
        let mut seen = HashSet::from([thread.to_owned()]);
        let mut waiting = self.inspect_alone(thread, files, inspector)?;
        while let Some(kin) = waiting.pop() {
            if seen.insert(kin.clone()) {
                waiting.extend(self.inspect_alone(&kin, &self.logs().of(&kin), inspector)?);
            }
        }
        Ok(())
    }

    /// Inspects one thread's own log, and gives the threads whose privacy it shares.
    fn inspect_alone(
        &self,
        thread: &ThreadId,
        files: &[PathBuf],
        inspector: &mut PathInspector,
    ) -> Result<Vec<ThreadId>, PrivacyRefusal> {
        if self.mark_file(thread).exists() {
            return Err(PrivacyRefusal::Denied);
        }
        let Some(file) = files.first() else { return Ok(Vec::new()) };
        let unreadable = || PrivacyRefusal::InDoubt(format!("Jev is not asked: {} cannot be read", file.display()));
        let mut log = Log::open(files.into()).ok_or_else(unreadable)?;
        if log.is_from_editor {
            inspector.note_editor();
        }
        let mut cwd = log.cwd.clone().ok_or_else(unreadable)?;
        inspector.enter(&cwd)?;
        let mut has_spawned = false;
        while let Some(entry) = log.next() {
            if let Some(folder) = log.cwd.as_ref().filter(|folder| **folder != cwd) {
                cwd.clone_from(folder);
                inspector.enter(&cwd)?;
            }
            if let EntryKind::Item(json) = entry.kind {
                inspector.check_item(&json)?;
                has_spawned |= json.contains("spawn_agent") && matches!(Item::parse(&json), Item::ToolCall { .. });
            }
        }
        if log.has_failed() {
            return Err(unreadable());
        }
        let children = if has_spawned { self.children_of(thread) } else { Vec::new() };
        Ok(log.forked_from.into_iter().chain(children).collect())
    }

    fn logs(&self) -> &LogFiles {
        self.logs.get_or_init(|| LogFiles::list(&self.projects.codex_home))
    }

    fn children_of(&self, thread: &ThreadId) -> Vec<ThreadId> {
        let spawned = |log: Log| Some(Spawned { parent: log.parent?, child: log.id });
        let spawns = self.spawns.get_or_init(|| {
            self.logs().all().iter().filter_map(|file| spawned(Log::open(vec![file.clone()])?)).collect()
        });
        spawns.iter().filter(|spawned| spawned.parent == *thread).map(|spawned| spawned.child.clone()).collect()
    }
}
