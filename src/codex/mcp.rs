//! As much of the Model Context Protocol as it takes to serve Codex.

use serde::Deserialize;
use serde_json::{Value, json};

/// The versions that we speak, newest first.
pub const VERSIONS: [&str; 2] = ["2025-11-25", "2025-06-18"];

/// A request, or a notification if it has no id.
#[derive(Deserialize)]
pub struct McpMessage {
    pub id: Option<Value>,
    pub method: String,
    #[serde(default)]
    pub params: Value,
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "title_case")]
pub enum McpError {
    MethodNotFound = -32601,
    InvalidParams = -32602,
}

impl McpMessage {
    pub fn reply(&self, result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "result": result})
    }

    pub fn refusal(&self, error: McpError) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "error": {"code": error as i32, "message": error.to_string()}})
    }

    /// The reply to any request that a server with these capabilities and tools has no answer of its own to.
    pub fn routine_reply(&self, capabilities: Value, tools: &[Value]) -> Value {
        match self.method.as_str() {
            "initialize" => {
                let asked_for = VERSIONS.into_iter().find(|version| self.params["protocolVersion"] == *version);
                self.reply(json!({
                    "protocolVersion": asked_for.unwrap_or(VERSIONS[0]),
                    "capabilities": capabilities,
                    "serverInfo": {"name": "route-codex", "version": env!("CARGO_PKG_VERSION")},
                }))
            }
            "ping" => self.reply(json!({})),
            "tools/list" => self.reply(json!({"tools": tools})),
            "resources/list" => self.reply(json!({"resources": []})),
            "resources/templates/list" => self.reply(json!({"resourceTemplates": []})),
            _ => self.refusal(McpError::MethodNotFound),
        }
    }
}
