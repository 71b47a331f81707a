//! The data of a likelihood fit, and the schedule of passes that reaches the maximum soonest.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Mode, Purpose, Reader, Tally};
use regress_linalg::{Basis, Cloud, CrossProducts, Decomposition, Extended, Precision};

use super::rows::Segment;
use super::{Curvature, Evaluation, Quality, Request, Responses, Rows, Search, Stop, Sweep};
use crate::sample::{CloudSource, Sample, check_design, check_enough_rows, data_warnings};
use crate::{Error, Warning};

/// Up to this many rows are encoded once and kept. They are then at most one segment.
const MOST_HELD_ROWS: usize = 2048;

/// A function to maximize, evaluated through a sweep. `None` means that the point is outside the
/// function's domain, or that the value is below what was asked.
pub(crate) type Objective<'a> =
    &'a dyn Fn(&Sweep<'_>, &[Extended], Request) -> Result<Option<Evaluation>, Error>;

pub(crate) struct Problem<'a> {
    pub(crate) design: &'a DesignSpec,
    reader: Reader<'a>,
    held: Option<Vec<Rows<'static>>>,
    pub(crate) tally: Tally,
    pub(crate) responses: Responses,
    /// The basis of the design under the frequencies alone. It decides which columns are aliased,
    /// and every point is in its coordinates.
    pub(crate) origin: Arc<Basis>,
    origin_weight: f64,
    pub(crate) aliased: Vec<bool>,
    pub(crate) warnings: Vec<Warning>,
    cloud: Cloud,
    /// One block in this many makes a sample large enough to stand in for the whole.
    stride: usize,
    /// About how many rows the coefficient with the fewest rests on.
    least_rows: f64,
}

impl<'a> Problem<'a> {
    /// Reads the data, with `check` refusing responses that the model cannot have.
    pub(crate) fn new(
        design: &'a DesignSpec,
        data: &'a dyn Source,
        check: impl Fn(&Encoded<'_>) -> Result<(), Error> + Sync,
    ) -> Result<Self, Error> {
        check_design(design)?;
        let reader = Reader::new(design, data, Purpose::Fit)?.thinned(1);
        let (mut responses, mut held) = (Responses::default(), Some(Vec::new()));
        let is_small = data.rows().is_none_or(|rows| rows <= MOST_HELD_ROWS);
        let mut tally = reader.fold(
            if is_small { Precision::Extended } else { Precision::Standard },
            || (),
            |(), blocks| {
                let (mut responses, mut held) = (Responses::default(), is_small.then(Vec::new));
                while let Some(encoded) = blocks.advance()? {
                    check(&encoded)?;
                    held = held.filter(|_| encoded.covered().end <= MOST_HELD_ROWS);
                    let frequencies = encoded.frequencies();
                    let rows = Rows::new(encoded);
                    responses.add(&rows, frequencies);
                    if let Some(held) = &mut held {
                        held.push(rows.into_owned());
                    }
                }
                Ok::<_, Error>((responses, held))
            },
            |(later, rows)| {
                responses.merge(later);
                held = held.take().and(rows);
                Ok(())
            },
        )?;
        let reader = reader.replaying(&tally);
        tally.used -= responses.empty_rows;
        tally.weightless += responses.empty_rows;
        tally.observations -= responses.empty_observations;
        check_enough_rows(design, tally.observations)?;

        // A sample that shows a column to be aliased may only have missed its rows.
        let mut stride = stride(design, &tally, &responses);
        let (decomposition, cloud) = match decompose(design, &reader.clone().thinned(stride), &[]) {
            Ok(sampled) if sampled.0.basis.rank() == design.names().len() => sampled,
            _ if stride > 1 => {
                stride = 1;
                decompose(design, &reader, &[])?
            }
            whole => whole?,
        };
        let levels = design
            .terms()
            .take_while(|_| stride > 1)
            .filter(|(_, term)| term.is_categorical)
            .flat_map(|(_, term)| term.columns.clone());
        let counts = levels.map(|column| stride as f64 * decomposition.sums.squares(column));
        let least_rows = counts.fold(tally.used as f64, f64::min);
        let mut warnings = data_warnings(design, &tally, data);
        warnings.extend(
            decomposition
                .dependencies()
                .iter()
                .map(|dependency| Warning::aliased(design.names(), dependency)),
        );
        let (origin, origin_weight) =
            (Arc::new(decomposition.basis), decomposition.sums.total_weight());
        let aliased = (0..origin.width()).map(|column| origin.is_aliased(column)).collect();
        Ok(Self {
            design,
            reader,
            held,
            tally,
            responses,
            origin,
            origin_weight,
            aliased,
            warnings,
            cloud,
            stride,
            least_rows,
        })
    }

    pub(crate) fn sample(&self) -> Sample {
        Sample::new(self.design, &self.tally, self.cloud.clone())
    }

    /// Notes that some coefficient rests on no more than so many rows.
    pub(crate) fn rest_on(&mut self, rows: f64) {
        self.least_rows = self.least_rows.min(rows);
    }

    /// Decides which columns are aliased, as if those excluded were not there.
    pub(crate) fn decompose_without(&self, excluded: &[bool]) -> Result<Decomposition, Error> {
        Ok(decompose(self.design, &self.reader, excluded)?.0)
    }

    /// Terms that separate the data, none of which can be spared, as far as that is quick to find
    /// out by asking whether the data are still separated without each in turn.
    pub(crate) fn separating_terms(
        &self,
        (excluded, equations): (&[bool], usize),
        is_separated: impl Fn(&[bool]) -> bool,
    ) -> Vec<String> {
        /// Rows times coefficients times refits: about a second.
        const MOST_WORK: usize = 20_000_000;
        let work =
            self.tally.used.max(1000) * excluded.len() * equations * self.design.terms().len();
        let (mut excluded, mut needed) = (excluded.to_vec(), Vec::new());
        for (label, term) in self.design.terms().collect::<Vec<_>>().into_iter().rev() {
            if excluded[term.columns.clone()].iter().all(|&excluded| excluded) {
                continue;
            }
            let mut without = excluded.clone();
            without[term.columns.clone()].fill(true);
            if work <= MOST_WORK && is_separated(&without) {
                excluded = without;
            } else {
                needed.insert(0, label);
            }
        }
        needed
    }

    pub(crate) fn check_same_rows(&self, fitted: &Sample) -> Result<(), Error> {
        fitted.check_same_rows(self.design, &self.tally)
    }

    /// The point at which the linear predictor is on average `level`, if there is an intercept.
    pub(crate) fn flat_point(&self, level: f64) -> Vec<Extended> {
        let mut point = vec![Extended::default(); self.aliased.len()];
        if self.design.layout().has_constant() {
            point[0] = (level - self.responses.mean_offset()).into();
        }
        point
    }

    /// Makes a pass over one block in every `stride`, as [`Reader::fold`] does.
    pub(crate) fn fold<S, T: Send>(
        &self,
        (mode, stride): (Mode, usize),
        scratch: impl Fn() -> S + Sync,
        map: impl Fn(&mut S, Segment<'_, '_, '_>) -> Result<T, Error> + Sync,
        mut merge: impl FnMut(T) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        match &self.held {
            Some(held) if !mode.is_perturbed() => merge(map(&mut scratch(), Segment::Held(held))?),
            _ => self
                .reader
                .clone()
                .thinned(stride)
                .fold(
                    mode,
                    scratch,
                    |scratch, blocks| map(scratch, Segment::Streamed(blocks)),
                    merge,
                )
                .map(drop),
        }
    }

    /// As [`Self::sum`], for terms that do not look at the design, which is then not encoded.
    pub(crate) fn sum_of_responses<const N: usize>(
        &self,
        terms: impl Fn(&Rows<'_>) -> Result<[f64; N], Error> + Sync,
    ) -> Result<[f64; N], Error> {
        self.sum(Mode::from(Precision::Standard).without_terms(), terms)
    }

    /// Adds up some numbers over all the rows.
    pub(crate) fn sum<const N: usize>(
        &self,
        mode: impl Into<Mode>,
        terms: impl Fn(&Rows<'_>) -> Result<[f64; N], Error> + Sync,
    ) -> Result<[f64; N], Error> {
        let add = |sums: &mut [f64; N], more: [f64; N]| {
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more)
        };
        self.reduce(mode, [0.0; N], |sums, rows| terms(rows).map(|more| add(sums, more)), add)
    }

    /// Folds each segment's rows into a copy of `empty`, and merges the results in order.
    pub(crate) fn reduce<T: Clone + Send + Sync>(
        &self,
        mode: impl Into<Mode>,
        empty: T,
        add: impl Fn(&mut T, &Rows<'_>) -> Result<(), Error> + Sync,
        merge: impl Fn(&mut T, T) + Sync,
    ) -> Result<T, Error> {
        let mut total = empty.clone();
        self.fold(
            (mode.into(), 1),
            || (),
            |(), segment| {
                let mut part = empty.clone();
                segment.for_each(|rows| add(&mut part, rows))?;
                Ok(part)
            },
            |part| {
                merge(&mut total, part);
                Ok(())
            },
        )?;
        Ok(total)
    }

    /// Starts a search over all the rows, from `start` or from somewhere better.
    ///
    /// A large problem is first solved on a sample of a sample, and then on the sample. That leaves
    /// a start and a curvature so close that passes over the whole need only find gradients, until
    /// the last. `None` means that `start` is not in the objective's domain.
    pub(crate) fn search(
        &self,
        sweep: &Sweep<'_>,
        objective: Objective<'_>,
        start: Vec<Extended>,
    ) -> Result<Option<Search>, Error> {
        /// The decrement, for each parameter, at which a sample has told all that it can.
        const ROUGH: f64 = 0.1;
        let is_whole = sweep.is_whole();
        let guess = Curvature {
            basis: self.origin.clone(),
            weight: self.origin_weight,
            quality: Quality::Approximate,
        };
        let guess = Some(guess).filter(|_| {
            is_whole && start.len() == self.aliased.len() && sweep.excluded == self.aliased
        });

        let (mut point, mut curvature) = (start.clone(), guess.clone());
        let mut is_warm = is_whole && self.stride > 1;
        for stride in
            [8 * self.stride, self.stride].into_iter().filter(|_| is_whole && self.stride > 1)
        {
            let sweep = sweep.thinned(stride);
            let evaluate = |point: &[Extended], request| objective(&sweep, point, request);
            let solve = || {
                let mut search =
                    Search::new(&evaluate, point.clone(), curvature.clone()).ok()??;
                let stop = search.run(&evaluate, ROUGH * start.len() as f64, f64::INFINITY).ok()?;
                (stop == Stop::Converged).then_some(search)
            };
            // Whatever goes wrong in a sample is for the whole to confirm.
            let solved = solve();
            is_warm = solved.is_some();
            if let Some(search) = solved {
                (point, curvature) = (search.next_point(), Some(search.curvature));
            }
        }
        let evaluate = |point: &[Extended], request| objective(sweep, point, request);
        if is_warm && let Some(search) = Search::new(&evaluate, point, curvature)? {
            return Ok(Some(search.sampled(self.least_rows)));
        }
        Search::new(&evaluate, start, guess)
    }
}

/// How thin a sample may be. Where one outcome is rare, it is its rows that count.
fn stride(design: &DesignSpec, tally: &Tally, responses: &Responses) -> usize {
    /// The sample's curvature is then within about a tenth of the whole's.
    const ROWS_PER_COLUMN: usize = 120;
    const LEAST_ROWS: usize = 16_000;
    const MOST_STRIDE: usize = 16;
    let layout = design.layout();
    let informative = tally.used.min(4 * (tally.used - responses.zeros.max(responses.ones)));
    let stride = informative / LEAST_ROWS.max(ROWS_PER_COLUMN * layout.width());
    if stride >= 3 {
        stride.min(if layout.width() > 64 { MOST_STRIDE / 2 } else { MOST_STRIDE })
    } else {
        1
    }
}

fn decompose(
    design: &DesignSpec,
    reader: &Reader<'_>,
    excluded: &[bool],
) -> Result<(Decomposition, Cloud), Error> {
    let (source, mut alongside) = (CloudSource::new(design, false), CrossProducts::default());
    let decomposition = Decomposition::without(design.layout(), excluded, |pass| {
        let (_, sums, spread) = source.sum(reader, pass, |sums, encoded| {
            let (frequencies, has_trials) = (encoded.frequencies(), encoded.has_trials());
            let rows = Rows::new(encoded);
            let count = |row: usize| {
                if rows.size(row) > 0.0 {
                    frequencies.map_or(1.0, |counts| counts[row])
                } else {
                    0.0
                }
            };
            let counts: Option<Vec<_>> = has_trials.then(|| (0..rows.len()).map(count).collect());
            Ok(sums.add(&rows.block.reweighted(counts.as_deref().or(frequencies)))?)
        })?;
        if !pass.is_perturbed() {
            alongside = spread;
        }
        Ok::<_, Error>(sums)
    });
    let decomposition = decomposition.map_err(|error| error.named(design))?;
    let cloud = source.cloud(&decomposition.sums, &alongside);
    Ok((decomposition, cloud))
}
