//! A run's live state. The proxy tells it that a call begins and ends; verification, that a task does.

mod boundary;
mod call;
mod decide;
mod exchange;
mod live;
pub mod project;
pub mod switches;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

pub use boundary::{Ending, TaskStart, TaskWatcher};
pub use call::Call;
pub use decide::{Caller, Incoming};
pub use exchange::{judge as judge_consultation, spend as jev_spend};

use self::live::Live;
use self::project::Projects;
use self::switches::Switches;
use crate::codex::catalog::Catalog;
use crate::jev::Adviser;
use crate::routing::Policy;
use crate::routing::mandate::Mandates;
use crate::telemetry::prices::Prices;
use crate::telemetry::recorder::Recorder;
use crate::terms::{Pair, Reason};

pub const NO_CALL_SEEN: &str = "Codex ran a turn, but no call came through the proxy, so nothing was routed or recorded; \
    a resumed session may belong to another provider";

/// All that is fixed when a run starts.
pub struct Settings {
    pub run_id: String,
    pub policy: Policy,
    pub catalog: Catalog,
    pub prices: Prices,
    pub adviser: Option<Adviser>,
    /// Another version of Jev, asked for comparison only.
    pub second_adviser: Option<Adviser>,
    /// Why Jev's choice is only to be recorded.
    pub shadow: Option<Reason>,
    pub switches: Switches,
    pub projects: Projects,
    pub trial: Trial,
    /// Absent when nothing is to be verified.
    pub watcher: Option<Arc<dyn TaskWatcher>>,
}

/// How `prove` and `bench compare` direct a run of their own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    /// The pairs for the turn's calls, in order and over again, with no Jev. Empty to route as usual.
    pub route: Vec<Pair>,
    /// Whether to interrupt Codex as soon as an answer begins.
    pub interrupt: bool,
}

impl Trial {
    pub const VARIABLE: &str = "ROUTE_CODEX_TRIAL";
}

pub struct Session {
    settings: Settings,
    live: Mutex<Live>,
    pub recorder: Recorder,
    /// Calls and exchanges with Jev that have yet to be recorded.
    unrecorded: TaskTracker,
    answer_began: Notify,
}

impl Session {
    pub fn new(settings: Settings, mandates: Mandates, recorder: Recorder) -> Arc<Self> {
        let live = Mutex::new(Live::new(mandates));
        Arc::new(Self { settings, live, recorder, unrecorded: TaskTracker::new(), answer_began: Notify::new() })
    }

    pub fn is_off(&self) -> bool {
        self.settings.switches.is_off()
    }

    pub fn saw_a_call(&self) -> bool {
        self.live.lock().calls_begun > 0
    }

    pub fn saw_turn(&self, id: &str) -> bool {
        let live = self.live.lock();
        // A call that could not be read, or that names no turn, may have been this one's.
        live.turns.contains(id) || (live.turns.is_empty() && !live.tasks.is_empty())
    }

    /// Resolves when a turn's answer has begun to stream.
    pub async fn answer_began(&self) {
        self.answer_began.notified().await;
    }

    /// Waits for what is still under way, so that the records are whole.
    pub async fn settle(&self) {
        let deadline = self.settings.adviser.as_ref().map_or(Duration::ZERO, |adviser| adviser.deadline);
        self.unrecorded.close();
        let _ = tokio::time::timeout(deadline + Duration::from_secs(2), self.unrecorded.wait()).await;
    }
}

/// Lets the tests show that a panic costs a call its routing or its record, and no more.
fn panic_if_asked(place: &str) {
    if cfg!(debug_assertions) && std::env::var_os("ROUTE_CODEX_TEST_PANIC").is_some_and(|asked| asked == place) {
        panic!("asked to panic in {place}");
    }
}
