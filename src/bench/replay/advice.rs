//! `--ask-jev`: what Jev would have chosen for each call in one of Codex's logs.

use std::path::Path;

use anyhow::{Result, bail};

use crate::codex::items::{Item, RawItem};
use crate::conversation::advice;
use crate::jev::{Adviser, question};
use crate::protocol::RoundStatus;
use crate::routing::menu::Menu;
use crate::routing::state::View;
use crate::routing::transcript::Transcript;
use crate::session::project::Projects;
use crate::telemetry::prices::Prices;
use crate::telemetry::report::Cost;
use crate::terms::Pair;

const COMPACTION: &str = r#"{"type":"compaction"}"#;

const MOST_FAILURES_IN_A_ROW: u32 = 3;

pub struct Asking<'a> {
    pub adviser: &'a Adviser,
    pub menu: &'a Menu,
    pub confidence_floor: f64,
    pub projects: &'a Projects,
}

/// Follows a session as a live run would have.
#[derive(Default)]
pub struct Follower {
    transcript: Transcript,
    pub turn: String,
    current: Option<Pair>,
    is_answering: bool,
    failures_in_a_row: u32,
    /// Calls that were put on the baseline because Jev failed.
    pub unanswered: u64,
    /// For the call whose output is being read. `None` if Jev could not be asked about it.
    pub advised: Option<Pair>,
}

impl Follower {
    pub fn compact(&mut self) {
        self.transcript.follow(&[RawItem::new(COMPACTION)]);
    }

    /// An output that follows input begins a call, and Jev is asked before it joins the transcript.
    pub async fn read(&mut self, json: &str, cwd: Option<&Path>, asking: &Asking<'_>, prices: &Prices) -> Result<Cost> {
        let is_output = Item::parse(json).output_key().is_some();
        let mut spent = Cost::ZERO;
        if is_output && !self.is_answering {
            self.transcript.listen(&self.turn);
            let is_open = cwd.is_some_and(|cwd| !asking.projects.is_private(cwd));
            let branches = question::branches(&asking.menu.options(self.current.as_ref(), false));
            self.advised = None;
            if is_open
                && !self.transcript.in_plan_mode()
                && let Ok(state) = self.transcript.state(branches, View::PLAIN)
            {
                let consultation = asking.adviser.consult(&state).await;
                self.failures_in_a_row = if consultation.advice.is_ok() { 0 } else { self.failures_in_a_row + 1 };
                match consultation.advice {
                    Err(error) if self.failures_in_a_row == MOST_FAILURES_IN_A_ROW || !error.may_pass() => bail!(error),
                    Err(_) => self.unanswered += 1,
                    Ok(_) => {}
                }
                spent = advice::spend(&consultation, prices).into();
                self.advised = Some(
                    advice::choice(&consultation, &state, asking.confidence_floor)
                        .unwrap_or_else(|_| asking.menu.baseline.clone()),
                );
                self.current.clone_from(&self.advised);
            }
        } else if !is_output && self.is_answering {
            self.transcript.settle(RoundStatus::Completed, None);
        }
        self.is_answering = is_output;
        self.transcript.push(RawItem::new(json), self.advised.as_ref());
        Ok(spent)
    }
}
