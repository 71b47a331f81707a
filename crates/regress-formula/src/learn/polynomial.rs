//! Raw and orthogonal polynomials.

use regress_linalg::{Basis, Block, CrossProducts, Decomposition, Layout, Values};

use super::{computed_columns, pass_sizes};
use crate::Error;
use crate::plan::Expression;
use crate::rows::{Evaluator, Mode, Scan};

/// The columns x^p for each of the powers, which must be finite.
pub(crate) fn powers_of(
    evaluator: &Evaluator<'_>,
    value: &Expression,
    powers: &[i32],
) -> Result<Vec<Values<'static>>, Error> {
    let (base, precision) = (evaluator.finite(value)?, evaluator.mode.precision);
    let mut columns: Vec<Values<'static>> = Vec::with_capacity(powers.len());
    for (place, &power) in powers.iter().enumerate() {
        columns.push(match columns.last() {
            Some(lower) if powers[place - 1] + 1 == power => lower.times(&base, precision),
            _ => base.power(power, precision),
        });
    }
    if let Some(highest) = columns.last() {
        evaluator.frame.survey(&value.label, highest.rounded())?;
    }
    Ok(columns)
}

/// Powers made orthonormal over the training rows: each to the constant and to the powers below it.
///
/// This is Gram–Schmidt on the powers, which the least-squares kernel does at whatever precision
/// they need. Unlike a three-term recurrence, it also serves powers with gaps.
#[derive(Clone, Debug)]
pub(crate) struct OrthogonalBasis {
    layout: Layout,
    pub(crate) basis: Basis,
}

impl OrthogonalBasis {
    pub(crate) fn new(basis: Basis, powers: &[i32]) -> Self {
        Self { layout: computed_columns(powers.len()), basis }
    }

    pub(super) fn learn(
        scan: &Scan<'_>,
        statistics: &[f64],
        value: &Expression,
        powers: &[i32],
    ) -> Result<Self, Error> {
        let layout = computed_columns(powers.len());
        let decomposition = Decomposition::of(&layout, scan.source.rows(), |pass| {
            let mut sums = CrossProducts::default();
            scan.fold(
                pass_sizes(scan.plan),
                || pass.accumulator(),
                |accumulator, frames| {
                    while let Some(frame) = frames.next()? {
                        let dense = powers_of(
                            &Evaluator { frame: &frame, statistics, mode: pass.into() },
                            value,
                            powers,
                        )?;
                        accumulator.add(&Block {
                            dense,
                            weights: frame.frequencies(),
                            ..Block::new(frame.rows)
                        })?;
                    }
                    Ok::<_, Error>(accumulator.finish())
                },
                |later| Ok(pass.merge(&mut sums, later)?),
            )?;
            Ok(sums)
        });
        let supported = match decomposition {
            Ok(Decomposition { basis, .. }) => {
                match (1..layout.width()).find(|&column| basis.is_aliased(column)) {
                    None => return Ok(Self { layout, basis }),
                    Some(column) => column - 1,
                }
            }
            Err(Error::Linalg(regress_linalg::Error::Magnitude { column })) => {
                column.saturating_sub(1)
            }
            Err(error) => return Err(error),
        };
        let problem = format!("the data have too few distinct values for `{}`", value.label);
        Err(scan.plan.invalid(
            &value.span,
            problem,
            format!("they support no more than {supported} of its powers"),
        ))
    }

    pub(crate) fn columns<'a>(
        &self,
        evaluator: &Evaluator<'a>,
        value: &Expression,
        powers: &[i32],
    ) -> Result<Vec<Values<'a>>, Error> {
        let precision = evaluator.mode.precision.max(self.basis.precision());
        let inner = Evaluator { mode: Mode { precision, ..evaluator.mode }, ..*evaluator };
        let block =
            Block { dense: powers_of(&inner, value, powers)?, ..Block::new(evaluator.frame.rows) };
        let column = |column| {
            Ok(evaluator
                .rounded(self.basis.orthonormal(&self.layout, &block, column, precision)?.into()))
        };
        (1..self.layout.width()).map(column).collect()
    }
}
