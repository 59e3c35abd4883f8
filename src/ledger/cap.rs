//! A hard limit on a run, for `--max-usd` and `prove`. A budget only makes calls cheaper, whereas a cap lets no further
//! call out.

use super::totals::Totals;
use crate::terms::Usd;

/// The most that a run may spend, in dollars and in calls. The default is no limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cap {
    pub dollars: Option<Usd>,
    pub calls: Option<usize>,
}

/// Why a [`Cap`] stopped a run. It displays as the message for the user.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum CapStop {
    #[strum(to_string = "stopped at --max-usd, {cap}")]
    Dollars { cap: Usd },
    /// A call of unknown cost may already have spent what was left.
    #[strum(to_string = "stopped, because a call's cost is unknown, and so --max-usd cannot be kept")]
    CannotCount,
    #[strum(to_string = "stopped after {cap} calls, which is all that it was allowed")]
    Calls { cap: usize },
}

impl Cap {
    /// Our exit code when a cap has stopped the run.
    pub const EXIT_CODE: u8 = 4;

    pub fn is_set(&self) -> bool {
        self.dollars.is_some() || self.calls.is_some()
    }

    /// Why no further call may go out after these totals, or `None` if one may.
    pub fn stop(&self, totals: &Totals) -> Option<CapStop> {
        match (self.dollars, self.calls) {
            (Some(cap), _) if totals.at_most_apart_from_uncounted() >= cap => Some(CapStop::Dollars { cap }),
            (Some(_), _) if totals.uncounted_calls > 0 => Some(CapStop::CannotCount),
            (_, Some(cap)) if totals.sum().calls >= cap => Some(CapStop::Calls { cap }),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;
    use crate::ledger::records::CallRecord;
    use crate::ledger::sum::SumEntry;
    use crate::terms::{CallStatus, Transport};

    #[test]
    fn a_run_stops_at_the_cap_and_where_a_call_may_have_cost_anything() {
        let cap = Usd(dec!(1));
        let begun = CallRecord::new(0, Transport::Http, jiff::Timestamp::UNIX_EPOCH);
        let priced = |cost| CallRecord { status: CallStatus::Completed, cost_usd: Some(Usd(cost)), ..begun.clone() };
        let failed = CallRecord { status: CallStatus::Failed, first_event_ms: Some(1), ..begun.clone() };
        for (call, late_answers, stop) in [
            (priced(dec!(0.99)), 1, None),
            (priced(dec!(1)), 0, Some(CapStop::Dollars { cap })),
            (priced(dec!(0.99)), 10, Some(CapStop::Dollars { cap })),
            (CallRecord { cost_usd: None, ..priced(dec!(0)) }, 0, Some(CapStop::CannotCount)),
            (failed.clone(), 0, Some(CapStop::CannotCount)),
            (CallRecord { http_status: Some(503), ..failed.clone() }, 0, None),
        ] {
            let totals: Totals =
                [SumEntry::Call(&call)].into_iter().chain(vec![SumEntry::Question(None); late_answers]).collect();
            assert_eq!(Cap { dollars: Some(cap), calls: None }.stop(&totals), stop, "{call:?}");
        }
    }
}
