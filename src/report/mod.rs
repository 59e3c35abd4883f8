//! Reports are what is made of the records afterwards: one run in full, lists, summaries, and exports.
//!
//! One run needs no more than its [`RunReport`](crate::history::run::RunReport). [`render`] lays that out as text, a
//! page or CSV, and [`otlp`] sends it to a collector as spans. CSV and OTLP take their values from the one table in
//! [`fields`].
//!
//! A summary of many runs takes three steps before it is rendered:
//!
//! 1. [`sums`] adds tasks up, with an estimate from [`own_model`] of what they would have cost without us.
//! 2. [`rollups`] does that for six hours of runs at a time, and caches each result in the store.
//! 3. [`summary`] turns the merged sums into the rows and rates of a [`Summary`](summary::Summary).
//!
//! # Which total is which
//!
//! All are built on the ledger's [`Sum`](crate::ledger::sum::Sum), the cost and tokens of any set of calls.
//!
//! - [`Totals`](crate::ledger::totals::Totals) describes one task or one run, for its lines and its conclusion.
//! - [`Breakdown`](crate::history::breakdown::Breakdown) has a sum for each day, project, session and model.
//! - [`SummarySums`](sums::SummarySums) is all that a summary needs of many tasks. A rollup is a cached set of these.
//! - [`TaskSpend`](summary::TaskSpend) is a printed row of a summary: a sum, and a number of tasks.
//! - [`PeriodSpend`](summary::PeriodSpend) is such a row for a day, week or month, with each model's part for charts.
//! - [`SpendFigures`](render::spend::SpendFigures) is the part of a sum that a row of `report spend` shows.

mod fields;
pub mod otlp;
pub mod own_model;
pub mod render;
pub mod rollups;
pub mod summary;
pub mod sums;
