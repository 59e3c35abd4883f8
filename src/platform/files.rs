//! Reading what people save, and writing what only they may read.

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;

use super::os::disk;
pub use super::os::disk::{
    Attributes, Owner, append_private, attributes, birth_time, create_link, create_private, create_private_dir,
    is_same_file, mode, open_folder_lock, open_lock, owner, set_attributes, set_mode, set_owner,
};

pub const TEXT_LIMIT: u64 = 1 << 20;
/// How long a pipe that the user named may be without a writer.
const WRITER_PATIENCE: Duration = Duration::from_secs(10);

/// Opens a file for reading, and refuses a pipe or a device, which could keep us waiting for ever.
/// `clippy.toml` forbids the other ways.
pub fn open(path: &Path) -> io::Result<File> {
    let admit = |found: Metadata| {
        if found.is_file() || is_same_file(path, Path::new(disk::NULL_DEVICE)) {
            return Ok(());
        }
        Err(io::Error::other("it is not a regular file; put one in its place, or remove it"))
    };
    // Before opening, which would let down a pipe's writer, and again after, in case the file was swapped.
    admit(path.metadata()?)?;
    let file = disk::open_at_once(path)?;
    admit(file.metadata()?)?;
    Ok(file)
}

pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path.as_ref())?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Copies a regular file with its mode and time of modification. Where the file system can, that is a clone.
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

/// The same for a file that the user named, which may be a pipe on purpose, as with `<(command)`.
pub fn read_named_text(path: &Path) -> Result<String> {
    let read = || read_text_from(open_named(path, WRITER_PATIENCE)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn open_named(path: &Path, patience: Duration) -> Result<File> {
    let (sender, opened) = mpsc::channel();
    let path = path.to_owned();
    std::thread::Builder::new().spawn(move || sender.send(disk::open_when_ready(&path)))?;
    Ok(opened.recv_timeout(patience).map_err(|_| anyhow!("nothing writes to it; start the pipe's writer first"))??)
}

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

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_toml(&read_text(path)?, path)
}

/// An error names the file, the line and the key, but never quotes the line, which could hold a secret.
pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    // The parser would keep an editor's CRLF inside a string of several lines.
    let text = text.replace("\r\n", "\n");
    let fault = |error: &toml::de::Error, key: String| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{}, line {line}{key}: {}", path.display(), error.message())
    };
    let document = toml::Deserializer::parse(&text).map_err(|error| fault(&error, String::new()))?;
    serde_path_to_error::deserialize(document).map_err(|error| match error.path().to_string() {
        key if key == "." => fault(error.inner(), String::new()),
        key => fault(error.inner(), format!(", key {key}")),
    })
}

/// From a file that is not read in any one folder.
pub fn full_path(text: &str) -> Result<PathBuf> {
    let path = typed_path(Path::new(""), text.trim());
    anyhow::ensure!(path.is_absolute(), "{text:?} has to be a path that starts with / or ~/");
    Ok(path)
}

/// Replaces a file in one step, readable by its owner alone.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        let folder = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
        create_private_dir(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        disk::keep_to_owner(file.path())?;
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

/// Whether `write_output` is likely to work. It leaves the file as it is.
pub fn ensure_writable(path: &Path) -> Result<()> {
    let tried = match path.metadata() {
        // To open a pipe would let down its reader.
        Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
        Ok(_) => append_private(path).map(drop),
        Err(_) => append_private(path).and_then(|_| std::fs::remove_file(path)),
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
    if std::fs::remove_dir_all(path).is_ok() || !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return;
    }
    let _ = set_mode(path, 0o700);
    for inner in path.read_dir().into_iter().flatten().flatten() {
        remove_folder(&inner.path());
    }
    let _ = std::fs::remove_dir_all(path);
}

/// Where a path leads from a folder, as a shell would have it.
pub fn typed_path(folder: &Path, text: &str) -> PathBuf {
    let at_home = Path::new(text).strip_prefix("~").ok().zip(std::env::home_dir());
    at_home.map_or_else(|| folder.join(text), |(below, home)| home.join(below))
}

pub trait RealPath {
    /// Where its links lead, spelt as git and Codex would. `canonicalize` gives a `\\?\` path on Windows.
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
            assert!(open(path).unwrap_err().to_string().contains("not a regular file"));
        }
        assert!(open_folder_lock(&pipe).is_err() && open_lock(&pipe).is_ok());
        assert!(open_named(&pipe, Duration::ZERO).unwrap_err().to_string().contains("nothing writes to it"));
        assert_eq!(read("/dev/null").unwrap(), b"");
    }

    #[test]
    fn line_endings_do_not_reach_strings_and_escapes_do() {
        let table: toml::Table = parse_toml("a = '''\r\n1\r\n2'''\r\nb = \"\\r\\n\"\r\n", Path::new("")).unwrap();
        assert_eq!((table["a"].as_str(), table["b"].as_str()), (Some("1\n2"), Some("\r\n")));
    }
}
