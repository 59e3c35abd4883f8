//! Making changes to the text of `config.toml`, and to nothing else in it.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, TableLike, Value};

use super::settings::Change;

impl Change {
    fn parts(&self) -> (&'static str, Option<Value>) {
        match self {
            Self::Pairs(pairs) => ("pairs", pairs.as_ref().map(|pairs| Array::from_iter(pairs).into())),
            Self::Baseline(pair) => ("baseline", pair.as_ref().map(Value::from)),
        }
    }

    pub fn description(&self) -> String {
        match self.parts() {
            (key, Some(value)) => format!("set routing.{key} = {value}"),
            (key, None) => format!("remove routing.{key}, for the default"),
        }
    }
}

pub fn edited(text: &str, changes: &[Change]) -> Result<String> {
    let mut document: DocumentMut = text.replace("\r\n", "\n").parse().ok().context("it is not TOML")?;
    let mut orphans = String::new();
    for change in changes {
        let routing = document.entry("routing").or_insert_with(toml_edit::table);
        let routing = routing.as_table_like_mut().context("routing is not a table")?;
        let (key, value) = change.parts();
        match (routing.get_mut(key).and_then(Item::as_value_mut), value) {
            (Some(old), Some(mut new)) => {
                orphans += &comments_within(old);
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            (None, Some(new)) => drop(routing.insert(key, new.into())),
            (_, None) => orphans += &remove(routing, key),
        }
    }
    let text_after = document.to_string() + &orphans;
    Ok(if text.contains("\r\n") { text_after.replace('\n', "\r\n") } else { text_after })
}

/// Returns the comments that went with the key.
fn remove(table: &mut dyn TableLike, key: &str) -> String {
    let above = table.key(key).and_then(|key| key.leaf_decor().prefix()?.as_str()).map(comments_in);
    let removed = table.remove(key).and_then(|item| item.into_value().ok());
    above.unwrap_or_default() + &removed.map_or_else(String::new, |value| comments_in(&value.to_string()))
}

fn comments_within(value: &Value) -> String {
    comments_in(&value.clone().decorated("", "").to_string())
}

/// No pair has a `#` in it, so the first in a line begins a comment.
fn comments_in(text: &str) -> String {
    text.lines().filter_map(|line| Some(format!("{}\n", &line[line.find('#')?..]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_line_endings_and_other_keys_stay() {
        let set = || Change::Baseline(Some("host".into()));
        for (before, change, after) in [
            ("", set(), "[routing]\nbaseline = \"host\"\n"),
            (
                "# a\r\n[routing]\r\nbaseline = 'x/low' # b\r\n",
                set(),
                "# a\r\n[routing]\r\nbaseline = \"host\" # b\r\n",
            ),
            ("routing.subagents = false\n", set(), "routing.subagents = false\nrouting.baseline = \"host\"\n"),
            ("[routing]\n# a\npairs = [\n'x/low', # b\n] # c\n", Change::Pairs(None), "[routing]\n# a\n# b\n# c\n"),
            ("# a\nrouting.pairs = []\njev.model = 'm'\n", Change::Pairs(None), "jev.model = 'm'\n# a\n"),
        ] {
            assert_eq!(edited(before, &[change]).unwrap(), after);
        }
    }
}
