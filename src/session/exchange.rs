//! The exchange with Jev. Asking changes nothing but the bill; using an answer does.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use super::Session;
use super::decide::Place;
use crate::jev::client::JevError;
use crate::jev::route::Provider;
use crate::jev::{Adviser, Consultation};
use crate::protocol::{State, ToolStatus};
use crate::routing::confidence;
use crate::routing::gates::{Gate, Route};
use crate::routing::pairs::Menu;
use crate::routing::state::View;
use crate::telemetry::prices::Prices;
use crate::telemetry::records::{Competence, JevRecord};
use crate::terms::{Pair, Reason, Source, Usage, Usd};

const TIMEOUTS_UNTIL_DOWN: u8 = 3;

/// A question that is on its way or answered. It records itself, whether or not anyone waits.
#[derive(Clone)]
pub struct Exchange {
    record: u32,
    pub state: Arc<State>,
    answer: Shared<BoxFuture<'static, Option<Consultation>>>,
}

impl Session {
    /// Opens the connection to Jev, to be ready for the first call.
    pub fn warm_up(&self) {
        if let Some(client) = self.settings.adviser.as_ref().map(|adviser| adviser.client.clone()) {
            tokio::spawn(async move { client.connect().await });
        }
    }

    /// Has Jev choose for a call, with the answer asked ahead if that was about the very same state.
    pub(super) fn consult(
        self: &Arc<Self>,
        place: &Place,
        call: u32,
        state: Arc<State>,
        menu: &Menu,
    ) -> impl Future<Output = Route> + use<> {
        let guesses = place.thread.as_ref().map(|id| std::mem::take(&mut self.live.lock().thread(id).asked_ahead));
        let asked_ahead =
            guesses.iter().flatten().map(|(_, exchange)| exchange).find(|exchange| exchange.state == state).cloned();
        // A long state is thousands of allocations, which can be freed once the call has gone.
        tokio::spawn(async move { drop(guesses) });
        let record = JevRecord { task: place.task, call: Some(call), ..JevRecord::default() };
        if let Some(adviser) = &self.settings.second_adviser {
            self.ask(adviser, state.clone(), JevRecord { second_opinion: true, ..record.clone() });
        }
        let exchange = asked_ahead.or_else(|| Some(self.ask(self.settings.adviser.as_ref()?, state, record)));
        let (session, task, baseline) = (self.clone(), place.task, menu.baseline.clone());
        async move {
            let Some(exchange) = exchange else {
                return Route::new(&baseline, Source::Fallback, Reason::NoKey);
            };
            let outcome = match exchange.answer.await {
                Some(consultation) => session.take_answer(task, &consultation, &exchange.state),
                None => Err(Reason::Malformed),
            };
            session.recorder.update_jev_request(exchange.record, |record| {
                record.call = Some(call);
                record.failure = outcome.as_ref().err().copied();
                record.fallback = outcome.is_err().then(|| baseline.clone());
            });
            match outcome {
                Ok(pair) => Route::new(&pair, Source::Jev, None),
                Err(reason) => Route::new(&baseline, Source::Fallback, reason),
            }
        }
    }

    /// While a tool runs, all of the next state is known but its status: ask about the two likeliest.
    /// It is done in a task of its own, so that the response's last event does not wait for it.
    pub(super) fn ask_ahead(self: &Arc<Self>, place: &Place) {
        let (session, place) = (self.clone(), place.clone());
        self.unrecorded.spawn(async move {
            tokio::task::yield_now().await;
            let (adviser, id) = session.settings.adviser.as_ref().zip(place.thread.as_ref())?;
            let live = &mut *session.live.lock();
            let transcript = &live.threads.get(id)?.transcript;
            let ask = |pending| {
                let Gate::Ask(state) = session.assess(live, &place, View { pending, ..View::PLAIN }).gate else {
                    return None;
                };
                let record = JevRecord { task: place.task, asked_ahead: true, ..JevRecord::default() };
                Some((transcript.forecast(pending), session.ask(adviser, state, record)))
            };
            live.thread(id).asked_ahead =
                [transcript.likely_status()?, ToolStatus::Failed].into_iter().filter_map(ask).collect();
            Some(())
        });
    }

    fn ask(self: &Arc<Self>, adviser: &Adviser, state: Arc<State>, record: JevRecord) -> Exchange {
        let record = self.recorder.add_jev_request(JevRecord { requested_version: adviser.version.clone(), ..record });
        let (session, adviser, asked) = (self.clone(), adviser.clone(), state.clone());
        let answer = self.unrecorded.spawn(async move {
            let consultation = adviser.consult(&asked).await;
            session.recorder.update_jev_request(record, |record| session.describe(record, &consultation, &asked));
            consultation
        });
        Exchange { record, state, answer: answer.map(Result::ok).boxed().shared() }
    }

    fn take_answer(&self, task: u32, consultation: &Consultation, state: &State) -> Result<Pair, Reason> {
        let mut outcome = judge(consultation, state, self.settings.policy.confidence_floor);
        if let Some(task) = self.live.lock().task(task) {
            task.timeouts_in_a_row =
                if outcome == Err(Reason::Timeout) { task.timeouts_in_a_row.saturating_add(1) } else { 0 };
            if task.timeouts_in_a_row >= TIMEOUTS_UNTIL_DOWN {
                outcome = Err(Reason::Transport);
            }
            task.jev_is_down |= outcome == Err(Reason::Transport);
        }
        // These last, so the user is told how to end them.
        if let (Err(Reason::Transport | Reason::VersionMismatch), Err(error)) = (&outcome, &consultation.advice) {
            self.recorder.notice(error);
        }
        outcome
    }

    fn describe(&self, record: &mut JevRecord, consultation: &Consultation, state: &State) {
        record.resolved_version.clone_from(&consultation.resolved_version);
        record.input_tokens = consultation.usage.input_tokens;
        record.output_tokens = consultation.usage.output_tokens;
        record.cost_usd = spend(consultation, &self.settings.prices);
        record.latency_ms = Some(consultation.latency.as_millis() as u64);
        record.failure = judge(consultation, state, self.settings.policy.confidence_floor).err();
        record.model_confidence = model_confidence(consultation, state);
        match &consultation.advice {
            Err(error) => record.http_status = error.http_status(),
            Ok(advice) => {
                record.choice = Some(advice.choice.clone());
                record.probabilities.clone_from(&advice.probabilities);
                record.confidence = advice.confidence;
                record.assessment = advice.assessment.map(|rated| {
                    let stretch = state.visible_conversation.iter().skip(state.assessment_from.unwrap_or(0));
                    let mut pairs: Vec<Pair> =
                        stretch.filter_map(|round| round.branch_id.clone()?.try_into().ok()).collect();
                    pairs.sort();
                    pairs.dedup();
                    // A stretch that starts at the first round shown may have begun before it.
                    let cut = state.history_partial && state.assessment_from == Some(0);
                    Competence { score: rated.score, partial: rated.partial || cut, pairs }
                });
            }
        }
    }
}

/// Jev's choice, or why it cannot be followed.
pub fn judge(consultation: &Consultation, state: &State, floor: f64) -> Result<Pair, Reason> {
    match &consultation.advice {
        Ok(_) if model_confidence(consultation, state).is_some_and(|confidence| confidence < floor) => {
            Err(Reason::LowConfidence)
        }
        Ok(advice) => Ok(advice.choice.clone()),
        Err(JevError::Timeout) => Err(Reason::Timeout),
        Err(JevError::Malformed) => Err(Reason::Malformed),
        Err(JevError::OtherVersion) => Err(Reason::VersionMismatch),
        Err(_) => Err(Reason::Transport),
    }
}

fn model_confidence(consultation: &Consultation, state: &State) -> Option<f64> {
    let advice = consultation.advice.as_ref().ok()?;
    let offered: Vec<Pair> = state.branches.keys().filter_map(|id| id.clone().try_into().ok()).collect();
    confidence::in_model(&advice.choice, &offered, advice.probabilities.as_ref(), advice.confidence)
}

/// What an exchange cost. One that was turned away cost nothing; one that timed out, nobody knows.
pub fn spend(consultation: &Consultation, prices: &Prices) -> Option<Usd> {
    if consultation.advice.as_ref().is_err_and(|error| !error.may_have_cost()) {
        return Some(Usd::ZERO);
    }
    let usage = Usage {
        input_tokens: consultation.usage.input_tokens,
        output_tokens: consultation.usage.output_tokens,
        ..Usage::default()
    };
    let listed = || prices.cost(&Provider::TypeSafe.name_for(consultation.resolved_version.as_ref()?), None, &usage);
    consultation.usage.cost.filter(|stated| *stated >= Usd::ZERO).or_else(listed)
}
