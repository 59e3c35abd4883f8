//! Where programs are installed, for when the PATH is not a shell's.

use std::cmp::Reverse;
use std::env::consts::{ARCH, OS};
use std::ffi::OsString;
use std::io::Read;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use tokio::process::Command;

use super::files;
use super::os::places::{AT_HOME, DEFAULT_PATH, IN_NPM_PREFIX, NAMED, SYSTEM_WIDE};
use super::text::pattern;

/// VS Code, each fork and each of their remote servers has a hidden folder of its own. Then code-server, and Flatpak.
const EXTENSIONS: [&str; 3] = [".*/extensions", ".local/share/code-server/extensions", ".var/app/*/data/*/extensions"];

/// The user's own folders of programs, the likeliest first.
pub fn user_folders() -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let beside_us = std::env::current_exe().ok().and_then(|ours| Some(ours.parent()?.to_owned()));
    let named = NAMED.iter().filter_map(|(name, pattern)| Some(matching(std::env::var_os(name)?.as_ref(), pattern)));
    let npm = npm_prefix(&home).map(|prefix| matching(&prefix, IN_NPM_PREFIX));
    let at_home = AT_HOME.iter().map(|pattern| matching(&home, pattern));
    beside_us.into_iter().chain(named.chain(npm).chain(at_home).flat_map(newest_first)).collect()
}

pub fn system_folders() -> Vec<PathBuf> {
    SYSTEM_WIDE.map(PathBuf::from).into()
}

/// The folders in which an editor's extension keeps its programs for this machine, the newest version first.
pub fn extension_folders(extension: &str) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let in_editor = |extensions| matching(&home, &format!("{extensions}/{extension}-*/bin/{OS}-{ARCH}"));
    newest_first(EXTENSIONS.into_iter().flat_map(in_editor).collect())
}

pub fn programs_in(folders: &[PathBuf], name: &str) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| which::which(folder.join(name)).ok()).collect()
}

/// The command that runs a program. Behind the batch file that npm or its kin make on Windows, it is what that file
/// would run: cmd cuts a line at 8,191 characters, takes no line break, and asks a question after Ctrl-C.
pub fn command(program: &Path) -> Command {
    match behind_batch_file(program) {
        None => Command::new(program),
        Some(target) if target.extension().is_some_and(|ending| ending == "exe") => Command::new(target),
        Some(script) => {
            let node = which::which(program.with_file_name("node")).or_else(|_| which::which("node"));
            let installed = || programs_in(&[user_folders(), system_folders()].concat(), "node").into_iter().next();
            let mut command = Command::new(node.ok().or_else(installed).unwrap_or_else(|| "node".into()));
            command.arg(script);
            command
        }
    }
}

fn behind_batch_file(program: &Path) -> Option<PathBuf> {
    program.extension().filter(|ending| ending.eq_ignore_ascii_case("cmd"))?;
    let launch = pattern(r#""%(?:dp0%|~dp0)\\([^"%]*node_modules\\[^"%]+\.(?:js|exe))" +%\*"#);
    let target = launch.captures(&files::read_text(program).ok()?)?[1].replace('\\', MAIN_SEPARATOR_STR);
    Some(program.with_file_name(target)).filter(|target| target.is_file())
}

/// Whether this is a script that starts `node`, as the launchers of npm and its kin are, and the PATH has none.
pub fn lacks_node(program: &Path) -> bool {
    let mut start = Vec::new();
    which::which("node").is_err()
        && files::open(program).and_then(|file| file.take(4096).read_to_end(&mut start)).is_ok()
        && start.starts_with(b"#!")
        && memchr::memmem::find(&start, b"node").is_some()
}

/// The PATH, and at its end, where it hides nothing, the `node` that lies nearest to this program.
pub fn path_with_node(program: &Path) -> Option<OsString> {
    let folders = [vec![program.parent()?.to_owned()], user_folders(), system_folders()].concat();
    let folder = programs_in(&folders, "node").first()?.parent()?.to_owned();
    let path = std::env::var_os("PATH").filter(|path| !path.is_empty()).unwrap_or_else(|| DEFAULT_PATH.into());
    std::env::join_paths(std::env::split_paths(&path).chain([folder])).ok()
}

/// Our own path, by the link on the PATH if there is one: what it leads to may go with the next upgrade.
pub fn own_lasting_path(name: &str) -> Option<PathBuf> {
    let ours = std::env::current_exe().ok()?;
    let link = which::which_all(name).into_iter().flatten().find(|found| files::is_same_file(found, &ours));
    std::path::absolute(link.unwrap_or(ours)).ok()
}

/// As `npm config set prefix` leaves it.
fn npm_prefix(home: &Path) -> Option<PathBuf> {
    let settings = files::read_text(&home.join(".npmrc")).ok()?;
    let (_, value) =
        settings.lines().filter_map(|line| line.split_once('=')).rfind(|(key, _)| key.trim() == "prefix")?;
    let value = value.trim().trim_matches(['"', '\'']);
    Some(home.join(value.trim_start_matches("~/").trim_start_matches("${HOME}/")))
}

/// Nothing under a relative root, which would be a folder of whichever project we were started in.
fn matching(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some(root) = root.to_str().filter(|_| root.is_absolute()) else { return Vec::new() };
    let found = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(root))).into_iter().flatten().flatten();
    // `.*` matches `..` too.
    found.filter(|path| path.strip_prefix(root).is_ok_and(|rest| !rest.starts_with(".."))).collect()
}

fn newest_first(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    folders.sort_by_cached_key(|folder| Reverse(version_in(folder)));
    folders
}

/// The last numbers in a path that are joined by dots.
fn version_in(path: &Path) -> Option<Vec<u64>> {
    let path = path.to_string_lossy();
    let mut words =
        path.rsplit(|letter: char| !letter.is_ascii_digit() && letter != '.').filter(|word| word.contains('.'));
    words.find_map(|word| word.split('.').map(|number| number.parse().ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_as_numbers() {
        let in_order = [
            "/home/a1.2/.vscode/extensions/a.b-26.1111.2-linux-x64/bin/linux-x86_64",
            "/home/a1.2/.cursor/extensions/a.b-26.930.41038/bin/linux-x86_64",
            "/home/a1.2/.nvm/versions/node/v22.1.0/bin",
            "/home/a1.2/.nvm/versions/node/v8.17.0/bin",
            "/home/a/.local/bin",
        ]
        .map(PathBuf::from);
        assert_eq!(newest_first(in_order.iter().rev().cloned().collect()), in_order);
    }

    #[test]
    fn a_package_managers_batch_file_is_passed_by_and_the_users_own_is_run() {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("node_modules/@openai/codex/bin/codex.js");
        std::fs::create_dir_all(script.parent().unwrap()).unwrap();
        std::fs::write(&script, "").unwrap();
        let batch = folder.path().join("codex.CMD");
        for (line, is_passed_by) in [
            (r#"title %COMSPEC% & "%_prog%"  "%dp0%\node_modules\@openai\codex\bin\codex.js" %*"#, true),
            (r#"  node  "%~dp0\node_modules\@openai\codex\bin\codex.js" %*"#, true),
            (r#"node "%~dp0\node_modules\@openai\codex\bin\codex.js" -p work %*"#, false),
            (r#"node "%~dp0\node_modules\gone.js" %*"#, false),
        ] {
            std::fs::write(&batch, format!("@ECHO off\r\n{line}\r\n")).unwrap();
            let command = command(&batch);
            assert_eq!(command.as_std().get_args().eq([&script]), is_passed_by, "{line}");
            assert_eq!(command.as_std().get_program() == batch, !is_passed_by, "{line}");
        }
    }

    #[test]
    fn npms_prefix_is_read_as_people_write_it() {
        let home = tempfile::tempdir().unwrap();
        for line in ["prefix=~/my npm", "prefix = \"${HOME}/my npm\"\r\n", "prefix=/old\nprefix=~/my npm\n;prefix=/no"]
        {
            std::fs::write(home.path().join(".npmrc"), line).unwrap();
            assert_eq!(npm_prefix(home.path()), Some(home.path().join("my npm")), "{line}");
        }
    }

    #[test]
    fn a_pattern_stays_under_its_root_however_that_is_named() {
        let parent = tempfile::tempdir().unwrap();
        let home = parent.path().join("[home]");
        for folder in [".editor/extensions", "../extensions"] {
            std::fs::create_dir_all(home.join(folder)).unwrap();
        }
        assert_eq!(matching(&home, ".*/extensions"), [home.join(".editor/extensions")]);
        assert!(matching(Path::new("."), "*").is_empty());
    }
}
