//! Watches one folder for a snapshot: notes its state at the start, and later finds and compares what was written in
//! it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::content::{FileContent, FileState};
use super::delta::{Delta, FileEdit, FolderEdit, Omission, Provenance};
use super::edit_collector::EditCollector;
use super::generated::{can_be_made_again, is_generated};
use super::git::Git;
use super::imported::ImportedChanges;
use super::listing::{FileStat, FileStats, IgnoredAtStart, LARGEST_FILE, Listing, ignored_files};
use super::refs::Refs;
use super::restore::mode_of_folder;
use super::start_files::StartFiles;
use crate::platform::files;
use crate::platform::stamp::{MoveKey, Stamp};
use crate::platform::trace::OrLog;

/// The tick of the coarsest clock of a file system. A file that is younger may be written again and keep its stamp.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// One watched folder as it was at a task's start: a repository without those inside it, or a plain folder. It also
/// remembers its last comparison, so that what the checks write afterwards can be told from the task's work.
///
/// The paths that it keeps and gives are relative to that folder, unless they say otherwise.
pub struct WorkTree {
    pub git: Git,
    /// The full paths of folders inside this one that are watched by themselves, or not at all.
    excluded: Vec<PathBuf>,
    taken_at: SystemTime,
    start: StartFiles,
    refs: Refs,
    ignored: IgnoredAtStart,
    /// The folders at the start, each with its mode.
    folders: HashMap<PathBuf, u32>,
    /// Git's config and hooks at the start.
    git_settings: BTreeMap<PathBuf, FileContent>,
    /// The written files that the last delta was made from, each with `None` if it was gone.
    last_compared: HashMap<PathBuf, Option<FileStat>>,
    /// The paths in [`Self::last_compared`] that were watched files, and not ignored ones.
    watched_last_compared: Vec<PathBuf>,
    /// The files that only the checks have written or removed, as they left them.
    left_by_checks: HashMap<PathBuf, Option<FileStat>>,
    /// The paths in [`Self::left_by_checks`] that were watched files, and not ignored ones.
    watched_left_by_checks: HashSet<PathBuf>,
    /// A digest of every file's stamp at the last comparison, or after the checks. It differs once any file has been
    /// written.
    pub stamps_digest: u64,
}

/// What has been written in a work tree since the start, by anyone, as far as metadata tells.
#[derive(Default)]
struct WrittenFiles {
    /// The watched files that may have changed, each with `None` if it is gone.
    files: HashMap<PathBuf, Option<FileStat>>,
    /// The ignored paths, each with the files written at or under it, or with `None` if it is too large to search.
    ignored: Vec<(PathBuf, Option<FileStats>)>,
    /// The ignored files that are gone, apart from those that look like a tool's.
    removed_ignored: Vec<PathBuf>,
    /// The repositories that have appeared inside the work tree.
    repositories: Vec<PathBuf>,
    /// The new value for [`WorkTree::stamps_digest`].
    stamps_digest: u64,
}

impl WorkTree {
    /// Notes the state of the folder at `root`. Also gives the full paths of the repositories inside it, each of which
    /// needs a work tree of its own.
    pub async fn take(root: &Path, scratch: &Path, mut excluded: Vec<PathBuf>) -> Result<(Self, Vec<PathBuf>)> {
        let taken_at = SystemTime::now();
        let git = Git::open(root, scratch).await?;
        let (tracked, refs) = tokio::try_join!(git.tracked(), Refs::of(&git))?;
        let mut listing = Listing::of(&git, tracked.keys(), &excluded).await?;
        let ignored = listing.search_ignored(root, &excluded);
        let mut start = StartFiles::new(git.own_repository())?;
        start.record(&git, listing.files, &tracked).await?;
        let inner: Vec<_> = listing.repositories.iter().map(|path| root.join(path)).collect();
        excluded.extend(inner.clone());
        let tree = Self {
            git_settings: git_settings(&git),
            git,
            excluded,
            taken_at,
            start,
            refs,
            ignored,
            folders: listing.folders,
            last_compared: HashMap::new(),
            watched_last_compared: Vec::new(),
            left_by_checks: HashMap::new(),
            watched_left_by_checks: HashSet::new(),
            stamps_digest: 0,
        };
        Ok((tree, inner))
    }

    /// Compares the files and refs with the start. The delta's paths are relative to this tree. `repository` is the
    /// tree's path from the project, and goes only into the moved refs.
    pub async fn compare(&mut self, repository: &Path) -> Result<Delta> {
        let (written, refs) = tokio::try_join!(self.find_written(), Refs::of(&self.git))?;
        self.last_compared = written.all().map(|(path, stat)| (path.clone(), stat)).collect();
        self.watched_last_compared = written.files.keys().cloned().collect();
        self.stamps_digest = written.stamps_digest;
        let root = &self.git.root;
        // If the old commits are gone, all that differs counts as the task's.
        let imported = ImportedChanges::between(&self.refs, &refs, &self.git, self.taken_at).await;
        let imported = imported.or_log("cannot tell which commits the task brought in").unwrap_or_default();
        let mut paths = Vec::from_iter(written.files.keys().chain(imported.paths()).collect::<BTreeSet<_>>());
        // Generated files go last: the bytes read are limited, and installed packages must not crowd out the source.
        paths.sort_by_cached_key(|path| (is_generated(root, path), self.start.stat(path).is_none()));
        let starts = self.start.read(&self.git, &paths).await?;
        let unrestorable = self.unrestorable(paths.iter().copied().zip(&starts));

        let mut collector = EditCollector::default();
        for (path, start) in paths.iter().zip(starts) {
            let stat = written.files.get(*path).map_or_else(|| self.start.stat(path), Option::as_ref);
            // A file moved here from a path that cannot be restored is only named. If it counted as new, an undo would
            // delete its only copy.
            if let Some(stat) = stat
                && let Some(source) = unrestorable.get(&stat.move_key)
                && self.start.stat(path).is_none_or(|before| before.move_key != stat.move_key)
            {
                let is_intact = source.bytes == stat.stamp.bytes;
                let why = if is_intact { Omission::MovedHere } else { Omission::EarlierContentUnknown };
                collector.add_name_only(path, why, stat.stamp);
                continue;
            }
            let before = imported.applied_to(root, path, start, stat);
            collector.add(root, path, stat, before);
        }
        collector.edits.sort_by(|one, other| one.path.cmp(&other.path));
        self.mark_older_files(&mut collector.edits, &written);
        let folders = self.folder_edits(&collector.edits);
        self.add_unkept_paths(written, &mut collector);
        Ok(Delta {
            edits: collector.edits,
            folders,
            moved_refs: self.refs.moved_to(&refs, repository),
            commits: imported.own_commits,
            previews: collector.previews,
            fingerprint: collector.fingerprint.finish(),
            head: refs.head().cloned(),
            ..Delta::default()
        })
    }

    /// Marks the edits that left a file at their path which is older than the task. However it came there, the task
    /// did not make it.
    fn mark_older_files(&self, edits: &mut [FileEdit], written: &WrittenFiles) {
        let starts = edits.iter().filter_map(|edit| Some((self.start.stat(&edit.path)?, edit.before.known()?)));
        let digests_at_start: HashMap<_, _> =
            starts.map(|(stat, content)| (stat.stamp.file(), content.digest())).collect();
        for edit in edits {
            let Some(Some(stat)) = written.files.get(&edit.path) else { continue };
            let is_old = |time: SystemTime| self.predates_task(time, stat);
            let was_here = self.start.stat(&edit.path).is_some_and(|before| before.stamp.file() == stat.stamp.file());
            let was_moved = !was_here && files::birth_time(&self.git.root.join(&edit.path)).is_some_and(is_old);
            if was_moved {
                edit.provenance =
                    Some(Provenance::OlderThanTheTask { held: digests_at_start.get(&stat.stamp.file()).copied() });
            } else if stat.modified.is_some_and(is_old) {
                edit.provenance = Some(Provenance::OlderThanTheTask { held: None });
            }
        }
    }

    /// The files of the start that an undo could not write again, because they are ignored or their content is unknown.
    /// They are keyed by [`MoveKey`], so that they are recognised after a move.
    fn unrestorable<'a>(&self, starts: impl Iterator<Item = (&'a PathBuf, &'a FileState)>) -> HashMap<MoveKey, Stamp> {
        let unknown = starts.filter(|(_, state)| **state == FileState::Unknown);
        let all = unknown.filter_map(|(path, _)| self.start.stat(path)).chain(self.ignored.files.values());
        all.map(|stat| (stat.move_key, stat.stamp)).collect()
    }

    /// The folders above these edits that were created or removed.
    fn folder_edits(&self, edits: &[FileEdit]) -> Vec<FolderEdit> {
        let above = edits.iter().flat_map(|edit| edit.path.ancestors().skip(1)).filter(|path| *path != Path::new(""));
        let folder = |path: &Path| FolderEdit {
            path: path.into(),
            before: self.folders.get(path).copied(),
            after: mode_of_folder(&self.git.root.join(path)),
        };
        let folders = above.collect::<BTreeSet<_>>().into_iter().map(folder);
        folders.filter(|folder| folder.before.is_some() != folder.after.is_some()).collect()
    }

    /// Adds by name what was written and is never kept: new repositories, git's settings and ignored files.
    fn add_unkept_paths(&self, mut written: WrittenFiles, collector: &mut EditCollector) {
        let root = &self.git.root;
        for path in &written.repositories {
            collector.add_name_only(path, Omission::NewRepository, Stamp::of(&root.join(path)));
        }
        let settings = git_settings(&self.git);
        for path in self.git_settings.keys().chain(settings.keys()).collect::<BTreeSet<_>>() {
            let [before, after] = [&self.git_settings, &settings]
                .map(|all| all.get(path).cloned().map_or(FileState::Absent, FileState::Known));
            // A repository that the task made, or removed, has no settings to compare.
            if before != after && !self.git_settings.is_empty() && !settings.is_empty() {
                collector.add_name_only(path, Omission::GitSettings, &after);
                collector.previews.push(FileEdit::new(path, before, after));
            }
        }
        let outermost_gone = |path: &'_ PathBuf| {
            let gone = path.ancestors().take_while(|above| root.join(above).symlink_metadata().is_err());
            gone.filter(|above| self.ignored.covers(above)).last().unwrap_or(path).to_owned()
        };
        for path in written.removed_ignored.iter().map(outermost_gone).collect::<BTreeSet<_>>() {
            collector.add_name_only(&path, Omission::IgnoredAndRemoved, ());
        }
        let was_emptied = |(path, stat): &mut (PathBuf, FileStat)| {
            let had_content = self.ignored.files.get(path).is_some_and(|before| before.stamp.bytes > 0);
            had_content && stat.stamp.bytes == 0 && !is_generated(root, path)
        };
        for files in written.ignored.iter_mut().filter_map(|(_, files)| files.as_mut()) {
            for (path, _) in files.extract_if(.., was_emptied) {
                collector.add_name_only(&path, Omission::IgnoredAndEmptied, ());
            }
        }
        // New ignored paths go first, and small ones before large, since the bytes of previews are limited.
        written.ignored.sort_by_key(|(path, files)| (self.ignored.covers(path), files.as_ref().map(Vec::len)));
        for (path, files) in written.ignored {
            match files {
                None => collector.add_name_only(&path, Omission::IgnoredAndNotSearched, ()),
                Some(files) => collector.add_ignored(root, &path, files, |file, stat| self.is_new_ignored(file, stat)),
            }
        }
    }

    /// Whether the task made an ignored file. One that it only edited or moved, such as `.env`, is the user's: its
    /// earlier content was not read, so a preview would show all of it.
    ///
    /// In a folder that was not searched, a new file cannot be told from one that an editor replaced. Both count as new
    /// among build output and dependencies, where work could be hidden, and as the user's anywhere else.
    fn is_new_ignored(&self, path: &Path, stat: &FileStat) -> bool {
        let root = &self.git.root;
        let was_seen = self.ignored.places.contains(path) || self.ignored.files.contains_key(path);
        let may_be_the_users = self.ignored.may_have_held(path) && !can_be_made_again(root, path);
        let is_old = files::birth_time(&root.join(path)).is_some_and(|born| self.predates_task(born, stat));
        !was_seen && !may_be_the_users && !is_old
    }

    /// Whether one of a file's times is surely before the task's start, given how coarse its file system's clock is.
    fn predates_task(&self, time: SystemTime, stat: &FileStat) -> bool {
        let slack = if stat.stamp.has_coarse_time() { CLOCK_TICK } else { Duration::ZERO };
        time + slack < self.taken_at
    }

    /// What the files that only the checks have written held at the start.
    pub async fn start_of_what_only_checks_wrote(&self) -> Result<Vec<(PathBuf, FileState)>> {
        let is_unignored =
            |path: &&PathBuf| self.start.stat(path).is_some() || self.watched_left_by_checks.contains(*path);
        let paths: Vec<_> = self.left_by_checks.keys().filter(is_unignored).collect();
        let states = self.start.read(&self.git, &paths).await?;
        Ok(paths.into_iter().cloned().zip(states).collect())
    }

    /// The ignored files that were written since a time, each with when. A folder that is too large to search stands
    /// for all in it, and has no time.
    pub async fn ignored_since(&self, time: SystemTime) -> Result<Vec<(PathBuf, Option<SystemTime>)>> {
        let mut written = Vec::new();
        for place in Listing::of(&self.git, self.start.paths(), &self.excluded).await?.ignored {
            match ignored_files(&self.git.root, &place, &self.excluded) {
                None => written.push((place, None)),
                Some(files) => {
                    let newer = files.into_iter().filter(|(_, stat)| stat.stamp.changed > time);
                    written.extend(newer.map(|(path, stat)| (path, Some(stat.stamp.changed))));
                }
            }
        }
        Ok(written)
    }

    /// Whether any watched file has been written since the last comparison, apart from those that look like a tool's.
    pub async fn was_written_since_delta(&self) -> Result<bool> {
        let written = self.find_written().await?;
        Ok(self.written_since_comparison(&written).next().is_some())
    }

    /// The watched files that were written or removed since the last comparison, apart from those that look like a
    /// tool's.
    fn written_since_comparison<'a>(&'a self, written: &'a WrittenFiles) -> impl Iterator<Item = &'a PathBuf> {
        let newer = written.files.iter().filter(|(path, stat)| self.last_compared.get(*path) != Some(stat));
        // A new file that has gone again is as it was at the start, and so is not among the written files.
        let gone_again = self.watched_last_compared.iter().filter(|path| !written.files.contains_key(*path));
        newer.map(|(path, _)| path).chain(gone_again).filter(|path| !is_generated(&self.git.root, path))
    }

    /// Takes all that was written since the last comparison for the checks' doing. A file that only they have written
    /// is left out of later comparisons, until it changes again.
    ///
    /// Gives the watched files that they rewrote or removed: those of that comparison or of the start, apart from any
    /// that look like a tool's.
    pub async fn leave_out_what_checks_wrote(&mut self) -> Result<Vec<PathBuf>> {
        let written = self.find_written().await?;
        self.stamps_digest = written.stamps_digest;
        let existed = |path: &&PathBuf| self.last_compared.contains_key(*path) || self.start.stat(path).is_some();
        let rewritten = self.written_since_comparison(&written).filter(existed).cloned().collect();
        let is_only_by_checks = |path: &&PathBuf| !self.last_compared.contains_key(*path);
        self.watched_left_by_checks.extend(written.files.keys().filter(is_only_by_checks).cloned());
        let leftovers = written.all().filter(|(path, _)| is_only_by_checks(path));
        self.left_by_checks.extend(leftovers.map(|(path, stat)| (path.clone(), stat)));
        Ok(rewritten)
    }

    /// Lists the folder again, and finds what has been written since the start. What the checks left behind is not
    /// included.
    async fn find_written(&self) -> Result<WrittenFiles> {
        let root = &self.git.root;
        let Listing { mut files, ignored, repositories, .. } =
            Listing::of(&self.git, self.start.paths(), &self.excluded).await?;
        // `git init` in a folder does not remove what it held.
        for path in self.start.paths().filter(|path| repositories.iter().any(|new| path.starts_with(new))) {
            if let Ok(file) = root.join(path).symlink_metadata()
                && !file.is_dir()
            {
                files.insert(path.clone(), file.into());
            }
        }
        let mut written =
            WrittenFiles { repositories, stamps_digest: digest_of_stamps(&files), ..WrittenFiles::default() };
        let removed = self.start.paths().filter(|path| !files.contains_key(*path));
        written.files.extend(removed.map(|path| (path.clone(), None)));
        // A file that was not watched at the start is new, unless it is older than the task and may have been at this
        // path as an ignored file. Its age alone is not enough, because the files of a moved folder keep their times.
        let is_new =
            |path: &Path, stat: &FileStat| stat.stamp.changed > self.taken_at || !self.ignored.may_have_held(path);
        let may_differ = |(path, stat): &(PathBuf, FileStat)| match self.start.stat(path) {
            Some(before) => before != stat || self.may_hide_a_write(path, before),
            None => is_new(path, stat),
        };
        for (path, stat) in files.into_iter().filter(may_differ) {
            // A file whose ignore rule the task has lifted still counts as ignored, as its start was never read.
            if self.start.stat(&path).is_none() && self.ignored.may_have_held(&path) {
                written.ignored.push((path.clone(), Some(vec![(path, stat)])));
            } else {
                written.files.insert(path, Some(stat));
            }
        }
        for path in ignored {
            let mut files = ignored_files(root, &path, &self.excluded);
            if let Some(files) = &mut files {
                written.stamps_digest =
                    written.stamps_digest.wrapping_add(digest_of_stamps(files.iter().map(|(path, stat)| (path, stat))));
                files.retain(|(path, stat)| is_new(path, stat));
                files.sort_by(|one, other| one.0.cmp(&other.0));
            }
            written.ignored.push((path, files));
        }
        let is_gone = |path: &&PathBuf| root.join(path).symlink_metadata().is_err() && !is_generated(root, path);
        written.removed_ignored = self.ignored.files.keys().filter(is_gone).cloned().collect();
        self.reveal_newly_ignored(&mut written).await;
        written.retain(|path, stat| self.left_by_checks.get(path) != Some(&stat));
        Ok(written)
    }

    /// Treats a file that only a rule written in the task ignores as if it were not ignored, unless it looks like a
    /// tool's.
    async fn reveal_newly_ignored(&self, written: &mut WrittenFiles) {
        let root = &self.git.root;
        let places = written.ignored.iter().filter(|(path, _)| !is_generated(root, path));
        let files = places.flat_map(|(_, files)| files.iter().flatten());
        let files = files.filter(|(path, _)| !self.ignored.may_have_held(path) && !is_generated(root, path));
        let mut hidden: HashMap<_, _> = files.map(|(path, stat)| (path.clone(), Some(*stat))).collect();
        let paths: Vec<_> = hidden.keys().map(PathBuf::as_path).collect();
        // An error is not logged, because git also fails when it finds no rule at all.
        let ignored_before =
            self.start.ignored_by_old_rules(&self.git, self.taken_at, &paths).await.unwrap_or_default();
        hidden.retain(|path, _| !ignored_before.contains(path));
        written.retain(|path, _| !hidden.contains_key(path));
        let heads = hidden.keys().filter(|path| path.ends_with(".git/HEAD"));
        let repositories: Vec<PathBuf> = heads.filter_map(|head| Some(head.parent()?.parent()?.into())).collect();
        hidden.retain(|path, _| !repositories.iter().any(|repository| path.starts_with(repository)));
        written.repositories.extend(repositories);
        written.files.extend(hidden);
    }

    /// Whether a file that was copied at the start could have been written again without a change of its stamp: its
    /// file system's clock is coarse, and it was last written within a tick of the start.
    fn may_hide_a_write(&self, path: &Path, before: &FileStat) -> bool {
        before.stamp.has_coarse_time()
            && before.stamp.changed + CLOCK_TICK > self.taken_at
            && self.start.is_copied(path)
    }
}

impl WrittenFiles {
    /// Every file that was written or removed, ignored or not.
    fn all(&self) -> impl Iterator<Item = (&PathBuf, Option<FileStat>)> {
        let ignored = self.ignored.iter().flat_map(|(_, files)| files.iter().flatten());
        let files = self.files.iter().map(|(path, stat)| (path, *stat));
        files
            .chain(ignored.map(|(path, stat)| (path, Some(*stat))))
            .chain(self.removed_ignored.iter().map(|path| (path, None)))
    }

    fn retain(&mut self, keep: impl Fn(&Path, Option<FileStat>) -> bool) {
        self.files.retain(|path, stat| keep(path, *stat));
        self.removed_ignored.retain(|path| keep(path, None));
        for files in self.ignored.iter_mut().filter_map(|(_, files)| files.as_mut()) {
            files.retain(|(path, stat)| keep(path, Some(*stat)));
        }
    }
}

/// A digest of these files' paths and stamps, which is the same in any order.
fn digest_of_stamps<'a>(files: impl IntoIterator<Item = (&'a PathBuf, &'a FileStat)>) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    files.into_iter().map(|(path, stat)| hasher.hash_one((path, stat.stamp))).fold(0, u64::wrapping_add)
}

/// Reads git's config and hooks, which decide what git will run on the user's behalf.
fn git_settings(git: &Git) -> BTreeMap<PathBuf, FileContent> {
    let hooks = git.common_dir.join("hooks").read_dir().into_iter().flatten().flatten().map(|hook| hook.path());
    // Git never runs its samples, which would be most of what an idle snapshot holds.
    let hooks = hooks.filter(|hook| hook.extension().is_none_or(|ending| ending != "sample"));
    let read = |file: PathBuf| {
        let content = FileStat::from(file.symlink_metadata().ok()?).read(&file, LARGEST_FILE).ok()?;
        Some((file.strip_prefix(&git.root).unwrap_or(&file).into(), content))
    };
    hooks.chain([git.common_dir.join("config")]).filter_map(read).collect()
}
