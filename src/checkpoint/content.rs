//! What a file holds, and whether the judge can read it. Pure.

use std::hash::{Hash, Hasher};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::platform::files::{Attributes, Owner};

/// As much of a file as is needed to tell whether it is binary.
pub const SAMPLE: usize = 64 << 10;
/// An interpreter may run one of these whatever else it holds.
const SCRIPTS: &str = "bash bat cjs cmd fish js jsx ksh lua mjs mk php pl ps1 py r rb sh sql tcl ts tsx zsh";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    File,
    Link,
}

/// What a file or a link holds. Two are equal if their kind, mode and bytes are: a change of owner alone is no edit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileContent {
    pub kind: Kind,
    /// The bits of permission. A link has none.
    pub mode: u32,
    /// The file's bytes, or where the link leads. They are stored apart, once for all checkpoints.
    #[serde(skip)]
    pub bytes: Vec<u8>,
    /// The file's owner. Where it is not known, a restore keeps that of the file which it replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// The file's extended attributes. A snapshot does not read them, so they are known only of what a restore replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Attributes>,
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

/// What lies at a path. A folder counts as nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    Absent,
    Known(FileContent),
    /// Such a path is named, and never written or deleted.
    Unknown,
}

impl FileState {
    pub fn known(&self) -> Option<&FileContent> {
        match self {
            Self::Known(content) => Some(content),
            Self::Absent | Self::Unknown => None,
        }
    }
}

impl FileContent {
    pub fn new(kind: Kind, mode: u32, bytes: Vec<u8>) -> Self {
        Self { kind, mode, bytes, owner: None, attributes: None }
    }

    /// Tells these bytes from any others, wherever they lie.
    pub fn digest(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.bytes)
    }

    pub fn is_program(&self) -> bool {
        self.mode & 0o100 != 0
    }

    /// The content as UTF-8, if a byte order mark says that it is UTF-16.
    pub fn decoded(&self) -> Self {
        match encoding_rs::Encoding::for_bom(&self.bytes) {
            Some((encoding, _)) if encoding != encoding_rs::UTF_8 => {
                Self::new(self.kind, self.mode, encoding.decode(&self.bytes).0.into_owned().into_bytes())
            }
            _ => self.clone(),
        }
    }
}

/// Git takes one NUL for proof, which would let a script pass unread. Here a tenth of the file has to be noise,
/// and lines of text stay text however many NULs follow them.
pub fn is_binary(path: &Path, bytes: &[u8]) -> bool {
    if is_script(path, bytes) || encoding_rs::Encoding::for_bom(bytes).is_some() {
        return false;
    }
    let sample = &bytes[..bytes.len().min(SAMPLE)];
    let controls = sample.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    let invalid: usize = sample.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let noise = controls + invalid;
    let Some(first_nul) = memchr::memchr(0, sample) else { return false };
    let has_only_nuls = noise == memchr::memchr_iter(0, sample).count();
    let is_padded_text = has_only_nuls && (noise == 1 || sample[..first_nul].contains(&b'\n'));
    !is_padded_text && noise * 10 > sample.len()
}

pub fn is_script(path: &Path, bytes: &[u8]) -> bool {
    let is_named_so =
        path.extension().is_some_and(|ending| SCRIPTS.split(' ').any(|known| ending.eq_ignore_ascii_case(known)));
    is_named_so || bytes.starts_with(b"#!")
}

/// A blob as it lay in the work tree, where it had this size. `None` if the difference is more than line endings.
pub fn as_checked_out(blob: Vec<u8>, size: u64) -> Option<Vec<u8>> {
    if blob.len() as u64 == size {
        return Some(blob);
    }
    Some(with_crlf(&blob)).filter(|converted| converted.len() as u64 == size)
}

pub fn with_crlf(text: &[u8]) -> Vec<u8> {
    text.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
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
