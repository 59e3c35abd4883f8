//! The wording put to Jev.
//!
//! Jev is asked to recognise a kind of work, which it can see, and not to pick a model, which it
//! knows nothing about. Words that options share attract probability, so each has its own.

use indexmap::IndexMap;
use serde::Serialize;

use crate::terms::{Effort, Family, Pair};

/// Recorded with each run. Raise it when any wording in this file changes.
pub const QUESTION_VERSION: u32 = 2;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Question<'a> {
    Choice { instructions: &'a str, criteria: &'a IndexMap<String, String> },
    Score { instructions: &'a str, criteria: [&'a str; 3] },
    Noul { instructions: &'a str },
}

/// About the work that remains and not the next step, so that an answer lasts and its cache stays warm.
pub const REMAINING_WORK: &str = "A coding assistant is working on the request in `latest_user`. \
    `visible_conversation` lists what has happened so far, oldest first. \
    Going by the hardest part that is not yet done, what kind of work does the request still need?";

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

/// For the strongest option, where that would otherwise leave hard work with no option at all.
const AND_HARDER: &str = "; also whatever is harder, such as an unexplained failure or a design that spans modules";

/// Each pair as an option, described by the work that it suits.
pub fn branches(pairs: &[Pair]) -> IndexMap<String, String> {
    let strength = |pair: &Pair| (pair.family(), pair.effort.clone(), pair.model.clone());
    let describe = |pair: &Pair| {
        let is_weaker = |other: &&Pair| strength(other) < strength(pair);
        let weaker_siblings = pairs.iter().filter(is_weaker).filter(|other| other.family() == pair.family()).count();
        let [usual, deeper] = work(pair.family());
        let mut description = match weaker_siblings {
            0 => usual.to_owned(),
            1 => deeper.to_owned(),
            _ => format!("{deeper}; {}", depth(&pair.effort)),
        };
        if pair.family() < Some(Family::Sol) && pairs.iter().filter(is_weaker).count() + 1 == pairs.len() {
            description += AND_HARDER;
        }
        (pair.to_string(), description)
    };
    pairs.iter().map(describe).collect()
}

/// For a family's weakest option, and for a stronger one beside it. Luna fails hard work outright, so its
/// line is drawn the most sharply.
fn work(family: Option<Family>) -> [&'static str; 2] {
    match family {
        Some(Family::Luna) => [
            "Routine from here to the end, with nothing left to figure out: a rename, a typo, a setting, \
             running a given command, looking something up, reporting a finished result",
            "Clerical but fiddly: many small edits that must stay consistent",
        ],
        Some(Family::Terra) => [
            "Ordinary programming by a familiar method: one function or test to write, a bug whose \
             origin is visible, code to explain",
            "A medium-sized job along established patterns, touching a handful of places",
        ],
        Some(Family::Sol) => [
            "Hard, because the approach has yet to be discovered: an unexplained failure, a feature or \
             refactoring across modules, vague requirements",
            "Treacherous, where plausible solutions tend toward subtle errors: races, security, data loss, \
             or several attempts already gone wrong",
        ],
        Some(Family::Astra) => [
            "Exceptionally difficult: careful expert reasoning was tried and proved logically flawed, \
             so new insight is needed",
            "Research grade: no known technique applies",
        ],
        None => ["General software work of any sort", "Demanding software work that rewards deliberation"],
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

    fn described(pairs: &[&str]) -> Vec<String> {
        let pairs: Vec<Pair> = pairs.iter().map(|text| Pair::typed(text).unwrap()).collect();
        branches(&pairs).into_values().collect()
    }

    #[test]
    fn no_two_options_share_a_word_of_substance() {
        let options = described(&["luna/medium", "terra/medium", "sol/high", "sol/low", "astra/high"]);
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
    fn hard_work_always_has_an_option_and_it_is_the_strongest() {
        let takes_hard_work =
            |pairs| described(pairs).iter().map(|text| text.contains("unexplained")).collect::<Vec<_>>();
        assert_eq!(takes_hard_work(&["terra/low", "luna/high"]), [true, false]);
        assert_eq!(takes_hard_work(&["terra/medium", "sol/high"]), [false, true]);
    }
}
