//! The `ROUTE_CODEX_*` variables that stand for a flag or a setting.
//!
//! Each of our flags is also a variable, for a program that starts us and cannot pass flags. Every variable that says
//! yes or no is read by [`Variables::boolean`].

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};

use super::exit::Misconfigured;
use super::flags::RunFlags;
use crate::routing::policy::Planner;
use crate::terms::Usd;

const OFF: &str = "ROUTE_CODEX_OFF";
const ROUTE: &str = "ROUTE_CODEX_ROUTE";
const FOOTER: &str = "ROUTE_CODEX_FOOTER";

/// A set of environment variables, as a function from a name to its value. Tests bring their own.
pub struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

/// What a variable says when it is read as a boolean. Case and surrounding space do not matter.
enum BooleanValue {
    /// The variable is not set, or is blank.
    Unset,
    /// `0`, `false`, `no` or `off`.
    False,
    /// `1`, `true`, `yes` or `on`.
    True,
    /// Any other text, trimmed.
    OtherText(String),
    NotUnicode(OsString),
}

impl Variables<'_> {
    pub fn of_this_process() -> Self {
        Self(&|name| std::env::var_os(name))
    }

    /// Fills in the flags that the command line left open. A flag wins over a variable, and never conflicts with one.
    ///
    /// `--off` is left alone. Its variable also holds for commands that take no flags, such as `prove`, so it is read
    /// with the config, by [`Self::routing_is_off`].
    pub fn complete(&self, mut flags: RunFlags) -> Result<RunFlags> {
        self.fill_in(&mut flags).map_err(Misconfigured)?;
        Ok(flags)
    }

    /// Whether `ROUTE_CODEX_OFF` turns routing off.
    ///
    /// This variable is the way out when something is wrong, so it refuses no value: any text but `0`, `false` or `no`
    /// turns routing off. That includes the word `off`, which is false in every other variable.
    pub fn routing_is_off(&self) -> bool {
        match self.boolean(OFF) {
            BooleanValue::Unset | BooleanValue::NotUnicode(_) => false,
            // `ROUTE_CODEX_OFF=off` surely means that routing is to be off.
            BooleanValue::False => self.value(OFF).to_string_lossy().trim().eq_ignore_ascii_case("off"),
            BooleanValue::True | BooleanValue::OtherText(_) => true,
        }
    }

    /// What `ROUTE_CODEX_FOOTER` puts in place of `tui.footer`, or `None` if it leaves that to the config.
    pub fn footer(&self) -> Result<Option<bool>> {
        match self.boolean(FOOTER) {
            BooleanValue::Unset | BooleanValue::NotUnicode(_) => Ok(None),
            BooleanValue::False => Ok(Some(false)),
            BooleanValue::True => Ok(Some(true)),
            BooleanValue::OtherText(text) => bail!("{FOOTER} is {:?}; set it to 0 or 1", text.to_lowercase()),
        }
    }

    /// Whether `ROUTE_CODEX_ROUTE` is set to yes or no, so that the user has decided if a named model is routed.
    pub fn route_is_decided(&self) -> bool {
        matches!(self.boolean(ROUTE), BooleanValue::False | BooleanValue::True)
    }

    fn fill_in(&self, flags: &mut RunFlags) -> Result<()> {
        flags.shadow = flags.shadow || self.switch("ROUTE_CODEX_SHADOW")?;
        flags.route = flags.route || self.switch(ROUTE)?;
        flags.verify_network = flags.verify_network || self.switch("ROUTE_CODEX_VERIFY_NETWORK")?;
        flags.verify_unsandboxed = flags.verify_unsandboxed || self.switch("ROUTE_CODEX_VERIFY_UNSANDBOXED")?;
        flags.turn_events = flags.turn_events || self.switch("ROUTE_CODEX_TURN_EVENTS")?;
        if flags.max_usd.is_none() {
            flags.max_usd = self.parsed("ROUTE_CODEX_MAX_USD", Usd::typed)?;
        }
        if flags.planner.is_none() {
            flags.planner = self.parsed("ROUTE_CODEX_PLANNER", Planner::typed)?;
        }
        if flags.report_json.is_none() {
            flags.report_json = self.file("ROUTE_CODEX_REPORT_JSON")?;
        }
        if flags.turn_log.is_none() {
            flags.turn_log = self.file("ROUTE_CODEX_TURN_LOG")?;
        }
        self.fill_in_verification(flags)
    }

    /// Fills in `--no-verify`, `--require-pass` and `--verify`. The first contradicts the other two, so a variable is
    /// ignored if it contradicts a flag, and two variables that contradict each other are an error.
    fn fill_in_verification(&self, flags: &mut RunFlags) -> Result<()> {
        if flags.no_verify {
            return Ok(());
        }
        flags.no_verify = !flags.demands_verification() && self.switch("ROUTE_CODEX_NO_VERIFY")?;
        flags.require_pass = flags.require_pass || self.switch("ROUTE_CODEX_REQUIRE_PASS")?;
        if flags.verify.is_empty()
            && let Some(command) = self.text("ROUTE_CODEX_VERIFY", "a command, such as 'make test'")?
        {
            flags.verify.push(command.to_string_lossy().into_owned());
        }
        if flags.no_verify && flags.demands_verification() {
            bail!("ROUTE_CODEX_NO_VERIFY contradicts ROUTE_CODEX_VERIFY and ROUTE_CODEX_REQUIRE_PASS; unset one side");
        }
        Ok(())
    }

    /// Reads the variable of a flag that takes no value. Anything but a boolean is an error.
    fn switch(&self, name: &str) -> Result<bool> {
        let other = match self.boolean(name) {
            BooleanValue::Unset | BooleanValue::False => return Ok(false),
            BooleanValue::True => return Ok(true),
            BooleanValue::OtherText(text) => text.into(),
            BooleanValue::NotUnicode(value) => value,
        };
        bail!("{name} is {other:?}; set it to 1 or 0")
    }

    /// Reads a variable with the parser of its flag. An empty variable counts as unset.
    fn parsed<T, E: Display>(&self, name: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<T>> {
        let value = self.value(name);
        if value.is_empty() {
            return Ok(None);
        }
        parse(&value.to_string_lossy()).map(Some).map_err(|why| anyhow!("{name}: {why}"))
    }

    fn file(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(self.text(name, "a file's name")?.map(PathBuf::from))
    }

    /// Reads a variable that holds free text, which `wanted` describes. A false value counts as unset. A true value is
    /// refused, because `true` is also a command, and as a check it would pass any work.
    fn text(&self, name: &str, wanted: &str) -> Result<Option<OsString>> {
        match self.boolean(name) {
            BooleanValue::Unset | BooleanValue::False => Ok(None),
            BooleanValue::True => bail!("{name} is not a switch; set it to {wanted}"),
            BooleanValue::OtherText(text) => Ok(Some(text.into())),
            BooleanValue::NotUnicode(value) => Ok(Some(value)),
        }
    }

    /// Reads a variable as a boolean. This is the one place that knows the words for yes and no.
    fn boolean(&self, name: &str) -> BooleanValue {
        let value = self.value(name);
        let Some(text) = value.to_str().map(str::trim) else { return BooleanValue::NotUnicode(value) };
        match text.to_lowercase().as_str() {
            "" => BooleanValue::Unset,
            "0" | "false" | "no" | "off" => BooleanValue::False,
            "1" | "true" | "yes" | "on" => BooleanValue::True,
            _ => BooleanValue::OtherText(text.into()),
        }
    }

    /// A variable's value, which is empty if it is not set.
    fn value(&self, name: &str) -> OsString {
        self.0(name).unwrap_or_default()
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

    /// Asks a question of these variables, whose names are given without `ROUTE_CODEX_`.
    fn ask<T>(variables: &[(&str, &str)], question: impl FnOnce(&Variables<'_>) -> T) -> T {
        let find = |wanted: &str| {
            let found = variables.iter().find(|(name, _)| wanted.strip_prefix("ROUTE_CODEX_") == Some(name));
            found.map(|(_, value)| value.into())
        };
        question(&Variables(&find))
    }

    fn completed(line: &str, variables: &[(&str, &str)]) -> Result<RunFlags> {
        ask(variables, |variables| variables.complete(given(line)))
    }

    #[test]
    fn any_text_but_0_false_or_no_turns_routing_off() {
        for value in ["1", "true", "YES", "on", "off", " Off ", "2", "please"] {
            assert!(ask(&[("OFF", value)], |variables| variables.routing_is_off()), "{value:?}");
        }
        for value in ["", " ", "0", "False", " no\r"] {
            assert!(!ask(&[("OFF", value)], |variables| variables.routing_is_off()), "{value:?}");
        }
    }

    #[test]
    fn the_footer_is_left_to_the_config_only_by_a_blank_variable() {
        for (value, expected) in [("", None), (" ", None), ("0", Some(false)), ("Off", Some(false)), ("on", Some(true))]
        {
            assert_eq!(ask(&[("FOOTER", value)], |variables| variables.footer()).unwrap(), expected, "{value:?}");
        }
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
            assert_eq!(completed("", &[(&name, value)]).unwrap(), by_flag, "{name}");
            assert!(FLAG_VARIABLES.contains(&format!("ROUTE_CODEX_{name}").as_str()), "{name}");
        }
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        for value in ["1", "TRUE", " Yes\r", "on"] {
            assert!(completed("", &[("ROUTE", value)]).unwrap().route, "{value}");
            let refusal = completed("", &[("VERIFY", value)]).unwrap_err().to_string();
            assert!(refusal.contains("a command"), "{value}: {refusal}");
        }
        for value in ["", " ", "0", "False", "NO", "off"] {
            for name in ["ROUTE", "VERIFY", "TURN_LOG"] {
                assert_eq!(completed("", &[(name, value)]).unwrap(), given(""), "{name}={value:?}");
            }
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
            assert_eq!(completed(line, variables).unwrap(), given(line), "{line}");
        }
    }

    #[test]
    fn variables_that_contradict_each_other_are_refused() {
        let refusal = completed("", &[("NO_VERIFY", "1"), ("REQUIRE_PASS", "1")]).unwrap_err().to_string();
        assert!(refusal.contains("contradicts"), "{refusal}");
    }
}
