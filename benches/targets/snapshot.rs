//! What the size of a repository adds to the wait for a task's first call, and to an undo.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::support::openai::run;
use crate::support::world::{Ran, World};
use crate::{side_by_side, verdict};

const FILES: usize = 50_000;

type Start = fn(&World, &[&str]) -> Ran;

pub fn first_call() {
    for (what, script) in [("tracked", "git add . && git commit -qm files && git gc -q"), ("untracked", "true")] {
        let large = World::new();
        for number in 0..FILES {
            large.write(&format!("project/{}/{number}.txt", number / 100), format!("File {number}.\n"));
        }
        large.shell(script);
        let worlds = [World::new(), large];
        let [empty, large] = worlds.each_ref().map(timed_to_first_call);
        let sides: [(_, Start); 4] =
            [(&empty, World::run), (&large, World::run), (&empty, World::run_plain), (&large, World::run_plain)];
        let [empty, large, plain_empty, plain_large] = side_by_side(21, sides, |(timed, start)| timed(*start));
        verdict(
            &format!("the first call with {FILES} {what} files, against an empty repository"),
            large / empty,
            1.1,
            &format!("{large:.0} ms and {empty:.0} ms; with plain Codex, {plain_large:.0} ms and {plain_empty:.0} ms"),
        );
    }
}

/// Returns a timer, each use of which is one whole run, timed from its start until the upstream has its first call.
fn timed_to_first_call(world: &World) -> impl Fn(Start) -> Duration {
    // Fills the discovery cache.
    world.run(&["exec", "hi"]).succeeded();
    let (sender, arrivals) = mpsc::channel();
    world.openai.when(move |call| {
        if call.is_turn() {
            sender.send(Instant::now()).unwrap();
        }
        None
    });
    move |start| {
        let started = Instant::now();
        start(world, &["exec", "hi"]).succeeded();
        arrivals.try_iter().min().unwrap() - started
    }
}

pub fn undo() {
    const TASKS: usize = 100;
    const EDITED: usize = 10;
    let world = World::new();
    let source = include_str!("../../src/conversation/call.rs");
    for number in 0..FILES {
        let text = if number < TASKS * EDITED { &source[source.floor_char_boundary(number * 10)..] } else { "" };
        world.write(&format!("project/{}/{number}.txt", number / 100), format!("File {number}.\n{text}"));
    }
    world.shell("git add . && git commit -qm files && git gc -q");

    let mut changed_bytes = 0;
    for task in 0..TASKS {
        let files: Vec<_> =
            (task * EDITED..).take(EDITED).map(|number| format!("{}/{number}.txt", number / 100)).collect();
        world.openai.script([run(&format!("sed -i 1s/File/Edited/ {}", files.join(" ")))]);
        world.run(&["--no-verify", "exec", "edit"]).succeeded();
        changed_bytes += files.iter().map(|file| world.read(&format!("project/{file}")).len()).sum::<usize>();
    }
    let stored: f64 = world.shell("du -sB1 ../ours/checkpoints | cut -f1").trim().parse().unwrap();
    let detail = format!("{stored} and {changed_bytes} bytes");
    verdict(
        "a hundred tasks' checkpoints, against the files that they changed",
        stored / changed_bytes as f64,
        3.0,
        &detail,
    );

    let sides = [("route-codex undo --yes", "route-codex redo --yes"), ("git status", "true")];
    let [undo, status] = side_by_side(21, sides, |(timed, afterwards)| {
        let started = Instant::now();
        world.shell(timed);
        let taken = started.elapsed();
        world.shell(afterwards);
        taken
    });
    verdict("undo of ten files, against git status", undo / status, 2.0, &format!("{undo:.0} ms and {status:.0} ms"));
}
