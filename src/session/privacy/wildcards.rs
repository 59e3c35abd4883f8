//! What a shell would make of words with wildcards, as far as that can be learnt in a moment.

use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::platform::files::typed_path;
use crate::routing::deny::has_wildcard;

/// A call waits for the walk, and `/*/*/*/*` would cover the whole disk.
const MOST_ENTRIES_READ: usize = 5_000;

/// One allowance for all the words of a tool call.
#[derive(Default)]
pub struct Expansion {
    entries_read: usize,
}

impl Expansion {
    pub fn of(&mut self, folder: &Path, word: &str) -> Vec<PathBuf> {
        let first_wildcard = word.find(['*', '?', '[']).unwrap_or(word.len());
        let (plain, rest) = word.split_at(word[..first_wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let mut found = vec![typed_path(folder, plain)];
        for name in rest.replace("**", "*").split('/').filter(|name| !name.is_empty()) {
            found = match Pattern::new(name) {
                Ok(pattern) if has_wildcard(name) => self.matches_in(&found, &pattern),
                _ => found.iter().map(|folder| folder.join(name)).filter(|path| path.exists()).collect(),
            };
        }
        found
    }

    fn matches_in(&mut self, folders: &[PathBuf], pattern: &Pattern) -> Vec<PathBuf> {
        let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let entries: Vec<_> = entries.take(MOST_ENTRIES_READ - self.entries_read).map(|entry| entry.path()).collect();
        self.entries_read += entries.len();
        let matches = |path: &PathBuf| path.file_name().is_some_and(|name| pattern.matches(&name.to_string_lossy()));
        entries.into_iter().filter(matches).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::files;

    #[test]
    fn a_walk_ends_with_its_allowance_even_in_a_loop_of_links() {
        let root = tempfile::tempdir().unwrap();
        (0..10).for_each(|name| files::create_link(".".as_ref(), &root.path().join(name.to_string())).unwrap());
        let mut expansion = Expansion::default();
        assert_eq!(expansion.of(root.path(), "1/[2]/4"), [root.path().join("1/2/4")]);
        assert!(expansion.of(root.path(), &"*/".repeat(20)).is_empty());
        assert_eq!(expansion.entries_read, MOST_ENTRIES_READ);
    }
}
