//! Holds the wording of every question that is put to Jev, and describes the options that it chooses among.
//!
//! Jev is asked to recognise a kind of work, which it can see, and not to pick a model, which it knows nothing about.
//! A word that several descriptions share draws Jev's probability to all of them, so descriptions avoid sharing words.

use indexmap::IndexMap;
use serde::Serialize;

use crate::terms::{Effort, Family, Pair};

/// The version of the wording, which is recorded with each run. Raise it when a wording in this file changes.
///
/// The usual question and the one about the stage share this version, since reports already keep tasks that had a
/// planner apart from the others.
pub const QUESTION_VERSION: u32 = 3;

/// One question about a state, in the form that Jev's API takes. `instructions` is the question itself.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Question<'a> {
    /// Asks Jev to pick one option. `criteria` maps the id of each option to its description.
    Choice { instructions: &'a str, criteria: &'a IndexMap<String, String> },
    /// Asks Jev for a score from 0 to 2. `criteria` describes the three levels, the lowest first.
    Score { instructions: &'a str, criteria: [&'a str; 3] },
    /// Asks Jev for the probability of a yes. "Noul" is the API's name for a yes-or-no question.
    Noul { instructions: &'a str },
}

/// The router's usual question. It is about the work that remains, and not the next step, so that an answer lasts and
/// the chosen pair's cache stays warm.
const REMAINING_WORK_INSTRUCTIONS: &str = "A coding assistant is working on the request in `latest_user`. \
    `visible_conversation` lists what has happened so far, oldest first. \
    Going by the hardest part that is not yet done, what kind of work does the request still need?";

/// The router's question when there is a planner. It is about the stage of the work, which Jev can see, and not about
/// how hard the work is.
const STAGE_INSTRUCTIONS: &str = "A coding assistant is working on the request in `latest_user`. \
    `visible_conversation` lists what has happened so far, oldest first. Which stage has the work on that request reached?";
/// The description of the planner's option.
const PLANNERS_STAGE: &str = "Finding out or deciding: nothing has been edited for it yet, or it is a question to answer. \
    Or: stalled, with the same tool failing again and again, or sent back by a verification";
/// The description of the worker's option.
const WORKERS_STAGE: &str = "Carrying on steadily with a change under way: \
    a first apply_patch for it has completed, and what remains is further edits, running tests and reporting";

/// Asks whether a request calls for a change to files. The answer selects no pair. It is for a turn that ends with
/// words alone, which is fine if the user asked a question, but leaves the work undone if they asked for a change.
pub const NEEDS_CHANGE: Question<'static> =
    Question::Noul { instructions: "Does `latest_user` ask the assistant to create, edit or delete files now?" };

/// The decider service's question in `auto` mode, in which Jev's choice of branch stands.
pub const BRANCH_INSTRUCTIONS: &str = "Which description fits the work that `latest_user` still needs, \
    given how the attempts in `visible_conversation` went?";

/// The decider service's question in `rules` mode, in which there is one branch for simple work and one for complex
/// work, and a formula picks between them from Jev's figures.
pub const COMPLEXITY_INSTRUCTIONS: &str = "What kind of work does `latest_user` ask for?";

/// The decider service's second question, which rates the work so far.
pub const COMPETENCE: Question<'static> = Question::Score {
    instructions: "How competently did the assistant work in `visible_conversation`, \
        from the round at index `assessment_from` to the end?",
    criteria: [
        "It failed, went in circles, or had to be corrected by the user",
        "It got partway, with mistakes or wasted steps",
        "It advanced steadily and delivered what was wanted",
    ],
};

/// Returns the router's question for options that [`branches`] has described: about the stage if one of them is the
/// planner, and else about the work that remains.
pub fn instructions_for(branches: &IndexMap<String, String>) -> &'static str {
    if branches.values().any(|description| description == PLANNERS_STAGE) {
        STAGE_INSTRUCTIONS
    } else {
        REMAINING_WORK_INSTRUCTIONS
    }
}

/// Returns the branches for a state: each option's id, which is its pair as text, with a description of the work that
/// suits it, or of its stage of the work if there is a `planner`.
///
/// The order of `options` is kept, and matters, since Jev leans to the first. An option that `weakest_first` does not
/// rank, such as the frontier, counts as the strongest.
pub fn branches(options: &[Pair], weakest_first: &[Pair], planner: Option<&Pair>) -> IndexMap<String, String> {
    if let Some(planner) = planner {
        let stage = |option: &Pair| if option == planner { PLANNERS_STAGE } else { WORKERS_STAGE };
        return options.iter().map(|option| (option.to_string(), stage(option).to_owned())).collect();
    }
    let mut ranked: Vec<&Pair> = options.iter().collect();
    ranked.sort_by_key(|pair| weakest_first.iter().position(|listed| listed == *pair).unwrap_or(usize::MAX));
    let tiers = tiers(&ranked);
    let describe = |option: &Pair| {
        let rank = ranked.iter().position(|pair| *pair == option)?;
        Some((option.to_string(), description(rank, &option.effort, &tiers)))
    };
    options.iter().filter_map(describe).collect()
}

/// Describes the work for the option at `rank`, where 0 is the weakest. `tiers` has the family that each option is
/// described as, in order of rank: see [`tiers`].
fn description(rank: usize, effort: &Effort, tiers: &[Family]) -> String {
    let tier = tiers[rank];
    let TierWork { usual, deeper } = work_of(tier);
    let weaker_in_tier = tiers[..rank].iter().filter(|weaker| **weaker == tier).count();
    let mut sentences = vec![match weaker_in_tier {
        0 => usual.to_owned(),
        1 => deeper.to_owned(),
        _ => format!("{deeper}; {}", depth_of(effort)),
    }];
    // Every kind of work below Astra's needs an option. The work of a tier that is not on offer goes to the weakest
    // option that is up to it, or else to the strongest.
    for missing in [Family::Luna, Family::Terra, Family::Sol].into_iter().filter(|family| !tiers.contains(family)) {
        let stand_in_rank = tiers.iter().position(|offered| *offered >= missing).unwrap_or(tiers.len() - 1);
        if stand_in_rank == rank {
            sentences.push(work_of(missing).usual.to_owned());
        }
    }
    sentences.join(". Or: ")
}

/// Returns the tier of each pair: the family whose kind of work it is described by.
///
/// A pair in a known family has that family's tier. Any other is described as a Luna if it is the weakest, as a Sol if
/// it is the strongest apart from Astras, and else as a Terra. But it is never described as weaker than a family that
/// ranks below it, or as stronger than one above.
fn tiers(weakest_first: &[&Pair]) -> Vec<Family> {
    let tier = |(rank, pair): (usize, &&Pair)| {
        let (weaker, stronger) = (&weakest_first[..rank], &weakest_first[rank + 1..]);
        let by_rank = if weaker.is_empty() {
            Family::Luna
        } else if stronger.iter().all(|other| other.family() == Some(Family::Astra)) {
            Family::Sol
        } else {
            Family::Terra
        };
        let at_least = weaker.iter().filter_map(|other| other.family()).max().unwrap_or(Family::Luna);
        let at_most = stronger.iter().filter_map(|other| other.family()).min().unwrap_or(Family::Astra);
        pair.family().unwrap_or(by_rank.min(at_most).max(at_least))
    };
    weakest_first.iter().enumerate().map(tier).collect()
}

/// The two descriptions of the work that suits one [tier](tiers), which is a family of models. This has nothing to do
/// with a service tier.
struct TierWork {
    /// The description of the tier's weakest option.
    usual: &'static str,
    /// The description of a stronger option in the same tier.
    deeper: &'static str,
}

/// Describes the work that suits a tier. Luna fails hard work outright, so its description is the most specific.
fn work_of(tier: Family) -> TierWork {
    match tier {
        Family::Luna => TierWork {
            usual: "Routine work, or a small change whose cause and method are plain: a rename, a typo, a setting, \
                one function or test, running a given command, looking something up, reporting a finished result",
            deeper: "Clerical but fiddly: many little edits that must stay consistent",
        },
        Family::Terra => TierWork {
            usual: "Ordinary programming of medium size, which first takes some reading of the code: \
                an addition that touches a handful of places, a mechanism to explain",
            deeper: "Lengthy but conventional: a big job along established patterns",
        },
        Family::Sol => TierWork {
            usual: "Hard, because the approach has yet to be discovered: an unexplained failure, a feature or \
                refactoring across modules, vague requirements",
            deeper: "Treacherous, where plausible solutions tend toward subtle errors: races, security, data loss, \
                or several attempts already gone wrong",
        },
        Family::Astra => TierWork {
            usual: "Exceptionally difficult: careful expert reasoning was tried and proved logically flawed, \
                so new insight is needed",
            deeper: "Research grade: no known technique applies",
        },
    }
}

/// Describes the thinking that an effort suits, to tell a tier's third and later options from its second.
fn depth_of(effort: &Effort) -> &'static str {
    match effort {
        Effort::None => "answerable by reflex",
        Effort::Minimal => "a glance settles it",
        Effort::Low => "the outline is already settled",
        Effort::High => "interacting constraints must be weighed",
        Effort::Xhigh => "competing hypotheses must be ruled out one by one",
        Effort::Max => "nothing short of an exhaustive proof will do",
        Effort::Medium | Effort::Unstated | Effort::Other(_) => "a few details remain to be decided",
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::terms::prices::Prices;

    fn described(pairs: &[&str]) -> Vec<String> {
        let pairs: Vec<Pair> = pairs.iter().map(|text| Pair::typed(text).unwrap()).collect();
        branches(&pairs, &Prices::default().weakest_first(&pairs), None).into_values().collect()
    }

    #[test]
    fn no_two_options_share_a_word_of_substance() {
        let options =
            described(&["luna/medium", "luna/high", "terra/low", "terra/medium", "sol/high", "sol/low", "astra/high"]);
        let mut seen = BTreeSet::new();
        for option in options.iter().map(|option| option.to_lowercase()) {
            let words: BTreeSet<&str> =
                option.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 4).collect();
            for word in words {
                assert!(seen.insert(word.to_owned()), "{word}");
            }
        }
    }

    #[test]
    fn each_kind_of_work_has_one_option_and_it_is_the_weakest_that_is_up_to_it() {
        // Each row gives the places of the options for routine, ordinary and hard work.
        for (pairs, expected) in [
            ("sol/low luna/high sol/high", [1, 0, 0]),
            ("luna/high terra/medium sol/low", [0, 1, 2]),
            ("terra/low luna/high", [1, 0, 0]),
            ("terra/medium sol/high", [0, 0, 1]),
            ("luna/high astra/low", [0, 1, 1]),
            ("small/low big/low", [0, 1, 1]),
            ("small/low middling/low big/low astra/high", [0, 1, 2]),
            ("small/low sol/low", [0, 1, 1]),
            ("luna/high big/low", [0, 1, 1]),
            ("sol/low big/low", [0, 0, 0]),
            ("mine/high mine/low", [1, 0, 0]),
        ] {
            let options = described(&pairs.split(' ').collect::<Vec<_>>());
            let takers =
                |word: &str| (0..options.len()).filter(|place| options[*place].contains(word)).collect::<Vec<_>>();
            assert_eq!(
                ["Routine", "Ordinary", "unexplained"].map(takers),
                expected.map(|place| vec![place]),
                "{pairs}"
            );
        }
    }
}
