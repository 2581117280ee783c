"""Each paper's claim holds, beside its control, after a short run of the real loop."""

import pytest

from patchtrail.tools.benchmarks.claims import CLAIMS

QUICKLY = {
    "audio-visual": {"steps": 40},
    "temporal-context": {"steps": 30},
    "slow-features": {"steps": 250},
    "straighten": {"steps": 160},
    "slow-autoencoder": {"steps": 100, "slowness_weight": 0.1},
    "linearize": {"steps": 250},
    "lstm-autoencoder": {"steps": 600, "batch_size": 12},
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_holds(name):
    findings = list(CLAIMS[name](**QUICKLY[name]))
    assert findings and all(finding.holds for finding in findings), findings
