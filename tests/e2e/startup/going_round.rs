//! A setup in which Codex will not come through the proxy, or will not run our hook, is noticed beforehand and
//! explained.

use serde_json::json;

use crate::assertions::non_empty;
use crate::support::client::Client;
use crate::support::openai::{API_KEY, run};
use crate::support::world::{Ran, World};
use crate::{HOST, LUNA};

/// Runs a command as on a managed machine, with the world's `etc` laid over the real one for that command alone.
fn administered(world: &World, command: &str) -> Ran {
    let mount = "mount -t overlay overlay -o lowerdir=../etc:/etc /etc";
    let missing = "echo this test needs user namespaces and overlayfs >&2; exit 99";
    world.try_shell(&format!("unshare -rm sh -c '{mount} || {{ {missing}; }}; {command}'")).succeeded()
}

#[test]
fn under_an_administrators_base_url_codex_runs_directly_and_jev_is_not_asked() {
    let world = World::new();
    world.write("etc/codex/managed_config.toml", format!("openai_base_url = 'http://{}/v1'", world.openai.address));
    administered(&world, "route-codex exec hi").says("administrator's config").never_says("another provider");
    administered(&world, "route-codex status").says("administrator's config");
    assert_eq!(world.openai.turns()[0].pair(), HOST);
    assert_eq!(world.jev.asked().len(), 0);
}

#[test]
fn work_that_no_hook_could_check_stays_on_the_host() {
    let world = World::new();
    let last_pair = || world.openai.turns().pop().unwrap().pair();
    world.write("etc/codex/requirements.toml", "allow_managed_hooks_only = true");
    world.openai.script([run("true")]);
    administered(&world, "route-codex exec write").says("allow_managed_hooks_only").never_says("wrapper");
    assert_eq!(world.decisions(), ["bypass:hooks_off"; 2]);
    for hooks_off in [["--disable", "hooks"], ["-c", "features.hooks=false"]] {
        world.run(&[&["exec"], &hooks_off[..], &["write"]].concat()).succeeded().says("hooks are off");
        assert_eq!(last_pair(), HOST);
    }
    assert!(world.jev.asked().is_empty());

    administered(&world, "route-codex --no-verify exec write");
    assert_eq!(last_pair(), LUNA);
}

#[test]
fn a_thread_on_another_provider_is_told_why_it_is_not_routed() {
    let mut world = World::new();
    let url = format!("http://{}/gateway", world.openai.address);
    world.configure_codex(&format!("model_providers.own = {{ name = 'Own', base_url = '{url}', env_key = 'OWN' }}"));
    world.set("OWN", API_KEY);
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project, "modelProvider": "own"}));
    let line = client.turn(&thread, "hi", json!({}));
    assert_contains!(line, "modelProvider is own");
    for message in non_empty(&client.received) {
        assert_lacks!(message.to_string(), "resumed session");
    }
    client.close().succeeded();
}
