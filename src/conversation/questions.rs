//! The questions that one conversation has put to Jev.
//!
//! Asking changes nothing but the bill, so a question can be asked ahead and thrown away. Only using an answer, in
//! [`Questions::route`], has any effect on a task.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::advice;
use super::calls::CallContext;
use super::context::Context;
use super::messages::Effect;
use super::numbers::{CallId, QuestionId, TaskNumber};
use super::task::Task;
use crate::jev::Consultation;
use crate::ledger::records::{JevRecord, RecordUpdate};
use crate::routing::disclosure::Disclosure;
use crate::routing::gates::Route;
use crate::routing::state::StateOptions;
use crate::routing::tool_status::Forecast;
use crate::routing::transcript::Transcript;
use crate::terms::protocol::State;
use crate::terms::{Pair, PairSource, Reason, Step, ThreadId};

/// The questions that are still unanswered, or whose answer may yet be used.
#[derive(Default)]
pub struct Questions(BTreeMap<QuestionId, OpenQuestion>);

/// One question, with what it is for and, once that has come, its answer.
struct OpenQuestion {
    state: Arc<State>,
    purpose: Purpose,
    answer: Option<Consultation>,
    record: JevRecord,
}

/// Which call a question is first asked about. Unlike its [`Purpose`], this is needed only while the question is put.
///
/// The number is that of the call's record.
#[derive(Clone, Copy)]
pub enum Occasion {
    /// The call has not been made yet.
    Ahead,
    /// The call goes on with a request that Jev has seen.
    ForCall(u32),
    /// The call brings new words of the user's, so Jev is also asked whether they call for a change to files.
    ForNewRequest(u32),
}

/// What a question's answer is to be used for. A guess that comes true takes on the purpose of its call.
pub enum Purpose {
    /// The question was asked ahead, about a state that the thread's next call may have.
    Guess { thread: ThreadId, forecast: Forecast },
    /// The question was asked at launch, about the prompt on the command line.
    Foreseen,
    /// This call is waiting for the answer.
    Decide(CallId),
    /// The call did not wait, and the choice is only recorded. If it could not have been followed, the record names
    /// `baseline` as the pair that would have stood in.
    Shadow { baseline: Pair },
    /// The question went to another version of Jev, whose answer is only recorded.
    SecondOpinion,
    /// The answer has been used, or never will be.
    Finished,
}

impl Questions {
    /// The state to show Jev for a call. If a guess has come true, its state is used as it is, which keeps the walk
    /// through a long history off the call's path.
    pub fn state_for(
        &self,
        call: &CallContext,
        transcript: &Transcript,
        branches: IndexMap<String, String>,
        options: StateOptions,
        disclosure: Disclosure,
    ) -> Result<Arc<State>, Reason> {
        let came_true = |question: &&OpenQuestion| {
            !options.rate_last_stretch
                && question.forecast_for(call).is_some_and(|forecast| transcript.fulfils(forecast, disclosure))
                && question.state.branches.keys().eq(branches.keys())
        };
        match self.0.values().find(came_true) {
            Some(OpenQuestion { state, .. }) => {
                debug_assert_eq!(transcript.state(branches, options, disclosure).as_ref(), Ok(&**state));
                Ok(state.clone())
            }
            None => transcript.state(branches, options, disclosure).map(Arc::new),
        }
    }

    /// Puts a call's question, unless the very same one was asked ahead. `number` is that of the call's record.
    pub fn ask_for_call(
        &mut self,
        call: &CallContext,
        number: u32,
        state: Arc<State>,
        purpose: Purpose,
        context: &mut Context<'_>,
    ) -> QuestionId {
        if context.rules.jev.as_ref().is_some_and(|jev| jev.second_opinion.is_some()) {
            self.ask(call.task, Occasion::ForCall(number), state.clone(), Purpose::SecondOpinion, context);
        }
        let is_ahead =
            |asked: &OpenQuestion| matches!(asked.purpose, Purpose::Foreseen) || asked.forecast_for(call).is_some();
        let guess = self.0.iter_mut().find(|(_, asked)| is_ahead(asked) && asked.state == state);
        let id = match guess {
            Some((id, question)) => {
                question.purpose = purpose;
                question.record.call = Some(number);
                *id
            }
            None if call.step == Step::UserTurn => {
                self.ask(call.task, Occasion::ForNewRequest(number), state, purpose, context)
            }
            None => self.ask(call.task, Occasion::ForCall(number), state, purpose, context),
        };
        self.withdraw_guesses(&call.thread.clone().unwrap_or_default());
        id
    }

    /// Puts a question to Jev, and records that it was asked.
    pub fn ask(
        &mut self,
        task: TaskNumber,
        occasion: Occasion,
        state: Arc<State>,
        purpose: Purpose,
        context: &mut Context<'_>,
    ) -> QuestionId {
        let id = QuestionId(context.numbers.questions.next());
        let second_opinion = matches!(purpose, Purpose::SecondOpinion);
        let (number, is_first) = match occasion {
            Occasion::Ahead => (None, matches!(purpose, Purpose::Foreseen)),
            Occasion::ForCall(number) => (Some(number), false),
            Occasion::ForNewRequest(number) => (Some(number), true),
        };
        let requested_version = context.rules.jev.as_ref().and_then(|jev| {
            let version = if second_opinion { jev.second_opinion.as_ref()? } else { &jev.pinned };
            jev.reach.pinned_version(version)
        });
        let record = JevRecord {
            task: task.0,
            started_at: Some(context.now),
            call: number,
            asked_ahead: number.is_none(),
            second_opinion,
            requested_version,
            ..JevRecord::default()
        };
        context.emit(Effect::AskJev { question: id, state: state.clone(), second_opinion, is_first });
        context.record(RecordUpdate::JevAsked(id.0, record.clone()));
        self.0.insert(id, OpenQuestion { state, purpose, answer: None, record });
        id
    }

    /// Stores and records Jev's answer to a question.
    pub fn take_answer(&mut self, id: QuestionId, consultation: Consultation, floor: f64, context: &mut Context<'_>) {
        let Some(question) = self.0.get_mut(&id) else { return };
        advice::describe(&mut question.record, &consultation, &question.state, floor, &context.rules.prices);
        context.record(RecordUpdate::JevAnswered(id.0, question.record.clone()));
        question.answer = Some(consultation);
    }

    /// What an answered question is for. This is given only once, and not while the question is still a guess.
    pub fn take_purpose(&mut self, id: QuestionId) -> Option<Purpose> {
        let question = self.0.get_mut(&id)?;
        let is_ready =
            question.answer.is_some() && !matches!(question.purpose, Purpose::Guess { .. } | Purpose::Foreseen);
        if !is_ready {
            return None;
        }
        Some(std::mem::replace(&mut question.purpose, Purpose::Finished))
    }

    /// Uses an answer: gives the route on Jev's choice, or on the baseline with the reason why not, and tells the task
    /// how Jev fared.
    pub fn route(
        &mut self,
        id: QuestionId,
        baseline: &Pair,
        floor: f64,
        task: Option<&mut Task>,
        context: &mut Context<'_>,
    ) -> Route {
        let Some(OpenQuestion { state, answer: Some(answer), record, .. }) = self.0.get_mut(&id) else {
            return Route::new(baseline, PairSource::Fallback, Reason::Malformed);
        };
        let mut choice = advice::choice(answer, state, floor);
        if let Some(task) = task.filter(|task| task.number.0 == record.task) {
            choice = task.jev.note(choice);
            if let Some(probability) = record.needs_change {
                task.note_need_for_change(probability);
            }
        }
        // These faults do not pass by themselves, so the user is told how to end them.
        if let Err(Reason::Transport | Reason::VersionMismatch | Reason::NoKey | Reason::KeyRefused) = choice
            && let Err(error) = &answer.advice
        {
            context.notice(error);
        }
        record.failure = choice.as_ref().err().copied();
        if record.failure.is_some_and(Reason::is_about_the_key) {
            context.upstream.jev_key_fault = record.failure;
        }
        record.fallback = choice.as_ref().is_err_and(|why| !why.is_about_the_key()).then(|| baseline.clone());
        context.record(RecordUpdate::JevUsed(id.0, record.clone()));
        match choice {
            Ok(pair) => Route::new(&pair, PairSource::Jev, None),
            Err(reason) => Route::new(baseline, PairSource::Fallback, reason),
        }
    }

    /// Gives up what was asked ahead for a thread or at launch, because the call that it was for has come or will not.
    pub fn withdraw_guesses(&mut self, of_thread: &ThreadId) {
        for question in self.0.values_mut() {
            match &question.purpose {
                Purpose::Guess { thread, .. } if thread == of_thread => question.purpose = Purpose::Finished,
                Purpose::Foreseen => question.purpose = Purpose::Finished,
                _ => {}
            }
        }
    }

    /// The answer to the question that was put at launch, once it has come.
    pub fn foreseen(&self) -> Option<(&Consultation, &State)> {
        let question = self.0.values().find(|question| matches!(question.purpose, Purpose::Foreseen))?;
        Some((question.answer.as_ref()?, &question.state))
    }

    /// Drops the questions that are done with. A long state is thousands of allocations, so this is called only when no
    /// call waits.
    pub fn forget_finished(&mut self) {
        self.0.retain(|_, question| question.answer.is_none() || !matches!(question.purpose, Purpose::Finished));
    }

    /// Frees spare memory. An emptied map keeps its last node, which has room for eleven questions, so the map is built
    /// anew.
    pub fn shrink(&mut self) {
        self.0 = std::mem::take(&mut self.0).into_iter().collect();
    }

    pub fn are_answered(&self) -> bool {
        self.0.values().all(|question| question.answer.is_some())
    }
}

impl OpenQuestion {
    /// The forecast of this question, if it is a guess about this call's thread.
    fn forecast_for(&self, call: &CallContext) -> Option<Forecast> {
        match &self.purpose {
            Purpose::Guess { thread, forecast } if call.thread.as_ref() == Some(thread) => Some(*forecast),
            _ => None,
        }
    }
}
