"""`fit VIEWS OUT RESOLUTION STEPS` or `isolate VIEWS OUT LEARNED`, as `towerforge.skins.fitter` starts them.

It answers in lines of JSON.
"""

import json
import sys
from pathlib import Path

from towerforge import InputError
from towerforge.files.disk import write_atomically
from towerforge.settings import load_settings
from towerforge.skins import views
from towerforge_trainer.skins.fitting import fit
from towerforge_trainer.skins.isolation import object_masks
from towerforge_trainer.training import hardware


def emit(**fields: object) -> None:
    print(json.dumps(fields), file=sys.stderr, flush=True)


job, given, out, *numbers = sys.argv[1:]
try:
    device, loaded = hardware.prepare(load_settings().trainer), views.load(Path(given))
    if job == "isolate":
        masks = object_masks(loaded, int(numbers[0]), device, lambda done: emit(done=done, note=""))
        pairs = zip(loaded, masks, strict=True)
        views.save([view._replace(picture=view.picture * mask[..., None]) for view, mask in pairs], Path(out))
        emit(result=None)
    else:
        resolution, steps = map(int, numbers)
        field = fit(
            loaded,
            resolution,
            steps,
            device,
            lambda step, psnr: emit(done=step / steps, note=f"{psnr:.1f} dB"),
        )
        write_atomically(Path(out), field.skin().encode())
        emit(result=field.grid.world_to_mesh().tolist())
except InputError as error:
    emit(bad_input=str(error))
