//! `config` gets, sets or unsets one key, in the user's config or in a project's `.route-codex.toml`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use toml_edit::{Item, Value};

use crate::codex::launch::config::project_root;
use crate::entry::config::{Config, keys};
use crate::entry::exit::Misconfigured;
use crate::platform::console;
use crate::platform::files::{self, RealPath};
use crate::platform::home::Home;
use crate::platform::text::{joined, printable};
use crate::platform::toml_file::TomlFile;
use crate::routing::Policy;
use crate::session::project::{self, ProjectFile};
use crate::terms::Pair;
use crate::terms::settings::SettingKey;

const PRIVACY_KEY: &str = "privacy.deny";

/// The arguments of `config`.
#[derive(Debug, Args)]
pub struct ConfigArguments {
    #[command(subcommand)]
    command: ConfigCommand,
    /// Use this project's .route-codex.toml, and not your own config
    #[arg(long, global = true)]
    project: bool,
}

/// The subcommands of `config`.
#[derive(Debug, Subcommand)]
enum ConfigCommand {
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

/// The file that `config` reads or edits: the user's config, or a project's file.
struct ConfigFile {
    file: TomlFile,
    path: PathBuf,
    is_project_file: bool,
}

/// Runs `config`.
pub fn configure(home: &Home, ConfigArguments { command, project }: ConfigArguments) -> Result<()> {
    let path = if project { project_file()? } else { home.config_file() };
    let writes = matches!(command, ConfigCommand::Set { .. } | ConfigCommand::Unset { .. });
    let _lock = if writes { Some(home.lock_settings()?) } else { None };
    let mut target = ConfigFile { file: TomlFile::open(&path).map_err(Misconfigured)?, path, is_project_file: project };
    let change = match command {
        ConfigCommand::Get { key: Some(key) } => return target.get(&known_key(&key)?),
        ConfigCommand::Get { key: None } => return target.list(),
        ConfigCommand::Set { key, value } => target.set(&known_key(&key)?, &value),
        ConfigCommand::Unset { key } => target.unset(&key),
    };
    let change = change.map_err(|error| Misconfigured(error.context("nothing was changed")))?;
    console::out(printable(&change) + "\n")?;
    if project
        && let Some(folder) = target.path.parent()
        && let Some(notice) = Config::projects_anywhere(home)?.at(folder)?.notice()
    {
        console::say(notice);
    }
    Ok(())
}

/// The nearest `.route-codex.toml` from the current folder up to the project's root. If there is none, the path for a
/// new one at the root.
fn project_file() -> Result<PathBuf> {
    let here = Path::new(".").real_path().context("the current folder cannot be read")?;
    let root = project_root(&here);
    let mut files =
        here.ancestors().take_while(|above| above.starts_with(root)).map(|above| above.join(project::FILE_NAME));
    Ok(files.find(|file| file.exists()).unwrap_or(root.join(project::FILE_NAME)))
}

/// The key that the user typed, in its proper spelling. An unknown key is an error that suggests the nearest one.
fn known_key(typed: &str) -> Result<String> {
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
    /// Prints a key's value, a string without its quotes.
    fn get(&self, key: &str) -> Result<()> {
        let value = self.value_of(key)?.with_context(|| format!("{key} is not set in {}", self.path.display()))?;
        console::out(printable(value.as_str().unwrap_or(&value.to_string())) + "\n")
    }

    /// Prints every key with its explanation, as TOML. For a project's file, only the keys that it sets are printed.
    fn list(&self) -> Result<()> {
        let mut entries = Vec::new();
        for key @ SettingKey { name, .. } in keys() {
            let setting = match self.value_of(name)? {
                Some(value) if self.written(name)?.is_some() => format!("{name} = {value}"),
                Some(value) => format!("{name} = {value}  # default"),
                None if self.is_project_file => continue,
                None => format!("# {name} is not set"),
            };
            let comment = textwrap::indent(&textwrap::fill(key.meaning(), 78), "# ");
            entries.push(format!("{comment}\n{}\n", printable(&setting)));
        }
        console::out(joined(entries, "\n"))
    }

    /// A key's value in the file, or else its default. A project's file has no defaults, since the user's config stands
    /// behind it.
    fn value_of(&self, key: &str) -> Result<Option<Value>> {
        let is_without_jev = self.written("jev.enabled")?.and_then(|enabled| enabled.as_bool()) == Some(false);
        let default = || match key {
            _ if self.is_project_file => None,
            "routing.baseline" if is_without_jev => {
                Some(Policy::without_jev().baseline.value().as_ref()?.to_string().into())
            }
            _ => keys().find(|known| known.name == key)?.default.parse().ok(),
        };
        Ok(self.written(key)?.or_else(default))
    }

    /// A key's value as the file sets it, reformatted on one line with no comments.
    fn written(&self, key: &str) -> Result<Option<Value>> {
        let Some(Ok(value)) = self.file.get(key)?.cloned().map(Item::into_value) else { return Ok(None) };
        let plain: toml::Value = value.decorated("", "").to_string().parse()?;
        Ok(Some(plain.to_string().parse()?))
    }

    /// Sets a key to the first of the text's [`readings`] that the key allows, and saves the file. Returns a line that
    /// describes the change.
    fn set(&mut self, key: &str, text: &str) -> Result<String> {
        ensure!(
            !self.is_project_file || project::may_set(key),
            "a project may not set {key}, only verify.checks, privacy.deny, routing.* and budget.*; leave out --project to set it for yourself"
        );
        let before = self.written(key)?.map_or(String::new(), |value| format!(" (it was {value})"));
        let is_a_list = keys().any(|known| known.name == key && known.default.starts_with('['));
        let adds_to_privacy_rules = key == PRIVACY_KEY && !text.trim().starts_with('[');
        let candidates = if adds_to_privacy_rules { vec![self.rules_with(text)?] } else { readings(text.trim()) };
        // If every reading is refused, the most useful error is that of the first one with the key's own shape.
        let (mut error_in_shape, mut other_error) = (None, None);
        for value in candidates {
            self.file = TomlFile::open(&self.path)?;
            self.file.set(key, value.clone())?;
            match self.check() {
                Ok(()) => return self.save().map(|()| format!("{key} = {value}{before}, in {}", self.path.display())),
                Err(error) if value.is_array() == is_a_list => error_in_shape = error_in_shape.or(Some(error)),
                Err(error) => other_error = other_error.or(Some(error)),
            }
        }
        Err(error_in_shape
            .or(other_error)
            .unwrap_or_else(|| anyhow::anyhow!("{text:?} is not TOML; write a list as '[\"one\", \"two\"]'")))
    }

    /// Fails if the file, as edited so far, would not be read.
    fn check(&self) -> Result<()> {
        if self.is_project_file { self.file.check::<ProjectFile>() } else { self.file.check::<Config>() }
    }

    /// The file's privacy rules, with the typed paths added. To protect one more folder must not expose the others, so
    /// only a whole list replaces them.
    fn rules_with(&self, text: &str) -> Result<Value> {
        let mut rules = self.written(PRIVACY_KEY)?.and_then(|value| value.as_array().cloned()).unwrap_or_default();
        let here = Path::new(".").real_path()?;
        let here_in_project = match self.path.parent() {
            Some(folder) if self.is_project_file => here.strip_prefix(folder).ok(),
            _ => None,
        };
        let typed: Vec<&str> =
            if Path::new(text).exists() { vec![text] } else { text.split(',').map(str::trim).collect() };
        for rule in typed.into_iter().filter(|rule| !rule.is_empty()) {
            // A project's rules are relative to its file, but a typed path is relative to the current folder.
            let rule = match here_in_project {
                Some(folder) if Path::new(rule).exists() => folder.join(rule).to_string_lossy().into_owned(),
                _ => rule.to_owned(),
            };
            if rules.iter().all(|known| known.as_str() != Some(&rule)) {
                rules.push(rule);
            }
        }
        Ok(rules.into())
    }

    /// Removes a key, and saves the file. Returns a line that describes the change. A key that we do not know can be
    /// removed too, since it may be what is wrong with the file.
    fn unset(&mut self, typed: &str) -> Result<String> {
        let key = if self.file.get(typed)?.is_some() { typed.to_owned() } else { known_key(typed)? };
        if !self.file.unset(&key)? {
            return Ok(format!("{key} was not set in {}", self.path.display()));
        }
        self.save().map(|()| format!("{key} is no longer set in {}", self.path.display()))
    }

    /// Saves the file, even if other keys in it are wrong. A new project file is made readable by all, since it is for
    /// everyone who works on the project.
    fn save(&self) -> Result<()> {
        let is_new = !self.path.exists();
        self.file.save::<serde::de::IgnoredAny>()?;
        if is_new && self.is_project_file {
            files::set_mode(&self.path, 0o644)?;
        }
        Ok(())
    }
}

/// The values that a typed text could mean, the likeliest first. A shell strips the quotes from what is typed, so a
/// bare word may be a string or a list of one, and pairs with commas between them are a list.
fn readings(text: &str) -> Vec<Value> {
    let as_toml = text.parse::<Value>().ok();
    let parts: Vec<&str> = text.trim_matches(['[', ']']).split(',').map(str::trim).collect();
    if as_toml.is_none() && parts.len() > 1 && parts.iter().all(|part| Pair::typed(part).is_ok()) {
        return vec![Value::from_iter(parts)];
    }
    // A text that opens with `[` and a space may be a shell's test, such as `[ -f done ]`.
    let is_meant_as_toml = text.starts_with(['[', '{']) && !text.starts_with("[ ");
    let word = as_toml.as_ref().and_then(Value::as_str).unwrap_or(text);
    let mut readings = Vec::from_iter(as_toml.clone());
    if !is_meant_as_toml {
        readings.extend([Value::from(word), Value::from_iter([word])]);
    }
    readings
}
