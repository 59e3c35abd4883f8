//! What a file holds, and whether the judge can read it. Pure.

use std::path::Path;

use serde::{Deserialize, Serialize};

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

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileContent {
    pub kind: Kind,
    /// The bits of permission. A link has none.
    pub mode: u32,
    /// For a link, where it leads. They are stored apart, once for all checkpoints.
    #[serde(skip)]
    pub bytes: Vec<u8>,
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

    /// This state, with the change from `base` to `changed` made to it too. `None` if the two do not merge cleanly.
    pub fn merged(&self, base: &Self, changed: &Self) -> Option<Self> {
        if self == base || self == changed {
            return Some(changed.clone());
        }
        let [ours, base, theirs] = [self.known()?, base.known()?, changed.known()?];
        let is_text = |content: &FileContent| content.kind == Kind::File && !content.bytes.contains(&0);
        let bytes = if ours.bytes == base.bytes && ours.kind == base.kind && base.kind == theirs.kind {
            theirs.bytes.clone()
        } else if [ours, base, theirs].into_iter().all(is_text) {
            diffy::merge_bytes(&base.bytes, &ours.bytes, &theirs.bytes).ok()?
        } else {
            return None;
        };
        Some(Self::Known(FileContent {
            kind: ours.kind,
            mode: if ours.mode == base.mode { theirs.mode } else { ours.mode },
            bytes,
        }))
    }
}

impl FileContent {
    pub fn is_program(&self) -> bool {
        self.mode & 0o100 != 0
    }

    /// As UTF-8, if a byte order mark says that it is UTF-16.
    pub fn decoded(&self) -> Self {
        match encoding_rs::Encoding::for_bom(&self.bytes) {
            Some((encoding, _)) if encoding != encoding_rs::UTF_8 => {
                Self { bytes: encoding.decode(&self.bytes).0.into_owned().into_bytes(), ..*self }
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

/// A blob as it lay in the work tree, where it had this size. `None` if a filter, such as LFS, made another thing of it.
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
