//! The `[privacy]` table of the user's config. It is read afresh each time, so that a new rule holds at once.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Deserializer};

use crate::platform::files;
use crate::routing::deny;
use crate::terms::settings::{checked, settings};

settings! {
    /// The privacy rules in the user's own config.
    pub struct UserRules in "privacy" {
        /// Files and folders. A session that touches one is kept from Jev.
        deny: Vec<PathBuf> = "[]", places;
    }
}

impl UserRules {
    pub fn in_config(file: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Tables {
            #[serde(default)]
            privacy: UserRules,
        }

        // A slip elsewhere in a file that has no word of a rule leaves no rule in doubt.
        let has_no_rule = |text: String| !["privacy", "deny"].iter().any(|word| text.to_lowercase().contains(word));
        if !file.exists() || files::read_text(file).is_ok_and(has_no_rule) {
            return Ok(Self::default());
        }
        Ok(files::read_toml::<Tables>(file)?.privacy)
    }
}

fn places<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<PathBuf>, D::Error> {
    let rule = |text: &String| {
        let path = files::full_path(text)?;
        deny::check_syntax(text).map_err(anyhow::Error::msg)?;
        Ok(path)
    };
    checked(source, |all: Vec<String>| all.iter().map(rule).collect())
}
