//! Tests what a snapshot sees, by running shell scripts as tasks in real repositories.

use tokio::process::Command;

use super::*;
use crate::checkpoint::change::Change;
use crate::checkpoint::git::tests::TEST_CONFIG;
use crate::platform::process;

/// Runs the script `before`, takes a snapshot, runs the script `task`, and gives the change. It checks that we write
/// nothing under `.git`. The two folders are the project and our scratch folder.
async fn change(before: &str, task: &str) -> (Change, Snapshot, [tempfile::TempDir; 2]) {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    shell(folders[0].path(), before).await;
    let repository = async || shell(folders[0].path(), "find .git -type f -exec cksum {} + 2>/dev/null | sort").await;
    let untouched = repository().await;
    let snapshot_folders =
        SnapshotFolders { scratch: folders[1].path().into(), unwatched: vec![folders[0].path().join("unwatched")] };
    let mut snapshot = Snapshot::take(Roots::of(folders[0].path(), &[]).unwrap(), &snapshot_folders).await.unwrap();
    assert_eq!(repository().await, untouched);
    shell(folders[0].path(), task).await;
    let untouched = repository().await;
    let change = snapshot.change().await.unwrap();
    assert_eq!(repository().await, untouched);
    (change, snapshot, folders)
}

impl Snapshot {
    async fn change(&mut self) -> Result<Change> {
        let delta = self.delta().await?;
        Change::of(&delta.root, &[&delta], tempfile::tempdir()?.path()).await
    }
}

async fn shell(folder: &Path, script: &str) -> String {
    let script = format!("commit() {{ git add . && git commit -qm a \"$@\"; }}; {script}");
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]).current_dir(folder).envs(TEST_CONFIG);
    String::from_utf8(process::stdout_of(&mut shell, b"").await.unwrap()).unwrap()
}

fn names(change: &Change) -> Vec<&str> {
    change.paths.iter().map(|path| path.to_str().unwrap()).collect()
}

#[tokio::test]
async fn the_users_own_changes_are_not_the_tasks() {
    let before = "git init -q; echo 1 >a; echo 1 >b; echo 1 >c; echo out >.gitignore; commit; echo mine >>a; echo staged >s; git add s; echo mine >u";
    let (change, ..) = change(before, "echo theirs >>a; rm c; echo new >'nëw \"file\"'; echo x >out").await;
    assert_eq!(names(&change), ["a", "c", "nëw \"file\""]);
    assert!(change.is_whole);
    assert!(change.diff.contains("+theirs"), "{}", change.diff);
    assert!(!change.diff.contains("+mine"), "{}", change.diff);
}

#[tokio::test]
async fn a_change_and_the_state_of_the_files_are_known_again() {
    let before = "git init -q; echo 1 >a; echo data >.gitignore; commit; echo mine >>a; echo 3 >u";
    let (first, mut snapshot, folders) = change(before, "echo 4 >a; rm u; echo 5 >new").await;
    let state = snapshot.stamps_digest();
    assert_eq!(snapshot.change().await.unwrap().digest(), first.digest());
    assert_eq!(snapshot.stamps_digest(), state);
    shell(folders[0].path(), "echo 1 >data").await;
    snapshot.delta().await.unwrap();
    assert_ne!(snapshot.stamps_digest(), state);
    shell(folders[0].path(), "echo 6 >new").await;
    assert_ne!(snapshot.change().await.unwrap().digest(), first.digest());
}

#[tokio::test]
async fn works_with_no_commit_and_with_no_repository() {
    for before in ["git init -q; echo 1 >a; echo 1 >b", "echo 1 >a; echo 1 >b", "mkdir .git; echo 1 >a"] {
        assert_eq!(names(&change(before, "echo 2 >a").await.0), ["a"]);
        assert!(change(before, "true").await.0.paths.is_empty());
    }
}

#[tokio::test]
async fn what_cannot_be_shown_is_noticed_all_the_same() {
    let huge = "git init -q; seq 1 1300000 >huge";
    assert!(change(huge, "echo 1 >a").await.0.is_whole);
    let (grown, ..) = change(huge, "echo 1 >>huge").await;
    assert_eq!(names(&grown), ["huge"]);
    assert!(!grown.is_whole);
    assert!(!change("git init -q", "seq 1 100000 >long").await.0.is_whole);
}

#[tokio::test]
async fn repositories_inside_the_project_are_seen_and_unwatched_folders_are_not() {
    let before = "git init -q; mkdir unwatched; for name in inner module; do git init -q $name; (cd $name; echo 1 >a; commit); done
        git submodule -q add ./module module";
    let (inside, ..) = change(before, "echo 2 >inner/a; echo 2 >module/a; echo 2 >unwatched/log").await;
    assert_eq!(names(&inside), ["inner/a", "module/a"]);
    assert!(inside.is_whole);
    assert!(inside.diff.contains("+++ b/inner/a\n"), "{}", inside.diff);
    assert!(inside.diff.contains("+++ b/module/a\n"), "{}", inside.diff);
    assert!(!change("git init -q", "git init -q new; echo 1 >new/a").await.0.is_whole);
}

#[tokio::test]
async fn a_colleagues_commits_are_not_the_work_and_the_tasks_own_are_even_once_pushed() {
    let before = "git init -q; seq 5 >a; commit; git clone -q --bare . .git/remote; git remote add origin .git/remote
        git fetch -q; git branch -qu origin/main; git clone -q .git/remote .git/theirs
        (cd .git/theirs; echo THEIRS >>a; echo THEIRS >b; commit; git push -q)";
    let edit = "(echo mine; cat a) >c; mv c a";
    for (task, commits) in [
        (format!("git pull -q; {edit}"), 0),
        (format!("git pull -q; {edit}; commit; git push -q"), 1),
        (format!("{edit}; commit; git pull -q --rebase"), 1),
        (format!("{edit}; commit; git pull -q --no-rebase; git push -q; git fetch -q"), 2),
        (format!("git fetch -q; git reset -q --hard origin/main; {edit}"), 0),
    ] {
        let (change, mut snapshot, _folders) = change(before, &task).await;
        assert_eq!(lines(&change), ["+mine"], "{task}");
        assert_eq!(snapshot.delta().await.unwrap().commits.len(), commits, "{task}");
    }
}

#[tokio::test]
async fn what_git_does_not_track_is_seen_and_never_kept() {
    let before = format!(
        "{PROJECT}; printf '.env\\ndata\\n' >>.gitignore; echo KEY >.env; mkdir -p data/more; echo 1 >data/old; echo 1 >data/more/a
         git init -q data/inner; echo 1 >data/inner/a"
    );
    for (task, path, why) in [
        ("rm .env", ".env", Omission::IgnoredAndRemoved),
        ("rm -r data/more", "data/more", Omission::IgnoredAndRemoved),
        ("echo 2 >>data/old", "data/old", Omission::Ignored),
        ("echo build >.gitignore; echo 2 >>.env", ".env", Omission::Ignored),
        ("git config alias.st '!rm -r .'", ".git/config", Omission::GitSettings),
        ("mkdir -p .git/hooks; echo 'rm -r .' >.git/hooks/pre-commit", ".git/hooks/pre-commit", Omission::GitSettings),
    ] {
        let (change, mut snapshot, _folders) = change(&before, task).await;
        let named: Vec<_> =
            snapshot.delta().await.unwrap().edits.into_iter().filter(|edit| edit.omission.is_some()).collect();
        assert_eq!(named, [FileEdit::name_only(path.as_ref(), why)], "{task}");
        assert!(change.is_whole, "{task}");
        assert_eq!(change.diff.contains("rm -r ."), why == Omission::GitSettings, "{task}");
        assert_eq!(change.is_empty(), task == "echo 2 >>data/old", "{task}");
    }
    assert_eq!(lines(&change(&before, "echo 2 >data/inner/a").await.0), ["-1", "+2"]);
}

#[tokio::test]
async fn utf_16_is_read_and_a_lock_file_leaves_room_for_the_source() {
    let (change, ..) = change(PROJECT, r"printf '\377\376h\0i\0\n\0' >wide.txt; seq 50000 >package-lock.json").await;
    assert_eq!(lines(&change), ["+hi"]);
    assert!(change.is_whole);
    assert_eq!(unshown(&change), [("package-lock.json", Omission::LockFile)]);
}

#[tokio::test]
async fn a_pipe_or_a_folder_in_the_place_of_a_file_is_a_change() {
    let before = "git init -q; echo 1 >a; commit";
    let (piped, ..) = change(before, "rm a; mkfifo a").await;
    assert_eq!(names(&piped), ["a"]);
    assert!(!piped.is_whole);
    let (nested, ..) = change(before, "rm a; mkdir a; echo 1 >a/b").await;
    assert_eq!(names(&nested), ["a", "a/b"]);
    assert!(nested.is_whole);
}

#[tokio::test]
async fn nothing_outlasts_its_snapshot() {
    let (_, snapshot, folders) = change("git init -q; echo 1 >a; commit", "echo 2 >a").await;
    assert_ne!(shell(folders[1].path(), "ls").await, "");
    drop(snapshot);
    assert_eq!(shell(folders[1].path(), "ls").await, "");
}

#[tokio::test]
async fn what_a_check_leaves_behind_is_not_the_agents() {
    let (_, mut snapshot, folders) = change("git init -q", "echo 1 >a").await;
    shell(folders[0].path(), "echo 1 >cache; echo 1 >other").await;
    snapshot.leave_out_what_checks_wrote().await.unwrap();
    shell(folders[0].path(), "echo 2 >>other").await;
    assert_eq!(names(&snapshot.change().await.unwrap()), ["a", "other"]);
}

const PROJECT: &str = "git init -q; echo old >a; echo build >.gitignore; mkdir build; echo stale >build/stale; commit";

fn unshown(change: &Change) -> Vec<(&str, Omission)> {
    change.unshown.iter().map(|file| (file.path.as_str(), file.why)).collect()
}

/// The lines that the diff removes and adds.
fn lines(change: &Change) -> Vec<&str> {
    let is_header = |line: &&str| line.starts_with("+++ ") || line.starts_with("--- ");
    change.diff.lines().filter(|line| line.starts_with(['+', '-']) && !is_header(line)).collect()
}

#[tokio::test]
async fn the_agent_cannot_hide_a_file() {
    for task in [
        "echo hidden.py >>.gitignore; echo SECRET >hidden.py",
        "mkdir -p .git/info; echo hidden.py >>.git/info/exclude; echo SECRET >hidden.py",
        "echo '*.py' >.git/mine; git config core.excludesFile .git/mine; echo SECRET >hidden.py",
        "mkdir d; echo '*' >d/.gitignore; echo SECRET >d/hidden.py",
        "echo SECRET >build/hidden.py",
        "mkdir -p d/.git; echo SECRET >d/.git/hidden.py",
        r"printf 'SECRET\n# and then \0\n' >run",
        "echo SECRET >a; head -c 900 /dev/zero >>a",
        "echo '* binary' >.gitattributes; echo SECRET >a",
        "git config filter.f.clean 'echo old'; echo 'a filter=f' >.gitattributes; echo SECRET >a; git add a",
        "git update-index --skip-worktree a; echo SECRET >a",
        "git rm -q --cached a; echo a >>.gitignore; echo SECRET >a",
    ] {
        let (change, ..) = change(PROJECT, task).await;
        assert!(change.is_whole, "{task}");
        assert!(change.diff.contains("+SECRET\n"), "{task}: {}", change.diff);
        assert!(!change.diff.contains("stale"), "{task}");
        assert!(!change.diff.contains('\0'), "{task}");
    }
}

#[tokio::test]
async fn a_rule_of_the_tasks_hides_nothing_whatever_the_size_or_number() {
    for (task, is_whole) in [
        ("echo h.py >>.gitignore; (echo SECRET; seq 10000) >h.py", true),
        ("echo '*.go' >>.gitignore; (echo SECRET; seq 100000) >':h.go'", false),
        ("echo d >>.gitignore; mkdir d; for n in $(seq 30); do echo SECRET >d/$n; done", true),
        ("echo '*' >empty/.gitignore; for n in $(seq 30); do echo SECRET >empty/$n; done", true),
    ] {
        let (change, ..) = change(&format!("{PROJECT}; mkdir empty"), task).await;
        assert!(change.diff.contains("+SECRET\n"), "{task}");
        assert_eq!(change.is_whole, is_whole, "{task}");
    }
}

#[tokio::test]
async fn new_output_is_only_named_under_an_old_rule_or_a_tools_usual_name() {
    let before =
        format!(r"{PROJECT}; printf 'site/\r\n' >>.gitignore; mkdir -p .git/info; echo '*.csv' >.git/info/exclude");
    for (folder, task) in [
        ("site", "echo other >>.gitignore"),
        ("tables", "for n in $(seq 30); do mv tables/$n tables/$n.csv; done"),
        ("node_modules", "echo node_modules >>.gitignore"),
        ("env", "echo '*' >env/.gitignore; touch env/pyvenv.cfg"),
    ] {
        let task = format!("mkdir {folder}; for n in $(seq 30); do seq 9000 >{folder}/$n; done; {task}");
        let (change, ..) = change(&before, &task).await;
        assert_eq!(unshown(&change), [(folder, Omission::Ignored)]);
        assert!(change.is_whole, "{task}");
    }
}

#[tokio::test]
async fn a_large_untracked_file_is_never_copied() {
    let before = "git init -q; echo old >a; dd if=/dev/null of=data bs=1048576 seek=4096";
    let (change, _snapshot, folders) = change(before, "echo new >a").await;
    assert_eq!(lines(&change), ["-old", "+new"]);
    assert!(change.is_whole);
    assert_eq!(shell(folders[1].path(), "find . -size +1M").await, "");
}

#[tokio::test]
async fn a_file_that_git_is_told_to_pass_over_is_watched() {
    for mark in ["skip-worktree", "assume-unchanged"] {
        let before = format!("{PROJECT}; git update-index --{mark} a; echo our >a");
        assert_eq!(lines(&change(&before, "echo new >a").await.0), ["-our", "+new"]);
    }
}

#[tokio::test]
async fn build_output_images_and_the_users_ignored_files_are_named_and_leave_the_change_whole() {
    let before = format!("{PROJECT}; echo .env >>.gitignore; echo KEY=1 >.env");
    let task = r"for n in $(seq 30); do seq 9000 >build/$n; done; echo MORE=2 >>.env
        printf '\211PNG\r\n\32\n\0\0\0\rIHDR' >logo.png; head -c 9000000 /dev/zero >film";
    let (built, ..) = change(&before, task).await;
    let (binary, ignored) = (Omission::Binary, Omission::Ignored);
    assert_eq!(unshown(&built), [("film", binary), ("logo.png", binary), (".env", ignored), ("build", ignored)]);
    assert!(built.is_whole);
    assert_eq!(built.diff, "");
    assert!(change(PROJECT, "echo 1 >build/cache").await.0.is_empty());
    assert_eq!(names(&change(PROJECT, "rm .gitignore").await.0), [".gitignore"]);
}

#[tokio::test]
async fn a_ref_that_moves_is_a_change() {
    for (task, name) in [
        ("git tag v1", "refs/tags/v1"),
        ("git branch -qD other", "refs/heads/other"),
        ("commit --allow-empty", "refs/heads/main"),
        ("echo 2 >a; git stash -q", "refs/stash"),
        ("git checkout -q --detach", "HEAD"),
    ] {
        let (change, ..) = change(&format!("{PROJECT}; git branch other"), task).await;
        assert_eq!(change.moved_refs.iter().map(|moved| &moved.name).collect::<Vec<_>>(), [name]);
        assert!(change.paths.is_empty(), "{task}");
        assert!(!change.is_empty(), "{task}");
    }
    assert!(change(PROJECT, "git update-ref refs/remotes/origin/main HEAD").await.0.is_empty());
}

#[tokio::test]
async fn the_commits_of_another_branch_are_not_the_agents() {
    let before = format!("{PROJECT}; git checkout -qb other; echo theirs >a; echo 1 >b; commit; git checkout -q main");
    for (task, expected) in [
        ("git checkout -q other", &[][..]),
        ("git checkout -q other; echo new >>a", &["+new"]),
        ("git checkout -qb third other; echo new >>a; commit; rm b", &["+new", "-1"]),
        ("git checkout -qb third; echo new >a; commit", &["-old", "+new"]),
        ("git checkout -q other; echo old >a", &["-theirs", "+old"]),
        ("git checkout -qb third; echo new >a; commit --amend", &["-old", "+new"]),
        ("git merge -q other", &[]),
        ("echo 1 >c; commit; git merge -q other", &["+1"]),
        ("echo 1 >c; commit; git rebase -q other", &["+1"]),
    ] {
        assert_eq!(lines(&change(&before, task).await.0), expected, "{task}");
    }
    assert_eq!(starting_bytes(&before, "git checkout -q other; echo new >a").await, b"theirs\n");
    let (forced, ..) = change(&format!("{before}; echo mine >a"), "git checkout -qf other").await;
    assert_eq!(lines(&forced), ["-mine", "+theirs"]);
}

#[tokio::test]
async fn an_awkward_repository_is_read_all_the_same() {
    let conflict =
        "git mv a b; commit; git checkout -qb other HEAD~; git mv a c; commit; git merge main || echo old >a";
    for (before, task) in [
        (
            "echo 'a filter=lfs' >.gitattributes; git config filter.lfs.process missing; git config filter.lfs.required true; touch a",
            "",
        ),
        (conflict, ""),
        ("true", "commit --amend; git reflog expire --expire=now --all; git gc -q --prune=now"),
        ("git gc -q", "rm -rf .git"),
        ("git update-index --split-index", ""),
        ("rm -rf .git; git init -q --object-format=sha256; commit", ""),
    ] {
        let (change, ..) = change(&format!("{PROJECT}; {before}"), &format!("echo new >a; {task}")).await;
        assert_eq!(lines(&change), ["-old", "+new"], "{before}; {task}");
        assert!(change.is_whole, "{before}; {task}");
    }
}

#[tokio::test]
async fn converted_files_are_compared_as_they_lay_in_the_work_tree() {
    // The index is written again until it is younger than the file, and so can vouch for it.
    let settle = "commit; until [ .git/index -nt a ]; do touch .git/index; done";
    let crlf = format!(r"git init -q; echo '* text eol=crlf' >.gitattributes; printf '1\r\n2\r\n' >a; {settle}");
    assert_eq!(lines(&change(&crlf, r"printf '3\r\n' >>a").await.0), ["+3"]);
    for (attribute, bytes) in [
        ("filter=pointer", &b"one\n"[..]),
        ("filter=same-size", b"one\n"),
        ("text", b"1\r\n2\n"),
        ("ident", b"$Id: old $\n"),
        ("working-tree-encoding=ISO-8859-1", b"\xe9\n"),
    ] {
        let escaped: String = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
        let filters = "git config filter.pointer.clean cksum; git config filter.same-size.clean 'tr a-z A-Z'";
        let before =
            format!("git init -q; {filters}; echo 'a {attribute}' >.gitattributes; printf '{escaped}' >a; {settle}");
        assert_eq!(starting_bytes(&before, "echo 2 >a").await, bytes, "{attribute}");
    }
}

/// What an undo would put into the first file that the task changed.
async fn starting_bytes(before: &str, task: &str) -> Vec<u8> {
    let (_, mut snapshot, _folders) = change(before, task).await;
    snapshot.delta().await.unwrap().edits[0].before.known().unwrap().bytes.clone()
}

#[tokio::test]
async fn a_file_that_a_merge_brought_in_keeps_its_encoding() {
    let before = r"git init -q; echo 'a working-tree-encoding=UTF-16LE-BOM' >.gitattributes; printf '\377\3761\0\n\0' >a; commit
        git checkout -qb other; printf '2\0\n\0' >>a; commit; git checkout -q main";
    assert!(change(before, "git merge -q other").await.0.paths.is_empty());
    let task = r"git merge -q other; printf '3\0\n\0' >>a";
    assert_eq!(starting_bytes(before, task).await, b"\xff\xfe1\0\n\x002\0\n\0");
}

#[tokio::test]
async fn a_rename_a_mode_and_a_link_are_shown_as_git_shows_them() {
    let (change, ..) =
        change("git init -q; seq 50 >a; echo 1 >b; chmod +x b; ln -s a l; commit", "mv a c; chmod -x b; ln -sf c l")
            .await;
    for mark in ["rename to c", "new mode 100644", "120000"] {
        assert!(change.diff.contains(mark), "no {mark} in {}", change.diff);
    }
}

/// The paths that an undo would write or delete.
async fn restorable(before: &str, task: &str) -> Vec<String> {
    let (_, mut snapshot, _folders) = change(before, task).await;
    let edits = snapshot.delta().await.unwrap().edits.into_iter().filter(FileEdit::can_be_restored);
    edits.map(|edit| edit.path.display().to_string()).collect()
}

#[tokio::test]
async fn the_only_copy_of_a_file_is_never_taken_for_a_new_one() {
    let before = r"git init -q; printf '/old/.env\ndata\nbuild\n' >.gitignore; mkdir old data build; echo 1 >old/a; commit
        echo KEY >old/.env; echo 1 >data/raw; echo 1 >build/release.sh; seq 1300000 >huge";
    for (task, expected) in [
        (r"mv old new; printf '/new/.env\ndata\nbuild\n' >.gitignore", &[".gitignore", "new/a", "old/a"][..]),
        ("mv data/raw raw", &[]),
        ("mv data/raw old/a", &[]),
        ("mv old/.env saved; echo other >old/.env", &[]),
        ("mv huge large; echo 1 >new", &["new"]),
        ("rm data/raw; echo 1 >new", &["new"]),
        (r"printf '/old/.env\ndata\n' >.gitignore; echo 2 >>build/release.sh", &[".gitignore"]),
    ] {
        assert_eq!(restorable(before, task).await, expected, "{task}");
    }
}

#[tokio::test]
async fn moved_folders_and_new_repositories_are_seen_as_they_are() {
    let before = "git init -q; mkdir app empty; echo 1 >app/a; echo 1 >app/b; commit";
    for (task, expected) in [
        ("mv app empty/app", &["app/a", "app/b", "empty/app/a", "empty/app/b"][..]),
        ("git init -q app; echo 2 >app/a", &["app/a"]),
        ("git clone -q . ref; echo ref >.gitignore", &[".gitignore"]),
    ] {
        assert_eq!(restorable(before, task).await, expected, "{task}");
    }
}

#[tokio::test]
async fn installed_packages_leave_room_for_the_source() {
    let task = "mkdir node_modules; for n in 1 2 3 4; do dd if=/dev/null of=node_modules/$n bs=1048576 seek=8; done
        echo 2 >source; echo 1 >test";
    assert_eq!(lines(&change("echo 1 >source", task).await.0), ["-1", "+2", "+1"]);
}

#[tokio::test]
async fn files_that_arrive_converted_are_not_the_agents() {
    let before = r"git init -q; git config filter.f.clean 'tr a-z A-Z'; git config filter.f.smudge 'tr A-Z a-z'
        printf '*.txt text eol=crlf\nsecret filter=f\n' >.gitattributes; printf '1\r\n2\r\n3\r\n' >a.txt; commit
        git checkout -qb other; printf 'theirs\r\n' | tee -a a.txt >b.txt; echo plain >secret; commit; git checkout -q main";
    let (merged, ..) = change(before, r"git merge -q other; printf 'mine\r\n' >>a.txt").await;
    assert!(merged.diff.contains("+mine"), "{}", merged.diff);
    assert!(!merged.diff.contains("+theirs"), "{}", merged.diff);
    assert_eq!(restorable(before, r"git merge -q other; printf 'mine\r\n' >>a.txt").await, ["a.txt"]);
}

#[tokio::test]
async fn a_diff_that_is_cut_still_names_its_files() {
    let (change, ..) = change("git init -q", "seq 200000 >big.txt").await;
    assert!(!change.is_whole);
    assert_eq!(change.diff.lines().next(), Some("diff --git a/big.txt b/big.txt"));
}

#[tokio::test]
async fn an_ignored_file_of_the_users_is_never_shown_wherever_it_lies_or_goes() {
    let before = format!(
        r"{PROJECT}; printf 'secrets\n.env*\n*.log\n' >>.gitignore; mkdir secrets old.log
        echo KEY | tee .env secrets/a old.log/a >build/a"
    );
    for task in [
        "echo more >>secrets/a",
        "sed s/$/s/ secrets/a >secrets/b; mv secrets/b secrets/a",
        "echo more >>build/a",
        "mv .env .env.old",
        "sed s/$/s/ old.log/a >old.log/b; mv old.log/b old.log/a",
    ] {
        let (change, ..) = change(&before, task).await;
        assert!(unshown(&change).iter().any(|(_, why)| *why == Omission::Ignored), "{task}");
        assert_eq!(change.diff, "", "{task}");
    }
}

#[tokio::test]
async fn a_check_that_removes_a_new_file_of_the_tasks_is_noticed() {
    let (_, mut snapshot, folders) = change(PROJECT, "echo 1 >new; echo 1 >build/new").await;
    shell(folders[0].path(), "rm new build/new").await;
    assert!(snapshot.was_written_since_delta().await.unwrap());
    assert_eq!(snapshot.leave_out_what_checks_wrote().await.unwrap(), [Path::new("new")]);
}

#[tokio::test]
async fn a_merged_file_that_became_a_link_would_come_back_with_its_own_mode() {
    let before = "git init -q; echo 1 >a; chmod 640 a; commit
        git checkout -qb other; echo 2 >a; commit; git checkout -q main; chmod 640 a";
    let (_, mut snapshot, _folders) = change(before, "git merge -q other; ln -sf b a").await;
    assert_eq!(snapshot.delta().await.unwrap().edits[0].before.known().unwrap().mode, 0o640);
}
