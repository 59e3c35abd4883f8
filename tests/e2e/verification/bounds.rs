//! Checks stay within the agent's rights and their time limit, and a verification that cannot do its job says why.

use rustix::process::Signal as Kill;
use serde_json::json;

use super::corrections::{CHECK, attempts};
use crate::routing::subagents::{is_subagent, spawn_agent};
use crate::support::openai::{Seen, Step, error, judgement, run, say, stall};
use crate::support::programs::eventually;
use crate::support::records::{Outcome, Unverified};
use crate::support::signal::Signal;
use crate::support::terminal::Terminal;
use crate::support::world::World;

/// A command that succeeds only if it may listen on loopback.
pub const LISTEN: &str = r#"node -e 'require("net").createServer().listen(0, "127.0.0.1", () => process.exit(0))'"#;

#[test]
fn a_check_has_the_agents_rights_to_files_and_a_loopback() {
    let world = World::new();
    world.configure("verify.judge = 'off'");
    std::fs::create_dir(world.path("extra")).unwrap();
    let probe = |who: &str| {
        let writes = ["here", "../extra/x", "../outside", ".git/x"]
            .map(|path| format!("touch {path} 2>/dev/null && printf 1 || printf 0"));
        format!("{{ {}; {LISTEN} 2>/dev/null && printf 1 || printf 0; }} >{who}", writes.join("; "))
    };
    let with_network = ["-c", "sandbox_workspace_write.network_access=true", "--add-dir", "../extra"];
    for (flags, rights) in [(&[][..], "10000"), (&with_network, "11001"), (&["-s", "danger-full-access"], "11111")] {
        for keeps_a_log in [&[][..], &["--ephemeral"]] {
            world.shell("rm -f agent check");
            world.openai.script([run(&probe("agent"))]);
            world.run(&[&["--verify", &probe("check"), "exec"], flags, keeps_a_log, &["probe"]].concat()).succeeded();
            let case = format!("{flags:?} {keeps_a_log:?}");
            assert_eq!(world.read("project/agent"), rights, "the agent's rights, with {case}");
            assert_eq!(world.read("project/check"), format!("{}1", &rights[..4]), "the check's rights, with {case}");
        }
    }
    world.run(&["--verify", "! touch here", "exec", "-s", "read-only", "probe"]).succeeded();
}

#[test]
fn a_check_that_the_sandbox_blocks_says_so_and_starts_no_correction() {
    let world = World::new();
    world.configure("verify.loopback = false");
    world.openai.judge([judgement("met", "environment")]);
    world
        .run(&["--verify", LISTEN, "exec", "hi"])
        .exited(3)
        .says("blocked by the sandbox; allow it with --verify-network");
    assert_eq!(world.outcome(), Outcome::FAIL);
    assert_eq!(world.openai.turns().len(), 1);
    world.configure("verify.judge = 'off'\nverify.loopback = false");
    world.run(&["--verify", LISTEN, "exec", "hi"]).exited(3).says("if the sandbox is the cause");
    world.run(&["--verify", LISTEN, "--verify-network", "exec", "hi"]).succeeded();
    world.run(&["--verify", "touch ../outside", "--verify-unsandboxed", "exec", "hi"]).succeeded();
}

#[test]
fn a_time_limit_or_an_interrupt_ends_a_checks_whole_tree() {
    let world = World::new();
    world.configure("verify.judge = 'off'\nverify.timeout = 3");
    // On a busy machine the time can run out before there is a child to end.
    eventually("a check starts its child in time", || {
        world
            .run(&["--verify", "sleep $((7700+2)) & touch started; yes $(seq 99)", "exec", "hi"])
            .exited(3)
            .says("did not finish in time");
        world.path("project/started").exists()
    });
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::CheckDidNotRun));
    eventually("the check's child ends", || !world.is_running("sleep 7702"));

    world.configure("");
    let mut terminal = Terminal::start(&world, &["route-codex", "--verify", "sleep $((7700+3)) & wait", "exec", "hi"]);
    terminal.wait_for("route-codex: running sleep");
    eventually("the check starts", || world.is_running("sleep 7703"));
    terminal.press("\x03");
    assert_eq!(terminal.exit_code(), 1);
    eventually("the check's child ends", || !world.is_running("sleep 7703"));
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::Cancelled));

    let running = world.start(&["--verify", "sleep $((7700+4))", "exec", "hi"]);
    eventually("the check starts", || world.is_running("sleep 7704"));
    running.signal(Kill::KILL);
    eventually("the check ends with the wrapper", || !world.is_running("sleep 7704"));
}

#[test]
fn the_users_hooks_still_run_and_the_repositorys_stay_off() {
    let mut world = World::new();
    let hook =
        |file: &str| format!(r#"[{{ hooks = [{{ type = "command", command = "touch ../{file}", timeout = 5 }}] }}]"#);
    let trust = |source: &str, file: &str| {
        use sha2::Digest;
        let identity = json!({"event_name": "stop", "hooks": [{"async": false, "command": format!("touch ../{file}"), "timeout": 5, "type": "command"}]});
        format!(
            r#"{{ "{source}:stop:0:0" = {{ trusted_hash = "sha256:{:x}" }} }}"#,
            sha2::Sha256::digest(identity.to_string())
        )
    };
    let config = world.path("codex/config.toml");
    world.configure_codex(&format!(
        "hooks.Stop = {}\nhooks.state = {}",
        hook("configured"),
        trust(config.to_str().unwrap(), "configured")
    ));
    world.write("project/.codex/config.toml", format!("hooks.Stop = {}", hook("untrusted")));
    let given = [
        format!("hooks.Stop={}", hook("given")),
        format!("hooks.state={}", trust("/<session-flags>/config.toml", "given")),
    ];
    world.run(&["--require-pass", "exec", "-c", &given[0], "-c", &given[1], "hi"]).succeeded();
    assert!(world.path("configured").exists(), "the hook in the user's config did not run");
    assert!(world.path("given").exists(), "the hook on the command line did not run");
    assert!(!world.path("untrusted").exists(), "the repository's hook ran");
}

#[test]
fn without_whole_evidence_the_verdict_is_unverified_and_says_why() {
    let world = World::new();
    let unverified = |why: Unverified, words: &str, arguments: &[&str]| {
        world.run(&[&["--require-pass", "exec"], arguments, &["write"]].concat()).exited(3).says(words);
        assert_eq!(world.outcome(), Outcome::unverified(why));
    };
    unverified(Unverified::HookDidNotRun, "did not run the Stop hook", &["--disable", "hooks"]);
    world.openai.script([run("seq 1 100000 >long")]);
    unverified(Unverified::DiffNotWhole, "too large for the judge", &[]);
    world.openai.judge([say("Looks fine to me! PASS")]);
    unverified(Unverified::JudgeFailed, "did not follow its schema", &[]);
    world.openai.judge(vec![error(404, "model_not_found", "No."); 2]);
    unverified(Unverified::JudgeFailed, "config set verify.judge", &[]);

    let at_work = Signal::default();
    let begun = at_work.clone();
    world.openai.when(move |call| is_subagent(call).then(|| stall(&begun)));
    world.openai.script([spawn_agent(), say("Done.").before_completing([Step::Await(at_work)])]);
    unverified(Unverified::SubagentAtWork, "a sub-agent was still at work", &[]);
}

#[test]
fn the_users_uncommitted_work_is_neither_counted_nor_touched() {
    let world = World::new();
    world.shell("echo MINE-STAGED >staged; git add staged; echo MINE-EDITED >>README.md; echo MINE-NEW >new");
    let repository = "find .git -type f -exec cksum {} + | sort; cat staged README.md new";
    let before = world.shell(repository);
    world.openai.script(attempts(&["42"]));
    world.shell(&format!("route-codex --verify '{CHECK}' exec --json write >events 2>log"));
    assert_eq!(world.shell(repository), before);
    let judge = &world.openai.calls(Seen::is_judge)[0];
    assert!(judge.mentions("b/answer"));
    assert!(!judge.mentions("MINE"));
    assert!(!judge.mentions("SELF-REPORT"));
}
