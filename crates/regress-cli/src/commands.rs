//! What each command does.

use regress_stats::inference::report::{Report, ResultTable, Section};
use regress_stats::io::input_columns;
use regress_stats::models::{ProportionalOdds, TermTest};
use regress_stats::prelude::*;

use crate::arguments::{Command, Correlate, Fitting, Kind, MethodName, Predict, TableName};
use crate::categories::Scales;
use crate::failure::Failure;
use crate::remedies::Mixing;

pub(crate) fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Fit(Kind::Linear(fitting)) => {
            match Formula::parse(&fitting.formula)?.responses() {
                0 | 1 => fit(Ols::new(), &fitting),
                _ => fit(MultivariateOls::new(), &fitting),
            }
        }
        Command::Fit(Kind::Logit(arguments)) => {
            fit(arguments.apply(Glm::logit()), &arguments.fitting)
        }
        Command::Fit(Kind::Probit(fitting)) => fit(Glm::probit(), &fitting),
        Command::Fit(Kind::Poisson(arguments)) => {
            fit(arguments.apply(Glm::poisson()), &arguments.fitting)
        }
        Command::Fit(Kind::NegativeBinomial(fitting)) => fit(Glm::negative_binomial(), &fitting),
        Command::Fit(Kind::Glm(arguments)) => fit(arguments.model()?, &arguments.rest.fitting),
        Command::Fit(Kind::Multinomial(arguments)) => fit(arguments.model(), &arguments.fitting),
        Command::Fit(Kind::OrderedLogit(arguments)) => {
            fit(arguments.apply(Ordered::logit()), &arguments.fitting)
        }
        Command::Fit(Kind::OrderedProbit(arguments)) => {
            fit(arguments.apply(Ordered::probit()), &arguments.fitting)
        }
        Command::Fit(Kind::MultivariateProbit(fitting)) => fit(MultivariateProbit::new(), &fitting),
        Command::Fit(Kind::Polychoric(arguments)) => {
            fit(arguments.scales.model(), &arguments.fitting)
        }
        Command::Fit(Kind::Nonlinear(arguments)) => fit(arguments.model()?, &arguments.fitting),
        Command::Fit(Kind::Segmented(arguments)) => fit(arguments.model(), &arguments.fitting),
        Command::Fit(Kind::Robust(arguments)) => match arguments.model()? {
            Some(model) => fit(model, &arguments.fitting),
            None => fit(TheilSen::new().level(arguments.fitting.output.level), &arguments.fitting),
        },
        Command::Fit(Kind::Quantile(arguments)) => fit(arguments.model(), &arguments.fitting),
        Command::Fit(Kind::Ridge(arguments)) => fit(arguments.model(0.0), &arguments.fitting),
        Command::Fit(Kind::Lasso(arguments)) => fit(arguments.model(1.0), &arguments.fitting),
        Command::Fit(Kind::ElasticNet(Mixing { rest, alpha })) => {
            fit(rest.model(alpha), &rest.fitting)
        }
        Command::Fit(Kind::Instrumental(fitting)) => fit(TwoStage::new(), &fitting),
        Command::Predict(arguments) => predict(&arguments),
        Command::Correlate(arguments) => correlate(&arguments),
        Command::Describe { data, output } => data
            .report(|data| Ok(Description::of(data)?.report()))?
            .print(output.format_or(Format::Text)),
        Command::Question(question) => {
            question.answer()?.print(question.output().format_or(Format::Text))
        }
    }
}

fn fit<M: Model>(model: M, arguments: &Fitting) -> Result<(), Failure>
where
    AnyFit: From<Fit<M::Fitted>>,
{
    if let Some(path) = arguments.save.as_ref().filter(|path| arguments.data.is(path)) {
        return Err(Failure::Usage(format!("--save {} would overwrite the data", path.display())));
    }
    let model = match (&arguments.weights, &arguments.frequencies) {
        (Some(column), _) => model.weights(column),
        (_, Some(column)) => model.frequencies(column),
        _ => model,
    };
    let (formula, covariance) =
        (Formula::parse(&arguments.formula)?, arguments.errors.covariance()?);
    let outcome = arguments.data.report(|data| {
        let mut fit = AnyFit::from(model.fit_formula(&formula, data)?);
        if let Some(covariance) = covariance {
            fit = fit.with_covariance(covariance, &data)?;
        }

        let mut report = fit.report(arguments.output.level);
        if let Some(name) = arguments.table {
            let table = table(name, arguments, &fit, &report, &data)?;
            report = report.with_only(table);
        } else if !arguments.no_checks && has_checks(&fit) {
            report.checks = Some(fit.checks(&data)?);
        }
        if let Some(path) = &arguments.save {
            fit.save(path)?;
        }
        Ok(report)
    })?;
    outcome.print(arguments.output.format_or(Format::Text))
}

/// Whether any check applies, so that finding nothing means something.
fn has_checks(fit: &AnyFit) -> bool {
    fit.information().is_ok() && !matches!(fit, AnyFit::Instrumented(_))
}

fn table(
    name: TableName,
    arguments: &Fitting,
    fit: &AnyFit,
    report: &Report,
    data: &impl Source,
) -> Result<ResultTable, Failure> {
    let matrix = |key, title, rows: Vec<_>| {
        ResultTable::of_matrix(key, title, fit.estimates().names(), &rows)
    };
    let table = match (name, fit) {
        (TableName::Coefficients, _) => report.table("coefficients"),
        (TableName::Statistics, _) => report.table("statistics"),
        (TableName::Anova, _) => report.table("anova").or_else(|| report.table("manova")),
        (TableName::Ratios, _) => report.table("ratios"),
        (TableName::Slopes, _) => report.table("slopes"),
        (TableName::Selection, _) => report.table("selection"),
        (TableName::Correlations, _) => report.table("correlations"),
        (TableName::Covariance, _) => {
            Some(matrix("covariance", "Covariance", fit.estimates().covariance()))
        }
        (TableName::UnscaledCovariance, _) => Some(matrix(
            "unscaled_covariance",
            "Unscaled covariance",
            fit.estimates().unscaled_covariance(),
        )),
        (TableName::Design, _) => Some(fit.design_table(data)?),
        (TableName::Residuals, AnyFit::Generalized(fit)) => {
            Some(fit.residual_table(data, arguments.seed)?)
        }
        (TableName::Residuals, AnyFit::Resistant(fit)) => Some(fit.residual_table(data)?),
        (TableName::Path, AnyFit::Shrunk(fit)) => Some(fit.path_table()),
        (TableName::FirstStages, _) => report.table("first_stages"),
        (TableName::Residuals, _) => Some(fit.residuals(data)?.table()),
        (TableName::Deviance, AnyFit::Generalized(fit)) => {
            Some(TermTest::table("deviance", "Analysis of deviance", &fit.deviance_table(data)?))
        }
        (TableName::Tests, AnyFit::Generalized(fit)) => {
            Some(TermTest::table("tests", "Tests of terms", &fit.term_tests(data)?))
        }
        (TableName::Profile, AnyFit::Generalized(fit)) => {
            Some(fit.profile_table(data, arguments.output.level)?)
        }
        (TableName::Profile, AnyFit::Nonlinear(fit)) => {
            Some(fit.profile_table(data, arguments.output.level)?)
        }
        (TableName::ProportionalOdds, AnyFit::Categorical(fit)) => {
            Some(ProportionalOdds::table(&fit.proportional_odds_by_term(data)?))
        }
        (
            TableName::Deviance
            | TableName::Tests
            | TableName::Profile
            | TableName::Path
            | TableName::ProportionalOdds,
            _,
        ) => None,
    };
    table.ok_or_else(Failure::no_such_table)
}

fn predict(arguments: &Predict) -> Result<(), Failure> {
    let fit = AnyFit::load(&arguments.model)?;
    let ([event, given], level) =
        (arguments.event.outcomes().map_err(Failure::Usage)?, arguments.output.level.fraction());
    let outcome = arguments.data.report(|data| {
        let predictions = match &fit {
            _ if event.is_empty() => {
                fit.predict_interval(&data, arguments.interval.into(), level)?
            }
            AnyFit::JointProbit(fit) => fit.probability(&data, &event, &given, level)?,
            _ => return Err(Failure::Usage("--event is for a multivariate probit".to_owned())),
        };
        let mut report = predictions.report();
        if let Some(names) = &arguments.keep
            && let Some(Section::Table(table)) = report.sections.pop()
        {
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            report.sections.push(Section::Table(table.beside(input_columns(data, &names)?)));
        }
        Ok(report)
    })?;
    outcome.print(arguments.output.format_or(Format::Csv))
}

fn correlate(arguments: &Correlate) -> Result<(), Failure> {
    let has_options = arguments.pairwise || arguments.scales != Scales::default();
    let method = arguments.method.unwrap_or(if has_options {
        MethodName::Polychoric
    } else {
        MethodName::Pearson
    });
    let is_latent = matches!(method, MethodName::Polychoric);
    if is_latent && arguments.partial || !is_latent && has_options {
        return Err(Failure::Usage(
            "--partial is for pearson and spearman, and the polychoric options are not".to_owned(),
        ));
    }
    let level = arguments.output.level;
    let columns: Vec<&str> = arguments.columns.iter().map(String::as_str).collect();
    let outcome = arguments.data.report(|data| {
        let correlations = match (method, arguments.frequencies.as_deref()) {
            (MethodName::Polychoric, frequencies) => {
                let model =
                    frequencies.into_iter().fold(arguments.scales.model(), Polychoric::frequencies);
                let model = if arguments.pairwise { model.pairwise() } else { model };
                return Ok(model.correlate(&data, &columns)?.report(level));
            }
            (MethodName::Spearman, frequencies) => {
                Correlations::spearman(&data, &columns, frequencies)?
            }
            (MethodName::Pearson, Some(frequencies)) => {
                Correlations::with_frequencies(&data, &columns, frequencies)?
            }
            (MethodName::Pearson, None) => Correlations::new(&data, &columns)?,
        };
        Ok(if arguments.partial { correlations.partial()? } else { correlations }.report(level))
    })?;
    outcome.print(arguments.output.format_or(Format::Text))
}
