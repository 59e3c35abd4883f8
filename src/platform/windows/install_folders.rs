//! Lists the folders in which installers put programs. A `*` stands for any version.

/// The folder under its prefix in which npm puts programs. On Windows, that is the prefix itself.
pub const UNDER_NPM_PREFIX: &str = "";
/// The folders that are searched when there is no PATH.
pub const DEFAULT_PATH: &str = r"C:\Windows\System32";

/// The variables that name an installer's folder, each with a pattern for the programs' folder under it.
pub const UNDER_VARIABLES: [(&str, &str); 8] = [
    ("NPM_CONFIG_PREFIX", ""),
    ("APPDATA", "npm"),
    ("NVM_SYMLINK", ""),
    ("FNM_DIR", "node-versions/*/installation"),
    ("PNPM_HOME", ""),
    ("LOCALAPPDATA", "Volta/bin"),
    ("LOCALAPPDATA", "Microsoft/WinGet/Links"),
    ("LOCALAPPDATA", "Programs/OpenAI/Codex/bin"),
];

/// Patterns for the folders of programs under the user's home folder, the likeliest first.
pub const UNDER_HOME: [&str; 3] = [".local/bin", ".bun/bin", "scoop/shims"];

/// The folders of programs that are installed for every user.
pub const SYSTEM_WIDE: [&str; 1] = [r"C:\Program Files\nodejs"];
