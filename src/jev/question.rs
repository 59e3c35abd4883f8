//! The wording put to Jev.
//!
//! Jev is asked to recognise a kind of work, which it can see, and not to pick a model, which it
//! knows nothing about. Words that options share attract probability, so each has its own.

use indexmap::IndexMap;
use serde::Serialize;

use crate::terms::{Effort, Family, Pair};

/// Recorded with each run. Raise it when a wording in this file changes. Planned tasks are reported apart.
pub const QUESTION_VERSION: u32 = 3;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Question<'a> {
    Choice { instructions: &'a str, criteria: &'a IndexMap<String, String> },
    Score { instructions: &'a str, criteria: [&'a str; 3] },
    Noul { instructions: &'a str },
}

/// About the work that remains and not the next step, so that an answer lasts and its cache stays warm.
const REMAINING_WORK: &str = "A coding assistant is working on the request in `latest_user`. \
    `visible_conversation` lists what has happened so far, oldest first. \
    Going by the hardest part that is not yet done, what kind of work does the request still need?";

/// With a planner, the question is about the stage of the work, which Jev can see, and not about how hard it is.
const STAGE: &str = "A coding assistant is working on the request in `latest_user`. \
    `visible_conversation` lists what has happened so far, oldest first. Which stage has the work on that request reached?";
const PLANNERS_STAGE: &str = "Finding out or deciding: nothing has been edited for it yet, or it is a question to answer. \
    Or: stalled, with the same tool failing again and again, or sent back by a verification";
const WORKERS_STAGE: &str = "Carrying on steadily with a change under way: \
    a first apply_patch for it has completed, and what remains is further edits, running tests and reporting";

/// It selects no pair. It tells a question from a task that was answered with words alone.
pub const NEEDS_CHANGE: Question<'static> =
    Question::Noul { instructions: "Does `latest_user` ask the assistant to create, edit or delete files now?" };

pub const BRANCH: &str = "Which description fits the work that `latest_user` still needs, \
    given how the attempts in `visible_conversation` went?";

pub const COMPLEXITY: &str = "What kind of work does `latest_user` ask for?";

pub const COMPETENCE: Question<'static> = Question::Score {
    instructions: "How competently did the assistant work in `visible_conversation`, \
        from the round at index `assessment_from` to the end?",
    criteria: [
        "It failed, went in circles, or had to be corrected by the user",
        "It got partway, with mistakes or wasted steps",
        "It advanced steadily and delivered what was wanted",
    ],
};

/// The question that these options answer.
pub fn instructions_for(branches: &IndexMap<String, String>) -> &'static str {
    if branches.values().any(|description| description == PLANNERS_STAGE) { STAGE } else { REMAINING_WORK }
}

/// Each option, described by the work that it suits, or with a planner by its stage. One that is not ranked, as the frontier
/// is not, is the strongest.
pub fn branches(options: &[Pair], weakest_first: &[Pair], planner: Option<&Pair>) -> IndexMap<String, String> {
    if let Some(planner) = planner {
        let stage = |option: &Pair| if option == planner { PLANNERS_STAGE } else { WORKERS_STAGE };
        return options.iter().map(|option| (option.to_string(), stage(option).to_owned())).collect();
    }
    let mut ranked: Vec<&Pair> = options.iter().collect();
    ranked.sort_by_key(|pair| weakest_first.iter().position(|listed| listed == *pair).unwrap_or(usize::MAX));
    let tiers = tiers(&ranked);
    // No kind of work may be left without an option: it goes to the weakest that is up to it, or else the strongest.
    let taker_of = |kind: Family| tiers.iter().position(|tier| *tier >= kind).or(tiers.len().checked_sub(1));
    let describe = |option: &Pair| {
        let rank = ranked.iter().position(|pair| *pair == option)?;
        let tier = tiers[rank];
        let [usual, deeper] = work(tier);
        let mut sentences = vec![match tiers[..rank].iter().filter(|weaker| **weaker == tier).count() {
            0 => usual.to_owned(),
            1 => deeper.to_owned(),
            _ => format!("{deeper}; {}", depth(&option.effort)),
        }];
        let unclaimed = [Family::Luna, Family::Terra, Family::Sol].into_iter().filter(|kind| !tiers.contains(kind));
        sentences.extend(unclaimed.filter(|kind| taker_of(*kind) == Some(rank)).map(|kind| work(kind)[0].to_owned()));
        Some((option.to_string(), sentences.join(". Or: ")))
    };
    options.iter().filter_map(describe).collect()
}

/// The family whose work each pair does. One of no family stands in for the one that its rank suggests.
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
        let floor = weaker.iter().filter_map(|other| other.family()).max().unwrap_or(Family::Luna);
        let ceiling = stronger.iter().filter_map(|other| other.family()).min().unwrap_or(Family::Astra);
        pair.family().unwrap_or(by_rank.min(ceiling).max(floor))
    };
    weakest_first.iter().enumerate().map(tier).collect()
}

/// For a family's weakest option, and for a stronger one beside it. Luna fails hard work outright, so its
/// line is drawn the most sharply.
fn work(family: Family) -> [&'static str; 2] {
    match family {
        Family::Luna => [
            "Routine work, or a small change whose cause and method are plain: a rename, a typo, a setting, \
             one function or test, running a given command, looking something up, reporting a finished result",
            "Clerical but fiddly: many little edits that must stay consistent",
        ],
        Family::Terra => [
            "Ordinary programming of medium size, which first takes some reading of the code: \
             an addition that touches a handful of places, a mechanism to explain",
            "Lengthy but conventional: a big job along established patterns",
        ],
        Family::Sol => [
            "Hard, because the approach has yet to be discovered: an unexplained failure, a feature or \
             refactoring across modules, vague requirements",
            "Treacherous, where plausible solutions tend toward subtle errors: races, security, data loss, \
             or several attempts already gone wrong",
        ],
        Family::Astra => [
            "Exceptionally difficult: careful expert reasoning was tried and proved logically flawed, \
             so new insight is needed",
            "Research grade: no known technique applies",
        ],
    }
}

fn depth(effort: &Effort) -> &'static str {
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
        // The places of the options for routine, ordinary and hard work.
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
