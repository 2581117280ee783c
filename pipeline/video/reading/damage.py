"""Know which frames of a damaged file can be trusted.

Decoders conceal most damage and return a picture anyway. They do log it, so the log is evidence here,
beside errors and flags. Once a frame is bad, so is everything predicted from it, up to a keyframe.
"""

import re

import av

from .container import MAX_PIXELS, too_large

# Only messages that mean wrong pixels: healthy files also log errors, about metadata and open GOPs.
BAD_PIXELS = re.compile(
    r"(?i)error while decoding|error at MB|damaged|invalid (cbp|mb.type|nal unit size)|slice mismatch"
    r"|could not find ref|outside the valid range|error [dy]|end mismatch|mb_?x|bits overconsumption|overread"
)
RESYNCING_DEMUXERS = ("matroska", "asf")
"""These pass over what they cannot read, flag no packet, and tell only the log."""
TOO_LARGE = re.compile(r"Picture size (\d+)x(\d+)")

LogLine = tuple[int, str, str]


class Damage:
    def __init__(self, log: list[LogLine]) -> None:
        self._log = log
        self._started = False
        self._packets_to_clear = 0
        self._awaiting_key_packet = False
        self._awaiting_key_frame = False
        self._resynced = False
        self._places = 0
        self.cut_short = False

    @property
    def verdict(self) -> str:
        """What is wrong with the file; empty if nothing is."""
        if self._places > self.cut_short:
            return f"damaged in {self._places} place{'s' * (self._places > 1)}; the good frames were used"
        if self.cut_short or self._resynced:
            return "cut short or missing data; the good frames were used"
        return ""

    def see_packet(self, packet: av.Packet, failed: bool) -> None:
        """Weigh the evidence on a packet that has just been through the decoder."""
        self._started |= packet.is_keyframe  # a recording may well begin between keyframes
        # Where two transport streams were joined, a whole packet is flagged just before the keyframe.
        failed |= self._packets_to_clear == 1 and not packet.is_keyframe
        self._packets_to_clear = 0 if packet.is_keyframe else max(self._packets_to_clear - 1, 0)
        if packet.is_corrupt and not self._packets_to_clear:
            self._packets_to_clear = 2
        if self.decoder_complained() or failed:
            self._mark()
        elif packet.is_keyframe:
            self._awaiting_key_packet = False

    def see_gap(self) -> bool:
        """Timestamps skipped ahead. That is lost data only if the demuxer had to find its place again."""
        return self._resynced

    def trusts(self, frame: av.VideoFrame) -> bool:
        if frame.is_corrupt:
            self._mark()
        elif frame.key_frame and not self._awaiting_key_packet:
            self._awaiting_key_frame = False
        return not (self._awaiting_key_frame or frame.is_corrupt)

    def _mark(self) -> None:
        if self._started:
            self._places += not self._awaiting_key_frame
            self._awaiting_key_packet = self._awaiting_key_frame = True

    def demuxer_lost_its_place(self, demuxer: str) -> bool:
        """Ask after each read. What a parser saw in a frame, the decoder will see too."""
        names = [name for _, name, _ in self._drain()]
        lost = demuxer in names and demuxer.startswith(RESYNCING_DEMUXERS)
        self._resynced |= lost
        return lost

    def decoder_complained(self) -> bool:
        """Ask after each decode: whether the log told of wrong pixels."""
        return any(BAD_PIXELS.search(message) for _, _, message in self._drain())

    def _drain(self) -> list[LogLine]:
        lines = self._log.copy()
        self._log.clear()
        for _, _, message in lines:
            if (size := TOO_LARGE.match(message)) and int(size[1]) * int(size[2]) > MAX_PIXELS:
                raise too_large(int(size[1]), int(size[2]))
        return lines
