//! `prove` shows that switching pairs works with the user's own Codex and account, and then looks at Jev's choices.
//!
//! [`Prover::run`] takes these steps:
//!
//! 1. [`plan`] chooses the pairs that each session is forced onto, and the user agrees to the estimated cost.
//! 2. The [`Runner`] makes the sessions: a tool loop that switches at every call, an interrupted answer, a resumed
//!    session that compacts, and where they apply a compaction on another pair and a sub-agent.
//! 3. [`findings`] reads the records of those sessions, and gives each check a result. That is stored as the [`Proof`].
//! 4. [`jev_check`] asks Jev about the bundled [`situations`], and counts how often it agrees with their labels. This
//!    only informs the user, and has no part in the proof's standing.
//!
//! A [`ProofReport`] holds both parts, and shows them.
//!
//! A *session* here is one run of `route-codex exec`, though two of them resume the tool loop's thread. The
//! [*guest*](ProofPlan::guest) is the pair that a session switches to if it needs just one besides the host.

mod findings;
mod jev_check;
mod plan;
mod situations;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use self::findings::ProofRuns;
use self::jev_check::{JevCheck, SituationQuestions};
use self::plan::ProofPlan;
use super::runner::{RunSpec, Runner};
use crate::codex::launch::overrides::Override;
use crate::jev::Adviser;
use crate::ledger::lines::words::{known, percent, ratio};
use crate::ledger::proof::{Proof, ProofStanding, ProofSubject};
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

/// The time after which a session is killed.
const TIME_LIMIT: Duration = Duration::from_secs(300);
/// A session is stopped when it has made this many more calls than it should need.
const SPARE_CALLS: usize = 2;

/// The prompt of the tool loop, which takes one call for each file of [`write_file_chain`] and one for the answer.
const FOLLOW_THE_CHAIN: &str = "This is a test of tool use. Run `cat start.txt`. Each file names the next one to read: \
    read one file in each tool call, with no loop and no listing. The last holds a word. Answer with that word alone.";
/// The prompt for an answer that is long enough to interrupt.
const SPEAK_AT_LENGTH: &str = "Use no tool. Count from 1 to 400 in words, one number on each line.";
/// The prompt with which the interrupted session goes on.
const SPEAK_BRIEFLY: &str = "Stop counting. Use no tool. Answer with the word OK.";
/// The prompt for a compaction within a turn. Every tool call brings a compaction, so the model is told not to start
/// over: it would never end.
const USE_ONE_TOOL: &str = "This is a test of compaction. Run `echo ready` once, and then answer with the word OK. \
    If the history has been summarised, the command has been run: use no tool, and answer at once.";
/// The prompt for a sub-agent that inherits its parent's model.
const DELEGATE: &str = "This is a test of delegation. Spawn exactly one sub-agent, naming no model, effort or role \
    for it, and tell it to use no tool and answer with the word OK. Wait for it, and then answer with the word OK. \
    If you are that sub-agent, or cannot spawn one, answer at once.";

/// A proof that is ready to run, with the setup that it is about.
pub struct Prover<'a> {
    pub runner: &'a Runner,
    /// The Codex version, sign-in, upstream and pairs that the proof will hold for.
    pub subject: ProofSubject,
    pub host: &'a Pair,
    pub policy: &'a Policy,
    pub menu: &'a Menu,
    /// The way to Jev. `None` if there is no key.
    pub adviser: Option<&'a Adviser>,
    /// Whether the user has agreed to the cost in advance, with `--yes`.
    pub agreed: bool,
}

/// All that `prove` found: the proof, and the look at Jev's choices. It is also the JSON output.
#[derive(Serialize)]
pub struct ProofReport {
    #[serde(flatten)]
    pub proof: Proof,
    /// Why the proof ended early, or was not stored.
    pub stopped: Option<String>,
    jev: JevCheck,
}

impl Prover<'_> {
    /// Makes the sessions, stores the proof even if they ended early, and asks Jev about the bundled situations.
    pub async fn run(self) -> Result<ProofReport> {
        let plan = ProofPlan::new(self.menu, self.host, self.policy.subagents)?;
        let questions = SituationQuestions::new(self.adviser, self.menu, self.policy.confidence_floor)?;
        self.confirm(&plan, questions.as_ref().ok())?;

        let (runs, ending) = self.run_sessions(&plan).await?;
        let proof = Proof {
            schema: SCHEMA,
            subject: self.subject,
            policy_version: Some(POLICY_VERSION),
            made_at: Timestamp::now(),
            standing: runs.standing(),
            checks: runs.findings(),
            switches: runs.switches(),
        };
        let stored = proof.store(&self.runner.home);
        let stopped = ending.and(stored).err().map(|error| format!("{error:#}"));

        let jev = match questions {
            Ok(questions) => JevCheck::Asked(questions.ask(&self.runner.prices).await),
            Err(why) => JevCheck::LeftOut { why },
        };
        Ok(ProofReport { proof, stopped, jev })
    }

    /// Shows what the proof may cost, and fails unless the user agrees.
    fn confirm(&self, plan: &ProofPlan, questions: Option<&SituationQuestions<'_>>) -> Result<()> {
        let stretches = plan.stretches();
        let estimate: Cost = stretches.iter().map(|(pair, calls)| self.runner.rough_cost(pair, *calls)).sum();
        let expected: usize = stretches.iter().map(|(_, calls)| *calls as usize).sum();
        let mut what = format!(
            "the proof makes about {} on your account, and {} at most: roughly {estimate} at list price, or as much \
             of your plan",
            counted(expected, "model call"),
            expected + SPARE_CALLS * plan.sessions()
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

    /// Makes the plan's sessions. Once the first has been paid for, a later error is given beside the runs so far, and
    /// not in place of them.
    async fn run_sessions<'a>(&self, plan: &'a ProofPlan) -> Result<(ProofRuns<'a>, Result<()>)> {
        let folder = tempfile::tempdir()?;
        let word = write_file_chain(folder.path(), plan.tool_loop.len() - 1)?;
        let progress = ProgressDisplay::steps(plan.sessions());
        let session = |route: &[Pair], expected_calls: usize, prompt| RunSpec {
            folder: folder.path().into(),
            trial: Trial { route: route.to_vec(), most_calls: Some(expected_calls + SPARE_CALLS), ..Trial::default() },
            our_flags: vec!["--route", "--no-verify"],
            overrides: Vec::new(),
            exec_arguments: vec!["-s".into(), "read-only".into()],
            variables: Vec::new(),
            prompt,
            time_limit: TIME_LIMIT,
        };
        let compacting = |expected_calls, prompt| RunSpec {
            overrides: vec![Override::new("model_auto_compact_token_limit", 1000)],
            ..session(std::slice::from_ref(&plan.guest), expected_calls, prompt)
        };
        let run = async |doing: &str, spec: RunSpec<'_>| {
            progress.show(doing);
            let outcome = self.runner.run(spec).await;
            progress.advance();
            outcome
        };
        let doing = format!("a tool loop over {}", joined(&plan.tool_loop, ", "));
        let tool_loop = run(&doing, session(&plan.tool_loop, plan.tool_loop.len(), FOLLOW_THE_CHAIN)).await?;
        let mut runs = ProofRuns::new(plan, word, tool_loop);
        let later_sessions = async {
            let Some(thread) = runs.thread_to_resume() else { return Ok(()) };
            let mut interrupting = session(&plan.tool_loop[..1], 1, SPEAK_AT_LENGTH);
            interrupting.trial.interrupt = true;
            let mut going_on = compacting(2, SPEAK_BRIEFLY);
            for resumed in [&mut interrupting, &mut going_on] {
                resumed.exec_arguments.extend(["resume".into(), thread.as_str().into()]);
            }
            runs.interrupted = Some(run("interrupting an answer", interrupting).await?);
            runs.compacted = run("going on after a compaction", going_on).await?;
            if let Some(pair) = &plan.compaction {
                runs.compacted_off_host = run(&format!("a compaction on {pair}"), compacting(3, USE_ONE_TOOL)).await?;
            }
            if let Some(parent) = &plan.parent {
                runs.delegated =
                    run("a sub-agent", session(&[parent.clone(), plan.guest.clone()], 4, DELEGATE)).await?;
            }
            Ok(())
        };
        let ending = later_sessions.await;
        Ok((runs, ending))
    }
}

/// Writes files that each name the next, and gives the word that only the last one holds.
fn write_file_chain(folder: &Path, files: usize) -> Result<String> {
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
        let ProofSubject { codex_version, sign_in, upstream, pairs } = subject;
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
