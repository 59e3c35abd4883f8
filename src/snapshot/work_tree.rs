//! One watched folder: a repository without those inside it, or a plain folder.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::comparison::{Comparison, Omission};
use super::content::Content;
use super::generated::is_generated;
use super::git::Git;
use super::ignore_rules::ignored_by_old_rules;
use super::listing::{Files, Found, Listing, ignored_files};
use super::refs::{MovedRef, Refs};
use super::start::{Before, Start};
use crate::platform::stamp::Stamp;

/// The coarsest clock of a file system. A file that is younger may be written again and keep its stamp.
const CLOCK_TICK: Duration = Duration::from_secs(2);

pub struct WorkTree {
    pub git: Git,
    /// Folders in it that are watched by themselves, or not at all.
    elsewhere: Vec<PathBuf>,
    taken_at: SystemTime,
    start: Start,
    refs: Refs,
    /// What a switch of branch had made of these files at the last look, which counts as their start.
    switched: Vec<(PathBuf, Option<Content>)>,
    /// What was ignored at the start. It is not read then; what is written later is known by its time.
    ignored: HashSet<PathBuf>,
    /// What had been written at the last look, and so is the agent's.
    agents_files: HashSet<PathBuf>,
    /// Files that a check or the user wrote or removed, as they were left.
    set_aside: HashMap<PathBuf, Option<Found>>,
}

/// What has been written since the start, by anyone.
#[derive(Default)]
struct Written {
    /// `None` for a file that is gone.
    files: HashMap<PathBuf, Option<Found>>,
    /// By ignored path. `None` for a folder that is too large to search.
    ignored: Vec<(PathBuf, Option<Files>)>,
    repositories: Vec<PathBuf>,
}

impl WorkTree {
    /// Also gives the repositories inside it.
    pub async fn take(root: &Path, scratch: &Path, mut elsewhere: Vec<PathBuf>) -> Result<(Self, Vec<PathBuf>)> {
        let taken_at = SystemTime::now();
        let git = Git::open(root, scratch).await?;
        let (tracked, refs) = tokio::try_join!(git.tracked(), Refs::of(&git))?;
        let listing = Listing::of(&git, tracked.keys(), &elsewhere).await?;
        let mut start = Start::new(git.own())?;
        start.record(root, listing.files, &tracked)?;
        let inner: Vec<_> = listing.repositories.iter().map(|path| root.join(path)).collect();
        elsewhere.extend(inner.clone());
        let ignored = listing.ignored.into_iter().collect();
        let (switched, agents_files, set_aside) = Default::default();
        Ok((Self { git, elsewhere, taken_at, start, refs, switched, ignored, agents_files, set_aside }, inner))
    }

    /// The refs are named as those of the repository at `place`.
    pub async fn compare(&mut self, place: &Path) -> Result<(Comparison, Vec<MovedRef>)> {
        let mut written = self.written().await?;
        written.retain(|path, found| self.set_aside.get(path) != Some(&found));
        self.agents_files = written.all().map(|(path, _)| path.clone()).collect();

        let root = &self.git.root;
        let refs = Refs::of(&self.git).await?;
        // If the old commits are gone, all that differs counts as the agent's.
        let switched = self.refs.switched_files(&refs, &self.git).await.unwrap_or_default();
        let paths: Vec<_> = written.files.keys().chain(switched.keys()).collect::<BTreeSet<_>>().into_iter().collect();
        let state = |content: &Option<Content>| content.clone().map_or(Before::Absent, Before::Known);
        let mut comparison = Comparison::default();
        self.switched.clear();
        for (path, before) in paths.iter().zip(self.start.read(&self.git, &paths).await?) {
            let before = match switched.get(*path) {
                // Unless the user had uncommitted work in the file, whose loss has to show.
                Some(file) if before == state(&file.from) => {
                    self.switched.push(((*path).clone(), file.to.clone()));
                    state(&file.to)
                }
                _ => before,
            };
            let found = written.files.get(*path).map_or_else(|| self.start.found(path), Option::as_ref);
            comparison.add(root, path, found, before);
        }
        for path in &written.repositories {
            comparison.omit(path, Omission::NewRepository, Stamp::of(&root.join(path)));
        }
        // What is new comes first.
        written.ignored.sort_by_key(|(path, files)| (self.was_ignored(path), files.as_ref().map(Vec::len)));
        for (path, files) in written.ignored {
            match files {
                None => comparison.unshown.push((path, Omission::IgnoredAndNotSearched)),
                // The user's own file, such as `.env`, of which only the whole could be shown.
                Some(files) if self.ignored.contains(&path) && files.iter().any(|(file, _)| *file == path) => {
                    comparison.unshown.push((path, Omission::Ignored));
                }
                Some(files) => comparison.add_ignored(root, &path, files),
            }
        }
        Ok((comparison, self.refs.moved_to(&refs, place)))
    }

    pub async fn write_start(&self, into: &Path) -> Result<()> {
        self.start.write(&self.git, &self.switched, into).await
    }

    pub async fn set_aside_leftovers(&mut self) -> Result<()> {
        let written = self.written().await?;
        let leftovers = written.all().filter(|(path, _)| !self.agents_files.contains(*path));
        self.set_aside = leftovers.map(|(path, found)| (path.clone(), found)).collect();
        Ok(())
    }

    pub async fn accept_changes_since(&mut self, time: SystemTime) -> Result<()> {
        // A file that is gone has changed the folder that held it.
        let is_later = |file: PathBuf| file.ancestors().find_map(Stamp::of).is_some_and(|stamp| stamp.changed > time);
        let root = &self.git.root;
        let mut written = self.written().await?;
        written.retain(|path, _| is_later(root.join(path)));
        self.set_aside.extend(written.all().map(|(path, found)| (path.clone(), found)));
        written.files.keys().for_each(|path| self.start.forget(path));
        let present = written.files.into_iter().filter_map(|(path, found)| Some((path, found?)));
        self.start.record(root, present, &HashMap::new())?;
        let cloned = written.repositories.iter().map(|path| root.join(path));
        self.elsewhere.extend(cloned.filter(|folder| is_later(folder.join(".git/config"))));
        for moved in self.refs.moved_to(&Refs::of(&self.git).await?, root) {
            if is_later(self.git.common.join(&moved.name)) {
                self.refs.accept(moved);
            }
        }
        Ok(())
    }

    async fn written(&self) -> Result<Written> {
        let root = &self.git.root;
        let Listing { files, ignored, repositories } =
            Listing::of(&self.git, self.start.paths(), &self.elsewhere).await?;
        let mut written = Written { repositories, ..Written::default() };
        written
            .files
            .extend(self.start.paths().filter(|path| !files.contains_key(*path)).map(|path| (path.clone(), None)));
        // The files of a folder that was moved keep their times, so the time tells only where they were before.
        let is_new = |path: &Path, found: &Found| found.stamp.changed > self.taken_at || !self.was_ignored(path);
        let may_differ = |(path, found): &(PathBuf, Found)| match self.start.found(path) {
            Some(before) => before != found || self.may_hide_a_write(path, before),
            None => is_new(path, found),
        };
        written.files.extend(files.into_iter().filter(may_differ).map(|(path, found)| (path, Some(found))));
        for path in ignored {
            let mut files = ignored_files(root, &path, &self.elsewhere);
            if let Some(files) = &mut files {
                files.retain(|(path, found)| is_new(path, found));
                files.sort_by(|one, other| one.0.cmp(&other.0));
            }
            written.ignored.push((path, files));
        }
        self.uncover(&mut written).await;
        Ok(written)
    }

    /// Counts what only a rule of the task's ignores as any other file, unless it looks like a tool's.
    async fn uncover(&self, written: &mut Written) {
        let root = &self.git.root;
        let places = written.ignored.iter().filter(|(path, _)| !is_generated(root, path));
        let files = places.flat_map(|(_, files)| files.iter().flatten());
        let files = files.filter(|(path, _)| !self.ignored.contains(path) && !is_generated(root, path));
        let mut hidden: HashMap<_, _> = files.map(|(path, found)| (path.clone(), Some(*found))).collect();
        let paths: Vec<_> = hidden.keys().map(PathBuf::as_path).collect();
        // Git also fails when it finds no rule at all.
        let excused = ignored_by_old_rules(&self.git, &self.start, self.taken_at, &paths).await.unwrap_or_default();
        hidden.retain(|path, _| !excused.contains(path));
        written.retain(|path, _| !hidden.contains_key(path));
        written.files.extend(hidden);
    }

    fn may_hide_a_write(&self, path: &Path, before: &Found) -> bool {
        before.stamp.has_coarse_time()
            && before.stamp.changed + CLOCK_TICK > self.taken_at
            && self.start.is_copied(path)
    }

    fn was_ignored(&self, path: &Path) -> bool {
        path.ancestors().any(|place| self.ignored.contains(place))
    }
}

impl Written {
    fn all(&self) -> impl Iterator<Item = (&PathBuf, Option<Found>)> {
        let ignored = self.ignored.iter().flat_map(|(_, files)| files.iter().flatten());
        let files = self.files.iter().map(|(path, found)| (path, *found));
        files.chain(ignored.map(|(path, found)| (path, Some(*found))))
    }

    fn retain(&mut self, keep: impl Fn(&Path, Option<Found>) -> bool) {
        self.files.retain(|path, found| keep(path, *found));
        for files in self.ignored.iter_mut().filter_map(|(_, files)| files.as_mut()) {
            files.retain(|(path, found)| keep(path, Some(*found)));
        }
    }
}
