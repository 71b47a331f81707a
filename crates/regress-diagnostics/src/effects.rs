//! Average marginal effects.

use foldhash::HashMap;
use regress_data::{Column, Source, Table, View};
use regress_formula::{Encoded, Predictor, Purpose, Reader};
use regress_inference::report::{Report, Section};
use regress_inference::{Estimates, Level};
use regress_linalg::vector::{sum, sum_of_products};
use regress_linalg::{Extended, add_scaled};
use regress_models::{AnyFit, Error, Examined, Family, Information};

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
    information: Information,
    table: Table,
    shares: Vec<f64>,
}

impl<'a> Population<'a> {
    fn new(fit: &'a AnyFit, data: &dyn Source) -> Result<Self, Error> {
        let information = fit.information()?;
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
        Ok(Self { fit, information, table, shares })
    }

    /// Does some work with one column replaced.
    fn with<R>(&mut self, name: &str, column: Column, work: impl FnOnce(&Self) -> R) -> R {
        let original = self.table.replace(name, column);
        let result = work(self);
        original.into_iter().for_each(|original| drop(self.table.replace(name, original)));
        result
    }

    /// Maps each block of rows, and merges the results in order.
    fn scan<R: Send>(
        &self,
        of_block: impl Fn(&Encoded<'_>) -> Result<R, Error> + Sync,
        mut merge: impl FnMut(R) + Send,
    ) -> Result<(), Error> {
        Reader::new(self.fit.design(), &self.table, Purpose::PredictMeans)?.fold(
            self.information.precision,
            || (),
            |(), blocks| {
                let mut results = Vec::new();
                while let Some(rows) = blocks.advance()? {
                    results.push(of_block(&rows)?);
                }
                Ok::<_, Error>(results)
            },
            |results| {
                results.into_iter().for_each(&mut merge);
                Ok(())
            },
        )?;
        Ok(())
    }

    /// Σ factor · prediction.
    fn total(&self, factors: &[f64]) -> Result<Totals, Error> {
        let (fit, information, mut totals) = (self.fit, &self.information, Totals::new());
        let layout = &*fit.layout();
        let width = layout.width();
        let of_block = |rows: &Encoded<'_>| {
            let (factors, mut totals) = (&factors[rows.covered()], Totals::new());
            for mean in fit.means(rows)? {
                let mut gradient = vec![Extended::default(); information.basis.width()];
                for (index, mut slopes) in mean.slopes {
                    slopes.iter_mut().zip(factors).for_each(|(slope, factor)| *slope *= factor);
                    match index.checked_sub(information.equations) {
                        Some(further) => {
                            gradient[information.equations * width + further] += sum(&slopes).into()
                        }
                        None => information.origin.project(
                            layout,
                            &fit.regressors(rows)?,
                            (&slopes, &[]),
                            information.precision,
                            &mut gradient[index * width..],
                        )?,
                    }
                }
                totals.push((mean.label, sum_of_products(&mean.values, factors), gradient));
            }
            Ok(totals)
        };
        self.scan(of_block, |more| add(&mut totals, more, 1.0))?;
        // Moving one column can break the relation of an aliased one, and then nothing is known.
        if fit.estimates().iter().any(|coefficient| coefficient.is_aliased())
            && fit.predict(&self.table)?.iter().any(|row| row.estimate().is_nan())
        {
            totals.iter_mut().for_each(|(_, value, _)| *value = f64::NAN);
        }
        Ok(totals)
    }

    /// For each equation and row, the part of the linear predictor that some terms and the offset make.
    fn parts(&self, terms: &[usize]) -> Result<Vec<Vec<f64>>, Error> {
        let (design, estimates) = (self.fit.design(), self.fit.estimates().values());
        let ranges = design.term_columns();
        let of_equation = |places: Vec<Option<usize>>| {
            let mut coefficients = vec![Extended::default(); places.len()];
            for column in terms.iter().flat_map(|&term| ranges[term].clone()) {
                coefficients[column] = places[column].map_or(0.0, |place| estimates[place]).into();
            }
            let (Information { origin, precision, .. }, mut all) = (&self.information, Vec::new());
            let of_block = |rows: &Encoded<'_>| {
                let mut part =
                    origin.combine(design.layout(), &rows.block, &coefficients, *precision)?;
                let offsets = rows.offset.iter().flat_map(|offset| offset.rounded());
                part.iter_mut().zip(offsets).for_each(|(part, offset)| *part += offset);
                Ok(part)
            };
            self.scan(of_block, |part| all.extend(part))?;
            Ok(all)
        };
        self.fit.places().into_iter().map(of_equation).collect()
    }

    /// The mean slope. Its gradient is a central difference of totals. Its value is by the chain rule
    /// from that of the terms that move, since a large mean would swamp a difference of predictions.
    /// A curve has no terms, and keeps the difference.
    fn slope(&mut self, Predictor { name, terms, .. }: &Predictor<'_>) -> Result<Totals, Error> {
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
        let mut at = |values| {
            self.with(name, Column::from_iter(values), |own| {
                Ok::<_, Error>((own.total(&factors)?, own.parts(terms)?))
            })
        };
        let ((mut totals, mut rates), (lower, lower_parts)) = (at(above)?, at(below)?);
        add(&mut totals, lower, -1.0);
        if self.fit.has_own_regressors() {
            return Ok(totals);
        }
        for (rates, lower) in rates.iter_mut().zip(lower_parts) {
            for ((rate, lower), factor) in rates.iter_mut().zip(lower).zip(&factors) {
                *rate = (*rate - lower) * factor;
            }
        }
        let of_block = |rows: &Encoded<'_>| {
            let chained = |(index, slopes): &(usize, Vec<f64>)| {
                rates
                    .get(*index)
                    .map_or(0.0, |rates| sum_of_products(slopes, &rates[rows.covered()]))
            };
            let means = self.fit.means(rows)?;
            Ok(means.iter().map(|mean| mean.slopes.iter().map(chained).sum()).collect::<Vec<f64>>())
        };
        // An undetermined value stays NaN.
        totals.iter_mut().for_each(|(_, value, _)| *value *= 0.0);
        self.scan(of_block, |values| {
            totals.iter_mut().zip(values).for_each(|((_, total, _), value)| *total += value)
        })?;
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
                    || label
                        .parse()
                        .is_ok_and(|number| regress_data::number_label(number) == reference)
            })
        };
        let reference =
            levels.remove(levels.iter().position(|(label, _)| is_reference(label)).unwrap_or(0));
        let mut at = |row: usize| {
            self.with(predictor.name, column.take(&vec![row; shares.len()]), |own| {
                own.total(&shares)
            })
        };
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
    let label = |row: usize| match view {
        View::Labels { codes, names } => names[codes[row] as usize].clone(),
        _ => column.kind().label(numbers[row]),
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
        let (mut population, mut report, mut effects) = (
            Population::new(fit, data)?,
            crate::report_on(fit, "Average marginal effects"),
            Vec::new(),
        );
        for predictor in fit.design().predictors() {
            match (predictor.is_number, predictor.is_smooth) {
                (false, _) => effects.extend(population.changes(&predictor)?),
                (true, true) => match population.slope(&predictor) {
                    Err(Error::Formula(regress_formula::Error::NotFinite { .. })) => {
                        report.notes.push(format!(
                            "{} has no slope, because a term is undefined right beside one of its values.",
                            predictor.name
                        ))
                    }
                    slope => effects.push((predictor.name.to_owned(), slope?)),
                },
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
