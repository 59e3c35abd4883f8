//! Fits a [`State`] into Jev's context window by dropping whole rounds, the oldest first.

use std::io;

use serde::Serialize;

use super::messages::State;

/// The size of the largest state that Jev is sent, in bytes of compact JSON. A token is at least one byte, so this
/// bounds the tokens too.
pub const STATE_BUDGET: usize = 24_000;

/// A [`State`] that is small enough to send, as [`State::fit`] returns it.
#[derive(Clone, Debug, PartialEq)]
pub struct FittedState {
    pub state: State,
    /// Whether any of the rounds to be rated, those from [`State::assessment_from`] on, was dropped.
    pub assessment_partial: bool,
}

impl State {
    /// Drops as few of the oldest rounds as it takes for the state's compact JSON to be within `budget` bytes. `None`
    /// if the state is too large even with no round at all.
    ///
    /// If any round is dropped, `history_partial` is set, and `assessment_from` moves with the rounds that remain.
    pub fn fit(mut self, budget: usize) -> Option<FittedState> {
        let mut rounds = std::mem::take(&mut self.visible_conversation);
        let rated_from = self.assessment_from;
        // Each round is counted with the comma after it. The last has none, so one byte is taken off the sum below.
        let sizes: Vec<usize> = rounds.iter().map(|round| encoded_len(round) + 1).collect();
        let mut rounds_size: usize = sizes.iter().sum();
        let mut dropped = 0;
        // The first test saves measuring the other fields again and again while the rounds alone are too large.
        while rounds_size > budget || encoded_len(&self) + rounds_size.saturating_sub(1) > budget {
            rounds_size -= sizes.get(dropped)?;
            dropped += 1;
            self.history_partial = true;
            let shifted = rated_from.map(|index| index.saturating_sub(dropped));
            self.assessment_from = if dropped < sizes.len() { shifted } else { None };
        }
        self.visible_conversation = rounds.split_off(dropped);
        let assessment_partial = rated_from.is_some_and(|index| index < dropped);
        Some(FittedState { state: self, assessment_partial })
    }
}

/// Measures a value as compact JSON, without keeping the text.
fn encoded_len(value: &impl Serialize) -> usize {
    struct ByteCounter(usize);

    impl io::Write for ByteCounter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = ByteCounter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::terms::protocol::{Content, Round, RoundStatus};

    fn state(request: &str, said: &[String], rated_from: Option<usize>) -> State {
        let round = |text: &String| Round {
            branch_id: None,
            executed_branch_id: None,
            user: vec![Content::text(text)],
            status: RoundStatus::Completed,
            steps: Vec::new(),
        };
        State {
            branches: [("a".into(), "A".into())].into(),
            latest_user: vec![Content::text(request)],
            visible_conversation: said.iter().map(round).collect(),
            history_partial: false,
            assessment_from: rated_from.filter(|&index| index < said.len()),
        }
    }

    /// Fits a state in the obvious way, with no regard for speed: by dropping one round at a time.
    fn by_definition(mut state: State, budget: usize) -> Option<FittedState> {
        let mut assessment_partial = false;
        while serde_json::to_vec(&state).unwrap().len() > budget {
            if state.visible_conversation.is_empty() {
                return None;
            }
            state.visible_conversation.remove(0);
            state.history_partial = true;
            assessment_partial |= state.assessment_from == Some(0);
            let shifted = state.assessment_from.map(|index| index.saturating_sub(1));
            state.assessment_from = if state.visible_conversation.is_empty() { None } else { shifted };
        }
        Some(FittedState { state, assessment_partial })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn keeps_as_many_of_the_newest_rounds_as_fit(
            request in ".{0,60}",
            said in prop::collection::vec(".{0,50}", 0..14),
            rated_from in prop::option::of(0..14usize),
            budget in 100..1500usize,
        ) {
            let whole = state(&request, &said, rated_from);
            prop_assert_eq!(whole.clone().fit(budget), by_definition(whole, budget));
        }
    }
}
