//! A run's CSV keeps its released columns, and its costs add up to the run's.

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use crate::support::openai::script;
use crate::support::world::World;

/// The columns of the first release, which have to stay first and in this order.
const RELEASED_COLUMNS: &str = "task,verdict,started_at,step,model,effort,source,reason,status,host,reported_model,\
    input_tokens,cached_tokens,cache_write_tokens,output_tokens,reasoning_tokens,duration_ms,cost_usd,jev_choice,\
    jev_confidence,jev_latency_ms,jev_cost_usd";

/// The last run's CSV, with each row's cells under the names of their columns.
pub fn rows(world: &World) -> Vec<BTreeMap<String, String>> {
    let table = world.run(&["report", "last", "--csv"]).succeeded().stdout;
    assert!(table.starts_with(RELEASED_COLUMNS), "{table}");
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_costs_add_up(world: &World) {
    let rows = rows(world);
    let sum = |column: &str| -> Decimal {
        let cells = rows.iter().map(|row| &row[column]).filter(|cell| !cell.is_empty());
        cells.map(|cell| cell.parse::<Decimal>().unwrap()).sum()
    };
    let total: Decimal = world.report().cost_usd.unwrap().to_string().parse().unwrap();
    assert!(total > Decimal::ZERO);
    assert_eq!(sum("cost_usd") + sum("jev_cost_usd"), total);
    assert_eq!(sum("cost_at_least_usd"), total);
}

#[test]
fn the_costs_add_up_to_the_runs_with_second_opinions_and_unused_answers() {
    let world = World::new();
    world.configure("jev.shadow_model = 'jev-1.13.0'");
    world.openai.script([script("await tools.exec_command({cmd: 'true', login: false})")]);
    world.run(&["--no-verify", "exec", "--ephemeral", "go"]).succeeded();
    let task = world.task();
    assert!(!task.unused_jev_requests.is_empty());
    assert!(task.calls.iter().any(|call| call.jev_second_opinion.is_some()), "no call has a second opinion");
    assert_eq!(rows(&world).len(), task.calls.len());
    assert_costs_add_up(&world);
}

#[test]
fn a_task_with_no_call_has_a_row_for_what_jev_cost() {
    let world = World::new();
    world.run(&["exec", "--output-schema", "missing.json", "hi"]).exited(1);
    assert_eq!(rows(&world).iter().map(|row| &row["model"]).collect::<Vec<_>>(), [""]);
    assert_costs_add_up(&world);
}
