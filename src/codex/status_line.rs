//! Draws the TUI's status line, which we call the footer.
//!
//! Codex lets an MCP server on stdio draw that line in place of its own. [`inject`] names ours, and Codex then reads a
//! resource from it every second. [`answer`] redraws what Codex would have shown, and adds our text.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::launch::overrides::Override;
use super::mcp::McpMessage;
use crate::platform::text::{joined, printable};
use crate::terms::ThreadId;

/// The feature of Codex's that lets a server draw the status line.
pub const FEATURE: &str = "tui_extensions_statusline";
const SERVER: &str = "route_codex_footer";
const TOOL: &str = "footer";
const RESOURCE: &str = "ui://route-codex/footer";
/// The key in a request's `_meta` under which Codex describes what is on screen.
const STATE_KEY: &str = "com.openai/codex-statusline-state";

/// The overrides that make a program, with its arguments, the provider of the status line for one run.
pub fn inject(program: &str, arguments: &[&str]) -> Vec<Override> {
    vec![
        Override::new(&format!("features.{FEATURE}"), true),
        Override::named("mcp_servers", SERVER, "command", program),
        Override::named("mcp_servers", SERVER, "args", arguments.to_vec()),
        Override::new("tui.status_line_provider.server", SERVER),
        Override::new("tui.status_line_provider.tool", TOOL),
    ]
}

/// The server's reply to one message, or `None` for a notification. `addition` gives the text to show beside Codex's
/// usual line, and `home` is the user's home folder, which is shown as `~`.
pub fn answer(
    message: &McpMessage,
    home: Option<&Path>,
    addition: impl FnOnce(&ShownThread) -> Option<String>,
) -> Option<Value> {
    // A notification has no id, and takes no reply.
    message.id.as_ref()?;
    if message.method != "resources/read" {
        return Some(message.routine_reply(json!({"tools": {}, "resources": {}}), &[tool_definition()]));
    }
    let layout = ShownThread::deserialize(&message.params["_meta"][STATE_KEY]["thread"]).ok().map(|thread| {
        let addition = addition(&thread);
        layout(&thread.usual_parts(home), addition.as_deref())
    });
    let content = json!({"uri": RESOURCE, "mimeType": "application/json", "text": json!(layout).to_string()});
    Some(message.reply(json!({"contents": [content]})))
}

/// The thread that is on screen, as Codex describes it each time that it asks for the status line.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ShownThread {
    pub id: ThreadId,
    name: Option<String>,
    agent: ShownAgent,
    model: ShownModel,
    workspace: ShownWorkspace,
}

impl ShownThread {
    /// Whether the agent is waiting for the user.
    pub fn is_idle(&self) -> bool {
        self.agent.state == "ready"
    }

    /// The parts of Codex's default status line, each as the name of its colour and its text.
    fn usual_parts(&self, home: Option<&Path>) -> Vec<(&'static str, String)> {
        let ShownModel { display_name, reasoning_level, service_tier_display_name } = &self.model;
        let effort = reasoning_level.clone().unwrap_or_else(|| "default".into());
        let tier = service_tier_display_name.as_ref().map(|tier| tier.to_lowercase());
        let model = joined([Some(display_name.clone()), Some(effort), tier].into_iter().flatten(), " ");
        let folder = match home.and_then(|home| self.workspace.cwd.strip_prefix(home).ok()) {
            Some(below) => Path::new("~").iter().chain(below).collect(),
            None => self.workspace.cwd.clone(),
        };
        let parts = [
            ("status-model", model),
            ("status-path", folder.display().to_string()),
            ("status-thread", self.name.clone().unwrap_or_default()),
        ];
        parts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}

/// What the agent of a [`ShownThread`] is doing.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownAgent {
    /// This is `ready` while the agent waits for the user. No other value matters to us.
    state: String,
}

/// The model of a [`ShownThread`], in the words of Codex's own status line.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownModel {
    display_name: String,
    reasoning_level: Option<String>,
    service_tier_display_name: Option<String>,
}

/// Where a [`ShownThread`] works.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownWorkspace {
    cwd: PathBuf,
}

/// The tool that tells Codex which resource holds the status line. It is visible to the app alone, which keeps the
/// server out of the model's prompt.
fn tool_definition() -> Value {
    json!({
        "name": TOOL,
        "title": "route-codex",
        "inputSchema": {"type": "object"},
        "_meta": {
            "ui": {"visibility": ["app"]},
            "openai/ui": {"entrypoints": [{"type": "statusline", "resourceUri": RESOURCE}]},
        },
    })
}

/// The status line as a tree of Codex's UI elements. On a narrow screen, the addition moves to a line of its own.
fn layout(usual: &[(&str, String)], addition: Option<&str>) -> Value {
    let coloured =
        |colour: &str, text: &str| json!({"type": "text", "props": {"color": colour}, "children": [printable(text)]});
    let line = |children: Vec<Value>| json!({"type": "text", "props": {"maxLines": 1}, "children": children});
    let separated = usual.iter().flat_map(|(colour, text)| [json!(" · "), coloured(colour, text)]);
    let mut lines = vec![line(separated.skip(1).collect())];
    lines.extend(addition.map(|text| coloured("status-usage", text)));
    json!({"type": "row", "props": {"gap": 3, "rowGap": 0, "wrap": "wrap"}, "children": lines})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(thread: Value, addition: Option<&str>) -> Vec<String> {
        fn text(node: &Value) -> String {
            let children = || node["children"].as_array().unwrap().iter().map(text).collect();
            node.as_str().map_or_else(children, Into::into)
        }
        let read = json!({"id": 1, "method": "resources/read", "params": {"_meta": {STATE_KEY: {"thread": thread}}}});
        let message = serde_json::from_value(read).unwrap();
        let reply = answer(&message, Some(Path::new("/home/a")), |_| addition.map(Into::into)).unwrap();
        let layout: Value = serde_json::from_str(reply["result"]["contents"][0]["text"].as_str().unwrap()).unwrap();
        layout["children"].as_array().into_iter().flatten().map(text).collect()
    }

    #[test]
    fn the_usual_line_is_kept_with_or_without_an_addition() {
        let fast = json!({"display_name": "Astra", "service_tier_display_name": "Fast"});
        let low = json!({"display_name": "Astra", "reasoning_level": "low"});
        let thread = |model, cwd, name| json!({"model": model, "workspace": {"cwd": cwd}, "name": name});
        assert_eq!(shown(thread(&fast, "/home/a/p", None), None), ["Astra default fast · ~/p"]);
        assert_eq!(shown(thread(&low, "/home/a", Some("Title")), Some("ours")), ["Astra low · ~ · Title", "ours"]);
        assert_eq!(shown(thread(&low, "/home/ab", None), None), ["Astra low · /home/ab"]);
    }

    #[test]
    fn a_threads_name_cannot_send_escapes_to_the_terminal() {
        let line = &shown(json!({"name": "Title\x1b[2J"}), None)[0];
        assert!(line.contains("Title"), "{line:?}");
        assert!(!line.contains('\x1b'), "{line:?}");
    }

    #[test]
    fn a_read_that_names_no_thread_gets_an_empty_footer() {
        assert_eq!(shown(Value::Null, Some("ours")), [""; 0]);
    }
}
