//! A [`ReportFormat`] for each test runner says how it names a failing test, and how it counts the tests that ran.

use super::columns::ReportFormat;

/// A format with only the three patterns that every runner needs.
const fn format(mark: &'static str, failing: &'static str, ran: &'static str) -> ReportFormat {
    ReportFormat { mark, failing, ran, skipped: None, none: None, noise: None }
}

pub const CARGO: ReportFormat = ReportFormat {
    noise: Some(r"^test .* \.\.\. ok$"),
    ..format(
        r"^test result: \w+\. \d+ passed",
        r"^(?:test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\.|(\S+) ---) FAILED$",
        r"^test result: \w+\. (\d+) passed; (\d+) failed",
    )
};

pub const JEST: ReportFormat = ReportFormat {
    none: Some(r"^No tests found"),
    noise: Some(r"^ ?PASS |^ +✓ "),
    ..format(
        r"^Tests: +.*\d+ total$|^No tests found",
        r"^ ?FAIL +(\S.*?)(?: \([\d.]+ m?s\))?\n  ● Test suite failed to run$|^  ● (?:Console$|Test suite failed to run$|(.+)$)",
        r"^Tests: +(?:(\d+) failed, )?(?:\d+ skipped, )?(?:\d+ todo, )?(?:(\d+) passed, )?\d+ total$",
    )
};

pub const VITEST: ReportFormat = ReportFormat {
    none: Some(r"^ +Tests +no tests|^No test files found"),
    noise: Some(r"^ +✓ "),
    ..format(
        r"^ +Test Files +.*\(\d+\)$|^No test files found",
        r"^ +FAIL +(.+?)(?: \[ .* \])?$",
        r"^ +Tests +(?:(\d+) failed(?: \| )?)?(?:(\d+) passed)?.*\(\d+\)$",
    )
};

pub const MOCHA: ReportFormat = ReportFormat {
    noise: Some(r"^ +[✓✔] "),
    ..format(
        r"^  \d+ passing \(",
        r"^  \d+\) (.+(?:\n {5,}[^\s\d✓✔-].*|\n {5,}\d+[^)\d].*)*?):$",
        r"^  (\d+) (?:passing|failing)",
    )
};

/// The format of Node's own runner, with either of its reporters, and of others that print TAP.
pub const NODE: ReportFormat = ReportFormat {
    noise: Some(r"^ *(ok \d+|✔ |# Subtest|---$|\.\.\.$|duration_ms|type: '|1\.\.\d+$)"),
    ..format(
        r"^[#ℹ] pass +\d+$",
        r"^ *not ok \d+ (?:- )?(?:.* # TODO.*|(.+))$|^ *✖ (.+) \([\d.]+ms\)$",
        r"^[#ℹ] (?:pass|fail) +(\d+)$",
    )
};

pub const BUN: ReportFormat = ReportFormat {
    none: Some(r"^(error: )?0 test files matching|^No tests found!"),
    noise: Some(r"^\(pass\) "),
    ..format(
        r"^Ran \d+ tests? across \d+ files?|^(error: )?0 test files matching|^No tests found!",
        r"^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$",
        r"^ *(\d+) (?:pass|fail)$",
    )
};

pub const DENO: ReportFormat = ReportFormat {
    none: Some(r"^error: No test modules found"),
    noise: Some(r" \.\.\. ok \(\w+\)$"),
    ..format(
        r"^(ok|FAILED) \| \d+ passed|^error: No test modules found",
        r"^ *(.+) \.\.\. FAILED \(.*\)$",
        r"^(?:ok|FAILED) \| (\d+) passed(?: \((\d+) steps?\))? \| (\d+) failed(?: \((\d+) steps?\))?",
    )
};

pub const PYTEST: ReportFormat = ReportFormat {
    noise: Some(r" PASSED +\[ *\d+%\]$"),
    ..format(
        r"^=* ?(\d+ (failed|passed|skipped|deselected|xfailed|errors?|warnings?)\b.*|no tests ran) in [\d.]+s",
        r"^(?:FAILED|ERROR) ([^\s\[]+\.\w+(?:::[^\s\[]+)*(?:\[.*?\])?)(?: - .*)?$",
        r"^=* ?(?:(\d+) failed,? )?(?:(\d+) passed,? )?(?:\d+ \w+(?: passed| failed)?,? |no tests ran )*in [\d.]+s",
    )
};

pub const UNITTEST: ReportFormat = ReportFormat {
    skipped: Some(r"^(?:OK|FAILED) \(.*?(?:skipped=(\d+)(?:, expected failures=(\d+))?|expected failures=(\d+))"),
    noise: Some(r" \.\.\. ok$"),
    ..format(
        r"^Ran \d+ tests? in [\d.]+s$",
        r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+ \(.+)$",
        r"^Ran (\d+) tests? in ",
    )
};

pub const GO: ReportFormat = ReportFormat {
    none: Some(r"\A(\? +\t.*\n?)+\z|^no packages to test"),
    noise: Some(r"^ *(=== (RUN|PAUSE|CONT|NAME)|--- PASS)"),
    ..format(
        r"^(ok|FAIL|\?) *\t\S+|^no packages to test",
        r"^ *--- FAIL: (\S+)|^FAIL\t(\S+) \[(?:build|setup) failed\]",
        r"^ *--- (?:PASS|FAIL): ",
    )
};

pub const RSPEC: ReportFormat = ReportFormat {
    skipped: Some(r"^\d+ examples?, \d+ failures?, (\d+) pending"),
    ..format(
        r"^\d+ examples?, \d+ failures?",
        r"^rspec '?\./([^\s:\[]+)\S* # (.+)$|^An error occurred while loading \./(.+)\.$",
        r"^(\d+) examples?, \d+ failures?",
    )
};

pub const MINITEST: ReportFormat = ReportFormat {
    skipped: Some(r"^\d+ runs, .* (\d+) skips$"),
    ..format(
        r"^\d+ runs, \d+ assertions",
        // A spec's number changes whenever another is added before it.
        r"^(?: *\d+\) )?(?:Failure|Error):\n(.+?)#(?:test_\d{4}_)?(.+?)(?: \[.+:\d+\])?:$",
        r"^(\d+) runs, \d+ assertions",
    )
};

pub const TEST_UNIT: ReportFormat = ReportFormat {
    skipped: Some(r"^\d+ tests, .* (\d+) pendings, (\d+) omissions"),
    ..format(
        r"^\d+ tests, \d+ assertions, .* omissions",
        r"^(?:Failure|Error): (.+?\([\w:]+\))",
        r"^(\d+) tests, \d+ assertions",
    )
};

pub const CTEST: ReportFormat = ReportFormat {
    none: Some(r"^No tests were found"),
    noise: Some(r"^ +Start +\d+: | Passed +[\d.]+ sec$"),
    ..format(
        r"^\d+% tests passed|^No tests were found",
        r"^ *\d+/\d+ Test +#\d+: (.+?) \.* ?\*\*\*(?:Failed|Exception|Timeout|Not Run {2})",
        r"^ *\d+/\d+ Test +#\d+: .*(?: Passed |\*\*\*(?:Failed|Exception|Timeout))",
    )
};

pub const SUREFIRE: ReportFormat = ReportFormat {
    skipped: Some(r"Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: (\d+)$"),
    none: Some(r"No tests to run"),
    ..format(
        r"Tests run: \d+, Failures: \d+|No tests to run",
        r"^(?:\[ERROR\] )?([^\s:]+(?:\(.*\))?(?:\[.*\])?) +(?:-- )?Time elapsed: [\d.,]+ s(?:ec)? +<<< (?:FAILURE|ERROR)!",
        r"Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: \d+$",
    )
};

/// Gradle's format, which counts the tests only when one has failed.
pub const GRADLE: ReportFormat = ReportFormat {
    skipped: Some(r"^\d+ tests? completed, .*?(\d+) skipped"),
    ..format(r"^BUILD (SUCCESSFUL|FAILED) in ", r"^([^>\s].* > .+) FAILED$", r"^(\d+) tests? completed")
};

pub const PHPUNIT: ReportFormat = ReportFormat {
    skipped: Some(r"^Tests: \d+, Assertions: .*?(?:Skipped: (\d+)(?:, Incomplete: (\d+))?|Incomplete: (\d+))"),
    none: Some(r"^No tests executed"),
    ..format(
        r"^PHPUnit \d+.* by Sebastian",
        r#"^\d+\) ([\w\\]+::\w+(?: with data set (?:#\d+|".*?"))?)"#,
        r"^OK \((\d+) tests?|^Tests: (\d+), Assertions",
    )
};
