"""The tuned terms against the libraries that define them."""

import functools

import huggingface_hub
import numpy as np
import pytest
import pytorch_msssim
import torch
from PIL import Image
from skimage.measure import block_reduce
from skimage.metrics import structural_similarity

from benchmarks.backbones import backbone_file, reference_lpips
from examples.own_terms import Edges
from tests.support.marks import slow
from tests.support.picture_terms import load, values_of
from tests.support.services import metric, replica
from towerforge.levels import generate_level
from towerforge.limits import MIB
from towerforge.settings.reward import Reward
from towerforge_reward.terms import backbones, perceptual, runtime
from towerforge_reward.terms.batch_runner import BatchRunner, Comparison, Preparation

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.gpu),
]


def textbook_ssim(a, b):
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return structural_similarity(a / 255, b / 255, channel_axis=2, data_range=1, **options)


def textbook_color(a, b):
    gap, levels = a / 255 - b / 255, []
    while True:
        levels.append(np.abs(gap).mean())
        if max(gap.shape[:2]) <= 4:
            return np.mean(levels)
        gap = block_reduce(gap, (2, 2, 1), np.nanmean, cval=np.nan)


def tensor(picture):
    return torch.tensor(picture).permute(2, 0, 1)[None] / 255


@pytest.fixture(scope="module")
def textbook_lpips():
    metric = functools.cache(reference_lpips)
    return lambda *pair, net="alex": metric(net)(*map(tensor, pair), normalize=True).item()


def varied_pictures(client, shape):
    rng = np.random.default_rng(0)
    first, second = (
        render.pixels for render in client.render([generate_level(1), generate_level(2)], size=shape)
    )
    noisy = np.clip(first + rng.normal(0, 12, first.shape), 0, 255).astype(np.uint8)
    flat = [np.full_like(first, value) for value in (0, 254, 255)]
    return [first, second, noisy, rng.integers(0, 256, first.shape, np.uint8), first[..., ::-1].copy(), *flat]


@pytest.mark.parametrize("shape", [(32, 32), *slow((96, 96)), (160, 131)])
def test_the_service_gives_textbook_values_alone_and_in_any_batch(client, textbook_lpips, shape):
    pictures = varied_pictures(client, shape)
    targets = [pictures[0], pictures[3], pictures[-1]]
    batched = client.score_groups([(pictures, target) for target in targets])
    for target, scores in zip(targets, batched, strict=True):
        for candidate, score in zip(pictures, scores, strict=True):
            (alone,) = client.score([candidate], target)
            ssim, lpips = textbook_ssim(candidate, target), textbook_lpips(candidate, target)
            for terms in (alone.terms, score.terms):
                assert terms["ssim"] == pytest.approx(ssim, abs=1e-4)
                assert terms["lpips"] == pytest.approx(lpips, abs=1e-3)
                assert terms["color"] == pytest.approx(textbook_color(candidate, target), abs=1e-5)
            assert alone.reward == pytest.approx(score.reward, abs=1e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("backend", ["tuned", "lpips", "torchmetrics"])
@pytest.mark.parametrize(("name", "net"), [("lpips", "alex"), ("lpips_vgg", "vgg")])
def test_each_backend_gives_the_textbook_s_lpips(client, textbook_lpips, name, net, backend, device):
    files = {"lpips_trunk": backbone_file(), "vgg_trunk": backbone_file("vgg")}
    term = load(name, lpips_backends=[backend], device=device, **files)
    target, *candidates = varied_pictures(client, (48, 40))[:4]
    expected = [textbook_lpips(candidate, target, net=net) for candidate in candidates]
    assert values_of(term, candidates, target, device) == pytest.approx(expected, abs=1e-3)
    assert term.backend.startswith(f"{backend} {net} ")


@pytest.mark.parametrize("device", DEVICES)
def test_half_precision_stays_near_and_says_so(client, trunk, textbook_lpips, device):
    weights = backbones.lpips_backbone("alex", Reward(lpips_trunk=trunk))
    term = perceptual.lpips("tuned", "alex", weights, runtime.Runtime(torch.device(device), half=True))
    target, *candidates = varied_pictures(client, 48)[:4]
    expected = [textbook_lpips(candidate, target) for candidate in candidates]
    assert values_of(term, candidates, target, device) == pytest.approx(expected, abs=2e-3)
    assert term.backend.endswith("float16")


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(32, 32), (128, 128), (200, 131), (512, 384)])
def test_cuda_gives_the_cpu_s_values_in_a_batch_of_several_targets(client, trunk, shape):
    pictures = varied_pictures(client, shape)

    def values(device):
        names = "match", "ssim", "ms_ssim", "color", "lpips"
        terms = [load(name, lpips_trunk=trunk, device=device) for name in names] + [Edges()]
        runner = BatchRunner(torch.device(device))
        targets = runner.run(terms, [Preparation(each, pictures[-1]) for each in pictures[:4]])
        work = [Comparison(each, target) for n, target in enumerate(targets) for each in pictures[n:]]
        new, *rows = runner.run(terms, [Preparation(pictures[5], pictures[2]), *work])
        return np.array([[*row.values()] for row in (*rows, *(each.baseline for each in (*targets, new)))])

    on_cuda = values("cuda")
    np.testing.assert_allclose(on_cuda, values("cpu"), atol=1e-4)
    assert on_cuda[0] == pytest.approx([1, 1, 1, 0, 0, 0], abs=1e-6)


@pytest.mark.gpu
def test_the_service_takes_the_gpu_and_repeats_a_deterministic_score(stack, client):
    target, *candidates = varied_pictures(client, 128)
    alone = [client.score([each], target, deterministic=True)[0].terms for each in candidates]
    assert [score.terms for score in client.score(candidates, target, deterministic=True)] == alone
    assert metric(replica(stack, "reward"), "towerforge_memory_bytes", device="cuda") > 0


@pytest.mark.gpu
def test_a_batch_too_large_for_the_gpu_is_halved(client, trunk):
    term, (target, other, *_) = load("lpips", lpips_trunk=trunk), varied_pictures(client, 512)
    (expected,) = values_of(term, [other], target, "cuda")
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 512 * MIB
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    failures = torch.cuda.memory_stats()["num_ooms"]
    try:
        assert values_of(term, [other] * 128, target, "cuda") == pytest.approx([expected] * 128, abs=1e-4)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures


@pytest.mark.gpu
def test_a_compiled_network_gives_the_same_values_on_cuda(client, trunk, textbook_lpips):
    term, (target, *candidates) = load("lpips", lpips_trunk=trunk, compile=True), varied_pictures(client, 128)
    expected = [textbook_lpips(candidate, target) for candidate in candidates]
    assert values_of(term, candidates, target, "cuda") == pytest.approx(expected, abs=1e-3)
    assert term.backend.endswith("compiled")


@pytest.mark.parametrize(("side", "scales"), [(192, 5), (176, 5), (168, 4)])
def test_ms_ssim_agrees_with_a_library_at_the_scales_that_fit(client, side, scales):
    target, *candidates = varied_pictures(client, side)[:5]
    exponents = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333][:scales])
    options = {"data_range": 1, "weights": list(exponents / exponents.sum())}
    expected = [pytorch_msssim.ms_ssim(tensor(each), tensor(target), **options).item() for each in candidates]
    scores = client.score(candidates, target, terms=["ms_ssim"])
    assert [score.terms["ms_ssim"] for score in scores] == pytest.approx(expected, abs=2e-4)


def test_dino_is_the_cosine_of_the_class_tokens(client):
    import transformers

    files = ["config.json", "preprocessor_config.json", "model.safetensors"]
    *_, weights = (huggingface_hub.hf_hub_download("facebook/dinov2-small", file) for file in files)
    folder, (target, *candidates) = weights.removesuffix(files[-1]), varied_pictures(client, 224)[:4]
    processor, model = (
        transformers.AutoImageProcessor.from_pretrained(folder),
        transformers.AutoModel.from_pretrained(folder),
    )
    images = [Image.fromarray(picture) for picture in (target, *candidates)]
    with torch.no_grad():
        tokens = model(
            **processor(images, do_resize=False, do_center_crop=False, return_tensors="pt")
        ).pooler_output
    expected = torch.cosine_similarity(tokens[1:], tokens[:1]).tolist()
    assert values_of(load("dino", download=False), candidates, target) == pytest.approx(expected, abs=1e-4)
