"""Everything that is kept to open the files and pickles of earlier releases."""

from ._files import missing_before_format_3, parameters_in_format, uncentred
from ._pickles import open_earlier_pickles
