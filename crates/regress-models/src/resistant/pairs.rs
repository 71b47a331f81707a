//! The slope of a given rank among those of all pairs of points, in O(n log n) time and O(n) memory.
//!
//! With the points in order of x, a pair's slope is below t just where y − t·x has the two the wrong
//! way round. So sorting counts the slopes below t, and those counts narrow a bracket until few
//! enough are left in it to list.

/// Points in order of x, and of y among equal x.
pub(super) struct Pairs {
    points: Vec<[f64; 2]>,
    /// The number of pairs that differ in x.
    pub(super) count: u64,
    /// The slopes of some of them, in order.
    sample: Vec<f64>,
    /// Slopes that have been tried, each with the number below it.
    known: Vec<(f64, u64)>,
    /// The slope of the data's own extent.
    unit: f64,
}

fn slope([a, b]: [[f64; 2]; 2]) -> f64 {
    (b[1] - a[1]) / (b[0] - a[0])
}

/// Sorts some values, and returns the number of pairs that were out of order.
fn inversions(values: &mut [f64], spare: &mut [f64]) -> u64 {
    let (count, middle) = (values.len(), values.len() / 2);
    if count < 2 {
        return 0;
    }
    let mut total =
        inversions(&mut values[..middle], spare) + inversions(&mut values[middle..], spare);
    spare[..middle].copy_from_slice(&values[..middle]);
    let (mut left, mut right) = (0, middle);
    while left < middle && right < count {
        let is_inverted = values[right] < spare[left];
        values[left + right - middle] = if is_inverted { values[right] } else { spare[left] };
        total += u64::from(is_inverted) * (middle - left) as u64;
        (left, right) = (left + usize::from(!is_inverted), right + usize::from(is_inverted));
    }
    values[left + right - middle..right].copy_from_slice(&spare[left..middle]);
    total
}

impl Pairs {
    /// The points must differ in x.
    pub(super) fn new(mut points: Vec<[f64; 2]>) -> Self {
        points.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
        let (rows, mut random) = (points.len(), fastrand::Rng::with_seed(0));
        let pairs = |count: usize| count as u64 * (count as u64 - 1) / 2;
        let count = pairs(rows)
            - points.chunk_by(|a, b| a[0] == b[0]).map(|tied| pairs(tied.len())).sum::<u64>();
        let draws =
            (0..rows.min(100_000)).map(|_| slope([(); 2].map(|()| points[random.usize(..rows)])));
        let mut sample: Vec<f64> = draws.filter(|slope| slope.is_finite()).collect();
        sample.sort_unstable_by(f64::total_cmp);

        let height =
            2.0 * points.iter().fold(f64::MIN_POSITIVE, |most, point| most.max(point[1].abs()));
        let gaps = points.windows(2).map(|pair| pair[1][0] - pair[0][0]).filter(|&gap| gap > 0.0);
        let steepest = 2.0 * height / gaps.fold(f64::INFINITY, f64::min);
        let sizes = |axis: usize| {
            crate::order::quantile(
                points.iter().map(|point| point[axis].abs()).collect(),
                None,
                0.75,
            )
        };
        let unit = Some(sizes(1) / sizes(0))
            .filter(|unit| unit.is_normal())
            .unwrap_or(height / (points[rows - 1][0] - points[0][0]));
        Self { points, count, sample, known: vec![(-steepest, 0), (steepest, count)], unit }
    }

    /// The sizes of the groups of points that share an x.
    pub(super) fn ties(&self) -> impl Iterator<Item = f64> {
        self.points.chunk_by(|a, b| a[0] == b[0]).map(|tied| tied.len() as f64)
    }

    fn tilted(&self, slope: f64) -> Vec<f64> {
        self.points.iter().map(|&[x, y]| slope.mul_add(-x, y)).collect()
    }

    /// The slope of a rank from 0.
    pub(super) fn ranked(&mut self, rank: u64) -> f64 {
        /// Slopes within this share of each other are equal but for rounding.
        const TIED: f64 = 2e-14;
        let most = 8 * self.points.len() as u64 + 1000;
        let place = (rank as f64 + 0.5) / self.count as f64 * self.sample.len() as f64;
        let sampled = |offset: f64| {
            self.sample
                .get((place + offset * (self.sample.len() as f64).sqrt()).max(0.0) as usize)
                .copied()
        };
        let (likeliest, unit) = (sampled(0.0), self.unit);
        let blur = |slope: f64| TIED * (slope.abs() + unit);
        // Many pairs can share a slope, so the sample's are tried from both sides.
        let guesses = [(0.0, -1.0), (0.0, 1.0), (1.5, 1.0), (-1.5, -1.0)];
        let mut guesses = guesses
            .map(|(offset, side)| sampled(offset).map(|slope| slope + side * blur(slope)))
            .into_iter()
            .flatten();

        let mut step = 0;
        loop {
            let by_slope = |a: &&(f64, u64), b: &&(f64, u64)| a.0.total_cmp(&b.0);
            let (high, above) = *self
                .known
                .iter()
                .filter(|own| own.1 > rank)
                .min_by(by_slope)
                .unwrap_or(&self.known[1]);
            let (low, below) = *self
                .known
                .iter()
                .filter(|own| own.1 <= rank && own.0 < high)
                .max_by(by_slope)
                .unwrap_or(&self.known[0]);
            if high - low <= 3.0 * blur(low.abs().min(high.abs())) || !(high - low).is_finite() {
                return likeliest
                    .filter(|own| (low..=high).contains(own))
                    .unwrap_or(f64::midpoint(low, high));
            }
            if above - below <= most
                && let Some(mut slopes) = self.between(low, high, 2 * most as usize)
            {
                let place = ((rank - below) as usize).min(slopes.len() - 1);
                return *slopes.select_nth_unstable_by(place, f64::total_cmp).1;
            }
            // Interpolation aims a little past the rank, to bring in the further end. Halving guards it.
            let side = if above - rank > rank - below { 1.0 } else { -1.0 };
            let aim = (rank - below) as f64
                + side * (most as f64 / 4.0).max((above - below) as f64 / 256.0);
            let guess = guesses.find(|own| low < *own && *own < high);
            let line = Some(low + (high - low) * aim / (above - below) as f64)
                .filter(|own| step % 4 != 3 && low < *own && *own < high);
            let next = guess.or(line).unwrap_or(f64::midpoint(low, high));
            let below =
                inversions(&mut self.tilted(next), &mut vec![0.0; self.points.len() / 2 + 1]);
            self.known.push((next, below));
            step += 1;
        }
    }

    /// The slopes in a bracket, which are those of the pairs that change places, unless there are none or too many.
    fn between(&self, low: f64, high: f64, most: usize) -> Option<Vec<f64>> {
        let mut order: Vec<_> =
            self.tilted(low).into_iter().zip(self.tilted(high)).zip(&self.points).collect();
        order.sort_by(|a, b| (a.0.0 + 0.0).total_cmp(&(b.0.0 + 0.0)));
        let mut slopes = Vec::new();
        for mut place in 1..order.len() {
            while place > 0 && order[place].0.1 < order[place - 1].0.1 {
                slopes.push(slope([*order[place - 1].1, *order[place].1]));
                order.swap(place - 1, place);
                place -= 1;
            }
            (slopes.len() <= most).then_some(())?;
        }
        (!slopes.is_empty()).then_some(slopes)
    }
}
