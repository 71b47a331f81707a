//! Folding blocks into cross-products.

use pulp::{Simd, WithSimd};

use crate::decompose::Refinement;
use crate::kernel::panel::{PANEL_ROWS, Panel};
use crate::kernel::scatter::Scatter;
use crate::kernel::tiles::Products;
use crate::kernel::vector;
use crate::{Block, CrossProducts, Error, Layout, Precision};

/// Folds blocks of rows into [`CrossProducts`]. It can be used again after each
/// [`finish`](Self::finish), which keeps its buffers warm.
///
/// Where the layout has a constant, each dense column is shifted by its mean over the first rows,
/// so that timestamps and years lose no digits to cancellation.
pub struct Accumulator<'a> {
    layout: &'a Layout,
    precision: Precision,
    /// Replacements to make in each block, and whether to inspect them.
    refinement: Option<(&'a Refinement, bool)>,
    /// The sums since the last `finish`, if there has been a row.
    sums: Option<CrossProducts>,
    /// Made when it is first needed.
    panel: Option<Panel>,
    scatter: Scatter,
    /// The rest are in the panel's order of columns.
    shifts: Vec<f64>,
    nonzero: Vec<bool>,
    products: Products,
}

impl<'a> Accumulator<'a> {
    /// An accumulator for blocks with the given layout.
    pub fn new(layout: &'a Layout, precision: Precision) -> Self {
        let width = layout.dense.len() + 1;
        Self {
            layout,
            precision,
            refinement: None,
            sums: None,
            panel: None,
            scatter: Scatter::default(),
            shifts: vec![0.0; width - 1],
            nonzero: vec![false; width],
            products: Products::new(width, precision),
        }
    }

    /// An accumulator that replaces some columns of each block before it sums them.
    pub(crate) fn refining(refinement: &'a Refinement, inspect: bool) -> Self {
        Self {
            refinement: Some((refinement, inspect)),
            ..Self::new(&refinement.layout, Precision::Extended)
        }
    }

    /// Hands the working copy of a block to an accumulator of the same layout and precision, so
    /// that many which take turns need only one.
    pub fn lend_buffers(&mut self, to: &mut Self) {
        if std::ptr::eq(self.layout, to.layout) && self.precision == to.precision {
            to.panel = self.panel.take().or(to.panel.take());
        }
    }

    /// Adds a block's rows.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the block does not have the layout's columns.
    pub fn add(&mut self, block: &Block<'_>) -> Result<(), Error> {
        let refined = self
            .refinement
            .map(|(refinement, inspect)| refinement.apply(block, inspect))
            .transpose()?;
        let block = refined.as_ref().unwrap_or(block);
        self.layout.check(block)?;
        let has_weight = |weights: &[f64]| weights.iter().any(|&weight| weight != 0.0);
        if block.rows > 0 && block.weights.is_none_or(has_weight) {
            pulp::Arch::new().dispatch(Add { accumulator: self, block });
        }
        Ok(())
    }

    /// Returns the sums of the rows added since the last call.
    pub fn finish(&mut self) -> CrossProducts {
        let layout = self.layout;
        let Some(mut sums) = self.sums.take() else { return CrossProducts::empty(layout) };
        let constant = layout.constant.then_some((0, 0));
        let positions = constant.into_iter().chain((1..).zip(layout.dense.iter().copied()));

        for (count, (i, row)) in (1..).zip(positions.clone()) {
            sums.nonzero[row] = self.nonzero[i];
            for (j, column) in positions.clone().take(count) {
                *sums.products.at_mut(row, column) = self.products.take(i, j);
            }
        }
        self.scatter.drain_into(&mut sums.products, self.nonzero.len(), positions);
        for (&column, &shift) in layout.dense.iter().zip(&self.shifts) {
            sums.shifts[column] = shift;
        }
        for (column, summed) in sums.summed.iter_mut().enumerate() {
            *summed = sums.products.at(column, column).high;
        }
        self.nonzero.fill(false);
        sums
    }
}

/// One call of [`Accumulator::add`], waiting for an instruction set.
struct Add<'a, 'b> {
    accumulator: &'a mut Accumulator<'b>,
    block: &'a Block<'a>,
}

impl WithSimd for Add<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { accumulator, block } = self;
        let Accumulator { layout, precision, panel, shifts, nonzero, products, .. } = accumulator;
        let sums = accumulator
            .sums
            .get_or_insert_with(|| start(layout, accumulator.refinement, block, shifts));
        sums.rows += block.rows;
        sums.weight += block.weights.map_or(block.rows as f64, vector::sum).into();
        let first = usize::from(!layout.constant);
        let panel = panel.get_or_insert_with(|| Panel::new(nonzero.len(), *precision));

        for start in (0..block.rows).step_by(PANEL_ROWS) {
            let rows = start..block.rows.min(start + PANEL_ROWS);
            panel.fill(simd, block, rows.clone(), shifts, nonzero);
            let ahead = block
                .dense
                .iter()
                .map(|values| values.rounded().as_ptr().wrapping_add(block.rows + start));
            products.add(simd, panel, first, ahead);
            if !block.sparse.is_empty() {
                let CrossProducts { products, nonzero, .. } = sums;
                accumulator.scatter.add(block, rows, panel, *precision, products, nonzero);
            }
        }
    }
}

/// Chooses the shifts from the first rows that have weight, and returns sums of no rows.
fn start(
    layout: &Layout,
    refinement: Option<(&Refinement, bool)>,
    block: &Block<'_>,
    shifts: &mut [f64],
) -> CrossProducts {
    /// Their mean is within a quarter of a standard deviation, which costs a tenth of a bit.
    const LEADING: usize = 16;
    let weight = |row: usize| block.weights.map_or(1.0, |weights| weights[row]);
    let (mut leading, weighted) = ([0; LEADING], (0..block.rows).filter(|&row| weight(row) != 0.0));
    let count = leading.iter_mut().zip(weighted).map(|(place, row)| *place = row).count();
    let (leading, count) = (leading[..count].iter().copied(), count as f64);
    for ((shift, values), &column) in shifts.iter_mut().zip(&block.dense).zip(&layout.dense) {
        // Taken about the first value, the mean of a constant column is exactly that constant.
        let mut values = leading.clone().map(|row| values.rounded()[row]);
        let first = values.next().unwrap_or(0.0);
        *shift = match refinement {
            _ if !layout.constant => 0.0,
            // The weighted means are known by now, and those of residuals are zero.
            Some((refinement, _)) => refinement.shifts[column],
            None => first + values.map(|value| value - first).sum::<f64>() / count,
        };
    }
    CrossProducts {
        lightest: leading.map(weight).fold(f64::INFINITY, f64::min),
        ..CrossProducts::empty(layout)
    }
}
