//! Has one pair chosen, by Jev itself or by a decider service, and says what that cost.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::client::{JevClient, JevError};
use super::question::{NEEDS_CHANGE, Question, instructions_for};
use super::reply::{Reply, ReplyUsage};
use super::route::{Provider, Reach};
use super::version;
use crate::terms::prices::Prices;
use crate::terms::protocol::{Assessment, Decision, State};
use crate::terms::{Pair, Usage, Usd};

/// The id, in a request and its reply, of the question that chooses the pair.
const PAIR_CHOICE_ID: &str = "route";
/// The id of the [`NEEDS_CHANGE`] question.
const NEEDS_CHANGE_ID: &str = "needs_change";

/// Asks Jev, directly or through a decider service, which pair should make a call.
#[derive(Clone, Debug)]
pub struct Adviser {
    pub client: JevClient,
    pub reach: Reach,
    /// Jev's version, as it is configured. A decider service is not told it.
    pub version: String,
    /// How long one whole exchange may take.
    pub deadline: Duration,
}

impl Adviser {
    /// Asks which of the state's branches to take. The id of each branch has to be a pair.
    pub async fn consult(&self, state: &State) -> Consultation {
        self.ask(state, None).await
    }

    /// Asks as [`Self::consult`] does, for the first question about a request of the user's. Where Jev is reached
    /// directly, it is also asked whether the request needs a change to any file.
    pub async fn consult_first(&self, state: &State) -> Consultation {
        self.ask(state, Some(NEEDS_CHANGE)).await
    }

    /// Makes one exchange within the deadline. `needs_change` is a second question, which a decider service is not
    /// asked.
    async fn ask(&self, state: &State, needs_change: Option<Question<'_>>) -> Consultation {
        let started = Instant::now();
        let mut resolved_version = None;
        let mut usage = ReplyUsage::default();
        let exchange = async {
            let Reach::Directly(provider) = self.reach else { return self.ask_service(state).await };
            let pinned = provider.name_for_configured(&self.version);
            let question =
                Question::Choice { instructions: instructions_for(&state.branches), criteria: &state.branches };
            let mut questions = BTreeMap::from([(PAIR_CHOICE_ID, question)]);
            if let Some(question) = needs_change {
                questions.insert(NEEDS_CHANGE_ID, question);
            }
            let reply = self.client.ask(&pinned, state, &questions).await?;
            // A reply that proves unusable was still paid for, so its version and usage are noted first.
            resolved_version = reply.model.clone();
            usage = reply.usage.unwrap_or_default();
            let advice = read_advice(&reply, state).ok_or(JevError::Malformed)?;
            match &reply.model {
                Some(resolved) if version::is_mismatch(resolved, &pinned) => Err(JevError::OtherVersion),
                _ => Ok(advice),
            }
        };
        let advice = tokio::time::timeout(self.deadline, exchange).await.unwrap_or(Err(JevError::Timeout));
        Consultation { reach: self.reach, advice, resolved_version, usage, latency: started.elapsed() }
    }

    /// Estimates what questions of this many tokens in all would cost. `None` for a decider service, and for a version
    /// with no price.
    pub fn rough_cost(&self, input_tokens: u64, prices: &Prices) -> Option<Usd> {
        let usage = ReplyUsage { input_tokens: Some(input_tokens), output_tokens: Some(0), cost: None };
        list_price(&self.reach.pinned_version(&self.version)?, usage, prices)
    }

    /// Asks a decider service. Its choice has to be one of the branches, and an assessment that was not asked for is
    /// dropped.
    async fn ask_service(&self, state: &State) -> Result<Advice, JevError> {
        let Decision { branch_id, assessment } = self.client.ask_service(state, self.deadline).await?;
        if !state.branches.contains_key(&branch_id) {
            return Err(JevError::Malformed);
        }
        let choice = branch_id.try_into().map_err(|_| JevError::Malformed)?;
        let assessment = if state.assessment_from.is_some() { assessment } else { None };
        Ok(Advice { choice, confidence: None, probabilities: None, assessment, needs_change: None })
    }
}

/// The outcome of one exchange with Jev or a decider service, whether or not it gave usable advice.
#[derive(Clone, Debug)]
pub struct Consultation {
    /// How Jev was reached, and so whether the question was ours or a decider service's.
    pub reach: Reach,
    pub advice: Result<Advice, JevError>,
    /// The version that answered, if the reply named it.
    pub resolved_version: Option<String>,
    pub usage: ReplyUsage,
    pub latency: Duration,
}

impl Consultation {
    /// Returns what the exchange cost: the amount that the provider stated, or else the list price of its tokens.
    ///
    /// An exchange that was turned away cost nothing. The cost is unknown for one that timed out or broke off, and for
    /// one that a decider service answered.
    pub fn cost(&self, prices: &Prices) -> Option<Usd> {
        if self.advice.as_ref().is_err_and(|error| !error.may_have_cost()) {
            return Some(Usd::ZERO);
        }
        let stated = self.usage.cost.filter(|stated| *stated >= Usd::ZERO);
        stated.or_else(|| list_price(self.resolved_version.as_ref()?, self.usage, prices))
    }
}

/// The pair that Jev chose, with the figures that came with it. A decider service can give an assessment, and Jev
/// itself the other figures.
#[derive(Clone, Debug)]
pub struct Advice {
    pub choice: Pair,
    /// Jev's own confidence in the choice, from 0 to 1.
    pub confidence: Option<f64>,
    /// The probability that Jev gave each option.
    pub probabilities: Option<BTreeMap<Pair, f64>>,
    /// A decider service's rating of the work so far, if the state asked for one.
    pub assessment: Option<Assessment>,
    /// The probability that the request asks for files to be changed. Only [`Adviser::consult_first`] asks.
    pub needs_change: Option<f64>,
}

/// Prices a reply's tokens. The price list has versions under TypeSafe's names for them.
fn list_price(version: &str, usage: ReplyUsage, prices: &Prices) -> Option<Usd> {
    let usage = Usage { input_tokens: usage.input_tokens, output_tokens: usage.output_tokens, ..Usage::default() };
    prices.cost(&Provider::TypeSafe.name_for(version), None, &usage)
}

/// Reads the advice in Jev's reply. `None` if the choice or its figures cannot be believed.
fn read_advice(reply: &Reply, state: &State) -> Option<Advice> {
    let answer = reply.choice(PAIR_CHOICE_ID, &state.branches)?;
    let by_pair = |shares: BTreeMap<String, f64>| {
        shares.into_iter().filter_map(|(id, share)| Some((id.try_into().ok()?, share))).collect()
    };
    Some(Advice {
        choice: answer.choice.try_into().ok()?,
        confidence: answer.confidence,
        probabilities: answer.probabilities.map(by_pair),
        assessment: None,
        needs_change: reply.probability_of_yes(NEEDS_CHANGE_ID),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_free_if_it_was_turned_away_but_not_if_a_gateway_passed_it_on() {
        let cost_after = |status| {
            let consultation = Consultation {
                reach: Reach::ThroughService,
                advice: Err(JevError::Status(status)),
                resolved_version: None,
                usage: ReplyUsage::default(),
                latency: Duration::ZERO,
            };
            consultation.cost(&Prices::default())
        };
        assert_eq!(cost_after(429), Some(Usd::ZERO));
        assert_eq!(cost_after(502), None);
        assert_eq!(cost_after(504), None);
    }
}
