"""The comparison's saved results. Run as a script, it prints their table."""

import argparse
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from formatting import figure, header, label, preamble, row, verdict
from targets import TARGETS

FILE = Path(__file__).resolve().parents[3] / "target/bench/results.json"


@dataclass
class Line:
    workload: str
    scale: float
    measure: str
    own: float
    peers: dict[str, float]
    ratio: float

    @property
    def target(self) -> float | None:
        return TARGETS.get(self.workload, {}).get(self.measure)

    def row(self) -> str:
        peers = ", ".join(f"{name} {figure(value)}" for name, value in self.peers.items())
        target = ("", "") if self.target is None else (f"{self.target:g}", verdict(self.ratio >= self.target))
        workload = label(self.workload, self.scale)
        return row(workload, self.measure, figure(self.own), peers, f"{self.ratio:.2f}", *target)


@dataclass
class Results:
    hardware: str = ""
    versions: str = ""
    workloads: dict[str, list[Line]] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Results":
        saved = json.loads(path.read_text())
        workloads = {name: [Line(**line) for line in lines] for name, lines in saved.pop("workloads").items()}
        return cls(**saved, workloads=workloads)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def lines(self) -> list[Line]:
        return [line for lines in self.workloads.values() for line in lines]

    def heading(self) -> str:
        names = "workload", "measure", "VintageDB", "peers", "best peer / VintageDB", "target", "holds"
        return f"{preamble(self.hardware, self.versions)}\n{header(*names)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=FILE, help="the JSON file that compare.py wrote")
    results = Results.load(parser.parse_args().results)
    print(results.heading(), *(line.row() for line in results.lines()), sep="\n")


if __name__ == "__main__":
    main()
