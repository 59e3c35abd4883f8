//! A JSON object seen as stretches of its own text, so that an edit leaves every other byte alone.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Clone, Debug)]
pub struct Object<'a> {
    /// Up to and with the opening brace, and from the closing one on.
    braces: (&'a str, &'a str),
    members: Vec<Member<'a>>,
}

#[derive(Clone, Debug)]
struct Member<'a> {
    name: Cow<'a, str>,
    /// The key and the colon, with the space around them.
    before: Cow<'a, str>,
    value: Cow<'a, str>,
    after: &'a str,
}

impl<'a> Object<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::parse_with_list(text, None, 0..0).map(|(object, _)| object)
    }

    /// Also splits one member's array into its elements, in the same pass over the text. `known`, unless
    /// empty, spans the first elements of that array, which are then neither read nor returned.
    /// An object that repeats a key is refused: readers disagree on which one counts.
    pub fn parse_with_list(
        text: &'a str,
        list: Option<&str>,
        known: Range<usize>,
    ) -> Option<(Self, Option<Vec<&'a str>>)> {
        // The known elements are read as the single element `[]`.
        let (short, saved): (Cow<'_, str>, _) = match known.len().checked_sub(2) {
            Some(saved) => ([text.get(..known.start)?, "[]", text.get(known.end..)?].concat().into(), saved),
            None => (text.into(), 0),
        };
        let mut source = serde_json::Deserializer::from_str(&short);
        let Scanned { keys, elements } = source.deserialize_map(Scanner { list }).ok()?;
        source.end().ok()?;
        let in_text = |part: &&str| {
            let start = offset_in(&*short, part);
            &text[if start > known.start { start + saved } else { start }..][..part.len()]
        };
        let keys: Vec<&'a str> = keys.iter().map(in_text).collect();
        let elements = elements.map(|all| all.iter().skip(usize::from(known.len() >= 2)).map(in_text).collect());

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

    pub fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        string(self.raw(name)?)
    }

    pub fn set_raw(&mut self, name: &'static str, json: impl Into<Cow<'a, str>>) {
        match self.members.iter_mut().find(|member| member.name == name) {
            Some(member) => member.value = json.into(),
            None => {
                let before = format!("\"{name}\":").into();
                self.members.push(Member { name: name.into(), before, value: json.into(), after: "" });
            }
        }
    }

    pub fn set_text(&mut self, name: &'static str, text: &str) {
        self.set_raw(name, serde_json::Value::from(text).to_string());
    }

    pub fn remove(&mut self, name: &str) {
        self.members.retain(|member| member.name != name);
    }

    /// The object's text, in order.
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

/// Where a slice of a text begins in it.
pub fn offset_in(text: impl AsRef<[u8]>, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ref().as_ptr().addr()
}

/// The text in a JSON string, borrowed unless it has escapes.
pub fn string(json: &str) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

    serde_json::from_str(json).ok().map(|Text(text)| text)
}

struct Scanner<'n> {
    list: Option<&'n str>,
}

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
