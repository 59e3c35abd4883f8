//! A ChatGPT plan's allowance, as headers and events tell of it.

use serde::Deserialize;

use crate::terms::QuotaWindow;

/// The id of the plan's own bucket.
const PLAN: &str = "codex";
const SLOTS: [&str; 2] = ["primary", "secondary"];
const LONGEST_ID: usize = 64;

#[derive(Deserialize)]
struct RateLimitsEvent {
    metered_limit_name: Option<String>,
    limit_id: Option<String>,
    limit_name: Option<String>,
    rate_limits: Slots,
}

#[derive(Deserialize)]
struct Slots {
    primary: Option<QuotaWindow>,
    secondary: Option<QuotaWindow>,
}

/// A plan's quota windows, as Codex's log has them.
#[derive(Deserialize)]
pub struct LoggedLimits {
    limit_id: Option<String>,
    #[serde(flatten)]
    slots: Slots,
}

impl LoggedLimits {
    pub fn of_the_plan(json: &str) -> Option<Vec<QuotaWindow>> {
        let Self { limit_id, slots } = serde_json::from_str(json).ok()?;
        let windows = slots.primary.into_iter().chain(slots.secondary).filter(is_usable);
        limit_id.and_then(|id| bucket(&id)).is_none().then(|| windows.collect())
    }
}

/// From a `codex.rate_limits` event, which is about one bucket.
pub fn from_event(json: &str) -> Option<Vec<QuotaWindow>> {
    let event: RateLimitsEvent = serde_json::from_str(json).ok()?;
    let bucket = event.metered_limit_name.or(event.limit_id).or(event.limit_name).and_then(|id| bucket(&id));
    let windows = event.rate_limits.primary.into_iter().chain(event.rate_limits.secondary);
    Some(windows.map(|window| QuotaWindow { bucket: bucket.clone(), ..window }).filter(is_usable).collect())
}

/// Each bucket has a family of headers, such as `x-codex-primary-used-percent` for the plan's.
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

/// Spelt as Codex spells it, so that a header and an event name the same bucket alike.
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
        assert_eq!((windows[0].window_minutes, windows[0].reset_at), (Some(300), Some(1_800_000_000)));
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
