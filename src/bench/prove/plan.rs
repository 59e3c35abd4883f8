//! A [`ProofPlan`] says which pairs each of the proof's sessions is forced onto, and how many calls to expect.

use anyhow::{Context, Result, ensure};

use crate::routing::menu::Menu;
use crate::terms::Pair;

/// The pairs that the proof's sessions are forced onto.
pub struct ProofPlan {
    /// The pair for each call of the tool loop, in the pattern A, B, A, C, A. The first is never the host, whose calls
    /// are not edited.
    pub tool_loop: Vec<Pair>,
    /// The pair for the sessions that need just one besides the host: the first on offer that is not the host, and by
    /// default the cheapest.
    pub guest: Pair,
    /// The pair that compacts. `None` if compactions stay on the host.
    pub compaction: Option<Pair>,
    /// The pair of the agent that spawns a sub-agent, which is then put on the guest. `None` if sub-agents are not
    /// routed.
    pub parent: Option<Pair>,
    host: Pair,
}

impl ProofPlan {
    /// Plans a switch to and from every pair on offer. With only one pair on offer, the other is the baseline or else
    /// the host. It fails if there is nothing but the host to run on.
    pub fn new(menu: &Menu, host: &Pair, routes_subagents: bool) -> Result<Self> {
        ensure!(
            !menu.offered.is_empty(),
            "no configured pair can stand in for your model; `route-codex status --verbose` says why"
        );
        let mut guests = menu.offered.iter().filter(|pair| *pair != host);
        let guest = guests.next().with_context(|| {
            format!(
                "no pair on offer is cheaper than {host}, so there is no switch to prove; `route-codex config set routing.pairs PAIR,PAIR` lists others"
            )
        })?;
        // The hub is the pair that the tool loop comes back to after each of the others.
        let hub = guests.next_back().unwrap_or(guest);
        let mut others: Vec<&Pair> = menu.offered.iter().filter(|pair| *pair != hub).collect();
        // Jev may never be offered the baseline, but a call switches to it whenever Jev fails.
        if menu.baseline != *host && !menu.offered.contains(&menu.baseline) {
            others.push(&menu.baseline);
        }
        if others.is_empty() {
            others.push(host);
        }
        let parent = if hub == guest { others[0] } else { hub };
        Ok(Self {
            tool_loop: others.iter().flat_map(|other| [hub, other]).chain([hub]).cloned().collect(),
            guest: guest.clone(),
            compaction: (menu.compaction != *host).then(|| menu.compaction.clone()),
            parent: routes_subagents.then(|| parent.clone()),
            host: host.clone(),
        })
    }

    /// The number of sessions: three that every proof has, and one each for a compaction pair and a sub-agent.
    pub fn sessions(&self) -> usize {
        3 + self.compaction.iter().chain(&self.parent).count()
    }

    /// The calls to expect, as stretches that each begin with a cold cache: a pair, and its number of calls.
    pub fn stretches(&self) -> Vec<(&Pair, u64)> {
        let others = self.tool_loop.iter().skip(1).step_by(2);
        let mut stretches: Vec<_> = others.map(|pair| (pair, 1)).collect();
        // The loop's first pair makes one call before each of the others, the loop's last call, and the answer that is
        // interrupted.
        stretches.push((&self.tool_loop[0], stretches.len() as u64 + 2));
        // The resumed session compacts on the host, and goes on with the guest.
        stretches.extend([(&self.host, 1), (&self.guest, 1)]);
        if let Some(compaction) = &self.compaction {
            stretches.extend([(&self.guest, 1), (compaction, 1), (&self.guest, 1)]);
        }
        if let Some(parent) = &self.parent {
            stretches.extend([(parent, 2), (&self.guest, 1), (&self.guest, 1)]);
        }
        stretches
    }
}
