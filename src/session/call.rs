//! The proxy's handle on one model call, which turns what the proxy sees into events for the call's conversation.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::state::Session;
use super::trial::panic_if_asked;
use crate::codex::wire::errors::UpstreamError;
use crate::codex::wire::events::{EventKind, StreamEvent};
use crate::codex::wire::items::{self, RawItem};
use crate::codex::wire::request::Envelope;
use crate::conversation::{
    CallEnding, CallId, Caller, ClientThread, ConversationId, Event, IncomingCall, Order, ResponseTap, SnapshotId,
    Switches,
};
use crate::routing::edit::Edit;
use crate::terms::{AccountDigest, CallKind, CallStatus, Pair, Transport, TurnId};

/// One model call on its way through the proxy.
///
/// The proxy [begins](Self::begin) it, sends the request with its [edit](Self::edit), and shows it each event of the
/// response with [`Self::observe`]. A call that is dropped before it has ended is recorded as cancelled.
pub struct Call {
    session: Arc<Session>,
    conversation: ConversationId,
    id: CallId,
    /// Fills in the record from the response. Each sending of the request has a tap of its own, so this is `None` until
    /// the call is decided, and again once it has ended.
    tap: Option<ResponseTap>,
    edit: Option<Edit>,
    /// The pair that Codex asked for, once the call has been decided.
    host: Option<Pair>,
    account: Option<AccountDigest>,
    /// The snapshot of the task's start. A tool call that may change files is held until it is complete.
    snapshot: Option<SnapshotId>,
    /// Keeps the end of the run waiting until this call has been recorded.
    _awaited_at_exit: TaskTrackerToken,
}

/// What the proxy is to do with an event or an error that it has shown to a [`Call`].
#[derive(Debug, PartialEq)]
pub enum ProxyStep {
    /// Pass it on to Codex.
    Forward,
    /// Send the request with the edit that the call now holds. The event or error that led to this is kept from Codex.
    Send,
    /// Give Codex this text as the model's whole answer instead.
    Answer(Arc<str>),
    /// Give Codex a broken stream instead, which it retries.
    BreakOff,
}

impl Call {
    /// Begins a call, and resolves once it may leave. The error is an answer that Codex is to get in its place, with
    /// nothing sent upstream.
    pub async fn begin(
        session: &Arc<Session>,
        incoming: IncomingCall<'_>,
        account: Option<AccountDigest>,
    ) -> Result<Self, Arc<str>> {
        session.halt_if_past_cap().await;
        if incoming.caller == Caller::Codex {
            session.signed_in_as(account.clone());
        }
        let thread = &incoming.envelope.thread.clone().unwrap_or_default();
        let client = session.client_of(thread);
        let relabelled = relabel(session, incoming.envelope, client.as_ref());
        let incoming = IncomingCall { envelope: relabelled.as_ref().unwrap_or(incoming.envelope), ..incoming };
        let is_turn = incoming.caller == Caller::Codex && incoming.envelope.kind == CallKind::Turn;
        if is_turn && let Some(turn) = &incoming.envelope.turn {
            wait_if_new(session, turn).await;
        }
        let conversation = session.shielded(|| {
            panic_if_asked("routing");
            session.conversations.lock().of_call(incoming.envelope)
        });
        let Some(conversation) = conversation else {
            return Ok(Self::passing_through(session, incoming.transport).await);
        };
        let services = session.services();
        let (switches, (), ()) = tokio::join!(
            services.switches.read(is_turn),
            session.read_log(&conversation, thread),
            session.tell_budget_use_if_set(&conversation)
        );
        let switches = Switches { client, ..switches };
        let off = switches.off;
        let turn = incoming.envelope.turn.as_ref();
        let mut call = Self::new(session, conversation);
        call.account = account;
        let order = session.waiting_calls.expect_order(&call.conversation, call.id);
        session.handle(&call.conversation, Event::CallBegan { call: call.id, incoming, switches });
        let Ok(order) = order.await else { return Ok(Self::passing_through_with(session, incoming.transport, off)) };
        if is_turn
            && let Order::Send(dispatch) = &order
            && let Some(turn) = turn
        {
            session.recorder.note_turn_at_work(dispatch.record.task, thread, turn);
        }
        match call.obey(order) {
            ProxyStep::Answer(text) => Err(text),
            _ => Ok(call),
        }
    }

    /// Begins a call that passes as it is and is only recorded, because its request could not be parsed or routed.
    pub async fn passing_through(session: &Arc<Session>, transport: Transport) -> Self {
        session.halt_if_past_cap().await;
        Self::passing_through_with(session, transport, session.is_off().await)
    }

    /// Does what [`Self::passing_through`] does, for a caller that has already checked the cap and read the `off`
    /// switch.
    fn passing_through_with(session: &Arc<Session>, transport: Transport, off: bool) -> Self {
        let mut call = Self::new(session, ConversationId::default());
        call.tell(Event::UnreadCallBegan { call: call.id, transport, off });
        call
    }

    fn new(session: &Arc<Session>, conversation: ConversationId) -> Self {
        Self {
            session: session.clone(),
            conversation,
            id: session.waiting_calls.next_id(),
            tap: None,
            edit: None,
            host: None,
            account: session.account.lock().clone(),
            snapshot: None,
            _awaited_at_exit: session.awaited_at_exit.token(),
        }
    }

    /// Acts on an order from the conversation, and says what that means for the proxy.
    fn obey(&mut self, order: Order) -> ProxyStep {
        let was_sent_before = self.host.is_some();
        match order {
            // A resend past the cap must not leave. Codex retries a broken stream, and that call is held at its start.
            Order::Send(_) if was_sent_before && self.is_past_cap() => ProxyStep::BreakOff,
            Order::Send(mut dispatch) => {
                dispatch.record.account.clone_from(&self.account);
                self.edit = dispatch.edit;
                self.snapshot = dispatch.snapshot;
                self.host.clone_from(&dispatch.record.host);
                self.tap = Some(ResponseTap::new(dispatch.record, Timestamp::now()));
                ProxyStep::Send
            }
            Order::Answer(text) => ProxyStep::Answer(text),
            Order::BreakOff => ProxyStep::BreakOff,
        }
    }

    fn is_past_cap(&self) -> bool {
        self.session.recorder.stop_at(self.session.services().cap).is_some()
    }

    /// Hands an event to the conversation, and follows any order for this call that comes back at once.
    fn tell(&mut self, event: Event<'_>) -> ProxyStep {
        let mut order = self.session.waiting_calls.expect_order(&self.conversation, self.id);
        self.session.handle(&self.conversation, event);
        self.session.waiting_calls.stop_expecting(&self.conversation, self.id);
        order.try_recv().map_or(ProxyStep::Forward, |order| self.obey(order))
    }

    /// How the request has to change, if at all.
    pub fn edit(&self) -> Option<&Edit> {
        self.edit.as_ref()
    }

    /// The model that serves the call and the one that Codex believes in, if they differ.
    pub fn disguise(&self) -> Option<(&str, &str)> {
        let routed = &self.edit.as_ref()?.pair.model;
        let host = &self.host.as_ref()?.model;
        (routed != host).then_some((routed, host))
    }

    /// Whether the response is probably about to end, so that its usage is worth a short wait.
    pub fn is_finishing(&self) -> bool {
        self.tap.as_ref().is_some_and(ResponseTap::is_finishing)
    }

    pub fn has_ended(&self) -> bool {
        self.tap.is_none()
    }

    pub fn saw_headers(&mut self, headers: &[(&str, &str)]) {
        if let Some(tap) = &mut self.tap {
            tap.saw_headers(headers);
        }
    }

    /// Takes in one event of the response, before the proxy forwards it.
    ///
    /// Codex runs a tool as soon as it has the item that calls it. So an item that may change files, and nothing else,
    /// waits here until the snapshot of the task's start is complete.
    pub async fn observe(&mut self, event: &StreamEvent<'_>) -> ProxyStep {
        if let (Some(snapshot), EventKind::ItemDone(json)) = (self.snapshot, &event.kind)
            && items::may_change_files(json)
        {
            self.session.services().examiner.tracked_tasks.before_tool(snapshot).await;
            self.snapshot = None;
        }
        let Some(tap) = &mut self.tap else { return ProxyStep::Forward };
        let ending = self.session.shielded(|| {
            if matches!(event.kind, EventKind::ItemDone(_)) {
                panic_if_asked("tap");
            }
            tap.observe(event, Timestamp::now())
        });
        // The outer `Option` is `None` if the tap panicked, and the inner one while the response goes on.
        match (ending, &event.kind) {
            (Some(Some(ending)), _) => return self.end_with(|_, _| ending),
            (Some(None), EventKind::ItemDone(json)) => {
                self.session
                    .handle(&self.conversation, Event::ItemFinished { call: self.id, item: RawItem::new(json) });
            }
            (_, EventKind::Delta) if self.session.services().watches_answers => self.session.answer_began.notify_one(),
            _ => {}
        }
        ProxyStep::Forward
    }

    /// Ends this sending with a failure of the upstream, and says what follows. A sending that has ended ignores it.
    pub fn fail(&mut self, error: &UpstreamError) -> ProxyStep {
        self.end_with(|tap, now| tap.failed(error, now))
    }

    /// Ends a call whose request never left.
    pub fn fail_unsent(&mut self) {
        self.end_with(ResponseTap::unsent);
    }

    /// Ends the call with this status, unless it has ended already.
    pub fn end(&mut self, status: CallStatus) {
        self.end_with(|tap, now| tap.ended(status, now));
    }

    fn end_with(&mut self, ending: impl FnOnce(&mut ResponseTap, Timestamp) -> CallEnding) -> ProxyStep {
        let Some(mut tap) = self.tap.take() else { return ProxyStep::Forward };
        self.tell(Event::CallEnded { call: self.id, ending: ending(&mut tap, Timestamp::now()).into() })
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.end(CallStatus::Cancelled);
        self.tell(Event::CallDropped { call: self.id });
    }
}

/// Corrects the envelope of a thread that Codex marks neither as the user's nor as its own, if we know whose it is.
/// Gives `None` if the envelope stands as it is.
fn relabel(session: &Session, envelope: &Envelope, client: Option<&ClientThread>) -> Option<Envelope> {
    match client {
        Some(client) if client.is_titling => envelope.as_housekeeping(),
        Some(_) => envelope.claimed_for_user(),
        None if session.claim_exec_thread(envelope) => envelope.claimed_for_user(),
        None => None,
    }
}

/// Holds the first call of a new turn until the launcher lets it go, if the launcher has asked to hear of new turns.
async fn wait_if_new(session: &Session, turn: &TurnId) {
    let is_new = session.conversations.lock().of_turn(turn).is_none();
    let (hold, released) = oneshot::channel();
    if is_new
        && let Some(new_turns) = session.new_turns.get()
        && new_turns.send(hold).is_ok()
    {
        // The hold is released by being dropped, which the receiver sees as an error.
        released.await.unwrap_or_default();
    }
}
