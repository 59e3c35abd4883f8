//! The answer of `--shadow`, for a conclusion or a summary.

use super::config::Config;
use crate::bench::replay::Terms;
use crate::bench::replay::shadow::{ShadowAnswer, Shadows};

/// What Jev would have chosen in the runs that `feed` adds.
pub fn answer(config: &Config, feed: impl FnOnce(&mut Shadows<'_>)) -> Option<ShadowAnswer> {
    let (policy, prices) = (config.policy(None), config.prices());
    let terms = Terms { policy: &policy, judge: config.verify.judge.as_ref(), prices: &prices, since: None, pins: &[] };
    let mut shadows = Shadows::new(terms);
    feed(&mut shadows);
    shadows.answer()
}
