//! Having one pair chosen, by Jev itself or by a decider service.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::answer::{Reply, ReplyUsage};
use super::client::{Client, JevError};
use super::question::{Question, REMAINING_WORK};
use super::version;
use crate::protocol::{Assessment, Decision, State};
use crate::terms::Pair;

const QUESTION_ID: &str = "route";

#[derive(Clone, Debug)]
pub struct Adviser {
    pub client: Client,
    /// The version to ask for. A decider service has none: it chooses its own.
    pub version: Option<String>,
    /// For the whole exchange.
    pub deadline: Duration,
}

#[derive(Clone, Debug)]
pub struct Consultation {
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
}

impl Adviser {
    /// The state's branches are pairs.
    pub async fn consult(&self, state: &State) -> Consultation {
        let started = Instant::now();
        let mut resolved_version = None;
        let mut usage = ReplyUsage::default();
        let exchange = async {
            let Some(version) = &self.version else { return self.ask_service(state).await };
            let question = Question::Choice { instructions: REMAINING_WORK, criteria: &state.branches };
            let reply = self.client.ask(version, state, &[(QUESTION_ID, question)].into()).await?;
            (resolved_version, usage) = (reply.model.clone(), reply.usage.unwrap_or_default());
            let advice = advice(&reply, state).ok_or(JevError::Malformed)?;
            match &reply.model {
                Some(resolved) if version::is_mismatch(resolved, version) => Err(JevError::OtherVersion),
                _ => Ok(advice),
            }
        };
        let advice = tokio::time::timeout(self.deadline, exchange).await.unwrap_or(Err(JevError::Timeout));
        Consultation { advice, resolved_version, usage, latency: started.elapsed() }
    }

    async fn ask_service(&self, state: &State) -> Result<Advice, JevError> {
        let Decision { branch_id, assessment } = self.client.ask_service(state, self.deadline).await?;
        let choice = Some(branch_id).filter(|id| state.branches.contains_key(id)).and_then(|id| id.try_into().ok());
        let assessment = if state.assessment_from.is_some() { assessment } else { None };
        Ok(Advice { choice: choice.ok_or(JevError::Malformed)?, confidence: None, probabilities: None, assessment })
    }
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
    })
}
