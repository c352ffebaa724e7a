import sys

import slow_data
import torch
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments


class Sentences(torch.utils.data.Dataset):
    def __init__(self, count):
        self.tokens = torch.randint(1000, (count, 64))

    def __len__(self):
        return len(self.tokens)

    def __getitem__(self, index):
        slow_data.decode()
        return {"input_ids": self.tokens[index], "labels": index % 2}


config = BertConfig(
    vocab_size=1000,
    hidden_size=128,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=512,
)
arguments = TrainingArguments(
    "out",
    num_train_epochs=2,
    per_device_train_batch_size=16,
    gradient_accumulation_steps=2,
    eval_strategy="steps",
    eval_steps=5,
    save_strategy="epoch",
    report_to="none",
    use_cpu=True,
)
model = BertForSequenceClassification(config)
trainer = Trainer(model, arguments, train_dataset=Sentences(250), eval_dataset=Sentences(32))
trainer.train(resume_from_checkpoint=sys.argv[1] if sys.argv[1:] else None)
