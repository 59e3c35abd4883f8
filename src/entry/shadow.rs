//! Estimates what routing would have cost in runs made with `--shadow`, for a run's conclusion and for `report
//! summary`.

use super::config::Config;
use crate::bench::replay::ReplaySettings;
use crate::bench::replay::shadow::{ShadowAnswer, ShadowTasks};

/// Replays Jev's recorded choices under the user's config, for the runs that `add_runs` adds to the [`ShadowTasks`].
pub fn answer(config: &Config, add_runs: impl FnOnce(&mut ShadowTasks<'_>)) -> Option<ShadowAnswer> {
    let (policy, prices) = (config.policy(None), config.prices());
    let settings = ReplaySettings {
        policy: &policy,
        judge: config.verify.judge.as_ref(),
        prices: &prices,
        since: None,
        pins: &[],
    };
    let mut shadows = ShadowTasks::new(settings);
    add_runs(&mut shadows);
    shadows.answer()
}
