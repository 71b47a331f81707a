//! How much each row moves a fit, by one Newton step from the fit to the fit without that row.
//!
//! That step is exact for least squares. Where rows have frequencies, it leaves out one observation.

use regress_data::Source;
use regress_inference::report::{ResultTable, Style};
use regress_inference::{Distribution, Test};
use regress_linalg::Leverages;
use regress_models::{AnyFit, Error, Examined, Information, LEVERAGE_ONE, MeanTerms};

/// What the rows of a least-squares or a generalized linear fit are measured against.
#[derive(Clone, Copy)]
pub(crate) struct Yardstick {
    deviance: f64,
    pub(crate) observations: f64,
    pub(crate) rank: f64,
    dispersion: Option<f64>,
}

/// A row's Pearson residual, its part in the deviance, and its leverage.
pub(crate) type Row = [f64; 3];

impl Yardstick {
    /// `None` for other kinds of model.
    pub(crate) fn of(fit: &AnyFit, information: &Information) -> Option<Self> {
        let deviance = match fit {
            AnyFit::Generalized(fit) => fit.deviance(),
            _ => fit.residual_variation()?.squares,
        };
        Some(Self {
            deviance,
            observations: fit.observations() as f64,
            rank: information.rank as f64,
            dispersion: information.dispersion,
        })
    }

    pub(crate) fn df(&self) -> f64 {
        self.observations - self.rank
    }

    pub(crate) fn scale(&self) -> f64 {
        self.dispersion.unwrap_or(1.0).sqrt()
    }

    /// 1 − leverage, which is NaN where the row's residual is zero whatever its response.
    #[inline(always)]
    pub(crate) fn room(leverage: f64) -> f64 {
        if 1.0 - leverage < LEVERAGE_ONE { f64::NAN } else { 1.0 - leverage }
    }

    /// The root mean deviance of the other rows.
    fn deleted_scale(&self, [_, deviance, leverage]: Row) -> f64 {
        let variance = (self.deviance - deviance / Self::room(leverage)) / (self.df() - 1.0);
        if variance < 0.0 { 0.0 } else { variance.sqrt() }
    }

    /// About how much the deviance falls without the row (Williams, 1987).
    #[inline(always)]
    pub(crate) fn fall([residual, deviance, leverage]: Row) -> f64 {
        deviance + leverage * residual * residual / Self::room(leverage)
    }

    /// The size of the studentized residual.
    pub(crate) fn studentized(&self, row: Row) -> f64 {
        Self::fall(row).sqrt() / self.dispersion.map_or(1.0, |_| self.deleted_scale(row))
    }

    #[inline(always)]
    pub(crate) fn cooks_distance(&self, [residual, _, leverage]: Row) -> f64 {
        (residual / Self::room(leverage)).powi(2) * leverage
            / (self.dispersion.unwrap_or(1.0) * self.rank)
    }

    /// The test of one studentized residual, and Bonferroni's bound for the greatest of them all.
    pub(crate) fn outlier_test(&self, statistic: f64) -> (Test, f64) {
        let distribution = self
            .dispersion
            .map_or(Distribution::Normal, |_| Distribution::StudentT { df: self.df() - 1.0 });
        let test = Test { statistic, distribution };
        let bound = test.p_value() * self.observations;
        (test, if bound > 1.0 { 1.0 } else { bound })
    }
}

pub(crate) fn leverages(
    all: &Leverages<'_>,
    examined: &Examined<'_>,
    mean: &MeanTerms,
) -> Result<Vec<f64>, Error> {
    let mut leverages = all.of(&examined.regressors)?;
    leverages
        .iter_mut()
        .zip(mean.root_weights.iter().flatten())
        .for_each(|(leverage, root)| *leverage *= root * root);
    Ok(leverages)
}

/// Measures of each row that a fit used. A row of leverage 1 has NaN for the others. Models other
/// than least-squares and generalized linear ones have only Cook's distance, and the rest are empty.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Influence {
    /// The index of each row in the data, from 0.
    pub rows: Vec<usize>,
    /// The line on which it starts, if the data are a text file.
    pub lines: Vec<usize>,
    /// Its diagonal entry of the hat matrix.
    pub leverage: Vec<f64>,
    /// Its residual, or its deviance residual, over that residual's standard error.
    pub standardized: Vec<f64>,
    /// The same with the scale estimated without the row.
    pub studentized: Vec<f64>,
    /// The two-sided p-value of that, times the number of observations.
    pub bonferroni_p: Vec<f64>,
    /// How far all the coefficients move, as a squared distance in standard errors over their number.
    pub cooks_distance: Vec<f64>,
    /// How far its own fitted value moves, in standard errors.
    pub dffits: Vec<f64>,
    /// Each coefficient that is not aliased, with how far it moves for each row, in standard errors.
    pub dfbetas: Vec<(String, Vec<f64>)>,
}

impl Influence {
    pub(crate) fn new(fit: &AnyFit, data: &dyn Source, in_full: bool) -> Result<Self, Error> {
        if let AnyFit::JointLinear(_) = fit {
            return Err(Error::Unsupported(
                "each response has diagnostics of its own\n  help: choose one with --response, or from responses() in Rust",
            ));
        }
        if let AnyFit::Instrumented(_) = fit {
            return Err(Error::Unsupported(
                "two-stage least squares has no diagnostics beyond the tests in its summary",
            ));
        }
        let (information, layout) = (fit.information()?, &*fit.layout());
        let (yardstick, prepared) =
            (Yardstick::of(fit, &information), Leverages::new(&information.origin, layout));
        // A row moves the coefficients by (X′WX)⁻¹x, and these turn F′x into that, in standard errors.
        let (mut all, mut directions) = (Self::default(), Vec::new());
        if in_full && yardstick.is_some() {
            let basis = &information.basis;
            for (name, row) in fit
                .estimates()
                .names()
                .iter()
                .zip(basis.inverse_root())
                .filter(|(_, row)| row.iter().any(|&entry| entry != 0.0))
            {
                let length = row.iter().map(|entry| entry * entry).sum::<f64>().sqrt();
                directions.push(
                    row.iter()
                        .enumerate()
                        .filter(|&(column, _)| !basis.is_aliased(column))
                        .map(|(_, entry)| entry / length)
                        .collect(),
                );
                all.dfbetas.push((name.clone(), Vec::new()));
            }
        }
        let of_block = |examined: Examined<'_>| match yardstick.zip(examined.scores.mean.as_ref()) {
            Some((yardstick, mean)) => Self::of_means(
                &examined,
                (mean, &leverages(&prepared, &examined, mean)?),
                yardstick,
                &directions,
            ),
            None => {
                let mut cooks_distance = vec![0.0; examined.rows.block.rows];
                for scores in examined.whitened_scores()? {
                    cooks_distance
                        .iter_mut()
                        .zip(scores)
                        .for_each(|(sum, score)| *sum += score * score / information.rank as f64);
                }
                Ok(Self {
                    rows: examined.rows.indexes().collect(),
                    cooks_distance,
                    ..Self::default()
                })
            }
        };
        fit.examine(data, of_block, |mut later| {
            all.rows.append(&mut later.rows);
            all.columns().zip(later.columns()).for_each(|(all, later)| all.append(later));
            Ok(())
        })?;
        Ok(Self { lines: if in_full { data.lines(&all.rows) } else { Vec::new() }, ..all })
    }

    fn columns(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        let Self {
            leverage,
            standardized,
            studentized,
            bonferroni_p,
            cooks_distance,
            dffits,
            dfbetas,
            ..
        } = self;
        [leverage, standardized, studentized, bonferroni_p, cooks_distance, dffits]
            .into_iter()
            .chain(dfbetas.iter_mut().map(|(_, values)| values))
    }

    fn of_means(
        examined: &Examined<'_>,
        (mean, leverages): (&MeanTerms, &[f64]),
        yardstick: Yardstick,
        directions: &[Vec<f64>],
    ) -> Result<Self, Error> {
        /// Below this, a studentized residual's Bonferroni bound is 1 from ten observations on.
        const ORDINARY: f64 = 1.6;
        let (mut own, mut pulls) = (
            Self {
                rows: examined.rows.indexes().collect(),
                leverage: leverages.to_vec(),
                ..Self::default()
            },
            Vec::new(),
        );
        for (place, ((&residual, &deviance), &leverage)) in
            mean.residuals.iter().zip(&examined.scores.deviances).zip(leverages).enumerate()
        {
            let (row, room, side) = (
                [residual, deviance, leverage],
                Yardstick::room(leverage),
                mean.responses[place] - mean.fitted[place],
            );
            let (studentized, step) = (
                yardstick.studentized(row),
                deviance.sqrt() / (yardstick.deleted_scale(row) * room),
            );
            own.standardized.push((deviance / room).sqrt().copysign(side) / yardstick.scale());
            own.studentized.push(studentized.copysign(side));
            own.bonferroni_p.push(if studentized < ORDINARY && yardstick.observations >= 10.0 {
                1.0
            } else {
                yardstick.outlier_test(studentized).1
            });
            own.cooks_distance.push(yardstick.cooks_distance(row));
            own.dffits.push(step.copysign(side) * leverage.sqrt());
            pulls.push(
                step.copysign(residual)
                    * mean.root_weights.as_ref().map_or(1.0, |roots| roots[place]),
            );
        }
        let whitened = if directions.is_empty() { Vec::new() } else { examined.whitened(0)? };
        for direction in directions {
            let mut moves = vec![0.0; pulls.len()];
            for (factor, column) in
                direction.iter().zip(&whitened).filter(|(factor, _)| **factor != 0.0)
            {
                moves
                    .iter_mut()
                    .zip(column)
                    .zip(&pulls)
                    .for_each(|((sum, value), pull)| *sum += factor * value * pull);
            }
            own.dfbetas.push((String::new(), moves));
        }
        Ok(own)
    }

    /// So many rows, in falling order of Cook's distance after any of leverage 1.
    pub(crate) fn most(mut self, count: usize, data: &dyn Source) -> Self {
        let key = |place: usize| {
            Some(self.cooks_distance[place])
                .filter(|distance| !distance.is_nan())
                .unwrap_or(f64::INFINITY)
        };
        let mut places: Vec<usize> = (0..self.rows.len()).collect();
        let order = |&a: &usize, &b: &usize| key(b).total_cmp(&key(a)).then(a.cmp(&b));
        if count < places.len() {
            places.select_nth_unstable_by(count, order);
        }
        places.truncate(count);
        places.sort_by(order);
        self.rows = places.iter().map(|&place| self.rows[place]).collect();
        self.columns()
            .filter(|column| !column.is_empty())
            .for_each(|column| *column = places.iter().map(|&place| column[place]).collect());
        let mut rising = self.rows.clone();
        rising.sort_unstable();
        let lines = data.lines(&rising);
        Self {
            lines: self
                .rows
                .iter()
                .filter_map(|row| lines.get(rising.binary_search(row).ok()?).copied())
                .collect(),
            ..self
        }
    }

    /// The same as a table of results, whose rows are counted from 1.
    pub fn table(&self) -> ResultTable {
        let lines: Vec<f64> = self.lines.iter().map(|&line| line as f64).collect();
        let columns = [
            ("line", "Line", Style::Count, &lines),
            ("leverage", "Leverage", Style::Statistic, &self.leverage),
            ("standardized", "Standardized", Style::Statistic, &self.standardized),
            ("studentized", "Studentized", Style::Statistic, &self.studentized),
            ("bonferroni_p", "Outlier p", Style::PValue, &self.bonferroni_p),
            ("cooks_distance", "Cook's distance", Style::Statistic, &self.cooks_distance),
            ("dffits", "DFFITS", Style::Statistic, &self.dffits),
        ];
        let table =
            columns.into_iter().filter(|(.., values)| values.len() == self.rows.len()).fold(
                ResultTable::new("influence", "Influence").row_numbers(&self.rows),
                |table, (key, heading, style, values)| {
                    table.numbers(key, heading, style, values.iter().copied())
                },
            );
        self.dfbetas.iter().fold(table, |table, (name, values)| {
            table.numbers(
                &format!("dfbetas_{name}"),
                &format!("DFBETAS {name}"),
                Style::Statistic,
                values.iter().copied(),
            )
        })
    }
}
