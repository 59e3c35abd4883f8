//! Gives the tasks of a report the titles of their threads.

use crate::codex::launch::program::codex_home;
use crate::codex::log::titles::Titles;
use crate::codex::wire::attachments::marked_context;
use crate::history::run::{Report, TaskReport};
use crate::history::turns::Turns;
use crate::platform::text::joined;
use crate::terms::ThreadId;
use crate::terms::secrets::redacted;

const MOST_CHARACTERS: usize = 60;

pub struct Titler {
    titles: Option<Titles>,
}

impl Titler {
    pub fn open() -> Self {
        Self { titles: codex_home().ok().map(|home| Titles::open(&home)) }
    }

    pub fn titled(&self, mut report: Report) -> Report {
        for task in &mut report.tasks {
            task.title = task.thread().and_then(|thread| self.title(thread));
        }
        report
    }

    pub fn title(&self, thread: &ThreadId) -> Option<String> {
        let titles = self.titles.as_ref()?;
        Some(opening_of(&titles.name(thread).or_else(|| titles.opening(thread))?))
    }

    /// Gives each task the start of its own request, and where Codex's log lacks that, its thread's title. A run of one
    /// task keeps a name that its thread was given.
    pub fn with_requests(&self, report: Report) -> Report {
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

/// The start of a request on one line, without what an editor attached.
pub fn opening_of(request: &str) -> String {
    let mut own_words = request.to_owned();
    marked_context(request).into_iter().rev().for_each(|span| own_words.replace_range(span, " "));
    // This comes before the cut, which could leave a part of a secret that is no longer recognised.
    let line = joined(redacted(&own_words).split_whitespace(), " ");
    match line.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}
