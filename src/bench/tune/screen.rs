//! The recommendation on one screen, the answer first.

use super::settings::SettingChange;
use super::track_record::ENOUGH_TASKS;
use super::tuning::{Answer, PairEvidence, Tuning};
use crate::bench::published::Quality;
use crate::bench::replay::estimate::AS_ADVISED;
use crate::ledger::lines::words::known;
use crate::platform::text::{counted, joined};
use crate::report::render::document::Document;
use crate::routing::pairs::Admission;
use crate::row;

impl Tuning {
    pub fn document(&self, names: &Admission<'_>) -> Document {
        let mut document = Document::new("tune", "ESTIMATED, at list prices. Only `bench compare` can show a saving.");
        if let Some(why) = &self.not_routed {
            document.lead(format!("Nothing is routed now. Calls stay on {}: {why}.", self.host));
        }
        if !self.settings.pairs.is_empty() {
            document.lead(self.verdict(names));
        }
        if self.not_routed.is_none() || !self.settings.changes.is_empty() {
            document.lead(self.advice(names));
        }
        if let Some(cost) = self.with_a_planner_usd {
            document.paragraph(format!(
                "If you want {}'s own thinking, let it plan and Luna finish, with Jev: about {cost} for the same calls. \
                 To try it: `route-codex --planner host`.",
                names.short_name(&self.host)
            ));
        }
        let header = row!["Model", "Hard", "Index", "Would cost", "Passed", "Corrected", "Last try"];
        document.table(1, header, self.evidence.iter().map(|evidence| self.row(evidence, names)));
        let history = self.history.as_ref().map_or(String::new(), |group| {
            format!(
                "Would cost: your {} on that model alone. Passed: at once, of the tasks that it began. ",
                counted(group.calls as usize, "call")
            )
        });
        document.paragraph(history + &Quality::legend(self.evidence.iter().filter_map(|evidence| evidence.published)));
        if let Some(notice) = self.left_out.notice() {
            document.paragraph(notice);
        }
        document
    }

    fn verdict(&self, names: &Admission<'_>) -> String {
        if let Some(tasks) = self.tasks_without_jev {
            return format!(
                "Without Jev, every task runs on one model, and nothing is routed ({} so far).",
                counted(tasks as usize, "task")
            );
        }
        let pin = names.short_name(&self.pin);
        let routed = counted(self.routed_tasks as usize, "routed task");
        let in_shadow = format!("{} in shadow", counted(self.shadow_tasks as usize, "task"));
        let answer = match self.answer {
            Answer::TooLittleHistory => {
                let tasks = if self.shadow_tasks > 0 { format!("{routed}, {in_shadow}") } else { routed };
                let grounds = if self.pin == self.host {
                    format!("Your own {pin} is the one to beat, and there may be little to gain.")
                } else {
                    format!(
                        "Pinning {pin} may be as good as routing: it matches Codex's default for under half the cost."
                    )
                };
                return format!(
                    "Too little history to say if routing pays ({tasks}; it takes {ENOUGH_TASKS} with prices), \
                     so this goes by the table of published results. {grounds}"
                );
            }
            Answer::RoutingLooksCheaper => format!("Routing looks cheaper than pinning {pin}."),
            Answer::PinLooksAsGood => format!("Pinning {pin} looks as good as routing."),
            Answer::PinLooksCheaper => format!("Routing does not look to be paying: pinning {pin} looks cheaper."),
        };
        let routing = self.history.as_ref().and_then(|group| group.route(self.routing?));
        let came = match self.routing {
            Some(AS_ADVISED) => format!("{in_shadow} would have come"),
            _ => format!("{routed} came"),
        };
        format!(
            "{answer} Your {came} to about {}, with Jev and the judge; against your own model, {}.",
            known(routing.and_then(|route| route.cost_range_usd)),
            known(routing.and_then(|route| route.against_own_model_range)),
        )
    }

    fn advice(&self, names: &Admission<'_>) -> String {
        let settings = &self.settings;
        if settings.changes.contains(&SettingChange::JevEnabled(false)) {
            return format!("Pin {}. {}", names.short_name(&self.pin), settings.reasons.join(" "));
        }
        let advice = if settings.changes.is_empty() { "Keep your settings" } else { "Change your settings to" };
        let reasons = if settings.reasons.is_empty() {
            format!("None is dearer than your own {}, and none has a poor record.", names.short_name(&self.host))
        } else {
            settings.reasons.join(" ")
        };
        let pairs = joined(settings.pairs.iter().map(|pair| names.short_name(pair)), ", ");
        format!("{advice}: pairs {pairs}; baseline {}. {reasons}", names.short_name(&settings.baseline))
    }

    fn row(&self, PairEvidence { pair, published, record }: &PairEvidence, names: &Admission<'_>) -> Vec<String> {
        let [hard, index] = Quality::cells(*published);
        let route = self.history.as_ref().and_then(|group| group.route(&pair.to_string()));
        let cost = route.map_or("-".into(), |route| known(route.cost_range_usd));
        let passed = format!("{}/{}", record.passed_at_once, record.judged);
        row![names.short_name(pair), hard, index, cost, passed, record.corrections, record.takeovers]
    }
}
