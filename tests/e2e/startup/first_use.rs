//! What a newcomer meets first works: `setup`, `status`, help, completions, and taking the name `codex`.

use std::os::unix::fs::PermissionsExt;

use crate::assertions::assert_fits_80_columns;
use crate::support::jev::JEV_KEY;
use crate::support::programs::route_codex;
use crate::support::terminal::Terminal;
use crate::support::world::World;
use crate::{HOST, LUNA, SOL, TERRA};

#[test]
fn setup_tries_a_key_once_and_keeps_it_for_the_user_alone() {
    let mut world = World::new();
    world.environment.remove("TYPESAFE_API_KEY");
    let stored = world.path("ours/key.toml");
    world.try_shell("echo wrong | route-codex setup").exited(1).says("nothing was stored").says("the key was refused");
    world.try_shell("echo two words | route-codex setup").exited(1).says("give the key alone");
    assert!(!stored.exists());

    world.write("key.txt", format!("\u{feff} {JEV_KEY} \r\n"));
    world
        .try_shell("route-codex setup --provider OpenRouter <../key.txt")
        .succeeded()
        .says("It is never sent tool arguments")
        .never_says(JEV_KEY);
    assert_eq!(world.jev.asked().len(), 1);
    assert_eq!(stored.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.calls()[0].jev().requested_version.as_deref(), Some("typesafe/jev-1.14"));

    let mut terminal = Terminal::start(&world, &["route-codex", "setup"]);
    terminal.wait_for("key (not shown)");
    terminal.wait_until_echo_is_off();
    terminal.press(&format!("{JEV_KEY}\r"));
    terminal.wait_for("answered through TypeSafe");
    assert_eq!(terminal.exit_code(), 0);
    assert_lacks!(terminal.text(), JEV_KEY);
}

#[test]
fn status_shows_what_a_run_would_do_and_pays_for_nothing() {
    let world = World::new();
    world.configure("routing.pairs = ['luna/high', 'terra/medium', 'sol/high', 'gpt-5.5/low', 'nova/low']");
    world.write("project/go.mod", "");
    let status = world.status(&[]);
    assert!(status.routing);
    assert_eq!(status.codex_version, "0.177.3");
    assert_eq!(status.sign_in, "api_key");
    assert_eq!(status.host, HOST);
    assert_eq!(status.offered, [LUNA, TERRA, SOL]);
    assert_eq!(status.baseline, TERRA);
    assert_eq!(status.proof, "unproven");
    assert_eq!(status.detected_check.as_deref(), Some("go test -v ./..."));
    let text = world
        .run(&["status", "--verbose"])
        .says("gpt-5.5/low: takes requests of another shape")
        .says("nova/low: not in your model catalog");
    let text = text.says("jev-1.14.0 through TypeSafe").says("compass.db").never_says(JEV_KEY).stdout;
    assert_fits_80_columns(&text);
    world.run(&["off"]).succeeded();
    world.run(&["status"]).says("routing is off; `route-codex on` resumes it").never_says("a judge on");
    assert!(world.jev.asked().is_empty());
    assert!(world.openai.calls(|_| true).is_empty());
}

#[test]
fn help_fits_one_screen() {
    let help = World::new().run(&["--help"]).succeeded().says("route-codex -- --help").stdout;
    assert!(help.lines().count() <= 36, "{help}");
    assert_fits_80_columns(&help);
}

#[test]
fn the_shipped_completions_are_current_and_know_codexs_arguments() {
    let world = World::new();
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("completions");
    for (shell, file) in [
        ("bash", "route-codex.bash"),
        ("zsh", "_route-codex"),
        ("fish", "route-codex.fish"),
        ("powershell", "route-codex.ps1"),
    ] {
        let is_current =
            std::fs::read_to_string(folder.join(file)).unwrap() == world.run(&["completions", shell]).stdout;
        assert!(is_current, "run: cargo run -- completions {shell} > completions/{file}");
    }
    let complete = |words: &str| {
        let script = format!(
            r#". <(route-codex completions bash); COMP_WORDS=(route-codex {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}}-1))
            "$(complete -p route-codex | sed 's/.*-F \([^ ]*\).*/\1/')" route-codex "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD-1]}}"; echo "${{COMPREPLY[*]}}""#
        );
        crate::support::world::Running::of(world.command("bash").args(["-c", &script])).finish().stdout
    };
    assert_eq!(["--req", "exec --eph", "report su"].map(complete), ["--require-pass\n", "--ephemeral\n", "summary\n"]);
}

#[test]
fn every_flag_that_codex_lists_is_one_that_we_can_read() {
    let world = World::new();
    let known = world.run(&["completions", "bash"]).stdout;
    let flag = regex::Regex::new(r"(?m)^ {2,6}(?:-\w, )?(--[a-z-]+)").unwrap();
    for command in ["", "exec", "exec resume", "exec fork", "exec review", "review", "resume", "fork"] {
        let help = world.shell(&format!("codex {command} --help"));
        let flags: Vec<_> = flag.captures_iter(&help).map(|found| found[1].to_owned()).collect();
        assert!(flags.len() > 5, "codex {command}: {flags:?}");
        for flag in flags {
            assert!(known.split([' ', '"']).any(|word| word == flag), "we do not know {flag} of `codex {command}`");
        }
    }
}

#[test]
fn an_alias_and_a_link_named_codex_do_not_recurse() {
    let world = World::new();
    world.try_shell("alias codex=route-codex\ncodex exec hi").succeeded().says("Router Compass");
    std::fs::create_dir(world.path("bin")).unwrap();
    std::os::unix::fs::symlink(route_codex(), world.path("bin/codex")).unwrap();
    world.try_shell("codex --require-pass exec hi").succeeded().says("Verdict PASS");
    assert_eq!(world.openai.pairs(), [LUNA; 2]);
}
