//! Finding the maximum of a generalized linear model, wherever it starts and whatever it meets.

use regress_linalg::{Extended, add_scaled};

use super::kernel::{Information, Kernel};
use super::separation::{self, Finding, Limits};
use super::{Link, firth};
use crate::Error;
use crate::solver::{Derivatives, Evaluation, Problem, Request, Scale, Search, Stop, Sweep};

const AT_THE_EDGE: &str = "the likelihood is greatest where a fitted mean leaves the range that the family allows\n  help: use the family's default link, or the log link for amounts";
const DIVERGING: &str = "the likelihood keeps rising as some coefficients grow\n  help: look for a group of rows whose responses the link cannot reach, or use fewer terms";
pub(super) const STUCK: &str = "no step raises the likelihood any further, though its gradient is not zero\n  help: use fewer terms, or another link";

/// A model's likelihood on some data.
#[derive(Clone, Copy)]
pub(super) struct Likelihood<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) kernel: Kernel,
    pub(super) has_dispersion: bool,
    pub(super) is_firths: bool,
}

/// A maximum, which may be at infinity in some directions.
pub(super) struct Maximum {
    pub(super) search: Search,
    /// The columns that were held at zero, among them one for each direction to infinity.
    pub(super) excluded: Vec<bool>,
    pub(super) limits: Option<Limits>,
}

impl<'a> Likelihood<'a> {
    pub(super) fn sweep(&self, excluded: &'a [bool], limits: Option<&'a Limits>) -> Sweep<'a> {
        let link = self.kernel.link;
        let scale = Scale {
            has_dispersion: self.has_dispersion,
            is_logarithmic: link == Link::Log || link.is_sigmoid(),
        };
        Sweep::new(self.problem, scale, excluded, limits.map(|limits| &limits.basis))
    }

    /// −deviance / 2, with either kind of information.
    pub(super) fn plain(
        &self,
        sweep: &Sweep<'_>,
        point: &[Extended],
        request: Request,
        information: Information,
    ) -> Result<Option<Evaluation>, Error> {
        sweep.evaluate(point, request, &|rows, predictors, out| {
            self.kernel.derive(&rows.response, predictors, information, out);
            Ok(())
        })
    }

    /// What the fit maximizes.
    pub(super) fn objective(
        &self,
        sweep: &Sweep<'_>,
        point: &[Extended],
        request: Request,
    ) -> Result<Option<Evaluation>, Error> {
        if self.is_firths {
            firth::penalized(self, sweep, point, request)
        } else {
            self.plain(sweep, point, request, Information::Observed)
        }
    }

    /// Maximizes over the columns that are not excluded. `None` means complete separation.
    pub(super) fn maximize(&self, excluded: &[bool]) -> Result<Option<Maximum>, Error> {
        let (mut excluded_now, mut limits) = (excluded.to_vec(), None);
        // Each round removes at least one column, so there are not more rounds than columns.
        loop {
            let sweep = self.sweep(&excluded_now, limits.as_ref());
            match self.climb(&sweep, excluded)? {
                Climb::Summit(search) => {
                    return Ok(Some(Maximum { search: *search, excluded: excluded_now, limits }));
                }
                Climb::Separated(Finding::Complete) => return Ok(None),
                Climb::Separated(Finding::Partial(found)) => {
                    excluded_now =
                        (0..excluded.len()).map(|column| found.basis.is_aliased(column)).collect();
                    limits = Some(*found);
                }
            }
        }
    }

    pub(super) fn flat_point(&self) -> Vec<Extended> {
        self.problem.flat_point(self.kernel.link.predictor(self.typical_response()))
    }

    fn climb(&self, sweep: &Sweep<'_>, excluded: &[bool]) -> Result<Climb, Error> {
        let objective =
            |sweep: &Sweep<'_>, point: &[Extended], request| self.objective(sweep, point, request);
        let direct = if self.problem.design.layout().has_constant() {
            self.problem.search(sweep, &objective, self.flat_point())?
        } else {
            None
        };
        let first = match direct {
            Some(search) => search,
            None => self.search_from(sweep, self.feasible_point(sweep)?)?,
        };
        match self.settle(sweep, excluded, first) {
            Err(Error::NotConverged { .. }) => {
                let point = self.approach(sweep, self.feasible_point(sweep)?)?;
                self.settle(sweep, excluded, self.search_from(sweep, point)?)
            }
            outcome => outcome,
        }
    }

    /// The mean response, moved inside the family's range if it is at an end of it.
    fn typical_response(&self) -> f64 {
        let (responses, rows) = (&self.problem.responses, self.problem.tally.used);
        match self.kernel.open_side(responses.mean()) {
            0.0 => responses.mean(),
            _ => (responses.mean() * rows as f64 + 0.5) / (rows as f64 + 1.0),
        }
    }

    fn search_from(&self, sweep: &Sweep<'_>, point: Vec<Extended>) -> Result<Search, Error> {
        let search = self.problem.search(
            sweep,
            &|sweep, point, request| self.objective(sweep, point, request),
            point,
        )?;
        search.ok_or(Error::NotConverged { reason: STUCK })
    }

    /// Runs a search until it has proved that a maximum exists and found it, or proved separation.
    fn settle(
        &self,
        sweep: &Sweep<'_>,
        excluded: &[bool],
        mut search: Search,
    ) -> Result<Climb, Error> {
        let responses = &self.problem.responses;
        let is_open = |response, rows| rows > 0 && self.kernel.open_side(response) != 0.0;
        let may_separate =
            !self.is_firths && (is_open(0.0, responses.zeros) || is_open(1.0, responses.ones));
        let mut stop = Stop::Creeping;
        // Separated rows fade first, and rows that are merely extreme later.
        for suspicion in [1e-5, 1e-8, 1e-11, 1e-14, 1e-17, 0.0] {
            stop = search
                .finish(&|point, request| self.objective(sweep, point, request), suspicion)?;
            let exists = may_separate && separation::maximum_exists(self.kernel, sweep, &search)?;
            if may_separate
                && !exists
                && let Some(finding) = separation::find(
                    self.kernel,
                    sweep,
                    excluded,
                    &search,
                    suspicion == 0.0 || stop == Stop::Converged,
                )?
            {
                return Ok(Climb::Separated(finding));
            }
            if stop == Stop::Converged && exists == may_separate
                || exists && suspicion == 0.0 && stop == Stop::Creeping
            {
                return Ok(Climb::Summit(Box::new(search)));
            }
            if stop != Stop::Creeping {
                break;
            }
        }
        let reason = match stop {
            _ if self.kernel.is_bounded() => AT_THE_EDGE,
            Stop::Failed => STUCK,
            Stop::Creeping | Stop::Converged => DIVERGING,
        };
        Err(Error::NotConverged { reason })
    }

    /// The responses, moved by a share of the way to a typical one. Every one is then inside the
    /// family's range, and the likelihood falls to −∞ at the walls.
    fn softened(&self, responses: &[f64], share: f64) -> Vec<f64> {
        let typical = self.typical_response();
        responses.iter().map(|response| response + share * (typical - response)).collect()
    }

    /// Finds a point at which every mean is valid.
    ///
    /// Each row starts at a linear predictor of its own that suits its response, which no
    /// coefficients need give. Newton steps then trade that help for coefficients, as far at a time
    /// as keeps the means valid.
    fn feasible_point(&self, sweep: &Sweep<'_>) -> Result<Vec<Extended>, Error> {
        const MOST_TRIALS: usize = 200;
        let (link, typical) = (self.kernel.link, self.typical_response());
        let evaluate = |point: &[Extended], help: f64| {
            sweep.evaluate(point, Request::CURVATURE, &|rows, predictors, out: &mut Derivatives| {
                let responses = self.softened(&rows.response, 0.5);
                let own = |response: f64| {
                    Some(link.predictor(response))
                        .filter(|eta| eta.is_finite())
                        .unwrap_or_else(|| link.predictor(typical))
                };
                let offset = |row: usize| rows.offset.as_ref().map_or(0.0, |offset| offset[row]);
                let lifts: Vec<f64> = responses
                    .iter()
                    .enumerate()
                    .map(|(row, &response)| help * (own(response) - offset(row)))
                    .collect();
                let lifted: Vec<f64> = predictors
                    .iter()
                    .zip(&lifts)
                    .map(|(predictor, lift)| predictor + lift)
                    .collect();
                self.kernel.derive(&responses, &lifted, Information::Expected, out);
                out.scores
                    .iter_mut()
                    .zip(&out.curvatures)
                    .zip(lifts)
                    .for_each(|((score, curvature), lift)| *score += curvature * lift);
                Ok(())
            })
        };

        let (mut point, mut help) = (vec![Extended::default(); sweep.excluded.len()], 1.0);
        let (mut step, mut length) = (point.clone(), 0.0);
        for _ in 0..MOST_TRIALS {
            let mut trial = point.clone();
            add_scaled(&mut trial, length, &step);
            match evaluate(&trial, help * (1.0 - length))? {
                Some(_) if length == 1.0 => return Ok(trial),
                Some(Evaluation { gradient, curvature: Some(curvature), .. }) => {
                    (point, help, step, length) =
                        (trial, help * (1.0 - length), curvature.basis.solve(&gradient), 1.0);
                }
                _ if length == 0.0 => break,
                _ => length /= 2.0,
            }
        }
        Err(Error::NotConverged {
            reason: "no coefficients were found that give every row a valid mean\n  help: add an intercept, or use the family's default link",
        })
    }

    /// Approaches the maximum through responses that are softened less and less, as an interior-point
    /// method does. A plain line search can jam against a wall, or lose itself in a flat tail, even
    /// when the maximum is not there.
    fn approach(
        &self,
        sweep: &Sweep<'_>,
        mut point: Vec<Extended>,
    ) -> Result<Vec<Extended>, Error> {
        const ROUGH: f64 = 1e-8;
        for share in [0.3, 0.1, 1e-2, 1e-3, 1e-4, 1e-6] {
            let evaluate = |point: &[Extended], request| {
                sweep.evaluate(point, request, &|rows, predictors, out| {
                    self.kernel.derive(
                        &self.softened(&rows.response, share),
                        predictors,
                        Information::Observed,
                        out,
                    );
                    Ok(())
                })
            };
            let Some(mut search) = Search::new(&evaluate, point.clone(), None)? else { break };
            search.run(&evaluate, ROUGH, 0.0)?;
            point = search.point;
        }
        Ok(point)
    }
}

enum Climb {
    Summit(Box<Search>),
    Separated(Finding),
}
