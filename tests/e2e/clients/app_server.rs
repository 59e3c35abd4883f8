//! `route-codex app-server` serves many threads in many repositories, for a client that knows nothing of us.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use crate::assertions::non_empty;
use crate::support::client::Client;
use crate::support::openai::{API_KEY, Seen, Step, run, say};
use crate::support::programs::{OLDER_CODEX, eventually, route_codex};
use crate::support::records::{Reason, Verdict};
use crate::support::signal::Signal;
use crate::support::world::{Transport, World};
use crate::verification::corrections::{CHECK, attempts};
use crate::{HOST, LUNA, SOL, on_both_transports};

on_both_transports!(two_threads_at_once_keep_their_own_privacy_checks_and_judge);

fn second_repository(world: &World) -> PathBuf {
    world.write("other/README.md", "Another.\n");
    world.shell("cd ../other && git init -q && git add . && git commit -qm start");
    world.path("other")
}

fn pairs_of(world: &World, thread: &str) -> Vec<String> {
    world.openai.calls(|call| call.is_turn() && call.thread_id() == thread).iter().map(Seen::pair).collect()
}

fn two_threads_at_once_keep_their_own_privacy_checks_and_judge(transport: Transport) {
    let world = World::over(transport);
    let other = second_repository(&world);
    world.write("other/.route-codex.toml", "privacy.deny = ['.']");
    world.write("project/.route-codex.toml", format!("verify.checks = ['{CHECK}']"));
    let (begun, released) = (Signal::default(), Signal::default());
    let held = say("Done.").before_completing([Step::Raise(begun.clone()), Step::Await(released.clone())]);
    let mut private_replies = [run("echo 1 >theirs"), held].into_iter();
    world
        .openai
        .when(move |call| if call.is_turn() && call.mentions("CONFIDENTIAL") { private_replies.next() } else { None });
    world.openai.script(attempts(&["41", "42"]));

    // The server is started in the private repository, which must not matter to the other one.
    let mut client = Client::start(world.command(route_codex()).current_dir(&other).arg("app-server"));
    let private = client.open_thread(json!({"cwd": other, "sandbox": "workspace-write"}));
    let public = client.open_thread(json!({"cwd": world.project, "threadSource": "a_program"}));
    let private_turn = client.start_turn(&private, "CONFIDENTIAL", json!({}));
    begun.wait();
    let line = client.turn(&public, "write the answer", json!({}));
    assert!(line.starts_with("Router Compass: PASS after 1 correction · $"), "{line}");
    assert_contains!(line, "luna/high ×4\n");
    assert_lacks!(line, "privacy");
    released.raise();
    let line = client.finish(private_turn);
    assert_contains!(line, "astra/low ×2");
    assert_contains!(line, "privacy.deny");

    for asked in non_empty(world.jev.asked()) {
        assert!(!asked.mentions("CONFIDENTIAL"));
    }
    for judge in non_empty(world.openai.calls(Seen::is_judge)) {
        assert!(!judge.mentions("theirs"));
    }
    eventually("the report shows the verdict while the server runs", || world.task().verdict == Verdict::Pass);
    client.close().succeeded();
    let report = world.report();
    assert_eq!(report.tasks.len(), 2);
    for (task, (thread, folder)) in report.tasks.iter().zip([(&private, &other), (&public, &world.project)]) {
        let own_calls = task.calls.iter().filter(|call| call.reason != Some(Reason::Verification));
        let threads: BTreeSet<_> = own_calls.map(|call| call.thread.as_deref().unwrap()).collect();
        assert_eq!(threads, [thread.as_str()].into());
        assert_eq!(task.project.as_ref(), Some(folder));
    }
}

#[test]
fn a_model_is_a_mandate_only_in_its_own_thread_and_only_if_it_is_not_the_default() {
    let world = World::new();
    let mut client = Client::of(&world);
    let picked = json!({"model": "gpt-6.2-sol", "effort": "high"});
    let default = json!({"model": "gpt-6.3-astra", "effort": "low"});
    let chosen = client.open_thread(json!({"cwd": world.project}));
    let left = client.open_thread(json!({"cwd": world.project, "model": "gpt-6.3-astra"}));
    assert_contains!(client.turn(&chosen, "hi", picked.clone()), "the default one resumes routing");
    client.turn(&left, "hi", default.clone());
    client.turn(&chosen, "it sticks", json!({}));
    client.turn(&chosen, "and back", default);
    assert_eq!(pairs_of(&world, &chosen), [SOL, SOL, LUNA]);
    assert_eq!(pairs_of(&world, &left), [LUNA]);

    world.write("project/.codex/config.toml", "model = 'gpt-6.2-sol'\nmodel_reasoning_effort = 'high'");
    let by_project = client.open_thread(json!({"cwd": world.project}));
    client.turn(&by_project, "hi", picked);
    assert_eq!(pairs_of(&world, &by_project), [LUNA]);
    client.close().succeeded();
}

#[test]
fn each_task_gets_the_notice_that_is_about_it() {
    let world = World::new();
    world.write("project/.route-codex.toml", "privacy.deny = ['.']");
    let mut client = Client::of(&world);
    for _ in 0..2 {
        let thread = client.open_thread(json!({"cwd": world.project}));
        let line = client.turn(&thread, "hi", json!({}));
        assert_contains!(line, "Jev is not asked about it");
    }
    client.close().succeeded();
}

#[test]
fn a_picked_model_stays_the_users_when_the_editor_saves_it_as_the_default() {
    let world = World::new();
    let mut client = Client::of(&world);
    let picked = json!({"model": "gpt-6.2-sol", "effort": "high"});
    let edits = [("model", "gpt-6.2-sol"), ("model_reasoning_effort", "high")]
        .map(|(key, value)| json!({"keyPath": key, "value": value, "mergeStrategy": "upsert"}));

    let first = client.open_thread(json!({"cwd": world.project}));
    client.turn(&first, "hi", picked.clone());
    client.ask("config/batchWrite", json!({"edits": edits}));
    client.turn(&first, "saved", picked);
    let second = client.open_thread(json!({"cwd": world.project}));
    client.turn(&second, "hi", json!({}));
    assert_eq!(pairs_of(&world, &first), [SOL, SOL]);
    assert_eq!(pairs_of(&world, &second), [SOL]);
    client.close().succeeded();
}

#[test]
fn a_change_of_config_or_sign_in_needs_no_restart() {
    let mut world = World::new();
    let token = world.sign_in_with_chatgpt();
    world.openai.state.lock().accepted_tokens = vec![token, API_KEY.into()];
    world.configure("routing.pairs = 7");
    let mut client = Client::of(&world);
    let first = client.open_thread(json!({"cwd": world.project}));
    assert_contains!(client.turn(&first, "hi", json!({})), "routing is off until this is repaired");
    world.configure("");
    client.turn(&first, "repaired", json!({}));
    world.configure(&format!("privacy.deny = [{}]", json!(world.project)));
    client.turn(&first, "denied", json!({}));
    assert_eq!(pairs_of(&world, &first), [HOST, LUNA, HOST]);

    world.configure("");
    world.configure_codex(&format!("openai_base_url = 'http://{}/v1'", world.openai.address));
    client.ask("account/login/start", json!({"type": "apiKey", "apiKey": API_KEY}));
    let second = client.open_thread(json!({"cwd": world.project}));
    client.turn(&second, "hi", json!({}));
    let last = world.openai.turns().pop().unwrap();
    assert_eq!(last.uri, "/v1/responses");
    assert_eq!(last.pair(), LUNA);
    assert_eq!(last.header("authorization"), format!("Bearer {API_KEY}"));
    client.close().succeeded();
    assert_eq!(world.report().sign_in, "api_key");
}

#[test]
fn the_protocol_is_codexs_own_but_for_one_warning() {
    let world = World::new();
    let kinds_of_message = |program: PathBuf| {
        let mut client = Client::start(world.command(program).args(["app-server", "--listen", "stdio://"]));
        client.send_line("not JSON\r");
        let thread = client.open_thread(json!({"cwd": world.project}));
        client.turn(&thread, &"long ".repeat(1_000), json!({}));
        let kinds: BTreeSet<_> =
            client.received.iter().filter_map(|message| message["method"].as_str()).map(String::from).collect();
        client.close().succeeded();
        kinds
    };
    let plain = kinds_of_message("codex".into());
    let ours = kinds_of_message(route_codex());
    assert_eq!(plain.symmetric_difference(&ours).collect::<Vec<_>>(), ["hook/completed", "hook/started", "warning"]);

    let schema = ["app-server", "generate-json-schema", "--out", "schema"];
    assert_eq!(world.run(&schema).succeeded().stderr, "");
    assert!(world.path("project/schema").is_dir());
}

#[test]
fn an_older_codex_is_served_too_and_an_interrupted_turn_has_its_line() {
    let world = World::with(OLDER_CODEX, Transport::WebSocket);
    world.configure("verify.checks = ['sleep 7773']");
    world.openai.script([run("echo 1 >file")]);
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    let turn = client.start_turn(&thread, "write", json!({}));
    eventually("the check starts", || world.is_running("sleep 7773"));
    client.ask("turn/interrupt", json!({"threadId": thread, "turnId": turn.id}));
    assert_contains!(client.finish(turn), "UNVERIFIED");
    eventually("the check is killed", || !world.is_running("sleep 7773"));
    client.close().succeeded();
}
