//! Assertions that the tests share. Each shows what it was looking at when it fails.

use serde_json::json;

use crate::support::records::{self, Cost};

/// Asserts that a text contains another.
macro_rules! assert_contains {
    ($text:expr, $part:expr $(,)?) => {
        $crate::assertions::assert_presence(&$text, &$part, true)
    };
}

/// Asserts that a text does not contain another.
macro_rules! assert_lacks {
    ($text:expr, $part:expr $(,)?) => {
        $crate::assertions::assert_presence(&$text, &$part, false)
    };
}

/// The body of `assert_contains!` and `assert_lacks!`, which are macros only so that they borrow their arguments.
#[track_caller]
pub fn assert_presence(text: &str, part: &str, is_expected: bool) {
    let complaint = if is_expected { "is not in" } else { "should not be in" };
    assert!(text.contains(part) == is_expected, "{part:?} {complaint}:\n{text}");
}

/// Collects the items that a loop is about to check, and fails if there are none, since the loop would check nothing.
#[track_caller]
pub fn non_empty<Item>(items: impl IntoIterator<Item = Item>) -> Vec<Item> {
    let items = Vec::from_iter(items);
    assert!(!items.is_empty(), "there is nothing to check");
    items
}

/// Asserts that two sums differ by less than the rounding that `tolerance` allows.
#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() < tolerance, "{found} is not within {tolerance} of {expected}");
}

/// Asserts that a screen has some text, and that all of it fits a terminal of 80 columns.
#[track_caller]
pub fn assert_fits_80_columns(screen: &str) {
    for line in non_empty(screen.lines()) {
        assert!(line.chars().count() <= 80, "this line is wider than 80 columns:\n{line}\nin:\n{screen}");
    }
}

#[test]
#[should_panic(expected = "the key [0].cost_usd is missing")]
fn a_record_does_not_take_a_missing_key_for_null() {
    records::read::<Vec<Cost>>(&json!([{"cost_at_least_usd": 0}]));
}
