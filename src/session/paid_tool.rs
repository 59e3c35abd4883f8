//! The proxy's handle on a search or an image that Codex asks the upstream for.

use std::sync::Arc;

use jiff::Timestamp;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::state::Session;
use crate::codex::wire::paid_tools::PaidToolCaller;
use crate::codex::wire::quota;
use crate::ledger::records::CallRecord;
use crate::terms::{CallStatus, PaidTool, Transport, Usage, Usd};

/// A request that one of Codex's tools makes of the upstream, and that is billed apart from any model call.
///
/// It is recorded when it is dropped. If it has had no answer by then it counts as cancelled, and may still have been
/// billed.
pub struct ToolRequest {
    session: Arc<Session>,
    tool: PaidTool,
    used_by: PaidToolCaller,
    record: CallRecord,
    /// Keeps the end of the run waiting until this request has been recorded.
    _awaited_at_exit: TaskTrackerToken,
}

impl ToolRequest {
    pub fn begin(session: &Arc<Session>, tool: PaidTool, used_by: PaidToolCaller) -> Self {
        let account = session.account.lock().clone();
        let record = CallRecord { account, ..CallRecord::of_tool(tool, Transport::Http, Timestamp::now()) };
        Self { session: session.clone(), tool, used_by, record, _awaited_at_exit: session.awaited_at_exit.token() }
    }

    /// Ends the request with the upstream's HTTP status and headers.
    pub fn answered(mut self, status: u16, headers: &[(&str, &str)]) {
        let record = &mut self.record;
        record.quota = quota::from_headers(headers);
        record.http_status = (status >= 300).then_some(status);
        record.status = match status {
            ..300 => CallStatus::Completed,
            300..500 => CallStatus::Refused,
            _ => CallStatus::Failed,
        };
        // A request that failed may still have been billed, so its cost stays unknown.
        if record.status != CallStatus::Failed {
            record.usage = Usage::NOTHING;
            record.cost_usd =
                if record.status == CallStatus::Refused { Some(Usd::ZERO) } else { self.tool.list_price() };
        }
    }
}

impl Drop for ToolRequest {
    fn drop(&mut self) {
        let taken = Timestamp::now().duration_since(self.record.started_at);
        let call = CallRecord { duration_ms: taken.as_millis().try_into().unwrap_or(0), ..self.record.clone() };
        let record = self.session.conversations.lock().record_of_tool(&self.used_by, call);
        self.session.recorder.add(record.into());
    }
}
