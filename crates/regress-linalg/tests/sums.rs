//! The kernels against exact integer arithmetic.

use regress_linalg::{
    Accumulator, Block, CrossProducts, Error, Indicator, Layout, LeastSquares, Origin, Precision,
    Storage, Survey, sum_of_logs,
};

const LEVELS: usize = 3;

/// Whole numbers far from zero: dense columns, then a factor, then that factor times a number.
struct Problem {
    layout: Layout,
    dense: Vec<Vec<f64>>,
    levels: Vec<u32>,
    values: Vec<f64>,
    /// Squares, so that their roots are exact.
    weights: Vec<f64>,
}

impl Problem {
    fn new(rows: usize, width: usize, random: &mut fastrand::Rng) -> Self {
        let mut layout = Layout::new(true);
        (0..width).for_each(|_| layout.push(Storage::Dense, Origin::Given));
        (0..2 * LEVELS).for_each(|_| layout.push(Storage::Sparse, Origin::Given));
        layout.add_indicators(2);
        let mut column = |origin: i64| {
            (0..rows).map(|_| (origin + random.i64(-1 << 30..1 << 30)) as f64).collect::<Vec<_>>()
        };
        let (dense, values) = ((0..width).map(|_| column(1 << 38)).collect(), column(0));
        let weights = (0..rows).map(|_| f64::from(random.u8(1..4).pow(2))).collect();
        Self {
            layout,
            dense,
            values,
            weights,
            levels: (0..rows).map(|_| random.u32(..=LEVELS as u32)).collect(),
        }
    }

    fn entry(&self, row: usize, column: usize) -> i128 {
        let is_level = |level: usize| f64::from(self.levels[row] as usize == level);
        (match column.checked_sub(self.dense.len() + 1) {
            None => self.dense[column - 1][row],
            Some(level) if level < LEVELS => is_level(level),
            Some(level) => is_level(level - LEVELS) * self.values[row],
        }) as i128
    }

    fn sums(&self, rows: std::ops::Range<usize>, precision: Precision) -> CrossProducts {
        let columns = |first: usize| {
            let column = |&level: &u32| {
                if level < LEVELS as u32 { first as u32 + level } else { Indicator::ABSENT }
            };
            self.levels[rows.clone()].iter().map(column).collect()
        };
        let first = self.dense.len() + 1;
        let block = Block {
            rows: rows.len(),
            dense: self.dense.iter().map(|column| column[rows.clone()].into()).collect(),
            sparse: vec![
                Indicator { columns: columns(first), values: None },
                Indicator {
                    columns: columns(first + LEVELS),
                    values: Some(self.values[rows.clone()].into()),
                },
            ],
            weights: Some(&self.weights[rows.clone()]),
        };
        let mut accumulator = Accumulator::new(&self.layout, precision);
        accumulator.add(&block).unwrap();
        accumulator.finish()
    }

    /// Σw · Σw(xᵢ − x̄ᵢ)(xⱼ − x̄ⱼ), which is a whole number.
    fn scaled_product(&self, i: usize, j: usize) -> i128 {
        let sum = |term: &dyn Fn(usize) -> i128| {
            self.weights
                .iter()
                .enumerate()
                .map(|(row, &weight)| weight as i128 * term(row))
                .sum::<i128>()
        };
        sum(&|_| 1) * sum(&|row| self.entry(row, i) * self.entry(row, j))
            - sum(&|row| self.entry(row, i)) * sum(&|row| self.entry(row, j))
    }
}

#[test]
fn merged_sums_are_accurate_for_every_shape_of_tile_and_every_cut() {
    let mut random = fastrand::Rng::with_seed(1);
    for width in (0..=13).chain([70]) {
        let rows = random.usize(40..900);
        let (problem, cut) = (Problem::new(rows, width, &mut random), random.usize(..rows));
        for (precision, tolerance) in [(Precision::Standard, 4e-15), (Precision::Extended, 1e-29)] {
            let mut sums = problem.sums(0..cut, precision);
            sums.merge(problem.sums(cut..rows, precision)).unwrap();
            assert_eq!(sums.rows(), rows);
            let diagonal: Vec<_> =
                (1..problem.layout.width()).map(|i| problem.scaled_product(i, i) as f64).collect();
            for i in 1..problem.layout.width() {
                for j in 1..=i {
                    let (found, exact) = (
                        sums.about_means(i, j) * sums.total_weight().into(),
                        problem.scaled_product(i, j),
                    );
                    let error =
                        (exact - found.high as i128) as f64 - found.high.fract() - found.low;
                    let scale = (diagonal[i - 1] * diagonal[j - 1]).sqrt();
                    assert!(
                        error.abs() <= tolerance * scale,
                        "{precision:?}, width {width}, ({i}, {j}): {:e}",
                        error / scale
                    );
                }
            }
        }
    }
}

#[test]
fn only_ill_conditioned_problems_take_more_than_one_pass() {
    let mut random = fastrand::Rng::with_seed(2);
    let [a, b, y] = [(); 3].map(|()| (0..50_000).map(|_| random.f64()).collect::<Vec<_>>());
    let mut layout = Layout::new(true);
    (0..3).for_each(|_| layout.push(Storage::Dense, Origin::Given));
    let passes = |origin: f64, distance: f64| {
        let near: Vec<_> = a.iter().zip(&b).map(|(a, b)| origin + a + distance * b).collect();
        let mut precisions = Vec::new();
        let fold = |pass: &regress_linalg::Pass<'_>| {
            precisions.push(pass.precision());
            let mut accumulator = pass.accumulator();
            accumulator.add(&Block {
                dense: vec![a[..].into(), near[..].into(), y[..].into()],
                ..Block::new(a.len())
            })?;
            Ok::<_, Error>(accumulator.finish())
        };
        assert_eq!(LeastSquares::solve(&layout, None, fold).unwrap().basis().rank(), 3);
        precisions
    };
    assert_eq!(passes(0.0, 0.1), [Precision::Standard]);
    assert_eq!(passes(1.7e9, 1.0), [Precision::Standard]);
    assert_eq!(passes(0.0, 1e-6), [Precision::Standard, Precision::Extended]);
    assert_eq!(passes(0.0, 1e-12), [Precision::Standard, Precision::Extended, Precision::Extended]);
}

#[test]
fn blocks_and_sums_of_another_shape_are_refused() {
    let mut random = fastrand::Rng::with_seed(3);
    let (narrow, wide) = (Problem::new(9, 1, &mut random), Problem::new(9, 2, &mut random));
    assert_eq!(
        narrow.sums(0..9, Precision::Standard).merge(wide.sums(0..9, Precision::Standard)),
        Err(Error::Shape)
    );
    let block = |column| Block {
        dense: vec![vec![1.0].into()],
        sparse: vec![Indicator { columns: vec![column].into(), values: None }; 2],
        ..Block::new(1)
    };
    let mut accumulator = Accumulator::new(&narrow.layout, Precision::Standard);
    assert_eq!(
        (accumulator.add(&Block::new(1)), accumulator.add(&block(8))),
        (Err(Error::Shape), Err(Error::Shape))
    );
}

#[test]
fn a_survey_does_not_depend_on_the_cut_but_does_on_the_order() {
    let mut values: Vec<f64> = (0..100).map(|row| f64::from(row * 37 % 11) - 4.0).collect();
    let whole = Survey::of(&values).unwrap();
    assert_eq!((whole.least, whole.greatest), (-4.0, 6.0));
    for cut in 0..100 {
        assert_eq!(
            Survey::of(&values[..cut]).unwrap().then(Survey::of(&values[cut..]).unwrap()),
            whole
        );
        let mut broken = values.clone();
        broken[cut] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][cut % 3];
        assert_eq!(Survey::of(&broken), None);
    }
    values.swap(3, 4);
    assert_ne!(Survey::of(&values).unwrap().checksum, whole.checksum);
}

#[test]
fn the_sum_of_logs_neither_overflows_nor_underflows() {
    let values: Vec<f64> = [1e300, 1.999, 5e-324, 0.37].into_iter().cycle().take(4000).collect();
    let expected = 1000.0 * values[..4].iter().map(|value| value.ln()).sum::<f64>();
    assert!((sum_of_logs(&values) / expected - 1.0).abs() < 1e-12);
}

#[test]
fn the_vector_exponential_and_logarithm_are_good_to_two_units_in_the_last_place() {
    use regress_linalg::vector::{exp, ln_1p};
    let mut random = fastrand::Rng::with_seed(4);
    let agrees =
        |found: f64, expected: f64| (found - expected).abs() <= 2.0 * f64::EPSILON * expected.abs();
    for _ in 0..200_000 {
        let size = 700.0 * random.f64().powi(8);
        let (x, any) =
            (if random.bool() { size } else { -size }, (1400.0 * random.f64() - 700.0).exp());
        assert!(agrees(exp(x), x.exp()), "exp({x:e})");
        for x in [any, x.exp_m1().max(f64::EPSILON - 1.0)] {
            assert!(agrees(ln_1p(x), x.ln_1p()), "ln_1p({x:e})");
        }
    }
    assert!(
        [exp(701.0), exp(f64::NAN), ln_1p(-1.0), ln_1p(f64::INFINITY), ln_1p(f64::NAN)]
            .iter()
            .all(|value| value.is_nan())
    );
}
