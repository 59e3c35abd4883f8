//! Reads the lines of a thread's files as one stream. Logs reach gigabytes, and grow while they are read.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::finder::is_compressed;
use crate::platform::files;

/// The most bytes of a line that are kept. A longer line holds an image or a tool's output; its start fails to parse,
/// and so it is passed over.
const LINE_LIMIT: u64 = 8 << 20;

/// A position in a thread's log files, from which lines are read in order.
#[derive(Default)]
pub(super) struct LogLines {
    files: Vec<PathBuf>,
    /// The index of the file that is being read.
    current: usize,
    /// How many bytes of the current file have been read, after decompression.
    offset: u64,
    /// The open file. It is closed at the end of the stream, so that a thread that is followed holds no file open.
    reader: Option<Box<dyn BufRead + Send>>,
    /// Whether some file could not be read to its end.
    pub has_failed: bool,
    /// Whether a file was found to end in the middle of a line, at any time.
    pub ends_torn: bool,
}

impl LogLines {
    /// Takes the list of the thread's files as it is now, and adds those past the ones that are already known.
    pub fn extend_to(&mut self, files: Vec<PathBuf>) {
        self.files.extend(files.into_iter().skip(self.files.len()));
    }

    /// Skips ahead until at most this many bytes are left to read. Returns whether anything was skipped.
    pub fn keep_last(&mut self, mut bytes: u64) -> bool {
        for (place, file) in self.files.iter().enumerate().skip(self.current).rev() {
            let length = file.metadata().map_or(0, |metadata| metadata.len());
            let unread = length.saturating_sub(if place == self.current { self.offset } else { 0 });
            if is_compressed(file) {
                // A compressed file is skipped whole: it has no tail to seek to, and has not been written for days.
                (self.current, self.offset) = (place + 1, 0);
            } else if unread > bytes {
                (self.current, self.offset) = (place, length - bytes);
            } else {
                bytes -= unread;
                continue;
            }
            self.reader = None;
            return true;
        }
        false
    }

    /// Reads the next line into `line`. Returns false at the end of the stream, from where a later call goes on.
    pub fn read(&mut self, line: &mut Vec<u8>) -> bool {
        loop {
            match self.read_from_current(line) {
                Ok(true) => return true,
                Ok(false) => {}
                // A log that is followed is read again and again, so only its first failure is logged.
                Err(_) if self.has_failed => {}
                Err(error) => {
                    tracing::warn!("cannot read a log of Codex's: {error}");
                    self.has_failed = true;
                }
            }
            self.reader = None;
            if self.current + 1 >= self.files.len() {
                return false;
            }
            (self.current, self.offset) = (self.current + 1, 0);
        }
    }

    /// Reads the next line of the current file. Returns false if it has no whole line left.
    fn read_from_current(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        let Some(file) = self.files.get(self.current) else { return Ok(false) };
        let reader = match &mut self.reader {
            Some(reader) => reader,
            closed => closed.insert(open_at(file, self.offset)?),
        };
        line.clear();
        let mut length = reader.take(LINE_LIMIT).read_until(b'\n', line)?;
        if !line.ends_with(b"\n") {
            if length as u64 == LINE_LIMIT {
                length += reader.skip_until(b'\n')?;
            } else if serde_json::from_slice::<IgnoredAny>(line).is_err() {
                // A line that is still being written is left for the next read.
                self.ends_torn |= is_torn(line);
                return Ok(false);
            }
        }
        self.offset += length as u64;
        Ok(true)
    }
}

/// Whether a line that is no JSON was left unfinished by Codex. The other reasons are that it is blank, or that we cut
/// it at [`LINE_LIMIT`].
pub(super) fn is_torn(unparsable: &[u8]) -> bool {
    !unparsable.trim_ascii().is_empty() && (unparsable.len() as u64) < LINE_LIMIT
}

fn open_at(path: &Path, offset: u64) -> io::Result<Box<dyn BufRead + Send>> {
    let mut file = files::open(path).map_err(io::Error::other)?;
    if is_compressed(path) {
        let mut reader = BufReader::new(zstd::Decoder::new(file)?);
        io::copy(&mut reader.by_ref().take(offset), &mut io::sink())?;
        return Ok(Box::new(reader));
    }
    file.seek(SeekFrom::Start(offset))?;
    Ok(Box::new(BufReader::with_capacity(64 << 10, file)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rest(lines: &mut LogLines) -> String {
        let (mut line, mut all) = (Vec::new(), String::new());
        while lines.read(&mut line) {
            all += str::from_utf8(&line).unwrap();
        }
        all
    }

    #[test]
    fn half_a_line_waits_a_later_file_follows_and_a_bound_spans_files() {
        let folder = tempfile::tempdir().unwrap();
        let files = ["first", "second"].map(|name| folder.path().join(name));
        std::fs::write(&files[0], "[1]\n[2").unwrap();
        let mut lines = LogLines::default();
        lines.extend_to(files[..1].into());
        assert_eq!(rest(&mut lines), "[1]\n");

        std::fs::write(&files[0], "[1]\n[2]\n").unwrap();
        std::fs::write(&files[1], "[3]\n").unwrap();
        lines.extend_to(files.to_vec());
        assert!(!lines.keep_last(8));
        assert_eq!(rest(&mut lines), "[2]\n[3]\n");

        let mut lines = LogLines::default();
        lines.extend_to(files.to_vec());
        assert!(lines.keep_last(8));
        assert_eq!(rest(&mut lines), "[2]\n[3]\n");
        assert!(!lines.has_failed);
    }
}
