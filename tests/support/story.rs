//! The small task that the demo and the guide follow: a fix that forgets something, a failed check, and a correction.

use serde_json::json;

use super::jev::{Answer, choose};
use super::openai::{Reply, items, message, patch, run, say};
use super::world::World;

pub const REQUEST: &str = "make slugify handle punctuation and accents";
const TEST: &str = r#"import assert from "node:assert/strict";
import { slugify } from "./slugify.mjs";
process.on("uncaughtException", (error) => (console.log(error.message), process.exit(1)));
assert.equal(slugify("Hello, World!"), "hello-world");
assert.equal(slugify("Crème brûlée"), "creme-brulee");
"#;
const AT_FIRST: &str = r#"  .replace(" ", "-");"#;
const PUNCTUATION: &str = r#"  .replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "");"#;
const ACCENTS: &str = r#"  .normalize("NFD").replace(/\p{M}/gu, "")"#;

/// A world scripted so that Luna's fix forgets the accents and it calls the work done. The tests disagree, and Sol
/// corrects it.
pub fn world() -> World {
    let world = project();
    let choices = [("luna", 0.86), ("luna", 0.78), ("luna", 0.91), ("sol/low", 0.68), ("sol/low", 0.74)];
    world.jev.answer(move |asked| {
        let (model, share) = choices[asked.rounds().min(choices.len() - 1)];
        Answer::Choose(model.into(), share)
    });
    world.openai.when(|call| call.is_prewarm().then(|| costing(items([]), 0, 0, 0)));
    world.openai.script([
        costing(run("cat slugify.mjs"), 12_000, 0, 150),
        costing(patch(&format!("*** Update File: slugify.mjs\n@@\n-{AT_FIRST}\n+{PUNCTUATION}")), 12_400, 12_000, 400),
        costing(say("Fixed. All tests pass."), 12_900, 12_400, 40),
        costing(patch(&format!("*** Update File: slugify.mjs\n@@\n+{ACCENTS}\n {PUNCTUATION}")), 13_500, 0, 300),
        costing(say("slugify now strips accents as well as punctuation."), 13_900, 13_500, 40),
    ]);
    let judgement = |status: &str, evidence: &str, cause: &str| {
        let conditions = json!([
            {"condition": "Punctuation is handled", "status": "met", "evidence": "runs of it become one hyphen"},
            {"condition": "Accents are handled", "status": status, "evidence": evidence},
        ]);
        costing(say(&json!({"conditions": conditions, "cause": cause}).to_string()), 6_000, 0, 500)
    };
    world.openai.judge([
        judgement("unmet", "accented letters are dropped", "slip"),
        judgement("met", "their marks are stripped", "none"),
    ]);
    world
}

/// Fixes a reply's token counts. The stand-in's own counts would depend on the length of our paths.
fn costing(reply: Reply, input: u64, cached: u64, output: u64) -> Reply {
    let details = json!({"cached_tokens": cached});
    let usage = json!({"input_tokens": input, "input_tokens_details": details, "output_tokens": output, "total_tokens": input + output});
    reply.with("usage", usage)
}

/// A world scripted for the same request with a planner. The worker stalls on the accents, and Jev hands the work back.
pub fn planned_world() -> World {
    let world = project();
    world.jev.answer(|asked| {
        let steps = asked.conversation().to_string();
        let has_edited = steps.contains(r#""apply_patch""#);
        let is_stalled = steps.matches(r#""failed""#).count() >= 2 && asked.rounds() == 5;
        choose(if has_edited && !is_stalled { "luna" } else { "astra" })
    });
    let first_edit = patch(&format!("*** Update File: slugify.mjs\n@@\n-{AT_FIRST}\n+{PUNCTUATION}"));
    world.openai.script([
        run("cat slugify.mjs test.mjs"),
        first_edit.after(message("Plan: turn runs of punctuation into one hyphen, and then strip accents.")),
        patch("*** Add File: NOTES.md\n+Slugs are plain ASCII."),
        run("node test.mjs"),
        run("node test.mjs"),
        patch(&format!("*** Update File: slugify.mjs\n@@\n+{ACCENTS}\n {PUNCTUATION}")),
        run("node test.mjs"),
        say("slugify now strips accents as well as punctuation."),
    ]);
    world
}

/// A world whose project has an unfinished `slugify` and a test that fails.
fn project() -> World {
    let mut world = World::new();
    world.configure_codex("approval_policy = 'never'");
    world.write("project/slugify.mjs", format!("export const slugify = (title) => title.toLowerCase()\n{AT_FIRST}\n"));
    world.write("project/test.mjs", TEST);
    world.write("project/package.json", r#"{"scripts": {"test": "node test.mjs"}}"#);
    world.shell("git add . && git commit -qm 'Add slugify'");
    world
}
