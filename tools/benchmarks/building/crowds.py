"""How well the tracks follow people, on real streets where someone has boxed each person."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...evaluation.annotations import Box, Truth
from ...interface.text import table
from ...synthetic.scenes import iou

ON_PERSON_IOU = 0.1
STRETCH_SECONDS = 2


@dataclass
class CrowdScores:
    kept: list[bool] = field(default_factory=list)
    """For each triplet that starts on a person: whether it ends on them."""
    covered: list[bool] = field(default_factory=list)
    """For each whole stretch of a person: whether a kept triplet starts in it."""
    overlaps: list[float] = field(default_factory=list)
    spans: list[float] = field(default_factory=list)
    subjects_kept: list[bool] = field(default_factory=list)
    """A subject counts once for each of its triplets, in these and in `spans`."""

    def add(self, triplets: Iterable[dict[str, Any]], truth: Truth, frame_rate: float) -> None:
        """Score one video's triplets, which are in order of time."""

        def people(triplet: dict[str, Any], view: int) -> dict[int, Box]:
            return truth.get(round(triplet["times"][view] * frame_rate) + 1, {})

        def first_person(triplet: dict[str, Any]) -> int | None:
            overlaps = {person: iou(triplet["boxes"][0], box) for person, box in people(triplet, 0).items()}
            return (
                max(overlaps, key=overlaps.__getitem__) if max(overlaps.values(), default=0) >= ON_PERSON_IOU else None
            )

        def ends_on(triplet: dict[str, Any], person: int) -> bool:
            box = people(triplet, -1).get(person)
            return box is not None and iou(triplet["boxes"][-1], box) >= ON_PERSON_IOU

        starts, subjects = defaultdict(list), defaultdict(list)
        for triplet in triplets:
            subjects[triplet["subject"]].append(triplet)
            if (person := first_person(triplet)) is not None:
                self.kept.append(ends_on(triplet, person))
                starts[person] += [triplet["times"][0]] * self.kept[-1]
                x, y, width, height = people(triplet, 0)[person]
                side = max(width, height)
                self.overlaps.append(
                    iou(triplet["boxes"][0], (x + (width - side) / 2, y + (height - side) / 2, side, side))
                )
        for first, *rest in subjects.values():
            if (person := first_person(first)) is not None:
                last = rest[-1] if rest else first
                self.spans += [last["times"][-1] - first["times"][0]] * (1 + len(rest))
                self.subjects_kept += [ends_on(last, person)] * (1 + len(rest))
        for person, begin in _stretches(truth, frame_rate):
            self.covered.append(any(begin - 1e-6 <= start < begin + STRETCH_SECONDS - 1e-6 for start in starts[person]))

    def cells(self) -> dict[str, str]:
        def share(marks: list[bool]) -> str:
            return f"{statistics.mean(marks or [0]):.1%} of {len(marks)}"

        return {
            "triplets kept": share(self.kept),
            "coverage": share(self.covered),
            "median IoU": f"{statistics.median(self.overlaps or [0]):.2f}",
            "median span": f"{statistics.median(self.spans or [0]):.1f} s",
            "subjects kept": f"{statistics.mean(self.subjects_kept or [0]):.1%}",
        }


def crowd_table(rows: dict[str, CrowdScores]) -> str:
    """With a last row for all of them together, if there are several."""
    if len(rows) > 1:
        columns = zip(*(vars(each).values() for each in rows.values()))
        rows = rows | {"together": CrowdScores(*([mark for each in column for mark in each] for column in columns))}
    return table(["", *CrowdScores().cells()], ([name, *each.cells().values()] for name, each in rows.items()))


def _stretches(truth: Truth, frame_rate: float) -> Iterator[tuple[int, float]]:
    """The video is cut into stretches. Each person, with the start of each one in which they are boxed throughout."""
    length = round(STRETCH_SECONDS * frame_rate)
    for first in range(0, max(truth), length):
        present = set.intersection(*(set(truth.get(first + 1 + frame, ())) for frame in range(length)))
        yield from ((person, first / frame_rate) for person in present)
