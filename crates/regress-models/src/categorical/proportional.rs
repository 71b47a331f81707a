//! Tests that an ordered model's slopes are the same at every threshold.
//!
//! The alternative gives each threshold after the first an equation of its own.

use regress_data::Source;
use regress_inference::Test;
use regress_inference::report::{ResultTable, Style};
use regress_linalg::vector::exp_or_zero;
use regress_linalg::{Extended, add_scaled, inner_product};

use super::kernel::combined;
use super::maximize::Maximum;
use super::{Categorical, Kind, Likelihood, Terms};
use crate::equations::check_size;
use crate::solver::{Problem, Quality, Request};
use crate::{Error, Fit};

/// The tests that some terms have the same slopes at every threshold.
#[derive(Clone, Debug, PartialEq)]
pub struct ProportionalOdds {
    /// The term, or "all terms".
    pub term: String,
    /// The number of slopes that the alternative adds.
    pub df: usize,
    /// The likelihood-ratio test. It is undefined if the alternative has no maximum, or its
    /// thresholds cross there.
    pub likelihood_ratio: Test,
    /// The score test, with the expected information.
    pub score: Test,
}

impl ProportionalOdds {
    /// Some tests as a table of results.
    pub fn table(tests: &[Self]) -> ResultTable {
        ResultTable::new("proportional_odds", "Tests of proportional odds")
            .text("term", "Term", tests.iter().map(|test| test.term.clone()))
            .numbers("df", "df", Style::Count, tests.iter().map(|test| test.df as f64))
            .tests("Likelihood ratio", tests.iter().map(|test| Some(test.likelihood_ratio)))
            .numbers(
                "score",
                "Score",
                Style::Statistic,
                tests.iter().map(|test| test.score.statistic),
            )
            .numbers(
                "score_p_value",
                "p",
                Style::PValue,
                tests.iter().map(|test| test.score.p_value()),
            )
    }
}

/// A model in which some columns have a slope for each threshold, at the ordered fit.
struct Alternative<'a> {
    likelihood: Likelihood<'a>,
    point: Vec<Extended>,
    excluded: Vec<bool>,
}

impl<'a> Alternative<'a> {
    fn new(
        ordered: &Likelihood<'a>,
        fitted: &[Extended],
        is_freed: impl Fn(usize) -> bool,
    ) -> Self {
        let (aliased, width) = (&ordered.problem.aliased, ordered.problem.aliased.len());
        let (mut point, mut excluded) = (fitted[..width].to_vec(), aliased.clone());
        for &threshold in &fitted[width..] {
            point.extend(
                (0..width).map(|column| if column == 0 { threshold } else { Extended::default() }),
            );
            excluded.extend(
                (0..width).map(|column| column > 0 && (aliased[column] || !is_freed(column))),
            );
        }
        Self {
            likelihood: Likelihood { equations: ordered.structure.categories - 1, ..*ordered },
            point,
            excluded,
        }
    }

    /// The score statistic. It uses the expected information: with the observed, a few sparse cells
    /// make the test reject a true model half the time.
    fn score(&self) -> Result<f64, Error> {
        let (structure, model) =
            (self.likelihood.structure, self.likelihood.restricted(&self.excluded, &[]));
        let at = model.sweep.evaluate_all(
            &self.point,
            Request::CURVATURE,
            &|rows, predictors, sink| {
                let terms_of = |categories: &[f64]| {
                    structure.terms(structure.margins(predictors, &[], categories))
                };
                structure.emit_scores(&terms_of(&rows.response), &rows.response, sink)?;
                // Each category adds its probability times the products of its scores. In the
                // differences thresholdⱼ − η, that is a matrix of three diagonals.
                let zeros = || vec![0.0; rows.len()];
                let (mut own, mut with_predictor, mut of_predictor) = (zeros(), zeros(), zeros());
                for category in 0..structure.categories {
                    let Terms { values, pulls, .. } = terms_of(&vec![category as f64; rows.len()]);
                    let chances = combined(
                        [&values],
                        #[inline(always)]
                        |[log]| exp_or_zero(log),
                    );
                    let all = [&chances[..], &pulls[0], &pulls[1]];
                    let add = |sums: &[f64], product: fn(f64, f64) -> f64| {
                        combined([sums, all[0], all[1], all[2]], |[sum, chance, up, down]| {
                            sum + chance * product(up, down)
                        })
                    };
                    of_predictor = add(&of_predictor, |up, down| (up - down) * (up - down));
                    if category > 1 {
                        sink.curvature(
                            category - 1,
                            category - 1,
                            &mut add(&own, |_, down| down * down),
                        )?;
                        sink.curvature(
                            category - 1,
                            0,
                            &mut add(&with_predictor, |up, down| down * (up - down)),
                        )?;
                    }
                    if (2..structure.categories - 1).contains(&category) {
                        sink.curvature(
                            category,
                            category - 1,
                            &mut add(&zeros(), |up, down| -up * down),
                        )?;
                    }
                    (own, with_predictor) = (
                        add(&zeros(), |up, _| up * up),
                        add(&zeros(), |up, down| up * (down - up)),
                    );
                }
                sink.curvature(0, 0, &mut of_predictor)
            },
        )?;
        let statistic = at.and_then(|at| {
            let basis = at.curvature.filter(|curvature| curvature.quality == Quality::Exact)?.basis;
            Some(inner_product(&at.gradient, &basis.solve(&at.gradient)))
        });
        Ok(statistic.unwrap_or(f64::NAN))
    }

    fn df(&self) -> usize {
        let free = self.excluded.iter().filter(|&&excluded| !excluded).count();
        free.saturating_sub(
            self.likelihood.problem.origin.rank() + self.likelihood.structure.thresholds(),
        )
    }

    /// The maximum, or NaN if there is none. Where the thresholds cross, a category that a row does
    /// not have gets a negative probability, which the likelihood gains from.
    fn log_likelihood(&self) -> Result<f64, Error> {
        /// A total of negative probabilities that moves the statistic by about 0.1.
        const HARMLESS: f64 = 0.05;
        /// A margin that makes a row certain.
        const CERTAIN: f64 = 100.0;
        let Maximum { search, directions, .. } =
            match self.likelihood.maximize(&self.excluded, &self.point) {
                Ok(Some(maximum)) => maximum,
                Ok(None) | Err(Error::NotConverged { .. }) => return Ok(f64::NAN),
                Err(error) => return Err(error),
            };
        let mut limit = search.point.clone();
        directions.iter().for_each(|direction| {
            add_scaled(&mut limit, CERTAIN / direction.least, &direction.vector)
        });
        let (sweep, link) = (
            self.likelihood.restricted(&self.excluded, &[]).sweep,
            self.likelihood.structure.link(),
        );
        let [negative] = self.likelihood.problem.sum(sweep.precision(), |rows| {
            let predictors = sweep.equations(rows, &limit, sweep.precision())?;
            let below = |j: usize, row: usize| {
                link.mean(if j == 0 { 0.0 } else { predictors[j][row] } - predictors[0][row])
            };
            let crossing = |row: usize| {
                (1..predictors.len())
                    .map(|j| (below(j - 1, row) - below(j, row)).max(0.0))
                    .sum::<f64>()
            };
            Ok([(0..rows.len()).map(|row| rows.weight(row) * crossing(row)).sum()])
        })?;
        Ok(if negative < HARMLESS { search.next_value() } else { f64::NAN })
    }
}

/// The score test of all the slopes, where there is one and it costs about as much as the fit.
pub(super) fn overall_score(
    ordered: &Likelihood<'_>,
    fitted: &[Extended],
) -> Result<Option<(f64, usize)>, Error> {
    /// Factoring the information of this many coefficients takes about 20 ms.
    const MOST_COEFFICIENTS: usize = 1000;
    let (structure, origin) = (ordered.structure, &ordered.problem.origin);
    if structure.thresholds() == 0
        || origin.rank() < 2
        || origin.width() * (structure.categories - 1) > MOST_COEFFICIENTS
    {
        return Ok(None);
    }
    let alternative = Alternative::new(ordered, fitted, |_| true);
    Ok(Some((alternative.score()?, alternative.df()))
        .filter(|(statistic, _)| statistic.is_finite()))
}

impl Fit<Categorical> {
    /// The score test that an ordered model's slopes are the same at every threshold.
    ///
    /// It is undefined for a multinomial model, for two categories, under separation or a robust
    /// covariance, and where the alternative has over 1,000 coefficients.
    pub fn proportional_odds(&self) -> Test {
        let (statistic, df) = self
            .parameters
            .proportional_odds
            .filter(|_| self.covariance().is_none())
            .unwrap_or((f64::NAN, 0));
        Test::chi_squared(statistic, df as f64)
    }

    /// The same question for each term, and last for all of them, by likelihood ratio as well.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] for a multinomial or a separated fit, and [`Error::DifferentRows`] if
    /// these are not the rows that were fitted.
    pub fn proportional_odds_by_term(
        &self,
        data: &impl Source,
    ) -> Result<Vec<ProportionalOdds>, Error> {
        let Categorical { kind, equations, directions, log_likelihood, .. } = &self.parameters;
        if *kind == Kind::Multinomial || !directions.is_empty() || self.covariance().is_some() {
            return Err(Error::Unsupported(
                "proportional odds can be tested only in an ordered model without separation or a robust covariance",
            ));
        }
        let mut problem = Problem::new(&self.design, data, |_| Ok(()))?;
        problem.check_same_rows(&self.sample)?;
        let (structure, width) =
            (self.parameters.structure(&self.design), self.design.names().len());
        check_size(&problem, 0, width * (structure.categories - 1), "")?;
        // The fitted point is in these coordinates, which another processor may round differently.
        problem.origin = equations.origin.clone();
        let ordered = Likelihood::new(&problem, structure, 0);

        let terms = self.design.terms().map(|(label, term)| (label, term.columns.clone()));
        let test = |(term, columns): (String, std::ops::Range<usize>)| {
            let alternative =
                Alternative::new(&ordered, &equations.point, |column| columns.contains(&column));
            let (score, best, df) =
                (alternative.score()?, alternative.log_likelihood()?, alternative.df());
            let [likelihood_ratio, score] = [2.0 * (best - log_likelihood).abs(), score]
                .map(|statistic| Test::chi_squared(statistic, df as f64));
            Ok(ProportionalOdds { term, df, likelihood_ratio, score })
        };
        terms.chain([("all terms".to_owned(), 0..width)]).map(test).collect()
    }
}
