//! How a thread's tool calls have fared, by the wire and by Codex's log, and how those still running are likely to.
//!
//! One tool call can be a *script* that uses several [`tools`], each of which gets a status of its own.
//!
//! To save time, Jev is often asked about the next call while the tools are still running. The state for that is built
//! on a guess at how they will end, and a [`Forecast`] tells afterwards whether the guess was right.

use super::disclosure::Disclosure;
use super::entries::{TranscriptEntry, is_output, split_after_output, split_tail};
use super::transcript::Transcript;
use crate::codex::wire::items::{Item, LoggedOutcome, OutputKey};
use crate::codex::wire::tools;
use crate::terms::PATCH_TOOL;
use crate::terms::protocol::ToolStatus;

/// The assumptions behind a state that was built while tools were still running, to ask Jev ahead of the next call. If
/// the transcript later [fulfils](Transcript::fulfils) them, that state is the real one, and Jev's answer holds.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    /// The transcript's revision when the state was built.
    revision: u64,
    /// How the running tools were assumed to end.
    status: ToolStatus,
    disclosure: Disclosure,
}

impl Transcript {
    /// The forecast that the running tools will end with this status, and that nothing else will change.
    pub fn forecast(&self, status: ToolStatus, disclosure: Disclosure) -> Forecast {
        Forecast { revision: self.revision, status, disclosure }
    }

    /// Whether a forecast has come true: nothing has come since but the tools' results, each with the status that was
    /// assumed, and the disclosure is the same.
    pub fn fulfils(&self, forecast: Forecast, disclosure: Disclosure) -> bool {
        let (answered, results) = split_after_output(&self.entries);
        let (_, output) = split_tail(answered, is_output);
        let as_assumed = |entry: &TranscriptEntry| match &entry.item {
            Item::ToolCall { key, names, .. } => names
                .iter()
                .all(|name| self.status_of(*key, name, results) == Some(assumed(name, names, forecast.status))),
            _ => true,
        };
        forecast.revision == self.revision && forecast.disclosure == disclosure && output.iter().all(as_assumed)
    }

    /// The tool status that the next call will probably bring, if the last one called a tool.
    pub fn likely_status(&self) -> Option<ToolStatus> {
        let mut output = self.items().rev().take_while(|item| item.output_key().is_some());
        output.find_map(|item| match item {
            Item::ToolCall { names, .. }
                if self.logged.is_some() && names.iter().any(|name| tools::is_logged(name)) =>
            {
                Some(ToolStatus::Completed)
            }
            Item::ToolCall { likely, .. } => Some(*likely),
            _ => None,
        })
    }

    /// Takes in how commands and patches fared by Codex's log. One failed command fails all the commands of its tool
    /// call, and a patch has a status of its own.
    pub fn note_logged(&mut self, statuses: impl IntoIterator<Item = LoggedOutcome>) {
        let awaited: Vec<OutputKey> = self.items().rev().map_while(Item::output_key).collect();
        let logged = self.logged.get_or_insert_default();
        for LoggedOutcome { call, is_patch, status } in statuses {
            let of_call = logged.entry(call).or_default();
            let known = if is_patch { &mut of_call.patches } else { &mut of_call.commands };
            *known = known.iter().copied().chain([status]).max_by_key(precedence);
            // A forecast already allows for the status of an awaited tool, so only other statuses void it.
            if !awaited.contains(&call) {
                self.revision += 1;
            }
        }
    }

    /// The status of one tool in a tool call, going by the log and by the entries `after` the call. It is `None` until
    /// the call has a result. A script can also send notes under its id, which have no status.
    pub(super) fn status_of(&self, call: OutputKey, tool: &str, after: &[TranscriptEntry]) -> Option<ToolStatus> {
        let statuses = after.iter().filter_map(|entry| match entry.item {
            Item::ToolOutput { key, status, .. } if key == call => Some(status),
            _ => None,
        });
        let on_the_wire = statuses.max_by_key(precedence)?;
        let logged = self.logged.as_ref().and_then(|logged| logged.get(&call)).copied().unwrap_or_default();
        match (logged.patches, logged.commands) {
            // A script that fails after its patch has landed leaves that patch in place.
            (Some(patches), _) if tool == PATCH_TOOL => Some(patches),
            // A failed patch does not count against the commands in its script.
            (Some(ToolStatus::Failed), Some(commands)) if tools::is_logged(tool) => Some(commands),
            (patches, commands) => patches.into_iter().chain(commands).chain([on_the_wire]).max_by_key(precedence),
        }
    }
}

/// The status to assume for one of `all` the tools in a script, given the status assumed for the script.
///
/// The two are the same, except that a patch is taken to have landed in a failed script that also runs a command. Such
/// a script most often fails in a test after the patch.
pub(super) fn assumed(tool: &str, all: &[String], of_the_script: ToolStatus) -> ToolStatus {
    let has_a_command = all.iter().any(|other| other != PATCH_TOOL && tools::is_logged(other));
    if of_the_script == ToolStatus::Failed && tool == PATCH_TOOL && has_a_command {
        ToolStatus::Completed
    } else {
        of_the_script
    }
}

/// Which of two accounts of one tool call stands: the one with the higher number.
fn precedence(status: &ToolStatus) -> u8 {
    match status {
        ToolStatus::Failed => 2,
        ToolStatus::Completed => 1,
        _ => 0,
    }
}
