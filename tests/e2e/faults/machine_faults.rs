//! A failing machine, or a bug of ours, costs a call its routing or its record, and never the call.

use std::fs;

use rustix::process::Signal as Kill;

use super::upstream_faults::alike;
use crate::support::openai::{run, stall};
use crate::support::programs::eventually;
use crate::support::records::{CallStatus, Unverified};
use crate::support::signal::Signal;
use crate::support::world::{Running, Transport, World, send};
use crate::{HOST, LUNA, on_both_transports};

on_both_transports!(
    a_panic_in_routing_or_in_the_tap_is_survived,
    a_killed_process_leaves_its_records_and_no_other_process
);

#[test]
fn a_world_sees_its_own_processes_and_no_others() {
    let [world, other] = [(); 2].map(|()| World::new());
    let sleeper = Running::of(world.command("sleep").arg("8800"));
    eventually("it is seen", || world.is_running("sleep 8800"));
    assert!(!other.is_running("sleep 8800"));
    drop(sleeper);
    eventually("it is seen to end", || !world.is_running("sleep 8800"));
}

#[test]
fn a_store_that_cannot_be_used_is_never_overwritten() {
    let world = World::new();
    world.run(&["exec", "hi"]).succeeded();
    let store = world.path("ours/compass.db");
    let (sound, connection) = (fs::read(&store).unwrap(), || rusqlite::Connection::open(&store).unwrap());
    let survives = |remedy: &str| {
        let before = fs::read(&store).unwrap();
        let ran = world
            .run(&["--report-json", "../report.json", "exec", "hi"])
            .succeeded()
            .says("this run was not saved")
            .says(remedy);
        assert_eq!(ran.stdout, "Done.\n");
        assert_eq!(world.openai.pairs().pop().unwrap(), LUNA);
        assert!(fs::read(&store).unwrap() == before, "the store was written to, in the case of {remedy:?}");
        assert_contains!(world.read("report.json"), LUNA);
        fs::write(&store, &sound).unwrap();
    };
    connection().pragma_update(None, "user_version", 99).unwrap();
    world.run(&["report", "last"]).exited(1).says("a newer route-codex wrote it");
    survives("upgrade this one");
    fs::write(&store, "damaged ".repeat(600)).unwrap();
    survives("move it away");
    // A write version above 2 makes a file read-only, even to root.
    fs::write(&store, [&sound[..18], &[3], &sound[19..]].concat()).unwrap();
    survives("make it writable");

    let holder = connection();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    world.run(&["exec", "hi"]).succeeded().says("close the program that holds it");
}

#[test]
fn a_full_disk_or_an_unusable_home_costs_only_the_records() {
    let mut world = World::new();
    world.wrap_codex("ulimit -S -f unlimited");
    world.set("ROUTE_CODEX_LOG", world.path("log"));
    world.openai.script([run("echo 1 >a")]);
    let no_room = "trap '' XFSZ; ulimit -S -f 0; route-codex --report-json ../report.json exec work";
    let ran = world
        .try_shell(no_room)
        .succeeded()
        .says("this run was not saved")
        .says("cannot write ../report.json")
        .says("could not be snapshotted");
    assert_eq!(ran.stdout, "Done.\n");

    world.set("ROUTE_CODEX_HOME", world.path("project/README.md/home"));
    world.run(&["exec", "hi"]).succeeded().says("this run was not saved");
    assert_eq!(world.openai.pairs(), [LUNA; 3]);
}

#[test]
fn thirty_two_first_runs_at_once_are_all_recorded() {
    let mut world = World::new();
    world.set("ROUTE_CODEX_HOME", world.path("never/used"));
    // Each Codex has a home of its own, so that only ours is contended.
    let start = |number: usize| {
        for file in ["config.toml", "auth.json"] {
            world.write(&format!("codex-{number}/{file}"), world.read(&format!("codex/{file}")));
        }
        Running::of(
            world.command("route-codex").env("CODEX_HOME", world.path(&format!("codex-{number}"))).args(["exec", "hi"]),
        )
    };
    for running in (0..32).map(start).collect::<Vec<_>>() {
        running.finish().succeeded().says("Router Compass").never_says("not saved");
    }
    let listing = world.list(&[]);
    assert_eq!(listing.runs.iter().filter(|run| run.calls == 1).count(), 32);
}

fn a_killed_process_leaves_its_records_and_no_other_process(transport: Transport) {
    let world = World::over(transport);
    world.wrap_codex("echo $$ >../launcher");
    let prompt = "work-until-killed";
    let tool = "sleep 8800";
    for (kills_wrapper, during_a_tool) in [(true, true), (true, false), (false, true), (false, false)] {
        let begun = Signal::default();
        world.openai.script([run("true"), if during_a_tool { run(tool) } else { stall(&begun) }]);
        let running = world.start(&["exec", prompt]);
        eventually("the moment comes", || begun.count() > 0 || world.is_running(tool));
        eventually("the first call is stored", || {
            world.calls().first().is_some_and(|call| call.status == CallStatus::Completed)
        });
        assert!(world.is_running(prompt));
        send(if kills_wrapper { running.pid } else { world.read("launcher").trim().parse().unwrap() }, Kill::KILL);

        assert_eq!(running.finish().code, (!kills_wrapper).then_some(137));
        eventually("every process ends", || !world.is_running(prompt) && !world.is_running(tool));
        let report = world.report();
        let a_call_may_have_been_under_way = kills_wrapper || !during_a_tool;
        if a_call_may_have_been_under_way {
            assert_eq!(report.cost_usd, None);
        }
        assert_eq!(report.ended_at.is_none(), kills_wrapper);
        assert_eq!(report.tasks[0].unverified, Some(Unverified::Unfinished));
    }
    assert_eq!(
        fs::read_dir(world.path("ours/cache/scratch")).unwrap().count(),
        0,
        "a later run clears up after a killed one"
    );
}

fn a_panic_in_routing_or_in_the_tap_is_survived(transport: Transport) {
    let mut world = World::over(transport);
    for (place, pair) in [("routing", HOST), ("tap", LUNA)] {
        world.set("ROUTE_CODEX_TEST_PANIC", place);
        alike(&world, &[], || vec![run("true")])
            .succeeded()
            .says("hit a bug")
            .never_says("panicked")
            .never_says("Reconnecting");
        assert_eq!(world.openai.pairs(), [pair; 2]);
        let task = world.task();
        let statuses: Vec<_> = task.calls.iter().map(|call| call.status).collect();
        assert!(statuses.len() >= 2, "{place}: {statuses:?}");
        assert_eq!(statuses, vec![CallStatus::Completed; statuses.len()], "{place}");
    }
}

#[test]
fn a_panic_in_parsing_is_survived() {
    for transport in [Transport::Http, Transport::WebSocket] {
        let mut world = World::over(transport);
        world.set("ROUTE_CODEX_TEST_PANIC", "parsing");
        alike(&world, &[], || vec![run("true")]).succeeded().says("hit a bug").never_says("Reconnecting");
        assert_eq!(world.openai.pairs(), [HOST; 2]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_hook_is_still_served_after_the_wrapper_ran_out_of_files() {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    use crate::privacy::access::{channel_request, stop};

    let world = World::new();
    let proxy = world.bare_proxy(&[]);
    let (hook, secret) = proxy.hook();
    let pid = proxy.running.pid;
    world.shell(&format!("prlimit --pid {pid} --nofile=64"));
    let crowd: Vec<_> = (0..64).map(|_| TcpStream::connect(hook).unwrap()).collect();
    eventually("no file is left", || fs::symlink_metadata(format!("/proc/{pid}/fd/63")).is_ok());
    drop(crowd);

    let mut stream = TcpStream::connect(hook).unwrap();
    stream.write_all(channel_request(secret, "", stop()).as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert_contains!(reply, "systemMessage");
}
