//! `config`: one key of the user's config or of a project's file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use toml_edit::{Item, Value};

use crate::codex::launch::config::project_root;
use crate::entry::config::keys;
use crate::entry::config::{Config, Misconfigured};
use crate::platform::console;
use crate::platform::files::{self, RealPath};
use crate::platform::home::Home;
use crate::platform::text::{joined, printable};
use crate::platform::toml_file::TomlFile;
use crate::routing::Policy;
use crate::session::project::{self, ProjectFile};
use crate::terms::Pair;
use crate::terms::settings::Key;

const PRIVACY_RULES: &str = "privacy.deny";

#[derive(Debug, Args)]
pub struct ConfigArguments {
    #[command(subcommand)]
    action: Action,
    /// Use this project's .route-codex.toml, and not your own config
    #[arg(long, global = true)]
    project: bool,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Print a key's value or its default; with no key, list and explain them all
    Get {
        /// Such as verify.judge
        key: Option<String>,
    },
    /// Check a value and write it, keeping the file's comments
    Set {
        /// Such as verify.judge; `route-codex config get` explains them all
        key: String,
        /// A word, a number, or TOML such as '["luna/high", "sol/low"]'. For privacy.deny, one path adds to the list
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Go back to the default
    Unset {
        /// Such as verify.judge
        key: String,
    },
}

struct ConfigFile {
    file: TomlFile,
    path: PathBuf,
    is_projects: bool,
}

pub fn configure(home: &Home, ConfigArguments { action, project }: ConfigArguments) -> Result<()> {
    let path = if project { project_file()? } else { home.config_file() };
    let _turn =
        matches!(action, Action::Set { .. } | Action::Unset { .. }).then(|| home.lock_settings()).transpose()?;
    let mut target = ConfigFile { file: TomlFile::open(&path).map_err(Misconfigured)?, path, is_projects: project };
    let change = match action {
        Action::Get { key: Some(key) } => return target.get(&known(&key)?),
        Action::Get { key: None } => return target.list(),
        Action::Set { key, value } => target.set(&known(&key)?, &value),
        Action::Unset { key } => target.unset(&key),
    };
    let change = change.map_err(|error| Misconfigured(error.context("nothing was changed")))?;
    console::out(printable(&change) + "\n")?;
    if let Some(folder) = target.path.parent().filter(|_| project)
        && let Some(notice) = Config::projects_anywhere(home)?.at(folder)?.notice()
    {
        console::say(notice);
    }
    Ok(())
}

/// The nearest that there is, or else one at the project's root.
fn project_file() -> Result<PathBuf> {
    let here = Path::new(".").real_path().context("the current folder cannot be read")?;
    let root = project_root(&here);
    let mut files =
        here.ancestors().take_while(|above| above.starts_with(root)).map(|above| above.join(project::FILE_NAME));
    Ok(files.find(|file| file.exists()).unwrap_or(root.join(project::FILE_NAME)))
}

fn known(typed: &str) -> Result<String> {
    let name = typed.trim().to_lowercase();
    if name.starts_with("prices.") || keys().any(|key| key.name == name) {
        return Ok(name);
    }
    let likeness = |key: &str| {
        let last_part = key.rsplit('.').next().unwrap_or(key);
        f64::max(strsim::sorensen_dice(&name, key), strsim::sorensen_dice(&name, last_part))
    };
    let nearest = keys().map(|key| key.name).max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
    let guess = nearest.filter(|key| likeness(key) > 0.5).map_or(String::new(), |key| format!(" Perhaps {key}?"));
    bail!(Misconfigured(anyhow::anyhow!("there is no key {typed:?}.{guess} `route-codex config get` lists them")))
}

impl ConfigFile {
    fn get(&self, key: &str) -> Result<()> {
        let value = self.value_of(key)?.with_context(|| format!("{key} is not set in {}", self.path.display()))?;
        console::out(printable(value.as_str().unwrap_or(&value.to_string())) + "\n")
    }

    /// As TOML. A project's file is shown only as far as it is written.
    fn list(&self) -> Result<()> {
        let mut entries = Vec::new();
        for key @ Key { name, .. } in keys() {
            let setting = match self.value_of(name)? {
                Some(value) if self.written(name)?.is_some() => format!("{name} = {value}"),
                Some(value) => format!("{name} = {value}  # default"),
                None if self.is_projects => continue,
                None => format!("# {name} is not set"),
            };
            let comment = textwrap::indent(&textwrap::fill(key.meaning(), 78), "# ");
            entries.push(format!("{comment}\n{}\n", printable(&setting)));
        }
        console::out(joined(entries, "\n"))
    }

    /// A project has no defaults, since the user's config stands behind it.
    fn value_of(&self, key: &str) -> Result<Option<Value>> {
        let is_without_jev = self.written("jev.enabled")?.and_then(|enabled| enabled.as_bool()) == Some(false);
        let default = || match key {
            _ if self.is_projects => None,
            "routing.baseline" if is_without_jev => {
                Some(Policy::without_jev().baseline.value().as_ref()?.to_string().into())
            }
            _ => keys().find(|known| known.name == key)?.default.parse().ok(),
        };
        Ok(self.written(key)?.or_else(default))
    }

    /// On one line, with no comments.
    fn written(&self, key: &str) -> Result<Option<Value>> {
        let Some(Ok(value)) = self.file.get(key)?.cloned().map(Item::into_value) else { return Ok(None) };
        let plain: toml::Value = value.decorated("", "").to_string().parse()?;
        Ok(Some(plain.to_string().parse()?))
    }

    /// Takes the first reading of the text that the key allows.
    fn set(&mut self, key: &str, text: &str) -> Result<String> {
        ensure!(
            !self.is_projects || project::may_set(key),
            "a project may not set {key}, only verify.checks, privacy.deny, routing.* and budget.*; leave out --project to set it for yourself"
        );
        let before = self.written(key)?.map_or(String::new(), |value| format!(" (it was {value})"));
        let is_a_list = keys().any(|known| known.name == key && known.default.starts_with('['));
        let (mut first_error, mut other_error) = (None, None);
        let is_a_rule = key == PRIVACY_RULES && !text.trim().starts_with('[');
        for value in if is_a_rule { vec![self.rules_with(text)?] } else { readings(text.trim()) } {
            self.file = TomlFile::open(&self.path)?;
            self.file.set(key, value.clone())?;
            match if self.is_projects { self.file.check::<ProjectFile>() } else { self.file.check::<Config>() } {
                Ok(()) => return self.save().map(|()| format!("{key} = {value}{before}, in {}", self.path.display())),
                Err(error) if value.is_array() == is_a_list => first_error = first_error.or(Some(error)),
                Err(error) => other_error = other_error.or(Some(error)),
            }
        }
        Err(first_error
            .or(other_error)
            .unwrap_or_else(|| anyhow::anyhow!("{text:?} is not TOML; write a list as '[\"one\", \"two\"]'")))
    }

    /// To protect one more folder must not expose the others, so only a whole list replaces them.
    fn rules_with(&self, text: &str) -> Result<Value> {
        let mut rules = self.written(PRIVACY_RULES)?.and_then(|value| value.as_array().cloned()).unwrap_or_default();
        let here = Path::new(".").real_path()?;
        let way_here =
            self.path.parent().and_then(|folder| here.strip_prefix(folder).ok()).filter(|_| self.is_projects);
        let typed: Vec<&str> =
            if Path::new(text).exists() { vec![text] } else { text.split(',').map(str::trim).collect() };
        for rule in typed.into_iter().filter(|rule| !rule.is_empty()) {
            // A project's rules count from its file, and what is typed counts from here.
            let rule = way_here
                .filter(|_| Path::new(rule).exists())
                .map_or(rule.into(), |way| way.join(rule).to_string_lossy().into_owned());
            if rules.iter().all(|known| known.as_str() != Some(&rule)) {
                rules.push(rule);
            }
        }
        Ok(rules.into())
    }

    /// A key that we do not know can go too, since it may be what is wrong with the file.
    fn unset(&mut self, typed: &str) -> Result<String> {
        let key = if self.file.get(typed)?.is_some() { typed.to_owned() } else { known(typed)? };
        if !self.file.unset(&key)? {
            return Ok(format!("{key} was not set in {}", self.path.display()));
        }
        self.save().map(|()| format!("{key} is no longer set in {}", self.path.display()))
    }

    /// A project's file is for all who work on it.
    fn save(&self) -> Result<()> {
        let is_new = !self.path.exists();
        self.file.save::<serde::de::IgnoredAny>()?;
        if is_new && self.is_projects {
            files::set_mode(&self.path, 0o644)?;
        }
        Ok(())
    }
}

/// A shell takes the quotes from what is typed, so a bare word may be a string, or a list of one.
fn readings(text: &str) -> Vec<Value> {
    let as_toml = text.parse::<Value>().ok();
    let parts: Vec<&str> = text.trim_matches(['[', ']']).split(',').map(str::trim).collect();
    if as_toml.is_none() && parts.len() > 1 && parts.iter().all(|part| Pair::typed(part).is_ok()) {
        return vec![Value::from_iter(parts)];
    }
    let is_meant_as_toml = text.starts_with(['[', '{']) && !text.starts_with("[ ");
    let word = as_toml.as_ref().and_then(Value::as_str).unwrap_or(text);
    let as_words = [Value::from(word), Value::from_iter([word])].into_iter().filter(|_| !is_meant_as_toml);
    as_toml.clone().into_iter().chain(as_words).collect()
}
