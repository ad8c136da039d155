"""Typed clients for rendering and scoring, in a blocking and an asyncio form."""

from towerforge.client.asynchronous import AsyncClient
from towerforge.client.blocking import Client
from towerforge.client.renders import Render, RenderOptions, Statistics, View
from towerforge.client.values import Score
from towerforge.look import Orbit, Pose

__all__ = ["AsyncClient", "Client", "Orbit", "Pose", "Render", "RenderOptions", "Score", "Statistics", "View"]
