//! Jev is never shown private folders, code or attachments, and the judge is never shown credentials.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::json;

use crate::assertions::non_empty;
use crate::routing::subagents::{is_subagent, spawn_agent};
use crate::support::client::Client;
use crate::support::openai::{Seen, Step, run, say};
use crate::support::signal::Signal;
use crate::support::terminal::Terminal;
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
    for asked in non_empty(&asked) {
        assert!(!asked.mentions("PLANTED"), "{asked:?}");
    }
}

#[test]
fn a_projects_rule_needs_no_trust_and_one_for_an_absent_folder_holds_without_stopping_routing() {
    let mut world = with_customers();
    world.configure_codex("projects = {}");
    world.write("home/notes/a", "");
    world.write("project/.route-codex.toml", "privacy.deny = ['~/Notes', 'custom*']");
    world.run(&["exec", "-s", "read-only", "-C", "customers", "hi"]).succeeded();
    assert_eq!(world.decisions(), [REFUSED]);

    assert!(world.jev.asked().is_empty());

    world.write("project/.route-codex.toml", "");
    world.configure("privacy.deny = ['~/clients']");
    world.run(&["status"]).says("clients, which is not there");
    world.openai.script([run("ls"), run("ls ~/clients")]);
    world.run(&["--no-verify", "exec", "hi"]).succeeded().says("clients, which is not there");
    assert_eq!(world.decisions(), ["jev", "jev", REFUSED]);
}

/// Commands that print the private file without naming any path that leads to it from where they run.
const WAYS_OF_PRINTING: [&str; 7] = [
    "git diff",
    "git diff --no-prefix HEAD",
    "git -c core.quotePath=true grep --full-name PLANTED :/",
    "git log -p -1",
    "grep -rh PLANTED ..",
    "find .. -name '*.txt' -exec cat {} +",
    "tar cf - .. 2>/dev/null | grep -a PLANTED",
];

const WAYS_OF_QUOTING: [&str; 4] = ["It says TEXT.", "```\nTEXT\n```", "> TEXT", "<proposed_plan>TEXT</proposed_plan>"];

const WAYS_OF_ATTACHING: [&str; 5] = [
    "# Context from my IDE setup:\n\n## Active selection of the file:\nTEXT\n## My request for Codex:\nexplain",
    "<context ref=\"file:///PATH\">\nTEXT\n</context>",
    "<attachment filepath=\"PATH\">\n```\nTEXT\n```\n</attachment>",
    "explain\n```\nTEXT\n```",
    "explain TEXT",
];

#[test]
fn a_marker_in_a_denied_folder_never_reaches_jev_however_it_is_printed_or_attached() {
    let mut random = ChaCha8Rng::seed_from_u64(20);
    let letters: Vec<char> = "ab Z9é漢-_.:'[".chars().collect();
    let world = with_customers();
    world.write("project/src/main.rs", "");
    let mut client = Client::of(&world);

    for (case, command) in WAYS_OF_PRINTING.into_iter().enumerate() {
        let name: String = letters.sample(&mut random, 5).collect();
        let (path, marker) = (format!("project/customers/{name}.txt"), format!("PLANTED{}", random.next_u32()));
        world.write(&path, &marker);
        world.shell("git add -A && git commit -qm more");
        world.write(&path, format!("{marker}\n{marker}\n"));

        let quote = WAYS_OF_QUOTING.choose(&mut random).unwrap().replace("TEXT", &marker);
        world.openai.script([run(command), say(&quote)]);
        world.run(&["--no-verify", "exec", "-C", "src", "review it"]).succeeded();
        assert!(world.openai.turns().last().unwrap().mentions(&marker), "{command} printed it");
        world.run(&["--no-verify", "exec", "-C", "src", "resume", "--last", "Implement the plan."]).succeeded();

        let attached =
            WAYS_OF_ATTACHING[case % WAYS_OF_ATTACHING.len()].replace("TEXT", &marker).replace("PATH", &path);
        let thread = client.open_thread(json!({"cwd": world.project}));
        assert_contains!(client.turn(&thread, &attached, json!({})), "not routed");
    }
    let told = client
        .received
        .iter()
        .filter(|message| message.to_string().contains("config set privacy.deny FOLDER --project"));
    assert!(told.count() > 0, "the user was never told how to keep a rule to one project");
    client.close().succeeded();
    world.run(&["bench", "replay", "--ask-jev", "--yes"]).succeeded();

    assert!(world.jev.asked().iter().any(|asked| asked.request().contains("Implement the plan.")));
    assert_jev_saw_nothing_planted(&world);
}

/// The messages are worded as Codex's TUI words them: after `/ide`, for an answer to the agent's question, and for an
/// accepted plan.
#[test]
fn what_codex_adds_to_the_users_message_is_not_the_users() {
    let world = with_customers();
    for (message, decision) in [
        (WAYS_OF_ATTACHING[0], REFUSED),
        (
            "<send_user_message_question_reply>\n[{\"question\":\"TEXT?\",\"answer\":\"keep it\"}]\n</send_user_message_question_reply>",
            "jev",
        ),
        ("A previous agent produced the plan below to accomplish the user's task.\n\nTEXT", "bypass:no_request"),
    ] {
        world.run(&["exec", &message.replace("TEXT", "PLANTED")]).succeeded();
        assert_eq!(world.decisions(), [decision], "{message}");
    }
    assert_jev_saw_nothing_planted(&world);
    assert!(world.jev.asked().iter().any(|asked| asked.request().contains("keep it")));
}

#[test]
fn a_rule_that_the_user_adds_holds_in_a_running_session() {
    let world = World::new();
    let tui = Terminal::tui(&world, &[]);
    tui.enter("hello");
    tui.wait_for_turns(1);
    world.run(&["config", "set", "privacy.deny", world.project.to_str().unwrap()]).succeeded();
    tui.enter("PLANTED");
    tui.wait_for_turns(2);
    assert!(!world.jev.asked().is_empty());
    assert_jev_saw_nothing_planted(&world);
}

#[test]
fn with_no_rule_jev_gets_the_words_without_code_or_attachments() {
    let world = World::new();
    let agents_md: String = (0..1_000).map(|line| format!("PLANTED rule number {line:04}.\n")).collect();
    world.write("project/AGENTS.md", &agents_md);
    world.openai.script([say("I suggest:\n```rust\nPLANTED\n```")]);
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    let parts = [
        format!("Sharing `AGENTS.md`:\n\n{agents_md}"),
        "<attachment filepath=\"a\">PLANTED</attachment>".into(),
        "explain this\n````rust\nPLANTED\n````\nbriefly".into(),
    ];
    let input = parts.map(|text| json!({"type": "text", "text": text}));
    assert_contains!(client.turn(&thread, "", json!({"input": input})), "luna/high");
    client.turn(&thread, "go on", json!({}));
    client.close().succeeded();

    let state = world.jev.asked().last().unwrap().state().to_string();
    for words in ["explain this", "briefly", "I suggest:"] {
        assert_contains!(state, words);
    }
    assert_jev_saw_nothing_planted(&world);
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
    assert_eq!(decisions[0], "jev");
    assert_eq!(decisions.last().unwrap(), REFUSED);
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
    assert_eq!(asked.len(), 1, "{asked:?}");
    assert!(asked[0].request().contains("public"), "{asked:?}");
}

#[test]
fn data_piped_beside_a_prompt_is_unavailable_and_a_piped_prompt_is_the_request() {
    let world = World::new();
    world.openai.script([run("echo 1 >sum")]);
    world.shell("echo PLANTED,1 | route-codex exec 'sum this'; echo 'say hi' | route-codex exec");
    assert!(world.openai.turns()[0].mentions("PLANTED"));
    let asked = world.jev.asked();
    let beside = json!([{"kind": "text", "text": "sum this"}, {"kind": "unavailable", "source_kind": "stdin"}]);
    assert_eq!(*asked[0].latest_user(), beside);
    assert_contains!(asked.last().unwrap().request(), "say hi");
    assert!(world.openai.calls(Seen::is_judge)[0].mentions("PLANTED"));
    assert_jev_saw_nothing_planted(&world);
}

#[test]
fn the_judge_gets_no_credential() {
    let world = World::new();
    world.openai.script([run("echo DB_PASS=Tr0ub4dor3x >.env")]);
    world.run(&["--verify", "cat .env", "exec", "configure it"]).succeeded();
    let judged = &world.openai.calls(Seen::is_judge)[0];
    assert!(judged.mentions("+DB_PASS=[secret]"));
    assert!(!judged.mentions("Tr0ub4dor3x"));
}
