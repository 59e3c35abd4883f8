//! Estimates what routing would have cost in runs made with `--shadow`, for a run's conclusion and for `report
//! summary`.

use super::config::Config;
use crate::bench::replay::Terms;
use crate::bench::replay::shadow::{ShadowAnswer, Shadows};

/// Replays Jev's recorded choices under the user's config, for the runs that `add_runs` adds to the [`Shadows`].
pub fn answer(config: &Config, add_runs: impl FnOnce(&mut Shadows<'_>)) -> Option<ShadowAnswer> {
    let (policy, prices) = (config.policy(None), config.prices());
    let terms = Terms { policy: &policy, judge: config.verify.judge.as_ref(), prices: &prices, since: None, pins: &[] };
    let mut shadows = Shadows::new(terms);
    add_runs(&mut shadows);
    shadows.answer()
}
