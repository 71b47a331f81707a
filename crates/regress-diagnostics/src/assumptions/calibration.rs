//! How well the fitted probabilities of a binomial model match the outcomes, and tell them apart.

use regress_data::Source;
use regress_inference::Test;
use regress_inference::report::{ResultTable, Section, Statistic, Style};
use regress_models::{AnyFit, Error, Examined, Family};

/// Measures of a binomial model's probabilities, on the rows that it was fitted to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Calibration {
    /// The chance that a success has a higher probability than a failure, with ties counting half.
    pub auc: f64,
    /// The mean squared difference between a trial's outcome and its probability.
    pub brier_score: f64,
    /// The trials, the successes and the successes expected in each tenth of the trials, in order of
    /// probability. Equal probabilities stay together, so there may be fewer groups.
    pub groups: Vec<[f64; 3]>,
    /// The test of those groups, on two degrees of freedom fewer than their number.
    pub hosmer_lemeshow: Test,
}

impl Calibration {
    pub(super) fn new(fit: &AnyFit, data: &dyn Source) -> Result<Option<Self>, Error> {
        const GROUPS: f64 = 10.0;
        if !matches!(fit, AnyFit::Generalized(fit) if matches!(fit.family(), Family::Binomial | Family::QuasiBinomial))
        {
            return Ok(None);
        }
        // Each row's probability, trials and successes.
        let of_block = |examined: Examined<'_>| {
            let mean = examined.scores.mean.as_ref().ok_or(Error::NoResponse)?;
            let trials = |row: usize| {
                [mean.sizes.as_deref(), examined.rows.frequencies()]
                    .into_iter()
                    .flatten()
                    .map(|counts| counts[row])
                    .product::<f64>()
            };
            Ok((0..mean.fitted.len())
                .map(|row| [mean.fitted[row], trials(row), trials(row) * mean.responses[row]])
                .collect::<Vec<_>>())
        };
        let mut rows = Vec::new();
        fit.examine(data, of_block, |more| {
            rows.extend(more.into_iter().filter(|row| row[1] > 0.0));
            Ok(())
        })?;
        rows.sort_by(|a, b| a[0].total_cmp(&b[0]));

        let total: f64 = rows.iter().map(|row| row[1]).sum();
        let (mut groups, mut tenth, mut seen, mut failures, mut concordant, mut squares) =
            (Vec::<[f64; 3]>::new(), -1.0, 0.0, 0.0, 0.0, 0.0);
        for equal in rows.chunk_by(|a, b| a[0] == b[0]) {
            let (chance, [trials, successes]) =
                (equal[0][0], [1, 2].map(|place| equal.iter().map(|row| row[place]).sum::<f64>()));
            // A group ends at a decile: the value of rank 1 + (n − 1)·j/10.
            let own = ((GROUPS * seen / (total - 1.0)).ceil() - 1.0).clamp(0.0, GROUPS - 1.0);
            groups.extend((std::mem::replace(&mut tenth, own) != own).then_some([0.0; 3]));
            groups
                .last_mut()
                .into_iter()
                .flatten()
                .zip([trials, successes, trials * chance])
                .for_each(|(sum, more)| *sum += more);
            concordant += successes * (failures + (trials - successes) / 2.0);
            squares += successes * (1.0 - chance).powi(2) + (trials - successes) * chance * chance;
            (seen, failures) = (seen + trials, failures + (trials - successes));
        }
        let term = |&[trials, successes, expected]: &[f64; 3]| {
            if successes == expected {
                0.0
            } else {
                (successes - expected).powi(2) / (expected * (1.0 - expected / trials))
            }
        };
        let hosmer_lemeshow =
            Test::chi_squared(groups.iter().map(term).sum(), groups.len() as f64 - 2.0);
        Ok(Some(Self {
            auc: concordant / (failures * (total - failures)),
            brier_score: squares / total,
            groups,
            hosmer_lemeshow,
        }))
    }

    pub(super) fn sections(&self) -> [Section; 2] {
        let share = |place: usize| self.groups.iter().map(move |group| group[place] / group[0]);
        let table =
            ResultTable::new("calibration", "Calibration, by tenths of the fitted probability")
                .numbers("trials", "Trials", Style::Count, self.groups.iter().map(|group| group[0]))
                .numbers("fitted", "Fitted", Style::Statistic, share(2))
                .numbers("observed", "Observed", Style::Statistic, share(1));
        let statistics =
            [("auc", "AUC", self.auc), ("brier_score", "Brier score", self.brier_score)];
        [
            Section::Table(table),
            Section::Statistics(
                statistics
                    .map(|(key, label, value)| Statistic::new(key, label, Style::Estimate, value))
                    .into(),
            ),
        ]
    }
}
