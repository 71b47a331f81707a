//! Fitting and profiling the user's own likelihood.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Weights};
use regress_inference::{Distribution, Interval, Level};
use regress_linalg::Extended;

use super::{AnyDensity, Custom, MaximumLikelihood};
use crate::sample::numeric_response;
use crate::solver::{Evaluation, Problem, Request, Scale, Search, Stop, Sweep, profile_interval};
use crate::{Error, Fit, Jet, Scores};

const SCALE: Scale = Scale { has_dispersion: false, is_logarithmic: false };

impl<const N: usize> MaximumLikelihood<N> {
    pub(super) fn estimate(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Custom>, Error> {
        let problem = problem(&design, data)?;
        let search = self.maximize(&problem)?;
        let parameters = Custom {
            names: self.names.to_vec(),
            point: search.next_point(),
            basis: search.curvature.basis.clone(),
            aliasing: problem.aliased.contains(&true).then(|| problem.origin.clone()),
            log_likelihood: search.next_value(),
            model: Some(Arc::new(self.clone())),
        };
        Ok(Fit::new(design.clone(), problem.sample(), problem.warnings.clone(), parameters))
    }

    /// Profile-likelihood intervals for the estimates of one of this model's fits, in order. An end
    /// is NaN where none was found.
    ///
    /// # Errors
    ///
    /// [`Error::DifferentRows`] if these are not the rows that were fitted, and
    /// [`Error::Inference`] for a level outside 0 to 1.
    pub fn profile_intervals(
        &self,
        fit: &Fit<Custom>,
        data: &impl Source,
        level: f64,
    ) -> Result<Vec<Interval>, Error> {
        let fall = Level::new(level)?.critical_value(Distribution::Normal).powi(2) / 2.0;
        let problem = problem(&fit.design, data)?;
        problem.check_same_rows(&fit.sample)?;
        let (search, sweep) =
            (self.maximize(&problem)?, Sweep::new(&problem, SCALE, &problem.aliased, None));
        let intervals = (0..search.point.len()).map(|place| match problem.aliased.get(place) {
            Some(true) => Ok(Interval::around(f64::NAN, 0.0)),
            _ => profile_interval(
                &sweep,
                &|sweep, point, request| self.objective(sweep, point, request),
                &search,
                place,
                fall,
            ),
        });
        intervals.collect()
    }

    fn maximize(&self, problem: &Problem<'_>) -> Result<Search, Error> {
        let mean = problem.responses.mean();
        let [squares] = problem.sum_of_responses(|rows| {
            Ok([rows.weighted_sum(
                &rows.response.iter().map(|y| (y - mean).powi(2)).collect::<Vec<_>>(),
            )])
        })?;
        let start = (self.start)(mean, (squares / problem.responses.weight).sqrt());
        let mut point = problem.flat_point(start[0]);
        point.extend(start[1..].iter().map(|&value| Extended::from(value)));

        let sweep = Sweep::new(problem, SCALE, &problem.aliased, None);
        let search = problem.search(
            &sweep,
            &|sweep, point, request| self.objective(sweep, point, request),
            point,
        )?;
        let mut search = search.ok_or(Error::NotConverged { reason: "the log-density or a derivative is not finite at the starting values\n  help: choose others with `start`" })?;
        match search.finish(&|point, request| self.objective(&sweep, point, request), 0.0)? {
            Stop::Converged => Ok(search),
            Stop::Creeping => Err(Error::NotConverged {
                reason: "the likelihood keeps rising as some parameters grow",
            }),
            Stop::Failed => Err(Error::NotConverged {
                reason: "the search ended where the likelihood has no strict maximum\n  help: choose other starting values, and check that the data can tell the parameters apart",
            }),
        }
    }

    /// The density at each row, with its derivatives.
    fn jets(&self, responses: &[f64], predictors: &[f64], point: &[Extended]) -> Vec<Jet<N>> {
        let shared: [Jet<N>; N] =
            std::array::from_fn(|place| Jet::parameter(place, point[point.len() + place - N].high));
        let jet = |(&y, &predictor): (&f64, &f64)| {
            let mut parameters = shared;
            parameters[0] = Jet::parameter(0, predictor);
            (self.density)(y, parameters)
        };
        responses.iter().zip(predictors).map(jet).collect()
    }

    fn objective(
        &self,
        sweep: &Sweep<'_>,
        point: &[Extended],
        request: Request,
    ) -> Result<Option<Evaluation>, Error> {
        sweep.evaluate_all(point, request, &|rows, predictors, sink| {
            let jets = self.jets(&rows.response, &predictors[0], point);
            sink.value(&mut jets.iter().map(|jet| jet.value).collect::<Vec<_>>());
            for j in 0..N {
                sink.score(j, &mut jets.iter().map(|jet| jet.gradient[j]).collect::<Vec<_>>())?;
                for k in 0..=j {
                    sink.curvature(
                        j,
                        k,
                        &mut jets.iter().map(|jet| -jet.hessian[j][k]).collect::<Vec<_>>(),
                    )?;
                }
            }
            Ok(())
        })
    }
}

impl<const N: usize> AnyDensity for MaximumLikelihood<N> {
    fn refit(&self, design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fit<Custom>, Error> {
        self.estimate(design, data)
    }

    fn scores(&self, responses: &[f64], predictors: &[f64], point: &[Extended]) -> Scores {
        let jets = self.jets(responses, predictors, point);
        let scores = (0..N).map(|j| jets.iter().map(|jet| jet.gradient[j]).collect()).collect();
        Scores { scores, deviances: jets.iter().map(|jet| -2.0 * jet.value).collect(), mean: None }
    }
}

fn problem<'a>(design: &'a DesignSpec, data: &'a dyn Source) -> Result<Problem<'a>, Error> {
    numeric_response(design)?;
    if let Some(Weights::Precision(_)) = design.weights() {
        return Err(Error::Unsupported(
            "what a precision weight means depends on the density, so your own likelihood takes only frequencies",
        ));
    }
    Problem::new(design, data, |_| Ok(()))
}
