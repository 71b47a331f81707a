//! What a fit remembers of its rows, and how it gathers that during a pass.

use std::ops::RangeInclusive;

use regress_data::Source;
use regress_formula::{Coordinate, DesignSpec, Encoded, Fingerprint, Reader, Tally, Weights};
use regress_inference::Distribution;
use regress_inference::report::{Property, Report};
use regress_linalg::{
    Accumulator, Block, Cloud, CrossProducts, Layout, Origin, Pass, Precision, Storage,
};
use serde::{Deserialize, Serialize};

use crate::{Error, Support, Warning};

/// The size, identity and extent of the training rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sample {
    /// The rows used, or the sum of their frequencies.
    pub(crate) observations: f64,
    rows_used: usize,
    rows_incomplete: usize,
    rows_weightless: usize,
    pub(crate) fingerprint: Fingerprint,
    /// A hash of the places of the rows that were left out.
    #[serde(default)]
    left_out: u32,
    /// The range of each numeric predictor.
    ranges: Vec<RangeInclusive<f64>>,
    cloud: Cloud,
}

impl Sample {
    pub(crate) fn new(design: &DesignSpec, tally: &Tally, cloud: Cloud) -> Self {
        Self {
            observations: tally.observations,
            rows_used: tally.used,
            rows_incomplete: tally.incomplete,
            rows_weightless: tally.weightless,
            fingerprint: design.fingerprint(tally),
            left_out: tally.left_out,
            ranges: design.ranges(tally),
            cloud,
        }
    }

    /// The same rows, with the extent of only a part of their design.
    pub(crate) fn restricted(&self, whole: &DesignSpec, part: &DesignSpec) -> Self {
        let is_kept = |name: &str| part.numeric_predictors().any(|(own, _)| own == name);
        let ranges =
            whole.numeric_predictors().zip(&self.ranges).filter(|((name, _), _)| is_kept(name));
        let all = whole.coordinates();
        let places: Option<Vec<_>> = part
            .coordinates()
            .iter()
            .map(|own| all.iter().position(|other| other == own))
            .collect();
        Self {
            ranges: ranges.map(|(_, range)| range.clone()).collect(),
            cloud: self.cloud.of_columns(&places.unwrap_or_default()),
            ..self.clone()
        }
    }

    pub(crate) fn rows_used(&self) -> usize {
        self.rows_used
    }

    pub(crate) fn ranges(&self) -> &[RangeInclusive<f64>] {
        &self.ranges
    }

    pub(crate) fn check_same_rows(&self, design: &DesignSpec, tally: &Tally) -> Result<(), Error> {
        if design.fingerprint(tally) == self.fingerprint {
            Ok(())
        } else {
            Err(Error::DifferentRows)
        }
    }

    /// Whether two samples have the same responses and weights. Those can agree by chance where
    /// different rows were left out of the same data, so the places of such rows must agree too.
    pub(crate) fn has_rows_of(&self, other: &Self) -> bool {
        let total =
            |sample: &Self| sample.rows_used + sample.rows_incomplete + sample.rows_weightless;
        (self.fingerprint.outcome, self.rows_used) == (other.fingerprint.outcome, other.rows_used)
            && (total(self) != total(other) || self.left_out == other.left_out)
    }

    /// Starts a report with the counts of rows.
    pub(crate) fn report(&self, weights: Option<&Weights>, warnings: &[Warning]) -> Report {
        let mut subtitle = format!(
            "{} observation{}",
            self.observations,
            if self.observations == 1.0 { "" } else { "s" }
        );
        match weights {
            Some(Weights::Precision(column)) => subtitle += &format!(", weighted by {column}"),
            Some(Weights::Frequency(column)) => {
                subtitle += &format!(" in {} rows, counted by {column}", self.rows_used)
            }
            None => {}
        }
        let left_out =
            [(self.rows_incomplete, "incomplete"), (self.rows_weightless, "of weight zero")];
        for (count, reason) in left_out.into_iter().filter(|&(count, _)| count > 0) {
            subtitle += &format!("; {count} {reason} left out");
        }
        let properties = vec![
            ("observations", Property::Count(self.observations)),
            ("rows_incomplete", Property::Count(self.rows_incomplete as f64)),
            ("rows_weightless", Property::Count(self.rows_weightless as f64)),
        ];
        Report {
            subtitle,
            properties,
            warnings: warnings.iter().map(Into::into).collect(),
            ..Report::default()
        }
    }

    /// Prepares to judge new rows against these.
    pub(crate) fn extent(&self, design: &DesignSpec) -> Extent<'_> {
        /// The chance that any of the rows would be called distant, if the predictors were normal.
        const FALSE_ALARM: f64 = 0.05;
        let df = self.cloud.width() as f64 - 1.0;
        Extent {
            sample: self,
            coordinates: design.coordinates(),
            cutoff: Distribution::ChiSquared { df }.upper_quantile(FALSE_ALARM / self.observations),
        }
    }
}

/// What a pass over the data gives cause to warn of, whatever the model.
pub(crate) fn data_warnings(design: &DesignSpec, tally: &Tally, data: &dyn Source) -> Vec<Warning> {
    let missing = (tally.incomplete > 0).then(|| Warning::Missing {
        rows: tally.incomplete,
        columns: design.missing_values(tally),
    });
    let similar =
        design.factors().filter_map(|(term, levels)| Warning::similar_labels(term, levels));
    let doubts = data.notes().into_iter().filter(|note| note.is_doubt);
    let doubts = doubts.map(|note| Warning::Reading { doubt: note.message });
    missing.into_iter().chain(similar).chain(doubts).collect()
}

/// Refuses a design that no model can fit, as far as that shows before a pass.
pub(crate) fn check_design(design: &DesignSpec) -> Result<(), Error> {
    design.response().ok_or(Error::NoResponse)?;
    if design.names().is_empty() {
        return Err(Error::NoCoefficients);
    }
    design.observations().map_or(Ok(()), |observations| check_enough_rows(design, observations))
}

/// The label of a response that must be one column of numbers.
pub(crate) fn numeric_response(design: &DesignSpec) -> Result<&str, Error> {
    let (response, mut columns) =
        (design.response().ok_or(Error::NoResponse)?, design.response_columns());
    let (problem, help) = match (columns.next(), columns.next()) {
        (Some(only), None) if only.levels.is_empty() => return Ok(response),
        (_, None) => (
            "holds categories, but this model needs numbers",
            "fit a logit model to two categories, and a multinomial or an ordered model to more",
        ),
        _ => (
            "has several columns, but this model takes one",
            "cbind(successes, failures) is for binomial models, and several responses for MultivariateOls",
        ),
    };
    Err(Error::UnsuitableResponse {
        response: response.to_owned(),
        problem: problem.to_owned(),
        help,
    })
}

/// Refuses a design that has more columns than there are observations.
pub(crate) fn check_enough_rows(design: &DesignSpec, observations: f64) -> Result<(), Error> {
    let coefficients = design.names().len();
    if coefficients as f64 <= observations {
        return Ok(());
    }
    let help = match design.terms().max_by_key(|(_, term)| term.columns.len()) {
        Some((label, term)) if term.columns.len() > 1 => {
            format!("use fewer terms; `{label}` alone has {} coefficients", term.columns.len())
        }
        _ => "use fewer terms, or more rows".to_owned(),
    };
    Err(Error::TooFewRows { observations, coefficients, help })
}

/// Where the training rows lie.
pub(crate) struct Extent<'a> {
    sample: &'a Sample,
    coordinates: Vec<Coordinate>,
    cutoff: f64,
}

impl Extent<'_> {
    /// Whether each row is among the training rows.
    pub(crate) fn support(&self, rows: &Encoded<'_>) -> Result<Vec<Support>, Error> {
        let by_range =
            |outside| if outside { Support::OutsideRange } else { Support::Interpolation };
        let mut support: Vec<_> =
            rows.outside(&self.sample.ranges).into_iter().map(by_range).collect();
        if self.sample.cloud.width() > 1 {
            let columns: Vec<_> =
                self.coordinates.iter().map(|&coordinate| rows.coordinate(coordinate)).collect();
            for (support, distance) in support
                .iter_mut()
                .zip(self.sample.cloud.joint_distances(&columns, rows.block.rows)?)
            {
                if *support == Support::Interpolation && distance > self.cutoff {
                    *support = Support::FarFromData;
                }
            }
        }
        Ok(support)
    }
}

/// Where a fit gets the cloud of its predictors from.
pub(crate) enum CloudSource {
    /// These columns of its own sums.
    Own(Vec<usize>),
    /// Sums taken alongside, because its own are not centred, lack a coordinate, or weigh rows by
    /// something other than their frequency.
    Separate(Vec<Coordinate>, Layout),
}

impl CloudSource {
    pub(crate) fn new(design: &DesignSpec, weighs_by_precision: bool) -> Self {
        let coordinates = design.coordinates();
        if coordinates.len() < 2 {
            return Self::Own(Vec::new());
        }
        let column = |coordinate: &Coordinate| {
            if let Coordinate::Column(column) = *coordinate { Some(column) } else { None }
        };
        match coordinates.iter().map(column).collect() {
            Some(columns) if design.layout().has_constant() && !weighs_by_precision => {
                Self::Own(columns)
            }
            _ => {
                let mut layout = Layout::new(true);
                coordinates.iter().for_each(|_| layout.push(Storage::Dense, Origin::Given));
                Self::Separate(coordinates, layout)
            }
        }
    }

    pub(crate) fn alongside(&self) -> Alongside<'_> {
        Alongside(match self {
            Self::Separate(coordinates, layout) => {
                Some((coordinates, Accumulator::new(layout, Precision::Standard)))
            }
            Self::Own(_) => None,
        })
    }

    /// Makes one pass, in which `add` sums each block. Returns those sums and any taken alongside.
    pub(crate) fn sum(
        &self,
        reader: &Reader<'_>,
        pass: &Pass<'_>,
        add: impl Fn(&mut Accumulator<'_>, Encoded<'_>) -> Result<(), Error> + Sync,
    ) -> Result<(Tally, CrossProducts, CrossProducts), Error> {
        let (mut sums, mut spread) = (CrossProducts::default(), CrossProducts::default());
        let tally = reader.fold(
            pass,
            || (pass.accumulator(), self.alongside()),
            |(sums, alongside), blocks| {
                while let Some(rows) = blocks.advance()? {
                    alongside.add(&rows)?;
                    add(sums, rows)?;
                }
                Ok::<_, Error>((sums.finish(), alongside.finish()))
            },
            |(more_sums, more_spread)| {
                Ok(pass.merge(&mut sums, more_sums).and(spread.merge(more_spread))?)
            },
        )?;
        Ok((tally, sums, spread))
    }

    /// The cloud, from the fit's own sums and those that [`Self::sum`] took alongside.
    pub(crate) fn cloud(&self, own: &CrossProducts, alongside: &CrossProducts) -> Cloud {
        match self {
            Self::Own(columns) => Cloud::new(own, columns),
            Self::Separate(_, layout) => {
                Cloud::new(alongside, &(1..layout.width()).collect::<Vec<_>>())
            }
        }
    }
}

/// One thread's sums for a cloud, if they are separate.
pub(crate) struct Alongside<'a>(Option<(&'a [Coordinate], Accumulator<'a>)>);

impl Alongside<'_> {
    pub(crate) fn add(&mut self, rows: &Encoded<'_>) -> Result<(), Error> {
        let Some((coordinates, sums)) = &mut self.0 else { return Ok(()) };
        let dense =
            coordinates.iter().map(|&coordinate| rows.coordinate(coordinate).into()).collect();
        Ok(sums.add(&Block {
            dense,
            weights: rows.frequencies(),
            ..Block::new(rows.block.rows)
        })?)
    }

    pub(crate) fn finish(&mut self) -> CrossProducts {
        self.0.as_mut().map(|(_, sums)| sums.finish()).unwrap_or_default()
    }
}
