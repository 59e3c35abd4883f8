//! The [`World`] that a test runs in, with scratch homes, made-up keys and every URL on loopback, and the processes
//! that it starts.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Once, mpsc};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rustix::process::{Pid, Signal, kill_process};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::signal::unix::{SignalKind, signal};

use super::jev::{JEV_KEY, Jev};
use super::openai::{API_KEY, OpenAi};
use super::programs::{CURRENT_CODEX, build_folder, codex_folder, command_lines_with, route_codex};
use super::{PATIENCE, RUNTIME, records};

/// How Codex reaches the stand-in for OpenAI. With `Http`, the stand-in refuses WebSockets and Codex falls back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Http,
    WebSocket,
}

/// One test's own machine: a temporary folder with a project and homes for the user, Codex and route-codex, and the two
/// stand-ins.
///
/// Paths given to its methods are relative to that folder, which holds `project`, `home`, `codex`, `ours`, `tmp` and
/// `bin`. Dropping a world fails the test if the stand-in for OpenAI received a request that the real one would refuse.
pub struct World {
    pub openai: OpenAi,
    pub jev: Jev,
    /// The folder in which commands start.
    pub project: PathBuf,
    /// The whole environment of every command. Nothing is inherited from the test but the tail of `PATH`.
    pub environment: BTreeMap<String, OsString>,
    codex_config: toml::Table,
    root: TempDir,
}

impl World {
    /// A world with the current Codex, over a WebSocket.
    pub fn new() -> Self {
        Self::with(CURRENT_CODEX, Transport::WebSocket)
    }

    pub fn over(transport: Transport) -> Self {
        Self::with(CURRENT_CODEX, transport)
    }

    /// A world with this version of Codex, signed in with an API key, in a trusted repository with one commit.
    pub fn with(codex_version: &str, transport: Transport) -> Self {
        stop_passing_on_ignored_signals();
        let worlds = std::env::var_os("ROUTE_CODEX_TEST_WORLDS").map_or(build_folder().join("worlds"), PathBuf::from);
        fs::create_dir_all(&worlds).unwrap();
        let root = tempfile::Builder::new().prefix("w").tempdir_in(worlds.canonicalize().unwrap()).unwrap();
        let (openai, jev) = (OpenAi::start(), Jev::start());
        openai.state.lock().has_websocket = transport == Transport::WebSocket;
        let inherited = std::env::var_os("PATH").unwrap();
        let folders = [root.path().join("bin"), codex_folder(codex_version), route_codex().parent().unwrap().into()];
        let accounts = openai.listen_again();
        let mut world = Self {
            project: root.path().join("project"),
            openai,
            jev,
            environment: BTreeMap::new(),
            codex_config: toml::Table::new(),
            root,
        };
        for (name, folder) in [("HOME", "home"), ("TMPDIR", "tmp"), ("CODEX_HOME", "codex")] {
            fs::create_dir(world.path(folder)).unwrap();
            world.set(name, world.path(folder));
        }
        world.set("ROUTE_CODEX_HOME", world.path("ours"));
        world.set("PATH", std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&inherited))).unwrap());
        world.set("TYPESAFE_API_KEY", JEV_KEY);
        world.set("TYPESAFE_BASE_URL", format!("http://{}", world.jev.address));
        world.set("OPENROUTER_DECISIONS_URL", format!("http://{}/api/alpha/decisions", world.jev.address));
        world.set("CODEX_REFRESH_TOKEN_URL_OVERRIDE", format!("http://{accounts}/oauth/token"));
        for (name, value) in
            [("TERM", "xterm-256color"), ("SHELL", "/bin/sh"), ("TZ", "UTC"), ("GIT_CONFIG_NOSYSTEM", "1")]
        {
            world.set(name, value);
        }
        world.write("codex/auth.json", json!({"auth_mode": "apikey", "OPENAI_API_KEY": API_KEY}).to_string());
        // A `!command` runs in a login shell, which may set the path afresh.
        world.write(
            "home/.profile",
            format!("PATH={}", shlex::try_quote(world.environment["PATH"].to_str().unwrap()).unwrap()),
        );
        world.write("home/.gitconfig", include_str!("gitconfig"));
        world.configure_codex(&format!(
            r#"openai_base_url = "http://{}/v1"
               chatgpt_base_url = "http://{accounts}/backend-api/"
               check_for_update_on_startup = false
               cli_auth_credentials_store = "file"
               sandbox_mode = "workspace-write"
               sandbox_workspace_write.exclude_slash_tmp = true
               analytics.enabled = false
               feedback.enabled = false
               features = {{ plugins = false, apps = false, shell_snapshot = false }}
               tui = {{ animations = false, show_tooltips = false }}
               projects.{}.trust_level = "trusted""#,
            world.openai.address,
            json!(world.project),
        ));
        world.configure("");
        world.write("project/README.md", "A project.\n");
        world.shell("git init -q && git add . && git commit -qm start");
        world
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    /// Sets a variable for every later command.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.environment.insert(name.into(), value.into());
    }

    /// Writes a file, and any folders that lead to it.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes an executable shell script. One in `bin` comes first on the path.
    pub fn write_program(&self, relative: &str, script: &str) {
        // The copy is made by a shell, because a file that this process has had open for writing may be refused
        // as busy.
        self.write(&format!("{relative}.txt"), format!("#!/bin/sh\n{script}\n"));
        let path = shlex::try_quote(self.path(relative).to_str().unwrap()).unwrap().into_owned();
        self.shell(&format!("rm -f {path}; cp {path}.txt {path} && chmod +x {path}"));
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Replaces the config of route-codex with these dotted keys. Unless they set Jev's deadline, it is so long that a
    /// busy machine cannot make Jev time out.
    pub fn configure(&self, settings: &str) {
        let deadline = if settings.contains("deadline_ms") { "" } else { "jev.deadline_ms = 60000" };
        self.write("ours/config.toml", format!("{deadline}\n{settings}\n"));
    }

    /// Adds to Codex's config, replacing the top-level keys that are given again.
    pub fn configure_codex(&mut self, settings: &str) {
        self.codex_config.extend(settings.parse::<toml::Table>().unwrap());
        self.write("codex/config.toml", self.codex_config.to_string());
    }

    /// Signs Codex in with a ChatGPT plan, and returns the access token.
    pub fn sign_in_with_chatgpt(&mut self) -> String {
        self.sign_in_as("user")
    }

    /// Signs Codex in as one member of a ChatGPT workspace, and returns the access token.
    pub fn sign_in_as(&mut self, user: &str) -> String {
        let token = token_of(user, "first");
        let tokens =
            json!({"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "account"});
        self.write(
            "codex/auth.json",
            json!({"auth_mode": "chatgpt", "last_refresh": jiff::Timestamp::now(), "tokens": tokens}).to_string(),
        );
        self.configure_codex(&format!("openai_base_url = 'http://{}/backend-api/codex'", self.openai.address));
        self.openai.state.lock().accepted_tokens = vec![token.clone()];
        token
    }

    /// Gives Codex a provider of the user's own, which is the stand-in under another path, with its key in this
    /// variable.
    pub fn use_own_provider(&mut self, variable: &str, key: &str) {
        let url = format!("http://{}/gateway", self.openai.address);
        self.configure_codex(&format!(
            "model_provider = 'own'\nmodel_providers.own = {{ name = 'Own', base_url = '{url}', env_key = '{variable}', query_params = {{ v = '7' }} }}"
        ));
        self.set(variable, key);
        self.openai.state.lock().accepted_tokens = vec![key.into()];
    }

    /// A command for any program, in the project, with this world's environment and its output captured.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.environment).current_dir(&self.project);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts route-codex without waiting for it.
    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::of(self.command(route_codex()).args(arguments))
    }

    /// Runs route-codex to its end.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).finish()
    }

    /// Runs Codex to its end, without route-codex.
    pub fn run_plain(&self, arguments: &[&str]) -> Ran {
        // Codex is started by its full path, as route-codex is. A bare name is started by `fork`, which takes
        // longer as this process grows.
        let codex = which::which_in("codex", self.environment.get("PATH"), &self.project).unwrap();
        Running::of(self.command(codex).args(arguments)).finish()
    }

    /// Runs a shell script in the project, whether or not it succeeds.
    pub fn try_shell(&self, script: &str) -> Ran {
        Running::of(self.command("sh").args(["-c", script])).finish()
    }

    /// Runs a shell script in the project, expects it to succeed, and returns its standard output.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.try_shell(script).succeeded().stdout
    }

    /// Whether a process of this world has this text in its command line. Its home tells it from another world's.
    pub fn is_running(&self, text: &str) -> bool {
        let home = format!("HOME={}", self.path("home").display());
        command_lines_with(&home).iter().any(|line| line.contains(text))
    }

    /// The files under a folder that hold this text.
    pub fn files_holding(&self, folder: &Path, text: &str) -> Vec<PathBuf> {
        assert!(folder.is_dir(), "there is no {} to search", folder.display());
        let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let holds =
            |path: &PathBuf| fs::read(path).is_ok_and(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some());
        files.map(walkdir::DirEntry::into_path).filter(holds).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let violations = self.openai.state.lock().violations.clone();
            assert!(violations.is_empty(), "the upstream had to refuse: {violations:?}");
        }
    }
}

/// Lets children receive the signals that tests send, even if this process was started ignoring them.
///
/// Under `nohup` or in the background we ignore some, and every child would too. Catching one and doing nothing is the
/// same to us, but a child then starts with the default.
fn stop_passing_on_ignored_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let _runtime = RUNTIME.enter();
        for (name, kind) in [("HUP", SignalKind::hangup()), ("INT", SignalKind::interrupt())] {
            let is_ignored = Command::new("sh").args(["-c", &format!("kill -{name} $$")]).status().unwrap().success();
            if is_ignored {
                // The handler outlives its stream.
                drop(signal(kind).unwrap());
            }
        }
    });
}

/// A made-up ChatGPT access token for the usual user. The signature tells one such token from another.
pub fn chatgpt_token(signature: &str) -> String {
    token_of("user", signature)
}

/// A made-up ChatGPT access token for this member of the workspace.
pub fn token_of(user: &str, signature: &str) -> String {
    let account = json!({"chatgpt_plan_type": "pro", "chatgpt_account_id": "account", "chatgpt_user_id": user});
    let parts = [
        json!({"alg": "none"}),
        json!({"exp": 4_000_000_000_u64, "https://api.openai.com/auth": account}),
        json!(signature),
    ];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
}

/// A process that a test has started. It is killed if it is dropped unfinished.
pub struct Running {
    pub pid: u32,
    output: Option<mpsc::Receiver<Output>>,
}

impl Running {
    pub fn of(command: &mut Command) -> Self {
        Self::from(command.spawn().unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program())))
    }

    pub fn from(child: Child) -> Self {
        let (pid, (sender, output)) = (child.id(), mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        Self { pid, output: Some(output) }
    }

    pub fn signal(&self, signal: Signal) {
        send(self.pid, signal);
    }

    /// Waits for the process to end, and fails the test if that takes too long.
    #[track_caller]
    pub fn finish(mut self) -> Ran {
        let output = self.output.as_ref().unwrap().recv_timeout(PATIENCE * 2).expect("the program did not end");
        self.output = None;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.output.is_some() {
            self.signal(Signal::KILL);
        }
    }
}

/// Sends a signal to a process, which may have ended already.
pub fn send(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal);
}

/// What a finished process printed, and how it ended. Its assertions return it, so that they can be chained.
#[derive(Debug)]
pub struct Ran {
    /// The exit code, or `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.exited(0)
    }

    /// Whether this text is on either stream, however it is wrapped: each run of whitespace there counts as one space.
    pub fn has(&self, text: &str) -> bool {
        assert!(!text.contains(['\n', '\t']) && !text.contains("  "), "{text:?} can never match: use single spaces");
        [&self.stdout, &self.stderr]
            .iter()
            .any(|stream| stream.split_whitespace().collect::<Vec<_>>().join(" ").contains(text))
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.has(text), "{text:?} is not in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.has(text), "{text:?} is in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Standard output as raw JSON. Prefer [`Ran::record`], in which a misspelt key cannot pass for null.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// Standard output, read strictly as one of the [`records`].
    #[track_caller]
    pub fn record<Record: DeserializeOwned + Serialize>(&self) -> Record {
        records::read(&self.json())
    }
}
