//! `tune` says whether routing pays for this user, and what the settings should be. It is offline, and has no part in
//! any call.
//!
//! [`Tuning::from_history`] takes these steps:
//!
//! 1. It [replays](super::replay) the user's history, and on the way notes each pair's
//!    [`TrackRecord`](recommendation::TrackRecord): how the tasks that it worked on were judged.
//! 2. It sets the estimated cost of routing against that of running every call on one pair, the
//!    [pin to beat](super::published::pin_to_beat), if there are enough tasks to go by.
//! 3. It makes a [`Recommendation`](recommendation::Recommendation): the pin if that looks cheaper, and otherwise the
//!    pairs and the baseline that prices and track records speak for.
//!
//! [`tuning`] holds those steps and the screen, and [`recommendation`] the rules for the settings. Nothing here writes
//! the config: `tune --apply` does that with the recommendation's [`SettingChange`]s.

mod recommendation;
mod tuning;

pub use recommendation::SettingChange;
pub use tuning::{RunSetup, Tuning};
