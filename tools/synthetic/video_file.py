"""Write rendered pictures and sound as a video file, with the encoders inside PyAV."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.video.stream import VideoStream

SOUND_RATE_HZ = 48_000


def write_video(
    path: Path,
    frames: Iterable[np.ndarray],
    fps: int | Fraction = 30,
    sound: np.ndarray | None = None,
    crf: int | None = 20,
    codec: str = "libx264",
    **options: str,
) -> Path:
    """`frames` are RGB, and `sound` is mono between -1 and 1. The result is H.264 with B-frames, and AAC.

    `options` are the encoder's.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        usual = {"preset": "veryfast", "threads": "1"} | ({} if crf is None else {"crf": str(crf)})
        video = container.add_stream(codec, fps, options=usual | options)
        audio = None if sound is None else container.add_stream("aac", SOUND_RATE_HZ, layout="mono")
        assert isinstance(video, VideoStream)
        for index, picture in enumerate(frames):
            if index == 0:
                video.height, video.width = picture.shape[:2]
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
            if isinstance(audio, AudioStream) and sound is not None:
                start, stop = (frame * SOUND_RATE_HZ // fps for frame in (index, index + 1))
                piece = av.AudioFrame.from_ndarray(sound[None, start:stop].astype(np.float32), "fltp", "mono")
                piece.sample_rate, piece.pts = SOUND_RATE_HZ, start
                container.mux(audio.encode(piece))
        container.mux(video.encode(None))
        if isinstance(audio, AudioStream):
            container.mux(audio.encode(None))
    return path
