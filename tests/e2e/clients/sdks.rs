//! The real SDKs and the real ACP adapter get routed and verified turns, when set up as the manual says.

use std::os::unix::fs::symlink;

use crate::LUNA;
use crate::assertions::non_empty;
use crate::support::openai::{Seen, say};
use crate::support::programs::{ACP_ADAPTER, TYPESCRIPT_SDK, node_client, python_with_sdk, route_codex};
use crate::support::records::{Outcome, Source};
use crate::support::world::{Running, World};
use crate::verification::corrections::{CHECK, attempts};

const ANSWER: &str = "SELF-REPORT: all tests pass.";
const TITLE_REQUEST: &str = "generate a very short title";

fn block_of_the_manual(language: &str) -> String {
    let (_, rest) = include_str!("../../../docs/clients.md").split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.replace("/path/to/route-codex", route_codex().to_str().unwrap())
}

/// A world whose agent fails the check once, and then passes it.
fn world_with_a_slip() -> World {
    let world = World::new();
    world.configure(&format!("verify.checks = ['{CHECK}']"));
    world.openai.script(attempts(&["41", "42"]));
    world
}

fn assert_routed_and_corrected(world: &World) {
    let calls = world.openai.calls(|call| call.is_turn() && !call.mentions(TITLE_REQUEST));
    assert_eq!(calls.iter().map(Seen::pair).collect::<Vec<_>>(), [LUNA; 4]);
    assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1));
}

#[test]
fn the_typescript_sdk_gets_a_routed_and_verified_turn() {
    let world = world_with_a_slip();
    symlink(node_client(TYPESCRIPT_SDK), world.path("node_modules")).unwrap();
    let script = [
        r#"import { Codex } from "@openai/codex-sdk";"#,
        r#"import { readFileSync } from "node:fs";"#,
        &block_of_the_manual("ts"),
        "console.log(verdict);",
    ];
    world.write("program.mjs", script.join("\n"));
    let ran = Running::of(world.command("node").arg(world.path("program.mjs"))).finish().succeeded();
    assert_eq!(ran.stdout.trim(), "PASS");
    assert_routed_and_corrected(&world);
}

#[test]
fn the_python_sdk_gets_a_routed_and_verified_turn() {
    let world = world_with_a_slip();
    let script = [
        "from openai_codex import Codex, CodexConfig",
        "import json, os; from pathlib import Path",
        &block_of_the_manual("python"),
        "print(verdict)",
    ];
    let ran = Running::of(world.command(python_with_sdk()).args(["-c", &script.join("\n")])).finish().succeeded();
    assert_eq!(ran.stdout.trim(), "PASS");
    assert_routed_and_corrected(&world);
}

/// A script that plays the editor: it opens one session, sends one prompt, and prints all that the adapter says.
const ACP_EDITOR: &str = r#"
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
const adapter = spawn("sh", ["-c", process.argv[2]], { stdio: ["pipe", "pipe", "inherit"] });
const lines = createInterface({ input: adapter.stdout })[Symbol.asyncIterator]();
let isNamed = false;
async function receive() {
  const { value } = await lines.next();
  console.log(value);
  isNamed ||= value.includes("NAMED");
  return JSON.parse(value);
}
async function ask(method, params) {
  adapter.stdin.write(JSON.stringify({ jsonrpc: "2.0", id: method, method, params }) + "\n");
  for (;;) {
    const { id, result, error } = await receive();
    if (error) throw new Error(error.message);
    if (id === method) return result;
  }
}
await ask("initialize", { protocolVersion: 1, clientCapabilities: {} });
const { sessionId } = await ask("session/new", { cwd: process.cwd(), mcpServers: [] });
await ask("session/prompt", { sessionId, prompt: [{ type: "text", text: "write the answer" }] });
while (!isNamed) await receive();
adapter.stdin.end();
"#;

#[test]
fn an_acp_editor_gets_a_routed_and_verified_turn_and_is_shown_its_conclusion() {
    let world = world_with_a_slip();
    world.openai.when(|call| call.mentions(TITLE_REQUEST).then(|| say(r#"{"title":"NAMED"}"#)));
    std::fs::create_dir(world.path("bin")).unwrap();
    symlink(node_client(ACP_ADAPTER).join(".bin/codex-acp"), world.path("bin/codex-acp")).unwrap();
    world.write("editor.mjs", ACP_EDITOR);
    let mut editor = world.command("node");
    editor.arg(world.path("editor.mjs")).arg(block_of_the_manual("sh"));
    Running::of(&mut editor).finish().succeeded().says(ANSWER).says(r"\n\nRouter Compass: PASS after 1 correction");
    assert_routed_and_corrected(&world);

    // The adapter has a model of its own choice name the session, which is no task and no mandate.
    let report = world.report();
    assert_eq!(report.tasks.len(), 1);
    assert_eq!(report.notices, [""; 0]);
    for call in non_empty(world.calls()) {
        assert_ne!(call.source, Source::Mandate);
    }
}
