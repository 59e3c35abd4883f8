//! The TUI's status line, which an MCP server on stdio can draw in place of Codex's own.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::launch::overrides::Override;
use super::mcp::McpMessage;
use crate::platform::text::{joined, printable};
use crate::terms::ThreadId;

pub const FEATURE: &str = "tui_extensions_statusline";
const SERVER: &str = "route_codex_footer";
const TOOL: &str = "footer";
const RESOURCE: &str = "ui://route-codex/footer";
const STATE_KEY: &str = "com.openai/codex-statusline-state";

/// Makes this command the status line's provider, for one run.
pub fn inject(program: &str, arguments: &[&str]) -> Vec<Override> {
    vec![
        Override::new(&format!("features.{FEATURE}"), true),
        Override::named("mcp_servers", SERVER, "command", program),
        Override::named("mcp_servers", SERVER, "args", arguments.to_vec()),
        Override::new("tui.status_line_provider.server", SERVER),
        Override::new("tui.status_line_provider.tool", TOOL),
    ]
}

/// The thread that is on screen.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ShownThread {
    pub id: ThreadId,
    name: Option<String>,
    agent: Agent,
    model: ShownModel,
    workspace: Workspace,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agent {
    state: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownModel {
    display_name: String,
    reasoning_level: Option<String>,
    service_tier_display_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Workspace {
    cwd: PathBuf,
}

impl ShownThread {
    pub fn is_idle(&self) -> bool {
        self.agent.state == "ready"
    }

    /// What Codex's default status line shows, each part with its colour.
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

/// The reply to one message, if it takes any. `addition` gives what to show beside Codex's usual line.
pub fn answer(
    message: &McpMessage,
    home: Option<&Path>,
    addition: impl FnOnce(&ShownThread) -> Option<String>,
) -> Option<Value> {
    message.id.as_ref()?;
    if message.method != "resources/read" {
        return Some(message.routine_reply(json!({"tools": {}, "resources": {}}), &[tool()]));
    }
    let tree = ShownThread::deserialize(&message.params["_meta"][STATE_KEY]["thread"]).ok().map(|thread| {
        let addition = addition(&thread);
        tree(&thread.usual_parts(home), addition.as_deref())
    });
    let content = json!({"uri": RESOURCE, "mimeType": "application/json", "text": json!(tree).to_string()});
    Some(message.reply(json!({"contents": [content]})))
}

/// Being visible to the app alone keeps the server out of the model's prompt.
fn tool() -> Value {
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

/// On a narrow screen, the addition moves to a line of its own.
fn tree(usual: &[(&str, String)], addition: Option<&str>) -> Value {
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
        let tree: Value = serde_json::from_str(reply["result"]["contents"][0]["text"].as_str().unwrap()).unwrap();
        tree["children"].as_array().into_iter().flatten().map(text).collect()
    }

    #[test]
    fn the_usual_line_is_kept_with_or_without_an_addition() {
        let fast = json!({"display_name": "Astra", "service_tier_display_name": "Fast"});
        let low = json!({"display_name": "Astra", "reasoning_level": "low"});
        let thread = |model, cwd, name| json!({"model": model, "workspace": {"cwd": cwd}, "name": name});
        assert_eq!(shown(thread(&fast, "/home/a/p", None), None), ["Astra default fast · ~/p"]);
        assert_eq!(shown(thread(&low, "/home/a", Some("Title")), Some("ours")), ["Astra low · ~ · Title", "ours"]);
        assert_eq!(shown(thread(&low, "/home/ab", None), None), ["Astra low · /home/ab"]);
        assert!(!shown(thread(&low, "/p", Some("\x1b[2J")), None)[0].contains('\x1b'));
    }

    #[test]
    fn a_read_that_names_no_thread_gets_an_empty_footer() {
        assert_eq!(shown(Value::Null, Some("ours")), [""; 0]);
    }
}
