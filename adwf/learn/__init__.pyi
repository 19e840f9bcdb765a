from .auto_classifier import AutoClassifier as AutoClassifier
from .classifier import RFEClassifier as RFEClassifier
from .transformers import ComBat as ComBat
from .transformers import CovariateAdjuster as CovariateAdjuster
