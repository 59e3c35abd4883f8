//! Changing a key in a TOML file that a person keeps, and nothing else in it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::de::{DeserializeOwned, IgnoredAny};
use toml_edit::{Array, Decor, DocumentMut, Item, Key, RawString, Table, TableLike, Value};

use super::files::{self, RealPath};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct TomlFile {
    path: PathBuf,
    document: DocumentMut,
    has_mark: bool,
    has_crlf: bool,
    /// Comments that lost their place. They go at the end.
    orphans: String,
}

impl TomlFile {
    /// A file that is not there is empty.
    pub fn open(path: &Path) -> Result<Self> {
        // A file that is a link stays one.
        let path = path.real_path().unwrap_or_else(|_| path.to_owned());
        if !path.exists() {
            return Self::parse(path, "");
        }
        let text = files::read_text(&path)?;
        let has_mark = files::read(&path)?.starts_with(BYTE_ORDER_MARK.as_bytes());
        Ok(Self { has_mark, ..Self::parse(path, &text)? })
    }

    fn parse(path: PathBuf, text: &str) -> Result<Self> {
        files::parse_toml::<IgnoredAny>(text, &path)?;
        let document = text.replace("\r\n", "\n").parse().ok().context("it is not TOML")?;
        Ok(Self { path, document, has_mark: false, has_crlf: text.contains("\r\n"), orphans: String::new() })
    }

    pub fn get(&self, key: &str) -> Result<Option<&Item>> {
        Ok(parts_of(key)?.iter().try_fold(self.document.as_item(), |item, part| item.get(part.get())))
    }

    pub fn set(&mut self, key: &str, mut value: Value) -> Result<()> {
        let (table, name) = table_for(&mut self.document, key)?;
        match table.get_mut(name.get()).and_then(Item::as_value_mut) {
            Some(Value::Array(old))
                if let Some(edited) = value.as_array().and_then(|new| edited_in_place(old, new)) =>
            {
                *old = edited
            }
            Some(old) => {
                self.orphans += &comments_within(old);
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(table.insert(name.get(), value.into())),
        }
        Ok(())
    }

    /// False if it was not set.
    pub fn unset(&mut self, key: &str) -> Result<bool> {
        if self.get(key)?.is_none() {
            return Ok(false);
        }
        if let Some(document) = self.without_the_line_of(key) {
            self.document = document;
            return Ok(true);
        }
        let (table, name) = table_for(&mut self.document, key)?;
        self.orphans.extend(table.key(name.get()).map(|key| comments_around(key.leaf_decor())));
        if let Some(Item::Value(value)) = table.remove(name.get()) {
            self.orphans += &(comments_within(&value) + &comments_around(value.decor()));
        }
        Ok(true)
    }

    /// The document without a key that begins its own line, and with every comment where it was.
    fn without_the_line_of(&self, key: &str) -> Option<DocumentMut> {
        let text = self.document.to_string();
        let parsed = toml_edit::Document::parse(&*text).ok()?;
        let item = parts_of(key).ok()?.iter().try_fold(parsed.as_item(), |item, part| item.get(part.get()))?;
        let value = item.as_value()?.span()?;
        let start = text[..value.start].rfind('\n').map_or(0, |end| end + 1);
        if text[start..value.start].contains(['{', ',']) {
            return None;
        }
        let within = comments_within(self.get(key).ok()??.as_value()?);
        let rest = text[value.end..].trim_start_matches([' ', '\t']);
        format!("{}{within}{}", &text[..start], rest.strip_prefix('\n').unwrap_or(rest)).parse().ok()
    }

    /// Whether it would now be read as a `T`.
    pub fn check<T: DeserializeOwned>(&self) -> Result<()> {
        files::parse_toml::<T>(&self.text(), &self.path).map(drop)
    }

    /// Writes it in one step, if it is a `T`. A new file is for its owner alone, and an old one keeps its mode.
    pub fn save<T: DeserializeOwned>(&self) -> Result<()> {
        self.check::<T>()?;
        let mode = self.path.metadata().map(|metadata| files::mode(&metadata));
        files::write_private(
            &self.path,
            format!("{}{}", if self.has_mark { BYTE_ORDER_MARK } else { "" }, self.text()),
        )?;
        if let Ok(mode) = mode {
            files::set_mode(&self.path, mode)?;
        }
        Ok(())
    }

    fn text(&self) -> String {
        let text = self.document.to_string() + &self.orphans;
        if self.has_crlf { text.replace('\n', "\r\n") } else { text }
    }
}

fn parts_of(key: &str) -> Result<Vec<Key>> {
    Key::parse(key.trim()).map_err(|_| anyhow!("{key:?} is not a key; write one such as verify.judge"))
}

/// The table that holds a key, made if need be, and the key's last part.
fn table_for<'a>(document: &'a mut DocumentMut, key: &str) -> Result<(&'a mut dyn TableLike, Key)> {
    let mut parts = parts_of(key)?;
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

/// The old list with the new one's items, each that stays on its line and beside its comment. `None` if their order has changed.
fn edited_in_place(old: &Array, new: &Array) -> Option<Array> {
    let plain = |value: &Value| value.clone().decorated("", "").to_string().parse::<toml::Value>().ok();
    let before = |value: &Value| value.decor().prefix().and_then(RawString::as_str).unwrap_or_default().to_owned();
    let mut wanted = new.iter().peekable();
    let mut list = old.clone();
    list.clear();
    // A comment after an item is kept in front of the next one, or else at the list's end.
    let mut comments = String::new();
    for item in old {
        if wanted.next_if(|next| plain(next) == plain(item)).is_some() {
            let mut item = item.clone();
            let space = if list.is_empty() && !before(&item).contains('\n') { String::new() } else { before(&item) };
            item.decor_mut().set_prefix(std::mem::take(&mut comments) + &space);
            list.push_formatted(item);
        } else if new.iter().any(|other| plain(other) == plain(item)) {
            return None;
        } else {
            comments += before(item).rsplit_once('\n').unwrap_or_default().0;
            comments += comments_around(&Decor::new("", item.decor().suffix()?.clone())).trim_end();
        }
    }
    let last = old.iter().last().map(before).unwrap_or_default();
    let ending = old.trailing().as_str().unwrap_or_default();
    let (end_comment, end) = ending.split_at(ending.rfind('\n').unwrap_or(0));
    comments += end_comment;
    for added in wanted {
        let space = match last.rfind('\n') {
            Some(line) => &last[line..],
            None if !comments.is_empty() => "\n",
            None if list.is_empty() => "",
            None => " ",
        };
        list.push_formatted(added.clone().decorated(std::mem::take(&mut comments) + space, ""));
    }
    let line_end = if comments.is_empty() || end.contains('\n') { "" } else { "\n" };
    list.set_trailing(comments + line_end + end);
    Some(list)
}

fn comments_within(value: &Value) -> String {
    let Value::Array(list) = value else { return String::new() };
    list.iter().map(|item| comments_around(item.decor())).chain([comments_in(list.trailing())]).collect()
}

fn comments_around(decor: &Decor) -> String {
    decor.prefix().into_iter().chain(decor.suffix()).map(comments_in).collect()
}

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
                None => drop(file.unset(key).unwrap()),
            }
            assert_eq!(file.text(), after);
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
}
