use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use walkdir::WalkDir;

use super::*;
use crate::platform::files::RealPath;
use crate::platform::stamp::Stamp;
use crate::snapshot::checkpoints::Retention;
use crate::snapshot::content::{FileContent, FileState, Kind};
use crate::snapshot::delta::FileEdit;
use crate::snapshot::git::tests::TEST_CONFIG;
use crate::snapshot::listing::{Found, STAGING};
use crate::snapshot::take::{Places, Roots, Snapshot};

const PATHS: [&str; 11] = ["a", "b b", "é%41", "d", "d/a", "d/e", "d/e/f", "new/deep/g", ".env", "data/x", "data/y"];

/// Each file, with `.git`'s too.
fn tree(root: &Path) -> BTreeMap<PathBuf, (FileContent, Stamp)> {
    let files = WalkDir::new(root).into_iter().map(Result::unwrap).filter(|entry| !entry.file_type().is_dir());
    let read = |entry: walkdir::DirEntry| {
        let found = Found::from(entry.metadata().unwrap());
        (entry.path().strip_prefix(root).unwrap().into(), (found.read(entry.path(), u64::MAX).unwrap(), found.stamp))
    };
    files.map(read).collect()
}

fn contents(root: &Path) -> BTreeMap<PathBuf, FileContent> {
    tree(root).into_iter().map(|(path, (content, _))| (path, content)).collect()
}

fn is_ignored(path: &Path) -> bool {
    path.starts_with(".env") || path.starts_with("data")
}

fn git(root: &Path, arguments: &str) {
    let ran = std::process::Command::new("git").current_dir(root).envs(TEST_CONFIG).args(arguments.split(' ')).output();
    assert!(ran.unwrap().status.success(), "{arguments}");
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

fn label(root: &Path, task: &str) -> Label {
    Label {
        id: format!("{task}.1"),
        task: task.into(),
        thread: "thread".into(),
        root: root.into(),
        closed_at: Timestamp::now(),
        role: Role::Settled,
        end_was_seen: true,
    }
}

/// Stops as a kill would: with the record stored, some of the steps taken, and files left in staging.
fn kill(restoration: Restoration<'_>, is_an_undo: bool, random: &mut ChaCha8Rng) {
    if is_an_undo {
        restoration.store_undo().unwrap();
    }
    let mut steps = restoration.plan.steps.clone();
    steps.edits.sort_by_key(|step| step.after != FileState::Absent);
    steps.edits.truncate(random.random_range(0..=steps.edits.len()));
    restore::apply(&steps).unwrap();
    files::write_private(&steps.root.join(STAGING).join("0"), "half a fi").unwrap();
}

#[tokio::test]
async fn undo_and_redo_give_back_exactly_and_touch_nothing_else() {
    let mut seen = BTreeSet::new();
    for seed in 0..120 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let [project, ours] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let root = &project.path().real_path().unwrap();
        fs::write(root.join(".gitignore"), ".env\ndata\n").unwrap();
        fs::write(root.join("notes"), "1\n2\n3\n4\n").unwrap();
        edit(root, 8, &mut random);
        if seed % 4 != 0 {
            ["init -q --template=", "add .", "commit -qm start"].iter().for_each(|arguments| git(root, arguments));
            edit(root, 2, &mut random);
        }
        let start = contents(root);
        let places = Places { scratch: ours.path().into(), unwatched: Vec::new() };
        let mut snapshot = Snapshot::take(Roots::of(root, &[]).unwrap(), &places).await.unwrap();
        // The agent's, and then what the user saves meanwhile, which no snapshot can tell apart.
        fs::write(root.join("notes"), "agent\n2\n3\n4\n").unwrap();
        edit(root, 4, &mut random);
        edit(root, 1, &mut random);
        let end = contents(root);
        let (checkpoints, attempt) = (Checkpoints::open(ours.path()).unwrap(), label(root, "run-1"));
        checkpoints.put(&attempt, &snapshot.delta().await.unwrap()).unwrap();
        drop(snapshot);
        let change = checkpoints.read(&attempt.id).unwrap();
        edit(root, random.random_range(0..3), &mut random);
        let added = if random.random() { "user\n" } else { "" };
        fs::write(root.join("notes"), format!("agent\n2\n3\n4\n{added}")).unwrap();
        let later = tree(root);

        let plan = checkpoints.plan_undo(&attempt, &change).unwrap();
        let (merged, blocked) = (plan.plan.merged.clone(), plan.plan.blocked.clone());
        let kinds = [("merge", &merged), ("conflict", &plan.plan.conflicts), ("block", &blocked)];
        seen.extend(kinds.iter().filter(|(_, paths)| !paths.is_empty()).map(|(kind, _)| *kind));
        if random.random() {
            kill(plan, true, &mut random);
        } else {
            drop(plan);
        }
        checkpoints.plan_undo(&attempt, &change).unwrap().undo().unwrap();
        let undone = tree(root);
        assert_eq!(files::read_text(&root.join("notes")).unwrap(), format!("1\n2\n3\n4\n{added}"));
        for path in start.keys().chain(later.keys()).chain(undone.keys()) {
            let now = undone.get(path).map(|(content, _)| content);
            if is_ignored(path) || start.get(path) == end.get(path) || blocked.contains(path) {
                assert_eq!(undone.get(path), later.get(path), "seed {seed}: {path:?} was touched");
            } else if !merged.contains(path) && later.get(path).map(|(content, _)| content) == end.get(path) {
                assert_eq!(now, start.get(path), "seed {seed}: {path:?}");
            }
        }

        let undo = checkpoints.undo_of("run-1").unwrap().unwrap();
        if random.random() {
            kill(checkpoints.plan_redo(&undo).unwrap(), false, &mut random);
        }
        let plan = checkpoints.plan_redo(&undo).unwrap();
        assert!(plan.plan.is_clean(), "seed {seed}");
        plan.redo().unwrap();
        assert_eq!(
            contents(root),
            later.into_iter().map(|(path, (content, _))| (path, content)).collect(),
            "seed {seed}"
        );
    }
    assert_eq!(seen, ["block", "conflict", "merge"].into());
}

fn file(bytes: impl Into<Vec<u8>>) -> FileState {
    FileState::Known(FileContent { kind: Kind::File, mode: 0o644, bytes: bytes.into() })
}

#[test]
fn a_later_edit_is_kept_only_where_the_reverse_merges_cleanly() {
    let (before, after) = (file("1\n2\n3\n4\n5\n"), file("one\n2\n3\n4\n5\n"));
    assert_eq!(file("one\n2\n3\n4\nfive\n").merged(&after, &before), Some(file("1\n2\n3\n4\nfive\n")));
    for conflicting in [file("uno\n2\n3\n4\n5\n"), file("one\n2\n3\n4\n\0\n"), FileState::Absent] {
        assert_eq!(conflicting.merged(&after, &before), None);
    }
    assert_eq!(file("the user's").merged(&after, &FileState::Absent), None);
}

#[test]
fn work_that_is_undone_is_not_judged_until_it_is_brought_back() {
    let [project, ours] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let checkpoints = Checkpoints::open(ours.path()).unwrap();
    let attempt = Label { role: Role::Unexamined, ..label(project.path(), "run-1") };
    let edits = vec![FileEdit::new("test".as_ref(), file("1"), FileState::Absent)];
    let change = Delta { root: project.path().into(), edits, ..Delta::default() };
    checkpoints.put(&attempt, &change).unwrap();
    checkpoints.plan_undo(&attempt, &change).unwrap().undo().unwrap();
    assert_eq!(checkpoints.unverified("thread").unwrap(), []);
    checkpoints.plan_redo(&checkpoints.undo_of("run-1").unwrap().unwrap()).unwrap().redo().unwrap();
    assert_eq!(checkpoints.unverified("thread").unwrap().len(), 1);
}

/// A hard link stands for a disk that ignores case.
#[test]
fn two_spellings_of_one_file_are_left_alone() {
    let project = tempfile::tempdir().unwrap();
    let renamed = project.path().join("Button");
    fs::write(&renamed, "1").unwrap();
    files::set_mode(&renamed, 0o644).unwrap();
    let edits = vec![
        FileEdit::new("Button".as_ref(), file("1"), FileState::Absent),
        FileEdit::new("button".as_ref(), FileState::Absent, file("1")),
    ];
    let back = Delta { root: project.path().into(), edits, ..Delta::default() };
    assert_eq!(RestorePlan::of(&back).steps.edits.len(), 2);
    fs::hard_link(&renamed, project.path().join("button")).unwrap();
    let plan = RestorePlan::of(&back);
    assert_eq!((plan.steps.edits.len(), plan.blocked.len()), (0, 2));
}

#[test]
fn storage_is_shared_and_the_oldest_go_first() {
    let ours = tempfile::tempdir().unwrap();
    let checkpoints = Checkpoints::open(ours.path()).unwrap();
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut noise = || file((0..100_000).map(|_| random.random()).collect::<Vec<u8>>());
    let shared = noise();
    for task in ["run-1", "run-2", "other-1"] {
        let delta = Delta { edits: vec![FileEdit::new("a".as_ref(), shared.clone(), noise())], ..Delta::default() };
        checkpoints.put(&label(ours.path(), task), &delta).unwrap();
    }
    let tasks = || checkpoints.labels().unwrap().into_iter().map(|label| label.task).collect::<Vec<_>>();
    assert!((400_000..450_000).contains(&checkpoints.bytes().unwrap()));

    let (now, age) = (Timestamp::now(), SignedDuration::from_hours(1));
    checkpoints.trim(Retention { age, bytes: 350_000 }, now).unwrap();
    assert_eq!(tasks(), ["other-1", "run-2"]);
    checkpoints.remove_runs(&["other".into()]).unwrap();
    assert_eq!(checkpoints.read("run-2.1").unwrap().edits[0].before, shared);
    checkpoints.trim(Retention { age, bytes: 350_000 }, now + age * 2).unwrap();
    assert!(tasks().is_empty() && checkpoints.bytes().unwrap() < 20_000);
}
