"""What was compiled ahead is all that a stream needs."""

import random
import subprocess
import sys

import pytest

from stream_app import Predictor
from stream_app.api.precompiling import precompile
from stream_app.engine import snapshot
from stream_app.graph.kernel_cache import KernelCache


def use_everything(labelling):
    """Payments, devices, features and labels, with answers before and after there are trees."""
    draw = random.Random(0)
    model = Predictor(positive="fraud", labelling=labelling, edge_lifetime="5d", alert_above=0.9)
    model.interact_many([(k, k + 1) for k in range(50)])
    for k in range(300):
        is_fraud = k % 4 == 0
        amount = draw.uniform(40, 60) if is_fraud else draw.choice([5, 500])
        time = 1.8e9 + 1500 * k
        model.set_features(k, {"age": amount + draw.random(), "town": f"t{k % 3}"}, time=time)
        model.interact(k, draw.randrange(300), "pays", {"amount": amount}, time=time)
        model.interact(k, k % 40, "uses", target_kind="device", time=time)
        model.predict_one(k, time=time)
        if k % 30 == 29:
            model.explain_one(k)
        if k % 5:
            model.learn_one(k, "fraud" if is_fraud else "ok", time=time)
    auto = model._handle.state.trials.served
    assert auto.classifier.trees.forest is not None
    model.rank()
    model.suggest()
    model.update(remove_vertices=[299])
    snapshot.load(snapshot.dump(model._handle.engine))


def print_late_kernels(labellings):
    """Name each kernel that is first needed from here on, whether or not the disk has it."""
    load = KernelCache.load_overload

    def name_and_load(cache, *arguments):
        function = cache._dispatcher.py_func
        print(f"{function.__module__}.{function.__name__}")
        return load(cache, *arguments)

    KernelCache.load_overload = name_and_load
    for labelling in labellings:
        use_everything(labelling)


@pytest.mark.slow
def test_after_compile_all_a_stream_of_interactions_needs_no_other_kernel():
    process = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (0, ""), process.stderr


if __name__ == "__main__":
    precompile(everything=True)
    print_late_kernels([None, "fixed"])
