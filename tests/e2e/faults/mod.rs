//! Tests that, whatever fails, a run through route-codex is never worse than one of plain Codex.

mod differential;
mod failed_choices;
mod jev_faults;
mod limits;
mod litellm;
mod machine_faults;
mod own_files;
pub mod upstream_faults;
