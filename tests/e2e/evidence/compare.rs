//! `bench compare` reaches the right conclusion with stand-ins whose outcome is known, and survives being stopped.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::Signal as Kill;
use serde_json::json;

use crate::assertions::{assert_fits_80_columns, non_empty};
use crate::support::jev::{choose, hang};
use crate::support::openai::{Reply, Seen, error, failure, run, say, stall};
use crate::support::programs::eventually;
use crate::support::records::{Comparison, Contrast, Mode};
use crate::support::signal::Signal;
use crate::support::world::World;
use crate::{SOL, SOL_LOW, TERRA};

const COMPARE: [&str; 6] = ["bench", "compare", "../tasks.toml", "--repeats", "1", "--yes"];

/// A world with so many tasks on the first of the project's two commits. Every model solves them but Luna at low
/// effort.
fn world_with(tasks: usize) -> World {
    let world = World::new();
    let commit = world.shell("git rev-parse HEAD; echo 42 >answer; git add .; git commit -qm solved");
    let task = |number| {
        let hidden = "checks = ['sh accept']\r\nhidden.accept = 'grep 42 answer # HIDDEN'";
        format!(
            "[[task]]\r\nid = ' t{number}'\r\nrepository = 'project'\r\ncommit = '{} '\r\nprompt = '-write {number}'\r\n{hidden}\r\n",
            commit.trim()
        )
    };
    world.write("tasks.toml", format!("\u{feff}{}", (0..tasks).map(task).collect::<String>()));
    world.openai.when(|call| {
        let answer = if call.pair() == "gpt-6-luna/low" { 41 } else { 42 };
        let has_worked = call.has_item("custom_tool_call");
        call.is_turn().then(|| {
            if has_worked {
                say("Done.")
            } else {
                run(&format!("cat *; git log --all --oneline; echo {answer} >answer"))
            }
        })
    });
    world
}

#[test]
fn an_inherited_git_dir_leads_nothing_into_the_users_repository() {
    let mut world = world_with(1);
    let repository = |world: &World| world.shell("find . -type f -exec cksum {} + | sort");
    let before = repository(&world);
    world.set("GIT_DIR", world.path("project/.git"));
    world.set("GIT_INDEX_FILE", world.path("project/.git/index"));
    let ran = world.run(&COMPARE);
    assert_eq!(repository(&world), before);
    ran.succeeded();
}

#[test]
fn a_run_counts_under_its_tasks_repository_wherever_the_comparison_was_started() {
    let world = world_with(1);
    world.shell(&format!("cd ../home && route-codex {}", COMPARE.join(" ")));
    let spend = world.spend(&["--by", "project"]);
    let projects: Vec<_> = spend.rows.iter().map(|row| row.project.as_ref()).collect();
    assert_eq!(projects, [Some(&world.project)]);
}

#[test]
fn routing_is_set_against_the_baseline_and_the_pin_and_six_passes_prove_no_saving() {
    let world = world_with(6);
    let arms = [&COMPARE[..], &["--arm", "Sol/Low", "--arm", "luna/low", "--jobs", "2"]].concat();
    let results: Comparison = world.fetch(&arms, &[]);
    let conclusions: Vec<_> =
        results.contrasts.iter().map(|contrast| (&*contrast.arm, &*contrast.conclusion)).collect();
    assert_eq!(conclusions, [("routed", "inconclusive"), (SOL_LOW, "loss"), ("gpt-6-luna/low", "inconclusive")]);
    let against_pin = results.against_pin.as_ref().unwrap();
    assert_eq!(against_pin.arm, "routed");
    assert_eq!(against_pin.against, SOL_LOW);
    assert!(against_pin.pass_rate_difference.unwrap().low < -0.5);
    let saved = |contrast: &Contrast| -contrast.cost_difference_usd.unwrap().mean;
    assert!(saved(against_pin) > saved(&results.contrasts[0]), "routing saves more against the dearer pin");
    assert_eq!(results.baseline, TERRA);
    assert_eq!(results.arms[3].failures, [("wrong_result".into(), 6)].into());

    let first_arms: std::collections::HashSet<_> = results.runs.iter().step_by(4).map(|run| &run.arm).collect();
    assert!(first_arms.len() > 1, "the order of arms is shuffled");
    let has_seen_the_start = |call: &Seen| call.mentions("A project.") && call.mentions(" Start\\\\n");
    assert!(world.openai.turns().iter().any(has_seen_the_start), "no run printed its copy's files and history");
    for call in non_empty(world.openai.turns()) {
        assert!(!call.mentions("HIDDEN"));
        assert!(!call.mentions(" solved"));
    }
    assert_eq!(world.openai.calls(Seen::is_judge).len(), 6, "a pinned arm is plain Codex");
    let routed = results.runs.iter().find(|run| run.arm == "routed").unwrap();
    let report = world.report_of(routed.run.as_ref().unwrap());
    assert_eq!(report.cost_usd.unwrap(), routed.cost_usd.unwrap());
    assert_eq!(report.tasks[0].mode, Mode::Trial);
    assert!(report.tasks[0].jev.cost_usd.unwrap() > 0.0);

    let calls = world.openai.turns().len();
    let text = world.run(&arms).succeeded().says(&format!("Routing passed 6 of 6 tasks, and {SOL_LOW} 6. It cost"));
    let text = text
        .says("That shows no saving: it costs less, but quality is not shown to hold.")
        .says("t0 gpt-6-luna/low wrong")
        .stdout;
    assert_fits_80_columns(&text);
    world.run(&[&arms[..], &["--html", "../page.html"]].concat()).succeeded();
    assert_contains!(world.read("page.html"), "That shows no saving");
    assert_eq!(world.openai.turns().len(), calls, "a finished comparison is not run again");
}

#[test]
fn it_asks_first_stops_at_a_budget_and_resumes_after_an_interruption() {
    let world = world_with(2);
    world.run(&COMPARE[..5]).exited(1).says("6 of 6 runs to go: roughly $");
    world
        .run(&[&COMPARE[..], &["--budget", "$0.001"]].concat())
        .succeeded()
        .says("1 of 6 runs")
        .says("Stopped: the budget of $0.0010 is spent");

    // One error is for the judge's own model, and one for the host, which stands in for it.
    world.openai.judge(vec![error(429, "rate_limit_exceeded", "Slow down."); 2]);
    world.run(&COMPARE).exited(1).says("HTTP 429").says("counts against no arm");

    let begun = Signal::default();
    world.openai.judge([stall(&begun)]);
    let running = world.start(&COMPARE);
    begun.wait();
    let a_run_is_going = || world.is_running(world.path("tmp").to_str().unwrap());
    assert!(a_run_is_going());
    assert_ne!(world.shell("find ../tmp -name README.md"), "", "the run has a copy of the project");
    running.signal(Kill::INT);
    running.finish().exited(1).says("interrupted");
    assert_eq!(world.shell("find ../tmp -name README.md"), "", "the copy is gone");
    eventually("its runs end with it", || !a_run_is_going());

    let results: Comparison = world
        .run(&[&COMPARE[..], &["--json"]].concat())
        .succeeded()
        .says(" of 6 runs to go")
        .never_says("6 of 6")
        .record();
    assert!(results.finished);
    assert_eq!(results.interrupted_runs, 2);
    assert_eq!(results.contrasts[0].why, "there are fewer than six tasks");
    let in_arms: f64 = results.arms.iter().map(|arm| arm.cost_usd.unwrap()).sum();
    assert_eq!(results.spent.cost_usd, None);
    assert!(results.spent.cost_at_least_usd > in_arms + 1e-6, "the interrupted runs are not counted as spent");
}

#[test]
fn each_starter_task_fails_before_and_passes_with_its_reference_fix() {
    let world = World::new();
    assert_eq!(world.run(&["bench", "tasks"]).succeeded().stdout, world.run(&["bench", "starter"]).succeeded().stdout);
    let checked =
        world.shell("route-codex bench starter >../tasks.toml; route-codex bench compare --check ../tasks.toml");
    assert_eq!(checked.matches("fails before, and passes with its reference fix").count(), 6);

    let complaint = |task: &str, words: &str| {
        world.write("tasks.toml", format!("[[task]]\nid = 'a'\nprompt = 'b'\n{task}"));
        world.run(&["bench", "compare", "--check", "../tasks.toml"]).exited(1).says(words);
    };
    complaint("files.a = ''\nchecks = ['true']", "passes with nothing done");
    complaint("files.'../a' = ''\nchecks = ['true']", "names a file outside its repository");
    complaint(
        "repository = 'project'\ncommit = 'none'\nchecks = ['true']",
        "the task \"a\" names \"none\", which is no commit",
    );
    complaint("files.a = ''\ncheck = ['true']", "line 5, key task[0].check: unknown field");
}

#[test]
fn a_check_that_cannot_run_is_not_taken_for_one_that_fails() {
    let world = World::new();
    let check = |task: &str| {
        world.write("tasks.toml", format!("[[task]]\nid = 'a'\nprompt = 'b'\nfiles.a = ''\n{task}"));
        world.run(&["bench", "compare", "--check", "../tasks.toml"])
    };
    let refused =
        |task: &str, why: &str| check(task).exited(1).says("a: cannot run").says(why).never_says("fails before");
    for checks in ["'no-such-program'", "'false', 'no-such-program'", "'no-such-program | grep a'", "'./a'"] {
        refused(&format!("checks = [{checks}]"), "a program is missing");
    }
    refused("checks = ['false']\nsetup = 'echo no disk; exit 4'", "exited with 4 (no disk)");
    check("checks = ['sh new || exit 127']\nreference.new = 'true'").succeeded();

    world.configure("verify.timeout = 1");
    refused("checks = ['test -s a || tail -f a']\nreference.a = 'fixed'", "timed out");

    world.configure("");
    let codex = world.shell("command -v codex");
    let script = format!("[ \"$1\" = sandbox ] && echo no namespaces >&2 && exit 1\nexec '{}' \"$@\"", codex.trim());
    world.write_program("bin/codex", &script);
    refused("checks = ['false']", "no namespaces");
}

#[test]
fn a_setup_is_neither_the_agents_change_nor_an_arms_failure() {
    let world = world_with(1);
    let setup = format!("test -e '{}' && echo INSTALLED >library", world.path("ready").display());
    world.write("tasks.toml", format!("{}setup = {}", world.read("tasks.toml"), json!(setup)));
    world.run(&COMPARE).exited(1).says("no run was started").says("the setup of the task \"t0\" failed");
    assert!(world.openai.turns().is_empty());

    world.write("ready", "");
    let results: Comparison = world.fetch(&COMPARE, &[]);
    assert_eq!(results.interrupted_runs, 0, "{results:#?}");
    for arm in non_empty(&results.arms) {
        assert_eq!(arm.passed, 1, "{results:#?}");
    }
    assert!(world.openai.turns().iter().any(|call| call.mentions("INSTALLED")));
    let judged = world.openai.calls(Seen::is_judge);
    assert_eq!(judged.len(), 1);
    assert!(judged[0].mentions("+42"));
    assert!(!judged[0].mentions("+INSTALLED"));
}

#[test]
fn what_could_spoil_the_experiment_is_refused_before_any_call() {
    let world = world_with(2);
    let refused = |more: &[&str], why: &str| world.run(&[&COMPARE[..], more].concat()).exited(1).says(why);
    for flags in
        [["-C", "."], ["--add-dir", "."], ["-s", "danger-full-access"], ["-c", "sandbox_mode=danger-full-access"]]
    {
        refused(&[&["--"], &flags[..]].concat(), "could take a run out of its own folder");
    }
    refused(&["--html", "../no/such/page.html"], "cannot write");
    world.configure(&format!("jev.decider_url = 'http://{}'", world.jev.address));
    refused(&[], "a decider service");
    world.configure(&format!("privacy.deny = [{}]", json!(world.project)));
    world.try_shell("cd ..; route-codex bench compare tasks.toml --yes").exited(1).says("privacy.deny lists");
    world.configure("");
    let typo = "[[task]]\nid = 'last'\nprompt = 'a'\nchecks = ['false']\nrepository = 'project'\ncommit = 'mian'";
    world.write("tasks.toml", world.read("tasks.toml") + typo);
    refused(&[], "\"mian\", which is no commit");
    assert!(world.openai.calls(|_| true).is_empty());
    assert!(world.jev.asked().is_empty());
}

#[test]
fn a_commit_is_fixed_once_and_only_a_change_that_matters_stops_a_resume() {
    let mut world = world_with(0);
    world.set("HOME", world.project.parent().unwrap().to_owned());
    world.shell("git update-ref refs/remotes/origin/old HEAD~1");
    let url = format!("file://{}", world.project.display());
    let spellings = [("~/project", "HEAD~1"), (&url, "origin/old"), ("./project/.git", ":/start")];
    let task = |(number, (repository, commit))| {
        format!(
            "[[task]]\nid = '{number}'\nprompt = 'a'\nchecks = ['grep 42 answer']\nrepository = '{repository}'\ncommit = '{commit}'\n"
        )
    };
    world.write("tasks.toml", spellings.into_iter().enumerate().map(task).collect::<String>());
    world.run(&[&COMPARE[..], &["--budget", "0.0001"]].concat()).succeeded().says("1 of 9 runs");
    world.shell("git -c user.name=a -c user.email=a@localhost commit -q --allow-empty -m start");
    world.configure("verify.corrections = 2");
    world.run(&COMPARE).exited(1).says("there is a change in: [verify]").says("--fresh");
    world.configure("tui.footer = false\nbudget.day_usd = 0");
    world.jev.always(choose("sol/high"));
    let results: Comparison = world
        .run(&[&COMPARE[..], &["--json"]].concat())
        .succeeded()
        .says("8 of 9 runs")
        .never_says("nothing done")
        .record();
    assert!(world.openai.pairs().contains(&SOL.into()), "a budget would have kept Sol from Jev");
    assert!(results.against_pin.unwrap().cost_ratio.unwrap().mean > 0.0);
}

#[test]
fn an_outage_stops_it_and_a_late_answer_from_jev_does_not_erase_it() {
    let world = World::new();
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    world.openai.when(move |call| (call.is_turn() && down.load(Relaxed)).then(|| error(503, "server_error", "Down.")));
    world.write("tasks.toml", "[[task]]\nid = 'a'\nprompt = 'b'\nfiles.a = ''\nchecks = ['test -s a']");
    let arguments = [&COMPARE[..], &["--json"]].concat();
    let stopped: Comparison = world.run(&arguments).exited(1).record();
    assert_contains!(stopped.stopped.unwrap(), "HTTP 503");
    assert_eq!(stopped.runs, []);
    is_down.store(false, Relaxed);
    world.configure("jev.deadline_ms = 1");
    world.jev.always(hang());
    let results: Comparison = world.run(&arguments).succeeded().record();
    assert_eq!(results.arms[1].cost_usd, None);
    assert!(results.against_pin.unwrap().cost_ratio.is_some(), "an unknown cost erased the ratio");
}

#[test]
fn a_failure_of_the_work_itself_is_scored_and_a_judge_that_stumbles_is_asked_again() {
    let world = World::new();
    let blocked = Reply { steps: vec![failure("cyber_policy")], ..Reply::default() };
    world.openai.when(move |call| match call.pair().as_str() {
        _ if !call.is_turn() || call.has_item("custom_tool_call") => None,
        TERRA => Some(blocked.clone()),
        _ => Some(run("echo work >a; git init -q inner")),
    });
    world.openai.judge([say("not JSON")]);
    world.write("tasks.toml", "[[task]]\nid = 'a'\nprompt = 'b'\nfiles.a = ''\njudged = true");
    world.configure("verify.judge = 'off'");
    let results: Comparison = world.fetch(&COMPARE, &[]);
    let failures: Vec<_> = results.arms.into_iter().map(|arm| Vec::from_iter(arm.failures)).collect();
    assert_eq!(failures, [vec![("codex_error".into(), 1)], vec![], vec![]]);
    assert_eq!(results.interrupted_runs, 0);
}
