//! Tests that an ordered model's slopes are the same at every threshold.
//!
//! The alternative gives each threshold after the first an equation of its own.

use regress_data::Source;
use regress_inference::Test;
use regress_inference::report::{ResultTable, Style};
use regress_linalg::{Extended, Precision, inner_product};

use super::maximize::holding;
use super::{Categorical, Kind, Likelihood};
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
    /// The likelihood-ratio test. It is undefined if the alternative has no maximum.
    pub likelihood_ratio: Test,
    /// The score test, with the observed information.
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

    /// The score statistic, if the information is positive definite, and whether it is clearly so.
    fn score_as_is(&self) -> Result<Option<(f64, bool)>, Error> {
        let model = self.likelihood.restricted(&self.excluded, &[]);
        let at = model.objective(&model.sweep, &self.point, Request::CURVATURE)?;
        Ok(at.and_then(|at| {
            let basis = at.curvature.filter(|curvature| curvature.quality == Quality::Exact)?.basis;
            Some((
                inner_product(&at.gradient, &basis.solve(&at.gradient)),
                basis.precision() == Precision::Standard,
            ))
        }))
    }

    /// The score statistic and its degrees of freedom. Slopes that no row has a say in, as where a
    /// level lacks both categories beside a threshold, are first left out.
    fn score(&mut self) -> Result<(f64, usize), Error> {
        let mut score = self.score_as_is()?;
        if !matches!(score, Some((_, true))) {
            let null = self
                .likelihood
                .restricted(&self.excluded, &[])
                .null_directions(&self.point, None)?;
            self.excluded = holding(&self.excluded, &null);
            score = self.score_as_is()?;
        }
        let free = self.excluded.iter().filter(|&&excluded| !excluded).count();
        let ordered =
            self.likelihood.problem.origin.rank() + self.likelihood.structure.thresholds();
        Ok((score.map_or(f64::NAN, |(statistic, _)| statistic), free.saturating_sub(ordered)))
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
    Ok(Some(Alternative::new(ordered, fitted, |_| true).score()?)
        .filter(|(statistic, _)| statistic.is_finite()))
}

impl Fit<Categorical> {
    /// The score test that an ordered model's slopes are the same at every threshold.
    ///
    /// It is undefined for a multinomial model, for two categories, under separation, and where the
    /// alternative has over 1,000 coefficients.
    pub fn proportional_odds(&self) -> Test {
        let (statistic, df) = self.parameters.proportional_odds.unwrap_or((f64::NAN, 0));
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
        if *kind == Kind::Multinomial || !directions.is_empty() {
            return Err(Error::Unsupported(
                "proportional odds can be tested only in an ordered model without separation",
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
            let mut alternative =
                Alternative::new(&ordered, &equations.point, |column| columns.contains(&column));
            let (score, df) = alternative.score()?;
            let best =
                match alternative.likelihood.maximize(&alternative.excluded, &alternative.point) {
                    Ok(Some(maximum)) => maximum.search.next_value(),
                    Ok(None) | Err(Error::NotConverged { .. }) => f64::NAN,
                    Err(error) => return Err(error),
                };
            let [likelihood_ratio, score] = [2.0 * (best - log_likelihood).abs(), score]
                .map(|statistic| Test::chi_squared(statistic, df as f64));
            Ok(ProportionalOdds { term, df, likelihood_ratio, score })
        };
        terms.chain([("all terms".to_owned(), 0..width)]).map(test).collect()
    }
}
