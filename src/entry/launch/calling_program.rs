//! What a run does for a script or an SDK that started it: events on stdout, the answer, the report's file, and a note
//! for its user.

use std::path::Path;

use anyhow::{Context, Result};

use crate::codex::launch::arguments::Invocation;
use crate::entry::plan::Plan;
use crate::entry::variables::Variables;
use crate::history::run::RunReport;
use crate::ledger::recorder::Recorder;
use crate::ledger::records::{Run, RunRecord};
use crate::ledger::store::Store;
use crate::ledger::turn_log::TurnResult;
use crate::platform::{console, files, foreground};

/// How the TypeScript SDK spells `--json`.
const SDK_SWITCH: &str = "--experimental-json";
const MODEL_NAMED: &str = "not routed, because the program named a model; set ROUTE_CODEX_ROUTE=1 to route all the \
    same, or ROUTE_CODEX_ROUTE=0 to keep the model and drop this note";

/// Tells the user that nothing is routed because a program on the TypeScript SDK named a model. The SDK shows our
/// stderr to nobody, so the note goes straight to the terminal, and into the report.
pub fn tell_of_a_named_model(plan: &Plan, recorder: &Recorder) {
    let sdk_named_a_model = plan.invocation.has(SDK_SWITCH) && plan.names_a_model();
    let user_has_decided = Variables::of_this_process().route_is_decided();
    if sdk_named_a_model && !user_has_decided && !plan.preferences.is_off() {
        recorder.notice(MODEL_NAMED);
        foreground::write_past_stderr(&format!("route-codex: {MODEL_NAMED}\n"));
    }
}

/// Whether each turn's result is to follow Codex's own JSON events on stdout, as `--turn-events` asks.
pub fn wants_exec_events(plan: &Plan) -> bool {
    plan.preferences.flags.turn_events && prints_json(&plan.invocation)
}

fn prints_json(invocation: &Invocation) -> bool {
    invocation.has("--json") || invocation.has(SDK_SWITCH)
}

/// Puts an answer where `exec` puts the agent's last message: on stdout, and in the file for that if one was named.
/// Stdout is skipped if it carries JSON events, which have held the answer already.
pub fn deliver_answer(answer: &str, invocation: &Invocation) -> Result<()> {
    if !prints_json(invocation) {
        console::bytes(format!("{answer}\n").as_bytes())?;
    }
    invocation.answer_file.as_ref().map_or(Ok(()), |file| files::write_output(file, answer))
}

/// Prints each turn's result as a line of JSON.
pub fn print_events(turns: &[TurnResult]) -> Result<()> {
    turns.iter().try_for_each(|turn| console::out(turn.line()?))
}

/// Writes the file of `--report-json`. `run` is the run's final record, and `kept` has its tasks and calls, if they
/// were kept in memory. An app-server's are not, so they are read back from the store.
pub fn write_report(file: &Path, run: RunRecord, kept: Option<Run>, store: &Path) -> Result<()> {
    let stored = || Store::open(store)?.by_prefix(run.id.as_str());
    let whole = kept.map_or_else(stored, Ok).with_context(|| format!("{} was not written", file.display()))?;
    files::write_output(file, serde_json::to_string_pretty(&RunReport::from(Run { record: run, ..whole }))? + "\n")
}
