"""Has a policy write the model, and assembles the response."""

from towerforge import Client
from towerforge.errors import InputError, ProgramError
from towerforge.media.pictures import encode_png
from towerforge.v1 import trainer_pb2 as pb
from towerforge_trainer.modeling.files import model_files
from towerforge_trainer.modeling.request import Request
from towerforge_trainer.tasks.model.policy import ModelPolicy
from towerforge_trainer.tasks.model.writer import revise_model, write_model
from towerforge_trainer.tasks.registry import Trained


def respond(client: Client, message: pb.WriteModelRequest, trained: Trained) -> pb.WriteModelResponse:
    if not isinstance(trained.policy, ModelPolicy):
        task = trained.task.training.task
        raise InputError(f"the run was trained for the task {task}; this needs training.task=model")
    cutout, name, budget, seed, revision = Request.of(message)
    if revision:
        try:
            written = revise_model(trained.policy, cutout, client, revision, budget=budget, seed=seed)
        except ProgramError as error:
            raise InputError(f"the program to revise: {error}") from None
    else:
        written = write_model(trained.policy, cutout, client, name=name, budget=budget, seed=seed)
    return pb.WriteModelResponse(
        program=written.program,
        similarity=written.similarity,
        renders=written.renders,
        parts=written.parts,
        cutout=encode_png(cutout),
        files=model_files(client, written, cutout) if message.files else {},
    )
