//! Asks the judge: another model, in a read-only Codex session of its own, that sees the request and the evidence. Its
//! instructions are in `judge.md`, beside this file.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::findings::Finding;
use super::verdict::{JudgeOutcome, Judgement};
use super::work::Commands;
use crate::checkpoint::change::Change;
use crate::codex::launch::arguments::Invocation;
use crate::codex::launch::discovery::Discovery;
use crate::codex::launch::judge::JudgeRun;
use crate::codex::launch::program::Program;
use crate::conversation::{Caller, Job};
use crate::platform::text::{joined, shortened};
use crate::platform::{files, process};
use crate::terms::protocol::Content;
use crate::terms::{Cause, Condition, ConditionStatus, Pair, secrets};

const INSTRUCTIONS: &str = include_str!("judge.md");
/// The most bytes that the judge is shown of earlier requests, and of the assistant's proposal.
const EARLIER_WORDS_LIMIT: usize = 16_000;
const MOST_CONDITIONS: usize = 50;
/// The most bytes that are kept of one of the judge's sentences, or shown of a test's name.
const SENTENCE_LIMIT: usize = 400;
/// The most changed files that the judge is given in one list.
const MOST_FILES: usize = 500;
/// The most unshown files, and the most moved refs, that the judge is given.
const MOST_OTHER_CHANGES: usize = 200;

/// All that is needed to start the judge, as a separate Codex.
pub struct Judge {
    /// The Codex to start.
    pub program: Program,
    /// What was learnt of that Codex and its config at launch.
    pub discovery: Discovery,
    /// The user's command line, from which the judge takes its provider and profile.
    pub invocation: Invocation,
    /// Gives our proxy's URL for a caller, so that the judge's calls are counted for the task that it judges.
    pub proxy_url: Arc<dyn Fn(Caller) -> String + Send + Sync>,
    /// Where the [`JudgeFiles`] are written. It is outside any repository, and outside the agent's reach.
    pub folder: PathBuf,
}

impl Judge {
    /// Runs the judge on `pair`, and returns its answer. Fails if the judge cannot start, takes longer than `limit`,
    /// exits with an error or does not follow the schema.
    pub(super) async fn ask(
        &self,
        pair: &Pair,
        job: &Job,
        evidence: &JudgeEvidence<'_>,
        limit: Duration,
    ) -> Result<JudgeOutcome> {
        let JudgeFiles { empty_folder, instructions, schema } = &JudgeFiles::write(&self.folder)?;
        let Self { program, discovery, invocation, proxy_url, .. } = self;
        let judge_run = JudgeRun { discovery, pair, instructions, schema };
        let mut command = judge_run.command(program, invocation, &proxy_url(Caller::Judge(job.task)))?;
        command.current_dir(empty_folder);
        let case = secrets::redacted_json(case(job, evidence)).to_string();
        let finished = tokio::time::timeout(limit, process::run(&mut command, case.as_bytes(), 1 << 20)).await;
        let finished = finished
            .map_err(|_| anyhow!("the judge did not finish within verify.timeout"))?
            .context("cannot start the judge")?;
        // The judge's stderr echoes the prompt and the proxy's URL, so none of it is passed on.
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
        Ok(JudgeOutcome::Answered(Judgement {
            conditions: conditions.into_iter().map(tidied).collect(),
            cause,
            saw_whole_diff: evidence.change.is_whole,
            awaits_decision,
            asked_for,
        }))
    }
}

/// What the judge is shown of the work.
pub struct JudgeEvidence<'a> {
    pub change: &'a Change,
    pub findings: &'a [Finding],
    pub commands: &'a Commands,
    /// The files in the change that earlier tasks wrote, and that are therefore not out of scope.
    pub earlier_files: Vec<String>,
}

/// The judge's answer as it is parsed, before it is masked and shortened into a [`Judgement`].
#[derive(Deserialize)]
pub struct JudgeAnswer {
    pub conditions: Vec<Condition>,
    pub cause: Cause,
    /// See [`Judgement::awaits_decision`].
    awaits_decision: Option<bool>,
    /// See [`Judgement::asked_for`].
    #[serde(default)]
    pub asked_for: bool,
}

/// The files with which a judge's Codex is started.
pub struct JudgeFiles {
    /// The judge's working folder. It is empty, so that Codex finds no instructions of the project's there.
    pub empty_folder: PathBuf,
    pub instructions: PathBuf,
    /// The JSON schema that the answer has to follow.
    pub schema: PathBuf,
}

impl JudgeFiles {
    /// Writes the files in `folder`, readable by the user alone.
    pub fn write(folder: &Path) -> Result<Self> {
        let [empty_folder, instructions, schema] = ["empty", "judge.md", "schema.json"].map(|name| folder.join(name));
        files::create_private_dir(&empty_folder)?;
        files::write_private(&instructions, INSTRUCTIONS)?;
        files::write_private(&schema, answer_schema().to_string())?;
        Ok(Self { empty_folder, instructions, schema })
    }
}

/// A key for remembering the judge's answer to a [`case`], which is its whole input. The key is equal for two cases
/// that put the same question, on the same evidence, to the same judge.
pub fn case_key(job: &Job, JudgeEvidence { change, findings, commands, .. }: &JudgeEvidence<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (format!("{:?} {:?}", job.judge, job.request), change.digest(), &job.closing_question).hash(&mut hasher);
    for Finding { ran, .. } in findings.iter().filter(|finding| !finding.ran.has_passed()) {
        (&ran.result.command, ran.result.evidence(), ran.steady_lines()).hash(&mut hasher);
    }
    // A further command may have met a condition, but it cannot make up for a check that the work has broken.
    let is_broken = |finding: &Finding| {
        finding.has_a_new_failure() || (finding.has_failed() && finding.ran.result.at_start.is_none())
    };
    if !findings.iter().any(is_broken) {
        commands.distinct().hash(&mut hasher);
    }
    hasher.finish()
}

/// The judge's input, whose fields `judge.md` explains. It is JSON, so that nothing in the evidence can pass for the
/// end of it.
fn case(job: &Job, JudgeEvidence { change, findings, commands, earlier_files }: &JudgeEvidence<'_>) -> Value {
    let words = |said: &[Content]| {
        joined(said.iter().map(|part| part.as_text().unwrap_or("[an attachment that you cannot see]")), "\n\n")
    };
    json!({
        "request": words(&job.request),
        "earlier_requests": shortened(&words(&job.earlier_words), EARLIER_WORDS_LIMIT),
        "piped_data": job.piped_data,
        "proposal": job.proposal.as_ref().map(|text| shortened(text, EARLIER_WORDS_LIMIT)),
        "closing_question": job.closing_question.as_ref().map(|text| shortened(text, SENTENCE_LIMIT * 2)),
        "changed_in_earlier_turns": earlier_files.iter().take(MOST_FILES).collect::<Vec<_>>(),
        "repository": change.root.to_string_lossy(),
        "changed_files": change.paths.iter().take(MOST_FILES).map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "diff": change.diff,
        "diff_is_whole": change.is_whole,
        "not_shown_as_a_change": change.unshown.iter().take(MOST_OTHER_CHANGES).collect::<Vec<_>>(),
        "moved_refs": change.moved_refs.iter().take(MOST_OTHER_CHANGES).collect::<Vec<_>>(),
        "commands": commands.for_the_judge(),
        "checks": findings.iter().map(check_for_the_judge).collect::<Vec<_>>(),
    })
}

/// One entry of `checks` in the judge's input.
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

/// The JSON schema of a [`JudgeAnswer`].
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
