//! No file keeps us waiting, and no signal or `prune` costs a run its records.

use rustix::process::Signal as Kill;

use crate::support::RUNTIME;
use crate::support::bare_proxy::{client, turn_request, user_says};
use crate::support::jev::hang;
use crate::support::openai::{run, stall};
use crate::support::programs::eventually;
use crate::support::records::CallStatus;
use crate::support::signal::Signal;
use crate::support::world::World;

#[test]
fn a_pipe_in_the_place_of_the_projects_file_is_refused_like_any_unreadable_one() {
    let world = World::new();
    world.shell("mkfifo .route-codex.toml");
    world.run(&["exec", "hi"]).exited(2).says(".route-codex.toml: it is not a regular file").says("--off");
    let ran = world.run(&["--off", "exec", "hi"]).succeeded();
    assert_eq!(ran.stdout, world.run_plain(&["exec", "hi"]).succeeded().stdout);
    assert!(world.jev.asked().is_empty(), "rules that cannot be read may have forbidden Jev");
}

#[test]
fn pipes_in_the_place_of_our_own_files_are_not_waited_for() {
    let world = World::new();
    world.run(&["exec", "hi"]).succeeded();
    let replace = |files: &str| world.shell(&format!("cd ../ours; for f in {files}; do rm -f $f; mkfifo $f; done"));
    replace("cache/discovery/* cache/scratch/stray compass.db");
    assert_eq!(world.run(&["exec", "hi"]).succeeded().says("this run was not saved").stdout, "Done.\n");
    world.run(&["report", "list"]).exited(1).says("compass.db");
    replace("config.toml");
    world.run(&["exec", "hi"]).exited(2).says("config.toml: it is not a regular file");
}

#[test]
fn prune_keeps_a_run_that_is_still_going_and_not_one_that_was_killed() {
    let world = World::new();
    world.run(&["exec", "hi"]).succeeded();
    let begun = Signal::default();
    world.openai.script([run("true"), stall(&begun)]);
    let running = world.start(&["exec", "work"]);
    begun.wait();
    let runs = || world.list(&[]).runs.len();
    eventually("it is stored", || runs() == 2 && !world.calls().is_empty());

    let prune = || world.run(&["report", "prune", "--older-than", "2999-01-01"]).succeeded().stdout;
    assert_eq!(prune(), "Deleted 1 run.\nKept 1 run still going.\n");
    assert_eq!(world.calls()[0].status, CallStatus::Completed);
    running.signal(Kill::KILL);
    running.finish();
    assert_eq!(prune(), "Deleted 1 run.\n");
    assert_eq!(runs(), 0);
}

#[test]
fn a_signal_ends_the_wait_for_jev_and_keeps_the_records() {
    let world = World::new();
    world.jev.always(hang());
    let proxy = world.bare_proxy(&[]);
    RUNTIME.spawn(proxy.post(&client(), turn_request(&[user_says("hi")]).to_string()).send());
    world.jev.was_asked.wait();
    proxy.running.signal(Kill::TERM);
    // A signal that comes before Codex's end is noticed would go to Codex.
    eventually("we end", || {
        proxy.running.signal(Kill::TERM);
        !world.is_running("route-codex exec -")
    });
    proxy.running.finish().exited(143).says("Router Compass");
    let report = world.report();
    let of_calls = report.tasks.iter().flat_map(|task| &task.calls).filter_map(|call| call.jev.as_ref());
    let mut requests = of_calls.chain(report.tasks.iter().flat_map(|task| &task.unused_jev_requests));
    assert!(requests.any(|request| request.latency_ms.is_none()), "Jev's deadline was waited out: {report:#?}");
    assert_eq!(report.exit_code, Some(143));
    assert!(report.ended_at.is_some());
    assert_eq!(report.cost_usd, None);
}

#[test]
fn a_signal_ends_the_wait_for_a_reader_of_the_report() {
    let world = World::new();
    world.shell("mkfifo ../unread");
    let running = world.start(&["--report-json", "../unread", "exec", "hi"]);
    eventually("the run is stored", || world.run(&["report", "last", "--json"]).has("\"exit_code\": 0"));
    running.signal(Kill::INT);
    assert_eq!(running.finish().succeeded().says("a signal came before ../unread was written").stdout, "Done.\n");
}
