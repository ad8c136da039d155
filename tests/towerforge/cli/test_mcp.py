"""`towerforge mcp`, through the SDK's own client."""

import base64
import json
import os
import shutil
import sys

from mcp import Client, StdioServerParameters

from tests.support.freeform import BOX, BROKEN, WIDER_BOX, folder_of
from tests.support.services import ROOT
from towerforge.media.pictures import decode


async def test_an_agent_lists_and_calls_the_tools(stack, tmp_path):
    folder = folder_of(tmp_path / "work", {"box.js": BOX, ".env": "KEY=1", "../outside.js": BOX})
    (folder / "link.js").symlink_to(tmp_path / "outside.js")
    shutil.copy(ROOT / "examples/sketch.jpg", folder)
    arguments = ["-m", "towerforge", "mcp", "--folder", str(folder), "--server", stack.address_of("reward")]

    async with Client(
        StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    ) as agent:

        async def call(tool, **arguments):
            reply = await agent.call_tool(tool, arguments)
            assert not reply.is_error, reply.content
            pictures = [decode(base64.b64decode(part.data)) for part in reply.content if part.type == "image"]
            return json.loads(reply.content[0].text), pictures

        tools = (await agent.list_tools()).tools
        assert [tool.name for tool in tools] == ["render", "score", "playtest", "build"]

        drawn, views = await call("render", file="box.js", size=64, azimuths=[90])
        assert (drawn["triangles"], [view.shape for view in views]) == (12, [(64, 64, 3)] * 2)
        failed, views = await call("render", code=BROKEN)
        assert (failed["error"]["line"], "starting" in failed["console"][0], views) == (2, True, [])
        scored, (target, answer) = await call("score", code=WIDER_BOX, target="box.js")
        assert 0.3 < scored["reward"] < 1 and target.shape == answer.shape and (target != answer).any()
        built, (comparison,) = await call("build", picture="sketch.jpg")
        assert (built["kind"], built["folder"]) == ("sketch", str(folder / "out/sketch")) and comparison.std()
        played, (heat_map,) = await call("playtest", file="out/sketch/level.js")
        assert played["playable"] and played["difficulty"] == built["difficulty"] and heat_map.std()
        assert not (await call("playtest", code="new Level()"))[0]["playable"]

        for tool, arguments, cause in [
            *(
                ("render", {"file": path}, "hidden, or outside")
                for path in (".env", "../outside.js", "link.js", "\0")
            ),
            ("build", {"picture": "sketch.jpg", "out": str(tmp_path)}, "hidden, or outside"),
            ("render", {"code": BOX, "assets": ["."]}, "hidden, or outside"),
            ("render", {}, "either `code` or `file`"),
            ("score", {"code": BOX, "target": "absent.png"}, "No such file"),
        ]:
            reply = await agent.call_tool(tool, arguments)
            assert reply.is_error and cause in reply.content[0].text
