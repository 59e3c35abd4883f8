//! The JSON that route-codex writes, as typed records, and the methods of [`World`] that fetch them.
//!
//! The records are written as a user's program would write them, apart from the types in `src`, so that renaming a
//! field there fails a test here. They list only the fields that a test reads. Compare raw JSON where the claim is that
//! two outputs are equal in every field.
//!
//! Always go through [`read`]. Serde takes a missing key for `None`, and `read` does not: an `Option` means that the
//! value may be `null`, and only a field marked `skip_serializing_if` may be left out.

mod evidence;
mod judge_case;
mod run;
mod views;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[allow(unused_imports, reason = "the demo and the benchmark name only some")]
pub use self::{evidence::*, judge_case::*, run::*, views::*};
use super::world::World;

/// Reads a record from JSON, and panics with the path of any field that is missing or has another type.
#[track_caller]
pub fn read<Record: DeserializeOwned + Serialize>(json: &Value) -> Record {
    let record = match serde_path_to_error::deserialize(json) {
        Ok(record) => record,
        Err(error) => panic!("{error}, in:\n{json:#}"),
    };
    if let Some(path) = missing_key(&serde_json::to_value(&record).unwrap(), json) {
        panic!("the key {path} is missing from:\n{json:#}");
    }
    record
}

/// Reads a record from the text of a JSON document, as strictly as [`read`] does.
#[track_caller]
pub fn parse<Record: DeserializeOwned + Serialize>(text: &str) -> Record {
    match serde_json::from_str(text) {
        Ok(json) => read(&json),
        Err(error) => panic!("{error}, in:\n{text}"),
    }
}

/// The path of the first key that `expected` has, at any depth, and `found` lacks.
pub fn missing_key(expected: &Value, found: &Value) -> Option<String> {
    match expected {
        Value::Object(fields) => fields.iter().find_map(|(key, field)| {
            let Some(found) = found.get(key) else { return Some(format!(".{key}")) };
            missing_key(field, found).map(|rest| format!(".{key}{rest}"))
        }),
        Value::Array(entries) => entries
            .iter()
            .enumerate()
            .find_map(|(index, entry)| missing_key(entry, &found[index]).map(|rest| format!("[{index}]{rest}"))),
        _ => None,
    }
}

impl World {
    /// The report of the last run.
    #[track_caller]
    pub fn report(&self) -> Report {
        self.report_of("last")
    }

    /// The report of the run that has this id.
    #[track_caller]
    pub fn report_of(&self, run: &str) -> Report {
        self.fetch(&["report", run], &[])
    }

    /// The last run's report, whole and untyped, as `--report-json` writes it: without the titles of tasks.
    pub fn report_without_titles(&self) -> Value {
        let mut report = self.run(&["report", "last", "--json"]).succeeded().json();
        for task in report["tasks"].as_array_mut().unwrap() {
            task.as_object_mut().unwrap().remove("title");
        }
        report
    }

    /// The last task of the last run.
    #[track_caller]
    pub fn task(&self) -> Task {
        self.report().tasks.pop().expect("the last run has no task")
    }

    /// How the last task ended.
    #[track_caller]
    pub fn outcome(&self) -> Outcome {
        self.task().outcome()
    }

    /// The last task's first verification: the one before any correction.
    #[track_caller]
    pub fn first_verification(&self) -> Verification {
        self.task().verifications.into_iter().next().expect("the last task was not verified")
    }

    /// The calls of the last run, in order, without prewarms, compactions and other infrastructure.
    #[track_caller]
    pub fn calls(&self) -> Vec<Call> {
        let calls = self.report().tasks.into_iter().flat_map(|task| task.calls);
        calls.filter(|call| call.step != CallStep::Infrastructure).collect()
    }

    /// The [decision](Call::decision) for each of [`World::calls`].
    #[track_caller]
    pub fn decisions(&self) -> Vec<String> {
        self.calls().iter().map(Call::decision).collect()
    }

    /// What `status` says a run would do now.
    #[track_caller]
    pub fn status(&self, flags: &[&str]) -> Status {
        self.fetch(&["status"], flags)
    }

    /// What `report list` lists.
    #[track_caller]
    pub fn list(&self, flags: &[&str]) -> RunList {
        self.fetch(&["report", "list"], flags)
    }

    /// What `report summary` adds up.
    #[track_caller]
    pub fn summary(&self, flags: &[&str]) -> Summary {
        self.fetch(&["report", "summary"], flags)
    }

    /// What `report spend` adds up.
    #[track_caller]
    pub fn spend(&self, flags: &[&str]) -> Spend {
        self.fetch(&["report", "spend"], flags)
    }

    /// The tasks that `log` shows, newest first.
    #[track_caller]
    pub fn log(&self) -> Vec<LoggedTask> {
        self.fetch::<TaskLog>(&["log"], &[]).tasks
    }

    /// What `bench replay` estimates.
    #[track_caller]
    pub fn replay(&self, flags: &[&str]) -> Replay {
        self.fetch(&["bench", "replay"], flags)
    }

    /// Runs a command with `--json`, expects it to succeed, and reads what it printed.
    #[track_caller]
    pub fn fetch<Record: DeserializeOwned + Serialize>(&self, command: &[&str], flags: &[&str]) -> Record {
        self.run(&[command, &["--json"], flags].concat()).succeeded().record()
    }
}
