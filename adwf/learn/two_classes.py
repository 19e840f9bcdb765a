"""What adwf's scikit-learn classifiers share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, validate_data


class TwoClassMixin(ClassifierMixin):
    """For a classifier of people whose `decision_function` is above zero for ``classes_[1]``."""

    decision_function: Any

    def _training_rows(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sets `classes_`, and returns the features, which rows are positive, and each row's person."""
        features, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) != 2:
            count = f"{len(self.classes_)} class{'es' * (len(self.classes_) > 1)}"
            raise ValueError(f"Only binary classification is supported. y has {count}: {self.classes_}.")
        positive = labels == self.classes_[1]
        person = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
        check_consistent_length(labels, person)
        if np.intersect1d(person[positive], person[~positive]).size:
            raise ValueError("Some of `groups` have rows in both classes. Give each person one label.")
        return features, positive, person

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            ``classes_[1]`` where `decision_function` is above zero, and ``classes_[0]`` elsewhere.
        """
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
