//! `setup`: take a key for Jev, try it once, and store it for this user only. A server of the user's own
//! is tried without one.

use std::io::{IsTerminal, stdin};
use std::time::Duration;

use anyhow::{Context, Result};

use super::tune::{TuneArguments, tune};
use crate::entry::config::Config;
use crate::entry::jev_access::{JevAccess, StoredKey};
use crate::jev::route::{Credential, Provider, Reach};
use crate::jev::{Adviser, question};
use crate::platform::home::Home;
use crate::platform::http::{self, Environment};
use crate::platform::text::printable;
use crate::platform::{console, files, installs};
use crate::protocol::{Content, State};
use crate::routing::Policy;

const DISCLOSURE: &str = "\
For each model call, route-codex asks Jev, TypeSafe's decision model, to choose.
Jev is sent:
  - your request, and what you and the assistant said before it
  - the name and status of each tool used, and the models on offer
It is never sent tool arguments or output, reasoning, instructions or images.
A request that looks as if it holds a credential is not sent at all.

";

pub async fn setup(home: &Home, provider: Option<Provider>) -> Result<()> {
    let config = Config::load(home)?;
    console::out(DISCLOSURE)?;
    let own_server = if provider == Some(Provider::OpenRouter) { None } else { JevAccess::keyless().ok().flatten() };
    let key = read_key(own_server.as_ref())?;
    let tried = match own_server {
        Some(access) if key.is_empty() => {
            try_once(&access, &config).await?;
            console::out("It needs no key, so nothing was stored.\n")?;
            access
        }
        _ => try_and_store(key, provider, &config, home).await?,
    };
    console::out(next_step(&tried, &config, home) + "\n")?;
    editor_setting().map_or(Ok(()), console::out)?;
    // The key works, whatever becomes of the advice.
    if let Err(error) = tune(home, TuneArguments::default()).await {
        console::say(format!("cannot recommend settings: {error:#}"));
    }
    Ok(())
}

fn read_key(own_server: Option<&JevAccess>) -> Result<String> {
    let key = if stdin().is_terminal() {
        if let Some(JevAccess { endpoint, .. }) = own_server {
            console::out(format!("If {endpoint} needs no key, just press Enter.\n"))?;
        }
        rpassword::prompt_password("TypeSafe or OpenRouter key (not shown): ")?
    } else {
        files::read_text_from(stdin()).context("cannot read the key from stdin")?
    };
    Ok(key.trim().to_owned())
}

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

async fn try_once(access: &JevAccess, config: &Config) -> Result<()> {
    let adviser = access.adviser(&http::client(&Environment::default())?, &config.jev, &config.jev.model);
    let Policy { pairs, .. } = Policy::default();
    let state = State {
        branches: question::branches(pairs.value(), pairs.value()),
        latest_user: vec![Content::text("Fix the typo in the README.")],
        visible_conversation: Vec::new(),
        history_partial: false,
        assessment_from: None,
    };
    let tried = Adviser { deadline: Duration::from_secs(20), ..adviser }.consult(&state).await;
    let (route, endpoint) = (access.route(), &access.endpoint);
    tried.advice.with_context(|| format!("nothing was stored, because asking {route} at {endpoint} did not work"))?;
    let version = printable(tried.resolved_version.as_deref().unwrap_or("An unnamed model"));
    console::out(format!("{version} answered through {route} in {} ms,\n  at {endpoint}\n", tried.latency.as_millis()))
}

/// A run may take another way to Jev than the one that was tried.
fn next_step(tried: &JevAccess, config: &Config, home: &Home) -> String {
    match JevAccess::find(&config.jev, home) {
        Err(error) => format!("A run cannot start yet: {}\n", printable(&format!("{error:#}"))),
        Ok(Some(JevAccess { reach: Reach::ThroughService, .. })) => {
            "While jev.decider_url is set, it is used instead.\n".into()
        }
        Ok(Some(JevAccess { variable: Some(variable), .. })) => {
            format!("While {variable} is set, it is used instead.\n")
        }
        Ok(Some(used)) if used.endpoint.url != tried.endpoint.url => {
            format!("While {} holds a key, it is used instead.\n", printable(&home.key_file().to_string_lossy()))
        }
        Ok(_) => "Now type `route-codex` wherever you would type `codex`.\n".into(),
    }
}

fn editor_setting() -> Option<String> {
    let path = serde_json::to_string(&installs::own_lasting_path("route-codex")?).ok()?;
    Some(format!(
        "For Codex in VS Code or a fork of it, add this to your user settings:\n  \
         {{ \"chatgpt.cliExecutable\": {path} }}\n\
         The SDKs and ACP editors take the same path: see docs/clients.md.\n\n"
    ))
}
