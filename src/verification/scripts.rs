//! The scripts behind a check's command, and whether the work changed them.
//!
//! A check also reads, imports and runs the work itself, which is meant to change. So this follows only
//! what the command runs outright and, from there on, what is named like a check.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::platform::files::RealPath;
use crate::platform::text::pattern;
use crate::platform::{files, system};
use crate::snapshot::generated::is_generated;
use crate::snapshot::take::Change;

/// Words that may stand before the program that matters.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "!", "if", "then", "else", "do", "env", "exec", "time", "timeout", "nice", "command", "uv", "poetry", "run", "npx",
    "call",
];
const INTERPRETERS: &[&str] = &[
    "sh",
    "bash",
    "dash",
    "zsh",
    "source",
    "python",
    "node",
    "tsx",
    "deno",
    "ruby",
    "perl",
    "php",
    "py",
    "pwsh",
    "powershell",
];
const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

/// Relative to the change's root.
pub fn rewritten(command: &str, folder: &Path, change: &Change) -> Vec<PathBuf> {
    let mut scripts = Scripts::default();
    scripts.follow(command, folder, Role::Check);
    let is_rewritten = |path: &&PathBuf| {
        let Ok(file) = change.root.join(path).real_path() else { return false };
        let mut entries = scripts.package_entries.iter().filter(|(package, _)| *package == file);
        scripts.files.contains(&file)
            || entries.any(|(_, entry)| may_have_changed(entry, &change.diff, change.is_whole))
    };
    // A script that git ignores is as much the check as any other. What a build made is the work.
    let unshown = change.unshown.iter().map(|file| PathBuf::from(&file.path));
    let by_hand = unshown.filter(|path| !is_generated(&change.root, path));
    let written: BTreeSet<_> = change.paths.iter().cloned().chain(by_hand).collect();
    written.iter().filter(is_rewritten).cloned().collect()
}

fn may_have_changed(entry: &str, diff: &str, is_whole: bool) -> bool {
    let holding =
        |sign| diff.lines().filter_map(move |line| line.strip_prefix(sign)).filter(|line| line.contains(entry));
    // A line gains a comma when another is added below it.
    let tidied = |sign| holding(sign).map(|line| line.trim().trim_end_matches(',')).collect::<Vec<_>>();
    !is_whole || tidied('-') != tidied('+')
}

#[derive(Default)]
struct Scripts {
    files: BTreeSet<PathBuf>,
    /// The quoted names and commands of scripts in a `package.json`, the rest of which is free to change.
    package_entries: BTreeSet<(PathBuf, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Check,
    /// Run by a check, or piped into one, and so as likely to be the thing under test.
    Doubtful,
}

impl Scripts {
    fn follow(&mut self, script: &str, folder: &Path, role: Role) {
        static COMMAND: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(\$\()?((?:'[^'\n]*'|"[^"\n]*"|>&|[^;&|()\n$]|\$[^(\n])+)(\|\|?)?"#));

        let mut folder = folder.to_owned();
        for found in COMMAND.captures_iter(&script.replace(MAIN_SEPARATOR, "/")) {
            let is_read = found.get(1).is_some() || found.get(3).is_some_and(|pipe| pipe.as_str() == "|");
            let words = shlex::split(found[2].trim_start().trim_start_matches(['@', '{'])).unwrap_or_default();
            let is_prefix = |word: &&str| {
                PREFIXES.contains(word)
                    || word.contains('=')
                    || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            };
            match &words.iter().map(String::as_str).skip_while(is_prefix).collect::<Vec<_>>()[..] {
                ["cd", .., inner] if folder.join(inner).is_dir() => folder.push(inner),
                [program, arguments @ ..] => {
                    self.command(program, arguments, &folder, if is_read { Role::Doubtful } else { role });
                }
                [] => {}
            }
        }
    }

    fn command(&mut self, program: &str, arguments: &[&str], folder: &Path, role: Role) {
        let value_of = |flags: &[&str]| arguments.windows(2).find(|pair| flags.contains(&pair[0])).map(|pair| pair[1]);
        let operands = || arguments.iter().copied().filter(|word| !word.starts_with('-'));
        let name = program.rsplit('/').next().unwrap_or(program).trim_end_matches(".exe");
        // Without its version, as in `python3.13`.
        match name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()) {
            "make" => {
                let folder = folder.join(value_of(&["-C"]).unwrap_or_default());
                for makefile in value_of(&["-f"]).map_or(MAKEFILES.to_vec(), |named| vec![named]) {
                    self.file(makefile, &folder, Role::Check);
                }
            }
            "just" => ["justfile", "Justfile"].iter().for_each(|name| self.file(name, folder, Role::Check)),
            "npm" | "pnpm" | "yarn" | "bun" => {
                let folder = folder.join(value_of(&["--prefix", "-C", "--dir", "--cwd"]).unwrap_or_default());
                operands().for_each(|name| self.package_script(if name == "t" { "test" } else { name }, &folder));
            }
            name if program == "." || INTERPRETERS.contains(&name) => match value_of(&["-c", "-ec", "-lc"]) {
                Some(inline) => self.follow(inline, folder, role),
                None => {
                    let script = operands().find(|word| folder.join(word).is_file());
                    script.into_iter().for_each(|script| self.file(script, folder, role));
                }
            },
            _ if program.contains('/') => self.file(program, folder, role),
            _ => {}
        }
        for ending in system::SCRIPT_ENDINGS {
            self.file(&format!("{program}{ending}"), folder, role);
        }
    }

    fn file(&mut self, name: &str, folder: &Path, role: Role) {
        static LIKE_A_CHECK: LazyLock<Regex> = LazyLock::new(|| pattern(r"test|check|spec|verify|lint|(^|[/.])ci[/.]"));

        let Ok(file) = folder.join(name).real_path() else { return };
        if (role == Role::Check || LIKE_A_CHECK.is_match(&name.to_lowercase())) && self.files.insert(file.clone()) {
            self.follow(&files::read_text(&file).unwrap_or_default(), folder, Role::Doubtful);
        }
    }

    fn package_script(&mut self, name: &str, folder: &Path) {
        #[derive(Default, Deserialize)]
        struct Package {
            scripts: BTreeMap<String, String>,
        }

        let nearest = folder.ancestors().find_map(|folder| folder.join("package.json").real_path().ok());
        let Some(file) = nearest else { return };
        let package: Package = serde_json::from_str(&files::read_text(&file).unwrap_or_default()).unwrap_or_default();
        for name in ["pre", "", "post"].map(|hook| format!("{hook}{name}")) {
            if self.package_entries.insert((file.clone(), format!("\"{name}\"")))
                && let Some(script) = package.scripts.get(&name)
            {
                self.package_entries.insert((file.clone(), serde_json::Value::from(script.as_str()).to_string()));
                self.follow(script, file.parent().unwrap_or(folder), Role::Doubtful);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_is_told_from_the_work_that_it_examines() {
        let project = tempfile::tempdir().unwrap();
        let root = project.path().real_path().unwrap();
        std::fs::create_dir(root.join("sub")).unwrap();
        for (name, text) in [
            ("check.sh", "python3 app.py\n. ./sub/test_more.sh"),
            ("sub/test_more.sh", ""),
            ("app.py", ""),
            ("Makefile", "test:\n\t@./sub/test_more.sh\n"),
            ("package.json", r#"{"scripts": {"test": "npm run unit", "unit": "sh sub/test_more.sh"}}"#),
        ] {
            std::fs::write(root.join(name), text).unwrap();
        }
        for (command, expected) in [
            ("sh check.sh", "check.sh sub/test_more.sh"),
            ("A=1 timeout 5 ./check.sh 2>&1 | tail", "check.sh sub/test_more.sh"),
            ("true && bash -c 'cd sub; sh -e test_more.sh'", "sub/test_more.sh"),
            ("make test", "Makefile sub/test_more.sh"),
            ("npm test", "sub/test_more.sh"),
            ("python3.13 app.py", "app.py"),
            ("python3 app.py | grep 42", ""),
            ("test $(./app.py) = 42", ""),
            ("cat check.sh; grep -q 42 app.py", ""),
        ] {
            let mut scripts = Scripts::default();
            scripts.follow(command, &root, Role::Check);
            let names = scripts.files.iter().map(|file| file.strip_prefix(&root).unwrap().to_str().unwrap());
            assert_eq!(names.collect::<Vec<_>>().join(" "), expected, "{command}");
        }
    }

    #[test]
    fn the_rest_of_a_package_file_is_free_to_change() {
        for (diff, expected) in [
            ("-  \"test\": \"jest\"\n+  \"test\": \"true\"", true),
            ("-  \"test\": \"jest\"\n+  \"test\": \"jest\",\n+  \"build\": \"tsc\"", false),
            ("   \"test\": \"jest\"\n+  \"left-pad\": \"1\"", false),
        ] {
            assert_eq!(may_have_changed("\"test\"", diff, true), expected, "{diff}");
        }
    }
}
