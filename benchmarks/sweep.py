"""First calls, and searches on networks with many states."""

from benchmarks import structure
from benchmarks.harness import first_calls, show

SETUP = """
from tests.networks import *
from pgmpy_ext import *
model = shipped("child")
rows, holed, numbers = draw(model, 300), draw(model, 300, holes=0.1), pd.DataFrame(np.random.rand(300, 5))
expert = [P("Sick", "yes") >= 0.05]
"""
CALLS = {
    "EntropyAdaptive": "model.fit(rows, EntropyAdaptive())",
    "EntropyAdaptive, with holes": "model.fit(holed, EntropyAdaptive())",
    "EntropyAdaptive, and a query": "EntropyAdaptive().fit(model, rows).posterior_.query(P('Sick', 'yes'))",
    "CMAP, on an overall rate": "model.fit(rows, CMAP(expert))",
    "Transfer from a model": "model.fit(rows, Transfer(Source(model)))",
    "predict_proba": "predict_proba(model, holed, 'Sick')",
    "AGS": "AGS(show_progress=False).fit(rows)",
    "AGS, with 500 graphs": "AGS(n_graphs=500, show_progress=False).fit(rows)",
    "NetworkClassifier": "NetworkClassifier().fit(numbers, rows.Sick).predict_proba(numbers)",
    "ChiMergeDiscretizer": "ChiMergeDiscretizer().fit(numbers, rows.Sick)",
    "DecisionNetwork": "DecisionNetwork(model).add_decision('Age').add_utility('u', 'Sick', [0, 1]).solve()",
}

if __name__ == "__main__":
    seconds = {"import pgmpy_ext, after pgmpy.models": first_calls("import pgmpy.models", "import pgmpy_ext")}
    seconds |= {name: first_calls(SETUP, call) for name, call in CALLS.items()}
    show(
        "Seconds for the first call in a process",
        {k: dict(zip(["after installing", "later"], v)) for k, v in seconds.items()},
    )
    structure.times("asia", 100)  # loads the compiled search
    cases = [(name, n) for name in ("barley", "mildew", "pathfinder") for n in (300, 30_000)]
    show("Seconds per search", {f"{name}, {n:,} rows": structure.times(name, n) for name, n in cases})
