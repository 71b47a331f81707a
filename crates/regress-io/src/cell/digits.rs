//! Numbers that are only digits, a sign, a decimal mark and an exponent, which is nearly all of them.

use std::ops::Range;

use wide::u8x16;

use crate::Decimal;

/// A number as a program writes it.
#[inline]
pub(crate) fn plain(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok()
}

/// The number in a span of some text, if it is plain but for its decimal mark. With no mark given,
/// only a whole number is read.
///
/// Digits alone are read 16 at a time, with no branch that depends on their sign or on the place of
/// the mark. That is three times as fast as the general parser, which takes the rest.
#[inline(always)]
pub(crate) fn quick(text: &[u8], span: Range<usize>, decimal: Option<Decimal>) -> Option<f64> {
    let is_negative = text.get(span.start) == Some(&b'-');
    let (start, end) = (span.start + usize::from(is_negative), span.end);
    let size = match end.wrapping_sub(start) {
        ..=16 => Run::new(text, start..end, decimal).filter(|run| run.digits > 0).map(Run::short),
        17..=32 => long(text, start..end, decimal),
        _ => None,
    };
    match size {
        Some(size) => Some(size.copysign([1.0, -1.0][usize::from(is_negative)])),
        None => general(&text[span], decimal?),
    }
}

#[inline(never)]
fn general(text: &[u8], decimal: Decimal) -> Option<f64> {
    let swapped = |&byte: &u8| match byte {
        b',' => b'.',
        b'.' => b',',
        other => other,
    };
    match decimal {
        Decimal::Point => plain(text),
        Decimal::Comma => plain(&text.iter().map(swapped).collect::<Vec<_>>()),
    }
}

/// Up to 16 characters that are digits, but for at most one decimal mark.
#[derive(Clone, Copy)]
struct Run {
    /// The number that the digits make without the mark.
    whole: u64,
    digits: usize,
    /// How many digits follow the mark, or 16 if there is none.
    decimals: usize,
}

impl Run {
    #[inline(always)]
    fn new(text: &[u8], span: Range<usize>, decimal: Option<Decimal>) -> Option<Self> {
        let window: &[u8; 17] = text.get(..span.end)?.last_chunk()?;
        let (bytes, earlier) =
            (u8x16::from_array(*window.last_chunk()?), u8x16::from_array(*window.first_chunk()?));
        let (digits, earlier) = (bytes - u8x16::splat(b'0'), earlier - u8x16::splat(b'0'));

        // A bit for each byte of the window.
        let inside = (0xffff_0000 >> span.len()) & 0xffff;
        let others = !digits.min(u8x16::splat(9)).simd_eq(digits).to_bitmask() & inside;
        let marks = decimal
            .map_or(0, |decimal| bytes.simd_eq(u8x16::splat(decimal.mark())).to_bitmask() & inside);
        if (others ^ marks) | (marks & marks.wrapping_sub(1)) != 0 {
            return None;
        }

        // The digits before the mark move up to close its gap.
        let fraction = (marks << 1 | 1).ilog2() as usize;
        let count = span.len() - usize::from(marks != 0);
        let closed = (digits & from(fraction)?) | (earlier & !from(fraction)?);
        let [high, low]: [u64; 2] = bytemuck::cast(closed & from(16 - count)?);
        let whole =
            eight_digits(u64::from_le(high)) * 100_000_000 + eight_digits(u64::from_le(low));
        Some(Self { whole, digits: count, decimals: 16 - fraction })
    }

    /// With a mark there are at most 15 digits. They and the power of ten are then exact as
    /// doubles, so the one division rounds correctly.
    #[inline(always)]
    fn short(self) -> f64 {
        const POWERS: [f64; 16] =
            [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
        self.whole as i64 as f64 / POWERS[self.decimals % 16]
    }
}

/// A fraction of 17 to 32 characters, whose digits fit 64 bits.
#[inline(always)]
fn long(text: &[u8], span: Range<usize>, decimal: Option<Decimal>) -> Option<f64> {
    const FIVES: [u64; 28] = {
        let (mut fives, mut place) = ([1; 28], 1);
        while place < fives.len() {
            (fives[place], place) = (5 * fives[place - 1], place + 1);
        }
        fives
    };
    let (head, tail) = (
        Run::new(text, span.start..span.end - 16, decimal)?,
        Run::new(text, span.end - 16..span.end, decimal)?,
    );
    let (decimals, shift) = match (head.decimals, tail.decimals) {
        (16, decimals @ ..16) => (decimals, 10_u64.pow(15)),
        (decimals @ ..16, 16) => (decimals + 16, 10_u64.pow(16)),
        _ => return None,
    };
    let whole =
        head.whole.checked_mul(shift)?.checked_add(tail.whole).filter(|&whole| whole > 0)?;

    // whole / 10ᵈ is whole / 5ᵈ times a power of two. The quotient gets over 60 bits, and an odd
    // last one if anything remains, so that rounding it to 53 is the only rounding that counts.
    let five = *FIVES.get(decimals)?;
    let raised = whole.leading_zeros() + five.ilog2();
    let dividend = u128::from(whole) << raised;
    let quotient = (dividend / u128::from(five)) as u64;
    let is_inexact = u128::from(quotient) * u128::from(five) != dividend;
    let halved = quotient >> 1 | quotient & 1 | u64::from(is_inexact);
    Some(halved as i64 as f64 * f64::from_bits((1024 - u64::from(raised) - decimals as u64) << 52))
}

/// A mask of the bytes from a place on.
#[inline(always)]
fn from(place: usize) -> Option<u8x16> {
    static STEP: [[u8; 16]; 2] = [[0; 16], [u8::MAX; 16]];
    Some(u8x16::from_array(
        *STEP.as_flattened().get(16_usize.wrapping_sub(place)..)?.first_chunk()?,
    ))
}

/// Joins eight digits, the first in the lowest byte, into pairs, then fours, then one number.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}
