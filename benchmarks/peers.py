"""The same jobs in pyAgrum and, if an Rscript with it is on PATH, in R's bnlearn."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum
from pgmpy.factors.discrete import TabularCPD

from benchmarks.harness import blank

gum.setNumberOfThreads(1)  # as we use


def agrum_template(states, edges=()):
    template = gum.BayesNet()
    for name, labels in states.items():
        template.add(gum.LabelizedVariable(name, name, labels))
    template.addArcs(list(edges))
    return template


def agrum_network(model):
    """A fitted model, tables and all."""
    network = agrum_template(model.states, model.edges)
    copy_tables(model, network)
    return network


def copy_tables(model, network):
    for cpd in model.cpds:
        table = network.cpt(cpd.variable)
        table.fillWith(cpd.values.transpose([cpd.variables.index(v) for v in table.names[::-1]]).ravel().tolist())


def agrum_fit(template, data, holes=False):
    """pyAgrum's tables under Jeffreys' prior, by EM if there are holes."""
    learner = gum.BNLearner(data.astype(object).fillna("?") if holes else data, template)
    learner.useSmoothingPrior(0.5)
    if holes:
        learner.useEM(1e-4)
    return learner.learnParameters(template.dag())


def from_agrum(network, truth):
    model, states = blank(truth), truth.states
    for node in model:
        names, values = list(network.cpt(node).names), network.cpt(node).toarray().T
        own = {name: states[name] for name in names}
        model.add_cpds(TabularCPD(node, len(values), values.reshape(len(values), -1), names[1:], values.shape[1:], own))
    return model


def agrum_search(template, data, algorithm):
    learner = gum.BNLearner(data, template)
    if algorithm == "MIIC":
        learner.useMIIC()
    else:
        learner.useLocalSearchWithTabuList() if algorithm == "tabu" else learner.useGreedyHillClimbing()
        learner.useScoreBIC()
    return [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]


def bnlearn(call, data, edges=(), repeat=3):
    """The best seconds for an R call on the frame `rows` and the graph `dag`, and the arcs of its result."""
    if not shutil.which("Rscript"):
        return np.nan, None
    script = f"""
        suppressMessages(library(bnlearn))
        rows <- read.csv("rows.csv", colClasses = "character", check.names = FALSE, na.strings = "")
        rows[] <- lapply(rows, function(x) factor(x, union(na.omit(x), if (length(table(x)) < 2) "other")))
        dag <- empty.graph(names(rows))
        arcs(dag) <- as.matrix(read.csv("arcs.csv", colClasses = "character"))
        seconds <- Inf
        for (k in 1:{repeat}) {{
            start <- Sys.time()
            result <- suppressWarnings({call})
            seconds <- min(seconds, difftime(Sys.time(), start, units = "secs"))
        }}
        write.csv(arcs(result), "arcs.csv", row.names = FALSE)
        cat(seconds)
    """
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "rows.csv"), index=False)
        pd.DataFrame(list(edges) or [tuple(data.columns[:2])], columns=["from", "to"]).to_csv(
            Path(folder, "arcs.csv"), index=False
        )
        Path(folder, "job.R").write_text(script)
        seconds = float(subprocess.check_output(["Rscript", "job.R"], cwd=folder))
        return seconds, list(pd.read_csv(Path(folder, "arcs.csv")).itertuples(index=False, name=None))
