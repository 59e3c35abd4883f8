//! The turns of a thread: what each was asked, and whether Codex has since taken it back.

use std::path::PathBuf;

use super::entry::EntryKind;
use super::reader::Log;
use crate::terms::TurnId;

/// One turn, as its thread's log tells of it.
pub struct LoggedTurn {
    pub id: TurnId,
    /// The user's first words in it.
    pub request: Option<String>,
    /// Whether the conversation was reverted to before it, as by Esc-Esc. Codex leaves the files as they are.
    pub is_reverted: bool,
    first_line: Option<u64>,
}

impl LoggedTurn {
    /// Takes a thread's files, and gives its turns oldest first.
    pub fn all_in(files: Vec<PathBuf>) -> Vec<Self> {
        let Some(mut log) = Log::open(files) else { return Vec::new() };
        log.reads_only_usage = true;
        let mut turns: Vec<Self> = Vec::new();
        while let Some(entry) = log.next() {
            match (entry.kind, turns.last_mut()) {
                (EntryKind::TurnBegins(id), _) => {
                    turns.push(Self { id, request: None, is_reverted: false, first_line: log.ordinal() });
                }
                (EntryKind::Request(words), Some(turn)) => turn.request = turn.request.take().or(Some(words)),
                (EntryKind::Reverted(line), _) => {
                    turns.iter_mut().for_each(|turn| turn.is_reverted |= turn.first_line >= Some(line));
                }
                _ => {}
            }
        }
        turns
    }
}
