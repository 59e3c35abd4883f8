//! Other servers of Jev's protocol can take its place: one of the user's own, or OpenRouter.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::decider::decision_request;
use crate::support::jev::{JEV_KEY, OPENROUTER_KEY};
use crate::support::programs::jevcompat;
use crate::support::world::{Running, World};
use crate::{HOST, LUNA};

/// A world with no key, whose Jev is `jevcompat mock`: an implementation that is not ours.
fn with_jevcompat(flags: &[&str]) -> (World, Running) {
    let mut command = jevcompat();
    command.args(["mock", "--host", "127.0.0.1", "--port", "0"]).args(flags);
    let mut server = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut greeting = String::new();
    BufReader::new(server.stderr.as_mut().unwrap()).read_line(&mut greeting).unwrap();
    let server = Running::from(server);
    let url = greeting.split_whitespace().find_map(|word| word.strip_suffix("/v1/systemone"));

    let mut world = World::new();
    world.set("TYPESAFE_BASE_URL", url.unwrap_or_else(|| panic!("jevcompat did not start: {greeting}")));
    world.environment.remove("TYPESAFE_API_KEY");
    // The mock's answers are hashes, so their confidence means nothing.
    world.configure("jev.model = 'jev-1.13.0'\nrouting.confidence_floor = 0");
    (world, server)
}

#[test]
fn a_local_server_needs_no_key_and_answers_under_its_own_name() {
    let (mut world, _server) = with_jevcompat(&["--fault", "auth-rejects-header"]);
    world.run(&["exec", "hi"]).succeeded().says("Jev UNKNOWN");
    let calls = world.calls();
    let jev = calls[0].jev();
    assert_eq!(world.decisions(), ["jev"]);
    assert_eq!(world.openai.pairs(), [jev.choice.as_deref().unwrap()]);
    assert_eq!(jev.resolved_version.as_deref(), Some("jevcompat-mock-0.1"));
    assert_eq!(jev.cost_usd, None);

    let status = world.run(&["status", "-v"]).says("routing each call").says("through a Jev-compatible server");
    status.says("with no key").never_says("TypeSafe").never_says("Problem");
    let setup = world.run(&["setup"]).succeeded().says("jevcompat-mock-0.1 answered through a Jev-compatible server");
    setup.says("It needs no key").says("From now");
    assert!(!world.path("ours/key.toml").exists());

    world.set("OPENROUTER_API_KEY", JEV_KEY);
    world.run(&["status"]).says("TYPESAFE_BASE_URL is not used");
    world.run(&["setup"]).succeeded().says("While OPENROUTER_API_KEY is set");
}

#[test]
fn a_local_server_that_wants_a_key_leaves_calls_on_the_host_until_it_has_one() {
    let (world, _server) = with_jevcompat(&["--key", "local-key"]);
    world.run(&["exec", "hi"]).succeeded().says("route-codex setup");
    assert_eq!(world.decisions(), ["bypass:no_key"]);
    assert_eq!(world.openai.pairs(), [HOST]);
    world.run(&["setup"]).exited(1).says("wants a key");
    world.try_shell("echo local-key | route-codex setup").succeeded().says("at http://127.0.0.1:");
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.decisions(), ["jev"]);
}

#[test]
fn openrouter_in_typesafes_place_is_asked_by_its_own_ids() {
    let mut world = World::new();
    world.set("TYPESAFE_BASE_URL", format!("http://{}/api", world.jev.address));
    world.set("TYPESAFE_API_KEY", OPENROUTER_KEY);
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.openai.pairs(), [LUNA]);
    world.run(&["status", "-v"]).says("typesafe/jev-1.14 through OpenRouter").says("key from TYPESAFE_API_KEY");
    assert_eq!(world.decider(&[("OPENROUTER_API_KEY_FILE", "")]).decide(decision_request(&[], None)).0, 200);

    let setup = "echo $TYPESAFE_API_KEY | route-codex setup --provider typesafe";
    world.try_shell(setup).succeeded().says("answered through OpenRouter");
    world.configure("jev.model = 'jev-1.12.0'");
    world.try_shell(setup).exited(1).says("config set jev.model");
}
