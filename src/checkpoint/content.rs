//! Describes what a path holds, merges two edits of it, and tells text, which the judge can read, from binary data.

use std::hash::{Hash, Hasher};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::git;
use crate::platform::files::{self, Attributes, Owner};
use crate::platform::trace::OrLog;

/// How much of a file [`is_binary`] looks at.
pub const SAMPLE_BYTES: usize = 64 << 10;
/// The extensions of files that an interpreter may run, whatever else they hold.
const SCRIPT_EXTENSIONS: &str = "bash bat cjs cmd fish js jsx ksh lua mjs mk php pl ps1 py r rb sh sql tcl ts tsx zsh";

/// What lies at a path at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    /// No file or link is at the path. A folder counts as absent too.
    Absent,
    Known(FileContent),
    /// What the path holds was not read, or not kept. Such a path is named to the user, and never written or deleted.
    Unknown,
}

/// What a file or a link holds. Two are equal if their kind, mode and bytes are: a change of owner alone is no edit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileContent {
    pub kind: FileKind,
    /// The permission bits. A link has none.
    pub mode: u32,
    /// The file's bytes, or where the link leads. They are stored apart, once for all checkpoints.
    #[serde(skip)]
    pub bytes: Vec<u8>,
    /// The file's owner. Where it is not known, a restore keeps that of the file which it replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// The file's extended attributes. A snapshot does not read them, so they are known only of what a restore
    /// replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Attributes>,
}

/// Whether a [`FileContent`] is that of a file or of a symbolic link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    File,
    Link,
}

impl FileState {
    /// The content, unless the file is absent or unknown.
    pub fn known(&self) -> Option<&FileContent> {
        match self {
            Self::Known(content) => Some(content),
            Self::Absent | Self::Unknown => None,
        }
    }

    /// Merges three ways: gives this state with the change from `base` to `changed` made to it too, or `None` if the
    /// two do not merge cleanly. It blocks while git merges text.
    pub fn merged(&self, base: &Self, changed: &Self) -> Option<Self> {
        if self == base || self == changed {
            return Some(changed.clone());
        }
        let [ours, base, theirs] = [self.known()?, base.known()?, changed.known()?];
        let is_text = |content: &FileContent| content.kind == FileKind::File && !content.bytes.contains(&0);
        let bytes = if ours.bytes == base.bytes && ours.kind == base.kind && base.kind == theirs.kind {
            theirs.bytes.clone()
        } else if [ours, base, theirs].into_iter().all(is_text) {
            merged_text([ours, base, theirs]).or_log("cannot merge")??
        } else {
            return None;
        };
        let mode = if ours.mode == base.mode { theirs.mode } else { ours.mode };
        Some(Self::Known(FileContent::new(ours.kind, mode, bytes)))
    }
}

impl FileContent {
    pub fn new(kind: FileKind, mode: u32, bytes: Vec<u8>) -> Self {
        Self { kind, mode, bytes, owner: None, attributes: None }
    }

    /// A hash of the bytes alone, by which the same content is recognised at another path.
    pub fn digest(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.bytes)
    }

    /// Whether the file's owner may execute it, which is all that git knows of a mode.
    pub fn is_program(&self) -> bool {
        self.mode & 0o100 != 0
    }

    /// The content converted to UTF-8 if a byte order mark says that it is UTF-16, and otherwise unchanged.
    pub fn decoded(&self) -> Self {
        match encoding_rs::Encoding::for_bom(&self.bytes) {
            Some((encoding, _)) if encoding != encoding_rs::UTF_8 => {
                Self::new(self.kind, self.mode, encoding.decode(&self.bytes).0.into_owned().into_bytes())
            }
            _ => self.clone(),
        }
    }
}

impl PartialEq for FileContent {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, self.mode, &self.bytes) == (other.kind, other.mode, &other.bytes)
    }
}

impl Eq for FileContent {}

impl Hash for FileContent {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.kind, self.mode, &self.bytes).hash(hasher);
    }
}

/// Whether a file is binary, so that the judge is only told its name.
///
/// Git takes one NUL for proof, which would let a script pass unread. Here a tenth of the sample has to be noise as
/// well, and lines of text stay text however many NULs follow them. A script or a file with a byte order mark is never
/// binary.
pub fn is_binary(path: &Path, bytes: &[u8]) -> bool {
    if is_script(path, bytes) || encoding_rs::Encoding::for_bom(bytes).is_some() {
        return false;
    }
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let controls = sample.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    let invalid: usize = sample.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let noise = controls + invalid;
    let Some(first_nul) = memchr::memchr(0, sample) else { return false };
    let has_only_nuls = noise == memchr::memchr_iter(0, sample).count();
    let is_padded_text = has_only_nuls && (noise == 1 || sample[..first_nul].contains(&b'\n'));
    !is_padded_text && noise * 10 > sample.len()
}

/// Whether a file has a script's extension, or begins with `#!`.
pub fn is_script(path: &Path, bytes: &[u8]) -> bool {
    let is_named_so = path
        .extension()
        .is_some_and(|ending| SCRIPT_EXTENSIONS.split(' ').any(|known| ending.eq_ignore_ascii_case(known)));
    is_named_so || bytes.starts_with(b"#!")
}

/// Rebuilds a file from its blob, given the size that it had in the work tree. Gives `None` if CRLF line endings do not
/// explain a difference in size.
pub fn as_checked_out(blob: Vec<u8>, size: u64) -> Option<Vec<u8>> {
    if blob.len() as u64 == size {
        return Some(blob);
    }
    Some(with_crlf(&blob)).filter(|converted| converted.len() as u64 == size)
}

/// The text with each LF replaced by CRLF.
pub fn with_crlf(text: &[u8]) -> Vec<u8> {
    text.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}

/// Merges ours, the base and theirs, in that order. Git does it, since it takes milliseconds over a rewritten
/// file on which a library without its shortcuts takes seconds.
fn merged_text(sides: [&FileContent; 3]) -> Result<Option<Vec<u8>>> {
    const NAMES: [&str; 3] = ["ours", "base", "theirs"];
    let folder = tempfile::tempdir()?;
    for (name, side) in NAMES.into_iter().zip(sides) {
        files::write_private(&folder.path().join(name), &side.bytes)?;
    }
    let mut merge = git::command(folder.path()).into_std();
    let merged = merge.current_dir(folder.path()).args(["merge-file", "--stdout", "--quiet"]).args(NAMES).output()?;
    Ok(merged.status.success().then_some(merged.stdout))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stray_bytes_do_not_make_a_file_binary() {
        let padded = [&b"rm -r data\n"[..], &[0; 500], &[1; 500]].concat();
        for (name, bytes, expected) in [
            ("run", &b"rm -r data # \0\n"[..], false),
            ("run", b"rm a\0", false),
            ("Makefile", &padded[..500], false),
            ("run.SH", &padded, false),
            ("run", &[b"#!/bin/sh\n", &padded[..]].concat(), false),
            ("latin-1.txt", b"\xe9t\xe9\n", false),
            ("empty", b"", false),
            ("utf-16.txt", b"\xff\xfea\0\n\0", false),
            ("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", true),
            ("a.out", &padded, true),
        ] {
            assert_eq!(is_binary(Path::new(name), bytes), expected, "{name}");
        }
    }

    #[test]
    fn line_endings_are_put_back_and_other_conversions_are_noticed() {
        let restored = |size| as_checked_out(b"a\nb\n".to_vec(), size);
        assert_eq!([4, 6, 900].map(restored), [Some(b"a\nb\n".to_vec()), Some(b"a\r\nb\r\n".to_vec()), None]);
    }
}
