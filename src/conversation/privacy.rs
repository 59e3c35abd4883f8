//! Whether Jev may be asked about a conversation. What one of its threads has read, any other may be told, so they
//! stand or fall together, and for good.

use std::path::PathBuf;

use super::context::Context;
use super::messages::{Effect, Inspection, PrivacyContext, Trail};
use crate::routing::deny::Refusal;
use crate::routing::disclosure::Disclosure;
use crate::terms::ThreadId;

#[derive(Default)]
pub struct Privacy {
    standing: PrivacyStanding,
    /// What has yet to be handed over for inspection.
    trails: Vec<Trail>,
    /// Those of the latest trail.
    folders: Vec<PathBuf>,
    /// The user's thread came with a history, which may have lost some of its past.
    is_resumed: bool,
}

enum PrivacyStanding {
    Clear(PrivacyContext),
    /// With the threads to ask ahead for afterwards, and whether routing was off.
    UnderInspection {
        looking_ahead: Vec<(ThreadId, bool)>,
    },
    Private,
}

impl Default for PrivacyStanding {
    fn default() -> Self {
        Self::Clear(PrivacyContext::default())
    }
}

impl Privacy {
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

    pub fn note_resumed(&mut self) {
        self.is_resumed = true;
    }

    pub fn is_private(&self) -> bool {
        matches!(self.standing, PrivacyStanding::Private)
    }

    /// What Jev may be shown, if it may be asked now. It never sees a tool's output, only what the assistant makes
    /// of that, so the call that brings output need not wait.
    pub fn disclosure(&self) -> Option<Disclosure> {
        match &self.standing {
            PrivacyStanding::Clear(privacy_context) if self.trails.iter().all(|trail| trail.is_only_output) => {
                privacy_context.disclosure()
            }
            _ => None,
        }
    }

    pub fn is_undecided(&self) -> bool {
        !self.is_private() && self.disclosure().is_none()
    }

    /// Hands over what has been noted, unless an inspection is under way: each builds on the one before.
    pub fn inspect(&mut self, root: &ThreadId, context: &mut Context<'_>) {
        let PrivacyStanding::Clear(privacy_context) = &mut self.standing else { return };
        if self.trails.is_empty() {
            return;
        }
        context.emit(Effect::Inspect(Box::new(Inspection {
            root: root.to_owned(),
            is_resumed: std::mem::take(&mut self.is_resumed),
            trails: std::mem::take(&mut self.trails),
            privacy_context: std::mem::take(privacy_context),
        })));
        self.standing = PrivacyStanding::UnderInspection { looking_ahead: Vec::new() };
    }

    pub fn look_ahead_afterwards(&mut self, thread: &ThreadId, off: bool) {
        if let PrivacyStanding::UnderInspection { looking_ahead } = &mut self.standing {
            looking_ahead.push((thread.to_owned(), off));
        }
    }

    /// Gives the threads that waited to ask ahead.
    pub fn conclude(
        &mut self,
        finding: Result<PrivacyContext, Refusal>,
        context: &mut Context<'_>,
    ) -> Vec<(ThreadId, bool)> {
        let PrivacyStanding::UnderInspection { looking_ahead } = &mut self.standing else { return Vec::new() };
        let looking_ahead = std::mem::take(looking_ahead);
        match finding {
            Ok(privacy_context) => self.standing = PrivacyStanding::Clear(privacy_context),
            Err(refusal) => {
                *self = Self { standing: PrivacyStanding::Private, ..Self::default() };
                context.notice(refusal);
            }
        }
        looking_ahead
    }
}
