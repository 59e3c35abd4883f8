//! What can be said of one model call.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Step {
    UserTurn,
    #[expect(clippy::enum_variant_names, reason = "it is `tool_step` in reports")]
    ToolStep,
    Correction,
    Verification,
    Infrastructure,
}

/// What Codex makes a call for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Turn,
    Subagent,
    Review,
    Prewarm,
    Compaction,
    /// Titles, approvals, memories, side chats, searches and images.
    Housekeeping,
    Unknown,
}

/// Whose credentials a call carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignIn {
    #[strum(serialize = "API key")]
    ApiKey,
    #[strum(serialize = "ChatGPT login")]
    Chatgpt,
    #[strum(serialize = "the provider's own credentials")]
    Provider,
    #[strum(serialize = "not signed in")]
    Nobody,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Transport {
    Http,
    WebSocket,
}

/// Who chose the pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    Jev,
    Fallback,
    Bypass,
    Mandate,
    Takeover,
}

impl Source {
    /// Whether the choice was ours, and not Codex's or the user's.
    pub fn is_routing(self) -> bool {
        matches!(self, Self::Jev | Self::Fallback | Self::Takeover)
    }
}

/// A pair's part in a task that has a planner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Planner,
    Worker,
}

/// Why a call bypassed routing or fell back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, strum::EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Off,
    Verification,
    Infrastructure,
    Subagent,
    Plan,
    NoKey,
    KeyRefused,
    HooksOff,
    NotSwappable,
    NothingCheaper,
    PrivacyRefusal,
    StateTooLarge,
    NoRequest,
    Shadow,
    Unproven,
    JevSkipped,
    Timeout,
    Malformed,
    VersionMismatch,
    LowConfidence,
    Transport,
    Rejected,
    Unavailable,
    /// The user chose to do without Jev, so this is no failure.
    NoJev,
}

impl Reason {
    /// Whether Jev will answer nothing until the user supplies a key that it takes.
    pub fn is_about_the_key(self) -> bool {
        matches!(self, Self::NoKey | Self::KeyRefused)
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Off => "routing is switched off",
            Self::Verification => "the judge has a fixed model",
            Self::Infrastructure => "Codex's own housekeeping, or a call of unknown kind",
            Self::Subagent => "the sub-agent's model is its own, or routing.subagents is off",
            Self::Plan => "plan mode keeps your model",
            Self::NoKey => "there is no key for Jev",
            Self::NoJev => "you chose to run without Jev",
            Self::KeyRefused => "Jev refused the key",
            Self::HooksOff => "Codex would not run the hook that checks cheaper work",
            Self::NotSwappable => "no model on offer can stand in for yours",
            Self::NothingCheaper => "nothing on offer is cheaper than your own model",
            Self::PrivacyRefusal => "the request holds a secret, or privacy.deny covers the thread",
            Self::StateTooLarge => "the request is too long to show Jev whole",
            Self::NoRequest => "no words of yours were found in the call",
            Self::Shadow => "shadow mode only records Jev's choice",
            Self::Unproven => "`route-codex prove` has not passed",
            Self::JevSkipped => "Jev was unreachable earlier in this task",
            Self::Timeout => "Jev did not answer in time",
            Self::Malformed => "Jev's answer could not be used",
            Self::VersionMismatch => "another version of Jev answered than the pinned one",
            Self::LowConfidence => "Jev was unsure",
            Self::Transport => "Jev could not be reached, or refused",
            Self::Rejected => "the provider refused the routed request",
            Self::Unavailable => "the provider could not serve the chosen model",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CallStatus {
    Completed,
    Failed,
    Cancelled,
    /// The upstream turned the request down before generating anything.
    Refused,
}

/// Token counts as reported; `None` is unobserved. Cached and written tokens are separate parts
/// of the input, and reasoning is part of the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    /// The part of the written tokens that is kept for twelve hours, at a higher price.
    pub cache_write_12h_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
}

impl Usage {
    /// The usage of a call that is known to have generated nothing.
    pub const NOTHING: Self = Self {
        input_tokens: Some(0),
        cached_tokens: Some(0),
        cache_write_tokens: Some(0),
        cache_write_12h_tokens: Some(0),
        output_tokens: Some(0),
        reasoning_tokens: Some(0),
    };

    pub fn total(&self) -> Option<u64> {
        Some(self.input_tokens?.saturating_add(self.output_tokens?))
    }
}

/// A tool that the upstream bills apart from the model's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum PaidTool {
    WebSearch,
    ImageGeneration,
}

/// Tells one ChatGPT account from another, and reveals neither.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountDigest(pub String);

/// One window of a ChatGPT plan's allowance, known by its bucket and its length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaWindow {
    /// Absent for the plan's own. Any other is an allowance apart, such as one model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bucket: Option<String>,
    pub used_percent: f64,
    pub window_minutes: Option<u64>,
    #[serde(alias = "resets_at")]
    pub reset_at: Option<i64>,
}

impl QuotaWindow {
    /// The upstream fills an unused slot with a window of zero minutes.
    pub fn exists(&self) -> bool {
        self.window_minutes != Some(0)
    }

    pub fn reset_time(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.reset_at?).ok()
    }

    /// Whether the reading is of a period that is over.
    pub fn has_reset(&self, now: Timestamp) -> bool {
        self.reset_time().is_some_and(|time| time <= now)
    }
}
