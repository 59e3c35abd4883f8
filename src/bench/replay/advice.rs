//! Carries out `--ask-jev`: it asks Jev what it would have chosen for each call in Codex's logs.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::settings::ReplaySettings;
use crate::codex::wire::items::{Item, LoggedOutcome, RawItem};
use crate::conversation::advice;
use crate::jev::{Adviser, question};
use crate::platform::console;
use crate::routing::deny::PrivacyRefusal;
use crate::routing::disclosure::Disclosure;
use crate::routing::menu::Menu;
use crate::routing::state::StateOptions;
use crate::routing::transcript::Transcript;
use crate::session::privacy::PastInspector;
use crate::session::project::Projects;
use crate::terms::protocol::{RoundStatus, State};
use crate::terms::{Cost, Pair, ThreadId, TurnId};

/// The item that stands for a compaction in a transcript.
const COMPACTION: &str = r#"{"type":"compaction"}"#;

/// The number of failures in a row at which the replay gives up on Jev.
const MOST_FAILURES_IN_A_ROW: u32 = 3;

/// Puts questions to Jev during a replay, within the privacy rules and the number that the user agreed to.
pub struct ReplayAdviser<'a> {
    adviser: &'a Adviser,
    past: PastInspector<'a>,
    settings: ReplaySettings<'a>,
    /// How many of the questions that the user agreed to are left. The limit matters because a log may grow while it is
    /// read.
    questions_left: usize,
    failures_in_a_row: u32,
    /// The doubts about privacy rules that the user has been told of.
    doubts: HashSet<String>,
    /// The number of calls that were put on the baseline because Jev failed.
    pub unanswered: u64,
    /// What the questions have cost so far.
    pub spent: Cost,
}

/// The transcript of a logged session, built up as a live run would have built it.
///
/// Codex logs an answer's items before its usage, and only an answer that turns out to have usage is asked about. So
/// each answer is held back until then.
#[derive(Default)]
pub struct LoggedTranscript {
    transcript: Transcript,
    turn: TurnId,
    /// The pair that was last advised, which a live run would now be on.
    current: Option<Pair>,
    /// The latest answer and what followed it, which Jev must not see when asked about that answer.
    held: Vec<(String, ItemSide)>,
}

/// Which side of a model call a logged item is on.
#[derive(Clone, Copy, PartialEq)]
enum ItemSide {
    /// An item that the model was given, such as a user's message or a tool's result.
    Input,
    /// An item of the model's answer.
    Output,
}

impl<'a> ReplayAdviser<'a> {
    pub fn new(
        adviser: &'a Adviser,
        projects: &'a Projects,
        settings: ReplaySettings<'a>,
        questions_left: usize,
    ) -> Self {
        Self {
            adviser,
            past: PastInspector::new(projects),
            settings,
            questions_left,
            failures_in_a_row: 0,
            doubts: HashSet::new(),
            unanswered: 0,
            spent: Cost::ZERO,
        }
    }

    /// How much of a session Jev may see. `None` if the session was private at any time, which leaves it out whole.
    pub fn disclosure_of(&mut self, thread: &ThreadId, files: &[PathBuf]) -> Option<Disclosure> {
        let finding = self.past.disclosure_of(thread, files);
        if let Err(PrivacyRefusal::InDoubt(notice)) = &finding
            && self.doubts.insert(notice.clone())
        {
            console::say(notice);
        }
        finding.ok()
    }

    /// Gives Jev's choice, or the baseline if Jev fails or its answer cannot be used. `None` once the agreed questions
    /// are used up. A failure that will last, or too many in a row, is an error.
    async fn ask(&mut self, state: &State, baseline: &Pair) -> Result<Option<Pair>> {
        let Some(left) = self.questions_left.checked_sub(1) else { return Ok(None) };
        self.questions_left = left;
        let consultation = self.adviser.consult(state).await;
        self.failures_in_a_row = if consultation.advice.is_ok() { 0 } else { self.failures_in_a_row + 1 };
        match consultation.advice {
            Err(error) if self.failures_in_a_row == MOST_FAILURES_IN_A_ROW || !error.may_be_temporary() => bail!(error),
            Err(_) => self.unanswered += 1,
            Ok(_) => {}
        }
        self.spent += consultation.cost(self.settings.prices).into();
        let choice = advice::choice(&consultation, state, self.settings.policy.confidence_floor);
        Ok(Some(choice.unwrap_or_else(|_| baseline.clone())))
    }
}

impl LoggedTranscript {
    pub fn begin_turn(&mut self, turn: TurnId) {
        self.release(None);
        self.turn = turn;
    }

    /// Notes that the history was replaced by a summary.
    pub fn compact(&mut self) {
        self.release(None);
        self.transcript.take_input(&[RawItem::new(COMPACTION)]);
    }

    pub fn note_tool(&mut self, tool: Option<LoggedOutcome>) {
        self.transcript.note_logged(tool);
    }

    /// Takes in the next logged item. An answer is held, with what follows it, until it is asked about or the next
    /// answer begins.
    pub fn read_item(&mut self, json: String) {
        let side = if Item::parse(&json).output_key().is_some() { ItemSide::Output } else { ItemSide::Input };
        if side == ItemSide::Output && self.held.last().is_some_and(|(_, last)| *last == ItemSide::Input) {
            self.release(None);
        }
        if side == ItemSide::Input && self.held.is_empty() {
            self.transcript.push(RawItem::new(&json), None);
        } else {
            self.held.push((json, side));
        }
    }

    /// Asks Jev which pair should have made the answer that is held. `None` if a live run would not have asked.
    pub async fn advise(
        &mut self,
        adviser: &mut ReplayAdviser<'_>,
        host: &Pair,
        menu: &Menu,
        disclosure: Disclosure,
    ) -> Result<Option<Pair>> {
        if self.held.is_empty() {
            return Ok(None);
        }
        self.transcript.update_request(&self.turn);
        let options = menu.options(self.current.as_ref(), false);
        let mut advised = None;
        if !self.transcript.in_plan_mode()
            && options.iter().any(|option| option != host)
            && let Ok(state) = self.transcript.state(
                question::branches(&options, &menu.weakest_first, menu.planner.as_ref()),
                StateOptions::PLAIN,
                disclosure,
            )
        {
            advised = adviser.ask(&state, &menu.baseline).await?;
            self.current.clone_from(&advised);
        }
        self.release(advised.as_ref());
        Ok(advised)
    }

    /// Moves the held items into the transcript, as the work of `author` if that is known.
    fn release(&mut self, author: Option<&Pair>) {
        if self.held.is_empty() {
            return;
        }
        self.transcript.update_request(&self.turn);
        for (json, side) in std::mem::take(&mut self.held) {
            self.transcript.push(RawItem::new(&json), author);
            if side == ItemSide::Output {
                self.transcript.note_call_ended(RoundStatus::Completed, None);
            }
        }
    }
}
