"""Which folder may import what."""

import ast
import sys

import pytest
from processes import ROOT, finished

FORBIDDEN = {
    "shards": {"torch", "ray", "av", "cv2", "webdataset", "pipeline", "train", "tools"},
    "pipeline": {"torch", "webdataset", "train", "tools"},
    "train": {"ray", "av", "cv2", "pipeline", "tools"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level in (0, len(path.relative_to(ROOT).parts)):
            yield (node.module or "").partition(".")[0]


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_folder_imports_only_what_it_may(folder):
    paths = [path for path in (ROOT / folder).rglob("*.py") if path.name != "stock_webdataset.py"]
    assert paths
    assert {path.name: bad for path in paths if (bad := set(imports(path)) & {*FORBIDDEN[folder], "patchtrail"})} == {}


def test_only_its_start_up_and_its_executor_know_ray():
    paths = [path for folder in (*FORBIDDEN, "tools") for path in (ROOT / folder).rglob("*.py")]
    assert {path.name for path in paths if "ray" in imports(path)} == {"cluster.py", "ray_executor.py"}


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("tools.cli", "torch ray av cv2 numpy pyarrow"),
        ("pipeline.build", "torch ray"),
        ("train.launch", "ray av cv2 nvidia.dali obstore"),
    ],
)
def test_importing_pulls_in_no_heavy_library_by_another_route(module, absent):
    loaded = finished(sys.executable, "-c", f"import sys, patchtrail.{module}; print(*sys.modules)").split()
    assert not set(absent.split()) & set(loaded)
