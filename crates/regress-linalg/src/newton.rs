//! What Newton's method needs of a basis.
//!
//! Coefficients and gradients here are in the basis's own coordinates: those of the shifted columns.
//! Bases made by [`Decomposition::reweighted`](crate::Decomposition::reweighted) share them.

use crate::kernel::vector::{add_multiple, dot};
use crate::kernel::vectorized;
use crate::{Basis, Block, Error, Extended, Layout, Precision};

/// Σ aᵢ·bᵢ, over the shorter of the two.
pub fn inner_product(a: &[Extended], b: &[Extended]) -> f64 {
    vectorized(
        #[inline(always)]
        || dot(a, b).high,
    )
}

/// targetᵢ += factor · sourceᵢ, over the shorter of the two.
pub fn add_scaled(target: &mut [Extended], factor: f64, source: &[Extended]) {
    vectorized(
        #[inline(always)]
        || add_multiple(target, factor.into(), source),
    );
}

impl Basis {
    /// x′β for each row of a block.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the block does not have this basis's columns.
    pub fn combine(
        &self,
        layout: &Layout,
        block: &Block<'_>,
        coefficients: &[Extended],
        precision: Precision,
    ) -> Result<Vec<f64>, Error> {
        self.check(layout, block)?;
        let coefficients = coefficients.get(..layout.width()).ok_or(Error::Shape)?;
        Ok(block.combine(layout, self.shifts(), coefficients, precision).into_rounded())
    }

    /// Adds X′v over a block's rows to `sums`. Dense columns that `skipped` marks are not read.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there is a value for each row, and a sum for each column.
    pub fn project(
        &self,
        layout: &Layout,
        block: &Block<'_>,
        (values, skipped): (&[f64], &[bool]),
        precision: Precision,
        sums: &mut [Extended],
    ) -> Result<(), Error> {
        self.check(layout, block)?;
        if values.len() != block.rows || sums.len() < layout.width() {
            return Err(Error::Shape);
        }
        block.project(layout, self.shifts(), (values, skipped), precision, sums);
        Ok(())
    }

    /// (X′WX)⁻¹g, with zeros for aliased columns.
    pub fn solve(&self, gradient: &[Extended]) -> Vec<Extended> {
        let mut solution = vec![Extended::ZERO; self.width()];
        vectorized(
            #[inline(always)]
            || {
                for column in self.kept() {
                    let relation = self.relation(column);
                    add_multiple(
                        &mut solution,
                        (dot(relation, gradient).high / self.squares(column)).into(),
                        relation,
                    );
                }
            },
        );
        solution
    }

    /// The columns of F, where (X′WX)⁻¹ = FF′: changes in a point of one standard error each, which
    /// are independent of one another.
    pub fn root_columns(&self) -> impl Iterator<Item = Vec<Extended>> {
        self.kept().map(|column| {
            let mut change = vec![Extended::ZERO; self.width()];
            add_scaled(&mut change, self.scale(column), self.relation(column));
            change
        })
    }

    /// The coefficients of the columns as given.
    pub fn coefficients(&self, point: &[Extended]) -> Vec<f64> {
        self.unshifted(point, 0.0)
    }

    /// The vector a for which a′point is one of [`Self::coefficients`].
    pub fn selector(&self, column: usize) -> Vec<Extended> {
        let is_constant = column == 0 && self.has_constant();
        let entry = |(k, &shift): (usize, &f64)| {
            if k == column {
                1.0
            } else if is_constant {
                -shift
            } else {
                0.0
            }
            .into()
        };
        self.shifts().iter().enumerate().map(entry).collect()
    }

    /// b′V⁻¹b, where b is some of the coefficients at a point and V is their block of (X′WX)⁻¹.
    pub fn wald(&self, point: &[Extended], columns: &[usize]) -> f64 {
        // V = FF′. Gram–Schmidt on the rows of F solves the system without squaring its condition.
        let (mut orthogonal, mut statistic) = (Vec::<(Vec<Extended>, Extended, f64)>::new(), 0.0);
        for selector in columns.iter().map(|&column| self.selector(column)) {
            let root =
                |j: usize| dot(self.relation(j), &selector) * self.squares(j).sqrt().recip().into();
            let (mut row, mut value): (Vec<_>, _) =
                (self.kept().map(root).collect(), dot(&selector, point));
            for (earlier, earlier_value, squares) in orthogonal.iter().chain(&orthogonal) {
                let share = inner_product(&row, earlier) / squares;
                add_scaled(&mut row, -share, earlier);
                value += *earlier_value * (-share).into();
            }
            let squares = inner_product(&row, &row);
            statistic += value.high * value.high / squares;
            orthogonal.push((row, value, squares));
        }
        statistic
    }

    /// Borders X′WX with a parameter that has no column: `products` are its entries with every
    /// column so far, and then with itself. Returns false if the whole is not positive definite, in
    /// which case the new pivot is replaced by one that is.
    pub fn border(&mut self, products: &[Extended]) -> bool {
        let own = products.get(self.width()).map_or(0.0, |own| own.high);
        let mut relation: Vec<_> = self.solve(products).into_iter().map(|entry| -entry).collect();
        let pivot = own + inner_product(&relation, products);
        relation.push(Extended::ONE);
        self.push(
            &relation,
            if pivot > 0.0 { pivot } else { pivot.abs().max(own.abs()).max(f64::MIN_POSITIVE) },
        );
        pivot > 0.0
    }
}
