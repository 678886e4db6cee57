"""CZI, ND2 and LIF become OME-TIFF. Nothing writes the last two, so they have stand-ins."""

import struct
import sys
from contextlib import nullcontext
from importlib.machinery import ModuleSpec
from types import SimpleNamespace as Has
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile

import denoise_lib as dl
from denoise_lib.core.errors import FileError
from denoise_lib.files import decode_image

VALUES = np.random.default_rng(0).integers(1, 4000, (3, 2, 2, 12, 9), np.uint16)


def converted(source):
    """Each series of the OME-TIFF as tifffile reads it, with its part of the header."""
    with dl.open_image(source) as file:
        notes = dl.write_image(target := source.with_suffix(".ome.tif"), file)
    assert notes[0].startswith("The format changed") and "OME-TIFF" in notes[0]
    with tifffile.TiffFile(target) as tiff:
        images = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        images = images if isinstance(images, list) else [images]
        return [(s.axes, s.asarray(), image) for s, image in zip(tiff.series, images, strict=True)]


def names(image):
    return [channel["Name"] for channel in image["Pixels"]["Channel"]]


@pytest.fixture
def czi():
    return pytest.importorskip("pylibCZIrw.czi", reason="It has no wheels for this Python.")


@pytest.fixture
def two_scenes(czi, tmp_path):
    """The first has two tiles with a gap between them; the second has fewer time points."""
    with czi.create_czi(str(path := tmp_path / "a.czi")) as writer:
        for t, c in np.ndindex(3, 2):
            for tile, x in enumerate((0, 11)):
                writer.write(VALUES[t, c, tile], (x, 0), {"T": t, "C": c}, scene=0)
            if t < 2:
                writer.write(VALUES[t, c, 0], (100, 50), {"T": t, "C": c}, scene=1)
        writer.write_metadata(channel_names={0: "DAPI", 1: "<&é"}, scale_x=2e-7, scale_y=3e-7)
    return path


def test_czi_scenes_are_stitched_series(two_scenes):
    (axes, first, image), (_, second, _) = converted(two_scenes)
    gap = np.zeros((3, 2, 12, 2), np.uint16)
    np.testing.assert_array_equal(first, np.concatenate([VALUES[:, :, 0], gap, VALUES[:, :, 1]], 3))
    np.testing.assert_array_equal(second, VALUES[:2, :, 0])
    assert (axes, names(image)) == ("TCYX", ["DAPI", "<&é"])
    assert [image["Pixels"][f"PhysicalSize{a}"] for a in "XY"] == pytest.approx([0.2, 0.3])
    np.testing.assert_array_equal(decode_image(two_scenes.read_bytes(), "upload").pixels, first)


def test_czi_colour_is_rgb(czi, tmp_path):
    rgb = np.moveaxis(VALUES[:, 0, 0], 0, -1)
    with czi.create_czi(str(path := tmp_path / "a.czi")) as writer:
        writer.write(np.ascontiguousarray(rgb[..., ::-1]))
    ((axes, pixels, _),) = converted(path)
    assert axes == "YXS" and np.array_equal(pixels, rgb)


def test_a_czi_is_not_written_nor_read_when_closed_or_cut(two_scenes):
    refusal = pytest.raises(FileError, match=r"CZI is only read\. Save it as \.ome\.tif")
    with dl.open_image(two_scenes) as file, refusal:
        dl.write_image(two_scenes, file)
    with pytest.raises(FileError, match="is closed"):
        file.pixels.frame(0)
    whole = two_scenes.read_bytes()
    for length in (20, 600, len(whole) // 2):
        with pytest.raises(FileError, match=r"cut or damaged|holds no image"):
            decode_image(whole[:length], "a.czi")


def install(monkeypatch, name, **members):
    monkeypatch.setitem(sys.modules, name, Has(__spec__=ModuleSpec(name, None), **members))


def test_nd2_positions_are_series(tmp_path, monkeypatch):
    volume = Has(axesCalibration=(0.2, 0.3, 1.0), axesCalibrated=(True, True, False))
    reader = Has(
        sizes={"T": 3, "P": 2, "C": 2, "Y": 12, "X": 9},
        dtype=VALUES.dtype,
        read_frame=lambda number: VALUES.reshape(6, 2, 12, 9)[number],
        metadata=Has(channels=[Has(channel=Has(name=n), volume=volume) for n in ("a", "b")]),
        experiment=[
            Has(type="TimeLoop", parameters=Has(periodMs=0.0, periodDiff=Has(avg=500.0))),
            Has(type="XYPosLoop", parameters=Has(points=[Has(name="A1"), Has(name=None)])),
        ],
    )
    install(monkeypatch, "nd2", ND2File=lambda path: nullcontext(reader))
    (path := tmp_path / "a.nd2").write_bytes(b"\xda\xce\xbe\n")
    (axes, first, image), (_, second, _) = converted(path)
    np.testing.assert_array_equal([first, second], VALUES.swapaxes(0, 1))
    assert (axes, names(image), image["Name"]) == ("TCYX", ["a", "b"], "A1")
    assert (image["Pixels"]["TimeIncrement"], image["Pixels"]["PhysicalSizeY"]) == (0.5, 0.3)


SETTING = """<Element><ATLConfocalSettingDefinition>
<Detector Channel="1" IsActive="1"/><Detector Channel="2" IsActive="0"/>
<Detector Channel="3" IsActive="1"/><MultiBand Channel="1" DyeName="Leica/FITC"/>
<MultiBand Channel="2" DyeName="unused"/><MultiBand Channel="3" DyeName="Leica/TRITC"/>
</ATLConfocalSettingDefinition></Element>"""


def test_lif_tiles_wavelengths_and_xz_scans(tmp_path, monkeypatch):
    sizes = {"λ": 3, "M": 2, "C": 2, "Z": 12, "X": 9}
    image = Has(
        name="scan",
        is_flim=False,
        tilescan=None,
        sizes=sizes,
        dtype=VALUES.dtype,
        frames=Has(frame_sizes={"Z": 12, "X": 9}),
        frame=lambda **at: VALUES[at["λ"], at["M"], at["C"]],
        coords={"Z": -5e-7 * np.arange(12), "X": 2e-7 * np.arange(9)},
        memory_block=Has(offset=0, size=9),
        xml_element=ElementTree.fromstring(SETTING),
    )
    install(monkeypatch, "liffile", LifFile=lambda stream: nullcontext(Has(images=[image])))
    (path := tmp_path / "a.lif").write_bytes(b"p\0\0\0\0\0\0\0*")
    (axes, first, found), (_, second, _) = converted(path)
    np.testing.assert_array_equal([first, second], VALUES.swapaxes(0, 1))
    assert (axes, names(found), found["Name"]) == ("ECYX", ["FITC", "TRITC"], "scan, tile 1")
    assert found["Pixels"]["PhysicalSizeY"] == pytest.approx(0.5)
    image.memory_block.size += 1
    with pytest.raises(FileError, match="cut or damaged"):
        dl.read_image(path)


def tile_scan(path, tiles, stage, flags=""):
    """The least LIF that liffile opens: tiles of 8-bit pixels, 1 µm high and 2 µm wide."""
    count, height, width = tiles.shape
    sizes = ((1, width, 2e-6, 1), (2, height, 1e-6, width), (10, count, 0, height * width))
    dimensions = "".join(
        f'<DimensionDescription DimID="{axis}" NumberOfElements="{n}" Origin="0" '
        f'Length="{step * (n - 1)}" Unit="m" BytesInc="{stride}" BitInc="0"/>'
        for axis, n, step, stride in sizes
    )
    places = "".join(f'<Tile FieldX="0" FieldY="0" PosX="{x}" PosY="{y}"/>' for y, x in stage)
    header = f"""<LMSDataContainerHeader Version="2"><Element Name="a"><Children>
    <Element Name="scan"><Data><Image><ImageDescription><Channels><ChannelDescription DataType="0"
    ChannelTag="0" Resolution="8" NameOfMeasuredQuantity="" Min="0" Max="255" Unit="" LUTName="Red"
    IsLUTInverted="0" BytesInc="0" BitInc="0"/></Channels><Dimensions>{dimensions}</Dimensions>
    </ImageDescription><Attachment Name="TileScanInfo" {flags}>{places}</Attachment></Image></Data>
    <Memory Size="{tiles.size}" MemoryBlockID="M"/></Element></Children></Element>
    </LMSDataContainerHeader>"""
    start = struct.pack("<IIBI", 0x70, 2 * len(header) + 5, 0x2A, len(header))
    block = struct.pack("<IIBQBI", 0x70, 16, 0x2A, tiles.size, 0x2A, 1) + "M".encode("utf-16le")
    path.write_bytes(start + header.encode("utf-16le") + block + tiles.tobytes())
    return path


SLIDE = np.random.default_rng(0).integers(1, 256, (22, 17), np.uint8)
CORNERS = np.array([(0, 0), (0, 8), (10, 8), (10, 0)])
TILES = np.stack([SLIDE[y : y + 12, x : x + 9] for y, x in CORNERS])
STAGE = CORNERS * (1e-6, 2e-6) + (0.03, 0.05)


@pytest.mark.parametrize(
    ("flags", "stage"),
    [
        ("", STAGE),
        ('FlipX="1"', STAGE * (1, -1)),
        ('FlipX="1" FlipY="1" SwapXY="1"', -STAGE[:, ::-1]),
    ],
)
def test_lif_tiles_are_stitched(tmp_path, flags, stage):
    ((axes, pixels, image),) = converted(tile_scan(tmp_path / "a.lif", TILES, stage, flags))
    np.testing.assert_array_equal(pixels, SLIDE)
    assert (axes, image["Name"]) == ("YX", "scan")
    assert image["Pixels"]["PhysicalSizeX"] == pytest.approx(2)


def test_lif_tiles_that_do_not_touch_are_other_series(tmp_path):
    stage = STAGE + np.array([[0], [0], [0], [0.009]])
    well, lone = dl.read_image(tile_scan(tmp_path / "a.lif", TILES, stage)).series
    expected = SLIDE.copy()
    expected[12:, :8] = 0
    np.testing.assert_array_equal(well.pixels, expected)
    np.testing.assert_array_equal(lone.pixels, TILES[3])
    assert (well.name, lone.name) == ("scan, tile 1 and 2 more", "scan, tile 4")


@pytest.mark.parametrize("stage", [0 * STAGE, STAGE[[0, 1, 2, 0]], STAGE[:3]])
def test_no_lif_tile_is_lost_where_the_places_repeat_or_are_missing(tmp_path, stage):
    file = dl.read_image(tile_scan(tmp_path / "a.lif", TILES, stage))
    np.testing.assert_array_equal([each.pixels for each in file.series], TILES)
