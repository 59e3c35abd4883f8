//! Plain Codex and route-codex meet the same random faults. Whenever plain Codex finishes, route-codex has to finish
//! with the same answer.

use std::sync::Arc;

use parking_lot::Mutex;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::on_both_transports;
use crate::routing::subagents::{collaborate, is_subagent, spawn_agent};
use crate::support::jev::choose;
use crate::support::openai::{Reply, Seen, Step, begin_saying, error, failure, items, run, say};
use crate::support::world::{Transport, World};

on_both_transports!(no_fault_ends_a_run_that_plain_codex_finishes);

const CHOICES: [&str; 3] = ["luna", "terra", "sol"];
const FINDING: &str = "The scout's finding";
const ANSWER: &str = "The whole answer.";

/// The parts of a run, in order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Stage {
    Start,
    Compaction,
    Delegation,
    Subagent,
    Answer,
    /// The answer to a failed check, which plain Codex never reaches.
    Correction,
}

const STAGES: [Stage; 6] =
    [Stage::Start, Stage::Compaction, Stage::Delegation, Stage::Subagent, Stage::Answer, Stage::Correction];

/// How a call fails.
#[derive(Clone, Copy, Debug)]
enum FaultKind {
    Status(u16, &'static str),
    FailedResponse(&'static str),
    FailedAfterOutput(&'static str),
    Cut,
    CutAfterOutput,
    Incomplete,
    IncompleteAfterOutput,
}

const KINDS: [FaultKind; 17] = [
    FaultKind::Status(400, "unsupported_value"),
    FaultKind::Status(401, "invalid_api_key"),
    FaultKind::Status(403, "forbidden"),
    FaultKind::Status(404, "DeploymentNotFound"),
    FaultKind::Status(413, "too_large"),
    FaultKind::Status(429, "rate_limit_exceeded"),
    FaultKind::Status(429, "usage_limit_reached"),
    FaultKind::Status(500, "server_error"),
    FaultKind::Status(503, "server_is_overloaded"),
    FaultKind::FailedResponse("flex_unavailable"),
    FaultKind::FailedResponse("context_length_exceeded"),
    FaultKind::FailedResponse("server_is_overloaded"),
    FaultKind::FailedAfterOutput("usage_not_included"),
    FaultKind::Cut,
    FaultKind::CutAfterOutput,
    FaultKind::Incomplete,
    FaultKind::IncompleteAfterOutput,
];

/// The faults that rightly end a run on whichever model they are met, unless that is in a correction.
const FINAL_KINDS: [FaultKind; 3] = [
    FaultKind::Status(400, "cyber_policy"),
    FaultKind::FailedAfterOutput("invalid_prompt"),
    FaultKind::FailedResponse("credit_balance_exhausted"),
];

/// A failure that strikes calls to some models, from one stage of the run on, so many times.
#[derive(Clone, Debug)]
struct Fault {
    kind: FaultKind,
    /// Parts of the models' names.
    models: &'static [&'static str],
    from: Stage,
    times: usize,
}

impl Fault {
    fn random(random: &mut ChaCha8Rng) -> Self {
        let models = *[&["luna"][..], &["terra"], &["sol"], &["astra"], &[""]].choose(random).unwrap();
        let from = *STAGES.choose(random).unwrap();
        // A lasting fault that plain Codex meets ends its run too, slowly, and so shows nothing.
        let may_last = CHOICES.contains(&models[0]) || from == Stage::Correction;
        let times = if may_last && random.random_bool(0.7) { usize::MAX } else { 1 };
        Self { models, times, ..Self::on_all_that_we_choose(from, random) }
    }

    fn on_all_that_we_choose(from: Stage, random: &mut ChaCha8Rng) -> Self {
        let kinds = if from == Stage::Correction && random.random_bool(0.3) { &FINAL_KINDS[..] } else { &KINDS };
        Self { kind: *kinds.choose(random).unwrap(), models: &CHOICES, from, times: usize::MAX }
    }

    fn strikes(&self, call: &Seen, stage: Stage) -> bool {
        self.times > 0 && stage >= self.from && self.models.iter().any(|model| call.model().contains(model))
    }

    fn reply(&self) -> Reply {
        let (some_output, ending) = match self.kind {
            FaultKind::Status(status, code) => return error(status, code, "No."),
            FaultKind::FailedResponse(code) => (false, failure(code)),
            FaultKind::FailedAfterOutput(code) => (true, failure(code)),
            FaultKind::Cut => (false, Step::Cut),
            FaultKind::CutAfterOutput => (true, Step::Cut),
            FaultKind::Incomplete => (false, Step::Incomplete("max_output_tokens")),
            FaultKind::IncompleteAfterOutput => (true, Step::Incomplete("max_output_tokens")),
        };
        let opening = if some_output { begin_saying("Half an").to_vec() } else { Vec::new() };
        Reply { steps: [opening, vec![ending]].concat(), ..Reply::default() }
    }
}

/// The upstream's side of one run.
#[derive(Default)]
struct FaultyUpstream {
    faults: Vec<Fault>,
    /// The stage of each call that met no fault.
    served: Vec<Stage>,
}

impl FaultyUpstream {
    fn respond(&mut self, call: &Seen) -> Option<Reply> {
        let (stage, reply) = self.without_faults(call)?;
        if let Some(fault) = self.faults.iter_mut().find(|fault| fault.strikes(call, stage)) {
            fault.times -= 1;
            return Some(fault.reply());
        }
        self.served.push(stage);
        Some(reply)
    }

    fn without_faults(&self, call: &Seen) -> Option<(Stage, Reply)> {
        let served = |stage| self.served.iter().filter(|served| **served == stage).count();
        let has_heard = call.has_item("agent_message");
        Some(if call.is_compaction() {
            (Stage::Compaction, items([json!({"type": "compaction", "encrypted_content": "summary"})]))
        } else if is_subagent(call) {
            (Stage::Subagent, say(FINDING))
        } else if !call.is_turn() {
            return None;
        } else if call.mentions("hook_prompt") {
            (Stage::Correction, if served(Stage::Correction) == 0 { run("touch mended") } else { say(ANSWER) })
        } else if served(Stage::Start) == 0 {
            let large = json!({"input_tokens": 90_000, "output_tokens": 1, "total_tokens": 90_001});
            (Stage::Start, run("echo a line >>work").with("usage", large))
        } else if served(Stage::Delegation) == 0 {
            (Stage::Delegation, spawn_agent())
        } else if !has_heard {
            (Stage::Delegation, collaborate("wait_agent", json!({})))
        } else {
            (Stage::Answer, say(if call.mentions(FINDING) { ANSWER } else { "The scout failed." }))
        })
    }
}

/// Runs twelve seeded cases. Set `DIFFERENTIAL_CASES` for a longer search.
fn no_fault_ends_a_run_that_plain_codex_finishes(transport: Transport) {
    let cases = std::env::var("DIFFERENTIAL_CASES").map_or(12, |count| count.parse().unwrap());
    let world = World::over(transport);
    world.configure(
        "routing.pairs = ['luna/high', 'terra/medium', 'sol/low', 'sol/high']
         verify = { judge = 'off', sandbox = false, checks = ['test -f mended'] }",
    );
    let shared = Arc::<Mutex<FaultyUpstream>>::default();
    let upstream = shared.clone();
    world.openai.when(move |call| upstream.lock().respond(call));

    let mut compared = 0;
    for (case, stage) in (0..cases).zip(STAGES.into_iter().cycle()) {
        let mut random = ChaCha8Rng::seed_from_u64(2 * case + transport as u64);
        let mut faults: Vec<Fault> = (0..random.random_range(0..=2)).map(|_| Fault::random(&mut random)).collect();
        let mut aimed = Fault::on_all_that_we_choose(stage, &mut random);
        // Codex retries most faults by itself, but never this one, and so few draws would miss it.
        if case < STAGES.len() as u64 {
            aimed.kind = *[FaultKind::Incomplete, FaultKind::IncompleteAfterOutput].choose(&mut random).unwrap();
        }
        faults.push(aimed);
        let route = [(); 3].map(|()| *CHOICES.choose(&mut random).unwrap());
        world.jev.answer(move |asked| choose(route[asked.rounds() % route.len()]));
        let [plain, ours] = [World::run_plain, World::run].map(|start| {
            world.shell("rm -f mended");
            *shared.lock() = FaultyUpstream { faults: faults.clone(), served: Vec::new() };
            start(&world, &["exec", "-c", "model_auto_compact_token_limit=80000", "work"])
        });
        if plain.code == Some(0) && plain.stdout.trim() == ANSWER {
            assert_eq!(ours.code, plain.code, "{route:?} {faults:#?}\n{}", ours.stderr);
            assert_eq!(ours.stdout, plain.stdout, "{route:?} {faults:#?}\n{}", ours.stderr);
            assert!(shared.lock().served.contains(&Stage::Compaction), "the run never compacted");
            compared += 1;
        }
    }
    assert!(compared > cases / 2, "plain Codex finished only {compared} of {cases}");
}
