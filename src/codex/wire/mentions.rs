//! Finds the words in a conversation's items that may be paths, so that the privacy rules can see which
//! places a conversation has touched.
//!
//! It errs towards finding too many. Only the disk can tell which of the words really are paths.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use super::attachments::marked_context;
use crate::platform::text::pattern;

/// A length in bytes that no path which can be opened reaches.
const PATH_LIMIT: usize = 4096;

/// The words in one item that may be paths.
#[derive(Debug, Default, PartialEq)]
pub struct Mentions {
    /// The words in a command, a patch or another tool's arguments. They may hold wildcards.
    pub named: BTreeSet<String>,
    /// The words in a tool's output that look like paths, such as the file that a search prints before each match.
    pub printed: BTreeSet<String>,
    /// The folders that commands were sent to or moved into, in order.
    pub workdirs: Vec<String>,
    /// Whether an editor has added to the user's words, as it can in the TUI too.
    pub has_attachments: bool,
    /// Whether a backslash separates folders, as on Windows.
    takes_backslashes: bool,
}

impl Mentions {
    /// Finds the mentions in an item's JSON. Of the user's own messages, only a `!command` or an attached image
    /// mentions anything.
    pub fn in_item(json: &str) -> Self {
        Self::read(json, std::path::is_separator('\\'))
    }

    fn read(json: &str, takes_backslashes: bool) -> Self {
        let mut found = Self { takes_backslashes, ..Self::default() };
        let Ok(wire) = serde_json::from_str::<ItemTexts>(json) else { return found };
        for call in [&wire.input, &wire.arguments, &wire.action].into_iter().flatten() {
            found.read_call(&call.as_str().map_or_else(|| call.to_string(), Into::into));
        }
        for text in wire.output.iter().flat_map(texts) {
            found.read_output(text);
        }
        if wire.role.as_deref() != Some("user") {
            return found;
        }
        for text in wire.content.iter().flat_map(texts) {
            found.has_attachments |= !marked_context(text).is_empty();
            if let Some(ran) = text.trim_start().strip_prefix("<user_shell_command>") {
                let (command, output) = ran.split_once("</command>").unwrap_or((ran, ""));
                found.read_command(command);
                found.read_output(output);
            } else if text.starts_with("<image ") {
                found.read_command(text);
            }
        }
        found
    }

    /// Reads a tool call's input: a script, a JSON object or a bare patch. Each string in it is read as a command. A
    /// word outside the strings is taken for a variable, unless it has a slash.
    fn read_call(&mut self, source: &str) {
        static PATCH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\*\*\* Begin Patch.*?\*\*\* End Patch"));
        static PATCHED: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"));
        // Group 2 is a string with its quotes, and group 1 is the key `workdir` before it. A comment matches neither.
        static STRING: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?sx) (workdir"?\ *:\ *)? ("(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' | `(?:[^`\\]|\\.)*`)
                   | //[^\n]* | /\*.*?\*/"#,
            )
        });

        // A path in the text that a patch writes has not been touched, so only the patched files count.
        let source = PATCH.replace_all(source, |patch: &Captures<'_>| {
            for file in PATCHED.captures_iter(&unescaped(&patch[0])) {
                self.add_named(&file[1]);
            }
            ""
        });
        for token in STRING.captures_iter(&source) {
            let Some(quoted) = token.get(2).map(|quoted| quoted.as_str()) else { continue };
            let text = unescaped(&quoted[1..quoted.len() - 1]);
            if token.get(1).is_some() {
                self.workdirs.push(text.clone());
            }
            self.read_command(&text);
        }
        for word in words(&unescaped(&source)).filter(|word| word.contains('/')) {
            self.add_named(&word);
        }
    }

    /// Reads a shell command. Any word or quoted stretch of it may be a path.
    fn read_command(&mut self, command: &str) {
        static CHANGE_OF_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?:^|[ \t\n;&|("'])(?:cd|pushd|-C|Set-Location) +(?:"([^"]+)"|'([^']+)'|((?:\\ |[^ \t\n;&|)"'])+))"#,
            )
        });

        let command = command.replace("${HOME}", "~").replace("$HOME", "~").replace("${PWD}", ".").replace("$PWD", ".");
        let mut command = command.replace("$env:USERPROFILE", "~").replace("%USERPROFILE%", "~");
        if self.takes_backslashes {
            command = command.replace('\\', "/");
            for path in paths_on_a_drive(&command) {
                self.add_named(path);
            }
        }
        let moves = CHANGE_OF_FOLDER.captures_iter(&command).filter_map(|found| found.iter().skip(1).flatten().next());
        self.workdirs.extend(moves.map(|folder| folder.as_str().replace("\\ ", " ")));
        for stretch in quoted_stretches(&command) {
            self.add_named(stretch);
        }
        // The words are also read with the quotes taken out, which joins a path such as `"$HOME"/notes`.
        let unquoted = command.replace(['"', '\''], "");
        for word in words(&command).chain(words(&unquoted)) {
            self.add_named(&word);
        }
    }

    /// Reads a tool's output. A word counts only if it has a slash, or stands before the first colon of its line or
    /// quoted stretch.
    fn read_output(&mut self, output: &str) {
        let mut text = unescaped(output);
        if self.takes_backslashes {
            // The output is also read as it came, since the `\n` in `data\new.csv` is no escape.
            text = format!("{text}\n{output}").replace('\\', "/");
            self.printed.extend(paths_on_a_drive(&text).filter(|path| path.len() < PATH_LIMIT).map(String::from));
        }
        for stretch in quoted_stretches(&text) {
            let label = stretch.split_once(':').map(|(label, _)| label);
            let whole = Some(stretch).filter(|stretch| stretch.contains('/'));
            let paths = whole.into_iter().flat_map(words).filter(|word| word.contains('/'));
            for path in label.into_iter().chain(whole).map(String::from).chain(paths) {
                // In a diff, git puts `a/` or `b/` before each path.
                self.printed.extend(path.strip_prefix("a/").or(path.strip_prefix("b/")).map(String::from));
                if path.len() < PATH_LIMIT {
                    self.printed.insert(path);
                }
            }
        }
    }

    fn add_named(&mut self, word: &str) {
        if (1..PATH_LIMIT).contains(&word.trim().len()) {
            self.named.insert(word.trim().to_owned());
        }
    }
}

/// The fields of an item in which a path can stand.
#[derive(Deserialize)]
struct ItemTexts {
    role: Option<String>,
    content: Option<Value>,
    input: Option<Value>,
    arguments: Option<Value>,
    /// The command of a `local_shell_call`, in older logs.
    action: Option<Value>,
    output: Option<Value>,
}

/// The texts of some content, which is one bare string or a list of parts.
fn texts(content: &Value) -> impl Iterator<Item = &str> {
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts)
}

/// Splits a text at spaces and at the punctuation of a shell. A space after a backslash stays in its word.
fn words(text: &str) -> impl Iterator<Item = String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:\\ |[^ \t\r\n"'`\\;|&<>(){},=:@])+"#));

    WORD.find_iter(text).map(|word| word.as_str().replace("\\ ", " "))
}

/// Each path that starts with a drive's letter, up to its first space, and also with its spaces.
fn paths_on_a_drive(text: &str) -> impl Iterator<Item = &str> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u:\b)[A-Za-z]:/[^\t\r\n"'`;|&<>,:]*"#));

    PATH.find_iter(text).flat_map(|path| path.as_str().split(' ').take(1).chain([path.as_str().trim_end()]))
}

/// The stretches of a text between quotes, tabs and line ends. Each may be one path with spaces in it.
fn quoted_stretches(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '\'', '`', '\n', '\t']).map(str::trim).filter(|stretch| !stretch.is_empty())
}

/// Undoes one level of the escapes that JSON and JavaScript share.
fn unescaped(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\\(?:u([0-9a-fA-F]{4})|([nrt"'`/\\]))"#));

    let plain = |escape: &Captures<'_>| match escape.get(2).map(|letter| letter.as_str()) {
        Some("n" | "r") => "\n".to_owned(),
        Some("t") => "\t".to_owned(),
        Some(itself) => itself.to_owned(),
        None => u32::from_str_radix(&escape[1], 16).ok().and_then(char::from_u32).into_iter().collect(),
    };
    ESCAPE.replace_all(text, plain).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn script(source: &str) -> Mentions {
        Mentions::in_item(&json!({"type": "custom_tool_call", "name": "exec", "input": source}).to_string())
    }

    #[test]
    fn a_path_is_found_however_a_command_spells_it() {
        for (command, path) in [
            ("cat data/a.csv|wc -l", "data/a.csv"),
            ("true\nls data", "data"),
            ("cat \"My Data/a.csv\"", "My Data/a.csv"),
            (r"cat My\ Data/a.csv", "My Data/a.csv"),
            ("python -c \"print(open('My Data/a.csv').read())\"", "My Data/a.csv"),
            ("sort --files0-from=data/list", "data/list"),
            ("git show HEAD:data/a.csv", "data/a.csv"),
            ("cat \"$HOME\"/data/a.csv", "~/data/a.csv"),
            ("head d*/*.csv", "d*/*.csv"),
        ] {
            let arguments = json!({"cmd": command});
            let direct = json!({"type": "function_call", "arguments": arguments.to_string()});
            for found in [script(&format!("tools.exec_command({arguments})")), Mentions::in_item(&direct.to_string())] {
                assert!(found.named.contains(path), "{command}: {found:?}");
            }
        }
        let moved = script("tools.exec_command({workdir: 'api', cmd: `cd 'My Data' && ls`})");
        assert_eq!(moved.workdirs, ["api", "My Data"]);
    }

    #[test]
    fn an_apostrophe_in_a_comment_hides_no_path() {
        for comment in ["// don't\n", "/* don't */"] {
            let found = script(&format!("{comment} tools.exec_command({{cmd: 'cat secret.env'}})"));
            assert!(found.named.contains("secret.env"), "{comment}: {found:?}");
        }
    }

    #[test]
    fn on_windows_a_backslash_parts_folders_and_a_drive_stays_with_its_path() {
        for (command, path) in [
            (r"type src\data\new.csv", "src/data/new.csv"),
            (r"Get-Content D:\data\a.csv -Tail 3", "D:/data/a.csv"),
            (r"Get-Content 'D:\My Data\a.csv'", "D:/My Data/a.csv"),
            (r"ls $env:USERPROFILE\notes", "~/notes"),
        ] {
            let call = json!({"input": format!("tools.exec_command({})", json!({"cmd": command}))});
            assert!(Mentions::read(&call.to_string(), true).named.contains(path), "{command}");
        }
        let printed = "data\\new.csv:1:x\r\nD:\\My Data\\top.csv:2:y";
        for output in [printed.to_owned(), json!({"output": printed}).to_string()] {
            let found = Mentions::read(&json!({"output": output}).to_string(), true).printed;
            assert!(found.contains("data/new.csv"), "{found:?}");
            assert!(found.contains("D:/My Data/top.csv"), "{found:?}");
        }
    }

    #[test]
    fn variables_and_the_body_of_a_patch_name_nothing() {
        let found = script(
            r#"const data = tools.apply_patch("*** Begin Patch\n*** Add File: a b.py\n+import data\n*** End Patch")"#,
        );
        assert_eq!(found.named, ["a b.py".to_owned()].into());
    }

    #[test]
    fn output_counts_where_it_shows_a_file_and_not_for_a_bare_name() {
        let printed = json!({"output": "a.csv:1:x\ndata\nMy Data/b.csv\n+++ b/data/c.csv"}).to_string();
        let found = Mentions::in_item(&json!({"output": [{"type": "input_text", "text": printed}]}).to_string());
        for path in ["a.csv", "My Data/b.csv", "data/c.csv"] {
            assert!(found.printed.contains(path), "{path}: {found:?}");
        }
        assert!(!found.printed.contains("data"), "{found:?}");
        assert_eq!(found.named, BTreeSet::new());
    }

    #[test]
    fn of_the_users_messages_only_a_command_or_an_image_reads_anything() {
        let said = |text: &str| Mentions::in_item(&json!({"role": "user", "content": text}).to_string()).named;
        assert!(said("<user_shell_command>\n<command>\ncat data/a\n</command>").contains("data/a"));
        assert!(said("<image name=[Image #1] path=\"data/a.png\">").contains("data/a.png"));
        assert!(said("leave data/a alone").is_empty());
    }
}
