//! `report summary` and `report list` add up, also on stores that earlier releases wrote and when they are interrupted.

use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::programs::eventually;
use crate::support::records::{self, Summary};
use crate::support::world::World;
use crate::support::{array, serve};

/// Five runs by commit ca4710e against the stand-ins, with their folders renamed, and that binary's summary of them.
const OLD_STORE: &[u8] = include_bytes!("../../fixtures/store-0.1.0.db");
const OLD_SUMMARY: &str = include_str!("../../fixtures/store-0.1.0.summary.json");
/// The runs of [`OLD_STORE`], after a summary by commit 88dcaa8.
const STORE_WITH_SUMS: &[u8] = include_bytes!("../../fixtures/store-0.2.0.db");
/// The id of the first run in [`OLD_STORE`], which passed after a correction.
const PASSED: &str = "dd7f3abbfe4d";
const PARTS: [&str; 3] = ["tasks", "calls", "jev_requests"];

/// A world whose store is [`OLD_STORE`], and a connection to that store.
fn upgraded() -> (World, Connection) {
    let mut world = World::new();
    world.set("TZ", "UTC");
    world.write("ours/compass.db", OLD_STORE);
    let store = Connection::open(world.path("ours/compass.db")).unwrap();
    (world, store)
}

/// The summary as raw JSON, for the claim that two are equal in every field.
fn whole_summary(world: &World) -> Value {
    world.run(&["report", "summary", "--json"]).succeeded().json()
}

fn count(store: &Connection, rows: &str) -> usize {
    store.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get::<_, u32>(0)).unwrap() as usize
}

/// Asserts that our JSON has every field of the released one, with the same value. Fields may only be added.
fn assert_holds_all_of(ours: &Value, released: &Value) {
    match released {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_holds_all_of(ours.get(name).unwrap_or_else(|| panic!("{name} is gone from {ours:#}")), field);
            }
        }
        Value::Array(entries) => {
            assert_eq!(array(ours).len(), entries.len(), "{ours:#}");
            for (ours, entry) in array(ours).iter().zip(entries) {
                assert_holds_all_of(ours, entry);
            }
        }
        _ => assert_eq!(ours, released),
    }
}

/// Copies every run to each of so many earlier days.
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
    let first = whole_summary(&world);
    let released: Value = serde_json::from_str(OLD_SUMMARY).unwrap();
    assert_holds_all_of(&first["groups"], released.get("groups").unwrap());
    assert_eq!(count(&store, "rollups WHERE sums NOT NULL"), 1);
    assert_eq!(whole_summary(&world), first);

    let first: Summary = records::read(&first);
    let totals = &first.totals;
    assert_eq!(totals.tasks, 5);
    assert_eq!(totals.cost_usd, None);
    assert_eq!(first.unreadable_runs, 0);
    assert_eq!(totals.calls, count(&store, "calls WHERE record ->> 'kind' != 'prewarm'"));
    let in_groups: f64 = first.groups.iter().map(|group| group.cost_at_least_usd).sum();
    for (by, rows) in [("day", &first.by_day), ("project", &first.by_project), ("model", &first.by_model)] {
        let cost: f64 = rows.iter().map(|row| row.cost_at_least_usd).sum();
        assert!((cost - in_groups).abs() < 1e-9, "the cost by {by} is {cost}, and by group {in_groups}");
        assert_eq!(rows.iter().map(|row| row.calls).sum::<usize>(), totals.calls, "the calls by {by}");
    }
    let projects: Vec<_> = first.by_project.iter().map(|row| (row.project.clone().unwrap(), row.tasks)).collect();
    assert_eq!(projects, [("/home/me/project".into(), 4), ("/home/me/home".into(), 1)]);
    // With routing off, the user's own model is what ran.
    let off = world.summary(&["--project", "/home/me/home"]).totals;
    assert!(off.cost_usd.is_some());
    assert_eq!(off.cost_usd, off.estimated_on_own_model.cost_usd);

    let text = world.run(&["report", "summary", "--verbose"]).says("ESTIMATED").says("lost cache").says("████").stdout;
    assert!(["Total", "Model", "Completion"].map(|part| text.find(part).unwrap()).is_sorted(), "{text}");
    let calls: usize = world.list(&[]).runs.iter().map(|run| world.report_of(&run.id).tasks[0].calls.len()).sum();
    assert_eq!(calls, count(&store, "calls"));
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
    let days = world.summary(&["--since", "2027-01-01"]).by_day;
    let days: Vec<_> = days.iter().map(|row| (row.day.as_deref().unwrap(), row.tasks, row.cost_usd)).collect();
    assert_eq!(days, [("2027-01-09", 1, Some(0.0)), ("2027-01-10", 0, Some(7.0))]);
    assert_eq!(world.summary(&["--until", "2027-01-01"]).totals.tasks, 5);
    let costs: Vec<_> = world.summary(&["--project", "/srv"]).by_project.iter().map(|row| row.cost_usd).collect();
    assert_eq!(costs, [Some(7.0)]);
    world.set("TZ", "JST-9");
    let days = world.summary(&[]).by_day;
    let days: Vec<_> = days.iter().map(|row| (row.day.as_deref().unwrap(), row.tasks)).collect();
    assert_eq!(days, [("2026-12-27", 5), ("2027-01-10", 1)]);
    world.run(&["report", "list"]).says("PASS ×1, FAIL ×1");
}

#[test]
fn a_store_with_kept_sums_is_migrated_and_sums_follow_each_write() {
    let (world, store) = upgraded();
    world.write("ours/compass.db", STORE_WITH_SUMS);
    let tasks = || world.summary(&[]).totals.tasks;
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
    let server = world.report().id;
    world.run(&["exec", "in between"]).succeeded();
    store
        .execute_batch(&format!(
            "CREATE TEMP VIEW server AS SELECT '{server}';
             UPDATE runs SET started_us = started_us - 8 * 86400000000, record = {long_ago} WHERE id IN server;
             UPDATE tasks SET record = {long_ago} WHERE run IN server;
             UPDATE calls SET record = {long_ago} WHERE run IN server;
             INSERT INTO tasks SELECT run, 1, json_set(record, '$.started_at', strftime('%Y-%m-%dT%H:%M:%fZ'))
                 FROM tasks WHERE run IN server"
        ))
        .unwrap();

    for (since, tasks) in [("1d", 1), ("9d", 2)] {
        let newest = &world.list(&["--since", since]).runs[0];
        assert_eq!(newest.id, server, "since {since}");
        assert_eq!(newest.tasks, tasks, "since {since}");
    }
    assert_eq!(world.summary(&["--since", "1d"]).totals.tasks, 2);
    let collector = format!("http://{}", serve(axum::Router::new().fallback(async || "{}")));
    world.run(&["report", "export", "--otlp", &collector, "--since", "1d"]).succeeded().says("Sent 2 tasks");
    world.run(&["report", "prune", "--older-than", "7d"]).says("Deleted 0 runs");
}

#[test]
fn a_question_put_at_launch_is_reported_though_codex_refuses_to_start() {
    let world = World::new();
    world.run(&["exec", "--output-schema", "missing.json", "hi"]).exited(1).says("missing.json");
    assert_eq!(world.jev.asked().len(), 1);
    assert!(world.report().cost_usd.unwrap() > 0.0);
    assert_eq!(world.summary(&[]).totals.cost_usd, world.report().cost_usd);
}

#[test]
fn a_first_summary_that_is_killed_overtaken_or_locked_out_loses_nothing() {
    let (world, store) = upgraded();
    let of_one_day = whole_summary(&world);
    copy_back(&store, 9);
    let whole = whole_summary(&world);
    let rates = |summary: &Value| {
        let group = records::read::<Summary>(summary).groups.remove(0);
        [
            ("completion", group.completion_rate),
            ("first pass", group.first_pass_rate),
            ("critical failure", group.critical_failure_rate),
            ("takeover", group.takeover_rate),
            ("switches", group.switches_per_task),
            ("frontier tokens", group.frontier_tokens_per_task),
        ]
    };
    for ((name, one), (_, ten)) in rates(&of_one_day).into_iter().zip(rates(&whole)) {
        assert_eq!(ten.value, one.value, "{name}");
        assert_eq!(ten.left_out, one.left_out * 10, "{name}");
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
    assert_eq!(whole_summary(&world), whole);
    assert_eq!(kept(), 10);

    // A writer gets in each time that the reading begins.
    let overtake = "DELETE FROM rollups; CREATE TRIGGER test AFTER INSERT ON rollups BEGIN DELETE FROM rollups; END";
    store.execute_batch(overtake).unwrap();
    assert_eq!(whole_summary(&world), whole);
    assert_eq!(kept(), 0);

    store.execute_batch("DROP TRIGGER test; BEGIN IMMEDIATE").unwrap();
    assert_eq!(whole_summary(&world), whole);
    store.execute_batch("COMMIT").unwrap();

    world.summary(&[]);
    world.run(&["report", "prune", "--older-than", "2026-12-27T12:00"]).says("Deleted 45 runs");
    assert_eq!(count(&store, "rollups"), 1);
    assert_eq!(whole_summary(&world), of_one_day);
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

    let naming = |name: &str| json!({"id": world.calls()[0].thread, "thread_name": name});
    world.write("codex/session_index.jsonl", format!("{}\ncut sho\n{}\n", naming("Earlier"), naming("=<b>Parser\x1b")));
    assert_eq!(world.task().title.as_deref(), Some("=<b>Parser\x1b"));
    world.run(&["report", "list", "--csv"]).says(",'=<b>Parser").never_says("\x1b");
    for what in ["last", "list"] {
        world.run(&["report", what, "--markdown"]).succeeded().never_says("Parser");
        world.run(&["report", what, "--json", "--html", "../page.html"]).succeeded().says("Parser");
        assert_lacks!(world.read("page.html"), "Parser");
    }
    world.run(&["report", "summary"]).succeeded();
    for title in ["Parser", "Mend the"] {
        assert!(world.files_holding(&world.path("ours"), title).is_empty(), "{title}");
    }
}
