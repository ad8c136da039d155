"""Kits of the user's own: the city, and one that adds a model and a skin to the built-in kit."""

import io
import json
import re
import shutil

import numpy as np
import pytest
import trimesh
from PIL import Image

from tests.support.cli import run_cli
from tests.support.services import ROOT, settings_with, towerforge
from tests.support.training import CPU, replay_of, run_in, summary_of, train
from towerforge import Client, InputError, ProgramError
from towerforge.export import rendered
from towerforge.game import balance, generate, playtest
from towerforge.levels import (
    Builder,
    generate_level,
    level_from_json,
    level_to_json,
    load_kit,
    parse_program,
    print_program,
)
from towerforge.levels.kit import KIT
from towerforge.processes.stack import LocalStack
from towerforge.rpc import wire
from towerforge.settings.training import Training
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.inference import Inference
from towerforge_trainer.tasks.level.editor import targets

CITY = ROOT / "examples/city"


@pytest.fixture(scope="module")
def city():
    return load_kit(CITY)


@pytest.fixture(scope="module")
def town(city):
    """A stack on the city kit, whose renderer is never told where that kit's files are."""
    token = "security.renderer_token=known-to-both-stacks"
    with (
        LocalStack(settings_with(f"kit={CITY}", token), ["redis", "reward"]) as stack,
        LocalStack(settings_with(f"redis.url={stack.address_of('redis')}", token), ["renderer"]),
        Client(stack.address_of("reward")) as stack.client,
    ):
        yield stack


@pytest.fixture
def copied(tmp_path):
    """The city's folder, and a function that loads it after a change to its description."""
    shutil.copytree(CITY, tmp_path / "kit")

    def load(change):
        data = json.loads((CITY / "kit.json").read_text()) | {"name": "copy"}
        change(data)
        (tmp_path / "kit/kit.json").write_text(json.dumps(data))
        return load_kit(tmp_path / "kit")

    return tmp_path / "kit", load


@pytest.mark.unit
@pytest.mark.parametrize("size", [(6, 6), (9, 9), (32, 7)])
def test_levels_of_a_kit_convert_without_loss(city, size):
    for seed in range(8):
        level = generate_level(seed, size, kit=city)
        assert parse_program(print_program(level)) == level == level_from_json(level_to_json(level))
    assert 'kit: "city"' in print_program(level) and "gold" not in level_to_json(level)


@pytest.mark.unit
@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ('new Level({ kit: "citty" })', r"unknown kit 'citty' \(did you mean 'city'\?\).*the setting `kit`"),
        (
            'new Level({ kit: "city" }).fountian([1, 1])',
            r"unknown statement 'fountian' \(did you mean 'fountain'",
        ),
        ('new Level({ kit: "city" }).wave("grunt")', "unknown statement 'wave'"),
        (
            'new Level({ kit: "city" }).building("office", [1, 1], { height: 9 })',
            "height must be a whole number from 1 to 4",
        ),
    ],
)
def test_a_wrong_name_in_a_program_is_named(city, statements, message):
    with pytest.raises(ProgramError, match=message):
        parse_program(statements)


@pytest.mark.unit
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda kit: kit["objects"]["fountain"].update(model="fountian.glb"),
            r"objects.fountain.model: .*did you mean 'fountain.glb'",
        ),
        (
            lambda kit: kit["objects"]["fountain"].update(model="../kit/fountain.glb"),
            "inside the kit's folder",
        ),
        (lambda kit: kit["objects"]["fountain"].update(model="blocks.py"), "not a GLB or glTF model"),
        (lambda kit: kit.update(skins={"worn": "fountain.glb"}), "skins.worn: fountain.glb: not a skin"),
        (
            lambda kit: kit["objects"]["house"].update(attributes=["wals"]),
            "objects.house: unknown attribute 'wals'",
        ),
        (lambda kit: kit["objects"]["tree"].update(spam=[2, 2]), "objects.tree.spam: is not a field"),
        (lambda kit: kit["objects"]["tree"].update(statement="camera"), "camera is already taken"),
        (
            lambda kit: kit["attributes"]["walls"].update(sand="red"),
            "attributes.walls.sand: a colour is written",
        ),
        (lambda kit: kit["palette"].pop("park"), "needs a colour for park"),
        (lambda kit: kit.update(name="tower-defense"), "the built-in kit's"),
        (lambda kit: kit.update(towers={}), 'has a game, and so "towers"'),
        (lambda kit: kit.update(format=2), "reads the number 1"),
        (lambda kit: kit.update(extends="tower-defense"), 'keeps its "palette"'),
    ],
)
def test_a_bad_kit_is_named(copied, change, message):
    with pytest.raises(InputError, match=f"kit.json: .*{message}"):
        copied[1](change)


@pytest.mark.unit
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"towers": {"archr": {"model": "a.glb"}}},
            "towers.archr .did you mean 'archer'.*a new kind needs cost",
        ),
        (
            {"enemies": {"archer": {"model": "a.glb"}}},
            "enemies.archer: a new kind needs health, speed, bounty",
        ),
        ({"enemies": {"grunt": {"model": "a.glb"}}}, "enemies.grunt.model: a.glb: unknown file"),
        ({"towers": {"mage": {"model": "a.glb", "price": 1}}}, "towers.mage.price: is not a field"),
        ({"objects": {"mage": {"model": "a.glb"}}}, 'give its model under "towers"'),
    ],
)
def test_a_bad_tower_or_enemy_is_named(tmp_path, fields, message):
    (tmp_path / "kit.json").write_text(
        json.dumps({"format": 1, "name": "siege", "extends": "tower-defense", **fields})
    )
    with pytest.raises(InputError, match=message):
        load_kit(tmp_path)


@pytest.mark.unit
def test_a_kits_code_runs_only_when_it_is_needed(copied):
    folder, load = copied
    (folder / "blocks.py").write_text("raise SystemError('broken')")
    kit = load(lambda _: None)
    with pytest.raises(InputError, match=r"cannot load blocks\.py:generate.*broken"):
        generate_level(0, kit=kit)


@pytest.mark.unit
def test_a_generator_is_ordinary_python_and_training_keeps_what_the_agent_can_write(copied):
    folder, load = copied
    (folder / "city_helper.py").write_text("import numpy\nCELL = numpy.array([1, 2])")
    (folder / "blocks.py").write_text(
        "import city_helper\ndef generate(level, rng): level.tree(city_helper.CELL).palette(sky='#ffffff')"
    )
    kit = load(lambda _: None)
    assert dict(generate_level(0, kit=kit).palette)["sky"] == "#ffffff"
    assert targets.of_split(Training(), "held-out", 1, kit) == [Builder((12, 12), kit).tree((1, 2)).build()]


def test_the_kit_reaches_a_renderer_by_its_hash_and_draws_alike_in_every_lane(city, town):
    level = Builder((8, 8), city)
    level.building("office", (1, 1), height=3, walls="glass")
    level.fountain((5, 5))
    source = print_program(level.build())
    built = source.replace("export default level;", "export default level.build();")
    literal, run, snippet = town.client.render(
        [source, source + "for (;false;);", built], size=96, quality="fast"
    )
    assert run.level == level.build()
    assert np.array_equal(literal.pixels, run.pixels) and np.array_equal(literal.pixels, snippet.pixels)

    (render,) = town.client.render([source], size=64, outputs=["glb"])
    scene = trimesh.load(io.BytesIO(render.glb), file_type="glb")
    boxes = {}
    for node in scene.graph.nodes_geometry:
        matrix, geometry = scene.graph[node]
        boxes[node] = scene.geometry[geometry].copy().apply_transform(matrix).bounds
    assert boxes.pop("office_1_1") == pytest.approx(
        np.array([[-2.85, 0, -2.85], [-1.15, 1.03, -1.15]]), abs=0.01
    )
    del boxes["terrain"]
    low, high = np.min(list(boxes.values()), axis=(0, 1)), np.max(list(boxes.values()), axis=(0, 1))
    assert ((low + high)[::2] / 2, low[1], (high - low).max()) == (
        pytest.approx([1.5, 1.5], abs=0.01),
        pytest.approx(0, abs=0.01),
        pytest.approx(0.92, abs=0.01),
    )


def test_the_kits_own_term_counts(city, town):
    level = Builder((8, 8), city)
    level.building("office", (1, 1))
    level.building("house", (2, 2))
    (score,) = town.client.score([level.build()], level.build(), hidden_views=0)
    assert score.terms["zoning"] == 0.5 and 0.9 < score.reward < 1


@pytest.mark.slow
def test_a_run_trains_and_builds_on_the_kit_and_on_no_other(city, town, copied, tmp_path):
    # A batch of 8 has a retry, and at this learning rate the agent stays untrained.
    rl = ("training.rl.batch_size=8", "training.rl.learning_rate=1e-9", "training.episode_steps=1")
    with replay_of(town) as store:
        train(run_in(tmp_path / "run", f"kit={CITY}", "training.warm_start.steps=2", *rl), town.client, store)
    assert summary_of(tmp_path / "run")["reward_weights"]["zoning"] == 0.05
    picture = town.client.render([generate_level(0, (6, 6), kit=city)], size=48)[0].pixels
    # With more renders, the search alone could come close.
    request = pb.BuildLevelRequest(run="run", picture=wire.picture_message(picture), budget=2)

    def build(*changes):
        return Inference(settings_with(f"trainer.runs_dir={tmp_path}", *changes), town.client, CPU).build(
            request
        )

    built = build(f"kit={CITY}")
    assert parse_program(built.program).kit == city
    assert built.kind == pb.PICTURE_KIND_OTHER and "may need more training" in built.warnings[0]
    with pytest.raises(InputError, match="trained for the kit city, not tower-defense; give its file"):
        build()
    folder, load = copied
    try:
        load(lambda kit: kit.update(name="city") or kit["attributes"]["height"].update(to=5))
        with pytest.raises(InputError, match="other terrain, objects or attributes"):
            build(f"kit={folder}")
    finally:
        load_kit(CITY)


def test_generate_and_export_work_on_the_kit(town, tmp_path):
    options = ["--set", f"kit={CITY}", "--server", town.address_of("reward")]
    run_cli("generate", "--count=2", "--grid=16", "--out", tmp_path, *options)
    assert "office_count" in (tmp_path / "levels.csv").read_text()
    level = tmp_path / "with a fountain.js"
    level.write_text('export default new Level({ size: [6, 6], kit: "city" }).fountain([2, 2]);')
    run_cli("export", level, "--out", tmp_path / "scene.js", *options)
    files = {"fountain.glb": (tmp_path / "fountain.glb").read_bytes()}
    exported, own = town.client.render(
        [(tmp_path / "scene.js").read_text(), level.read_text()], size=64, assets=files
    )
    assert np.array_equal(exported.pixels, own.pixels)
    refused = run_cli("export", level, "--out", tmp_path / "game.html", *options, status=2)
    assert "the kit city has no game" in refused.stderr


def test_a_kit_can_add_a_model_and_a_skin_to_the_game(client, tmp_path):
    shutil.copy(CITY / "fountain.glb", tmp_path / "my well.glb")
    (tmp_path / "ice.skin").write_bytes(KIT.bundle.files[KIT.skins["frost"]])
    (tmp_path / "kit.json").write_text(
        """{ "format": 1, "name": "village", "extends": "tower-defense", // as typed
        "skins": { "ice": "ice.skin" },
        "objects": { "well": { "statement": "prop", "model": "my well.glb" }, } }"""
    )
    made = (generate_level(seed, (8, 8), skins=True, kit=load_kit(tmp_path)) for seed in range(200))
    level = next(
        found for found in made if "ice" in found.skins and "well" in {o.kind for o in found.objects}
    )
    (plain,) = generate(1, size=(18, 18))
    with_wells = next(generate(1, size=(18, 18), kit=level.kit)).level
    assert (
        "well" in {o.kind for o in with_wells.objects} and playtest(with_wells).difficulty == plain.difficulty
    )
    assert playtest(balance(level, 0.5).level).playable
    scene = trimesh.load(io.BytesIO(rendered.model(client, level)), file_type="glb")
    assert any(
        re.match(r"well_\d+_\d+", node) and scene.graph.transforms.children[node]
        for node in scene.graph.nodes
    )


def test_an_app_loads_a_kit_by_its_address(client):
    files = {
        "town/kit.json": (CITY / "kit.json").read_bytes(),
        "town/fountain.glb": (CITY / "fountain.glb").read_bytes(),
    }
    app = """import { Level, loadKit } from "towerforge/kit";
        await loadKit("town/kit.json");
        export default new Level({ size: [6, 6], kit: "city" }).fountain([2, 2]).build();"""
    assert (client.render([app], size=96, assets=files)[0].pixels[..., 2] > 200).any(), "water"


def test_a_model_keeps_its_texture(tmp_path):
    box = trimesh.creation.box((40, 40, 40))
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.new("RGB", (4, 4), "#ff00ff"), metallicFactor=1
    )
    box.visual = trimesh.visual.TextureVisuals(np.full((len(box.vertices), 2), 0.5), material)
    (tmp_path / "crate.glb").write_bytes(trimesh.Scene(box).export(file_type="glb", include_normals=True))
    crate = {"crate": {"statement": "prop", "model": "crate.glb"}}
    (tmp_path / "kit.json").write_text(
        json.dumps({"format": 1, "name": "port", "extends": "tower-defense", "objects": crate})
    )
    (tmp_path / "a.js").write_text('new Level({ size: [6, 6], kit: "port" }).prop("crate", [2, 2]);')
    result = towerforge(
        "render", tmp_path / "a.js", "--set", f"kit={tmp_path}", "--size=96", "--out", tmp_path
    )
    assert result.returncode == 0, result.stderr
    red, green, blue = np.moveaxis(np.asarray(Image.open(tmp_path / "a.png")), -1, 0)
    assert 50 < ((red > 150) & (green < 90) & (blue > 150)).sum() < 400


def test_no_service_knows_of_the_city():
    packages = ("services", "renderer_svc", "reward_svc", "trainer", "orchestrator")
    files = [
        file
        for folder in packages
        for suffix in ("py", "js")
        for file in (ROOT / folder).rglob(f"*.{suffix}")
    ]
    own = [file for file in files if not {"vendor", "libraries"} & set(file.parts) or file.suffix == ".py"]
    assert len(own) > 200
    assert [file for file in own if re.search(r"\b(city|office|fountain|zoning)\b", file.read_text())] == []
