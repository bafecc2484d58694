"""The kernels' formulas, one a file, and their algebra."""

from ._base import Kernel, Multiple, Product, Sum, completed
from ._chi_square import ChiSquare
from ._compiled import CompiledKernel
from ._function import FunctionKernel
from ._laplacian import Laplacian
from ._linear import Linear
from ._matern import Matern
from ._nystroem import Nystroem
from ._on_columns import OnColumns
from ._polynomial import Polynomial
from ._precomputed import Precomputed
from ._rbf import RBF
from ._sigmoid import Sigmoid
from ._spectrum import Spectrum
from ._tanimoto import Tanimoto
