from typing import Any

import numpy as np
from numpy.typing import NDArray

def factorize_text(values: NDArray[Any]) -> tuple[NDArray[np.intp], list[str]]: ...
