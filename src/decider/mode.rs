//! Says what the service asks Jev in each of its modes, and what it makes of the answer.
//!
//! Jev is asked to choose one of [`State::branches`]. It may also be asked to rate the competence of the work so far,
//! with a score from 0 to 1, which the client gets as an [`Assessment`].

use std::collections::BTreeMap;

use crate::jev::question::{self, Question};
use crate::jev::reply::Reply;
use crate::terms::protocol::{Assessment, Decision, FittedState, State};

/// The id of the branch for simple work, in `rules` mode.
const SIMPLE: &str = "smart_saving_simple";
/// The id of the branch for all other work, in `rules` mode.
const COMPLEX: &str = "smart_saving_complex";
/// The id of the question that rates the work so far.
const COMPETENCE_ID: &str = "competence";

/// How the service gets from Jev's answer to a branch, as `JEV_MODE` sets it.
#[derive(Clone, Copy, Debug)]
pub enum DeciderMode {
    /// Jev's choice stands.
    Auto,
    /// [`SIMPLE`] is chosen if its probability reaches `simple_threshold`, and the rating, if there is one, reaches
    /// `competence_floor`. Otherwise [`COMPLEX`] is.
    ///
    /// This is the one place in the program where a formula selects. route-codex's own routing never uses it.
    Rules { simple_threshold: f64, competence_floor: f64 },
}

impl DeciderMode {
    /// Checks that this mode can choose among a state's branches. `rules` knows only [`SIMPLE`] and [`COMPLEX`].
    pub fn check_branches(self, state: &State) -> Result<(), String> {
        let has_rules_branches =
            state.branches.len() == 2 && [SIMPLE, COMPLEX].iter().all(|id| state.branches.contains_key(*id));
        if matches!(self, Self::Rules { .. }) && !has_rules_branches {
            return Err(format!("rules mode takes exactly the branches {SIMPLE} and {COMPLEX}"));
        }
        Ok(())
    }

    /// Returns the questions for Jev, by id: a choice among the branches, and a rating if there is any work to rate.
    pub fn questions(self, state: &State) -> BTreeMap<&'static str, Question<'_>> {
        let (id, instructions) = self.choice_question();
        let mut questions = BTreeMap::from([(id, Question::Choice { instructions, criteria: &state.branches })]);
        if has_something_to_rate(state) {
            questions.insert(COMPETENCE_ID, question::COMPETENCE);
        }
        questions
    }

    /// Turns Jev's reply to [`Self::questions`] into a decision. `None` if the choice cannot be used. A rating that
    /// cannot be used gives no [`Assessment`], and is never taken for zero: `rules` mode then skips its floor.
    pub fn decide(self, reply: &Reply, FittedState { state, assessment_partial }: &FittedState) -> Option<Decision> {
        let score = if has_something_to_rate(state) { reply.score(COMPETENCE_ID) } else { None };
        let (id, _) = self.choice_question();
        let branch_id = match self {
            Self::Auto => reply.chosen_option(id, &state.branches)?,
            Self::Rules { simple_threshold, competence_floor } => {
                let choice = reply.choice(id, &state.branches)?;
                let probabilities = choice.probabilities.filter(|probabilities| probabilities.len() == 2)?;
                let looks_simple = *probabilities.get(SIMPLE)? >= simple_threshold;
                let has_gone_well = score.is_none_or(|score| score >= competence_floor);
                if looks_simple && has_gone_well { SIMPLE } else { COMPLEX }.to_owned()
            }
        };
        Some(Decision { branch_id, assessment: score.map(|score| Assessment { score, partial: *assessment_partial }) })
    }

    /// Returns the id and the instructions of the question that chooses a branch.
    fn choice_question(self) -> (&'static str, &'static str) {
        match self {
            Self::Auto => ("branch", question::BRANCH_INSTRUCTIONS),
            Self::Rules { .. } => ("complexity", question::COMPLEXITY_INSTRUCTIONS),
        }
    }
}

/// Whether the state asks for a rating, and anything was said or done in the rounds to be rated, which are those from
/// [`State::assessment_from`] on.
fn has_something_to_rate(state: &State) -> bool {
    let Some(start) = state.assessment_from else { return false };
    let mut rounds = state.visible_conversation.iter().skip(start);
    rounds.any(|round| !round.user.is_empty() || round.steps.iter().any(|step| !step.is_empty()))
}
