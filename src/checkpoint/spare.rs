//! Decides which files an undo leaves alone, because it cannot be sure that the task made what they hold.
//!
//! A shell command can bring the only copy of something to a new path in too many ways to recognise: `mv`, `gzip`,
//! `cat` and then `rm`. So the rule looks for either of two signs that such commands leave: the file there is older
//! than the task, or the task removed something that no checkpoint holds.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use icu_normalizer::ComposingNormalizerBorrowed;

use super::delta::{Delta, FileEdit, Provenance};
use super::generated::{can_be_made_again, is_installed_or_cached};
use super::restore::RestorePlan;
use crate::platform::stamp::Stamp;

/// Why an undo leaves a path as it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SpareReason {
    /// The file at the path is older than the task, so the task only moved or unpacked it there.
    OlderThanTheTask,
    /// The task removed or emptied this other path, which cannot be brought back.
    MayHoldWhatWasLost(PathBuf),
    /// Another task patched the file too, and its part cannot be separated.
    PatchedByAnotherTask,
    /// The disk takes two of the task's paths for one, as a Mac's does where they differ in case or in Unicode form.
    SpeltInTwoWays,
}

impl fmt::Display for SpareReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OlderThanTheTask => formatter.write_str("older than the task, so it may be your only copy"),
            Self::MayHoldWhatWasLost(lost) => {
                write!(formatter, "it may hold what was in {}, which cannot be brought back", lost.display())
            }
            Self::PatchedByAnotherTask => formatter.write_str("another task patched it too"),
            Self::SpeltInTwoWays => formatter.write_str("on this disk, two of these names are one file"),
        }
    }
}

/// The paths of a delta that lead to one file under two spellings. Deleting one would delete the other.
pub fn spelt_in_two_ways(delta: &Delta) -> Vec<PathBuf> {
    let mut spellings: HashMap<_, Vec<_>> = HashMap::new();
    for FileEdit { path, .. } in &delta.edits {
        if let Some(file) = Stamp::of(&delta.root.join(path)) {
            let folded = ComposingNormalizerBorrowed::new_nfc().normalize(&path.to_string_lossy()).to_lowercase();
            spellings.entry((file, folded)).or_default().push(path.clone());
        }
    }
    spellings.into_values().filter(|paths| paths.len() > 1).flatten().collect()
}

/// The steps of a plan that would destroy something which is not surely the task's, with the reason for each.
/// `will_be_restored` says whether a path of the delta will hold what it held before the task, once the plan is carried
/// out.
///
/// A step is always safe if the file is empty, is proven the agent's, is a cache or an installed dependency, or holds
/// what the undo puts back at some path.
pub fn unsafe_steps(
    delta: &Delta,
    plan: &RestorePlan,
    will_be_restored: impl Fn(&Path) -> bool,
) -> Vec<(PathBuf, SpareReason)> {
    let restored = delta.edits.iter().filter(|edit| edit.can_be_restored() && will_be_restored(&edit.path));
    let restored: HashSet<u64> = restored.filter_map(|edit| Some(edit.before.known()?.digest())).collect();
    let loss = delta.edits.iter().find(|edit| edit.is_a_loss() && !can_be_made_again(&delta.root, &edit.path));
    let overwritten: HashSet<_> =
        plan.steps.edits.iter().filter(|step| step.before.known().is_some()).map(|step| &step.path).collect();

    let why_spared = |edit: &FileEdit| {
        let content = edit.after.known().filter(|content| !content.bytes.is_empty())?;
        if edit.is_proven || restored.contains(&content.digest()) {
            return None;
        }
        let why = match edit.provenance {
            Some(Provenance::PatchedByAnotherTask) => SpareReason::PatchedByAnotherTask,
            Some(Provenance::OlderThanTheTask { held }) if held.is_none_or(|held| !restored.contains(&held)) => {
                SpareReason::OlderThanTheTask
            }
            // The file shows no sign of its own, so it is spared only if the task lost something.
            _ => SpareReason::MayHoldWhatWasLost(loss?.path.clone()),
        };
        if is_installed_or_cached(&delta.root, &edit.path) { None } else { Some(why) }
    };
    let at_risk = delta.edits.iter().filter(|edit| overwritten.contains(&edit.path));
    at_risk.filter_map(|edit| Some((edit.path.clone(), why_spared(edit)?))).collect()
}
