//! `status` shows what a run would do now, and why. It asks Codex about its setup, and makes no paid call.

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use jiff::Timestamp;
use serde::Serialize;

use super::origins::{self, SettingInForce};
use crate::bench::compare::LatestComparison;
use crate::checkpoint::checkpoints::Checkpoints;
use crate::entry::flags::{CodexFlags, RunFlags};
use crate::entry::jev_access::JevAccess;
use crate::entry::plan::Plan;
use crate::entry::preferences::Preferences;
use crate::entry::variables::Variables;
use crate::ledger::lines::quota;
use crate::ledger::lines::words::{config_command, known, short_pair};
use crate::ledger::pace::Shortfall;
use crate::ledger::proof::ProofStanding;
use crate::ledger::quota::QuotaReading;
use crate::ledger::records::SCHEMA;
use crate::ledger::store::Store;
use crate::platform::console;
use crate::platform::text::joined;
use crate::platform::trace::OrLog;
use crate::report::render::sheet::Sheet;
use crate::routing::TakeoverPair;
use crate::session::privacy;
use crate::terms::{BudgetLimit, Detection, Pair, SignIn, Usd};
use crate::verification::usual_test_command;

/// The value of [`JevStatus::credential`] when no credential is sent.
const NO_CREDENTIAL: &str = "nowhere";

/// The arguments of `status`.
#[derive(Debug, Args)]
pub struct StatusArguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also show every model, setting and file in use
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    codex: CodexFlags,
}

/// Runs `status`, for a run with these flags of ours.
pub async fn status(flags: RunFlags, StatusArguments { json, verbose, codex }: StatusArguments) -> Result<()> {
    let plan = Plan::for_flags(Variables::of_this_process().complete(flags)?, &codex.arguments).await?;
    let status = Status::of(&plan);
    if json {
        return console::json(&status);
    }
    let mut sheet = status.in_brief(&plan);
    if verbose {
        status.add_details(&mut sheet);
    } else {
        sheet.field("More", "`route-codex status --verbose`");
    }
    console::out(sheet)
}

/// All that `status` can show. Its fields are those of `status --json`.
#[derive(Serialize)]
struct Status {
    schema: u32,
    /// Whether calls would be routed.
    routing: bool,
    /// The line that a run would begin with.
    summary: String,
    /// Whether routing is turned off, by the flag, its variable or `route-codex off`.
    off: bool,
    codex_version: String,
    codex_path: String,
    sign_in: SignIn,
    quota: Vec<QuotaReading>,
    upstream: String,
    residency: Option<String>,
    host: Pair,
    offered: Vec<Pair>,
    excluded: Vec<ExcludedPair>,
    baseline: Pair,
    compaction: Pair,
    /// Whether sub-agents that inherit their model are routed.
    subagents: bool,
    root: Pair,
    #[serde(skip)]
    takeover: TakeoverPair,
    frontier: Option<Pair>,
    jev: Option<JevStatus>,
    proof: ProofStanding,
    /// The checks that the flags, the config and the project give.
    checks: Vec<String>,
    /// The project's usual test command. It is looked for only if no check is given.
    detected_check: Option<String>,
    judge: Option<Pair>,
    settings: Vec<SettingInForce>,
    config_file: String,
    store_file: String,
    /// The size of the checkpoints. `None` if they cannot be read.
    checkpoint_bytes: Option<u64>,
    budget_reached: Option<BudgetLimit>,
    spent_today_usd: Usd,
    quota_runs_out: Option<Shortfall>,
    latest_comparison: Option<LatestComparison>,
    /// What the user should put right, each as a sentence.
    problems: Vec<String>,
}

/// A pair that the policy lists but that Jev would not be offered, and the reason.
#[derive(Serialize)]
struct ExcludedPair {
    pair: Pair,
    why: String,
}

/// The way by which Jev would be asked.
#[derive(Serialize)]
struct JevStatus {
    /// Who is asked, in words.
    route: String,
    url: String,
    /// The variable or file that holds the credential, and never the credential itself.
    credential: String,
    /// The version of Jev that is asked for, if we can tell.
    #[serde(rename = "pin")]
    version: Option<String>,
}

impl Status {
    fn of(plan: &Plan) -> Self {
        let Plan { preferences, discovery, menu, .. } = plan;
        let Preferences { home, flags, config, access, projects, project, .. } = preferences;
        let shown = |path: PathBuf| path.display().to_string();
        let configured = config.verify.checks.iter().chain(&project.checks).map(|check| match check.paths.as_slice() {
            [] => check.run.clone(),
            paths => {
                format!("{} (for changes under {})", check.run, joined(paths.iter().map(|path| path.display()), ", "))
            }
        });
        let checks: Vec<String> = flags.verify.iter().cloned().chain(configured).collect();
        let ignored_rules = project.notice().into_iter().chain(privacy::notices(&preferences.projects));
        let signed_out =
            (discovery.sign_in == SignIn::Nobody).then(|| "Codex is not signed in; run `codex login`".to_owned());
        let store = Store::open_existing(&home.store_file());
        let store_and_account = store.as_ref().ok().and_then(Option::as_ref).zip(discovery.account.as_ref());
        let quota =
            store_and_account.and_then(|(store, account)| store.latest_quota(account).or_log("cannot read the quota"));
        let pace = store_and_account.and_then(|(store, account)| store.pace(account).or_log("cannot read the quota"));
        let checkpoint_bytes =
            Checkpoints::open_existing(&home.checkpoints()).and_then(|kept| kept.map_or(Ok(0), |kept| kept.bytes()));
        Self {
            schema: SCHEMA,
            routing: plan.obstacle().is_none(),
            summary: plan.announcement(),
            off: preferences.is_off(),
            codex_version: discovery.version.clone(),
            codex_path: shown(plan.program.binary.path.clone()),
            sign_in: discovery.sign_in,
            quota: quota.unwrap_or_default(),
            upstream: discovery.upstream.shown(),
            residency: discovery.upstream.residency.clone(),
            host: plan.host.clone(),
            offered: menu.offered.clone(),
            excluded: menu
                .excluded
                .iter()
                .map(|(pair, why)| ExcludedPair { pair: pair.clone(), why: why.to_string() })
                .collect(),
            baseline: menu.baseline.clone(),
            compaction: menu.compaction.clone(),
            subagents: plan.policy.subagents,
            root: menu.takeover.clone(),
            takeover: plan.policy.takeover.clone(),
            frontier: menu.frontier.clone(),
            jev: access.as_ref().map(|access| JevStatus {
                route: access.description(),
                url: access.endpoint.to_string(),
                credential: access.credential_source(&config.jev, home).unwrap_or_else(|| NO_CREDENTIAL.into()),
                version: access.reach.pinned_version(&config.jev.model),
            }),
            proof: plan.standing,
            detected_check: match checks[..] {
                [] => usual_test_command(&projects.launch_folder).map(|check| check.run),
                _ => None,
            },
            checks,
            judge: plan.judge(),
            settings: origins::settings_in_force(plan),
            config_file: shown(home.config_file()),
            store_file: shown(home.store_file()),
            checkpoint_bytes: checkpoint_bytes.as_ref().ok().copied(),
            budget_reached: plan.limit_reached(),
            spent_today_usd: plan.budget_use().today,
            quota_runs_out: pace.and_then(|pace| pace.shortfall(Timestamp::now())),
            latest_comparison: LatestComparison::read(home),
            problems: ignored_rules
                .chain(signed_out)
                .chain(access.as_ref().and_then(JevAccess::passed_over_server))
                .chain([store.err(), checkpoint_bytes.err()].into_iter().flatten().map(|error| format!("{error:#}")))
                .collect(),
        }
    }

    /// The lines that `status` always prints.
    fn in_brief(&self, plan: &Plan) -> Sheet {
        let Preferences { flags, config, .. } = &plan.preferences;
        let mut sheet = Sheet::default();
        sheet.field("A run now", plan.description());
        if let Some(limit) = self.budget_reached {
            sheet.field("Budget", format!("budget.{limit} is reached, so a FAIL is not sent back"));
        }
        if let Some(budget) = plan.policy.budget.day {
            sheet.field("Today", format!("{} of {budget}", self.spent_today_usd));
        }
        sheet.fields("Quota", &quota::latest(&self.quota, Timestamp::now()));
        if let Some(shortfall) = &self.quota_runs_out {
            let set_budget = config_command("budget.quota_percent", &shortfall.window.used_percent.floor().to_string());
            let remedy = format!("; to go on with cheaper models: `{set_budget}`");
            let remedy = if self.budget_reached.is_none() { &remedy } else { "" };
            sheet.field(
                "Pace",
                format!("{}, before it resets{remedy}", quota::running_out(shortfall, Timestamp::now())),
            );
        }
        sheet.field("Your model", &self.host);
        let detected = if config.verify.detect == Detection::Off { &None } else { &self.detected_check };
        let checks = joined(self.checks.iter().chain(detected).map(|check| format!("`{check}`")), ", ");
        let judge = self.judge.as_ref().map_or("no judge".into(), |judge| format!("a judge on {}", short_pair(judge)));
        sheet.field(
            "Checks",
            match checks.as_str() {
                _ if flags.no_verify || (self.off && flags.verify.is_empty()) => "none".into(),
                _ if self.off => joined(flags.verify.iter().map(|check| format!("`{check}`")), ", "),
                "" => format!(
                    "{judge}, and no tests; to add some: `route-codex config set verify.checks 'make test' --project`"
                ),
                _ => format!("{checks}, and {judge}"),
            },
        );
        if self.routing && self.proof == ProofStanding::Unproven && !plan.has_switched() {
            sheet.field("To do", "`route-codex prove` tests switching models, in a few paid calls");
        }
        match &self.latest_comparison {
            Some(LatestComparison { date, summary }) => sheet.field("Measured", format!("on {date}: {summary}")),
            None => sheet.field("Measured", "not yet; `route-codex bench compare --history` says if it pays"),
        }
        for problem in &self.problems {
            sheet.field("Problem", problem);
        }
        sheet
    }

    /// Adds the lines of `--verbose`.
    fn add_details(&self, sheet: &mut Sheet) {
        sheet.blank();
        if self.quota.is_empty() && self.sign_in == SignIn::Chatgpt {
            sheet.field("Quota", "UNKNOWN: no recent call has reported it");
        }
        sheet.field("Codex", format!("{} at {}", self.codex_version, self.codex_path));
        sheet.field("Sign-in", self.sign_in);
        let residency = self.residency.as_ref().map_or(String::new(), |name| format!(", residency {name}"));
        sheet.field("Provider", format!("{}{residency}", self.upstream));

        sheet.field("Offered", if self.offered.is_empty() { "none".into() } else { joined(&self.offered, ", ") });
        for ExcludedPair { pair, why } in &self.excluded {
            sheet.field("Excluded", format!("{pair}: {why}"));
        }
        sheet.field("Fallback", format!("{}, when Jev fails or is unsure", self.baseline));
        sheet.field("Compaction", format!("{} sums up a long session that has left your model", self.compaction));
        sheet.field("Sub-agents", if self.subagents { "routed, unless given a model or role" } else { "not routed" });
        match self.takeover {
            TakeoverPair::Root => sheet
                .field("Last try", format!("{}, when a correction fails; never weaker than what failed", self.root)),
            TakeoverPair::Named(_) => sheet.field("Last try", format!("{}, when a correction fails", self.root)),
            TakeoverPair::Off => sheet.field("Last try", "off"),
        }
        let frontier =
            self.frontier.as_ref().map(|pair| format!("{pair}, offered only after Sol took a wrong approach"));
        sheet.field("In reserve", frontier.as_deref().unwrap_or("none"));
        match &self.jev {
            Some(JevStatus { route, url, credential, version }) => {
                let version = version.as_deref().unwrap_or("version UNKNOWN");
                let key =
                    if credential == NO_CREDENTIAL { "no key".into() } else { format!("the key from {credential}") };
                sheet.field("Jev", format!("{version} through {route} at {url}, with {key}"));
            }
            None => sheet.field("Jev", "not used; `route-codex setup` takes a key"),
        }
        sheet.field("Switching", self.proof);
        let written: Vec<_> = self.settings.iter().filter(|setting| setting.origin != origins::DEFAULT).collect();
        for SettingInForce { key, value, origin } in &written {
            sheet.field("Setting", format!("{key} = {value}, from {origin}"));
        }
        let which = if written.is_empty() { "every" } else { "every other" };
        sheet.field("Setting", format!("{which} setting for routing or a budget has its default"));
        sheet.field("Config", &self.config_file);
        sheet.field("Records", &self.store_file);
        sheet.field(
            "Undo",
            format!(
                "{} of checkpoints, the saved files",
                known(self.checkpoint_bytes.map(|bytes| ByteSize(bytes).display().si()))
            ),
        );
    }
}
