//! What a run would do, here and now. `status` shows it, and a run acts on it.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::{Timestamp, ZonedDateTime};

use super::config::{Config, Misconfigured, needs_repair};
use super::flags::RunFlags;
use super::jev_access::JevAccess;
use crate::codex::launch::arguments::{Interface, Invocation};
use crate::codex::launch::discovery::{Discovery, Hooks};
use crate::codex::launch::program::Program;
use crate::codex::wire::attachments::marked_context;
use crate::codex::{hooks, status_line};
use crate::jev::route::Reach;
use crate::ledger::lines::words;
use crate::ledger::proof::{ProofStanding, Subject};
use crate::ledger::store::Store;
use crate::platform::environment::Environment;
use crate::platform::home::Home;
use crate::platform::system;
use crate::platform::text::joined;
use crate::platform::trace::OrLog;
use crate::routing::Policy;
use crate::routing::deny::Refusal;
use crate::routing::menu::Menu;
use crate::routing::obstacle::{Obstacle, Obstacles};
use crate::routing::pairs::{self, Admission};
use crate::routing::policy::Planner;
use crate::routing::settings::layered;
use crate::session::Trial;
use crate::session::privacy;
use crate::session::project::{ProjectRules, Projects};
use crate::terms::{BudgetUse, Effort, Family, Limit, Pair};

pub const OFF_UNTIL_REPAIRED: &str = "routing is off until this is repaired: ";

/// What can be known without asking Codex. A fault here is the user's to repair.
pub struct Preferences {
    pub home: Home,
    pub flags: RunFlags,
    pub config: Config,
    pub access: Option<JevAccess>,
    pub projects: Projects,
    pub project: ProjectRules,
    /// Why Jev will not be asked about a thread that starts in the launch folder. Each thread is inspected for itself.
    pub refusal: Option<Refusal>,
    /// Why an app-server has routing off. To stop instead would leave its editor without Codex.
    pub fault: Option<String>,
    pub trial: Option<Trial>,
}

pub struct Plan {
    pub preferences: Preferences,
    pub program: Program,
    pub invocation: Invocation,
    pub discovery: Discovery,
    pub host: Pair,
    /// The user's policy, with the settings of the project here laid over it.
    pub policy: Policy,
    pub menu: Menu,
    pub standing: ProofStanding,
}

impl Preferences {
    /// Reads our own settings. With routing off, none of them has to be in order.
    pub fn load(mut flags: RunFlags, program: &Program, invocation: &Invocation) -> Result<Self> {
        let wish = Environment::default().get("ROUTE_CODEX_OFF").map(|value| value.to_lowercase());
        flags.off |= wish.is_some_and(|value| !matches!(value.as_str(), "0" | "false" | "no"));
        let home = Home::locate()?;
        let trial = Trial::of_this_run()?;
        let projects = Projects {
            codex_home: program.home.clone(),
            launch_folder: launch_folder(invocation)?,
            trusted_by_flag: invocation.has("--trust"),
            user_config: None,
            private_threads: home.private_threads(),
            serves_an_editor: invocation.interface == Interface::AppServer,
            copy_of: trial.as_ref().and_then(|trial| trial.copy_of.clone()),
        };
        let read = || {
            let config = Config::load(&home)?.under(trial.as_ref());
            let access = JevAccess::find(&config.jev, &home).map_err(needs_repair)?;
            let projects = Projects { user_config: Some(home.config_file()), ..projects.clone() };
            let project = projects.at(&projects.launch_folder).map_err(needs_repair)?;
            anyhow::Ok((config, access, projects, project))
        };
        let mut fault = None;
        let (config, access, projects, project) = match read() {
            Err(error) if invocation.interface == Interface::AppServer && !flags.off => {
                flags.off = true;
                fault = Some(format!("{OFF_UNTIL_REPAIRED}{error:#}"));
                (Config::default(), None, projects, ProjectRules::default())
            }
            Err(_) if flags.off || home.off_switch().exists() => {
                // For the whole run: `route-codex on` must not start routing without the user's rules.
                flags.off = true;
                (Config::default(), None, projects, ProjectRules::default())
            }
            read => read?,
        };
        let refusal =
            if config.jev.enabled { privacy::inspect_folder(&projects, &projects.launch_folder).err() } else { None };
        Ok(Self { home, flags, config, access, projects, project, refusal, fault, trial })
    }

    /// The user's policy, before any project's settings.
    pub fn policy(&self, fixed_effort: Option<Effort>) -> Policy {
        Policy { planner_by_flag: self.flags.planner.clone(), ..self.config.policy(fixed_effort) }
    }

    pub fn is_off(&self) -> bool {
        self.flags.off || self.home.off_switch().exists()
    }
}

fn launch_folder(invocation: &Invocation) -> Result<PathBuf> {
    let here = std::env::current_dir().context("the current folder cannot be read")?;
    if invocation.interface == Interface::AppServer {
        // Each thread has a folder of its own, and no project's rules may hold for all of them.
        return Ok(here.ancestors().last().unwrap_or(&here).to_owned());
    }
    Ok(invocation.directory.as_ref().map_or(here.clone(), |folder| here.join(folder)))
}

impl Plan {
    /// Makes the plan for a command of ours that is given only Codex's flags.
    pub async fn for_flags(flags: RunFlags, codex_flags: &[OsString]) -> Result<Self> {
        let program = Program::locate().await?;
        let invocation =
            Invocation::read(codex_flags).ok().context("with those arguments Codex would run directly, unrouted")?;
        let plan = Self::discover(Preferences::load(flags, &program, &invocation)?, program, invocation).await;
        plan.context("Codex's setup cannot be learnt, so a run would go to Codex directly, unrouted")
    }

    pub async fn discover(preferences: Preferences, program: Program, mut invocation: Invocation) -> Result<Self> {
        let mut discovery =
            Discovery::of(&program, &invocation, &preferences.projects.launch_folder, &preferences.home).await?;
        let (catalog, own) = (&discovery.catalog, discovery.default_model.pair(&discovery.catalog));
        let is_a_name = invocation.named_model().is_some_and(|name| catalog.find(name).is_some());
        if !is_a_name && let Some(wanted) = invocation.short_model().map_err(|slip| Misconfigured(slip.into()))? {
            match catalog.resolve(&wanted, &own) {
                Some(pair) => {
                    invocation = invocation.with_model(&pair);
                    discovery.default_model.effort = Option::from(pair.effort).or(discovery.default_model.effort);
                }
                None if wanted.model.parse::<Family>().is_ok() && wanted.effort != Effort::Unstated => {
                    bail!(Misconfigured(anyhow!(
                        "your Codex has no {} model; give -m a model's full name",
                        wanted.model
                    )));
                }
                // It may be a gateway's name for something.
                None => {}
            }
        }
        Ok(Self::new(preferences, program, invocation, discovery))
    }

    pub fn new(preferences: Preferences, program: Program, invocation: Invocation, discovery: Discovery) -> Self {
        let host = discovery.host(&invocation);
        let policy = preferences.policy(invocation.names_an_effort().then(|| host.effort.clone()));
        let policy = layered(&policy, &preferences.project.settings());
        let menu = Admission::at_start(&discovery.catalog, &host).menu(&policy, &preferences.config.prices());
        let mut plan =
            Self { preferences, program, invocation, discovery, host, policy, menu, standing: ProofStanding::Unproven };
        plan.standing = plan.subject().standing(&plan.preferences.home);
        plan
    }

    pub fn subject(&self) -> Subject {
        let mut pairs = self.menu.offered.clone();
        pairs.sort();
        let Discovery { version, sign_in, upstream, .. } = &self.discovery;
        Subject { codex_version: version.clone(), sign_in: *sign_in, upstream: upstream.shown(), pairs }
    }

    pub fn has_switched(&self) -> bool {
        self.subject().has_switched(&self.preferences.home, self.discovery.account.as_ref())
    }

    /// What all runs have spent since midnight, and the account's quota. Nothing, if there are no records to read.
    pub fn budget_use(&self) -> BudgetUse {
        let now = ZonedDateTime::now();
        let midnight = now.start_of_day().map_or(now.timestamp(), |start| start.timestamp());
        let store =
            Store::open_existing(&self.preferences.home.store_file()).or_log("cannot open the records").flatten();
        let spent = store.and_then(|store| {
            store.spent_since(midnight, self.discovery.account.as_ref()).or_log("cannot add up the day")
        });
        spent
            .map(|spent| BudgetUse { today: spent.cost, quota: spent.quota, ..BudgetUse::default() })
            .unwrap_or_default()
    }

    /// The budget that a task would be past from its first call.
    pub fn limit_reached(&self) -> Option<Limit> {
        let budget = &self.policy.budget;
        budget.is_set().then(|| budget.reached(&self.budget_use(), Timestamp::now()))?
    }

    pub fn names_a_model(&self) -> bool {
        self.invocation.named_model().is_some() && !self.preferences.flags.route
    }

    pub fn obstacles(&self) -> Obstacles {
        let Preferences { flags, access, refusal, .. } = &self.preferences;
        let checks_work = !flags.no_verify && !flags.shadow;
        let hooks_are_off = self.discovery.hooks == Hooks::Off
            || self.invocation.disabled_features.iter().any(|feature| feature == hooks::FEATURE);
        Obstacles::new([
            (Obstacle::OffByFlag, flags.off),
            (Obstacle::SwitchedOff, self.preferences.is_off()),
            (Obstacle::NamedModel, self.names_a_model()),
            (Obstacle::KeptModel, self.policy.keeps_the_host()),
            (Obstacle::ManagedUrl, self.discovery.url_is_managed),
            (Obstacle::NoKey, access.is_none() && self.policy.uses_jev),
            (Obstacle::ManagedHooks, self.discovery.hooks == Hooks::OnlyManaged && checks_work),
            (Obstacle::HooksOff, hooks_are_off && checks_work),
            (Obstacle::NoPairs, self.menu.offered.is_empty()),
            (Obstacle::NothingCheaper, self.pairs_in_use().iter().all(|pair| *pair == self.host)),
            (Obstacle::Private, *refusal == Some(Refusal::Denied)),
            (Obstacle::RuleBehindEditor, *refusal == Some(Refusal::Attachments)),
            (Obstacle::PrivacyInDoubt, matches!(refusal, Some(Refusal::InDoubt(_)))),
            (Obstacle::Shadow, flags.shadow),
            (Obstacle::ProofFailed, self.standing == ProofStanding::Failed),
            (Obstacle::ProofRequired, self.standing == ProofStanding::Unproven && self.policy.require_proof),
        ])
    }

    /// The pairs that a task's first attempt may run on.
    pub fn pairs_in_use(&self) -> &[Pair] {
        if self.policy.uses_jev { &self.menu.offered } else { std::slice::from_ref(&self.menu.baseline) }
    }

    pub fn admission(&self) -> Admission<'_> {
        Admission::at_start(&self.discovery.catalog, &self.host)
    }

    /// Why calls will stay on the host pair. `None` if they will be routed.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.obstacles().first()
    }

    /// What will really run.
    pub fn prospect(&self) -> String {
        if let Some(why) = self.obstacle() {
            return format!("calls stay on {}: {why}", self.host);
        }
        let limit = self.limit_reached();
        let narrowed =
            limit.map(|_| self.admission().menu_past_budget(&self.policy, &self.preferences.config.prices()));
        let menu = narrowed.as_ref().unwrap_or(&self.menu);
        let since = limit.map_or(String::new(), |limit| format!(", since budget.{limit} is reached"));
        if let (Some(planner), [_, worker]) = (&menu.planner, &menu.offered[..]) {
            let [planner, worker] = [planner, worker].map(|pair| self.admission().short_name(pair));
            format!("planning on {planner}, and finishing on {worker}")
        } else if self.policy.uses_jev {
            let names = menu.offered.iter().map(|pair| self.admission().short_name(pair));
            format!("routing each call among {}{since}", joined(names, ", "))
        } else {
            let unplanned = if *self.policy.wanted_planner() == Planner::Off { "" } else { ", which a planner needs" };
            format!("each task runs on {}, without Jev{unplanned}{since}", menu.baseline)
        }
    }

    /// Codex shows its own model throughout, so the user has to hear that from us.
    pub fn announcement(&self) -> String {
        match self.obstacle() {
            Some(_) => self.prospect(),
            None => format!("{}; Codex goes on showing {}", self.prospect(), self.host.model),
        }
    }

    /// The first call's request, if it is certain to be just this, and to be put to Jev.
    pub fn foreseeable_request(&self) -> Option<&str> {
        if self.obstacle().is_some() || self.discovery.screens_prompts || system::stdin_may_hold_data() {
            return None;
        }
        self.invocation.whole_request().filter(|request| marked_context(request).is_empty())
    }

    pub fn shows_footer(&self) -> bool {
        self.invocation.interface == Interface::Tui
            && self.preferences.config.tui.footer
            && !self.preferences.flags.off
            && self.discovery.status_line_is_free
            && !self.invocation.disabled_features.iter().any(|feature| feature == status_line::FEATURE)
    }

    /// Fails unless every call on these pairs, or on any that routing may use, will have a cost.
    pub fn ensure_costs_are_known(&self, further: &[Pair]) -> Result<()> {
        let Preferences { config, access, .. } = &self.preferences;
        let is_routed = self.obstacles().let_jev_be_asked() || self.obstacles().may_pass();
        let is_a_service = access.as_ref().is_some_and(|access| access.reach == Reach::ThroughService);
        ensure!(
            !(is_routed && is_a_service),
            "a decider service does not say what its answers cost; use a key for Jev"
        );
        let Menu { baseline, compaction, root, frontier, .. } = &self.menu;
        let routed =
            self.pairs_in_use().iter().chain([baseline, compaction, root]).chain(frontier).filter(|_| is_routed);
        let judge = self.judge().filter(|_| !self.preferences.flags.no_verify);
        let prices = config.prices();
        match routed.chain([&self.host]).chain(&judge).chain(further).find(|pair| !prices.knows(&pair.model)) {
            Some(Pair { model, .. }) => bail!("{model} has no price. {}", words::how_to_price(model)),
            None => Ok(()),
        }
    }

    pub fn judge(&self) -> Option<Pair> {
        Some(pairs::judge(self.preferences.config.verify.judge.as_ref()?, &self.discovery.catalog, &self.host))
    }
}
