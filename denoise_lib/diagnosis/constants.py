"""Every constant that the diagnosis decides by, each with its reason. All else is learnt."""

# The noise

MOST_BLOCKS = 600
"""Of 16×16 pixels. So many give a standard deviation to under 1%, in about 10 ms."""

LEAST_BLOCKS = 4
"""The fewest that the gauge was trained on: a picture of 25×25 pixels."""

MOST_MISSING = 0.75
"""Of a block's values. The gauge was trained on gaps up to this share."""

END_SHARE = 1e-3
"""An extreme value that this share of the samples has is where the picture was clipped."""

UNLIKELY, LIKELY, SURE = 0.2, 0.5, 0.9
"""Chances of noise. A picture is called clean only under the first. Nothing is removed under the
second, since detail that is removed cannot be put back, and all of it only from the third on."""

WHITE = 0.7
"""The chance from which noise counts as white. Faint correlation that is overlooked comes back as
invented texture, while a measured spectrum costs white noise almost nothing."""

PHOTOGRAPH = 0.08
"""The chance from which a scene under shot noise counts as a photograph. That is about their share
of such scenes in training, so from here on the picture itself speaks for one."""

MOST_ERROR = 0.65
"""Of the log of the deviation. One that may well be half or twice as large is not a measurement."""

FEW_IMPULSES = 0.005
"""Up to this density, impulses and grain can be dealt with as if the other were not there."""

JUDGED_SPIKES = 300
"""So many suspected impulses show how their heights spread, and where they fall."""

AGREEMENT = 1.25
"""A stated deviation within this factor of the measured one describes the same noise."""

# Valid values

LOW_MARKER, HIGH_MARKER, MARKER_SPANS = -900, 1e12, 500
"""A float beyond these marks missing data, if it is so many spans away from all other values.
That takes in −999, −9999 and netCDF's 9.97e36, and no height or count."""

MOST_WILD, WILD_GAP = 0.01, 50
"""Up to this share of the values are wild, if so many spans lie empty between them and the rest.
A bright star is not, since its wings fill that gap."""

SOLID_SHAPES = ((4, 4), (1, 32), (32, 1))
"""Noise fills none of these with one value, unless it is under a count."""

MOST_FILL_VALUES, FILL_OVER_FLAT = 6, 8
"""A picture whose flat areas have more values than this was compressed or drawn. There, a fill
covers so many times the area of the next value."""

LEAST_PROBES = 12
"""Along the edge of a region. The smallest solid shape has 16."""

CLEAR_DEVIATIONS = 3.0
"""A difference of so many standard deviations is not the noise."""

# Mosaics

MOSAIC_ERRORS = 4.0
"""The pattern is so many times what chance gives a block: a fifth of white noise. Less would do no
harm."""

LEAST_MOSAIC_BLOCKS = 4
"""Of 32×32 pixels. A single one of a photograph shows the pattern once in sixty times."""

MOST_BETWEEN_GREENS = 0.25
"""As a share of the pattern. An ordered dither has a third."""

LEAST_MOSAIC_VALUES = 12
"""A picture with fewer different values is a halftone or a drawing."""

# Planes of a stack

QUIET_QUANTILE = 0.3
"""Of the roughness of equally bright blocks. It stands for their noise; above it is detail."""

PLANE_TOLERANCE, PLANE_CHANCE = 0.04, 0.2
"""The relative difference in noise that costs nothing, and what chance adds with a single block.
Twice as much is allowed at half the resolution, where detail counts for more."""

SPIKE_SPREADS, SPIKE_DEVIATIONS = 2, 6
"""A spike stands this far out from its four neighbours, in their spread and in the noise."""

# Neighbouring planes

STRUCTURE, FEW_STRUCTURED = 3.0, 0.02
"""A block shows structure at so many times its noise's energy, which noise alone never reaches.
Under this share of such blocks, they are hits or flashes, and no scene."""

LEAST_CORRELATION = 0.6
"""Of two planes' structure. Unrelated pictures, bent towards each other, stay well under it."""

MOST_FLICKER, MOST_NOISE_RATIO = 1.5, 1.35
"""The factors by which a neighbour's contrast and noise may differ. Beyond them it is another
channel or another exposure."""

UNREST = (1.1, 1.6)
"""Planes whose cells differ by up to so many times their noise stand still; from the second
figure on, they surely change. The noise itself is known to about a tenth."""

SHARED_NOISE = 0.6
"""Of the difference that independent noise gives. Resampling leaves 0.85 of it, and a frame that
was interpolated between two others 0.25 to 0.5."""

MOST_INTERLEAVED, INTERLEAVED = 4, 0.8
"""Up to so many channels take turns, if planes that far apart differ by this share of what
adjacent ones do."""

IN_TURN, LEAST_TURNS = 0.1, 4
"""Channels that show the same structure differ in their light. So they also take turns if that
differs by this share, in so many pairs; flicker does so by chance in under one stack of 100."""

STEADY = 1.15
"""A difference that grows by less than this factor with distance is noise."""

FEW_CLIPPED = 0.02
"""Of a block's values. So many take about as large a share from its standard deviation."""

SAME_READING = 0.06
"""Two readings of a deviation that are this close agree."""

LEAST_PROVEN = 2.0
"""In levels. Less noise than this is worth removing only if a single frame suggests it too."""

# Bad pixels, and points of light that stay still

LEAST_FRAMES = 3
"""A mean without its two extremes needs so many."""

ISOLATION, TALL = 3, 4
"""In a 5×5 window, a bad pixel lies so many spreads outside the spread of the others, and a point
of light so many interquartile ranges from their median."""

WITHIN_GRAIN = 4.0
"""In deviations. The impulse repair takes no lower point for a hit, so it needs no sparing."""

SURE_EXCESS = 32.0
"""In levels. Less is enough only where it is more than the neighbours flicker."""

EVERY_FRAME = 0.8
"""The share of the frames in which it must stand out; in the others the scene may hide it."""

NARROWEST_WINGS, WIDEST_WINGS = 0.02, 0.3
"""Of a point that lies on a pixel's centre, for widths of 0.85 and 1.8 pixels."""

OFF_CENTRE = (1, 1.5, 2.5, 4)
"""A point that lies between pixels has up to so many times those wings."""

CROSSTALK, WITH_CROSSTALK = 0.025, 0.15
"""The wings that a sensor's electronics can give a bad pixel, and how often they do."""

SURELY_BAD = 0.9
"""The probability at which a pixel is mended. A star that is removed cannot be put back."""
