import json
import subprocess
from pathlib import Path

import playwright
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import strategies
from tests.support.services import ROOT
from towerforge import ProgramError
from towerforge.levels import Placement, generate_level, level_from_json, parse_program, print_program

pytestmark = pytest.mark.unit

HEAD = 'import { Level } from "towerforge/kit";\nconst level = new Level({ size: [8, 8] });\n'
CLEAN = f"""{HEAD}level.road([[0, 1], [4, 1]]);
level.tower("mage", [2, 2], {{ color: "blue" }});
export default level;
"""


@given(strategies.routed_levels())
def test_parsing_undoes_printing(level):
    assert parse_program(print_program(level)) == level


def test_statements_mean_what_they_say():
    level = parse_program(
        HEAD + "level.water([2, 1], [1, 0]); level.road([[0, 1], [1, 1], [1, 2]]); level.base([7, 7])"
    )
    assert level.terrain[:3] == (".~~.....", "==~.....", ".=......")
    assert level.objects == (Placement("base", 7, 7),)


def test_a_winding_road_prints_as_one_statement():
    assert all(print_program(generate_level(seed)).count("level.road(") == 1 for seed in range(50))


@pytest.mark.parametrize(
    "written",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"', "'").replace(";", ""),
        CLEAN.replace('"mage"', "`mage`").replace("color", '"color"').replace("]]", "],]"),
        CLEAN.replace("level.road(", "// level.hill([0, 0]);\nlevel./* é */road( // why\n"),
        CLEAN.replace("const level", "export let map")
        .replace("level.", "map.")
        .replace("default level", "{ map }"),
        CLEAN.replace(";\nlevel.", "\n  ."),
        CLEAN.replace('"blue"', '"#3461D9"').replace("[2, 2]", "[2.0, +0x2]").replace("mage", "m\\u0061ge"),
        '"use strict";\n' + CLEAN.partition("\n")[2],
    ],
)
def test_programs_as_people_write_them(written):
    assert parse_program(written) == parse_program(CLEAN)


@pytest.mark.parametrize(
    ("statement", "kind", "message"),
    [
        ('level.tower("canon", [1, 1]);', "invalid", "did you mean 'cannon'"),
        ("level.raod([[1, 1]]);", "invalid", "did you mean 'road'"),
        ('level.prop("tree", [8, 0]);', "invalid", "off the board"),
        ('level.prop("tree", [1.5, 0]);', "invalid", "whole numbers"),
        ('level.tower("mage", [1, 1], { colour: "red" });', "invalid", "did you mean 'color'"),
        ("level.road([[0, 0], [3, 3]]);", "invalid", r"corner such as \[3, 0\]"),
        ("level.road([0, 0], [3, 0]);", "invalid", "write road"),
        ("level.base([1, 1]).spawn([1, 1]);", "invalid", "already holds a base"),
        ('level.palette({ sky: "night" });', "invalid", "#5a9440"),
        ("level.camera({ distance: 1e999 });", "invalid", "from 2 to 500"),
        ("levl.base([1, 1]);", "unsupported", "'levl' is not a level"),
        ("level.base([1,, 1]);", "invalid", "two commas"),
        ("level.base([1, 1];", "syntax", "syntax error"),
        ("level.base([1, 1]", "syntax", r"'\)' is missing"),
        ("level.base([1, 1],\n\n// (", "syntax", r"'\)' is missing"),
        ("level.road([\n  [0, 0],\n  [0, 3],\n]", "syntax", r"'\)' is missing"),
        ("[1, 2].forEach((x) => {\n  level.hill([x, 1]);\n}", "syntax", "syntax error"),
        ('level.prop("tree, [1, 1]);', "syntax", "syntax error"),
        ("for (;;) level.base([1, 1]);", "unsupported", "literal"),
        ("level.base([1, 1 + 1]);", "unsupported", r"'1 \+ 1'"),
        ('import "./other.js";', "unsupported", "literal"),
        (f"level.base({'[' * 2000}{']' * 2000});", "limit", "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_line_and_the_cause(statement, kind, message):
    with pytest.raises(ProgramError, match=message) as caught:
        parse_program(f"{HEAD}level.hill([0, 0]);\n{statement}\nlevel.hill([1, 0]);\n")
    assert (caught.value.line, caught.value.kind) == (4, kind)


@pytest.mark.parametrize(
    ("source", "message"), [("", "makes no level"), (CLEAN + " " * 262_144, "limit")], ids=str.__len__
)
def test_errors_of_a_whole_program(source, message):
    with pytest.raises(ProgramError, match=message):
        parse_program(source)


@given(st.randoms(use_true_random=True))
def test_damaged_programs_raise_nothing_but_program_errors(rng):
    pieces = [
        *"()[]{},.;:'\"`\\-\n\0é\ud800",
        "?.",
        "...",
        "new ",
        "null",
        "/*",
        "1e9",
        "level",
        "export ",
        "9" * 400,
    ]
    outcomes = set()
    for _ in range(40):
        start = rng.randrange(len(CLEAN))
        try:
            parse_program(CLEAN[:start] + rng.choice(pieces) + CLEAN[start + rng.randrange(6) :])
        except ProgramError as error:
            outcomes.add(error.kind)
    assert "syntax" in outcomes


def test_running_a_program_gives_the_level_that_parsing_it_does(tmp_path):
    """The JavaScript kit and the Python parser are twins."""
    sources = [(ROOT / "examples/river-crossing.js").read_text(), CLEAN.replace('"blue"', '"#3461D9"')]
    sources += [print_program(generate_level(side, (side, 38 - side))) for side in range(6, 33)]
    sources += [
        HEAD.replace("[8, 8]", f"[{side}, 12]")
        + f"level.camera({{ azimuth: {side * 15 - 300}, elevation: {side * 3 - 6} }});\n"
        'level.palette({ sky: "#AbC" }).tower("archer", [1, 1]).hill([5, 5], [3, 2]); export default level;'
        for side in range(6, 33)
    ]
    sources += [
        HEAD
        + 'level.palette({ road: "#111" }).theme("snow").start({ lives: 3 }).wave("swarm").base([1, 1]);'
        + "export default level;"
    ]
    kit = (ROOT / "services/towerforge/kit/index.js").as_uri()
    for number, source in enumerate(sources):
        (tmp_path / f"{number}.mjs").write_text(source.replace("towerforge/kit", kit))
    script = f"""
        for (let n = 0; n < {len(sources)}; n++) {{
          const level = (await import(`./${{n}}.mjs`)).default;
          console.log(JSON.stringify([level, level.build().board.children.length]));
        }}"""
    (tmp_path / "main.mjs").write_text(script)
    # Playwright's Node.js is recent on every machine; the system's may be too old for JSON modules.
    node = Path(playwright.__file__).parent / "driver/node"
    printed = subprocess.run(
        [node, "main.mjs"], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    for source, (data, meshes) in zip(sources, map(json.loads, printed.splitlines()), strict=True):
        assert level_from_json(json.dumps(data)) == parse_program(source)
        assert meshes >= 3


@pytest.mark.parametrize(
    "line",
    [
        "level.base([1, 1]);",
        "level.base([1, 1]).spawn([2, 2]);",
        "level.base([1, 1]); level.spawn([2, 2]);",
        "level.base([1, 1]); // level.spawn([2, 2]);",
        "level.base([1, 1]), level.spawn([2, 2]);",
        "level.base([1, 1]); /* ();\nlevel.spawn([2, 2]);\nlevel.x(*/level.hill([3, 3]);",
        "level.base([1, 99]);",
        "level.size({});",
    ],
)
def test_the_quick_way_for_printed_programs_reads_as_the_general_way_does(line):
    def outcome(source):
        try:
            return parse_program(source)
        except ProgramError as error:
            return str(error)

    printed = print_program(generate_level(0).cleared()).replace("export", f"{line}\nexport")
    assert outcome(printed) == outcome(printed + "\n")
