//! The Windows builds of route-codex and Codex work together under Wine. `.ci/platforms windows` builds what these
//! tests need, and runs them.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::LUNA;
use crate::support::jev::JEV_KEY;
use crate::support::openai::{Reply, Seen, items, judgement, say};
use crate::support::programs::{CURRENT_CODEX, build_folder, eventually};
use crate::support::records::{Report, Verdict};
use crate::support::terminal::Terminal;
use crate::support::world::{Ran, Running, World};

/// A world whose commands run the Windows build of route-codex under Wine.
struct Windows {
    world: World,
}

impl Windows {
    fn new() -> Self {
        let machine = build_folder().join("wine");
        assert!(machine.join("prefix").exists(), "this test is run by .ci/platforms windows");
        let mut world = World::new();
        world.set("WINEPREFIX", machine.join("prefix"));
        world.set("WINEDEBUG", "-all");
        world.set("WINEPATH", ["npm", "node", "git"].map(|folder| on_drive(&machine.join(folder))).join(";"));
        world.set("CODEX_HOME", on_drive(&world.path("codex")));
        world.set("ROUTE_CODEX_HOME", on_drive(&world.path("ours")));
        let project = json!(on_drive(&world.project));
        // Codex's sandbox for Windows is no part of these tests.
        world.configure_codex(&format!(
            "sandbox_mode = 'danger-full-access'\nprojects.{project}.trust_level = 'trusted'"
        ));
        Self { world }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.world.command("wine");
        command.arg(program()).args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Running::of(&mut self.command(arguments)).finish()
    }

    fn report(&self) -> Report {
        self.run(&["report", "last", "--json"]).succeeded().record()
    }
}

fn program() -> String {
    on_drive(&build_folder().join("cross/x86_64-pc-windows-gnu/debug/route-codex.exe"))
}

fn on_drive(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

/// The replies of one attempt. The patch is a direct call, because the engine that runs Codex's scripts crashes under
/// Wine 8.
fn write_answer(value: &str) -> [Reply; 2] {
    let patch = format!("*** Begin Patch\n*** Add File: my folder/answer\n+{value}\n*** End Patch");
    [items([json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch})]), say("Done.")]
}

#[test]
#[ignore = "needs Wine: .ci/platforms windows"]
fn our_own_commands_work() {
    let mut windows = Windows::new();
    windows.world.environment.remove("TYPESAFE_API_KEY");
    windows.world.write("key", format!("{JEV_KEY}\r\n"));
    let key = std::fs::File::open(windows.world.path("key")).unwrap();
    Running::of(windows.command(&["setup"]).stdin(Stdio::from(key))).finish().succeeded();
    assert_contains!(windows.world.read("ours/key.toml"), JEV_KEY);

    windows.run(&["status", "--verbose"]).succeeded().says(CURRENT_CODEX).says(LUNA).never_says(r"\\?\");
    windows.run(&["off"]).succeeded();
    windows.run(&["status"]).succeeded().says("route-codex on");
    windows.run(&["on"]).succeeded();
    windows.run(&["tune"]).succeeded().says("ESTIMATED");
    windows.run(&["completions", "powershell"]).succeeded().says("Register-ArgumentCompleter");
    windows.run(&["--", "--version"]).succeeded().says(CURRENT_CODEX);
}

#[test]
#[ignore = "needs Wine: .ci/platforms windows"]
fn an_exec_is_routed_corrected_and_passed() {
    let windows = Windows::new();
    let world = &windows.world;
    world.openai.script(["41", "42"].into_iter().flat_map(write_answer));
    world.openai.judge([judgement("unmet", "slip")]);
    // Through codex.cmd, cmd would stop at the line break and expand the variable.
    let request = "write the \"answer\" & stop\nkeep %PATH% as it is";
    let check = r#"node -e "process.exit(fs.readFileSync('my folder/answer') == 42 ? 0 : 1)""#;

    let ran = windows.run(&["--verify", check, "exec", request]).succeeded().says("PASS after 1 correction");

    assert_eq!(ran.stdout.trim(), "Done.");
    assert_eq!(world.openai.turns()[0].last_user_text(), request);
    assert_eq!(world.openai.pairs(), [LUNA; 4]);
    assert_eq!(world.openai.calls(Seen::is_judge)[1].case().changed_files, [r"my folder\answer"]);
    assert_eq!(windows.report().tasks[0].verdict, Verdict::Pass);
    windows.run(&["report", "summary"]).succeeded().says("gpt-6-luna");
}

#[test]
#[ignore = "needs Wine: .ci/platforms windows"]
fn ctrl_c_ends_a_checks_processes_and_the_run_is_saved() {
    let windows = Windows::new();
    let world = &windows.world;
    world.openai.script(write_answer("42"));
    world.configure("verify.checks = ['node check.js']");
    world.write("project/check.js", "setInterval(() => {}, 1000); require('fs').writeFileSync('begun', '')");
    let mut console = Terminal::start(world, &["wine", &program(), "exec", "write"]);
    eventually("the check starts", || world.path("project/begun").exists());
    assert!(world.is_running("check.js"));

    console.press("\x03");

    assert_ne!(console.exit_code(), 0);
    eventually("the check ends", || !world.is_running("check.js"));
    assert_eq!(windows.report().tasks[0].verdict, Verdict::Unverified);
}
