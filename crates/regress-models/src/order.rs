//! Order statistics, in linear time.

/// Finds the first item, in order of a key, at which the running sum of the weights passes `reach`.
/// The items before it in that order end up before it in the slice.
pub(crate) fn select<T>(
    items: &mut [T],
    mut reach: f64,
    key: impl Fn(&T) -> f64,
    weight: impl Fn(&T) -> f64,
) -> Option<usize> {
    let (mut start, mut end) = (0, items.len());
    while start < end {
        let middle = start.midpoint(end);
        items[start..end].select_nth_unstable_by(middle - start, |a, b| key(a).total_cmp(&key(b)));
        let below: f64 = items[start..middle].iter().map(&weight).sum();
        if below > reach {
            end = middle;
        } else if below + weight(&items[middle]) > reach {
            return Some(middle);
        } else {
            (reach, start) = (reach - below - weight(&items[middle]), middle + 1);
        }
    }
    (start < items.len()).then_some(start)
}

/// The quantile of some values that may each count several times. It interpolates as R's does.
pub(crate) fn quantile(mut values: Vec<f64>, counts: Option<&[f64]>, share: f64) -> f64 {
    let total = counts.map_or(values.len() as f64, |counts| counts.iter().sum());
    let rank = (total - 1.0) * share;
    let [below, above] = match counts {
        _ if values.is_empty() => return f64::NAN,
        Some(counts) => {
            let mut pairs: Vec<_> = values.into_iter().zip(counts.iter().copied()).collect();
            [rank.floor(), rank.ceil()].map(|rank| {
                select(&mut pairs, rank, |pair| pair.0, |pair| pair.1)
                    .map_or(f64::NAN, |place| pairs[place].0)
            })
        }
        None => {
            let (_, &mut below, later) =
                values.select_nth_unstable_by(rank as usize, f64::total_cmp);
            [below, later.iter().copied().reduce(f64::min).unwrap_or(below)]
        }
    };
    if rank.fract() == 0.0 { below } else { below + rank.fract() * (above - below) }
}

pub(crate) fn median(values: Vec<f64>, counts: Option<&[f64]>) -> f64 {
    quantile(values, counts, 0.5)
}

/// So many indexes below a count, in order, spread evenly but in step with no period of the rows.
pub(crate) fn spread(count: usize, wanted: usize) -> Vec<usize> {
    if wanted >= count {
        return (0..count).collect();
    }
    let mut random = fastrand::Rng::with_seed(0);
    (0..wanted)
        .map(|part| random.usize(part * count / wanted..(part + 1) * count / wanted))
        .collect()
}
