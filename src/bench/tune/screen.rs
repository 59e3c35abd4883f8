//! The recommendation on one screen, the answer first.

use super::settings::short;
use super::track_record::ENOUGH_TASKS;
use super::tuning::{Answer, Evidence, Tuning};
use crate::bench::published::Quality;
use crate::bench::replay::estimate::{AS_RAN, OWN_MODEL};
use crate::ledger::lines::words::known;
use crate::platform::text::{counted, joined};
use crate::report::render::document::Document;
use crate::row;

impl Tuning {
    pub fn document(&self) -> Document {
        let mut document = Document::new("tune", "ESTIMATED, at list prices. Only `bench compare` can show a saving.");
        document.lead(self.verdict());
        let advice = if self.settings.changes.is_empty() { "Keep your settings" } else { "Change your settings to" };
        document.lead(format!(
            "{advice}: pairs {}; baseline {}. {}",
            joined(self.settings.pairs.iter().map(short), ", "),
            short(&self.settings.baseline),
            self.reasons(),
        ));
        let header = row!["Pair", "Hard", "Index", "Your history", "Passed", "Corrected", "Takeovers"];
        document.table(1, header, self.evidence.iter().map(|evidence| self.row(evidence)));
        let history = self.history.as_ref().map_or(String::new(), |group| {
            format!("Your history: {} on that pair alone. Passed: at once. ", counted(group.calls as usize, "call"))
        });
        document.paragraph(history + &Quality::legend(self.evidence.iter().filter_map(|evidence| evidence.published)));
        if let Some(notice) = self.left_out.notice() {
            document.paragraph(notice);
        }
        document
    }

    fn verdict(&self) -> String {
        let pin = short(&self.pin);
        let tasks = counted(self.routed_tasks as usize, "routed task");
        let answer = match self.answer {
            Answer::TooLittleHistory => {
                let grounds = if self.pin == self.host {
                    format!("The pin to beat is your own pair, {pin}, and there may be little to gain.")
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
        let as_ran = self.history.as_ref().and_then(|group| group.route(AS_RAN));
        format!(
            "{answer} Your {tasks} came to about {}, with Jev and the judge; against your own model, {}.",
            known(as_ran.and_then(|route| route.cost_range_usd)),
            known(as_ran.and_then(|route| route.against_own_model_range)),
        )
    }

    fn reasons(&self) -> String {
        if self.settings.reasons.is_empty() {
            return format!("None is dearer than your own {}, and none has a poor record.", short(&self.host));
        }
        self.settings.reasons.join(" ")
    }

    fn row(&self, Evidence { pair, published, record }: &Evidence) -> Vec<String> {
        let [hard, index] = Quality::cells(*published);
        let route = self.history.as_ref().and_then(|group| {
            let own = group.route(OWN_MODEL).filter(|own| *pair == self.host && own.published == *published);
            group.route(&pair.to_string()).or(own)
        });
        let cost = route.map_or("-".into(), |route| known(route.cost_range_usd));
        let passed = format!("{}/{}", record.passed_at_once, record.judged);
        row![short(pair), hard, index, cost, passed, record.corrections, record.takeovers]
    }
}
