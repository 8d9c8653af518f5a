"""Builds csrc/ with CMake, links it into the one extension module, and packs it for C users."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# At link time these add start-up code that flushes subnormals for the whole process.
UNSAFE_FLAGS = {"-ffast-math", "-Ofast", "-funsafe-math-optimizations", "-mdaz-ftz"}
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "c_string_type": "unicode",
    "c_string_encoding": "utf8",
}
# A folder where CMake has built csrc/ already, as the Makefile does for all its targets to share.
PREBUILT = os.environ.get("FASTTF_PREBUILT")


def build_libraries(folder: Path) -> None:
    options = [
        f"-DFASTTF_OPENMP={os.environ.get('FASTTF_OPENMP', 'ON')}",
        f"-DFASTTF_WERROR={os.environ.get('FASTTF_WERROR', 'OFF')}",
    ]
    subprocess.run(["cmake", "-S", "csrc", "-B", folder, "-G", "Ninja", *options], check=True)
    targets = ["--target", "fasttf_static", "fasttf_serial"]
    subprocess.run(["cmake", "--build", folder, *targets], check=True)


class BuildWithCMake(build_ext):
    def library_folder(self) -> Path:
        return Path(PREBUILT) if PREBUILT else Path(self.build_temp, "csrc")

    def run(self) -> None:
        super().run()
        package = Path(self.get_ext_fullpath(engine.name)).parent.parent
        for_c_users = {
            "include/fasttf.h": Path("csrc/include/fasttf.h"),
            "lib/libfasttf.a": self.library_folder() / "libfasttf_serial.a",
        }
        for name, source in for_c_users.items():
            (package / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source, package / name)

    def build_extension(self, extension: Extension) -> None:
        folder = self.library_folder()
        if not PREBUILT:
            build_libraries(folder)

        archive = str(folder / "libfasttf.a")
        openmp = (folder / "openmp_libraries.txt").read_text().splitlines()
        extension.extra_objects = [archive, *openmp]
        extension.depends.append(archive)
        for tool in ("compiler_so", "linker_so"):
            command = [word for word in getattr(self.compiler, tool) if word not in UNSAFE_FLAGS]
            self.compiler.set_executable(tool, command)
        super().build_extension(extension)


engine = Extension(
    "fasttf._core.engine",
    ["fasttf/_core/engine.pyx"],
    include_dirs=["csrc", "csrc/include", "fasttf/_core", np.get_include()],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
    extra_compile_args=["-O2", "-g0", "-pthread"],
    extra_link_args=["-pthread"],
    libraries=["m"],
)

setup(
    ext_modules=cythonize([engine], build_dir="build/cython", compiler_directives=DIRECTIVES),
    cmdclass={"build_ext": BuildWithCMake},
)
