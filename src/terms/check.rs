//! A command that examines the work.

use std::fmt;
use std::path::PathBuf;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Written as a command, or as `{ run = COMMAND, paths = [...] }`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Check {
    pub run: String,
    /// If any are given, the check is for changes under them only.
    pub paths: Vec<PathBuf>,
    /// Where it runs, and what its paths start from: a project file's folder.
    pub folder: Option<PathBuf>,
    pub origin: CheckOrigin,
    /// For a detected check, the endings of the source files that it tests.
    pub sources: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CheckOrigin {
    /// The check is from `--verify`, and so part of the request.
    Flag,
    /// The check is from a config file, for every task.
    #[default]
    ProofStanding,
    /// A project's usual test command.
    Detected,
}

/// Where a project's usual test command is run, if the user has given no check.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Detection {
    #[default]
    InEveryClient,
    OnlyInExec,
    Off,
}

impl From<&str> for Check {
    fn from(command: &str) -> Self {
        Self { run: command.trim().to_owned(), ..Self::default() }
    }
}

impl<'de> Deserialize<'de> for Check {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            run: String,
            #[serde(default)]
            paths: Vec<String>,
        }

        struct EitherForm;

        impl<'de> Visitor<'de> for EitherForm {
            type Value = Check;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(r#"a command, or { run = "COMMAND", paths = ["FOLDER"] }"#)
            }

            fn visit_str<E: Error>(self, command: &str) -> Result<Check, E> {
                // An empty command would pass, and so count as evidence.
                if command.trim().is_empty() { Err(E::custom("a check needs a command")) } else { Ok(command.into()) }
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Check, A::Error> {
                let Table { run, paths } = Table::deserialize(MapAccessDeserializer::new(table))?;
                if paths.iter().any(|path| path.contains('*') || path.contains("..")) {
                    return Err(A::Error::custom("paths are files or folders inside the project, not patterns"));
                }
                Ok(Check { paths: paths.iter().map(|path| path.trim().into()).collect(), ..self.visit_str(&run)? })
            }
        }

        source.deserialize_any(EitherForm)
    }
}
