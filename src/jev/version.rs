//! Compares the names of versions of Jev.
//!
//! A look-alike, which is another model behind the same API, answers under a name of its own. That is no version of
//! Jev, so an answer from it is never a mismatch.

/// Whether a name, such as `jev-latest`, stands for whichever version is current, and so pins none.
pub fn is_alias(version: &str) -> bool {
    version.starts_with('~') || version.ends_with("-latest") || version.ends_with("-preview")
}

/// Whether the `resolved` name, which answered, is a version of Jev other than the `pinned` one.
///
/// Only the numbers that both names give are compared. Any version satisfies an alias without numbers, such as
/// `jev-latest`, and none satisfies a pin that names a look-alike.
pub fn is_mismatch(resolved: &str, pinned: &str) -> bool {
    let Some(resolved_numbers) = version_numbers(resolved) else { return false };
    let Some(pinned_numbers) = version_numbers(pinned) else { return !is_alias(pinned) };
    let differ = |both| matches!(both, (Some(one), Some(other)) if one != other);
    resolved_numbers.into_iter().zip(pinned_numbers).any(differ)
}

/// Reads the major, minor, patch and date, as far as the name gives them. OpenRouter has a date in place of the patch.
/// `None` if the name is not a numbered version of Jev.
fn version_numbers(name: &str) -> Option<[Option<u32>; 4]> {
    let name = name.rsplit('/').next()?.to_lowercase();
    let mut parts = name.strip_prefix("jev-")?.split(['-', ':']);
    let dotted: Vec<u32> = parts.next()?.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [major, minor, patch] = [0, 1, 2].map(|index| dotted.get(index).copied());
    Some([major, minor, patch, parts.next().and_then(|date| date.parse().ok())])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_version_of_jev_is_a_mismatch() {
        for (resolved, pinned, expected) in [
            ("jev-1.14.0", "jev-1.14.0", false),
            ("jev-1.14.0:q4", "jev-1.14.0", false),
            ("jev-1.14.0", "typesafe/jev-1.14", false),
            ("typesafe/jev-1.14-20261014", "jev-1.14.0", false),
            ("jev-1.16.0", "jev-latest", false),
            ("laya-rl-agent", "jev-1.14.0", false),
            ("von-1.3.0", "nimble", false),
            ("jevcompat-mock-0.1", "jev-1.13.0", false),
            ("open-jev-1.2", "jev-1.14.0", false),
            ("jev-0.5b", "jev-1.14.0", false),
            ("jev-1.16.0", "jev-1.14.0", true),
            ("jev-1.14.1", "jev-1.14.0", true),
            ("gateway/Jev-2", "jev-1.14.0", true),
            ("jev-1.14.0", "nimble", true),
            ("typesafe/jev-1.14-20261014", "typesafe/jev-1.1", true),
            ("typesafe/jev-1.14-20261201", "typesafe/jev-1.14-20261014", true),
        ] {
            assert_eq!(is_mismatch(resolved, pinned), expected, "{resolved} for {pinned}");
        }
    }
}
