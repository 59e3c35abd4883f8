//! Every view of the past gives the same calls and the same cost.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::each;
use crate::support::openai::run;
use crate::support::world::World;

const PRUNE: &str = "route-codex report prune --older-than 2999-01-01";

fn json_of(world: &World, command: &str) -> Value {
    serde_json::from_str(&world.shell(&format!("route-codex {command} --json"))).unwrap()
}

fn added_up<'a>(rows: impl Iterator<Item = &'a Value>, cost: &str) -> (u64, f64) {
    let figures = |row: &Value| (row["calls"].as_u64().unwrap(), row.pointer(cost).unwrap().as_f64().unwrap());
    rows.map(figures).fold((0, 0.0), |sum, row| (sum.0 + row.0, sum.1 + row.1))
}

fn assert_that_the_views_agree(world: &World, has_only_records: bool, story: &str) {
    let totals = json_of(world, "report spend")["totals"].clone();
    let (calls, cost) = added_up([&totals].into_iter(), "/cost_at_least_usd");
    assert_eq!(calls as usize, world.openai.calls(|call| !call.is_prewarm()).len(), "{story}");
    let agrees = |view: &str, (its_calls, its_cost): (u64, f64)| {
        assert!(
            its_calls == calls && (its_cost - cost).abs() < 1e-9,
            "{view}: {its_calls} for {its_cost}; {totals}\n{story}"
        );
    };
    for by in ["day", "week", "month", "project", "session", "model"] {
        let spend = json_of(world, &format!("report spend --by {by}"));
        agrees(by, added_up(each(&spend["rows"]), "/cost_at_least_usd"));
    }
    let replay = json_of(world, "bench replay");
    assert_eq!(replay["totals"], totals, "{story}");
    let (replayed, at_reported_counts) = added_up(each(&replay["groups"]), "/at_reported_counts/cost_at_least_usd");
    agrees("replay", (replayed + replay["left_out"]["pruned_calls"].as_u64().unwrap(), at_reported_counts));
    assert_eq!(json_of(world, "tune")["left_out"], replay["left_out"], "{story}");

    let summary = &json_of(world, "report summary")["totals"];
    if has_only_records {
        agrees("summary", added_up([summary].into_iter(), "/cost_at_least_usd"));
    }
    let lost: f64 =
        each(&replay["groups"]).map(|group| group["routes"][0]["cache_loss"]["cost_usd"].as_f64().unwrap()).sum();
    let in_summary = summary["overhead"]["estimated_lost_cache"]["cost_usd"].as_f64().unwrap();
    assert!((lost - in_summary).abs() < 1e-9, "the lost cache is {lost} and {in_summary}\n{story}");
}

#[test]
fn every_view_agrees_on_any_mix_of_plain_routed_resumed_forked_and_pruned_sessions() {
    let latest = r#"$(basename "$(ls -t ../codex/sessions/*/*/*/* | head -1)" .jsonl | cut -c29-)"#;
    for seed in 0..4 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let world = World::new();
        let mut story = Vec::new();
        for step in 0..6 {
            let program = if seed == 0 || random.random() { "route-codex --no-verify" } else { "codex" };
            let ways = ["exec work".into(), "exec resume --last work".into(), format!("exec fork {latest} work")];
            story.push(format!("{program} {}", ways[..if step == 0 { 1 } else { 3 }].choose(&mut random).unwrap()));
            world.jev.route(&[(); 3].map(|()| *["luna", "sol/low"].choose(&mut random).unwrap()));
            world.openai.script(vec![run("true"); random.random_range(0..3)]);
            world.shell(story.last().unwrap());
            if seed != 0 && random.random_ratio(1, 4) {
                story.push(PRUNE.into());
                world.shell(PRUNE);
            }
        }
        assert_that_the_views_agree(&world, seed == 0, &story.join("\n"));
    }
}

#[test]
fn a_linked_folder_is_followed_and_whatever_is_skipped_makes_the_total_a_lower_bound() {
    let world = World::new();
    world.shell("codex exec one; cd ../codex/sessions; year=$(ls); mv $year ../../moved; ln -s ../../moved $year");
    let totals = || {
        let [spend, replay] = ["report spend", "bench replay"].map(|view| json_of(&world, view)["totals"].clone());
        assert_eq!(spend, replay);
        json!([spend["calls"], spend["cost_usd"].is_null()])
    };
    assert_eq!(totals(), json!([1, false]));
    world.shell("cp ../moved/*/*/*.jsonl ../whole");
    let torn = r#"printf '{"timestamp":"2027-01-01T00:00:00Z","type":"response_item","payload":{"a'"#;
    for damage in [
        format!("{torn} >>$log"),
        format!("{{ {torn}; tail -1 ../whole; }} >>$log"),
        "echo junk >../codex/sessions/other.jsonl".into(),
        "ln -s nowhere ../codex/sessions/other".into(),
    ] {
        world.shell(&format!("log=$(ls ../moved/*/*/*); cp ../whole $log; rm -f ../codex/sessions/other*; {damage}"));
        assert_eq!(totals(), json!([1, true]), "{damage}");
    }
    world.run(&["report", "spend"]).says("Total at least $").says("could not be read in full");
}

#[test]
fn a_session_is_named_in_the_terminal_and_not_on_a_page() {
    let world = World::new();
    world.shell("codex exec 'FIRST request'; route-codex exec resume --last more; codex exec other");
    let spend = json_of(&world, "report spend --by session");
    let calls: Vec<_> = each(&spend["rows"]).map(|row| row["calls"].as_u64().unwrap()).collect();
    assert_eq!((calls.len(), calls[1]), (2, 1));
    world.run(&["report", "spend", "--by", "session"]).says("FIRST request");
    world.run(&["report", "spend", "--by", "session", "--markdown"]).never_says("FIRST");
    assert!(world.run(&["report", "summary"]).stdout.lines().count() <= 24);
}
