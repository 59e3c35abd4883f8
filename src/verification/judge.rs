//! The judge: another model, in a session of its own, that sees the request and the evidence.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::commands::Commands;
use super::findings::Finding;
use super::verdict::{Judged, Judgement};
use crate::checkpoint::change::Change;
use crate::codex::launch::arguments::Invocation;
use crate::codex::launch::discovery::Discovery;
use crate::codex::launch::judge::Detached;
use crate::codex::launch::program::Program;
use crate::conversation::{Caller, Job};
use crate::platform::text::{joined, shortened};
use crate::platform::{files, process};
use crate::terms::protocol::Content;
use crate::terms::secrets;
use crate::terms::{Cause, Condition, ConditionStatus, Pair};

const INSTRUCTIONS: &str = include_str!("judge.md");
const EARLIER_WORDS_LIMIT: usize = 16_000;
const MOST_CONDITIONS: usize = 50;
const SENTENCE_LIMIT: usize = 400;

pub struct Judge {
    pub program: Program,
    pub discovery: Discovery,
    pub invocation: Invocation,
    pub proxy_url: Arc<dyn Fn(Caller) -> String + Send + Sync>,
    /// Outside any repository, and outside the agent's reach.
    pub folder: PathBuf,
}

/// What the judge is shown of the work.
pub struct Exhibits<'a> {
    pub change: &'a Change,
    pub checks: &'a [Finding],
    pub commands: &'a Commands,
    pub earlier_files: Vec<String>,
}

#[derive(Deserialize)]
pub struct JudgeAnswer {
    pub conditions: Vec<Condition>,
    pub cause: Cause,
    awaits_decision: Option<bool>,
    #[serde(default)]
    pub asked_for: bool,
}

pub struct JudgeFiles {
    pub empty_folder: PathBuf,
    pub instructions: PathBuf,
    pub schema: PathBuf,
}

impl JudgeFiles {
    pub fn write(folder: &Path) -> Result<Self> {
        let [empty_folder, instructions, schema] = ["empty", "judge.md", "schema.json"].map(|name| folder.join(name));
        files::create_private_dir(&empty_folder)?;
        files::write_private(&instructions, INSTRUCTIONS)?;
        files::write_private(&schema, answer_schema().to_string())?;
        Ok(Self { empty_folder, instructions, schema })
    }
}

impl Judge {
    pub(super) async fn consider(
        &self,
        pair: &Pair,
        job: &Job,
        evidence: &Exhibits<'_>,
        limit: Duration,
    ) -> Result<Judged> {
        let JudgeFiles { empty_folder, instructions, schema } = &JudgeFiles::write(&self.folder)?;
        let Self { program, discovery, invocation, proxy_url, .. } = self;
        let detached = Detached { discovery, pair, instructions, schema };
        let mut command = detached.command(program, invocation, &proxy_url(Caller::Judge(job.task)))?;
        command.current_dir(empty_folder);
        let case = secrets::redacted_json(case(job, evidence)).to_string();
        let finished = tokio::time::timeout(limit, process::run(&mut command, case.as_bytes(), 1 << 20)).await;
        let finished = finished
            .map_err(|_| anyhow!("the judge did not finish within verify.timeout"))?
            .context("cannot start the judge")?;
        // Its stderr echoes the prompt and the proxy's URL, so none of it is passed on.
        ensure!(
            finished.status.success(),
            "the judge ended with {}; does your account have {pair}? `route-codex config set verify.judge sol/low` names another",
            finished.status
        );
        let JudgeAnswer { conditions, cause, awaits_decision, asked_for } = serde_json::from_slice(&finished.stdout)
            .map_err(|_| anyhow!("the judge's answer did not follow its schema"))?;
        ensure!(conditions.len() <= MOST_CONDITIONS, "the judge named more than {MOST_CONDITIONS} conditions");

        let tidy = |sentence: &str| shortened(&secrets::redacted(sentence.trim()), SENTENCE_LIMIT);
        let tidied = |found: Condition| Condition {
            condition: tidy(&found.condition),
            evidence: tidy(&found.evidence),
            ..found
        };
        Ok(Judged::Answered(Judgement {
            conditions: conditions.into_iter().map(tidied).collect(),
            cause,
            saw_whole_diff: evidence.change.is_whole,
            awaits_decision,
            asked_for,
        }))
    }
}

/// JSON, so that nothing in the evidence can pass for the end of it.
fn case(job: &Job, Exhibits { change, checks, commands, earlier_files }: &Exhibits<'_>) -> Value {
    let words = |said: &[Content]| {
        joined(said.iter().map(|part| part.as_text().unwrap_or("[an attachment that you cannot see]")), "\n\n")
    };
    json!({
        "request": words(&job.request),
        "earlier_requests": shortened(&words(&job.earlier_words), EARLIER_WORDS_LIMIT),
        "piped_data": job.piped_data,
        "proposal": job.proposal.as_ref().map(|text| shortened(text, EARLIER_WORDS_LIMIT)),
        "closing_question": job.closing_question.as_ref().map(|text| shortened(text, SENTENCE_LIMIT * 2)),
        "changed_in_earlier_turns": earlier_files.iter().take(500).collect::<Vec<_>>(),
        "repository": change.root.to_string_lossy(),
        "changed_files": change.paths.iter().take(500).map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "diff": change.diff,
        "diff_is_whole": change.is_whole,
        "not_shown_as_a_change": change.unshown.iter().take(200).collect::<Vec<_>>(),
        "moved_refs": change.moved_refs.iter().take(200).collect::<Vec<_>>(),
        "commands": commands.for_the_judge(),
        "checks": checks.iter().map(check_for_the_judge).collect::<Vec<_>>(),
    })
}

pub fn check_for_the_judge(finding: &Finding) -> Value {
    const MOST_NAMED: usize = 50;
    let Finding { ran, before, originals, .. } = finding;
    let first = |names: &[String]| {
        names.iter().take(MOST_NAMED).map(|name| shortened(name, SENTENCE_LIMIT)).collect::<Vec<_>>()
    };
    json!({
        "command": ran.result.command,
        "result": ran.result.evidence(),
        "failing_tests": first(&finding.new_failures),
        "old_failures": first(&finding.old_failures),
        "changed_tests": first(originals.names()),
        "output": ran.output,
        "rewritten_files": finding.rewritten_files.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "before_the_change": before.as_ref().map(|ran| json!({"result": ran.result.evidence(), "output": ran.output})),
    })
}

fn answer_schema() -> Value {
    let object = |properties: Value| {
        let required: Vec<&String> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
        json!({"type": "object", "additionalProperties": false, "required": required, "properties": properties})
    };
    let condition = object(json!({
        "condition": {"type": "string"},
        "evidence": {"type": "string"},
        "status": {"type": "string", "enum": ConditionStatus::iter().collect::<Vec<_>>()},
    }));
    object(json!({
        "conditions": {"type": "array", "items": condition},
        "cause": {"type": "string", "enum": Cause::iter().collect::<Vec<_>>()},
        "awaits_decision": {"type": "boolean"},
        "asked_for": {"type": "boolean"},
    }))
}
