//! `report` tells what happened in a few real runs, as text, JSON, CSV and a page, and passes over damaged ones.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::LUNA;
use crate::assertions::{assert_close, assert_fits_80_columns};
use crate::support::jev::Answer;
use crate::support::openai::{judgement, say};
use crate::support::records::{self, Mode};
use crate::support::world::{Running, World};
use crate::verification::corrections::{CHECK, attempts};

/// A world with six runs. Four are routed: a first pass, a pass after a correction, a failure after a takeover, and a
/// question of unknown cost. Then come one shadow run, and one with routing off in another folder.
fn worked_in() -> World {
    let world = World::new();
    world.jev.route(&["sol/high", "luna"]);
    for (values, code) in [(&["42"][..], 0), (&["1", "42"], 0), (&["1", "1", "1"], 3)] {
        world.openai.script(attempts(values));
        world.run(&["--verify", CHECK, "exec", "write"]).exited(code);
    }
    world.jev.always(Answer::Choose("luna".into(), 0.4));
    let dropped = json!([{"type": "reasoning", "id": "r", "action": "removed", "reason": "model_mismatch"}]);
    world.openai.script([say("An answer.").with("usage", json!(null)).with("input_transformations", dropped)]);
    world.run(&["exec", "a question"]).succeeded();
    world.run(&["--shadow", "exec", "hi"]).succeeded();
    world.run(&["--off", "exec", "--skip-git-repo-check", "-C", "../home", "hi"]).succeeded();
    world
}

#[test]
fn the_summary_the_list_and_each_run_tell_what_happened() {
    let world = worked_in();
    let report = |arguments: &[&str]| world.run(&[&["report"], arguments].concat());
    let summary = world.summary(&[]);
    let modes: Vec<_> = summary.groups.iter().map(|group| (group.mode, group.tasks)).collect();
    assert_eq!(modes, [(Mode::Routed, 4), (Mode::Shadow, 1), (Mode::Off, 1)]);
    let routed = &summary.groups[0];
    for (name, rate, expected) in [
        ("completion", &routed.completion_rate, (2, 3, 1)),
        ("first pass", &routed.first_pass_rate, (1, 3, 1)),
        ("critical failure", &routed.critical_failure_rate, (1, 3, 1)),
        ("takeover", &routed.takeover_rate, (1, 4, 0)),
        ("switches", &routed.switches_per_task, (4, 4, 0)),
    ] {
        assert_eq!((rate.numerator, rate.denominator, rate.left_out), expected, "{name}");
    }
    assert_eq!(routed.fallbacks, [("low_confidence".into(), 1)].into());
    assert_eq!(routed.calls_with_dropped_reasoning, [("model_mismatch".into(), 1)].into());
    assert_eq!(routed.cost_per_task.as_ref().unwrap().cost_usd, None);
    assert_eq!(routed.tasks_of_unknown_cost, 1);

    let runs = world.list(&[]).runs;
    let known: f64 = runs[2..].iter().map(|run| run.cost_at_least_usd).sum();
    assert_close(routed.cost_per_verified_task.as_ref().unwrap().cost_at_least_usd, known / 2.0, 1e-9);
    let failed = runs[3].id.as_str();
    let failed_run = world.report_of(&failed[..6].to_uppercase());
    let on_frontier = failed_run.tasks[0].calls.iter().filter(|call| call.is_on("gpt-6.3-astra"));
    let tokens: u64 = on_frontier.map(|call| call.input_tokens.unwrap() + call.output_tokens.unwrap()).sum();
    assert!(tokens > 0, "the failed run never reached the frontier");
    assert_eq!(routed.frontier_tokens_per_task.numerator, tokens);
    report(&[&format!("{failed}-1")])
        .says("Jev saw work that invites subtle errors, 90% sure; ran exec_command")
        .says("the last attempt, after a FAIL")
        .says("list prices of 2026-12-25");
    report(&["summary", "--verbose"]).says("Completion rate 67% 2 of 3 passed; 1 unverified").says("at least $");
    report(&["nothing"]).exited(1).says("route-codex report list");

    for (what, lines) in [("list", 7), ("summary", 4), (failed, 1 + failed_run.tasks[0].calls.len())] {
        let text = report(&[what]).succeeded().stdout;
        assert_fits_80_columns(&text);
        assert!(!text.contains('\x1b'), "{text}");
        assert_eq!(report(&[what, "--csv"]).succeeded().stdout.lines().count(), lines);
    }
    let fourth = runs[2].started_at.as_str();
    for (filter, count) in [
        (["--project", "."], 5),
        (["--project", "../proj"], 0),
        (["--since", fourth], 3),
        (["--until", fourth], 3),
        (["--since", "1d"], 6),
        (["--until", &fourth[..10]], 6),
        (["--until", "2001-01-01"], 0),
    ] {
        assert_eq!(world.list(&filter).runs.len(), count, "{filter:?}");
    }
    report(&["summary", "--since", "lately"]).exited(2).says("an age such as 7d");

    report(&["prune", "--older-than", "30d"]).says("Deleted 0 runs");
    report(&["prune", "--older-than", fourth]).says("Deleted 3 runs");
    let orphans = "SELECT count(*) FROM calls WHERE run NOT IN (SELECT id FROM runs)";
    assert_eq!(
        rusqlite::Connection::open(world.path("ours/compass.db")).unwrap().query_row(orphans, [], |row| row.get(0)),
        Ok(0)
    );
    assert_eq!(world.list(&[]).runs.len(), 3);
}

#[test]
fn runs_that_cannot_be_read_are_passed_over_and_counted() {
    let world = World::new();
    let [sound, later, cut, binary] = [(); 4].map(|()| {
        world.run(&["exec", "hi"]).succeeded();
        world.report().id
    });
    let store = rusqlite::Connection::open(world.path("ours/compass.db")).unwrap();
    let spoil = |change: &str, id: &str| assert!(store.execute(change, [id]).unwrap() > 0);
    spoil("UPDATE calls SET record = json_set(record, '$.source', 'oracle') WHERE run = ?", &later);
    spoil("UPDATE runs SET record = substr(record, 1, 20) WHERE id = ?", &cut);
    spoil("UPDATE tasks SET record = x'ff00' WHERE run = ?", &binary);

    let report = |arguments: &[&str]| world.run(&[&["report"], arguments].concat());
    let (list, summary) = (world.list(&["--limit", "1"]), world.summary(&[]));
    assert_eq!(list.runs[0].id, sound);
    assert_eq!(list.unreadable_runs, 3);
    assert_eq!(summary.groups[0].tasks, 1);
    assert_eq!(summary.unreadable_runs, 3);
    let notice = "Passed over 3 runs that cannot be read";
    for what in ["list", "summary"] {
        report(&[what]).succeeded().says(notice);
        assert_eq!(report(&[what, "--csv"]).succeeded().says(notice).stdout.lines().count(), 2);
        report(&[what, "--html", "../page.html"]).succeeded();
        assert_contains!(world.read("page.html"), notice);
    }
    world.run(&["bench", "replay"]).succeeded().says(notice);
    report(&["last"]).exited(1).says(&format!("the run {binary} is damaged")).says("report list");
    report(&[&sound]).succeeded();

    spoil("UPDATE runs SET record = '' WHERE id = ?", &sound);
    report(&["list"]).succeeded().says("Passed over 4 runs").never_says("No runs yet");
    report(&["prune", "--older-than", "2999-01-01"]).says("Deleted 4 runs");
}

#[test]
fn control_and_bidirectional_characters_do_not_reach_the_page() {
    let world = World::new();
    let odd = "\x1b\x07\u{9b}\u{202e}\u{2067}\u{200f}\u{61c}";
    world.write(&format!("project/<b>{odd}שלום/file"), "");
    world.run(&["exec", "-C", &format!("<b>{odd}שלום"), "hi"]).succeeded();
    for what in ["last", "list"] {
        world.run(&["report", what, "--html", "../page.html"]).succeeded();
        let page = world.read("page.html");
        assert_contains!(page, "\u{fffd}שלום");
        assert_lacks!(page, "<b>");
        assert!(!page.contains(|c| odd.contains(c)), "{page}");
    }
}

#[test]
fn a_failed_checks_last_lines_are_in_the_conclusion_and_nowhere_else() {
    let mut world = World::new();
    world.set("ROUTE_CODEX_LOG", world.path("ours/log"));
    world.write("ours/log", "");
    world.write("project/printed", "\x1b[2Jexpected 42\x07\ngot ghp_0123456789abcdefghijklmnop\n");
    world.openai.script(attempts(&["41"]));
    world.openai.judge([judgement("unmet", "environment")]);
    let check = "echo TOO-EARLY | tr A-Z a-z; seq 20; cat printed; exit 1";
    world
        .run(&["--verify", check, "--report-json", "../ours/report.json", "exec", "write"])
        .exited(3)
        .says("│ 20 │ expected 42 │ got [secret]")
        .never_says("too-early")
        .never_says("\x1b");
    world.run(&["report", "last", "--html", "../ours/page.html"]).succeeded();
    world.run(&["report", "last"]).says("failed with exit 1").never_says("expected 42");
    assert_contains!(world.read("ours/log"), "verifying");
    assert_contains!(world.read("ours/report.json"), "FAIL");
    assert!(world.files_holding(&world.path("ours"), "expected 42").is_empty());
}

#[test]
fn the_terminal_is_respected() {
    let mut world = World::new();
    world.run(&["report", "last"]).exited(1).says("No runs yet. Start one with `route-codex`");
    world.run(&["report", "summary"]).succeeded().says("No runs yet");
    world.run(&["exec", "hi"]).succeeded().says("Verdict no change");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Running::of(world.command("route-codex").args(["report", "last"]).stdout(writer)).finish().succeeded().stderr,
        ""
    );
    world.run(&["--require-pass", "exec", "hi"]).succeeded();
    world.set("CLICOLOR_FORCE", "1");
    world.run(&["report", "last"]).says("\x1b[32mPASS");
    world.set("NO_COLOR", "1");
    world.run(&["report", "last"]).says("PASS").never_says("\x1b");
}

/// What a script in the browser measures of the page.
#[derive(Deserialize, Serialize)]
struct DrawnPage {
    background: String,
    /// The number of calls that are drawn with some height.
    bars: usize,
    colours: usize,
    verdicts: Vec<String>,
    overflows: bool,
}

#[test]
#[ignore = "needs Chromium; .ci/run installs it and runs this"]
fn the_page_draws_offline_in_light_and_dark_on_a_phone() {
    let world = World::new();
    world.jev.route(&["sol/high", "luna"]);
    world.openai.script(attempts(&["41", "42"]));
    world.openai.judge([judgement("unmet", "slip")]);
    world.run(&["--verify", CHECK, "exec", "write"]).succeeded();
    world.run(&["report", "last", "--html", "../page.html"]).succeeded();
    let page = world.read("page.html");
    for outside in ["http:", "https:", " src=", "<link", "url("] {
        assert_lacks!(page, outside);
    }
    assert_contains!(page, LUNA);

    let names = [
        "chromium",
        "chromium-browser",
        "google-chrome",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    ];
    let browser = names.iter().find_map(|name| which::which(name).ok()).expect("Chromium is needed");
    // The page forbids scripts, so one that measures it has to come before the rule.
    let measure = "<script>onload = () => { document.body.style.width = '390px'; const bars = [...document.querySelectorAll('svg .call')];
        document.title = 'MEASURED' + JSON.stringify({ background: getComputedStyle(document.body).backgroundColor,
          bars: bars.filter((bar) => bar.getBBox().height > 0).length, colours: new Set(bars.map((bar) => getComputedStyle(bar).fill + getComputedStyle(bar).color)).size,
          verdicts: [...document.querySelectorAll('svg .verdict')].map((text) => text.textContent),
          overflows: [document.body, ...document.querySelectorAll('.card')].some((box) => box.scrollWidth > box.clientWidth) }) + 'END'; }</script>";
    world.write("measured.html", page.replacen("<head>", &format!("<head>{measure}"), 1));
    let [light, dark] = [1, 0].map(|scheme| {
        let mut chromium = world.command(&browser);
        chromium.args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ]);
        chromium.args([
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--window-size=390,900",
            "--dump-dom",
            &format!("--blink-settings=preferredColorScheme={scheme}"),
        ]);
        // The path of Chromium's socket has to be short.
        chromium.env_remove("TMPDIR").arg(format!("--user-data-dir={}", world.path("browser").display()));
        chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox")).arg(world.path("measured.html"));
        let dom = Running::of(&mut chromium).finish().succeeded().stdout;
        records::parse::<DrawnPage>(dom.rsplit_once("MEASURED").unwrap().1.split_once("END").unwrap().0)
    });
    assert_ne!(light.background, dark.background);
    for drawn in [light, dark] {
        assert_eq!(drawn.bars, 6);
        assert_eq!(drawn.colours, 2);
        assert_eq!(drawn.verdicts, ["FAIL", "PASS"]);
        assert!(!drawn.overflows, "the page is wider than a phone");
    }
}
