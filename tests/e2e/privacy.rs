//! What Jev and the judge are never shown.

use serde_json::json;

use crate::subagents::{is_subagent, spawn_agent};
use crate::support::openai::{Step, run, say};
use crate::support::signal::Signal;
use crate::support::world::World;

const REFUSED: &str = "bypass:privacy_refusal";

fn with_customers() -> World {
    let world = World::new();
    world.write("project/customers/list.csv", "PLANTED,1\n");
    world.write("project/.route-codex.toml", "privacy.deny = ['Customers/']");
    world
}

#[track_caller]
fn assert_jev_saw_nothing_planted(world: &World) {
    let asked = world.jev.asked();
    assert!(asked.iter().all(|asked| !asked.body.to_string().contains("PLANTED")), "{asked:?}");
}

#[test]
fn a_projects_rule_needs_no_trust_and_one_in_doubt_refuses_aloud() {
    let mut world = with_customers();
    world.configure_codex("projects = {}");
    world.write("home/notes/a", "");
    world.write("project/.route-codex.toml", "privacy.deny = ['~/Notes', 'custom*']");
    world.run(&["exec", "-s", "read-only", "-C", "customers", "hi"]).succeeded();
    assert_eq!(world.decisions(), [REFUSED]);

    world.write("project/.route-codex.toml", "privacy.deny = ['custmers']");
    world.run(&["exec", "hi"]).succeeded().says("custmers, which is not there");
    assert_eq!(world.decisions(), [REFUSED]);
    world.run(&["status"]).says("custmers, which is not there");
    assert!(world.jev.asked().is_empty());
}

#[test]
fn a_thread_that_read_a_denied_folder_stays_private_after_compaction_and_on_resume() {
    let world = with_customers();
    let large = json!({"input_tokens": 90_000, "output_tokens": 1, "total_tokens": 90_001});
    let read = run("cat customers/list.csv").with("usage", large);
    world.openai.script([run("ls"), read, run("true"), say("It lists PLANTED.")]);
    world.run(&["--no-verify", "exec", "-c", "model_auto_compact_token_limit=80000", "look"]).succeeded();
    assert_eq!(world.decisions(), ["jev", "jev", REFUSED, REFUSED]);
    assert!(!world.openai.turns().last().unwrap().mentions("list.csv"), "the history was compacted");

    world.write("project/.route-codex.toml", "");
    world.run(&["exec", "resume", "--last", "go on"]).succeeded();
    assert_eq!(world.decisions(), [REFUSED]);
    world.run(&["exec", "another thread"]).succeeded();
    assert_eq!(world.decisions(), ["jev"]);
    assert_jev_saw_nothing_planted(&world);
}

#[test]
fn what_a_subagent_finds_by_searching_makes_its_parent_private() {
    let world = with_customers();
    let answered = Signal::default();
    let mut answer = say("It lists PLANTED.");
    answer.steps.push(Step::Raise(answered.clone()));
    let mut replies = [run("grep -r ,1 ."), answer].into_iter();
    world.openai.when(move |call| if is_subagent(call) { replies.next() } else { None });
    world.openai.script([spawn_agent(), run("true").before_completing([Step::Await(answered)]), say("PLANTED")]);
    world.run(&["--no-verify", "exec", "delegate"]).succeeded();
    let decisions = world.decisions();
    assert_eq!([&decisions[0], decisions.last().unwrap()], ["jev", REFUSED]);
    assert_jev_saw_nothing_planted(&world);
}

#[test]
fn a_thread_of_plain_codex_is_private_by_its_log() {
    let world = with_customers();
    let large = json!({"input_tokens": 90_000, "output_tokens": 1, "total_tokens": 90_001});
    world.openai.script([
        say("Hello."),
        run("cat customers/list.csv").with("usage", large),
        say("PLANTED"),
        say("Yes."),
    ]);
    world.shell(
        "codex exec public; codex exec -c model_auto_compact_token_limit=80000 look; codex exec resume --last sure",
    );
    world.run(&["bench", "replay", "--ask-jev", "--yes"]).succeeded();
    world.run(&["exec", "resume", "--last", "go on"]).succeeded();
    assert_eq!(world.decisions(), [REFUSED]);
    let asked = world.jev.asked();
    assert!(asked.len() == 1 && asked[0].request().contains("public"), "{asked:?}");
}

#[test]
fn data_piped_beside_a_prompt_is_unavailable_and_a_piped_prompt_is_the_request() {
    let world = World::new();
    world.openai.script([run("echo 1 >sum")]);
    world.shell("echo PLANTED,1 | route-codex exec 'sum this'; echo 'say hi' | route-codex exec");
    assert!(world.openai.turns()[0].mentions("PLANTED"));
    let asked = world.jev.asked();
    let beside = json!([{"kind": "text", "text": "sum this"}, {"kind": "unavailable", "source_kind": "stdin"}]);
    assert_eq!(asked[0].body["state"]["latest_user"], beside);
    assert!(asked.last().unwrap().request().contains("say hi"));
    assert!(world.openai.calls(|call| call.is_judge())[0].mentions("PLANTED"));
    assert_jev_saw_nothing_planted(&world);
}

#[test]
fn the_judge_gets_no_credential() {
    let world = World::new();
    world.openai.script([run("echo DB_PASS=Tr0ub4dor3x >.env")]);
    world.run(&["--verify", "cat .env", "exec", "configure it"]).succeeded();
    let judged = &world.openai.calls(|call| call.is_judge() && !call.is_prewarm())[0];
    assert!(judged.mentions("+DB_PASS=[secret]") && !judged.mentions("Tr0ub4dor3x"));
}
