//! The `[privacy]` table of the user's config. It is read afresh each time, so that a new rule holds at once.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Deserializer};

use crate::platform::files;
use crate::routing::deny;
use crate::routing::settings::checked;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserRules {
    #[serde(deserialize_with = "places")]
    pub deny: Vec<PathBuf>,
}

impl UserRules {
    pub fn in_config(file: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Tables {
            #[serde(default)]
            privacy: UserRules,
        }

        if file.exists() { Ok(files::read_toml::<Tables>(file)?.privacy) } else { Ok(Self::default()) }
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
