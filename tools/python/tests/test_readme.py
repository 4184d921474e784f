import re
from pathlib import Path


def test_the_readmes_program_prints_the_first_release(tmp_path, monkeypatch, capsys):
    (program,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[3] / "README.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(program, {})
    assert capsys.readouterr().out == "1.6\n"
