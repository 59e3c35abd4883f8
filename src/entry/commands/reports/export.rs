//! `report export` sends the records to an OpenTelemetry collector, as a span for each task and each call.

use std::path::Path;

use anyhow::{Result, bail};
use opentelemetry_proto::tonic::trace::v1::Span;
use tokio::runtime::Runtime;

use crate::entry::exit::Misconfigured;
use crate::ledger::store::queries::TaskFilter;
use crate::ledger::store::{self, Store};
use crate::platform::console::{self, ProgressDisplay};
use crate::platform::environment::Environment;
use crate::platform::text::counted;
use crate::report::otlp::collector::{Collector, ExportFailure};
use crate::report::otlp::settings::OtelVariables;
use crate::report::otlp::spans;

/// Runs `report export`. `address` is the collector's, and wins over the `OTEL_*` variables.
pub fn export(store_file: &Path, filter: &TaskFilter, address: Option<&str>) -> Result<()> {
    let environment = Environment::default();
    let settings = OtelVariables(&|name| environment.get(name)).settings(address).map_err(Misconfigured)?;
    let collector = Collector::new(settings, &environment)?;
    // Sending gets a thread of its own. The store hands out runs through a synchronous callback, which has to block on
    // each request, and the caller's runtime forbids that on its thread.
    let sending = std::thread::scope(|scope| scope.spawn(|| send_all(store_file, filter, collector)).join());
    sending.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn send_all(store_file: &Path, filter: &TaskFilter, collector: Collector) -> Result<()> {
    let store = Store::open_existing(store_file)?;
    let mut exporter = Exporter {
        runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        collector,
        batch: Vec::new(),
        delivery: Delivery::default(),
        progress: ProgressDisplay::spinner(),
    };
    let visited = store.map(|store| store.each(filter, |run| spans::each(run, |span| exporter.add(span)))).transpose();
    let address = exporter.collector.address();
    let delivery = exporter.finish();
    let unreadable = visited.map_err(|error| {
        store::explained(error, store_file)
            .context(format!("stopped after sending {}", counted(delivery.accepted, "span")))
    })?;
    if let Some(notice) = unreadable.unwrap_or_default().notice() {
        console::say(notice);
    }
    delivery.report(&address)
}

/// Gathers spans into batches, and sends each batch as it fills.
struct Exporter {
    runtime: Runtime,
    collector: Collector,
    batch: Vec<Span>,
    delivery: Delivery,
    progress: ProgressDisplay,
}

/// The tally of an export: how many spans there were, and what became of them.
#[derive(Default)]
struct Delivery {
    tasks: usize,
    calls: usize,
    accepted: usize,
    rejected: usize,
    /// The spans of a batch that was sent, but for which no confirmation came.
    unconfirmed: usize,
    /// The collector's first reason for rejecting spans, or else its first warning.
    remark: Option<String>,
    /// The failure that ended the sending. Later spans are only counted.
    failure: Option<ExportFailure>,
}

impl Exporter {
    fn add(&mut self, span: Span) {
        if span.parent_span_id.is_empty() {
            self.delivery.tasks += 1;
        } else {
            self.delivery.calls += 1;
        }
        if self.delivery.failure.is_none() {
            self.batch.push(span);
        }
        if self.batch.len() == self.collector.batch_size() {
            self.send_batch();
        }
    }

    fn send_batch(&mut self) {
        let delivery = &mut self.delivery;
        self.progress.show(format!("sent {}", counted(delivery.accepted, "span")));
        match self.runtime.block_on(self.collector.send(&self.batch)) {
            Ok(receipt) => {
                let is_first_rejection = delivery.rejected == 0 && receipt.rejected > 0;
                if is_first_rejection || delivery.remark.is_none() {
                    delivery.remark = receipt.remark;
                }
                delivery.accepted += self.batch.len() - receipt.rejected;
                delivery.rejected += receipt.rejected;
            }
            Err(failure) => {
                if matches!(failure, ExportFailure::Unconfirmed(_)) {
                    delivery.unconfirmed = self.batch.len();
                }
                delivery.failure = Some(failure);
            }
        }
        self.batch.clear();
    }

    fn finish(mut self) -> Delivery {
        if !self.batch.is_empty() {
            self.send_batch();
        }
        // Dropping the runtime would wait for its blocking tasks, and a DNS lookup among them may hang.
        self.runtime.shutdown_background();
        self.delivery
    }
}

impl Delivery {
    /// Tells the user the outcome. Fails unless the collector accepted every span.
    fn report(self, address: &str) -> Result<()> {
        let Self { tasks, calls, accepted, rejected, unconfirmed, remark, failure } = self;
        if let Some(remark) = remark {
            console::say(format!("the collector says: {remark}"));
        }
        let all = tasks + calls;
        if all == 0 {
            return console::out("No runs match, so nothing was sent.\n");
        }
        if accepted == all {
            let (tasks, calls) = (counted(tasks, "task"), counted(calls, "call"));
            return console::out(format!("Sent {tasks} and {calls} to {address}.\n"));
        }
        let mut outcome = format!("{address} took {accepted} of {}", counted(all, "span"));
        if rejected > 0 {
            outcome += &format!(", rejected {rejected}");
        }
        if unconfirmed > 0 {
            outcome += &format!(", and did not confirm {unconfirmed}");
        }
        match failure {
            Some(failure) => bail!("{outcome}: {failure}"),
            None => bail!(outcome),
        }
    }
}
