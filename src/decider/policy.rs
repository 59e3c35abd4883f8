//! What the service asks Jev, and what it makes of the answer.

use std::collections::BTreeMap;

use crate::jev::answer::Reply;
use crate::jev::question::{self, Question};
use crate::terms::protocol::{Assessment, Decision, Fitted, State};

const SIMPLE: &str = "smart_saving_simple";
const COMPLEX: &str = "smart_saving_complex";
const COMPETENCE: &str = "competence";

#[derive(Clone, Copy, Debug)]
pub enum DeciderMode {
    /// Jev's choice stands.
    Auto,
    /// The one place in this program where a formula selects. The router never uses it.
    Rules { simple_threshold: f64, competence_floor: f64 },
}

impl DeciderMode {
    pub fn admit(self, state: State) -> Result<State, String> {
        let has_both = state.branches.len() == 2 && [SIMPLE, COMPLEX].iter().all(|id| state.branches.contains_key(*id));
        match self {
            Self::Rules { .. } if !has_both => {
                Err(format!("rules mode takes exactly the branches {SIMPLE} and {COMPLEX}"))
            }
            _ => Ok(state),
        }
    }

    pub fn questions(self, state: &State) -> BTreeMap<&'static str, Question<'_>> {
        let (id, instructions) = self.choice();
        let competence = has_something_to_rate(state).then_some((COMPETENCE, question::COMPETENCE));
        competence.into_iter().chain([(id, Question::Choice { instructions, criteria: &state.branches })]).collect()
    }

    /// `None` if the choice cannot be used. A score that cannot is left out, and is never zero.
    pub fn decide(self, reply: &Reply, Fitted { state, assessment_partial }: &Fitted) -> Option<Decision> {
        let score = if has_something_to_rate(state) { reply.score(COMPETENCE) } else { None };
        let (id, _) = self.choice();
        let branch_id = match self {
            Self::Auto => reply.chosen(id, &state.branches)?,
            Self::Rules { simple_threshold, competence_floor } => {
                let shares = reply.choice(id, &state.branches)?.probabilities.filter(|shares| shares.len() == 2)?;
                let is_simple =
                    *shares.get(SIMPLE)? >= simple_threshold && score.is_none_or(|score| score >= competence_floor);
                if is_simple { SIMPLE } else { COMPLEX }.to_owned()
            }
        };
        Some(Decision { branch_id, assessment: score.map(|score| Assessment { score, partial: *assessment_partial }) })
    }

    fn choice(self) -> (&'static str, &'static str) {
        match self {
            Self::Auto => ("branch", question::BRANCH),
            Self::Rules { .. } => ("complexity", question::COMPLEXITY),
        }
    }
}

fn has_something_to_rate(state: &State) -> bool {
    let mut stretch = state.visible_conversation.iter().skip(state.assessment_from.unwrap_or(usize::MAX));
    stretch.any(|round| !round.user.is_empty() || round.steps.iter().any(|step| !step.is_empty()))
}
