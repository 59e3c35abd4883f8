//! The questions put to Jev. Asking changes nothing but the bill; using an answer does.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::advice;
use super::context::Context;
use super::messages::{CallId, Effect, QuestionId, TaskNumber};
use super::task::Task;
use super::thread::CallContext;
use crate::jev::Consultation;
use crate::ledger::records::{JevRecord, Record};
use crate::routing::disclosure::Disclosure;
use crate::routing::gates::Route;
use crate::routing::state::{Forecast, View};
use crate::routing::transcript::Transcript;
use crate::terms::protocol::State;
use crate::terms::{Pair, Reason, Source, Step, ThreadId};

#[derive(Default)]
pub struct Questions(BTreeMap<QuestionId, OpenQuestion>);

struct OpenQuestion {
    state: Arc<State>,
    purpose: Purpose,
    answer: Option<Consultation>,
    record: JevRecord,
}

/// With the number of the call.
#[derive(Clone, Copy)]
pub enum Asking {
    Ahead,
    ForCall(u32),
    ForNewRequest(u32),
}

pub enum Purpose {
    /// Asked ahead, about a state that the thread's next call may have.
    Guess {
        thread: ThreadId,
        forecast: Forecast,
    },
    /// Asked at launch, about the prompt on the command line.
    Foreseen,
    Decide(CallId),
    /// The call did not wait, and the choice is only recorded.
    Shadow {
        baseline: Pair,
    },
    SecondOpinion,
    /// It has served, or never will.
    Finished,
}

impl Questions {
    /// One that was built ahead is used as it is, which keeps a long history off the call's path.
    pub fn state_for(
        &self,
        place: &CallContext,
        transcript: &Transcript,
        branches: IndexMap<String, String>,
        view: View,
        disclosure: Disclosure,
    ) -> Result<Arc<State>, Reason> {
        let came_true = |question: &&OpenQuestion| {
            !view.rate_last_stretch
                && question.forecast_for(place).is_some_and(|forecast| transcript.fulfils(forecast, disclosure))
                && question.state.branches.keys().eq(branches.keys())
        };
        match self.0.values().find(came_true) {
            Some(OpenQuestion { state, .. }) => {
                debug_assert_eq!(transcript.state(branches, view, disclosure).as_ref(), Ok(&**state));
                Ok(state.clone())
            }
            None => transcript.state(branches, view, disclosure).map(Arc::new),
        }
    }

    /// Puts a call's question, unless the very same one was asked ahead.
    pub fn ask_for_call(
        &mut self,
        place: &CallContext,
        call: u32,
        state: Arc<State>,
        purpose: Purpose,
        context: &mut Context<'_>,
    ) -> QuestionId {
        if context.rules.jev.as_ref().is_some_and(|jev| jev.second_opinion.is_some()) {
            self.ask(place.task, Asking::ForCall(call), state.clone(), Purpose::SecondOpinion, context);
        }
        let is_ahead =
            |asked: &OpenQuestion| matches!(asked.purpose, Purpose::Foreseen) || asked.forecast_for(place).is_some();
        let guess = self.0.iter_mut().find(|(_, asked)| is_ahead(asked) && asked.state == state);
        let id = match guess {
            Some((id, question)) => {
                question.purpose = purpose;
                question.record.call = Some(call);
                *id
            }
            None if place.step == Step::UserTurn => {
                self.ask(place.task, Asking::ForNewRequest(call), state, purpose, context)
            }
            None => self.ask(place.task, Asking::ForCall(call), state, purpose, context),
        };
        self.withdraw_guesses(&place.thread.clone().unwrap_or_default());
        id
    }

    pub fn ask(
        &mut self,
        task: TaskNumber,
        asking: Asking,
        state: Arc<State>,
        purpose: Purpose,
        context: &mut Context<'_>,
    ) -> QuestionId {
        let id = QuestionId(context.numbers.questions.next());
        let second_opinion = matches!(purpose, Purpose::SecondOpinion);
        let (call, is_first) = match asking {
            Asking::Ahead => (None, matches!(purpose, Purpose::Foreseen)),
            Asking::ForCall(call) => (Some(call), false),
            Asking::ForNewRequest(call) => (Some(call), true),
        };
        let versions = context.rules.jev.as_ref();
        let record = JevRecord {
            task: task.0,
            started_at: Some(context.now),
            call,
            asked_ahead: call.is_none(),
            second_opinion,
            requested_version: versions
                .and_then(|jev| jev.reach.pin(if second_opinion { jev.second_opinion.as_ref()? } else { &jev.pinned })),
            ..JevRecord::default()
        };
        context.emit(Effect::AskJev { question: id, state: state.clone(), second_opinion, is_first });
        context.record(Record::JevAsked(id.0, record.clone()));
        self.0.insert(id, OpenQuestion { state, purpose, answer: None, record });
        id
    }

    pub fn take_answer(&mut self, id: QuestionId, consultation: Consultation, floor: f64, context: &mut Context<'_>) {
        let Some(question) = self.0.get_mut(&id) else { return };
        advice::describe(&mut question.record, &consultation, &question.state, floor, &context.rules.prices);
        context.record(Record::JevAnswered(id.0, question.record.clone()));
        question.answer = Some(consultation);
    }

    /// What an answered question is for. It is given once, and not while the question is only a guess.
    pub fn take_purpose(&mut self, id: QuestionId) -> Option<Purpose> {
        let question = self.0.get_mut(&id)?;
        let is_ready =
            question.answer.is_some() && !matches!(question.purpose, Purpose::Guess { .. } | Purpose::Foreseen);
        is_ready.then(|| std::mem::replace(&mut question.purpose, Purpose::Finished))
    }

    /// Jev's choice, or the baseline with the reason why not.
    pub fn route(
        &mut self,
        id: QuestionId,
        baseline: &Pair,
        floor: f64,
        task: Option<&mut Task>,
        context: &mut Context<'_>,
    ) -> Route {
        let Some(OpenQuestion { state, answer: Some(answer), record, .. }) = self.0.get_mut(&id) else {
            return Route::new(baseline, Source::Fallback, Reason::Malformed);
        };
        let mut choice = advice::choice(answer, state, floor);
        if let Some(task) = task.filter(|task| task.id.0 == record.task) {
            choice = task.note_advice(choice);
            task.note_need(record.needs_change);
        }
        // These last, so the user is told how to end them.
        if let (Err(Reason::Transport | Reason::VersionMismatch | Reason::NoKey | Reason::KeyRefused), Err(error)) =
            (&choice, &answer.advice)
        {
            context.notice(error);
        }
        record.failure = choice.as_ref().err().copied();
        if record.failure.is_some_and(Reason::is_about_the_key) {
            context.upstream.jev_key_fault = record.failure;
        }
        record.fallback = choice.as_ref().is_err_and(|why| !why.is_about_the_key()).then(|| baseline.clone());
        context.record(Record::JevUsed(id.0, record.clone()));
        match choice {
            Ok(pair) => Route::new(&pair, Source::Jev, None),
            Err(reason) => Route::new(baseline, Source::Fallback, reason),
        }
    }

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

    /// A long state is thousands of allocations, so this is done when no call waits.
    pub fn forget_finished(&mut self) {
        self.0.retain(|_, question| question.answer.is_none() || !matches!(question.purpose, Purpose::Finished));
    }

    /// An emptied map keeps its last node, which has room for eleven.
    pub fn shrink(&mut self) {
        self.0 = std::mem::take(&mut self.0).into_iter().collect();
    }

    pub fn are_answered(&self) -> bool {
        self.0.values().all(|question| question.answer.is_some())
    }
}

impl OpenQuestion {
    fn forecast_for(&self, place: &CallContext) -> Option<Forecast> {
        match &self.purpose {
            Purpose::Guess { thread, forecast } if place.thread.as_ref() == Some(thread) => Some(*forecast),
            _ => None,
        }
    }
}
