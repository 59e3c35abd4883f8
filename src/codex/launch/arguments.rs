//! Reading Codex's command line without changing it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::overrides::Override;
use crate::platform::system::os_string;
use crate::terms::{Effort, Family, NotAPair, Pair};

#[rustfmt::skip]
pub const FLAGS_WITH_VALUE: &[&str] = &[
    "-c", "--config", "--enable", "--disable", "--remote", "--remote-auth-token-env", "--env",
    "-i", "--image", "-m", "--model", "--local-provider", "-p", "--profile", "-s", "--sandbox",
    "-C", "--cd", "--add-dir", "-a", "--ask-for-approval", "--thread-source",
    "--cyber-access-program", "--output-schema", "--color", "-o", "--output-last-message",
    "--base", "--commit", "--title", "--listen", "--code-mode-host", "--cloud-skills-snapshot",
];

#[rustfmt::skip]
pub const SWITCHES: &[&str] = &[
    "--strict-config", "--cloud", "--oss", "--approve-for-me", "--yolo", "--full-auto",
    "--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust", "--worktree",
    "--search", "--no-alt-screen", "--no-daemon", "--skip-git-repo-check", "--trust",
    "--ephemeral", "--ignore-user-config", "--ignore-rules", "--json", "--experimental-json",
    "--last", "--all", "--include-non-interactive", "--uncommitted", "-h", "--help", "-V",
    "--version", "--stdio", "--analytics-default-enabled",
];

/// The flags that say how a thread runs, which a command that goes on with it has to repeat.
#[rustfmt::skip]
const LASTING: &[&str] = &[
    "-c", "--config", "--enable", "--disable", "-p", "--profile", "-s", "--sandbox", "-C", "--cd", "--add-dir", "-a",
    "--ask-for-approval", "--approve-for-me", "--yolo", "--full-auto", "--dangerously-bypass-approvals-and-sandbox",
    "--search", "--skip-git-repo-check", "--trust", "--ignore-user-config", "--ignore-rules",
];

/// With one of these, Codex makes no model call from this process to its usual upstream.
const ELSEWHERE: &[&str] = &["--oss", "--remote", "--cloud"];
const ONLY_PRINTS: &[&str] = &["-h", "--help", "-V", "--version"];

pub const ROUTED_SUBCOMMANDS: &[&str] = &["exec", "e", "review", "resume", "fork", "app-server"];

#[rustfmt::skip]
pub const OTHER_SUBCOMMANDS: &[&str] = &[
    "agents", "login", "logout", "mcp", "mcp-server", "plugin", "remote-control",
    "completion", "update", "doctor", "sandbox", "debug", "queue", "archive", "delete",
    "migrate-rollouts", "migrate-nfs-db", "unarchive", "exec-server", "features", "help",
    "responses-api-proxy", "execpolicy", "stdio-to-uds",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interface {
    #[default]
    Tui,
    Exec,
    Review,
    /// Codex serves an editor or a program, on stdio.
    AppServer,
}

impl Interface {
    /// Whether it runs one task and ends, with no screen or client of its own.
    pub fn is_batch(self) -> bool {
        matches!(self, Self::Exec | Self::Review)
    }
}

/// Why Codex gets a command line with no proxy.
#[derive(Debug, PartialEq)]
pub enum Direct {
    NothingToRoute,
    /// Codex does a task, but not with a model that we can reach.
    Elsewhere,
    /// We cannot tell where its value ends, so nothing after it can be trusted.
    UnknownFlag(String),
}

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    arguments: Vec<OsString>,
    /// Just past the user's last `-c`. Older versions keep the overrides of one level only.
    overrides_end: usize,
    /// The name of each, as it was spelt.
    pub flags: Vec<String>,
    /// The words of those that say how a thread runs, apart from its model.
    pub lasting_flags: Vec<String>,
    pub disabled_features: Vec<String>,
    pub interface: Interface,
    /// The TUI's prompt, unless it is a subcommand newer than our list.
    pub first_word: Option<OsString>,
    pub overrides: Vec<Override>,
    pub profile: Option<String>,
    pub directory: Option<PathBuf>,
    /// Where `exec` is to write the agent's last message.
    pub answer_file: Option<PathBuf>,
    model: Option<String>,
    /// The place of the argument that holds it.
    model_at: usize,
    /// The prompt, if the command line starts a new thread in `exec`.
    prompt: Option<String>,
    /// A flag adds to the request, or makes it another kind of call.
    alters_request: bool,
}

impl Invocation {
    pub fn read(arguments: &[OsString]) -> Result<Self, Direct> {
        let mut invocation = Self { arguments: arguments.to_vec(), ..Self::default() };
        let mut words: Vec<&OsStr> = Vec::new();
        let mut index = 0;
        while let Some(argument) = arguments.get(index) {
            index += 1;
            if argument == "--" {
                break;
            }
            let Some((flag, attached)) = split_flag(argument) else {
                let is_under_app_server = words.first().is_some_and(|word| *word == "app-server");
                if is_under_app_server || (words.is_empty() && OTHER_SUBCOMMANDS.iter().any(|name| argument == name)) {
                    return Err(Direct::NothingToRoute);
                }
                words.push(argument);
                continue;
            };
            if ONLY_PRINTS.contains(&flag.as_str()) {
                return Err(Direct::NothingToRoute);
            } else if ELSEWHERE.contains(&flag.as_str()) {
                let only_prints = arguments.iter().any(|given| ONLY_PRINTS.iter().any(|flag| given == flag));
                return Err(if only_prints { Direct::NothingToRoute } else { Direct::Elsewhere });
            } else if SWITCHES.contains(&flag.as_str()) {
                invocation.lasting_flags.extend(LASTING.contains(&flag.as_str()).then(|| flag.clone()));
                invocation.flags.push(flag);
            } else if FLAGS_WITH_VALUE.contains(&flag.as_str()) {
                let value = attached.as_deref().or_else(|| arguments.get(index).map(OsString::as_os_str));
                index += usize::from(attached.is_none());
                let value = value.filter(|value| flag != "--listen" || *value == "stdio://");
                invocation.note(&flag, value.ok_or(Direct::NothingToRoute)?, index);
            } else if words.first().is_some_and(|word| *word == "app-server") && is_for_another_use(&flag) {
                return Err(Direct::NothingToRoute);
            } else {
                return Err(Direct::UnknownFlag(flag));
            }
        }
        let word = |position: usize| words.get(position).and_then(|word| word.to_str());
        invocation.interface = match (word(0), word(1)) {
            (Some("exec" | "e"), Some("help")) => return Err(Direct::NothingToRoute),
            (Some("app-server"), _) => Interface::AppServer,
            (Some("review"), _) | (Some("exec" | "e"), Some("review")) => Interface::Review,
            (Some("exec" | "e"), _) => Interface::Exec,
            (Some("resume" | "fork"), _) => Interface::Tui,
            _ => {
                invocation.first_word = words.first().map(Into::into);
                Interface::Tui
            }
        };
        let is_subcommand = matches!(word(1), Some("resume" | "fork"));
        words.extend(arguments.iter().skip(index).map(OsString::as_os_str));
        if let (Interface::Exec, [_, prompt], false) = (invocation.interface, &words[..], is_subcommand) {
            invocation.prompt = prompt.to_str().filter(|prompt| *prompt != "-").map(Into::into);
        }
        Ok(invocation)
    }

    fn note(&mut self, flag: &str, value: &OsStr, end: usize) {
        self.flags.push(flag.into());
        let text = || value.to_string_lossy().into_owned();
        let names_the_model =
            Override::parse(&text()).is_some_and(|given| matches!(&*given.key, "model" | "model_reasoning_effort"));
        if LASTING.contains(&flag) && !names_the_model {
            self.lasting_flags.extend([flag.into(), text()]);
        }
        match flag {
            "-c" | "--config" => {
                self.overrides.extend(Override::parse(&text()));
                self.overrides_end = end;
            }
            "-m" | "--model" => (self.model, self.model_at) = (Some(text()), end - 1),
            "-i" | "--image" | "--thread-source" => self.alters_request = true,
            "--disable" => self.disabled_features.push(text()),
            "-p" | "--profile" => self.profile = Some(text()),
            "-o" | "--output-last-message" => self.answer_file = Some(value.into()),
            "-C" | "--cd" => self.directory = Some(value.into()),
            _ => {}
        }
    }

    /// The first call's request, if the command line holds all of it.
    pub fn whole_request(&self) -> Option<&str> {
        self.prompt.as_deref().filter(|_| !self.alters_request)
    }

    pub fn has(&self, switch: &str) -> bool {
        self.flags.iter().any(|given| given == switch)
    }

    pub fn overridden(&self, key: &str) -> Option<&toml::Value> {
        self.overrides.iter().rev().find_map(|given| given.value_at(key))
    }

    pub fn named_model(&self) -> Option<&str> {
        self.model.as_deref().or_else(|| self.overridden("model")?.as_str())
    }

    /// What `-m` names, if it is in our short form: a family or a model with an effort, or a family alone.
    pub fn short_model(&self) -> Result<Option<Pair>, NotAPair> {
        let Some(given) = self.model.as_deref() else { return Ok(None) };
        let family = given.split('/').next().and_then(|name| name.trim().parse::<Family>().ok());
        match family {
            Some(family) if !given.contains('/') => Ok(Some(Pair::new(family.to_string(), Effort::Unstated))),
            Some(_) => Pair::typed(given).map(Some),
            None => Ok(Pair::typed(given).ok()),
        }
    }

    /// The same command line, with that spelt out for Codex.
    pub fn with_model(mut self, pair: &Pair) -> Self {
        let is_attached = self.model.as_deref().is_some_and(|given| self.arguments[self.model_at] != *given);
        self.arguments[self.model_at] = format!("{}{}", if is_attached { "--model=" } else { "" }, pair.model).into();
        Self::read(&self.with(&[], &Vec::from_iter(Override::effort_of(pair)))).unwrap_or(self)
    }

    pub fn names_an_effort(&self) -> bool {
        self.overridden("model_reasoning_effort").is_some()
    }

    /// The user's arguments, each as it was, with ours among them.
    pub fn with(&self, root_switches: &[&str], overrides: &[Override]) -> Vec<OsString> {
        let (before, after) = self.arguments.split_at(self.overrides_end);
        let switches = root_switches.iter().map(OsString::from);
        let ours = overrides.iter().flat_map(Override::arguments);
        switches.chain(before.iter().cloned()).chain(ours).chain(after.iter().cloned()).collect()
    }
}

/// A flag of `app-server` for another transport, or for a sign-in that runs no thread.
fn is_for_another_use(flag: &str) -> bool {
    ["--ws-", "--startup-", "--print-"].iter().any(|prefix| flag.starts_with(prefix))
}

/// `--name=value`, `-nvalue` and `-n=value` carry their values with them.
fn split_flag(argument: &OsStr) -> Option<(String, Option<OsString>)> {
    let bytes = argument.as_encoded_bytes();
    let name_end = match bytes {
        [b'-', b'-', ..] => bytes.iter().position(|&byte| byte == b'=').unwrap_or(bytes.len()),
        [b'-', _, ..] => 2,
        _ => return None,
    };
    let (name, rest) = bytes.split_at(name_end);
    let value = (!rest.is_empty()).then(|| os_string(rest.strip_prefix(b"=").unwrap_or(rest)));
    Some((String::from_utf8_lossy(name).into_owned(), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Invocation, Direct> {
        Invocation::read(&line.split_whitespace().map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn finds_the_interface_behind_flags_and_their_values() {
        for (line, interface) in [
            ("", Interface::Tui),
            ("-p exec hello", Interface::Tui),
            ("-- exec", Interface::Tui),
            ("resume --last", Interface::Tui),
            ("-C login e hello", Interface::Exec),
            ("exec resume --last login", Interface::Exec),
            ("exec --json review", Interface::Review),
            ("review --base main", Interface::Review),
            ("app-server --listen stdio://", Interface::AppServer),
            ("-c a=1 app-server --analytics-default-enabled -c b=2", Interface::AppServer),
        ] {
            assert_eq!(read(line).unwrap().interface, interface, "{line}");
        }
    }

    #[test]
    fn steps_aside_when_there_is_nothing_to_route() {
        for line in ["login --with-api-key", "-c a=1 mcp list", "exec --oss -h", "exec -h"] {
            assert_eq!(read(line).unwrap_err(), Direct::NothingToRoute, "{line}");
        }
        for rest in ["daemon start", "generate-ts --out x", "--listen=ws://127.0.0.1:1", "--ws-auth x", "--help"] {
            assert_eq!(read(&format!("app-server {rest}")).unwrap_err(), Direct::NothingToRoute, "{rest}");
        }
        for line in ["exec --oss x", "--remote=ws://h"] {
            assert_eq!(read(line).unwrap_err(), Direct::Elsewhere, "{line}");
        }
        assert_eq!(read("exec --new x").unwrap_err(), Direct::UnknownFlag("--new".into()));
    }

    #[test]
    fn only_a_new_exec_thread_with_a_plain_prompt_shows_its_whole_request() {
        for line in ["exec hi", "-C d e --json hi", "exec -- hi"] {
            assert_eq!(read(line).unwrap().whole_request(), Some("hi"), "{line}");
        }
        for line in
            ["hi", "exec", "exec -", "exec resume --last", "exec resume -- hi", "exec review", "exec -i a.png hi"]
        {
            assert_eq!(read(line).unwrap().whole_request(), None, "{line}");
        }
    }

    #[test]
    fn reads_every_spelling_of_a_named_model() {
        for line in ["-m a", "-ma", "-m=a", "--model=a", "exec -c model=a", "-cmodel='a'", "-m a -c model=b"] {
            assert_eq!(read(line).unwrap().named_model(), Some("a"), "{line}");
        }
    }

    #[test]
    fn our_overrides_follow_the_users_last() {
        let ours = [Override::new("k", 1)];
        let launched = |line| read(line).unwrap().with(&[], &ours).join(OsStr::new(" "));
        assert_eq!(launched("exec hi"), "-c k=1 exec hi");
        assert_eq!(launched("-c a=1 exec -c b=2 hi -- -c"), "-c a=1 exec -c b=2 -c k=1 hi -- -c");
    }
}
