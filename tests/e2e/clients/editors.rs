//! The right Codex is found when route-codex is started by an editor, whose `PATH` is not the shell's.

use std::env::consts::{ARCH, OS};
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::jev::JEV_KEY;
use crate::support::programs::{CURRENT_CODEX, codex_folder, route_codex};
use crate::support::world::World;

fn link(world: &World, relative: &str, target: impl AsRef<Path>) {
    std::fs::create_dir_all(world.path(relative).parent().unwrap()).unwrap();
    symlink(target, world.path(relative)).unwrap();
}

#[test]
fn npms_codex_and_its_node_are_found_off_the_path() {
    let mut world = World::new();
    world.write("home/.npmrc", "prefix=~/my npm\n");
    link(&world, "home/my npm/bin/codex", codex_folder(CURRENT_CODEX).join("codex"));
    link(&world, "home/.nvm/versions/node/v20.1.0/bin/node", which::which("node").unwrap());
    world.write_program("home/.nvm/versions/node/v8.17.0/bin/node", "exit 1");
    link(&world, "bin/git", which::which("git").unwrap());
    world.set("PATH", world.path("bin"));
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    assert_contains!(client.turn(&thread, "hi", json!({})), "luna/high ×1");
    client.close().succeeded();
}

#[test]
fn the_extension_gets_its_own_codex_and_others_get_it_as_a_last_resort() {
    let mut world = World::new();
    let folder = |editor, version| format!("home/{editor}/extensions/openai.chatgpt-{version}-x64/bin/{OS}-{ARCH}");
    for (editor, version) in [(".vscode", "26.930.4"), (".cursor-server", "26.1111.2"), (".windsurf", "0.4.71")] {
        world.write_program(&format!("{}/codex", folder(editor, version)), &format!("echo {editor}"));
    }
    world.write_program("shell/codex", "echo shell");
    let mut chosen = |originator: &str, path: &[&str]| {
        world.set("CODEX_INTERNAL_ORIGINATOR_OVERRIDE", originator);
        world.set("PATH", std::env::join_paths(path.iter().map(|folder| world.path(folder))).unwrap());
        world.run(&["login", "status"]).succeeded().stdout
    };
    assert_eq!(chosen("codex_vscode", &["shell"]), ".cursor-server\n");
    assert_eq!(chosen("codex_vscode", &["shell", &folder(".vscode", "26.930.4")]), ".vscode\n");
    assert_eq!(chosen("codex_sdk_ts", &["shell"]), "shell\n");

    world.environment.remove("CODEX_INTERNAL_ORIGINATOR_OVERRIDE");
    world.set("PATH", world.path("bin"));
    assert_eq!(world.run(&["login", "status"]).succeeded().stdout, ".cursor-server\n");
}

#[test]
fn setup_prints_the_editors_setting_as_json_with_a_path_that_outlasts_an_upgrade() {
    let world = World::new();
    let ours = r#"my "own" \bin/route-codex"#;
    link(&world, ours, route_codex());
    let printed =
        world.shell(&format!(r#"echo {JEV_KEY} | PATH="${{PWD%/*}}"/'my "own" \bin':"$PATH" route-codex setup"#));
    let setting = printed.lines().find(|line| line.contains("cliExecutable")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(setting).unwrap(), json!({"chatgpt.cliExecutable": world.path(ours)}));
}
