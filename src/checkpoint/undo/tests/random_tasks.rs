//! Runs seeded tasks on seeded projects, and undoes and redoes each, some with a kill in between.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use walkdir::WalkDir;

use super::label;
use crate::checkpoint::checkpoints::{Checkpoints, Retention};
use crate::checkpoint::content::{FileContent, FileState};
use crate::checkpoint::git::tests::TEST_CONFIG;
use crate::checkpoint::listing::{FileStat, STAGING_PREFIX};
use crate::checkpoint::take::{Roots, Snapshot, SnapshotFolders};
use crate::checkpoint::undo::Restoration;
use crate::checkpoint::{authorship, write};
use crate::codex::log::FileChange;
use crate::platform::files::{self, RealPath};
use crate::platform::stamp::Stamp;

/// A script that writes the user's files, each with a mark that is nowhere else. Three of them differ from their blobs.
const PROJECT: &str = r#"
    printf '.env\ndata\nout\n' >.gitignore; seq 4 >notes; seq 9 >shared; mkdir out
    for file in out/results ../outside kept target mounted/old; do echo "MARK-${file##*/}" >$file; done
    printf 'same-size filter=upper\nnotebook filter=strip\nmixed text\n' >.gitattributes
    echo MARK-lower >same-size; printf 'code\nMARK-output\n' >notebook; printf 'MARK-mixed\r\n2\n' >mixed
    touch -d 2020-01-01 out/results ../outside kept"#;
/// A script that commits the project. It writes the index again until that is younger than the files, and so can vouch
/// for them.
const COMMIT: &str = "git init -q --template=; git config filter.upper.clean 'tr a-z A-Z'
    git config filter.strip.clean 'head -n1'; git add .; git commit -qm start
    until [ .git/index -nt mixed ]; do touch .git/index; done";
/// Ways to bring the only copy of `$from` to another path.
const MOVES: [&str; 7] = [
    "mv $from moved",
    "mv $from target",
    "mv $from mounted/moved",
    "mv $from moved; echo more >>moved",
    "mv $from packed; gzip packed",
    "cat $from >>target; rm $from",
    "cat $from >copied; : >$from",
];
const IN_NAMESPACE: &str = "ROUTE_CODEX_TEST_IN_NAMESPACE";

const PATHS: [&str; 11] = ["a", "b b", "é%41", "d", "d/a", "d/e", "d/e/f", "new/deep/g", ".env", "data/x", "data/y"];

/// The content and stamp of every file under a folder, those in `.git` too.
fn tree(root: &Path) -> BTreeMap<PathBuf, (FileContent, Stamp)> {
    let files = WalkDir::new(root).into_iter().map(Result::unwrap).filter(|entry| !entry.file_type().is_dir());
    let read = |entry: walkdir::DirEntry| {
        let found = FileStat::from(entry.metadata().unwrap());
        (entry.path().strip_prefix(root).unwrap().into(), (found.read(entry.path(), u64::MAX).unwrap(), found.stamp))
    };
    files.map(read).collect()
}

fn contents(root: &Path) -> BTreeMap<PathBuf, FileContent> {
    tree(root).into_iter().map(|(path, (content, _))| (path, content)).collect()
}

fn is_ignored(path: &Path) -> bool {
    [".env", "data", "out"].iter().any(|place| path.starts_with(place))
}

fn shell(root: &Path, script: &str) -> String {
    let ran = Command::new("sh").args(["-ec", script]).current_dir(root).envs(TEST_CONFIG).output().unwrap();
    assert!(ran.status.success(), "{script}: {}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8_lossy(&ran.stdout).into_owned()
}

/// Writes, links, removes or changes the mode of some paths, in place of whatever is in the way.
fn edit(root: &Path, count: usize, random: &mut ChaCha8Rng) {
    for path in PATHS.sample(random, count).map(|path| root.join(path)).collect::<Vec<_>>() {
        for above in path.ancestors().skip(1).take_while(|above| *above != root).collect::<Vec<_>>().into_iter().rev() {
            if !above.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                files::remove(above).unwrap();
                fs::create_dir(above).unwrap();
            }
        }
        let old = path.symlink_metadata().is_ok_and(|found| found.is_file()).then(|| files::read(&path).unwrap());
        files::remove_folder(&path);
        files::remove(&path).unwrap();
        let bytes = match (random.random_range(0..6), old) {
            (0, _) => continue,
            (1, _) => {
                files::create_link(["data", "a", "nowhere"].choose(random).unwrap().as_ref(), &path).unwrap();
                continue;
            }
            (2, _) => random.random::<[u8; 9]>().into_iter().chain([0]).collect(),
            (3, Some(old)) => old,
            (_, Some(old)) => [old, format!("{}\r\n", random.random::<u32>()).into()].concat(),
            (_, None) => b"1\n2\n3\n4".to_vec(),
        };
        fs::write(&path, bytes).unwrap();
        files::set_mode(&path, *[0o644, 0o644, 0o600, 0o755].choose(random).unwrap()).unwrap();
    }
}

/// Stops as a kill would: with the record stored, some of the steps taken, and files left in staging.
fn kill(restoration: Restoration<'_>, is_an_undo: bool, random: &mut ChaCha8Rng) {
    if restoration.plan.steps.edits.is_empty() {
        return;
    }
    if is_an_undo {
        restoration.store_undo().unwrap();
    }
    let mut steps = restoration.plan.steps.clone();
    // Deletions come first here, since some of them have to.
    steps.edits.sort_by_key(|step| step.after != FileState::Absent);
    steps.edits.truncate(random.random_range(0..=steps.edits.len()));
    write::apply(&steps).unwrap();
    files::write_private(&steps.root.join(format!("{STAGING_PREFIX}0")), "half a fi").unwrap();
}

/// The user's marks that are anywhere in the project, packed or not.
fn marks(root: &Path) -> BTreeSet<String> {
    let all = shell(root, "find . -name .git -prune -o -type f -exec gzip -cdf {} + | grep -aoE 'MARK-[a-z]+'");
    all.lines().map(Into::into).collect()
}

/// Mounting a folder takes a namespace, so on Linux the test runs itself again inside one.
#[tokio::test]
async fn nothing_of_the_users_is_lost_and_nothing_else_is_touched() {
    let can_mount = std::env::var_os(IN_NAMESPACE).is_some();
    if cfg!(target_os = "linux") && !can_mount {
        let mut again = Command::new("unshare");
        again.args(["--user", "--map-root-user", "--mount"]).arg(std::env::current_exe().unwrap());
        let again = again.args(["--exact", std::thread::current().name().unwrap()]).env(IN_NAMESPACE, "1").output();
        let again = again.expect("this test needs `unshare`");
        let [stdout, stderr] = [again.stdout, again.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        return assert!(stdout.contains("1 passed"), "this test needs user namespaces\n{stdout}{stderr}");
    }
    let mut seen = BTreeSet::new();
    for seed in 0..150 {
        let folder = tempfile::tempdir().unwrap();
        let root = &folder.path().real_path().unwrap().join("project");
        fs::create_dir_all(root.join("mounted")).unwrap();
        if can_mount {
            shell(root, "mount -t tmpfs none mounted");
        }
        seen.extend(undo_and_redo(seed, root, &folder.path().join("ours")).await);
        if can_mount {
            shell(root, "umount mounted");
        }
    }
    assert_eq!(seen, ["block", "conflict", "filter", "merge", "mount", "only by redo", "spare"].into());
}

/// Runs, undoes and redoes the task of one seed, and gives the kinds of case that the seed drew.
async fn undo_and_redo(seed: u64, root: &Path, ours: &Path) -> Vec<&'static str> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    shell(root, PROJECT);
    edit(root, 8, &mut random);
    if !seed.is_multiple_of(4) {
        shell(root, COMMIT);
        edit(root, 2, &mut random);
    }
    let start = contents(root);
    let snapshot_folders = SnapshotFolders { scratch: ours.into(), unwatched: Vec::new() };
    let mut snapshot = Snapshot::take(Roots::of(root, &[]).unwrap(), &snapshot_folders).await.unwrap();

    // The agent patches one file and runs commands. Another task patches a second, and the user saves a third.
    let update = |diff: &str| FileChange::Update { unified_diff: diff.into(), move_path: None };
    let (own_patch, other_patch) = (update("@@ -1 +1 @@\n-1\n+agent\n"), update("@@ -9 +9 @@\n-9\n+other\n"));
    shell(root, "sed -i.old s/1/agent/ notes; sed -i.old s/9/other/ shared; rm *.old");
    edit(root, 4, &mut random);
    let mut commands = Vec::from_iter(
        [
            "for file in same-size notebook mixed; do echo new >$file; done",
            "mv mounted/old mounted/new",
            "(echo 0; cat shared) >new-shared; mv new-shared shared",
        ]
        .into_iter()
        .filter(|_| random.random_bool(0.4)),
    );
    let from = *["out/results", "../outside", "kept"].choose(&mut random).unwrap();
    let drawn = MOVES.choose(&mut random).copied();
    let way = if seed.is_multiple_of(3) || seed % 5 == 1 { drawn } else { None };
    commands.extend(way);
    shell(root, &format!("from={from}\n{}", commands.join("\n")));
    edit(root, 1, &mut random);
    let (end, marks_at_end) = (contents(root), marks(root));
    let mut delta = snapshot.delta().await.unwrap();
    drop(snapshot);
    authorship::leave_out_patches_of_another(&mut delta, &vec![(&root.join("shared"), &other_patch)]);
    authorship::prove(&mut delta, &vec![(&root.join("notes"), &own_patch)]);
    let (checkpoints, attempt) = (Checkpoints::open(ours).unwrap(), label(root, "run-1"));
    checkpoints.put(&attempt, &delta).unwrap();
    let stored = checkpoints.read(&attempt.id).unwrap();

    edit(root, random.random_range(0..3), &mut random);
    let added = if random.random() { "user\n" } else { "" };
    fs::write(root.join("notes"), format!("agent\n2\n3\n4\n{added}")).unwrap();
    let later = tree(root);
    let first_try = checkpoints.plan_undo(&attempt, &stored).unwrap();
    let (merged, blocked) = (first_try.plan.merged.clone(), first_try.plan.blocked.clone());
    let spared: Vec<_> = first_try.spared.keys().cloned().collect();
    let kinds = [("merge", &merged), ("conflict", &first_try.plan.conflicts), ("block", &blocked), ("spare", &spared)];
    let mut seen: Vec<_> = kinds.iter().filter(|(_, paths)| !paths.is_empty()).map(|(kind, _)| *kind).collect();
    if random.random() {
        kill(first_try, true, &mut random);
    }
    checkpoints.plan_undo(&attempt, &stored).unwrap().undo().unwrap();

    let undone = tree(root);
    assert_eq!(files::read_text(&root.join("notes")).unwrap(), format!("1\n2\n3\n4\n{added}"));
    assert!(shell(root, "cat shared").ends_with("other\n"), "seed {seed}: the other task's patch is gone");
    for path in start.keys().chain(later.keys()).chain(undone.keys()).filter(|path| !path.ends_with("shared")) {
        let now = undone.get(path).map(|(content, _)| content);
        let is_only_named = stored.edits.iter().any(|edit| edit.path == *path && edit.after == FileState::Unknown);
        if is_ignored(path)
            || start.get(path) == end.get(path)
            || blocked.contains(path)
            || spared.contains(path)
            || is_only_named
        {
            assert_eq!(undone.get(path), later.get(path), "seed {seed}: {path:?} was touched");
        } else if !merged.contains(path) && later.get(path).map(|(content, _)| content) == end.get(path) {
            assert_eq!(now, start.get(path), "seed {seed}: {path:?}");
            if path == Path::new("notebook") {
                seen.push("filter");
            } else if path == Path::new("mounted/old") {
                seen.push("mount");
            }
        }
    }
    // What comes from outside in a new file, or in one that was written to since, leaves no sign.
    let is_unseen = from == "../outside" && way.is_some_and(|way| way.starts_with("cat") || way.ends_with(">>moved"));
    if !marks(root).is_superset(&marks_at_end) {
        assert!(is_unseen, "seed {seed}: {way:?} from {from} lost one of {marks_at_end:?}");
        seen.push("only by redo");
    }

    let years_later = Timestamp::now() + SignedDuration::from_hours(100_000);
    checkpoints.trim(Retention { age: SignedDuration::from_hours(1), bytes: 0 }, years_later).unwrap();
    if random.random() {
        kill(
            checkpoints.plan_redo(&checkpoints.undo_of(&"run-1".into()).unwrap().unwrap()).unwrap(),
            false,
            &mut random,
        );
    }
    let redo = checkpoints.plan_redo(&checkpoints.undo_of(&"run-1".into()).unwrap().unwrap()).unwrap();
    assert!(redo.plan.is_clean(), "seed {seed}");
    redo.redo().unwrap();
    let later = later.into_iter().map(|(path, (content, _))| (path, content));
    assert_eq!(contents(root), later.collect(), "seed {seed}");
    seen
}
