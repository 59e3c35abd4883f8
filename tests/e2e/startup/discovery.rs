//! What is learnt from Codex is remembered, and forgotten the moment that it may be wrong.

use crate::support::dead_address;
use crate::support::openai::API_KEY;
use crate::support::programs::{OLDER_CODEX, codex_folder};
use crate::support::world::World;

#[test]
fn a_change_of_codex_sign_in_profile_config_or_project_is_noticed_at_once() {
    let mut world = World::new();
    let counting = r#"case "$*" in *app-server*) echo >>"$HOME/discoveries";; esac"#;
    world.wrap_codex(counting);
    let status = |world: &World, flags: &[&str]| world.status(&[&["--"], flags].concat());
    // What is remembered is searched straight after each `status`, because the next discovery replaces it.
    let remembers = |world: &World, text: &str| !world.files_holding(&world.path("ours"), text).is_empty();
    let nowhere = dead_address();
    let whole_status = || world.run(&["status", "--json"]).succeeded().json();
    assert_eq!(whole_status(), whole_status());
    assert_eq!(world.read("home/discoveries"), "\n");
    assert!(remembers(&world, &world.openai.address.to_string()));
    assert!(!remembers(&world, API_KEY));

    world.configure_codex("model = 'gpt-6.2-sol'");
    assert_eq!(status(&world, &[]).host, "gpt-6.2-sol/low");
    for effort in ["high", "xhigh"] {
        world.write("codex/work.config.toml", format!("model_reasoning_effort = '{effort}'"));
        assert_eq!(status(&world, &["-p", "work"]).host, format!("gpt-6.2-sol/{effort}"));
    }
    world.write(
        "project/.codex/config.toml",
        format!("model = 'gpt-6-sol'\nopenai_base_url = 'http://{nowhere}/theirs'"),
    );
    let in_project = status(&world, &[]);
    assert!(in_project.host.starts_with("gpt-6-sol/"), "{}", in_project.host);
    assert!(in_project.upstream.ends_with("/v1"), "a project moved the upstream to {}", in_project.upstream);
    assert_eq!(status(&world, &["-C", "../home"]).host, "gpt-6.2-sol/low");

    let token = world.sign_in_with_chatgpt();
    assert_eq!(status(&world, &[]).sign_in, "chatgpt");
    assert!(remembers(&world, "/backend-api/codex"));
    assert!(!remembers(&world, &token));
    world.write("codex/auth.json", format!(r#"{{"auth_mode":"apikey","OPENAI_API_KEY":"{API_KEY}"}}"#));
    assert_eq!(status(&world, &[]).sign_in, "api_key");
    world.wrap_codex(&format!("REAL='{}'", codex_folder(OLDER_CODEX).join("codex").display()));
    assert_eq!(status(&world, &[]).codex_version, OLDER_CODEX);

    world.configure_codex(&format!("openai_base_url = 'http://user:in-the-url@{nowhere}/v1'"));
    assert_eq!(status(&world, &[]).upstream, format!("http://{nowhere}/v1"));
    for secret in [API_KEY, &token, "in-the-url"] {
        assert!(!remembers(&world, secret), "{secret}");
    }
}
