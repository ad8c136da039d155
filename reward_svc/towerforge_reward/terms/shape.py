"""Terms that compare the candidate's visible surface with the target's, whatever their position and scale."""

from collections.abc import Mapping

from towerforge_reward.terms.attempt import Attempt
from towerforge_reward.terms.term import Term


class SurfaceTerm(Term):
    """With one of these, programs and models are rendered with their meshes."""

    needs = ("geometry", "target geometry")


class Shape(SurfaceTerm):
    """The F-score of the two surfaces."""

    name = "shape"
    sets_similarity = True

    def value(self, attempt: Attempt) -> float:
        return attempt._agreement().f_score

    def _details(self, attempt: Attempt) -> Mapping[str, float]:
        agreement = attempt._agreement()
        return {"shape_chamfer": agreement.chamfer, "shape_normals": agreement.normals}


class SurfaceColor(SurfaceTerm):
    """The mean CIE76 distance between the unlit colours of each point and of the other surface's nearest."""

    name = "surface_color"

    def value(self, attempt: Attempt) -> float:
        return attempt._agreement().color_error

    def merit(self, value: float, attempt: Attempt) -> float:
        return attempt._agreement().color
