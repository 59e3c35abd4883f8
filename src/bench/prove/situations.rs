//! The bundled situations are made-up moments of a session, each labelled by a model with the work that remains. This
//! file reads them, and builds the state that each would give Jev.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use crate::jev::question;
use crate::routing::menu::Menu;
use crate::terms::protocol::{Content, Round, RoundStatus, State, ToolStatus};
use crate::terms::{Family, PATCH_TOOL, Pair};

/// A made-up moment of a session at which Jev is asked for a pair, with the answer that we expect.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelledSituation {
    pub name: String,
    /// How hard the work that remains is, in the opinion of the model that wrote the situation.
    pub label: Difficulty,
    earlier: Option<EarlierTurn>,
    request: String,
    /// The calls that have been made for the request so far.
    #[serde(default)]
    steps: Vec<SituationStep>,
    /// The kind of work that the calls in [`Self::steps`] were routed as. Without it, they ran on [`Menu::opening`],
    /// which is Jev's first option.
    began_as: Option<Difficulty>,
}

/// How hard some work is, which says the weakest family that is up to it: Luna, Terra or Sol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Difficulty {
    Routine,
    Ordinary,
    Hard,
}

/// The exchange before the request.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EarlierTurn {
    user: String,
    assistant: String,
}

/// One call so far: what the assistant said, and how its command or patch fared.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SituationStep {
    says: Option<String>,
    command: Option<ToolStatus>,
    patch: Option<ToolStatus>,
}

/// Reads the bundled situations. With a planner, Jev is asked about the stage of the work, and so gets other ones.
pub fn bundled(has_a_planner: bool) -> Result<Vec<LabelledSituation>> {
    #[derive(Deserialize)]
    struct SituationFile {
        situation: Vec<LabelledSituation>,
    }

    let file: SituationFile =
        toml::from_str(if has_a_planner { include_str!("stages.toml") } else { include_str!("situations.toml") })
            .context("the bundled situations are unreadable")?;
    Ok(file.situation)
}

impl LabelledSituation {
    /// Builds the state for Jev as a real call would: a round for each call before, and the pair that made them as the
    /// first option.
    pub fn state(&self, menu: &Menu) -> State {
        let current = self.began_as.and_then(|label| label.pair_among(&menu.offered)).unwrap_or(&menu.opening);
        let round = |user: Option<&str>, step: Vec<Content>| Round {
            branch_id: Some(current.to_string()),
            executed_branch_id: None,
            user: user.map(Content::text).into_iter().collect(),
            status: RoundStatus::Completed,
            steps: vec![step],
        };
        let earlier = self.earlier.iter().map(|said| round(Some(&said.user), vec![Content::text(&said.assistant)]));
        let steps = self.steps.iter().enumerate();
        let so_far = steps.map(|(index, step)| round((index == 0).then_some(&self.request), step.contents()));
        State {
            branches: question::branches(
                &menu.options(Some(current), false),
                &menu.weakest_first,
                menu.planner.as_ref(),
            ),
            latest_user: vec![Content::text(&self.request)],
            visible_conversation: earlier.chain(so_far).collect(),
            history_partial: false,
            assessment_from: None,
        }
    }
}

impl SituationStep {
    fn contents(&self) -> Vec<Content> {
        let activity = |tool: &str, status| Content::ToolActivity { tool: tool.into(), status };
        let contents = [
            self.says.as_deref().map(Content::text),
            self.command.map(|status| activity("exec_command", status)),
            self.patch.map(|status| activity(PATCH_TOOL, status)),
        ];
        contents.into_iter().flatten().collect()
    }
}

impl Difficulty {
    /// The cheapest pair that is up to such work, or else the strongest.
    pub fn pair_among(self, offered: &[Pair]) -> Option<&Pair> {
        let needed = match self {
            Self::Routine => Family::Luna,
            Self::Ordinary => Family::Terra,
            Self::Hard => Family::Sol,
        };
        let strength = |pair: &&Pair| (pair.family(), pair.effort.clone());
        let able = offered.iter().filter(|pair| pair.family() >= Some(needed));
        able.min_by_key(strength).or_else(|| offered.iter().max_by_key(strength))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use strum::IntoEnumIterator;

    use super::*;
    use crate::platform::text::joined;

    #[test]
    fn each_situation_has_a_name_of_its_own_and_each_label_its_share() {
        assert_eq!(bundled(true).unwrap().len(), 8);
        let situations = bundled(false).unwrap();
        assert_eq!(situations.iter().map(|situation| &situation.name).collect::<BTreeSet<_>>().len(), 40);
        let count = |label| situations.iter().filter(|situation| situation.label == label).count();
        assert_eq!(Difficulty::iter().map(count).collect::<Vec<_>>(), [20, 4, 16]);
    }

    #[test]
    fn a_label_means_the_cheapest_pair_that_is_up_to_it() {
        for (offered, expected) in [
            ("sol/high luna/medium terra/medium sol/low astra/low", "luna/medium terra/medium sol/low"),
            ("luna/medium sol/high", "luna/medium sol/high sol/high"),
            ("luna/medium terra/low", "luna/medium terra/low terra/low"),
            ("terra/medium sol/low", "terra/medium terra/medium sol/low"),
        ] {
            let offered: Vec<Pair> = offered.split(' ').map(|text| Pair::typed(text).unwrap()).collect();
            assert_eq!(joined(Difficulty::iter().filter_map(|label| label.pair_among(&offered)), " "), expected);
        }
    }
}
