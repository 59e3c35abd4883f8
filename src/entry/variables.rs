//! Our flags as environment variables, for a program that starts us and cannot pass flags.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};

use super::config::Misconfigured;
use super::flags::RunFlags;
use crate::routing::policy::Planner;
use crate::terms::Usd;

pub const ROUTE: &str = "ROUTE_CODEX_ROUTE";
const PLANNER: &str = "ROUTE_CODEX_PLANNER";
const MAX_USD: &str = "ROUTE_CODEX_MAX_USD";

/// Fills in what the command line left open. `ROUTE_CODEX_OFF` is read with the config, since it holds for `prove` too.
pub fn complete(given: RunFlags) -> Result<RunFlags> {
    Variables(&|name| std::env::var_os(name)).complete(given).map_err(|error| Misconfigured(error).into())
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

enum Value {
    No,
    Yes,
    Other(OsString),
}

impl Variables<'_> {
    fn complete(&self, mut flags: RunFlags) -> Result<RunFlags> {
        flags.shadow = flags.shadow || self.switch("ROUTE_CODEX_SHADOW")?;
        flags.route = flags.route || self.switch(ROUTE)?;
        flags.verify_network = flags.verify_network || self.switch("ROUTE_CODEX_VERIFY_NETWORK")?;
        flags.verify_unsandboxed = flags.verify_unsandboxed || self.switch("ROUTE_CODEX_VERIFY_UNSANDBOXED")?;
        flags.turn_events = flags.turn_events || self.switch("ROUTE_CODEX_TURN_EVENTS")?;
        if flags.max_usd.is_none()
            && let Some(amount) = self.0(MAX_USD).filter(|amount| !amount.is_empty())
        {
            flags.max_usd = Some(Usd::typed(&amount.to_string_lossy()).map_err(|why| anyhow!("{MAX_USD}: {why}"))?);
        }
        if flags.planner.is_none()
            && let Some(planner) = self.0(PLANNER).filter(|planner| !planner.is_empty())
        {
            flags.planner =
                Some(Planner::typed(&planner.to_string_lossy()).map_err(|why| anyhow!("{PLANNER}: {why}"))?);
        }
        if flags.report_json.is_none() {
            flags.report_json = self.file("ROUTE_CODEX_REPORT_JSON")?;
        }
        if flags.turn_log.is_none() {
            flags.turn_log = self.file("ROUTE_CODEX_TURN_LOG")?;
        }
        if flags.no_verify {
            return Ok(flags);
        }
        flags.no_verify = !flags.demands_verification() && self.switch("ROUTE_CODEX_NO_VERIFY")?;
        flags.require_pass = flags.require_pass || self.switch("ROUTE_CODEX_REQUIRE_PASS")?;
        if flags.verify.is_empty() {
            let command = self.text("ROUTE_CODEX_VERIFY", "a command, such as 'make test'")?;
            flags.verify.extend(command.map(|command| command.to_string_lossy().into_owned()));
        }
        if flags.no_verify && flags.demands_verification() {
            bail!("ROUTE_CODEX_NO_VERIFY contradicts ROUTE_CODEX_VERIFY and ROUTE_CODEX_REQUIRE_PASS; unset one side");
        }
        Ok(flags)
    }

    fn switch(&self, name: &str) -> Result<bool> {
        match self.value(name) {
            Value::No => Ok(false),
            Value::Yes => Ok(true),
            Value::Other(other) => bail!("{name} is {other:?}; set it to 1 or 0"),
        }
    }

    fn file(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(self.text(name, "a file's name")?.map(PathBuf::from))
    }

    /// `true` is a command too, and one that would pass any work.
    fn text(&self, name: &str, wanted: &str) -> Result<Option<OsString>> {
        match self.value(name) {
            Value::No => Ok(None),
            Value::Yes => bail!("{name} is not a switch; set it to {wanted}"),
            Value::Other(text) => Ok(Some(text)),
        }
    }

    fn value(&self, name: &str) -> Value {
        let value = self.0(name).unwrap_or_default();
        let Some(text) = value.to_str().map(str::trim) else { return Value::Other(value) };
        match text.to_lowercase().as_str() {
            "" | "0" | "false" | "no" | "off" => Value::No,
            "1" | "true" | "yes" | "on" => Value::Yes,
            _ => Value::Other(text.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, Parser};

    use super::*;
    use crate::codex::launch::program::FLAG_VARIABLES;
    use crate::entry::cli::Cli;

    fn given(line: &str) -> RunFlags {
        Cli::parse_from(["route-codex"].into_iter().chain(line.split_whitespace())).flags
    }

    fn completed(line: &str, variables: &[(&str, &str)]) -> Result<RunFlags> {
        let find = |wanted: &str| {
            let found = variables.iter().find(|(name, _)| wanted.strip_prefix("ROUTE_CODEX_") == Some(name));
            found.map(|(_, value)| value.into())
        };
        Variables(&find).complete(given(line))
    }

    #[test]
    fn each_flag_has_a_variable_that_children_do_not_get() {
        let flags = RunFlags::augment_args(clap::Command::new(""));
        for flag in flags.get_arguments().filter(|flag| flag.get_id() != "off") {
            let name = flag.get_id().as_str().to_uppercase();
            let (argument, value) = match flag.get_action().takes_values() {
                true if name == "PLANNER" => ("host", "host"),
                true => ("2", "2"),
                false => ("", "1"),
            };
            let by_flag = given(&format!("--{} {argument}", flag.get_long().unwrap()));
            assert_eq!(completed("", &[(&name, value)]).unwrap(), by_flag);
            assert!(FLAG_VARIABLES.contains(&format!("ROUTE_CODEX_{name}").as_str()), "{name}");
        }
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        for value in ["1", "TRUE", " Yes\r", "on"] {
            assert!(completed("", &[("ROUTE", value)]).unwrap().route, "{value}");
            assert!(completed("", &[("VERIFY", value)]).unwrap_err().to_string().contains("a command"));
        }
        for value in ["", " ", "0", "False", "NO"] {
            assert_eq!(completed("", &[("ROUTE", value), ("VERIFY", value), ("TURN_LOG", value)]).unwrap(), given(""));
        }
        assert!(completed("", &[("SHADOW", "maybe")]).unwrap_err().to_string().contains("ROUTE_CODEX_SHADOW"));
    }

    #[test]
    fn a_flag_beats_a_variable_and_never_conflicts_with_one() {
        for (line, variables) in [
            ("--route", &[("ROUTE", "maybe")][..]),
            ("--verify a --report-json b", &[("VERIFY", "c"), ("REPORT_JSON", "d"), ("NO_VERIFY", "1")]),
            ("--require-pass", &[("NO_VERIFY", "1")]),
            ("--no-verify", &[("VERIFY", "c"), ("REQUIRE_PASS", "1")]),
        ] {
            assert_eq!(completed(line, variables).unwrap(), given(line));
        }
        assert!(completed("", &[("NO_VERIFY", "1"), ("REQUIRE_PASS", "1")]).is_err());
    }
}
