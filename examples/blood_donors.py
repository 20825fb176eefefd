"""The discretisation paper's study: whom should a blood bank invite, given how much they have donated?

    python examples/blood_donors.py transfusion.csv

The file is "Blood Transfusion Service Center" by Yeh, Yang and Ting (UCI, doi:10.24432/C5GS39, CC BY 4.0).
The paper's graph and utilities are missing from our copy, so those below are our own choice.
"""

import argparse

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_ext import ChiMergeDiscretizer, DecisionNetwork, EntropyAdaptive, EqualWidthDiscretizer

MEASURED = ["recency", "frequency", "volume", "time"]
EDGES = [("time", "frequency"), ("frequency", "volume"), ("volume", "donated"), ("recency", "donated")]
# An invitation costs 1, and a donation that follows is worth 5.
GAIN = {"invite": {1: 4, 0: -1}, "skip": {1: 0, 0: 0}}
DISCRETIZERS = {
    "equal width": EqualWidthDiscretizer(3),
    "ChiMerge": ChiMergeDiscretizer(3),
    "automatic": ChiMergeDiscretizer(),
}


def study(discretizer, train, test, observes):
    """The policy learnt on `train`, and the mean utility that it gains on `test`."""
    discretizer.fit(train[MEASURED], train.donated)
    model = DiscreteBayesianNetwork(EDGES).fit(discretizer.transform(train), estimator=EntropyAdaptive())
    network = DecisionNetwork(model).add_decision("contact", list(GAIN), observes)
    network.add_utility("gain", ["contact", "donated"], GAIN)
    choices = network.decide(discretizer.transform(test))
    gained = sum(GAIN[choice][donated] for choice, donated in zip(choices, test.donated)) / len(test)
    return network.solve().policy["contact"], gained


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", help="the UCI file, with its header and five columns")
    donors = pd.read_csv(parser.parse_args().file, sep=None, engine="python", encoding="utf-8-sig").dropna(how="all")
    names = [*MEASURED, "donated"]
    starts = ["recency", "frequency", "monetary", "time", "whether"]
    found = {
        column: name for column in donors for name, s in zip(names, starts) if column.strip().lower().startswith(s)
    }
    if sorted(found.values()) != sorted(names):
        parser.error(f"the file has the columns {list(donors)}, but needs five that start with {starts}")
    donors = donors.rename(columns=found)[names].dropna(subset="donated")

    for name, discretizer in DISCRETIZERS.items():
        print(f"\n{name}: bins of all {len(donors)} donors")
        print(discretizer.fit(donors[MEASURED], donors.donated).bins_.round(2))

    shuffled = donors.sort_values(names).sample(frac=1, random_state=0)
    train, test, gains = shuffled[:500], shuffled[500:], {}
    for name, discretizer in DISCRETIZERS.items():
        policy, gained = study(discretizer, train, test, ["volume"])
        print(f"\n{name}: expected utility by total volume, learnt on {len(train)} donors\n{policy.round(2)}")
        gains[name] = gained, study(discretizer, train, test, ["volume", "recency"])[1]
    gains["invite everyone"] = (test.donated.map(GAIN["invite"]).mean(),) * 2
    print(f"\nUtility gained per donor on the other {len(test)}, when the decision knows")
    print(pd.DataFrame(gains, ["volume", "volume and recency"]).T.round(3))


if __name__ == "__main__":
    main()
