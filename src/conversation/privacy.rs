//! Whether Jev may be asked about a conversation.
//!
//! All that a conversation touches is noted here as [`Trail`]s, and handed to the session to be held against
//! `privacy.deny`. What one thread has read, any other may be told. So once one has touched a denied path, the whole
//! conversation is private, and stays so.

use std::path::PathBuf;

use super::context::Context;
use super::messages::{Effect, Inspection, PrivacyContext, Trail};
use crate::routing::deny::PrivacyRefusal;
use crate::routing::disclosure::Disclosure;
use crate::terms::ThreadId;

/// What is known of whether a conversation is private, and what has yet to be looked at.
#[derive(Default)]
pub struct Privacy {
    standing: PrivacyStanding,
    /// The trails that have yet to be handed over for inspection.
    trails: Vec<Trail>,
    /// The folders of the latest trail.
    folders: Vec<PathBuf>,
    /// Whether the next inspection has to look up the thread's past too. A resumed history may have lost some of that.
    includes_past: bool,
}

/// What the inspections have found so far.
enum PrivacyStanding {
    /// All that has been inspected was allowed.
    Clear(PrivacyContext),
    /// An inspection is under way.
    UnderInspection { postponed: Vec<PostponedLookAhead> },
    /// The conversation may have seen something that is denied.
    Private,
}

/// A thread for which Jev is to be asked ahead, once the inspection that is under way has ended.
pub struct PostponedLookAhead {
    pub thread: ThreadId,
    /// Whether routing was off when the thread's tools began.
    pub off: bool,
}

impl Default for PrivacyStanding {
    fn default() -> Self {
        Self::Clear(PrivacyContext::default())
    }
}

impl Privacy {
    /// Keeps a trail for the next inspection.
    pub fn note(&mut self, mut trail: Trail) {
        // A reviewer's thread may name no folder, and then works where the others do.
        if trail.folders.is_empty() {
            trail.folders.clone_from(&self.folders);
        }
        self.folders.clone_from(&trail.folders);
        if !self.is_private() {
            self.trails.push(trail);
        }
    }

    /// Has the next inspection look up the thread's past, because the thread was resumed or the rules may have changed.
    pub fn reinspect_past(&mut self) {
        self.includes_past = true;
    }

    pub fn is_private(&self) -> bool {
        matches!(self.standing, PrivacyStanding::Private)
    }

    /// What Jev may be shown, or `None` if it may not be asked just now.
    ///
    /// Jev never sees a tool's output, only what the assistant later makes of it. So trails that hold nothing but
    /// output do not make a call wait.
    pub fn disclosure(&self) -> Option<Disclosure> {
        match &self.standing {
            PrivacyStanding::Clear(privacy_context) if self.trails.iter().all(|trail| trail.is_only_output) => {
                privacy_context.disclosure()
            }
            _ => None,
        }
    }

    /// Whether an inspection has to end before it is known if Jev may be asked.
    pub fn is_undecided(&self) -> bool {
        !self.is_private() && self.disclosure().is_none()
    }

    /// Hands over the trails for inspection, unless one is under way: each inspection builds on the one before.
    pub fn inspect(&mut self, root: &ThreadId, context: &mut Context<'_>) {
        let PrivacyStanding::Clear(privacy_context) = &mut self.standing else { return };
        if self.trails.is_empty() {
            return;
        }
        context.emit(Effect::Inspect(Box::new(Inspection {
            root: root.clone(),
            includes_past: std::mem::take(&mut self.includes_past),
            trails: std::mem::take(&mut self.trails),
            privacy_context: std::mem::take(privacy_context),
        })));
        self.standing = PrivacyStanding::UnderInspection { postponed: Vec::new() };
    }

    /// Puts off asking ahead for a thread until the inspection that is under way has ended.
    pub fn look_ahead_afterwards(&mut self, thread: &ThreadId, off: bool) {
        if let PrivacyStanding::UnderInspection { postponed } = &mut self.standing {
            postponed.push(PostponedLookAhead { thread: thread.clone(), off });
        }
    }

    /// Takes in what an inspection found, and gives the threads that waited for it to ask ahead.
    pub fn conclude(
        &mut self,
        finding: Result<PrivacyContext, PrivacyRefusal>,
        context: &mut Context<'_>,
    ) -> Vec<PostponedLookAhead> {
        let PrivacyStanding::UnderInspection { postponed } = &mut self.standing else { return Vec::new() };
        let postponed = std::mem::take(postponed);
        match finding {
            Ok(privacy_context) => self.standing = PrivacyStanding::Clear(privacy_context),
            Err(refusal) => {
                *self = Self { standing: PrivacyStanding::Private, ..Self::default() };
                context.notice(refusal);
            }
        }
        postponed
    }
}
