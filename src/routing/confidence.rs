//! How sure Jev is of a model, whichever of its efforts the vote fell on.

use std::collections::{BTreeMap, BTreeSet};

use crate::terms::Pair;

/// `(P − 1/m) / (1 − 1/m)`, where P is the summed probability of the chosen model and m the number
/// of models. Jev's own figure falls when one model's efforts share the vote, so it is used only
/// where this one cannot be had. `None` means that the choice stands.
pub fn in_model(
    chosen: &Pair,
    offered: &[Pair],
    probabilities: Option<&BTreeMap<Pair, f64>>,
    own: Option<f64>,
) -> Option<f64> {
    let models = offered.iter().map(|pair| &pair.model).collect::<BTreeSet<_>>().len();
    let (Some(probabilities), 2..) = (probabilities, models) else { return own };
    let share: f64 = probabilities.iter().filter(|(pair, _)| pair.model == chosen.model).map(|(_, p)| p).sum();
    let chance = 1.0 / models as f64;
    let confidence = ((share - chance) / (1.0 - chance)).clamp(0.0, 1.0);
    // Rounded, so that a figure exactly at the floor is not put under it by binary arithmetic.
    Some((confidence * 1e6).round() / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn confidence(votes: &[(&str, f64)], own: Option<f64>) -> Option<f64> {
        let votes: Vec<_> = votes.iter().map(|(pair, p)| (Pair::typed(pair).unwrap(), *p)).collect();
        let offered: Vec<_> = votes.iter().map(|(pair, _)| pair.clone()).collect();
        in_model(&offered[0], &offered, Some(&votes.into_iter().collect()), own)
    }

    #[test]
    fn a_vote_split_between_efforts_is_no_doubt_about_the_model() {
        let split = [("luna/low", 0.33), ("luna/medium", 0.32), ("luna/high", 0.30), ("sol/high", 0.05)];
        assert_eq!(confidence(&split, Some(0.1)), Some(0.9));
        assert_eq!(confidence(&[("luna/low", 0.65), ("sol/high", 0.35)], None), Some(0.3));
    }

    #[test]
    fn with_one_model_or_no_probabilities_jevs_figure_is_used() {
        assert_eq!(confidence(&[("sol/low", 0.6), ("sol/high", 0.4)], Some(0.2)), Some(0.2));
        let offered = ["luna/low", "sol/high"].map(|text| Pair::typed(text).unwrap());
        assert_eq!(in_model(&offered[0], &offered, None, Some(0.7)), Some(0.7));
        assert_eq!(in_model(&offered[0], &offered, None, None), None);
    }
}
