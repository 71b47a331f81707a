//! Fitting a segmented model: the straight fit, the search for the breaks, and the fit at them.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Purpose, Reader, find_column};
use regress_inference::{Distribution, Likelihood};
use regress_linalg::vector::sum_of_products;
use regress_linalg::{Block, CrossProducts, Decomposition, LeastSquares, Pass, Values};

use super::line::Line;
use super::{Bends, MOST_BREAKS, Piecewise, Segmented};
use crate::curved::Tangent;
use crate::dense::check_size;
use crate::linear::normal_log_likelihood;
use crate::sample::CloudSource;
use crate::{Error, Fit, Linear, Model, Ols, Warning};

/// With fewer values a segment has at most one to spare, and its standard errors mean little.
const SHORT: usize = 4;

/// BIC for each number of breaks from none, given the straight fit's coefficients and σ. A break has
/// two parameters.
pub(super) fn bic_by_breaks(squares: &[f64], straight: Likelihood, log_weights: f64) -> Vec<f64> {
    let bic = |(breaks, squares): (usize, &f64)| {
        let sigma = (squares / straight.observations).sqrt();
        let log_value = normal_log_likelihood(sigma, straight.observations, log_weights);
        Likelihood { log_value, parameters: straight.parameters + 2 * breaks, ..straight }.bic()
    };
    squares.iter().enumerate().map(bic).collect()
}

impl Segmented {
    /// The column of the design that the breaks are in.
    fn column(&self, design: &DesignSpec) -> Result<usize, Error> {
        let numeric =
            design.terms().filter(|(_, term)| !term.is_categorical && term.columns.len() == 1);
        let (labels, columns): (Vec<_>, Vec<_>) =
            numeric.map(|(label, term)| (label, term.columns.start)).unzip();
        let Some(first) = columns.first() else {
            return Err(Error::Unsupported(
                "a break needs a numeric term\n  help: write one, as in y ~ x",
            ));
        };
        let Some(along) = &self.along else { return Ok(*first) };
        let essential = |label: &String| label.replace([' ', '`'], "");
        let place = labels.iter().position(|label| label == along);
        let place = place.or_else(|| {
            find_column(&labels.iter().map(essential).collect::<Vec<_>>(), &essential(along)).ok()
        });
        place.map(|place| columns[place]).ok_or_else(|| Error::UnsuitableVariable {
            column: along.clone(),
            problem: "is not a numeric term of the formula",
            help: "the breaks are in one of its terms, as it is written there",
        })
    }

    /// The fit without breaks, and its rows in order.
    fn straight(
        &self,
        design: &Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<(Fit<Linear>, usize, Line), Error> {
        let column = self.column(design)?;
        let fit = Ols::new().fit_design(design.clone(), data)?;
        check_size(fit.sample.rows_used(), fit.rank())?;
        if fit.estimates().values()[column].is_nan() {
            return Err(Error::UnsuitableVariable {
                column: design.names()[column].clone(),
                problem: "is constant, or a combination of earlier terms, so it has no slope to break",
                help: "name another term with --along, or with .along() in Rust",
            });
        }
        let line = Line::read(&fit, data, column, self.shortest)?;
        Ok((fit, column, line))
    }

    /// The best breaks of each number from none on, as far as the data allow, with their sums of squares.
    fn candidates(
        &self,
        straight: &Fit<Linear>,
        line: &Line,
    ) -> Result<(Vec<Vec<f64>>, Vec<f64>), &'static str> {
        let mut bent = line.bent(&[]);
        let (mut breaks, mut squares) =
            (vec![Vec::new()], vec![straight.residual_variation().squares]);
        // What the sweep's rounding, and the response's own, leave of an exact fit.
        let level = straight.information().map_or(0.0, |own| own.centre.powi(2))
            * sum_of_products(&line.roots, &line.roots);
        let rounding = 1e-22 * squares[0]
            + (4.0 * f64::EPSILON).powi(2) * (level + straight.anova().total().squares);
        for count in 1..=self.breaks {
            let spare = straight.residual_variation().df - (2 * count) as f64;
            let next = match () {
                _ if line.values.len() < 2 * count + 2 => {
                    Err("has too few distinct values for so many breaks")
                }
                _ if spare < f64::from(self.chooses) => Err("has too few rows for so many breaks"),
                _ if squares[count - 1] == 0.0 => {
                    Err("gives an exact fit with fewer breaks, so one has no place")
                }
                _ => {
                    bent.extended().ok_or("has too few distinct values for segments of that length")
                }
            };
            bent = match next {
                Err(_) if self.chooses => break,
                next => next?,
            };
            breaks.push(bent.breaks.clone());
            squares.push(Some(bent.squares()).filter(|&own| own > rounding).unwrap_or(0.0));
        }
        Ok((breaks, squares))
    }

    pub(super) fn estimate(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Piecewise>, Error> {
        if self.breaks > MOST_BREAKS {
            return Err(Error::Unsupported("a segmented fit may have up to 10 breaks"));
        }
        let (straight, column, line) = self.straight(&design, data)?;
        let unsuitable = |problem| Error::UnsuitableVariable {
            column: design.names()[column].clone(),
            problem,
            help: "fit fewer breaks, or a linear model",
        };
        let (mut candidates, squares) = self.candidates(&straight, &line).map_err(unsuitable)?;
        let observations = straight.sample.observations;
        let by_bic = bic_by_breaks(&squares, straight.likelihood(), straight.log_weights())
            .into_iter()
            .enumerate()
            .min_by(|a, b| a.1.total_cmp(&b.1));
        let count = by_bic.filter(|_| self.chooses).map_or(self.breaks, |(count, _)| count);
        let bends = Bends { column, origin: line.origin, breaks: candidates.swap_remove(count) };
        let path_length = line.bent(&[]).path_length();
        let is_short = line.segment_sizes(&bends.breaks).iter().any(|&size| size < SHORT);
        let df = straight.residual_variation().df - (2 * count) as f64;
        let is_exact = squares[count] == 0.0;
        let profile = self.level.filter(|_| count > 0 && df > 0.0 && !is_exact).map(|level| {
            let critical = level.critical_value(Distribution::StudentT { df });
            let intervals =
                line.profile(&bends.breaks, squares[count] * (1.0 + critical * critical / df));
            let ends =
                intervals.iter().map(|own| [own.lower, own.upper].map(|end| line.origin + end));
            (level.fraction(), ends.collect())
        });
        drop(line);

        let (layout, reader) = (design.layout(), Reader::new(&design, data, Purpose::Fit)?);
        let solution =
            LeastSquares::solve(&Bends::widened(layout, count + 1), data.rows(), |pass| {
                sum(&reader, pass, |block, response| {
                    bends.add_hinges(layout, block);
                    block.dense.push(response);
                })
            });
        let solution = solution.map_err(|error| error.named(&design))?;
        if solution.basis().rank() < straight.rank() + count {
            return Err(unsuitable(
                "has no room for a break that the other terms do not already make",
            ));
        }
        let changes = &solution.coefficients()[layout.width()..];
        let derivatives =
            Decomposition::of(&Bends::widened(layout, 2 * count), data.rows(), |pass| {
                sum(&reader, pass, |block, _| {
                    bends.add_hinges(layout, block);
                    bends.add_steps(layout, block, changes);
                })
            })?;
        let tangent = Tangent {
            basis: Arc::new(derivatives.basis),
            residual_squares: if is_exact { 0.0 } else { solution.residual_squares() },
            log_weights: straight.log_weights(),
            centre: straight.information()?.centre,
        };

        let is_of_data =
            |warning: &&Warning| !matches!(warning, Warning::ExactFit | Warning::Saturated);
        let mut warnings: Vec<_> = straight.warnings().iter().filter(is_of_data).cloned().collect();
        let exactness = tangent.warning(observations);
        warnings.extend(exactness.or((is_short && count > 0).then_some(Warning::ShortSegment)));
        let own = Piecewise {
            bends,
            solution,
            tangent,
            shortest: self.shortest,
            squares,
            was_chosen: self.chooses,
            profile,
            path_length,
        };
        let fit = Fit::new(design.clone(), straight.sample, warnings, own);
        let p_value = fit.break_test().p_value;
        Ok(if count == 1 && p_value > 0.05 {
            fit.with_warning(Warning::FaintBreak { p_value })
        } else {
            fit
        })
    }
}

/// Makes one pass, in which `extend` adds columns to each block of the design, given its response.
fn sum(
    reader: &Reader<'_>,
    pass: &Pass<'_>,
    extend: impl for<'a> Fn(&mut Block<'a>, Values<'a>) + Sync,
) -> Result<CrossProducts, Error> {
    let sums = CloudSource::Own(Vec::new()).sum(reader, pass, |sums, rows| {
        let mut block = rows.with_response();
        let response = block.dense.pop().ok_or(Error::NoResponse)?;
        extend(&mut block, response);
        Ok(sums.add(&block)?)
    });
    Ok(sums?.1)
}
