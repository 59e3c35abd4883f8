//! What passes between Codex and its upstream. Pure.

pub mod attachments;
pub mod errors;
pub mod events;
pub mod items;
pub mod json;
pub mod mentions;
pub mod paid_tools;
pub mod quota;
pub mod quotations;
pub mod request;
pub mod tools;
