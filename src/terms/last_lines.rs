//! The end of what failed checks printed.

/// Masked and printable. It is tool output, so it has neither `Serialize` nor `Debug`: it is shown, and kept nowhere.
#[derive(Clone, Default)]
pub struct LastLines(Vec<Vec<String>>);

impl LastLines {
    /// By the check's place in its attempt. One that did not fail has none.
    pub fn of_check(&self, index: usize) -> &[String] {
        self.0.get(index).map_or(&[], Vec::as_slice)
    }
}

impl FromIterator<Vec<String>> for LastLines {
    fn from_iter<Checks: IntoIterator<Item = Vec<String>>>(checks: Checks) -> Self {
        Self(checks.into_iter().collect())
    }
}
