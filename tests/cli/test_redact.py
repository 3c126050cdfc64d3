import io
from unittest.mock import patch

import av
import numpy as np
import pytest
from av.stream import Disposition
from PIL import ExifTags, Image, ImageSequence, PngImagePlugin

from mhp import InputError, Parser, Redactor
from mhp.core.image_io import read_image
from mhp.video.decoding import read_frames
from tests.cli.test_parse import run_mhp
from tests.video.scenes import BLUE, RED, RectangleParser, draw_frame, write_clip

SECRET = "Jane Doe at home"
IMAGE = draw_frame([(RED, 40), (BLUE, 120)])
CROSSING = [draw_frame([(RED, 60 + 8 * index), (BLUE, 108 - 8 * index)]) for index in range(7)]


@pytest.fixture(autouse=True)
def load_parser():
    with patch.object(Parser, "load", return_value=RectangleParser()) as load:
        yield load


@pytest.fixture
def redact(tmp_path):
    return lambda *arguments: run_mhp(
        "redact", *arguments, "--out", tmp_path / "out", "--style", "fill"
    )


def is_hidden(image, left, rows=slice(12, 24)):
    """Whether the head of the person at `left` is black."""
    return np.asarray(image.convert("RGB"))[rows, left : left + 14].max() < 70


def list_copies(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return sorted(path.name for path in paths if not path.name.startswith(".mhp-"))


@pytest.mark.parametrize("suffix", ["jpg", "PNG", "webp", "tif", "heic", "avif", "gif", "bmp"])
def test_copy_keeps_format_and_loses_metadata(suffix, redact, load_parser, tmp_path):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[ExifTags.Base.Artist] = SECRET
    if suffix != "tif":
        exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: SECRET}
    text.add_text("Author", SECRET)
    path, secret = tmp_path / f"a.{suffix}", SECRET.encode()
    IMAGE.save(path, exif=exif.tobytes(), xmp=secret, comment=secret, pnginfo=text)
    if suffix in ("jpg", "bmp"):  # a phone appends a motion photo's video
        path.write_bytes(path.read_bytes() + secret)
    content = path.read_bytes()
    assert secret in content and redact(path) == 0 and path.read_bytes() == content
    assert load_parser.call_args.kwargs["quality"] == "best"
    assert secret not in (tmp_path / "out" / path.name).read_bytes()
    with Image.open(tmp_path / "out" / path.name) as copy, Image.open(path) as original:
        assert copy.format == original.format and ExifTags.IFD.GPSInfo not in copy.getexif()
        assert is_hidden(copy, 40) and is_hidden(copy, 120)
        assert copy.convert("RGB").getpixel((47, 44)) == pytest.approx(RED, abs=12)


def test_rotated_jpeg_is_upright_and_loses_its_preview(redact, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    stored = IMAGE.transpose(Image.Transpose.ROTATE_90)
    stored.save(tmp_path / "a.jpg", "MPO", exif=exif, save_all=True, append_images=[stored])
    assert redact(tmp_path / "a.jpg", "--keep-at", "125,40") == 0
    copy = read_image(tmp_path / "out/a.jpg")
    assert is_hidden(copy, 40) and not is_hidden(copy, 120)
    assert (tmp_path / "out/a.jpg").read_bytes().count(b"\xff\xd8\xff") == 1


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif", "tif", "heic"])
def test_every_frame_and_page_is_redacted(suffix, redact, tmp_path):
    path, lefts = tmp_path / f"a.{suffix}", [20, 30, 40]
    first, *others = (draw_frame([(RED, left)]) for left in lefts)
    first.save(path, save_all=True, append_images=others, duration=[50, 200, 100], loop=3)
    assert redact(path) == 0
    with Image.open(tmp_path / "out" / path.name) as copy:
        for page, left in zip(ImageSequence.Iterator(copy), lefts, strict=True):
            assert is_hidden(page, left) and not is_hidden(page, left, slice(40, 50))
    source_durations, durations = (
        [frame.duration for frame in read_frames(each)]
        for each in (path, tmp_path / "out" / path.name)
    )
    assert durations == source_durations


def test_pixels_under_transparency_are_erased(redact, tmp_path):
    image, alpha = IMAGE.copy(), Image.new("L", IMAGE.size, 255)
    alpha.paste(0, (100, 0, 127, 64))
    alpha.paste(5, (127, 0, 150, 64))
    alpha.paste(200, (0, 0, 80, 64))
    image.putalpha(alpha)
    image.save(tmp_path / "a.png")
    assert redact(tmp_path / "a.png") == 0
    pixels = np.asarray(Image.open(tmp_path / "out/a.png"))
    assert (pixels[:, 100:150] == (255, 255, 255, 0)).all()
    assert (pixels[12:24, 40:54] == (0, 0, 0, 255)).all()
    assert pixels[44, 47].tolist() == pytest.approx((*RED, 200), abs=1)


def test_picture_in_alpha_channel_is_parsed(redact, load_parser, tmp_path):
    class GrayParser(RectangleParser):
        def __call__(self, image):
            black = Image.new("L", image.size)
            return super().__call__(Image.merge("RGB", (image.convert("L"), black, black)))

    load_parser.return_value = GrayParser()
    image = Image.new("RGBA", (192, 64), (255, 255, 255, 0))
    image.paste((255, 255, 255, 200), (40, 12, 54, 52))
    image.save(tmp_path / "a.png")
    assert redact(tmp_path / "a.png") == 0
    alpha = np.asarray(Image.open(tmp_path / "out/a.png"))[..., 3]
    assert (alpha[12:24, 40:54] == 255).all() and not alpha[:, 80:].any()


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_video_keeps_only_picture_and_sound(suffix, redact, tmp_path):
    cover = io.BytesIO()
    IMAGE.save(cover, "JPEG", comment=SECRET)

    def configure(container, stream):
        container.metadata.update(title=SECRET, location="+48.85+002.29/")
        for each in container.streams:
            each.metadata.update(title=SECRET, handler_name=SECRET)
        if suffix == "mkv":
            container.add_attachment("cover.jpg", "image/jpeg", cover.getvalue())
            container.add_attachment("notes.txt", "text/plain", SECRET.encode())
        else:
            picture = container.add_mux_stream("mjpeg", width=192, height=64)
            picture.disposition = Disposition.attached_pic
            packet = av.Packet(cover.getvalue())
            packet.stream, packet.pts = picture, 0
            container.mux(packet)

    path = write_clip(tmp_path / f"a.{suffix}", [IMAGE] * 3, audio=True, configure=configure)
    assert cover.getvalue() in path.read_bytes() and redact(path) == 0
    copy = tmp_path / "out" / path.name
    assert SECRET.encode() not in copy.read_bytes()
    with av.open(copy) as container:
        assert [stream.type for stream in container.streams] == ["video", "audio"]
        assert not any("48.85" in value for value in container.metadata.values())
    assert [is_hidden(frame.image, 40) for frame in read_frames(copy)] == [True] * 3


def test_keep_at_spares_one_track_in_both_directions(redact, tmp_path):
    path = write_clip(tmp_path / "a.mp4", CROSSING)
    assert redact(path, "--keep-at", "107,40@5") == 0  # red, who is then person 2
    images = [frame.image for frame in read_frames(tmp_path / "out/a.mp4")]
    assert all(is_hidden(image, 108 - 8 * index) for index, image in enumerate(images))
    for index in (0, 1, 5, 6):
        assert images[index].getpixel((67 + 8 * index, 18)) == pytest.approx(RED, abs=20)


def test_missed_frame_is_bridged(redact, tmp_path):
    colors = [RED, RED, (200, 200, 200), RED]  # the parser finds nobody in gray
    path = write_clip(
        tmp_path / "a.mp4", [draw_frame([(c, 40 + 5 * i)]) for i, c in enumerate(colors)]
    )
    assert redact(path) == 0
    frames = read_frames(tmp_path / "out/a.mp4")
    assert [is_hidden(frame.image, 40 + 5 * i) for i, frame in enumerate(frames)] == [True] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--keep-at", "5,5"], "nobody to keep at 5,5"),
        (["--keep-at", "500,5"], "outside"),
        (["--keep-at", "45,40@1"], "no frame 1"),
        (["--keep-at", "45"], "expected X,Y"),
        (["--classes", "tail"], "no class 'tail'"),
        (["--classes", "background"], "no class 'background'"),
    ],
)
def test_bad_option_writes_nothing(options, message, redact, tmp_path, capsys):
    IMAGE.save(tmp_path / "a.png")
    error = redact(tmp_path / "a.png", *options)
    assert error and message in error + capsys.readouterr().err
    assert list_copies(tmp_path / "out") == []


def test_failed_and_unsupported_inputs_are_not_copied(redact, tmp_path, capsys):
    directory = tmp_path / "in"
    clip = write_clip(directory / "cut.mkv", CROSSING * 6)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    for name in ("broken.jpg", "raw.cr3"):
        (directory / name).write_text(SECRET)
    IMAGE.save(directory / "a.png")
    draw_frame([]).save(directory / "nobody.png")
    assert redact(directory) == "error: 2 of 4 files could not be redacted"
    assert list_copies(tmp_path / "out") == ["a.png", "nobody.png"]
    messages = capsys.readouterr().err
    assert all(name in messages for name in ("cut.mkv", "broken.jpg", "raw.cr3", "nobody.png"))
    assert "one input" in redact(directory, "--keep-at", "45,40")


def test_inputs_and_foreign_files_are_never_replaced(redact, tmp_path):
    IMAGE.save(tmp_path / "a.png")
    for _ in range(2):  # the second run has the first one's copy under its input directory
        assert redact(tmp_path) == 0
    assert list_copies(tmp_path / "out") == ["a.png"]
    content = (tmp_path / "out/a.png").read_bytes()
    assert redact(tmp_path / "out/a.png", "--classes", "all") != 0
    assert (tmp_path / "out/a.png").read_bytes() == content
    (tmp_path / "out/a.png").write_text("retouched")
    assert redact(tmp_path / "a.png") != 0
    assert (tmp_path / "out/a.png").read_text() == "retouched"


def test_namesakes_get_separate_copies(redact, tmp_path):
    for name, left in (("1", 40), ("2", 90)):
        (tmp_path / name).mkdir()
        draw_frame([(RED, left)]).save(tmp_path / name / "a.png")
    for name in "1221":
        assert redact(tmp_path / name) == 0
    assert list_copies(tmp_path / "out") == ["a.png", "a~2.png"]
    assert is_hidden(Image.open(tmp_path / "out/a~2.png"), 90)


def test_redactor_chooses_label_set_and_keeps_every_detection():
    parser = RectangleParser()
    parser.label_sets |= {"clothes": ("background", "face", "hair", "pants")}
    with patch.object(parser, "replace") as replace:
        assert Redactor(parser, ["face", "hair"]).classes == ["face", "hair"]
    assert replace.call_args.kwargs == {"labels": "clothes", "min_score": 0}
    with pytest.raises(InputError, match="no label set has all of head, pants"):
        Redactor(parser, ["head", "pants"])
    redacted = Redactor(parser, ["all"], "fill").redact_image(IMAGE, keep_at=[(45, 40)])
    assert is_hidden(redacted, 120, slice(12, 52)) and not is_hidden(redacted, 40)
