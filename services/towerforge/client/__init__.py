"""Typed clients for rendering and scoring, in a blocking and an asyncio form."""

from towerforge.client.asynchronous import AsyncClient
from towerforge.client.blocking import Client
from towerforge.client.renders import Render, RenderOptions, Statistics, View
from towerforge.client.scores import Score, ScoreOptions
from towerforge.media.gltf import load_model
from towerforge.rpc.arrays import Array
from towerforge.rpc.render_options import Orbit, Pose, Swing

__all__ = [
    "Array",
    "AsyncClient",
    "Client",
    "Orbit",
    "Pose",
    "Render",
    "RenderOptions",
    "Score",
    "ScoreOptions",
    "Statistics",
    "Swing",
    "View",
    "load_model",
]
