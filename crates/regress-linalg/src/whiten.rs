//! Rows in the orthonormal coordinates of a basis, where leverages and sandwiches lose no digits.
//!
//! Those coordinates belong to the columns that are not aliased, in order. With (X′WX)⁻¹ = FF′, a row
//! x has the coordinates F′x.

use crate::kernel::combinations::Combinations;
use crate::kernel::vector::{add_multiple, dot};
use crate::kernel::vectorized;
use crate::triangle::Triangle;
use crate::{Basis, Block, Error, Extended, Layout, Precision, symmetric};

impl Basis {
    /// The part of [`Self::combine_many`] that the constant and the dense columns make.
    fn of_dense<'a>(
        &self,
        layout: &Layout,
        block: &'a Block<'_>,
        many: &[(&[Extended], f64)],
    ) -> Combinations<'a> {
        let columns = block
            .dense
            .iter()
            .zip(&layout.dense)
            .map(|(values, &column)| (values.rounded(), self.shifts()[column]))
            .collect();
        let of_dense = |&(factors, scale): &(&[Extended], f64)| {
            let constant = factors
                .first()
                .filter(|_| layout.constant)
                .map_or(0.0, |factor| factor.high * scale);
            (
                constant,
                layout
                    .dense
                    .iter()
                    .map_while(|&column| Some(factors.get(column)?.high * scale))
                    .collect(),
            )
        };
        Combinations { columns, rows: block.rows, factors: many.iter().map(of_dense).collect() }
    }

    /// Some combinations of a block's shifted columns, each times a scale.
    fn combine_many(
        &self,
        layout: &Layout,
        block: &Block<'_>,
        many: &[(&[Extended], f64)],
        precision: Precision,
    ) -> Vec<Vec<f64>> {
        if precision == Precision::Extended {
            let one = |&(factors, scale): &(&[Extended], f64)| {
                block
                    .combine(layout, self.shifts(), factors, precision)
                    .rounded()
                    .iter()
                    .map(|value| value * scale)
                    .collect()
            };
            return many.iter().map(one).collect();
        }
        let mut results = self.of_dense(layout, block, many).values();
        for (result, (factors, scale)) in results.iter_mut().zip(many) {
            for indicator in &block.sparse {
                for (row, (sum, &column)) in result.iter_mut().zip(&*indicator.columns).enumerate()
                {
                    *sum += factors
                        .get(column as usize)
                        .map_or(0.0, |factor| factor.high * scale * indicator.value(row).high);
                }
            }
        }
        results
    }

    /// The columns of F, or their entries from some row on.
    fn root_parts(&self, first: usize) -> Vec<(&[Extended], f64)> {
        self.kept()
            .map(|column| {
                (self.relation(column).get(first..).unwrap_or_default(), self.scale(column))
            })
            .collect()
    }

    /// F′x for each row of a block, a column for each coordinate. In a basis of several equations, x
    /// is zero but for one of them, and is shifted as in the design's own basis, the `origin`.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the block does not have the origin's columns.
    pub fn whitened(
        &self,
        origin: &Self,
        (layout, block): (&Layout, &Block<'_>),
        equation: usize,
    ) -> Result<Vec<Vec<f64>>, Error> {
        origin.check(layout, block)?;
        let precision = self.precision().max(origin.precision());
        Ok(origin.combine_many(
            layout,
            block,
            &self.root_parts(equation * layout.width()),
            precision,
        ))
    }

    /// F′g, for a gradient in the basis's coordinates.
    pub fn whitened_gradient(&self, gradient: &[Extended]) -> Vec<f64> {
        vectorized(
            #[inline(always)]
            || {
                self.kept()
                    .map(|column| dot(self.relation(column), gradient).high * self.scale(column))
                    .collect()
            },
        )
    }

    /// x′(X′WX)⁻¹x for each row x of a block. For a fitted row of weight 1, that is its leverage.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the block does not have this basis's columns.
    pub fn leverage(&self, layout: &Layout, block: &Block<'_>) -> Result<Vec<f64>, Error> {
        /// Coordinates at a time, so that they stay in the cache.
        const GROUP: usize = 64;
        self.check(layout, block)?;
        if block.sparse.is_empty() && self.precision() == Precision::Standard {
            return Ok(self.of_dense(layout, block, &self.root_parts(0)).squared_lengths());
        }
        let mut leverage = vec![0.0; block.rows];
        for group in self.root_parts(0).chunks(GROUP) {
            let coordinates = self.combine_many(layout, block, group, self.precision());
            vectorized(
                #[inline(always)]
                || {
                    for values in &coordinates {
                        leverage
                            .iter_mut()
                            .zip(values)
                            .for_each(|(sum, value)| *sum += value * value);
                    }
                },
            );
        }
        Ok(leverage)
    }

    /// The basis whose inverse is FMF′, for a matrix M of covariances in the orthonormal coordinates.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless M has a row for each coordinate, which runs at least to the diagonal.
    pub fn sandwiched(&self, meat: &[Vec<f64>]) -> Result<Self, Error> {
        /// A pivot below this share of its variance is the rounding of a singular matrix.
        const ROUNDING: f64 = 1e-12;
        let kept: Vec<usize> = self.kept().collect();
        if meat.len() != kept.len()
            || meat.iter().enumerate().any(|(place, row)| row.len() <= place)
        {
            return Err(Error::Shape);
        }
        // M = UDU′ with U upper triangular, so that FU is triangular as F is.
        let (mut left, mut relations, mut squares) =
            (meat.to_vec(), Triangle::zeros(self.width()), vec![0.0; self.width()]);
        for (j, &column) in kept.iter().enumerate().rev() {
            let (row, relation) = (std::mem::take(&mut left[j]), relations.row_mut(column));
            relation.copy_from_slice(self.relation(column));
            let has_variance = row[j] > ROUNDING * meat[j][j];
            squares[column] =
                if has_variance { (self.squares(column) / row[j]).min(f64::MAX) } else { f64::MAX };
            vectorized(
                #[inline(always)]
                || {
                    for i in (0..j).filter(|&i| has_variance && row[i] != 0.0) {
                        let share = row[i] / row[j];
                        left[i]
                            .iter_mut()
                            .zip(&row[..=i])
                            .for_each(|(entry, other)| *entry -= share * other);
                        add_multiple(
                            relation,
                            (share * self.scale(kept[i]) / self.scale(column)).into(),
                            self.relation(kept[i]),
                        );
                    }
                },
            );
        }
        Ok(self.with_factors(relations, squares))
    }

    /// The basis of so many equations that each have this one, and are unrelated.
    pub fn repeated(&self, equations: usize) -> Self {
        let (width, size) = (self.width(), equations * self.width());
        let mut relations = Triangle::zeros(size);
        for place in (0..size).filter(|place| !self.is_aliased(place % width)) {
            relations.row_mut(place)[place - place % width..]
                .copy_from_slice(self.relation(place % width));
        }
        let squares = (0..size).map(|place| self.squares(place % width)).collect();
        Self::new(false, self.precision(), vec![0.0; size], relations, squares, Vec::new())
    }

    /// The orthonormal coordinates of every column less its shift, aliased ones included.
    pub fn shifted_coordinates(&self) -> Vec<Vec<f64>> {
        let (mut all, mut count, rank) =
            (Vec::<Vec<f64>>::with_capacity(self.width()), 0, self.rank());
        for column in 0..self.width() {
            // A column is its own residual, less its relation's multiples of the earlier columns.
            let mut own = vec![0.0; rank];
            for (place, (earlier, factor)) in all.iter().zip(self.relation(column)).enumerate() {
                let entries = own.iter_mut().zip(earlier).take(place + 1);
                entries.for_each(|(entry, other)| *entry -= factor.high * other);
            }
            if !self.is_aliased(column) {
                (own[count], count) = (self.squares(column).sqrt(), count + 1);
            }
            all.push(own);
        }
        all
    }

    /// The orthonormal coordinates of each of the first so many columns that is not aliased: the R
    /// of X = QR. Without the first coordinate, which is a constant's, they are of the centred columns.
    pub fn coordinates(&self, columns: usize) -> Vec<Vec<f64>> {
        let leading = self.leading(columns);
        let (kept, mut every): (Vec<usize>, _) =
            (leading.kept().collect(), leading.shifted_coordinates());
        let mut all: Vec<_> =
            kept.iter().map(|&column| std::mem::take(&mut every[column])).collect();
        for (own, &column) in all.iter_mut().zip(&kept).skip(1).filter(|_| self.has_constant()) {
            own[0] += self.shifts()[column] * self.squares(0).sqrt();
        }
        all
    }
}

/// A basis that is ready to give the leverages of many blocks.
pub struct Leverages<'a> {
    basis: &'a Basis,
    layout: &'a Layout,
    /// The inverse for the shifted columns, where a row has so few of them that it is quicker to use.
    inverse: Option<Vec<Vec<f64>>>,
}

impl<'a> Leverages<'a> {
    /// Prepares for blocks of a layout.
    pub fn new(basis: &'a Basis, layout: &'a Layout) -> Self {
        // In standard precision the inverse is conditioned well enough to lose only four digits.
        let is_quicker =
            basis.precision() == Precision::Standard && layout.width() > 2 * layout.dense.len() + 8;
        let inverse = is_quicker.then(|| {
            let columns = basis.root_parts(0);
            let row = |k: usize| {
                columns
                    .iter()
                    .map(|(relation, scale)| {
                        relation.get(k).map_or(0.0, |entry| entry.high * scale)
                    })
                    .collect()
            };
            symmetric::of_root(&(0..layout.width()).map(row).collect::<Vec<_>>())
        });
        Self { basis, layout, inverse }
    }

    /// As [`Basis::leverage`].
    ///
    /// # Errors
    ///
    /// Those of [`Basis::leverage`].
    pub fn of(&self, block: &Block<'_>) -> Result<Vec<f64>, Error> {
        let Some(inverse) = &self.inverse else { return self.basis.leverage(self.layout, block) };
        self.basis.check(self.layout, block)?;
        let mut entries = Vec::new();
        let leverage = |row: usize| {
            entries.clear();
            entries.extend(self.layout.constant.then_some((0, 1.0)));
            entries.extend(self.layout.dense.iter().zip(&block.dense).map(|(&column, values)| {
                (column, values.rounded()[row] - self.basis.shifts()[column])
            }));
            let sparse = block
                .sparse
                .iter()
                .map(|indicator| (indicator.columns[row] as usize, indicator.value(row).high));
            entries.extend(sparse.filter(|&(column, _)| column < inverse.len()));
            let term = |(place, &(j, x)): (usize, &(usize, f64))| {
                x * (x * inverse[j][j]
                    + 2.0 * entries[..place].iter().map(|&(k, y)| y * inverse[j][k]).sum::<f64>())
            };
            entries.iter().enumerate().map(term).sum()
        };
        Ok((0..block.rows).map(leverage).collect())
    }
}
