"""Lets threadpoolctl see and limit gophax's threads."""

from pathlib import Path

import threadpoolctl

from gophax._core import library
from gophax._runtime import __version__


class Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "gophax"
    # threadpoolctl finds a controller by a library that is already loaded, and ours loads only at
    # its first call. Matching NumPy's library instead lets a limit be set before that call.
    filename_prefixes = ("_multiarray_umath",)

    def set_additional_attributes(self) -> None:
        self.prefix, self.filepath = "libgophax", str(Path(__file__).with_name("libgophax.so"))

    def get_num_threads(self) -> int | None:
        return library.num_threads_if_known()

    def set_num_threads(self, num_threads: int | None) -> None:
        library.set_num_threads(num_threads or 0)

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(Controller)
