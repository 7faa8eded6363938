"""What the live page costs the station."""

from inspection.display import pictures


def test_a_slate_is_drawn_once_for_all_viewers_and_not_at_all_for_none(line, monkeypatch):
    drawn, overview = [], pictures.overview
    monkeypatch.setattr(pictures, "overview", lambda image, found: drawn.append(image) or overview(image, found))
    line.good(1)
    line.good(2)
    assert drawn == []
    with line.client() as client, client.stream("GET", "/events") as one, client.stream("GET", "/events") as other:
        for viewer in (one, other):
            assert any("data-jpeg" in event for event in viewer.iter_lines())
    assert len(drawn) == 1
