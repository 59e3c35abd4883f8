//! `setup`: take a key for Jev, try it once, and store it for this user only.

use std::io::{IsTerminal, stdin};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::config::Config;
use super::jev_access::{Access, StoredKey};
use crate::jev::route::{Credential, Provider};
use crate::jev::{Adviser, question};
use crate::platform::home::Home;
use crate::platform::http::{self, Environment};
use crate::platform::text::printable;
use crate::platform::{console, files};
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
    let key = match stdin().is_terminal() {
        true => rpassword::prompt_password("TypeSafe or OpenRouter key (not shown): ")?,
        false => files::read_text_from(stdin()).context("cannot read the key from stdin")?,
    };
    let credential = Credential::bearer(&key).context("nothing was stored")?;
    let key = key.trim().to_owned();
    let provider =
        provider.unwrap_or(if key.starts_with("sk-or-") { Provider::OpenRouter } else { Provider::TypeSafe });

    let client = http::client(&Environment::default())?;
    let adviser = Access::direct(provider, credential)?.adviser(&client, &config.jev, &config.jev.model);
    let state = State {
        branches: question::branches(&Policy::default().pairs),
        latest_user: vec![Content::text("Fix the typo in the README.")],
        visible_conversation: Vec::new(),
        history_partial: false,
        assessment_from: None,
    };
    let tried = Adviser { deadline: Duration::from_secs(20), ..adviser }.consult(&state).await;
    tried
        .advice
        .map_err(|error| anyhow!("nothing was stored, because the key did not work with {provider}: {error}"))?;

    files::write_private(&home.key_file(), toml::to_string(&StoredKey { provider, key })?)?;
    let version = printable(&tried.resolved_version.unwrap_or_default());
    let file = printable(&home.key_file().to_string_lossy());
    console::out(format!(
        "{version} answered through {provider} in {} ms.\nThe key is stored, for you only, in\n  {file}\n",
        tried.latency.as_millis()
    ))?;
    match Provider::ALL.map(Provider::key_variable).into_iter().find(|name| Environment::default().get(name).is_some())
    {
        Some(variable) => console::out(format!("While {variable} is set, it is used instead.\n")),
        None => console::out("Now type `route-codex` wherever you would type `codex`.\n"),
    }
}
