"""A researcher's form as a browser without JavaScript holds it, from the moment that its page was opened."""

from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.forms, self._textarea, self._select = [], None, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "form":
            self.forms.append(
                {"action": given.get("action"), "names": {given.get("action")}, "fields": {}, "buttons": set()}
            )
        if not self.forms:
            return
        fields, name = self.forms[-1]["fields"], given.get("name")
        self.forms[-1]["names"] |= {name, f"{name}={given.get('value')}"}
        if tag == "button" and name:
            self.forms[-1]["buttons"].add(f"{name}={given.get('value')}")
        if tag == "input" and given.get("type") in ("checkbox", "radio"):
            if "checked" in given:
                fields.setdefault(name, []).append(given.get("value") or "on")
        elif tag == "input" and name and given.get("type") != "file":
            fields.setdefault(name, []).append(given.get("value") or "")
        elif tag == "textarea":
            self._textarea = fields[name] = [""]
        elif tag in ("select", "datalist"):
            self._select = []
            fields |= {name: self._select} if name else {}
        elif tag == "option" and ("selected" in given or not self._select):
            self._select[:] = [given.get("value") or ""]

    def handle_data(self, data):
        if self._textarea:
            self._textarea[0] += data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self._textarea = None


class Form:
    """The first form on the page that has this field, given as `name` or `name=value`, or this action."""

    def __init__(self, client, path, having, page=None):
        html = (page or client.get(path)).text
        found = next(form for form in _Forms(html).forms if having in form["names"])
        self.client, self.having, self.path, self.fields = client, having, found["action"] or path, found["fields"]
        if having in found["buttons"]:
            self.fields |= dict([having.split("=")])

    def send(self, **typed):
        self.response = self.client.post(self.path, data=self.fields | typed)
        return self.response

    def as_returned(self):
        return Form(self.client, self.path, self.having, self.response)
