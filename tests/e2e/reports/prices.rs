//! A call's price follows its service tier and its gateway, and the tools that have a price of their own are counted.

use serde_json::json;

use crate::support::openai::{items, message, say, script};
use crate::support::records::CallStatus;
use crate::support::world::World;

/// The recorded cost of one call on Luna, whose output lists at half a cent and whose response names this tier.
fn cost_of_a_call(world: &World, reported_tier: &str) -> f64 {
    let usage = json!({
        "input_tokens": 0, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 10_000, "total_tokens": 10_000,
    });
    world.openai.script([say("Done.").with("usage", usage).with("service_tier", json!(reported_tier))]);
    world.run(&["exec", "hi"]).succeeded().never_says("Rerouted").never_says("rerouted");
    world.calls()[0].cost_usd.unwrap()
}

#[test]
fn fast_costs_double_on_chatgpt_whatever_the_response_says() {
    let mut world = World::new();
    world.configure_codex("service_tier = 'fast'");
    assert_eq!(cost_of_a_call(&world, "default"), 0.005, "the API bills the tier that it served");
    world.sign_in_with_chatgpt();
    assert_eq!(cost_of_a_call(&world, "default"), 0.01);
}

#[test]
fn a_gateways_model_is_routed_under_its_prefix_and_keeps_flex_at_half_price() {
    let mut world = World::new();
    world.use_own_provider("GATEWAY_KEY", "made-up");
    world.configure_codex("model = 'openai/gpt-6.2-sol'\nservice_tier = 'flex'");
    assert_eq!(cost_of_a_call(&world, "flex"), 0.0025);
    let sent = &world.openai.turns()[0];
    assert_eq!(sent.model(), "openai/gpt-6-luna");
    assert_eq!(sent.service_tier(), Some("flex"));
}

#[test]
fn a_search_has_a_price_and_an_image_makes_the_total_at_least() {
    let world = World::new();
    let image = json!({"type": "image_generation_call", "status": "completed", "result": ""});
    let search = script("text(await tools.web__run({search_query: [{q: 'weather'}]}))");
    for (reply, tool, cost) in
        [(search, "web-search", Some(0.01)), (items([image, message("Here.")]), "image-generation", None)]
    {
        world.openai.script([reply]);
        assert_eq!(world.run(&["exec", "hi"]).succeeded().says(tool).has("at least $"), cost.is_none(), "{tool}");
        let task = world.task();
        let uses: Vec<_> = task.calls.iter().filter(|call| call.is_on(tool)).collect();
        assert_eq!(uses.len(), 1);
        assert_eq!(uses[0].status, CallStatus::Completed, "{tool}");
        assert_eq!(uses[0].cost_usd, cost, "{tool}");
    }
}
