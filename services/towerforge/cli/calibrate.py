"""`towerforge calibrate`."""

import dataclasses
from typing import Annotated

import typer

from towerforge.cli.arguments import options
from towerforge.cli.terminal import output
from towerforge.errors import InputError


def calibrate(
    *,
    name: Annotated[
        str | None, typer.Option(help="The new preset's. Default: calibrated-1, -2 and so on.")
    ] = None,
    terms: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Default: the service's own, with color, ms_ssim, playable and ssim."
        ),
    ] = None,
    rater: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only their ratings; may be repeated.")
    ] = None,
    shared: options.Shared,
) -> None:
    """Fit the reward's weights to the ratings, and save them as a preset."""
    from towerforge.cli.setup import services
    from towerforge.feedback import calibration
    from towerforge.feedback.preferences import preferences_in
    from towerforge.feedback.store import RatingStore
    from towerforge.settings.presets import Presets

    settings = shared.resolve(same_weights=True).settings
    presets = Presets(settings.data_dir)
    if name is not None:
        presets.check_free(name)
    ratings = [each for each in RatingStore(settings.data_dir).all() if not rater or each.rater in rater]
    calibration.check_enough(preferences_in(ratings))
    with services.client_for(settings, services.SCORING) as client:
        with output.messages.status(f"Fitting {len(ratings):,} ratings"):
            found = calibration.calibrate(client, ratings, (terms or "").replace(",", " ").split())
        name = found.save(presets, name)
        try:
            client.weights(name)
        except InputError:
            output.warn(f"the reward service has another data_dir; copy {presets.path(name)} there")

    if found.left_out:
        output.warn(f"ratings left out, as their target gives no picture: {found.left_out:,}")
    if found.agreement_after <= found.agreement_before:
        output.warn("the new weights agree no better than the old; more ratings may help")
    if shared.as_json:
        output.print_json({"preset": name, "file": str(presets.path(name)), **dataclasses.asdict(found)})
        return
    both = (found.earlier_weights, found.weights)
    rows = [[term, *(f"{own.get(term, 0):g}" for own in both)] for term in sorted({*both[0], *both[1]})]
    agreements = (f"{share:.1%}" for share in (found.agreement_before, found.agreement_after))
    output.print_table(
        ("", "before", "after"), [*rows, [f"agreement on {found.preferences:,} held out", *agreements]]
    )
    output.results.print(
        f"\nSaved as the preset {name}. To train with it:\n"
        f"  towerforge train --set training.preset={name} --out DIR\n"
        f"  towerforge runs set RUN training.preset={name}"
    )
