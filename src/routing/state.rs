//! Building the [`State`] that Jev is shown from a thread's [`Transcript`].
//!
//! A state holds the request and the newest *rounds*, each of which is one model call: what the user said before it,
//! what the assistant wrote, and the name and status of each tool. It never holds a tool's arguments or output.

use indexmap::IndexMap;

use super::disclosure::{Disclosure, DisclosureFilter, Said};
use super::entries::{TranscriptEntry, is_output, split_after_output, split_tail};
use super::tool_status::assumed;
use super::transcript::Transcript;
use crate::codex::wire::items::Item;
use crate::terms::protocol::{Content, Round, RoundStatus, STATE_BUDGET, State, ToolStatus};
use crate::terms::{Reason, secrets};

/// How a state is to be built.
#[derive(Clone, Copy, Debug)]
pub struct StateOptions {
    /// The status to assume for a tool whose result has not come yet.
    pub pending: ToolStatus,
    /// Whether the state also asks for a rating of the work since the user last spoke, by [`State::assessment_from`].
    /// Only a decider service gives one.
    pub rate_last_stretch: bool,
}

impl StateOptions {
    /// The options for a real call: nothing is assumed, and nothing is rated.
    pub const PLAIN: Self = Self { pending: ToolStatus::Unknown, rate_last_stretch: false };
}

impl Transcript {
    /// The state for the thread's next call, or the reason why Jev cannot be asked. `branches` are what Jev chooses
    /// from, and `options` says how the state is built.
    ///
    /// The request is shown whole or not at all. Of the history, the oldest rounds are dropped to fit
    /// [`STATE_BUDGET`], and so is any round that holds a secret.
    pub fn state(
        &self,
        branches: IndexMap<String, String>,
        options: StateOptions,
        disclosure: Disclosure,
    ) -> Result<State, Reason> {
        let filter = DisclosureFilter::new(disclosure, self.agents_md());
        let mut request = filter.shown(self.request());
        let mut texts = request.iter().filter_map(Content::as_text);
        if request.is_empty() {
            return Err(Reason::NoRequest);
        } else if texts.clone().map(str::len).sum::<usize>() > STATE_BUDGET {
            return Err(Reason::StateTooLarge);
        } else if texts.any(secrets::holds_secret) {
            return Err(Reason::PrivacyRefusal);
        }
        let (answered, unanswered) = split_after_output(&self.entries);
        let corrections = unanswered.iter().filter(|entry| matches!(entry.item, Item::Correction(_)));
        request.extend(corrections.flat_map(|entry| self.spoken(entry, &filter)));
        let (rounds, is_whole) = self.rounds(answered, unanswered, options.pending, &filter);
        let stretch_start =
            rounds.iter().rposition(|round| !round.user.is_empty()).or((!rounds.is_empty()).then_some(0));
        let state = State {
            branches,
            latest_user: request,
            visible_conversation: rounds,
            history_partial: !is_whole || self.last_compaction().is_some(),
            assessment_from: if options.rate_last_stretch { stretch_start } else { None },
        };
        let fitted = state.fit(STATE_BUDGET).ok_or(Reason::StateTooLarge)?;
        Ok(self.exchange().kept_in(fitted.state, &filter))
    }

    /// The newest rounds, oldest first, and whether they cover the whole history. `earlier` runs to the end of the last
    /// model output, and `after` is the rest.
    ///
    /// The walk goes backwards and stops past [`STATE_BUDGET`], so that its cost does not grow with the history.
    fn rounds<'a>(
        &self,
        mut earlier: &'a [TranscriptEntry],
        mut after: &'a [TranscriptEntry],
        pending: ToolStatus,
        filter: &DisclosureFilter<'_>,
    ) -> (Vec<Round>, bool) {
        /// The size of the shortest round as JSON.
        const LEAST_SIZE: usize = 58;

        let mut rounds = Vec::new();
        let mut is_whole = true;
        let mut size = 0;
        // Unanswered words that are not the request came before an interrupt, or outlived a compaction. Each such
        // message makes a round of its own.
        let mut left_over: Vec<&TranscriptEntry> = after.iter().collect();
        left_over.retain(|entry| entry.words().iter().any(|said| !self.request().contains(said)));
        for entry in left_over.into_iter().rev() {
            let words = self.spoken(entry, filter);
            if entry.holds_secret() {
                is_whole = false;
            } else if !words.is_empty() {
                rounds.push(new_round(None, words, RoundStatus::Unknown, Vec::new()));
            }
        }

        while size <= STATE_BUDGET {
            let (rest, output) = split_tail(earlier, is_output);
            let (rest, input) = split_after_output(rest);
            let is_own =
                |entry: &TranscriptEntry| entry.item.output_key().is_some_and(|key| self.authors.contains_key(&key));
            // A sub-agent's history may begin with a copy of its parent's, which is not shown.
            let is_inherited = self.is_delegated && !output.iter().any(is_own);
            if output.is_empty() || is_inherited {
                break;
            }
            if input.iter().chain(output).any(TranscriptEntry::holds_secret) {
                is_whole = false;
            } else {
                let round = self.round(input, output, after, pending, filter);
                let texts = round.user.iter().chain(round.steps.iter().flatten()).filter_map(Content::as_text);
                size += LEAST_SIZE + texts.map(str::len).sum::<usize>();
                rounds.push(round);
            }
            (earlier, after) = (rest, input);
        }
        rounds.reverse();
        (rounds, is_whole && earlier.is_empty())
    }

    /// One round: the `input` before a model call, its `output`, and the entries `after` that, which hold the tools'
    /// results.
    fn round(
        &self,
        input: &[TranscriptEntry],
        output: &[TranscriptEntry],
        after: &[TranscriptEntry],
        pending: ToolStatus,
        filter: &DisclosureFilter<'_>,
    ) -> Round {
        let mut step = Vec::new();
        for entry in output {
            match &entry.item {
                Item::Assistant { text, .. } if !text.is_empty() => {
                    step.extend(filter.shown([&Said::Assistant(text.clone())]))
                }
                Item::ToolCall { key, names, .. } => {
                    let status = |name| self.status_of(*key, name, after).unwrap_or(assumed(name, names, pending));
                    step.extend(
                        names.iter().map(|name| Content::ToolActivity { tool: name.clone(), status: status(name) }),
                    );
                }
                _ => {}
            }
        }
        let author = output.iter().rev().find_map(|entry| self.authors.get(&entry.item.output_key()?));
        let status = match author {
            _ if after.iter().any(|entry| entry.item == Item::TurnAborted) => RoundStatus::Interrupted,
            Some(author) => author.status,
            None => RoundStatus::Unknown,
        };
        let user = input.iter().flat_map(|entry| self.spoken(entry, filter)).collect();
        new_round(author.map(|author| author.pair.to_string()), user, status, vec![step])
    }

    /// What Jev is shown of an item in the user's role. In a sub-agent's thread, any such text that is not part of the
    /// request may come from the parent agent, so it is filtered as the assistant's.
    fn spoken(&self, entry: &TranscriptEntry, filter: &DisclosureFilter<'_>) -> Vec<Content> {
        if let Item::Correction(correction) = &entry.item {
            return vec![Content::text(&correction.to_string())];
        }
        let mut words = entry.words();
        for said in words.iter_mut().filter(|said| self.is_delegated && !self.request().contains(said)) {
            if let Said::User(Content::Text { text }) = said {
                *said = Said::Assistant(text.clone());
            }
        }
        filter.shown(&words)
    }
}

fn new_round(branch_id: Option<String>, user: Vec<Content>, status: RoundStatus, steps: Vec<Vec<Content>>) -> Round {
    Round { branch_id, executed_branch_id: None, user, status, steps }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Disclosure::{Prose, UserOnly};
    use super::*;
    use crate::codex::wire::items::{LoggedOutcome, OutputKey, RawItem};
    use crate::routing::transcript::tests::{COMPACTION, assistant, user};
    use crate::terms::Pair;

    const KEY: &str = "AKIAABCDEFGHIJKLMNOP";

    fn state(input: &[String]) -> Result<State, Reason> {
        let mut transcript = Transcript::default();
        transcript.call("t", input);
        transcript.state(IndexMap::new(), StateOptions::PLAIN, Prose)
    }

    #[test]
    fn a_state_asked_ahead_equals_the_real_one() {
        let call = json!({"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "tools.exec_command({cmd:'ARGUMENT'})"});
        let result = json!({"type": "custom_tool_call_output", "call_id": "c", "output": "Script failed\nOUTPUT"});
        let developer = json!({"role": "developer", "content": "INSTRUCTIONS"});
        let mut input = vec![developer.to_string(), user("fix it")];
        let mut transcript = Transcript::default();
        transcript.call("t", &input);
        for output in [assistant("Looking."), call.to_string()] {
            transcript.push(RawItem::new(&output), Some(&Pair::typed("sol/high").unwrap()));
            input.push(output);
        }
        transcript.note_call_ended(RoundStatus::Completed, None);
        let ahead = transcript
            .state(IndexMap::new(), StateOptions { pending: ToolStatus::Failed, ..StateOptions::PLAIN }, Prose)
            .unwrap();

        let forecasts = [ToolStatus::Failed, ToolStatus::Completed].map(|status| transcript.forecast(status, Prose));
        input.push(result.to_string());
        transcript.call("t", &input);
        assert_eq!(forecasts.map(|forecast| transcript.fulfils(forecast, Prose)), [true, false]);
        assert_eq!(transcript.state(IndexMap::new(), StateOptions::PLAIN, Prose).unwrap(), ahead);
        let said = json!([{"kind": "text", "text": "fix it"}]);
        let steps = json!([[{"kind": "text", "text": "Looking."}, {"kind": "tool_activity", "tool": "exec_command", "status": "failed"}]]);
        let expected = json!({
            "branches": {}, "latest_user": said, "history_partial": false, "assessment_from": null,
            "visible_conversation": [{"branch_id": "sol/high", "user": said, "status": "completed", "steps": steps}],
        });
        assert_eq!(json!(ahead), expected);

        input.push(user("wait"));
        transcript.call("t", &input);
        assert!(!transcript.fulfils(forecasts[0], Prose));
    }

    #[test]
    fn a_request_that_cannot_be_shown_whole_is_not_shown() {
        assert_eq!(state(&[user(&format!("use {KEY}"))]), Err(Reason::PrivacyRefusal));
        assert_eq!(state(&[user(&"x".repeat(STATE_BUDGET - 50))]), Err(Reason::StateTooLarge));
        assert_eq!(state(&[assistant("hello")]), Err(Reason::NoRequest));
    }

    #[test]
    fn a_secret_drops_its_round_alone() {
        let state = state(&[user("a"), assistant("b"), user("c"), assistant(KEY), user(KEY), user("go on")]).unwrap();
        assert!(state.history_partial);
        assert!(!json!(state).to_string().contains(KEY));
        assert_eq!(
            state.visible_conversation.iter().map(|round| &round.user[..]).collect::<Vec<_>>(),
            [[Content::text("a")]]
        );
    }

    #[test]
    fn continue_after_a_compaction_keeps_the_request_before_it() {
        let state = state(&[user("port the parser"), COMPACTION.into(), user("continue")]).unwrap();
        assert!(state.history_partial);
        assert_eq!(state.visible_conversation[0].user, [Content::text("port the parser")]);
    }

    #[test]
    fn a_long_history_keeps_its_newest_rounds() {
        let mut input: Vec<_> = (0..2000).flat_map(|n| [user(&format!("q{n}")), assistant(&format!("a{n}"))]).collect();
        input.push(user("next"));
        let state = state(&input).unwrap();
        assert!(state.history_partial);
        let size = json!(state).to_string().len();
        assert!((STATE_BUDGET - 200..=STATE_BUDGET).contains(&size), "{size} bytes should nearly fill the budget");
        assert_eq!(state.visible_conversation.last().unwrap().user, [Content::text("q1999")]);
    }

    #[test]
    fn the_log_tells_what_the_wire_hides_and_asking_ahead_expects_it() {
        let call = json!({"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "tools.exec_command({}).output"});
        let result = json!({"type": "custom_tool_call_output", "call_id": "c", "output": "Script completed"});
        let input = [user("fix it"), call.to_string(), result.to_string()];
        let mut transcript = Transcript::default();
        transcript.call("t", &input[..2]);
        assert_eq!(transcript.likely_status(), Some(ToolStatus::Unknown));
        transcript.note_logged([]);
        assert_eq!(transcript.likely_status(), Some(ToolStatus::Completed));

        let forecast = transcript.forecast(ToolStatus::Failed, Prose);
        transcript.note_logged([ToolStatus::Failed, ToolStatus::Completed].map(|status| LoggedOutcome {
            call: OutputKey::of("c"),
            is_patch: false,
            status,
        }));
        transcript.call("t", &input);
        assert!(transcript.fulfils(forecast, Prose));
    }

    #[test]
    fn what_a_yes_answers_outlives_a_long_turn_and_a_compaction() {
        let proposal = format!("Shall I rewrite the scheduler? {} Say yes to begin.", "é".repeat(20_000));
        let before = [user("why does it hang"), assistant(&proposal)];
        let mut long = [&before[..], &[user("yes")]].concat();
        let mut trimmed = Transcript::default();
        trimmed.call("t", &long);
        long.extend(
            (0..900).flat_map(|n| [assistant(&format!("step {n}")), r#"{"role":"developer","content":""}"#.into()]),
        );
        trimmed.call("t", &long);

        let mut compacted = Transcript::default();
        compacted.call("s", &before);
        compacted.call("t", &[user("why does it hang"), COMPACTION.into(), user("yes")]);
        for transcript in [trimmed, compacted] {
            let state = transcript.state(IndexMap::new(), StateOptions::PLAIN, Prose).unwrap();
            let first = json!(state.visible_conversation[0]).to_string();
            for words in ["why does it hang", "Shall I rewrite", "Say yes"] {
                assert!(first.contains(words), "the first round lacks {words:?}");
            }
            assert!(state.history_partial);
            assert!(json!(state).to_string().len() <= STATE_BUDGET);
        }
    }

    #[test]
    fn under_a_rule_nothing_is_shown_that_the_assistant_may_have_written() {
        let goal = json!({"type": "function_call_output", "name": "goal_objective", "output": "QUOTED"}).to_string();
        let plan = assistant("<proposed_plan>QUOTED</proposed_plan>");
        let mut accepted = Transcript::default();
        accepted.call("t", &[user("plan it"), goal, plan, user("Implement the plan.")]);
        let mut compacted = Transcript::default();
        compacted.call("s", &[user("look"), assistant("QUOTED")]);
        compacted.call("t", &[COMPACTION.into(), user("yes")]);
        let mut from_a_file = Transcript::default();
        from_a_file.call("t", &[user("see approved-plan.md")]);
        from_a_file.extend_request("QUOTED");
        let mut subagent = Transcript::default();
        subagent.take_input(&[RawItem::new(&user("look into QUOTED"))]);
        subagent.work_for_parent(vec![Said::User(Content::text("delegate"))], Default::default());

        for transcript in [accepted, compacted, from_a_file, subagent] {
            let shown = |disclosure| json!(transcript.state(IndexMap::new(), StateOptions::PLAIN, disclosure).unwrap());
            assert!(shown(Prose).to_string().contains("QUOTED"), "{}", shown(Prose));
            assert!(!shown(UserOnly).to_string().contains("QUOTED"), "{}", shown(UserOnly));
            assert!(!transcript.fulfils(transcript.forecast(ToolStatus::Failed, Prose), UserOnly));
        }
    }
}
