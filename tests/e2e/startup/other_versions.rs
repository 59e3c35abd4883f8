//! An older Codex works, and one that we do not understand runs unrouted.

use serde_json::json;

use crate::assertions::non_empty;
use crate::faults::upstream_faults::alike;
use crate::support::openai::{Reply, run};
use crate::support::programs::OLDER_CODEX;
use crate::support::terminal::Terminal;
use crate::support::world::{Transport, World};
use crate::verification::corrections::a_false_claim_in;
use crate::{HOST, on_both_transports};

on_both_transports!(the_older_codex_switches_compacts_and_resumes, the_older_codex_is_verified_and_corrected);

const SOL: &str = "gpt-5.6-sol/high";
const LUNA: &str = "gpt-5.6-luna/high";

fn the_older_codex_switches_compacts_and_resumes(transport: Transport) {
    let mut world = World::with(OLDER_CODEX, transport);
    if transport == Transport::Http {
        world.sign_in_with_chatgpt();
    }
    world.write("project/AGENTS.md", "PLANTED-RULES");
    world.configure("routing.pairs = ['luna/high', 'sol/high']");
    world.jev.route(&["sol/high", "luna", "sol/high"]);
    let large = json!({"input_tokens": 90_000, "output_tokens": 10, "total_tokens": 90_010});
    let script = || -> Vec<Reply> { vec![run("echo 1"), run("echo 2"), run("echo 3").with("usage", large.clone())] };
    // This version keeps the overrides of one level only, and ours must not displace the user's.
    alike(&world, &["-c", "model_auto_compact_token_limit=80000"], script).succeeded().never_says("flagged");
    assert_eq!(world.openai.pairs(), [SOL, LUNA, SOL, SOL]);
    assert_eq!(world.openai.turns()[3].items("compaction").count(), 1);
    for asked in non_empty(world.jev.asked()) {
        assert_eq!(*asked.latest_user(), json!([{"kind": "text", "text": "work"}]));
        assert!(!asked.mentions("PLANTED"));
    }

    world.run(&["exec", "resume", "--last", "more"]).succeeded();
    assert_eq!(world.decisions(), ["jev"]);
    world.run_plain(&["exec", "resume", "--last", "more"]).succeeded();
    world.run(&["--off", "exec", "hi"]).succeeded();
    assert_eq!(world.openai.pairs()[5..], ["gpt-5.6-sol/low"; 2]);
}

fn the_older_codex_is_verified_and_corrected(transport: Transport) {
    a_false_claim_in(&World::with(OLDER_CODEX, transport));
}

#[test]
fn the_older_tui_is_routed() {
    let world = World::with(OLDER_CODEX, Transport::WebSocket);
    let mut tui = Terminal::tui(&world, &[]);
    tui.enter("say hello");
    tui.wait_for("luna/high ×1");
    tui.wait_for_turns(1);
    tui.quit();
}

#[test]
fn a_codex_with_flags_a_catalog_or_requests_that_we_do_not_know_runs_unrouted_and_says_so() {
    let world = World::new();
    world.wrap_codex(r#"[ "$1" = --novel ] && shift"#);
    world.run(&["--novel", "exec", "hi"]).succeeded().says("running Codex directly").says("--novel");
    world.run(&["--verify", "true", "--novel", "exec", "hi"]).exited(3).says("nothing was verified");
    world.wrap_codex(r#"[ "$1" = debug ] && { echo '{"families": []}'; exit; }"#);
    world.run(&["exec", "hi"]).succeeded().says("model catalog is not understood");
    world.wrap_codex(r#"[ "$1" = app-server ] && exit 2"#);
    world.run(&["exec", "hi"]).succeeded().says("running Codex directly");
    assert_eq!(world.openai.pairs(), [HOST; 4]);

    world.wrap_codex(
        r#"case "$1" in --help) printf 'Commands:\n  novel  New\n'; exit;; novel) echo "ran $*"; exit;; esac"#,
    );
    assert_eq!(world.run(&["novel", "thing"]).succeeded().stdout, "ran novel thing\n");
    assert!(world.jev.asked().is_empty());
}
