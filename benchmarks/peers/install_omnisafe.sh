#!/usr/bin/env bash
# Builds a virtual environment with OmniSafe 0.5.0 and Safety-Gymnasium 1.0.0, whose pins
# conflict with RLlib's. Needs Python 3.11; set PYTHON if that is not `python3.11`.
set -euo pipefail

if [[ $# -ne 1 ]]; then
    echo "usage: $0 DIR" >&2
    exit 2
fi

"${PYTHON:-python3.11}" -m venv "$1"
python=$1/bin/python

# Both packages' requirements are listed by hand, because pygame 2.1.0, which Safety-Gymnasium
# pins, has no wheel for Python 3.11. It only draws, so a later release changes no result.
"$python" -m pip install \
    torch==2.13.0 gymnasium==0.28.1 gymnasium-robotics==1.2.2 mujoco==2.3.3 pygame==2.6.1 \
    numpy==1.23.5 pandas==2.0.3 \
    gdown imageio matplotlib moviepy pyyaml rich seaborn tensorboard typer wandb xmltodict
"$python" -m pip install --no-deps omnisafe==0.5.0 safety-gymnasium==1.0.0

# Python 3.11 refuses an array as a dataclass default. Give the same colours through factories.
"$python" - <<'EOF'
import importlib.util
import pathlib
import re

package = pathlib.Path(importlib.util.find_spec("safety_gymnasium").origin).parent
for path in (package / "assets").rglob("*.py"):
    source, count = re.subn(
        r"(?m)^(    color: np\.array = )(COLOR\['\w+'\])$",
        r"\1field(default_factory=\2.copy)",
        path.read_text(encoding="utf-8"),
    )
    if count:
        source = re.sub(r"(?m)^(from dataclasses import dataclass)$", r"\1, field", source)
        path.write_text(source, encoding="utf-8")
EOF

"$python" -c "import omnisafe; print('OmniSafe', omnisafe.__version__, 'is ready')"
