//! `prove`: a forced A, B, A tool loop on the user's own account, with no Jev.

mod findings;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use self::findings::Evidence;
use super::runner::{RunSpec, Runner};
use crate::platform::console::{self, Progress};
use crate::platform::text::{counted, joined};
use crate::platform::token;
use crate::row;
use crate::session::Trial;
use crate::telemetry::proof::{Outcome, Proof, Standing, Subject};
use crate::telemetry::render::document::{Document, Figure};
use crate::telemetry::render::words::{known, percent, ratio};
use crate::telemetry::report::{Cost, SCHEMA};
use crate::terms::Pair;

const LIMIT: Duration = Duration::from_secs(300);
const FOLLOW_THE_CHAIN: &str = "This is a test of tool use. Run `cat start.txt`. Each file names the next one to read: \
    read one file in each tool call, with no loop and no listing. The last holds a word. Answer with that word alone.";
const SPEAK_AT_LENGTH: &str = "Use no tool. Count from 1 to 400 in words, one number on each line.";
const SPEAK_BRIEFLY: &str = "Stop counting. Use no tool. Answer with the word OK.";

/// `pairs` are in the configured order. With only one, the host pair is the other.
pub async fn prove(runner: &Runner, subject: Subject, pairs: &[Pair], host: &Pair, agreed: bool) -> Result<Proof> {
    let (home, others) =
        pairs.split_last().context("no configured pair can stand in for your model; `route-codex status` says why")?;
    let others = if others.is_empty() { std::slice::from_ref(host) } else { others };
    ensure!(!others.contains(home), "the only pair is your own model, so there is no switch to prove");
    let route: Vec<Pair> = others.iter().flat_map(|other| [home, other]).chain([home]).cloned().collect();
    let estimate: Cost = others
        .iter()
        .chain([host, &others[0]])
        .map(|pair| runner.rough_cost(pair, 1))
        .chain([runner.rough_cost(home, route.len() as u64)])
        .sum();
    let calls = counted(route.len() + 3, "model call");
    let price = format!("roughly {estimate} at list price, or as much of your plan");
    console::confirm_spending(format!("the proof makes about {calls} on your account: {price}"), agreed)?;

    let folder = tempfile::tempdir()?;
    let mut file = "start.txt".to_owned();
    let word = token::short_id();
    for _ in 2..route.len() {
        let next = format!("{}.txt", token::short_id());
        std::fs::write(folder.path().join(&file), format!("Next, run `cat {next}`.\n"))?;
        file = next;
    }
    std::fs::write(folder.path().join(file), format!("The word is {word}.\n"))?;

    let progress = Progress::steps(3);
    let run = async |doing: String, trial: Trial, codex_flags: &[&str], exec_arguments: &[&str], prompt: &str| {
        progress.show(doing);
        let exec_arguments = &[&["-s", "read-only"], exec_arguments].concat();
        let our_flags = &["--no-verify"];
        let spec =
            RunSpec { folder: folder.path(), trial, our_flags, codex_flags, exec_arguments, prompt, limit: LIMIT };
        let outcome = runner.run(spec).await;
        progress.advance();
        outcome
    };
    let forced = |route: &[Pair]| Trial { route: route.to_vec(), interrupt: false };
    let tool_loop =
        run(format!("a tool loop over {}", joined(&route, ", ")), forced(&route), &[], &[], FOLLOW_THE_CHAIN).await?;
    let mut evidence = Evidence { route: route.clone(), word, tool_loop, interrupted: None, compacted: None };
    if let Some(thread) = evidence.thread_to_resume() {
        let interrupting = Trial { interrupt: true, ..forced(&route[..1]) };
        evidence.interrupted =
            Some(run("interrupting an answer".into(), interrupting, &[], &["resume", &thread], SPEAK_AT_LENGTH).await?);
        let compact_at_once = ["-c", "model_auto_compact_token_limit=1000"];
        let doing = "going on after a compaction".into();
        evidence.compacted =
            run(doing, forced(&route[1..2]), &compact_at_once, &["resume", &thread], SPEAK_BRIEFLY).await?;
    }

    let checks = evidence.findings();
    let standing = if checks.iter().any(|finding| finding.result == Outcome::Fail) {
        Standing::Failed
    } else if checks.iter().all(|finding| finding.result == Outcome::Pass) {
        Standing::Proven
    } else {
        Standing::Unproven
    };
    let proof =
        Proof { schema: SCHEMA, subject, made_at: Timestamp::now(), standing, checks, switches: evidence.switches() };
    proof.store(&runner.home)?;
    Ok(proof)
}

pub fn document(proof: &Proof) -> Document {
    let Subject { codex_version, sign_in, upstream, pairs } = &proof.subject;
    let subtitle = format!("Codex {codex_version} · {sign_in} · {upstream} · {}", joined(pairs, ", "));
    let mut document = Document::new("switching proof", subtitle);
    document.figures(proof.checks.iter().map(|finding| Figure::new(&finding.check, finding.result, &finding.evidence)));
    let switches = proof.switches.iter().map(|switch| {
        let hits = switch.cached_tokens.zip(switch.input_tokens).and_then(|(cached, input)| ratio(cached, input));
        row![switch.from, switch.to, percent(hits), known(switch.dropped_reasoning)]
    });
    document.table(2, row!["Switch from", "To", "Cache hits", "Reasoning dropped"], switches);
    document.lead(match proof.standing {
        Standing::Proven => "Switching is proven for this Codex, sign-in and set of pairs.",
        Standing::Failed => "The proof failed. Runs stay on your own model, in shadow, until one passes. If one pair is at fault, take it from routing.pairs.",
        Standing::Unproven => "Nothing failed, but not everything could be observed, so nothing has changed. Try again.",
    });
    document
}
