//! These modules read what passes between Codex and its upstream, in OpenAI's Responses API. They are pure: the proxy
//! brings them text, and they touch no socket, file or clock.
//!
//! One model call passes through them like this:
//!
//! 1. [`request`] parses an HTTP body or a WebSocket frame into a [`Request`](request::Request). Its
//!    [`Envelope`](request::Envelope) says which pair is asked for, and whose call it is. The body is held as a
//!    [`json::Object`], so that an edit leaves every other byte alone.
//! 2. [`items`] reduces each item of the input to an [`Item`](items::Item), which holds only what routing needs. For
//!    that, [`content`] tells the user's words from what Codex injects, and [`tools`] reads a tool's name and status.
//! 3. [`events`] parses each event of the response into a [`StreamEvent`](events::StreamEvent). A failure becomes an
//!    [`UpstreamError`](errors::UpstreamError), whose kind says whether another attempt could help. [`quota`] reads how
//!    much of a plan is used, and [`paid_tools`] recognises the tools that are billed apart.
//!
//! Three modules serve the privacy rules. [`attachments`] and [`quotations`] find the parts of a user's message that an
//! editor or the agent wrote, and [`mentions`] finds the paths that a conversation has touched.

pub mod attachments;
mod content;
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
