"""What pyproject.toml cannot declare: the compiled kernels, and the message definitions that `detect --bag` stores."""

import os
import platform
import shutil
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_py import build_py

DEFINITION_DIRECTORIES = {'gsc_mod_ros': 'msg', 'vision_msgs': 'tools/stand_ins/vision_msgs/msg'}
# GCC needs these to vectorize float comparisons and square roots, and to compile `x ** 0.5` as a square root.
COMPILE_OPTIONS = ['-O3', '-fno-trapping-math', '-fno-math-errno', '-fno-signed-zeros', '-g0']
if platform.machine() == 'x86_64':
    COMPILE_OPTIONS.append('-march=x86-64-v2')  # SSE4.2, which NumPy's wheels require too.
KERNELS = [
    Extension(f'gsc_mod_ros.kernels.{source.stem}', [str(source)], extra_compile_args=COMPILE_OPTIONS)
    for source in sorted(Path('gsc_mod_ros/kernels').glob('[a-z]*.py'))
]
# Cython's support code for memoryviews. Compiled into every kernel, it would make the build three times as long.
SHARED_MODULE = 'gsc_mod_ros.kernels._cython_shared'


class BuildWithDefinitions(build_py):
    def run(self) -> None:
        super().run()
        for package, directory in DEFINITION_DIRECTORIES.items():
            shutil.copytree(directory, Path(self.build_lib, 'gsc_mod_ros/share', package, 'msg'), dirs_exist_ok=True)


setup(
    cmdclass={'build_py': BuildWithDefinitions},
    ext_modules=cythonize(
        [Extension(SHARED_MODULE, [], extra_compile_args=COMPILE_OPTIONS), *KERNELS],
        build_dir='build',
        quiet=True,
        shared_utility_qualified_name=SHARED_MODULE,
    ),
    options={'build_ext': {'parallel': os.cpu_count()}},
)
