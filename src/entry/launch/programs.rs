//! What a run leaves for a program that started it, and for that program's user.

use std::path::Path;

use anyhow::{Context, Result};

use crate::codex::launch::arguments::Invocation;
use crate::entry::plan::Plan;
use crate::entry::variables;
use crate::history::run::Report;
use crate::ledger::recorder::Recorder;
use crate::ledger::records::{Run, RunRecord};
use crate::ledger::store::Store;
use crate::ledger::turn_log::TurnResult;
use crate::platform::environment::Environment;
use crate::platform::{console, files, foreground};

/// How the TypeScript SDK spells `--json`.
const SDK_SWITCH: &str = "--experimental-json";
const MODEL_NAMED: &str = "not routed, because the program named a model; set ROUTE_CODEX_ROUTE=1 to route all the \
    same, or ROUTE_CODEX_ROUTE=0 to keep the model and drop this note";

/// The SDK shows our stderr to nobody, so this goes to the terminal and the report.
pub fn tell_of_a_named_model(plan: &Plan, recorder: &Recorder) {
    let has_decided = Environment::default().get(variables::ROUTE).is_some();
    if plan.invocation.has(SDK_SWITCH) && plan.names_a_model() && !has_decided && !plan.preferences.is_off() {
        recorder.notice(MODEL_NAMED);
        foreground::write_past_stderr(&format!("route-codex: {MODEL_NAMED}\n"));
    }
}

/// Whether turns are to follow Codex's own events on stdout.
pub fn wants_exec_events(plan: &Plan) -> bool {
    plan.preferences.flags.turn_events && prints_json(&plan.invocation)
}

fn prints_json(invocation: &Invocation) -> bool {
    invocation.has("--json") || invocation.has(SDK_SWITCH)
}

/// Puts an answer where `exec` puts the agent's last message. Among JSON events it has been given already.
pub fn deliver_answer(answer: &str, invocation: &Invocation) -> Result<()> {
    if !prints_json(invocation) {
        console::bytes(format!("{answer}\n").as_bytes())?;
    }
    invocation.answer_file.as_ref().map_or(Ok(()), |file| files::write_output(file, answer))
}

pub fn print_events(turns: &[TurnResult]) -> Result<()> {
    turns.iter().try_for_each(|turn| console::out(turn.line()?))
}

/// An app-server keeps no records in memory, so its report is read back from the store.
pub fn write_report(file: &Path, run: RunRecord, kept: Option<Run>, store: &Path) -> Result<()> {
    let stored = || Store::open(store)?.by_prefix(&run.id);
    let whole = kept.map_or_else(stored, Ok).with_context(|| format!("{} was not written", file.display()))?;
    files::write_output(file, serde_json::to_string_pretty(&Report::from(Run { record: run, ..whole }))? + "\n")
}
