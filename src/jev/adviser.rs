//! Having one pair chosen, by Jev itself or by a decider service.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::answer::{Reply, ReplyUsage};
use super::client::{Client, JevError};
use super::question::{NEEDS_CHANGE, Question, instructions_for};
use super::route::{Provider, Reach};
use super::version;
use crate::terms::prices::Prices;
use crate::terms::protocol::{Assessment, Decision, State};
use crate::terms::{Pair, Usage, Usd};

const QUESTION_ID: &str = "route";
const NEED_ID: &str = "needs_change";

#[derive(Clone, Debug)]
pub struct Adviser {
    pub client: Client,
    pub reach: Reach,
    /// Jev's version, as it is configured. A decider service is not told it.
    pub version: String,
    /// The time for one whole exchange.
    pub deadline: Duration,
}

#[derive(Clone, Debug)]
pub struct Consultation {
    /// Which says whose question was answered.
    pub reach: Reach,
    pub advice: Result<Advice, JevError>,
    pub resolved_version: Option<String>,
    pub usage: ReplyUsage,
    pub latency: Duration,
}

#[derive(Clone, Debug)]
pub struct Advice {
    pub choice: Pair,
    pub confidence: Option<f64>,
    pub probabilities: Option<BTreeMap<Pair, f64>>,
    pub assessment: Option<Assessment>,
    pub needs_change: Option<f64>,
}

impl Adviser {
    /// The state's branches are pairs.
    pub async fn consult(&self, state: &State) -> Consultation {
        self.put(state, None).await
    }

    /// For a new request: also whether it needs a change, where Jev is reached directly.
    pub async fn consult_first(&self, state: &State) -> Consultation {
        self.put(state, Some(NEEDS_CHANGE)).await
    }

    async fn put(&self, state: &State, need: Option<Question<'_>>) -> Consultation {
        let started = Instant::now();
        let mut resolved_version = None;
        let mut usage = ReplyUsage::default();
        let exchange = async {
            let version = &match self.reach {
                Reach::Directly(provider) => provider.name_for_configured(&self.version),
                Reach::ThroughService => return self.ask_service(state).await,
            };
            let question =
                Question::Choice { instructions: instructions_for(&state.branches), criteria: &state.branches };
            let questions = need.map(|need| (NEED_ID, need)).into_iter().chain([(QUESTION_ID, question)]);
            let reply = self.client.ask(version, state, &questions.collect()).await?;
            (resolved_version, usage) = (reply.model.clone(), reply.usage.unwrap_or_default());
            let advice = advice(&reply, state).ok_or(JevError::Malformed)?;
            match &reply.model {
                Some(resolved) if version::is_mismatch(resolved, version) => Err(JevError::OtherVersion),
                _ => Ok(advice),
            }
        };
        let advice = tokio::time::timeout(self.deadline, exchange).await.unwrap_or(Err(JevError::Timeout));
        Consultation { reach: self.reach, advice, resolved_version, usage, latency: started.elapsed() }
    }

    /// What questions of this many tokens would cost. Unknown for a decider service, and for a version with no price.
    pub fn rough_cost(&self, input_tokens: u64, prices: &Prices) -> Option<Usd> {
        let usage = ReplyUsage { input_tokens: Some(input_tokens), output_tokens: Some(0), cost: None };
        list_price(&self.reach.pin(&self.version)?, usage, prices)
    }

    async fn ask_service(&self, state: &State) -> Result<Advice, JevError> {
        let Decision { branch_id, assessment } = self.client.ask_service(state, self.deadline).await?;
        let choice = Some(branch_id).filter(|id| state.branches.contains_key(id)).and_then(|id| id.try_into().ok());
        let assessment = if state.assessment_from.is_some() { assessment } else { None };
        Ok(Advice {
            choice: choice.ok_or(JevError::Malformed)?,
            confidence: None,
            probabilities: None,
            assessment,
            needs_change: None,
        })
    }
}

impl Consultation {
    /// An exchange that was turned away cost nothing. What one cost that timed out, or that a service answered, nobody knows.
    pub fn cost(&self, prices: &Prices) -> Option<Usd> {
        if self.advice.as_ref().is_err_and(|error| !error.may_have_cost()) {
            return Some(Usd::ZERO);
        }
        let stated = self.usage.cost.filter(|stated| *stated >= Usd::ZERO);
        stated.or_else(|| list_price(self.resolved_version.as_ref()?, self.usage, prices))
    }
}

fn list_price(version: &str, usage: ReplyUsage, prices: &Prices) -> Option<Usd> {
    let usage = Usage { input_tokens: usage.input_tokens, output_tokens: usage.output_tokens, ..Usage::default() };
    prices.cost(&Provider::TypeSafe.name_for(version), None, &usage)
}

fn advice(reply: &Reply, state: &State) -> Option<Advice> {
    let answer = reply.choice(QUESTION_ID, &state.branches)?;
    let by_pair = |shares: BTreeMap<String, f64>| {
        shares.into_iter().filter_map(|(id, share)| Some((id.try_into().ok()?, share))).collect()
    };
    Some(Advice {
        choice: answer.choice.try_into().ok()?,
        confidence: answer.confidence,
        probabilities: answer.probabilities.map(by_pair),
        assessment: None,
        needs_change: reply.noul(NEED_ID),
    })
}
