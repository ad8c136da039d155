import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.support.services import ROOT
from towerforge.errors import InputError
from towerforge.rpc import wire
from towerforge.v1.picture_pb2 import Picture
from towerforge.v1.trainer_pb2 import WriteModelRequest
from towerforge_trainer.modeling.request import Request

pytestmark = pytest.mark.unit

TOWER = ROOT / "examples/tower.png"


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_picture_that_is_stored_sideways_gives_the_same_cutout(format):
    with Image.open(TOWER) as tower:
        (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
        tower.rotate(90, expand=True).save(file := io.BytesIO(), format, exif=exif)
        pictures = wire.image_message(tower), Picture(data=file.getvalue())
    raw, turned = (Request.of(WriteModelRequest(picture=each)).cutout[..., 3] > 127 for each in pictures)
    assert np.mean(raw != turned) < 0.02


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"budget": 0}, "from 1 to 1,024 renders"),
        ({"budget": 1025}, "from 1 to 1,024 renders"),
        ({"name": "a" * 256}, "at most 255 characters"),
        ({"part": "roof"}, "needs both"),
        ({"revise": " " * 2**19, "part": "roof"}, "larger than the limit"),
        ({}, "not a picture"),
    ],
)
def test_a_bad_request_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        Request.of(WriteModelRequest(**fields))
