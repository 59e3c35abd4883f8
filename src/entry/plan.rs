//! Works out what a run would do, here and now. `status` shows the [`Plan`], and a run acts on it.

use std::ffi::OsString;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::{Timestamp, ZonedDateTime};

use super::exit::Misconfigured;
use super::flags::RunFlags;
use super::preferences::Preferences;
use crate::codex::launch::arguments::{Interface, Invocation};
use crate::codex::launch::discovery::{Discovery, HookSupport};
use crate::codex::launch::program::Program;
use crate::codex::wire::attachments::marked_context;
use crate::codex::{hooks, status_line};
use crate::jev::route::Reach;
use crate::ledger::lines::words;
use crate::ledger::proof::{ProofStanding, ProofSubject};
use crate::ledger::store::Store;
use crate::platform::system;
use crate::platform::text::joined;
use crate::platform::trace::OrLog;
use crate::routing::Policy;
use crate::routing::deny::PrivacyRefusal;
use crate::routing::menu::Menu;
use crate::routing::obstacle::{Obstacle, Obstacles};
use crate::routing::pairs::{self, Admission};
use crate::routing::policy::{Planner, layered};
use crate::terms::{BudgetLimit, BudgetUse, Effort, Family, Pair};

/// What a run would do: the user's [`Preferences`], Codex's own setup, and the pairs that follow from the two. A long
/// run makes a new plan when either changes.
pub struct Plan {
    pub preferences: Preferences,
    /// The Codex that is to be started.
    pub program: Program,
    /// Codex's arguments, parsed.
    pub invocation: Invocation,
    /// What Codex says about its setup, such as its version, sign-in, provider and models.
    pub discovery: Discovery,
    /// The pair that a new thread is expected to ask for.
    pub host: Pair,
    /// The user's policy, with the settings of the launch folder's project laid over it.
    pub policy: Policy,
    /// The pairs that a first call could run on, before any budget is reached.
    pub menu: Menu,
    /// What `prove` has found for this [setup](Plan::proof_subject).
    pub standing: ProofStanding,
    /// The result of [`Plan::budget_use`], once it has been asked for.
    budget_use: OnceLock<BudgetUse>,
}

impl Plan {
    /// Makes the plan for a command of ours, such as `status`, that asks what a run with these flags would do.
    pub async fn for_flags(flags: RunFlags, codex_flags: &[OsString]) -> Result<Self> {
        let program = Program::locate().await?;
        let invocation =
            Invocation::read(codex_flags).ok().context("with those arguments Codex would run directly, unrouted")?;
        let plan = Self::discover(Preferences::load(flags, &program, &invocation)?, program, invocation).await;
        plan.context("Codex's setup cannot be learnt, so a run would go to Codex directly, unrouted")
    }

    /// Asks Codex about its setup, and makes the plan. A short name given to `-m`, such as `sol/high`, is replaced by
    /// the model's full name in the catalog.
    pub async fn discover(preferences: Preferences, program: Program, mut invocation: Invocation) -> Result<Self> {
        let mut discovery =
            Discovery::of(&program, &invocation, &preferences.projects.launch_folder, &preferences.home).await?;
        let catalog = &discovery.catalog;
        let default_pair = discovery.default_model.pair(catalog);
        let is_a_full_name = invocation.named_model().is_some_and(|name| catalog.find(name).is_some());
        if !is_a_full_name
            && let Some(wanted) = invocation.short_model().map_err(|error| Misconfigured(error.into()))?
        {
            match catalog.resolve(&wanted, &default_pair) {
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
                // An unknown name is passed on as it is, since a gateway may know it.
                None => {}
            }
        }
        Ok(Self::new(preferences, program, invocation, discovery))
    }

    /// Makes the plan from what is already known about Codex's setup.
    pub fn new(preferences: Preferences, program: Program, invocation: Invocation, discovery: Discovery) -> Self {
        let host = discovery.host(&invocation);
        let policy = preferences.policy(invocation.names_an_effort().then(|| host.effort.clone()));
        let policy = layered(&policy, &preferences.project.settings());
        let menu = Admission::at_start(&discovery.catalog, &host).menu(&policy, &preferences.config.prices());
        let mut plan = Self {
            preferences,
            program,
            invocation,
            discovery,
            host,
            policy,
            menu,
            standing: ProofStanding::Unproven,
            budget_use: OnceLock::new(),
        };
        plan.standing = plan.proof_subject().standing(&plan.preferences.home);
        plan
    }

    /// The setup that a proof of switching holds for: Codex's version, the sign-in, the upstream and the offered pairs.
    pub fn proof_subject(&self) -> ProofSubject {
        let mut pairs = self.menu.offered.clone();
        pairs.sort();
        let Discovery { version, sign_in, upstream, .. } = &self.discovery;
        ProofSubject { codex_version: version.clone(), sign_in: *sign_in, upstream: upstream.shown(), pairs }
    }

    /// Whether a real run with this setup and account has already switched models.
    pub fn has_switched(&self) -> bool {
        self.proof_subject().has_switched(&self.preferences.home, self.discovery.account.as_ref())
    }

    /// What all runs have spent since local midnight, and the account's quota. The store is read on the first call
    /// only. If there are no records to read, nothing counts as spent.
    pub fn budget_use(&self) -> &BudgetUse {
        self.budget_use.get_or_init(|| self.tell_budget_use_if_set().unwrap_or_default())
    }

    /// The budget, if any, that a task would be past from its first call.
    pub fn limit_reached(&self) -> Option<BudgetLimit> {
        let budget = &self.policy.budget;
        if budget.is_set() { budget.reached(self.budget_use(), Timestamp::now()) } else { None }
    }

    /// Whether the user has named a model on Codex's command line, without `--route`, so that calls stay on it.
    pub fn names_a_model(&self) -> bool {
        self.invocation.named_model().is_some() && !self.preferences.flags.route
    }

    /// Every reason why calls would stay on the host pair, as far as that is known before the first call.
    pub fn obstacles(&self) -> Obstacles {
        let Preferences { flags, access, refusal, .. } = &self.preferences;
        let checks_work = !flags.no_verify && !flags.shadow;
        let hooks_are_off = self.discovery.hooks == HookSupport::Off || self.disables_feature(hooks::FEATURE);
        Obstacles::new([
            (Obstacle::OffByFlag, flags.off),
            (Obstacle::SwitchedOff, self.preferences.is_off()),
            (Obstacle::NamedModel, self.names_a_model()),
            (Obstacle::KeptModel, self.policy.keeps_the_host()),
            (Obstacle::ManagedUrl, self.discovery.url_is_managed),
            (Obstacle::NoKey, access.is_none() && self.policy.uses_jev),
            (Obstacle::ManagedHooks, self.discovery.hooks == HookSupport::OnlyManaged && checks_work),
            (Obstacle::HooksOff, hooks_are_off && checks_work),
            (Obstacle::NoPairs, self.menu.offered.is_empty()),
            (Obstacle::NothingCheaper, self.pairs_in_use().iter().all(|pair| *pair == self.host)),
            (Obstacle::Private, *refusal == Some(PrivacyRefusal::Denied)),
            (Obstacle::DenyRuleWithEditor, *refusal == Some(PrivacyRefusal::Attachments)),
            (Obstacle::PrivacyInDoubt, matches!(refusal, Some(PrivacyRefusal::InDoubt(_)))),
            (Obstacle::Shadow, flags.shadow),
            (Obstacle::ProofFailed, self.standing == ProofStanding::Failed),
            (Obstacle::ProofRequired, self.standing == ProofStanding::Unproven && self.policy.require_proof),
        ])
    }

    /// The pairs that a task's first attempt may run on.
    pub fn pairs_in_use(&self) -> &[Pair] {
        if self.policy.uses_jev { &self.menu.offered } else { std::slice::from_ref(&self.menu.baseline) }
    }

    /// The rule that says which pairs can stand in for the host at the start of a thread.
    pub fn admission(&self) -> Admission<'_> {
        Admission::at_start(&self.discovery.catalog, &self.host)
    }

    /// The first of the [`obstacles`](Self::obstacles), which is the one to tell the user. `None` if calls will be
    /// routed.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.obstacles().first()
    }

    /// Says what will really run, as in "routing each call among luna/high, sol/low".
    pub fn description(&self) -> String {
        if let Some(why) = self.obstacle() {
            return format!("calls stay on {}: {why}", self.host);
        }
        let limit = self.limit_reached();
        let menu = match limit {
            Some(_) => &self.admission().menu_past_budget(&self.policy, &self.preferences.config.prices()),
            None => &self.menu,
        };
        let budget_note = limit.map_or(String::new(), |limit| format!(", since budget.{limit} is reached"));
        if let (Some(planner), [_, worker]) = (&menu.planner, &menu.offered[..]) {
            let [planner, worker] = [planner, worker].map(|pair| self.admission().short_name(pair));
            format!("planning on {planner}, and finishing on {worker}")
        } else if self.policy.uses_jev {
            let names = menu.offered.iter().map(|pair| self.admission().short_name(pair));
            format!("routing each call among {}{budget_note}", joined(names, ", "))
        } else {
            let planner_note =
                if *self.policy.wanted_planner() == Planner::Off { "" } else { ", which a planner needs" };
            format!("each task runs on {}, without Jev{planner_note}{budget_note}", menu.baseline)
        }
    }

    /// The first line of a run: the [`description`](Self::description), with a warning that Codex goes on showing its
    /// own model while calls are routed.
    pub fn announcement(&self) -> String {
        match self.obstacle() {
            Some(_) => self.description(),
            None => format!("{}; Codex goes on showing {}", self.description(), self.host.model),
        }
    }

    /// The user's request, if the first call is certain to carry exactly this text and to be put to Jev. Jev can then
    /// be asked while Codex starts.
    ///
    /// That needs a new `exec` thread whose whole request is on the command line: no image, no context that an editor
    /// attached, nothing on stdin but a terminal or the null device, and no `UserPromptSubmit` hook of the user's,
    /// which might refuse the prompt.
    pub fn foreseeable_request(&self) -> Option<&str> {
        if self.obstacle().is_some() || self.discovery.screens_prompts || system::stdin_may_hold_data() {
            return None;
        }
        self.invocation.whole_request().filter(|request| marked_context(request).is_empty())
    }

    /// Whether the TUI gets our footer. That needs Codex's status line to be enabled, and not in the user's own use.
    pub fn shows_footer(&self) -> bool {
        self.invocation.interface == Interface::Tui
            && self.preferences.config.tui.footer
            && !self.preferences.flags.off
            && self.discovery.status_line_is_free
            && !self.disables_feature(status_line::FEATURE)
    }

    /// Fails unless every call will have a known cost. The host, the judge, every pair that routing may use and the
    /// `further` pairs each need a price. Jev must not be asked through a decider service, which reports no cost.
    pub fn ensure_costs_are_known(&self, further: &[Pair]) -> Result<()> {
        let Preferences { config, access, .. } = &self.preferences;
        let may_be_routed = self.obstacles().let_jev_be_asked() || self.obstacles().may_leave_host();
        let is_a_service = access.as_ref().is_some_and(|access| access.reach == Reach::ThroughService);
        ensure!(
            !(may_be_routed && is_a_service),
            "a decider service does not say what its answers cost; use a key for Jev"
        );
        let Menu { baseline, compaction, takeover, frontier, .. } = &self.menu;
        let judge = if self.preferences.flags.no_verify { None } else { self.judge() };
        let mut pairs = Vec::new();
        if may_be_routed {
            pairs.extend(self.pairs_in_use().iter().chain([baseline, compaction, takeover]).chain(frontier));
        }
        pairs.extend([&self.host].into_iter().chain(&judge).chain(further));
        let prices = config.prices();
        match pairs.into_iter().find(|pair| !prices.knows(&pair.model)) {
            Some(Pair { model, .. }) => bail!("{model} has no price. {}", words::how_to_price(model)),
            None => Ok(()),
        }
    }

    /// The judge's pair, or `None` if `verify.judge` is off.
    pub fn judge(&self) -> Option<Pair> {
        Some(pairs::judge(self.preferences.config.verify.judge.as_ref()?, &self.discovery.catalog, &self.host))
    }

    /// Whether Codex's command line turns off one of its features.
    fn disables_feature(&self, name: &str) -> bool {
        self.invocation.disabled_features.iter().any(|feature| feature == name)
    }

    fn tell_budget_use_if_set(&self) -> Option<BudgetUse> {
        let now = ZonedDateTime::now();
        let midnight = now.start_of_day().map_or(now.timestamp(), |start| start.timestamp());
        let store = Store::open_existing(&self.preferences.home.store_file()).or_log("cannot open the records")??;
        let spent = store.spent_since(midnight, self.discovery.account.as_ref()).or_log("cannot add up the day")?;
        Some(BudgetUse { today: spent.cost, quota: spent.quota, ..BudgetUse::default() })
    }
}
