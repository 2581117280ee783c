"""The count of CPUs."""

import pytest

from patchtrail.shards.base.cpus import available_cpus


@pytest.mark.parametrize(
    "files", [{"cpu.max": "150000 100000\n"}, {"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}]
)
def test_the_cpu_count_follows_a_containers_limit(tmp_path, files):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert available_cpus(tmp_path) == 1
