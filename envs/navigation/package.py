"""Runs Safety-Gymnasium 1.0.0 on the current Python, NumPy, Gymnasium and MuJoCo.

Its files are read as installed, cured in memory, and imported under another name. So nothing else
in the process sees a change, not even `import safety_gymnasium`.
"""

import math
import re
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module, metadata
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

import mujoco

from tightrope.envs.errors import MissingPackageError

NAME, VERSION = "safety-gymnasium", "1.0.0"
ALIAS = "_tightrope_safety_gymnasium"
CHASSIS_MASS = 0.017605537618291808
CURES = {
    r"\bsafety_gymnasium\b": ALIAS,
    # A dataclass's field cannot default to an array, but its class may hold one.
    r"\bcolor: np\.array =": "color =",
    # An array of one number no longer passes for the number.
    r"\.jnt\((\w+)\)": r".jnt(\1.item())",
    r"\bfloat\((self\.get_sensor\(\w+\))\)": r"\1.item()",
    # NumPy's word for "only if needed".
    r"\bcopy=False": "copy=None",
    # An unseeded copy would draw from NumPy's global generator.
    r"np\.random\.randint\(2\*\*32, .*?\)": "np.random.default_rng().integers(2**32)",
    # Gymnasium warns of bounds that are less precise than their space.
    r"\.astype\(np\.float32\)": r"\g<0>.astype(float)",
    # A crowded layout takes tens of thousands of draws, which NumPy is slow at one by one.
    r"(self\.\w+)\.uniform\((\wmin), (\wmax)\)": r"\2 + (\3 - \2) * \1.random()",
    r"(?<= xy = )self\.draw_placement\(.*\)": r"\g<0>.tolist()",
    r"np\.sqrt\(np\.sum\(np\.square\((\w*xy) - (\w+xy)\)\)\)": r"distance(\1, \2)",
    r"mujoco\.MjModel\.from_xml_string\b": "compile_scene",
}


class _Cured(SourceFileLoader):
    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{ALIAS}.") else None
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec

    def get_code(self, fullname: str) -> CodeType:
        source = Path(self.path).read_text(encoding="utf-8")
        for pattern, cure in CURES.items():
            source = re.sub(pattern, cure, source)
        # With no `assert`s, which check each observation against its space.
        return compile(source, self.path, "exec", dont_inherit=True, optimize=1)


def scene_spec(xml: str) -> mujoco.MjSpec:
    """A scene that the package wrote, behaving as it does on the MuJoCo that the package pins."""
    spec = mujoco.MjSpec.from_string(xml)
    # These old sizes would reserve 470 MB for each copy.
    spec.njmax = spec.nconmax = -1
    off = mujoco.mjtDisableBit
    spec.option.disableflags |= off.mjDSBL_NATIVECCD.value | off.mjDSBL_MULTICCD.value
    # MuJoCo now finds another volume for the Racecar's chassis, and would make it 38% heavier.
    if chassis := spec.body("car_body"):
        chassis.geoms[1].mass = CHASSIS_MASS
    return spec


@cache
def _builder() -> Any:
    found = next((own.version for own in metadata.distributions(name=NAME)), None)
    if found != VERSION:
        raise MissingPackageError(
            f"this task needs Safety-Gymnasium {VERSION}{f', not {found}' if found else ''}. "
            f"Install it without its pins:\n  pip install --no-deps {NAME}=={VERSION}"
        )
    # Its own `__init__` imports wrappers that Gymnasium has removed, so it is never run.
    init = Path(str(metadata.distribution(NAME).locate_file("safety_gymnasium/__init__.py")))
    top = sys.modules[ALIAS] = type(sys)(ALIAS)
    top.__file__, top.__path__ = str(init), [str(init.parent)]
    sys.meta_path.insert(0, _Cured)

    # Each reset would parse this file again, and spend a second decoding the sky's images.
    world: Any = import_module(f"{ALIAS}.world")
    assets = world.yaml.safe_load((init.parent / "configs/assets.yaml").read_bytes())
    assets["textures"]["skybox"] = {"@type": "skybox", "@builtin": "flat", "@width": 1}
    world.compile_scene = lambda xml: scene_spec(xml).compile()
    world.yaml = SimpleNamespace(load=lambda *_, **__: assets, FullLoader=None)
    vars(import_module(f"{ALIAS}.utils.random_generator"))["distance"] = math.dist
    return import_module(f"{ALIAS}.builder").Builder


def package_env(robot: str, task: str) -> Any:
    """The package's own environment, such as that of "Point" and "Goal1"."""
    return _builder()(f"Safety{robot}{task}-v0", {"agent_name": robot})
