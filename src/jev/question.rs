//! The wording put to Jev.
//!
//! Jev is asked to recognise a kind of work, which it can see, and not to pick a model, which it
//! knows nothing about. Words that options share attract probability, so each has its own.

use indexmap::IndexMap;
use serde::Serialize;

use crate::terms::{Effort, Family, Pair};

/// Recorded with each run. Raise it when any wording in this file changes.
pub const QUESTION_VERSION: u32 = 1;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Question<'a> {
    Choice { instructions: &'a str, criteria: &'a IndexMap<String, String> },
    Score { instructions: &'a str, criteria: [&'a str; 3] },
}

pub const NEXT_STEP: &str = "A coding assistant is working on the request in `latest_user`. \
    `visible_conversation` lists its steps so far, oldest first. What kind of work is its next step?";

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

/// Each pair as an option, described by the work that it suits.
pub fn branches(pairs: &[Pair]) -> IndexMap<String, String> {
    let describe = |pair: &Pair| {
        let kind = pair.family().map_or("General programming of any sort", work);
        let has_sibling = pairs.iter().any(|other| other != pair && other.family() == pair.family());
        let description = if has_sibling { format!("{kind}; {}", depth(&pair.effort)) } else { kind.to_owned() };
        (pair.to_string(), description)
    };
    pairs.iter().map(describe).collect()
}

fn work(family: Family) -> &'static str {
    match family {
        Family::Luna => {
            "Mechanical, with an obvious move: opening or searching files, running a known command, \
             a rename or typo, reporting a finished result"
        }
        Family::Terra => {
            "Ordinary programming toward a clear goal: writing a function or test, repairing a bug \
             whose origin is visible, explaining code"
        }
        Family::Sol => {
            "Hard thinking: an unexplained failure, recovering from an attempt that went wrong, \
             design across modules, concurrency, security, ambiguous requirements"
        }
        Family::Astra => {
            "Exceptionally difficult: a careful, expert solution was already tried and proved \
             logically flawed, so a new insight is required"
        }
    }
}

fn depth(effort: &Effort) -> &'static str {
    match effort {
        Effort::None => "answerable by reflex",
        Effort::Minimal => "a glance settles it",
        Effort::Low => "the approach is already settled",
        Effort::High => "several interacting constraints must be weighed",
        Effort::Xhigh => "competing hypotheses must be ruled out one by one",
        Effort::Max => "nothing short of an exhaustive proof will do",
        Effort::Medium | Effort::Unstated | Effort::Other(_) => "a few details remain to be decided",
    }
}
