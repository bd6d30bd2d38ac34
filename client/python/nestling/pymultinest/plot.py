"""pymultinest's plots of marginals, which draw on matplotlib's current axes."""

from typing import Any

import numpy as np

from .._errors import InputError
from .analyse import Analyzer


def _axes() -> Any:
    from matplotlib import pyplot

    return pyplot.gca()


class PlotMarginal:
    def __init__(self, analyser: Analyzer) -> None:
        self.analyser = analyser

    def plot_marginal(self, dim1: int, **kwargs: Any) -> Any:
        """The cumulative distribution of one parameter."""
        data = self.analyser.get_data()
        data = data[data[:, 2 + dim1].argsort()]
        return _axes().plot(data[:, 2 + dim1], data[:, 0].cumsum(), **kwargs)

    def plot_conditional(self, dim1: int, dim2: int, grid_points: int = 40, **kwargs: Any) -> Any:
        """The density of two parameters, in hexagons."""
        samples = self.analyser.get_equal_weighted_posterior()
        return _axes().hexbin(samples[:, dim1], samples[:, dim2], gridsize=grid_points, **kwargs)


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
        """The posterior's mass in bins of one or two parameters, with an ellipse of one sd around each mode."""
        from matplotlib.patches import Ellipse

        if marginalization_type != "sum" or only_interpolate:
            raise InputError("only sums of weights describe the posterior; leave out marginalization_type and only_interpolate")
        data, axes, dims = self.analyser.get_data(), _axes(), [dim1] if dim2 is None else [dim1, dim2]
        points, ranges = data[:, 2:][:, dims], [self._range(dim) for dim in dims]
        mass, edges = np.histogramdd(points, grid_points, ranges, weights=data[:, 0])
        heights = np.ma.log(mass).filled(np.nan) if use_log_values else mass
        if dim2 is None:
            axes.stairs(heights, edges[0], baseline=None, color="grey")
            return
        axes.figure.colorbar(axes.pcolormesh(*edges, heights.T, cmap="gray_r"), ax=axes)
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
        stats, axes, x = self.analyser.get_mode_stats(), _axes(), np.linspace(*self._range(dim1), grid_points)
        density = np.zeros(grid_points)
        for mode in stats["modes"]:
            mean, sd = mode["mean"][dim1], mode["sigma"][dim1]
            log_share = mode["local log-evidence"] - stats["global evidence"]
            density += np.exp(log_share - ((x - mean) / sd) ** 2 / 2) / (sd * np.sqrt(2 * np.pi))
            if with_ellipses:
                axes.axvspan(mean - sd, mean + sd, alpha=0.2)
        axes.plot(x, density.cumsum() * (x[1] - x[0]) if cumulative else density)
        if with_points:
            samples = self.analyser.get_equal_weighted_posterior()[:, dim1]
            axes.plot(samples, np.zeros(len(samples)), "k|", alpha=0.1)

    def _range(self, dim: int) -> tuple[float, float]:
        low, high = self.analyser.get_stats()["marginals"][dim]["3sigma"]
        return low, high
