//! Finds installed programs when the PATH is not a shell's, as under an editor, and works out how to start them.
//!
//! The folders to search on each system are listed in [`install_folders`](super::os::install_folders).

use std::cmp::Reverse;
use std::env::consts::{ARCH, OS};
use std::ffi::OsString;
use std::io::Read;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use tokio::process::Command;

use super::files;
use super::os::install_folders::{DEFAULT_PATH, SYSTEM_WIDE, UNDER_HOME, UNDER_NPM_PREFIX, UNDER_VARIABLES};
use super::text;
use super::trace::OrLog;

/// Patterns for where editors keep their extensions, under the home folder. The first covers VS Code, its forks and
/// their remote servers, each of which has a hidden folder of its own. The others are for code-server and Flatpak.
const EDITOR_EXTENSIONS: [&str; 3] =
    [".*/extensions", ".local/share/code-server/extensions", ".var/app/*/data/*/extensions"];

/// Lists the user's own folders of programs, the likeliest first: the one that holds our executable, those that
/// variables name, npm's prefix, and the usual ones at home. Of a version manager's folders, the newest version comes
/// first.
pub fn user_folders() -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let mut folders = Vec::new();
    if let Ok(ours) = std::env::current_exe() {
        folders.extend(ours.parent().map(Path::to_owned));
    }
    for (variable, pattern) in UNDER_VARIABLES {
        if let Some(root) = std::env::var_os(variable) {
            folders.extend(newest_first(glob_under(root.as_ref(), pattern)));
        }
    }
    if let Some(prefix) = npm_prefix(&home) {
        folders.extend(newest_first(glob_under(&prefix, UNDER_NPM_PREFIX)));
    }
    for pattern in UNDER_HOME {
        folders.extend(newest_first(glob_under(&home, pattern)));
    }
    folders
}

/// Lists the folders in which programs are installed for every user.
pub fn system_folders() -> Vec<PathBuf> {
    SYSTEM_WIDE.map(PathBuf::from).into()
}

/// Lists the folders in which an editor's extension keeps its programs for this machine, the newest version first.
pub fn extension_folders(extension: &str) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let in_editor = |extensions| glob_under(&home, &format!("{extensions}/{extension}-*/bin/{OS}-{ARCH}"));
    newest_first(EDITOR_EXTENSIONS.into_iter().flat_map(in_editor).collect())
}

/// Finds each executable called `name` in these folders, in their order.
pub fn programs_in(folders: &[PathBuf], name: &str) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| which::which(folder.join(name)).ok()).collect()
}

/// Builds the command that runs a program.
///
/// If the program is a batch file that npm or its kin made on Windows, the command runs that file's target directly.
/// This avoids cmd, which cuts a line at 8,191 characters, takes no line break, and asks a question after Ctrl-C.
pub fn command(program: &Path) -> Command {
    match batch_file_target(program) {
        None => Command::new(program),
        Some(target) if target.extension().is_some_and(|ending| ending == "exe") => Command::new(target),
        Some(script) => {
            let mut command = Command::new(node_for(program));
            command.arg(script);
            command
        }
    }
}

/// Whether `program` is a script that starts `node`, as the launchers of npm and its kin are, while the PATH has none.
pub fn lacks_node(program: &Path) -> bool {
    which::which("node").is_err() && is_node_script(program)
}

/// Returns the PATH with the folder of the `node` that lies nearest to `program` added at its end, where it hides
/// nothing. `None` if no `node` is found.
pub fn path_with_node(program: &Path) -> Option<OsString> {
    let folders = [vec![program.parent()?.to_owned()], user_folders(), system_folders()].concat();
    let folder = programs_in(&folders, "node").first()?.parent()?.to_owned();
    let path = std::env::var_os("PATH").filter(|path| !path.is_empty()).unwrap_or_else(|| DEFAULT_PATH.into());
    std::env::join_paths(std::env::split_paths(&path).chain([folder])).or_log("cannot add node to the PATH")
}

/// Returns a path to our own program that should outlast an upgrade. A link called `name` on the PATH is preferred,
/// since the file that it leads to may go with the next version.
pub fn own_lasting_path(name: &str) -> Option<PathBuf> {
    let ours = std::env::current_exe().ok()?;
    let link = which::which_all(name).into_iter().flatten().find(|found| files::is_same_file(found, &ours));
    std::path::absolute(link.unwrap_or(ours)).ok()
}

/// Returns the script or program that a package manager's batch file runs. `None` for any other file, such as a batch
/// file of the user's own that adds arguments.
fn batch_file_target(program: &Path) -> Option<PathBuf> {
    if !program.extension()?.eq_ignore_ascii_case("cmd") {
        return None;
    }
    let launch = text::pattern(r#""%(?:dp0%|~dp0)\\([^"%]*node_modules\\[^"%]+\.(?:js|exe))" +%\*"#);
    let script = files::read_text(program).or_log("cannot look into a batch file")?;
    let relative = launch.captures(&script)?[1].replace('\\', MAIN_SEPARATOR_STR);
    let target = program.with_file_name(relative);
    target.is_file().then_some(target)
}

/// Chooses the `node` for a batch file's script: the one beside the batch file, on the PATH, or else installed.
fn node_for(batch_file: &Path) -> PathBuf {
    if let Ok(node) = which::which(batch_file.with_file_name("node")).or_else(|_| which::which("node")) {
        return node;
    }
    let installed = programs_in(&[user_folders(), system_folders()].concat(), "node");
    installed.into_iter().next().unwrap_or_else(|| "node".into())
}

/// Whether a file starts with `#!`, and mentions `node` in its first 4 kB.
fn is_node_script(program: &Path) -> bool {
    let mut start = Vec::new();
    let is_readable = files::open(program).and_then(|file| file.take(4096).read_to_end(&mut start)).is_ok();
    is_readable && start.starts_with(b"#!") && memchr::memmem::find(&start, b"node").is_some()
}

/// Reads the folder that `npm config set prefix` has left in `~/.npmrc`, if any.
fn npm_prefix(home: &Path) -> Option<PathBuf> {
    let settings = files::read_text(&home.join(".npmrc")).ok()?;
    let (_, value) =
        settings.lines().filter_map(|line| line.split_once('=')).rfind(|(key, _)| key.trim() == "prefix")?;
    let value = value.trim().trim_matches(['"', '\'']);
    Some(home.join(value.trim_start_matches("~/").trim_start_matches("${HOME}/")))
}

/// Lists the paths under `root` that match a glob pattern. A relative root has none, because it would be a folder of
/// whichever project we were started in.
fn glob_under(root: &Path, pattern: &str) -> Vec<PathBuf> {
    if !root.is_absolute() {
        return Vec::new();
    }
    let Some(root) = root.to_str() else { return Vec::new() };
    let found = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(root))).into_iter().flatten().flatten();
    // The pattern `.*` also matches `..`, which leads out of the root.
    found.filter(|path| path.strip_prefix(root).is_ok_and(|rest| !rest.starts_with(".."))).collect()
}

/// Sorts folders by the version in their paths, the highest first and those without one last.
fn newest_first(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    folders.sort_by_cached_key(|folder| Reverse(version_in(folder)));
    folders
}

/// Reads the last numbers in a path that are joined by dots, such as `[22, 1, 0]` in `node/v22.1.0/bin`.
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
    fn a_package_managers_batch_file_is_bypassed_and_the_users_own_is_run() {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("node_modules/@openai/codex/bin/codex.js");
        std::fs::create_dir_all(script.parent().unwrap()).unwrap();
        std::fs::write(&script, "").unwrap();
        let batch = folder.path().join("codex.CMD");
        for (line, is_bypassed) in [
            (r#"title %COMSPEC% & "%_prog%"  "%dp0%\node_modules\@openai\codex\bin\codex.js" %*"#, true),
            (r#"  node  "%~dp0\node_modules\@openai\codex\bin\codex.js" %*"#, true),
            (r#"node "%~dp0\node_modules\@openai\codex\bin\codex.js" -p work %*"#, false),
            (r#"node "%~dp0\node_modules\gone.js" %*"#, false),
        ] {
            std::fs::write(&batch, format!("@ECHO off\r\n{line}\r\n")).unwrap();
            let command = command(&batch);
            assert_eq!(command.as_std().get_args().eq([&script]), is_bypassed, "{line}");
            assert_eq!(command.as_std().get_program() == batch, !is_bypassed, "{line}");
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
        assert_eq!(glob_under(&home, ".*/extensions"), [home.join(".editor/extensions")]);
        assert_eq!(glob_under(Path::new("."), "*"), Vec::<PathBuf>::new());
    }
}
