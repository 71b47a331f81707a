//! Tests that regress the residuals, or their squares, on further columns.

use foldhash::HashMap;
use regress_data::Source;
use regress_inference::{Test, Variation};
use regress_linalg::vector::{product, sum_of_products};
use regress_linalg::{Block, Gram, Values, symmetric};
use regress_models::{AnyFit, Error, Examined};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::survey::Survey;

/// What is left of a sum of squares is only its rounding below this share of it.
const ROUNDING: f64 = 1e-11;

/// The products of some columns' residuals on orthonormal ones, from their coordinates on those.
pub(super) fn residual_products(products: &[Vec<f64>], coordinates: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let row = |(row, own): (&Vec<f64>, &Vec<f64>)| {
        row.iter()
            .zip(coordinates)
            .map(|(product, other)| product - sum_of_products(own, other))
            .collect()
    };
    products.iter().zip(coordinates).map(row).collect()
}

/// The sum of squares of one column that some others explain, and how many of them are not aliased.
/// It takes the columns' own products, and those that are left of them to work on.
pub(super) fn explained(
    [own, left]: &[Vec<Vec<f64>>; 2],
    target: usize,
    columns: impl IntoIterator<Item = usize>,
) -> (f64, usize) {
    let (mut left, mut gain, mut rank) = (left.clone(), 0.0, 0);
    for column in columns {
        if left[column][column] > ROUNDING * own[column][column] {
            (gain, rank) = (gain + left[target][column].powi(2) / left[column][column], rank + 1);
            left = symmetric::swept(&left, column);
        }
    }
    (gain, rank)
}

/// White's test: n·R² of the squared residuals on the columns, their squares and their products.
/// Where those are too many, it uses the fitted value and its square. Returns its name too.
pub(super) fn white(
    fit: &AnyFit,
    data: &dyn Source,
    survey: &Survey,
) -> Result<(&'static str, Test), Error> {
    /// With 24 coefficients, a million rows then take about two seconds.
    const MOST_COLUMNS: f64 = 330.0;
    let (information, yardstick) = (fit.information()?, survey.yardstick);
    let is_full = (yardstick.rank + 1.0) * (yardstick.rank + 2.0) / 2.0 <= MOST_COLUMNS;
    let of_block = |examined: Examined<'_>| {
        let mean = examined.scores.mean.as_ref().ok_or(Error::NoResponse)?;
        let scaled = |values: &[f64], centre: f64| {
            values.iter().map(|value| (value - centre) / yardstick.scale()).collect::<Vec<_>>()
        };
        let mut factors = vec![vec![1.0; mean.residuals.len()]];
        if is_full {
            factors.extend(
                examined.whitened(0)?.into_iter().skip(information.basis.has_constant().into()),
            );
        } else {
            factors.push(scaled(&mean.predictors, information.centre));
        }
        let residuals = scaled(&mean.residuals, 0.0);
        let pairs = factors
            .iter()
            .enumerate()
            .flat_map(|(place, a)| factors[..=place].iter().map(|b| product(a, b)));
        Ok(Gram::of(
            &[product(&residuals, &residuals)].into_iter().chain(pairs).collect::<Vec<_>>(),
            examined.rows.frequencies(),
        ))
    };
    let mut sums = Gram::default();
    fit.examine(data, of_block, |more| Ok(sums.merge(&more)?))?;
    let own = sums.into_rows();
    let (centred, size) = (symmetric::swept(&own, 1), own.len());
    let total = centred[0][0];
    let (gain, df) = explained(&[own, centred], 0, 2..size);
    // As many columns as rows explain everything, whatever the variance.
    let statistic = if df as f64 + 1.0 < yardstick.observations {
        yardstick.observations * gain / total
    } else {
        f64::NAN
    };
    Ok((
        if is_full { "White" } else { "White, on the fitted values" },
        Test::chi_squared(statistic, df as f64),
    ))
}

/// A hash of each row of the design.
fn row_keys(block: &Block<'_>) -> Vec<u64> {
    let mut keys = vec![0; block.rows];
    let mut add = |words: &mut dyn Iterator<Item = u64>| {
        keys.iter_mut()
            .zip(words)
            .for_each(|(key, word)| *key = xxh3_64_with_seed(&word.to_le_bytes(), *key))
    };
    let numbers = |values: &Values<'_>| {
        values.rounded().iter().map(|value| (value + 0.0).to_bits()).collect::<Vec<_>>()
    };
    block.dense.iter().for_each(|values| add(&mut numbers(values).into_iter()));
    for indicator in &block.sparse {
        add(&mut indicator.columns.iter().map(|&column| column.into()));
        // A row that is absent from the group is zero there, whatever its value.
        let is_present = |row: usize| indicator.columns[row] != regress_linalg::Indicator::ABSENT;
        add(&mut indicator
            .values
            .iter()
            .flat_map(numbers)
            .enumerate()
            .map(|(row, word)| if is_present(row) { word } else { 0 }));
    }
    keys
}

/// The F test of the model against a mean for each distinct row of the design. It is undefined
/// unless some rows repeat, with different responses.
pub(super) fn lack_of_fit(fit: &AnyFit, data: &dyn Source, survey: &Survey) -> Result<Test, Error> {
    let of_block = |examined: Examined<'_>| {
        let (rows, scale) = (examined.rows, survey.yardstick.scale());
        let terms = examined.scores.scores[0].iter().enumerate().map(|(row, score)| {
            [
                rows.frequencies().map_or(1.0, |counts| counts[row]) * score / scale,
                rows.block.weights.map_or(1.0, |weights| weights[row]),
            ]
        });
        Ok(row_keys(&rows.block).into_iter().zip(terms).collect::<Vec<_>>())
    };
    // The groups are kept in the order of their first rows, so that their sum is always the same.
    let (mut places, mut groups) = (HashMap::default(), Vec::<[f64; 2]>::new());
    fit.examine(data, of_block, |rows| {
        for (key, [score, weight]) in rows {
            let place = *places.entry(key).or_insert(groups.len());
            groups.resize(groups.len().max(place + 1), [0.0; 2]);
            groups[place] = [groups[place][0] + score, groups[place][1] + weight];
        }
        Ok(())
    })?;
    let lack = Variation {
        squares: groups.iter().map(|[score, weight]| score * score / weight).sum(),
        df: groups.len() as f64 - survey.yardstick.rank,
    };
    let pure = survey.squares() - lack.squares;
    Ok(lack.test(Variation {
        squares: if pure > ROUNDING * lack.squares { pure } else { f64::NAN },
        df: survey.yardstick.df() - lack.df,
    }))
}
