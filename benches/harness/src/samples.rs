//! The figures of several rounds.

/// One value for each round, in order. There is at least one.
#[derive(Clone, Debug)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    /// The middle value, or the mean of the two in the middle.
    pub fn median(&self) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
    }

    /// The lowest value.
    pub fn least(&self) -> f64 {
        self.0.iter().copied().fold(f64::INFINITY, f64::min)
    }

    /// The highest value.
    pub fn most(&self) -> f64 {
        self.0.iter().copied().fold(0.0, f64::max)
    }

    /// Divides round by round.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a / b).collect())
    }
}

#[test]
fn ratios_pair_by_round() {
    let ratio = Samples(vec![8.0, 2.0, 9.0, 4.0]).over(&Samples(vec![2.0, 2.0, 3.0, 2.0]));
    assert_eq!(
        (ratio.least(), ratio.median(), ratio.most()),
        (1.0, 2.5, 4.0)
    );
}
