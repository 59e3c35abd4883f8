//! Which pairs and which baseline to recommend, and what the config then has to say.

use std::collections::BTreeMap;

use serde::Serialize;

use super::track_record::TrackRecord;
use crate::bench::published::pin_to_beat;
use crate::routing::Policy;
use crate::routing::pairs::Admission;
use crate::terms::Pair;
use crate::terms::prices::Prices;

#[derive(Debug, Serialize)]
pub struct Recommendation {
    pub pairs: Vec<Pair>,
    pub baseline: Pair,
    pub reasons: Vec<String>,
    pub changes: Vec<SettingChange>,
}

/// A change to a key of the config. `None` removes it, which brings back the default and its ceiling.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "key", content = "value", rename_all = "snake_case")]
pub enum SettingChange {
    Pairs(Option<Vec<String>>),
    Baseline(Option<String>),
    JevEnabled(bool),
}

impl SettingChange {
    pub fn key_and_value(&self) -> (&'static str, Option<toml_edit::Value>) {
        match self {
            Self::Pairs(pairs) => ("routing.pairs", pairs.as_ref().map(toml_edit::Value::from_iter)),
            Self::Baseline(pair) => ("routing.baseline", pair.as_ref().map(Into::into)),
            Self::JevEnabled(enabled) => ("jev.enabled", Some((*enabled).into())),
        }
    }

    pub fn description(&self) -> String {
        match self.key_and_value() {
            (key, Some(value)) => format!("set {key} = {value}"),
            (key, None) => format!("remove {key}, for the default"),
        }
    }
}

impl Recommendation {
    /// Every task on one pair, with no Jev to pay. It is still checked.
    pub fn pin(pin: &Pair, admission: &Admission<'_>) -> Self {
        let short = admission.short_name(pin);
        let reasons = vec![format!("Every task then runs on {short}, without Jev.")];
        let name = if pin == admission.host { "host".to_owned() } else { short };
        let changes = vec![SettingChange::JevEnabled(false), SettingChange::Baseline(Some(name))];
        Self { pairs: vec![pin.clone()], baseline: pin.clone(), reasons, changes }
    }

    pub fn recommend(
        admission: &Admission<'_>,
        policy: &Policy,
        records: &BTreeMap<Pair, TrackRecord>,
        prices: &Prices,
    ) -> Self {
        let host = admission.host;
        let short = |pair: &Pair| admission.short_name(pair);
        let current = admission.menu(policy, prices);
        let is_dearer = |pair: &Pair| prices.is_dearer(pair, host) == Some(true);
        let objection = |pair: &Pair| {
            if is_dearer(pair) {
                return Some("it is dearer than your own pair".to_owned());
            }
            let record = records.get(pair).filter(|record| record.is_poor() && pair != host)?;
            Some(format!("only {} of its {} judged tasks passed at once", record.passed_at_once, record.judged))
        };

        let mut reasons = Vec::new();
        let mut pairs = Vec::new();
        for pair in &current.offered {
            match objection(pair) {
                Some(why) => reasons.push(format!("Drop {}: {why}.", short(pair))),
                None => pairs.push(pair.clone()),
            }
        }
        let is_sound = |pair: &Pair| objection(pair).is_none() && prices.is_dearer(pair, host).is_some();
        let to_beat = admission.admit(&pin_to_beat()).ok().filter(is_sound);
        if let Some(to_beat) = to_beat.as_ref().filter(|to_beat| !pairs.contains(to_beat)) {
            reasons.push(format!("Add {}: it solved every published hard task, for the least.", short(to_beat)));
            pairs.push(to_beat.clone());
        }
        let lost_its_strongest =
            current.offered.iter().any(|was| pairs.iter().all(|kept| prices.is_dearer(was, kept) == Some(true)));
        if lost_its_strongest && !pairs.contains(host) {
            reasons.push(format!("Add {}, your own pair, for hard work.", short(host)));
            pairs.push(host.clone());
        }

        // With nobody to choose among the pairs, only the baseline runs.
        reasons.retain(|_| policy.uses_jev);
        let mut baseline = current.baseline.clone();
        if let Some(why) = objection(&baseline) {
            baseline = to_beat.unwrap_or_else(|| host.clone());
            reasons.push(format!("Fall back on {}, not {}: {why}.", short(&baseline), short(&current.baseline)));
        }

        if !policy.uses_jev {
            pairs = vec![baseline.clone()];
        }
        let default = admission.menu(&if policy.uses_jev { Policy::default() } else { Policy::without_jev() }, prices);
        let mut changes = Vec::new();
        if policy.uses_jev && pairs != current.offered {
            let is_default =
                pairs.len() == default.offered.len() && pairs.iter().all(|pair| default.offered.contains(pair));
            changes.push(SettingChange::Pairs((!is_default).then(|| pairs.iter().map(short).collect())));
        }
        if baseline != current.baseline {
            let name = if baseline == *host { "host".to_owned() } else { short(&baseline) };
            changes.push(SettingChange::Baseline((baseline != default.baseline).then_some(name)));
        }
        Self { pairs, baseline, reasons, changes }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::bench::replay::menus::{catalog_for, resolved};
    use crate::routing::policy::Setting;

    #[test]
    fn nothing_dearer_than_the_host_is_written_and_no_default() {
        let pair = |text: &str| resolved(&Pair::typed(text).unwrap());
        let set = |key: &str, value: serde_json::Value| json!({"key": key, "value": value});
        for (host, written, poor, expected) in [
            ("astra/low", "", "", json!([])),
            ("luna/medium", "", "", json!([])),
            ("astra/low", "luna/high sol/high", "", json!([set("pairs", json!(null))])),
            ("terra/medium", "luna/high sol/high", "", json!([set("pairs", json!(null))])),
            ("terra/medium", "", "luna/high", json!([set("pairs", json!(["terra/medium"]))])),
            ("sol/low", "", "terra/medium", json!([set("baseline", json!("host"))])),
        ] {
            let mut policy = Policy::default();
            if !written.is_empty() {
                policy.pairs = Setting::Written(written.split(' ').map(pair).collect());
            }
            let record = TrackRecord { judged: 10, passed_at_once: 4, ..TrackRecord::default() };
            let records = poor.split_whitespace().map(|text| (pair(text), record)).collect();
            let (own, catalog) = (pair(host), catalog_for(&pair(host), &Policy::default()));
            let admission = Admission::at_start(&catalog, &own);
            let settings = Recommendation::recommend(&admission, &policy, &records, &Prices::default());
            assert_eq!(json!(settings.changes), expected, "{host}, {written}, {poor}");
        }
    }
}
