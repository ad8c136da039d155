import json

from py_mini_racer import MiniRacer

from towerforge.linker import Linker


def test_every_name_of_a_destructuring_export_can_be_imported(tmp_path):
    (tmp_path / "values.js").write_text(
        "export const [a, [b], c = 3, ...d] = [1, [2], undefined, 4], { e, key: f = 0 } = { e: 5, key: 6 };"
    )
    (tmp_path / "main.js").write_text('export * from "./values.js";')
    with MiniRacer() as engine:
        exported = json.loads(engine.eval(f"JSON.stringify({Linker().expression(tmp_path / 'main.js')})"))
    assert exported == {"a": 1, "b": 2, "c": 3, "d": [4], "e": 5, "f": 6}
