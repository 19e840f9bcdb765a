"""ComBat and covariate adjustment as scikit-learn transformers.

Site and covariates travel as columns of X, so that any cross-validation splits them with their rows. They are
named by position, or by name in a data frame, and are left out of the output.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from adwf.learn.categories import indicators
from adwf.learn.combat import fit_batch_effects
from adwf.learn.regression import slopes
from adwf.phrases import listing

Column = int | str


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _names(cells: np.ndarray) -> np.ndarray:
    """1 and 1.0 are one name: which of them a column holds depends on the types of the other columns."""
    return np.array([str(cell).removesuffix(".0") for cell in cells], object)


class _ConsumesColumns(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    covariates: Column | Sequence[Column]

    def _heading(self, position: int) -> Column:
        return self.feature_names_in_[position] if hasattr(self, "feature_names_in_") else int(position)

    def _positions(self, columns: Sequence[Column]) -> list[int]:
        names = list(getattr(self, "feature_names_in_", ()))
        known = {name: index for index, name in enumerate(names)}
        known |= {
            index: index % self.n_features_in_ for index in range(-self.n_features_in_, self.n_features_in_)
        }
        if absent := [column for column in columns if column not in known]:
            hint = "" if names else " Only a data frame's columns can be given by name."
            raise ValueError(f"X has no column {listing(map(repr, absent))}.{hint}")
        return [known[column] for column in columns]

    def _split(self, X: Any, batch: Column | None, reset: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features, the covariates and the batch names."""
        types = list(X.dtypes) if isinstance(X, pd.DataFrame) else []
        if not all(map(pd.api.types.is_numeric_dtype, types)):
            X = X.astype(object)  # beside a column of booleans, scikit-learn would cast text to floats
        table = validate_data(self, X, dtype=None, ensure_all_finite=False, reset=reset)
        covariates = self._positions(
            [self.covariates] if isinstance(self.covariates, Column) else self.covariates
        )
        batches = self._positions([] if batch is None else [batch])
        if pd.isna(table[:, batches]).any():
            raise ValueError(
                f"The batch column {batch!r} has missing values. Give those rows a batch of their own."
            )
        if gaps := [self._heading(each) for each in covariates if pd.isna(table[:, each]).any()]:
            raise ValueError(
                f"The covariate {gaps[0]!r} has missing values (NaN). Fill them in, or drop those rows."
            )
        if reset:
            self._kept = np.setdiff1d(np.arange(self.n_features_in_), covariates + batches)
            declared = {index for index, kind in enumerate(types) if isinstance(kind, pd.CategoricalDtype)}
            self.categories_ = {
                self._heading(each): sorted(set(_names(table[:, each])))
                for each in covariates
                if each in declared or self._holds_text(table, each)
            }
        coded = [np.empty((len(table), 0)), *(self._coded(table, each) for each in covariates)]
        names = _names(table[:, batches[0]]).astype(str) if batches else np.full(len(table), "")
        return self._features(table), np.hstack(coded), names

    def _holds_text(self, table: np.ndarray, position: int) -> bool:
        """One "unknown" among the ages must not make every age a category."""
        distinct = set(table[:, position].tolist())
        words = sorted(str(cell) for cell in distinct if not _is_number(cell))
        if 0 < 2 * len(words) < len(distinct):
            raise ValueError(
                f"The covariate {self._heading(position)!r} has text among its numbers: {words[0]!r}. "
                "Correct it, or give the column the dtype 'category' if its values are categories."
            )
        return bool(words)

    def _coded(self, table: np.ndarray, position: int) -> np.ndarray:
        heading = self._heading(position)
        if heading not in self.categories_:
            return check_array(table[:, [position]], dtype=np.float64)
        cells, known = _names(table[:, position]), self.categories_[heading]
        if unseen := sorted(set(cells).difference(known)):
            raise ValueError(
                f"The covariate {heading!r} holds {listing(map(repr, unseen))}, which fit did not see. It "
                f"saw only {listing(map(repr, known))}. Recode those rows, or fit on data that has every "
                "category."
            )
        return indicators(cells, known)

    def _features(self, table: np.ndarray) -> np.ndarray:
        try:
            return check_array(table[:, self._kept], dtype=np.float64)
        except ValueError as error:
            for position in self._kept:
                if words := [
                    c for c in table[:, position].tolist() if isinstance(c, str) and not _is_number(c)
                ]:
                    raise ValueError(
                        f"The column {self._heading(position)!r} holds text, such as {words[0]!r}, so it "
                        "cannot be a feature. Name it in `covariates`, or drop it from X."
                    ) from error
            raise

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Name the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str of shape (n_columns,), optional
            The names of all the columns of X. By default, those seen in `fit`.

        Returns
        -------
        ndarray of str of shape (n_features,)
            Those names, without the batch and the covariates.
        """
        return super().get_feature_names_out(input_features)[self._kept]


class ComBat(_ConsumesColumns):
    """Remove each site's or scanner's shift and scale from the features (Johnson et al. 2007).

    A feature of a row in batch b is modelled as::

        x = mean + covariates @ slopes + deviation * (shift[b] + stretch[b] * noise)

    `transform` takes out ``shift[b]`` and ``stretch[b]``, and keeps the effects of the covariates. Fitted
    on all rows, it equals neuroCombat with parametric priors.

    Parameters
    ----------
    batch : int, str or None, default=None
        The column of X that holds the site, scanner or protocol: its position, or its name in a data
        frame. With None the features pass unchanged.
    covariates : int, str or sequence of them, default=()
        The columns of X whose effects are kept, such as age and sex. Text is taken as categories, as
        in `CovariateAdjuster`. Never list the diagnosis: transforming a test row would then use its label.
    shrink_means : bool, default=True
        True is ComBat as published. False removes each batch's whole mean, as adwf's studies do: with small
        batches and many features, shrunken means bias a cross-validated score.

    Attributes
    ----------
    effects_ : BatchEffects or None
        The terms of the formula, for the features that vary. Its ``shift`` and ``stretch`` have the shape
        (n_batches, n_varying_features). None if there was nothing to fit.
    categories_ : dict
        The sorted categories of each covariate that has them, by the column's name or position.
    n_features_in_ : int
        The number of columns of X, with the batch and the covariates.

    Notes
    -----
    A batch with fewer than three training rows counts as unseen. An unseen batch is aligned from its own
    rows if `transform` gets at least ten of them. Otherwise its rows are left as they are.

    Examples
    --------
    >>> from adwf.learn import ComBat
    >>> from adwf.simulate.tables import simulate_table
    >>> table = simulate_table({"CN": 20, "AD": 20}, {"fa": 5}, sites=2)
    >>> X = table.filter(regex="^(fa_|site|age|sex)")
    >>> ComBat("site", covariates=["age", "sex"]).fit_transform(X).shape
    (40, 5)
    """

    def __init__(
        self,
        batch: Column | None = None,
        covariates: Column | Sequence[Column] = (),
        *,
        shrink_means: bool = True,
    ) -> None:
        self.batch = batch
        self.covariates = covariates
        self.shrink_means = shrink_means

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> ComBat:
        """Estimate each batch's shift and scale.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_columns)
            The features, the batch and the covariates, without missing values.
        y : None
            Ignored.

        Returns
        -------
        self : ComBat
        """
        features, covariates, batch = self._split(X, self.batch, reset=True)
        self.effects_ = None
        if self.batch is not None:
            weights = np.ones(len(features))
            self.effects_ = fit_batch_effects(
                features, covariates, batch, weights, shrink_means=self.shrink_means
            )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Harmonise the features.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_columns)
            The same columns as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The features in their own units, without the columns of the batch and the covariates.

        Raises
        ------
        ValueError
            If a covariate has a category that `fit` did not see.
        """
        check_is_fitted(self)
        features, covariates, batch = self._split(X, self.batch, reset=False)
        return features if self.effects_ is None else self.effects_.remove(features, covariates, batch)[0]


class CovariateAdjuster(_ConsumesColumns):
    """Remove the linear effects of covariates, such as age, sex and head size, from the features.

    Each feature is regressed on the covariates C by ordinary least squares, and becomes::

        x - (C - mean_) @ coef_

    That is its residual plus its training mean, so it keeps its unit.

    Parameters
    ----------
    covariates : int, str or sequence of them, default=()
        The columns of X to adjust for: their positions, or their names in a data frame. A column of text,
        such as "F" and "M", is taken as categories, and gives C a column of 0 and 1 for each category but
        the first. Numbers stay numbers even if they are stored as text, so give numbered categories the
        pandas dtype "category".

    Attributes
    ----------
    mean_ : ndarray of shape (n_terms,)
        The training mean of each column of C, in the order of `covariates`.
    coef_ : ndarray of shape (n_terms, n_features)
        The change in each feature for one unit of each column of C.
    categories_ : dict
        The sorted categories of each covariate that has them, by the column's name or position.
    n_features_in_ : int
        The number of columns of X, with the covariates.

    Examples
    --------
    >>> import pandas as pd
    >>> from adwf.learn import CovariateAdjuster
    >>> X = pd.DataFrame({"volume": [3.0, 3.2, 4.0, 4.2], "sex": ["F", "F", "M", "M"]})
    >>> CovariateAdjuster(["sex"]).fit_transform(X).ravel()
    array([3.5, 3.7, 3.5, 3.7])
    """

    def __init__(self, covariates: Column | Sequence[Column] = ()) -> None:
        self.covariates = covariates

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> CovariateAdjuster:
        """Estimate the effect of each covariate on each feature.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_columns)
            The features and the covariates, without missing values.
        y : None
            Ignored.

        Returns
        -------
        self : CovariateAdjuster
        """
        features, covariates, _ = self._split(X, None, reset=True)
        self.mean_, weights = covariates.mean(axis=0), np.ones(len(features))
        self.coef_ = slopes(covariates - self.mean_, covariates, features - features.mean(axis=0), weights)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Subtract the effects that `fit` estimated.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_columns)
            The same columns as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The adjusted features in their own units, without the columns of the covariates.

        Raises
        ------
        ValueError
            If a covariate has a category that `fit` did not see.
        """
        check_is_fitted(self)
        features, covariates, _ = self._split(X, None, reset=False)
        return features - (covariates - self.mean_) @ self.coef_
