"""How each constraint was read, how it stands in the result, and how well each expert fits the rows."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from pgmpy_ext.constraints.dispute import disputes
from pgmpy_ext.constraints.experts import log_likelihoods, restrict
from pgmpy_ext.constraints.panel import Panel
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.system import Statements
from pgmpy_ext.data.encoding import labels
from pgmpy_ext.messages import warn
from pgmpy_ext.tables.layout import Floats

MOST_QUOTED = 5


def constraint_report(statements: Statements, tables: Floats, counts: Floats) -> pd.DataFrame:
    """A row per constraint. One that stands for several inequalities has the slack of the tightest."""
    system = statements.system
    slack = np.full(len(statements.constraints), np.inf)
    with np.errstate(invalid="ignore"):
        np.minimum.at(slack, system.owner, system.slack(statements.extension.extend(tables)))
    loss, contradicted = disputes(statements, counts)
    return pd.DataFrame(
        {
            "constraint": [constraint.text for constraint in statements.constraints],
            "read_as": statements.readings,
            "slack": slack,
            "dispute": loss,
            "contradicted": contradicted,
        }
    )


def panel_reports(
    regions: Mapping[Hashable, Region], panel: Panel, counts: Floats
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per constraint, with its expert and the weight that it has, and a row per expert."""
    reports = []
    summaries = []
    for k, (name, region) in enumerate(regions.items()):
        report = constraint_report(region.statements, panel.mean, counts)
        report.insert(0, "expert", pd.Series([name] * len(report), dtype=object))
        report["weight"] = np.where(panel.adopted[k], 1, _weights(region, panel.weights[panel.topic, k]))
        reports.append(report)
        alone = restrict(region, panel.free, counts, enforce=True)
        gain = log_likelihoods(counts, alone.mean) - log_likelihoods(counts, panel.free.mean)
        summaries.append((len(report), report.contradicted.sum(), gain.sum(), report.weight.mean()))
    columns = ["constraints", "contradicted", "log_likelihood_gain", "weight"]
    filled = [report for report in reports if len(report)] or reports[:1]
    return pd.concat(filled, ignore_index=True), pd.DataFrame(summaries, labels(list(regions), "expert"), columns)


def _weights(region: Region, by_entry: Floats) -> Floats:
    """For each constraint, the mean of its expert's weight over the entries that it is about; 1 if there are none."""
    statements = region.statements
    layout = region.layout
    extended = np.append(by_entry, np.ones(layout.size - len(by_entry)))
    for link in region.links:
        first = layout.column_starts[link.columns[0]]
        extended[layout.entry_column == layout.entry_column[link.entry]] = by_entry[first]
    entries = statements.system.matrix.indices
    owners = statements.system.factor_owner
    n = len(statements.constraints)
    uses = np.bincount(owners, minlength=n)
    return np.divide(np.bincount(owners, extended[entries], n), uses, out=np.ones(n), where=uses > 0)


def warn_of_contradictions(report: pd.DataFrame, enforce: bool) -> None:
    """Quote the most disputed of the constraints that the data contradict, if there are any."""
    if not report.contradicted.any():
        return
    disputed = report[report.contradicted].sort_values("dispute", ascending=False)
    lines = disputed.constraint.tolist()
    if "expert" in report:
        lines = [f"{expert}: {line}" for expert, line in zip(disputed.expert, lines)]
        outcome = "Their weights are in constraint_report_"
    else:
        outcome = "They hold all the same; enforce=False lets the data overrule them" if enforce else "Check them"
    if len(lines) > MOST_QUOTED:
        lines[MOST_QUOTED:] = [f"and {len(lines) - MOST_QUOTED} more: see constraint_report_"]
    warn(f"The data contradict these constraints. {outcome}:\n  " + "\n  ".join(lines))
