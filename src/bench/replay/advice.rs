//! `--ask-jev`: what Jev would have chosen for each call in one of Codex's logs.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::ledger::Terms;
use crate::codex::wire::items::{Item, LoggedTool, RawItem};
use crate::conversation::advice;
use crate::jev::{Adviser, question};
use crate::platform::console;
use crate::routing::deny::Refusal;
use crate::routing::disclosure::Disclosure;
use crate::routing::menu::Menu;
use crate::routing::state::View;
use crate::routing::transcript::Transcript;
use crate::session::privacy::Histories;
use crate::session::project::Projects;
use crate::terms::protocol::{RoundStatus, State};
use crate::terms::{Cost, Pair, ThreadId, TurnId};

const COMPACTION: &str = r#"{"type":"compaction"}"#;

const MOST_FAILURES_IN_A_ROW: u32 = 3;

pub struct JevInReplay<'a> {
    adviser: &'a Adviser,
    histories: Histories<'a>,
    terms: Terms<'a>,
    /// Of those that the user agreed to. A log may grow while it is read.
    questions_left: usize,
    failures_in_a_row: u32,
    /// The doubts about privacy rules that the user has been told of.
    doubts: HashSet<String>,
    /// Calls that were put on the baseline because Jev failed.
    pub unanswered: u64,
    pub spent: Cost,
}

/// Follows a session as a live run would have. Only an answer that turns out to have usage is asked about.
#[derive(Default)]
pub struct Follower {
    transcript: Transcript,
    turn: TurnId,
    current: Option<Pair>,
    /// The latest answer and what followed it, which Jev must not see when asked about that answer.
    held: Vec<(String, Side)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Input,
    Output,
}

impl<'a> JevInReplay<'a> {
    pub fn new(adviser: &'a Adviser, projects: &'a Projects, terms: Terms<'a>, questions_left: usize) -> Self {
        Self {
            adviser,
            histories: Histories::new(projects),
            terms,
            questions_left,
            failures_in_a_row: 0,
            doubts: HashSet::new(),
            unanswered: 0,
            spent: Cost::ZERO,
        }
    }

    /// A session that was private at any time is left out whole.
    pub fn disclosure_of(&mut self, thread: &ThreadId, files: &[PathBuf]) -> Option<Disclosure> {
        let finding = self.histories.disclosure_of(thread, files);
        if let Err(Refusal::InDoubt(notice)) = &finding
            && self.doubts.insert(notice.clone())
        {
            console::say(notice);
        }
        finding.ok()
    }

    async fn ask(&mut self, state: &State, baseline: &Pair) -> Result<Option<Pair>> {
        let Some(left) = self.questions_left.checked_sub(1) else { return Ok(None) };
        self.questions_left = left;
        let consultation = self.adviser.consult(state).await;
        self.failures_in_a_row = if consultation.advice.is_ok() { 0 } else { self.failures_in_a_row + 1 };
        match consultation.advice {
            Err(error) if self.failures_in_a_row == MOST_FAILURES_IN_A_ROW || !error.may_pass() => bail!(error),
            Err(_) => self.unanswered += 1,
            Ok(_) => {}
        }
        self.spent += consultation.cost(self.terms.prices).into();
        let choice = advice::choice(&consultation, state, self.terms.policy.confidence_floor);
        Ok(Some(choice.unwrap_or_else(|_| baseline.clone())))
    }
}

impl Follower {
    pub fn begin_turn(&mut self, turn: TurnId) {
        self.release(None);
        self.turn = turn;
    }

    pub fn compact(&mut self) {
        self.release(None);
        self.transcript.follow(&[RawItem::new(COMPACTION)]);
    }

    pub fn note(&mut self, tool: Option<LoggedTool>) {
        self.transcript.note_logged(tool);
    }

    pub fn read(&mut self, json: String) {
        let side = if Item::parse(&json).output_key().is_some() { Side::Output } else { Side::Input };
        if side == Side::Output && self.held.last().is_some_and(|(_, last)| *last == Side::Input) {
            self.release(None);
        }
        if side == Side::Input && self.held.is_empty() {
            self.transcript.push(RawItem::new(&json), None);
        } else {
            self.held.push((json, side));
        }
    }

    /// For the answer that is held. `None` if a live run would not have asked.
    pub async fn advise(
        &mut self,
        asking: &mut JevInReplay<'_>,
        host: &Pair,
        menu: &Menu,
        disclosure: Disclosure,
    ) -> Result<Option<Pair>> {
        if self.held.is_empty() {
            return Ok(None);
        }
        self.transcript.listen(&self.turn);
        let options = menu.options(self.current.as_ref(), false);
        let mut advised = None;
        if !self.transcript.in_plan_mode()
            && options.iter().any(|option| option != host)
            && let Ok(state) = self.transcript.state(
                question::branches(&options, &menu.weakest_first, menu.planner.as_ref()),
                View::PLAIN,
                disclosure,
            )
        {
            advised = asking.ask(&state, &menu.baseline).await?;
            self.current.clone_from(&advised);
        }
        self.release(advised.as_ref());
        Ok(advised)
    }

    fn release(&mut self, author: Option<&Pair>) {
        if self.held.is_empty() {
            return;
        }
        self.transcript.listen(&self.turn);
        for (json, side) in std::mem::take(&mut self.held) {
            self.transcript.push(RawItem::new(&json), author);
            if side == Side::Output {
                self.transcript.settle(RoundStatus::Completed, None);
            }
        }
    }
}
