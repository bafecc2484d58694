"""How kernel values are computed: the layout of rows, and the compiled tile loops."""

from ._called import BadRow
from ._dot_evaluators import centred_power
from ._evaluator import Evaluator
from ._features import Features
from ._form import Form, evaluator_of, require_width
from ._landmarks import whitening
from ._lookup import LookupEvaluator, check_gram_matrix
from ._nystroem_evaluator import NystroemEvaluator, choose_landmarks
from ._panel import lay_out_panel, panel_row
from ._scaling import drowning_feature, scaled_transform
from ._sums import project
from ._tiles import times_transposed
from ._training_rows import TrainingRows
from ._traits import KernelTraits, checked_traits, takes_objects
from ._transform import RowTransform
