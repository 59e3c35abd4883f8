//! Following a thread over the disk, and checking each path that it names against the rules.
//!
//! Each path brings in the rules of all the folders above it, whether or not Codex trusts their project.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use glob::Pattern;

use super::rules::{UserRules, WrittenRule};
use crate::codex::launch::config::main_checkout;
use crate::codex::wire::mentions::Mentions;
use crate::conversation::PrivacyContext;
use crate::platform::files::{RealPath, typed_path};
use crate::routing::deny::{PrivacyRefusal, has_wildcard, tidied};
use crate::routing::disclosure::Disclosure;
use crate::session::project::{ProjectFile, Projects};

/// How many of the latest commands' folders are remembered. A command's output can come some calls after the command.
const WORKDIRS_KEPT: usize = 6;

/// The result of an inspection that found nothing private, so that Jev may be asked about the thread.
pub struct Cleared {
    /// What the conversation hands on to its next inspection.
    pub privacy_context: PrivacyContext,
    /// How much of the thread's text Jev may be shown.
    pub disclosure: Disclosure,
    /// The rules that are new to the thread and may cover nothing. Finding that out is slow, and is left to the caller.
    pub maybe_unmatched: Vec<WrittenRule>,
}

/// An inspection under way. It is shown a thread's folders and items, gathers the rules above each path in them, and
/// fails with a [`PrivacyRefusal`] as soon as a path is denied.
pub struct PathInspector {
    privacy_context: PrivacyContext,
    /// The rules for [`Cleared::maybe_unmatched`].
    maybe_unmatched: Vec<WrittenRule>,
    /// The folder that the thread is working in.
    cwd: PathBuf,
    /// The folders whose rules have been read.
    folders: HashSet<PathBuf>,
    /// Each linked worktree or copy, and the checkout whose privacy it shares.
    worktrees: Vec<(PathBuf, PathBuf)>,
}

impl PathInspector {
    /// Goes on from an earlier inspection, with the rules that the user's config holds now.
    pub fn new(projects: &Projects, mut privacy_context: PrivacyContext) -> Result<Self, PrivacyRefusal> {
        privacy_context.is_from_editor |= projects.serves_an_editor;
        let mut inspector = Self {
            privacy_context,
            maybe_unmatched: Vec::new(),
            cwd: PathBuf::new(),
            folders: HashSet::new(),
            worktrees: Vec::from_iter(projects.copy_of.clone()),
        };
        if let Some(config) = &projects.user_config {
            for path in UserRules::in_config(config).map_err(in_doubt)?.deny {
                inspector.learn(&path).map_err(in_doubt)?;
            }
        }
        Ok(inspector)
    }

    /// Ends the inspection. An editor's thread is still refused here if any rule is in force, since the editor may
    /// attach a denied file's text with no path to tell it by.
    pub fn cleared(self) -> Result<Cleared, PrivacyRefusal> {
        let disclosure = self.privacy_context.disclosure().ok_or(PrivacyRefusal::Attachments)?;
        Ok(Cleared { privacy_context: self.privacy_context, disclosure, maybe_unmatched: self.maybe_unmatched })
    }

    /// Notes that the thread was an editor's.
    pub fn note_editor(&mut self) {
        self.privacy_context.is_from_editor = true;
    }

    /// Notes that the thread works in this folder from now on.
    pub fn enter(&mut self, folder: &Path) -> Result<(), PrivacyRefusal> {
        folder.clone_into(&mut self.cwd);
        self.check(folder)
    }

    /// Checks every path that the thread's next item names or prints. The item is given as JSON.
    pub fn check_item(&mut self, item: &str) -> Result<(), PrivacyRefusal> {
        let Mentions { named, printed, workdirs, has_attachments, .. } = Mentions::in_item(item);
        self.privacy_context.is_from_editor |= has_attachments;
        // A relative path may start from the working folder, or from any folder that the item changes into.
        let mut bases = vec![self.cwd.clone()];
        for workdir in &workdirs {
            let mut candidates = bases.iter().rev().map(|base| tidied(&typed_path(base, workdir)));
            let found = candidates.find(|folder| folder.is_dir());
            bases.extend(found.filter(|folder| !bases.contains(folder)));
        }
        let recent_workdirs = &mut self.privacy_context.workdirs;
        recent_workdirs.retain(|folder| !bases.contains(folder));
        recent_workdirs.extend_from_slice(&bases[1..]);
        recent_workdirs.drain(..recent_workdirs.len().saturating_sub(WORKDIRS_KEPT));

        let mut paths = BTreeSet::new();
        let mut expansion = WildcardExpansion::default();
        for base in &bases {
            paths.extend(named.iter().map(|word| typed_path(base, word)));
            paths.extend(named.iter().filter(|word| has_wildcard(word)).flat_map(|word| expansion.of(base, word)));
        }
        // Output is any text at all, so it counts only where it shows a file that is there.
        for base in recent_workdirs.iter().chain([&self.cwd]) {
            paths.extend(printed.iter().map(|word| typed_path(base, word)).filter(|path| path.is_file()));
        }
        bases[1..].iter().chain(&paths).try_for_each(|path| self.check(path))
    }

    /// Refuses a path that any rule covers: as it is written, where its links lead, or in the main checkout of its
    /// worktree.
    fn check(&mut self, path: &Path) -> Result<(), PrivacyRefusal> {
        let mut spellings = vec![tidied(path), through_links(path)];
        spellings.dedup();
        self.read_rules_above(&spellings)?;
        // There are two steps, because the original of a comparison's copy may itself be a linked worktree.
        for _ in 0..2 {
            let mut in_main: Vec<PathBuf> = spellings.iter().flat_map(|path| self.in_main_checkouts(path)).collect();
            in_main.retain(|path| !spellings.contains(path));
            self.read_rules_above(&in_main)?;
            spellings.extend(in_main);
        }
        let is_denied = |path: &PathBuf| self.privacy_context.rules.iter().any(|rule| rule.covers(path));
        if spellings.iter().any(is_denied) { Err(PrivacyRefusal::Denied) } else { Ok(()) }
    }

    /// Reads the rules of every folder above these paths. It goes from the outermost in, so that a worktree is known
    /// before the rules in it.
    fn read_rules_above(&mut self, paths: &[PathBuf]) -> Result<(), PrivacyRefusal> {
        for path in paths {
            let unread: Vec<&Path> = path.ancestors().take_while(|above| !self.folders.contains(*above)).collect();
            for folder in unread.into_iter().rev().take_while(|folder| folder.is_dir()) {
                self.folders.insert(folder.to_owned());
                self.worktrees.extend(main_checkout(folder).map(|main| (folder.to_owned(), main)));
                self.read_rules_in(folder).map_err(in_doubt)?;
            }
        }
        Ok(())
    }

    fn read_rules_in(&mut self, folder: &Path) -> Result<()> {
        let denied = ProjectFile::read(folder)?.map(|file| file.privacy.deny).unwrap_or_default();
        denied.iter().try_for_each(|text| self.learn(&WrittenRule::path_of(text, folder)))
    }

    /// Adds a rule, given as an absolute path or pattern.
    fn learn(&mut self, path: &Path) -> Result<()> {
        let written = WrittenRule::resolve(path);
        let known_before = self.privacy_context.rules.len();
        for rule in written.deny_rules()? {
            if !self.privacy_context.rules.contains(&rule) {
                self.privacy_context.rules.push(rule);
            }
        }
        // A worktree lacks the folders that git ignores, so a rule is not suspect if the main checkout has its path.
        let is_in_main = || self.in_main_checkouts(path).iter().any(|in_main| WrittenRule::resolve(in_main).is_there());
        if self.privacy_context.rules.len() > known_before && !written.is_there() && !is_in_main() {
            self.maybe_unmatched.push(written);
        }
        Ok(())
    }

    /// The same path in the main checkout of each linked worktree or copy that it is in. One can lie inside another.
    fn in_main_checkouts(&self, path: &Path) -> Vec<PathBuf> {
        let in_main = |(worktree, main): &(PathBuf, PathBuf)| Some(main.join(path.strip_prefix(worktree).ok()?));
        self.worktrees.iter().filter_map(in_main).collect()
    }
}

fn in_doubt(error: anyhow::Error) -> PrivacyRefusal {
    PrivacyRefusal::InDoubt(format!("Jev is not asked: {error:#}"))
}

/// Where a path's links lead, also if its last parts do not exist yet.
fn through_links(path: &Path) -> PathBuf {
    let resolved = path
        .ancestors()
        .filter(|above| above.exists())
        .find_map(|above| Some(above.real_path().ok()?.join(path.strip_prefix(above).ok()?)));
    tidied(resolved.as_deref().unwrap_or(path))
}

/// How many folder entries are read to expand the wildcards of one item. A call waits for that, and `/*/*/*/*` would
/// cover the whole disk.
const MOST_ENTRIES_READ: usize = 5_000;

/// Expands wildcards as a shell would, with one allowance of work for all the words of a tool call.
#[derive(Default)]
struct WildcardExpansion {
    entries_read: usize,
}

impl WildcardExpansion {
    /// The existing paths that a word matches, starting from a folder.
    fn of(&mut self, folder: &Path, word: &str) -> Vec<PathBuf> {
        let first_wildcard = word.find(['*', '?', '[']).unwrap_or(word.len());
        let (plain, rest) = word.split_at(word[..first_wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let mut found = vec![typed_path(folder, plain)];
        for name in rest.replace("**", "*").split('/').filter(|name| !name.is_empty()) {
            found = match Pattern::new(name) {
                Ok(pattern) if has_wildcard(name) => self.matches_in(&found, &pattern),
                _ => found.iter().map(|folder| folder.join(name)).filter(|path| path.exists()).collect(),
            };
        }
        found
    }

    fn matches_in(&mut self, folders: &[PathBuf], pattern: &Pattern) -> Vec<PathBuf> {
        let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let entries: Vec<_> = entries.take(MOST_ENTRIES_READ - self.entries_read).map(|entry| entry.path()).collect();
        self.entries_read += entries.len();
        let matches = |path: &PathBuf| path.file_name().is_some_and(|name| pattern.matches(&name.to_string_lossy()));
        entries.into_iter().filter(matches).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::files;

    #[test]
    fn a_walk_ends_with_its_allowance_even_in_a_loop_of_links() {
        let root = tempfile::tempdir().unwrap();
        (0..10).for_each(|name| files::create_link(".".as_ref(), &root.path().join(name.to_string())).unwrap());
        let mut expansion = WildcardExpansion::default();
        assert_eq!(expansion.of(root.path(), "1/[2]/4"), [root.path().join("1/2/4")]);
        assert!(expansion.of(root.path(), &"*/".repeat(20)).is_empty());
        assert_eq!(expansion.entries_read, MOST_ENTRIES_READ);
    }
}
