//! What Codex does because of its base URL, it still does behind ours.

use serde_json::json;

use crate::on_both_transports;
use crate::support::corporate::CorporateProxy;
use crate::support::openai::{API_KEY, run};
use crate::support::world::{Transport, World};

on_both_transports!(a_load_balancers_cookies_are_returned_and_no_others);

/// A world whose provider is reached over HTTPS under this name, and serves the catalog that Codex ships.
fn world_with_provider_at(host: &'static str) -> World {
    let mut world = World::over(Transport::Http);
    world.openai.state.lock().catalog = Some(world.run_plain(&["debug", "models", "--bundled"]).json());
    let proxy = CorporateProxy::start(&[(host, world.openai.address)]);
    world.write("authority.pem", &proxy.authority_pem);
    world.set("CODEX_CA_CERTIFICATE", world.path("authority.pem"));
    world.set("HTTPS_PROXY", &proxy.url);
    world.set("OWN_KEY", API_KEY);
    world.configure_codex(&format!(
        "model_provider = 'own'
         model_providers.own = {{ name = 'Own', base_url = 'https://{host}/openai', env_key = 'OWN_KEY' }}"
    ));
    world
}

#[test]
fn azure_is_still_recognised_and_so_compacts_on_the_server() {
    let world = world_with_provider_at("mine.openai.azure.test");
    for (times, start) in (1..).zip([World::run_plain, World::run]) {
        let full = json!({"input_tokens": 900_000, "output_tokens": 1, "total_tokens": 900_001});
        world.openai.script([run("true").with("usage", full)]);
        start(&world, &["exec", "hi"]).succeeded();
        let compactions = world.openai.calls(|call| call.has_item("compaction_trigger"));
        assert_eq!(compactions.len(), times);
    }
    assert!(world.openai.calls(|call| call.uri != "/openai/responses").is_empty());
    assert_eq!(world.decisions()[0], "jev");
}

fn a_load_balancers_cookies_are_returned_and_no_others(transport: Transport) {
    let mut world = World::over(transport);
    world.sign_in_with_chatgpt();
    world.openai.state.lock().headers = vec![("set-cookie", "__oailb=seven; Path=/; HttpOnly".into())];
    world.openai.script([run("true")]);
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.openai.turns().pop().unwrap().header("cookie"), "__oailb=seven");

    world.openai.state.lock().headers = vec![("set-cookie", "session=private; Path=/".into())];
    world.openai.script([run("true")]);
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.openai.turns().pop().unwrap().header("cookie"), "");
}

#[test]
fn the_catalog_that_codex_fetches_for_an_api_key_is_the_one_that_it_runs_on() {
    let world = world_with_provider_at("gateway.test");
    for model in world.openai.state.lock().catalog.as_mut().unwrap()["models"].as_array_mut().unwrap() {
        model["default_reasoning_level"] = json!("high");
    }
    world.run_plain(&["exec", "hi"]).succeeded();
    // The second run has only what was remembered.
    for _ in 0..2 {
        world.run(&["--off", "exec", "hi"]).succeeded();
    }
    assert_eq!(world.openai.pairs(), ["gpt-6.3-astra/high"; 3]);

    world.openai.script([run("echo new >file")]);
    world.run(&["exec", "write"]).succeeded().says("PASS");
}

#[test]
fn a_provider_with_an_empty_catalog_still_runs_a_named_model() {
    let world = world_with_provider_at("gateway.test");
    world.openai.state.lock().catalog = None;
    let [plain, ours] = [World::run_plain, World::run]
        .map(|start| start(&world, &["exec", "-m", "gpt-5.5", "-c", "model_reasoning_effort=low", "hi"]));
    assert_eq!(ours.succeeded().stdout, plain.succeeded().stdout);
}

#[test]
fn loopback_avoids_a_proxy_that_none_of_our_variables_names() {
    let mut world = World::over(Transport::Http);
    let proxy = CorporateProxy::start(&[]);
    world.set("no_proxy", "inside.test");
    world.wrap_codex(&format!(
        r#"case "$*" in *exec*) echo "$NO_PROXY $no_proxy" >../exceptions
             case "$NO_PROXY" in *127.0.0.1) export HTTP_PROXY={};; esac;; esac"#,
        proxy.url
    ));
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.read("exceptions"), "inside.test,127.0.0.1 inside.test,127.0.0.1\n");
    assert_eq!(*proxy.requests.lock(), [""; 0]);
}
