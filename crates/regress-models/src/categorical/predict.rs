//! The probabilities of the categories at new rows, and at the training rows.

use regress_data::Source;
use regress_formula::Encoded;
use regress_inference::Level;
use regress_linalg::Precision;

use super::separation::follow;
use super::structure::{Kind, NO_MARGIN, Slots, Terms};
use super::{Categorical, categories};
use crate::equations::{Indices, add_products, log_sum};
use crate::prediction::Parts;
use crate::{Error, Fit, IntervalKind, Mean, Prediction, Predictions, Residuals, Scores, Support};

/// The indices of some rows, and what each direction to infinity does to them.
struct Position<'a> {
    fit: &'a Fit<Categorical>,
    indices: Indices,
    movements: Vec<Indices>,
}

impl<'a> Position<'a> {
    fn new(fit: &'a Fit<Categorical>, rows: &Encoded<'_>) -> Result<Self, Error> {
        let Categorical { equations, directions, .. } = &fit.parameters;
        let movements = directions.iter().map(|direction| {
            equations.changes(&fit.design, rows, &direction.vector, Precision::Extended)
        });
        Ok(Self {
            fit,
            indices: equations.indices(&fit.design, rows)?,
            movements: movements.collect::<Result<_, _>>()?,
        })
    }

    /// The terms of rows that have some categories. In the limit of a separated fit, the value is
    /// −∞ where the category is ruled out, and NaN where that depends on the way to the limit.
    fn terms(&self, categories: &[f64]) -> Terms {
        /// The rows that gave the least movement must not fall short of it by rounding.
        const NEARLY: f64 = 1.0 - 1e-6;
        let structure = self.fit.parameters.structure(&self.fit.design);
        let mut margins = structure.margins_of(&self.indices, categories);
        let mut verdicts = vec![None; if self.movements.is_empty() { 0 } else { categories.len() }];
        for (movements, direction) in self.movements.iter().zip(&self.fit.parameters.directions) {
            let movements = structure.margins_of(movements, categories);
            for (row, verdict) in
                verdicts.iter_mut().enumerate().filter(|(_, verdict)| verdict.is_none())
            {
                let finite =
                    margins.iter().zip(&movements).filter(|(margins, _)| margins[row] < NO_MARGIN);
                let moving = finite
                    .map(|(_, movements)| movements[row])
                    .filter(|movement| movement.abs() > 1.0);
                *verdict = match moving.fold(f64::INFINITY, f64::min) / (NEARLY * direction.least) {
                    ..=-1.0 => Some(f64::NEG_INFINITY),
                    1.0.. => None,
                    _ => Some(f64::NAN),
                };
            }
            follow(&mut margins, &movements);
        }
        let mut terms = structure.terms(margins);
        for (row, verdict) in
            verdicts.into_iter().enumerate().filter_map(|(row, verdict)| Some((row, verdict?)))
        {
            terms.values[row] = verdict;
            terms.pulls.iter_mut().for_each(|pulls| pulls[row] = 0.0);
        }
        terms
    }
}

impl Fit<Categorical> {
    pub(super) fn precision(&self) -> Precision {
        let Categorical { equations, directions, .. } = &self.parameters;
        let has_relations =
            !directions.is_empty() || equations.origin.rank() < equations.origin.width();
        if has_relations { Precision::Extended } else { equations.precision() }
    }

    /// A column of the design whose coefficients are unbounded, to name in a message.
    fn unbounded_column(&self) -> usize {
        let (width, skipped) =
            (self.design.names().len(), usize::from(self.parameters.kind != Kind::Multinomial));
        let columns =
            self.parameters.unbounded.iter().filter(|&&place| skipped == 0 || place + 1 < width);
        columns.map(|place| (place + skipped) % width).max().unwrap_or(0)
    }
}

/// Every category's log-probability at some rows, with what its derivatives need.
struct Chances {
    logs: Vec<Vec<f64>>,
    /// For each category: its pulls in an ordered model, and its probability in a multinomial one.
    slopes: Vec<Slots>,
    /// Each row's likeliest category, and the log-probability of all the others.
    likeliest: Vec<(usize, f64)>,
    /// The derivatives of the likeliest category's log-odds in each log-probability. Taken from the
    /// other categories, they keep their digits when it is almost certain.
    contrasts: Vec<Vec<f64>>,
}

impl Chances {
    fn new(position: &Position<'_>, constants: &[Vec<f64>]) -> Self {
        let of_category = |constant: &Vec<f64>| {
            let Terms { values, pulls, .. } = position.terms(constant);
            let is_ordered = position.fit.parameters.kind != Kind::Multinomial;
            let slopes =
                if is_ordered { pulls } else { vec![values.iter().map(|log| log.exp()).collect()] };
            (values, slopes)
        };
        let (logs, slopes): (Vec<Vec<f64>>, _) = constants.iter().map(of_category).unzip();
        let likeliest = |row: usize| {
            let best = (1..logs.len()).fold(0, |best, other| {
                if logs[other][row] > logs[best][row] { other } else { best }
            });
            (
                best,
                log_sum(
                    (0..logs.len()).filter(|&other| other != best).map(|other| logs[other][row]),
                ),
            )
        };
        let likeliest: Vec<_> = (0..logs[0].len()).map(likeliest).collect();
        let contrasts = |(category, logs): (usize, &Vec<f64>)| {
            let contrast = |(log, &(best, rest)): (&f64, &(usize, f64))| {
                if best == category { 1.0 } else { -(log - rest).exp() }
            };
            logs.iter().zip(&likeliest).map(contrast).collect()
        };
        Self {
            contrasts: logs.iter().enumerate().map(contrasts).collect(),
            logs,
            slopes,
            likeliest,
        }
    }

    /// What a change in the indices does to each log-probability, and last to the log-odds of the
    /// likeliest category.
    fn linearized(
        &self,
        fit: &Fit<Categorical>,
        constants: &[Vec<f64>],
        change: Indices,
    ) -> Vec<Vec<f64>> {
        let (structure, zeros) =
            (fit.parameters.structure(&fit.design), vec![0.0; self.likeliest.len()]);
        let mut changes: Vec<Vec<f64>>;
        if structure.kind == Kind::Multinomial {
            changes = [zeros.clone()].into_iter().chain(change.predictors).collect();
            let mut mean = zeros.clone();
            self.slopes
                .iter()
                .zip(&changes)
                .for_each(|(chances, change)| add_products(&mut mean, &chances[0], change));
            changes.iter_mut().for_each(|change| {
                change.iter_mut().zip(&mean).for_each(|(change, mean)| *change -= mean)
            });
        } else {
            changes = vec![zeros.clone(); constants.len()];
            for ((sum, pulls), constant) in changes.iter_mut().zip(&self.slopes).zip(constants) {
                pulls
                    .iter()
                    .zip(structure.margins_of(&change, constant))
                    .for_each(|(pulls, movements)| add_products(sum, pulls, &movements));
            }
        }
        let mut log_odds = zeros;
        self.contrasts
            .iter()
            .zip(&changes)
            .for_each(|(contrasts, change)| add_products(&mut log_odds, contrasts, change));
        changes.push(log_odds);
        changes
    }
}

/// Each interval is Wald's for the category's log-odds against all the others.
pub(super) fn predictions(
    fit: &Fit<Categorical>,
    data: &dyn Source,
    kind: IntervalKind,
    level: Level,
) -> Result<Predictions, Error> {
    let (equations, labels) = (&fit.parameters.equations.under(fit), categories(&fit.design));
    let (count, critical) = (labels.len(), fit.critical_value(kind, level));
    let undetermined = Prediction::none(Support::Undetermined { aliased: fit.unbounded_column() });
    let predict = |rows: &Encoded<'_>| {
        let constants: Vec<_> =
            (0..count).map(|category| vec![category as f64; rows.block.rows]).collect();
        let chances = Chances::new(&Position::new(fit, rows)?, &constants);
        let errors = equations.std_errors(&fit.design, rows, count + 1, |change| {
            chances.linearized(fit, &constants, change)
        })?;
        let mut predictions = Vec::with_capacity(rows.block.rows * (count + 1));
        for (row, &(best, rest)) in chances.likeliest.iter().enumerate() {
            let is_open = !fit.parameters.directions.is_empty()
                && chances.logs.iter().any(|logs| logs[row].is_nan());
            let likeliest = Prediction::of_log_odds(
                chances.logs[best][row] - rest,
                errors[count][row],
                critical,
            );
            let of_category = |category: usize| match chances.logs[category][row] {
                _ if is_open => undetermined,
                _ if category == best => likeliest,
                log => {
                    let rest = -log.exp_m1();
                    Prediction::of_log_odds(log - rest.ln(), errors[category][row] / rest, critical)
                }
            };
            predictions.extend([best].into_iter().chain(0..count).map(of_category));
        }
        Ok(predictions)
    };
    let interval = (kind, level);
    Predictions::gather_parts(
        fit,
        (fit.precision(), &[&equations.origin]),
        data,
        interval,
        Parts::Categories(labels.to_vec()),
        predict,
    )
}

pub(super) fn scores(fit: &Fit<Categorical>, rows: &Encoded<'_>) -> Result<Scores, Error> {
    let categories = rows.response.first().ok_or(Error::NoResponse)?.rounded();
    let Terms { values, pulls, .. } = Position::new(fit, rows)?.terms(categories);
    Ok(Scores::of_likelihood(
        rows,
        &values,
        fit.parameters.structure(&fit.design).scores(&pulls, categories),
    ))
}

pub(super) fn means(fit: &Fit<Categorical>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
    let (position, structure) = (Position::new(fit, rows)?, fit.parameters.structure(&fit.design));
    let mean = |(category, label): (usize, &String)| {
        let constant = vec![category as f64; rows.block.rows];
        let Terms { values, pulls, .. } = position.terms(&constant);
        let values: Vec<f64> = values.into_iter().map(f64::exp).collect();
        let scaled = |scores: Vec<f64>| {
            scores.iter().zip(&values).map(|(score, chance)| score * chance).collect()
        };
        Mean {
            label: label.clone(),
            slopes: structure
                .scores(&pulls, &constant)
                .into_iter()
                .map(scaled)
                .enumerate()
                .collect(),
            values,
        }
    };
    Ok(categories(&fit.design).iter().enumerate().map(mean).collect())
}

pub(super) fn residuals(fit: &Fit<Categorical>, data: &dyn Source) -> Result<Residuals, Error> {
    Residuals::gather(fit, data, fit.precision(), |rows| {
        let categories = rows.response.first().ok_or(Error::NoResponse)?.rounded();
        Ok(Position::new(fit, &rows)?
            .terms(categories)
            .values
            .into_iter()
            .map(|log| (log.exp(), -log.exp_m1()))
            .unzip())
    })
}
