"""The studies as pictures."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_app.errors import brief
from stream_app.formats.figure import figure

if TYPE_CHECKING:
    from stream_app.studies.comparison import Comparison
    from stream_app.studies.constructions import Candidate, Contest
    from stream_app.studies.paper import Reproduction

_POINTS = 1000  # on a curve


def plot_mistakes(comparison: "Comparison", path: str) -> None:
    """Each learner's mistakes so far, with their range over the runs; and on a log scale, under their bounds."""
    bounded = any(result.bound for result in comparison.learners.values())
    with figure(path, 11 if bounded else 6.5, 4.2) as drawn:
        panels = drawn.subplots(1, 1 + bounded, squeeze=False)[0]
        for number, (name, result) in enumerate(comparison.learners.items()):
            at = np.unique(np.linspace(0, result.trials - 1, _POINTS).astype(int))
            counts = np.array([np.cumsum(list(run.wrong(name)))[at] for run in comparison.runs])
            for panel in panels:
                panel.plot(at + 1, counts.mean(axis=0), color=f"C{number}", label=brief(name, 24))
                panel.fill_between(at + 1, counts.min(axis=0), counts.max(axis=0), color=f"C{number}", alpha=0.2, lw=0)
                panel.set(xlabel="trials", ylabel="mistakes")
            if result.bound:
                panels[1].axhline(result.bound, color=f"C{number}", ls="--")
        panels[0].set_title(f"Cumulative mistakes, cut {comparison.cut:,}")
        panels[0].legend()
        if bounded:
            panels[1].set(yscale="log", title="Against the bounds (dashed)")
            panels[1].yaxis.set_major_formatter("{x:,g}")  # the usual ticks are written as mathematics
            panels[1].yaxis.set_minor_formatter("")


def plot_backtest(result: dict[str, Any], path: str) -> None:
    """Each ranker's average precision, and its precision within the review budget, at each step that counted."""
    steps = [step for step in result["steps"] if step["base_rate"] is not None]
    days = [(step["time"] - result["steps"][0]["time"]) / 86_400 for step in steps]
    titles = {"average_precision": "Average precision", "precision_at_k": f"Precision at {result['k']}"}
    with figure(path, 11, 4.2) as drawn:
        for panel, (measure, title) in zip(drawn.subplots(1, 2), titles.items(), strict=True):
            for name in result["rankers"]:
                panel.plot(days, [step["rankers"][name][measure] for step in steps], ".-", label=brief(name, 24))
            panel.plot(days, [step["base_rate"] for step in steps], "k--", label="base rate")
            panel.set(title=title, xlabel="days from the first ranking", ylim=(0, None))
        drawn.axes[0].legend()


def plot_contest(contest: "Contest", path: str) -> None:
    """Each measure against the mean degree, a line for each kind of graph, and the distances between clusterings."""
    built = [candidate for candidate in contest.constructions if candidate.edges]
    measures: dict[str, Callable[[Candidate], float | None]] = {
        "components": lambda candidate: candidate.components,
        "Ncut": lambda candidate: candidate.ncut,
    }
    if learner := next((name for candidate in built for name in candidate.mistakes), None):
        measures["distance from clusters to labels"] = lambda candidate: candidate.to_labels
        measures[f"mistakes of {brief(learner, 24)}"] = lambda candidate: candidate.mistakes.get(learner or "")
    with figure(path, 13, 6.5) as drawn:
        left, right = drawn.subfigures(1, 2, squeeze=False, width_ratios=(1.1, 1))[0]
        panels = left.subplots(2, len(measures) // 2).ravel()
        for panel, (title, measure) in zip(panels, measures.items(), strict=True):
            for number, kind in enumerate(dict.fromkeys(candidate.kind for candidate in built)):
                line = [(2 * (c.edges or 0) / contest.points, measure(c)) for c in built if c.kind == kind]
                panel.plot(*np.array(line, float).T, "os^D"[number] + "-", mfc="none", label=kind)
            panel.set(title=title, xlabel="mean degree")
        if built:
            left.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
        if clustered := [candidate for candidate in built if candidate.within is not None]:
            names, panel = [candidate.flags for candidate in clustered], right.subplots()
            distances = [[row.across.get(name, row.within) for name in names] for row in clustered]
            right.colorbar(panel.imshow(distances, vmin=0, cmap="Blues"), shrink=0.6)
            panel.set_xticks(range(len(names)), names, rotation=90, fontsize=8)
            panel.set_yticks(range(len(names)), names, fontsize=8)
            panel.set_title("Distance between clusterings\n(diagonal: between subsamples)")


def plot_paper(reproductions: Sequence["Reproduction"], path: str) -> None:
    """A row for each mixture: the scaled Ncut over its limit on each graph, and each graph's clustering of a sample."""
    with figure(path, 14, 3.3 * len(reproductions)) as drawn:
        for panels, done in zip(drawn.subplots(len(reproductions), 4, squeeze=False), reproductions, strict=True):
            points = done.samples[0]
            names = f"kNN, k = {done.experiment.k}", f"radius {done.experiment.radius:g}"
            for side, (name, outcome) in enumerate(zip(names, (done.knn, done.radius), strict=True)):
                curves, clusters = panels[side], panels[2 + side]
                curves.plot(outcome.sampled_offsets, outcome.curves.T, color="C0", alpha=0.25, lw=0.7)
                curves.plot(outcome.offsets, outcome.limit, color="black", label="limit")
                curves.set(title=f"{points.shape[1]}-d, {name}: scaled Ncut", xlabel="place of the cut")
                curves.set_ylim(0, 1.5 * np.quantile(outcome.limit, 0.8))
                found = outcome.clusterings[0]
                for number, side_of in enumerate(sorted((0, 1), key=lambda c: points[found == c, 0].mean())):
                    if points.shape[1] == 1:
                        bins = np.linspace(points.min(), points.max(), 60)
                        clusters.hist(points[found == side_of, 0], bins, color=f"C{number + 1}")
                    else:
                        clusters.scatter(*points[found == side_of].T, s=3, color=f"C{number + 1}")
                clusters.set_title(f"{name}: clusters")
                for panel in (curves, clusters):
                    panel.axvline(outcome.best_cut, color="C3", ls="--", label="best cut in the limit")
        drawn.legend(*drawn.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
