//! Which files an undo leaves alone, since it cannot be sure that the task made what they hold.
//!
//! A shell command can bring the only copy of something to a new path in too many ways to recognise: `mv`, `gzip`, `cat`
//! and then `rm`. So the rule goes by two signs that they have in common. The file there is older than the task, or the
//! task removed something that no checkpoint holds.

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
pub enum Spared {
    OlderThanTheTask,
    /// The task removed or emptied this other path, which cannot be brought back.
    MayHoldWhatWasLost(PathBuf),
    PatchedByAnotherTask,
    /// The disk takes two of the task's paths for one, as a Mac's does where they differ in case or in Unicode form.
    SpeltInTwoWays,
}

impl fmt::Display for Spared {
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

/// The paths of a change that lead to one file under two spellings. To delete one would be to delete the other.
pub fn spelt_in_two_ways(change: &Delta) -> Vec<PathBuf> {
    let mut spellings: HashMap<_, Vec<_>> = HashMap::new();
    for FileEdit { path, .. } in &change.edits {
        if let Some(file) = Stamp::of(&change.root.join(path)) {
            let folded = ComposingNormalizerBorrowed::new_nfc().normalize(&path.to_string_lossy()).to_lowercase();
            spellings.entry((file, folded)).or_default().push(path.clone());
        }
    }
    spellings.into_values().filter(|paths| paths.len() > 1).flatten().collect()
}

/// The steps of a plan that would destroy something which is not surely the task's, with the reason for each.
/// `is_undone` says whether a path of the change will hold what it held before the task, once the plan is carried out.
pub fn unsafe_steps(change: &Delta, plan: &RestorePlan, is_undone: impl Fn(&Path) -> bool) -> Vec<(PathBuf, Spared)> {
    let restored = change.edits.iter().filter(|edit| edit.can_be_restored() && is_undone(&edit.path));
    let restored: HashSet<u64> = restored.filter_map(|edit| Some(edit.before.known()?.digest())).collect();
    let loss = change.edits.iter().find(|edit| edit.is_a_loss() && !can_be_made_again(&change.root, &edit.path));
    let overwritten: HashSet<_> =
        plan.steps.edits.iter().filter(|step| step.before.known().is_some()).map(|step| &step.path).collect();

    let why_spared = |edit: &FileEdit| {
        let content = edit.after.known().filter(|content| !content.bytes.is_empty())?;
        if edit.is_proven || restored.contains(&content.digest()) {
            return None;
        }
        let why = match edit.provenance {
            Some(Provenance::PatchedByAnotherTask) => Spared::PatchedByAnotherTask,
            Some(Provenance::OlderThanTheTask { held }) if held.is_none_or(|held| !restored.contains(&held)) => {
                Spared::OlderThanTheTask
            }
            _ => Spared::MayHoldWhatWasLost(loss?.path.clone()),
        };
        (!is_installed_or_cached(&change.root, &edit.path)).then_some(why)
    };
    let at_risk = change.edits.iter().filter(|edit| overwritten.contains(&edit.path));
    at_risk.filter_map(|edit| Some((edit.path.clone(), why_spared(edit)?))).collect()
}
