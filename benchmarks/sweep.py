"""First calls, and speed on large networks that played no part in the design."""

from benchmarks import entropy, structure
from benchmarks.harness import first_calls, show
from tests.networks import shipped

SETUP = """
from tests.networks import *
from pgmpy_ext import *
model = shipped("child")
rows, holed, numbers = draw(model, 300), draw(model, 300, holes=0.1), pd.DataFrame(np.random.rand(300, 5))
expert = [P("Sick", "yes", everywhere=True) >= 0.05]
"""
CALLS = {
    "EntropyAdaptive": "model.fit(rows, EntropyAdaptive())",
    "EntropyAdaptive, with holes": "model.fit(holed, EntropyAdaptive())",
    "CMAP": "model.fit(rows, CMAP(expert))",
    "CMAP, with intervals": "CMAP(expert).fit(model, rows).credible_intervals('Sick')",
    "Transfer from rows": "model.fit(rows, Transfer(Source(data=rows)))",
    "Transfer from a model": "model.fit(rows, Transfer(Source(model)))",
    "AGS": "AGS(show_progress=False).fit(rows)",
    "information_flow": "information_flow(numbers)",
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
    cases = [(name, n) for name in entropy.UNSEEN for n in (300, 30_000)]
    show("Milliseconds per fit", {f"{name}, {n:,} rows": entropy.fit_times(shipped(name), n) for name, n in cases})
    structure.times("asia", 100)  # loads the compiled search
    show("Seconds per search", {f"{name}, {n:,} rows": structure.times(name, n) for name, n in cases if name != "link"})
