//! Lists the folders in which installers put programs. A `*` stands for any version.

/// The folder under its prefix in which npm puts programs.
pub const UNDER_NPM_PREFIX: &str = "bin";
/// The folders that are searched when there is no PATH.
pub const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// The variables that name an installer's folder, each with a pattern for the programs' folder under it.
pub const UNDER_VARIABLES: [(&str, &str); 8] = [
    ("NPM_CONFIG_PREFIX", "bin"),
    ("npm_config_prefix", "bin"),
    ("NVM_DIR", "versions/node/*/bin"),
    ("FNM_DIR", "node-versions/*/installation/bin"),
    ("VOLTA_HOME", "bin"),
    ("PNPM_HOME", ""),
    ("BUN_INSTALL", "bin"),
    ("HOMEBREW_PREFIX", "bin"),
];

/// Patterns for the folders of programs under the user's home folder, the likeliest first.
pub const UNDER_HOME: [&str; 18] = [
    ".local/bin",
    "bin",
    ".npm-global/bin",
    ".npm-packages/bin",
    ".volta/bin",
    ".nvm/versions/node/*/bin",
    ".config/nvm/versions/node/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
    "Library/Application Support/fnm/node-versions/*/installation/bin",
    ".fnm/node-versions/*/installation/bin",
    ".local/share/mise/installs/node/*/bin",
    ".asdf/installs/nodejs/*/bin",
    ".local/share/pnpm",
    "Library/pnpm",
    ".bun/bin",
    ".yarn/bin",
    ".nix-profile/bin",
    ".linuxbrew/bin",
];

/// The folders of programs that are installed for every user.
pub const SYSTEM_WIDE: [&str; 4] =
    ["/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/local/bin", "/usr/bin"];
