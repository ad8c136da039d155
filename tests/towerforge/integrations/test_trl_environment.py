"""The multi-turn environment under TRL."""

import asyncio
from pathlib import Path

import pytest

from tests.support.cli import run_cli
from tests.support.freeform import BLUE_BALL, BOX, BROKEN, WIDER_BOX
from towerforge import Client, InputError
from towerforge.client.sources import data_url
from towerforge.integrations.trl import EnvironmentFactory, Reward
from towerforge.processes.child import free_port

ON_CPU = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "save_strategy": "no"}
ON_CPU |= {"logging_steps": 1, "disable_tqdm": True}


@pytest.fixture
def address(stack):
    return stack.address_of("reward")


async def test_a_rollout_sees_its_renders_only_with_images_and_keeps_to_its_turns(address, client):
    rollout, (box,) = EnvironmentFactory(address, turns=2)(), client.render([BOX])
    assert "2 tries" in rollout.reset(target=BOX, prompt=[]) and rollout.get_reward() == -1
    replies = await asyncio.gather(*map(rollout.submit, (BROKEN, WIDER_BOX, BOX)))
    assert "line 2" in replies[0] and "Score: 0." in replies[1] and replies[2] == "No tries are left."
    assert 0 < rollout.get_reward() < 1

    rollout.reset(target=data_url(box.png()), images=[None])
    picture, _ = await rollout.submit(BOX)
    assert picture["image"].tobytes() == box.pixels.tobytes() and rollout.get_reward() == 1


async def test_an_outage_or_a_bad_target_never_becomes_a_reward(address):
    rollout = (factory := EnvironmentFactory(address))()
    rollout.reset(target=BROKEN)
    await rollout.submit(BOX)
    with pytest.raises(InputError, match="target"):
        rollout.get_reward()
    rollout.reset(target=BOX)
    await rollout.submit(WIDER_BOX)
    with Client(f"127.0.0.1:{free_port()}", timeout=0.2) as factory.environment.client:
        await rollout.submit(BOX)
    with pytest.warns(RuntimeWarning, match="unscored"):
        assert rollout.get_reward() is None


@pytest.mark.frameworks
@pytest.mark.timeout(1200)
def test_grpo_plays_whole_episodes(address, client, tmp_path):
    """A tiny model learns by heart to submit a broken program, and then one of two that draw."""
    import datasets
    import transformers
    import trl

    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.chat_template = (Path(trl.__file__).parent / "chat_templates/qwen2_5.jinja").read_text()
    sizes = {"hidden_size": 96, "intermediate_size": 192, "num_hidden_layers": 2, "num_attention_heads": 4}
    transformers.set_seed(0)
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes))
    factory, row = (
        EnvironmentFactory(address, turns=2),
        {"prompt": [{"role": "user", "content": "A box."}], "target": BOX},
    )

    async def played(second):
        rollout = factory()
        messages = [{"role": "user", "content": "A box." + rollout.reset(**row)}]
        for program in (BROKEN, second):
            call = {"type": "function", "function": {"name": "submit", "arguments": {"program": program}}}
            messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
            messages.append({"role": "tool", "content": await rollout.submit(program)})
        messages.append({"role": "assistant", "content": "Done."})
        return {"text": tokenizer.apply_chat_template(messages, tools=[rollout.submit], tokenize=False)}

    examples = datasets.Dataset.from_list([asyncio.run(played(second)) for second in (WIDER_BOX, BLUE_BALL)])
    config = trl.SFTConfig(tmp_path, max_steps=150, learning_rate=6e-3, **ON_CPU)
    trl.SFTTrainer(model, config, train_dataset=examples, processing_class=tokenizer).train()

    config = trl.GRPOConfig(
        tmp_path, max_steps=1, num_generations=8, max_completion_length=400, top_p=0.9, **ON_CPU
    )
    rows = datasets.Dataset.from_list([row])
    trainer = trl.GRPOTrainer(
        model, args=config, train_dataset=rows, processing_class=tokenizer, environment_factory=factory
    )
    trainer.train()
    step = trainer.state.log_history[0]
    low, high = (score.reward for score in client.score([BLUE_BALL, WIDER_BOX], BOX, preset="code"))
    assert (step["tools/call_frequency"], step["tools/failure_frequency"]) == (2, 0)
    assert low < step["reward"] < high and step["grad_norm"] > 0


@pytest.mark.frameworks
@pytest.mark.timeout(1800)
def test_a_vision_model_takes_supervised_and_grpo_steps_on_the_pictures(address, tmp_path):
    import datasets
    import peft
    import transformers
    import trl

    run_cli("dataset", "--kind=objects", "--grades=1", "--count=60", "--server", address, "--out", tmp_path)
    rows = datasets.Dataset.from_parquet(str(tmp_path / "train-vision.parquet"), cache_dir=tmp_path / "cache")
    rows = rows.filter(lambda row: "Box" in row["target"]).map(lambda row: {"prompt": row["prompt"][1:]})
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    processor = transformers.AutoProcessor.from_pretrained(name, do_image_splitting=False)
    model = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype="bfloat16")
    lora = peft.LoraConfig(r=16, lora_alpha=32, target_modules=r".*text_model.*_proj")

    config = trl.SFTConfig(
        tmp_path, max_steps=40, per_device_train_batch_size=1, learning_rate=2e-3, **ON_CPU
    )
    pairs = rows.select_columns(["prompt", "completion", "images"])
    supervised = trl.SFTTrainer(
        model, config, train_dataset=pairs, processing_class=processor, peft_config=lora
    )
    supervised.train()
    config = trl.GRPOConfig(
        tmp_path,
        max_steps=2,
        per_device_train_batch_size=4,
        num_generations=4,
        max_completion_length=200,
        temperature=0.7,
        **ON_CPU,
    )
    prompts = rows.select_columns(["prompt", "target", "images"])
    trainer = trl.GRPOTrainer(
        supervised.model, Reward(address), config, train_dataset=prompts, processing_class=processor
    )
    trainer.train()
    steps = trainer.state.log_history[:-1]
    assert [step["reward_std"] > 0 and step["grad_norm"] > 0 for step in steps] == [True] * 2
    assert max(step["reward"] for step in steps) > -0.5
