//! Files and values are understood as people really save and type them, and a bad one is explained.

use crate::support::jev::JEV_KEY;
use crate::support::records::{self, Outcome, Status};
use crate::support::world::World;
use crate::verification::corrections::{CHECK, attempts};

#[test]
fn a_config_with_a_bom_crlf_capitals_and_spaces_means_what_the_clean_one_does() {
    let mut world = World::new();
    let status = |world: &World| world.run(&["status", "--json"]).succeeded().json();
    world.write(
        "ours/config.toml",
        "[routing]\npairs = ['sol/high', 'gpt-6-luna/low']\nbaseline = 'host'\n[verify]\njudge = 'off'\nchecks = ['make']\n",
    );
    let clean = status(&world);
    assert_eq!(records::read::<Status>(&clean).offered, ["gpt-6.2-sol/high", "gpt-6-luna/low"]);

    let typed = "\u{feff}[routing] \r\n pairs = [' Sol/High', 'GPT-6-Luna / low ']\r\nbaseline = 'Host'\r\n\r\n[verify]\r\njudge = 'OFF '\r\nchecks = [' make ']";
    world.set("TYPESAFE_API_KEY", format!(" {JEV_KEY}\r\n"));
    for bytes in [typed.as_bytes().to_vec(), typed.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        world.write("ours/config.toml", bytes);
        assert_eq!(status(&world), clean);
    }
}

#[test]
fn a_task_file_with_crlf_or_from_a_pipe_gives_the_clean_files_result() {
    let world = World::new();
    let clean = "[[task]]\nid = 'a'\nprompt = 'b'\nchecks = ['sh accept']\nfiles.answer = '41'\nreference.answer = '42'\n\
                 hidden.accept = '''\ngrep -x 42 answer\n'''\n";
    for tasks in [clean.to_owned(), clean.replace('\n', "\r\n")] {
        world.write("tasks.toml", tasks);
        let checked = world.shell(
            "route-codex bench compare --check ../tasks.toml && cat ../tasks.toml | route-codex bench compare --check /dev/stdin",
        );
        assert_eq!(checked, "a: fails before, and passes with its reference fix\n".repeat(2));
    }
}

#[test]
fn a_bad_config_names_the_file_the_line_the_key_and_the_remedy_before_codex_starts() {
    let world = World::new();
    for (config, complaint) in [
        (
            "[routing]\npairs = ['sol/hihg']",
            "line 2, key routing.pairs[0]: \"sol/hihg\" is not a pair; write MODEL/EFFORT",
        ),
        (
            "\n[routing]\nbasline = 'host'",
            "line 3, key routing.basline: unknown field `basline`, expected one of `pairs`, ",
        ),
        ("routing.confidence_floor = 30", "line 1, key routing.confidence_floor: write a number from 0 to 1"),
        ("jev.model = 'jev-latest'", "line 1, key jev.model: an alias can change under you; pin a version"),
        ("verify.checks = 'make test'", "line 1, key verify.checks: invalid type"),
        ("verify.checks = ['']", "line 1, key verify.checks[0]: a check needs a command"),
        ("privacy.deny = ['secret']", "line 1, key privacy.deny: \"secret\" has to be a path that starts with / or ~/"),
        ("prices.m = { input = -1, output = 1 }", "line 1, key prices.m.input: write a number from 0"),
        ("[jev]\nmodel = \"unclosed", "line 2: "),
    ] {
        world.write("ours/config.toml", config);
        world.run(&["exec", "hi"]).exited(2).says(&format!("config.toml, {complaint}")).says("--off");
    }
    world.write("ours/config.toml", b"# caf\xe9");
    world.run(&["exec", "hi"]).exited(2).says("save it as UTF-8");
    world.write("ours/config.toml", "#".repeat(2 << 20));
    world.run(&["exec", "hi"]).exited(2).says("larger than the limit of 1 MB");
    assert!(world.openai.calls(|_| true).is_empty());
}

#[test]
fn paths_with_spaces_quotes_and_other_scripts_work_everywhere() {
    let mut world = World::new();
    let odd = world.path("it's \"odd\" $HOME: 日本語 & <more>");
    std::fs::create_dir_all(odd.join("bin")).unwrap();
    std::fs::hard_link(crate::support::programs::route_codex(), odd.join("bin/route-codex")).unwrap();
    std::fs::rename(&world.project, odd.join("project")).unwrap();
    world.project = odd.join("project");
    world.set("ROUTE_CODEX_HOME", odd.join("ours"));
    for way in ["--json", "--ephemeral"] {
        world.openai.script(attempts(&["41", "42"]));
        let mut command = world.command(odd.join("bin/route-codex"));
        crate::support::world::Running::of(command.args(["--require-pass", "--verify", CHECK, "exec", way, "write"]))
            .finish()
            .succeeded();
        assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1));
    }
}
