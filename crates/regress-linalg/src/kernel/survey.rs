//! One-pass summaries of a column: its range, its checksum, its logarithms.

use pulp::{Simd, WithSimd};

use super::prefetch;

/// Fletcher's checksum of a sequence of words. It depends on their order, but not on how the
/// sequence was cut into pieces. It detects accidents, not forgeries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// Round numbers differ only in their leading bits, which a sum would carry off the top. Times
/// this, they differ in all of them.
const SCRAMBLE: f64 = std::f64::consts::FRAC_1_SQRT_2;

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
        pulp::Arch::new().dispatch(Surveying(values))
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

/// One call of [`Survey::of`], waiting for an instruction set.
struct Surveying<'a>(&'a [f64]);

impl WithSimd for Surveying<'_> {
    type Output = Option<Survey>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<Survey> {
        let (pairs, _) = S::as_simd_f64s(self.0).0.as_chunks::<2>();
        let (surveyed, rest) = self.0.split_at(2 * pairs.len() * S::F64_LANES);
        let (zero, scramble) = (simd.splat_f64s(0.0), simd.splat_f64s(SCRAMBLE));
        let (mut least, mut greatest) =
            (simd.splat_f64s(f64::INFINITY), simd.splat_f64s(f64::NEG_INFINITY));
        let (mut sums, mut weighted, mut total) = (simd.splat_u64s(0), simd.splat_u64s(0), zero);
        for (place, &[first, second]) in pairs.iter().enumerate() {
            // Half of what follows this column is asked for here, and the rest while it is summed,
            // which keeps memory busy all the time.
            if place % 2 == 0 {
                prefetch(self.0.as_ptr_range().end.wrapping_add(2 * place * S::F64_LANES));
            }
            least = simd.min_f64s(least, simd.min_f64s(first, second));
            greatest = simd.max_f64s(greatest, simd.max_f64s(first, second));
            total = simd.add_f64s(total, simd.add_f64s(first, second));
            for values in [first, second] {
                // Adding zero turns −0 into 0.
                let words = simd.transmute_u64s_f64s(simd.mul_add_e_f64s(values, scramble, zero));
                sums = simd.add_u64s(sums, words);
                weighted = simd.add_u64s(weighted, sums);
            }
        }

        let mut checksum = Checksum { count: surveyed.len() as u64, ..Checksum::default() };
        let lanes = [sums, weighted];
        let (sums, weighted) = bytemuck::cast_slice::<_, u64>(&lanes).split_at(S::F64_LANES);
        for (lane, (&sum, &weighted)) in (0..).zip(sums.iter().zip(weighted)) {
            // A lane counted distances from the end in vectors, and from its own place in a vector.
            let in_words =
                weighted.wrapping_mul(S::F64_LANES as u64).wrapping_sub(sum.wrapping_mul(lane));
            checksum.weighted = checksum.weighted.wrapping_add(in_words);
            checksum.sum = checksum.sum.wrapping_add(sum);
        }
        let mut survey = Survey {
            least: simd.reduce_min_f64s(least),
            greatest: simd.reduce_max_f64s(greatest),
            checksum,
        };
        for &value in rest {
            let checksum = Checksum::of_word((value * SCRAMBLE + 0.0).to_bits());
            survey = survey.then(Survey { least: value, greatest: value, checksum });
        }
        // A finite total clears all of its terms. Any other may only have overflowed.
        let doubtful = if simd.reduce_sum_f64s(total).is_finite() { rest } else { self.0 };
        doubtful.iter().all(|value| value.is_finite()).then_some(survey)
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
