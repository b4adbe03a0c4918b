"""The C kernel. It is not in pyproject.toml because free-threaded Python has no stable ABI."""

import os
import sysconfig
from glob import glob

from setuptools import Extension, setup

is_free_threaded = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))

kernel = Extension(
    "tbframe._scan._kernel",
    sources=sorted(glob("tbframe/_scan/*.c")),
    depends=sorted(glob("tbframe/_scan/**/*.h", recursive=True)),
    # On Windows, Python's headers do not define it.
    define_macros=[("Py_GIL_DISABLED", "1")] if is_free_threaded else [],
    py_limited_api=not is_free_threaded,
    # Without a compiler the Python scanner does the work, but a released wheel must not need it.
    optional=not os.environ.get("TBFRAME_REQUIRE_KERNEL"),
)
wheel = {} if is_free_threaded else {"py_limited_api": "cp311"}
setup(ext_modules=[kernel], options={"bdist_wheel": wheel})
