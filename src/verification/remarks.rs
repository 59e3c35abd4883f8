//! What the user is told beside a verdict: why a check failed, or how to add one.

use std::path::Path;

use anstream::adapter::strip_str;

use super::findings::Finding;
use crate::codex::launch::config::project_root;
use crate::platform::system;
use crate::platform::text::{joined, printable, shortened};
use crate::terms::secrets;
use crate::terms::{Check, CheckOutcome, LastLines};

const MOST_LINES: usize = 12;
const LINE_LIMIT: usize = 200;

pub fn last_lines(findings: &[Finding]) -> LastLines {
    let is_quoted = |finding: &Finding| finding.has_failed() || finding.ran.result.outcome == CheckOutcome::TimedOut;
    findings.iter().map(|finding| if is_quoted(finding) { end_of(&finding.ran.output) } else { Vec::new() }).collect()
}

fn end_of(output: &str) -> Vec<String> {
    // Line by line, so that an escape code with no end swallows no more than that.
    let plain: Vec<String> = output.lines().map(|line| strip_str(line).to_string()).collect();
    // Colour could hide a credential from the screen, and so could a cut.
    let masked = secrets::redacted(&plain.join("\n"));
    // A progress bar draws over its own line.
    let shown = masked.lines().filter_map(|line| line.rsplit('\r').find(|drawn| !drawn.trim().is_empty()));
    let mut last: Vec<String> =
        shown.rev().take(MOST_LINES).map(|line| printable(&shortened(line.trim_end(), LINE_LIMIT))).collect();
    last.reverse();
    last
}

/// For a task on which no check ran. `usual` are the project's usual tests, if they are worth naming.
pub fn how_to_name(usual: &[Check], folder: &Path) -> String {
    let from_the_root = || {
        let inner = usual.first()?.folder.as_deref()?.strip_prefix(project_root(folder)).ok()?.to_str()?;
        let step_in = (!inner.is_empty()).then(|| system::command_line(["cd", inner]).ok()).flatten();
        Some(joined(step_in.iter().chain(usual.iter().map(|check| &check.run)), " && "))
    };
    let command = from_the_root().unwrap_or("COMMAND".into());
    let words = ["route-codex", "config", "set", "verify.checks", &command, "--project"];
    format!("no check ran; to add one: `{}`", system::command_line(words).unwrap_or_else(|_| words.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert!(long.len() == MOST_LINES && long.iter().all(|line| line.len() <= LINE_LIMIT));
        assert!(long[0].ends_with(" 29") && long[11].ends_with(" 40"));
    }

    #[test]
    fn the_advice_names_a_command_that_works_from_the_projects_root() {
        let how_to_add_a_check =
            |folder: &Path| how_to_name(&Vec::from_iter(crate::verification::usual_test_command(folder)), folder);
        let project = tempfile::tempdir().unwrap();
        let below = project.path().join("a/b");
        std::fs::create_dir_all(&below).unwrap();
        std::fs::create_dir(project.path().join(".git")).unwrap();
        std::fs::write(project.path().join(".git/HEAD"), "").unwrap();
        assert!(how_to_add_a_check(&below).contains("verify.checks COMMAND"));

        std::fs::write(project.path().join("Makefile"), "test:\n").unwrap();
        let advice = how_to_add_a_check(project.path());
        assert!(advice.ends_with("`route-codex config set verify.checks 'make test' --project`"), "{advice}");
        std::fs::write(project.path().join("a/Makefile"), "test:\n").unwrap();
        assert!(how_to_add_a_check(&below).contains("'cd a && make test'"));
    }
}
