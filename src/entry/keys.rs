//! Every key of the config, for `config get` and for the reference.

pub struct Key {
    pub name: &'static str,
    /// As TOML. Empty if there is none.
    pub default: &'static str,
    pub meaning: &'static str,
}

const fn key(name: &'static str, default: &'static str, meaning: &'static str) -> Key {
    Key { name, default, meaning }
}

#[rustfmt::skip]
pub const KEYS: [Key; 33] = [
    key("routing.pairs", r#"["luna/high", "sol/low", "sol/high"]"#, "The pairs, each a model and an effort, that Jev chooses from. Keep them few: each model is one more cache to warm. List unpriced models from the weakest."),
    key("routing.baseline", r#""terra/medium""#, "The fallback, for when Jev fails or is unsure; or `host` for your model. Without Jev, what every task runs on, by default `sol/low`."),
    key("routing.frontier", r#""astra/high""#, "The model in reserve, offered once after Sol took a wrong approach; or `off`."),
    key("routing.takeover", r#""root""#, "What makes the last attempt: `root` (your model, or `sol/high` if yours is Luna or Terra), a pair, or `off`."),
    key("routing.compaction", r#""sol/low""#, "What summarises a long session that has left your model; or `host`."),
    key("routing.subagents", "true", "Route sub-agents that inherited their model."),
    key("routing.confidence_floor", "0.3", "If Jev's confidence is below it, the fallback runs. It is not calibrated."),
    key("routing.require_proof", "false", "Stay on your model, as with `--shadow`, until `prove` has passed."),
    key("budget.task_usd", "", "A budget for one task, with its sub-agents, judge and Jev."),
    key("budget.day_usd", "", "A budget for all your runs since local midnight."),
    key("budget.quota_percent", "", "A budget for any window of your ChatGPT plan's quota."),
    key("budget.pairs", r#"["luna/high", "terra/medium"]"#, "All that is offered past a budget."),
    key("jev.enabled", "true", "`false` runs without Jev."),
    key("jev.model", r#""jev-1.14.0""#, "Jev's version. An alias is refused."),
    key("jev.deadline_ms", "1500", "For one answer. There is no retry."),
    key("jev.shadow_model", "", "A second version, asked in the background. `report summary` shows how often it agrees."),
    key("jev.decider_url", "", "The address of a decider service, which asks Jev for a whole team."),
    key("jev.decider_auth_header", r#""Authorization""#, "The header in which a decider service wants its secret."),
    key("jev.decider_auth_env", "", "A variable with that header's value."),
    key("jev.decider_auth_file", "", "A file with that header's value."),
    key("verify.checks", "[]", r#"Commands, or `{ run = "npm test", paths = ["web"] }` for changes under those paths."#),
    key("verify.detect", "true", "With no check given, run the project's usual tests: `true`, `false`, or `exec` for there alone."),
    key("verify.judge", r#""luna/high""#, "The judge's pair, or `off`."),
    key("verify.corrections", "1", "How often a FAIL is sent back before the last attempt: 0 to 2."),
    key("verify.fresh_takeover", "true", "Start the last attempt without the failed work."),
    key("verify.timeout", r#""10m""#, "For each check and for the judge; 4 hours at most."),
    key("verify.loopback", "true", "Let checks listen and connect locally. On macOS that opens the machine's own services to them, so the default there is `false`."),
    key("verify.network", "false", "Give checks the network."),
    key("verify.sandbox", "true", "`false` runs checks unconfined."),
    key("privacy.deny", "[]", "Files and folders. A session that touches one is kept from Jev."),
    key("checkpoints.keep", r#""14d""#, "How long a task can be undone; or `off`."),
    key("checkpoints.max_size", r#""1GB""#, "The most disk space that undo may use."),
    key("tui.footer", "true", "Show the model and cost under the TUI's prompt."),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::entry::config::Config;

    fn parsed(text: &str) -> Result<Config, toml::de::Error> {
        toml::from_str(text)
    }

    #[test]
    fn each_default_is_the_real_one() {
        let in_force = |config: Config| {
            let Config { jev, verify, privacy, tui, checkpoints, .. } = &config;
            let verify = format!("{verify:?}").replace("corrections: Some(1)", "corrections: None");
            format!("{:?}", (config.policy(None), jev, verify, privacy, tui, checkpoints))
                .replace("Written(", "Default(")
        };
        for Key { name, default, .. } in KEYS.iter().filter(|key| !key.default.is_empty()) {
            assert_eq!(
                in_force(parsed(&format!("{name} = {default}")).unwrap()),
                in_force(Config::default()),
                "{name}"
            );
        }
    }

    /// The error for an unknown key lists the known ones.
    #[test]
    fn no_key_is_missing_or_made_up() {
        let listed = |prefix: &str| -> Vec<String> {
            let error = parsed(&format!("{prefix}unknown = 1")).unwrap_err();
            error.message().split('`').skip(3).step_by(2).map(|name| format!("{prefix}{name}")).collect()
        };
        let tables = listed("").into_iter().filter(|table| table != "prices");
        let mut real: Vec<String> = tables.flat_map(|table| listed(&format!("{table}."))).collect();
        let mut ours = KEYS.map(|key| key.name);
        real.sort();
        ours.sort_unstable();
        assert_eq!(real, ours);
    }
}
