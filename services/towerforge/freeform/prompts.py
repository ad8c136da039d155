"""What a model is told: the instructions, the request, and the feedback on an answer."""

from towerforge.client import Score
from towerforge.errors import ProgramError
from towerforge.files.text import with_newlines

INSTRUCTIONS = """\
You write Three.js programs that reproduce a target as closely as possible: its shapes, sizes, colours and
view. Answer with one whole program in a fenced code block. It has no network. Build real geometry, since the
result may also be compared from other sides. Y is up, and sizes are given along X, Y and Z.

For a single object on light grey, add no light and no camera, and end with `export default model;`. It is
then lit and framed like the target, from 35 degrees to the right of +Z and 25 degrees above.

For anything else, add objects and lights to the global `scene`, set `scene.background`, and place the global
`camera`. A whole HTML page works too."""

PICTURE_REQUEST = "Write the program for this picture."

_CONSOLE_LINES = 20
_LINE_CHARACTERS = 300


def text_request(description: str) -> str:
    return f"Write the program for this description. {description}"


def turns_note(turns: int) -> str:
    return f"You have {turns} tries, and get feedback on each. The best one counts."


def feedback(answer: str, score: Score, turns_left: int) -> str:
    lines = [f"Score: {score.reward:.3f}, where 1 is a perfect match."]
    if error := score.error:
        lines.append(f"It failed ({error.kind}): {error}")
        if text := failing_line(answer, error):
            lines.append(f"That line is: {text}")
    if score.pasted:
        lines.append("It shows a pasted picture, not a scene, which earns nothing.")
    if score.console:
        lines += ["Console:", *(line[:_LINE_CHARACTERS] for line in score.console[:_CONSOLE_LINES])]
    if (hidden := len(score.console) - _CONSOLE_LINES) > 0:
        lines.append(f"({hidden} more lines)")
    lines.append(
        f"Tries left: {turns_left}. Give the whole program again." if turns_left else "No tries are left."
    )
    return "\n".join(lines)


def failing_line(answer: str, error: ProgramError) -> str:
    """Empty if the error names none."""
    lines = with_newlines(answer).split("\n")
    return lines[error.line - 1].strip()[:_LINE_CHARACTERS] if 0 < error.line <= len(lines) else ""
