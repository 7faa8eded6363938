"""Reading a report as a browser would."""

from html.parser import HTMLParser

HOSTILE = '<script>alert("$x^$")</script>石'


class Page(HTMLParser):
    """A page's words, table rows and pictures. Making one checks that the page stands alone and has no script."""

    def __init__(self, path):
        super().__init__()
        self.rows, self.pictures, self._words, self._cell = [], [], [], None
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        assert tag not in {"script", "link", "iframe", "a"}
        self._words.append(" " if tag not in {"b", "span"} else "")
        if tag == "img":
            assert attributes["src"].startswith("data:image/")
            self.pictures.append(attributes["alt"])
        elif tag == "tr":
            self.rows.append([])
        elif tag in {"td", "th"}:
            self._cell = len(self._words)

    def handle_endtag(self, tag):
        if tag in {"td", "th"}:
            self.rows[-1].append(" ".join("".join(self._words[self._cell :]).split()))

    def handle_data(self, data):
        self._words.append(data)

    def row(self, heading):
        """The cells after the first, of the first row that starts with a heading."""
        return next(row[1:] for row in self.rows if row[0] == heading)
