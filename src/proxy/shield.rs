//! The session's part in a call, with a panic there costing the call its routing or its record only.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_util::FutureExt;

use crate::codex::events::{Event, EventKind};
use crate::session::{Call, Incoming, Session};

const FAULT: &str = "route-codex hit a bug, and a call went on without it; ROUTE_CODEX_LOG=FILE records the details";

pub async fn begin(session: &Arc<Session>, incoming: Incoming<'_>) -> Call {
    let transport = incoming.transport;
    AssertUnwindSafe(session.begin(incoming)).catch_unwind().await.unwrap_or_else(|_| {
        session.recorder.notice(FAULT);
        session.begin_unread(transport)
    })
}

#[derive(PartialEq)]
pub enum Then {
    Forward,
    /// The event is a rejection, which Codex is spared. The call is now the one to send instead.
    SendAgain,
}

pub fn observe(session: &Session, call: &mut Call, event: &Event<'_>) -> Then {
    let observed = catch_unwind(AssertUnwindSafe(|| match &event.kind {
        EventKind::Failed(_, failure) if call.retreat_from(failure) => Then::SendAgain,
        _ => {
            call.observe(event);
            Then::Forward
        }
    }));
    observed.unwrap_or_else(|_| {
        session.recorder.notice(FAULT);
        Then::Forward
    })
}
