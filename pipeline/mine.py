"""The one pass over a video: its frames go to shots, tracks and clips, and come out as samples."""

from collections import Counter
from collections.abc import Iterator

from ..shards.format.records import TRACK_DROPS, Sample, Stream, Video, clip_members, track_members
from .far import FarViews
from .mining.clips import Clip, ClipCutter
from .mining.flow import Flow, working_size
from .mining.geometry import FlowFrame
from .mining.shots import ShotEnds
from .mining.tracks import Track, Tracker
from .settings import BuildSettings
from .video.decode import Decoder
from .video.sound import is_audible, to_flac

KEY_DIGITS = 16
"""Of the video's hash. Two of a million videos share that many about once in 40 million corpora."""


class Miner:
    def __init__(self, decoder: Decoder, video: str, settings: BuildSettings) -> None:
        self._decoder, self._video, self._settings = decoder, video, settings
        self._dropped: Counter[str] = Counter()
        self._far = FarViews()
        self._shot = -1
        self._triplets = self._clips = 0

    def samples(self) -> Iterator[tuple[Stream, Sample]]:
        """Clips, and triplets that still lack their negatives."""
        tracker = Tracker(self._settings, self._dropped)
        cutter = ClipCutter(self._settings, self._decoder.sound, self._dropped)
        flow, shots = None, ShotEnds()
        for frame in self._decoder.frames():
            grey = frame.picture.grey(working_size(frame.picture.display.size))
            start = self._settings.triplets_per_minute > 0 and tracker.starts_at(frame.time)
            if flow and not frame.follows_break:
                flow.advance(grey)
            if flow is None or frame.follows_break or shots.ends(flow):
                yield from self._finished(tracker.end_shot())
                self._shot += 1
                flow = Flow(grey, everywhere=self._settings.subjects == "any")
            elif start or flow.needs_corners:
                flow.seed()
            followed = FlowFrame(frame.picture, frame.time, grey, flow.corners, flow.pose, flow.borders)
            yield from self._finished(tracker.add(followed, start))
            yield from map(self._clip, cutter.add(frame, grey, self._shot))
        yield from self._finished(tracker.end_shot())
        yield from (("triplets", triplet) for triplet in self._far.release())
        yield from map(self._clip, cutter.release())

    def row(self, source: str) -> Video:
        """What came of the video, once `samples` has run out."""
        timeline, damage = self._decoder.timeline, self._decoder.damage.verdict
        return Video(
            source=source,
            status="partial" if damage else "ok",
            video=self._video,
            reason=damage or self._why_empty(),
            frames=timeline.frames,
            seconds=round(timeline.end, 6),
            width=self._decoder.size[0],
            height=self._decoder.size[1],
            triplets=self._triplets,
            clips=self._clips,
            dropped=dict(+self._dropped),
        )

    def _why_empty(self) -> str:
        timeline = self._decoder.timeline
        if self._triplets or self._clips:
            return ""
        if timeline.end <= self._settings.track_seconds or timeline.frames < self._settings.clip_frames:
            return f"no samples: too short, at {timeline.frames} frame{'s' * (timeline.frames > 1)}"
        if self._dropped["few_frames"]:
            return f"no samples: {TRACK_DROPS['few_frames']}"
        return "no samples: nothing moved for long enough within one shot"

    def _finished(self, tracks: Iterator[Track]) -> Iterator[tuple[Stream, Sample]]:
        for triplet in self._far.add(map(self._triplet, tracks)):
            yield "triplets", triplet

    def _triplet(self, track: Track) -> Sample:
        size = self._settings.patch_size, self._settings.patch_size
        views = zip(track_members(self._settings.views), track.frames, track.boxes)
        members = {f"{name}.jpg": frame.picture.jpeg(box, size) for name, frame, box in views}
        fields = {
            "video": self._video,
            "shot": self._shot,
            "track": self._triplets,
            "subject": track.subject,
            "times": [round(frame.time, 6) for frame in track.frames],
            "boxes": track.boxes,
            "size": size,
        }
        self._triplets += 1
        return Sample(f"{self._video[:KEY_DIGITS]}-t{fields['track']}", fields, members)

    def _clip(self, clip: Clip) -> tuple[Stream, Sample]:
        members = {f"{name}.jpg": jpeg for name, jpeg in zip(clip_members(len(clip.jpegs)), clip.jpegs)}
        fields = {
            "video": self._video,
            "shot": clip.shot,
            "times": [round(time, 6) for time in clip.times],
            "sound": "none",
            "size": clip.size,
        }
        if clip.sound is not None:
            members["flac"] = to_flac(clip.sound)
            fields["sound"] = "audible" if is_audible(clip.sound) else "silent"
        self._clips += 1
        return "clips", Sample(f"{self._video[:KEY_DIGITS]}-c{self._clips - 1}", fields, members)
