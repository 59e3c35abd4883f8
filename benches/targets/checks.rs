//! How long a task that passes waits for its verdict.

use std::time::{Duration, Instant};

use crate::support::openai::run;
use crate::support::world::World;
use crate::{median_ms, verdict};

const SUITE_MS: f64 = 1000.0;

pub fn passing_task() {
    let mut world = World::new();
    world.write("project/Makefile", format!("test:\n\t@echo >>$$TMPDIR/runs; sleep {}\n", SUITE_MS / 1000.0));
    world.write("project/tests/a_test.sh", "true\n");
    world.shell("git add . && git commit -qm tests");
    let timed = |world: &World, flags: &[&str]| -> Duration {
        world.openai.script([run("echo more >>README.md")]);
        let started = Instant::now();
        world.run(&[flags, &["exec", "work"]].concat()).succeeded();
        started.elapsed()
    };
    let pairs: Vec<_> =
        (0..11).map(|_| (timed(&world, &["--require-pass"]), timed(&world, &["--no-verify"]))).collect();
    let (verified, unverified): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let wait = median_ms(verified) - median_ms(unverified);
    let detail = format!("it waits {wait:.0} ms");
    verdict("the wait for a PASS, against a suite of one second", wait / SUITE_MS, 1.5, &detail);

    world.configure_codex("sandbox_mode = 'danger-full-access'");
    timed(&world, &[]);
    let runs = world.read("tmp/runs").len();
    world.openai.script([run("git commit -qam work")]);
    world.run(&["--require-pass", "exec", "resume", "--last", "commit this"]).succeeded();
    verdict("runs of the suite on unchanged files", (world.read("tmp/runs").len() - runs) as f64, 0.0, "a commit");
}
