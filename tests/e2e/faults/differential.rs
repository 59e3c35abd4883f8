//! Random faults, met by plain Codex and by us. Wherever it finishes, so must we, with the same answer.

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
    /// Plain Codex never gets here.
    Correction,
}

const STAGES: [Stage; 6] =
    [Stage::Start, Stage::Compaction, Stage::Delegation, Stage::Subagent, Stage::Answer, Stage::Correction];

#[derive(Clone, Copy, Debug)]
enum Kind {
    Status(u16, &'static str),
    FailedResponse(&'static str),
    FailedAfterOutput(&'static str),
    Cut,
    CutAfterOutput,
    Incomplete,
    IncompleteAfterOutput,
}

const KINDS: [Kind; 17] = [
    Kind::Status(400, "unsupported_value"),
    Kind::Status(401, "invalid_api_key"),
    Kind::Status(403, "forbidden"),
    Kind::Status(404, "DeploymentNotFound"),
    Kind::Status(413, "too_large"),
    Kind::Status(429, "rate_limit_exceeded"),
    Kind::Status(429, "usage_limit_reached"),
    Kind::Status(500, "server_error"),
    Kind::Status(503, "server_is_overloaded"),
    Kind::FailedResponse("flex_unavailable"),
    Kind::FailedResponse("context_length_exceeded"),
    Kind::FailedResponse("server_is_overloaded"),
    Kind::FailedAfterOutput("usage_not_included"),
    Kind::Cut,
    Kind::CutAfterOutput,
    Kind::Incomplete,
    Kind::IncompleteAfterOutput,
];

/// These rightly end a run on whichever model they are met, unless that is in a correction.
const FINAL_KINDS: [Kind; 3] = [
    Kind::Status(400, "cyber_policy"),
    Kind::FailedAfterOutput("invalid_prompt"),
    Kind::FailedResponse("credit_balance_exhausted"),
];

#[derive(Clone, Debug)]
struct Fault {
    kind: Kind,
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
            Kind::Status(status, code) => return error(status, code, "No."),
            Kind::FailedResponse(code) => (false, failure(code)),
            Kind::FailedAfterOutput(code) => (true, failure(code)),
            Kind::Cut => (false, Step::Cut),
            Kind::CutAfterOutput => (true, Step::Cut),
            Kind::Incomplete => (false, Step::Incomplete("max_output_tokens")),
            Kind::IncompleteAfterOutput => (true, Step::Incomplete("max_output_tokens")),
        };
        let opening = if some_output { begin_saying("Half an").to_vec() } else { Vec::new() };
        Reply { steps: [opening, vec![ending]].concat(), ..Reply::default() }
    }
}

/// The upstream's side of one run.
#[derive(Default)]
struct Play {
    faults: Vec<Fault>,
    /// The stage of each call that met no fault.
    served: Vec<Stage>,
}

impl Play {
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
        let has_heard = call.items("agent_message").next().is_some();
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

/// `DIFFERENTIAL_CASES` asks for a longer search.
fn no_fault_ends_a_run_that_plain_codex_finishes(transport: Transport) {
    let cases = std::env::var("DIFFERENTIAL_CASES").map_or(12, |count| count.parse().unwrap());
    let world = World::over(transport);
    world.configure(
        "routing.pairs = ['luna/high', 'terra/medium', 'sol/low', 'sol/high']
         verify = { judge = 'off', sandbox = false, checks = ['test -f mended'] }",
    );
    let play = Arc::<Mutex<Play>>::default();
    let upstream = play.clone();
    world.openai.when(move |call| upstream.lock().respond(call));

    let mut compared = 0;
    for (case, stage) in (0..cases).zip(STAGES.into_iter().cycle()) {
        let mut random = ChaCha8Rng::seed_from_u64(2 * case + transport as u64);
        let mut faults: Vec<Fault> = (0..random.random_range(0..=2)).map(|_| Fault::random(&mut random)).collect();
        let mut aimed = Fault::on_all_that_we_choose(stage, &mut random);
        // Codex retries most faults by itself, but never this one, and so few draws would miss it.
        if case < STAGES.len() as u64 {
            aimed.kind = *[Kind::Incomplete, Kind::IncompleteAfterOutput].choose(&mut random).unwrap();
        }
        faults.push(aimed);
        let route = [(); 3].map(|()| *CHOICES.choose(&mut random).unwrap());
        world.jev.answer(move |asked| choose(route[asked.rounds() % route.len()]));
        let [plain, ours] = [World::run_plain, World::run].map(|start| {
            world.shell("rm -f mended");
            *play.lock() = Play { faults: faults.clone(), served: Vec::new() };
            start(&world, &["exec", "-c", "model_auto_compact_token_limit=80000", "work"])
        });
        if plain.code == Some(0) && plain.stdout.trim() == ANSWER {
            assert_eq!(
                (ours.code, &ours.stdout),
                (plain.code, &plain.stdout),
                "{route:?} {faults:#?}\n{}",
                ours.stderr
            );
            assert!(play.lock().served.contains(&Stage::Compaction));
            compared += 1;
        }
    }
    assert!(compared > cases / 2, "plain Codex finished only {compared} of {cases}");
}
