import sys
from pathlib import Path

import pytest

from tightrope.envs import make_vec, user_code


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # With the checkout on the path, its `envs` would hide the project's.
    checkout = Path(__file__).resolve().parents[2]
    monkeypatch.setattr(sys, "path", [own for own in sys.path if Path(own).resolve() != checkout])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("reference", ["envs/task.py:VALUE", "envs.task:VALUE"])
@pytest.mark.parametrize("package", [{"envs/__init__.py": ""}, {}])
def test_a_projects_own_envs_package_is_imported_and_fingerprinted(tmp_path, reference, package):
    files = {"envs/task.py": "from envs.parts import VALUE", "envs/parts.py": "VALUE = 1"}
    write(tmp_path, files | package | {"unrelated.py": "A = 1"})
    assert user_code.load(reference) == 1
    before = user_code.digest(reference)

    write(tmp_path, {"unrelated.py": "A = 2", "envs/parts.py": "# Note\r\nVALUE  =  1\r\n"})
    assert user_code.digest(reference) == before

    write(tmp_path, {"envs/parts.py": "VALUE = 2"})
    assert user_code.digest(reference) != before
    assert user_code.load(reference) == 2


def test_relative_imports_count(tmp_path):
    files = {"a/__init__.py": "", "a/b/__init__.py": "", "a/b/task.py": "from ..c import VALUE"}
    write(tmp_path, files | {"a/c.py": "VALUE = 1"})
    before = user_code.digest("a/b/task.py:VALUE")
    write(tmp_path, {"a/c.py": "VALUE = 2"})
    assert user_code.digest("a/b/task.py:VALUE") != before
    assert user_code.load("a/b/task.py:VALUE") == 2


def test_files_of_the_same_name_in_two_projects_are_kept_apart(tmp_path, monkeypatch):
    write(tmp_path, {"one/my_env.py": "VALUE = 1", "two/my_env.py": "VALUE = 2"})
    for folder, value in [("one", 1), ("two", 2), ("one", 1)]:
        monkeypatch.chdir(tmp_path / folder)
        assert user_code.load("my_env.py:VALUE") == value


def test_what_is_missing_is_named(tmp_path):
    write(tmp_path, {"my_env.py": "def make_env(): ..."})
    with pytest.raises(ImportError, match="Did you mean 'make_env'"):
        user_code.load("my_env.py:make_envs")
    with pytest.raises(ImportError, match=r"no file .*other\.py"):
        user_code.load("other.py:make_env")
    assert user_code.digest("SafeCartPole-v0") is None


def test_a_package_elsewhere_on_the_path_is_fingerprinted_unless_it_is_installed(tmp_path):
    write(tmp_path, {"src/my_package/__init__.py": "VALUE = 1"})
    sys.path.append(str(tmp_path / "src"))
    before = user_code.digest("my_package:VALUE")
    write(tmp_path, {"src/my_package/__init__.py": "VALUE = 2"})
    assert None is not before != user_code.digest("my_package:VALUE")
    assert user_code.digest("gymnasium.envs.classic_control:CartPoleEnv") is None


def test_a_factory_may_be_annotated_with_names_that_only_a_type_checker_imports(tmp_path):
    text = "from toys import Aim\ndef make(shape: Unimported = None) -> Unimported: return Aim()"
    write(tmp_path, {"typed_env.py": text})
    assert make_vec("typed_env.py:make", 2).reset(seed=0)[0].shape[0] == 2
