//! What the user has chosen for one conversation: its settings, any mandate, and its budget.

use std::path::{Path, PathBuf};

use super::context::{Context, RunRules};
use super::messages::{ClientThread, Effect, ProjectFacts};
use super::task::Task;
use super::threads::ThreadOpening;
use crate::routing::mandate::{MandateEvidence, Pin};
use crate::routing::policy::layered;
use crate::routing::transcript::Transcript;
use crate::routing::{Budget, Policy};
use crate::terms::{BudgetLimit, BudgetUse, DayBudget, Pair, Usd};

/// The user's wishes as they hold in one conversation, whether they came from a file, a command or a client.
pub struct UserChoices {
    /// Which pairs the user picked. In the TUI, the registry carries these from one conversation to the next.
    pub mandates: MandateEvidence,
    /// The user's policy, with the settings of the latest task's project laid over it.
    policy: Policy,
    /// How much of the policy's budget was used when that was last read.
    budget_use: BudgetUse,
    /// What is known of the user's thread, if an app-server's client opened it.
    client: Option<ClientThread>,
}

impl UserChoices {
    pub fn new(mandates: MandateEvidence, policy: Policy) -> Self {
        Self { mandates, policy, budget_use: BudgetUse::default(), client: None }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Takes in what a call brings about the client. A call that brings nothing leaves what is known.
    pub fn note_client(&mut self, client: Option<ClientThread>) {
        if client.is_some() {
            self.client = client;
        }
    }

    /// The folder that a client opened the user's thread in.
    pub fn client_folder(&self) -> Option<&Path> {
        self.client.as_ref().map(|client| client.folder.as_path())
    }

    /// Every folder that a thread has worked in, in order. Codex can be told to leave the folder out of what it sends,
    /// and then the client's folder stands in.
    pub fn folders_of(&self, transcript: &Transcript) -> Vec<PathBuf> {
        let mut folders = transcript.folders();
        if folders.is_empty() {
            folders.extend(self.client_folder().map(Path::to_owned));
        }
        folders
    }

    /// Works out from a call of the user's thread whether the user has picked a pair, in the TUI or with `pin`.
    ///
    /// A client's thread is left to [`Self::note_project`], because its client says what was picked.
    pub fn note_turn(&mut self, host: &Pair, opening: ThreadOpening, transcript: &Transcript, pin: Option<Pin>) {
        if self.client.is_some() {
            return;
        }
        // A thread that already has answers at its first turn was resumed, on a pair that nobody chose just now.
        match opening {
            ThreadOpening::Prewarmed(restored) if transcript.has_output() => self.mandates.not_chosen(&restored),
            ThreadOpening::Unseen if transcript.has_output() => self.mandates.not_chosen(host),
            _ => {}
        }
        if !transcript.in_plan_mode() {
            self.mandates.saw(host);
        }
        if let Some(pin) = pin {
            self.mandates.apply(pin, host);
        }
    }

    /// Takes in the settings of a new task's project.
    ///
    /// An editor sends whatever pair its picker shows, so in a client's thread only a pair other than the project's
    /// default is a mandate.
    pub fn note_project(&mut self, project: &ProjectFacts, rules: &RunRules) {
        if let Some(client) = &self.client {
            let default_pair = project.model.clone().over(&rules.default_model).pair(&rules.catalog);
            self.mandates.not_chosen(&default_pair);
            self.mandates.allow_change(client.names_a_model && !rules.routes_named_models);
        }
        self.policy = layered(&rules.policy, &project.settings);
    }

    /// The pair that the user will be held to once a pending pin has been taken up, if there is one.
    pub fn mandate_after(&self, pending_pin: Option<&Pin>, host: &Pair) -> Option<Pair> {
        let mut mandates = self.mandates.clone();
        if let Some(pin) = pending_pin {
            mandates.apply(pin.clone(), host);
        }
        mandates.demanded(host)
    }

    pub fn note_budget_use(&mut self, budget_use: BudgetUse) {
        self.budget_use = budget_use;
    }

    /// The limit of the budget that has been reached, if any.
    pub fn limit_reached(&self, context: &Context<'_>) -> Option<BudgetLimit> {
        self.policy.budget.reached(&self.budget_use, context.now)
    }

    /// Records and announces that a task has run into the budget, the first time that it does.
    pub fn announce_limit(&self, task: &mut Task, context: &mut Context<'_>) {
        let Some(limit) = self.limit_reached(context) else { return };
        if task.note_limit(limit, context)
            && let Some(what) = self.describe(limit, task)
        {
            context.emit(Effect::Alert(format!("{what}: only budget.pairs are used, and a FAIL is not sent back")));
        }
    }

    /// The day's budget and what other tasks have used of it, if the user has set one.
    pub fn day_budget(&self) -> Option<DayBudget> {
        let spent_by_others = Usd(self.budget_use.today.0 - self.budget_use.task.0).max(Usd::ZERO);
        self.policy.budget.day.map(|limit| DayBudget { spent_by_others, limit })
    }

    fn describe(&self, limit: BudgetLimit, task: &Task) -> Option<String> {
        let Budget { task: for_task, day, quota_percent, .. } = &self.policy.budget;
        Some(match limit {
            BudgetLimit::Task => format!("task {} has reached budget.task_usd, {}", task.number.0 + 1, (*for_task)?),
            BudgetLimit::Day => format!("{} has reached budget.day_usd, {}", self.budget_use.date, (*day)?),
            BudgetLimit::Quota => format!("your plan has reached budget.quota_percent, {}%", (*quota_percent)?),
        })
    }
}
