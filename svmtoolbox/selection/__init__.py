"""Choosing parameters: error estimates, searches that minimise them, and the path in C."""

from ._base import ModelSelection
from ._path import PathPieces, RegularisationPath
