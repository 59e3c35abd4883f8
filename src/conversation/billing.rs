//! What a call that has ended is charged as.

use super::context::Context;
use crate::ledger::records::CallRecord;
use crate::terms::{CallKind, CallStatus, SignIn, Usage};

/// The API says `default` when it could not serve a faster tier, and bills that.
/// ChatGPT says so of every such call, and charges for the tier all the same.
pub fn billed_tier<'a>(asked: Option<&'a str>, reported: Option<&'a str>, sign_in: SignIn) -> Option<&'a str> {
    match (asked, reported, sign_in) {
        (Some("priority" | "fast" | "ultrafast"), Some("default" | "auto"), SignIn::Chatgpt) => asked,
        _ => reported.or(asked),
    }
}

pub fn priced(mut call: CallRecord, context: &Context<'_>) -> CallRecord {
    if call.status == CallStatus::Refused || (call.kind == CallKind::Prewarm && call.usage.total().is_none()) {
        call.usage = Usage::NOTHING;
    }
    let served_by = call.rerouted_to().or(call.model.as_deref()).unwrap_or_default();
    call.cost_usd = context.rules.prices.cost(served_by, call.service_tier.as_deref(), &call.usage);
    call
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_chatgpts_word_on_a_faster_tier_is_not_taken() {
        for (asked, reported, sign_in, billed) in [
            (Some("priority"), Some("default"), SignIn::Chatgpt, Some("priority")),
            (Some("ultrafast"), Some("default"), SignIn::Chatgpt, Some("ultrafast")),
            (Some("priority"), Some("default"), SignIn::ApiKey, Some("default")),
            (Some("flex"), Some("default"), SignIn::Chatgpt, Some("default")),
            (Some("flex"), None, SignIn::ApiKey, Some("flex")),
            (None, Some("priority"), SignIn::ApiKey, Some("priority")),
            (None, Some("default"), SignIn::Chatgpt, Some("default")),
        ] {
            assert_eq!(billed_tier(asked, reported, sign_in), billed, "{asked:?} {reported:?} {sign_in}");
        }
    }
}
