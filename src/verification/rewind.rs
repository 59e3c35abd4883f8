//! Putting the starting files back for a takeover. Nobody asked for it, so only what is proven the agent's is touched.

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::baseline::{Baseline, Rewind};
use crate::codex::log::Excerpt;
use crate::snapshot::checkpoints::Role;
use crate::snapshot::delta::FileEdit;
use crate::snapshot::restore::{self, RestorePlan};

impl Baseline {
    /// Gives the id of the failed attempt's checkpoint, if it is done.
    pub(super) fn rewind(&mut self) -> Option<String> {
        let Rewind::Possible(checkpoint) = std::mem::replace(&mut self.rewind, Rewind::Unsafe) else { return None };
        if self.keeper.has_company(&self.task, &self.roots, self.began) {
            return None;
        }
        let failed = self.keeper.with(|checkpoints| checkpoints.read(&checkpoint)).ok()?;
        let plan = RestorePlan::exactly(&failed.clone().reversed())?;
        self.is_stale = true;
        if restore::apply(&plan.steps).is_err() {
            // Half way is neither attempt's.
            let _ = restore::apply(&RestorePlan::of(&failed).steps);
            return None;
        }
        let now = Timestamp::now();
        self.rewind = Rewind::Done(checkpoint.clone(), self.patched_during.start..now);
        self.patched_during = now..Timestamp::MAX;
        Some(checkpoint)
    }

    /// Brings the failed attempt back, in place of any patches that the takeover made. Those are stored first.
    pub(super) async fn return_files(&mut self, log: &Excerpt) -> Result<()> {
        let Rewind::Done(checkpoint, patched_during) = std::mem::replace(&mut self.rewind, Rewind::Unsafe) else {
            bail!("the last attempt could not finish, and the files are as it left them");
        };
        let advice = || {
            format!(
                "the last attempt could not finish, and the work that the answer describes was not brought back; \
            `route-codex diff {checkpoint}` has it"
            )
        };
        let failed = self.keeper.with(|checkpoints| checkpoints.read(&checkpoint)).with_context(advice)?;
        let mut unfinished = self.look(log, Role::Settled, true).await.with_context(advice)?;
        let is_in_the_way = |edit: &FileEdit| {
            !edit.is_proven && failed.edits.iter().any(|old| old.can_be_restored() && old.path == edit.path)
        };
        if self.trouble.is_some() || unfinished.edits.iter().any(is_in_the_way) {
            bail!("{}: the files have changed since", advice());
        }
        unfinished.edits.retain(|edit| edit.is_proven);
        for wanted in [unfinished.reversed(), failed] {
            restore::apply(&RestorePlan::exactly(&wanted).with_context(advice)?.steps).with_context(advice)?;
        }
        self.patched_during = patched_during;
        Ok(())
    }
}
