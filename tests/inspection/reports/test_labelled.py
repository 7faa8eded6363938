import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspection.errors import UserError
from inspection.reports import label_files
from inspection.reports.labelled import read_labelled

CLEAN = [("good/1.png", False), ("lump/1.png", True)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("labelled")
    for name in ("good/1.png", "lump/1.png", "1.png"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).touch()
    return root


def read(folder, text):
    (folder / "labels.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_labelled(folder / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        "file,label\ngood/1.png,good\nlump/1.png,defective\n",
        "\ufeffFile name;Result\r\ngood/1.png;OK\r\nlump/1.png;NOK\r\n",
        "Trial 7, night shift;;\n;;\nImage;Verdict;\n\ngood/1.png;Pass;\n;;\nlump/1.png;FAIL;\n;;\n",
        "sep=;\nlabel;file\ni.O.;good\\1.png\nn.i.O.;.\\lump\\1.png",
        "file\tlabel\rGOOD/1.PNG\t ok \rLump/1.png\tnot ok\r",
        'file, label\n"C:\\Users\\qa\\set\\good\\1.png", "ok"\n"c:\\users\\qa\\set\\lump\\1.png", "NG"\n',
        "file,label\n\\\\server\\share\\good\\1.png,ok\n\\\\server\\share\\lump\\1.png,bad\n",
        "good/1.png,good\nlump/1.png,bad\n",
        "Datei;Urteil\ngood/1.png;OK\nlump/1.png;NOK\n",
        "file,defective\ngood/1.png,0\nlump/1.png,TRUE\n",
        "file,OK?\ngood/1.png,yes\nlump/1.png,no\n",
        "file,verdict,label\ngood/1.png,fail,good\nlump/1.png,pass,defective\n",
        "file,label\ngood/1.png,good\nlump/1.png,bad\ngood\\1.png,ok\n",
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(folder, text):
    assert [(slate.name, slate.defective) for slate in read(folder, text)] == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nfile;label\ngood/1.png;ok\nlump/1.png;maybe\n", "row 5: 'maybe' is not a known label"),
        ("file,label\ngood/1.png,ok?\n", "row 2: 'ok\\?' is not a known label"),
        ("file,label\ngood/1.png,1\n", "row 2: '1' could mean good or defective"),
        ("file,defective\ngood/1.png,-1\n", "row 2: '-1' is not a known label"),
        ("file,label\ngood/1.png\n", "row 2: 'good/1.png' has no label"),
        ("file,label\n,ok\n", "row 2 names no file"),
        ("file,label\ngood/1.png,ok\ngood/2.png,ok\n", 'row 3: "good/2.png" is not in'),
        ("file,label\nC:\\set\\good\\1.png,ok\nC:\\set\\gone\\1.png,nok\n", "row 3: .*gone.* is not in"),
        ("file,label,mask\nlump/1.png,nok,m.png\n", 'row 2: "m.png" is not in'),
        ("file,label\ngood/1.png,ok\nGood/1.png,nok\n", "rows 2 and 3 label"),
        ('file,label,note\ngood/1.png,ok,"open\nlump/1.png,nok,\n', "row 2.*unclosed quotation mark"),
        ("Datei;Urteil;Art\nlump/1.png;NOK;lump\ngood/1.png;OK;\n", "add that header row"),
        ("file,label\n", "has no labelled images"),
        ("", "add that header row"),
        ("file,label\ngood/1.png,ok\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_bad_files_name_the_cause(folder, text, message):
    with pytest.raises(UserError, match=message):
        read(folder, text)


def test_an_oversized_file_is_refused(folder, monkeypatch):
    monkeypatch.setattr(label_files, "LARGEST_FILE_BYTES", 10)
    with pytest.raises(UserError, match="too large"):
        read(folder, "file,label\ngood/1.png,ok\n")


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.sampled_from(",;\t"), st.text('ab ,;\t"\n<=é', max_size=12))
def test_any_note_survives(folder, delimiter, note):
    with (folder / "notes.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [["note", "file", "label", "kind"], [note, "lump/1.png", "NOK", "No_Paint"]]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    [slate] = read_labelled(folder / "notes.csv")
    assert (slate.note, slate.kind) == (note.strip(), "no paint")


def test_a_folder_gives_labels_kinds_and_masks(tmp_path):
    names = ["train/good/0.png", "test/OK/1.png", "test/NOK/3.png", "test/i.O./4.png", "test/no_paint/2.png"]
    for name in [*names, "ground_truth/no_paint/2_mask.png"]:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    for source in (tmp_path, tmp_path / "test"):
        assert [(slate.name, slate.defective, slate.kind, bool(slate.mask)) for slate in read_labelled(source)] == [
            ("NOK/3.png", True, "", False),
            ("OK/1.png", False, "", False),
            ("i.O./4.png", False, "", False),
            ("no_paint/2.png", True, "no paint", True),
        ]


def test_an_image_outside_any_labels_folder_is_refused(folder):
    with pytest.raises(UserError, match=r"1\.png: has no label"):
        read_labelled(folder)
