"""What a measured job saves loads in a process that has no hook, and gives the same result."""

import sys

import pytest

from support.commands import calls_of

MODELS = """
    import numpy as np
    def squash(x): return np.tanh(x)
"""

NETWORK = """
    import torch
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 2)
        def forward(self, x):
            for row in x:
                x = x + row
            return torch.relu(self.layer(x) @ x)
"""

# The code that saves, the code that loads, and a call that shows that the first was measured.
CASES = {
    "cloudpickle": (
        """
        import cloudpickle, numpy as np
        class Model:
            def apply(self, x): return [np.multiply(n, 2) @ np.ones(2) for n in x]
        with open("saved", "wb") as file:
            cloudpickle.dump(Model(), file)
        print(Model().apply([[1, 2]]))
        """,
        "import pickle; print(pickle.load(open('saved', 'rb')).apply([[1, 2]]))",
        "numpy.multiply",
    ),
    "joblib": (
        """
        import joblib, models
        from sklearn import linear_model, pipeline, preprocessing
        steps = preprocessing.FunctionTransformer(models.squash), linear_model.Ridge()
        model = pipeline.make_pipeline(*steps).fit([[0], [1]], [0, 1])
        joblib.dump(model, "saved")
        print(model.predict([[2]]))
        """,
        "import joblib; print(joblib.load('saved').predict([[2]]))",
        "numpy.tanh",
    ),
    "torch": (
        """
        import torch
        from network import Network
        model, x = Network(), torch.ones(2, 2)
        script = getattr(torch.jit, "script", None) or torch.jit._script.script
        torch.save(model, "whole.pt")
        script(model).save("script.pt")
        torch.export.save(torch.export.export(model, (x,)), "exported.pt2")
        print([model(x).tolist()] * 3)
        """,
        """
        import torch
        load = getattr(torch.jit, "load", None) or torch.jit._serialization.load
        models = [
            torch.load("whole.pt", weights_only=False),
            load("script.pt"),
            torch.export.load("exported.pt2").module(),
        ]
        print([model(torch.ones(2, 2)).tolist() for model in models])
        """,
        "torch.relu",
    ),
    "keras": (
        """
        import keras, numpy as np
        double = keras.layers.Lambda(lambda x: abs(x.__mul__(2)), output_shape=(2,))
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2), double])
        model.save("saved.keras")
        print(model.predict(np.ones((1, 2)), verbose=0))
        """,
        """
        import keras, numpy as np
        model = keras.saving.load_model("saved.keras", safe_mode=False)
        print(model.predict(np.ones((1, 2)), verbose=0))
        """,
        "keras.layers.Lambda",
    ),
}


@pytest.mark.parametrize(
    "name",
    [
        name if name == "cloudpickle" else pytest.param(name, marks=pytest.mark.slow)
        for name in CASES
    ],
)
def test_it_loads_without_us(workspace, name):
    save, load, call = CASES[name]
    workspace.write("models.py", MODELS)
    workspace.write("network.py", NETWORK)
    saved, report = workspace.measure(save)
    assert call in calls_of(report)
    loaded = workspace.execute(sys.executable, workspace.write("load.py", load))
    assert (loaded.returncode, loaded.stdout) == (0, saved.stdout), loaded.stderr
