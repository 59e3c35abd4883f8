//! Reads from a check's output which tests failed and how many ran, by the [`ReportFormat`]s of the ecosystems table.
//! This file is pure.

use std::sync::LazyLock;

use anstream::adapter::strip_str;
use regex::{Captures, Regex};

use crate::platform::text::{joined, pattern, printable, shortened};
use crate::terms::ecosystems::{ECOSYSTEMS, ReportFormat};
use crate::terms::secrets;

/// The most names that [`storable`] keeps.
const MOST_NAMES_STORED: usize = 20;
/// The most bytes in a name that [`storable`] keeps.
const NAME_LIMIT: usize = 120;

/// What the test runners in a check said. The report is empty if we know none of their formats.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestReport {
    /// The tests that failed, in the order of the output. Two tests can share a name, which then stands twice.
    pub failing: Vec<String>,
    /// How many tests ran, without those that were skipped. `None` if no runner said.
    pub count: Option<u64>,
}

impl TestReport {
    /// Reads a [`plain`] output. Returns the report, and the output without the lines that only tell of progress.
    pub fn read(output: &str) -> (Self, String) {
        static MARKS: LazyLock<Vec<(Regex, &ReportFormat)>> = LazyLock::new(|| {
            ECOSYSTEMS.iter().flat_map(|tools| tools.reports).map(|format| (by_line(format.mark), format)).collect()
        });

        let mut report = Self::default();
        let mut noise = Vec::new();
        let mut says_no_tests = false;
        for (_, format) in MARKS.iter().filter(|(mark, _)| !output.is_empty() && mark.is_match(output)) {
            report.failing.extend(by_line(format.failing).captures_iter(output).filter_map(|found| name(&found)));
            if let Some(ran) = total(format.ran, output) {
                let skipped = format.skipped.and_then(|skipped| total(skipped, output)).unwrap_or(0);
                *report.count.get_or_insert(0) += ran.saturating_sub(skipped);
            }
            says_no_tests |= format.none.is_some_and(|none| by_line(none).is_match(output));
            noise.extend(format.noise.map(by_line));
        }
        report.count = report.count.or(says_no_tests.then_some(0));
        let without_noise = output.lines().filter(|line| !noise.iter().any(|noise| noise.is_match(line)));
        (report, joined(without_noise, "\n"))
    }

    /// Whether a runner said that it found no test at all.
    pub fn has_no_tests(&self) -> bool {
        self.count == Some(0) && self.failing.is_empty()
    }

    /// Whether fewer tests ran than in another run, as far as both say.
    pub fn ran_fewer_than(&self, other: &Self) -> bool {
        self.count.zip(other.count).is_some_and(|(ours, theirs)| ours < theirs)
    }

    /// Whether a test fails in this run that did not fail in another.
    pub fn has_a_failure_not_in(&self, other: &Self) -> bool {
        let (new, _old) = self.split_by(other);
        !new.is_empty()
    }

    /// This run's failures in two lists: the new ones, which the other run did not have, and the old ones. Each failure
    /// of the other run accounts for only one here.
    pub fn split_by(&self, other: &Self) -> (Vec<String>, Vec<String>) {
        let mut unmatched = other.failing.clone();
        let (mut new, mut old) = (Vec::new(), Vec::new());
        for name in &self.failing {
            if let Some(index) = unmatched.iter().position(|failed| failed == name) {
                old.push(unmatched.swap_remove(index));
            } else {
                new.push(name.clone());
            }
        }
        (new, old)
    }
}

/// An output without colour, and without the name of the package that a monorepo's runner puts before each line.
pub fn plain(output: &str) -> String {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\S+ test(:\S+)?|\S+:test(:\S+)?): "));
    // Escape codes are stripped line by line, so that one with no end swallows no more than its line.
    joined(output.lines().map(|line| PREFIX.replace(&strip_str(line).to_string(), "").trim_end().to_owned()), "\n")
}

/// Tests' names as they may be stored and shown: masked, shortened, distinct and bounded in number. A test's parameters
/// can hold anything, so they are left out.
pub fn storable<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    static PARAMETERS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\w)\[.*\]$|^(\S+ \([\w.]+\)) [(\[].*|^(Test\w*)/.*| with data set .*"));
    let mut stored = Vec::new();
    for name in names {
        let name = printable(&shortened(&secrets::redacted(&PARAMETERS.replace(name, "$1$2$3")), NAME_LIMIT));
        if !stored.contains(&name) && stored.len() < MOST_NAMES_STORED {
            stored.push(name);
        }
    }
    stored
}

/// Compiles a pattern in which `^` and `$` match at each line.
fn by_line(source: &str) -> Regex {
    pattern(&format!("(?m){source}"))
}

/// A test's name, from the groups of a match. `None` if no group took part, which is how a pattern passes over a line
/// that only looks like a failure.
fn name(found: &Captures<'_>) -> Option<String> {
    let parts = found.iter().skip(1).flatten().map(|part| joined(part.as_str().split_whitespace(), " "));
    Some(joined(parts, " ")).filter(|name| !name.is_empty())
}

/// Adds up the numbers that a pattern captures, as [`ReportFormat::ran`] describes. `None` if the pattern is not found.
fn total(source: &str, output: &str) -> Option<u64> {
    let sum = |found: Captures<'_>| match found.len() {
        1 => 1,
        _ => found.iter().skip(1).flatten().filter_map(|number| number.as_str().parse::<u64>().ok()).sum(),
    };
    by_line(source).captures_iter(output).map(sum).reduce(u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(names: &[&str]) -> Vec<String> {
        names.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn every_pattern_of_the_table_compiles() {
        for format in ECOSYSTEMS.iter().flat_map(|tools| tools.reports) {
            let optional = [format.skipped, format.none, format.noise].into_iter().flatten();
            for source in optional.chain([format.mark, format.failing, format.ran]) {
                assert!(!by_line(source).is_match(""), "{source} matches an empty output");
            }
        }
    }

    #[test]
    fn names_and_counts_are_read_through_colour_and_prefixes() {
        let cases: &[(&str, &[&str], Option<u64>)] = &[
            (
                "FAILED t.py::a[x - y] - assert 1\n\x1b[31m== 1 failed, 2 passed, 1 skipped in 0.1s ==",
                &["t.py::a[x - y]"],
                Some(3),
            ),
            ("no tests ran in 0.01s", &[], Some(0)),
            (
                "test src/lib.rs - a (line 3) ... FAILED\ntest result: FAILED. 0 passed; 1 failed;",
                &["src/lib.rs - a"],
                Some(1),
            ),
            (
                "p/a test:   ● Console\np/a test:   ● s › t\np/a test: Tests:   1 failed, 1 skipped, 2 total",
                &["s › t"],
                Some(1),
            ),
            ("    1) t\n  1 passing (2ms)\n  1 failing\n\n  1) s\n       t:\n     Error: no", &["s t"], Some(2)),
            ("ok  \tm/a\t0.1s\n?   \tm/b\t[no test files]", &[], None),
            ("?   \tm/b\t[no test files]", &[], Some(0)),
            ("FAILED to do something", &[], None),
        ];
        for &(output, failing, count) in cases {
            assert_eq!(TestReport::read(&plain(output)).0, TestReport { failing: names(failing), count }, "{output}");
        }
    }

    #[test]
    fn a_second_failure_under_an_old_name_is_new() {
        let report = |failing| TestReport { failing: names(failing), count: None };
        assert_eq!(report(&["a", "a", "b"]).split_by(&report(&["a", "c"])), (names(&["a", "b"]), names(&["a"])));
    }

    #[test]
    fn a_stored_name_has_no_parameters_secret_or_control_code() {
        let given = [
            "t.py::a[hunter2]",
            "t.py::a[2]",
            "b (m.C.b) (key='x')",
            "TestC/x",
            "d ghp_0123456789abcdefghijklmnop\x07",
        ];
        assert_eq!(storable(&names(&given)), ["t.py::a", "b (m.C.b)", "TestC", "d [secret]\u{fffd}"]);
    }
}
