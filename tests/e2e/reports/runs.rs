//! `report`, over a few real runs.

use serde_json::{Value, json};

use crate::LUNA;
use crate::support::each;
use crate::support::jev::Answer;
use crate::support::openai::{judgement, say};
use crate::support::world::{Running, World};
use crate::verification::corrections::{CHECK, attempts};

/// Routed: a first pass, a pass after a correction, a failure after takeover, and a question of
/// unknown cost. Then one shadow run, and one with routing off in another folder.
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
    let summary = report(&["summary", "--json"]).json();
    assert_eq!(
        each(&summary["groups"]).map(|group| json!([group["mode"], group["tasks"]])).collect::<Value>(),
        json!([["routed", 4], ["shadow", 1], ["off", 1]])
    );
    let routed = &summary["groups"][0];
    let rate = |name: &str| json!([routed[name]["numerator"], routed[name]["denominator"], routed[name]["left_out"]]);
    let rates =
        ["completion_rate", "first_pass_rate", "critical_failure_rate", "takeover_rate", "switches_per_task"].map(rate);
    assert_eq!(json!(rates), json!([[2, 3, 1], [1, 3, 1], [1, 3, 1], [1, 4, 0], [4, 4, 0]]));
    assert_eq!(
        (&routed["fallbacks"], &routed["calls_with_dropped_reasoning"]),
        (&json!({"low_confidence": 1}), &json!({"model_mismatch": 1}))
    );
    assert_eq!((&routed["cost_per_task"]["cost_usd"], &routed["tasks_of_unknown_cost"]), (&json!(null), &json!(1)));

    let runs = report(&["list", "--json"]).json()["runs"].as_array().unwrap().clone();
    let known: f64 = runs[2..].iter().map(|run| run["cost_at_least_usd"].as_f64().unwrap()).sum();
    assert!((routed["cost_per_verified_task"]["cost_at_least_usd"].as_f64().unwrap() - known / 2.0).abs() < 1e-9);
    let failed = runs[3]["id"].as_str().unwrap();
    let failed_run = report(&[&failed[..6].to_uppercase(), "--json"]).json();
    let on_frontier = each(&failed_run["tasks"][0]["calls"]).filter(|call| call["model"] == "gpt-6.3-astra");
    let tokens: u64 =
        on_frontier.map(|call| call["input_tokens"].as_u64().unwrap() + call["output_tokens"].as_u64().unwrap()).sum();
    assert!(tokens > 0 && routed["frontier_tokens_per_task"]["numerator"] == tokens);
    report(&[&format!("{failed}-1")])
        .says("Jev saw work that invites subtle errors, 90% sure; ran exec_command")
        .says("the last attempt, after a FAIL")
        .says("list prices of 2026-12-25");
    report(&["summary", "--verbose"]).says("Completion rate 67% 2 of 3 passed; 1 unverified").says("at least $");
    report(&["nothing"]).exited(1).says("route-codex report list");

    for (what, lines) in [("list", 7), ("summary", 4), (failed, 1 + each(&failed_run["tasks"][0]["calls"]).len())] {
        let text = report(&[what]).succeeded().stdout;
        assert!(text.lines().all(|line| line.chars().count() <= 80) && !text.contains('\x1b'), "{text}");
        assert_eq!(report(&[what, "--csv"]).succeeded().stdout.lines().count(), lines);
    }
    let count = |filter: &[&str]| each(&report(&[&["list", "--json"], filter].concat()).json()["runs"]).len();
    let fourth = runs[2]["started_at"].as_str().unwrap();
    assert_eq!(
        [
            count(&["--project", "."]),
            count(&["--project", "../proj"]),
            count(&["--since", fourth]),
            count(&["--until", fourth])
        ],
        [5, 0, 3, 3]
    );
    assert_eq!(
        [count(&["--since", "1d"]), count(&["--until", &fourth[..10]]), count(&["--until", "2001-01-01"])],
        [6, 6, 0]
    );
    report(&["summary", "--since", "lately"]).exited(2).says("an age such as 7d");

    report(&["prune", "--older-than", "30d"]).says("Deleted 0 runs");
    report(&["prune", "--older-than", fourth]).says("Deleted 3 runs");
    let orphans = "SELECT count(*) FROM calls WHERE run NOT IN (SELECT id FROM runs)";
    assert_eq!(
        rusqlite::Connection::open(world.path("ours/compass.db")).unwrap().query_row(orphans, [], |row| row.get(0)),
        Ok(0)
    );
    assert_eq!(count(&[]), 3);
}

#[test]
fn runs_that_cannot_be_read_are_passed_over_and_counted() {
    let world = World::new();
    let [sound, later, cut, binary] = [(); 4].map(|()| {
        world.run(&["exec", "hi"]).succeeded();
        world.report()["id"].as_str().unwrap().to_owned()
    });
    let store = rusqlite::Connection::open(world.path("ours/compass.db")).unwrap();
    let spoil = |change: &str, id: &str| assert!(store.execute(change, [id]).unwrap() > 0);
    spoil("UPDATE calls SET record = json_set(record, '$.source', 'oracle') WHERE run = ?", &later);
    spoil("UPDATE runs SET record = substr(record, 1, 20) WHERE id = ?", &cut);
    spoil("UPDATE tasks SET record = x'ff00' WHERE run = ?", &binary);

    let report = |arguments: &[&str]| world.run(&[&["report"], arguments].concat());
    let list = report(&["list", "--json", "--limit", "1"]).succeeded().json();
    let summary = report(&["summary", "--json"]).succeeded().json();
    assert_eq!(json!([list["runs"][0]["id"], list["unreadable_runs"]]), json!([sound, 3]));
    assert_eq!(json!([summary["groups"][0]["tasks"], summary["unreadable_runs"]]), json!([1, 3]));
    let notice = "Passed over 3 runs that cannot be read";
    for what in ["list", "summary"] {
        report(&[what]).succeeded().says(notice);
        assert_eq!(report(&[what, "--csv"]).succeeded().says(notice).stdout.lines().count(), 2);
        report(&[what, "--html", "../page.html"]).succeeded();
        assert!(world.read("page.html").contains(notice));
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
        assert!(
            page.contains("\u{fffd}שלום") && !page.contains("<b>") && !page.contains(|c| odd.contains(c)),
            "{page}"
        );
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
    assert!(world.read("ours/log").contains("verifying") && world.read("ours/report.json").contains("FAIL"));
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
    assert!(
        ["http:", "https:", " src=", "<link", "url("].iter().all(|outside| !page.contains(outside))
            && page.contains(LUNA)
    );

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
        // Its socket's path has to be short.
        chromium.env_remove("TMPDIR").arg(format!("--user-data-dir={}", world.path("browser").display()));
        chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox")).arg(world.path("measured.html"));
        let dom = Running::of(&mut chromium).finish().succeeded().stdout;
        serde_json::from_str::<Value>(dom.rsplit_once("MEASURED").unwrap().1.split_once("END").unwrap().0).unwrap()
    });
    assert_ne!(light["background"], dark["background"]);
    for drawn in [light, dark] {
        assert_eq!(
            json!([drawn["bars"], drawn["colours"], drawn["verdicts"], drawn["overflows"]]),
            json!([6, 2, ["FAIL", "PASS"], false])
        );
    }
}
