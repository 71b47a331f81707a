//! One-pass summaries of a column: its range, its checksum, its logarithms.

use serde::{Deserialize, Serialize};

use super::vectorized;

/// Independent accumulators, enough to fill two AVX2 registers.
const LANES: usize = 8;

/// Fletcher's checksum of a sequence of words. It depends on their order, but not on how the
/// sequence was cut into pieces. It detects accidents, not forgeries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checksum {
    count: u64,
    sum: u64,
    /// The sum of the running sums, which weighs each word by its distance from the end.
    weighted: u64,
}

impl Checksum {
    /// The checksum of a sequence of codes.
    pub fn of_codes(codes: &[u32]) -> Self {
        codes.iter().fold(Self::default(), |sum, &code| sum.then(Self::of_word(code.into())))
    }

    #[inline(always)]
    fn of_word(word: u64) -> Self {
        Self { count: 1, sum: word, weighted: word }
    }

    /// The checksum of this sequence followed by another.
    #[inline(always)]
    pub fn then(self, later: Self) -> Self {
        let carried = self.sum.wrapping_mul(later.count);
        Self {
            count: self.count.wrapping_add(later.count),
            sum: self.sum.wrapping_add(later.sum),
            weighted: self.weighted.wrapping_add(carried).wrapping_add(later.weighted),
        }
    }

    /// The numbers that make up the checksum, for hashing.
    pub fn words(self) -> [u64; 3] {
        [self.count, self.sum, self.weighted]
    }
}

/// Round numbers differ only in their leading bytes, which a sum would carry off the top.
#[inline(always)]
fn word(value: f64) -> u64 {
    value.to_bits().swap_bytes()
}

/// The range and checksum of a column of finite numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Survey {
    /// The least value.
    pub least: f64,
    /// The greatest value.
    pub greatest: f64,
    /// The checksum of the values' bits.
    pub checksum: Checksum,
}

impl Default for Survey {
    fn default() -> Self {
        Self { least: f64::INFINITY, greatest: f64::NEG_INFINITY, checksum: Checksum::default() }
    }
}

impl Survey {
    /// Surveys a column, or returns `None` if a value is NaN or infinite.
    pub fn of(values: &[f64]) -> Option<Self> {
        vectorized(
            #[inline(always)]
            || Self::of_vectorized(values),
        )
    }

    #[inline(always)]
    fn of_vectorized(values: &[f64]) -> Option<Self> {
        let (groups, rest) = values.as_chunks::<LANES>();
        let (mut least, mut greatest) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
        let (mut sums, mut weighted) = ([0_u64; LANES], [0_u64; LANES]);
        // Zero times a number is zero unless the number is NaN or infinite.
        let mut zeros = [0.0; LANES];
        for group in groups {
            for (lane, &value) in group.iter().enumerate() {
                least[lane] = if least[lane] < value { least[lane] } else { value };
                greatest[lane] = if greatest[lane] > value { greatest[lane] } else { value };
                zeros[lane] += value * 0.0;
                sums[lane] = sums[lane].wrapping_add(word(value));
                weighted[lane] = weighted[lane].wrapping_add(sums[lane]);
            }
        }

        let mut survey = Self::default();
        let checksum = &mut survey.checksum;
        checksum.count = (groups.len() * LANES) as u64;
        for lane in 0..LANES {
            survey.least = survey.least.min(least[lane]);
            survey.greatest = survey.greatest.max(greatest[lane]);
            // A lane counted distances from the end in groups, and from its own place in a group.
            let in_words = weighted[lane].wrapping_mul(LANES as u64);
            let excess = sums[lane].wrapping_mul(lane as u64);
            checksum.weighted = checksum.weighted.wrapping_add(in_words.wrapping_sub(excess));
            checksum.sum = checksum.sum.wrapping_add(sums[lane]);
        }
        for &value in rest {
            let checksum = Checksum::of_word(word(value));
            survey = survey.then(Self { least: value, greatest: value, checksum });
        }
        let finite = zeros == [0.0; LANES] && rest.iter().all(|value| value.is_finite());
        finite.then_some(survey)
    }

    /// The survey of this column followed by more rows.
    #[inline(always)]
    pub fn then(self, later: Self) -> Self {
        Self {
            least: self.least.min(later.least),
            greatest: self.greatest.max(later.greatest),
            checksum: self.checksum.then(later.checksum),
        }
    }
}

/// Σ ln xᵢ for positive, finite numbers, at the cost of one logarithm for many of them.
pub fn sum_of_logs(values: &[f64]) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    const EXPONENT_BIAS: i64 = 1023;
    /// Fewer than 1,024 factors below 2 cannot overflow.
    const FACTORS: usize = 512;

    let mut sum = 0.0;
    for group in values.chunks(FACTORS) {
        let (mut product, mut exponent) = (1.0, 0);
        for &value in group {
            if value.is_normal() {
                product *= f64::from_bits(value.to_bits() & FRACTION | 1_f64.to_bits());
                exponent += (value.to_bits() >> 52) as i64 - EXPONENT_BIAS;
            } else {
                sum += value.ln();
            }
        }
        sum += product.ln() + exponent as f64 * std::f64::consts::LN_2;
    }
    sum
}
