"""Prints the values that stats_test.cc expects. Needs SciPy."""

import numpy as np
from scipy import stats

BASE = np.array([10.1, 9.7, 10.4, 10.0, 9.9])
HEAD = np.array([10.9, 11.6, 10.2, 11.1, 10.7])
BOUND = 0.3


def show(name: str, error: float, degrees: float, p_value: float) -> None:
    half_width = error * stats.t.ppf(0.975, degrees)
    print(name, f"{error:.15g}, {degrees:.15g}, {half_width:.15g}, {p_value:.15g}")


def welch(name: str, groups: list[np.ndarray], devices: int) -> None:
    """Groups are base, head, base, head... of each device in turn."""
    parts = np.array([stats.sem(group) ** 2 for group in groups])
    sizes = np.array([len(group) for group in groups])
    degrees = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum()
    error = np.sqrt(parts.sum()) / devices
    means = np.array([group.mean() for group in groups])
    estimate = (means[1::2] - means[::2]).mean()
    show(name, error, degrees, stats.t.sf((estimate - BOUND) / error, degrees))


welch("welch", [BASE, HEAD[:4]], 1)
unpaired = stats.ttest_ind(HEAD[:4] - BOUND, BASE, equal_var=False, alternative="greater")
print("ttest_ind", unpaired.pvalue)
welch("two devices", [BASE[:3], HEAD[:2], BASE[3:] + 5, HEAD[2:] + 5], 2)
paired = stats.ttest_rel(HEAD - BOUND, BASE, alternative="greater")
show("paired", stats.sem(HEAD - BASE), paired.df, paired.pvalue)
for t, df in [(0.5, 1), (2.1, 3.7), (-1.3, 18), (9, 40)]:
    print("sf", t, df, f"{stats.t.sf(t, df):.15g}")
