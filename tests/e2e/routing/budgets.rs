//! Budgets for a task, a day and a plan's quota keep routing to cheap pairs, and a trusted project can set its own.

use serde_json::json;

use crate::support::client::Client;
use crate::support::jev::choose;
use crate::support::openai::{Reply, Step, run, say};
use crate::support::programs::route_codex;
use crate::support::records::Outcome;
use crate::support::signal::Signal;
use crate::support::world::{Transport, World, token_of};
use crate::verification::corrections::CHECK;
use crate::{SOL, TERRA, on_both_transports};

on_both_transports!(a_quota_belongs_to_its_account, a_server_follows_a_change_of_account);

/// A world whose Jev takes Sol wherever it is offered, and Terra otherwise.
fn world_of_hard_work(transport: Transport) -> World {
    let world = World::over(transport);
    world.jev.answer(|asked| choose(if asked.options.iter().any(|pair| pair == SOL) { "sol/high" } else { "terra" }));
    world
}

/// Makes a reply cost over a dollar on Sol.
fn dear(reply: Reply) -> Reply {
    let input_details = json!({"cached_tokens": 0});
    reply.with("usage", json!({"input_tokens": 9, "input_tokens_details": input_details, "output_tokens": 150_000, "total_tokens": 150_009}))
}

#[test]
fn past_a_tasks_budget_the_pairs_are_cheap_no_correction_starts_and_that_is_said_once() {
    let world = world_of_hard_work(Transport::WebSocket);
    world.configure("budget.task_usd = 1");
    world.openai.script([dear(run("echo 41 >answer")), run("true")]);
    let ran = world.run(&["--verify", CHECK, "exec", "write"]).exited(3);
    assert_eq!(ran.stderr.matches("has reached budget.task_usd").count(), 1, "{}", ran.stderr);
    ran.says("FAIL; not sent back: budget.task_usd is reached");
    assert_eq!(world.openai.pairs(), [SOL, TERRA, TERRA]);
    assert_eq!(world.outcome(), Outcome::FAIL);
    assert_eq!(world.task().limit.as_deref(), Some("task_usd"));
}

#[test]
fn the_days_budget_holds_across_runs_in_parallel() {
    let world = world_of_hard_work(Transport::WebSocket);
    world.configure("budget.day_usd = 1");
    let (begun, spent) = (Signal::default(), Signal::default());
    let held = run("true").before_completing([Step::Raise(begun.clone()), Step::Await(spent.clone())]);
    world.openai.script([held, dear(say("Done."))]);
    let waiting = world.start(&["exec", "first"]);
    begun.wait();
    world.run(&["exec", "second"]).succeeded();
    spent.raise();
    waiting.finish().succeeded().says("has reached budget.day_usd, $1.00");
    world.run(&["exec", "third"]).succeeded();
    assert_eq!(world.openai.pairs(), [SOL, SOL, TERRA, TERRA]);
}

#[test]
fn a_malformed_old_run_does_not_lift_the_days_budget() {
    let world = world_of_hard_work(Transport::WebSocket);
    world.configure("budget.day_usd = 1");
    world.openai.script([dear(say("Done."))]);
    world.run(&["exec", "first"]).succeeded();
    let damaged = ["tasks", "calls", "jev_requests"].map(|part| format!("INSERT INTO {part} VALUES ('old', 0, '{{');"));
    let store = rusqlite::Connection::open(world.path("ours/compass.db")).unwrap();
    store.execute_batch(&(damaged.concat() + "INSERT INTO runs VALUES ('old', 0, '/', '{')")).unwrap();
    world.run(&["exec", "second"]).succeeded().never_says("could not be read");
    assert_eq!(world.openai.pairs(), [SOL, TERRA]);
}

#[test]
fn the_quota_that_an_earlier_run_saw_holds_until_it_resets() {
    let mut world = world_of_hard_work(Transport::Http);
    world.sign_in_with_chatgpt();
    world.configure("budget.quota_percent = 80");
    for reset_at in [4_000_000_000_u64, 1, 1] {
        world.openai.state.lock().headers = vec![
            ("x-codex-primary-used-percent", "85".into()),
            ("x-codex-primary-window-minutes", "300".into()),
            ("x-codex-primary-reset-at", reset_at.to_string()),
        ];
        world.run(&["exec", "hi"]).succeeded();
    }
    assert_eq!(world.openai.pairs(), [SOL, TERRA, SOL]);
}

/// Has the upstream report this percentage of the five-hour window as used.
fn report_quota(world: &World, used: &str) {
    world.openai.state.lock().headers =
        vec![("x-codex-primary-used-percent", used.into()), ("x-codex-primary-window-minutes", "300".into())];
}

fn a_quota_belongs_to_its_account(transport: Transport) {
    let mut world = world_of_hard_work(transport);
    world.configure("budget.quota_percent = 80");
    for (user, shown, used) in [
        ("user-ann", None, "95"),
        ("user-bob", None, "3"),
        ("user-ann", Some(95.0), "96"),
        ("user-bob", Some(3.0), "4"),
    ] {
        let token = world.sign_in_as(user);
        let quota = world.status(&[]).quota;
        assert_eq!(quota.first().map(|reading| reading.used_percent), shown, "{user}");
        report_quota(&world, used);
        world.run(&["exec", "hi"]).succeeded();
        for secret in [user, &token] {
            assert!(world.files_holding(&world.path("ours"), secret).is_empty(), "{secret}");
        }
    }

    // Over a WebSocket, Ann's first run learns of her quota from its own prewarm, sooner or later.
    assert_eq!(world.openai.pairs()[1..], [SOL, TERRA, SOL]);
    assert_eq!(world.summary(&[]).quota[0].used_percent, 4.0);
}

fn a_server_follows_a_change_of_account(transport: Transport) {
    let mut world = world_of_hard_work(transport);
    world.configure("budget.quota_percent = 80");
    world.sign_in_as("user-ann");
    report_quota(&world, "95");
    let mut client =
        Client::start_with(world.command(route_codex()).arg("app-server"), json!({"experimentalApi": true}));
    let thread = client.open_thread(json!({"cwd": world.project}));
    client.turn(&thread, "hi", json!({}));
    client.turn(&thread, "again", json!({}));

    let token = token_of("user-bob", "first");
    world.openai.state.lock().accepted_tokens = vec![token.clone()];
    report_quota(&world, "3");
    client.ask(
        "account/login/start",
        json!({"type": "chatgptAuthTokens", "accessToken": token, "chatgptAccountId": "account"}),
    );
    client.turn(&thread, "once more", json!({}));
    client.close().succeeded();

    assert_eq!(world.openai.pairs()[1..], [TERRA, SOL]);
    assert_eq!(world.status(&[]).quota[0].used_percent, 95.0, "Ann is still on disk");
}

#[test]
fn a_full_bucket_of_one_model_is_not_the_plans_quota() {
    let mut world = world_of_hard_work(Transport::Http);
    world.sign_in_with_chatgpt();
    world.configure("budget.quota_percent = 80");
    world.openai.state.lock().headers = vec![
        ("x-codex-primary-used-percent", "10".into()),
        ("x-codex-primary-window-minutes", "300".into()),
        ("x-codex-other-primary-used-percent", "95".into()),
        ("x-codex-other-primary-window-minutes", "300".into()),
    ];
    world.openai.script([run("true")]);
    world.run(&["exec", "hi"]).succeeded().says("95%");
    assert_eq!(world.openai.pairs(), [SOL, SOL]);
}

#[test]
fn a_trusted_project_sets_its_own_and_status_says_where_each_came_from() {
    let mut world = world_of_hard_work(Transport::WebSocket);
    world.configure("budget.task_usd = 5\nverify.corrections = 1");
    world.write("project/.route-codex.toml", "[budget]\r\ntask_usd = 0\r\n[routing]\r\nfrontier = ' Off '\r\n");
    world.write("project/api/.route-codex.toml", "routing.takeover = 'off'");
    let status = world.status(&["--", "-C", "api"]);
    for (key, origin) in [
        ("budget.task_usd", world.path("project/.route-codex.toml")),
        ("routing.takeover", world.path("project/api/.route-codex.toml")),
        ("verify.corrections", world.path("ours/config.toml")),
        ("budget.day_usd", "default".into()),
    ] {
        let setting = status.settings.iter().find(|setting| setting.key == key).expect(key);
        assert_eq!(setting.origin, origin.to_str().unwrap(), "{key}");
    }
    world.run(&["status", "--verbose"]).says("routing.frontier = off, from");
    world.run(&["exec", "hi"]).succeeded();
    world.configure_codex("projects = {}");
    world.run(&["exec", "hi"]).succeeded().says("are ignored until Codex trusts this project");
    assert_eq!(world.openai.pairs(), [TERRA, SOL]);
}
