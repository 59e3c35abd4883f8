//! Tests the merging, sparing and storage that an undo relies on.

mod random_tasks;

use std::fs;
use std::path::Path;

use jiff::SignedDuration;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::checkpoint::checkpoints::Retention;
use crate::checkpoint::content::{FileContent, FileKind, FileState};
use crate::checkpoint::delta::{FileEdit, Omission};
use crate::checkpoint::series::Series;

fn label(root: &Path, task: &str) -> CheckpointLabel {
    CheckpointLabel {
        id: format!("{task}.1"),
        task: task.into(),
        thread: "thread".into(),
        root: root.into(),
        closed_at: Timestamp::now(),
        kind: LabelKind::Attempt,
        end_was_seen: true,
        earlier_tasks: Vec::new(),
    }
}

fn file(bytes: impl Into<Vec<u8>>) -> FileState {
    FileState::Known(FileContent::new(FileKind::File, 0o644, bytes.into()))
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

/// A hard link stands for a disk that takes both spellings for one name.
#[test]
fn two_spellings_of_one_file_are_left_alone() {
    for (old, new) in [("Button", "button"), ("caf\u{e9}", "cafe\u{301}"), ("\u{c9}", "e\u{301}")] {
        let [project, ours] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let checkpoints = Checkpoints::open(ours.path()).unwrap();
        fs::write(project.path().join(new), "1").unwrap();
        files::set_mode(&project.path().join(new), 0o644).unwrap();
        let edits = vec![
            FileEdit::new(old.as_ref(), file("1"), FileState::Absent),
            FileEdit::new(new.as_ref(), FileState::Absent, file("1")),
        ];
        let delta = Delta { root: project.path().into(), edits, ..Delta::default() };
        let plan_undo = || checkpoints.plan_undo(&label(project.path(), "run-1"), &delta).unwrap();
        let as_two_files = plan_undo();
        assert_eq!(as_two_files.plan.steps.edits.len(), 2, "{old}");
        assert_eq!(as_two_files.spared, BTreeMap::new());

        fs::hard_link(project.path().join(new), project.path().join(old)).unwrap();
        let as_one_file = plan_undo();
        assert_eq!(as_one_file.plan.steps.edits, []);
        assert_eq!(as_one_file.spared, [old, new].map(|path| (path.into(), SpareReason::SpeltInTwoWays)).into());
    }
}

#[test]
fn the_record_of_an_undo_goes_for_room_only_after_every_attempt() {
    let ours = tempfile::tempdir().unwrap();
    let checkpoints = Checkpoints::open(ours.path()).unwrap();
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for (task, kind) in [("a-1", LabelKind::Undone), ("a-2", LabelKind::Undone), ("a-3", LabelKind::Attempt)] {
        let noise = file((0..100_000).map(|_| random.random()).collect::<Vec<u8>>());
        let delta = Delta { edits: vec![FileEdit::new("a".as_ref(), noise, FileState::Absent)], ..Delta::default() };
        checkpoints.put(&CheckpointLabel { kind, ..label(ours.path(), task) }, &delta).unwrap();
    }
    for (bytes, kept) in [(250_000, &["a-2", "a-1"][..]), (0, &["a-2"])] {
        checkpoints.trim(Retention { age: SignedDuration::from_hours(1), bytes }, Timestamp::now()).unwrap();
        assert_eq!(checkpoints.labels().unwrap().iter().map(|label| label.task.as_str()).collect::<Vec<_>>(), kept);
    }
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
    let tasks = || checkpoints.labels().unwrap().into_iter().map(|label| label.task.to_string()).collect::<Vec<_>>();
    assert!((400_000..450_000).contains(&checkpoints.bytes().unwrap()));

    let (now, age) = (Timestamp::now(), SignedDuration::from_hours(1));
    checkpoints.trim(Retention { age, bytes: 350_000 }, now).unwrap();
    assert_eq!(tasks(), ["other-1", "run-2"]);
    checkpoints.remove_runs(&["other".into()]).unwrap();
    assert_eq!(checkpoints.read("run-2.1").unwrap().edits[0].before, shared);
    checkpoints.trim(Retention { age, bytes: 350_000 }, now + age * 2).unwrap();
    assert_eq!(tasks(), [""; 0]);
    assert!(checkpoints.bytes().unwrap() < 20_000);
}

#[test]
fn only_work_that_an_undo_of_several_tasks_would_take_back_counts_as_still_in_the_files() {
    let [project, ours] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let checkpoints = Checkpoints::open(ours.path()).unwrap();
    for (task, seems_only_read) in [("run-1", false), ("run-2", true), ("run-3", false)] {
        let edits = vec![FileEdit::new(task.as_ref(), FileState::Absent, file("1"))];
        let delta = Delta { root: project.path().into(), edits, seems_only_read, ..Delta::default() };
        checkpoints.put(&label(project.path(), task), &delta).unwrap();
        fs::write(project.path().join(task), "1").unwrap();
    }
    fs::remove_file(project.path().join("run-3")).unwrap();
    let counts = ["run-1", "run-2", "run-3"].map(|task| checkpoints.count_still_in_the_files(&[task.into()]).unwrap());
    assert_eq!(counts, [1, 0, 0]);
}

#[test]
fn a_binary_file_is_called_too_large_only_if_it_is() {
    let told = |before, after| {
        FileEdit { omission: Some(Omission::Binary), ..FileEdit::new("logo".as_ref(), before, after) }
            .with_its_omission()
    };
    assert_eq!(told(file([0]), FileState::Unknown), "logo (too large to keep)");
    assert_eq!(told(FileState::Unknown, file([0])), "logo (what it held before was not kept)");
}

#[test]
fn a_series_remembers_a_loss_though_a_later_task_used_the_path_again() {
    let [project, ours] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    for name in ["big", "big.gz"] {
        fs::write(project.path().join(name), name).unwrap();
        files::set_mode(&project.path().join(name), 0o644).unwrap();
    }
    let delta = |edits| Delta { root: project.path().into(), edits, ..Delta::default() };
    let created = |name: &str| FileEdit::new(name.as_ref(), FileState::Absent, file(name));
    let compressed =
        delta(vec![FileEdit::new("big".as_ref(), FileState::Unknown, FileState::Absent), created("big.gz")]);
    let series = Series::of([delta(vec![created("big")]), compressed]);
    let checkpoints = Checkpoints::open(ours.path()).unwrap();
    let undo = checkpoints.plan_undo(&label(project.path(), "run-2"), &series.delta).unwrap();
    assert_eq!(undo.spared, [("big.gz".into(), SpareReason::MayHoldWhatWasLost("big".into()))].into());
}
