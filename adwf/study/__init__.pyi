from .aims import NothingToClassify as NothingToClassify
from .models import load_model as load_model
from .prediction import predict as predict
from .run import run_permutation_task as run_permutation_task
from .run import run_study as run_study
from .settings import Study as Study
from .settings import load_study as load_study
