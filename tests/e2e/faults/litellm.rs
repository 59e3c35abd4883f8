//! Routing and judging work through the real LiteLLM proxy. LiteLLM is slow to start, so one test has it all.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::dead_address;
use crate::support::openai::{API_KEY, Reply, Seen, Step, error};
use crate::support::programs::python_with;
use crate::support::records::Outcome;
use crate::support::world::{Transport, World};
use crate::verification::corrections::{CHECK, attempts};
use crate::{HOST, LUNA};

const VERSION: &str = "1.108.22";
const GATEWAY_KEY: &str = "sk-made-up";
/// Each name that the gateway offers, and the model behind it.
const MODELS: [(&str, &str); 3] =
    [("gpt-6.3-astra", "gpt-6.3-astra"), ("gpt-6-luna", "gpt-6-luna"), ("Team-Judge", "gpt-6.2-sol")];
/// The tables that LiteLLM fetches from the internet unless it is told to use its own copies.
const LOCAL_TABLES: [&str; 5] =
    ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"];

/// A running LiteLLM proxy, which is killed when dropped.
struct Gateway(Child);

impl Gateway {
    /// Starts LiteLLM in front of the stand-in, and makes it the provider of this world's Codex.
    fn start(world: &mut World) -> Self {
        let upstream = format!("http://{}/v1", world.openai.address);
        let models = MODELS.map(|(name, model)| {
            let target = json!({"model": format!("openai/{model}"), "api_base": upstream, "api_key": API_KEY});
            json!({"model_name": name, "litellm_params": target})
        });
        // LiteLLM makes no retries of its own, so each call that the stand-in sees is one that we sent.
        let config = json!({
            "model_list": models,
            "router_settings": {"num_retries": 0, "disable_cooldowns": true},
            "general_settings": {"master_key": GATEWAY_KEY},
        });
        world.write("litellm.yaml", config.to_string());

        let prefix = python_with("litellm[proxy]", VERSION);
        let mut command = world.command(prefix.join("bin/python"));
        command.arg(prefix.join("bin/litellm")).args(["--host", "127.0.0.1", "--port", "0", "--config"]);
        command.arg(world.path("litellm.yaml")).current_dir(world.path("home")).stdout(Stdio::null());
        command.envs(LOCAL_TABLES.map(|table| (format!("LITELLM_LOCAL_{table}"), "True")));
        command.env("HTTPS_PROXY", format!("http://{}", dead_address()));
        let mut gateway = Self(command.spawn().unwrap());

        let (mut log, mut stderr) = (String::new(), BufReader::new(gateway.0.stderr.take().unwrap()));
        let url = loop {
            assert!(stderr.read_line(&mut log).unwrap() > 0, "LiteLLM did not start: {log}");
            if let Some((_, rest)) = log.split_once("Uvicorn running on ") {
                break rest.split(' ').next().unwrap();
            }
        };
        std::thread::spawn(move || std::io::copy(&mut stderr, &mut std::io::sink()));
        world.set("GATEWAY_KEY", GATEWAY_KEY);
        world.configure_codex(&format!(
            "model_provider = 'own'\nmodel_providers.own = {{ name = 'Own', base_url = '{url}/v1', env_key = 'GATEWAY_KEY' }}"
        ));
        gateway
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Gives these replies to any call but the judge's. The gateway drops the metadata by which the stand-in knows a turn.
fn script(world: &World, replies: Vec<Reply>) {
    world.openai.state.lock().calls.clear();
    let mut replies = replies.into_iter();
    world.openai.when(move |call| if call.is_judge() { None } else { replies.next() });
}

fn pairs(world: &World) -> Vec<String> {
    world.openai.calls(|_| true).iter().map(Seen::pair).collect()
}

#[test]
fn through_litellm_a_task_is_routed_and_judged_and_each_failure_is_known_for_what_it_is() {
    let mut world = World::over(Transport::Http);
    let _gateway = Gateway::start(&mut world);
    world.configure("verify.judge = 'Team-Judge/medium'");

    let cut_short = Reply { steps: vec![Step::Incomplete("max_output_tokens")], ..Reply::default() };
    for (fault, tried, code) in [
        (error(400, "cyber_policy", "Blocked."), &[LUNA][..], 1),
        (error(400, "invalid_prompt", "Blocked."), &[LUNA], 1),
        (error(429, "credit_balance_exhausted", "No."), &[LUNA], 1),
        (error(404, "model_not_found", "No."), &[LUNA, HOST], 0),
        (cut_short, &[LUNA, HOST], 0),
    ] {
        script(&world, vec![fault]);
        world.run(&["exec", "work"]).exited(code);
        assert_eq!(pairs(&world), tried);
    }

    script(&world, attempts(&["42"]));
    world.run(&["--verify", CHECK, "exec", "write"]).succeeded();
    assert_eq!(pairs(&world), [LUNA, LUNA, "gpt-6.2-sol/medium"]);
    assert_eq!(world.outcome(), Outcome::PASS);
    assert_eq!(world.first_verification().judge.as_deref(), Some("Team-Judge/medium"));
}
