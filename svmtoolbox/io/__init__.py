"""Saved machines, and LIBSVM's data and model files."""

from ._archive import Archive
from ._libsvm_data import read_libsvm, write_libsvm
from ._libsvm_model import libsvm_kernel, libsvm_type, named_kernel
from ._libsvm_model_reader import read_libsvm_model
from ._libsvm_model_writer import write_libsvm_model
from ._onnx import to_onnx
from ._saved import load, save
