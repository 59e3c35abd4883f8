//! Holds a JSON object as slices of its own text, so that an edit leaves every other byte alone.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A JSON object whose members can be read, set and removed. The rest of its text stays as it was, down to the spacing
/// and the spelling of numbers.
#[derive(Clone, Debug)]
pub struct Object<'a> {
    /// The text up to and including the opening brace, and the text from the closing brace on.
    braces: (&'a str, &'a str),
    members: Vec<Member<'a>>,
}

impl<'a> Object<'a> {
    /// Parses a JSON object. `None` if the text is not one, or if it repeats a key, since readers disagree on which of
    /// the two counts.
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::parse_with_list(text, None, 0..0).map(|(object, _)| object)
    }

    /// Parses an object as [`Self::parse`] does, and in the same pass splits the array in its member `list` into
    /// elements.
    ///
    /// `known`, unless empty, is the byte range of the first elements of that array, which are then neither read nor
    /// returned.
    pub fn parse_with_list(
        text: &'a str,
        list: Option<&str>,
        known: Range<usize>,
    ) -> Option<(Self, Option<Vec<&'a str>>)> {
        let Scanned { keys, elements } = scan(text, list, known)?;
        let offset = |part: &str| offset_in(text, part);
        let (open, close) = (text.find('{')? + 1, text.rfind('}')?);
        let mut members = Vec::with_capacity(keys.len());
        let mut start = open;
        for (index, key) in keys.iter().enumerate() {
            let end = match keys.get(index + 1) {
                Some(next) => text[..offset(next)].rfind(',')?,
                None => close,
            };
            let value = text[offset(key) + key.len()..end].trim_ascii_start().strip_prefix(':')?.trim_ascii();
            members.push(Member {
                name: string(key)?,
                before: text[start..offset(value)].into(),
                value: value.into(),
                after: &text[offset(value) + value.len()..end],
            });
            start = end + 1;
        }
        let mut names: Vec<&str> = members.iter().map(|member| &*member.name).collect();
        names.sort_unstable();
        if names.windows(2).any(|pair| pair[0] == pair[1]) {
            return None;
        }
        Some((Self { braces: (&text[..open], &text[close..]), members }, elements))
    }

    /// A member's value as JSON text. `null` counts as absent.
    pub fn raw(&self, name: &str) -> Option<&str> {
        let member = self.members.iter().find(|member| member.name == name)?;
        Some(&*member.value).filter(|value| *value != "null")
    }

    /// A member's value, if it is a string.
    pub fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        string(self.raw(name)?)
    }

    /// Sets a member to a value that is given as JSON. A new member goes last.
    pub fn set_raw(&mut self, name: &'static str, json: impl Into<Cow<'a, str>>) {
        match self.members.iter_mut().find(|member| member.name == name) {
            Some(member) => member.value = json.into(),
            None => {
                let before = format!("\"{name}\":").into();
                self.members.push(Member { name: name.into(), before, value: json.into(), after: "" });
            }
        }
    }

    /// Sets a member to a string.
    pub fn set_text(&mut self, name: &'static str, text: &str) {
        self.set_raw(name, serde_json::Value::from(text).to_string());
    }

    pub fn remove(&mut self, name: &str) {
        self.members.retain(|member| member.name != name);
    }

    /// The object's text as slices, in order, for a caller that need not copy them into one string.
    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        let members = self.members.iter().enumerate().flat_map(|(index, member)| {
            [if index == 0 { "" } else { "," }, &member.before, &member.value, member.after]
        });
        [self.braces.0].into_iter().chain(members).chain([self.braces.1])
    }

    pub fn to_json(&self) -> String {
        self.pieces().collect::<Vec<_>>().concat()
    }
}

/// The byte offset at which `part` begins in `text`. It has to be a slice of that very text.
pub fn offset_in(text: impl AsRef<[u8]>, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ref().as_ptr().addr()
}

/// The text in a JSON string, borrowed unless it has escapes.
pub fn string(json: &str) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

    serde_json::from_str(json).ok().map(|Text(text)| text)
}

/// One member of an [`Object`], as the slices of text between two commas.
#[derive(Clone, Debug)]
struct Member<'a> {
    name: Cow<'a, str>,
    /// The key and the colon, with the space around them.
    before: Cow<'a, str>,
    /// The value, as JSON.
    value: Cow<'a, str>,
    /// The space after the value.
    after: &'a str,
}

/// Checks that a text is one JSON object, and finds its keys and the elements of its member `list`. The elements that
/// `known` spans are skipped.
fn scan<'a>(text: &'a str, list: Option<&str>, known: Range<usize>) -> Option<Scanned<'a>> {
    // The parser is given a shorter text, in which the single element `[]` stands for all the known ones.
    let has_known = known.len() >= 2;
    let (short, bytes_left_out): (Cow<'_, str>, _) = if has_known {
        ([text.get(..known.start)?, "[]", text.get(known.end..)?].concat().into(), known.len() - 2)
    } else {
        (text.into(), 0)
    };
    let mut source = serde_json::Deserializer::from_str(&short);
    let Scanned { keys, elements } = source.deserialize_map(Scanner { list }).ok()?;
    source.end().ok()?;

    // Each slice of the shorter text is mapped back to the same bytes of the whole one.
    let in_text = |part: &&str| {
        let start = offset_in(&*short, part);
        let start = if start > known.start { start + bytes_left_out } else { start };
        &text[start..start + part.len()]
    };
    Some(Scanned {
        keys: keys.iter().map(in_text).collect(),
        elements: elements.map(|all| all.iter().skip(usize::from(has_known)).map(in_text).collect()),
    })
}

/// The serde visitor behind [`scan`], which passes over every value but that of the member `list`.
struct Scanner<'n> {
    list: Option<&'n str>,
}

/// What [`scan`] finds, as slices of JSON. The keys still have their quotes.
#[derive(Default)]
struct Scanned<'a> {
    keys: Vec<&'a str>,
    elements: Option<Vec<&'a str>>,
}

impl<'a> Visitor<'a> for Scanner<'_> {
    type Value = Scanned<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Scanned<'a>, A::Error> {
        let mut scanned = Scanned::default();
        while let Some(key) = members.next_key::<&RawValue>()? {
            scanned.keys.push(key.get());
            if self.list.is_some() && string(key.get()).as_deref() == self.list {
                let elements: Vec<&RawValue> = members.next_value()?;
                scanned.elements = Some(elements.into_iter().map(RawValue::get).collect());
            } else {
                members.next_value::<serde::de::IgnoredAny>()?;
            }
        }
        Ok(scanned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_spacing_and_the_spelling_of_numbers() {
        let mut object = Object::parse(" { \"a\" : 1.50 ,\n\"b\":\"x,}\", \"c\":[ 1e3 ] }\n").unwrap();
        object.set_text("b", "\"y\"");
        assert_eq!(object.to_json(), " { \"a\" : 1.50 ,\n\"b\":\"\\\"y\\\"\", \"c\":[ 1e3 ] }\n");
        object.remove("c");
        object.set_raw("d", "true");
        assert_eq!(object.to_json(), " { \"a\" : 1.50 ,\n\"b\":\"\\\"y\\\"\",\"d\":true}\n");
    }

    #[test]
    fn refuses_what_readers_could_disagree_on() {
        for text in [r#"{"a":1,"\u0061":2}"#, "[1]", "{} {}", r#"{"a":}"#] {
            assert!(Object::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn nesting_of_any_depth_needs_no_stack() {
        let deep = format!("{{\"a\":{}{}}}", "[".repeat(1_000_000), "]".repeat(1_000_000));
        assert_eq!(Object::parse(&deep).unwrap().to_json(), deep);
    }
}
