//! The covariance of the sum of the scores, for rows that are related within groups.

use std::ops::ControlFlow;

use foldhash::HashMap;
use regress_data::{Kind, Labels, Reading, Request, Source, View, number_label};
use regress_formula::find_column;
use regress_linalg::Gram;

use crate::{Error, Fit, Fitted};

/// A number for each row's group in a column, from 0 in the order of their first rows, or
/// [`Labels::MISSING`].
///
/// # Errors
///
/// If there is no such column, or it cannot be read.
pub fn cluster_codes(data: &dyn Source, column: &str) -> Result<Vec<u32>, Error> {
    /// Identifiers from here on are told apart only as text.
    const INEXACT: f64 = (1_u64 << 53) as f64;
    let place = find_column(data.names(), column)?;
    let kind = data.kind(place)?;
    let is_number = kind == Kind::Number;
    let (mut codes, mut by_name, mut by_bits) =
        (Vec::new(), HashMap::<String, u32>::default(), HashMap::default());
    let mut code = |name: &str| {
        let number = name.parse().ok().filter(|number: &f64| is_number && number.abs() < INEXACT);
        let next = by_name.len() as u32;
        *by_name.entry(number.map_or_else(|| name.to_owned(), number_label)).or_insert(next)
    };
    data.scan(&[Request { column: place, reading: Reading::Levels(kind) }], &mut |batch| {
        let view = batch.columns()[0];
        if let View::Labels { codes: own, names } = view {
            let mut known = vec![None; names.len()];
            codes.extend(own.iter().map(|&label| {
                known.get_mut(label as usize).map_or(Labels::MISSING, |known| {
                    *known.get_or_insert_with(|| code(&names[label as usize]))
                })
            }));
        }
        for &value in view.numbers().as_deref().unwrap_or_default() {
            let next = by_bits.len() as u32;
            codes.push(if value.is_nan() {
                Labels::MISSING
            } else {
                *by_bits.entry((value + 0.0).to_bits()).or_insert(next)
            });
        }
        ControlFlow::Continue(())
    })?;
    Ok(codes)
}

/// Coordinates that lie together, so that one vector addition serves them.
const LANES: usize = 4;

/// The sum of the scores in each group.
struct Groups {
    /// For each run of coordinates, each group's sums.
    sums: Vec<Vec<[f64; LANES]>>,
    is_seen: Vec<bool>,
}

impl Groups {
    fn new(codes: &[u32], coordinates: usize) -> Self {
        let count = codes.iter().map(|code| code.wrapping_add(1)).max().unwrap_or(0) as usize;
        Self {
            sums: vec![vec![[0.0; LANES]; count]; coordinates.div_ceil(LANES)],
            is_seen: vec![false; count],
        }
    }

    /// Adds some rows' scores, which are a column for each coordinate.
    fn add(&mut self, groups: &[u32], scores: &[Vec<f64>]) {
        groups.iter().for_each(|&group| self.is_seen[group as usize] = true);
        for (sums, run) in self.sums.iter_mut().zip(scores.chunks(LANES)) {
            // Spare lanes repeat a coordinate, and are never read.
            let columns: [&[f64]; LANES] =
                std::array::from_fn(|lane| &run[lane % run.len()][..groups.len()]);
            for (row, &group) in groups.iter().enumerate() {
                let sums = &mut sums[group as usize];
                *sums = std::array::from_fn(|lane| sums[lane] + columns[lane][row]);
            }
        }
    }

    /// A column of the groups' sums for each coordinate.
    fn columns(&self, coordinates: usize) -> Vec<Vec<f64>> {
        let column = |place: usize| {
            self.sums[place / LANES].iter().map(|sums| sums[place % LANES]).collect()
        };
        (0..coordinates).map(column).collect()
    }

    fn count(&self) -> usize {
        self.is_seen.iter().filter(|&&is_seen| is_seen).count()
    }
}

/// The groups of the rows that agree in two columns.
fn crossed(first: &[u32], second: &[u32]) -> Vec<u32> {
    let mut known = HashMap::default();
    let code = |pair| {
        let next = known.len() as u32;
        *known.entry(pair).or_insert(next)
    };
    first.iter().zip(second).map(code).collect()
}

/// The meat, and the fewest groups that a column makes. With two columns it is the sum of their own
/// less that of their crossing (Cameron, Gelbach and Miller, 2011). Each is times G / (G − 1).
pub(super) fn meat<T: Fitted>(
    fit: &Fit<T>,
    data: &dyn Source,
    columns: &[String],
) -> Result<(Vec<Vec<f64>>, usize), Error> {
    if !(1..=2).contains(&columns.len()) {
        return Err(Error::Unsupported("errors can be clustered by one column or by two"));
    }
    let mut codes: Vec<_> =
        columns.iter().map(|column| cluster_codes(data, column)).collect::<Result<_, _>>()?;
    if let [first, second] = &codes[..] {
        codes.push(crossed(first, second));
    }
    let size = fit.information()?.basis.rank();
    let mut all: Vec<_> = codes.iter().map(|codes| Groups::new(codes, size)).collect();
    let refusal = |way: usize, problem: String| Error::Clusters {
        column: columns[way.min(columns.len() - 1)].clone(),
        problem,
    };
    fit.examine(
        data,
        |examined| {
            let mut scores = examined.whitened_scores()?;
            for (counts, column) in examined.rows.frequencies().into_iter().cycle().zip(&mut scores)
            {
                column.iter_mut().zip(counts).for_each(|(score, count)| *score *= count);
            }
            let groups = |codes: &Vec<u32>| -> Vec<u32> {
                let code = |index: usize| codes.get(index).copied().unwrap_or(Labels::MISSING);
                examined.rows.indexes().map(code).collect()
            };
            let groups: Vec<_> = codes.iter().map(groups).collect();
            let missing = groups.iter().enumerate().find_map(|(way, groups)| {
                let row = groups.iter().position(|&group| group == Labels::MISSING)?;
                Some((way, examined.rows.indexes().nth(row)?))
            });
            Ok((missing, groups, scores))
        },
        |(missing, groups, scores)| {
            if let Some((way, index)) = missing {
                return Err(refusal(way, format!("is missing at {}", data.locate(index))));
            }
            all.iter_mut().zip(groups).for_each(|(sums, groups)| sums.add(&groups, &scores));
            Ok(())
        },
    )?;

    let mut meat = vec![vec![0.0; size]; size];
    for (way, (groups, sign)) in all.iter().zip([1.0, 1.0, -1.0]).enumerate() {
        let count = groups.count() as f64;
        if count < 2.0 {
            return Err(refusal(way, "has only one value in the rows used".to_owned()));
        }
        for (row, more) in meat.iter_mut().zip(Gram::of(&groups.columns(size), None).into_rows()) {
            row.iter_mut()
                .zip(more)
                .for_each(|(entry, more)| *entry += sign * count / (count - 1.0) * more);
        }
    }
    Ok((meat, all.iter().map(Groups::count).min().unwrap_or(0)))
}
