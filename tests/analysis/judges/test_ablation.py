import copy

from hypothesis import given
from hypothesis import strategies as st

from analysis.judges.ablation import field_paths, subsets, without
from annotation.files.rows.contexts import flattened

CONTEXT = {
    "sender": {"platform": "A library's site", "rules": ["Be brief", "Cite sources"]},
    "recipient": {"type": "Member"},
    "v1.2": "Trial",
}
names = st.text("ab.\\", min_size=1, max_size=3)
nodes = st.recursive(
    st.text("xy", min_size=1, max_size=2),
    lambda inner: st.dictionaries(names, inner, min_size=1, max_size=3) | st.lists(inner, min_size=1, max_size=3),
    max_leaves=8,
)
contexts = st.dictionaries(names, nodes, min_size=1, max_size=3)


def test_a_branch_a_field_or_an_item_is_removed_from_a_copy():
    before = copy.deepcopy(CONTEXT)
    assert without(CONTEXT, ["sender", r"v1\.2"]) == {"recipient": {"type": "Member"}}
    assert without(CONTEXT, ["sender.platform", "sender.rules.1"])["sender"] == {"rules": ["Cite sources"]}
    assert before == CONTEXT


def test_an_emptied_branch_leaves_no_heading_behind():
    assert list(without(CONTEXT, ["recipient.type"])) == ["sender", "v1.2"]


def test_a_path_that_a_context_lacks_removes_nothing():
    assert without(CONTEXT, ["send", "type", "v1", "recipient.type.x", ""]) == CONTEXT


def test_paths_of_differently_shaped_contexts_stay_under_their_branch():
    shapes = [{"a": {"x": "1"}, "b": "2"}, {}, {"a": {"y": ["3"]}}]
    assert field_paths(shapes) == ["a", "a.x", "a.y", "a.y.1", "b"]


@given(contexts, st.data())
def test_paths_mean_what_the_exported_columns_do(context, data):
    columns = {path.removeprefix("context."): text for path, text in flattened(context)}
    assert columns.keys() <= set(field_paths([context]))
    path = data.draw(st.sampled_from(field_paths([context])))
    left = [text for name, text in columns.items() if name != path and not name.startswith(f"{path}.")]
    assert [text for _, text in flattened(without(context, [path]))] == left


def test_every_subset_comes_once_and_the_empty_one_first():
    assert ["".join(each) for each in subsets(["a", "b", "c", "a"])] == ["", "a", "b", "c", "ab", "ac", "bc", "abc"]
    assert subsets([]) == [()]
