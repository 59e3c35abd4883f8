//! A thread that an editor or a program opened: its folder, and whether its model was chosen.

use std::path::PathBuf;

use super::context::Context;
use super::messages::{ClientThread, Project, TaskNumber};
use super::state::Conversation;
use crate::codex::launch::arguments::Interface;
use crate::ledger::records::{CallRecord, Record};
use crate::terms::{CallKind, Reason};

/// Codex can be told to leave the folder out of what it sends, and then the client's word stands in.
pub fn or_clients(folders: Vec<PathBuf>, client: Option<&ClientThread>) -> Vec<PathBuf> {
    if folders.is_empty() { client.iter().map(|client| client.folder.clone()).collect() } else { folders }
}

impl Conversation {
    /// An editor sends whatever its picker shows, so only a pair other than the default is a mandate.
    pub(super) fn heed_client(&mut self, project: &Project, context: &Context<'_>) {
        let Some(client) = &self.client else { return };
        let rules = context.rules;
        self.mandates.not_chosen(&project.model.clone().over(&rules.default_model).pair(&rules.catalog));
        self.mandates.allow_change(client.names_a_model && !rules.routes_named_models);
    }

    /// Codex warms a thread before its first turn, when the newest task is another thread's.
    pub(super) fn record_call(&mut self, number: u32, mut call: CallRecord, context: &mut Context<'_>) {
        let is_prewarm = call.kind == CallKind::Prewarm && call.reason != Some(Reason::Verification);
        if is_prewarm && context.rules.interface == Interface::AppServer {
            let Some(task) = &self.task else { return self.early_calls.push((number, call)) };
            call.task = task.id.0;
        }
        context.record(Record::Call(number, call));
    }

    /// With no task of their own thread's, they count toward the one that was newest.
    pub(super) fn record_early_calls(&mut self, task: Option<TaskNumber>, context: &mut Context<'_>) {
        for (number, call) in std::mem::take(&mut self.early_calls) {
            context.record(Record::Call(number, CallRecord { task: task.map_or(call.task, |task| task.0), ..call }));
        }
    }
}
