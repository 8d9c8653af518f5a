"""Builds scorer.pyx in place. It needs Cython and setuptools."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

import fasttf

extension = Extension(
    "scorer",
    ["scorer.pyx"],
    include_dirs=[fasttf.get_include()],
    extra_objects=[fasttf.get_library()],
    libraries=["m"],
)
# Cython finds an installed package by itself, but not an editable one.
search = [str(Path(fasttf.__file__).parent.parent)]
setup(ext_modules=cythonize([extension], include_path=search), script_args=["build_ext", "-i"])
