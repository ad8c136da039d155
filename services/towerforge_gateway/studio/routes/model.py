"""The route of the Model page that turns a program into something that the browser can show."""

from fastapi import APIRouter, Response

from towerforge.limits import MIN_RENDER_SIDE
from towerforge.media.glb import check_glb
from towerforge_gateway.studio.routes.build import Program
from towerforge_gateway.upstream import Reward

router = APIRouter()


@router.post("/model-glb")
async def model_glb(request: Program, reward: Reward) -> Response:
    """A renderer runs the program. The browser gets only a GLB that needs no other file."""
    (render,) = await reward.render([request.program], size=MIN_RENDER_SIDE, outputs=["glb"])
    check_glb(glb := render.glb or b"")
    return Response(glb, media_type="model/gltf-binary")
