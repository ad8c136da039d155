"""A reward term of the city's own."""

from towerforge_reward import Attempt, Term


class Zoning(Term):
    """The share of buildings that stand on lots alone, and on no cell of another."""

    name = "zoning"
    needs = ("program",)

    def value(self, attempt: Attempt) -> float:
        if (level := attempt.candidate.level) is None or level.kit.name != "city":
            return 1
        kinds, free = (
            level.kit.objects,
            {(x, z) for z, row in enumerate(level.terrain) for x, at in enumerate(row) if at == "."},
        )
        lawful = []
        for placed in (placed for placed in level.objects if kinds[placed.kind].statement == "building"):
            columns, rows = kinds[placed.kind].span
            plot = {(placed.x + x, placed.z + z) for x in range(columns) for z in range(rows)}
            lawful.append(plot <= free)
            free -= plot
        return sum(lawful) / len(lawful) if lawful else 1
