//! Nonlinear least squares.

mod descent;
mod estimate;
mod function;
mod profile;
mod report;
mod rows;
mod search;

use std::sync::Arc;

use function::{Closure, Function};
use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Interpretation, Role, Weights, Workspace};
use regress_inference::report::Report;
use regress_inference::{Estimates, Interval, Level};
use regress_linalg::{Block, Layout, Origin, Storage, Values};
pub use search::Search;
use serde::{Deserialize, Serialize};

use crate::curved::{self, Curved, Tangent};
use crate::{
    Error, Fit, Fitted, Information, IntervalKind, Mean, Model, Predictions, Residuals, Scores,
};

/// Least squares for any curve. The formula's right-hand side is arithmetic, in which the names
/// that are not columns are the parameters.
///
/// ```
/// use regress_data::Columns;
/// use regress_models::{Model, Nls};
///
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0], [80.3, 39.1, 20.8, 9.7, 5.2, 2.4]);
/// let data = Columns::new().with("x", &x)?.with("y", &y)?;
/// let fit = Nls::new().fit("y ~ a * exp(-k * x)", &data)?;
/// assert!(fit.coefficient("k")?.interval(0.95)?.contains(2_f64.ln()));
///
/// let held = Nls::new().start("k", 1.0).bounds("k", 0.0, f64::INFINITY).fix("a", 80.0);
/// assert_eq!(held.fit("y ~ a * exp(-k * x)", &data)?.residual_variation().df, 5.0);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Nls {
    /// In the order in which they were first mentioned.
    parameters: Vec<Parameter>,
    closure: Option<Closure>,
    seed: u64,
    weights: Option<Weights>,
}

/// What is known of one parameter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Parameter {
    name: String,
    /// Its start or, in a fit, its estimate.
    value: Option<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
}

impl Parameter {
    fn limits(&self) -> Interval {
        Interval {
            lower: self.lower.unwrap_or(f64::NEG_INFINITY),
            upper: self.upper.unwrap_or(f64::INFINITY),
        }
    }

    /// Its value, if the bounds leave it only one.
    fn fixed(&self) -> Option<f64> {
        self.lower.filter(|_| self.lower == self.upper)
    }

    fn is_at_bound(&self) -> bool {
        self.fixed().is_none() && [self.lower, self.upper].contains(&self.value)
    }
}

impl Nls {
    /// For a curve that the formula writes out. Its derivatives are exact, and the fit can be saved.
    pub fn new() -> Self {
        Self::default()
    }

    /// For a curve that Rust computes, from the parameters and a row of the formula's terms. Each
    /// parameter comes with its name and its start. Derivatives are central differences, which
    /// leave about nine digits, and the fit cannot be saved. NaN marks values that are not allowed.
    ///
    /// ```
    /// use regress_models::{Model, Nls};
    ///
    /// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0], [80.3, 39.1, 20.8, 9.7, 5.2, 2.4]);
    /// let decay = Nls::with_function([("a", 50.0), ("k", 1.0)], |&[a, k], row| a * (-k * row[0]).exp());
    /// let fit = decay.fit_columns(&[&x], &y)?;
    /// assert!((fit.coefficient("a")?.estimate() - 80.0).abs() < 0.5);
    /// # Ok::<(), regress_models::Error>(())
    /// ```
    pub fn with_function<const N: usize>(
        starts: [(&str, f64); N],
        function: impl Fn(&[f64; N], &[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let parameter = |(name, start): (&str, f64)| Parameter {
            name: name.to_owned(),
            value: Some(start),
            ..Parameter::default()
        };
        let closure = Closure::new(function);
        Self { parameters: starts.map(parameter).into(), closure: Some(closure), ..Self::default() }
    }

    fn with(mut self, name: &str, change: impl FnOnce(&mut Parameter)) -> Self {
        let known = self.parameters.iter().position(|parameter| parameter.name == name);
        let place = known.unwrap_or_else(|| {
            self.parameters.push(Parameter { name: name.to_owned(), ..Parameter::default() });
            self.parameters.len() - 1
        });
        change(&mut self.parameters[place]);
        self
    }

    /// Starts a parameter at a value. Those that have none are searched for.
    pub fn start(self, name: &str, value: f64) -> Self {
        self.with(name, |parameter| parameter.value = Some(value))
    }

    /// Keeps a parameter between two values, either of which may be infinite.
    pub fn bounds(self, name: &str, lower: f64, upper: f64) -> Self {
        self.with(name, |parameter| {
            parameter.lower = (lower != f64::NEG_INFINITY).then_some(lower);
            parameter.upper = (upper != f64::INFINITY).then_some(upper);
        })
    }

    /// Holds a parameter at a value. It then uses no degree of freedom.
    pub fn fix(self, name: &str, value: f64) -> Self {
        self.start(name, value).bounds(name, value, value)
    }

    /// Seeds the search for starting values. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl Model for Nls {
    type Fitted = Nonlinear;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn interpretation(&self) -> Interpretation {
        if self.closure.is_some() {
            return Interpretation::default();
        }
        let parameters = self.parameters.iter().map(|parameter| parameter.name.clone()).collect();
        Interpretation { parameters, ..Role::Curve.into() }
    }

    fn fit_design(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Nonlinear>, Error> {
        self.estimate(design, data, true)
    }
}

/// The parameters of a nonlinear least-squares [`Fit`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Nonlinear {
    parameters: Vec<Parameter>,
    tangent: Tangent,
    search: Option<Search>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    closure: Option<Closure>,
}

impl Nonlinear {
    fn point(&self) -> Vec<f64> {
        self.parameters.iter().map(|parameter| parameter.value.unwrap_or(f64::NAN)).collect()
    }

    fn fixed(&self) -> Vec<Option<f64>> {
        self.parameters.iter().map(Parameter::fixed).collect()
    }
}

impl Fit<Nonlinear> {
    /// What the search for starting values did, if there was one.
    pub fn search(&self) -> Option<&Search> {
        self.parameters.search.as_ref()
    }

    /// Whether this curve is another's with some more parameters fixed, set to 0 or 1, or set equal.
    /// The parameters that they share must have the same names.
    pub fn is_nested_in(&self, other: &Self) -> bool {
        // The other's bounds must leave room for all that this one allows.
        let is_within = |theirs: &Parameter| {
            let (limits, mut own) = (theirs.limits(), self.parameters.parameters.iter());
            own.find(|own| own.name == theirs.name).map_or(!theirs.is_at_bound(), |own| {
                limits.contains(own.limits().lower) && limits.contains(own.limits().upper)
            })
        };
        other.parameters.parameters.iter().all(is_within)
            && self.design.curve().zip(other.design.curve()).is_some_and(|(own, theirs)| {
                own.is_nested_in(&self.parameters.fixed(), theirs, &other.parameters.fixed())
            })
    }

    fn function(&self) -> Result<Function<'_>, Error> {
        Function::new(&self.design, self.parameters.closure.as_ref())
    }
}

impl Curved for Nonlinear {
    fn tangent(&self) -> &Tangent {
        &self.tangent
    }

    fn linearize<'a>(
        fit: &Fit<Self>,
        rows: &'a Encoded<'_>,
    ) -> Result<(Values<'static>, Block<'a>), Error> {
        let (own, block, mut results) = (&fit.parameters, &rows.block, Vec::new());
        let columns = (&rows::columns(rows)[..], block.rows);
        fit.function()?.evaluate(
            (&own.point(), &own.fixed()),
            columns,
            &mut Workspace::default(),
            &mut results,
        );
        let means = results.pop().unwrap_or_default().into();
        let dense = results.into_iter().map(Values::from).collect();
        Ok((means, Block { dense, weights: block.weights, ..Block::new(block.rows) }))
    }
}

impl Fitted for Nonlinear {
    const KIND: &'static str = "nonlinear";
    const IS_LEAST_SQUARES: bool = true;

    fn suits(&self, design: &DesignSpec) -> bool {
        let (names, basis) = (self.parameters.iter().map(|own| &own.name), &self.tangent.basis);
        design.curve().is_some_and(|curve| curve.parameters().iter().eq(names))
            && (basis.width(), basis.has_constant()) == (self.parameters.len(), false)
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let all = &fit.parameters.parameters;
        let at_bounds: Vec<_> = (0..all.len()).filter(|&place| all[place].is_at_bound()).collect();
        let names = all.iter().map(|parameter| parameter.name.clone()).collect();
        curved::estimates(fit, names, &fit.parameters.point()).without_errors(&at_bounds)
    }

    fn describe(fit: &Fit<Self>, _: Level, report: &mut Report) {
        report::describe(fit, report);
    }

    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        curved::predictions(fit, &[], data, (kind, level))
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        curved::residuals(fit, data)
    }

    /// It starts from the estimates and never searches, which could find the same curve under
    /// other names or signs.
    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        let Self { parameters, closure, .. } = fit.parameters.clone();
        Nls { parameters, closure, ..Nls::default() }.estimate(fit.design.clone(), data, false)
    }

    fn information(fit: &Fit<Self>) -> Result<Information, Error> {
        Ok(curved::information(fit))
    }

    fn scores(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Scores, Error> {
        curved::scores(fit, rows)
    }

    fn means(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        curved::means(fit, rows)
    }

    fn own_layout(fit: &Fit<Self>) -> Option<Layout> {
        let mut layout = Layout::new(false);
        fit.parameters.parameters.iter().for_each(|_| layout.push(Storage::Dense, Origin::Given));
        Some(layout)
    }

    fn regressors<'a>(fit: &Fit<Self>, rows: &'a Encoded<'_>) -> Result<Block<'a>, Error> {
        Ok(Self::linearize(fit, rows)?.1)
    }

    fn places(_: &Fit<Self>) -> Vec<Vec<Option<usize>>> {
        Vec::new()
    }
}
