//! Estimates what routing would have cost in runs made with `--shadow`, for a run's conclusion and for `report
//! summary`.

use super::config::Config;
use crate::bench::replay::ReplaySettings;
use crate::bench::replay::shadow::{ShadowSummary, ShadowTasks};

/// Estimates what Jev's recorded choices would have cost, by replaying them under the user's config. `add_runs` is
/// called once, to add the runs that are to be replayed.
pub fn answer(config: &Config, add_runs: impl FnOnce(&mut ShadowTasks<'_>)) -> Option<ShadowSummary> {
    let (policy, prices) = (config.policy(None), config.prices());
    let settings = ReplaySettings {
        policy: &policy,
        judge: config.verify.judge.as_ref(),
        prices: &prices,
        since: None,
        pins: &[],
    };
    let mut tasks = ShadowTasks::new(settings);
    add_runs(&mut tasks);
    tasks.answer()
}
