//! The real route-codex and the real Codex on a small coding task, with no account.
//! OpenAI and Jev are scripted stand-ins, so every choice, token and cost is simulated.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a demo tells its story on stdout")]
#![allow(clippy::disallowed_methods, reason = "it reads files of its own making")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::{Command, ExitCode, Stdio};

use serde_json::json;
use support::jev::Answer;
use support::openai::{Reply, run, say, script};
use support::programs::{build_folder, named_route_codex, route_codex};
use support::world::World;

const REQUEST: &str = "slugify should handle punctuation and accents; fix the failing test";
const TEST: &str = r#"import assert from "node:assert/strict";
import { slugify } from "./slugify.mjs";
process.on("uncaughtException", (error) => (console.log(error.message), process.exit(1)));
assert.equal(slugify("Hello, World!"), "hello-world");
assert.equal(slugify("Crème brûlée"), "creme-brulee");
"#;

fn main() -> ExitCode {
    if named_route_codex().is_none() {
        build();
    }
    let world = World::new();
    world.write("project/slugify.mjs", slugify(r#".replace(" ", "-")"#));
    world.write("project/test.mjs", TEST);
    world.write("project/package.json", r#"{"scripts": {"test": "node test.mjs"}}"#);
    world.shell("git add . && git commit -qm 'Add slugify'");
    script_the_stand_ins(&world);

    println!("\n$ route-codex exec \"{REQUEST}\"\n");
    let ran =
        world.command(route_codex()).args(["exec", REQUEST]).stdout(Stdio::inherit()).stderr(Stdio::inherit()).status();
    let page = build_folder().join("demo.html");
    let html = world.shell("route-codex report last --html ../page.html && cat ../page.html");
    std::fs::write(&page, html.replace(world.project.to_str().unwrap(), "the demo, SIMULATED with scripted stand-ins"))
        .unwrap();
    println!("\nSIMULATED: OpenAI and Jev were scripted stand-ins, so these figures measure nothing.");
    println!("The run as a page: {}", page.display());
    ExitCode::from(u8::from(!ran.unwrap().success() || world.task()["verdict"] != "PASS"))
}

fn build() {
    println!("Building route-codex and, the first time, fetching Codex from npm.");
    // With the examples, so that the dependencies have the features that they were just built with.
    let profile = (!cfg!(debug_assertions)).then_some("--release");
    let built = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--bins", "--examples"])
        .args(profile)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status();
    assert!(built.unwrap().success());
}

/// Luna's fix forgets the accents, and it calls the work done. Verification does not agree.
fn script_the_stand_ins(world: &World) {
    let punctuation = r#".replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "")"#;
    let accents = format!(r#".normalize("NFD").replace(/\p{{M}}/gu, ""){punctuation}"#);
    let choices = [("luna", 0.86), ("luna", 0.78), ("luna", 0.91), ("sol/low", 0.68), ("luna", 0.88), ("luna", 0.95)];
    world.jev.answer(move |asked| {
        let (model, share) = choices[asked.rounds().min(choices.len() - 1)];
        Answer::Choose(model.into(), share)
    });
    world.openai.script([
        run("cat slugify.mjs"),
        write_slugify(punctuation),
        say("Fixed. All tests pass."),
        write_slugify(&accents),
        run("npm test --silent && echo passed"),
        say("slugify now strips accents as well as punctuation."),
    ]);
    let judgement = |status: &str, evidence: &str, cause: &str| {
        let punctuation =
            json!({"condition": "Punctuation is handled", "status": "met", "evidence": "runs of it become one hyphen"});
        say(&json!({"conditions": [punctuation, {"condition": "Accents are handled", "status": status, "evidence": evidence}], "cause": cause}).to_string())
    };
    world.openai.judge([
        judgement("unmet", "accented letters are dropped, and npm test fails", "slip"),
        judgement("met", "marks are stripped, and npm test passes", "none"),
    ]);
}

fn slugify(steps: &str) -> String {
    format!("export const slugify = (title) => title.toLowerCase(){steps};\n")
}

fn write_slugify(steps: &str) -> Reply {
    let patch = format!("*** Begin Patch\n*** Add File: slugify.mjs\n+{}*** End Patch", slugify(steps));
    script(&format!("text(await tools.apply_patch({}))", json!(patch)))
}
