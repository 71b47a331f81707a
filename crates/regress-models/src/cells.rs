//! The rows that share a level of a factor, or a combination of levels.

use regress_formula::{DesignSpec, Encoded};

use crate::dense::Dense;

/// The cell that each row has in each term of factors.
pub(crate) type Cells = Vec<Vec<usize>>;

/// The cells of a block's rows. Those of a reference level are in cell 0.
pub(crate) fn cells_of(design: &DesignSpec, rows: &Encoded<'_>) -> Cells {
    let of_term = |columns: std::ops::Range<usize>| {
        let mut cells = vec![0; rows.block.rows];
        for (cell, place) in
            (1..).zip(columns.clone().filter_map(|column| design.layout().dense_place(column)))
        {
            let values = cells.iter_mut().zip(rows.block.dense[place].rounded());
            values.filter(|(_, value)| **value != 0.0).for_each(|(own, _)| *own = cell);
        }
        for indicator in &rows.block.sparse {
            let own = cells.iter_mut().zip(indicator.columns.iter().map(|&column| column as usize));
            own.filter(|(_, column)| columns.contains(column))
                .for_each(|(own, column)| *own = 1 + column - columns.start);
        }
        cells
    };
    design
        .terms()
        .filter(|(_, term)| term.is_categorical)
        .map(|(_, term)| of_term(term.columns.clone()))
        .collect()
}

/// The rows that are in a cell of fewer than so many observations. A few rows cannot show their own
/// spread, so a sandwich must borrow the others'.
pub(crate) fn in_rare_cells(dense: &Dense, cells: &Cells, least: f64) -> Vec<usize> {
    let sizes = |cells: &Vec<usize>| {
        let mut sizes = vec![0.0; cells.iter().max().map_or(0, |last| last + 1)];
        cells.iter().enumerate().for_each(|(row, &cell)| sizes[cell] += dense.count(row));
        sizes
    };
    let sizes: Vec<_> = cells.iter().map(sizes).collect();
    let is_rare =
        |&row: &usize| cells.iter().zip(&sizes).any(|(cells, sizes)| sizes[cells[row]] < least);
    (0..dense.rows()).take_while(|_| !cells.is_empty()).filter(is_rare).collect()
}
