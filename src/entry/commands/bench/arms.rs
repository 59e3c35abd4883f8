//! Chooses the arms of a comparison: the ways of running a task that routing is measured against.

use anyhow::{Result, anyhow, ensure};
use indexmap::IndexSet;

use crate::bench::compare::PIN_TO_BEAT;
use crate::entry::plan::Plan;
use crate::platform::console;
use crate::routing::policy::Planner;
use crate::terms::Pair;

/// The arms of a comparison, apart from the routed one that it always has.
pub struct Arms {
    /// The pair of each pinned arm, which runs every call on that one pair. The first is the *reference arm*, against
    /// which all others are measured: the host if there is no Jev, and otherwise the baseline, or on past requests the
    /// pin to beat.
    pub pinned: Vec<Pair>,
    /// The planners that each get a routed arm of their own.
    pub planners: Vec<Planner>,
    /// The pinned pair that routing has to beat, [`PIN_TO_BEAT`]. `None` if it cannot run in this setup.
    pub pin_to_beat: Option<Pair>,
}

impl Arms {
    /// Chooses the usual arms, and adds those that the user gave with `--arm`. With Jev, a comparison on past requests
    /// (`is_history`) leaves out the baseline, and by default runs against the pin to beat alone.
    pub fn choose(plan: &Plan, given: &[String], is_history: bool) -> Result<Self> {
        let (planners, given_pins) = split_off_planners(plan, given)?;
        let admit = |arm: &str| admit_as_arm(plan, arm, &Pair::typed(arm)?);
        let pin_to_beat =
            admit(PIN_TO_BEAT).inspect_err(|why| console::say(format!("{why}; going on without it"))).ok();

        let mut pinned = IndexSet::new();
        if !plan.policy.uses_jev {
            // Without Jev the routed arm is one pair with our checks, so only the user's own model shows what it saves.
            pinned.insert(plan.host.clone());
        } else if !is_history || pin_to_beat.is_none() {
            pinned.insert(plan.menu.baseline.clone());
        }
        pinned.extend(pin_to_beat.clone());
        for arm in given_pins {
            pinned.insert(if arm.trim().eq_ignore_ascii_case("host") { plan.host.clone() } else { admit(arm)? });
        }
        Ok(Self { pinned: pinned.into_iter().collect(), planners, pin_to_beat })
    }
}

/// Splits the given arms into the planners, written `planner=PAIR`, and the pins. A planner is also compared with the
/// user's own model, so it adds `host` to the pins.
fn split_off_planners<'a>(plan: &Plan, arms: &'a [String]) -> Result<(Vec<Planner>, Vec<&'a str>)> {
    let (mut planners, mut pins) = (Vec::new(), Vec::new());
    for arm in arms {
        let Some((_, named)) = arm.split_once('=').filter(|(kind, _)| kind.trim().eq_ignore_ascii_case("planner"))
        else {
            pins.push(arm.as_str());
            continue;
        };
        ensure!(plan.policy.uses_jev, "a planner needs Jev; `route-codex setup` takes a key");
        let planner = Planner::typed(named)?;
        if let Planner::Named(pair) = &planner {
            admit_as_arm(plan, arm, pair)?;
        }
        if !planners.contains(&planner) {
            planners.push(planner);
        }
        pins.push("host");
    }
    Ok((planners, pins))
}

/// The pair as the catalog names it, or an error that quotes the `arm` as it was typed.
fn admit_as_arm(plan: &Plan, arm: &str, pair: &Pair) -> Result<Pair> {
    plan.admission().admit(pair).map_err(|why| anyhow!("{arm} cannot be an arm: {why}"))
}
