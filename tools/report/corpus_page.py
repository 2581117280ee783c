"""What a corpus's page shows. Each list has a fixed length, so the page stays small."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...shards.corpus import Corpus
from ...shards.format.records import DROPS, TRACK_DROPS, Sample
from ...shards.summary import Summary
from .sheets import pictures_of, some_samples, strip
from .subjects import Strip, subject_strips

SUBJECTS_SHOWN, TRACKS_SHOWN, CLIPS_SHOWN, VIDEOS_SHOWN, TROUBLES_SHOWN = 24, 12, 10, 50, 200
LOW_TRIPLETS_PER_MINUTE = 20
LOW_CLIPS_PER_MINUTE = 5


def describe(corpus: Corpus, by: str) -> dict[str, Any]:
    summary, videos = Summary.of(corpus, by), corpus.videos()
    read = videos.filter(pc.field("seconds") > 0)
    rates = read["triplets"].to_numpy() * 60 / read["seconds"].to_numpy()
    read = read.append_column("rate", pa.array(rates)).take(pa.array((-rates).argsort(kind="stable")))
    half = VIDEOS_SHOWN // 2
    shown = read if len(read) <= VIDEOS_SHOWN else pa.concat_tables([read[:half], read[-half:]])
    troubled = videos.filter(pc.field("status").isin(["failed", "partial"])).sort_by("status")
    return {
        "title": PurePosixPath(summary.corpus).name,
        "summary": summary,
        "settings": {"out": summary.corpus, **summary.settings},
        "advice": list(_advice(summary)),
        "subjects": _subjects(subject_strips(corpus, SUBJECTS_SHOWN), videos),
        "tracks": _strips(some_samples(corpus, "triplets", TRACKS_SHOWN), videos, 60),
        "clips": _strips(some_samples(corpus, "clips", CLIPS_SHOWN), videos, 80),
        "drops": [(reason, count, DROPS[reason]) for reason, count in Counter(summary.dropped).most_common() if count],
        "yields": shown.to_pylist(),
        "by": {name: rows[:VIDEOS_SHOWN] for name, rows in summary.by.items()},
        "videos_read": len(read),
        "troubles": troubled[:TROUBLES_SHOWN].to_pylist(),
        "troubles_in_all": len(troubled),
    }


def file_names(videos: pa.Table, hashes: Iterable[str]) -> dict[str, str]:
    """The name of each of these videos."""
    wanted = pc.field("video").isin(pa.array(list(hashes), pa.string()))
    rows = videos.filter(wanted & (pc.field("status") != "duplicate")).select(["video", "source"]).to_pylist()
    return {row["video"]: PurePosixPath(row["source"]).name for row in rows}


def _subjects(subjects: list[Strip], videos: pa.Table) -> list[dict[str, Any]]:
    names = file_names(videos, (each.video for each in subjects))
    return [{"picture": strip(each.pictures, 68), "name": names[each.video], **each._asdict()} for each in subjects]


def _strips(samples: list[Sample], videos: pa.Table, height: int) -> list[dict[str, Any]]:
    names = file_names(videos, (sample.fields["video"] for sample in samples))
    return [
        {"picture": strip(pictures_of(sample), height), "name": names[sample.fields["video"]], **sample.fields}
        for sample in samples
    ]


def _advice(summary: Summary) -> Iterator[str]:
    minutes, dropped, settings = summary.hours * 60, summary.dropped, summary.settings
    tracks = summary.triplets + sum(dropped[reason] for reason in TRACK_DROPS)
    if settings["triplets_per_minute"] and summary.triplets < LOW_TRIPLETS_PER_MINUTE * minutes:
        yield f"Yield is low, at {summary.triplets / minutes:.1f} triplets a minute."
        if settings["subjects"] == "moving":
            yield "If the camera moves and the scene does not, as in walking or driving footage, try --subjects any."
        if dropped["cut"] + dropped["lost"] + dropped["left_frame"] > tracks / 2:
            yield f"Most tracks ended early. Try --track-seconds {max(settings['track_seconds'] / 2, 0.3):g}."
        if dropped["few_frames"] > tracks / 3:
            yield "The frame rate is too low for these tracks. Try a --track-seconds that is a whole number of frames."
        if dropped["identical"] + dropped["pinned"] > tracks / 3:
            yield f"Many tracks hardly changed. Try --track-seconds {min(settings['track_seconds'] * 2, 8):g}."
    if summary.unread_streams:
        yield f"{summary.unread_streams:,} further video stream(s) were not mined. Build again with --all-streams."
    if dropped["cap"] > summary.triplets / 4:
        yield "The cap held many tracks back. For more from busy videos, raise --triplets-per-minute."
    if settings["clip_frames"] and summary.clips < LOW_CLIPS_PER_MINUTE * minutes:
        still = dropped["still_clip"] > summary.clips
        yield "There are few clips, " + (
            "as little changes in this footage." if still else "so try a lower --clip-frames or --clip-every-seconds."
        )
