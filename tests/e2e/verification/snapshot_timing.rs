//! The snapshot of a task's start is taken beside its first call, and is finished before its first tool runs.

use crate::on_both_transports;
use crate::support::openai::{Seen, Step, run};
use crate::support::signal::Signal;
use crate::support::world::{Transport, World};

on_both_transports!(the_first_call_does_not_wait_for_the_snapshot_and_its_tool_does);

fn the_first_call_does_not_wait_for_the_snapshot_and_its_tool_does(transport: Transport) {
    let world = World::over(transport);
    let git = which::which("git").unwrap();
    let go_on = world.path("go-on");
    // This script holds up the snapshot's git, the only one with an index of its own. Once told to go on, it still
    // waits a while, in case a tool runs too early.
    world.write_program(
        "bin/git",
        &format!(
            r#"if [ -n "$GIT_INDEX_FILE" ] && [ ! -e '{go_on}.done' ]; then
                 until [ -e '{go_on}' ]; do sleep 0.05; done
                 for try in 1 2 3 4 5 6 7 8 9 10; do [ -e answer ] || sleep 0.1; done
                 touch '{go_on}.done'
               fi
               exec '{}' "$@""#,
            git.display(),
            go_on = go_on.display(),
        ),
    );
    let tool_was_sent = Signal::default();
    world.openai.script([run("echo PLANTED >answer").before_completing([Step::Raise(tool_was_sent.clone())])]);
    let running = world.start(&["--require-pass", "exec", "write"]);
    tool_was_sent.wait();
    world.write("go-on", "");
    running.finish().succeeded();
    assert!(world.openai.calls(Seen::is_judge)[0].mentions("+PLANTED"));
}
