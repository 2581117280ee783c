import pytest

from patchtrail.tools.interface.terminal import pace


@pytest.mark.parametrize(
    "per_second, words",
    [(250, "250.0 a second"), (1, "1.0 a second"), (1 / 40, "1.5 a minute"), (1 / 600, "6.0 an hour")],
)
def test_slow_work_does_not_show_a_rate_of_zero(per_second, words):
    assert pace(per_second) == words
