"""An entry of the op table, callable on NumPy or JAX arrays."""

from dataclasses import dataclass
from typing import Any

from gophax._core import host
from gophax._core.arrays import Array, is_jax


@dataclass(frozen=True)
class Op:
    """Declares an op, whose signature is in the Go table.

    `label` is the public function that errors name. `rules` is the module that defines the op's
    derivatives, which is imported when JAX first needs it.
    """

    name: str
    label: str
    rules: str | None = None

    def __call__(self, *operands: Array, **keywords: Any) -> tuple[Array, ...]:
        """Return the op's results, as JAX arrays if any operand is one.

        The keywords must be hashable. They give the parameters, the axes and type variables
        that only results have, and optionally another `label`.
        """
        keywords.setdefault("label", self.label)
        if not is_jax(*operands):
            return host.run(self.name, operands, keywords)
        from gophax._core.jax.primitive import bind

        return bind(self, operands, keywords)
