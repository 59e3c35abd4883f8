//! Random faults, met by plain Codex and by us. Wherever it finishes, so must we, with the same answer.

use std::sync::Arc;

use parking_lot::Mutex;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::on_both_transports;
use crate::support::jev::choose;
use crate::support::openai::{Reply, Seen, Step, begin_saying, error, failure, run, say};
use crate::support::world::{Transport, World};

on_both_transports!(no_fault_ends_a_run_that_plain_codex_finishes);

const CHOICES: [&str; 3] = ["luna", "terra", "sol"];
/// The first three calls are the task's. Any later one is a correction's, which plain Codex never makes.
const CALLS_IN_THE_TASK: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Status(u16, &'static str),
    FailedResponse(&'static str),
    FailedAfterOutput(&'static str),
    Cut,
    CutAfterOutput,
}

const KINDS: [Kind; 15] = [
    Kind::Status(400, "unsupported_value"),
    Kind::Status(401, "invalid_api_key"),
    Kind::Status(403, "forbidden"),
    Kind::Status(404, "DeploymentNotFound"),
    Kind::Status(413, "too_large"),
    Kind::Status(429, "rate_limit_exceeded"),
    Kind::Status(429, "usage_limit_reached"),
    Kind::Status(500, "server_error"),
    Kind::Status(503, "server_is_overloaded"),
    Kind::FailedResponse("insufficient_quota"),
    Kind::FailedResponse("context_length_exceeded"),
    Kind::FailedResponse("server_is_overloaded"),
    Kind::FailedAfterOutput("insufficient_quota"),
    Kind::Cut,
    Kind::CutAfterOutput,
];

#[derive(Clone, Debug)]
struct Fault {
    kind: Kind,
    /// Part of the model's name; empty for every model.
    model: &'static str,
    from_call: usize,
    times: usize,
}

impl Fault {
    fn random(random: &mut ChaCha8Rng) -> Self {
        let model = *["luna", "luna", "terra", "sol", "astra", ""].choose(random).unwrap();
        let from_call = random.random_range(0..=CALLS_IN_THE_TASK);
        // A lasting fault that plain Codex meets ends its run too, slowly, and so shows nothing.
        let may_last = CHOICES.contains(&model) || from_call == CALLS_IN_THE_TASK;
        let times = if may_last && random.random_bool(0.7) { usize::MAX } else { 1 };
        Self { kind: *KINDS.choose(random).unwrap(), model, from_call, times }
    }

    fn reply(&self) -> Reply {
        let (some_output, ending) = match self.kind {
            Kind::Status(status, code) => return error(status, code, "No."),
            Kind::FailedResponse(code) => (false, failure(code)),
            Kind::FailedAfterOutput(code) => (true, failure(code)),
            Kind::Cut => (false, Step::Cut),
            Kind::CutAfterOutput => (true, Step::Cut),
        };
        let opening = if some_output { begin_saying("Half an").to_vec() } else { Vec::new() };
        Reply { steps: [opening, vec![ending]].concat(), ..Reply::default() }
    }
}

fn respond(call: &Seen, faults: &mut [Fault]) -> Reply {
    let number = call.items("custom_tool_call_output").count() + usize::from(call.mentions("hook_prompt"));
    let strikes =
        |fault: &&mut Fault| fault.times > 0 && number >= fault.from_call && call.model().contains(fault.model);
    match faults.iter_mut().find(strikes) {
        Some(fault) => {
            fault.times -= 1;
            fault.reply()
        }
        None if number == CALLS_IN_THE_TASK => run("touch mended"),
        None if number < CALLS_IN_THE_TASK - 1 => run("echo a line >>work"),
        None => say("The answer."),
    }
}

/// `DIFFERENTIAL_CASES` asks for a longer search.
fn no_fault_ends_a_run_that_plain_codex_finishes(transport: Transport) {
    let cases = std::env::var("DIFFERENTIAL_CASES").map_or(12, |count| count.parse().unwrap());
    let world = World::over(transport);
    world.configure("verify.judge = 'off'\nverify.sandbox = false\nverify.checks = ['test -f mended']");
    let armed = Arc::<Mutex<Vec<Fault>>>::default();
    let faults = armed.clone();
    world.openai.when(move |call| call.is_turn().then(|| respond(call, &mut faults.lock())));

    let mut compared = 0;
    for case in 0..cases {
        let mut random = ChaCha8Rng::seed_from_u64(2 * case + transport as u64);
        let script: Vec<Fault> = (0..random.random_range(1..=3)).map(|_| Fault::random(&mut random)).collect();
        let route = [(); 3].map(|()| *CHOICES.choose(&mut random).unwrap());
        world.jev.answer(move |asked| choose(route[asked.rounds() % route.len()]));
        let [plain, ours] = [World::run_plain, World::run].map(|start| {
            world.shell("rm -f mended");
            armed.lock().clone_from(&script);
            start(&world, &["exec", "work"])
        });
        if plain.code == Some(0) {
            assert_eq!(
                (ours.code, &ours.stdout),
                (plain.code, &plain.stdout),
                "{route:?} {script:#?}\n{}",
                ours.stderr
            );
            compared += 1;
        }
    }
    assert!(compared > cases / 2, "plain Codex finished only {compared} of {cases}");
}
