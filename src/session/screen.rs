//! What the terminal is told of a thread: in the footer, and at the end.

use super::driver::Session;
use crate::platform::blocking;
use crate::platform::text::counted;
use crate::terms::ThreadId;

impl Session {
    pub async fn footer_line(&self, thread: &ThreadId, is_idle: bool) -> Option<String> {
        let wish = self.services().switches.pin_left().await;
        let (count, id) = (self.services().reverted_tasks.clone(), thread.to_owned());
        let reverted = if is_idle { blocking::call(move || count(&id)).await.unwrap_or(0) } else { 0 };
        if reverted > 0 {
            return Some(format!(
                "{} still in your files: !route-codex undo --reverted --yes",
                counted(reverted, "reverted turn")
            ));
        }
        let progress = self.conversations.lock().progress(thread, is_idle, wish.as_ref())?;
        self.recorder.footer_line(&progress)
    }

    /// The latest of the user's threads that Codex has kept.
    pub async fn thread_to_resume(&self) -> Option<ThreadId> {
        let recent = self.conversations.lock().recent_threads().to_vec();
        self.command_logs.first_with_a_log(recent).await
    }
}
