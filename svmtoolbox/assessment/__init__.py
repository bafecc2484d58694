"""How good a machine is, why it said what it did, and how sure it is."""

from ._assess import assess
from ._assessment import Assessment
from ._conformal import Conformal
from ._explain import explain
from ._explanation import Explanation
from ._outcomes import Outcomes
