"""A streaming request and the results received so far, so that a retry asks only for the rest."""

import grpc

from towerforge.client.sent_pictures import SentPictures
from towerforge.rpc import wire
from towerforge.v1.renderer_pb2 import RenderRequest, RenderResponse, RenderResult
from towerforge.v1.reward_pb2 import Score, ScoreRequest, ScoreResponse


class PendingRenders:
    def __init__(self, request: RenderRequest) -> None:
        self.request = request
        self._sent = list(range(len(request.programs) + len(request.models)))
        self._unanswered = set(self._sent)
        self._pieces: list[RenderResult] = []

    def remainder(self) -> RenderRequest | None:
        """What to send after a failure. None if all results have come."""
        self._sent, self._pieces = sorted(self._unanswered), []
        if not self._sent:
            return None
        request, first_model = self.request, len(self.request.programs)
        return RenderRequest(
            programs=[request.programs[index] for index in self._sent if index < first_model],
            models=[request.models[index - first_model] for index in self._sent if index >= first_model],
            options=request.options,
            assets=request.assets,
        )

    def restore_pictures(self, status: grpc.StatusCode) -> bool:
        return False

    def receive(self, reply: RenderResponse) -> list[RenderResult]:
        """The results that the reply completes, with their index in the original request."""
        results = []
        for piece in reply.results:
            self._pieces.append(piece)
            if not piece.continues:
                (result,), self._pieces = wire.joined(self._pieces), []
                result.index = self._sent[result.index]
                self._unanswered.remove(result.index)
                results.append(result)
        return results


class PendingScores:
    """All candidates are sent again, since the terms that apply, and their group, depend on them all."""

    def __init__(self, request: ScoreRequest, sent: SentPictures) -> None:
        self.request = request
        self._removed_pictures = sent.replace_with_digests(request)
        self._final: set[int] = set()
        self._partial: set[int] = set()
        self._fingerprint = request.fingerprint

    def remainder(self) -> ScoreRequest | None:
        """What to send after a failure. None if all scores have come."""
        if len(self._final) == len(self.request.candidates):
            return None
        self.request.answered[:] = sorted(self._final)
        # A server that came back with another reward must not finish the list with that.
        self.request.fingerprint = self._fingerprint
        return self.request

    def restore_pictures(self, status: grpc.StatusCode) -> bool:
        """If the service did not know a digest, puts the pixels back into the request and returns True."""
        if status != grpc.StatusCode.NOT_FOUND or not self._removed_pictures:
            return False
        while self._removed_pictures:
            field, picture = self._removed_pictures.popitem()
            getattr(self.request, field).CopyFrom(picture)
        return True

    def receive(self, reply: ScoreResponse) -> list[Score]:
        """The reply's scores, without those received before."""
        scores = []
        for score in reply.scores:
            seen = self._partial if score.partial else self._final
            if score.index not in seen and score.index not in self._final:
                seen.add(score.index)
                scores.append(score)
                self._fingerprint = self._fingerprint or score.fingerprint.partition("-")[0]
        return scores
