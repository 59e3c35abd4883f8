//! The pairs for one call: those that Jev is offered, and those that are fixed.

use std::collections::BTreeSet;

use super::pairs::{Admission, Exclusion};
use super::policy::{DefaultOrWritten, Planner, Policy, TakeoverPair};
use crate::terms::prices::Prices;
use crate::terms::{Effort, Family, Pair, Role};

/// The pairs that the user's policy comes to for one call. Apart from the excluded, each is under its model's full
/// name, and can take the call.
#[derive(Clone, Debug)]
pub struct Menu {
    /// The pairs that Jev may choose from, in the order of the config.
    pub offered: Vec<Pair>,
    /// The offered pairs again, from the weakest. A pair's rank here decides how it is described to Jev.
    pub weakest_first: Vec<Pair>,
    /// Jev's first option while no pair is in use, and so the one to prewarm. It is `sol/low` where that is on offer.
    pub opening: Pair,
    /// The configured pairs that are not offered, each with the reason.
    pub excluded: Vec<(Pair, Exclusion)>,
    /// The pair for when Jev fails or is unsure.
    pub baseline: Pair,
    /// The pair that summarises a thread that has left the host.
    pub compaction: Pair,
    /// The pair for a task's last attempt: the one that `routing.takeover` names, or else Root.
    pub takeover: Pair,
    /// The pair in reserve, which is offered only once, after a Sol has reasoned wrongly.
    pub frontier: Option<Pair>,
    /// The planner, if one is in use. It and the worker are then all that is offered.
    pub planner: Option<Pair>,
}

impl Admission<'_> {
    /// The menu for a call: the planner and the worker if the user wants those, and otherwise `routing.pairs`.
    pub fn menu(&self, policy: &Policy, prices: &Prices) -> Menu {
        let usual = self.menu_by_difficulty(policy, prices);
        let planner = match policy.wanted_planner() {
            Planner::Host if policy.uses_jev => self.host,
            Planner::Named(pair) if policy.uses_jev => pair,
            _ => return usual,
        };
        let mut excluded = Vec::new();
        // The host stands in for a planner or a worker that cannot run.
        let [planner, worker] = [planner, &policy.worker].map(|wanted| {
            let pair = with_fixed_effort(wanted, policy);
            let admitted = if pair == *self.host { Ok(pair) } else { self.admit(&pair) };
            admitted.unwrap_or_else(|why| {
                excluded.push((wanted.clone(), why));
                self.host.clone()
            })
        });
        let mut offered = vec![planner.clone(), worker];
        offered.dedup();
        Menu {
            weakest_first: offered.iter().rev().cloned().collect(),
            opening: planner.clone(),
            offered,
            excluded,
            // The planner is the default baseline, so that an unsure Jev warms no third model.
            baseline: if policy.baseline.is_default() { planner.clone() } else { usual.baseline },
            frontier: None,
            planner: Some(planner),
            ..usual
        }
    }

    /// The menu once a budget has been reached, which offers only `budget.pairs`. Root stays as it was, so that a
    /// takeover that is under way goes on as it began.
    pub fn menu_past_budget(&self, policy: &Policy, prices: &Prices) -> Menu {
        let usual = self.menu(policy, prices);
        let narrowed = Policy { pairs: policy.budget.pairs.clone(), frontier: None, ..policy.clone() };
        let Menu { offered, weakest_first, opening, excluded, .. } = self.menu_by_difficulty(&narrowed, prices);
        let baseline = match offered.first() {
            Some(first) if !offered.contains(&usual.baseline) => first.clone(),
            _ => usual.baseline,
        };
        Menu { offered, weakest_first, opening, excluded, baseline, frontier: None, planner: None, ..usual }
    }

    /// The menu with no planner, from which Jev chooses by how hard the work is.
    fn menu_by_difficulty(&self, policy: &Policy, prices: &Prices) -> Menu {
        let admit = |pair: &Pair| self.admit(&with_fixed_effort(pair, policy));
        let admit_under_ceiling = |wanted: &Pair, is_default: bool| {
            let pair = admit(wanted)?;
            match prices.is_dearer(&pair, self.host) {
                Some(true) if is_default => Err(Exclusion::AboveCeiling),
                None if is_default => Err(Exclusion::PriceUnknown),
                _ => Ok(pair),
            }
        };
        let or_host = |setting: &DefaultOrWritten<Option<Pair>>| {
            let pair = setting.value().as_ref().and_then(|pair| admit_under_ceiling(pair, setting.is_default()).ok());
            pair.unwrap_or_else(|| self.host.clone())
        };

        let frontier = policy.frontier.as_ref().and_then(|frontier| admit(frontier).ok());
        let mut offered = Vec::new();
        let mut excluded = Vec::new();
        for wanted in policy.pairs.value() {
            match admit_under_ceiling(wanted, policy.pairs.is_default()) {
                Ok(pair) if frontier.as_ref() == Some(&pair) => excluded.push((wanted.clone(), Exclusion::Frontier)),
                Ok(pair) if offered.contains(&pair) => {}
                Ok(pair) => offered.push(pair),
                Err(why) => excluded.push((wanted.clone(), why)),
            }
        }
        // The host takes the place of any default pair that is not known to be cheaper than it.
        let gave_way = excluded.iter().any(|(_, why)| matches!(why, Exclusion::AboveCeiling | Exclusion::PriceUnknown));
        if gave_way && !offered.contains(self.host) {
            offered.push(self.host.clone());
        }

        let baseline = or_host(&policy.baseline);
        // Jev leans to the first option, and hard work on a cheap model is the mistake that costs most.
        let mut openings = admit(&Pair::new("sol", Effort::Low)).into_iter().chain([baseline.clone()]);
        let opening = openings.find(|pair| offered.contains(pair)).or(offered.first().cloned());
        Menu {
            weakest_first: prices.weakest_first(&offered),
            takeover: self.takeover(policy, &offered),
            opening: opening.unwrap_or_else(|| baseline.clone()),
            offered,
            excluded,
            baseline,
            compaction: or_host(&policy.compaction),
            frontier,
            planner: None,
        }
    }

    /// The pair that takes over. Unless the user has named one, it is the host, or a Sol if the host is a Luna or a
    /// Terra.
    fn takeover(&self, policy: &Policy, offered: &[Pair]) -> Pair {
        let wanted = match (&policy.takeover, self.host.family()) {
            (TakeoverPair::Named(pair), _) => pair.clone(),
            (_, Some(Family::Luna | Family::Terra)) => {
                let sols = offered.iter().filter(|pair| pair.family() == Some(Family::Sol));
                match sols.max_by_key(|pair| &pair.effort) {
                    Some(listed) => Pair::new(&listed.model, listed.effort.clone().max(Effort::High)),
                    None => Pair::new("sol", Effort::High),
                }
            }
            _ => return self.host.clone(),
        };
        self.admit(&with_fixed_effort(&wanted, policy)).unwrap_or_else(|_| self.host.clone())
    }

    /// Raises the pair that takes over until it is no weaker, in model or in effort, than any Sol or Astra that failed.
    pub fn no_weaker_than(&self, failed: &BTreeSet<Pair>, taking_over: &Pair, prices: &Prices) -> Pair {
        let mut raised = taking_over.clone();
        for pair in failed.iter().filter(|pair| pair.family() >= Some(Family::Sol)) {
            let effort = raised.effort.clone().max(pair.effort.clone());
            // Both models are tried at the higher effort, the dearer one first.
            let mut candidates = [&raised, pair].map(|either| Pair::new(&either.model, effort.clone()));
            if prices.is_dearer(&candidates[1], &candidates[0]) == Some(true) {
                candidates.reverse();
            }
            if let Some(admitted) = candidates.iter().find(|pair| *pair == self.host || self.admit(pair).is_ok()) {
                raised = admitted.clone();
            }
        }
        raised
    }
}

impl Menu {
    /// Whether a pair is the planner or the worker. It is `None` if no planner is in use, or the pair is neither.
    pub fn role_of(&self, pair: &Pair) -> Option<Role> {
        let planner = self.planner.as_ref()?;
        if !self.offered.contains(pair) {
            return None;
        }
        Some(if planner == pair { Role::Planner } else { Role::Worker })
    }

    /// The options in the order in which Jev sees them. Jev leans to the first, so that is the `current` pair, whose
    /// cache is warm.
    pub fn options(&self, current: Option<&Pair>, frontier_open: bool) -> Vec<Pair> {
        let mut options = self.offered.clone();
        if frontier_open {
            options.extend(self.frontier.clone().filter(|frontier| !self.offered.contains(frontier)));
        }
        let first = current.filter(|current| options.contains(current)).unwrap_or(&self.opening);
        options.sort_by_key(|pair| pair != first);
        options
    }
}

/// A pair with the effort that the user named on the command line, if they named one.
fn with_fixed_effort(pair: &Pair, policy: &Policy) -> Pair {
    Pair::new(&pair.model, policy.fixed_effort.as_ref().unwrap_or(&pair.effort).clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codex::catalog::{Catalog, Modality};
    use crate::platform::text::joined;
    use crate::routing::pairs::CallNeeds;
    use crate::routing::upstream::{Rest, UpstreamHealth};

    fn pair(text: &str) -> Pair {
        Pair::typed(text).unwrap()
    }

    fn menu(host: &str, policy: &Policy, needs: &CallNeeds, refused: &[&str]) -> Menu {
        let mut upstream = UpstreamHealth::default();
        refused.iter().for_each(|text| upstream.set_rest(pair(text), Some(Rest::ForTheRun)));
        let admission = Admission { catalog: &Catalog::sample(), host: &pair(host), needs, upstream: &upstream };
        admission.menu(policy, &Prices::default())
    }

    fn usual(host: &str) -> Menu {
        menu(host, &Policy::default(), &CallNeeds::default(), &[])
    }

    fn listing(pairs: &[&str]) -> Policy {
        Policy { pairs: DefaultOrWritten::Written(pairs.iter().copied().map(pair).collect()), ..Policy::default() }
    }

    /// The offered pairs; then the baseline, the compaction pair and Root.
    fn outline(menu: Menu) -> String {
        let short = |pair: &Pair| format!("{}/{}", pair.family().unwrap(), pair.effort);
        let fixed = [&menu.baseline, &menu.compaction, &menu.takeover].map(short);
        format!("{}; {}", joined(menu.offered.iter().map(short), " "), fixed.join(" "))
    }

    #[test]
    fn a_default_that_is_dearer_than_the_host_gives_way_to_it() {
        for (host, expected) in [
            ("gpt-6.3-astra/low", "luna/high sol/low sol/high; terra/medium sol/low astra/low"),
            ("gpt-6.2-sol/medium", "luna/high sol/low sol/medium; terra/medium sol/low sol/medium"),
            ("gpt-6.2-sol/low", "luna/high sol/low; terra/medium sol/low sol/low"),
            ("gpt-6.1-terra/low", "luna/high terra/low; terra/low terra/low sol/high"),
            ("gpt-6-luna/high", "luna/high; luna/high luna/high sol/high"),
            ("gpt-6-luna/low", "luna/low; luna/low luna/low sol/high"),
        ] {
            assert_eq!(outline(usual(host)), expected, "{host}");
        }
    }

    #[test]
    fn what_the_user_wrote_has_no_ceiling() {
        let policy = Policy {
            baseline: DefaultOrWritten::Written(Some(pair("terra/medium"))),
            compaction: DefaultOrWritten::Written(Some(pair("sol/low"))),
            ..listing(&["luna/medium", "sol/low"])
        };
        let menu = menu("gpt-6.1-terra/low", &policy, &CallNeeds::default(), &[]);
        assert_eq!(outline(menu), "luna/medium sol/low; terra/medium sol/low sol/high");
    }

    #[test]
    fn a_takeover_is_never_weaker_than_a_sol_or_an_astra_that_failed() {
        for (host, failed, expected) in [
            ("gpt-6.2-sol/low", &["gpt-6.2-sol/high"][..], "gpt-6.2-sol/high"),
            ("gpt-6.3-astra/low", &["gpt-6.2-sol/high", "gpt-6.2-sol/low"], "gpt-6.3-astra/high"),
            ("gpt-6.2-sol/high", &["gpt-6.3-astra/low"], "gpt-6.3-astra/high"),
            ("gpt-6.3-astra/low", &["gpt-6-luna/high", "gpt-6.1-terra/high"], "gpt-6.3-astra/low"),
        ] {
            let failed = failed.iter().copied().map(pair).collect();
            let catalog = Catalog::sample();
            let host = pair(host);
            let raised = Admission::at_start(&catalog, &host).no_weaker_than(&failed, &host, &Prices::default());
            assert_eq!(raised, pair(expected), "{host} after {failed:?}");
        }
    }

    #[test]
    fn a_family_names_its_best_swappable_model() {
        let policy = listing(&["luna/medium", "terra/medium", "sol/high"]);
        let under = |host| menu(host, &policy, &CallNeeds::default(), &[]);
        let offered = under("gpt-6.3-astra/low").offered;
        assert_eq!(joined(offered, " "), "gpt-6-luna/medium gpt-6.1-terra/medium gpt-6.2-sol/high");

        let menu = under("gpt-6-luna/low");
        assert_eq!(joined(&menu.offered, " "), "gpt-6-luna/medium gpt-5.6-sol/high");
        assert_eq!(menu.excluded, [(pair("terra/medium"), Exclusion::NeedsReview)]);
    }

    #[test]
    fn a_host_of_another_shape_or_none_has_no_pairs() {
        let reasons: Vec<_> = usual("gpt-5.5/high").excluded.into_iter().map(|(_, why)| why).collect();
        assert_eq!(reasons, vec![Exclusion::OtherShape; 3]);
        assert_eq!(usual("gpt-5.5/high").offered, []);
        assert_eq!(usual("my-model/high").offered, []);
    }

    #[test]
    fn the_call_itself_can_exclude_a_pair() {
        let reasons = |needs: CallNeeds, refused: &[&str]| -> Vec<Exclusion> {
            let menu = menu("gpt-6.2-sol/high", &Policy::default(), &needs, refused);
            menu.excluded.into_iter().map(|(_, why)| why).collect()
        };
        assert_eq!(reasons(CallNeeds { tokens: 260_000, media: vec![] }, &[]), [Exclusion::WindowTooSmall]);
        assert_eq!(reasons(CallNeeds::default(), &["gpt-6-luna/high"]), [Exclusion::Refused]);
        let audio = Exclusion::NoSuchInput(Modality::Audio);
        assert_eq!(reasons(CallNeeds { tokens: 0, media: vec![Modality::Audio] }, &[]), [audio]);
    }

    #[test]
    fn a_named_effort_fixes_every_pair() {
        let policy = Policy { fixed_effort: Some(Effort::Low), ..listing(&["sol/low", "sol/high", "luna/medium"]) };
        let fixed = menu("gpt-6.2-sol/low", &policy, &CallNeeds::default(), &[]);
        assert_eq!(joined(&fixed.offered, " "), "gpt-6.2-sol/low gpt-6-luna/low");
        let policy = Policy { fixed_effort: Some(Effort::Max), ..policy };
        assert_eq!(menu("gpt-6.2-sol/max", &policy, &CallNeeds::default(), &[]).excluded[0].1, Exclusion::NoSuchEffort);
    }

    #[test]
    fn sol_at_low_effort_goes_first_unless_a_pair_on_offer_is_in_use() {
        let usual = usual("gpt-6.3-astra/low");
        for current in [None, Some(&usual.baseline)] {
            assert_eq!(joined(usual.options(current, false), " "), "gpt-6.2-sol/low gpt-6-luna/high gpt-6.2-sol/high");
        }
        let policy = Policy { fixed_effort: Some(Effort::High), ..Policy::default() };
        assert_eq!(menu("gpt-6.3-astra/high", &policy, &CallNeeds::default(), &[]).opening, pair("gpt-6.2-sol/high"));
    }

    #[test]
    fn the_current_pair_goes_first_and_the_frontier_only_when_open() {
        let menu = menu(
            "gpt-6.3-astra/low",
            &listing(&["luna/medium", "terra/medium", "sol/high"]),
            &CallNeeds::default(),
            &[],
        );
        assert_eq!(joined(menu.options(None, false), " "), "gpt-6.1-terra/medium gpt-6-luna/medium gpt-6.2-sol/high");
        assert_eq!(
            joined(menu.options(Some(&pair("gpt-6.2-sol/high")), true), " "),
            "gpt-6.2-sol/high gpt-6-luna/medium gpt-6.1-terra/medium gpt-6.3-astra/high"
        );
    }
}
