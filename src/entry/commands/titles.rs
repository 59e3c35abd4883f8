//! Gives the tasks of a report their titles. We store no prompt, so these are read from Codex's own files each time.

use crate::codex::launch::program::codex_home;
use crate::codex::log::titles::Titles;
use crate::codex::wire::attachments::marked_context;
use crate::history::run::{RunReport, TaskReport};
use crate::history::turns::Turns;
use crate::platform::text::joined;
use crate::platform::trace::OrLog;
use crate::terms::ThreadId;
use crate::terms::secrets::redacted;

const MAX_TITLE_CHARACTERS: usize = 60;

/// Looks up titles for tasks and threads in Codex's home.
pub struct Titler {
    /// Codex's titles, or `None` if its home cannot be found.
    titles: Option<Titles>,
}

impl Titler {
    pub fn open() -> Self {
        Self { titles: codex_home().or_log("cannot find Codex's home").map(|home| Titles::open(&home)) }
    }

    /// Gives each task its thread's title.
    pub fn titled(&self, mut report: RunReport) -> RunReport {
        for task in &mut report.tasks {
            task.title = task.thread().and_then(|thread| self.title(thread));
        }
        report
    }

    /// A thread's title: the name that it was given, or else the start of its first request.
    pub fn title(&self, thread: &ThreadId) -> Option<String> {
        let titles = self.titles.as_ref()?;
        Some(opening_of(&titles.name(thread).or_else(|| titles.opening(thread))?))
    }

    /// Titles each task with the start of its own request, or where Codex's log lacks that, with its thread's title. A
    /// run of one task keeps a name that its thread was given.
    pub fn with_requests(&self, report: RunReport) -> RunReport {
        let mut report = self.titled(report);
        let Ok(mut turns) = codex_home().map(Turns::new) else { return report };
        let is_named =
            |task: &TaskReport| task.thread().and_then(|thread| self.titles.as_ref()?.name(thread)).is_some();
        if matches!(&report.tasks[..], [only] if only.record.id.is_first() && is_named(only)) {
            return report;
        }
        for task in &mut report.tasks {
            if let Some(request) = turns.of(task).and_then(|turn| turn.request.as_deref()) {
                task.title = Some(opening_of(request));
            }
        }
        report
    }
}

/// The start of a request on one line, with secrets redacted, and without what an editor attached.
pub fn opening_of(request: &str) -> String {
    let mut own_words = request.to_owned();
    for span in marked_context(request).into_iter().rev() {
        own_words.replace_range(span, " ");
    }
    // Secrets are redacted first, since cutting the line could leave a part of one that is no longer recognised.
    let line = joined(redacted(&own_words).split_whitespace(), " ");
    match line.char_indices().nth(MAX_TITLE_CHARACTERS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}
