//! Reads and writes files, and resolves the paths that users type.
//!
//! Reading never hangs on a named pipe that stands where a file should, and its errors name the file but never show
//! a line of it. The files that we keep are readable by their owner alone.

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;

use super::os::disk;
pub use super::os::disk::{
    Attributes, Owner, append_private, attributes, birth_time, create_for_project, create_link, create_private_dir,
    is_same_file, mode, open_folder_lock, open_lock, owner, set_attributes, set_mode, set_owner,
};
use super::trace::OrLog;

/// The size in bytes of the largest file that is read as text.
pub const TEXT_LIMIT: u64 = 1 << 20;
/// How long a pipe that the user named may be without a writer.
const PIPE_WRITER_TIMEOUT: Duration = Duration::from_secs(10);

/// Opens a regular file or the null device for reading. A pipe or any other device is refused, since it could keep us
/// waiting for ever. `clippy.toml` forbids the other ways to open a file.
pub fn open(path: &Path) -> io::Result<File> {
    let ensure_regular = |found: Metadata| {
        if found.is_file() || is_same_file(path, Path::new(disk::NULL_DEVICE)) {
            return Ok(());
        }
        Err(io::Error::other("it is not a regular file; put one in its place, or remove it"))
    };
    // Check before opening, because opening a pipe and closing it again would break its writer. Check again afterwards,
    // in case the file was swapped in between.
    ensure_regular(path.metadata()?)?;
    let file = disk::open_without_waiting(path)?;
    ensure_regular(file.metadata()?)?;
    Ok(file)
}

/// Reads the whole of a file that [`open`] accepts.
pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path.as_ref())?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Copies a regular file with its mode and time of modification. The copy is copy-on-write if the file system can do
/// that.
#[expect(clippy::disallowed_methods, reason = "a pipe is refused first")]
pub fn copy(source: &Path, target: &Path) -> io::Result<()> {
    let modified = open(source)?.metadata()?.modified()?;
    std::fs::copy(source, target)?;
    disk::set_modified(target, modified)
}

/// Reads a text file of at most 1 MB, with or without a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || read_text_from(open(path)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads text as [`read_text`] does, from a file that the user named. That may be a pipe on purpose, as with
/// `<(command)`.
pub fn read_named_text(path: &Path) -> Result<String> {
    let read = || read_text_from(open_named(path, PIPE_WRITER_TIMEOUT)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Opens a file that may be a pipe, and gives up if no writer comes within `timeout`. A blocked `open` cannot be
/// cancelled, so it has a thread of its own.
fn open_named(path: &Path, timeout: Duration) -> Result<File> {
    let (sender, opened) = mpsc::channel();
    let path = path.to_owned();
    std::thread::Builder::new().spawn(move || sender.send(disk::open_waiting_for_writer(&path)))?;
    let Ok(file) = opened.recv_timeout(timeout) else { bail!("nothing writes to it; start the pipe's writer first") };
    Ok(file?)
}

/// Reads UTF-8 text of at most [`TEXT_LIMIT`] bytes, and drops its byte order mark. After such a mark, UTF-16 is read
/// too.
pub fn read_text_from(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(TEXT_LIMIT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > TEXT_LIMIT {
        bail!("it is larger than the limit of 1 MB");
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        bail!("it is not UTF-8 text; save it as UTF-8");
    }
    Ok(text.into_owned())
}

/// Reads a TOML file as a `T`, with the errors of [`parse_toml`].
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_toml(&read_text(path)?, path)
}

/// Parses `text`, which was read from `path`, as TOML. An error names the file, the line and the key, but never quotes
/// the line, which could hold a secret. It may quote a value of the wrong type, so it is for the user and not the log.
pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    // The parser would keep an editor's CRLF inside a string of several lines.
    let text = text.replace("\r\n", "\n");
    let describe = |error: &toml::de::Error, key: String| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{}, line {line}{key}: {}", path.display(), error.message())
    };
    let document = toml::Deserializer::parse(&text).map_err(|error| describe(&error, String::new()))?;
    serde_path_to_error::deserialize(document).map_err(|error| match error.path().to_string() {
        key if key == "." => describe(error.inner(), String::new()),
        key => describe(error.inner(), format!(", key {key}")),
    })
}

/// Replaces a file in one step, and makes its folder if need be. The file is readable by its owner alone.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        let folder = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
        create_private_dir(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        disk::restrict_to_owner(file.path())?;
        file.write_all(content.as_ref())?;
        file.persist(path)?;
        io::Result::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a file that the user named, which may as well be a pipe or a link.
pub fn write_output(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}

/// Fails early if [`write_output`] is unlikely to work. The file is left as it is.
pub fn ensure_writable(path: &Path) -> Result<()> {
    let tried = match path.metadata() {
        // A pipe is not tried, because opening and closing it would end its reader's input.
        Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
        Ok(_) => append_private(path).map(drop),
        // The path may be a link to the file that was just made, and the link has to stay.
        Err(_) => append_private(path).and_then(|_| std::fs::remove_file(path.real_path()?)),
    };
    tried.with_context(|| format!("cannot write {}", path.display()))
}

/// Removes a file that may not be there.
pub fn remove(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Removes a folder of ours as far as it can, also where a program has made a part of it read-only.
pub fn remove_folder(path: &Path) {
    if std::fs::remove_dir_all(path).is_ok() {
        return;
    }
    let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
    if !is_folder {
        return;
    }
    set_mode(path, 0o700).or_log("cannot make a folder writable to remove it");
    for inner in path.read_dir().into_iter().flatten().flatten() {
        remove_folder(&inner.path());
    }
    std::fs::remove_dir_all(path).or_log("cannot remove a folder");
}

/// Resolves a path that the user typed as a shell in `folder` would: `~` is the home folder, and a relative path starts
/// at `folder`.
pub fn typed_path(folder: &Path, text: &str) -> PathBuf {
    if let Ok(below_home) = Path::new(text).strip_prefix("~")
        && let Some(home) = std::env::home_dir()
    {
        return home.join(below_home);
    }
    folder.join(text)
}

/// Resolves a path that has to be absolute or start with `~`. It is for settings that apply in every folder, where a
/// relative path would mean nothing.
pub fn full_path(text: &str) -> Result<PathBuf> {
    let path = typed_path(Path::new(""), text.trim());
    anyhow::ensure!(path.is_absolute(), "{text:?} has to be a path that starts with / or ~/");
    Ok(path)
}

/// Takes the place of [`Path::canonicalize`], whose `\\?\` paths on Windows are refused by git and Codex.
pub trait RealPath {
    /// Returns the absolute path with every link followed, spelt as git and Codex would spell it.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_with_no_writer_is_never_waited_for() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        for path in [&pipe, folder.path(), Path::new("/dev/zero")] {
            assert!(open(path).unwrap_err().to_string().contains("not a regular file"), "{path:?}");
        }
        open_folder_lock(&pipe).expect_err("a pipe is no folder");
        open_lock(&pipe).expect("a pipe can be opened as a lock without waiting");
        assert!(open_named(&pipe, Duration::ZERO).unwrap_err().to_string().contains("nothing writes to it"));
        assert_eq!(read("/dev/null").unwrap(), b"");
    }

    #[test]
    fn line_endings_do_not_reach_strings_and_escapes_do() {
        let table: toml::Table = parse_toml("a = '''\r\n1\r\n2'''\r\nb = \"\\r\\n\"\r\n", Path::new("")).unwrap();
        assert_eq!(table["a"].as_str(), Some("1\n2"));
        assert_eq!(table["b"].as_str(), Some("\r\n"));
    }

    #[test]
    fn trying_a_link_whose_target_is_yet_to_be_written_leaves_both_as_they_were() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        create_link("target".as_ref(), &link).unwrap();
        ensure_writable(&link).unwrap();
        assert!(link.is_symlink());
        assert!(!folder.path().join("target").exists());
    }
}
