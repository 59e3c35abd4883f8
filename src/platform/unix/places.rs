//! Where installers put programs.

/// Where npm puts them, under its prefix.
pub const IN_NPM_PREFIX: &str = "bin";
/// What is searched when there is no PATH.
pub const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// Variables that name an installer's folder, and where in it the programs are.
pub const NAMED: [(&str, &str); 8] = [
    ("NPM_CONFIG_PREFIX", "bin"),
    ("npm_config_prefix", "bin"),
    ("NVM_DIR", "versions/node/*/bin"),
    ("FNM_DIR", "node-versions/*/installation/bin"),
    ("VOLTA_HOME", "bin"),
    ("PNPM_HOME", ""),
    ("BUN_INSTALL", "bin"),
    ("HOMEBREW_PREFIX", "bin"),
];

pub const AT_HOME: [&str; 18] = [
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

pub const SYSTEM_WIDE: [&str; 4] =
    ["/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/local/bin", "/usr/bin"];
