"""Teaches SmolLM2-135M to write levels: a supervised warm-up, then GRPO with Towerforge's reward.

    towerforge dataset --count 256 --grid 6x6 --out data
    python examples/trl_grpo.py data/text.jsonl --server HOST:PORT

The sizes suit two CPU cores. They show that the loop works, and are far too small to finish the job.
"""

import argparse

import torch
from datasets import load_dataset
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from towerforge.integrations.trl import Reward

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data")
parser.add_argument("--server", help="the reward service, as `towerforge up` prints it")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--warm-up", type=int, default=40, help="supervised steps")
parser.add_argument("--steps", type=int, default=4, help="GRPO steps")
parser.add_argument("--out", default="runs/trl")
options = parser.parse_args()

# The warm-up teaches the kit, so the system message that explains it can go.
data = load_dataset("json", data_files=options.data, split="train").map(
    lambda row: {"prompt": row["prompt"][1:]}
)
halves = data.train_test_split(0.5, shuffle=False)
on_gpu = torch.cuda.is_available()
shared = {"use_cpu": not on_gpu, "bf16": on_gpu, "gradient_checkpointing": False, "save_strategy": "no"}

warm_up = SFTTrainer(
    options.model,
    SFTConfig(
        options.out, max_steps=options.warm_up, per_device_train_batch_size=2, learning_rate=3e-4, **shared
    ),
    train_dataset=halves["train"].select_columns(["prompt", "completion"]),
)
warm_up.train()

grpo = GRPOTrainer(
    warm_up.model,
    reward_funcs=Reward(options.server),
    args=GRPOConfig(
        options.out,
        max_steps=options.steps,
        per_device_train_batch_size=4,
        num_generations=4,
        max_completion_length=320,
        learning_rate=5e-6,
        logging_steps=1,
        **shared,
    ),
    train_dataset=halves["test"],
    processing_class=warm_up.processing_class,
)
grpo.train()
grpo.save_state()
for entry in grpo.state.log_history[:-1]:
    print(
        f"step {entry['step']}: reward {entry['reward']:+.3f}, spread in its group {entry['reward_std']:.3f}"
    )
