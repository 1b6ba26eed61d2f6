"""Draw the results of comparisons, backtests and experiments. A `panel` is a matplotlib `Axes`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_app.errors import brief
from stream_app.graph.arrays import Floats, Ints
from stream_app.inputs.files.figure import figure

if TYPE_CHECKING:
    from stream_app.evaluation.comparison import Comparison
    from stream_app.evaluation.graph_comparison import ConstructionResult, GraphComparison
    from stream_app.evaluation.mixture_experiments import GraphKindResult, Reproduction

_POINTS_ON_A_CURVE = 1000
_LONGEST_NAME = 24  # characters of a learner's name in a legend
_SECONDS_A_DAY = 86_400
_MARKERS = "os^D"  # one for each kind of graph

_Measure = Callable[["ConstructionResult"], float | None]


def plot_mistakes(comparison: "Comparison", path: str) -> None:
    """Each learner's mistakes so far, with their range over the runs.

    If any learner has a bound, a second panel shows them on a log scale, under their bounds.
    """
    shortest = min(len(run.rows) for run in comparison.runs)
    has_bounds = any(result.bound for result in comparison.learners.values())
    with figure(path, 11 if has_bounds else 6.5, 4.2) as drawing:
        panels = drawing.subplots(1, 2 if has_bounds else 1, squeeze=False)[0]
        for number, (name, result) in enumerate(comparison.learners.items()):
            colour = f"C{number}"
            shown = np.unique(np.linspace(0, shortest - 1, _POINTS_ON_A_CURVE).astype(int))
            trials = shown + 1
            by_run = np.array([np.cumsum(list(run.wrong(name)))[shown] for run in comparison.runs])
            fewest = by_run.min(axis=0)
            most = by_run.max(axis=0)
            for panel in panels:
                label = brief(name, _LONGEST_NAME)
                panel.plot(trials, by_run.mean(axis=0), color=colour, label=label)
                panel.fill_between(trials, fewest, most, color=colour, alpha=0.2, lw=0)
                panel.set(xlabel="trials", ylabel="mistakes")
            if result.bound:
                panels[1].axhline(result.bound, color=colour, ls="--")
        panels[0].set_title(f"Cumulative mistakes, cut {comparison.cut:,}")
        panels[0].legend()
        if has_bounds:
            panels[1].set(yscale="log", title="Against the bounds (dashed)")
            # A log scale's usual ticks are TeX, which these figures do not parse.
            panels[1].yaxis.set_major_formatter("{x:,g}")
            panels[1].yaxis.set_minor_formatter("")


def plot_backtest(result: dict[str, Any], path: str) -> None:
    """Above, each ranker's precisions at each step that counted. Below, the thresholds."""
    with figure(path, 11, 8) as drawing:
        over_time, by_threshold = drawing.subplots(2, 2)
        _draw_steps(over_time, result)
        _draw_thresholds(by_threshold, result)


def plot_graph_comparison(comparison: "GraphComparison", path: str) -> None:
    """On the left, each measure against the mean degree. On the right, how clusterings differ."""
    built = [result for result in comparison.constructions if result.edges]
    measures = _graph_measures(built)
    with figure(path, 13, 6.5) as drawing:
        left, right = drawing.subfigures(1, 2, squeeze=False, width_ratios=(1.1, 1))[0]
        panels = left.subplots(2, len(measures) // 2).ravel()
        for panel, (title, measure) in zip(panels, measures.items(), strict=True):
            _draw_measure(panel, built, measure, comparison.points)
            panel.set(title=title, xlabel="mean degree")
        if built:
            left.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
        clustered = [result for result in built if result.within is not None]
        if clustered:
            _draw_distances(right, clustered)


def plot_mixture_experiments(reproductions: Sequence["Reproduction"], path: str) -> None:
    """A row for each mixture: each graph's scaled Ncut and its limit, then each one's clusters."""
    with figure(path, 14, 3.3 * len(reproductions)) as drawing:
        rows = drawing.subplots(len(reproductions), 4, squeeze=False)
        for panels, reproduction in zip(rows, reproductions, strict=True):
            points = reproduction.samples[0]
            graphs = {
                f"kNN, k = {reproduction.experiment.k}": reproduction.knn,
                f"radius {reproduction.experiment.radius:g}": reproduction.radius,
            }
            for column, (name, result) in enumerate(graphs.items()):
                ncut_panel = panels[column]
                cluster_panel = panels[2 + column]
                _draw_ncuts(ncut_panel, result, f"{points.shape[1]}-d, {name}: scaled Ncut")
                _draw_clusters(cluster_panel, points, result.clusterings[0], f"{name}: clusters")
                for panel in (ncut_panel, cluster_panel):
                    panel.axvline(
                        result.best_cut, color="C3", ls="--", label="best cut in the limit"
                    )
        handles, labels = drawing.axes[0].get_legend_handles_labels()
        drawing.legend(handles, labels, loc="outside lower center", ncols=2)


def _draw_steps(panels: Any, result: dict[str, Any]) -> None:
    steps = [step for step in result["steps"] if step["base_rate"] is not None]
    start = result["steps"][0]["time"]
    days = [(step["time"] - start) / _SECONDS_A_DAY for step in steps]
    titles = {
        "average_precision": "Average precision",
        "precision_at_k": f"Precision at {result['k']}",
    }
    for panel, (measure, title) in zip(panels, titles.items(), strict=True):
        for name in result["rankers"]:
            values = [step["rankers"][name][measure] for step in steps]
            panel.plot(days, values, ".-", label=brief(name, _LONGEST_NAME))
        panel.plot(days, [step["base_rate"] for step in steps], "k--", label="base rate")
        panel.set(title=title, xlabel="days from the first ranking", ylim=(0, None))
    panels[0].legend()


def _draw_thresholds(panels: Any, result: dict[str, Any]) -> None:
    """How many vertices each threshold flags, and with what precision and recall."""
    flagged_panel, quality_panel = panels
    rows = result["thresholds"]
    learner = brief(result["learner"], _LONGEST_NAME)
    # Thresholds crowd near 0 and 1, so they are spaced evenly, as in the table.
    places = range(len(rows))
    flagged = [row["flagged"] for row in rows]
    bars = flagged_panel.bar(places, flagged, color="C0")
    flagged_panel.bar_label(bars, [f"{count:,.0f}" for count in flagged], fontsize=8)
    flagged_panel.set_title("Vertices flagged at a step, on average")
    quality_panel.plot(places, [row["precision"] for row in rows], "o-", c="C0", label="precision")
    quality_panel.plot(places, [row["recall"] for row in rows], "s:", c="C0", label="recall")
    quality_panel.set(title="Precision and recall of those flagged", ylim=(0, 1.03))
    quality_panel.legend()
    for panel in panels:
        panel.set_xticks(places, [f"{row['threshold']:g}" for row in rows], rotation=45)
        panel.set_xlabel(f"threshold on the score of {learner}")


def _graph_measures(results: list["ConstructionResult"]) -> dict[str, _Measure]:
    """The measures to draw, by title. Two of them need labels."""
    measures: dict[str, _Measure] = {
        "components": lambda result: result.components,
        "Ncut": lambda result: result.ncut,
    }
    learners = [name for result in results for name in result.mistakes]
    if learners:
        title = f"mistakes of {brief(learners[0], _LONGEST_NAME)}"
        measures["distance from clusters to labels"] = lambda result: result.to_labels
        measures[title] = lambda result: result.mistakes.get(learners[0])
    return measures


def _draw_measure(
    panel: Any, results: list["ConstructionResult"], measure: _Measure, points: int
) -> None:
    """A line for each kind of graph."""
    kinds = dict.fromkeys(result.kind for result in results)
    for kind, marker in zip(kinds, _MARKERS, strict=False):
        of_kind = [result for result in results if result.kind == kind]
        mean_degrees = [2 * (result.edges or 0) / points for result in of_kind]
        values = np.array([measure(result) for result in of_kind], float)  # None becomes a gap
        panel.plot(mean_degrees, values, f"{marker}-", mfc="none", label=kind)


def _draw_distances(subfigure: Any, results: list["ConstructionResult"]) -> None:
    names = [result.flags for result in results]
    distances = [[result.across.get(name, result.within) for name in names] for result in results]
    panel = subfigure.subplots()
    subfigure.colorbar(panel.imshow(distances, vmin=0, cmap="Blues"), shrink=0.6)
    panel.set_xticks(range(len(names)), names, rotation=90, fontsize=8)
    panel.set_yticks(range(len(names)), names, fontsize=8)
    panel.set_title("Distance between clusterings\n(diagonal: between subsamples)")


def _draw_ncuts(panel: Any, result: "GraphKindResult", title: str) -> None:
    panel.plot(result.sampled_offsets, result.curves.T, color="C0", alpha=0.25, lw=0.7)
    panel.plot(result.offsets, result.limit, color="black", label="limit")
    panel.set(title=title, xlabel="place of the cut")
    panel.set_ylim(0, 1.5 * np.quantile(result.limit, 0.8))


def _draw_clusters(panel: Any, points: Floats, clusters: Ints, title: str) -> None:
    """Two clusters, coloured from left to right. Points on a line are drawn as a histogram."""
    groups = [points[clusters == cluster] for cluster in (0, 1)]
    groups.sort(key=lambda group: group[:, 0].mean())
    for group, colour in zip(groups, ("C1", "C2"), strict=True):
        if points.shape[1] == 1:
            bins = np.linspace(points.min(), points.max(), 60)
            panel.hist(group[:, 0], bins, color=colour)
        else:
            panel.scatter(*group.T, s=3, color=colour)
    panel.set_title(title)
