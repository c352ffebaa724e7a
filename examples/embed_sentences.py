"""One graph from sentences to embeddings: a tokenizer, MiniLM, mean pooling and normalisation.

    python examples/embed_sentences.py "A cat sleeps." "The kitten naps." "Prices rose."
    python examples/embed_sentences.py --save embed.onnx

It prints how similar each sentence is to the first. The saved graph needs no other file.
"""

import argparse

from huggingface_hub import hf_hub_download

import jouleflow as jf

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256  # Where sentence-transformers cuts for this model.


def build() -> jf.Graph:
    graph = jf.Graph()
    sentences = graph.placeholder("sentences", ("batch",), "string")
    tokenizer = hf_hub_download(REPOSITORY, "tokenizer.json")
    ids, mask, types = jf.ops.word_piece(sentences, tokenizer, max_length=MOST_TOKENS)
    (hidden,) = graph.include(
        hf_hub_download(REPOSITORY, "onnx/model.onnx"),
        {"input_ids": ids, "attention_mask": mask, "token_type_ids": types},
        name="minilm",
    )
    weights = mask.astype("float32")[..., None]
    mean = (hidden * weights).sum(1) / weights.sum(1)
    graph.output("embeddings", mean / jf.ops.sqrt((mean * mean).sum(1, keepdims=True)))
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare sentences by their embeddings.")
    parser.add_argument("sentences", nargs="*", default=["A cat sleeps.", "The kitten naps."])
    parser.add_argument("--save", metavar="FILE.onnx", help="also save the graph")
    arguments = parser.parse_args()
    graph = build()
    if arguments.save:
        graph.save(arguments.save)
    embeddings = jf.Session(graph).run({"sentences": arguments.sentences})["embeddings"]
    for sentence, similarity in zip(arguments.sentences, embeddings @ embeddings[0], strict=True):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    main()
