//! Whatever fails, we are never worse than plain Codex.

pub mod differential;
pub mod failed_choices;
pub mod jev_faults;
pub mod limits;
pub mod litellm;
pub mod machine_faults;
pub mod own_files;
pub mod upstream_faults;
