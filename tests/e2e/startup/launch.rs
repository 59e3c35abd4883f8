//! route-codex stands in for `codex`, with the same arguments, streams, exit codes and surroundings.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rustix::process::Signal as Kill;
use serde_json::{Value, json};

use crate::assertions::non_empty;
use crate::support::corporate::CorporateProxy;
use crate::support::jev::{Answer, JEV_KEY};
use crate::support::openai::{Seen, error, run, say, stall};
use crate::support::programs::route_codex;
use crate::support::records::{self, Report};
use crate::support::signal::Signal;
use crate::support::world::{Running, Transport, World};
use crate::{LUNA, on_both_transports};

on_both_transports!(a_corporate_proxy_and_workspace_routing_apply_as_they_do_to_codex);

#[test]
fn stdin_a_folder_a_profile_and_structured_output_all_work() {
    let world = World::new();
    let elsewhere = world.openai.listen_again();
    world
        .write("codex/work.config.toml", format!("model = 'gpt-6.2-sol'\nopenai_base_url = 'http://{elsewhere}/work'"));
    world.write("schema.json", json!({"type": "object", "properties": {}, "additionalProperties": false}).to_string());
    world.openai.script([say("{}")]);
    let line = "cd ..; echo from-stdin | route-codex --report-json report.json exec -p work -C project --output-schema schema.json -o answer.txt";
    assert_eq!(world.shell(line), "{}\n");

    let call = &world.openai.turns()[0];
    assert_eq!(call.uri, "/work/responses");
    assert_eq!(call.pair(), LUNA);
    assert_eq!(call.last_user_text().trim(), "from-stdin");
    assert_eq!(world.read("answer.txt"), "{}");
    assert_eq!(call.body["text"]["format"]["type"], "json_schema");
    let report: Value = serde_json::from_str(&world.read("report.json")).unwrap();
    assert_eq!(report, world.report_without_titles());
    assert_eq!(records::read::<Report>(&report).project, world.project);
    assert_eq!(world.calls()[0].host.as_deref(), Some("gpt-6.2-sol/low"));
}

#[test]
fn what_makes_no_model_call_goes_straight_to_codex() {
    let world = World::new();
    for line in [&["login", "status"][..], &["exec", "--help"], &["features", "--nonsense"]] {
        let (ours, plain) = (world.run(line), world.run_plain(line));
        assert_eq!(ours.code, plain.code, "{line:?}");
        assert_eq!(ours.stdout, plain.stdout, "{line:?}");
        assert_eq!(ours.stderr, plain.stderr, "{line:?}");
    }
    world.run(&["--", "--version"]).succeeded().says("codex-cli 0.177.3");
    world.run(&["exec", "--off", "hi"]).exited(2).says("route-codex --off ...");
    assert!(!world.path("ours/compass.db").exists());
}

#[test]
fn arguments_that_are_not_utf8_reach_codex_as_they_are() {
    let world = World::new();
    let odd = OsStr::from_bytes(b"caf\xe9");
    let [ours, plain] = [route_codex(), "codex".into()]
        .map(|program| Running::of(world.command(program).arg("exec").arg(odd)).finish());
    assert_eq!(ours.code, plain.code);
    assert_eq!(ours.stdout, plain.stdout);
    world.wrap_codex(r#"for last; do :; done; printf %s "$last" >../last"#);
    Running::of(world.command(route_codex()).arg("exec").arg(odd)).finish();
    assert_eq!(std::fs::read(world.path("last")).unwrap(), odd.as_bytes());
}

#[test]
fn exit_codes_are_codexs() {
    let world = World::new();
    world.openai.when(|call| call.mentions("refuse-me").then(|| error(400, "invalid_prompt", "No.")));
    world.run(&["exec", "refuse-me"]).exited(1).says("No.");
    world.run(&["exec", "-s", "nonsense", "hi"]).exited(2);

    let begun = Signal::default();
    for (times, (signal, code)) in (1..).zip([(Kill::TERM, 1), (Kill::HUP, 129)]) {
        world.openai.script([stall(&begun)]);
        let running = world.start(&["exec", "think"]);
        begun.wait_for(times);
        running.signal(signal);
        running.finish().exited(code).says("Router Compass");
    }
}

#[test]
fn the_key_for_jev_does_not_reach_the_agent_or_a_check() {
    let mut world = World::new();
    let shows_no_key = |world: &World| {
        world.openai.script([run("env")]);
        world.run(&["--verify", "! env | grep made-up-jev", "exec", "show the environment"]).succeeded();
        let last = world.openai.turns().pop().unwrap();
        assert!(last.mentions("CODEX_HOME="));
        assert!(!last.mentions(JEV_KEY));
        assert!(!last.mentions("also-hidden"));
    };
    shows_no_key(&world);

    // One key can serve both Jev and the user's provider, and then Codex has to have it.
    world.environment.remove("TYPESAFE_API_KEY");
    world.use_own_provider("OPENROUTER_API_KEY", JEV_KEY);
    world.set("MINE", "also-hidden");
    world.configure_codex("shell_environment_policy.exclude = ['MINE']");
    shows_no_key(&world);
    assert_eq!(world.decisions()[0], "jev");
}

fn a_corporate_proxy_and_workspace_routing_apply_as_they_do_to_codex(transport: Transport) {
    let mut world = World::over(transport);
    world.sign_in_with_chatgpt();
    let (openai, jev) = (world.openai.address, world.jev.address);
    let proxy = CorporateProxy::start(&[("chatgpt.test", openai), ("us.chatgpt.test", openai), ("jev.test", jev)]);
    world.openai.state.lock().workspace = Some(("https://us.chatgpt.test".into(), "us"));
    world.configure_codex("openai_base_url = 'https://chatgpt.test/backend-api/codex'\nchatgpt_base_url = 'https://chatgpt.test/backend-api/'");
    world.write("authority.pem", &proxy.authority_pem);
    world.set("CODEX_CA_CERTIFICATE", world.path("authority.pem"));
    world.set("TYPESAFE_BASE_URL", "https://jev.test");
    world.set("HTTP_PROXY", &proxy.url);
    match transport {
        Transport::Http => world.write("codex/.env", format!("HTTPS_PROXY={}", proxy.url)),
        Transport::WebSocket => world.set("HTTPS_PROXY", &proxy.url),
    }
    world.run_plain(&["exec", "hi"]).succeeded();
    world.run(&["exec", "hi"]).succeeded();

    let destination =
        |call: &Seen| [call.header("host"), &call.uri, call.header("x-openai-account-routing-override")].join(" ");
    let [plain, routed] = &world.openai.turns()[..] else { panic!("there are two calls") };
    assert_eq!(destination(plain), "us.chatgpt.test /backend-api/codex/responses us");
    assert_eq!(destination(routed), destination(plain));
    assert_eq!(routed.pair(), LUNA);
    for request in non_empty(proxy.requests.lock().clone()) {
        assert_lacks!(request, "127.0.0.1");
    }
}

#[test]
fn a_turn_that_went_past_the_proxy_is_reported() {
    let world = World::new();
    world.wrap_codex(r#"case "$*" in *openai_base_url*) exec "$REAL" exec hi;; esac"#);
    world.run(&["exec", "hi"]).succeeded().says("no call came through the proxy");
}

#[test]
fn a_codex_that_is_not_signed_in_runs_directly_and_leaves_no_old_report() {
    let world = World::new();
    world.shell(
        "rm ../codex/auth.json; sed -i.old '/^openai_base_url/d' ../codex/config.toml; echo PASS >../report.json",
    );
    world.wrap_codex(r#"case "$*" in *exec*) echo "ran $*"; exit;; esac"#);
    let ran = world.run(&["--report-json", "../report.json", "exec", "hi"]).succeeded().says("Codex is not signed in");
    assert_eq!(ran.stdout, "ran exec hi\n");
    assert_eq!(world.read("report.json"), "");
}

#[test]
fn a_direct_run_is_without_the_key_for_jev_too() {
    let mut world = World::new();
    world.shell("rm ../codex/auth.json; sed -i.old '/^openai_base_url/d' ../codex/config.toml");
    world.wrap_codex(r#"case "$*" in *exec*) exec env;; esac"#);
    world.environment.remove("TYPESAFE_API_KEY");
    world.set("OPENROUTER_API_KEY", JEV_KEY);
    world.run(&["exec", "hi"]).says("running Codex directly").says("CODEX_HOME=").never_says(JEV_KEY);
}

#[test]
fn a_missing_codex_is_explained() {
    let mut world = World::new();
    world.set("PATH", world.path("bin"));
    world.run(&["exec", "hi"]).exited(127).says("npm install -g @openai/codex");
}

#[test]
fn the_log_goes_to_its_file_only() {
    let mut world = World::new();
    world.set("ROUTE_CODEX_LOG", world.path("log"));
    world.configure("routing.pairs = ['luna/high', 'terra/medium', 'sol/high', 'gpt-5.5/high']");
    world.jev.always(Answer::Choose("luna".into(), 0.5));
    let decision = format!("pair={} source=fallback why=\"Jev was unsure\"", crate::TERRA);
    world.run(&["exec", "hi"]).succeeded().never_says("INFO").never_says(&decision);
    let log = world.read("log");
    for grounds in [&decision, &format!("{LUNA} 0.5"), "confidence=0.25", "gpt-5.5/high: takes requests of another"] {
        assert!(log.contains(grounds), "{grounds} is not in:\n{log}");
    }
}
