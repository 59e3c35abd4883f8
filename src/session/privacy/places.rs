//! Following a thread over the disk. Each place brings the rules of the folders above it, whoever's they are.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::rules::WrittenRule;
use super::user_rules::UserRules;
use super::wildcards::Expansion;
use crate::codex::launch::config::main_checkout;
use crate::codex::wire::mentions::Mentions;
use crate::conversation::PrivacyContext;
use crate::platform::files::{RealPath, typed_path};
use crate::routing::deny::{Refusal, has_wildcard, tidied};
use crate::routing::disclosure::Disclosure;
use crate::session::project::{ProjectFile, Projects};

/// A command's output can come some calls after the command.
const WORKDIRS_KEPT: usize = 6;

/// What an inspection that found nothing private has learnt.
pub struct Cleared {
    pub privacy_context: PrivacyContext,
    pub disclosure: Disclosure,
    /// Rules that are new to the thread, and may cover nothing. Finding that out is slow.
    pub unconfirmed: Vec<WrittenRule>,
}

pub struct VisitedPlaces {
    privacy_context: PrivacyContext,
    unconfirmed: Vec<WrittenRule>,
    cwd: PathBuf,
    /// The folders whose rules have been read.
    folders: HashSet<PathBuf>,
    /// Each linked worktree or copy, and the checkout whose privacy it shares.
    worktrees: Vec<(PathBuf, PathBuf)>,
}

impl VisitedPlaces {
    pub fn new(projects: &Projects, mut privacy_context: PrivacyContext) -> Result<Self, Refusal> {
        privacy_context.is_from_editor |= projects.serves_an_editor;
        let mut places = Self {
            privacy_context,
            unconfirmed: Vec::new(),
            cwd: PathBuf::new(),
            folders: HashSet::new(),
            worktrees: Vec::from_iter(projects.copy_of.clone()),
        };
        let own = projects.user_config.as_deref().map(UserRules::in_config).transpose().map_err(in_doubt)?;
        own.unwrap_or_default().deny.iter().try_for_each(|path| places.learn(path)).map_err(in_doubt)?;
        Ok(places)
    }

    pub fn cleared(self) -> Result<Cleared, Refusal> {
        let disclosure = self.privacy_context.disclosure().ok_or(Refusal::Attachments)?;
        Ok(Cleared { privacy_context: self.privacy_context, disclosure, unconfirmed: self.unconfirmed })
    }

    pub fn note_editor(&mut self) {
        self.privacy_context.is_from_editor = true;
    }

    /// The thread works in this folder from now on.
    pub fn enter(&mut self, folder: &Path) -> Result<(), Refusal> {
        folder.clone_into(&mut self.cwd);
        self.check(folder)
    }

    /// Takes the thread's next item, as JSON.
    pub fn follow(&mut self, item: &str) -> Result<(), Refusal> {
        let Mentions { named, printed, workdirs, has_attachments, .. } = Mentions::in_item(item);
        self.privacy_context.is_from_editor |= has_attachments;
        let mut starts = vec![self.cwd.clone()];
        for workdir in &workdirs {
            let mut candidates = starts.iter().rev().map(|start| tidied(&typed_path(start, workdir)));
            let found = candidates.find(|folder| folder.is_dir());
            starts.extend(found.filter(|folder| !starts.contains(folder)));
        }
        let recent = &mut self.privacy_context.workdirs;
        recent.retain(|folder| !starts.contains(folder));
        recent.extend_from_slice(&starts[1..]);
        recent.drain(..recent.len().saturating_sub(WORKDIRS_KEPT));

        let mut paths = BTreeSet::new();
        let mut expansion = Expansion::default();
        for start in &starts {
            paths.extend(named.iter().map(|word| typed_path(start, word)));
            paths.extend(named.iter().filter(|word| has_wildcard(word)).flat_map(|word| expansion.of(start, word)));
        }
        // Output is any text at all, so it counts only where it shows a file that is there.
        for start in recent.iter().chain([&self.cwd]) {
            paths.extend(printed.iter().map(|word| typed_path(start, word)).filter(|path| path.is_file()));
        }
        starts[1..].iter().chain(&paths).try_for_each(|path| self.check(path))
    }

    fn check(&mut self, path: &Path) -> Result<(), Refusal> {
        let mut spellings = vec![tidied(path), real(path)];
        spellings.dedup();
        self.read_rules_above(&spellings)?;
        let twins: Vec<PathBuf> = spellings.iter().filter_map(|path| self.in_main_checkout(path)).collect();
        self.read_rules_above(&twins)?;
        let is_denied = |path: &PathBuf| self.privacy_context.rules.iter().any(|rule| rule.covers(path));
        if spellings.iter().chain(&twins).any(is_denied) { Err(Refusal::Denied) } else { Ok(()) }
    }

    /// Outermost first, so that a worktree is known before the rules in it.
    fn read_rules_above(&mut self, paths: &[PathBuf]) -> Result<(), Refusal> {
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

    fn learn(&mut self, path: &Path) -> Result<()> {
        let written = WrittenRule::resolve(path);
        let known_before = self.privacy_context.rules.len();
        for rule in written.meanings()? {
            if !self.privacy_context.rules.contains(&rule) {
                self.privacy_context.rules.push(rule);
            }
        }
        // A folder that git ignores is not copied to a worktree.
        let is_in_main = || self.in_main_checkout(path).is_some_and(|twin| WrittenRule::resolve(&twin).is_there());
        if self.privacy_context.rules.len() > known_before && !written.is_there() && !is_in_main() {
            self.unconfirmed.push(written);
        }
        Ok(())
    }

    fn in_main_checkout(&self, path: &Path) -> Option<PathBuf> {
        self.worktrees.iter().rev().find_map(|(worktree, main)| Some(main.join(path.strip_prefix(worktree).ok()?)))
    }
}

fn in_doubt(error: anyhow::Error) -> Refusal {
    Refusal::InDoubt(format!("Jev is not asked: {error:#}"))
}

/// Where its links lead, also if its end is not there yet.
fn real(path: &Path) -> PathBuf {
    let resolved = path
        .ancestors()
        .filter(|above| above.exists())
        .find_map(|above| Some(above.real_path().ok()?.join(path.strip_prefix(above).ok()?)));
    tidied(resolved.as_deref().unwrap_or(path))
}
