//! Gives the tasks of a report the titles of their threads.

use crate::codex::launch::program::codex_home;
use crate::codex::log::titles::Titles;
use crate::history::run::Report;
use crate::platform::text::joined;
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

    pub fn title(&self, thread: &str) -> Option<String> {
        let titles = self.titles.as_ref()?;
        let whole = titles.name(thread).or_else(|| titles.opening(thread))?;
        // Before it is cut, which could leave a part of a secret that is no longer recognised.
        let line = joined(redacted(&whole).split_whitespace(), " ");
        Some(match line.char_indices().nth(MOST_CHARACTERS) {
            Some((end, _)) => format!("{}…", line[..end].trim_end()),
            None => line,
        })
    }
}
