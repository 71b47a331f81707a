//! Separation: directions in which the likelihood rises for ever.
//!
//! Call a row open if its response is at an end of the family's range, so that its likelihood keeps
//! rising as its linear predictor goes to infinity on one side. The data are separated if some
//! direction moves open rows to their sides, and no other row at all. Neither answer is guessed from
//! the size of a coefficient: each comes with a proof that one pass can check.

use regress_linalg::{Basis, CrossProducts, Decomposition, Extended, Precision};
use serde::{Deserialize, Serialize};

use super::kernel::{Kernel, Terms};
use crate::Error;
use crate::solver::{Rows, Search, Sweep};

pub(super) enum Finding {
    /// Every row can be predicted perfectly.
    Complete,
    Partial(Box<Limits>),
}

/// The directions in which a maximum is at infinity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Limits {
    /// The basis of the rows that are not separated. The others depart from its relations.
    pub(super) basis: Basis,
    /// For each relation, the way in which η goes for a row that misses it, and it alone, from
    /// above: 0 if such rows were not seen, or disagree.
    sides: Vec<f64>,
    /// The coefficients that have no finite estimate.
    pub(super) columns: Vec<usize>,
    /// The number of separated rows.
    pub(super) rows: usize,
}

/// Where one row's linear predictor goes.
pub(super) enum Limit {
    Finite,
    /// To infinity, with this sign.
    Infinite(f64),
    /// It depends on the path to the maximum. The row misses the relation of this column.
    Unknown(usize),
}

impl Limits {
    /// The limit of a row, given how each row departs from the relations of [`Self::basis`].
    pub(super) fn of_row(&self, departures: &[(usize, Vec<f64>)], row: usize) -> Limit {
        let missed =
            departures.iter().zip(&self.sides).filter(|((_, missed), _)| missed[row] != 0.0);
        let mut pulls =
            missed.map(|((column, missed), side)| (*column, side * missed[row].signum()));
        match pulls.next() {
            None => Limit::Finite,
            Some((_, way)) if way != 0.0 && pulls.all(|(_, other)| other == way) => {
                Limit::Infinite(way)
            }
            Some((column, _)) => Limit::Unknown(column),
        }
    }
}

/// The terms of each row that the sweep uses and that is open.
fn open_rows(
    kernel: Kernel,
    sweep: &Sweep<'_>,
    rows: &Rows<'_>,
    point: &[Extended],
) -> Result<Vec<(usize, f64, Terms)>, Error> {
    let (predictors, weights) =
        (sweep.predictors(rows, point, sweep.precision())?, sweep.weights(rows)?);
    let weight = |row: usize| weights.as_ref().map_or(1.0, |weights| weights[row]);
    let open = (0..rows.len())
        .filter(|&row| weight(row) > 0.0 && kernel.open_side(rows.response[row]) != 0.0);
    Ok(open
        .map(|row| (row, weight(row), kernel.row(rows.response[row], predictors[row])))
        .collect())
}

/// Tries to prove that the data are not separated.
///
/// After a Newton step, the linearized scores sᵢ − wᵢ·Δηᵢ are orthogonal to every column. If those of
/// the open rows keep their signs, Stiemke's lemma rules out a separating direction. Since
/// wᵢ·Δηᵢ² is at most the decrement, healthy data pass without another look at the rows.
pub(super) fn maximum_exists(
    kernel: Kernel,
    sweep: &Sweep<'_>,
    search: &Search,
) -> Result<bool, Error> {
    /// Under separation some score falls to zero. Requiring half of it leaves room for rounding.
    const KEPT: f64 = 0.5;
    if !search.is_newtons() {
        return Ok(false);
    }
    if search.decrement < KEPT * KEPT * search.at.least_pearson {
        return Ok(true);
    }
    let [doubtful] = sweep.problem.sum(sweep.precision(), |rows| {
        let changes = sweep.combine(rows, &search.step, sweep.precision())?;
        let open = open_rows(kernel, sweep, rows, &search.point)?;
        Ok([open
            .iter()
            .filter(|(row, _, terms)| {
                (terms.observed * changes[*row]).abs() > KEPT * terms.score.abs()
            })
            .count() as f64])
    })?;
    Ok(doubtful == 0.0)
}

/// Tries to prove that the data are separated, from a search that has gone far towards infinity.
///
/// The open rows that it already fits almost perfectly are set aside. The relations among the
/// columns of the other rows span the directions that move none of them. The proof is a direction
/// among those that moves every row that it moves at all to that row's side.
///
/// Once the search `is_over`, rows that count for less than the likelihood's last bit need no such
/// proof. Whatever rests on them alone may be finite, but no arithmetic can say where.
pub(super) fn find(
    kernel: Kernel,
    sweep: &Sweep<'_>,
    excluded: &[bool],
    search: &Search,
    is_over: bool,
) -> Result<Option<Finding>, Error> {
    /// Separated rows' squared residuals add up to about the decrement.
    const FADED: f64 = 100.0;
    /// A gain in the log-likelihood that is within its rounding.
    const LOST: f64 = 1e-15;
    let is_lost = is_over && search.decrement <= LOST * search.at.unit;
    let faded = FADED
        * if is_lost { search.decrement.max(1e-20 * search.at.unit) } else { search.decrement };
    let (problem, layout) = (sweep.problem, sweep.problem.design.layout());
    let mut is_empty = false;
    let rest = Decomposition::without(layout, excluded, |pass| {
        let mut sums = CrossProducts::default();
        problem.fold(
            (pass.into(), 1),
            || pass.accumulator(),
            |accumulator, segment| {
                segment.for_each(|rows| {
                    let weights = sweep.weights(rows)?;
                    let mut kept: Vec<f64> = (0..rows.len())
                        .map(|row| {
                            f64::from(weights.as_ref().is_none_or(|weights| weights[row] > 0.0))
                        })
                        .collect();
                    for (row, weight, terms) in open_rows(kernel, sweep, rows, &search.point)? {
                        kept[row] = f64::from(
                            weight * terms.score * terms.score > faded * terms.observed.abs(),
                        );
                    }
                    Ok(accumulator.add(&rows.block.reweighted(Some(&kept)))?)
                })?;
                Ok(accumulator.finish())
            },
            |more| Ok(sums.merge(more)?),
        )?;
        is_empty = sums.rows() == 0;
        Ok::<_, Error>(sums)
    });

    if is_empty {
        let is_proof = |direction| {
            Ok::<_, Error>(
                misplaced(kernel, sweep, |rows| {
                    Ok(sweep
                        .combine(rows, direction, Precision::Extended)?
                        .into_iter()
                        .map(Some)
                        .collect())
                })? == 0.0,
            )
        };
        return Ok(
            (is_proof(&search.point)? || is_proof(&search.step)?).then_some(Finding::Complete)
        );
    }
    let rest = rest?;
    let free = sweep.excluded.iter().filter(|&&excluded| !excluded).count();
    if rest.basis.rank() >= free {
        return Ok(None);
    }
    for guide in [&search.step, &search.point] {
        let movements = |rows: &Rows<'_>| {
            let mut movements = vec![None; rows.len()];
            for (column, missed) in rest.basis.departures(layout, &rows.block)? {
                for (movement, missed) in
                    movements.iter_mut().zip(missed).filter(|&(_, missed)| missed != 0.0)
                {
                    *movement.get_or_insert(0.0) += guide[column].high * missed;
                }
            }
            Ok(movements)
        };
        if is_lost || misplaced(kernel, sweep, movements)? == 0.0 {
            return Ok(Some(Finding::Partial(Box::new(describe(kernel, sweep, rest)?))));
        }
    }
    Ok(None)
}

/// Counts the rows in use that have a movement, but not one to their open side.
fn misplaced(
    kernel: Kernel,
    sweep: &Sweep<'_>,
    movements: impl Fn(&Rows<'_>) -> Result<Vec<Option<f64>>, Error> + Sync,
) -> Result<f64, Error> {
    let [count] = sweep.problem.sum(Precision::Extended, |rows| {
        let weights = sweep.weights(rows)?;
        let is_misplaced = |(row, movement): &(usize, Option<f64>)| {
            weights.as_ref().is_none_or(|weights| weights[*row] > 0.0)
                && movement
                    .is_some_and(|movement| movement * kernel.open_side(rows.response[*row]) <= 0.0)
        };
        Ok([movements(rows)?.into_iter().enumerate().filter(is_misplaced).count() as f64])
    })?;
    Ok(count)
}

fn describe(kernel: Kernel, sweep: &Sweep<'_>, rest: Decomposition) -> Result<Limits, Error> {
    let dependencies = rest.dependencies();
    let involved = dependencies.iter().flat_map(|dependency| {
        dependency.terms.iter().flatten().map(|&(column, _)| column).chain([dependency.column])
    });
    let mut columns: Vec<usize> = involved.collect();
    columns.sort_unstable();
    columns.dedup();

    let (layout, mut sides, mut separated) =
        (sweep.problem.design.layout(), vec![[false; 2]; dependencies.len()], 0);
    sweep.problem.fold(
        (Precision::Extended.into(), 1),
        || (),
        |(), segment| {
            let (mut sides, mut separated) = (vec![[false; 2]; dependencies.len()], 0);
            segment.for_each(|rows| {
                let departures = rest.basis.departures(layout, &rows.block)?;
                for row in (0..rows.len()).filter(|&row| rows.weight(row) > 0.0) {
                    let mut missed =
                        departures.iter().enumerate().filter(|(_, (_, missed))| missed[row] != 0.0);
                    if let Some((place, (_, first))) = missed.next() {
                        separated += 1;
                        if missed.next().is_none() {
                            sides[place][usize::from(
                                kernel.open_side(rows.response[row]) * first[row] > 0.0,
                            )] = true;
                        }
                    }
                }
                Ok(())
            })?;
            Ok((sides, separated))
        },
        |(seen, more)| {
            sides
                .as_flattened_mut()
                .iter_mut()
                .zip(seen.as_flattened())
                .for_each(|(side, seen)| *side |= seen);
            separated += more;
            Ok(())
        },
    )?;
    let sides = sides.into_iter().map(|[down, up]| f64::from(up) - f64::from(down)).collect();
    Ok(Limits { basis: rest.basis, sides, columns, rows: separated })
}
