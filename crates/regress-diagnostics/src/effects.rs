//! Effects in units that can be compared: on the mean, and for a standard deviation.

use foldhash::HashMap;
use regress_data::{Column, Source, Table, View, number_label};
use regress_formula::{Predictor, Purpose, Reader};
use regress_inference::report::{Report, Section, Style};
use regress_inference::{Estimates, Level};
use regress_linalg::vector::{sum, sum_of_products};
use regress_linalg::{Accumulator, CrossProducts, Extended, add_scaled};
use regress_models::{AnyFit, Error, Examined, Family};

/// Average marginal effects: the mean over the rows of the slope of the prediction in a number, or
/// of its change from a factor's reference level.
#[derive(Clone, Debug)]
pub struct Effects {
    estimates: Estimates,
    report: Report,
}

/// For each thing that the model predicts: its label, a weighted sum of it, and that sum's gradient.
type Totals = Vec<(String, f64, Vec<Extended>)>;

fn add(totals: &mut Totals, more: Totals, sign: f64) {
    totals.extend(
        more.iter()
            .skip(totals.len())
            .map(|(label, _, gradient)| {
                (label.clone(), 0.0, vec![Extended::default(); gradient.len()])
            })
            .collect::<Vec<_>>(),
    );
    for ((_, value, gradient), (_, more, more_gradient)) in totals.iter_mut().zip(more) {
        *value += sign * more;
        add_scaled(gradient, sign, &more_gradient);
    }
}

/// The training rows in memory, each with its share of the average.
struct Population<'a> {
    fit: &'a AnyFit,
    table: Table,
    shares: Vec<f64>,
}

impl<'a> Population<'a> {
    fn new(fit: &'a AnyFit, data: &dyn Source) -> Result<Self, Error> {
        let has_trials = match fit {
            AnyFit::Generalized(fit) => {
                matches!(fit.family(), Family::Binomial | Family::QuasiBinomial)
            }
            other => matches!(other, AnyFit::Categorical(_) | AnyFit::JointProbit(_)),
        };
        let table = fit.design().load(data)?.take(&fit.rows_used(data)?);
        let mut shares = table
            .numbers(fit.design().weights().map_or("", |weights| weights.column()))
            .filter(|_| {
                has_trials
                    || matches!(
                        fit.design().weights(),
                        Some(regress_formula::Weights::Frequency(_))
                    )
            })
            .map_or_else(|| vec![1.0; table.rows().unwrap_or(0)], Vec::from);
        if has_trials
            && matches!(fit, AnyFit::Generalized(_))
            && fit.design().response_columns().len() > 1
        {
            let mut rest = shares.iter_mut();
            let trials = |examined: Examined<'_>| {
                Ok(examined.rows.response[0]
                    .plus(&examined.rows.response[1], regress_linalg::Precision::Standard)
                    .into_rounded())
            };
            fit.examine(data, trials, |trials| {
                trials.into_iter().zip(rest.by_ref()).for_each(|(trials, share)| *share *= trials);
                Ok(())
            })?;
        }
        let total = sum(&shares);
        shares.iter_mut().for_each(|share| *share /= total);
        Ok(Self { fit, table, shares })
    }

    /// Σ factor · prediction, with one column replaced.
    fn total(&mut self, name: &str, column: Column, factors: &[f64]) -> Result<Totals, Error> {
        let original = self.table.replace(name, column);
        let (fit, information, mut totals) = (self.fit, self.fit.information()?, Totals::new());
        let (design, width) = (fit.design(), fit.design().names().len());
        Reader::new(design, &self.table, Purpose::PredictMeans)?.fold(
            information.precision,
            || (),
            |(), blocks| {
                let mut totals = Totals::new();
                while let Some(rows) = blocks.advance()? {
                    let (factors, mut more) = (&factors[rows.covered()], Totals::new());
                    for mean in fit.means(&rows)? {
                        let mut gradient = vec![Extended::default(); information.basis.width()];
                        for (index, mut slopes) in mean.slopes {
                            slopes
                                .iter_mut()
                                .zip(factors)
                                .for_each(|(slope, factor)| *slope *= factor);
                            match index.checked_sub(information.equations) {
                                Some(further) => {
                                    gradient[information.equations * width + further] +=
                                        sum(&slopes).into()
                                }
                                None => information.origin.project(
                                    design.layout(),
                                    &rows.block,
                                    (&slopes, &[]),
                                    information.precision,
                                    &mut gradient[index * width..],
                                )?,
                            }
                        }
                        more.push((mean.label, sum_of_products(&mean.values, factors), gradient));
                    }
                    add(&mut totals, more, 1.0);
                }
                Ok::<_, Error>(totals)
            },
            |more| {
                add(&mut totals, more, 1.0);
                Ok(())
            },
        )?;
        // Moving one column can break the relation of an aliased one, and then nothing is known.
        if fit.estimates().iter().any(|coefficient| coefficient.is_aliased())
            && fit.predict(&self.table)?.iter().any(|row| row.estimate().is_nan())
        {
            totals.iter_mut().for_each(|(_, value, _)| *value = f64::NAN);
        }
        original.into_iter().for_each(|original| drop(self.table.replace(name, original)));
        Ok(totals)
    }

    /// The mean slope, by central differences.
    fn slope(&mut self, name: &str) -> Result<Totals, Error> {
        /// The cube root of the rounding, which leaves ten digits.
        const STEP: f64 = 1.0 / (1 << 17) as f64;
        let values = self.table.numbers(name).unwrap_or_default().to_vec();
        let centre = sum_of_products(&values, &self.shares);
        let spread = values
            .iter()
            .zip(&self.shares)
            .map(|(value, share)| share * (value - centre).abs())
            .sum::<f64>();
        // A positive column may go into a logarithm, so its steps shrink with it.
        let is_positive = values.iter().all(|&value| value > 0.0);
        let step = |value: f64| {
            (STEP * if is_positive { spread.min(value) } else { spread })
                .max(value.abs() * f64::EPSILON)
        };
        let [above, below] = [1.0, -1.0]
            .map(|side| values.iter().map(|&value| value + side * step(value)).collect::<Vec<_>>());
        let factors: Vec<f64> = self
            .shares
            .iter()
            .zip(&above)
            .zip(&below)
            .map(|((share, above), below)| share / (above - below))
            .collect();
        let mut totals = self.total(name, Column::Numbers(above), &factors)?;
        add(&mut totals, self.total(name, Column::Numbers(below), &factors)?, -1.0);
        Ok(totals)
    }

    /// The mean change from the reference level to each other level.
    fn changes(&mut self, predictor: &Predictor<'_>) -> Result<Vec<(String, Totals)>, Error> {
        let Some(column) = self.table.column(predictor.name).cloned() else {
            return Ok(Vec::new());
        };
        let (mut levels, shares) = (levels(&column), self.shares.clone());
        let is_reference = |label: &str| {
            predictor.reference.is_some_and(|reference| {
                reference == label
                    || label.parse().is_ok_and(|number| number_label(number) == reference)
            })
        };
        let reference =
            levels.remove(levels.iter().position(|(label, _)| is_reference(label)).unwrap_or(0));
        let mut at =
            |row: usize| self.total(predictor.name, column.take(&vec![row; shares.len()]), &shares);
        let base = at(reference.1)?;
        let change = |(label, row): (String, usize)| {
            let mut totals = at(row)?;
            add(&mut totals, base.clone(), -1.0);
            Ok((format!("{}{label}", predictor.name), totals))
        };
        levels.into_iter().map(change).collect()
    }
}

/// The distinct values of a column in order, each with a row that has it.
fn levels(column: &Column) -> Vec<(String, usize)> {
    let (view, mut first_rows) = (column.view(), HashMap::default());
    let numbers = view.numbers().unwrap_or_default();
    for row in 0..view.rows() {
        first_rows
            .entry(if let View::Labels { codes, .. } = view {
                codes[row].into()
            } else {
                (numbers[row] + 0.0).to_bits()
            })
            .or_insert(row);
    }
    let label = |row: usize| match (column, view) {
        (_, View::Labels { codes, names }) => names[codes[row] as usize].clone(),
        (Column::Booleans(values), _) => (values[row] != 0.0).to_string().to_uppercase(),
        _ => number_label(numbers[row]),
    };
    let mut levels: Vec<_> = first_rows.into_values().map(|row| (label(row), row)).collect();
    levels.sort_by_cached_key(|(label, row)| (label.to_lowercase(), *row));
    levels.sort_by(|a, b| {
        a.0.parse().unwrap_or(f64::INFINITY).total_cmp(&b.0.parse().unwrap_or(f64::INFINITY))
    });
    levels
}

impl Effects {
    pub(crate) fn new(fit: &AnyFit, data: &dyn Source) -> Result<Self, Error> {
        fit.information()?;
        let (mut population, mut report, mut effects) = (
            Population::new(fit, data)?,
            crate::report_on(fit, "Average marginal effects"),
            Vec::new(),
        );
        for predictor in fit.design().predictors() {
            match (predictor.is_number, predictor.is_smooth) {
                (false, _) => effects.extend(population.changes(&predictor)?),
                (true, true) => {
                    effects.push((predictor.name.to_owned(), population.slope(predictor.name)?))
                }
                (true, false) => report.notes.push(format!(
                    "{} has no slope, because a term jumps as it changes.",
                    predictor.name
                )),
            }
        }
        let outcomes = effects.first().map_or(0, |(_, totals)| totals.len());
        let named = |outcome: usize| {
            effects.iter().map(move |(name, totals)| {
                let (label, value, gradient) = totals[outcome].clone();
                (
                    if outcomes > 1 { format!("{label}:{name}") } else { name.clone() },
                    value,
                    gradient,
                )
            })
        };
        report.notes.push("Each is the mean over the rows of the prediction's slope, or of its change from the reference level. Standard errors are by the delta method.".to_owned());
        Ok(Self { estimates: fit.derived((0..outcomes).flat_map(named).collect())?, report })
    }

    /// The effects, named as coefficients are.
    pub fn estimates(&self) -> &Estimates {
        &self.estimates
    }

    /// The results, for any output format, with intervals at a level.
    pub fn report(&self, level: Level) -> Report {
        Report {
            sections: vec![Section::Table(
                self.estimates.table(level).renamed("effects", "Effects"),
            )],
            ..self.report.clone()
        }
    }
}

/// The slopes for one standard deviation of each column. Those of a linear model are in standard
/// deviations of the response too. The standard deviations are taken as known.
#[derive(Clone, Debug)]
pub struct Standardized {
    estimates: Estimates,
    partial_correlations: Vec<f64>,
    report: Report,
}

impl Standardized {
    pub(crate) fn new(fit: &AnyFit, data: &dyn Source) -> Result<Self, Error> {
        let (design, own, information) = (fit.design(), fit.estimates(), fit.information()?);
        if !design.layout().has_constant() {
            return Err(Error::Unsupported(
                "standardizing centres the columns, which a model without an intercept does not allow",
            ));
        }
        let responses = match fit {
            AnyFit::Linear(fit) => vec![fit.clone()],
            AnyFit::JointLinear(fit) => fit.responses(),
            _ => Vec::new(),
        };
        // Least squares has its sums of squares under its weights. Other models count observations.
        let mut sums = CrossProducts::default();
        let of_block = |examined: Examined<'_>| {
            let (mut sums, block) =
                (Accumulator::new(design.layout(), information.precision), &examined.rows.block);
            sums.add(&block.reweighted(if responses.is_empty() {
                examined.rows.frequencies()
            } else {
                block.weights
            }))?;
            Ok(sums.finish())
        };
        fit.examine(data, of_block, |more| Ok(sums.merge(more)?))?;

        let (mut slopes, mut partial_correlations) = (Vec::new(), Vec::new());
        for (equation, places) in fit.places().into_iter().enumerate() {
            let unit =
                responses.get(equation).map_or(fit.observations() as f64 - 1.0, |response| {
                    response.anova().total().squares
                });
            for (column, place) in places
                .into_iter()
                .enumerate()
                .skip(1)
                .filter_map(|(column, place)| Some((column, place?)))
            {
                slopes.push([(place, (sums.about_means(column, column).high / unit).sqrt())]);
            }
        }
        for response in &responses {
            // This describes the data, so it uses the classical t whatever the covariance of the fit.
            let (residual, variances) = (
                response.residual_variation().squares,
                response.information()?.basis.inverse_diagonal(),
            );
            let coefficients = response
                .coefficients()
                .zip(variances)
                .skip(1)
                .filter(|(slope, _)| !slope.is_aliased());
            partial_correlations.extend(coefficients.map(|(slope, variance)| {
                slope.estimate() / slope.estimate().hypot((residual * variance).sqrt())
            }));
        }
        let estimates = own.derived(slopes.iter().map(|slope| {
            (own.names()[slope[0].0].clone(), own.values()[slope[0].0] * slope[0].1, &slope[..])
        }));
        let mut report = crate::report_on(fit, "Standardized coefficients");
        let unit =
            if responses.is_empty() { "" } else { ", in standard deviations of the response" };
        report
            .notes
            .push(format!("Each is the slope for one standard deviation of its column{unit}."));
        Ok(Self { estimates, partial_correlations, report })
    }

    /// The standardized coefficients.
    pub fn estimates(&self) -> &Estimates {
        &self.estimates
    }

    /// In a linear model, each column's correlation with the response at fixed values of the others.
    pub fn partial_correlations(&self) -> &[f64] {
        &self.partial_correlations
    }

    /// The results, for any output format, with intervals at a level.
    pub fn report(&self, level: Level) -> Report {
        let mut table =
            self.estimates.table(level).renamed("standardized", "Standardized coefficients");
        if !self.partial_correlations.is_empty() {
            table = table.numbers(
                "partial_correlation",
                "Partial r",
                Style::Estimate,
                self.partial_correlations.iter().copied(),
            );
        }
        Report { sections: vec![Section::Table(table)], ..self.report.clone() }
    }
}
