//! Changes one key in a TOML file that a person keeps, and leaves the rest as it was: comments, layout, line endings
//! and permissions.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::de::{DeserializeOwned, IgnoredAny};
use toml_edit::{Array, Decor, DocumentMut, Item, Key, RawString, Table, TableLike, Value};

use super::files::{self, RealPath};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A TOML file that is being edited in memory. Nothing is written until [`Self::save`]. Keys are dotted, as in
/// `verify.judge`.
pub struct TomlFile {
    path: PathBuf,
    document: DocumentMut,
    has_byte_order_mark: bool,
    /// Whether the file has Windows line endings, which `document` never does.
    has_crlf: bool,
    /// The comments that lost their place in an edit. They are written at the end of the file.
    displaced_comments: String,
}

impl TomlFile {
    /// Reads a file for editing. A file that is not there counts as empty.
    pub fn open(path: &Path) -> Result<Self> {
        // Saving replaces the file, so a link is followed first in order to stay a link, even if it leads nowhere yet.
        let missing_target = |_| path.read_link().map(|target| path.with_file_name(target));
        let path = path.real_path().or_else(missing_target).unwrap_or_else(|_| path.to_owned());
        if !path.exists() {
            return Self::parse(path, "");
        }
        let text = files::read_text(&path)?;
        let has_byte_order_mark = files::read(&path)?.starts_with(BYTE_ORDER_MARK.as_bytes());
        Ok(Self { has_byte_order_mark, ..Self::parse(path, &text)? })
    }

    fn parse(path: PathBuf, text: &str) -> Result<Self> {
        files::parse_toml::<IgnoredAny>(text, &path)?;
        let document = text.replace("\r\n", "\n").parse().ok().context("it is not TOML")?;
        Ok(Self {
            path,
            document,
            has_byte_order_mark: false,
            has_crlf: text.contains("\r\n"),
            displaced_comments: String::new(),
        })
    }

    /// Returns what a key is set to, if anything. It is an error if `key` is not well formed.
    pub fn get(&self, key: &str) -> Result<Option<&Item>> {
        find(self.document.as_item(), key)
    }

    /// Sets a key, and makes the tables above it if need be. A list is edited in place where it can be, so that its
    /// items keep their comments.
    pub fn set(&mut self, key: &str, mut value: Value) -> Result<()> {
        let (table, name) = table_for(&mut self.document, key)?;
        match table.get_mut(name.get()).and_then(Item::as_value_mut) {
            Some(Value::Array(old))
                if let Some(edited) = value.as_array().and_then(|new| edited_in_place(old, new)) =>
            {
                *old = edited
            }
            Some(old) => {
                self.displaced_comments += &comments_within(old);
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => {
                table.insert(name.get(), value.into());
            }
        }
        Ok(())
    }

    /// Removes a key but keeps its comments. Returns whether it was set.
    pub fn unset(&mut self, key: &str) -> Result<bool> {
        if self.get(key)?.is_none() {
            return Ok(false);
        }
        if let Some(document) = self.without_line_of(key) {
            self.document = document;
            return Ok(true);
        }
        let (table, name) = table_for(&mut self.document, key)?;
        if let Some(key) = table.key(name.get()) {
            self.displaced_comments += &comments_around(key.leaf_decor());
        }
        if let Some(Item::Value(value)) = table.remove(name.get()) {
            self.displaced_comments += &(comments_within(&value) + &comments_around(value.decor()));
        }
        Ok(true)
    }

    /// Returns the document with the text `key = value` cut out, which leaves every comment where it was. `None` if the
    /// key cannot be cut out like that, as when it is in an inline table.
    fn without_line_of(&self, key: &str) -> Option<DocumentMut> {
        let text = self.document.to_string();
        let parsed = toml_edit::Document::parse(&*text).ok()?;
        let span = find(parsed.as_item(), key).ok()??.as_value()?.span()?;
        let line_start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
        let is_in_inline_table = text[line_start..span.start].contains(['{', ',']);
        if is_in_inline_table {
            return None;
        }
        let within = comments_within(self.get(key).ok()??.as_value()?);
        let rest = text[span.end..].trim_start_matches([' ', '\t']);
        format!("{}{within}{}", &text[..line_start], rest.strip_prefix('\n').unwrap_or(rest)).parse().ok()
    }

    /// Fails unless the edited text can be read as a `T`.
    pub fn check<T: DeserializeOwned>(&self) -> Result<()> {
        files::parse_toml::<T>(&self.text(), &self.path).map(drop)
    }

    /// Writes the file in one step, provided that it can be read as a `T`. A new file is for its owner alone, and an
    /// old one keeps its mode.
    pub fn save<T: DeserializeOwned>(&self) -> Result<()> {
        self.check::<T>()?;
        let mode = self.path.metadata().map(|metadata| files::mode(&metadata));
        let mark = if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" };
        files::write_private(&self.path, format!("{mark}{}", self.text()))?;
        if let Ok(mode) = mode {
            files::set_mode(&self.path, mode)?;
        }
        Ok(())
    }

    fn text(&self) -> String {
        let text = self.document.to_string() + &self.displaced_comments;
        if self.has_crlf { text.replace('\n', "\r\n") } else { text }
    }
}

/// Looks up a dotted key under `root`.
fn find<'a>(root: &'a Item, key: &str) -> Result<Option<&'a Item>> {
    Ok(key_parts(key)?.iter().try_fold(root, |item, part| item.get(part.get())))
}

fn key_parts(key: &str) -> Result<Vec<Key>> {
    Key::parse(key.trim()).map_err(|_| anyhow!("{key:?} is not a key; write one such as verify.judge"))
}

/// Returns the table that holds a key, which is made if need be, and the key's last part.
fn table_for<'a>(document: &'a mut DocumentMut, key: &str) -> Result<(&'a mut dyn TableLike, Key)> {
    let mut parts = key_parts(key)?;
    let name = parts.pop().context("a key cannot be empty")?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for part in parts {
        let mut new = Table::new();
        new.set_implicit(true);
        let inner = table.entry(part.get()).or_insert(new.into()).as_table_like_mut();
        table = inner.with_context(|| format!("{} is not a table", part.get()))?;
    }
    Ok((table, name))
}

/// Edits the `old` list to hold the items of `new`. Each item that stays keeps its line and its comment. `None` unless
/// the items that stay are in their old order, and come before all the added ones.
fn edited_in_place(old: &Array, new: &Array) -> Option<Array> {
    let mut wanted = new.iter().peekable();
    let mut list = old.clone();
    list.clear();
    // A comment after an item is stored in front of the next item, or else at the list's end. These are the comments
    // that still wait for such a place.
    let mut comments = String::new();

    // Keep the old items that are still wanted, and collect the comments of the others.
    for item in old {
        let prefix = prefix_of(item);
        if wanted.next_if(|next| is_same_value(next, item)).is_some() {
            let opens_the_list = list.is_empty() && !prefix.contains('\n');
            let space = if opens_the_list { "" } else { prefix };
            let mut item = item.clone();
            item.decor_mut().set_prefix(std::mem::take(&mut comments) + space);
            list.push_formatted(item);
        } else if new.iter().any(|other| is_same_value(other, item)) {
            return None;
        } else {
            let (earlier_lines, _indent) = prefix.rsplit_once('\n').unwrap_or_default();
            comments += earlier_lines;
            comments += comments_in(item.decor().suffix()?).trim_end();
        }
    }
    let trailing = old.trailing().as_str().unwrap_or_default();
    let (last_comment, before_bracket) = trailing.split_at(trailing.rfind('\n').unwrap_or(0));
    comments += last_comment;

    // Append the new items, laid out as the last old item was.
    let last_prefix = old.iter().last().map(prefix_of).unwrap_or_default();
    for added in wanted {
        let space = match last_prefix.rfind('\n') {
            Some(line_break) => &last_prefix[line_break..],
            None if !comments.is_empty() => "\n",
            None if list.is_empty() => "",
            None => " ",
        };
        list.push_formatted(added.clone().decorated(std::mem::take(&mut comments) + space, ""));
    }
    let line_end = if comments.is_empty() || before_bracket.contains('\n') { "" } else { "\n" };
    list.set_trailing(comments + line_end + before_bracket);
    Some(list)
}

/// Whether two values mean the same, however they are quoted or spaced.
fn is_same_value(one: &Value, other: &Value) -> bool {
    let plain = |value: &Value| value.clone().decorated("", "").to_string().parse::<toml::Value>().ok();
    plain(one) == plain(other)
}

/// The whitespace and comments in front of a value.
fn prefix_of(value: &Value) -> &str {
    value.decor().prefix().and_then(RawString::as_str).unwrap_or_default()
}

/// The comments between the brackets of a list, one to a line. Any other value has none.
fn comments_within(value: &Value) -> String {
    let Value::Array(list) = value else { return String::new() };
    list.iter().map(|item| comments_around(item.decor())).chain([comments_in(list.trailing())]).collect()
}

/// The comments before and after a key or a value, one to a line.
fn comments_around(decor: &Decor) -> String {
    decor.prefix().into_iter().chain(decor.suffix()).map(comments_in).collect()
}

/// The comments in a stretch of whitespace and comments, one to a line.
fn comments_in(space: &RawString) -> String {
    let lines = space.as_str().unwrap_or_default().lines();
    lines.filter_map(|line| Some(format!("{}\n", &line[line.find('#')?..]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_line_endings_and_other_keys_stay() {
        for (before, key, value, after) in [
            ("", "a.b", Some("x"), "[a]\nb = \"x\"\n"),
            ("", "a.\"b.c\".d", Some("x"), "[a.\"b.c\"]\nd = \"x\"\n"),
            ("# 1\r\n[a]\r\nb = 'y' # 2\r\n", "a.b", Some("x"), "# 1\r\n[a]\r\nb = \"x\" # 2\r\n"),
            ("a.c = false\n", "a.b", Some("x"), "a.c = false\na.b = \"x\"\n"),
            ("[a]\n# 1\nb = [\n'echo #no', # 2\n] # 3\n", "a.b", None, "[a]\n# 1\n# 2\n# 3\n"),
            ("# 1\na.b = []\nc.d = 'm'\n", "a.b", None, "# 1\nc.d = 'm'\n"),
            ("c.d = 'm'\n", "a.b", None, "c.d = 'm'\n"),
        ] {
            let mut file = TomlFile::parse("file".into(), before).unwrap();
            match value {
                Some(value) => file.set(key, value.into()).unwrap(),
                None => {
                    file.unset(key).unwrap();
                }
            }
            assert_eq!(file.text(), after, "{key} in {before:?}");
        }
    }

    #[test]
    fn an_edit_leaves_a_lists_other_lines_and_each_comment_where_they_were() {
        let before = "# top\nlist = [\n  'a', # first\n  'b', # second\n] # end\n# about\nx = 1 # why\n[t]\n";
        let edited = |edit: &dyn Fn(&mut TomlFile)| {
            let mut file = TomlFile::parse(PathBuf::new(), before).unwrap();
            edit(&mut file);
            file.text()
        };
        let with = |items: &[&str]| edited(&|file| file.set("list", items.iter().copied().collect()).unwrap());
        assert_eq!(with(&["a", "b", "c"]), before.replace("second\n", "second\n  \"c\",\n"));
        assert_eq!(with(&["a"]), before.replace("\n  'b',", ""));
        assert_eq!(edited(&|file| assert!(file.unset("x").unwrap())), before.replace("x = 1 ", ""));
    }

    #[test]
    fn a_link_stays_a_link_though_its_target_is_yet_to_be_written() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        files::create_link("target".as_ref(), &link).unwrap();
        let mut file = TomlFile::open(&link).unwrap();
        file.set("a", 1.into()).unwrap();
        file.save::<IgnoredAny>().unwrap();
        assert!(link.is_symlink());
        assert_eq!(files::read_text(&link).unwrap(), "a = 1\n");
    }
}
