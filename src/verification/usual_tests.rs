//! Running a project's usual tests while someone waits, who never named them.

use std::time::Duration;

use parking_lot::Mutex;

use crate::terms::Check;

pub const PATIENCE: Duration = Duration::from_secs(120);

/// Those that ran out of time, and are left out for the rest of the run.
#[derive(Default)]
pub struct SlowTests(Mutex<Vec<Check>>);

impl SlowTests {
    pub fn has(&self, check: &Check) -> bool {
        self.0.lock().contains(check)
    }

    /// Gives what the user is told.
    pub fn add(&self, check: &Check) -> String {
        self.0.lock().push(check.clone());
        format!(
            "`{}` took too long, and is left out for the rest of this run; \
             to name a narrower one: `route-codex config set verify.checks COMMAND --project`",
            check.run
        )
    }
}
