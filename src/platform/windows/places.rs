//! Where installers put programs.

/// Where npm puts them, under its prefix.
pub const IN_NPM_PREFIX: &str = "";
/// What is searched when there is no PATH.
pub const DEFAULT_PATH: &str = r"C:\Windows\System32";

/// Variables that name an installer's folder, and where in it the programs are.
pub const NAMED: [(&str, &str); 8] = [
    ("NPM_CONFIG_PREFIX", ""),
    ("APPDATA", "npm"),
    ("NVM_SYMLINK", ""),
    ("FNM_DIR", "node-versions/*/installation"),
    ("PNPM_HOME", ""),
    ("LOCALAPPDATA", "Volta/bin"),
    ("LOCALAPPDATA", "Microsoft/WinGet/Links"),
    ("LOCALAPPDATA", "Programs/OpenAI/Codex/bin"),
];

pub const AT_HOME: [&str; 3] = [".local/bin", ".bun/bin", "scoop/shims"];

pub const SYSTEM_WIDE: [&str; 1] = [r"C:\Program Files\nodejs"];
