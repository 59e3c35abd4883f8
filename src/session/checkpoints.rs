//! Noticing that a turn has ended, and seeing its checkpoint closed.

use std::sync::Arc;
use std::time::Duration;

use super::driver::Session;
use crate::conversation::{Closing, ConversationId, Event, TaskNumber};

/// Sooner than anyone can edit a file after pressing Esc.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

impl Session {
    pub(super) fn close_checkpoint(self: &Arc<Self>, id: &ConversationId, closing: Closing) {
        let (session, id, task) = (self.clone(), id.clone(), closing.task);
        let closed = self.services().examiner.starts.close(closing);
        self.open_checkpoints.spawn(async move {
            session.handle(&id, Event::CheckpointClosed { task, closed: closed.await });
        });
    }

    pub(super) fn watch_logs(self: &Arc<Self>, id: &ConversationId, task: TaskNumber) {
        let (session, id) = (self.clone(), id.clone());
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(WATCH_INTERVAL).await;
                let Some(threads) = session.conversations.lock().logs_to_watch(&id, task) else { return };
                for thread in threads {
                    session.command_logs.follow(&thread);
                    session.read_log(&id, &thread).await;
                }
            }
        });
    }

    pub(super) async fn close_all_checkpoints(self: &Arc<Self>) {
        let open = self.conversations.lock().ids();
        for id in open {
            self.handle(&id, Event::RunEnded);
        }
        self.open_checkpoints.close();
        self.open_checkpoints.wait().await;
    }
}
