//! Whether a thread has been in a place that `privacy.deny` covers, by what the disk says.
//!
//! Such a thread is *private*, and Jev is not asked about it.
//!
//! [`inspect`] answers a conversation's [`Inspection`]. It walks the thread's new items with [`places`], which gathers
//! the [`rules`] of every folder that it meets. For a thread that was resumed, [`history`] does the same for its past.

mod history;
mod places;
mod rules;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use self::history::PastInspector;
use self::places::{Cleared, PathInspector};
pub use self::rules::UserRules;
use self::rules::WrittenRule;
use crate::conversation::{Inspection, PrivacyContext};
use crate::routing::deny::PrivacyRefusal;
use crate::session::project::Projects;

/// Inspects a folder, as for a thread that has yet to do anything there.
pub fn inspect_folder(projects: &Projects, folder: &Path) -> Result<Cleared, PrivacyRefusal> {
    let mut inspector = PathInspector::new(projects, PrivacyContext::default())?;
    inspector.enter(folder)?;
    inspector.cleared()
}

/// What is wrong with the rules that hold in the launch folder.
pub fn notices(projects: &Projects) -> Vec<String> {
    match inspect_folder(projects, &projects.launch_folder) {
        Ok(cleared) => cleared.maybe_unmatched.iter().filter_map(WrittenRule::notice_if_unmatched).collect(),
        Err(PrivacyRefusal::InDoubt(notice)) => vec![notice],
        Err(PrivacyRefusal::Denied | PrivacyRefusal::Attachments) => Vec::new(),
    }
}

/// Inspects what a conversation has newly touched. A thread that proves private is marked on the disk, since a
/// compaction will take the evidence out of its history.
pub fn inspect(projects: &Projects, inspection: Inspection) -> Result<Cleared, PrivacyRefusal> {
    let Inspection { root, includes_past, trails, privacy_context } = inspection;
    let past = PastInspector::new(projects);
    let look = || {
        let mut inspector = PathInspector::new(projects, privacy_context)?;
        for trail in &trails {
            if trail.folders.is_empty() {
                inspector.enter(&projects.launch_folder)?;
            }
            trail.folders.iter().try_for_each(|folder| inspector.enter(folder))?;
            trail.items.iter().try_for_each(|item| inspector.check_item(item))?;
        }
        if includes_past {
            past.inspect(&root, &mut inspector)?;
        }
        inspector.cleared()
    };
    let finding = look();
    if let Err(PrivacyRefusal::Denied | PrivacyRefusal::Attachments) = finding {
        past.mark(&root).map_err(|error| PrivacyRefusal::InDoubt(format!("{error:#}")))?;
    }
    finding
}
