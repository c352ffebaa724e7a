"""Plans written by hand."""

import json

from jouleflow.plan import Plan, fingerprint


def plan_fields(model, choices=(), **changes):
    """What a plan file holds. `choices` maps names of nodes to precisions."""
    return {
        "format": "jouleflow-plan",
        "version": 1,
        "model_name": "model.onnx",
        "model_fingerprint": fingerprint(model) if model else "",
        "cpu": "Z80",
        "cpu_count": 1,
        "gpu": "",
        "goal": "energy",
        "metric": "relative",
        "max_error": 0.05,
        "error": None,
        "service_error": None,
        "device": "cpu",
        "isa": "",
        "threads": 1,
        "batch": 1,
        "precision": "fp32",
        "choices": [{"node": node, "precision": to} for node, to in dict(choices).items()],
    } | changes


def make_plan(model, choices=(), **changes):
    return Plan.from_json(json.dumps(plan_fields(model, choices, **changes)))


def tuner_result(name, **changes):
    """One of the results in a plan's `trade_off`."""
    return {
        "name": name,
        "device": "cpu",
        "threads": 1,
        "batch": 1,
        "joules": 0.125,
        "seconds": 0.01,
        "cpu_seconds": 0.02,
        "latency_s": 0.01,
        "error": 0.003,
        "within_budget": True,
        "chosen": False,
    } | changes
