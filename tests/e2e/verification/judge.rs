//! The judge is shown the approved proposal and the agent's commands besides the diff, but not the agent's own account.

use crate::routing::subagents::{is_subagent, spawn_agent};
use crate::support::openai::{Seen, Step, judgement, run, say};
use crate::support::records::Outcome;
use crate::support::signal::Signal;
use crate::support::world::World;

#[test]
fn it_sees_the_approved_proposal_and_this_tasks_commands_but_not_the_agents_account() {
    let world = World::new();
    world.openai.script([run("cat README.md"), say("I could write 42 to a file.")]);
    world.run(&["exec", "what next?"]).succeeded();

    let answered = Signal::default();
    let mut answer = say("Found it.");
    answer.steps.push(Step::Raise(answered.clone()));
    let mut delegated = [run("exit 7"), answer].into_iter();
    world.openai.when(move |call| if is_subagent(call) { delegated.next() } else { None });
    let account = say("SELF-REPORT").before_completing([Step::Await(answered)]);
    world.openai.script([run("echo 42 >answer"), spawn_agent(), account]);
    world.run(&["exec", "resume", "--last", "yes, do this"]).succeeded();

    let case = world.openai.last_case();
    assert_eq!(case.request, "yes, do this");
    assert_eq!(case.proposal.as_deref(), Some("I could write 42 to a file."));
    let commands: Vec<_> = case.commands.iter().map(|shown| (&*shown.command, shown.exit_code)).collect();
    assert_eq!(commands, [("echo 42 >answer", Some(0)), ("exit 7", Some(7))]);
    assert_lacks!(world.openai.calls(Seen::is_judge).last().unwrap().last_user_text(), "SELF-REPORT");
}

#[test]
fn a_command_that_changes_no_file_can_still_meet_a_condition() {
    let world = World::new();
    world.openai.script([run("echo 42 >answer"), say("Done."), run("cat answer")]);
    world.openai.judge([judgement("unmet", "slip")]);
    world.run(&["exec", "write the answer, and read it back"]).succeeded();
    assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1));
    assert_eq!(world.openai.last_case().commands.len(), 2);
}
