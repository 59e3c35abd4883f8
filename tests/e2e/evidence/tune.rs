//! `tune` gives one recommendation, and `--apply` writes just that to the config.

use crate::assertions::assert_fits_80_columns;
use crate::support::openai::run;
use crate::support::records::{Mode, Tuning};
use crate::support::world::World;
use crate::verification::tested::NO_SECOND_TRY;
use crate::{LUNA, SOL_LOW};

#[test]
fn with_no_history_it_goes_by_the_table_and_only_apply_changes_the_config() {
    let world = World::new();
    let before = "# mine\r\n[routing]\r\npairs = ['luna/high'] # cheap\r\nsubagents = false\r\n";
    world.write("ours/config.toml", before);
    let text = world.run(&["tune"]).succeeded().says("ESTIMATED").says("goes by the table").says("VulcanBench");
    let text = text.says("neighbouring model: gpt-6.2-astra").says("Add sol/low").stdout;
    assert!(text.lines().count() <= 30, "{text}");
    assert_fits_80_columns(&text);
    assert_eq!(world.read("ours/config.toml"), before);

    let applied: Tuning = world.run(&["tune", "--apply", "--json"]).succeeded().says("set routing.pairs").record();
    assert_eq!(applied.pairs, [LUNA, SOL_LOW]);
    assert!(applied.applied);
    assert_eq!(world.read("ours/config.toml"), before.replace("'luna/high'", r#"'luna/high', "sol/low""#));
    world.run(&["tune", "--apply"]).succeeded().says("nothing to change");
}

/// Copies the stored runs nine times over, so that one task becomes enough to go by.
fn repeat_tenfold(world: &World) {
    let store = rusqlite::Connection::open(world.path("ours/compass.db")).unwrap();
    let copies = "WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < 9)";
    let runs =
        "INSERT INTO runs SELECT n || id, started_us - n, project, json_set(record, '$.id', n || id) FROM copy, runs";
    store.execute_batch(&format!("{copies} {runs}")).unwrap();
    for part in ["tasks", "calls", "jev_requests"] {
        let rows = format!("INSERT INTO {part} SELECT n || run, number, record FROM copy, {part}");
        store.execute_batch(&format!("{copies} {rows}")).unwrap();
    }
}

#[test]
fn its_one_recommendation_is_to_route_or_to_pin_and_apply_carries_that_out() {
    for (choice, answer, advice) in [
        ("luna", "Routing looks cheaper than pinning sol/low", "Keep your settings"),
        ("sol/low", "pinning sol/low looks cheaper", "Pin sol/low."),
    ] {
        let world = World::new();
        world.jev.route(&[choice, choice]);
        world.openai.script([run("true")]);
        world.run(&["exec", "work"]).succeeded();
        world.run(&["tune"]).says("Too little history");
        repeat_tenfold(&world);
        world.run(&["tune"]).succeeded().says("10 routed tasks").says(answer).says(advice);
        world.run(&["tune", "--apply"]).succeeded();
        world.run(&["exec", "work"]).succeeded();
        assert_eq!(world.task().mode, if choice == "luna" { Mode::Routed } else { Mode::NoJev });
        assert_eq!(world.openai.pairs().pop().unwrap(), if choice == "luna" { LUNA } else { SOL_LOW });
    }
}

#[test]
fn it_never_pins_a_pair_whose_work_keeps_failing() {
    let world = World::new();
    world.configure(&format!("{NO_SECOND_TRY}\nverify.judge = 'off'"));
    world.jev.route(&["sol/low", "sol/low"]);
    world.openai.script([run("echo 41 >answer")]);
    world.run(&["--verify", "false", "exec", "work"]).exited(3);
    repeat_tenfold(&world);
    world
        .run(&["tune"])
        .succeeded()
        .says("pinning sol/low looks cheaper")
        .says("Drop sol/low")
        .never_says("Pin sol/low");
}

#[test]
fn the_judge_does_not_count_for_a_pin_whose_work_would_be_judged_too() {
    for command in [&["exec", "work"][..], &["--shadow", "exec", "work"]] {
        let world = World::new();
        // Jev is free and the judge is dear, so that only the judge could set the two costs apart.
        world.configure(
            r#"prices."jev-1.14.0" = { input = 0, output = 0 }
            prices."gpt-6-luna" = { input = 100, output = 100 }"#,
        );
        world.jev.route(&["sol/low", "sol/low"]);
        world.openai.script([run("echo 42 >answer")]);
        world.run(command).succeeded();
        repeat_tenfold(&world);
        world.run(&["tune"]).succeeded().says("Pinning sol/low looks as good as routing");
    }
}

#[test]
fn it_speaks_only_of_what_a_run_would_really_use() {
    let world = World::new();
    let tune = |model: &str| world.run(&["tune", "--since", "30d", "--", "-m", model]).succeeded();
    tune("gpt-5.5").says("can stand in for it").never_says("Keep your settings");
    let older: Tuning = world.fetch(&["tune"], &["--", "-m", "gpt-5.6-sol"]);
    assert_eq!(older.pairs, [LUNA, "gpt-5.6-sol/low"]);
    world.configure("routing.require_proof = true");
    world.run(&["tune"]).says("route-codex prove").never_says("Keep your settings");
}
