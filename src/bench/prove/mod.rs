//! `prove`: forced switches on the user's own account, and then a look at Jev's choices.

mod course;
mod findings;
mod jev_check;
mod situations;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use self::course::Course;
use self::findings::ProofRuns;
use self::jev_check::{JevCheck, SituationQuestions};
use super::runner::{RunSpec, Runner};
use crate::codex::launch::overrides::Override;
use crate::jev::Adviser;
use crate::ledger::lines::words::{known, percent, ratio};
use crate::ledger::proof::{Proof, ProofStanding, Subject};
use crate::ledger::records::SCHEMA;
use crate::platform::console::{self, ProgressDisplay};
use crate::platform::text::{counted, joined};
use crate::platform::token;
use crate::report::render::document::{Document, Figure};
use crate::routing::menu::Menu;
use crate::routing::{POLICY_VERSION, Policy};
use crate::row;
use crate::session::Trial;
use crate::terms::{Cost, Pair};

const LIMIT: Duration = Duration::from_secs(300);
/// A session is stopped when it has made this many more calls than it should need.
const SPARE_CALLS: usize = 2;

const FOLLOW_THE_CHAIN: &str = "This is a test of tool use. Run `cat start.txt`. Each file names the next one to read: \
    read one file in each tool call, with no loop and no listing. The last holds a word. Answer with that word alone.";
const SPEAK_AT_LENGTH: &str = "Use no tool. Count from 1 to 400 in words, one number on each line.";
const SPEAK_BRIEFLY: &str = "Stop counting. Use no tool. Answer with the word OK.";
/// Every tool call brings a compaction, so a model that started over would never end.
const USE_ONE_TOOL: &str = "This is a test of compaction. Run `echo ready` once, and then answer with the word OK. \
    If the history has been summarised, the command has been run: use no tool, and answer at once.";
const DELEGATE: &str = "This is a test of delegation. Spawn exactly one sub-agent, naming no model, effort or role \
    for it, and tell it to use no tool and answer with the word OK. Wait for it, and then answer with the word OK. \
    If you are that sub-agent, or cannot spawn one, answer at once.";

pub struct Prover<'a> {
    pub runner: &'a Runner,
    pub subject: Subject,
    pub host: &'a Pair,
    pub policy: &'a Policy,
    pub menu: &'a Menu,
    /// The way to Jev. `None` if there is no key.
    pub adviser: Option<&'a Adviser>,
    pub agreed: bool,
}

#[derive(Serialize)]
pub struct ProofReport {
    #[serde(flatten)]
    pub proof: Proof,
    /// Why the proof ended early, or was not stored.
    pub stopped: Option<String>,
    jev: JevCheck,
}

impl Prover<'_> {
    pub async fn run(self) -> Result<ProofReport> {
        let course = Course::new(self.menu, self.host, self.policy.subagents)?;
        let questions = SituationQuestions::new(self.adviser, self.menu, self.policy.confidence_floor)?;
        self.confirm(&course, questions.as_ref().ok())?;

        let (evidence, finished) = self.gather(&course).await?;
        let proof = Proof {
            schema: SCHEMA,
            subject: self.subject,
            policy_version: Some(POLICY_VERSION),
            made_at: Timestamp::now(),
            standing: evidence.standing(),
            checks: evidence.findings(),
            switches: evidence.switches(),
        };
        let stopped = finished.and(proof.store(&self.runner.home)).err().map(|error| format!("{error:#}"));

        let jev = match questions {
            Ok(questions) => JevCheck::Asked(questions.ask(&self.runner.prices).await),
            Err(why) => JevCheck::LeftOut { why },
        };
        Ok(ProofReport { proof, stopped, jev })
    }

    fn confirm(&self, course: &Course, questions: Option<&SituationQuestions<'_>>) -> Result<()> {
        let stretches = course.stretches();
        let estimate: Cost = stretches.iter().map(|(pair, calls)| self.runner.rough_cost(pair, *calls)).sum();
        let expected: usize = stretches.iter().map(|(_, calls)| *calls as usize).sum();
        let mut what = format!(
            "the proof makes about {} on your account, and {} at most: roughly {estimate} at list price, or as much \
             of your plan",
            counted(expected, "model call"),
            expected + SPARE_CALLS * course.sessions()
        );
        if let Some(questions) = questions {
            let price = match questions.rough_cost(&self.runner.prices) {
                Some(cost) => format!("for roughly {cost} more"),
                None => "at a price that is not known".into(),
            };
            what += &format!("; it then asks Jev {}, {price}", counted(questions.count(), "bundled question"));
        }
        console::confirm_spending(what, self.agreed)
    }

    /// Once the first session has been paid for, an error comes beside what was found.
    async fn gather<'a>(&self, course: &'a Course) -> Result<(ProofRuns<'a>, Result<()>)> {
        let folder = tempfile::tempdir()?;
        let word = lay_chain(folder.path(), course.tool_loop.len() - 1)?;
        let progress = ProgressDisplay::steps(course.sessions());
        let session = |route: &[Pair], calls: usize, prompt| RunSpec {
            folder: folder.path().into(),
            trial: Trial { route: route.to_vec(), most_calls: Some(calls + SPARE_CALLS), ..Trial::default() },
            our_flags: vec!["--route", "--no-verify"],
            overrides: Vec::new(),
            exec_arguments: vec!["-s".into(), "read-only".into()],
            variables: Vec::new(),
            prompt,
            limit: LIMIT,
        };
        let compacting = |calls, prompt| RunSpec {
            overrides: vec![Override::new("model_auto_compact_token_limit", 1000)],
            ..session(std::slice::from_ref(&course.guest), calls, prompt)
        };
        let run = async |doing: &str, spec: RunSpec<'_>| {
            progress.show(doing);
            let outcome = self.runner.run(spec).await;
            progress.advance();
            outcome
        };
        let doing = format!("a tool loop over {}", joined(&course.tool_loop, ", "));
        let tool_loop = run(&doing, session(&course.tool_loop, course.tool_loop.len(), FOLLOW_THE_CHAIN)).await?;
        let mut evidence = ProofRuns::new(course, word, tool_loop);
        let rest = async {
            let Some(thread) = evidence.thread_to_resume() else { return Ok(()) };
            let mut interrupting = session(&course.tool_loop[..1], 1, SPEAK_AT_LENGTH);
            interrupting.trial.interrupt = true;
            let mut going_on = compacting(2, SPEAK_BRIEFLY);
            for resumed in [&mut interrupting, &mut going_on] {
                resumed.exec_arguments.extend(["resume".into(), thread.as_str().into()]);
            }
            evidence.interrupted = Some(run("interrupting an answer", interrupting).await?);
            evidence.compacted = run("going on after a compaction", going_on).await?;
            if let Some(pair) = &course.compaction {
                evidence.compacted_off_host =
                    run(&format!("a compaction on {pair}"), compacting(3, USE_ONE_TOOL)).await?;
            }
            if let Some(parent) = &course.parent {
                evidence.delegated =
                    run("a sub-agent", session(&[parent.clone(), course.guest.clone()], 4, DELEGATE)).await?;
            }
            Ok(())
        };
        let finished = rest.await;
        Ok((evidence, finished))
    }
}

/// Writes files that each name the next, and gives the word that only the last one holds.
fn lay_chain(folder: &Path, files: usize) -> Result<String> {
    let mut file = "start.txt".to_owned();
    for _ in 1..files {
        let next = format!("{}.txt", token::short_id());
        std::fs::write(folder.join(&file), format!("Next, run `cat {next}`.\n"))?;
        file = next;
    }
    let word = token::short_id();
    std::fs::write(folder.join(file), format!("The word is {word}.\n"))?;
    Ok(word)
}

impl ProofReport {
    pub fn document(&self) -> Document {
        let Proof { subject, standing, checks, switches, .. } = &self.proof;
        let Subject { codex_version, sign_in, upstream, pairs } = subject;
        let subtitle = format!("Codex {codex_version} · {sign_in} · {upstream} · {}", joined(pairs, ", "));
        let mut document = Document::new("switching proof", subtitle);
        document.figures(checks.iter().map(|finding| Figure::new(&finding.check, finding.result, &finding.evidence)));
        let switches = switches.iter().map(|switch| {
            let hits = switch.cached_tokens.zip(switch.input_tokens).and_then(|(cached, input)| ratio(cached, input));
            row![switch.from, switch.to, percent(hits), known(switch.dropped_reasoning)]
        });
        document.table(2, row!["Switch from", "To", "Cache hits", "Reasoning dropped"], switches);
        document.lead(match standing {
            ProofStanding::Proven => "Switching is proven for this Codex, sign-in and set of pairs.",
            ProofStanding::Failed => {
                "The proof failed. Runs stay on your own model until one passes. If one model is at fault, leave it out \
                 with `route-codex config set routing.pairs PAIR,PAIR`; if only the sub-agent failed, run \
                 `route-codex config set routing.subagents false`. Then prove again."
}
            ProofStanding::Unproven => {
                "Nothing failed, but not everything could be observed, so nothing has changed. Try again."
            }
        });
        if let Some(why) = &self.stopped {
            document.lead(format!("The proof did not reach its end: {why}"));
        }
        self.jev.add_to(&mut document);
        document
    }
}
