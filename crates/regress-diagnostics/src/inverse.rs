//! Inverse prediction: the value of a predictor at which a model predicts a given response.
//!
//! Its interval is the stretch over which the band of the predictions holds that response. For a
//! straight line that is Fieller's exact interval, and it is unbounded where the data set no limit.

use regress_data::{Kind, Source, Table};
use regress_inference::report::{Property, Report, ResultTable, Section, Style};
use regress_inference::{Interval, Level};
use regress_models::{AnyFit, Error, IntervalKind};

/// The places at which the data's range is looked at, evenly and, if it is positive, in equal ratios too.
const PLACES: usize = 512;

/// Beyond the range, the steps grow by this factor up to so many ranges away.
const GROWTH: f64 = 1.25;
const FURTHEST: f64 = 1e6;

/// The settings of an [inverse prediction](crate::Diagnostics::invert).
#[derive(Clone, Debug, Default)]
pub struct Inverting {
    others: Table,
    kind: Option<IntervalKind>,
    level: Level,
}

impl Inverting {
    /// For a model of one predictor, with 95% intervals. Each response is taken to be one new
    /// observation, unless the model predicts a probability.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives values to all the predictors but the one to solve for, as a table of one row.
    pub fn at(self, others: Table) -> Self {
        Self { others, ..self }
    }

    /// Chooses the band: [`IntervalKind::Confidence`] if each response is a mean, as an ED50's is.
    pub fn interval(self, kind: IntervalKind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Chooses the level.
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }
}

/// One value of the predictor that gives a response.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Crossing {
    /// The response.
    pub response: f64,
    /// The predictor there: NaN if the model does not reach that response.
    pub estimate: f64,
    /// The values around it that are consistent with the response. An end is infinite where the band
    /// never leaves the response, as far as the model is defined.
    pub interval: Interval,
    /// Whether the estimate is outside the predictor's range in the training data.
    pub is_extrapolation: bool,
}

/// The values of a predictor that give some responses.
#[derive(Clone, Debug)]
pub struct Inverse {
    crossings: Vec<Crossing>,
    along: (String, Kind),
    kind: IntervalKind,
    level: Level,
    report: Report,
}

/// A model's predictions along one predictor.
struct Path<'a> {
    fit: &'a AnyFit,
    along: &'a str,
    settings: &'a Inverting,
    kind: IntervalKind,
}

/// The prediction at a place, between the ends of its band.
type Band = [f64; 3];

impl Path<'_> {
    fn bands(&self, places: &[f64]) -> Result<Vec<Band>, Error> {
        let table = self.settings.others.take(&vec![0; places.len()]).with(self.along, places)?;
        let all = self.fit.predict_interval(&table, self.kind, self.settings.level.fraction())?;
        if !all.labels().is_empty() {
            return Err(Error::Unsupported("inverse prediction needs a model of one mean"));
        }
        Ok(all
            .iter()
            .map(|own| [own.interval().lower, own.estimate(), own.interval().upper])
            .collect())
    }

    /// It is NaN where a transform is undefined.
    fn band(&self, place: f64) -> Band {
        self.bands(&[place]).map_or([f64::NAN; 3], |bands| bands[0])
    }

    /// The last place at which the band passes a test, on the way from one where it does to one where not.
    fn edge(&self, [mut inside, mut outside]: [f64; 2], test: impl Fn(Band) -> bool) -> f64 {
        for _ in 0..f64::MANTISSA_DIGITS {
            let middle = f64::midpoint(inside, outside);
            *(if test(self.band(middle)) { &mut inside } else { &mut outside }) = middle;
        }
        inside
    }

    /// Places in rising order, over a range and beyond it, with the band at each.
    fn survey(&self, [least, greatest]: [f64; 2]) -> Vec<(f64, Band)> {
        let (width, shares) =
            (greatest - least, (0..=PLACES).map(|place| place as f64 / PLACES as f64));
        let mut places: Vec<f64> = shares.clone().map(|share| least + share * width).collect();
        places.extend(
            shares.filter(|_| least > 0.0).map(|share| least * (greatest / least).powf(share)),
        );
        let factors =
            std::iter::successors(Some(1.0 / PLACES as f64), |factor| Some(factor * GROWTH));
        for factor in factors.take_while(|&factor| factor < FURTHEST) {
            // A dose comes near zero in ratios, not in steps.
            let small = if least > 0.0 { least } else { width } / (1.0 + factor);
            places.extend([least - factor * width, greatest + factor * width]);
            places.extend((least >= 0.0).then_some(small));
        }
        places.sort_by(f64::total_cmp);
        places.dedup();
        let bands = self
            .bands(&places)
            .unwrap_or_else(|_| places.iter().map(|&place| self.band(place)).collect());
        places.into_iter().zip(bands).collect()
    }

    /// Every crossing within the range or, if there is none, the nearest beyond it.
    fn crossings(&self, survey: &[(f64, Band)], range: Interval, response: f64) -> Vec<Crossing> {
        let is_below = |band: Band| band[1] < response;
        let holds = |band: Band| band[0] <= response && response <= band[2];
        let crossing = |pair: &[(f64, Band)]| {
            let (sides, miss) =
                ([pair[0].1[1], pair[1].1[1]].map(|mean| mean - response), is_below(pair[0].1));
            if sides.iter().any(|side| side.is_nan()) || miss == is_below(pair[1].1) {
                return None;
            }
            let estimate = self.edge([pair[0].0, pair[1].0], |band| is_below(band) == miss);
            // A pole, a jump or an overflow changes sides without coming near.
            let is_met =
                (self.band(estimate)[1] - response).abs() < 1e-3 * (sides[0] - sides[1]).abs();
            Some((estimate, is_met))
        };
        let changes: Vec<_> = survey.windows(2).filter_map(crossing).collect();
        let distance = |at: &f64| (range.lower - at).max(at - range.upper).max(0.0);
        // What lies past a pole outside the data is another branch of the curve.
        let first = changes.partition_point(|(at, _)| *at < range.lower).saturating_sub(1);
        let last = changes.partition_point(|(at, _)| *at <= range.upper);
        let near = changes.iter().take(last + 1).skip(first);
        let mut estimates: Vec<f64> =
            near.filter_map(|&(at, is_met)| is_met.then_some(at)).collect();
        let nearest = estimates.iter().map(distance).fold(f64::INFINITY, f64::min);
        estimates.retain(|at| distance(at) == nearest);
        if estimates.is_empty() {
            estimates.push(f64::NAN);
        }

        let end = |estimate: f64, side: f64, onward: &mut dyn Iterator<Item = &(f64, Band)>| {
            let mut inside = estimate;
            for &(place, band) in onward.filter(|(place, _)| side * (place - estimate) > 0.0) {
                match (band[0] + band[2]).is_nan() {
                    true => break,
                    false if holds(band) => inside = place,
                    false => return self.edge([inside, place], holds),
                }
            }
            if self.band(estimate)[0].is_nan() { f64::NAN } else { side * f64::INFINITY }
        };
        let described = |estimate: f64| Crossing {
            response,
            estimate,
            interval: Interval {
                lower: end(estimate, -1.0, &mut survey.iter().rev()),
                upper: end(estimate, 1.0, &mut survey.iter()),
            },
            is_extrapolation: distance(&estimate) > 0.0,
        };
        estimates.into_iter().map(described).collect()
    }
}

impl Inverse {
    pub(crate) fn new(
        fit: &AnyFit,
        responses: &[f64],
        settings: &Inverting,
    ) -> Result<Self, Error> {
        let given = settings.others.names();
        if settings.others.rows().is_some_and(|rows| rows != 1) && !given.is_empty() {
            return Err(Error::Unsupported("the other predictors take one value each"));
        }
        if !responses.iter().all(|response| response.is_finite()) {
            return Err(Error::Unsupported("a response to invert must be a finite number"));
        }
        let numeric = fit.design().numeric_predictors().zip(fit.ranges());
        let open = numeric.filter(|((name, kind), _)| {
            kind.is_quantity() && regress_formula::find_column(given, name).is_err()
        });
        let [((along, kind), (_, ref range))] = open.collect::<Vec<_>>()[..] else {
            return Err(Error::Unsupported(
                "inverse prediction solves for one numeric predictor\n  help: give each of the others a value with --at, or with .at() in Rust",
            ));
        };

        let range = Interval { lower: *range.start(), upper: *range.end() };
        let mut path =
            Path { fit, along, settings, kind: settings.kind.unwrap_or(IntervalKind::Prediction) };
        if settings.kind.is_none()
            && matches!(path.bands(&[range.lower]), Err(Error::Unsupported(_)))
        {
            path.kind = IntervalKind::Confidence;
        }
        path.bands(&[range.lower])?;
        let survey = path.survey([range.lower, range.upper]);
        let crossings =
            responses.iter().flat_map(|&response| path.crossings(&survey, range, response));
        Ok(Self {
            crossings: crossings.collect(),
            along: (along.to_owned(), kind),
            kind: path.kind,
            level: settings.level,
            report: crate::report_on(fit, "Inverse prediction"),
        })
    }

    /// For each response in order, every crossing within the predictor's range. If there is none, it
    /// is the nearest beyond the range.
    pub fn crossings(&self) -> &[Crossing] {
        &self.crossings
    }

    /// The results, for any output format.
    pub fn report(&self) -> Report {
        let ((along, kind), all) = (&self.along, || self.crossings.iter());
        let note = |own: &Crossing| match *kind {
            _ if own.estimate.is_nan() => "the model does not reach this".to_owned(),
            _ if own.interval.lower.is_infinite() || own.interval.upper.is_infinite() => {
                "the data set no limit on one side or both".to_owned()
            }
            Kind::Date | Kind::Time => kind.label(own.estimate),
            _ => String::new(),
        };
        let table = ResultTable::new("crossings", format!("Values of {along}"))
            .numbers("response", "Response", Style::Estimate, all().map(|own| own.response))
            .numbers("estimate", "Estimate", Style::Estimate, all().map(|own| own.estimate))
            .intervals(self.level, all().map(|own| own.interval))
            .flags(
                "extrapolation",
                "Extrapolation",
                all().map(|own| (!own.estimate.is_nan()).then_some(own.is_extrapolation)),
            )
            .text("note", "Note", all().map(note));
        let mut report = Report { sections: vec![Section::Table(table)], ..self.report.clone() };
        report.properties.push(("along", Property::Text(along.clone())));
        report.properties.push(("interval", Property::Text(self.kind.to_string())));
        report.notes.push(format!(
            "Each interval holds the values at which the {} band holds the response, which is taken to be {}.",
            self.kind,
            if self.kind == IntervalKind::Prediction { "one new observation" } else { "a mean" }
        ));
        report
    }
}
