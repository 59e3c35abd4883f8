//! A run whose Codex only waits, so that the proxy can be spoken to directly.

use serde_json::{Value, json};

use super::openai::API_KEY;
use super::programs::{CURRENT_CODEX, codex_folder, eventually};
use super::world::{Running, World};

/// A running route-codex whose Codex does nothing, so that a test can send requests in its place.
pub struct BareProxy {
    /// The base URL that Codex was given, with its secret path.
    pub url: String,
    /// The command line that Codex was given, an argument to a line.
    pub arguments: String,
    pub running: Running,
}

impl World {
    /// Puts a script before the real Codex on the path. The script finds that in `$REAL`.
    pub fn wrap_codex(&self, script: &str) {
        let real = codex_folder(CURRENT_CODEX).join("codex");
        self.write_program(
            "bin/codex",
            &format!("REAL={}\n{script}\nexec \"$REAL\" \"$@\"", shlex::try_quote(real.to_str().unwrap()).unwrap()),
        );
    }

    /// Starts route-codex with these flags and a Codex that only waits, and returns once the proxy listens.
    pub fn bare_proxy(&self, flags: &[&str]) -> BareProxy {
        self.wrap_codex(r#"case "$*" in *openai_base_url*) printf '%s\n' "$@" >../partial; mv ../partial ../arguments; exec sleep 3000;; esac"#);
        let running = self.start(&[flags, &["exec", "-"]].concat());
        eventually("Codex is started", || self.path("arguments").exists());
        let arguments = self.read("arguments");
        std::fs::remove_file(self.path("arguments")).unwrap();
        BareProxy { url: proxy_url_in(&arguments), arguments, running }
    }
}

/// Finds the proxy's base URL in Codex's command line, which is given an argument to a line.
pub fn proxy_url_in(arguments: &str) -> String {
    arguments.lines().find_map(|line| line.strip_prefix("openai_base_url=")).unwrap().trim_matches('"').to_owned()
}

impl BareProxy {
    /// A model call with this body, not yet sent.
    pub fn post(&self, client: &reqwest::Client, body: impl Into<reqwest::Body>) -> reqwest::RequestBuilder {
        client.post(format!("{}/responses", self.url)).bearer_auth(API_KEY).body(body)
    }

    /// The proxy's `HOST:PORT`.
    pub fn authority(&self) -> &str {
        self.url.split('/').nth(2).unwrap()
    }

    /// The address at which route-codex serves its Stop hook, and the hook's secret.
    pub fn hook(&self) -> (&str, &str) {
        let command = self.arguments.split_once("stop-hook ").unwrap().1;
        let mut words = command.split([' ', '"']).map(|word| word.trim_matches('\''));
        (words.next().unwrap(), words.next().unwrap())
    }

    /// A figure in kB from the kernel's account of the wrapper, such as `VmHWM`.
    pub fn memory(&self, figure: &str) -> usize {
        memory(self.running.pid, figure)
    }
}

/// A figure in kB from a process's `/proc` status. Where there is no `/proc`, its present size stands in for every
/// figure.
pub fn memory(pid: u32, figure: &str) -> usize {
    let Ok(status) = std::fs::read_to_string(format!("/proc/{pid}/status")) else {
        let listed = std::process::Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output().unwrap();
        return String::from_utf8_lossy(&listed.stdout).trim().parse().unwrap();
    };
    status
        .lines()
        .find_map(|line| line.strip_prefix(figure))
        .unwrap()
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap()
}

/// An HTTP client that ignores the machine's proxy variables.
pub fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// A call of a user's turn, shaped as Codex shapes it.
pub fn turn_request(input: &[Value]) -> Value {
    turn_request_in("thread", "turn", input)
}

/// A call like [`turn_request`], of this thread and turn.
pub fn turn_request_in(thread: &str, turn: &str, input: &[Value]) -> Value {
    let metadata = json!({"request_kind": "turn", "thread_source": "user", "thread_id": thread, "turn_id": turn, "model": "gpt-6.3-astra", "reasoning_effort": "low"});
    json!({
        "model": "gpt-6.3-astra", "stream": true, "input": input, "reasoning": {"effort": "low"},
        "client_metadata": {"x-codex-turn-metadata": metadata.to_string()},
    })
}

/// An item of input in which the user says this text.
pub fn user_says(text: &str) -> Value {
    json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]})
}

/// An input of about this many bytes: tool steps of about 4 kB each, and then a request.
pub fn history(bytes: usize) -> Vec<Value> {
    let printed = "src/parser.rs:120:    let token = self.next(\"expression\")?;\n".repeat(36);
    let step = |number: usize| {
        let id = format!("call_{number}");
        [
            json!({"type": "reasoning", "summary": [], "encrypted_content": format!("{number:0>1200}")}),
            json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": "text(await tools.exec_command({cmd: 'rg token'}))"}),
            tool_result(&id, &printed),
        ]
    };
    let size = json!(step(0)).to_string().len();
    (0..bytes / size).flat_map(step).chain([user_says("Find why the parser loops.")]).collect()
}

/// An item of input with the output of a script whose command succeeded.
pub fn tool_result(call_id: &str, printed: &str) -> Value {
    let parts = [
        "Script completed\nWall time 0.1 seconds\nOutput:\n".into(),
        json!({"exit_code": 0, "output": printed}).to_string(),
    ];
    json!({"type": "custom_tool_call_output", "call_id": call_id, "output": parts.map(|text| json!({"type": "input_text", "text": text}))})
}
