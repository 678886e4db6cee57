"""Put what was measured on an image's channels into one diagnosis."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from denoise_lib.diagnosis import labels, words
from denoise_lib.diagnosis.stored import ChannelNoise
from denoise_lib.diagnosis.value import Noise
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.noise.grain_model import Grain
from denoise_lib.pipeline.channel import Channel


def diagnose(channels: Sequence[Channel]) -> Noise:
    """The noise of all the channels: their means, and a sentence for each."""
    each = [_diagnose_channel(channel) for channel in channels]
    if len(each) == 1:
        return each[0]
    numbered = list(enumerate(each, 1))
    return Noise(
        sigma=math.hypot(*(noise.sigma for noise in each)) / math.sqrt(len(each)),
        impulse_density=fmean(noise.impulse_density for noise in each),
        summary=" ".join(f"Channel {n}: {noise.summary}" for n, noise in numbered),
        bad_pixels=sum(noise.bad_pixels for noise in each),
        reasons=tuple(f"Channel {n}: {why}" for n, noise in numbered for why in noise.reasons),
        channels=tuple(noise.channels[0] for noise in each),
        findings=tuple(replace(f, channel=n - 1) for n, noise in numbered for f in noise.findings),
    )


def _diagnose_channel(channel: Channel) -> Noise:
    """The impulses and the grain are those that lie under the damage which ``auto`` removes."""
    if channel.is_label_map:
        none = ChannelNoise.of(Impulses(), Grain(), channel.scale, 1)
        return Noise(0.0, 0.0, labels.SUMMARY, channels=(none,))
    findings, channel = channel.findings, channel.without(proven=True)
    impulses, grain = channel.impulses, channel.grain
    sigma = grain.sigma * channel.scale.unit
    found = [finding.words for finding in findings]
    bad = 0 if channel.defects is None else int(channel.defects.any(axis=-1).sum())
    if bad:
        where = "the defect map" if channel.has_map else "every frame"
        found.append(f"{bad:,} bad pixel{'s' * (bad > 1)} in {where}")
    if impulses.density:
        found.append(impulses.description)
    if sigma:
        found.append(f"{grain.description} (σ ≈ {float(f'{sigma:.3g}'):g})")
    left = [words.left_in(finding.kind) for finding in findings if not finding.proven]
    return Noise(
        sigma,
        impulses.density,
        " ".join([words.summary(found, impulses, grain), *left]),
        bad,
        (
            *(why for f in findings for why in f.reasons),
            words.of_impulses(impulses),
            *grain.reasons,
        ),
        (ChannelNoise.of(impulses, grain, channel.scale, channel.pixels.shape[-1]),),
        findings,
    )
