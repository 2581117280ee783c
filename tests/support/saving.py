"""Save pictures and sound in the many ways that real files are saved."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from patchtrail.pipeline.mine import Miner
from patchtrail.pipeline.settings import BuildSettings
from patchtrail.pipeline.video.decode import open_decoder
from patchtrail.shards.format.records import Video

MATRICES = {"ITU601": 6, "ITU709": 1, "BT2020": 9}


def save(path, frames, codec="libx264", pixels="yuv420p", fps=30, ticks=None, matrix="ITU601", full_range=False,
         options=None, prepare=None, sound=None, muxer=None):  # fmt: skip
    """`ticks` are the frames' timestamps. `prepare` gets the video stream. `sound` is a `Sound`."""
    fine = {"crf": "12", "preset": "veryfast"} if codec == "libx264" else {"qmin": "2", "qmax": "2"}
    with av.open(str(path), "w", container_options=muxer or {}) as container:
        stream = container.add_stream(codec, fps, options=fine | (options or {}))
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pixels
        if pixels.startswith("yuv"):
            stream.codec_context.colorspace, stream.codec_context.color_range = (MATRICES[matrix], 1 + full_range)
        if prepare:
            prepare(stream)
        packets = sound.packets(container) if sound else []
        for tick, rgb in zip(ticks or range(len(frames)), frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
            frame = frame.reformat(format=pixels, dst_colorspace=MATRICES[matrix], dst_color_range=1 + full_range)
            frame.pts, frame.time_base = tick, Fraction(1, fps)
            packets += stream.encode(frame)
        packets += stream.encode(None)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


class Sound:
    """Silence, with a short beep at each of `beeps`. All times are by the file's clock."""

    def __init__(self, beeps, seconds, codec="aac", rate=48_000, layout="stereo", start=0.0):
        self.beeps, self.seconds, self.codec, self.rate, self.layout, self.start = (
            beeps,
            seconds,
            codec,
            rate,
            layout,
            start,
        )

    def packets(self, container):
        stream = container.add_stream(self.codec, self.rate, layout=self.layout)
        times = self.start + np.arange(round(self.seconds * self.rate)) / self.rate
        wave = (
            0.5 * np.sin(2 * np.pi * 1000 * times) * sum((beep <= times) & (times < beep + 0.05) for beep in self.beeps)
        )
        channels = np.tile(wave.astype(np.float32), (av.AudioLayout(self.layout).nb_channels, 1))
        frame = av.AudioFrame.from_ndarray(channels, "fltp", self.layout)
        frame.sample_rate, frame.pts, frame.time_base = (
            self.rate,
            round(self.start * self.rate),
            Fraction(1, self.rate),
        )
        return stream.encode(frame) + stream.encode(None)


def mine(path, skip_idle=True, **settings):
    """A video's row, its triplets and its clips; each sample as its fields and members together."""
    settings = BuildSettings(**settings)
    found = {"triplets": [], "clips": []}
    with open(path, "rb") as file, open_decoder(file, path.suffix, settings.clip_step_seconds) as decoder:
        miner = Miner(decoder, "0" * 32, settings, skip_idle=skip_idle)
        for stream, sample in miner.samples():
            found[stream].append(sample.fields | sample.members)
        return miner.row(Video(str(path), "ok")), found["triplets"], found["clips"]


def levels_apart(jpeg, rgb, box=None):
    """The mean difference between a stored picture and the true one."""
    stored = Image.open(io.BytesIO(jpeg))
    x, y, width, height = box or (0, 0, rgb.shape[1], rgb.shape[0])
    true = Image.fromarray(rgb).resize(stored.size, Image.Resampling.BILINEAR, (x, y, x + width, y + height))
    return np.abs(np.asarray(stored, float) - np.asarray(true)).mean()
