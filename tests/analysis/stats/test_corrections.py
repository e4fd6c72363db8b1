import pytest
from statsmodels.stats.multitest import multipletests

from analysis.stats.corrections import corrected


@pytest.mark.parametrize(("method", "name"), [("holm", "holm"), ("bh", "fdr_bh"), ("bonferroni", "bonferroni")])
def test_corrections_match_statsmodels(method, name):
    p_values = [0.04, 0.001, 0.3, 0.04, 0.012, 0.9, 0.011]
    reference = multipletests([*p_values, 1], method=name)[1]
    assert corrected([*p_values, None], method) == pytest.approx([*reference[:-1], None])
