//! What the size of a repository adds to the wait for a task's first call.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::support::world::{Ran, World};
use crate::{side_by_side, verdict};

const FILES: usize = 50_000;

type Start = fn(&World, &[&str]) -> Ran;

pub fn first_call() {
    for (what, script) in
        [("tracked", "git add . && git -c gc.auto=0 commit -qm files && git gc -q"), ("untracked", "true")]
    {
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

/// Each use is one whole run, timed from its start until the upstream has its first call.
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
