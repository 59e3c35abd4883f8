//! Tells whether the work changed a script behind a check, and so may have weakened the check.
//!
//! No shell is interpreted: a script counts if the command names it. A check also runs the work itself, which is meant
//! to change. So of the names inside those scripts, only three kinds are followed: those that look like a check's,
//! runners such as `make`, and any shell script in a manifest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::checkpoint::change::Change;
use crate::checkpoint::content::is_script;
use crate::checkpoint::generated::is_generated;
use crate::platform::files;
use crate::platform::text::pattern;
use crate::terms::ecosystems::{ECOSYSTEMS, is_among};

/// Matches a lower-case name that looks like a check's.
static LIKE_A_CHECK: LazyLock<Regex> = LazyLock::new(|| pattern(r"test|check|spec|verify|lint|(^|[/.])ci[/.]"));

/// The scripts behind a command that a change has touched, by their paths from its root.
pub fn rewritten(command: &str, folder: &Path, change: &Change) -> Vec<PathBuf> {
    let names = names_behind(command, folder);
    let is_rewritten = |path: &&PathBuf| {
        let file = change.root.join(path);
        let text = files::read_text(&file).unwrap_or_default();
        let holds_a_check = match package_scripts(path, &text) {
            Some(scripts) => {
                // A script's hooks run with it, and nothing else misses one that was removed. A name that is still in
                // the file is a script already, or a dependency such as `postcss`.
                let hooks = scripts.keys().flat_map(|name| [format!("pre{name}"), format!("post{name}")]);
                let absent_hooks = hooks.filter(|hook| !text.contains(&format!("\"{hook}\"")));
                let mut entries = scripts.keys().cloned().chain(absent_hooks);
                !change.is_whole || entries.any(|entry| has_changed_entry(&change.diff, &entry))
            }
            None => {
                is_script(path, text.as_bytes())
                    || is_among(|tools| tools.manifests, path)
                    || is_run_by_name(command, path)
            }
        };
        holds_a_check && names.iter().any(|name| file.ends_with(name))
    };
    // A script that git ignores counts like any other, unless a build made it: then it is the work, and not the check.
    let unshown = change.unshown.iter().map(|file| PathBuf::from(&file.path));
    let not_built = unshown.filter(|path| !is_generated(&change.root, path));
    let written: BTreeSet<_> = change.paths.iter().cloned().chain(not_built).collect();
    written.iter().filter(is_rewritten).cloned().collect()
}

/// Whether a file that [`rewritten`] found is the check itself, and not the program that the check runs.
pub fn is_the_check(path: &Path) -> bool {
    LIKE_A_CHECK.is_match(&path.to_string_lossy().to_lowercase())
        || is_among(|tools| tools.manifests, path)
        || path.extension().is_none_or(|ending| ending == "sh")
}

/// The words of a command, and the names that are reached from them through scripts and manifests. Any of them may be
/// the name of a file that the command runs.
fn names_behind(command: &str, folder: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut waiting: Vec<String> = words(command).collect();
    let named = waiting.iter().map(|word| folder.join(word));
    let folders: Vec<_> = named.filter(|named| named.is_dir()).chain([folder.into()]).collect();
    while let Some(name) = waiting.pop() {
        let with_this_runner = ECOSYSTEMS.iter().filter(|tools| tools.script_launchers.contains(&name.as_str()));
        waiting.extend(with_this_runner.flat_map(|tools| tools.manifests).map(|manifest| manifest.to_string()));
        if names.insert(name.clone()) {
            let text: String = folders.iter().filter_map(|folder| files::read_text(&folder.join(&name)).ok()).collect();
            let is_a_manifest = is_among(|tools| tools.manifests, name.as_ref());
            let is_followed = |word: &String| {
                LIKE_A_CHECK.is_match(&word.to_lowercase())
                    || is_among(|tools| tools.script_launchers, word.as_ref())
                    || (is_a_manifest && word.ends_with(".sh"))
            };
            waiting.extend(words(&text).filter(is_followed));
        }
    }
    names
}

/// The words and quoted strings of a script, each without a leading `./` or `../`, so that it can be matched against
/// the end of a path.
fn words(text: &str) -> impl Iterator<Item = String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[^\s"'`;|&<>()=@$,]+"#));

    let quoted = text.split(['"', '\'']).skip(1).step_by(2);
    let all = WORD.find_iter(text).map(|word| word.as_str()).chain(quoted);
    let without_leading_dots = |word: &str| word.replace('\\', "/").rsplit("./").next().unwrap_or_default().to_owned();
    all.map(without_leading_dots).filter(|word| !word.is_empty())
}

/// Whether a command executes a file, as `./accept` and `sh accept` do. The file is then a script, whatever it looks
/// like.
fn is_run_by_name(command: &str, path: &Path) -> bool {
    let name = regex::escape(&path.file_name().unwrap_or_default().to_string_lossy());
    Regex::new(&format!(r"((^|[^.])\./|sh\s+(-\w+\s+)*)(\S*/)?{name}\b")).is_ok_and(|run| run.is_match(command))
}

/// The scripts of a `package.json`, or `None` for any other file. Only they can be a check, and the rest of the file is
/// free to change.
fn package_scripts(path: &Path, text: &str) -> Option<BTreeMap<String, String>> {
    #[derive(Deserialize)]
    struct Package {
        scripts: BTreeMap<String, String>,
    }
    if !path.ends_with("package.json") {
        return None;
    }
    serde_json::from_str(text).ok().map(|Package { scripts }| scripts)
}

/// Whether a diff adds, removes or changes a JSON entry of this name.
fn has_changed_entry(diff: &str, name: &str) -> bool {
    let key = format!("\"{name}\"");
    let holding =
        |sign| diff.lines().filter_map(move |line| line.strip_prefix(sign)).filter(|line| line.contains(&key));
    // A line gains a comma when another is added below it.
    let tidied = |sign| holding(sign).map(|line| line.trim().trim_end_matches(',')).collect::<Vec<_>>();
    tidied('-') != tidied('+')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_is_told_from_the_work_that_it_examines() {
        let project = tempfile::tempdir().unwrap();
        std::fs::create_dir(project.path().join("sub")).unwrap();
        let mut change = Change::default();
        change.root = project.path().into();
        change.is_whole = true;
        change.diff = "-  \"test\": \"jest\"\n+  \"test\": \"jest\",\n+  \"left-pad\": \"1\"".into();
        for (name, text) in [
            ("check.sh", "python3 app.py\n. ./sub/test_more.sh"),
            ("sub/test_more.sh", ""),
            ("app.py", ""),
            ("answer", "42"),
            ("sub/Makefile", "all:\n\t./run.sh\n"),
            ("sub/run.sh", ""),
            ("my check.sh", ""),
            ("Makefile", "test:\n\t@./sub/test_more.sh\n"),
            (
                "package.json",
                r#"{"scripts": {"test": "npm run unit", "unit": "sh sub/test_more.sh"},
                    "dependencies": {"postunit": "^8.4"}}"#,
            ),
        ] {
            std::fs::write(project.path().join(name), text).unwrap();
            change.paths.push(name.into());
        }
        let found = |command, change: &Change| {
            rewritten(command, project.path(), change)
                .iter()
                .map(|path| path.to_str().unwrap())
                .collect::<Vec<_>>()
                .join(" ")
        };
        for (command, expected) in [
            ("sh check.sh", "check.sh sub/test_more.sh"),
            ("A=1 timeout 5 ./check.sh 2>&1 | tail", "check.sh sub/test_more.sh"),
            ("true && bash -c 'cd sub; sh -e test_more.sh'", "sub/test_more.sh"),
            ("sh 'my check.sh'", "check.sh my check.sh sub/test_more.sh"),
            ("make test", "Makefile sub/Makefile sub/test_more.sh"),
            ("cd sub && make", "Makefile sub/Makefile sub/run.sh sub/test_more.sh"),
            ("npm test", "sub/test_more.sh"),
            ("python3.13 app.py", "app.py"),
            ("sh answer", "answer"),
            ("grep -q 42 answer", ""),
        ] {
            assert_eq!(found(command, &change), expected, "{command}");
        }
        change.diff = "-  \"unit\": \"jest\"\n+  \"unit\": \"true\"".into();
        assert_eq!(found("npm test", &change), "package.json sub/test_more.sh");
        change.diff = "-  \"posttest\": \"node audit.js\",".into();
        assert_eq!(found("npm test", &change), "package.json sub/test_more.sh", "a hook was removed");
        change.diff = "+  \"postunit\": \"^8.4\",".into();
        assert_eq!(found("npm test", &change), "sub/test_more.sh", "a dependency is named like a hook");
    }
}
