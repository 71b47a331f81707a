//! What a design learns from its training rows: statistics, levels and polynomial bases.
//!
//! It learns from the rows that the fit will use, counting frequencies, so that a deleted row, a
//! row of weight zero and an incomplete row all give the same model.

mod levels;
mod polynomial;
mod rounding;
mod statistic;

use foldhash::HashSet;
pub(crate) use levels::{Levels, Recoder};
pub(crate) use polynomial::{OrthogonalBasis, powers_of};
use regress_data::Source;
use regress_linalg::{Layout, Origin, Precision, Storage};
use statistic::Moments;

use crate::plan::{Node, Plan, Shape};
use crate::rows::{Evaluator, Scan};
use crate::{Error, Purpose};

/// What one variable learned.
#[derive(Clone, Debug)]
pub(crate) enum Learned {
    Nothing,
    Basis(OrthogonalBasis),
    Levels(Levels),
}

/// The results of learning.
pub(crate) struct Lessons {
    pub(crate) statistics: Vec<f64>,
    pub(crate) learned: Vec<Learned>,
    /// How much each variable magnifies rounding. Only a fit needs this, and it may be empty.
    pub(crate) growths: Vec<f64>,
    /// The number of observations, if learning took a pass over the data.
    pub(crate) observations: Option<f64>,
}

/// Reads the data as many times as the formula needs: not at all for numbers alone, once for
/// levels and statistics, and once more for each statistic of a statistic and each polynomial.
pub(crate) fn learn(plan: &Plan, source: &dyn Source) -> Result<Lessons, Error> {
    let mut lessons = Lessons {
        statistics: vec![f64::NAN; plan.statistics.len()],
        learned: vec![Learned::Nothing; plan.variables.len()],
        growths: Vec::new(),
        observations: None,
    };
    let needs_data = |shape: &Shape| matches!(shape, Shape::Factor(_));
    let is_transformed = plan.curve.is_none()
        && plan.variables[..plan.predictors]
            .iter()
            .any(|variable| !matches!(variable.value.node, Node::Input(_)));
    if plan.statistics.is_empty()
        && !is_transformed
        && !plan.variables.iter().any(|variable| needs_data(&variable.shape))
    {
        return Ok(lessons);
    }

    let scan = Scan::new(plan, source, Purpose::Fit)?;
    loop {
        let is_ready = |node: &Node| {
            let mut ready = true;
            node.for_each_leaf(&mut |leaf| {
                ready &=
                    !matches!(leaf, Node::Statistic(place) if lessons.statistics[*place].is_nan())
            });
            ready
        };
        let statistics: Vec<usize> = (0..plan.statistics.len())
            .filter(|&place| {
                lessons.statistics[place].is_nan()
                    && is_ready(&plan.statistics[place].argument.node)
            })
            .collect();
        let factors: Vec<usize> = (0..plan.variables.len())
            .filter(|&place| matches!(lessons.learned[place], Learned::Nothing))
            .filter(|&place| {
                needs_data(&plan.variables[place].shape)
                    && is_ready(&plan.variables[place].value.node)
            })
            .collect();
        if statistics.is_empty() && factors.is_empty() {
            break;
        }
        learn_in_one_pass(&scan, &statistics, &factors, &mut lessons)?;
    }
    for (variable, learned) in plan.variables.iter().zip(&mut lessons.learned) {
        if let Shape::Polynomial { powers, orthogonal: true } = &variable.shape {
            *learned = Learned::Basis(OrthogonalBasis::learn(
                &scan,
                &lessons.statistics,
                &variable.value,
                powers,
            )?);
        }
    }
    if is_transformed {
        lessons.growths = rounding::growths(&scan, &lessons)?;
    }
    Ok(lessons)
}

/// The layout of a constant and some computed columns.
fn computed_columns(count: usize) -> Layout {
    let mut layout = Layout::new(true);
    (0..count).for_each(|_| layout.push(Storage::Dense, Origin::Computed { growth: 1.0 }));
    layout
}

/// The rows of a block and of a segment, for a pass that reads every input and sums little.
fn pass_sizes(plan: &Plan) -> (usize, usize) {
    let layout = computed_columns(plan.inputs.len());
    (layout.block_rows(), layout.segment_rows())
}

fn learn_in_one_pass(
    scan: &Scan<'_>,
    statistics: &[usize],
    factors: &[usize],
    lessons: &mut Lessons,
) -> Result<(), Error> {
    let (plan, layout) = (scan.plan, computed_columns(1));
    let start =
        || (vec![Moments::default(); statistics.len()], vec![HashSet::default(); factors.len()]);
    let (mut all_moments, mut all_names) = start();
    let known = &lessons.statistics;
    let tally = scan.fold(
        pass_sizes(plan),
        || (),
        |(), frames| {
            let (mut moments, mut names) = start();
            let mut recoders: Vec<_> = factors.iter().map(|_| Recoder::default()).collect();
            while let Some(frame) = frames.next()? {
                let evaluator = Evaluator {
                    frame: &frame,
                    statistics: known,
                    mode: Precision::Extended.into(),
                };
                for (moments, &place) in moments.iter_mut().zip(statistics) {
                    moments.add(&layout, &evaluator, &plan.statistics[place].argument)?;
                }
                for ((recoder, names), &place) in recoders.iter_mut().zip(&mut names).zip(factors) {
                    recoder.collect(&evaluator, &plan.variables[place], names)?;
                }
            }
            Ok::<_, Error>((moments, names))
        },
        |(moments, names)| {
            all_moments.iter_mut().zip(moments).try_for_each(|(all, later)| all.merge(later))?;
            for ((all, names), &place) in all_names.iter_mut().zip(names).zip(factors) {
                all.extend(names);
                Levels::check_count(&plan.variables[place], all.len())?;
            }
            Ok(())
        },
    )?;

    lessons.observations = Some(tally.observations);
    for (moments, &place) in all_moments.iter().zip(statistics) {
        lessons.statistics[place] = moments.value(plan, &plan.statistics[place])?;
    }
    for (names, &place) in all_names.into_iter().zip(factors) {
        Levels::check_not_identifier(
            plan,
            &plan.variables[place],
            names.len(),
            tally.observations,
        )?;
        lessons.learned[place] =
            Learned::Levels(Levels::arrange(plan, &plan.variables[place], names)?);
    }
    Ok(())
}
