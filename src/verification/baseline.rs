//! What is fixed when a task starts, so that the agent cannot change its own examination.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::snapshot::{Change, Places, Snapshot};
use super::{Settings, usual_test_command};
use crate::codex::arguments::Interface;
use crate::session::{TaskStart, TaskWatcher};
use crate::terms::Check;

type Shared = Arc<tokio::sync::Mutex<Baseline>>;

pub struct Baselines {
    settings: Settings,
    /// Or why there is no place for snapshots.
    places: Result<Places, String>,
    by_task: Mutex<BTreeMap<u32, Shared>>,
    /// Folders that could not be snapshotted, so that no later task waits to find that out again.
    hopeless: Arc<Mutex<BTreeMap<PathBuf, String>>>,
}

pub struct Baseline {
    pub cwd: PathBuf,
    /// The user's and the project's. Absent if the project's cannot be read.
    pub configured: Option<Vec<Check>>,
    pub detected: Option<Check>,
    snapshot: Result<Snapshot, String>,
}

impl Baselines {
    pub fn new(settings: Settings, places: Result<Places, String>) -> Arc<Self> {
        Arc::new(Self { settings, places, by_task: Mutex::default(), hopeless: Arc::default() })
    }

    pub(super) fn of(&self, task: u32) -> Option<Shared> {
        self.by_task.lock().get(&task).cloned()
    }
}

impl TaskWatcher for Baselines {
    fn task_begins(&self, start: TaskStart) -> BoxFuture<'static, ()> {
        let (settings, TaskStart { task, cwd, project_checks, continues, off }) = (&self.settings, start);
        if let Some((carried, stopped)) = continues.and_then(|(earlier, stopped)| Some((self.of(earlier)?, stopped))) {
            self.by_task.lock().insert(task, carried.clone());
            return async move {
                let snapshot = &mut carried.lock().await.snapshot;
                if let Ok(taken) = snapshot
                    && let Err(error) = taken.accept_changes_since(stopped).await
                {
                    *snapshot = Err(format!("{error:#}"));
                }
            }
            .boxed();
        }
        let configured = project_checks.map(|theirs| [settings.configured_checks.clone(), theirs].concat());
        let has_cause = settings.may_route || configured.as_ref().is_some_and(|checks| !checks.is_empty());
        let is_wanted = settings.enabled && (settings.demanded || (has_cause && !off));
        let places = match self.hopeless.lock().get(&cwd) {
            Some(why) => Err(why.clone()),
            None if is_wanted => self.places.clone(),
            None => Err("routing was off when the task began".into()),
        };
        let detected = (settings.interface == Interface::Exec).then(|| usual_test_command(&cwd)).flatten();
        let baseline = Baseline { cwd: cwd.clone(), configured, detected, snapshot: Err("it was not finished".into()) };
        let baseline = Arc::new(tokio::sync::Mutex::new(baseline));
        self.by_task.lock().insert(task, baseline.clone());
        let hopeless = self.hopeless.clone();
        async move {
            baseline.lock().await.snapshot = match places {
                Ok(places) => Snapshot::take(&cwd, &places)
                    .await
                    .map_err(|error| hopeless.lock().entry(cwd).or_insert(format!("{error:#}")).clone()),
                Err(why) => Err(why),
            };
        }
        .boxed()
    }
}

impl Baseline {
    pub async fn change(&mut self) -> Result<Change> {
        let snapshot = self.snapshot.as_mut().map_err(|why| anyhow!("{why}"))?;
        snapshot.change().await.context("the change could not be read")
    }

    /// Keeps what the checks wrote out of the next attempt's change.
    pub async fn set_aside_leftovers(&mut self) {
        if let Ok(snapshot) = &mut self.snapshot {
            let _ = snapshot.set_aside_leftovers().await;
        }
    }
}
