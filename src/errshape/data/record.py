"""What every small result can do: print itself and become a table."""

from dataclasses import fields
from typing import Any, ClassVar

import numpy as np
import pandas as pd


class Record:
    """Base of result dataclasses. Declare them with ``@dataclass(frozen=True, repr=False)``."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """The fields that are single numbers, flags or text."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if np.isscalar(value)}

    def to_frame(self) -> pd.DataFrame:
        """The result as a table; one row unless the result has a natural longer form."""
        return pd.DataFrame([self.to_dict()])

    def _shown(self) -> pd.Series:
        return pd.Series(
            {
                name: f"{value:.6g}" if isinstance(value, float) else str(value)
                for name, value in self.to_dict().items()
                if value != ""
            },
            name=type(self).__name__,
        )

    def __repr__(self) -> str:
        shown = self._shown()
        width = max(map(len, shown.index), default=0)
        lines = (f"  {name:<{width}}  {value}" for name, value in shown.items())
        return "\n".join([type(self).__name__, *lines])

    def _repr_html_(self) -> str:
        return self._shown().to_frame().to_html()
