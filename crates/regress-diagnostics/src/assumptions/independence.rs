//! Tests that the errors of neighbouring rows are unrelated.

use regress_data::Source;
use regress_inference::{Distribution, Test, negative_probability};
use regress_linalg::vector::sum_of_products;
use regress_linalg::{Gram, symmetric};
use regress_models::{AnyFit, Error, Examined};

use super::auxiliary::{explained, residual_products};
use super::survey::Survey;

/// Up to this many rows, the p-value is exact. It takes the eigenvalues of a matrix of that size.
const MOST_EXACT: usize = 1000;

/// A block of Q, the weighted columns made orthonormal.
fn orthonormal(examined: &Examined<'_>) -> Result<Vec<Vec<f64>>, Error> {
    let mut columns = examined.whitened(0)?;
    columns.truncate(examined.rank());
    let roots = examined
        .scores
        .mean
        .as_ref()
        .and_then(|mean| mean.root_weights.as_deref())
        .unwrap_or_default();
    columns
        .iter_mut()
        .for_each(|column| column.iter_mut().zip(roots).for_each(|(value, root)| *value *= root));
    Ok(columns)
}

/// Each value less the one before it, which for the first is `before`, if there was one.
fn differences(values: &[f64], before: &mut Option<f64>) -> Vec<f64> {
    values.iter().filter_map(|&value| before.replace(value).map(|before| value - before)).collect()
}

/// The probability of so small a statistic, d = e′Ae / e′e, under independent normal errors. Here
/// A = D′D for the differences D, and e = Mε for M = I − QQ′.
pub(super) fn durbin_watson_p_value(
    fit: &AnyFit,
    data: &dyn Source,
    statistic: f64,
) -> Result<f64, Error> {
    let (rank, count) = (fit.information()?.rank, fit.observations());
    let (mut latest, mut steps) = (vec![[None, Some(0.0)]; rank], Vec::new());
    let (mut products, mut second_squares) = (Gram::default(), 0.0);
    fit.examine(
        data,
        |examined| orthonormal(&examined),
        |columns| {
            let first: Vec<_> = columns
                .iter()
                .zip(&mut latest)
                .map(|(column, latest)| differences(column, &mut latest[0]))
                .collect();
            for (column, latest) in first.iter().zip(&mut latest) {
                let second = differences(column, &mut latest[1]);
                second_squares += sum_of_products(&second, &second);
            }
            if count <= MOST_EXACT {
                steps.extend(
                    (0..first.first().map_or(0, Vec::len))
                        .map(|row| first.iter().map(|column| column[row]).collect::<Vec<_>>()),
                );
            }
            Ok(products.merge(&Gram::of(&first, None))?)
        },
    )?;

    let df = (count - rank) as f64;
    if steps.len() + 1 == count {
        // MAM has the eigenvalues of DMD′, but for zeros, and those of the residual space are its greatest.
        let mut matrix = symmetric::of_root(&steps);
        for (i, row) in matrix.iter_mut().enumerate() {
            row.iter_mut().enumerate().for_each(|(j, entry)| {
                *entry = [2.0, -1.0].get(i.abs_diff(j)).unwrap_or(&0.0) - *entry
            });
        }
        let eigenvalues =
            symmetric::eigenvalues(&matrix).into_iter().rev().chain([0.0]).take(count - rank);
        return Ok(negative_probability(
            &eigenvalues.map(|eigenvalue| eigenvalue - statistic).collect::<Vec<_>>(),
        ));
    }
    // The normal distribution that has d's exact mean and variance, from tr(MA) and tr((MA)²).
    let (products, rows) = (products.into_rows(), count as f64);
    second_squares +=
        latest.iter().filter_map(|latest| latest[1]).map(|last| last * last).sum::<f64>();
    let trace = 2.0 * (rows - 1.0)
        - products.iter().enumerate().map(|(place, row)| row[place]).sum::<f64>();
    let second_trace = 6.0 * rows - 8.0 - 2.0 * second_squares
        + products.iter().map(|row| sum_of_products(row, row)).sum::<f64>();
    let variance = 2.0 * (second_trace - trace * trace / df) / (df * (df + 2.0));
    Ok(Distribution::Normal.lower_tail((statistic - trace / df) / variance.sqrt()))
}

/// n·R² of the residuals on the columns and on their own earlier values, which start as zeros.
pub(super) fn breusch_godfrey(
    fit: &AnyFit,
    data: &dyn Source,
    survey: &Survey,
    lags: usize,
) -> Result<Test, Error> {
    let (indexes, residuals) = survey.kept();
    let of_block = |examined: Examined<'_>| {
        let start = examined
            .rows
            .indexes()
            .next()
            .map_or(0, |first| indexes.partition_point(|&index| index < first));
        let lagged = |lag: usize| {
            (start..start + examined.rows.block.rows)
                .map(|row| *row.checked_sub(lag).and_then(|row| residuals.get(row)).unwrap_or(&0.0))
                .collect()
        };
        let (columns, own): (Vec<Vec<f64>>, _) =
            ((0..=lags).map(lagged).collect(), orthonormal(&examined)?);
        let coordinates = columns
            .iter()
            .map(|column| own.iter().map(|own| sum_of_products(own, column)).collect::<Vec<_>>());
        Ok((Gram::of(&columns, None), coordinates.collect::<Vec<_>>()))
    };
    let (mut products, mut coordinates) =
        (Gram::default(), vec![vec![0.0; survey.yardstick.rank as usize]; lags + 1]);
    fit.examine(data, of_block, |(more, more_coordinates)| {
        coordinates
            .iter_mut()
            .flatten()
            .zip(more_coordinates.iter().flatten())
            .for_each(|(sum, more)| *sum += more);
        Ok(products.merge(&more)?)
    })?;
    let own = products.into_rows();
    let left = residual_products(&own, &coordinates);
    let (gain, df) = explained(&[own, left], 0, 1..=lags);
    let statistic = if (df as f64) < survey.yardstick.df() {
        survey.yardstick.observations * gain / survey.squares()
    } else {
        f64::NAN
    };
    Ok(Test::chi_squared(statistic, df as f64))
}
