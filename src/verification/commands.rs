//! The commands behind a piece of work. They show what no diff does, such as a push or a migration.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::codex::log::{EntryKind, Executed, LogEntry, ToolWork};
use crate::platform::text::shortened;
use crate::terms::secrets;

const BYTES_IN_ALL: usize = 60_000;
const MOST_BYTES_EACH: usize = 4_000;
const LEAST_BYTES_EACH: usize = 120;

/// The agent's and its sub-agents', in order. Absent unless Codex's logs hold them all.
#[derive(Default)]
pub struct Commands(Option<Vec<Executed>>);

impl Commands {
    pub fn among(entries: Option<Vec<LogEntry>>) -> Self {
        let command = |entry: LogEntry| match entry.kind {
            EntryKind::ToolEnded { work: ToolWork::Command(executed), .. } => Some(executed),
            _ => None,
        };
        Self(entries.map(|entries| entries.into_iter().filter_map(command).collect()))
    }

    /// Running the same again adds nothing to these.
    pub fn distinct(&self) -> BTreeSet<(&str, Option<i32>)> {
        self.0.iter().flatten().map(|executed| (executed.script.as_str(), executed.exit_code)).collect()
    }

    /// Many commands are each cut shorter, so that none has to be left out.
    pub fn for_the_judge(&self) -> Value {
        let Some(all) = &self.0 else { return Value::Null };
        let room = (BYTES_IN_ALL / all.len().max(1)).clamp(LEAST_BYTES_EACH, MOST_BYTES_EACH);
        let shown = |executed: &Executed| {
            // Masked first: a credential that is cut in two would no longer be recognised.
            json!({"command": shortened(&secrets::redacted(&executed.script), room), "exit_code": executed.exit_code})
        };
        all.iter().map(shown).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_commands_hides_none_of_them() {
        let executed = |script: String| Executed { script, exit_code: Some(0), seems_to_read: false };
        let mut all: Vec<_> = (0..400).map(|_| executed("echo and so on; ".repeat(500))).collect();
        all.insert(200, executed("git push".into()));
        let shown = Commands(Some(all)).for_the_judge();
        assert_eq!(shown[200]["command"], "git push");
        assert!(shown.to_string().len() < 2 * BYTES_IN_ALL);
    }
}
