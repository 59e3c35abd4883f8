//! One watched folder: a repository without those inside it, or a plain folder.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::arrivals::Arrivals;
use super::comparison::EditCollector;
use super::content::{FileContent, FileState};
use super::delta::{Delta, FileEdit, Folder, Omission, Provenance};
use super::generated::is_generated;
use super::git::Git;
use super::ignore_rules::ignored_by_old_rules;
use super::listing::{Found, FoundFiles, Ignored, LARGEST_FILE, Listing, ignored_files};
use super::refs::Refs;
use super::restore::mode_of_folder;
use super::start::Start;
use crate::platform::files;
use crate::platform::stamp::{Birth, Stamp};

/// The coarsest clock of a file system. A file that is younger may be written again and keep its stamp.
const CLOCK_TICK: Duration = Duration::from_secs(2);

pub struct WorkTree {
    pub git: Git,
    /// Folders in it that are watched by themselves, or not at all.
    elsewhere: Vec<PathBuf>,
    taken_at: SystemTime,
    start: Start,
    refs: Refs,
    ignored: Ignored,
    folders: HashMap<PathBuf, u32>,
    git_settings: BTreeMap<PathBuf, FileContent>,
    /// All that the last delta was made from.
    last_look: HashMap<PathBuf, Option<Found>>,
    /// What the checks wrote or removed beside that, as they left it.
    left_by_checks: HashMap<PathBuf, Option<Found>>,
    /// The files that the checks created, and that no rule ignores.
    created_by_checks: HashSet<PathBuf>,
    /// A digest of every file's stamp at the last look, or after the checks. It differs once any file has been written.
    pub state: u64,
}

/// What has been written since the start, by anyone.
#[derive(Default)]
struct Written {
    /// `None` for a file that is gone.
    files: HashMap<PathBuf, Option<Found>>,
    /// By ignored path. `None` for a folder that is too large to search.
    ignored: Vec<(PathBuf, Option<FoundFiles>)>,
    removed_ignored: Vec<PathBuf>,
    repositories: Vec<PathBuf>,
    /// The digest for [`WorkTree::state`].
    state: u64,
}

impl WorkTree {
    /// Also gives the repositories inside it.
    pub async fn take(root: &Path, scratch: &Path, mut elsewhere: Vec<PathBuf>) -> Result<(Self, Vec<PathBuf>)> {
        let taken_at = SystemTime::now();
        let git = Git::open(root, scratch).await?;
        let (tracked, refs) = tokio::try_join!(git.tracked(), Refs::of(&git))?;
        let mut listing = Listing::of(&git, tracked.keys(), &elsewhere).await?;
        let ignored = listing.look_into_ignored(root, &elsewhere);
        let mut start = Start::new(git.own())?;
        start.record(&git, listing.files, &tracked).await?;
        let inner: Vec<_> = listing.repositories.iter().map(|path| root.join(path)).collect();
        elsewhere.extend(inner.clone());
        let tree = Self {
            git_settings: git_settings(&git),
            git,
            elsewhere,
            taken_at,
            start,
            refs,
            ignored,
            folders: listing.folders,
            last_look: HashMap::new(),
            left_by_checks: HashMap::new(),
            created_by_checks: HashSet::new(),
            state: 0,
        };
        Ok((tree, inner))
    }

    /// Its paths are relative to this tree, and its refs are named as those of the repository at `place`.
    pub async fn compare(&mut self, place: &Path) -> Result<Delta> {
        let (written, refs) = tokio::try_join!(self.written(), Refs::of(&self.git))?;
        self.last_look = written.all().map(|(path, found)| (path.clone(), found)).collect();
        self.state = written.state;
        let root = &self.git.root;
        // If the old commits are gone, all that differs counts as the task's.
        let arrivals = Arrivals::between(&self.refs, &refs, &self.git, self.taken_at).await.unwrap_or_default();
        let mut paths = Vec::from_iter(written.files.keys().chain(arrivals.paths()).collect::<BTreeSet<_>>());
        // There is only so much room, and installed packages must not take it from the source.
        paths.sort_by_cached_key(|path| (is_generated(root, path), self.start.found(path).is_none()));
        let starts = self.start.read(&self.git, &paths).await?;
        let unkept = self.unkept(paths.iter().copied().zip(&starts));

        let mut comparison = EditCollector::default();
        for (path, start) in paths.iter().zip(starts) {
            let found = written.files.get(*path).map_or_else(|| self.start.found(path), Option::as_ref);
            // To take it for new would be to delete its only copy.
            if let Some(found) = found
                && let Some(source) = unkept.get(&found.birth)
                && self.start.found(path).is_none_or(|before| before.birth != found.birth)
            {
                let is_intact = source.bytes == found.stamp.bytes;
                let why = if is_intact { Omission::MovedHere } else { Omission::EarlierContentUnknown };
                comparison.name(path, why, found.stamp);
                continue;
            }
            let before = arrivals.applied_to(root, path, start, found);
            comparison.add(root, path, found, before);
        }
        comparison.edits.sort_by(|one, other| one.path.cmp(&other.path));
        self.mark_older_files(&mut comparison.edits, &written);
        let folders = self.folders_of(&comparison.edits);
        self.name_the_rest(written, &mut comparison);
        Ok(Delta {
            edits: comparison.edits,
            folders,
            moved_refs: self.refs.moved_to(&refs, place),
            commits: arrivals.commits,
            glimpses: comparison.glimpses,
            fingerprint: comparison.fingerprint.finish(),
            head: refs.head().cloned(),
            ..Delta::default()
        })
    }

    /// Marks the edits that left a file at their path which is older than the task. However it came there, the task
    /// did not make it.
    fn mark_older_files(&self, edits: &mut [FileEdit], written: &Written) {
        let starts = edits.iter().filter_map(|edit| Some((self.start.found(&edit.path)?, edit.before.known()?)));
        let held: HashMap<_, _> = starts.map(|(found, content)| (found.stamp.file(), content.digest())).collect();
        for edit in edits {
            let Some(Some(found)) = written.files.get(&edit.path) else { continue };
            let slack = if found.stamp.has_coarse_time() { CLOCK_TICK } else { Duration::ZERO };
            let is_old = |time: SystemTime| time + slack < self.taken_at;
            let was_here = self.start.found(&edit.path).is_some_and(|before| before.stamp.file() == found.stamp.file());
            let was_moved = !was_here && files::birth_time(&self.git.root.join(&edit.path)).is_some_and(is_old);
            if was_moved {
                edit.provenance = Some(Provenance::OlderThanTheTask { held: held.get(&found.stamp.file()).copied() });
            } else if found.modified.is_some_and(is_old) {
                edit.provenance = Some(Provenance::OlderThanTheTask { held: None });
            }
        }
    }

    /// The files of the start that could not be written again.
    fn unkept<'a>(&self, starts: impl Iterator<Item = (&'a PathBuf, &'a FileState)>) -> HashMap<Birth, Stamp> {
        let unknown = starts.filter(|(_, state)| **state == FileState::Unknown);
        let all = unknown.filter_map(|(path, _)| self.start.found(path)).chain(self.ignored.files.values());
        all.map(|found| (found.birth, found.stamp)).collect()
    }

    fn folders_of(&self, edits: &[FileEdit]) -> Vec<Folder> {
        let above = edits.iter().flat_map(|edit| edit.path.ancestors().skip(1)).filter(|path| *path != Path::new(""));
        let folder = |path: &Path| Folder {
            path: path.into(),
            before: self.folders.get(path).copied(),
            after: mode_of_folder(&self.git.root.join(path)),
        };
        let folders = above.collect::<BTreeSet<_>>().into_iter().map(folder);
        folders.filter(|folder| folder.before.is_some() != folder.after.is_some()).collect()
    }

    /// What was written, and is not kept.
    fn name_the_rest(&self, mut written: Written, comparison: &mut EditCollector) {
        let root = &self.git.root;
        for path in &written.repositories {
            comparison.name(path, Omission::NewRepository, Stamp::of(&root.join(path)));
        }
        let settings = git_settings(&self.git);
        for path in self.git_settings.keys().chain(settings.keys()).collect::<BTreeSet<_>>() {
            let [before, after] = [&self.git_settings, &settings]
                .map(|all| all.get(path).cloned().map_or(FileState::Absent, FileState::Known));
            // A repository that the task made, or removed, has no settings to compare.
            if before != after && !self.git_settings.is_empty() && !settings.is_empty() {
                comparison.name(path, Omission::GitSettings, &after);
                comparison.glimpses.push(FileEdit::new(path, before, after));
            }
        }
        let outermost_gone = |path: &'_ PathBuf| {
            let gone = path.ancestors().take_while(|above| root.join(above).symlink_metadata().is_err());
            gone.filter(|above| self.ignored.covers(above)).last().unwrap_or(path).to_owned()
        };
        for path in written.removed_ignored.iter().map(outermost_gone).collect::<BTreeSet<_>>() {
            comparison.name(&path, Omission::IgnoredAndRemoved, ());
        }
        let was_emptied = |(path, found): &mut (PathBuf, Found)| {
            let had_content = self.ignored.files.get(path).is_some_and(|before| before.stamp.bytes > 0);
            had_content && found.stamp.bytes == 0 && !is_generated(root, path)
        };
        for files in written.ignored.iter_mut().filter_map(|(_, files)| files.as_mut()) {
            for (path, _) in files.extract_if(.., was_emptied) {
                comparison.name(&path, Omission::IgnoredAndEmptied, ());
            }
        }
        // What is new comes first.
        written.ignored.sort_by_key(|(path, files)| (self.ignored.covers(path), files.as_ref().map(Vec::len)));
        for (path, files) in written.ignored {
            match files {
                None => comparison.name(&path, Omission::IgnoredAndNotSearched, ()),
                // The user's own file, such as `.env`, of which only the whole could be shown.
                Some(files) if self.ignored.places.contains(&path) && files.iter().any(|(file, _)| *file == path) => {
                    comparison.name(&path, Omission::Ignored, ());
                }
                Some(files) => comparison.add_ignored(root, &path, files),
            }
        }
    }

    /// What the files that only the checks have written held at the start.
    pub async fn before_checks(&self) -> Result<Vec<(PathBuf, FileState)>> {
        let is_unignored = |path: &&PathBuf| self.start.found(path).is_some() || self.created_by_checks.contains(*path);
        let paths: Vec<_> = self.left_by_checks.keys().filter(is_unignored).collect();
        let states = self.start.read(&self.git, &paths).await?;
        Ok(paths.into_iter().cloned().zip(states).collect())
    }

    /// The ignored files that were written since a time, each with when. A folder too large to search stands for all in it.
    pub async fn ignored_since(&self, time: SystemTime) -> Result<Vec<(PathBuf, Option<SystemTime>)>> {
        let mut written = Vec::new();
        for place in Listing::of(&self.git, self.start.paths(), &self.elsewhere).await?.ignored {
            match ignored_files(&self.git.root, &place, &self.elsewhere) {
                None => written.push((place, None)),
                Some(files) => {
                    let newer = files.into_iter().filter(|(_, found)| found.stamp.changed > time);
                    written.extend(newer.map(|(path, found)| (path, Some(found.stamp.changed))));
                }
            }
        }
        Ok(written)
    }

    /// Whether any file of the project's own has been written since the last look.
    pub async fn has_moved_on(&self) -> Result<bool> {
        let written = self.written().await?;
        let is_newer = |(path, found): (&PathBuf, &Option<Found>)| {
            self.last_look.get(path) != Some(found) && !is_generated(&self.git.root, path)
        };
        Ok(written.files.iter().any(is_newer))
    }

    /// Keeps the files that were first written since the last look out of every later one. Gives the files of that look,
    /// and of the start, that were written meanwhile.
    pub async fn leave_out_what_checks_wrote(&mut self) -> Result<Vec<PathBuf>> {
        let written = self.written().await?;
        self.state = written.state;
        let is_rewritten = |(path, found): &(&PathBuf, &Option<Found>)| match self.last_look.get(*path) {
            Some(seen) => seen != *found,
            None => self.start.found(path).is_some(),
        };
        let rewritten = written.files.iter().filter(is_rewritten).map(|(path, _)| path.clone());
        let rewritten = rewritten.filter(|path| !is_generated(&self.git.root, path)).collect();
        let is_first = |path: &&PathBuf| !self.last_look.contains_key(*path);
        self.created_by_checks.extend(written.files.keys().filter(is_first).cloned());
        let leftovers = written.all().filter(|(path, _)| is_first(path));
        self.left_by_checks.extend(leftovers.map(|(path, found)| (path.clone(), found)));
        Ok(rewritten)
    }

    async fn written(&self) -> Result<Written> {
        let root = &self.git.root;
        let Listing { mut files, ignored, repositories, .. } =
            Listing::of(&self.git, self.start.paths(), &self.elsewhere).await?;
        // `git init` in a folder does not remove what it held.
        for path in self.start.paths().filter(|path| repositories.iter().any(|new| path.starts_with(new))) {
            let file = root.join(path).symlink_metadata().ok().filter(|file| !file.is_dir());
            files.extend(file.map(|file| (path.clone(), file.into())));
        }
        let mut written = Written { repositories, state: digest(&files), ..Written::default() };
        written
            .files
            .extend(self.start.paths().filter(|path| !files.contains_key(*path)).map(|path| (path.clone(), None)));
        // The files of a folder that was moved keep their times, so the time tells only where they were before.
        let is_new =
            |path: &Path, found: &Found| found.stamp.changed > self.taken_at || !self.ignored.may_have_held(path);
        let may_differ = |(path, found): &(PathBuf, Found)| match self.start.found(path) {
            Some(before) => before != found || self.may_hide_a_write(path, before),
            None => is_new(path, found),
        };
        for (path, found) in files.into_iter().filter(may_differ) {
            // The task has lifted the rule that hid it, and what it held before was never read.
            if self.start.found(&path).is_none() && self.ignored.may_have_held(&path) {
                written.ignored.push((path.clone(), Some(vec![(path, found)])));
            } else {
                written.files.insert(path, Some(found));
            }
        }
        for path in ignored {
            let mut files = ignored_files(root, &path, &self.elsewhere);
            if let Some(files) = &mut files {
                written.state = written.state.wrapping_add(digest(files.iter().map(|(path, found)| (path, found))));
                files.retain(|(path, found)| is_new(path, found));
                files.sort_by(|one, other| one.0.cmp(&other.0));
            }
            written.ignored.push((path, files));
        }
        let is_gone = |path: &&PathBuf| root.join(path).symlink_metadata().is_err() && !is_generated(root, path);
        written.removed_ignored = self.ignored.files.keys().filter(is_gone).cloned().collect();
        self.uncover(&mut written).await;
        written.retain(|path, found| self.left_by_checks.get(path) != Some(&found));
        Ok(written)
    }

    /// Counts what only a rule of the task's ignores as any other file, unless it looks like a tool's.
    async fn uncover(&self, written: &mut Written) {
        let root = &self.git.root;
        let places = written.ignored.iter().filter(|(path, _)| !is_generated(root, path));
        let files = places.flat_map(|(_, files)| files.iter().flatten());
        let files = files.filter(|(path, _)| !self.ignored.may_have_held(path) && !is_generated(root, path));
        let mut hidden: HashMap<_, _> = files.map(|(path, found)| (path.clone(), Some(*found))).collect();
        let paths: Vec<_> = hidden.keys().map(PathBuf::as_path).collect();
        // Git also fails when it finds no rule at all.
        let excused = ignored_by_old_rules(&self.git, &self.start, self.taken_at, &paths).await.unwrap_or_default();
        hidden.retain(|path, _| !excused.contains(path));
        written.retain(|path, _| !hidden.contains_key(path));
        let heads = hidden.keys().filter(|path| path.ends_with(".git/HEAD"));
        let repositories: Vec<PathBuf> = heads.filter_map(|head| Some(head.parent()?.parent()?.into())).collect();
        hidden.retain(|path, _| !repositories.iter().any(|repository| path.starts_with(repository)));
        written.repositories.extend(repositories);
        written.files.extend(hidden);
    }

    fn may_hide_a_write(&self, path: &Path, before: &Found) -> bool {
        before.stamp.has_coarse_time()
            && before.stamp.changed + CLOCK_TICK > self.taken_at
            && self.start.is_copied(path)
    }
}

/// The same for the same files in any order.
fn digest<'a>(files: impl IntoIterator<Item = (&'a PathBuf, &'a Found)>) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    files.into_iter().map(|(path, found)| hasher.hash_one((path, found.stamp))).fold(0, u64::wrapping_add)
}

/// The config and the hooks, which decide what git will run on the user's behalf.
fn git_settings(git: &Git) -> BTreeMap<PathBuf, FileContent> {
    let hooks = git.common.join("hooks").read_dir().into_iter().flatten().flatten().map(|hook| hook.path());
    // Git never runs its samples, which would be most of what an idle snapshot holds.
    let hooks = hooks.filter(|hook| hook.extension().is_none_or(|ending| ending != "sample"));
    let read = |file: PathBuf| {
        let content = Found::from(file.symlink_metadata().ok()?).read(&file, LARGEST_FILE).ok()?;
        Some((file.strip_prefix(&git.root).unwrap_or(&file).into(), content))
    };
    hooks.chain([git.common.join("config")]).filter_map(read).collect()
}

impl Written {
    fn all(&self) -> impl Iterator<Item = (&PathBuf, Option<Found>)> {
        let ignored = self.ignored.iter().flat_map(|(_, files)| files.iter().flatten());
        let files = self.files.iter().map(|(path, found)| (path, *found));
        files
            .chain(ignored.map(|(path, found)| (path, Some(*found))))
            .chain(self.removed_ignored.iter().map(|path| (path, None)))
    }

    fn retain(&mut self, keep: impl Fn(&Path, Option<Found>) -> bool) {
        self.files.retain(|path, found| keep(path, *found));
        self.removed_ignored.retain(|path| keep(path, None));
        for files in self.ignored.iter_mut().filter_map(|(_, files)| files.as_mut()) {
            files.retain(|(path, found)| keep(path, Some(*found)));
        }
    }
}
