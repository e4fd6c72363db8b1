import csv
import io
import json
import re

import plotly.graph_objects as go


def figures(page):
    """Plotly's own validator refuses any attribute that its script would ignore."""
    return [go.Figure(json.loads(text)) for text in re.findall(r'application/json">(.*?)</script>', page)]


def rows(response):
    return list(csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig"))))
