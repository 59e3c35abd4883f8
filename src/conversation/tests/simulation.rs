//! A stand-in for the session and for Codex, which turns a thread's script into events, one at a time.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::codex::catalog::Catalog;
use crate::codex::hooks::{StopInput, StopReply};
use crate::codex::launch::arguments::Interface;
use crate::codex::wire::errors::UpstreamError;
use crate::codex::wire::events::StreamEvent;
use crate::codex::wire::items::RawItem;
use crate::codex::wire::request::{Envelope, ThreadSource};
use crate::conversation::*;
use crate::jev::client::JevError;
use crate::jev::route::{Provider, Reach};
use crate::jev::{Advice, Consultation};
use crate::ledger::records::RecordUpdate;
use crate::routing::Policy;
use crate::routing::deny::PrivacyRefusal;
use crate::routing::escalation::Defect;
use crate::routing::mandate::{MandateEvidence, Pin};
use crate::routing::transcript::tests::{assistant, user};
use crate::terms::prices::Prices;
use crate::terms::{Attempt, BudgetUse, CallKind, CallStatus, Cause, Pair, ThreadId, Transport, Usd, Verdict};

pub const HOST: &str = "gpt-6.3-astra/low";

/// One step of a script: something that the user, Codex, Jev or the upstream does.
#[derive(Clone, Debug)]
pub enum Act {
    /// The user begins a turn.
    Say,
    /// The user says more in the middle of a turn.
    Steer,
    /// The next call finds this pin.
    PinTo(&'static str),
    /// From now on, Jev chooses the first option that holds this text.
    JevPicks(&'static str),
    /// From now on, Jev fails in this way.
    JevFails(JevError),
    /// From now on, an inspection that meets this text refuses.
    Deny(&'static str),
    /// Codex makes a call, whose response calls a tool.
    Tool,
    /// Codex makes a call, whose response is a plain answer.
    Answer,
    /// Codex makes a call, whose stream is cut after output has begun.
    Cut,
    /// Codex makes a call, and hangs up on it.
    Interrupt,
    /// Codex makes a call that stays open, and the next act says how it ends.
    Stall,
    /// Codex makes a call, which fails with this HTTP status and error code.
    Error(u16, &'static str),
    /// Codex makes a call, which ends as `response.incomplete` with this reason before any output.
    Incomplete(&'static str),
    /// Codex makes a call, which ends as `response.incomplete` after it has called a tool.
    IncompleteAfterTool(&'static str),
    /// The agent calls this tool of Codex's on the sub-agent of that name.
    Collaborate(&'static str, &'static str),
    /// Codex's log says that the thread's turn has ended.
    LogEnds,
    /// Codex leaves before the call is decided.
    Leave,
    /// The turn stops, and any verification passes.
    Pass,
    /// The turn stops, and any verification fails with this cause and this defect.
    Fail(Cause, u64),
    /// The turn stops, and the user cancels its verification.
    Escape,
    WaitMinutes(i64),
    /// The task has cost so many dollars by now.
    Spend(i64),
}

/// Plays the session, the upstream and Jev, and keeps what the conversations asked to have stored.
pub struct Simulation {
    pub conversations: Conversations,
    pub now: Timestamp,
    pub records: Vec<RecordUpdate>,
    pub snapshots: Vec<SnapshotJob>,
    /// The orders to close a checkpoint.
    pub checkpoints: Vec<CheckpointToClose>,
    /// The number of each sending's record.
    pub sent: Vec<u32>,
    calls: u32,
}

/// Plays one thread of Codex's from a script.
pub struct Client {
    name: String,
    parent: Option<ThreadId>,
    script: VecDeque<Act>,
    turns: u32,
    input: Vec<String>,
    pin: Option<Pin>,
    jev: Result<&'static str, JevError>,
    denied: Option<&'static str>,
    effects: VecDeque<Effect>,
    /// How the call or the verification under way is to end.
    under_way: VecDeque<Act>,
    stalled: Option<(CallId, Box<Dispatch>)>,
    /// Each call's pair and decision, and each reply to the hook.
    pub trace: Vec<String>,
}

pub fn rules() -> RunRules {
    RunRules {
        run_id: "run".into(),
        interface: Interface::Exec,
        default_model: Default::default(),
        routes_named_models: false,
        always_off: false,
        policy: Policy::default(),
        settings_at_launch: Vec::new(),
        is_unproven: false,
        catalog: Catalog::sample(),
        prices: Prices::default(),
        sign_in: crate::terms::SignIn::ApiKey,
        jev: Some(JevVersions {
            reach: Reach::Directly(Provider::TypeSafe),
            pinned: "jev-1.14.0".into(),
            second_opinion: None,
        }),
        shadow: None,
        starts_in_public: true,
        cannot_check_work: false,
        keeps_checkpoints: true,
        forced_route: Vec::new(),
        verification: VerificationRules {
            wanted: true,
            may_route: true,
            fresh_takeover: true,
            ..VerificationRules::default()
        },
    }
}

impl Client {
    pub fn new(name: &str, script: &[Act]) -> Self {
        Self {
            name: name.into(),
            parent: None,
            script: script.iter().cloned().collect(),
            turns: 0,
            input: Vec::new(),
            pin: None,
            jev: Ok("luna"),
            denied: None,
            effects: VecDeque::new(),
            under_way: VecDeque::new(),
            stalled: None,
            trace: Vec::new(),
        }
    }

    pub fn subagent(&self, name: &str) -> Self {
        Self { parent: Some(self.name.as_str().into()), ..Self::new(name, &[]) }
    }

    pub fn go_on(&mut self, script: &[Act]) {
        self.script.extend(script.iter().cloned());
    }

    fn turn(&self) -> String {
        format!("{}-{}", self.name, self.turns)
    }

    fn envelope(&self) -> Envelope {
        let (kind, source) = match self.parent {
            Some(_) => (CallKind::Subagent, ThreadSource::Spawned(self.name.clone())),
            None => (CallKind::Turn, ThreadSource::User),
        };
        Envelope {
            pair: Pair::typed(HOST).unwrap(),
            service_tier: None,
            kind,
            source,
            thread: Some(self.name.as_str().into()),
            parent_thread: self.parent.clone(),
            turn: Some(self.turn().into()),
            precedes_turn: false,
        }
    }
}

impl Simulation {
    pub fn new(rules: RunRules) -> Self {
        let conversations = Conversations::new(rules, MandateEvidence::new(Pair::typed(HOST).unwrap(), false, false));
        Self {
            conversations,
            now: Timestamp::UNIX_EPOCH,
            records: vec![],
            snapshots: vec![],
            checkpoints: vec![],
            sent: vec![],
            calls: 0,
        }
    }

    pub fn play(&mut self, client: &mut Client) {
        while self.step(client) {}
    }

    /// Runs the client's next effect, or else its next act. False when there is neither.
    pub fn step(&mut self, client: &mut Client) -> bool {
        self.now += SignedDuration::from_millis(10);
        match client.effects.pop_front() {
            Some(effect) => self.run(client, effect),
            None => match client.script.pop_front() {
                Some(act) => self.act(client, act),
                None => return false,
            },
        }
        true
    }

    pub fn wait(&mut self, time: SignedDuration) {
        self.now += time;
        for effect in self.conversations.sweep(self.now) {
            self.run(&mut Client::new("", &[]), effect);
        }
    }

    fn tell(&mut self, client: &mut Client, event: Event<'_>) {
        let id = self.conversations.of_call(&client.envelope());
        client.effects.extend(self.conversations.handle(&id, event, self.now));
    }

    fn act(&mut self, client: &mut Client, act: Act) {
        match act {
            Act::Say | Act::Steer => {
                client.turns += u32::from(matches!(act, Act::Say));
                client.input.push(user(&format!("words {}", client.input.len())));
            }
            Act::PinTo(pair) => client.pin = Some(Pin::Pair(Pair::typed(pair).unwrap())),
            Act::Deny(text) => client.denied = Some(text),
            Act::JevPicks(option) => client.jev = Ok(option),
            Act::JevFails(error) => client.jev = Err(error),
            Act::WaitMinutes(minutes) => self.wait(SignedDuration::from_mins(minutes)),
            Act::Spend(dollars) => {
                self.tell(
                    client,
                    Event::BudgetUseRead(BudgetUse { task: Usd(dollars.into()), ..BudgetUse::default() }),
                );
            }
            Act::LogEnds => {
                let thread = client.name.clone();
                self.tell(
                    client,
                    Event::LogRead {
                        thread: thread.into(),
                        statuses: Vec::new(),
                        turn_is_over: true,
                        ended_turn: None,
                    },
                );
            }
            Act::Pass | Act::Fail(..) | Act::Escape => {
                client.under_way = [act].into();
                self.tell(
                    client,
                    Event::TurnStopped {
                        stop: StopInput { thread: None, turn_id: client.turn().into(), transcript_path: None },
                        off: false,
                    },
                );
            }
            Act::Tool
            | Act::Collaborate(..)
            | Act::Answer
            | Act::Cut
            | Act::Interrupt
            | Act::Stall
            | Act::Error(..)
            | Act::Incomplete(_)
            | Act::IncompleteAfterTool(_)
            | Act::Leave => {
                if let Some((call, dispatch)) = client.stalled.take() {
                    client.under_way = [act].into();
                    return self.respond(client, call, *dispatch);
                }
                self.calls += 1;
                let call = CallId(self.calls);
                let input = client.input.clone();
                let input: Vec<_> = input.iter().map(|json| RawItem::new(json)).collect();
                let envelope = client.envelope();
                let incoming = IncomingCall {
                    envelope: &envelope,
                    input: &input,
                    transport: Transport::Http,
                    caller: Caller::Codex,
                };
                let switches = Switches { off: false, pin: client.pin.take(), client: None };
                self.tell(client, Event::CallBegan { call, incoming, switches });
                if matches!(act, Act::Leave) {
                    self.tell(client, Event::CallDropped { call });
                    client.effects.retain(|effect| !matches!(effect, Effect::Order { .. }));
                }
                client.under_way = [act].into();
            }
        }
    }

    fn run(&mut self, client: &mut Client, effect: Effect) {
        match effect {
            Effect::ReadProject { task, .. } => {
                let project = ProjectFacts { checks: Some(Vec::new()), ..ProjectFacts::default() };
                self.tell(client, Event::ProjectRead { task, project, off: false });
            }
            Effect::Inspect(inspection) => {
                let mut items = inspection.trails.iter().flat_map(|trail| &trail.items);
                let is_denied = client.denied.is_some_and(|text| items.any(|item| item.contains(text)));
                let finding = if is_denied { Err(PrivacyRefusal::Denied) } else { Ok(inspection.privacy_context) };
                self.tell(client, Event::Inspected { finding });
            }
            Effect::AskJev { question, state, .. } => {
                let advice = client.jev.map(|wanted| {
                    let option = state.branches.keys().find(|option| option.contains(wanted));
                    let choice = Pair::typed(option.or(state.branches.keys().next()).unwrap()).unwrap();
                    Advice { choice, confidence: None, probabilities: None, assessment: None, needs_change: None }
                });
                let consultation = Consultation {
                    reach: Reach::Directly(Provider::TypeSafe),
                    advice,
                    resolved_version: None,
                    usage: Default::default(),
                    latency: Default::default(),
                };
                self.tell(client, Event::JevAnswered { question, consultation });
            }
            Effect::Order { call, order: Order::Send(dispatch) }
                if matches!(client.under_way.front(), Some(Act::Stall)) =>
            {
                client.stalled = Some((call, dispatch));
            }
            Effect::Order { call, order: Order::Send(dispatch) } => self.respond(client, call, *dispatch),
            Effect::Order { order: Order::BreakOff, .. } => {}
            Effect::Order { order: Order::Answer(text), .. } => {
                client.trace.push(format!("answered {text}"));
                client.input.push(assistant(&text));
            }
            Effect::LookAhead { thread } => self.tell(client, Event::ToolsRunning { thread, off: false }),
            Effect::Snapshot(job) => self.snapshots.push(job),
            Effect::CloseCheckpoint(checkpoint) => self.checkpoints.push(checkpoint),
            Effect::Hook(HookStep::Verify(job)) => {
                let (verdict, cause, defect) = match client.under_way.pop_front() {
                    Some(Act::Pass) => (Verdict::Pass, Cause::None, 0),
                    Some(Act::Fail(cause, defect)) => (Verdict::Fail, cause, defect),
                    _ => return,
                };
                let attempt = Attempt { cause: Some(cause), ..Attempt::new(verdict, None) };
                let examination = Ok(Examination {
                    attempt,
                    defect: Defect(defect),
                    facts: String::new(),
                    handover: Handover::default(),
                    last_lines: Default::default(),
                    files: Vec::new(),
                });
                self.tell(
                    client,
                    Event::VerificationReturned {
                        job,
                        outcome: JobOutcome { examination, notices: Vec::new(), hint: None },
                    },
                );
            }
            Effect::Hook(HookStep::SendBack(SendBack { correction, facts, .. })) => {
                client.trace.push(format!("back {}", correction.cycle));
                let reply = json!(StopReply::correct(correction, &facts, None));
                client.input.push(user(&format!("<hook_prompt>{}</hook_prompt>", reply["reason"].as_str().unwrap())));
            }
            Effect::Hook(HookStep::EndTurn(task)) => {
                let record = self.records.iter().rev().find_map(|record| match record {
                    RecordUpdate::Task(number, record) if *number == task.0 => Some(record),
                    _ => None,
                });
                let record = record.unwrap();
                let takeover = record.takeover.map(|why| format!(" {why}")).unwrap_or_default();
                let ending = record.unverified.map_or(record.verdict.to_string(), |why| why.to_string());
                client.trace.push(format!("{ending}{takeover}"));
            }
            Effect::Record(record) => self.records.push(*record),
            Effect::AnswerForCodex(text) => client.trace.push(format!("printed {text}")),
            Effect::Alert(_) => client.trace.push("alert".into()),
            Effect::KeepLastLines(..) | Effect::Notice(_) | Effect::Hint(_) | Effect::WatchLogs(_) => {}
        }
    }

    /// Plays the upstream. A call that is sent again takes its ending from the next act.
    fn respond(&mut self, client: &mut Client, call: CallId, Dispatch { number, record, .. }: Dispatch) {
        self.sent.push(number);
        let pair = record.pair().unwrap();
        let decision = record.reason.map_or(record.source.to_string(), |reason| reason.to_string());
        client.trace.push(format!("{}/{} {decision}", pair.family().unwrap(), pair.effort));
        let mut tap = ResponseTap::new(record, self.now);
        let act = client.under_way.pop_front().or_else(|| client.script.pop_front());
        let id = format!("call {}", client.input.len());
        let output = match act {
            Some(Act::Tool | Act::IncompleteAfterTool(_)) => vec![
                json!({"type": "function_call", "name": "shell", "call_id": id}).to_string(),
                json!({"type": "function_call_output", "call_id": id, "output": "Exit code: 0"}).to_string(),
            ],
            Some(Act::Collaborate(tool, name)) => {
                let arguments = json!({"task_name": name, "target": name}).to_string();
                vec![
                    json!({"type": "function_call", "name": tool, "call_id": id, "arguments": arguments}).to_string(),
                    json!({"type": "function_call_output", "call_id": id, "output": "{}"}).to_string(),
                ]
            }
            Some(Act::Answer) => vec![assistant(&format!("at {}", client.input.len()))],
            _ => Vec::new(),
        };
        if let Some(item) = output.first() {
            tap.observe(&StreamEvent::parse(r#"{"type":"response.output_item.added"}"#), self.now);
            self.tell(client, Event::ItemFinished { call, item: RawItem::new(item) });
        }
        client.input.extend(output);
        let ending = match act {
            Some(Act::Tool | Act::Collaborate(..) | Act::Answer) => {
                tap.observe(&StreamEvent::parse(r#"{"type":"response.completed"}"#), self.now).unwrap()
            }
            Some(Act::Error(status, code)) => tap.failed(
                &UpstreamError::from_http(status, json!({"error": {"code": code}}).to_string().as_bytes(), |_| None),
                self.now,
            ),
            Some(Act::Incomplete(reason) | Act::IncompleteAfterTool(reason)) => {
                let event =
                    json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}});
                tap.observe(&StreamEvent::parse(&event.to_string()), self.now).unwrap()
            }
            Some(Act::Cut) => {
                tap.observe(&StreamEvent::parse(r#"{"type":"response.output_item.added"}"#), self.now);
                tap.failed(&UpstreamError::LOST, self.now)
            }
            _ => tap.ended(CallStatus::Cancelled, self.now),
        };
        self.tell(client, Event::CallEnded { call, ending: ending.into() });
    }
}
