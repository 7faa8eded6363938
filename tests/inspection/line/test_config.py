import re
from pathlib import Path

import pytest

from inspection.errors import UserError
from inspection.line.config import LineConfig, load_config

ROOT = Path(__file__).parents[3]
START = 'station = "a"\ndata = "data"\n'


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.toml")), ids=lambda path: path.name)
def test_each_example_loads_and_listens_on_loopback(path):
    config = load_config(path)
    assert (config.web.host, config.plc.host) == ("127.0.0.1", "127.0.0.1")


def test_paths_start_from_the_file_as_notepad_saves_it(tmp_path):
    (tmp_path / "recipe").mkdir()
    text = START + '[simulator]\n[[recipes]]\nname = "é"\nfolder = "recipe"\n'
    (tmp_path / "line.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    config = load_config(tmp_path / "line.toml")
    assert (config.data, config.recipes[0].folder) == (tmp_path / "data", tmp_path / "recipe")
    assert config.recipes[0].name == "é"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs exactly one of the tables"),
        ("[camera]\n[simulator]", "needs exactly one of the tables"),
        ("[camera]\n[plc]\ndeadline = 5", "plc.deadline is not a known key; did you mean deadline_ms?"),
        ("[camera]\n[plc]\ndeadline_ms = -5", "plc.deadline_ms is -5, but"),
        ('[camera]\nmode = "line"', "camera.mode is 'line', but input should be 'continuous', 'triggered' or 'area'"),
        ('[camera]\ncti = "gone.cti"', "gone.cti, which does not exist"),
        ('[simulator]\nproduct = "tile"', 'simulator.product: no simulated product is called "tile"'),
        ('[camera]\n[web]\ntls_key = "key"', "web: give both tls_certificate and tls_key"),
        ('[camera]\n[[recipes]]\nname = "a"\nnumber = 1\n[[recipes]]\nname = "b"\nnumber = 1', "two have the number 1"),
        (
            '[camera]\n[[recipes]]\nname = "a"\nfeatures = [["Gain", 2]]\n[[recipes]]\nname = "b"',
            "some recipes set Gain",
        ),
        ("[camera]\n[health]\nlamp_dim = 0.99", "health: lamp_dead must be under lamp_dim"),
        ('[camera]\n[plant]\nurl = "postgresql://me:hunter2@127.0.0.1/plant"', "plant.url: take the password out"),
        ('[camera]\n[plant]\nurl = "postgresql://127.0.0.1/plant"\npassword = "hunter2"', "plant.password is not a"),
        ('[camera]\n[plant]\nurl = "postgresql://127.0.0.1/plant?sslpassword=hunter2"', "take the password out"),
        ('[camera]\n[[plant]]\nurl = "postgresql://me:hunter2@127.0.0.1/plant"', "plant: must be a table"),
        ('[camera]\n[plant]\nurl = ["postgresql://me:hunter2@127.0.0.1/plant"]', "plant.url: the plant database's"),
        ('[camera]\nmode = "area"\n[plc]\ntoken_window_ms = [0, 600]', "plc.token_window_ms can hold a verdict back"),
        ('plant = "postgresql://me:hunter2@127.0.0.1/plant"\n[camera]', "plant: must be a table"),
    ],
)
def test_a_mistake_names_its_file_its_key_and_the_fix_but_no_password(tmp_path, text, message):
    (tmp_path / "line.toml").write_text(START + text)
    with pytest.raises(UserError) as raised:
        load_config(tmp_path / "line.toml")
    assert str(raised.value).startswith(f"{tmp_path / 'line.toml'}: ")
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_the_manual_lists_every_key():
    schema = LineConfig.model_json_schema()
    keys = {key for table in (schema, *schema["$defs"].values()) for key in table["properties"]}
    assert keys <= set(re.findall(r"`\[*(\w+)\]*`", (ROOT / "docs/configuration.md").read_text()))
