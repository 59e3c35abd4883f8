//! Reads Codex's command line into an [`Invocation`], and keeps each of the user's arguments as it was.
//!
//! The lists of flags and subcommands are Codex's own. They are needed to tell a flag's value from a subcommand or a
//! prompt.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::overrides::Override;
use crate::platform::system::os_string;
use crate::terms::{Effort, Family, NotAPair, Pair};

/// Codex's flags that take a value.
#[rustfmt::skip]
pub const FLAGS_WITH_VALUE: &[&str] = &[
    "-c", "--config", "--enable", "--disable", "--remote", "--remote-auth-token-env", "--env",
    "-i", "--image", "-m", "--model", "--local-provider", "-p", "--profile", "-s", "--sandbox",
    "-C", "--cd", "--add-dir", "-a", "--ask-for-approval", "--thread-source",
    "--cyber-access-program", "--output-schema", "--color", "-o", "--output-last-message",
    "--base", "--commit", "--title", "--listen", "--code-mode-host", "--cloud-skills-snapshot",
];

/// Codex's flags that take no value.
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
const LASTING_FLAGS: &[&str] = &[
    "-c", "--config", "--enable", "--disable", "-p", "--profile", "-s", "--sandbox", "-C", "--cd", "--add-dir", "-a",
    "--ask-for-approval", "--approve-for-me", "--yolo", "--full-auto", "--dangerously-bypass-approvals-and-sandbox",
    "--search", "--skip-git-repo-check", "--trust", "--ignore-user-config", "--ignore-rules",
];

/// The flags with which this Codex process makes no model call to its usual upstream.
const ELSEWHERE_FLAGS: &[&str] = &["--oss", "--remote", "--cloud"];
/// The flags with which Codex only prints its help or its version.
const HELP_FLAGS: &[&str] = &["-h", "--help", "-V", "--version"];

/// The subcommands whose model calls we route.
pub const ROUTED_SUBCOMMANDS: &[&str] = &["exec", "e", "review", "resume", "fork", "app-server"];

/// The subcommands that have nothing for us to route, and that go straight to Codex.
#[rustfmt::skip]
pub const OTHER_SUBCOMMANDS: &[&str] = &[
    "agents", "login", "logout", "mcp", "mcp-server", "plugin", "remote-control",
    "completion", "update", "doctor", "sandbox", "debug", "queue", "archive", "delete",
    "migrate-rollouts", "migrate-nfs-db", "unarchive", "exec-server", "features", "help",
    "responses-api-proxy", "execpolicy", "stdio-to-uds",
];

/// A command line for Codex that we can route: the user's arguments, and what we understand of them.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    arguments: Vec<OsString>,
    /// The index just past the user's last `-c`, which is where ours go. Older versions of Codex keep the overrides of
    /// only one level of subcommand, so ours have to stand beside the user's.
    overrides_end: usize,
    /// The name of each flag that was given, as it was spelt.
    pub flags: Vec<String>,
    /// The flags, each followed by any value, that a command has to repeat to go on with the thread. Those that choose
    /// the model are left out.
    pub lasting_flags: Vec<String>,
    /// The features that `--disable` names.
    pub disabled_features: Vec<String>,
    pub interface: Interface,
    /// The first word, if it is no subcommand that we know: the TUI's prompt, or a subcommand newer than our list.
    pub first_word: Option<OsString>,
    /// The user's `-c` settings, in order.
    pub overrides: Vec<Override>,
    /// The config profile that `-p` names.
    pub profile: Option<String>,
    /// The folder that `-C` tells Codex to work in.
    pub directory: Option<PathBuf>,
    /// Where `exec` is to write the agent's last message.
    pub answer_file: Option<PathBuf>,
    /// The value of `-m`.
    model: Option<String>,
    /// The index of the argument that holds the value of `-m`.
    model_index: usize,
    /// The prompt, if the command line starts a new thread in `exec`.
    prompt: Option<String>,
    /// Whether a flag adds to the first request, or makes it another kind of call.
    alters_request: bool,
}

impl Invocation {
    /// Reads the arguments that are meant for Codex, or says why Codex should get them with no proxy.
    pub fn read(arguments: &[OsString]) -> Result<Self, DirectReason> {
        let mut invocation = Self { arguments: arguments.to_vec(), ..Self::default() };
        let (words, after_dashes) = invocation.read_flags(arguments)?;
        let word = |position: usize| words.get(position).and_then(|word| word.to_str());
        invocation.interface = match (word(0), word(1)) {
            (Some("exec" | "e"), Some("help")) => return Err(DirectReason::NothingToRoute),
            (Some("app-server"), _) => Interface::AppServer,
            (Some("review"), _) | (Some("exec" | "e"), Some("review")) => Interface::Review,
            (Some("exec" | "e"), _) => Interface::Exec,
            (Some("resume" | "fork"), _) => Interface::Tui,
            _ => {
                invocation.first_word = words.first().map(Into::into);
                Interface::Tui
            }
        };
        let continues_a_thread = matches!(word(1), Some("resume" | "fork"));
        let all_words: Vec<&OsString> = words.into_iter().chain(after_dashes).collect();
        if invocation.interface == Interface::Exec
            && !continues_a_thread
            && let [_exec, prompt] = all_words[..]
        {
            // The prompt `-` stands for stdin.
            invocation.prompt = prompt.to_str().filter(|prompt| *prompt != "-").map(Into::into);
        }
        Ok(invocation)
    }

    /// Notes every flag, and returns the other words: first those before any `--`, then all that follows it.
    fn read_flags<'a>(
        &mut self,
        arguments: &'a [OsString],
    ) -> Result<(Vec<&'a OsString>, &'a [OsString]), DirectReason> {
        let mut words: Vec<&OsString> = Vec::new();
        let mut next = 0;
        while let Some(argument) = arguments.get(next) {
            next += 1;
            if argument == "--" {
                break;
            }
            let is_under_app_server = words.first().is_some_and(|word| *word == "app-server");
            let Some((flag, attached)) = split_flag(argument) else {
                let is_other_subcommand = words.is_empty() && OTHER_SUBCOMMANDS.iter().any(|name| argument == name);
                if is_under_app_server || is_other_subcommand {
                    return Err(DirectReason::NothingToRoute);
                }
                words.push(argument);
                continue;
            };
            if HELP_FLAGS.contains(&flag.as_str()) {
                return Err(DirectReason::NothingToRoute);
            } else if ELSEWHERE_FLAGS.contains(&flag.as_str()) {
                let only_prints = arguments.iter().any(|given| HELP_FLAGS.iter().any(|flag| given == flag));
                return Err(if only_prints { DirectReason::NothingToRoute } else { DirectReason::Elsewhere });
            } else if SWITCHES.contains(&flag.as_str()) {
                self.note_switch(flag);
            } else if FLAGS_WITH_VALUE.contains(&flag.as_str()) {
                let value = match &attached {
                    Some(value) => value,
                    None => {
                        next += 1;
                        arguments.get(next - 1).ok_or(DirectReason::NothingToRoute)?
                    }
                };
                if flag == "--listen" && value != "stdio://" {
                    return Err(DirectReason::NothingToRoute);
                }
                self.note_value(&flag, value, next);
            } else if is_under_app_server && is_for_another_use(&flag) {
                return Err(DirectReason::NothingToRoute);
            } else {
                return Err(DirectReason::UnknownFlag(flag));
            }
        }
        Ok((words, &arguments[next..]))
    }

    fn note_switch(&mut self, switch: String) {
        if LASTING_FLAGS.contains(&switch.as_str()) {
            self.lasting_flags.push(switch.clone());
        }
        self.flags.push(switch);
    }

    /// Notes a flag and its value. `end` is the index just past the argument that holds the value.
    fn note_value(&mut self, flag: &str, value: &OsStr, end: usize) {
        self.flags.push(flag.into());
        let text = || value.to_string_lossy().into_owned();
        let setting = Override::parse(&text());
        let names_the_model =
            setting.as_ref().is_some_and(|given| matches!(&*given.key, "model" | "model_reasoning_effort"));
        if LASTING_FLAGS.contains(&flag) && !names_the_model {
            self.lasting_flags.extend([flag.into(), text()]);
        }
        match flag {
            "-c" | "--config" => {
                self.overrides.extend(setting);
                self.overrides_end = end;
            }
            "-m" | "--model" => {
                self.model = Some(text());
                self.model_index = end - 1;
            }
            "-i" | "--image" | "--thread-source" => self.alters_request = true,
            "--disable" => self.disabled_features.push(text()),
            "-p" | "--profile" => self.profile = Some(text()),
            "-o" | "--output-last-message" => self.answer_file = Some(value.into()),
            "-C" | "--cd" => self.directory = Some(value.into()),
            _ => {}
        }
    }

    /// The user's whole request, if the command line holds all of it: the prompt of a new `exec` thread, with no image
    /// and no `--thread-source`. The caller still has to rule out input on stdin.
    pub fn whole_request(&self) -> Option<&str> {
        if self.alters_request { None } else { self.prompt.as_deref() }
    }

    /// Whether a flag was given, in exactly this spelling.
    pub fn has(&self, switch: &str) -> bool {
        self.flags.iter().any(|given| given == switch)
    }

    /// The value that the user's last `-c` for a key gives it.
    pub fn overridden(&self, key: &str) -> Option<&toml::Value> {
        self.overrides.iter().rev().find_map(|given| given.value_at(key))
    }

    /// The model that the command line names. `-m` wins over `-c model=…`.
    pub fn named_model(&self) -> Option<&str> {
        self.model.as_deref().or_else(|| self.overridden("model")?.as_str())
    }

    /// The pair that `-m` names, if it is in our short form: a family alone, or a family or a model with an effort, as
    /// in `sol/low`. A family with an effort that we do not know is an error.
    pub fn short_model(&self) -> Result<Option<Pair>, NotAPair> {
        let Some(given) = self.model.as_deref() else { return Ok(None) };
        let family = given.split('/').next().and_then(|name| name.trim().parse::<Family>().ok());
        match family {
            Some(family) if !given.contains('/') => Ok(Some(Pair::new(family.to_string(), Effort::Unstated))),
            Some(_) => Pair::typed(given).map(Some),
            None => Ok(Pair::typed(given).ok()),
        }
    }

    /// The same command line, with the value of `-m` replaced by a pair that is spelt out for Codex: the model in `-m`,
    /// and the effort in a `-c`. The command line must have a `-m`; see [`Self::short_model`].
    pub fn with_model(mut self, pair: &Pair) -> Self {
        let is_attached = self.model.as_deref().is_some_and(|given| self.arguments[self.model_index] != *given);
        let flag = if is_attached { "--model=" } else { "" };
        self.arguments[self.model_index] = format!("{flag}{}", pair.model).into();
        let arguments = self.with(&[], Override::effort_of(pair).as_slice());
        Self::read(&arguments).unwrap_or(self)
    }

    pub fn names_an_effort(&self) -> bool {
        self.overridden("model_reasoning_effort").is_some()
    }

    /// The arguments to start Codex with: the user's, each as it was, with `root_switches` before them all and our
    /// `overrides` after the user's last.
    pub fn with(&self, root_switches: &[&str], overrides: &[Override]) -> Vec<OsString> {
        let (before, after) = self.arguments.split_at(self.overrides_end);
        let switches = root_switches.iter().map(OsString::from);
        let ours = overrides.iter().flat_map(Override::arguments);
        switches.chain(before.iter().cloned()).chain(ours).chain(after.iter().cloned()).collect()
    }
}

/// The way in which the user works with Codex in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interface {
    /// The interactive screen: plain `codex`, `codex resume` or `codex fork`.
    #[default]
    Tui,
    /// `codex exec`, which does one task and ends.
    Exec,
    /// `codex review` or `codex exec review`.
    Review,
    /// `codex app-server`, which serves an editor or a program on stdio.
    AppServer,
}

impl Interface {
    /// Whether Codex runs one task and ends, with no screen or client of its own.
    pub fn is_batch(self) -> bool {
        matches!(self, Self::Exec | Self::Review)
    }
}

/// Why a command line goes directly to Codex, with no proxy.
#[derive(Debug, PartialEq)]
pub enum DirectReason {
    /// The command is not one that we route: it prints help, is another subcommand, serves on another transport than
    /// stdio, or lacks a flag's value.
    NothingToRoute,
    /// Codex does a task, but not with a model that we can reach.
    Elsewhere,
    /// A flag is not in our lists. We cannot tell where its value ends, so nothing after it can be trusted.
    UnknownFlag(String),
}

/// Whether a flag of `app-server` is for another transport, or for a sign-in that runs no thread.
fn is_for_another_use(flag: &str) -> bool {
    ["--ws-", "--startup-", "--print-"].iter().any(|prefix| flag.starts_with(prefix))
}

/// Splits a flag into its name and any value that is attached, as in `--name=value`, `-nvalue` and `-n=value`. `None`
/// if the argument is no flag.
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

    fn read(line: &str) -> Result<Invocation, DirectReason> {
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
            assert_eq!(read(line).unwrap_err(), DirectReason::NothingToRoute, "{line}");
        }
        for rest in ["daemon start", "generate-ts --out x", "--listen=ws://127.0.0.1:1", "--ws-auth x", "--help"] {
            assert_eq!(read(&format!("app-server {rest}")).unwrap_err(), DirectReason::NothingToRoute, "{rest}");
        }
        for line in ["exec --oss x", "--remote=ws://h"] {
            assert_eq!(read(line).unwrap_err(), DirectReason::Elsewhere, "{line}");
        }
        assert_eq!(read("exec --new x").unwrap_err(), DirectReason::UnknownFlag("--new".into()));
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
