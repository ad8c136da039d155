"""A command that cannot write all of its files leaves the earlier ones as they were, and names the path."""

import errno
import re
import resource
import shutil
from contextlib import contextmanager

import pytest

from tests.support.services import ROOT, towerforge
from towerforge.cli.files import build_folder
from towerforge.feedback.rating import Rating
from towerforge.feedback.store import RatingStore
from towerforge.files.disk import FileSet, append_line

RIVER, FOREST = ROOT / "examples/river-crossing.js", ROOT / "examples/forest-loop.js"


def limit_files(size):
    """Past it, the system fails a write as it does on a full disk: with an error that has no path."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


@contextmanager
def files_limited_to(size):
    before, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    limit_files(size)
    try:
        yield
    finally:
        limit_files(before)


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.unit
def test_a_rebuild_leaves_the_old_folder_or_the_new(tmp_path):
    def build(version, backdrop, page):
        assets = {backdrop: version}
        files = {"level.js": version, "level.json": version, "game.html": page, **assets}
        return build_folder.write(tmp_path, files, assets, {}, (), ())

    build(b"old", "old.jpg", b"old")
    (tmp_path / "level.js").write_bytes(b"edited")
    before = contents(tmp_path)
    with pytest.raises(OSError, match="too large") as failure, files_limited_to(1000):
        build(b"new", "new.jpg", b"new" * 1000)
    assert failure.value.filename == str(tmp_path / "game.html") and contents(tmp_path) == before

    assert build(b"new", "new.jpg", b"new") == [tmp_path / "level.old-1.js"]
    after = {str(path): data for path, data in contents(tmp_path).items() if path.name != "build.json"}
    new = dict.fromkeys(["level.js", "level.json", "game.html", "new.jpg"], b"new")
    assert after == new | {"level.old-1.js": b"edited"}


@pytest.mark.unit
def test_a_rename_that_fails_undoes_those_before_it(tmp_path):
    for name in ("moved", "removed", "replaced"):
        (tmp_path / name).write_text(name)
    before = contents(tmp_path)

    def change():
        with FileSet() as files:
            files.move(tmp_path / "moved", tmp_path / "elsewhere")
            files.remove(tmp_path / "removed")
            for name in ("moved", "replaced", "new/folder/file", "last"):
                files.write(tmp_path / name, "new")
            (tmp_path / "last").mkdir()

    with pytest.raises(IsADirectoryError) as failure:
        change()
    (tmp_path / "last").rmdir()
    assert failure.value.filename == str(tmp_path / "last") and contents(tmp_path) == before


@pytest.mark.unit
def test_a_log_that_cannot_grow_is_named(tmp_path):
    with pytest.raises(OSError, match=r"run\.log") as failure, files_limited_to(10):
        append_line(tmp_path / "run.log", "a line of more than ten bytes")
    assert failure.value.errno == errno.EFBIG


@pytest.fixture
def check_failure(stack, tmp_path):
    def check(first, second, limit, named):
        """`second` can write no file of more than `limit` bytes. Returns what it changed."""
        server = [] if first[0] == "runs" else ["--server", stack.address_of("reward")]
        towerforge(*first, *server, cwd=tmp_path, check=True)
        before = contents(tmp_path)
        failed = towerforge(*second, *server, cwd=tmp_path, preexec_fn=lambda: limit_files(limit))
        assert failed.returncode == 1 and re.search(rf"error: {named}: File too large", failed.stderr)
        return {str(path) for path, _ in contents(tmp_path).items() ^ before.items()}

    return check


RENDER = ["render", RIVER, "--out=out", "--outputs=depth"]
GENERATE = ["generate", "--out=out", "--grid=6"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "limit", "named"),
    [
        ([*RENDER, "--size=32"], [*RENDER, "--size=64"], 16_000, r"out/river-crossing\.depth\.npy"),
        ([*GENERATE, "--count=1"], [*GENERATE, "--count=2"], 8000, r"out/contact-sheet\.png"),
        (["export", RIVER, "--out=a.tmj"], ["export", FOREST, "--out=a.tmj"], 1000, r"a\S+"),
        (["balance", RIVER, "--out=a.tmx"], ["balance", FOREST, "--out=a.tmx"], 1000, r"a\S+"),
        (["playtest", RIVER, "--out=out"], ["playtest", FOREST, "--out=out"], 1000, r"out/heat-map\.png"),
    ],
    ids=["render", "generate", "export", "balance", "playtest"],
)
def test_a_command_changes_nothing(check_failure, first, second, limit, named):
    assert check_failure(first, second, limit, named) == set()


@pytest.mark.slow
def test_a_dataset_keeps_its_tables_and_its_whole_samples(check_failure):
    command = ["dataset", "--out=out", "--grid=6", "--size=32"]
    changed = check_failure([*command, "--count=1"], [*command, "--count=2"], 5000, r"out/(text|vision)\.\w+")
    assert changed == {f"out/samples/000001{name}" for name in ("", "/level.js", "/level.png", "/level.txt")}


@pytest.mark.slow
def test_a_fetched_run_is_not_mixed_with_its_earlier_copy(check_failure, stack, tmp_path):
    run = shutil.copytree(next((ROOT / "tests/released").rglob("run.json")).parent, stack.runs / "fetched")
    (run / "a.txt").write_text("small")
    (run / "z.txt").write_text("large" * 1000)
    command = ["runs", "fetch", "--trainer", stack.address_of("trainer"), "--out=out", "fetched"]
    try:
        assert not check_failure([*command, "run.json"], [*command, "a.txt", "z.txt"], 1000, r"out/z\.txt")
    finally:
        shutil.rmtree(run)


@pytest.mark.slow
def test_a_skin_stays_with_its_pictures(stack, tmp_path):
    (tmp_path / "box.js").write_text("scene.add(new THREE.Mesh(new THREE.BoxGeometry()));")
    for name in ("box.skin", "box.skin.gif"):
        (tmp_path / name).write_text("old")
    # A limit on size would stop the fit itself, whose scratch files are larger than its results.
    (tmp_path / "box.skin.png").mkdir()
    before = contents(tmp_path)
    quick = ["--size=32", "--resolution=16", "--steps=20", "--server", stack.address_of("reward")]
    failed = towerforge("skin", "fit", "box.js", "--out=box.skin", *quick, cwd=tmp_path)
    assert "error: box.skin.png: Is a directory" in failed.stderr and contents(tmp_path) == before


@pytest.mark.slow
def test_an_export_of_ratings_stays_whole(check_failure, tmp_path):
    RatingStore(tmp_path).add([Rating(id="1", rater="one", first="a" * 2000, stars=3)])
    command = ["rate", "--export=all.csv", f"--set=data_dir={tmp_path}"]
    assert not check_failure(command, command, 1000, r"all\.csv")


@pytest.mark.unit
@pytest.mark.parametrize(("reproducible", "synced"), [(False, 2), (True, 1)])
def test_only_a_new_reproducible_file_is_not_synced(tmp_path, monkeypatch, reproducible, synced):
    calls = []
    monkeypatch.setattr("os.fsync", calls.append)
    for content in ("new", "replacing"):
        with FileSet(reproducible) as files:
            files.write(tmp_path / "render.png", content)
    assert len(calls) == synced and (tmp_path / "render.png").read_text() == "replacing"
