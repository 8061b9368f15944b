"""The pipeline that fits, scores and simulates a joint model."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.scores import mean_score
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.calendar import UNDATED, Times
from skcopula._record.dtypes import typed_frame
from skcopula._record.flow import Flow
from skcopula._record.support import Support, how_read
from skcopula._record.table import Table, read_table, read_weights
from skcopula._record.totals import reject_mixed_totals
from skcopula._running.deferred import DeferredList
from skcopula.persistence import Saveable
from skcopula.pipeline import paths
from skcopula.pipeline.chain import Chain
from skcopula.pipeline.design import DesignMixin
from skcopula.pipeline.diagnosis import diagnose
from skcopula.pipeline.estimate import Estimate
from skcopula.pipeline.events import EventsMixin
from skcopula.pipeline.experiment import Experiment
from skcopula.pipeline.extremes import Extremes
from skcopula.pipeline.fitting import fit_chain
from skcopula.pipeline.form import Condition, Form
from skcopula.pipeline.limits import ColumnOrder, Limits
from skcopula.pipeline.measures import Exact, Simulated, choose_measure
from skcopula.pipeline.nesting import Leaf, in_use, leaves, thawed
from skcopula.pipeline.reach import require_reach
from skcopula.pipeline.refits import Refits, gaps_of, memories_left

# What a pipeline keeps of its record, beside its steps.
_READING = "calendar_ supports_ _labels _limits _orders _traits _gaps"


class CopulaPipeline(Saveable, DesignMixin, EventsMixin, Pipeline):
    """A joint model: a chain of invertible steps that ends in a copula.

    Data flows down the chain to be fitted and scored, and draws flow back up into the data's own
    units. Beyond a stock `~sklearn.pipeline.Pipeline`, it hands the margin's ties to the copula
    as intervals, scores the data itself rather than the copula alone, and simulates. A chain that
    ends in a margin treats its columns as independent, which is all that one column needs.

    Parameters
    ----------
    steps : list of tuple
        Pairs of a name and an estimator. These are usually `SeasonalScaler` and `ARMAFilter` as
        needed, then `EmpiricalCDF` or `ParametricCDF`, then a copula.
    support : dict, optional
        Overrides what is read from the record, by column: ``"real"``, ``"positive"``, ``"whole"``,
        a pair of bounds as in ``{"rh": (0, 100)}``, or a set of categories. Such a column is not
        checked for missing-value codes.
    memory : str or joblib.Memory, optional
        Where to cache the fitted steps before the copula, so that a search fits them once.
    verbose : bool, default=False
        Whether to print the time that each step takes to fit.

    Attributes
    ----------
    calendar_ : Calendar
    supports_ : list of Support
        How the record was read. Every step and every simulation follows them.

    See Also
    --------
    make_copula_pipeline : Names the steps for you.

    Examples
    --------
    >>> from skcopula import ARMAFilter, CopulaSelector, EmpiricalCDF
    >>> from skcopula.datasets import load_fort_collins
    >>> X = load_fort_collins().loc["1985":, ["tmax", "prcp"]]
    >>> model = make_copula_pipeline(ARMAFilter(), EmpiricalCDF(), CopulaSelector()).fit(X)
    >>> cold_days = model.sample(1000, given_quantile={"tmax": 0.001}, random_state=0)
    >>> bool(cold_days["prcp"].mean() > X["prcp"].mean())
    True
    """

    _saved = f"transform_input _findings {_READING}"

    steps: list[tuple[str, Any]]

    def __init__(
        self,
        steps: list[tuple[str, Any]],
        *,
        support: Condition = None,
        memory: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(steps, memory=memory, verbose=verbose)
        self.support = support

    def fit(self, X: Data, y: None = None, **params: Any) -> Self:
        """Read the record, and fit each step in turn.

        Parameters
        ----------
        X : DataFrame, Series or array of shape (n_rows, n_features)
        y : ignored
        **params
            ``sample_weight`` reaches the margin and the copula, and an argument such as
            ``margins__sample_weight`` goes to the step that it names. With scikit-learn's metadata
            routing switched on, each step gets what it has requested.

        Returns
        -------
        self
        """
        table = read_table(X, support=self.support)
        reject_mixed_totals(table)
        chain, flow = fit_chain(self, table, y, params)
        self.calendar_, self.supports_, self._labels = (
            table.calendar,
            table.supports,
            chain.form.labels,
        )
        self._limits, self._orders = chain.limits.supports, list(map(tuple, chain.limits.orders))
        self._traits = [getattr(stage, "traits", None) for stage in chain.stages]
        self._findings = DeferredList(diagnose, chain, table.values.copy(), flow)
        self._gaps = {**gaps_of(table), "memories": DeferredList(memories_left, chain, flow)}
        return self

    def fit_transform(self, X: Data, y: None = None, **params: Any) -> Data:
        """Fit, then transform.

        Parameters
        ----------
        X, y, **params
            As in `fit`.

        Returns
        -------
        DataFrame or array of shape (n_rows, n_features)
        """
        return self.fit(X, y, **params).transform(X)

    def transform(self, X: Data) -> Data:
        """Take data down every step.

        Parameters
        ----------
        X : DataFrame, Series or array of shape (n_rows, n_features)

        Returns
        -------
        DataFrame or array of shape (n_rows, n_features)
            After a copula, the columns are independent and uniform. A value that stands for an
            interval of probabilities, as a dry day does, gets a point inside it.
        """
        chain, table = self._chain(), self._read(X)
        flow = chain.descend(Flow.of(table, chain.form.calendar))[0]
        values = flow.values[0] if chain.copula is None else chain.ask_copula("transform", flow)
        return _in_form(chain.output, np.asarray(values), table)

    def transform_interval(self, X: Data) -> tuple[Data, Data]:
        """Return the probabilities between which each value lies, if the last step is a margin.

        A copula outside the pipeline needs them: pass it ``widths=upper - lower``.

        Parameters
        ----------
        X : DataFrame, Series or array of shape (n_rows, n_features)

        Returns
        -------
        lower, upper : DataFrame or array of shape (n_rows, n_features)
            They differ only for a tied value, such as a dry day. `transform` gives their midpoint.
        """
        chain, table = self._chain(), self._read(X)
        if chain.copula is not None or len(chain.with_margin) < len(chain.output.supports):
            raise ValueError(
                "transform_interval needs a pipeline that ends in a margin, such as EmpiricalCDF. "
                "To leave out a copula, use model[:-1].transform_interval(X)."
            )
        flow = chain.descend(Flow.of(table, chain.form.calendar))[0]
        middle, half = flow.values[0], flow.all_widths() / 2
        lower, upper = np.maximum(middle - half, 0), np.minimum(middle + half, 1)
        return _in_form(chain.output, lower, table), _in_form(chain.output, upper, table)

    def inverse_transform(self, X: Data) -> Data:
        """Undo `transform`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_features)

        Returns
        -------
        DataFrame or array of shape (n_rows, n_features)
        """
        chain, table = self._chain(), read_table(X, measured=False)
        if (
            table.values.shape[1] == len(chain.form.supports)
            and chain.output.labels == chain.form.labels
        ):
            read_table(table, self)
        flow = Flow.of(table, chain.form.calendar)
        if chain.copula is not None:
            flow = replace(
                flow, values=np.asarray(chain.ask_copula("inverse_transform", flow))[None]
            )
        return _in_form(chain.form, chain.invert(flow.values, flow.times)[0], table)

    def score_samples(self, X: Data) -> Array:
        """Return the log-density of each row of the data itself.

        Every step's log-Jacobian is included, so scores rank filters and margins as well as
        copulas. A dry day counts by its probability, unless a plain `ARMAFilter` smears it.

        Parameters
        ----------
        X : DataFrame, Series or array of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
            A row with gaps has the log-density of the columns that it has; an empty one, NaN.
        """
        chain = self._chain()
        return chain.log_density(Flow.of(self._read(X), chain.form.calendar))

    def score(self, X: Data, y: None = None, sample_weight: Data = None) -> float:
        """Return the mean of `score_samples` over the rows that have values.

        Parameters
        ----------
        X : DataFrame, Series or array of shape (n_rows, n_features)
        y : ignored
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        float
            Higher is better.
        """
        scores = self.score_samples(X)
        return mean_score(scores, read_weights(sample_weight, len(scores)))

    def aic(self, X: Data) -> float:
        """Return the copula's Akaike information criterion.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_features)

        Returns
        -------
        float
            Lower is better.
        """
        return self._criterion("aic", X)

    def bic(self, X: Data) -> float:
        """Return the copula's Bayesian information criterion.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_features)

        Returns
        -------
        float
            Lower is better.
        """
        return self._criterion("bic", X)

    def _criterion(self, name: str, X: Data) -> float:
        chain = self._chain()
        if chain.copula is None:
            raise ValueError(f"{name} is the copula's, and this pipeline does not end in one.")
        flow = chain.descend(Flow.of(self._read(X), chain.form.calendar))[0]
        return float(chain.ask_copula(name, flow))

    def sample(
        self,
        n_samples: int = 1,
        *,
        given: Condition = None,
        given_quantile: Condition = None,
        start: Any = None,
        random_state: Seed = None,
    ) -> Data:
        """Simulate in the data's own units.

        Without a condition, the result is one path of consecutive steps, or of events. With one,
        it is independent draws of one step, on the date `start`, with filters at their mean state.

        Parameters
        ----------
        n_samples : int, default=1
        given : dict, optional
            Columns held at a value in their own units, or at one value for each draw.
        given_quantile : dict, optional
            Columns held at a probability of the copula. Behind a filter, 0.001 for a temperature
            is a sudden drop rather than a record low.
        start : date, optional
            By default, the step that follows the training record.
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        DataFrame or ndarray of shape (n_samples, n_features)
            In the form of the training data; a path has dates if that had.
        """
        return paths.sample(self._chain(), n_samples, given, given_quantile, start, random_state)

    def forecast(
        self,
        history: Data,
        horizon: int,
        n_paths: int = 1000,
        *,
        given: Condition = None,
        given_quantile: Condition = None,
        random_state: Seed = None,
    ) -> Data:
        """Simulate an ensemble that continues a record.

        Parameters
        ----------
        history : DataFrame or array
            The record up to now, with the training columns. Gaps are allowed.
        horizon : int
            The number of steps ahead.
        n_paths : int, default=1000
        given, given_quantile : dict, optional
            As in `sample`, with a value for each step, NaN meaning free. A held value affects its
            own step and later ones, but not earlier ones.
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        DataFrame or ndarray
            Indexed by path and date; for an array, of shape (n_paths, horizon, n_features).
        """
        chain, table = self._chain(), self._read(history)
        return paths.forecast(chain, table, horizon, n_paths, given, given_quantile, random_state)

    def simulate_extremes(
        self,
        horizon: int | None = None,
        n_paths: int = 10_000,
        *,
        start: Any = None,
        history: Data = None,
        n_refits: int | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> Extremes:
        """Simulate each column's highest and lowest value within a horizon.

        These are extremes at the record's own step: monthly data cannot give daily extremes.

        Parameters
        ----------
        horizon : int, optional
            The rows in each path; by default a year of them.
        n_paths : int, default=10_000
        start : date, optional
            By default, the step that follows the training record.
        history : DataFrame or array, optional
            A record that every path continues, in place of `start`.
        n_refits : int, optional
            As in `probability`. On long horizons a refit simulates fewer paths, but 1,000 at least.
        random_state : int, Generator or RandomState, optional
        n_jobs : int, optional
        verbose : bool, default=False
            Whether to show a progress bar.

        Returns
        -------
        Extremes
        """
        table = None if history is None else self._read(history)
        experiment = Experiment.plan(self._chain(), horizon, n_paths, start, table)
        return experiment.conduct(self, n_refits, random_state, n_jobs, verbose)

    def summary(self) -> Summary:
        """Report how the record was read, every step, and what the steps have left unexplained.

        Returns
        -------
        Summary
        """
        chain = self._chain()
        form, steps = chain.form, [stage.step for stage in chain.stages]
        steps += [chain.copula] * (chain.copula is not None)
        orders = [
            f"{form.names[high]} is never below {form.names[low]}."
            for order in chain.limits.orders
            for low, high in order.pairs
        ]
        return Summary(
            " → ".join(type(step).__name__ for step in steps),
            " ".join([how_read(form.names, form.supports, form.calendar), *orders]),
            *(_without_reading(step.summary()) for step in steps if hasattr(step, "summary")),
            Summary("What is left", *found)
            if (found := list(getattr(self, "_findings", [])))
            else "",
        )

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self._form().supports)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns, if they are all text."""
        form = self._form()
        if form.labels != form.names:
            raise AttributeError("The record's columns have no names.")
        return np.array(form.names, dtype=object)

    @property
    def _numbered_columns(self) -> list[Any] | None:
        labels = self._form().labels
        return labels if labels and all(isinstance(label, int) for label in labels) else None

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if isinstance(key, slice) and not key.indices(len(self))[0]:
            kept = {"support", *_READING.split()} & set(vars(self))
            vars(part).update({name: getattr(self, name) for name in kept})
        return part

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, False
        return tags

    def _form(self) -> Form:
        if hasattr(self, "supports_"):
            return Form(self._labels, self.supports_, self.calendar_)
        # The steps were fitted elsewhere, and know as much of their record as there is to know.
        check_is_fitted(self)
        steps = [leaf.step for leaf in leaves(Leaf(self, "", {}))]
        first = thawed(in_use(self.steps)[0][1])
        names = getattr(first, "feature_names_in_", None)
        supports = getattr(first, "supports_", [Support()] * first.n_features_in_)
        calendars = [step.calendar_ for step in steps if getattr(step, "calendar_", UNDATED).dated]
        return Form(None if names is None else list(names), supports, [*calendars, UNDATED][0])

    def _chain(self) -> Chain:
        check_is_fitted(self)
        form = self._form()
        orders = list(map(ColumnOrder._make, getattr(self, "_orders", [])))
        chain = Chain(form, Limits(getattr(self, "_limits", form.supports), orders))
        traits = dict(enumerate(getattr(self, "_traits", [])))
        for position, leaf in enumerate(leaves(Leaf(self, "", {}))):
            chain.append(leaf, traits.get(position))
        return chain

    def _measure(
        self, kind: str, year: Times, keep: Array, n_samples: int, random_state: Seed
    ) -> Exact | Simulated:
        chain = self._chain()
        exact = kind != "paths" and (kind != "kendall" or not chain.seasonal)
        return choose_measure(chain, exact, year, keep, n_samples, random_state)

    def _refits(self, n_refits: int | None, random_state: Seed) -> Refits:
        return Refits(self, n_refits, random_state)

    def _check_reach(self, estimate: Estimate, thresholds: dict[str, Condition]) -> None:
        if not np.all(estimate.value):
            require_reach(self._chain(), thresholds["above"], thresholds["below"])

    def _read(self, X: Data) -> Table:
        return read_table(X, self, support=self.support)


def _without_reading(report: Any) -> Summary | str:
    """Drop a step's line on how its input was read, since the pipeline has said that."""
    if not isinstance(report, Summary):
        return str(report)
    parts = [
        part for part in report.parts if not (isinstance(part, str) and part.startswith("Read as"))
    ]
    return Summary(report.title, *parts)


def _in_form(form: Form, values: Array, table: Table) -> Data:
    """Return values with a table's index, as a frame if that was one."""
    if table.columns is None:
        return values
    same = form.labels is None and values.shape == table.values.shape
    return typed_frame(values, form.supports, table.index, table.columns if same else form.labels)


def make_copula_pipeline(
    *steps: Any, support: Condition = None, memory: Any = None, verbose: bool = False
) -> CopulaPipeline:
    """Build a `CopulaPipeline`, naming each step after its class in lower case.

    Parameters
    ----------
    *steps : estimators
    support, memory, verbose
        As in `CopulaPipeline`.

    Returns
    -------
    CopulaPipeline
    """
    named = make_pipeline(*steps).steps
    return CopulaPipeline(named, support=support, memory=memory, verbose=verbose)
