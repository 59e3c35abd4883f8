//! Reads how much of a ChatGPT plan's allowance is used, from headers, from events and from Codex's log.
//!
//! An allowance is called a bucket. The plan has its own, and there may be others, such as one for a single model. Each
//! bucket has up to two windows of time, in the slots `primary` and `secondary`.

use serde::Deserialize;

use crate::terms::QuotaWindow;

/// The id of the plan's own bucket.
const PLAN: &str = "codex";
const SLOTS: [&str; 2] = ["primary", "secondary"];
const LONGEST_ID: usize = 64;

/// The windows in a `codex.rate_limits` event, which is about one bucket.
pub fn from_event(json: &str) -> Option<Vec<QuotaWindow>> {
    let event: RateLimitsEvent = serde_json::from_str(json).ok()?;
    let bucket = event.metered_limit_name.or(event.limit_id).or(event.limit_name).and_then(|id| bucket(&id));
    let windows = event.rate_limits.primary.into_iter().chain(event.rate_limits.secondary);
    Some(windows.map(|window| QuotaWindow { bucket: bucket.clone(), ..window }).filter(is_usable).collect())
}

/// The windows in a response's headers, whose names have to be in lower case. Each bucket has a family of headers, such
/// as `x-codex-primary-used-percent` for the plan's.
pub fn from_headers(headers: &[(&str, &str)]) -> Vec<QuotaWindow> {
    let header = |wanted: &str| headers.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.trim());
    let window = |&(name, used): &(&str, &str)| {
        let stem = name.strip_suffix("-used-percent")?;
        let (id, _) = stem.strip_prefix("x-")?.rsplit_once('-').filter(|(_, slot)| SLOTS.contains(slot))?;
        Some(QuotaWindow {
            bucket: bucket(id),
            used_percent: used.trim().parse().ok()?,
            window_minutes: header(&format!("{stem}-window-minutes")).and_then(|value| value.parse().ok()),
            reset_at: header(&format!("{stem}-reset-at")).and_then(|value| value.parse().ok()),
        })
    };
    let mut windows: Vec<QuotaWindow> = headers.iter().filter_map(window).filter(is_usable).collect();
    // When a call draws on another bucket, the plan's headers repeat that one's figures.
    let active = header("x-codex-active-limit").and_then(bucket);
    if active.is_some() && windows.iter().any(|window| window.bucket == active) {
        windows.retain(|window| window.bucket.is_some());
    }
    windows
}

/// The plan's own windows, from the `rate_limits` of a line in Codex's log. `None` if that is about another bucket.
pub fn from_log(json: &str) -> Option<Vec<QuotaWindow>> {
    let LoggedLimits { limit_id, slots } = serde_json::from_str(json).ok()?;
    if limit_id.as_deref().and_then(bucket).is_some() {
        return None;
    }
    Some(slots.primary.into_iter().chain(slots.secondary).filter(is_usable).collect())
}

#[derive(Deserialize)]
struct RateLimitsEvent {
    metered_limit_name: Option<String>,
    limit_id: Option<String>,
    limit_name: Option<String>,
    rate_limits: WindowSlots,
}

/// The two windows of time that a bucket can have.
#[derive(Deserialize)]
struct WindowSlots {
    primary: Option<QuotaWindow>,
    secondary: Option<QuotaWindow>,
}

/// One bucket's id and windows, as Codex's log has them.
#[derive(Deserialize)]
struct LoggedLimits {
    limit_id: Option<String>,
    #[serde(flatten)]
    slots: WindowSlots,
}

/// The name of the bucket with this id, or `None` for the plan's own. The name is spelt as Codex spells it, so that a
/// header and an event name the same bucket alike.
fn bucket(id: &str) -> Option<String> {
    let id: String = id.trim().to_lowercase().replace('-', "_").chars().take(LONGEST_ID).collect();
    (!id.is_empty() && id != PLAN).then_some(id)
}

fn is_usable(window: &QuotaWindow) -> bool {
    window.exists() && window.used_percent.is_finite() && window.used_percent >= 0.0
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outline(windows: &[QuotaWindow]) -> Vec<(Option<&str>, f64)> {
        windows.iter().map(|window| (window.bucket.as_deref(), window.used_percent)).collect()
    }

    #[test]
    fn headers_give_each_bucket_and_no_empty_window() {
        let mut headers = vec![
            ("x-codex-primary-used-percent", " 12.5"),
            ("x-codex-primary-window-minutes", "300"),
            ("x-codex-primary-reset-at", "1800000000"),
            ("x-codex-secondary-used-percent", "0"),
            ("x-codex-secondary-window-minutes", "0"),
            ("x-codex-luna-secondary-used-percent", "70"),
            ("x-codex-other-primary-used-percent", "NaN"),
            ("x-codex-active-limit", "premium"),
        ];
        let windows = from_headers(&headers);
        assert_eq!(outline(&windows), [(None, 12.5), (Some("codex_luna"), 70.0)]);
        assert_eq!(windows[0].window_minutes, Some(300));
        assert_eq!(windows[0].reset_at, Some(1_800_000_000));
        headers[7].1 = "codex_luna";
        assert_eq!(outline(&from_headers(&headers)), [(Some("codex_luna"), 70.0)]);
    }

    #[test]
    fn an_event_is_about_the_bucket_that_it_names() {
        for (field, id, expected) in [
            ("metered_limit_name", json!("Codex-Luna"), Some("codex_luna")),
            ("limit_id", json!("codex_luna"), Some("codex_luna")),
            ("metered_limit_name", json!("codex"), None),
            ("metered_limit_name", json!(null), None),
        ] {
            let slots = json!({"primary": {"used_percent": 7}, "secondary": {"used_percent": 0, "window_minutes": 0}});
            let windows = from_event(&json!({field: id, "rate_limits": slots}).to_string()).unwrap();
            assert_eq!(outline(&windows), [(expected, 7.0)]);
        }
    }
}
