//! `setup` takes a key for Jev, tries it once, and stores it for this user only. The user can also choose to do without
//! Jev.

use std::io::{IsTerminal, stdin};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use jiff::{SignedDuration, Timestamp};

use crate::codex::launch::program::codex_home;
use crate::entry::config::Config;
use crate::entry::flags::RunFlags;
use crate::entry::jev_access::{JevAccess, StoredKey};
use crate::entry::plan::Plan;
use crate::history::all_use::AllUse;
use crate::jev::route::{Credential, Provider, Reach};
use crate::jev::{Adviser, question};
use crate::ledger::store::queries::TaskFilter;
use crate::platform::environment::Environment;
use crate::platform::home::Home;
use crate::platform::http;
use crate::platform::text::{counted, printable};
use crate::platform::toml_file::TomlFile;
use crate::platform::{console, files, installs};
use crate::report::render::sheet::Sheet;
use crate::routing::Policy;
use crate::terms::protocol::{Content, State};

const THREE_WAYS: &str = "\
There are three ways to use route-codex.

With a key for Jev, TypeSafe's decision model, each call gets the cheapest model
that will do. Jev is sent your request, what you and the assistant said before
it, and the name and status of each tool used.
It is never sent tool arguments or output, reasoning, instructions or images.
A request that looks as if it holds a credential is not sent at all.
A key comes from typesafe.ai or openrouter.ai, and a choice costs about $0.0001.

Without Jev (`route-codex setup --no-jev`), each task runs on one cheaper model,
and your own takes over if it fails. Nothing goes to a third party.

With `route-codex setup --keep-model`, nothing is routed: your own model does
the work, and you get the checks, undo and the reports.

";

const NO_CHOICE: &str = "nothing was changed; give a key, or choose `route-codex setup --no-jev` or `--keep-model`";

/// The arguments of `setup`.
#[derive(Debug, Args)]
pub struct SetupArguments {
    /// Whose key it is [default: told from the key]
    #[arg(long, ignore_case = true)]
    provider: Option<Provider>,
    /// Use no Jev: run each task on sol/low, and let your own model take over
    #[arg(long, conflicts_with = "provider")]
    no_jev: bool,
    /// Route nothing: keep your own model, with checks, undo and reports
    #[arg(long, conflicts_with_all = ["provider", "no_jev"])]
    keep_model: bool,
}

/// Runs `setup`.
pub async fn setup(home: &Home, SetupArguments { provider, no_jev, keep_model }: SetupArguments) -> Result<()> {
    let config = Config::load(home)?;
    let uses_jev = !no_jev && !keep_model && connect(provider, &config, home).await?;
    save_choice(home, &config, uses_jev, keep_model)?;
    if let Some(advice) = editor_advice() {
        console::out(advice)?;
    }

    let mut sheet = Sheet::default();
    sheet.field("So far", spend_of_last_month(home, &config));
    sheet.field("From now", what_a_run_would_do().await);
    sheet.field("To measure", "route-codex bench compare --history");
    console::out(sheet)
}

/// Writes the user's choice into the config, unless the config says as much already.
fn save_choice(home: &Home, config: &Config, uses_jev: bool, keep_model: bool) -> Result<()> {
    let was_keeping_model = config.policy(None).keeps_the_host();
    if uses_jev == config.jev.enabled && !keep_model && !was_keeping_model {
        return Ok(());
    }
    let _lock = home.lock_settings()?;
    let mut file = TomlFile::open(&home.config_file())?;
    file.set("jev.enabled", uses_jev.into())?;
    if keep_model {
        file.set("routing.baseline", "host".into())?;
        file.set("verify.always", true.into())?;
    } else if was_keeping_model {
        file.unset("routing.baseline")?;
        file.unset("verify.always")?;
    }
    file.save::<Config>()
}

/// Finds a way to Jev that works: the configured decider service, a key that the user gives, or their own server. On a
/// terminal, the user may try again after a failure. Returns false if they choose to do without Jev.
async fn connect(provider: Option<Provider>, config: &Config, home: &Home) -> Result<bool> {
    if config.jev.decider_url.is_some() && provider.is_none() {
        let service = JevAccess::configured(&config.jev, home)?.context("jev.decider_url names no service")?;
        try_once(&service, config).await?;
        return Ok(true);
    }
    console::out(THREE_WAYS)?;
    let own_server = if provider == Some(Provider::OpenRouter) { None } else { JevAccess::keyless().ok().flatten() };
    loop {
        let tried = match (read_key(own_server.as_ref())?, &own_server) {
            (key, _) if !key.is_empty() => try_and_store(key, provider, config, home).await,
            (_, Some(server)) => try_keyless(server, config).await,
            (_, None) if !stdin().is_terminal() => bail!(NO_CHOICE),
            (_, None) => {
                console::say("with no key, each task will run without Jev");
                return console::confirm(false, NO_CHOICE).map(|()| false);
            }
        };
        match tried {
            Ok(tried) => {
                if let Some(warning) = warning_of_another_way(&tried, config, home) {
                    console::out(warning)?;
                }
                return Ok(true);
            }
            Err(error) if stdin().is_terminal() => console::say(format!("{error:#}\nTry again, or press Ctrl-C.")),
            Err(error) => return Err(error),
        }
    }
}

/// Reads a key from the terminal, without showing it, or else from stdin. Empty if the user gave none.
fn read_key(own_server: Option<&JevAccess>) -> Result<String> {
    let key = if stdin().is_terminal() {
        console::out(match own_server {
            Some(JevAccess { endpoint, .. }) => format!("If {endpoint} needs no key, just press Enter.\n"),
            None => "To do without Jev, just press Enter.\n".into(),
        })?;
        rpassword::prompt_password("TypeSafe or OpenRouter key (not shown): ")?
    } else {
        files::read_text_from(stdin()).context("cannot read the key from stdin")?
    };
    Ok(key.trim().to_owned())
}

async fn try_keyless(server: &JevAccess, config: &Config) -> Result<JevAccess> {
    try_once(server, config).await?;
    console::out("It needs no key, so nothing was stored.\n")?;
    Ok(server.clone())
}

/// Tries a key, and stores it only if Jev answers. With no `provider`, the key's own form says whose it is.
async fn try_and_store(key: String, provider: Option<Provider>, config: &Config, home: &Home) -> Result<JevAccess> {
    let credential = Credential::bearer(&key).context("nothing was stored")?;
    let provider = provider.or(credential.issuer()).unwrap_or(Provider::TypeSafe);
    let access = JevAccess::direct(provider, credential)?;
    try_once(&access, config).await?;
    files::write_private(&home.key_file(), toml::to_string(&StoredKey { provider, key })?)?;
    let file = printable(&home.key_file().to_string_lossy());
    console::out(format!("The key is stored, for you only, in\n  {file}\n"))?;
    Ok(access)
}

/// Asks Jev one sample question, and says who answered and how fast.
async fn try_once(access: &JevAccess, config: &Config) -> Result<()> {
    let adviser = access.adviser(&http::HttpClients::new(&Environment::default())?, &config.jev, &config.jev.model);
    let Policy { pairs, .. } = Policy::default();
    let state = State {
        branches: question::branches(pairs.value(), pairs.value(), None),
        latest_user: vec![Content::text("Fix the typo in the README.")],
        visible_conversation: Vec::new(),
        history_partial: false,
        assessment_from: None,
    };
    let consultation = Adviser { deadline: Duration::from_secs(20), ..adviser }.consult(&state).await;
    let (route, endpoint) = (access.description(), &access.endpoint);
    consultation
        .advice
        .with_context(|| format!("nothing was stored, because asking {route} at {endpoint} did not work"))?;
    let version = printable(consultation.resolved_version.as_deref().unwrap_or("An unnamed model"));
    console::out(format!(
        "{version} answered through {route} in {} ms,\n  at {endpoint}\n",
        consultation.latency.as_millis()
    ))
}

/// A warning if a run would take another way to Jev than the one that was just tried, as when a variable holds another
/// key.
fn warning_of_another_way(tried: &JevAccess, config: &Config, home: &Home) -> Option<String> {
    let used = JevAccess::configured(&config.jev, home).ok()??;
    let condition = match &used.variable {
        _ if used.reach == Reach::ThroughService => "jev.decider_url is set".into(),
        Some(variable) => format!("{variable} is set"),
        None if used.endpoint.url == tried.endpoint.url => return None,
        None => format!("{} holds a key", printable(&home.key_file().to_string_lossy())),
    };
    Some(format!("While {condition}, it is used instead.\n"))
}

/// Says what all of the user's Codex use has cost in the last 30 days.
fn spend_of_last_month(home: &Home, config: &Config) -> String {
    let since = Timestamp::now().checked_sub(SignedDuration::from_hours(30 * 24)).ok();
    let read = || {
        AllUse::read(
            &home.store_file(),
            &codex_home()?,
            &TaskFilter { since, ..TaskFilter::default() },
            &config.prices(),
        )
    };
    match read().map(|usage| usage.total()) {
        Ok(total) if total.calls == 0 => "Codex has logged no call in the last 30 days".into(),
        Ok(total) => format!("{} at list prices, for {} in the last 30 days", total.cost, counted(total.calls, "call")),
        Err(error) => format!("UNKNOWN: {error:#}"),
    }
}

async fn what_a_run_would_do() -> String {
    match Plan::for_flags(RunFlags::default(), &[]).await {
        Ok(plan) => format!("type `route-codex` in place of `codex`: {}", plan.description()),
        Err(error) => format!("A run cannot start yet: {error:#}"),
    }
}

/// Says how to make an editor start route-codex in place of Codex. `None` if we have no path that will last.
fn editor_advice() -> Option<String> {
    let path = serde_json::to_string(&installs::own_lasting_path("route-codex")?).ok()?;
    Some(format!(
        "\nFor Codex in VS Code or a fork of it, add this to your user settings:\n  \
         {{ \"chatgpt.cliExecutable\": {path} }}\n\
         The SDKs and ACP editors take the same path: see docs/clients.md.\n\n"
    ))
}
