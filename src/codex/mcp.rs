//! Implements as much of the Model Context Protocol as our two servers need: the Stop hook and the footer.

use serde::Deserialize;
use serde_json::{Value, json};

/// The versions of the protocol that we speak, newest first.
pub const VERSIONS: [&str; 2] = ["2025-11-25", "2025-06-18"];

/// A JSON-RPC message from Codex: a request, or a notification if it has no id.
#[derive(Deserialize)]
pub struct McpMessage {
    pub id: Option<Value>,
    pub method: String,
    #[serde(default)]
    pub params: Value,
}

/// A reason to refuse a request. The discriminant is its JSON-RPC error code.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "title_case")]
pub enum McpError {
    MethodNotFound = -32601,
    InvalidParams = -32602,
}

impl McpMessage {
    /// The response that answers this request with a result.
    pub fn reply(&self, result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "result": result})
    }

    /// The response that answers this request with an error.
    pub fn refusal(&self, error: McpError) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "error": {"code": error as i32, "message": error.to_string()}})
    }

    /// The response to a request that every server handles alike: the handshake, a ping or a listing. Any other method
    /// is refused, so a server handles its own methods first.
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
