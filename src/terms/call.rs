//! The words that describe one model call: what it was for, who chose its pair, how it ended and what it used.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;

/// The name of the tool with which Codex edits files, as it stands on the wire and in our records.
pub const PATCH_TOOL: &str = "apply_patch";

/// A call's place in its task, which we work out from what is new in its input. A call of the kind [`CallKind::Turn`],
/// for example, may answer the user, a tool or a FAIL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Step {
    /// The call answers new words from the user.
    UserTurn,
    /// The call carries on the work, usually after a tool has returned.
    #[expect(clippy::enum_variant_names, reason = "it is `tool_step` in reports")]
    ToolStep,
    /// The call is the first after the agent was sent back and told why its work failed.
    Correction,
    /// The call is the judge's.
    Verification,
    /// The call is Codex's own upkeep, and no step of the work.
    Infrastructure,
}

/// What Codex makes a call for, as its request says. The call's place in the task is its [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    /// A call of the main agent's, in one of the user's turns.
    Turn,
    /// A call of an agent that another has spawned.
    Subagent,
    /// A call of Codex's review sub-agent.
    Review,
    /// A request that readies the connection and the cache before the first real call.
    Prewarm,
    /// A request to shorten the history.
    Compaction,
    /// A call for a title, an approval, a memory, a side chat, a search or an image.
    Housekeeping,
    /// A call of a kind that we do not recognise.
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

/// How a call travels to the upstream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Transport {
    Http,
    WebSocket,
}

/// Who chose a call's pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PairSource {
    /// Jev chose the pair.
    Jev,
    /// Jev was not available or gave no usable choice, or the routed request failed, and so the baseline or the host
    /// stood in. A [`Reason`] says why.
    Fallback,
    /// The call was not routed. A [`Reason`] says why.
    Bypass,
    /// The user chose the pair.
    Mandate,
    /// The call belongs to the last attempt, which has a fixed pair.
    Takeover,
}

impl PairSource {
    /// Whether the choice was ours, and not Codex's or the user's.
    pub fn is_routing(self) -> bool {
        matches!(self, Self::Jev | Self::Fallback | Self::Takeover)
    }
}

/// A pair's part in a task for which Jev chooses between a planner and a worker.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The pair that finds out, decides and answers questions, and takes work that has stalled or been sent back.
    Planner,
    /// The pair that carries on with a change whose plan is stated and whose first edit has landed.
    Worker,
}

/// Why a call bypassed routing or fell back. [`Self::explanation`] says what each variant means, and a new one needs a
/// line there.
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
    /// Whether Jev will answer nothing until the user supplies a valid key.
    pub fn is_about_the_key(self) -> bool {
        matches!(self, Self::NoKey | Self::KeyRefused)
    }

    /// The reason as the user reads it.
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

/// How a call ended.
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

/// A call's token counts, as the upstream reported them. A count that was not reported is `None`, not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    /// The part of the input that was read from the prompt cache.
    pub cached_tokens: Option<u64>,
    /// The part of the input that was written to the prompt cache. It does not overlap `cached_tokens`.
    pub cache_write_tokens: Option<u64>,
    /// The part of the written tokens that is kept for twelve hours, at a higher price.
    pub cache_write_12h_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// The part of the output that was reasoning.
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

    /// The input and output tokens together. `None` if either count is unknown.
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

/// A digest of a ChatGPT account's id, which tells one account from another without revealing either.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountDigest(pub String);

/// A reading of one window of a ChatGPT plan's allowance. A window is identified by its bucket and its length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaWindow {
    /// The name of a separate allowance, such as one model's. `None` for the plan's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bucket: Option<String>,
    pub used_percent: f64,
    pub window_minutes: Option<u64>,
    /// When the window starts again, in seconds since the Unix epoch.
    #[serde(alias = "resets_at")]
    pub reset_at: Option<i64>,
}

impl QuotaWindow {
    /// Whether this is a real window. The upstream fills an unused slot with a window of zero minutes.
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
