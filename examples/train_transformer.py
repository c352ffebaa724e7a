"""Teach a tiny GPT-2 from Transformers to count, then let it generate. Nothing is downloaded.

jouleflow run examples/train_transformer.py
"""

import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForCausalLM, GPT2Config, get_linear_schedule_with_warmup, set_seed

EPOCHS = 10
BATCH_SIZE = 8
NUMBERS = 64
LENGTH = 16


def main() -> None:
    set_seed(0)
    sequences = (torch.arange(NUMBERS)[:, None] + torch.arange(LENGTH)) % NUMBERS
    loader = DataLoader(sequences, batch_size=BATCH_SIZE, shuffle=True)

    config = GPT2Config(
        vocab_size=NUMBERS,
        n_positions=LENGTH,
        n_embd=64,
        n_layer=2,
        n_head=2,
        bos_token_id=None,
        eos_token_id=None,
    )
    model = AutoModelForCausalLM.from_config(config)
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    schedule = get_linear_schedule_with_warmup(optimizer, 5, EPOCHS * len(loader))
    for _ in range(EPOCHS):
        for batch in loader:
            loss = model(input_ids=batch, labels=batch).loss
            loss.backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()

    model.eval()
    prompts = sequences[:, :4]
    generated = model.generate(prompts, attention_mask=torch.ones_like(prompts), max_length=LENGTH)
    print(f"last loss: {loss.item()}")
    print(f"accuracy: {(generated == sequences)[:, 4:].float().mean().item():.3f}")


if __name__ == "__main__":
    main()
