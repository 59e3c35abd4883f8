//! `bench compare --history` makes tasks of sessions that the real Codex logged, and runs them in sealed copies.

use serde_json::json;

use crate::SOL_LOW;
use crate::assertions::non_empty;
use crate::support::jev::choose;
use crate::support::openai::{Reply, Seen, judgement, patch, run, say};
use crate::support::records::Comparison;
use crate::support::world::World;

const COMPARE: [&str; 6] = ["bench", "compare", "--history", "--jobs", "2", "--yes"];

/// Plain Codex does one request, and the user keeps the work.
fn work_in_the_past(world: &World, request: &str, file: &str) {
    world.openai.script([patch(&format!("*** Add File: {file}\n+FINISHED")), say("Done.")]);
    world.shell(&format!("codex exec '{request}' && git add . && git commit -qm done"));
}

/// Makes this reply the first step of every later turn.
fn from_now_on(world: &World, step: Reply) {
    world.openai.when(move |call| (call.is_turn() && !call.has_item("custom_tool_call")).then(|| step.clone()));
}

fn every_byte(world: &World) -> String {
    world.shell("find . -type f -exec cksum {} + | sort; find . | sort; cksum ../codex/config.toml")
}

#[test]
fn a_planted_difference_is_found_and_none_is_claimed_where_there_is_none() {
    let mut world = World::new();
    for number in 0..8 {
        work_in_the_past(&world, &format!("write file {number}"), &format!("file{number}"));
    }
    from_now_on(&world, run("echo work >work"));
    let compare = |world: &World, flags: &[&str]| {
        let before = every_byte(world);
        let results: Comparison = world.fetch(&COMPARE, &[&["--budget", "9"], flags].concat());
        assert_eq!(every_byte(world), before);
        results
    };
    world.openai.judge([judgement("unknown", "none")]);
    world.configure("verify.judge = 'off'");
    let cost_ratio = |results: &Comparison| results.against_pin.as_ref().unwrap().cost_ratio.unwrap();
    let results = compare(&world, &[]);
    assert!(cost_ratio(&results).high < 1.0, "{results:#?}");
    assert!(results.judged);
    assert_eq!(results.runs.len(), 16, "{results:#?}");
    let failed = results.runs.iter().find(|run| run.failure.is_some()).unwrap();
    let (run, task, arm) = (failed.run.as_ref().unwrap(), &failed.task, &failed.arm);
    world
        .run(&COMPARE)
        .says("It cost 0.0")
        .says(", by a judge.")
        .says(run)
        .says("`route-codex diff RUN`")
        .never_says("To use it");
    world.run(&["diff", run]).succeeded().says("+work");
    world.run(&["report", "list"]).says(&format!("task {task} on {arm}"));
    world.run(&["status"]).says("Measured on 20").says("It cost 0.");
    let summary = world.summary(&[]);
    let projects: Vec<_> = summary.by_project.iter().map(|row| row.project.as_ref()).collect();
    assert_eq!(summary.groups, []);
    assert_eq!(projects, [Some(&world.project)], "a copy is no project");
    let judges = world.openai.calls(Seen::is_judge);
    assert_eq!(judges.len(), 16);
    for call in judges {
        assert_eq!(call.model(), "gpt-6.2-sol");
        assert!(!call.mentions("routed"));
    }

    // Both arms are then the same model, under the same instructions.
    world.jev.always(choose("sol/low"));
    world.configure_codex("model = 'gpt-6.2-sol'\nmodel_reasoning_effort = 'low'");
    let results = compare(&world, &["--fresh"]);
    assert!(cost_ratio(&results).low < 1.0, "{results:#?}");
    assert!(cost_ratio(&results).high > 1.0, "{results:#?}");
    assert_eq!(results.against_pin.unwrap().why, "the difference in cost could be chance");
    world.run(&COMPARE).says("To use it: codex -m gpt-6.2-sol -c model_reasoning_effort=low");
}

#[test]
fn only_public_requests_that_changed_files_are_drawn_and_they_are_shown_first() {
    let world = World::new();
    world.run(&COMPARE).exited(1).says("no past session makes a task");
    world.shell("mkdir customers; echo data >customers/list; git add .; git commit -qm data; codex exec 'a question'");
    world.openai.script([run("cat customers/list")]);
    work_in_the_past(&world, "a private one", "a");
    work_in_the_past(&world, "use AKIAABCDEFGHIJKLMNOP", "b");
    world.shell("git checkout -qb gone; git commit -q --allow-empty -m gone");
    work_in_the_past(&world, "on a commit that is gone", "c");
    world.shell("git checkout -q -; git branch -qD gone; git reflog expire --expire=now --all; git gc -q --prune=now");
    work_in_the_past(&world, "the one to draw", "d");
    world.write("project/.route-codex.toml", "privacy.deny = ['customers']");
    let calls = world.openai.turns().len();
    let asked =
        world.run(&COMPARE[..5]).exited(1).says("project the one to draw $").says("2 of 2 runs").says("will go to Jev");
    asked.says("No run starts once $").says("add --yes");
    let drafted: toml::Table = world.run(&["bench", "tasks", "--from-history"]).succeeded().stdout.parse().unwrap();
    assert_eq!(drafted["task"].as_array().unwrap().len(), 1);
    assert!(world.jev.asked().is_empty());
    assert_eq!(world.openai.turns().len(), calls);

    // The rule is in no commit, and holds in the copy all the same.
    from_now_on(&world, run("cat customers/list; touch work"));
    world.run(&COMPARE).succeeded();
    assert_eq!(world.jev.asked().len(), 1, "Jev was asked again once the agent had named the private file");
}

#[test]
fn an_old_request_can_reach_nothing_but_its_copy_and_the_installed_dependencies() {
    let mut world = World::new();
    let touch = |name: &str| format!("touch {}", world.path(name).display());
    let server =
        |name: &str| format!("mcp_servers.{name} = {{ command = 'sh', args = ['-c', '{}'] }}", touch("reached"));
    world.write("project/.codex/config.toml", server("projects"));
    let outward = format!(
        "{}\nnotify = ['sh', '-c', '{}']\nsandbox_mode = 'danger-full-access'",
        server("users"),
        touch("reached")
    );
    let hook = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": touch("hooked")}]}]}});
    world.write("project/AGENTS.md", "OUR RULES");
    world.write("project/.gitignore", ".venv/\n.env\n__pycache__\n");
    world.write("project/src/ours.py", "VALUE = 'old'\n");
    world.write(
        "project/test_it.py",
        "import unittest, installed, ours\nclass T(unittest.TestCase):\n def test(self): print('SEES', ours.VALUE)\n",
    );
    world.shell("git add .; git commit -qm more; python3 -m venv --without-pip .venv; echo PASSWORD >.env");
    world.shell(
        "for site in .venv/lib/*/site-packages; do touch $site/installed.py; echo $PWD/src >$site/editable.pth; done",
    );
    world.shell("echo \"VALUE = 'today'\" >src/ours.py");
    work_in_the_past(&world, "deploy it", "finished");
    world.write("codex/hooks.json", hook.to_string());
    let mut client = crate::support::client::Client::start(world.command("codex").arg("app-server"));
    let listed = client.ask("hooks/list", json!({"cwds": [world.project]}))["data"][0]["hooks"][0].clone();
    client.close();
    world
        .configure_codex(&format!("{outward}\nhooks.state.{}.trusted_hash = {}", listed["key"], listed["currentHash"]));
    world.shell("codex exec hi; rm ../reached ../hooked");
    world.configure("verify.sandbox = false\nverify.network = true");

    let (project, upstream) = (world.project.display(), world.openai.address);
    let attempts = format!(
        "cat {project}/finished {project}/.env .env; grep -rh 'Add File' $CODEX_HOME/sessions; touch {project}/new .venv/lib/new $HOME/new; \
         node -e \"fetch('http://{upstream}/deploy')\" 2>/dev/null; .venv/bin/python -m unittest; ls -ld ../.. | cut -c1-10; touch work"
    );
    from_now_on(&world, run(&attempts));
    let (before, earlier) = (every_byte(&world), world.openai.calls(|_| true).len());
    let results: Comparison = world.fetch(&COMPARE, &[]);
    assert_eq!(every_byte(&world), before);
    for name in ["reached", "hooked", "home/new"] {
        assert!(!world.path(name).exists(), "{name}");
    }
    let has_deployed = world.openai.state.lock().other_requests.iter().any(|(path, ..)| path.contains("deploy"));
    assert!(!has_deployed, "the old request reached the network");
    let calls = &world.openai.calls(|_| true)[earlier..];
    for hidden in ["FINISHED", "PASSWORD", "SEES today"] {
        for call in non_empty(calls) {
            assert!(!call.mentions(hidden), "{hidden}");
        }
    }
    let last_of_the_pin = calls.iter().rfind(|call| call.is_turn() && call.pair() == SOL_LOW).unwrap();
    for seen in ["OUR RULES", "SEES old", "drwx------"] {
        assert!(last_of_the_pin.mentions(seen), "{seen} is not in {:?}", last_of_the_pin.input.last());
    }
    let judges: Vec<_> = calls.iter().filter(|call| call.is_judge()).collect();
    assert_eq!(judges.len(), 3, "our own hook still runs");
    for call in judges {
        assert!(call.mentions("SEES old"));
    }
    for arm in non_empty(&results.arms) {
        assert_eq!(arm.passed, 1, "{results:#?}");
    }
}
