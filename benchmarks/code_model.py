"""Whether GRPO under TRL improves a small language model on held-out free-form tasks.

The model gets a supervised start on some generated objects, and then GRPO on others, whose programs it never
sees. `towerforge bench` compares its held-out answers before and after. Finished phases are kept.
"""

import argparse
import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset, disable_progress_bars
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from benchmarks.services import rendering_stack
from towerforge.integrations.trl import Reward

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_TOKENS = 224
# The upper half of the layers, so that the backward pass stops there.
LORA = partial(
    LoraConfig, r=32, lora_alpha=64, target_modules=r".*layers\.(1[5-9]|2\d)\..*_proj", task_type="CAUSAL_LM"
)
SUPERVISED_BATCH = 4
GROUP, GROUPS_IN_A_STEP = 4, 4
DECODING: dict[str, dict[str, Any]] = {
    "greedy": {"do_sample": False},
    "sampled": {"do_sample": True, "temperature": 1.0, "top_k": 0},
}
TRAINING: dict[str, Any] = {
    "use_cpu": not torch.cuda.is_available(),
    "bf16": True,
    "gradient_checkpointing": False,
    "save_strategy": "no",
    "disable_tqdm": True,
    "logging_steps": 5,
    "warmup_steps": 5,
}


def towerforge(*arguments: object) -> str:
    command = [sys.executable, "-m", "towerforge", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def rows_of(table: Path) -> Dataset:
    """Every token costs time. The supervised start teaches the conventions, and names draw nothing."""

    def shortened(row: dict[str, Any]) -> dict[str, Any]:
        (answer,) = row["completion"]
        code = re.sub(r"(?m)^(import .*|\s*\w+\.name = .*|)\n", "", answer["content"])
        prompt = [{"role": "system", "content": "Three.js"}, row["prompt"][1]]
        return {"prompt": prompt, "completion": [answer | {"content": code}]}

    return Dataset.from_json(str(table)).map(shortened)


def load(name: str | Path) -> Any:
    return AutoModelForCausalLM.from_pretrained(name, dtype="bfloat16", device_map="auto")


def train(trainer: Any, out: Path) -> None:
    trainer.train()
    trainer.save_state()
    trainer.processing_class.save_pretrained(out)
    trainer.model.merge_and_unload().save_pretrained(out)


def supervise(rows: Dataset, out: Path) -> None:
    config = SFTConfig(
        str(out),
        num_train_epochs=1,
        per_device_train_batch_size=SUPERVISED_BATCH,
        learning_rate=1e-3,
        **TRAINING,
    )
    pairs = rows.select_columns(["prompt", "completion"])
    train(SFTTrainer(load(MODEL), config, train_dataset=pairs, peft_config=LORA()), out)


def reinforce(start: Path, rows: Dataset, steps: int, address: str, out: Path) -> None:
    config = GRPOConfig(
        str(out),
        max_steps=steps,
        per_device_train_batch_size=GROUP,
        gradient_accumulation_steps=GROUPS_IN_A_STEP,
        num_generations=GROUP,
        max_completion_length=MAX_TOKENS,
        learning_rate=1e-4,
        **TRAINING,
    )
    reward, prompts = Reward(address, preset="fast"), rows.select_columns(["prompt", "target"])
    train(GRPOTrainer(load(start), reward, config, train_dataset=prompts, peft_config=LORA()), out)


def write_answers(folder: Path, rows: Dataset, decoding: str, out: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
    model = load(folder)
    set_seed(0)
    answers: dict[str, str] = {}
    for batch in rows.sort("name").iter(50):
        prompts = tokenizer.apply_chat_template(
            batch["prompt"], add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(model.device)
        tokens = model.generate(**prompts, max_new_tokens=MAX_TOKENS, use_cache=True, **DECODING[decoding])
        texts = tokenizer.batch_decode(tokens[:, prompts["input_ids"].shape[1] :], skip_special_tokens=True)
        answers |= dict(zip(batch["name"], texts, strict=True))
    out.mkdir()
    for name, text in answers.items():
        (out / f"{name}.md").write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/code-model"))
    parser.add_argument("--supervised-steps", type=int, default=100)
    parser.add_argument("--steps", type=int, default=60, help="of GRPO")
    options = parser.parse_args()
    out, data, taught = options.out, options.out / "data", options.supervised_steps * SUPERVISED_BATCH
    disable_progress_bars()

    with rendering_stack() as (stack, _):
        address = stack.address_of("reward")
        server = "--server", address
        made = towerforge(
            "dataset", "--kind=objects", "--grades=1", "--count=2000", "--json", "--out", data, *server
        )
        # Most one-part objects are boxes that differ little, which would take up most of the steps.
        repeats = {name for group in json.loads(made)["near_duplicates"] for name in group[3:]}
        rows = (
            rows_of(data / "train-text.jsonl").filter(lambda row: row["name"] not in repeats).shuffle(seed=0)
        )
        test = rows_of(data / "test-text.jsonl")
        print(f"{taught} tasks for the supervised start, {len(rows) - taught} for GRPO, {len(test)} held out")
        if not (out / "supervised/model.safetensors").exists():
            supervise(rows.take(taught), out / "supervised")
        if not (out / "grpo/model.safetensors").exists():
            reinforce(out / "supervised", rows.skip(taught), options.steps, address, out / "grpo")
        for decoding in DECODING:
            folders = {phase: out / f"{phase}-{decoding}" for phase in ("supervised", "grpo")}
            for phase, folder in folders.items():
                if not folder.exists():
                    write_answers(out / phase, test, decoding, folder)
            report = "--preset=fast", "--out", out / decoding
            print(towerforge("bench", data / "test", *folders.values(), *report, *server))


if __name__ == "__main__":
    main()
