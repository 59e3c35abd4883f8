//! A program that starts us steers with variables, and reads each turn's result.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::openai::{run, say};
use crate::support::programs::eventually;
use crate::support::records::{self, Reason, Report, Source, TurnResult, Verdict};
use crate::support::terminal::Terminal;
use crate::support::world::World;
use crate::{HOST, LUNA};

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn variables_steer_one_run_and_nothing_that_it_starts() {
    let mut world = World::new();
    let sees_none = "! env | grep -E 'ROUTE_CODEX_(VERIFY|REPORT|ROUTE|REQUIRE)'";
    world.set("ROUTE_CODEX_VERIFY", format!("test -e clean && {sees_none}"));
    world.set("ROUTE_CODEX_REPORT_JSON", world.path("report.json"));
    world.set("ROUTE_CODEX_ROUTE", "Yes");
    world.set("ROUTE_CODEX_REQUIRE_PASS", "TRUE");
    for flags in [&[][..], &["--verify-unsandboxed"]] {
        world.openai.script([run(&format!("{sees_none} && date +%N >clean")), say("Done.")]);
        world.run(&[flags, &["exec", "-m", "gpt-6.2-sol", "write"]].concat()).succeeded();
    }
    assert_eq!(world.openai.pairs(), [LUNA; 4]);

    world.set("ROUTE_CODEX_SHADOW", "maybe");
    for command in [&["--version"][..], &["--", "--version"], &["features", "list"], &["report"]] {
        world.run(command).succeeded();
    }
    assert_eq!(records::parse::<Report>(&world.read("report.json")).tasks[0].verdict, Verdict::Pass);
    world.run(&["exec", "hi"]).exited(2).says("ROUTE_CODEX_SHADOW");
}

#[test]
fn the_user_of_an_sdk_that_names_a_model_is_told_on_the_terminal_and_in_the_report() {
    let world = World::new();
    let as_the_sdk = "echo hi | route-codex exec --experimental-json --model gpt-6.2-sol >/dev/null 2>&1";
    let script = format!("(export ROUTE_CODEX_ROUTE=0; {as_the_sdk}); {as_the_sdk}; echo ended; read line");
    let terminal = Terminal::start(&world, &["sh", "-c", &script]);
    terminal.wait_for("ended");
    assert_eq!(terminal.text().matches("the program named a model").count(), 1);
    world.run(&["report", "last"]).says("ROUTE_CODEX_ROUTE=1");
}

#[test]
fn exec_logs_its_turn_and_adds_an_event_only_when_asked() {
    let mut world = World::new();
    world.set("ROUTE_CODEX_TURN_LOG", world.path("turns"));
    let unasked = world.run(&["exec", "--json", "-m", "gpt-6.3-astra", "hi"]).succeeded();
    assert_eq!(lines(&unasked.stdout).pop().unwrap()["type"], "turn.completed");
    let asked = world.run(&["--turn-events", "exec", "--json", "--thread-source", "a_program", "hi"]).succeeded();
    let events = lines(&asked.stdout);

    let [named, routed] = lines(&world.read("turns")).try_into().unwrap();
    assert_eq!(events.last(), Some(&routed));
    let [named, routed] = [&named, &routed].map(records::read::<TurnResult>);
    assert_eq!(named.source, Some(Source::Mandate));
    assert_eq!(named.pairs, [(HOST.into(), 1)].into());
    assert_eq!(routed.kind, "route_codex.turn");
    assert_eq!(routed.pairs, [(LUNA.into(), 1)].into());
    assert_eq!(routed.thread.unwrap(), events[0]["thread_id"]);
    assert_eq!(routed.project, world.project);
    let task = world.task();
    assert_eq!(routed.task, task.id);
    assert_eq!(routed.cost_usd.unwrap(), task.cost_usd.unwrap());

    world.shell("mkfifo ../pipe");
    world.run(&["--turn-log", "../pipe", "exec", "hi"]).succeeded().says("nothing reads it");
}

#[test]
fn the_tui_logs_a_turn_as_it_ends() {
    let world = World::new();
    world.write("turns", "");
    let _terminal = Terminal::start(&world, &["route-codex", "--off", "--turn-log", "../turns", "hi"]);
    eventually("the turn is logged", || world.read("turns").ends_with('\n'));
    assert_eq!(records::read::<TurnResult>(&lines(&world.read("turns"))[0]).reason, Some(Reason::Off));
}

#[test]
fn an_app_servers_turns_can_be_read_while_it_runs_each_from_its_own_folder() {
    let mut world = World::new();
    world.write("other/README.md", "Another.\n");
    world.set("ROUTE_CODEX_TURN_LOG", world.path("turns"));
    world.set("ROUTE_CODEX_TURN_EVENTS", "1");
    world.set("ROUTE_CODEX_REPORT_JSON", world.path("report.json"));
    let mut client = Client::of(&world);
    world.run(&["--turn-log", "../elsewhere", "exec", "a run that starts later"]).succeeded();
    for folder in [world.project.clone(), world.path("other")] {
        let thread = client.open_thread(json!({"cwd": folder}));
        client.turn(&thread, "hi", json!({}));
        let event = &client.received.iter().rfind(|message| message["method"] == "routeCodex/turn").unwrap()["params"];
        let result: TurnResult = records::read(event);
        assert_eq!(event["threadId"], thread);
        assert_eq!(event["turnId"], result.turn.unwrap());
        assert_eq!(result.project, folder);
        assert_eq!(result.pairs, [(LUNA.into(), 1)].into());
    }
    eventually("both turns are logged", || world.read("turns").matches('\n').count() == 2);
    eventually("the server's run is the last", || world.report().tasks.len() == 2);
    let of_other: Report = world.fetch(&["report", "last"], &["--project", "../other"]);
    let projects: Vec<_> = of_other.tasks.into_iter().map(|task| task.project).collect();
    assert_eq!(projects, [Some(world.path("other"))]);
    let listed = &world.list(&["--project", "../other"]).runs[0];
    assert_eq!(listed.tasks, 1);
    assert_eq!(listed.project, world.path("other"));
    world.run(&["report", "last"]).says("Folder");

    client.close().succeeded();
    assert_eq!(lines(&world.read("turns")).len(), 2);
    assert_eq!(serde_json::from_str::<Value>(&world.read("report.json")).unwrap(), world.report_without_titles());
}
