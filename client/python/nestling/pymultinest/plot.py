"""pymultinest's plots of marginals, which draw on matplotlib's current axes."""

from statistics import NormalDist
from typing import Any

import numpy as np

from .._errors import InputError
from .._frames import Array
from .analyse import Analyzer


def _pyplot() -> Any:
    from matplotlib import pyplot

    return pyplot


def _binned(kind: str, data: Array, points: Array, edges: list[Array]) -> Array:
    """A verified sample's weight says nothing of its likelihood, so ``max`` and ``mean`` are of L over the best L."""

    def total(values: Array | None) -> Array:
        return np.histogramdd(points, edges, weights=values)[0]

    weights, ratios = data[:, 0], np.exp((data[:, 1].min() - data[:, 1]) / 2)
    if kind == "sum":
        return total(weights)
    if kind == "count":
        return total(None)
    if kind == "mean":
        return np.asarray(total(weights * ratios) / np.maximum(total(weights), np.finfo(float).tiny))
    if kind != "max":
        raise InputError(f"marginalization_type is {kind!r}; it has to be 'sum', 'max', 'mean' or 'count'")
    highest = np.zeros([len(axis) + 1 for axis in edges])  # With a bin beyond each end.
    np.maximum.at(highest, tuple(np.digitize(column, axis) for column, axis in zip(points.T, edges, strict=True)), ratios)
    return highest[(slice(1, -1),) * len(edges)]


class PlotMarginal:
    def __init__(self, analyser: Analyzer) -> None:
        self.analyser = analyser

    def plot_marginal(self, dim1: int, **kwargs: Any) -> Any:
        """The cumulative distribution of one parameter."""
        data = self.analyser.get_data()
        data = data[data[:, 2 + dim1].argsort()]
        return _pyplot().plot(data[:, 2 + dim1], data[:, 0].cumsum(), **kwargs)

    def plot_conditional(self, dim1: int, dim2: int, grid_points: int = 40, **kwargs: Any) -> Any:
        """The density of two parameters, in hexagons."""
        samples = self.analyser.get_equal_weighted_posterior()
        return _pyplot().hexbin(samples[:, dim1], samples[:, dim2], gridsize=grid_points, **kwargs)


class PlotMarginalModes:
    def __init__(self, analyser: Analyzer) -> None:
        self.analyser = analyser

    def plot_conditional(
        self,
        dim1: int,
        dim2: int | None = None,
        with_ellipses: bool = True,
        with_points: bool = True,
        only_interpolate: bool = False,
        use_log_values: bool = False,
        grid_points: int = 40,
        marginalization_type: str = "sum",
    ) -> None:
        """The posterior's mass in bins of one or two parameters, with an ellipse of one sd around each mode.

        ``only_interpolate`` shades the bins smoothly.
        """
        from matplotlib.patches import Ellipse

        data, axes, dims = self.analyser.get_data(), _pyplot().gca(), [dim1] if dim2 is None else [dim1, dim2]
        points, ranges = data[:, 2:][:, dims], [self._range(dim) for dim in dims]
        edges = [np.linspace(low, high, grid_points + 1) for low, high in ranges]
        heights = _binned(marginalization_type, data, points, edges)
        if use_log_values:
            heights = np.ma.log(heights).filled(np.nan)
        if dim2 is None:
            axes.stairs(heights, edges[0], baseline=None, color="grey")
            return
        centres = [(axis[1:] + axis[:-1]) / 2 for axis in edges]
        _pyplot().pcolormesh(*centres, heights.T, cmap="gray_r", shading="gouraud" if only_interpolate else "nearest")
        _pyplot().colorbar()
        if with_points:
            axes.plot(*points.T, "k+", markersize=1, alpha=0.4)
        for mode in self.analyser.get_mode_stats()["modes"] if with_ellipses else []:
            centre = mode["mean"][dim1], mode["mean"][dim2]
            axes.add_patch(Ellipse(centre, 2 * mode["sigma"][dim1], 2 * mode["sigma"][dim2], fill=False, color="C0"))
        axes.set(xlim=ranges[0], ylim=ranges[1])

    plot_marginal = plot_conditional

    def plot_modes_marginal(
        self, dim1: int, cumulative: bool = False, grid_points: int = 200, with_ellipses: bool = True, with_points: bool = True
    ) -> None:
        """The sum of a Gaussian for each mode, weighted by its evidence. A band marks one sd, and ticks the samples."""
        stats, axes, x = self.analyser.get_mode_stats(), _pyplot().gca(), np.linspace(*self._range(dim1), grid_points)
        curve = np.zeros(grid_points)
        for mode in stats["modes"]:
            mean, sd = mode["mean"][dim1], mode["sigma"][dim1]
            share, gaussian = np.exp(mode["local log-evidence"] - stats["global evidence"]), NormalDist(mean, sd)
            if sd > 0:
                curve += share * np.vectorize(gaussian.cdf if cumulative else gaussian.pdf)(x)
            if with_ellipses:
                axes.axvspan(mean - sd, mean + sd, alpha=0.2)
        axes.plot(x, curve)
        if with_points:
            samples = self.analyser.get_equal_weighted_posterior()[:, dim1]
            axes.plot(samples, np.zeros(len(samples)), "k|", alpha=0.1)

    def _range(self, dim: int) -> tuple[float, float]:
        low, high = self.analyser.get_stats()["marginals"][dim]["3sigma"]
        return low, high
