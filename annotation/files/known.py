"""What a study holds already, as far as it decides how the next file is read."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Known:
    # The id of each query that is text alone, by that text.
    ids: dict[str, str] = field(default_factory=dict)
    # The names in use, by column, so that another spelling of one does not start a new group.
    spellings: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add_query(self, key: str, text: str) -> None:
        if text:
            self.ids.setdefault(text, key)
            self.spellings["query"].add(text)
        self.spellings["query_id"].add(key)
