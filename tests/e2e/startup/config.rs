//! `route-codex config` checks each value, and changes nothing else in the file.

use crate::support::world::World;

#[test]
fn a_value_is_checked_and_written_and_all_else_in_the_file_stays() {
    let world = World::new();
    let before = "\u{feff}# mine\r\n[verify]\r\njudge = 'off' # for now\r\n";
    world.write("ours/config.toml", before);
    for (key, value, why) in [
        ("verify.corrections", "7", "write 0, 1 or 2"),
        ("verify.judge", "sol/hihg", "is not a pair"),
        ("routing.pairs", "sol", "is not a pair"),
        ("verify.checks", "[\"make", "is not TOML"),
        ("privacy.deny", "relative", "starts with / or ~/"),
        ("budget.day_usd", "-1", "number of dollars"),
        ("verify.corrections", "lots", "write 0, 1 or 2"),
        ("verify.jugde", "off", "Perhaps verify.judge?"),
        ("day_usd", "5", "Perhaps budget.day_usd?"),
    ] {
        world.run(&["config", "set", key, value]).exited(2).says(why);
    }
    assert_eq!(world.read("ours/config.toml"), before);
    for (key, typed, stored) in [
        (" Verify.Judge", "sol/low", "sol/low"),
        ("routing.pairs", "luna/high, sol/low", r#"["luna/high", "sol/low"]"#),
        ("routing.pairs", "[luna/high,sol/high]", r#"["luna/high", "sol/high"]"#),
        ("verify.checks", "make a,b", r#"["make a,b"]"#),
        ("verify.checks", "true", r#"["true"]"#),
        ("verify.timeout", "90", "90"),
        ("prices.\"my.model\"", "{input = 1, output = 8}", "{ input = 1, output = 8 }"),
    ] {
        world.run(&["config", "set", key, typed]).succeeded();
        assert_eq!(world.run(&["config", "get", key]).succeeded().stdout.trim(), stored);
    }
    assert!(
        world.read("ours/config.toml").starts_with("\u{feff}# mine\r\n[verify]\r\njudge = \"sol/low\" # for now\r\n")
    );
    world.run(&["config", "unset", "verify.judge"]).succeeded();
    assert_eq!(world.run(&["config", "get", "verify.judge"]).stdout, "luna/high\n");
    assert_contains!(world.read("ours/config.toml"), "# for now");
    world
        .run(&["config", "get"])
        .says("verify.timeout = 90 #")
        .says("# Give checks the network. verify.network = false # default")
        .says("# budget.day_usd is not set");
    world.run(&["config", "get", "budget.day_usd"]).exited(1).says("is not set");
    world.write("ours/config.toml", "verify.typo = 1");
    world.run(&["config", "unset", "verify.typo"]).succeeded();
    world.run(&["status"]).succeeded();
}

#[test]
fn a_hint_is_a_command_that_works_and_a_project_takes_only_its_own_keys() {
    let world = World::new();
    let status = world.run(&["status"]).stdout;
    let hint = status.split('`').find(|part| part.starts_with("route-codex config set")).unwrap();
    world.shell(&format!("mkdir inner; cd inner; {hint}"));
    assert_eq!(world.read("project/.route-codex.toml"), "[verify]\nchecks = [\"make test\"]\n");
    world.run(&["status"]).says("Checks `make test`");
    world
        .run(&["config", "set", "--project", "verify.sandbox", "false"])
        .exited(2)
        .says("a project may not set verify.sandbox");
    world
        .try_shell("git init -q ../untrusted; cd ../untrusted; route-codex config set budget.day_usd 1 --project")
        .succeeded()
        .says("until Codex trusts");
    assert_eq!(world.read("untrusted/.route-codex.toml"), "[budget]\nday_usd = 1\n");
}

#[test]
fn a_family_and_an_effort_after_m_are_spelt_out_for_codex() {
    let world = World::new();
    for arguments in
        [&["-m", "Sol/High", "exec"][..], &["exec", "--model=gpt-6.2-sol/high"], &["--off", "exec", "-msol/high"]]
    {
        world.run(&[arguments, &["hi"]].concat()).succeeded();
    }
    assert_eq!(world.openai.pairs(), [crate::SOL; 3]);
    assert!(world.jev.asked().is_empty());
    world.run(&["-m", "sol/hgih", "exec", "hi"]).exited(2).says("is not a pair");
    assert_eq!(world.run(&["help", "undo"]).succeeded().stdout, world.run(&["undo", "--help"]).succeeded().stdout);
    world.run(&["help", "exec"]).says("codex exec");
}

#[test]
fn protecting_one_more_folder_exposes_no_other() {
    let world = World::new();
    let rules = |script: &str| {
        world.shell(&format!("deny() {{ route-codex config set privacy.deny \"$1\" --project; }}; ({script}) >&2; route-codex config get privacy.deny --project"))
    };
    assert_eq!(
        rules("deny a; deny 'b, *.csv'; deny a; mkdir -p app/c; cd app; deny c"),
        "[\"a\", \"b\", \"*.csv\", \"app/c\"]\n"
    );
    assert_eq!(rules("deny '[\"d\"]'"), "[\"d\"]\n");
}
