//! `tune`: what the settings should be, and whether routing pays. Offline, and no part of any call.

mod screen;
mod settings;
mod track_record;
mod tuning;

pub use settings::SettingChange;
pub use tuning::{Setup, Tuning};
