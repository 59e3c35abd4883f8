//! `report summary` and `list`, and the store that release 0.1.0 wrote.

use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::programs::eventually;
use crate::support::world::World;
use crate::support::{each, serve};

/// Five runs by commit ca4710e against the stand-ins, with their folders renamed, and that binary's summary of them.
const OLD_STORE: &[u8] = include_bytes!("../../fixtures/store-0.1.0.db");
const OLD_SUMMARY: &str = include_str!("../../fixtures/store-0.1.0.summary.json");
/// The same, after a summary by commit 88dcaa8.
const STORE_WITH_SUMS: &[u8] = include_bytes!("../../fixtures/store-0.2.0.db");
/// The first of them, which passed after a correction.
const PASSED: &str = "dd7f3abbfe4d";
const PARTS: [&str; 3] = ["tasks", "calls", "jev_requests"];

fn upgraded() -> (World, Connection) {
    let mut world = World::new();
    world.set("TZ", "UTC");
    world.write("ours/compass.db", OLD_STORE);
    let store = Connection::open(world.path("ours/compass.db")).unwrap();
    (world, store)
}

fn summary(world: &World, filter: &[&str]) -> Value {
    world.run(&[&["report", "summary", "--json"], filter].concat()).succeeded().json()
}

fn count(store: &Connection, rows: &str) -> u32 {
    store.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0)).unwrap()
}

fn columns(list: &Value, names: &[&str]) -> Value {
    each(list).map(|entry| names.iter().map(|name| entry[name].clone()).collect::<Value>()).collect()
}

/// Fields are added, and never renamed or removed.
fn assert_holds_all_of(ours: &Value, released: &Value) {
    match released {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| assert_holds_all_of(&ours[name], field)),
        Value::Array(entries) if each(ours).len() == entries.len() => {
            each(ours).zip(entries).for_each(|(ours, entry)| assert_holds_all_of(ours, entry));
        }
        _ => assert_eq!(ours, released),
    }
}

/// Copies of every run, a day apart.
fn copy_back(store: &Connection, days: u32) {
    let copies = format!("WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < {days})");
    let earlier = "strftime('%Y-%m-%dT%H:%M:%fZ', record ->> 'started_at', -n || ' days')";
    let moved = format!("json_replace(record, '$.started_at', {earlier})");
    let parts =
        PARTS.map(|part| format!("{copies} INSERT INTO {part} SELECT run || n, number, {moved} FROM copy, {part};"));
    let runs = format!(
        "{copies} INSERT INTO runs SELECT id || n, started_us - n * 86400000000, project, record FROM copy, runs;"
    );
    store.execute_batch(&(runs + &parts.concat())).unwrap();
}

#[test]
fn a_released_store_opens_whole_and_every_breakdown_adds_up() {
    let (world, store) = upgraded();
    let first = summary(&world, &[]);
    assert_holds_all_of(&first["groups"], &serde_json::from_str::<Value>(OLD_SUMMARY).unwrap()["groups"]);
    assert_eq!((count(&store, "rollups WHERE sums NOT NULL"), &summary(&world, &[])), (1, &first));

    let totals = &first["totals"];
    assert_eq!(json!([totals["tasks"], totals["cost_usd"], first["unreadable_runs"]]), json!([5, null, 0]));
    assert_eq!(totals["calls"], count(&store, "calls WHERE record ->> 'kind' != 'prewarm'"));
    let sum = |list: &str, name: &str| each(&first[list]).map(|entry| entry[name].as_f64().unwrap()).sum::<f64>();
    for list in ["by_day", "by_project", "by_model"] {
        assert!((sum(list, "cost_at_least_usd") - sum("groups", "cost_at_least_usd")).abs() < 1e-9, "{list}");
        assert_eq!(Some(sum(list, "calls")), totals["calls"].as_f64(), "{list}");
    }
    let projects = json!([["/home/me/project", 4], ["/home/me/home", 1]]);
    assert_eq!(columns(&first["by_project"], &["project", "tasks"]), projects);
    // With routing off, the user's own model is what ran.
    let off = &summary(&world, &["--project", "/home/me/home"])["totals"];
    assert!(off["cost_usd"].is_number() && off["cost_usd"] == off["estimated_on_own_model"]["cost_usd"]);

    let text = world.run(&["report", "summary", "--verbose"]).says("ESTIMATED").says("lost cache").says("████").stdout;
    assert!(["Total", "Model", "Completion"].map(|part| text.find(part).unwrap()).is_sorted());
    let runs = world.run(&["report", "list", "--json"]).json();
    let calls = |run: &Value| {
        let report = world.run(&["report", run["id"].as_str().unwrap(), "--json"]).succeeded().json();
        each(&report["tasks"][0]["calls"]).len() as u32
    };
    assert_eq!(each(&runs["runs"]).map(calls).sum::<u32>(), count(&store, "calls"));
}

#[test]
fn days_are_local_and_go_by_task_and_call_in_a_run_that_lasts() {
    let (mut world, store) = upgraded();
    store
        .execute_batch(&format!(
            "INSERT INTO tasks SELECT run, 1, json_set(record, '$.started_at', '2027-01-09T23:59:00Z',
                 '$.project', '/srv/api', '$.verdict', 'FAIL') FROM tasks WHERE run = '{PASSED}';
             INSERT INTO calls SELECT run, 100, json_set(record, '$.started_at', '2027-01-10T00:01:00Z', '$.task', 1,
                 '$.cost_usd', 7) FROM calls WHERE run = '{PASSED}' AND record ->> 'step' = 'user_turn'"
        ))
        .unwrap();
    let days =
        |world: &World| columns(&summary(world, &["--since", "2027-01-01"])["by_day"], &["day", "tasks", "cost_usd"]);
    assert_eq!(days(&world), json!([["2027-01-09", 1, 0], ["2027-01-10", 0, 7]]));
    assert_eq!(summary(&world, &["--until", "2027-01-01"])["totals"]["tasks"], 5);
    assert_eq!(columns(&summary(&world, &["--project", "/srv"])["by_project"], &["cost_usd"]), json!([[7]]));
    world.set("TZ", "JST-9");
    let all_days = columns(&summary(&world, &[])["by_day"], &["day", "tasks"]);
    assert_eq!(all_days, json!([["2026-12-27", 5], ["2027-01-10", 1]]));
    world.run(&["report", "list"]).says("PASS ×1, FAIL ×1");
}

#[test]
fn a_store_with_kept_sums_is_migrated_and_sums_follow_each_write() {
    let (world, store) = upgraded();
    world.write("ours/compass.db", STORE_WITH_SUMS);
    let tasks = || summary(&world, &[])["totals"]["tasks"].clone();
    assert_eq!(tasks(), 5);
    assert_eq!(count(&store, "sqlite_schema WHERE type = 'trigger'"), 0);
    for total in [6, 7] {
        world.run(&["exec", "hi"]).succeeded();
        assert_eq!(tasks(), total);
    }
}

#[test]
fn every_view_goes_by_when_a_task_ran_and_not_by_when_its_server_began() {
    let world = World::new();
    world.run(&["exec", "long ago"]).succeeded();
    let store = Connection::open(world.path("ours/compass.db")).unwrap();
    let long_ago = "json_replace(record, '$.started_at', strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-8 days'))";
    let server = world.report()["id"].clone();
    world.run(&["exec", "in between"]).succeeded();
    store
        .execute_batch(&format!(
            "CREATE TEMP VIEW server AS SELECT '{}';
             UPDATE runs SET started_us = started_us - 8 * 86400000000, record = {long_ago} WHERE id IN server;
             UPDATE tasks SET record = {long_ago} WHERE run IN server;
             UPDATE calls SET record = {long_ago} WHERE run IN server;
             INSERT INTO tasks SELECT run, 1, json_set(record, '$.started_at', strftime('%Y-%m-%dT%H:%M:%fZ'))
                 FROM tasks WHERE run IN server",
            server.as_str().unwrap()
        ))
        .unwrap();

    let listed =
        |since| columns(&world.run(&["report", "list", "--json", "--since", since]).json()["runs"], &["id", "tasks"]);
    assert_eq!([&listed("1d")[0], &listed("9d")[0]], [&json!([server, 1]), &json!([server, 2])]);
    assert_eq!(summary(&world, &["--since", "1d"])["totals"]["tasks"], 2);
    let collector = format!("http://{}", serve(axum::Router::new().fallback(async || "{}")));
    world.run(&["report", "export", "--otlp", &collector, "--since", "1d"]).succeeded().says("Sent 2 tasks");
    world.run(&["report", "prune", "--older-than", "7d"]).says("Deleted 0 runs");
}

#[test]
fn a_question_put_at_launch_is_reported_though_codex_refuses_to_start() {
    let world = World::new();
    world.run(&["exec", "--output-schema", "missing.json", "hi"]).exited(1).says("missing.json");
    assert_eq!(world.jev.asked().len(), 1);
    assert!(world.report()["cost_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(summary(&world, &[])["totals"]["cost_usd"], world.report()["cost_usd"]);
}

#[test]
fn a_first_summary_that_is_killed_overtaken_or_locked_out_loses_nothing() {
    let (world, store) = upgraded();
    let of_one_day = summary(&world, &[]);
    copy_back(&store, 9);
    let whole = summary(&world, &[]);
    for figure in [
        "completion_rate",
        "first_pass_rate",
        "critical_failure_rate",
        "takeover_rate",
        "switches_per_task",
        "frontier_tokens_per_task",
    ] {
        let [one, ten] = [&of_one_day, &whole].map(|summary| &summary["groups"][0][figure]);
        assert_eq!(
            (&one["value"], one["left_out"].as_u64().map(|count| count * 10)),
            (&ten["value"], ten["left_out"].as_u64())
        );
    }
    let kept = || count(&store, "rollups WHERE sums NOT NULL");

    // The sixth day's write never ends.
    let stall =
        "DELETE FROM rollups; CREATE TRIGGER test AFTER UPDATE ON rollups WHEN (SELECT count(*) FROM rollups) = 6
        BEGIN SELECT count(*) FROM calls a, calls b, calls c, calls d, calls e, calls f; END";
    store.execute_batch(stall).unwrap();
    let halfway = world.start(&["report", "summary"]);
    eventually("it is halfway", || count(&store, "rollups") == 6);
    halfway.signal(Signal::KILL);
    halfway.finish();
    store.execute_batch("DROP TRIGGER test").unwrap();
    assert_eq!(kept(), 5);
    assert_eq!((&summary(&world, &[]), kept()), (&whole, 10));

    // A writer gets in each time that the reading begins.
    let overtake = "DELETE FROM rollups; CREATE TRIGGER test AFTER INSERT ON rollups BEGIN DELETE FROM rollups; END";
    store.execute_batch(overtake).unwrap();
    assert_eq!((&summary(&world, &[]), kept()), (&whole, 0));

    store.execute_batch("DROP TRIGGER test; BEGIN IMMEDIATE").unwrap();
    assert_eq!(summary(&world, &[]), whole);
    store.execute_batch("COMMIT").unwrap();

    summary(&world, &[]);
    world.run(&["report", "prune", "--older-than", "2026-12-27T12:00"]).says("Deleted 45 runs");
    assert_eq!((count(&store, "rollups"), summary(&world, &[])), (1, of_one_day));
}

#[test]
fn a_threads_title_is_read_from_codex_and_never_stored() {
    let world = World::new();
    world.run(&["exec", "Mend the\nparser with ghp_0123456789abcdefghijklmnopqrstuvwxyz"]).succeeded();
    let codex_files = || world.shell("cd ../codex && cksum state*");
    let before = codex_files();
    for what in ["last", "list"] {
        world.run(&["report", what]).says("Mend the parser with [secret]");
    }
    assert_eq!(codex_files(), before);

    let naming = |name: &str| json!({"id": world.calls()[0]["thread"], "thread_name": name});
    world.write("codex/session_index.jsonl", format!("{}\ncut sho\n{}\n", naming("Earlier"), naming("=<b>Parser\x1b")));
    assert_eq!(world.task()["title"], "=<b>Parser\x1b");
    world.run(&["report", "list", "--csv"]).says(",'=<b>Parser").never_says("\x1b");
    for what in ["last", "list"] {
        world.run(&["report", what, "--markdown"]).succeeded().never_says("Parser");
        world.run(&["report", what, "--json", "--html", "../page.html"]).succeeded().says("Parser");
        assert!(!world.read("page.html").contains("Parser"));
    }
    world.run(&["report", "summary"]).succeeded();
    assert!(["Parser", "Mend the"].iter().all(|title| world.files_holding(&world.path("ours"), title).is_empty()));
}
