//! Every view of the past gives the same calls and the same cost.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::openai::run;
use crate::support::records::Tuning;
use crate::support::world::World;

const PRUNE: &str = "route-codex report prune --older-than 2999-01-01";

/// Holds each view's number of calls and cost against those of `report spend`. `story` is how the history was made.
///
/// The summary reads only our own records, so it is held to the totals only if no call is missing from them.
fn assert_that_the_views_agree(world: &World, has_only_records: bool, story: &str) {
    let totals = world.spend(&[]).totals;
    assert_eq!(totals.calls, world.openai.calls(|call| !call.is_prewarm()).len(), "{story}");
    let agrees = |view: &str, calls: usize, cost: f64| {
        assert_eq!(calls, totals.calls, "the calls by {view}, after:\n{story}");
        assert!(
            (cost - totals.cost_at_least_usd).abs() < 1e-9,
            "the cost by {view} is {cost}, against {totals:?}, after:\n{story}"
        );
    };
    for by in ["day", "week", "month", "project", "session", "model"] {
        let rows = world.spend(&["--by", by]).rows;
        agrees(by, rows.iter().map(|row| row.calls).sum(), rows.iter().map(|row| row.cost_at_least_usd).sum());
    }
    let replay = world.replay(&[]);
    assert_eq!(replay.totals, totals, "{story}");
    let replayed: usize = replay.groups.iter().map(|group| group.calls).sum();
    let at_reported_counts = replay.groups.iter().map(|group| group.at_reported_counts.cost_at_least_usd).sum();
    agrees("replay", replayed + replay.left_out.pruned_calls, at_reported_counts);
    assert_eq!(world.fetch::<Tuning>(&["tune"], &[]).left_out, replay.left_out, "{story}");

    let summary = world.summary(&[]).totals;
    if has_only_records {
        agrees("summary", summary.calls, summary.cost_at_least_usd);
    }
    let lost: f64 = replay.groups.iter().map(|group| group.routes[0].cache_loss.cost_usd.unwrap()).sum();
    let in_summary = summary.overhead.estimated_lost_cache.cost_usd.unwrap();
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
        let totals = world.spend(&[]).totals;
        assert_eq!(world.replay(&[]).totals, totals);
        totals
    };
    let whole = totals();
    assert_eq!(whole.calls, 1);
    assert!(whole.cost_usd.is_some(), "nothing was skipped, yet the cost is a lower bound");
    world.shell("cp ../moved/*/*/*.jsonl ../whole");
    let torn = r#"printf '{"timestamp":"2027-01-01T00:00:00Z","type":"response_item","payload":{"a'"#;
    for damage in [
        format!("{torn} >>$log"),
        format!("{{ {torn}; tail -1 ../whole; }} >>$log"),
        "echo junk >../codex/sessions/other.jsonl".into(),
        "ln -s nowhere ../codex/sessions/other".into(),
    ] {
        world.shell(&format!("log=$(ls ../moved/*/*/*); cp ../whole $log; rm -f ../codex/sessions/other*; {damage}"));
        let damaged = totals();
        assert_eq!(damaged.calls, 1, "{damage}");
        assert_eq!(damaged.cost_usd, None, "{damage}");
    }
    world.run(&["report", "spend"]).says("Total at least $").says("could not be read in full");
}

#[test]
fn a_session_is_named_in_the_terminal_and_not_on_a_page() {
    let world = World::new();
    world.shell("codex exec 'FIRST request'; route-codex exec resume --last more; codex exec other");
    let spend = world.spend(&["--by", "session"]);
    let calls: Vec<_> = spend.rows.iter().map(|row| row.calls).collect();
    assert_eq!(calls.len(), 2);
    assert_eq!(calls[1], 1);
    world.run(&["report", "spend", "--by", "session"]).says("FIRST request");
    world.run(&["report", "spend", "--by", "session", "--markdown"]).succeeded().never_says("FIRST");
    let summary = world.run(&["report", "summary"]).succeeded().stdout;
    assert!(summary.lines().count() <= 24, "the summary does not fit one screen:\n{summary}");
}
