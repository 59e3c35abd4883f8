//! A run as CSV.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde_json::Value;

use crate::support::each;
use crate::support::openai::script;
use crate::support::world::World;

const RELEASED_COLUMNS: &str = "task,verdict,started_at,step,model,effort,source,reason,status,host,reported_model,\
    input_tokens,cached_tokens,cache_write_tokens,output_tokens,reasoning_tokens,duration_ms,cost_usd,jev_choice,\
    jev_confidence,jev_latency_ms,jev_cost_usd";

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
    let total: Decimal = serde_json::from_value(world.report()["cost_usd"].clone()).unwrap();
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
    assert!(each(&task["unused_jev_requests"]).len() > 0);
    assert!(each(&task["calls"]).any(|call| call["jev_second_opinion"] != Value::Null));
    assert_eq!(rows(&world).len(), each(&task["calls"]).len());
    assert_costs_add_up(&world);
}

#[test]
fn a_task_with_no_call_has_a_row_for_what_jev_cost() {
    let world = World::new();
    world.run(&["exec", "--output-schema", "missing.json", "hi"]).exited(1);
    assert_eq!(rows(&world).iter().map(|row| &row["model"]).collect::<Vec<_>>(), [""]);
    assert_costs_add_up(&world);
}
