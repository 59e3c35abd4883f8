//! The snapshots of a run's open tasks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::error::Elapsed;

use super::detect::Detected;
use super::memory::Memory;
use crate::conversation::{SnapshotId, SnapshotJob};
use crate::platform::blocking;
use crate::snapshot::take::{Change, Places, Snapshot};

/// After two timeouts in a row, a folder is left alone for this long, so that not every task waits for another.
const PAUSE: Duration = Duration::from_secs(600);

type Locked = Arc<tokio::sync::Mutex<Baseline>>;
type Ready = Shared<BoxFuture<'static, ()>>;

pub struct Baselines {
    /// Or why there is no place for snapshots.
    places: Result<Places, String>,
    /// Whether a project's usual test command is looked for.
    detects_checks: bool,
    open: Mutex<BTreeMap<SnapshotId, (Locked, Ready)>>,
    /// For each folder, when its snapshots ran out of time, since the last that did not.
    timeouts: Arc<Mutex<BTreeMap<PathBuf, Vec<Instant>>>>,
}

pub struct Baseline {
    pub detected: Detected,
    pub(super) memory: Memory,
    snapshot: Result<Snapshot, String>,
}

impl Baselines {
    pub fn new(places: Result<Places, String>, detects_checks: bool) -> Self {
        Self { places, detects_checks, open: Mutex::default(), timeouts: Arc::default() }
    }

    pub(super) fn carry_out(&self, job: SnapshotJob) {
        match job {
            SnapshotJob::Take { id, folder, writable } => self.take(id, folder, writable),
            SnapshotJob::AcceptChanges { id, since } => {
                let baseline = self.get(Some(id));
                self.begin(id, baseline.clone(), async move {
                    let snapshot = &mut baseline.lock().await.snapshot;
                    if let Ok(taken) = snapshot
                        && let Ok(since) = since.try_into()
                        && let Err(error) = taken.accept_changes_since(since).await
                    {
                        *snapshot = Err(format!("{error:#}"));
                    }
                });
            }
            SnapshotJob::Discard(id) => {
                let discarded = self.open.lock().remove(&id);
                // Dropping a snapshot removes its files.
                tokio::task::spawn_blocking(move || drop(discarded));
            }
        }
    }

    fn take(&self, id: SnapshotId, folder: PathBuf, writable: Vec<PathBuf>) {
        let timeouts = self.timeouts.clone();
        let places = match timeouts.lock().get(&folder).map(Vec::as_slice) {
            Some([.., _, last]) if last.elapsed() < PAUSE => {
                Err(format!("{} is too large to read in time", folder.display()))
            }
            _ => self.places.clone(),
        };
        let detects_checks = self.detects_checks;
        let locked = Baseline::missing("it was not finished");
        self.begin(id, locked.clone(), async move {
            let mut baseline = locked.lock().await;
            if detects_checks {
                baseline.detected = Detected::around(&folder);
            }
            baseline.snapshot = match places {
                Ok(places) => {
                    let taken = Snapshot::take(&folder, &writable, &places).await;
                    match &taken {
                        Err(error) if error.is::<Elapsed>() => {
                            timeouts.lock().entry(folder).or_default().push(Instant::now())
                        }
                        _ => drop(timeouts.lock().remove(&folder)),
                    }
                    taken.map_err(|error| format!("{error:#}"))
                }
                Err(why) => Err(why),
            };
        });
    }

    fn begin(&self, id: SnapshotId, baseline: Locked, work: impl Future<Output = ()> + Send + 'static) {
        let ready = tokio::spawn(blocking::run(work)).map(drop).boxed().shared();
        self.open.lock().insert(id, (baseline, ready));
    }

    pub(super) fn taken(&self, id: SnapshotId) -> BoxFuture<'static, ()> {
        let ready = self.open.lock().get(&id).map(|(_, ready)| ready.clone());
        futures_util::future::OptionFuture::from(ready).map(drop).boxed()
    }

    pub(super) fn get(&self, id: Option<SnapshotId>) -> Locked {
        let found = id.and_then(|id| Some(self.open.lock().get(&id)?.0.clone()));
        found.unwrap_or_else(|| Baseline::missing("routing was off when the task began"))
    }
}

impl Baseline {
    fn missing(why: &str) -> Locked {
        Arc::new(Self { detected: Detected::default(), memory: Memory::default(), snapshot: Err(why.into()) }.into())
    }

    pub async fn change(&mut self) -> Result<Change> {
        let snapshot = self.snapshot.as_mut().map_err(|why| anyhow!("{why}"))?;
        snapshot.change().await.context("the change could not be read")
    }

    /// Writes the starting files of the main root into a scratch folder, and gives that root's place there.
    /// What git ignores is not among them.
    pub async fn write_start(&self, into: &Path) -> Result<PathBuf> {
        let snapshot = self.snapshot.as_ref().map_err(|why| anyhow!("{why}"))?;
        snapshot.write_start(into).await.context("the starting files could not be written")
    }

    /// Keeps what the checks wrote out of the next attempt's change.
    pub async fn set_aside_leftovers(&mut self) {
        if let Ok(snapshot) = &mut self.snapshot {
            let _ = snapshot.set_aside_leftovers().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_next_task_tries_again_after_a_failure() {
        let [project, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let folder = project.path().join("made-later");
        let baselines = Baselines::new(Ok(Places { scratch: scratch.path().into(), unwatched: Vec::new() }), false);
        let has_a_snapshot = async |id| {
            baselines.carry_out(SnapshotJob::Take { id, folder: folder.clone(), writable: Vec::new() });
            baselines.taken(id).await;
            baselines.get(Some(id)).lock().await.change().await.is_ok()
        };
        assert!(!has_a_snapshot(SnapshotId(0)).await && !has_a_snapshot(SnapshotId(1)).await);
        std::fs::create_dir(&folder).unwrap();
        assert!(has_a_snapshot(SnapshotId(2)).await);
    }
}
