//! Words what the user is told beside a verdict: the lines that show why a check failed, or how to add a check.

use std::path::Path;
use std::sync::LazyLock;

use anstream::adapter::strip_str;
use regex::Regex;

use super::findings::Finding;
use crate::codex::launch::config::project_root;
use crate::platform::system;
use crate::platform::text::{joined, pattern, printable, shortened};
use crate::terms::secrets;
use crate::terms::{Check, CheckOutcome, LastLines};

/// The most lines in the excerpt of one check.
const MOST_LINES: usize = 8;
/// The most failing tests that an excerpt quotes.
const MOST_TESTS: usize = 2;
/// How many lines below a test's name its complaint is looked for.
const FARTHEST_COMPLAINT: usize = 40;
/// The most bytes in one line of an excerpt.
const LINE_LIMIT: usize = 200;

/// One [`excerpt`] for each finding, in order. It is empty unless the check failed or timed out.
pub fn excerpts(findings: &[Finding]) -> LastLines {
    let is_quoted = |finding: &Finding| finding.has_failed() || finding.ran.result.outcome == CheckOutcome::TimedOut;
    findings.iter().map(|finding| if is_quoted(finding) { excerpt(finding) } else { Vec::new() }).collect()
}

/// A few masked, printable lines that show why a check failed: its first new failures, each with the start of its
/// complaint. If none is found, the lines are the end of the output.
pub fn excerpt(finding: &Finding) -> Vec<String> {
    let output = &finding.ran.output;
    // Escape codes are stripped line by line, so that one with no end swallows no more than its line.
    let plain: Vec<String> = output.lines().map(|line| strip_str(line).to_string()).collect();
    // Masking comes after stripping and before cutting, since colour or a cut could keep a credential from being found.
    let masked = secrets::redacted(&plain.join("\n"));
    // A progress bar draws over its own line, of which only the last drawing is kept.
    let shown = masked.lines().filter_map(|line| line.rsplit('\r').find(|drawn| !drawn.trim().is_empty()));
    let shown: Vec<&str> = shown.collect();
    let mut quoted = Vec::new();
    for name in finding.new_failures.iter().take(MOST_TESTS) {
        let lines = complaints_of(name, &shown);
        if !lines.is_empty() {
            quoted.push(secrets::redacted(name));
            quoted.extend(lines.iter().take(MOST_LINES / MOST_TESTS - 1).map(|line| format!("  {}", line.trim())));
        }
    }
    if quoted.is_empty() {
        quoted.extend(shown[shown.len().saturating_sub(MOST_LINES)..].iter().map(|line| line.to_string()));
    }
    quoted.iter().map(|line| printable(&shortened(line.trim_end(), LINE_LIMIT))).collect()
}

/// The lines that say what went wrong in a test, without stack frames. A runner names a test in several places, and the
/// one taken is that which a complaint follows most closely.
fn complaints_of<'a>(name: &str, lines: &[&'a str]) -> Vec<&'a str> {
    static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)assert|expect|error\b|panick|exception|\b(left|right|actual|received):|\b(got|want)\b|^E {3}|!==")
    });
    static STACK_FRAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*at |node:internal|failureType|^\s*(name|code):"));
    // Runners print a test's path in different ways, so only the end of its own name is looked for.
    let own_name = name.rsplit("::").next().unwrap_or(name);
    let own_name = &own_name[own_name.floor_char_boundary(own_name.len().saturating_sub(24))..];
    let is_a_complaint = |line: &&str| COMPLAINT.is_match(line) && !STACK_FRAME.is_match(line);
    let below = |place: usize| lines[place + 1..].iter().copied().take(FARTHEST_COMPLAINT);
    let mentions = (0..lines.len()).filter(|place| lines[*place].contains(own_name));
    let nearest =
        mentions.filter_map(|place| Some((below(place).position(|line| is_a_complaint(&line))?, place))).min();
    nearest.map_or(Vec::new(), |(distance, place)| {
        below(place).skip(distance).filter(|line| !STACK_FRAME.is_match(line)).collect()
    })
}

/// The hint for a task on which no check ran, with the command that adds one. `usual` are the project's usual tests, if
/// they are worth suggesting.
pub fn how_to_add_a_check(usual: &[Check], folder: &Path) -> String {
    let from_the_root = || {
        let inner = usual.first()?.folder.as_deref()?.strip_prefix(project_root(folder)).ok()?.to_str()?;
        let step_in = if inner.is_empty() { None } else { system::command_line(["cd", inner]).ok() };
        Some(joined(step_in.iter().chain(usual.iter().map(|check| &check.run)), " && "))
    };
    let command = from_the_root().unwrap_or("COMMAND".into());
    let words = ["route-codex", "config", "set", "verify.checks", &command, "--project"];
    format!("no check ran; to add one: `{}`", system::command_line(words).unwrap_or_else(|_| words.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::CheckResult;
    use crate::verification::checks::CheckRun;

    #[test]
    fn the_end_of_an_output_is_short_plain_and_masked() {
        let cases: [(&str, &[&str]); 7] = [
            ("", &[]),
            ("one\r\n\r\n  two\t2 \r\n \n", &["one", "  two 2"]),
            ("\x1b[31mred\x1b[0m\x1b[2J\x1b]0;title\x07 \u{202e}", &["red \u{fffd}"]),
            ("\x1b]0;endless\nthe cause", &["the cause"]),
            ("10%\r50%\rfailed\r", &["failed"]),
            ("key \x1b[1mghp_\x1b[0m0123456789abcdefghijklmnop", &["key [secret]"]),
            (&format!("-----BEGIN PRIVATE KEY-----\n{}", "MIIE\n".repeat(30)), &["[secret]"]),
        ];
        for (output, expected) in cases {
            assert_eq!(end_of(output), expected, "{output:?}");
        }
        let long = end_of(&(1..=40).map(|number| format!("{} {number}\n", "é".repeat(500))).collect::<String>());
        assert_eq!(long.len(), MOST_LINES);
        for (line, number) in long.iter().zip(33..) {
            assert!(line.len() <= LINE_LIMIT, "{line}");
            assert!(line.ends_with(&format!(" {number}")), "{line}");
        }
    }

    fn end_of(output: &str) -> Vec<String> {
        excerpt(&failed(output))
    }

    fn failed(output: &str) -> Finding {
        CheckRun::new(CheckResult::new("test".into(), true, CheckOutcome::Failed), output.into()).into()
    }

    #[test]
    fn a_named_failure_is_quoted_from_where_it_complains() {
        let output = "test sums ... FAILED\ntest other ... ok\nfailures:\n---- sums stdout ----\nassertion failed\n  left: 1\n right: 2\nnote\n    sums";
        let finding = Finding { new_failures: vec!["tests::sums".into()], ..failed(output) };
        assert_eq!(excerpt(&finding), ["tests::sums", "  assertion failed", "  left: 1", "  right: 2"]);
    }

    #[test]
    fn the_advice_names_a_command_that_works_from_the_projects_root() {
        let advice_in = |folder: &Path| {
            how_to_add_a_check(&Vec::from_iter(crate::verification::usual_test_command(folder)), folder)
        };
        let project = tempfile::tempdir().unwrap();
        let below = project.path().join("a/b");
        std::fs::create_dir_all(&below).unwrap();
        std::fs::create_dir(project.path().join(".git")).unwrap();
        std::fs::write(project.path().join(".git/HEAD"), "").unwrap();
        assert!(advice_in(&below).contains("verify.checks COMMAND"));

        std::fs::write(project.path().join("Makefile"), "test:\n").unwrap();
        let advice = advice_in(project.path());
        assert!(advice.ends_with("`route-codex config set verify.checks 'make test' --project`"), "{advice}");
        std::fs::write(project.path().join("a/Makefile"), "test:\n").unwrap();
        assert!(advice_in(&below).contains("'cd a && make test'"));
    }
}
