//! As much of the Model Context Protocol as it takes to serve Codex.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A request, or a notification if it has no id.
#[derive(Deserialize)]
pub struct Message {
    pub id: Option<Value>,
    pub method: String,
    #[serde(default)]
    params: Value,
}

impl Message {
    pub fn parameter<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.params.get(name)?).ok()
    }

    pub fn reply(&self, result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "result": result})
    }

    /// The reply to a request that only sets up the connection, from a server with these tools.
    pub fn routine_reply(&self, tools: &[Value]) -> Value {
        self.reply(match self.method.as_str() {
            "initialize" => json!({
                "protocolVersion": self.params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "route-codex", "version": env!("CARGO_PKG_VERSION")},
            }),
            "tools/list" => json!({"tools": tools}),
            "resources/list" => json!({"resources": []}),
            "resources/templates/list" => json!({"resourceTemplates": []}),
            _ => json!({}),
        })
    }
}
