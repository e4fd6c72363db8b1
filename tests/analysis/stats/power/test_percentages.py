import pytest

from analysis.stats import plan
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.options import parse_options


def test_a_classical_test_takes_percentages():
    typed = plan("proportions", p1="63%", p2=" 25 %", power="90%", alpha="1%", margin="150%", dropout="7%")
    assert typed == plan("proportions", p1=0.63, p2=0.25, power=0.9, alpha=0.01, margin=1.5, dropout=0.07)


def test_a_design_takes_percentages():
    typed = {"rates": "50 %, 55.5% 0.6", "fee": "33.3%", "exclusions": "10%", "confidence": "98.5%"}
    assert parse_options(DesignOptions, {"test": "design", **typed}) == DesignOptions(
        rates=(0.5, 0.555, 0.6), fee=0.333, exclusions=0.1, confidence=0.985
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"p1": "60"}, "`p1` is 60, but it should be written as 60% or 0.6"),
        ({"power": 80}, "written as 80% or 0.8"),
        ({"margin": 15}, "written as 15% or 0.15"),
        ({"p1": "160%"}, "less than or equal to 1"),
        ({"p1": "%"}, "valid number"),
    ],
)
def test_a_slip_is_explained(options, words):
    with pytest.raises(ValueError, match=words):
        plan("proportions", **({"p1": 0.6, "p2": 0.3} | options))
