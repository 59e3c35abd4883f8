//! These rules choose the pairs and the baseline to recommend, from prices and from each pair's track record.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::bench::published::pin_to_beat;
use crate::history::run::TaskReport;
use crate::ledger::sum::SumEntry;
use crate::ledger::totals::Totals;
use crate::routing::Policy;
use crate::routing::pairs::Admission;
use crate::terms::prices::Prices;
use crate::terms::{Pair, Step, Verdict};

/// The number of tasks below which a track record, or a comparison of costs, says too little to act on.
pub const ENOUGH_TASKS: u32 = 10;

/// The settings that `tune` recommends, and why.
#[derive(Debug, Serialize)]
pub struct Recommendation {
    /// The pairs to offer to Jev. Without Jev, this is the baseline alone.
    pub pairs: Vec<Pair>,
    pub baseline: Pair,
    /// The sentences that explain the changes to the user.
    pub reasons: Vec<String>,
    /// What has to change in the config. Empty if it says all this already.
    pub changes: Vec<SettingChange>,
}

/// A change to one key of the config. A value of `None` removes the key, and so brings back the default. Unlike a
/// written value, the default is never dearer than the host.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "key", content = "value", rename_all = "snake_case")]
pub enum SettingChange {
    Pairs(Option<Vec<String>>),
    Baseline(Option<String>),
    JevEnabled(bool),
}

/// How the tasks that one pair worked on were judged.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TrackRecord {
    /// The tasks that got a PASS or a FAIL, or that needed a correction or a takeover.
    pub judged: u32,
    /// The tasks that passed with no correction and no takeover.
    pub passed_at_once: u32,
    /// The tasks whose final verdict was FAIL.
    pub failed: u32,
    /// The number of corrections, over all the tasks.
    pub corrections: u32,
    pub takeovers: u32,
}

impl Recommendation {
    /// Recommends running every task on one pair, with no Jev to pay. The work is still checked.
    pub fn pin(pin: &Pair, admission: &Admission<'_>) -> Self {
        let short = admission.short_name(pin);
        let reasons = vec![format!("Every task then runs on {short}, without Jev.")];
        let name = baseline_setting(pin, admission);
        let changes = vec![SettingChange::JevEnabled(false), SettingChange::Baseline(Some(name))];
        Self { pairs: vec![pin.clone()], baseline: pin.clone(), reasons, changes }
    }

    /// Recommends pairs and a baseline, starting from those that a run would use now.
    ///
    /// - A pair is dropped, or the baseline replaced, if it is dearer than the host or has a [poor
    ///   record](TrackRecord::is_poor). The host's own record is never held against it.
    /// - The [pin to beat](pin_to_beat) is added if it is missing, its price is known, and neither objection holds for
    ///   it. It is also the first choice for a new baseline, and the host the second.
    /// - The host is added if the strongest pair was dropped.
    ///
    /// A setting that would equal the default is removed, and not written.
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
        let is_above_all_kept = |was: &Pair| pairs.iter().all(|kept| prices.is_dearer(was, kept) == Some(true));
        let lost_its_strongest = current.offered.iter().any(is_above_all_kept);
        if lost_its_strongest && !pairs.contains(host) {
            reasons.push(format!("Add {}, your own pair, for hard work.", short(host)));
            pairs.push(host.clone());
        }

        // Without Jev to choose among the pairs, only the baseline runs, so the reasons for the pairs do not apply.
        if !policy.uses_jev {
            reasons.clear();
        }
        let mut baseline = current.baseline.clone();
        if let Some(why) = objection(&baseline) {
            baseline = to_beat.unwrap_or_else(|| host.clone());
            reasons.push(format!("Fall back on {}, not {}: {why}.", short(&baseline), short(&current.baseline)));
        }

        if !policy.uses_jev {
            pairs = vec![baseline.clone()];
        }
        let default_policy = if policy.uses_jev { Policy::default() } else { Policy::without_jev() };
        let default = admission.menu(&default_policy, prices);
        let mut changes = Vec::new();
        if policy.uses_jev && pairs != current.offered {
            let is_default =
                pairs.len() == default.offered.len() && pairs.iter().all(|pair| default.offered.contains(pair));
            changes.push(SettingChange::Pairs((!is_default).then(|| pairs.iter().map(short).collect())));
        }
        if baseline != current.baseline {
            let name = baseline_setting(&baseline, admission);
            changes.push(SettingChange::Baseline((baseline != default.baseline).then_some(name)));
        }
        Self { pairs, baseline, reasons, changes }
    }
}

impl SettingChange {
    /// The dotted key in the config, and its new value. `None` removes the key.
    pub fn key_and_value(&self) -> (&'static str, Option<toml_edit::Value>) {
        match self {
            Self::Pairs(pairs) => ("routing.pairs", pairs.as_ref().map(toml_edit::Value::from_iter)),
            Self::Baseline(pair) => ("routing.baseline", pair.as_ref().map(Into::into)),
            Self::JevEnabled(enabled) => ("jev.enabled", Some((*enabled).into())),
        }
    }

    /// The change in words, as `tune --apply` lists it.
    pub fn description(&self) -> String {
        match self.key_and_value() {
            (key, Some(value)) => format!("set {key} = {value}"),
            (key, None) => format!("remove {key}, for the default"),
        }
    }
}

impl TrackRecord {
    /// Adds a task to the record of the pair that made most of its calls before any correction. A task that was never
    /// judged is ignored.
    pub fn note(records: &mut BTreeMap<Pair, Self>, task: &TaskReport) {
        let outcome = &task.record;
        let needed_help = outcome.correction_cycles > 0 || outcome.takeover.is_some();
        if outcome.verdict == Verdict::Unverified && !needed_help {
            return;
        }
        let first_try = task.records().take_while(|call| call.step != Step::Correction).filter(|call| call.is_work());
        let totals: Totals = first_try.map(SumEntry::Call).collect();
        let Some((pair, _)) = totals.work_by_pair.into_iter().max_by_key(|(_, calls)| *calls) else { return };
        let record = records.entry(pair).or_default();
        record.judged += 1;
        record.passed_at_once += u32::from(outcome.verdict == Verdict::Pass && !needed_help);
        record.failed += u32::from(outcome.verdict == Verdict::Fail);
        record.corrections += outcome.correction_cycles;
        record.takeovers += u32::from(outcome.takeover.is_some());
    }

    /// Whether under half of at least [`ENOUGH_TASKS`] judged tasks passed at once.
    pub fn is_poor(&self) -> bool {
        self.judged >= ENOUGH_TASKS && self.passed_at_once * 2 < self.judged
    }
}

/// How `routing.baseline` names a pair: as `host` if it is the user's own, and otherwise by its short name.
fn baseline_setting(pair: &Pair, admission: &Admission<'_>) -> String {
    if pair == admission.host { "host".to_owned() } else { admission.short_name(pair) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::bench::replay::settings::{catalog_for, resolved};
    use crate::routing::policy::DefaultOrWritten;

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
                policy.pairs = DefaultOrWritten::Written(written.split(' ').map(pair).collect());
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
