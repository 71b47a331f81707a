//! Turning frames into blocks of the design matrix.

use std::ops::{Range, RangeInclusive};

use regress_data::Place;
use regress_linalg::vector::vectorized;
use regress_linalg::{Block, Checksum, Indicator, Layout, Precision, Values};

use super::{Evaluator, Frame, Frames, Mode, Purpose};
use crate::design::Term;
use crate::learn::{Learned, Recoder, powers_of};
use crate::plan::{Coded, Node, Shape};
use crate::{Coordinate, DesignSpec, Error, Role};

/// The encoded blocks of one segment of the data.
pub struct Blocks<'a, 'b> {
    design: &'b DesignSpec,
    frames: &'b mut Frames<'a>,
    mode: Mode,
    /// The frame that the latest block borrows from.
    frame: Option<Frame<'a>>,
    /// One for each factor.
    recoders: Vec<Recoder>,
}

/// A block of the design matrix, with what goes with its rows.
pub struct Encoded<'a> {
    /// The columns of the design, and the weights.
    pub block: Block<'a>,
    /// The response's columns, unless the rows are read for prediction. Categories are numbered
    /// from 0.
    pub response: Vec<Values<'a>>,
    /// The sum of the offsets, if there are any.
    pub offset: Option<Values<'a>>,
    frame: &'a Frame<'a>,
    layout: &'a Layout,
    precision: Precision,
}

impl<'a> Encoded<'a> {
    /// The same rows, without a copy.
    pub fn borrowed(&self) -> Encoded<'_> {
        Encoded {
            block: self.block.reweighted(self.block.weights),
            response: self.response.iter().map(Values::borrowed).collect(),
            offset: self.offset.as_ref().map(Values::borrowed),
            ..*self
        }
    }

    /// The rows of the source that this block covers, including those that were left out.
    pub fn covered(&self) -> Range<usize> {
        self.frame.covered.clone()
    }

    /// The index in the source of each row of the block.
    pub fn indexes(&self) -> impl Iterator<Item = usize> {
        (0..self.block.rows).map(|row| self.frame.index(row))
    }

    /// Where a row of the block is in the source, for a message. This may be slow.
    pub fn place(&self, row: usize) -> Place {
        self.frame.place(row)
    }

    /// The frequencies of the rows, if that is what the weights are.
    pub fn frequencies(&self) -> Option<&'a [f64]> {
        self.frame.frequencies()
    }

    /// The precisions of the rows, if that is what the weights are.
    pub fn precisions(&self) -> Option<&'a [f64]> {
        self.frame.weights().filter(|_| self.frame.frequencies().is_none())
    }

    /// Whether the response is `cbind(successes, failures)`, if it is valid at all.
    pub fn has_trials(&self) -> bool {
        self.response.len() > 1 && self.frame.scan.plan.interpretation.role == Role::Response
    }

    /// The rows' values along one of the design's [coordinates](DesignSpec::coordinates).
    pub fn coordinate(&self, coordinate: Coordinate) -> &[f64] {
        match coordinate {
            Coordinate::Column(column) => self
                .layout
                .dense_place(column)
                .map_or(&[], |place| self.block.dense[place].rounded()),
            Coordinate::Input(input) => self.frame.numbers(input),
        }
    }

    /// Marks the rows at which a numeric predictor is outside its range in [`DesignSpec::ranges`].
    pub fn outside(&self, ranges: &[RangeInclusive<f64>]) -> Vec<bool> {
        let mut outside = vec![false; self.block.rows];
        for ((input, _), range) in self.frame.scan.plan.numeric_predictors().zip(ranges) {
            for (outside, value) in outside.iter_mut().zip(self.frame.numbers(input)) {
                *outside |= !range.contains(value);
            }
        }
        outside
    }

    /// The block with the response, less any offset, as one more dense column.
    pub fn with_response(mut self) -> Block<'a> {
        self.block.dense.extend(self.response.into_iter().map(|response| match &self.offset {
            Some(offset) => response.minus(offset, self.precision),
            None => response,
        }));
        self.block
    }
}

/// A variable's values in a frame.
enum Computed<'a> {
    Number(Values<'a>),
    Columns(Vec<Values<'a>>),
    Levels(Vec<u32>),
}

impl<'a> Computed<'a> {
    fn columns(&self) -> &[Values<'a>] {
        match self {
            Self::Number(values) => std::slice::from_ref(values),
            Self::Columns(columns) => columns,
            Self::Levels(_) => &[],
        }
    }
}

impl<'a, 'b> Blocks<'a, 'b> {
    pub(super) fn new(design: &'b DesignSpec, frames: &'b mut Frames<'a>, mode: Mode) -> Self {
        Self { design, frames, mode, frame: None, recoders: Vec::new() }
    }

    /// Encodes the next block. It has no rows if none of them was complete.
    ///
    /// # Errors
    ///
    /// If a value is not finite, a level is unknown, or a weight is not allowed.
    pub fn advance(&mut self) -> Result<Option<Encoded<'_>>, Error> {
        let Some(frame) = self.frames.next()? else { return Ok(None) };
        let frame = &*self.frame.insert(frame);
        let (design, plan, precision) = (self.design, &self.design.plan, self.mode.precision);
        let evaluator = Evaluator { frame, statistics: &design.statistics, mode: self.mode };

        let mut computed = Vec::with_capacity(plan.variables.len());
        let mut factors = 0;
        let needed =
            if frame.scan.purpose == Purpose::Fit { plan.variables.len() } else { plan.predictors };
        for (variable, learned) in plan.variables.iter().zip(&design.learned).take(needed) {
            computed.push(match (&variable.shape, learned) {
                _ if self.mode.skips_terms && computed.len() < plan.predictors => {
                    Computed::Columns(Vec::new())
                }
                (Shape::Polynomial { powers, .. }, Learned::Basis(basis)) => {
                    Computed::Columns(basis.columns(&evaluator, &variable.value, powers)?)
                }
                (Shape::Polynomial { powers, .. }, _) => {
                    Computed::Columns(powers_of(&evaluator, &variable.value, powers)?)
                }
                (_, Learned::Levels(levels)) => {
                    factors += 1;
                    self.recoders.resize_with(self.recoders.len().max(factors), Recoder::default);
                    let codes = self.recoders[factors - 1].codes(&evaluator, variable, levels)?;
                    if let Some(input) =
                        design.checked_input(computed.len()).filter(|_| !frame.scan.is_replay)
                    {
                        let checksum = &mut self.frames.tally.inputs[input].levels;
                        *checksum = checksum.then(Checksum::of_codes(&codes));
                    }
                    Computed::Levels(codes)
                }
                _ => Computed::Number(evaluator.finite(&variable.value)?),
            });
        }

        let mut block = Block { weights: frame.weights(), ..Block::new(frame.rows) };
        block.dense.reserve(plan.terms.len() + 1);
        for (term, coded) in
            design.terms.iter().zip(&plan.terms).take_while(|_| !self.mode.skips_terms)
        {
            match coded[..] {
                [only] if !matches!(computed[only.variable], Computed::Levels(_)) => {
                    block.dense.extend_from_slice(computed[only.variable].columns());
                }
                _ => encode_product(design, term, coded, &computed, precision, &mut block),
            }
        }

        let mut offset: Option<Values<'_>> = None;
        for expression in &plan.offsets {
            let values = evaluator.finite(expression)?;
            offset = Some(offset.map(|sum| sum.plus(&values, precision)).unwrap_or(values));
        }
        let response = computed.drain(plan.predictors..).filter_map(|column| match column {
            Computed::Number(values) => Some(values),
            Computed::Levels(codes) => {
                Some(codes.into_iter().map(f64::from).collect::<Vec<_>>().into())
            }
            Computed::Columns(_) => None,
        });
        let response = response.collect();
        Ok(Some(Encoded { block, response, offset, frame, layout: design.layout(), precision }))
    }
}

/// Adds a term that has factors or several variables. Its first variable varies fastest.
fn encode_product<'a>(
    design: &DesignSpec,
    term: &Term,
    coded: &[Coded],
    computed: &[Computed<'a>],
    precision: Precision,
    block: &mut Block<'a>,
) {
    // The factors pick one cell for each row. Each product of numeric columns is a copy of those
    // cells, a fixed number of columns further on.
    let mut cells = vec![term.columns.start as u32; block.rows];
    let mut cell_columns = vec![term.columns.start];
    let mut products: Vec<(usize, Option<Values<'a>>)> = vec![(0, None)];
    let mut stride = 1;
    for &part in coded {
        let width = design.width_of(part);
        if let Computed::Levels(codes) = &computed[part.variable] {
            move_cells(&mut cells, codes, u32::from(part.drops_reference), stride as u32);
            if term.is_dense {
                cell_columns = (0..width)
                    .flat_map(|level| {
                        cell_columns.iter().map(move |column| column + level * stride)
                    })
                    .collect();
            }
        } else {
            let extend = |(place, column): (usize, &Values<'a>)| {
                let times = |values: &Option<Values<'a>>| {
                    values
                        .as_ref()
                        .map_or_else(|| column.clone(), |values| values.times(column, precision))
                };
                products
                    .iter()
                    .map(|(step, values)| (step + place * stride, Some(times(values))))
                    .collect::<Vec<_>>()
            };
            products =
                computed[part.variable].columns().iter().enumerate().flat_map(extend).collect();
        }
        stride *= width;
    }

    if !term.is_dense {
        let moved = |step: usize| {
            cells.iter().map(|cell| cell.wrapping_add(step as u32).max(*cell)).collect()
        };
        let mut products = products.into_iter();
        let first = products.next().and_then(|(_, values)| values);
        let later: Vec<_> =
            products.map(|(step, values)| Indicator { columns: moved(step), values }).collect();
        block
            .sparse
            .extend([Indicator { columns: cells.into(), values: first }].into_iter().chain(later));
    } else if coded.iter().all(|part| !matches!(computed[part.variable], Computed::Levels(_))) {
        block.dense.extend(products.into_iter().filter_map(|(_, values)| values));
    } else {
        let mut columns = Vec::with_capacity(stride);
        for column in cell_columns {
            let dummy = Values::from(
                cells.iter().map(|&cell| f64::from(cell as usize == column)).collect::<Vec<_>>(),
            );
            let masked = |values: &Option<Values<'_>>| {
                values
                    .as_ref()
                    .map_or_else(|| dummy.clone(), |values| values.times(&dummy, precision))
            };
            columns.extend(products.iter().map(|(step, values)| (column + step, masked(values))));
        }
        columns.sort_by_key(|&(column, _)| column);
        block.dense.extend(columns.into_iter().map(|(_, values)| values));
    }
}

/// Moves each row's cell on by `stride` columns for each level after `first`. A row at an earlier
/// level becomes absent, and stays so because `ABSENT` is the largest code.
fn move_cells(cells: &mut [u32], codes: &[u32], first: u32, stride: u32) {
    vectorized(
        #[inline(always)]
        move || {
            let (first, stride) = (first, stride);
            for (cell, &code) in cells.iter_mut().zip(codes) {
                let absent = u32::from(code < first).wrapping_neg();
                *cell = cell.wrapping_add(code.wrapping_sub(first).wrapping_mul(stride)).max(*cell)
                    | absent;
            }
        },
    );
}

impl DesignSpec {
    /// The input whose checksum a factor's levels feed: its own, if it is that input's first factor.
    fn checked_input(&self, variable: usize) -> Option<usize> {
        let input_of = |variable: usize| match (
            &self.plan.variables[variable].value.node,
            &self.learned[variable],
        ) {
            (Node::Input(input), Learned::Levels(_)) => Some(*input),
            _ => None,
        };
        input_of(variable)
            .filter(|&input| (0..variable).all(|earlier| input_of(earlier) != Some(input)))
    }
}
