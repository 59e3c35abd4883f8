//! What the judge is shown besides the diff.

use serde_json::{Value, json};

use super::corrections::outcome;
use crate::routing::subagents::{is_subagent, spawn_agent};
use crate::support::each;
use crate::support::openai::{Seen, Step, judgement, run, say};
use crate::support::signal::Signal;
use crate::support::world::World;

fn last_case(world: &World) -> Value {
    serde_json::from_str(world.openai.calls(Seen::is_judge).pop().unwrap().last_user_text()).unwrap()
}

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

    let case = last_case(&world);
    assert_eq!((&case["request"], &case["proposal"]), (&json!("yes, do this"), &json!("I could write 42 to a file.")));
    let commands = json!([{"command": "echo 42 >answer", "exit_code": 0}, {"command": "exit 7", "exit_code": 7}]);
    assert_eq!(case["commands"], commands);
    assert!(!case.to_string().contains("SELF-REPORT"));
}

#[test]
fn a_command_that_changes_no_file_can_still_meet_a_condition() {
    let world = World::new();
    world.openai.script([run("echo 42 >answer"), say("Done."), run("cat answer")]);
    world.openai.judge([judgement("unmet", "slip")]);
    world.run(&["exec", "write the answer, and read it back"]).succeeded();
    assert_eq!(outcome(&world), json!(["PASS", null, 1, null]));
    assert_eq!(each(&last_case(&world)["commands"]).len(), 2);
}
