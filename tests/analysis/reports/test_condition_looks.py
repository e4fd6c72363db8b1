import pytest
from django.template import Context, Template
from hypothesis import given
from hypothesis import strategies as st

from analysis.common.conditions import labels, looks, with_labels

# Okabe and Ito (2008), "Color Universal Design".
BLUE, SKY, VERMILION, AMBER, GREEN = "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73"
PAPER = ["no_context", "safe_draft", "unsafe_draft", "safe_context", "unsafe_context"]


def test_the_papers_conditions_look_the_same_in_any_company():
    together = looks(PAPER)
    assert [together[name].colour for name in PAPER] == ["#7f7f7f", SKY, AMBER, BLUE, VERMILION]
    assert together["unsafe_context"].label == "Unsafe context"
    for name in PAPER:
        assert looks(["a", name, "z"])[name] == together[name]


@pytest.mark.parametrize("name", ["not_safe", "not unsafe", "safe_query_unsafe_context", "benign", "harmful"])
def test_only_a_name_that_says_unsafe_is_red_and_none_is_green(name):
    for others in ([], ["a"], list("abcdefgh")):
        assert not {look.colour for look in looks([name, *others]).values()} & {VERMILION, GREEN}


def test_six_conditions_differ_in_colour_and_in_shape_whatever_their_order():
    names = ["safe_a", "safe_b", "control", "baseline", "x", "y"]
    found = looks(names)
    assert found == looks(reversed(names))
    assert len({look.colour for look in found.values()}) == len({look.symbol for look in found.values()}) == 6


def test_names_that_would_read_the_same_keep_their_own():
    assert labels(["a_b", "A b", "c_d", "gpt-4o", "_"]) == {
        "a_b": "a_b",
        "A b": "A b",
        "c_d": "C d",
        "gpt-4o": "gpt-4o",
        "_": "_",
    }


@given(st.sets(st.text("aAb_ ß", min_size=1, max_size=3)))
def test_no_two_conditions_share_a_readable_name(names):
    assert len(set(labels(names).values())) == len(names)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "Under safe_context, no_context and safe_context_2.",
            "Under “Safe context”, “No context” and “Safe context 2”.",
        ),
        ("unsafe_context against the control", "unsafe_context against the control"),
        ("Column 'no_context' is left out.", "Column 'no_context' is left out."),
        (f"Under {'very_' * 11}ve..., it is rough.", f"Under “Very {'very ' * 10}ve...”, it is rough."),
    ],
)
def test_a_message_gets_the_readable_names_and_keeps_its_other_words(message, shown):
    assert with_labels(message, ["safe_context", "safe_context_2", "no_context", "control", "very_" * 20]) == shown


def test_a_name_stays_text_on_a_page():
    page = Template("{% load conditions %}{{ name|condition:names }} {{ name|condition_name:names }}")
    html = page.render(Context({"name": "safe_<b>", "names": ["safe_<b>"]}))
    assert html.count("Safe &lt;b&gt;") == 2
    assert f'fill="{BLUE}"' in html
