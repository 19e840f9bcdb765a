from .anat import init_anat_wf as init_anat_wf
from .anat import init_hippodeep_wf as init_hippodeep_wf
from .classification import init_classification_wf as init_classification_wf
from .dataset import init_dataset_wf as init_dataset_wf
from .dwi import init_dwi_wf as init_dwi_wf
